"""The replay node, which publishes a bag's messages unchanged, at the bag's own pace.

The messages keep their old stamps. So that other nodes can relate those to the present, the node
first publishes the offset between the wall clock and the bag's timeline.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from contact_rig import topics
from contact_rig.messages.message import Message
from contact_rig.messages.types import encode
from contact_rig.processes import SOURCE_NODE
from contact_rig.rig import load_rig
from contact_rig.ros.runtime import Runtime, run_node, run_program
from contact_rig.units import MILLISECOND
from contact_rig_bringup.playlist import Playlist
from contact_rig_bringup.source import PacedSource, add_source_arguments

_HELP = "The replay node: a bag's messages, unchanged, at the bag's own pace."

# The offset goes out this long before the first message, so that every node has it in time.
# Chosen by judgement.
_OFFSET_NOTICE_NS = 250 * MILLISECOND


def play(args: argparse.Namespace) -> None:
    """Run the replay node in this process, until the bag ends or a stop signal comes.

    Args:
        args: It has ``bag``, the path to play; ``rig``, a rig file or None; and ``wait_for``, the
            names of the nodes that must be there before the replay starts.
    """
    run_program(SOURCE_NODE, args, _make_source)


def _make_source(runtime: Runtime) -> PacedSource:
    args = runtime.args
    playlist = Playlist(args.bag, load_rig(args.rig) if args.rig else None)
    for topic, reason in playlist.skipped.items():
        runtime.warn(f"{topic} is not replayed. {reason}")

    def messages_from(start_ns: int) -> Iterator[Message]:
        offset_ns = start_ns - playlist.start_ns
        notice = encode(topics.REPLAY.msgtype, source=args.bag.resolve().name, offset_ns=offset_ns)
        yield Message(topics.REPLAY.name, start_ns - _OFFSET_NOTICE_NS, notice)
        for topic, time_ns, data in playlist.messages():
            yield Message(topic, time_ns + offset_ns, data)

    return PacedSource(runtime, playlist.rig, [topics.REPLAY, *playlist.topics], messages_from)


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bag", type=Path, required=True, help="the bag to play")
    add_source_arguments(parser)


if __name__ == "__main__":
    raise SystemExit(run_node(SOURCE_NODE, _HELP, _make_source, _add_arguments))
