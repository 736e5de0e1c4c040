"""Review a recording's events and labels, with every stream on one timeline. It needs no ROS.

The keys are listed in the window. Each decision is saved at once, under the reviewer's name.

example:
  contact-rig review sessions/monday --by op_07
  contact-rig review sessions/monday --by op_08 --blind
  contact-rig review sessions/monday --at scene:412
  contact-rig review sessions/monday --by op_09 --disagreements disagreements.json
"""

import argparse
import gc
from dataclasses import replace
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig.events import Event
from contact_rig.units import SECOND
from contact_rig_cli.options import BAG_HELP, open_recording
from contact_rig_cli.output import warn
from contact_rig_data.browse import Browser, find_moment
from contact_rig_data.labels import Disagreement, read_disagreements
from contact_rig_data.recording import Recording
from contact_rig_rqt.window import add_theme, application, run_window

# How far outside a bag's receive times a disagreement may begin and still belong to it. It allows
# for sample times being earlier than receive times, and was chosen by judgement.
_SPAN_MARGIN_NS = 2 * SECOND


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``review``."""
    parser.add_argument("bag", metavar="BAG", type=Path, help=BAG_HELP)
    parser.add_argument(
        "--rig", type=Path, help="the rig file (default: the session's own, or inferred)"
    )
    parser.add_argument(
        "--by", metavar="NAME", help="the reviewer's pseudonym (default: the window asks)"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--blind", action="store_true", help="hide proposals, marks and others' labels"
    )
    mode.add_argument(
        "--disagreements",
        type=Path,
        metavar="FILE",
        help="settle the disagreements that 'agreement --out' wrote",
    )
    parser.add_argument(
        "--at",
        metavar="TIME",
        help="where to start: seconds (12.5), M:SS, a finding's start_ns, or CHANNEL:FRAME",
    )
    parser.add_argument(
        "--labels",
        type=Path,
        metavar="DIR",
        help="where decisions are saved (default: beside the recording)",
    )
    add_theme(parser)


def run(args: argparse.Namespace) -> int:
    """Show the Review panel until its window is closed, and return the exit status."""
    recording = open_recording(args)
    disagreements = _own_disagreements(args.disagreements, recording) if args.disagreements else []
    application()
    from contact_rig_rqt.review import ReviewPanel  # It imports Qt, which may be absent.

    def make_panel() -> ReviewPanel:
        panel = ReviewPanel()
        panel.welcome.fill(args.bag, args.rig, args.labels, args.blind)
        panel.plan(args.bag, args.at, disagreements)
        if args.by is None:
            # Refuse a bad --at now, before the window asks for the reviewer's name.
            find_moment(Browser(recording), args.at or "0")
        else:
            panel.open(
                recording,
                args.by,
                disagreements=disagreements,
                blind=args.blind,
                at=args.at,
                folder=args.labels,
            )
        return panel

    gc.freeze()  # A full collection would go through all the libraries, and hold up a seek.
    try:
        return run_window(make_panel, "contact_rig Review", args.theme)
    finally:
        gc.unfreeze()


def _own_disagreements(path: Path, recording: Recording) -> list[Disagreement]:
    """Read a file of disagreements, and return those about this recording, on its clock."""
    in_file = read_disagreements(path)
    own = []
    for disagreement in in_file:
        if not _may_be_about(disagreement, recording):
            continue
        if placed := _on_recording_clock(disagreement, recording):
            own.append(placed)
    if in_file and not own:
        names = {disagreement.recording or "times outside it" for disagreement in in_file}
        others = ", ".join(sorted(names))
        raise ConfigError(f"{path} has no disagreement about {recording.path}, only: {others}.")
    if len(own) < len(in_file):
        warn(f"{len(in_file) - len(own)} of the disagreements are about other recordings.")
    return own


def _may_be_about(disagreement: Disagreement, recording: Recording) -> bool:
    """Return whether a disagreement names this recording, or names none.

    If the path that it names no longer exists, the recording may have been moved, so only the
    names are compared.
    """
    named = Path(disagreement.recording)
    own = recording.path.resolve()
    if named.is_absolute() and named.exists():
        return named.resolve() == own
    return named.stem in ("", own.stem)


def _on_recording_clock(disagreement: Disagreement, recording: Recording) -> Disagreement | None:
    """Return a disagreement with its times on the recording's clock, or None if it lies outside.

    The times may be on that clock already. When only CSV files were compared, they count from the
    recording's start instead.
    """
    first_ns, last_ns = map(recording.receive_clock.now, recording.reader.span or (0, 0))
    for shift_ns in (0, first_ns):
        start_ns = disagreement.start_ns + shift_ns
        if first_ns - _SPAN_MARGIN_NS <= start_ns <= last_ns + _SPAN_MARGIN_NS:
            sides = tuple(
                replace(side, event=_shift_event(side.event, shift_ns)) if side.event else side
                for side in disagreement.sides
            )
            end_ns = disagreement.end_ns + shift_ns
            return replace(disagreement, start_ns=start_ns, end_ns=end_ns, sides=sides)
    return None


def _shift_event(event: Event, shift_ns: int) -> Event:
    """Return the event moved later. An end or a time of detection that it lacks stays unset."""
    return replace(
        event,
        time_ns=event.time_ns + shift_ns,
        end_ns=None if event.end_ns is None else event.end_ns + shift_ns,
        detected_ns=event.detected_ns + shift_ns if event.detected_ns else 0,
    )
