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

_POLL_S = 0.03
# For each kind: its help, and the field that its word fills, with that word's name.
_KINDS = {
    "start": ("start an episode", "label", "[TASK]"),
    "end": ("end the episode: success or failure", "label", "[OUTCOME]"),
    "advance": ("the pedal's step: start, next subtask, or end", "", ""),
    "outcome": ("give or correct an outcome: success or failure", "label", "OUTCOME"),
    "subtask": ("begin a subtask", "label", "[SUBTASK]"),
    "phase": ("begin a phase", "label", "PHASE"),
    "primitive": ("begin a primitive; 'none' ends it", "label", "PRIMITIVE"),
    "grasp": ("begin a grasp type; 'none' ends it", "label", "TYPE"),
    "contact": ("begin a contact state", "label", "STATE"),
    "event": ("a contact event: onset, release, slip or regrasp", "label", "EVENT"),
    "failure": ("say what went wrong", "label", "CAUSE"),
    "recovery": ("how recovery from it ended: success or failure", "label", "OUTCOME"),
    "discard": ("flag an episode as unwanted; nothing is deleted", "text", "[REASON]"),
    "flag": ("flag an episode as doubtful", "text", "REASON"),
    "note": ("attach a note to an episode", "text", "TEXT"),
    "tare": ("record that a sensor was zeroed", "channel", "CHANNEL"),
    "skip": ("pass over the rest of the plan's item", "text", "[REASON]"),
    "undo": ("take back the latest mark", "", ""),
}
_OF_ANY_EPISODE = ("outcome", "recovery", "discard", "flag", "note")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keys", action="store_true", help="mark with single keys until q")
    parser.add_argument(
        "--repeat",
        type=float,
        default=PEDAL_REPEAT_S,
        metavar="S",
        help="with --keys: pedal presses closer than this are one (default: %(default)s)",
    )
    kinds = parser.add_subparsers(dest="kind", metavar="KIND")
    for kind, (summary, field, word) in _KINDS.items():
        command = kinds.add_parser(kind, help=summary, description=summary)
        if field:
            count = "?" if word.startswith("[") else None
            command.add_argument(field, metavar=word.strip("[]"), nargs=count, default="")
        _add_details(command, kind)
        _add_connection(command)
    _add_connection(kinds.add_parser("status", help="show the episode and the plan's next item"))
    labels = kinds.add_parser("labels", help="check and list a taxonomy and a plan")
    labels.add_argument("--taxonomy", type=Path, help="default: the shipped one")
    labels.add_argument("--plan", type=Path)


def _add_details(parser: argparse.ArgumentParser, kind: str) -> None:
    parser.add_argument("--ago", type=float, default=0.0, metavar="S", help="it happened earlier")
    if kind == "start":
        parser.add_argument("--object", default="", help="what is handled")
        parser.add_argument("--text", default="", help="an instruction in place of the task's own")
    if kind == "failure":
        parser.add_argument("--induced", action="store_true", help="it was caused on purpose")
        parser.add_argument("--text", default="", help="what happened, in words")
    if kind in _OF_ANY_EPISODE:
        parser.add_argument(
            "--episode", type=int, default=NO_EPISODE, metavar="N", help="default: the latest"
        )


def _add_connection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout", type=float, default=10.0, metavar="S", help="how long to wait for the node"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    began_s = time.monotonic()
    if args.keys == bool(args.kind):
        raise ConfigError(f"Give either --keys or one of: {', '.join(_KINDS)}, status, labels.")
    if args.keys:
        with terminal_keys(repeat_s=args.repeat) as poll:
            while not poll():
                time.sleep(_POLL_S)
    elif args.kind == "labels":
        _print_labels(args.taxonomy, args.plan)
    else:
        _ask(args, began_s)
    return 0


def _ask(args: argparse.Namespace, began_s: float) -> None:
    request = _request(args)
    with MarkClient(timeout_s=args.timeout) as client:
        status = client.wait(ready=False)
        if args.kind == "status":
            result, text = asdict(status), status.describe()
        else:  # The time that it took to find the node is not part of the mark's.
            marks, text = client.mark(request, args.ago + time.monotonic() - began_s)
            result = {"marks": [asdict(mark) for mark in marks], "message": text}
    if args.json:
        print_json(result)
    else:
        print(text)


def _request(args: argparse.Namespace) -> Mark:
    keys = ("kind", "label", "text", "channel", "object", "induced", "episode")
    values = {key: value for key, value in vars(args).items() if key in keys}
    for key in values.keys() & {"label", "text", "channel", "object"}:
        values[key] = values[key].encode(errors="replace").decode()
    if not NO_EPISODE <= values.get("episode", 0) < 2**31:
        raise ConfigError(f"There is no episode {args.episode}. They are counted from 0.")
    if not getattr(args, "ago", 0) >= 0:
        raise ConfigError(f"--ago is {args.ago:g}. It is a number of seconds, from 0 up.")
    return Mark(**values)


def _print_labels(taxonomy_file: Path | None, plan_file: Path | None) -> None:
    taxonomy = load_taxonomy(taxonomy_file)
    plan = load_plan(plan_file, taxonomy) if plan_file else None
    print(f"Taxonomy {taxonomy.name}, version {taxonomy.version}\ntasks:")
    for name, task in taxonomy.tasks.items():
        print(f"  {name}: {task.instruction or name} [{' > '.join(task.subtasks)}]")
    for group in list(GROUPS)[1:-1]:
        print(f"{group}: {', '.join(taxonomy.labels(group))}")
    print("objects:")
    for name, thing in taxonomy.objects.items():
        print(f"  {name}: {thing.material}, {thing.geometry}, {thing.rigidity}")
    if plan:
        print(f"\nPlan {plan.name or plan_file}, {counted(plan.total, 'episode')}")
        for item in plan.items:
            print(f"  {item.repeat} x {item.describe()}")
