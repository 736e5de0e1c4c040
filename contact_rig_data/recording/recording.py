"""``Recording``: a session or any bag, as channels of numpy samples on the rig's clock.

Two kinds of time appear here, both in nanoseconds:

- *Receive times* say when the recorder got each message. A bag is indexed by them, so every
  ``span`` is given in them.
- Times *on the rig's clock* say when something happened. They are the ``time_ns`` of samples, marks
  and events, and the bounds of episodes. ``during`` is given in them.

On a live rig the two differ only by latency and transport. In a recording of a replay, or under
simulated time, they are far apart, and ``Recording.receive_clock`` maps the first to the second.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from contact_rig import topics
from contact_rig.episodes import Episode, episodes_from_marks
from contact_rig.errors import ChannelError, choices
from contact_rig.events import Event, latest_versions
from contact_rig.incidents import Incident, read_incidents
from contact_rig.marks import Mark
from contact_rig.receive_clock import ReceiveClock
from contact_rig.rig import Rig, load_rig
from contact_rig.samples import EMPTY, Samples, concatenate
from contact_rig.topics import Topic
from contact_rig.units import SECOND
from contact_rig.yaml_schema import read_yaml_text
from contact_rig_data.bags import Reader
from contact_rig_data.bags.files import earlier_splits
from contact_rig_data.bags.stretches import Span
from contact_rig_data.recording.bag_decoder import BagDecoder
from contact_rig_data.recording.channel_reader import ChannelReader
from contact_rig_data.recording.episode_assembly import episodes_of
from contact_rig_data.recording.inference import infer_rig
from contact_rig_data.recording.mark_file import MARK_FILE, read_marks
from contact_rig_data.recording.own_topics import read_decoded
from contact_rig_data.session import SESSION_FILE, Session, bag_folders
from contact_rig_sync.clocks.timeline import RigTimeline

# To find the samples of some time, what was received this long before and after it is read too. If
# that proves too little, the whole channel is read, so it affects only speed. Chosen by judgement.
_RECEIVE_MARGIN_NS = 5 * SECOND


class Recording:
    """Reads the channels, episodes and events of a session or a bag. It changes nothing.

    Keep one for many reads of the same bag, because it remembers the device clocks.

    Args:
        path: A session's folder, a bag's folder, or one bag file.
        rig: A rig, or the path of a rig file. Without it a session is read with its own rig, and
            another bag with one that is inferred from its topics.

    Attributes:
        path: As given.
        rig: The rig that it is read with.
        reader: The bag underneath, for serialised messages on any topic.
        session: What ``session.yaml`` or the bag's copy of it says; None for any other bag.

    Raises:
        BagError: The path is no bag, or cannot be read.
        ConfigError: The rig file or ``session.yaml`` is not valid.
        ChannelError: The given rig does not fit the bag's topics.
    """

    def __init__(self, path: Path | str, rig: Rig | Path | str | None = None) -> None:
        self.path = Path(path)
        if isinstance(rig, Path | str):
            rig = load_rig(rig)

        session_file = self.path / SESSION_FILE
        self.session: Session | None
        if session_file.is_file():
            self.reader = Reader(*bag_folders(self.path))
            self.session = Session.parse(read_yaml_text(session_file), str(session_file))
        else:
            self.reader = Reader(self.path)
            self.session = self._session_in_bag()

        if rig is not None:
            self._check_topics(rig)
            self.rig = rig
        elif self.session is not None:
            self.rig = self.session.rig
        else:
            self.rig = infer_rig(self.reader)
        self._channels = ChannelReader(self.reader, self.rig)

    def __repr__(self) -> str:
        kinds = ", ".join(f"{name}: {channel.kind}" for name, channel in self.rig.channels.items())
        return f"<Recording {self.path} of {self.reader.count} messages; {kinds}>"

    @property
    def has_own_rig(self) -> bool:
        """Whether it is a session, and is read with the rig that it was recorded with."""
        return self.session is not None and self.session.rig == self.rig

    @property
    def receive_clock(self) -> ReceiveClock:
        """The mapping from the bag's receive times to the rig's clock."""
        return self._channels.receive_clock

    @property
    def decoder(self) -> BagDecoder:
        """The decoder, for callers that want blocks whose times are still their raw stamps."""
        return self._channels.decoder

    @property
    def timeline(self) -> RigTimeline:
        """The timeline of the latest read. It counts the samples that had no stamp or mapping."""
        return self._channels.timeline

    @property
    def malformed(self) -> Counter[str]:
        """The number of damaged messages of each channel, in the latest read of that channel."""
        return self._channels.malformed

    def read(self, name: str, during: Episode | Span | None = None) -> Samples:
        """Read one channel into memory.

        Args:
            name: The channel's name, or its topic if no other channel shares that.
            during: An episode, or a first and a last time on the rig's clock. None reads all.

        Returns:
            The samples, in the order in which they arrived.

        Raises:
            ChannelError: There is no such channel, or its messages cannot be decoded.
        """
        on_topic = [each for each, channel in self.rig.channels.items() if channel.topic == name]
        if len(on_topic) == 1:
            name = on_topic[0]
        if during is None:
            return self.read_all([name])[name]

        if isinstance(during, Episode):
            during = (during.start_ns, during.end_ns)
        first_ns, last_ns = during
        samples = self._read_around(name, first_ns, last_ns) or self.read_all([name])[name]
        return samples[(samples.time_ns >= first_ns) & (samples.time_ns <= last_ns)]

    def read_all(
        self,
        names: Iterable[str] | None = None,
        span: Span | None = None,
        *,
        nearby_clocks: bool = False,
    ) -> dict[str, Samples]:
        """Read several channels into memory in one pass. The arguments are those of ``blocks``.

        Returns:
            Each channel's samples, by its name. They are empty if it has none.
        """
        blocks_of: dict[str, list[Samples]] = {name: [] for name in self._checked_names(names)}
        for name, samples in self.blocks(blocks_of, span, nearby_clocks=nearby_clocks):
            blocks_of[name].append(samples)
        return {name: concatenate(blocks) for name, blocks in blocks_of.items()}

    def blocks(
        self,
        names: Iterable[str] | None = None,
        span: Span | None = None,
        *,
        nearby_clocks: bool = False,
    ) -> Iterator[tuple[str, Samples]]:
        """Yield a channel's name and its next block of samples, in memory that does not grow.

        The blocks of different channels are interleaved by receive time.

        Args:
            names: The channels, or None for all.
            span: The first and the last receive time to read, or None for all. A span has the same
                samples at the same times as in a whole read.
            nearby_clocks: Whether to take a span's clock mappings from near it, so that a long bag
                is not searched for all of them. The samples are the same, but ``timeline`` and
                ``malformed`` need not follow such a read.

        Raises:
            ChannelError: A channel does not exist, or its messages cannot be decoded.
        """
        wanted = self._checked_names(names)
        if span and nearby_clocks:
            yield from self._channels.blocks_with_nearby_clocks(wanted, span)
        else:
            yield from self._channels.blocks(wanted, span)

    def command_before(self, name: str, time_ns: int) -> Samples:
        """Return the rows of a command that are in force just before a time on the rig's clock.

        That is one row, or the latest for each joint where messages carry only some. They are in
        order of time, and there are none before the first command. The bag is searched backwards
        from that time, no further than is needed.
        """
        self._checked_names([name])
        if self.reader.span is None:
            return EMPTY
        # Find the first receive time at which the rig's clock had reached that time.
        first_ns, last_ns = self.reader.span
        receive_times_ns = range(first_ns, last_ns + 1)
        near_ns = first_ns + bisect_left(receive_times_ns, time_ns, key=self.receive_clock.now)
        return self._channels.command_before(name, time_ns, near_ns)

    def latched(self, topic: str, until_ns: int | None = None) -> list[Any]:
        """Return the decoded messages of a latched topic, such as ``/tf_static``, oldest first.

        They come from whichever split holds them, even if this recording is one split alone.

        Args:
            topic: The topic's name. There are no messages if the bag lacks it.
            until_ns: The last receive time to read, or None for all.
        """
        span = None if until_ns is None else (0, until_ns)
        decoded = []
        for reader in (*map(Reader, earlier_splits(self.path)), self.reader):
            for message in reader.messages([topic], span):
                decoded.append(reader.topics[topic].schema.decode(message.data))
        return decoded

    def decoded(self, topic: Topic) -> list[Any]:
        """Return all messages on one of ``contact_rig.topics`` as objects; none if it is absent."""
        return read_decoded(self.reader, topic)

    def episodes(self, *, trust_label_file: bool = False) -> list[Episode]:
        """Return the marked episodes, discarded ones too.

        A bag without marks is one episode, and an empty bag has none. ``trust_label_file`` is as
        for ``marks``.
        """
        if self.reader.span is None:
            return []
        start_ns, end_ns = self._span_on_rig_clock()
        marks = self.marks(trust_label_file=trust_label_file)
        if any(mark.kind == "start" for mark in marks):
            return episodes_of(marks, start_ns, end_ns)
        return episodes_from_marks(self.decoded(topics.EPISODES), start_ns, end_ns)

    def is_unmarked(self, episodes: Sequence[Episode]) -> bool:
        """Return whether ``episodes``, as ``episodes()`` gave them, are simply the whole bag."""
        whole_bag = Episode(0, *self._span_on_rig_clock())
        return all(episode == whole_bag for episode in episodes)

    def marks(self, *, trust_label_file: bool = False) -> list[Mark]:
        """Return every accepted mark of the label file and the bag, by ID. Undone ones are there.

        Args:
            trust_label_file: Whether to leave the bag unsearched if the label file looks whole.
                That saves time in a long bag.
        """
        if trust_label_file:
            in_file = read_marks(self.path)
            if self._looks_like_all_marks(in_file):
                return in_file
        messages = self.decoded(topics.MARKS)
        if not messages and not (self.path / MARK_FILE.parent).is_dir():
            return []
        return read_marks(self.path, messages)

    def incidents(self) -> list[Incident]:
        """Return what went wrong while this session was recorded, such as a node's crash."""
        return read_incidents(self.path)

    def proposed_events(self) -> list[Event]:
        """Return the events that were proposed during the recording, each as last revised."""
        messages = self.decoded(topics.EVENTS) + self.decoded(topics.EVENT_UPDATES)
        return latest_versions(map(Event.from_message, messages))

    def true_events(self) -> list[Event]:
        """Return the events that the simulator's physics reported; none for a real recording."""
        return latest_versions(map(Event.from_message, self.decoded(topics.TRUTH)))

    def _session_in_bag(self) -> Session | None:
        """Return the bag's own copy of ``session.yaml``, if it has one."""
        copies = self.decoded(topics.SESSION)
        if not copies:
            return None
        return Session.parse(copies[0].data, f"The session in {self.path}")

    def _check_topics(self, rig: Rig) -> None:
        """Raise an error unless the bag has the topics of a rig that the caller gave."""
        types = {name: info.schema.msgtype for name, info in self.reader.topics.items()}
        # A session lacks the topic of a command that nothing published while it was recorded.
        commands = self.session.rig.commands.values() if self.session else ()
        optional = {channel.topic for channel in commands if channel.may_pause}
        rig.check_topics(types, f"The bag {self.path}", optional=optional)

    def _checked_names(self, names: Iterable[str] | None) -> list[str]:
        """Return the names as a list, or all for None. An unknown one raises ``ChannelError``."""
        wanted = list(self.rig.channels if names is None else names)
        for name in wanted:
            if name not in self.rig.channels:
                raise ChannelError(
                    f"There is no channel '{name}'. {choices(name, self.rig.channels)}"
                )
        return wanted

    def _span_on_rig_clock(self) -> tuple[int, int]:
        """Return what the rig's clock read when the bag's first and last messages arrived."""
        first_ns, last_ns = self.reader.span or (0, 0)
        return self.receive_clock.now(first_ns), self.receive_clock.now(last_ns)

    def _read_around(self, name: str, first_ns: int, last_ns: int) -> Samples | None:
        """Read what was received around a time on the rig's clock.

        Returns:
            Those samples, or None if samples of that time might have been received elsewhere.
        """
        if self.rig.use_sim_time or not self.reader.span:
            return None
        offset_ns = self.receive_clock.offset_ns
        from_ns = first_ns + offset_ns - _RECEIVE_MARGIN_NS
        until_ns = last_ns + offset_ns + _RECEIVE_MARGIN_NS
        samples = self.read_all([name], (from_ns, until_ns))[name]

        # On each side, the read must reach the end of the bag or a sample beyond the wanted time.
        bag_first_ns, bag_last_ns = self.reader.span
        covers_start = from_ns <= bag_first_ns or (samples.time_ns[:1] < first_ns).any()
        covers_end = until_ns >= bag_last_ns or (samples.time_ns[-1:] > last_ns).any()
        return samples if covers_start and covers_end else None

    def _looks_like_all_marks(self, marks: list[Mark]) -> bool:
        """Return whether the IDs of some marks have no hole, and the bag has no more of them."""
        info = self.reader.topics.get(topics.MARKS.name)
        count_in_bag = info.count if info else 0
        return bool(marks) and marks[-1].id == len(marks) and len(marks) >= count_in_bag
