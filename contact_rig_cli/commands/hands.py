"""Import, export, derive and score hand and object data. No bag is ever changed.

examples:
  contact-rig hands import right.npy --unit m --rate 30 --hand right --out sessions/imported
  contact-rig hands contacts sessions/monday --out sessions/monday_contacts
  contact-rig hands zones sessions/monday_contacts
  contact-rig hands cvat sessions/monday --camera front --out cvat_task
  contact-rig hands import fixed.xml --into sessions/monday --camera front --out sessions/fixed
  contact-rig hands triangulate sessions/fixed --out sessions/fixed_3d
  contact-rig hands mujoco sessions/monday --episode 0 --out scene
  contact-rig hands score sessions/monday --reference sessions/monday_mocap
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from contact_rig.errors import ChannelError, ConfigError
from contact_rig.messages.hands import SIDES
from contact_rig.rig.sections import METRES_PER_UNIT, RigObject
from contact_rig.wording import counted
from contact_rig_cli.options import add_bag, check_range, open_recording
from contact_rig_cli.output import add_json, format_number, print_json, print_table, warn
from contact_rig_data.campaign.inheritance import hand_down_consent
from contact_rig_data.hands.contact import CONTACT_MARGIN_M
from contact_rig_data.hands.deriving import derive_contacts, derive_hands
from contact_rig_data.hands.formats.cvat_task import write_cvat
from contact_rig_data.hands.formats.keypoints import KeypointFileOptions
from contact_rig_data.hands.formats.mujoco_scene import write_mujoco
from contact_rig_data.hands.importing import KeypointPlacement, import_keypoints
from contact_rig_data.hands.maps import zone_contacts
from contact_rig_data.hands.new_session import read_objects
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.scores import score_against
from contact_rig_data.recording import Recording

_OBJECTS_HELP = "a YAML file with an 'objects' section, whose meshes and zones the session gets"

# The rows of the table of "hands score": each error's JSON key and its title.
_ERROR_TITLES = {
    "joint_error_mm": "joints, mm",
    "object_position_error_mm": "object position, mm",
    "object_rotation_error_deg": "object rotation, degrees",
}
_ERROR_STATISTICS = ("mean", "median", "p90", "p95", "p99", "max")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the actions of ``hands``, each with its arguments."""
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def add_action(
        name: str, function: Callable[[argparse.Namespace], None]
    ) -> argparse.ArgumentParser:
        """Add an action. Its help is its function's docstring and its examples from above."""
        sentence = function.__doc__ or ""
        examples = [line for line in (__doc__ or "").splitlines() if f" hands {name} " in line]
        action = actions.add_parser(
            name,
            help=sentence[:1].lower() + sentence[1:].removesuffix("."),
            description="\n".join([sentence, "", "example:", *examples]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        action.set_defaults(action=function)
        return action

    _add_import_arguments(add_action("import", _run_import))
    _add_contacts_arguments(add_action("contacts", _run_contacts))
    _add_bag_and_out(add_action("triangulate", _run_triangulate))
    add_bag(add_action("zones", _run_zones))
    _add_score_arguments(add_action("score", _run_score))
    _add_cvat_arguments(add_action("cvat", _run_cvat))
    _add_mujoco_arguments(add_action("mujoco", _run_mujoco))


def run(args: argparse.Namespace) -> int:
    """Run the chosen action, and return 0."""
    args.action(args)
    return 0


# The actions that write a new session.


def _add_import_arguments(parser: argparse.ArgumentParser) -> None:
    _add_out(parser)
    add = parser.add_argument
    add("file", metavar="FILE", type=Path, help="a .npy, .npz, CVAT .xml or COCO .json file")
    add("--into", dest="bag", type=Path, metavar="BAG", help="add them to a copy of this recording")
    add("--rig", type=Path, help="the rig file of --into (default: its own)")
    add("--camera", metavar="CHANNEL", help="the camera of --into whose frames these are")
    add("--rate", type=float, metavar="HZ", help="the frame rate, without a camera")
    add("--start", type=float, default=0.0, metavar="S", help="seconds to add to the times")
    add("--first-frame", type=int, metavar="N", help="the file's number for the first frame")
    add("--unit", type=str.lower, choices=[*METRES_PER_UNIT, "px"], help="of a NumPy array")
    add("--hand", type=str.lower, choices=SIDES, help="the side to take, or of unlabelled hands")
    add("--label", help="the only CVAT label or COCO category to take")
    add("--points", metavar="A,B,...", help="the keypoints that the file's points are, in order")
    add("--name", help="the new channel's name")
    add("--frame-id", default="", help="the coordinate frame of keypoints in metres")
    add("--objects", type=Path, metavar="FILE", help=_OBJECTS_HELP)
    add_json(parser)


def _run_import(args: argparse.Namespace) -> None:
    """Read keypoints from NumPy, CVAT XML or COCO into a new session."""
    if args.rig and not args.bag:
        raise ConfigError("--rig describes the recording of --into, which is not given.")
    check_range("--rate", args.rate, 0.001, 1e4)
    check_range("--start", args.start, -2e9, 2e9)
    points = args.points
    if points:
        points = [name.strip() for name in points.split(",")]
    how_to_read = KeypointFileOptions(
        args.hand or "", args.unit, args.label, points, args.first_frame
    )
    into = open_recording(args) if args.bag else None
    where_to_put = KeypointPlacement(
        into, args.camera, args.rate, args.start, args.name, args.frame_id, _given_objects(args)
    )
    notes = import_keypoints(args.file, args.out, how_to_read, where_to_put)
    if into:
        hand_down_consent(into, args.out)
    _print_written(args, notes)


def _add_contacts_arguments(parser: argparse.ArgumentParser) -> None:
    _add_bag_and_out(parser)
    parser.add_argument(
        "--margin-mm",
        type=float,
        default=1e3 * CONTACT_MARGIN_M,
        metavar="MM",
        help="how far from the skin is still contact (%(default)g)",
    )
    parser.add_argument(
        "--channel", action="append", default=[], help="only this hand channel; may be repeated"
    )
    parser.add_argument("--objects", type=Path, metavar="FILE", help=_OBJECTS_HELP)


def _run_contacts(args: argparse.Namespace) -> None:
    """Derive contact maps from hand and object geometry, into a new session."""
    check_range("--margin-mm", args.margin_mm, 0, 30)
    recording = open_recording(args)
    margin_m = args.margin_mm / 1e3
    notes = derive_contacts(recording, args.out, margin_m, args.channel, _given_objects(args))
    hand_down_consent(recording, args.out)
    _print_written(args, notes)


def _run_triangulate(args: argparse.Namespace) -> None:
    """Find hands in metres from their pixels in several cameras, into a new session."""
    recording = open_recording(args)
    notes = derive_hands(recording, args.out)
    hand_down_consent(recording, args.out)
    _print_written(args, notes)


def _given_objects(args: argparse.Namespace) -> dict[str, RigObject] | None:
    return read_objects(args.objects) if args.objects else None


# The actions that only report.


def _run_zones(args: argparse.Namespace) -> None:
    """Attribute each episode's contact to the objects' zones."""
    scene = Scene(open_recording(args))
    if not scene.maps:
        raise ChannelError(f"{args.bag} has no contact map. See 'contact-rig hands contacts'.")
    records = _contact_by_zone(scene)
    if args.json:
        print_json({"zones": records})
        return
    keys = ["episode", "channel", "object", "zone", "frames"]
    rows = []
    for record in records:
        percent = format_number(record["share"], 1, 0.01)
        rows.append([*(record[key] for key in keys), percent])
    print_table([*keys, "% of contact"], rows)


def _contact_by_zone(scene: Scene) -> list[dict[str, Any]]:
    """Return a JSON record for each contact map channel, episode and zone of the object."""
    records = []
    episodes = scene.recording.episodes()
    for name, stream in scene.maps.items():
        counts_by_zone = zone_contacts(stream, scene.shape(stream.object))
        for episode in episodes:
            in_episode = (stream.time_ns >= episode.start_ns) & (stream.time_ns <= episode.end_ns)
            total = int(stream.counts[in_episode].sum())
            for zone, counts in counts_by_zone.items():
                touched_ns = stream.time_ns[in_episode & (counts > 0)].tolist()
                records.append(
                    {
                        "episode": episode.index,
                        "channel": name,
                        "object": stream.object,
                        "zone": zone,
                        "frames": len(touched_ns),
                        "share": int(counts[in_episode].sum()) / total if total else None,
                        "first_ns": min(touched_ns, default=None),
                    }
                )
    return records


def _add_score_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag(parser)
    parser.add_argument(
        "--reference", type=Path, required=True, metavar="BAG", help="what to compare with"
    )


def _run_score(args: argparse.Namespace) -> None:
    """Measure joint error, object pose error and the overlap of contact against a reference."""
    result = score_against(open_recording(args), Recording(args.reference)).as_json()
    if args.json:
        print_json(result)
        return
    for note in result["notes"]:
        warn(note)
    rows = []
    for key, title in _ERROR_TITLES.items():
        errors = result[key]
        statistics = [format_number(errors[name], 2) for name in _ERROR_STATISTICS]
        rows.append([title, errors["count"], errors["missing"], *statistics])
    print_table(["error", "count", "missing", *_ERROR_STATISTICS], rows)
    if share_within := result["joint_error_mm"]["share_within"]:
        shares = ", ".join(f"{mm} mm: {share:.1%}" for mm, share in share_within.items())
        print(f"\nJoints within {shares}")
    contact = result["contact"]
    ratios = ", ".join(
        f"{key} {format_number(contact[key], 3)}" for key in ("dice", "precision", "recall")
    )
    frames = counted(contact["frames"], "frame")
    print(f"Contact in {frames}, {contact['missing']} without a map: {ratios}")


# The actions that export to other tools.


def _add_cvat_arguments(parser: argparse.ArgumentParser) -> None:
    _add_bag_and_out(parser)
    parser.add_argument("--camera", required=True, metavar="CHANNEL", help="whose images to use")
    _add_frame_selection(parser)


def _run_cvat(args: argparse.Namespace) -> None:
    """Export a camera's images and the hands on them, to correct in CVAT."""
    recording = open_recording(args)
    span = _selected_span(recording, args)
    images = write_cvat(recording, args.camera, args.out, span, args.every)
    _print_written(args, [f"Exported {counted(images, 'image')}."])


def _add_mujoco_arguments(parser: argparse.ArgumentParser) -> None:
    _add_bag_and_out(parser)
    _add_frame_selection(parser)


def _run_mujoco(args: argparse.Namespace) -> None:
    """Export hand and object trajectories as a MuJoCo scene that replays them."""
    recording = open_recording(args)
    span = _selected_span(recording, args)
    notes = write_mujoco(recording, args.out, span, args.every)
    _print_written(args, notes)


def _add_frame_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--episode", type=int, metavar="N", help="only this episode")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth frame")


def _selected_span(recording: Recording, args: argparse.Namespace) -> tuple[int, int] | None:
    """Check the frame selection. Return the start and end of ``--episode`` in ns, if given."""
    check_range("--every", args.every, 1, 1e6)
    spans = {episode.index: (episode.start_ns, episode.end_ns) for episode in recording.episodes()}
    if args.episode is not None and args.episode not in spans:
        known = ", ".join(str(index) for index in spans) or "none"
        raise ConfigError(f"There is no episode {args.episode}. The episodes are: {known}.")
    return spans.get(args.episode)


# Shared by the actions that write a folder.


def _add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")


def _add_bag_and_out(parser: argparse.ArgumentParser) -> None:
    add_bag(parser)
    _add_out(parser)


def _print_written(args: argparse.Namespace, notes: list[str]) -> None:
    if args.json:
        print_json({"out": str(args.out), "notes": notes})
    else:
        print(*notes, f"Wrote {args.out}", sep="\n")
