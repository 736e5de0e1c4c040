"""The replay node: a bag's messages, unchanged, at the bag's own pace."""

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
from contact_rig_bringup.source import Source, add_source_arguments

# The offset goes out this long before the first message, so that every node has it in time.
_NOTICE_NS = 250 * MILLISECOND


def _make(runtime: Runtime) -> Source:
    args = runtime.args
    playlist = Playlist(args.bag, load_rig(args.rig) if args.rig else None)
    for topic, reason in playlist.skipped.items():
        runtime.warn(f"{topic} is not replayed. {reason}")

    def timed(start_ns: int) -> Iterator[Message]:
        offset_ns = start_ns - playlist.start_ns
        notice = encode(topics.REPLAY.msgtype, source=args.bag.resolve().name, offset_ns=offset_ns)
        yield Message(topics.REPLAY.name, start_ns - _NOTICE_NS, notice)
        for topic, time_ns, data in playlist.messages():
            yield Message(topic, time_ns + offset_ns, data)

    return Source(runtime, playlist.rig, [topics.REPLAY, *playlist.topics], timed)


def play(args: argparse.Namespace) -> None:
    """Run the node in this process, given ``bag``, ``rig`` and ``wait_for``."""
    run_program(SOURCE_NODE, args, _make)


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bag", type=Path, required=True, help="the bag to play")
    add_source_arguments(parser)


if __name__ == "__main__":
    raise SystemExit(run_node(SOURCE_NODE, __doc__, _make, _add_arguments))
