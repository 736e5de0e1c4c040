"""Read the wanted topics and times from one MCAP file, whether it is whole or cut short.

Opening the file lists its runs. A read selects those that hold a wanted channel during the wanted
span, sorts them by their first time, and loads them in groups. Each group becomes one stretch.

``mcap_format`` explains the records and the words.
"""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from contact_rig.errors import BagError
from contact_rig_data.bags.limits import MAX_TIME_NS
from contact_rig_data.bags.mcap_chunks import RunReader, load_messages
from contact_rig_data.bags.mcap_format import MAGIC, MessageRun, RunTable, run_column
from contact_rig_data.bags.mcap_scan import scan_file
from contact_rig_data.bags.mcap_summary import read_summary
from contact_rig_data.bags.storage import RECOVER_ADVICE, TopicInfo, add_topic
from contact_rig_data.bags.stretches import (
    STRETCH_BYTES,
    Span,
    Stretch,
    StretchMerger,
    compact,
    sort_by_time,
)

# The first stretch of a read is this many times smaller than the others, because many callers want
# only a topic's first message. Chosen by judgement.
_FIRST_STRETCH_DIVISOR = 16


class McapStorage:
    """One MCAP file, as a ``Storage``.

    Args:
        path: The file. It is opened from its summary if that can be trusted, or else scanned.
        salvage: Whether to scan it in any case, and to skip damaged chunks even if it is closed.

    Raises:
        BagError: It is not an MCAP file, or has damage that may not be skipped.
    """

    def __init__(self, path: Path, salvage: bool = False) -> None:
        file_bytes = path.stat().st_size
        with io.FileIO(path) as file:
            reader = RunReader(file)
            # A file that was cut before its magic was complete is an empty one.
            if not MAGIC.startswith(reader.read(0, len(MAGIC))):
                raise BagError("it is not an MCAP file.")
            contents = None if salvage else read_summary(reader, file_bytes)
            if contents is None:
                with _advising_recovery():
                    contents = scan_file(reader, file_bytes, salvage)

        self._path = path
        self._contents = contents
        self.span = contents.span
        self.truncated = not contents.is_closed
        self.damaged = contents.damaged
        self.promised_count = contents.promised_count
        self.topics: dict[str, TopicInfo] = {}
        for channel_id, (topic, info) in contents.channels.items():
            add_topic(self.topics, topic, replace(info, count=contents.counts[channel_id]))

    def stretches(self, topics: Collection[str], span: Span) -> Iterator[Stretch]:
        """Yield the messages on ``topics``, in order of receive time even where chunks overlap.

        Runs are read whole, so messages from outside ``span`` come too.

        Raises:
            BagError: A run that is needed is damaged.
        """
        channels_of_topic: dict[str, list[int]] = {}
        for channel_id, (topic, _) in self._contents.channels.items():
            if topic in topics and channel_id in self._contents.runs_of_channel:
                channels_of_topic.setdefault(topic, []).append(channel_id)

        merger = StretchMerger()
        yielded_until_ns = 0
        # Each read opens the file for itself, so that several threads can read at once.
        with io.FileIO(self._path) as file:
            reader = RunReader(file)
            for runs, until_ns in _group_runs(self._select_runs(channels_of_topic, span)):
                with _advising_recovery():
                    stretch = _read_stretch(reader, runs, channels_of_topic)
                    if any(times_ns[0] < yielded_until_ns for times_ns, _ in stretch.values()):
                        raise BagError("a message is earlier than its chunk says.")
                yield merger.push(stretch, until_ns)
                yielded_until_ns = until_ns

    def _select_runs(self, channels_of_topic: dict[str, list[int]], span: Span) -> RunTable:
        """Return the runs that hold any of the channels during ``span``, by their first time."""
        runs = self._contents.runs
        is_wanted = np.zeros(len(runs), bool)
        for channel_ids in channels_of_topic.values():
            for channel_id in channel_ids:
                is_wanted[self._contents.runs_of_channel[channel_id]] = True
        is_wanted &= run_column(runs, "end_ns") >= span[0]
        is_wanted &= run_column(runs, "start_ns") <= span[1]
        runs = runs[is_wanted]
        return runs[np.lexsort((run_column(runs, "offset"), run_column(runs, "start_ns")))]


def _group_runs(runs: RunTable) -> Iterator[tuple[list[MessageRun], int]]:
    """Yield runs to load together, each time with the first receive time of the runs to come."""
    group: list[MessageRun] = []
    room_bytes = STRETCH_BYTES // _FIRST_STRETCH_DIVISOR
    for row in runs:
        run = MessageRun(*row.tolist())
        if group and run.plain_bytes > room_bytes:
            yield group, run.start_ns
            group = []
            room_bytes = STRETCH_BYTES
        group.append(run)
        room_bytes -= run.plain_bytes
    if group:
        yield group, MAX_TIME_NS


def _read_stretch(
    reader: RunReader, runs: list[MessageRun], channels_of_topic: dict[str, list[int]]
) -> Stretch:
    """Load runs, and sort the messages of the wanted channels by topic and by time."""
    table = load_messages(reader, runs)
    stretch: Stretch = {}
    for topic, channel_ids in channels_of_topic.items():
        rows = np.concatenate([(table.channel_ids == each).nonzero()[0] for each in channel_ids])
        if len(channel_ids) > 1:  # Messages of equal time are to keep the order of the file.
            rows = rows[np.argsort(table.messages.starts[rows], kind="stable")]
        if len(rows):
            stretch[topic] = sort_by_time(table.times_ns[rows], table.messages[rows])

    # If each topic's messages are of one length, numpy copies them out in one step, and the buffer
    # can serve the next runs. Otherwise the stretch keeps the buffer.
    if all(messages.length is not None for _, messages in stretch.values()):
        stretch = compact(stretch)
        reader.recycle_buffer(table.messages.buffer)
    return stretch


@contextmanager
def _advising_recovery() -> Iterator[None]:
    """Add the advice to use ``recover`` to the text of any ``BagError``."""
    try:
        yield
    except BagError as error:
        raise BagError(f"{error} {RECOVER_ADVICE}") from error
