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

from contact_rig.errors import ConfigError
from contact_rig.messages.hands import SIDES
from contact_rig.rig.sections import METRES_PER_UNIT, RigObject
from contact_rig.wording import counted
from contact_rig_cli import options
from contact_rig_cli.commands import hands_reports
from contact_rig_cli.output import add_json, print_json
from contact_rig_data.campaign.inheritance import hand_down_consent
from contact_rig_data.hands.contact import MARGIN_M
from contact_rig_data.hands.deriving import derive_contacts, derive_hands
from contact_rig_data.hands.extension import read_objects
from contact_rig_data.hands.formats.cvat_task import write_cvat
from contact_rig_data.hands.formats.keypoints import Choices
from contact_rig_data.hands.formats.mujoco_scene import write_mujoco
from contact_rig_data.hands.importing import Placement, import_keypoints
from contact_rig_data.recording import Recording

_OBJECTS_HELP = "a YAML file with an 'objects' section, whose meshes and zones the session gets"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def add(name: str, action: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        text = action.__doc__ or ""
        examples = [line for line in (__doc__ or "").splitlines() if f" hands {name} " in line]
        sub = actions.add_parser(
            name,
            help=text[:1].lower() + text[1:-1],
            description="\n".join([text, "", "example:", *examples]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        sub.set_defaults(action=action)
        if name != "import":
            options.add_bag(sub)
        if name not in ("zones", "score"):
            sub.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
        return sub

    _import_arguments(add("import", _import))
    _contacts_arguments(add("contacts", _contacts))
    add("triangulate", _triangulate)
    add("zones", hands_reports.zones)
    add("score", hands_reports.score).add_argument(
        "--reference", type=Path, required=True, metavar="BAG", help="what to compare with"
    )
    cvat = add("cvat", _cvat)
    cvat.add_argument("--camera", required=True, metavar="CHANNEL", help="whose images to use")
    for sub in (cvat, add("mujoco", _mujoco)):
        sub.add_argument("--episode", type=int, metavar="N", help="only this episode")
        sub.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth frame")


def _import_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", type=Path, help="a .npy, .npz, CVAT .xml or COCO .json file")
    add("--into", dest="bag", type=Path, metavar="BAG", help="a recording to add them to a copy of")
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


def _contacts_arguments(parser: argparse.ArgumentParser) -> None:
    add, margin = parser.add_argument, "how far from the skin is still contact (%(default)g)"
    add("--margin-mm", type=float, default=1e3 * MARGIN_M, metavar="MM", help=margin)
    add("--channel", action="append", default=[], help="only this hand channel; may be repeated")
    add("--objects", type=Path, metavar="FILE", help=_OBJECTS_HELP)


def run(args: argparse.Namespace) -> int:
    args.action(args)
    return 0


def _import(args: argparse.Namespace) -> None:
    """Read keypoints from NumPy, CVAT XML or COCO into a new session."""
    if args.rig and not args.bag:
        raise ConfigError("--rig describes the recording of --into, which is not given.")
    options.check_range("--rate", args.rate, 0.001, 1e4)
    options.check_range("--start", args.start, -2e9, 2e9)
    points = args.points and [name.strip() for name in args.points.split(",")]
    given = Choices(args.hand or "", args.unit, args.label, points, args.first_frame)
    into = options.open_recording(args) if args.bag else None
    where = args.camera, args.rate, args.start, args.name, args.frame_id
    notes = import_keypoints(args.file, args.out, given, Placement(into, *where, _objects(args)))
    if into:
        hand_down_consent(into, args.out)
    _done(args, notes)


def _contacts(args: argparse.Namespace) -> None:
    """Derive contact maps from hand and object geometry, into a new session."""
    options.check_range("--margin-mm", args.margin_mm, 0, 30)
    recording, margin_m = options.open_recording(args), args.margin_mm / 1e3
    notes = derive_contacts(recording, args.out, margin_m, args.channel, _objects(args))
    hand_down_consent(recording, args.out)
    _done(args, notes)


def _triangulate(args: argparse.Namespace) -> None:
    """Find hands in metres from their pixels in several cameras, into a new session."""
    recording = options.open_recording(args)
    notes = derive_hands(recording, args.out)
    hand_down_consent(recording, args.out)
    _done(args, notes)


def _cvat(args: argparse.Namespace) -> None:
    """Export a camera's images and the hands on them, to correct in CVAT."""
    recording = options.open_recording(args)
    count = write_cvat(recording, args.camera, args.out, _span(recording, args), args.every)
    _done(args, [f"Exported {counted(count, 'image')}."])


def _mujoco(args: argparse.Namespace) -> None:
    """Export hand and object trajectories as a MuJoCo scene that replays them."""
    recording = options.open_recording(args)
    _done(args, write_mujoco(recording, args.out, _span(recording, args), args.every))


def _span(recording: Recording, args: argparse.Namespace) -> tuple[int, int] | None:
    options.check_range("--every", args.every, 1, 1e6)
    spans = {e.index: (e.start_ns, e.end_ns) for e in recording.episodes()}
    if args.episode is not None and args.episode not in spans:
        listed = ", ".join(map(str, spans)) or "none"
        raise ConfigError(f"There is no episode {args.episode}. The episodes are: {listed}.")
    return spans.get(args.episode)


def _objects(args: argparse.Namespace) -> dict[str, RigObject] | None:
    return read_objects(args.objects) if args.objects else None


def _done(args: argparse.Namespace, notes: list[str]) -> None:
    if args.json:
        print_json({"out": str(args.out), "notes": notes})
    else:
        print(*notes, f"Wrote {args.out}", sep="\n")
