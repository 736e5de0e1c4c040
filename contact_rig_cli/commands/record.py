"""Record a session: the raw channels, fused frames and proposed events.

A live rig needs a pass from "contact-rig preflight", or --override. It is recorded until Ctrl-C
or q, and single keys or a foot pedal mark its episodes. A replay ends with its bag.

examples:
  contact-rig record --rig bench.yaml --out sessions/monday
  contact-rig record --rig bench.yaml --out sessions/again --replay old_bag
"""

import argparse
import sys
from pathlib import Path

from contact_rig.errors import RunError
from contact_rig.incidents import add_note
from contact_rig.wording import counted
from contact_rig_bringup.environment import private_domain
from contact_rig_bringup.operator.terminal import terminal_keys
from contact_rig_bringup.plan import live_plan, replay_plan
from contact_rig_bringup.supervisor import supervise
from contact_rig_cli.options import BAG_HELP
from contact_rig_cli.output import warn
from contact_rig_cli.sessions import add_run_options, report_session, run_options
from contact_rig_data.recording import Recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``record``."""
    parser.add_argument("--rig", type=Path, required=True, help="the rig file")
    parser.add_argument("--out", type=Path, required=True, help="the new session folder")
    parser.add_argument("--replay", type=Path, metavar="BAG", help=BAG_HELP)
    add_run_options(parser)


def run(args: argparse.Namespace) -> int:
    """Record the session, print what it holds, and return 0."""
    is_replay = args.replay is not None
    if is_replay:
        _record_replay(args)
    else:
        _record_live(args)
    recording = report_session(args.out, has_source=is_replay)
    events = counted(len(recording.proposed_events()), "event")
    print(f"Proposed {events}. The session is {args.out}")
    return 0


def _record_live(args: argparse.Namespace) -> None:
    """Record until the operator stops it. In a terminal, single keys make marks meanwhile."""
    plan = live_plan(args.rig, args.out, run_options(args))
    if not sys.stdin.isatty():
        supervise(plan)
        return
    with terminal_keys(plan.environment) as quit_pressed:
        supervise(plan, done=quit_pressed)


def _record_replay(args: argparse.Namespace) -> None:
    """Record a replay of a bag. If the result is incomplete, note that in the session."""
    plan = replay_plan(args.rig, args.out, args.replay, run_options(args))
    original = Recording(args.replay).reader
    if original.truncated:
        warn(original.shortfall)
    with private_domain(unless_chosen=True) as domain:
        reached_end = supervise(plan, domain)
    if original.truncated:
        add_note(args.out, "This session was replayed from a bag that was cut short or damaged.")
    if not reached_end:
        add_note(args.out, "This replay was stopped before the end of its bag.")
        raise RunError(f"The replay was stopped before its end. {args.out} holds only a part.")
