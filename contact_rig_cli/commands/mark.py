"""Mark the session that is being recorded. A mark is on the disk when the command returns.

examples:
  contact-rig mark --keys                          single keys, or a foot pedal
  contact-rig mark start pick_place --object mug   without a task: the plan's next item
  contact-rig mark subtask grasp                   without a name: the task's next one
  contact-rig mark failure drop --induced --ago 2
  contact-rig mark recovery success
  contact-rig mark end success
  contact-rig mark undo
  contact-rig mark labels --taxonomy lab.yaml --plan monday.yaml    check both, with no ROS
"""

import argparse
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from contact_rig.errors import ConfigError
from contact_rig.marks import NO_EPISODE, Mark
from contact_rig.session_plan import load_plan
from contact_rig.taxonomy import load_taxonomy
from contact_rig.taxonomy.taxonomy import GROUPS
from contact_rig.wording import counted
from contact_rig_bringup.operator.client import MarkClient
from contact_rig_bringup.operator.keymap import PEDAL_REPEAT_S
from contact_rig_bringup.operator.terminal import terminal_keys
from contact_rig_cli.output import add_json, print_json

# The pause between two looks at the keyboard with --keys. It keeps the loop from using a whole
# core, and was chosen by judgement.
_KEY_POLL_S = 0.03
# A mark's message holds the episode's number as an int32.
_MAX_EPISODE = 2**31 - 1


class _MarkSyntax(NamedTuple):
    """How one kind of mark is written on the command line.

    Attributes:
        summary: Its help line.
        field: The field of ``Mark`` that the word after the kind fills; empty if it takes none.
        word: That word's name in the help. It is in square brackets if it may be left out.
    """

    summary: str
    field: str = ""
    word: str = ""


_MARK_KINDS = {
    "start": _MarkSyntax("start an episode", "label", "[TASK]"),
    "end": _MarkSyntax("end the episode: success or failure", "label", "[OUTCOME]"),
    "advance": _MarkSyntax("the pedal's step: start, next subtask, or end"),
    "outcome": _MarkSyntax("give or correct an outcome: success or failure", "label", "OUTCOME"),
    "subtask": _MarkSyntax("begin a subtask", "label", "[SUBTASK]"),
    "phase": _MarkSyntax("begin a phase", "label", "PHASE"),
    "primitive": _MarkSyntax("begin a primitive; 'none' ends it", "label", "PRIMITIVE"),
    "grasp": _MarkSyntax("begin a grasp type; 'none' ends it", "label", "TYPE"),
    "contact": _MarkSyntax("begin a contact state", "label", "STATE"),
    "event": _MarkSyntax("a contact event: onset, release, slip or regrasp", "label", "EVENT"),
    "failure": _MarkSyntax("say what went wrong", "label", "CAUSE"),
    "recovery": _MarkSyntax("how recovery from it ended: success or failure", "label", "OUTCOME"),
    "discard": _MarkSyntax("flag an episode as unwanted; nothing is deleted", "text", "[REASON]"),
    "flag": _MarkSyntax("flag an episode as doubtful", "text", "REASON"),
    "note": _MarkSyntax("attach a note to an episode", "text", "TEXT"),
    "tare": _MarkSyntax("record that a sensor was zeroed", "channel", "CHANNEL"),
    "skip": _MarkSyntax("pass over the rest of the plan's item", "text", "[REASON]"),
    "undo": _MarkSyntax("take back the latest mark"),
}
# The kinds of mark that may be about an earlier episode, and so take --episode.
_KINDS_WITH_EPISODE = ("outcome", "recovery", "discard", "flag", "note")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add ``--keys``, a subcommand for each kind of mark, and ``status`` and ``labels``."""
    parser.add_argument("--keys", action="store_true", help="mark with single keys until q")
    parser.add_argument(
        "--repeat",
        type=float,
        default=PEDAL_REPEAT_S,
        metavar="S",
        help="with --keys: pedal presses closer than this count as one (default: %(default)s)",
    )
    subparsers = parser.add_subparsers(dest="kind", metavar="KIND")
    for kind, syntax in _MARK_KINDS.items():
        subparser = subparsers.add_parser(kind, help=syntax.summary, description=syntax.summary)
        _add_mark_arguments(subparser, kind, syntax)
        _add_connection_options(subparser)
    status = subparsers.add_parser("status", help="show the episode and the plan's next item")
    _add_connection_options(status)
    labels = subparsers.add_parser("labels", help="check and list a taxonomy and a plan")
    labels.add_argument("--taxonomy", type=Path, help="default: the shipped one")
    labels.add_argument("--plan", type=Path)


def _add_mark_arguments(parser: argparse.ArgumentParser, kind: str, syntax: _MarkSyntax) -> None:
    if syntax.field:
        nargs = "?" if syntax.word.startswith("[") else None
        parser.add_argument(syntax.field, metavar=syntax.word.strip("[]"), nargs=nargs, default="")
    parser.add_argument(
        "--ago", type=float, default=0.0, metavar="S", help="it happened this many seconds ago"
    )
    if kind == "start":
        parser.add_argument("--object", default="", help="what is handled")
        parser.add_argument("--text", default="", help="an instruction in place of the task's own")
    if kind == "failure":
        parser.add_argument("--induced", action="store_true", help="it was caused on purpose")
        parser.add_argument("--text", default="", help="what happened, in words")
    if kind in _KINDS_WITH_EPISODE:
        parser.add_argument(
            "--episode", type=int, default=NO_EPISODE, metavar="N", help="default: the latest"
        )


def _add_connection_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout", type=float, default=10.0, metavar="S", help="how long to wait for the node"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Make one mark, mark with keys, or print the status or the labels. Return 0."""
    started_s = time.monotonic()
    if args.keys == bool(args.kind):
        kinds = ", ".join(_MARK_KINDS)
        raise ConfigError(f"Give either --keys or one of: {kinds}, status, labels.")
    if args.keys:
        with terminal_keys(repeat_s=args.repeat) as poll_until_quit:
            while not poll_until_quit():
                time.sleep(_KEY_POLL_S)
    elif args.kind == "labels":
        _print_labels(args.taxonomy, args.plan)
    else:
        _ask_session_node(args, started_s)
    return 0


