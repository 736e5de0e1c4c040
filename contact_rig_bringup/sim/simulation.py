"""The simulated rig as a source of messages."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from contact_rig import topics
from contact_rig.episodes import Episode, encode_episode_mark
from contact_rig.events import Event, latest_versions
from contact_rig.marks import NO_EPISODE, Mark
from contact_rig.messages.message import Message
from contact_rig.messages.types import standard_types
from contact_rig.rig import parse_rig
from contact_rig.rig.message_types import CAMERA_INFO
from contact_rig.taxonomy.taxonomy import default_taxonomy
from contact_rig.topics import Topic
from contact_rig_bringup.sim.channels import CHANNELS
from contact_rig_bringup.sim.director import Director
from contact_rig_bringup.sim.drivers import make_driver
from contact_rig_bringup.sim.faults import Faults, draw_faults
from contact_rig_bringup.sim.rig_text import rig_text
from contact_rig_bringup.sim.settings import SimSettings
from contact_rig_bringup.sim.truth import STEP_NS, Truth
from contact_rig_bringup.sim.world import load_mujoco
from contact_rig_data import session
from contact_rig_data.labels import MarkFile, episodes_of

_SEND_TIME = attrgetter("time_ns")


class Simulation:
    """The rig that ``settings`` describes.

    With ``requests``, its operator asks the session node for each mark. Otherwise it publishes
    them as accepted.

    Attributes:
        faults: The true faults of each channel.
        topics: Everything that it publishes.
        marks: Those that its operator has made in the latest run so far.
    """

    def __init__(self, settings: SimSettings | None = None, requests: bool = False) -> None:
        self.settings = settings = settings or SimSettings()
        load_mujoco()
        standard_types()  # Both are slow the first time; a live run must not wait for them.
        default_taxonomy()
        self.faults = {
            name: draw_faults(
                settings.seed, name, settings.noise_scale, settings.faults.get(name, Faults())
            )
            for name in settings.channels
        }
        self.rig_text = rig_text(settings, self.faults)
        self.rig = parse_rig(self.rig_text, "the simulated rig")
        labels = [topics.MARK_REQUESTS] if requests else [topics.MARKS, topics.EPISODES]
        self.topics = (*self._sensor_topics(), *labels, topics.TRUTH)
        self.marks: list[Mark] = []
        self._events: list[Event] = []
        self._requests, self._instruction = requests, ""

    @property
    def episodes(self) -> list[Episode]:
        """Those that the latest run has ended so far."""
        episodes = episodes_of(self.marks, 0, 0) if self.marks else []
        return [episode for episode in episodes if episode.complete]

    @property
    def truth(self) -> list[Event]:
        """The true events of the latest run so far, in order of time."""
        return latest_versions(self._events)

    def messages(self, start_ns: int | None = None) -> Iterator[Message]:
        """Run from the beginning, lazily. Yield every message in the order it is sent."""
        settings = self.settings if start_ns is None else replace(self.settings, start_ns=start_ns)
        self.marks, self._events = [], []
        drivers = [make_driver(name, settings, faults) for name, faults in self.faults.items()]
        truth = Truth(settings.start_ns)
        pending: list[Message] = []
        for part in Director(settings).run():
            if isinstance(part, Mark):
                self.marks.append(part)
                pending += self._announce(part)
                continue
            now_ns, events = settings.start_ns + part.last * STEP_NS, truth.update(part)
            self._events += events
            pending += [Message(topics.TRUTH.name, now_ns, event.encode()) for event in events]
            for driver in drivers:
                pending += driver.read(part)
            pending.sort(key=_SEND_TIME)
            due = bisect_right(pending, now_ns, key=_SEND_TIME)
            yield from pending[:due]
            del pending[:due]
        yield from sorted(pending, key=_SEND_TIME)

    def _sensor_topics(self) -> Iterator[Topic]:
        for name, channel in self.rig.channels.items():
            yield Topic(channel.topic, CHANNELS[name].msgtype)
            if channel.info_topic:
                yield Topic(channel.info_topic, CAMERA_INFO)

    def _announce(self, mark: Mark) -> Iterator[Message]:
        if self._requests:
            request = replace(mark, id=0, episode=NO_EPISODE, target=0)
            yield Message(topics.MARK_REQUESTS.name, mark.time_ns, request.encode())
            return
        yield Message(topics.MARKS.name, mark.time_ns, mark.encode())
        if mark.kind == "start":
            self._instruction = mark.text
            data = encode_episode_mark("start", mark.episode, mark.time_ns, mark.text)
            yield Message(topics.EPISODES.name, mark.time_ns, data)
        elif mark.kind == "end":
            data = encode_episode_mark(
                "end", mark.episode, mark.time_ns, self._instruction, mark.label
            )
            yield Message(topics.EPISODES.name, mark.time_ns, data)


def write_session(path: Path | str, settings: SimSettings | None = None) -> Simulation:
    """Simulate straight into a new session folder. The result holds the truth and the faults."""
    run = Simulation(settings)
    session.write_session(
        Path(path), run.rig_text, run.topics, run.messages(), "simulation", default_taxonomy()
    )
    with closing(MarkFile(Path(path))) as labels:
        labels.append(run.marks)
    return run
