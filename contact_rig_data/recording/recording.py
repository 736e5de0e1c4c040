"""A session or any bag, as channels of numpy samples on the rig's clock."""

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
from contact_rig.rig import Rig, load_rig
from contact_rig.samples import EMPTY, Samples, concatenate
from contact_rig.topics import Topic
from contact_rig.units import SECOND
from contact_rig.yaml_schema import read_yaml_text
from contact_rig_data.bags import Reader
from contact_rig_data.bags.batch import Span
from contact_rig_data.bags.files import earlier_splits
from contact_rig_data.recording import own_topics
from contact_rig_data.recording.bag_decoder import BagDecoder
from contact_rig_data.recording.channel_reader import ChannelReader
from contact_rig_data.recording.episode_assembly import episodes_of
from contact_rig_data.recording.inference import infer_rig
from contact_rig_data.recording.last_command import last_command
from contact_rig_data.recording.mark_file import read_marks
from contact_rig_data.session import SESSION_FILE, Session, bag_folders
from contact_rig_sync.clocks import ReceiveClock
from contact_rig_sync.clocks.timeline import RigTimeline

_MARGIN_NS = 5 * SECOND


class Recording:
    """Without ``rig``, a session uses its own, and another bag gets one inferred from its types.

    Attributes:
        reader: The bag underneath.
        session: What ``session.yaml`` or the bag's copy of it says, if there is one.
    """

    def __init__(self, path: Path | str, rig: Rig | Path | str | None = None) -> None:
        self.path, rig = Path(path), load_rig(rig) if isinstance(rig, Path | str) else rig
        described = (self.path / SESSION_FILE).is_file()
        self.reader = Reader(*bag_folders(self.path)) if described else Reader(self.path)
        self.session = self._read_session(described)
        self.rig = rig or (self.session.rig if self.session else infer_rig(self.reader))
        types = {name: info.schema.msgtype for name, info in self.reader.topics.items()}
        if rig is not None:
            # A session lacks the topic of a command that nothing published while it was recorded.
            recorded = self.session.rig.commands.values() if self.session else ()
            silent = {channel.topic for channel in recorded if channel.may_pause}
            rig.check_topics(types, f"The bag {self.path}", optional=silent)
        self._channels = ChannelReader(self.reader, self.rig)

    def __repr__(self) -> str:
        channels = ", ".join(f"{name}: {c.kind}" for name, c in self.rig.channels.items())
        return f"<Recording {self.path} of {self.reader.count} messages; {channels}>"

    def read(self, name: str, during: Episode | Span | None = None) -> Samples:
        """One channel, by its name or its topic: all of it, or the samples ``during`` a time.

        That is an episode, or a first and a last ``time_ns``.
        """
        owners = [own for own, channel in self.rig.channels.items() if channel.topic == name]
        name = owners[0] if len(owners) == 1 else name
        if during is None:
            return self.read_all([name])[name]
        first, last = (during.start_ns, during.end_ns) if isinstance(during, Episode) else during
        samples = self._around(name, first, last) or self.read_all([name])[name]
        return samples[(samples.time_ns >= first) & (samples.time_ns <= last)]

    def _around(self, name: str, first_ns: int, last_ns: int) -> Samples | None:
        """What was received around a time, if that surely holds all samples of that time."""
        if self.rig.use_sim_time or not self.reader.span:
            return None
        offset_ns, (start_ns, end_ns) = self.receive_clock.offset_ns, self.reader.span
        span = first_ns + offset_ns - _MARGIN_NS, last_ns + offset_ns + _MARGIN_NS
        samples = self.read_all([name], span)[name]
        before = span[0] <= start_ns or (samples.time_ns[:1] < first_ns).any()
        after = span[1] >= end_ns or (samples.time_ns[-1:] > last_ns).any()
        return samples if before and after else None

    def read_all(
        self,
        names: Iterable[str] | None = None,
        span: tuple[int, int] | None = None,
        *,
        nearby_clocks: bool = False,
    ) -> dict[str, Samples]:
        """Read several channels, or all, in one pass. The arguments are those of ``blocks``."""
        parts: dict[str, list[Samples]] = {name: [] for name in self._names(names)}
        for name, samples in self.blocks(parts, span, nearby_clocks=nearby_clocks):
            parts[name].append(samples)
        return {name: concatenate(blocks) for name, blocks in parts.items()}

    def blocks(
        self,
        names: Iterable[str] | None = None,
        span: tuple[int, int] | None = None,
        *,
        nearby_clocks: bool = False,
    ) -> Iterator[tuple[str, Samples]]:
        """Channels a block at a time, interleaved by receive time, in bounded memory.

        ``span`` limits them to a range of the bag's receive times, like ``reader.span``. Samples
        are those of a whole read, at the same times. Keep one ``Recording`` for many spans: it
        remembers the device clocks.

        With ``nearby_clocks``, a span's clock mappings are taken from near it, so that a long bag
        is not searched for all of them. The samples are the same, but ``timeline`` and
        ``malformed`` may not follow such a read.
        """
        wanted = self._names(names)
        if span and nearby_clocks:
            yield from self._channels.placed_quickly(wanted, span)
        else:
            yield from self._channels.placed(wanted, span)

    def command_before(self, name: str, time_ns: int) -> Samples:
        """The rows of a command that are in force just before a time on the rig's clock.

        That is one row, or the latest for each joint where messages carry only some. They are in
        order of time, and there are none before the first command. The bag is searched backwards
        from that time, no further than is needed.
        """
        self._names([name])
        if self.reader.span is None:
            return EMPTY
        receive_times = range(self.reader.span[0], self.reader.span[1] + 1)
        near_ns = receive_times[0] + bisect_left(receive_times, time_ns, key=self.receive_clock.now)
        return last_command(self._channels, self.rig, name, time_ns, near_ns)

    def latched(self, topic: str, until_ns: int | None = None) -> list[Any]:
        """The messages of a topic such as ``/tf_static`` up to a receive time, oldest first.

        They come from whichever split holds them, even if this recording is one split alone.
        """
        span = None if until_ns is None else (0, until_ns)
        readers = [*map(Reader, earlier_splits(self.path)), self.reader]
        found = [(r.topics[topic], m.data) for r in readers for m in r.messages([topic], span)]
        return [info.schema.decode(data) for info, data in found]

    def decoded(self, topic: Topic) -> list[Any]:
        """All messages on one topic, as objects; none if the bag lacks it."""
        return own_topics.decoded(self.reader, topic)

    def episodes(self, *, trust_label_file: bool = False) -> list[Episode]:
        """The marked episodes. A bag without marks is one episode, and an empty bag has none.

        ``trust_label_file`` is as for ``marks``.
        """
        if self.reader.span is None:
            return []
        start_ns, end_ns = map(self.receive_clock.now, self.reader.span)
        marks = self.marks(trust_label_file=trust_label_file)
        bounds = [] if any(m.kind == "start" for m in marks) else self.decoded(topics.EPISODES)
        if not marks:
            return episodes_from_marks(bounds, start_ns, end_ns)
        return episodes_of(marks, start_ns, end_ns, bounds)

    def is_unmarked(self, episodes: Sequence[Episode]) -> bool:
        """Whether ``episodes``, as ``episodes()`` gave them, are simply the whole bag."""
        start_ns, end_ns = map(self.receive_clock.now, self.reader.span or (0, 0))
        return all(episode == Episode(0, start_ns, end_ns) for episode in episodes)

    def marks(self, *, trust_label_file: bool = False) -> list[Mark]:
        """Every accepted mark, from the label file and the bag. Undone ones are still there.

        With ``trust_label_file``, the bag is not searched for marks if the label file looks whole.
        That saves time in a long bag.
        """
        filed = self._filed_marks() if trust_label_file else []
        if filed:
            return filed
        messages = self.decoded(topics.MARKS)
        if not messages and not (self.path / "labels").is_dir():
            return []
        return read_marks(self.path, messages)

    def _filed_marks(self) -> list[Mark]:
        """Those of the label file, if it has no hole and as many as the bag has; else none."""
        marks, copies = read_marks(self.path), self.reader.topics.get(topics.MARKS.name)
        whole = marks and marks[-1].id == len(marks) >= (copies.count if copies else 0)
        return marks if whole else []

    def incidents(self) -> list[Incident]:
        """The nodes that crashed while this session was recorded."""
        return read_incidents(self.path)

    def proposed_events(self) -> list[Event]:
        """What the event node proposed while this was recorded."""
        messages = self.decoded(topics.EVENTS) + self.decoded(topics.EVENT_UPDATES)
        return latest_versions(map(Event.from_message, messages))

    def true_events(self) -> list[Event]:
        """What the simulator's physics says happened; none for a real recording."""
        return latest_versions(map(Event.from_message, self.decoded(topics.TRUTH)))

    @property
    def has_own_rig(self) -> bool:
        """Whether it is a session, read with the rig that it was recorded with."""
        return self.session is not None and self.session.rig == self.rig

    @property
    def receive_clock(self) -> ReceiveClock:
        """From the bag's receive times to the rig's clock."""
        return self._channels.receive_clock

    @property
    def decoder(self) -> BagDecoder:
        """Gives blocks whose times are still their raw stamps, for those who place them."""
        return self._channels.decoder

    @property
    def timeline(self) -> RigTimeline:
        """The clocks as the latest read applied them, with its counts of fallbacks."""
        return self._channels.timeline

    @property
    def malformed(self) -> Counter[str]:
        """Damaged messages per channel, in the latest read of that channel."""
        return self._channels.malformed

    def _read_session(self, described: bool) -> Session | None:
        if described:
            file = self.path / SESSION_FILE
            return Session.parse(read_yaml_text(file), str(file))
        copies = self.decoded(topics.SESSION)
        return Session.parse(copies[0].data, f"The session in {self.path}") if copies else None

    def _names(self, names: Iterable[str] | None) -> list[str]:
        wanted = list(self.rig.channels if names is None else names)
        for name in wanted:
            if name not in self.rig.channels:
                raise ChannelError(
                    f"There is no channel '{name}'. {choices(name, self.rig.channels)}"
                )
        return wanted