def _ask_session_node(args: argparse.Namespace, started_s: float) -> None:
    """Send the mark or ask for the status, and print the answer.

    Args:
        args: The arguments of a kind of mark, or of ``status``.
        started_s: When the command began, by ``time.monotonic``. A mark is dated from then, so
            that the time taken to find the node does not make it late.
    """
    request = _requested_mark(args)
    with MarkClient(timeout_s=args.timeout) as client:
        status = client.wait(ready=False)
        if args.kind == "status":
            result = asdict(status)
            text = status.describe()
        else:
            ago_s = args.ago + time.monotonic() - started_s
            marks, text = client.mark(request, ago_s)
            result = {"marks": [asdict(mark) for mark in marks], "message": text}
    if args.json:
        print_json(result)
    else:
        print(text)


def _requested_mark(args: argparse.Namespace) -> Mark:
    """Check the arguments, and return the mark that they describe. Each kind has only some."""
    given = vars(args)
    values: dict[str, Any] = {}
    for key in ("kind", "induced", "episode"):
        if key in given:
            values[key] = given[key]
    for key in ("label", "text", "channel", "object"):
        if key in given:
            # An argument may hold bytes that are not valid UTF-8, which a message cannot carry.
            values[key] = given[key].encode(errors="replace").decode()
    if not NO_EPISODE <= given.get("episode", 0) <= _MAX_EPISODE:
        raise ConfigError(f"There is no episode {args.episode}. They are counted from 0.")
    if not given.get("ago", 0) >= 0:  # Written so as to refuse NaN too.
        raise ConfigError(f"--ago is {args.ago:g}. It is a number of seconds, from 0 up.")
    return Mark(**values)


def _print_labels(taxonomy_file: Path | None, plan_file: Path | None) -> None:
    """Load a taxonomy and a plan, which checks them, and print what they hold."""
    taxonomy = load_taxonomy(taxonomy_file)
    plan = load_plan(plan_file, taxonomy) if plan_file else None
    print(f"Taxonomy {taxonomy.name}, version {taxonomy.version}\ntasks:")
    for name, task in taxonomy.tasks.items():
        print(f"  {name}: {task.instruction or name} [{' > '.join(task.subtasks)}]")
    for group in GROUPS:
        if group not in ("tasks", "objects"):  # These two are printed with their details.
            print(f"{group}: {', '.join(taxonomy.labels(group))}")
    print("objects:")
    for name, thing in taxonomy.objects.items():
        print(f"  {name}: {thing.material}, {thing.geometry}, {thing.rigidity}")
    if plan:
        print(f"\nPlan {plan.name or plan_file}, {counted(plan.total, 'episode')}")
        for item in plan.items:
            print(f"  {item.repeat} x {item.describe()}")
