"""The simulated rig as a whole: its rig file, its topics and its stream of messages.

``Simulation`` runs the episodes and passes each trace of the physics to every driver and to the
finder of true events. Each channel has a latency of its own, so messages are held in a queue until
no later trace can give one that is sent sooner.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import date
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
from contact_rig_bringup.sim.drivers import make_driver
from contact_rig_bringup.sim.episodes import EpisodeRunner
from contact_rig_bringup.sim.physics import load_mujoco
from contact_rig_bringup.sim.scene import JOINTS, STEP_NS, tool_centre
from contact_rig_bringup.sim.settings import ChannelFaults, SimSettings, draw_faults
from contact_rig_bringup.sim.truth import TrueEventFinder
from contact_rig_data import session
from contact_rig_data.labels import MarkFile, episodes_of

_SEND_TIME = attrgetter("time_ns")

# The rig file states its latencies as a calibration would, with an uncertainty. By judgement, a
# channel of at least this rate
_FAST_CHANNEL_HZ = 400
# gets this uncertainty,
_FAST_LATENCY_SIGMA_MS = 0.1
# and a slower one gets this.
_SLOW_LATENCY_SIGMA_MS = 0.3


class Simulation:
    """The simulated rig that ``settings`` describes. Nothing runs until ``messages`` is read.

    Args:
        settings: What to simulate. None gives the defaults.
        requests: If true, the scripted operator asks the session node for each mark. Otherwise it
            publishes the marks as if they had been accepted.

    Attributes:
        settings: What is simulated.
        faults: The true faults of each channel, by its name.
        rig_text: The rig file, as commented YAML.
        rig: That file, parsed.
        topics: Every topic that it publishes.
        marks: The marks that the operator has made so far in the latest run.

    Raises:
        SetupError: If MuJoCo is not installed.
    """

    def __init__(self, settings: SimSettings | None = None, requests: bool = False) -> None:
        self.settings = settings or SimSettings()
        # These are slow the first time, and a live run must not wait for them.
        load_mujoco()
        standard_types()
        default_taxonomy()

        self.faults = {name: draw_faults(self.settings, name) for name in self.settings.channels}
        self.rig_text = _rig_text(self.settings, self.faults)
        self.rig = parse_rig(self.rig_text, "the simulated rig")
        mark_topics = [topics.MARK_REQUESTS] if requests else [topics.MARKS, topics.EPISODES]
        self.topics = (*self._sensor_topics(), *mark_topics, topics.TRUTH)
        self.marks: list[Mark] = []
        self._true_events: list[Event] = []
        self._sends_requests = requests
        self._instruction = ""

    @property
    def episodes(self) -> list[Episode]:
        """The labelled episodes that have ended so far in the latest run."""
        if not self.marks:
            return []
        return [episode for episode in episodes_of(self.marks, 0, 0) if episode.complete]

    @property
    def truth(self) -> list[Event]:
        """The true events so far in the latest run, in order of time."""
        return latest_versions(self._true_events)

    def messages(self, start_ns: int | None = None) -> Iterator[Message]:
        """Run from the beginning, lazily, and yield every message in the order that it is sent.

        Args:
            start_ns: The rig's time at the start, in place of that in the settings.

        Raises:
            ConfigError: If the start, with a channel's clock offset, does not fit in a stamp.
        """
        settings = self.settings if start_ns is None else replace(self.settings, start_ns=start_ns)
        self.marks = []
        self._true_events = []
        drivers = [make_driver(name, settings, faults) for name, faults in self.faults.items()]
        event_finder = TrueEventFinder(settings.start_ns)
        unsent: list[Message] = []
        for mark_or_trace in EpisodeRunner(settings).run():
            if isinstance(mark_or_trace, Mark):
                self.marks.append(mark_or_trace)
                unsent += self._mark_messages(mark_or_trace)
                continue

            trace = mark_or_trace
            now_ns = settings.start_ns + trace.last_step * STEP_NS
            for event in event_finder.update(trace):
                self._true_events.append(event)
                unsent.append(Message(topics.TRUTH.name, now_ns, event.encode()))
            for driver in drivers:
                unsent += driver.read(trace)

            unsent.sort(key=_SEND_TIME)
            due_count = bisect_right(unsent, now_ns, key=_SEND_TIME)
            yield from unsent[:due_count]
            del unsent[:due_count]
        yield from sorted(unsent, key=_SEND_TIME)

    def _sensor_topics(self) -> Iterator[Topic]:
        for name, channel in self.rig.channels.items():
            yield Topic(channel.topic, CHANNELS[name].msgtype)
            if channel.info_topic:
                yield Topic(channel.info_topic, CAMERA_INFO)

    def _mark_messages(self, mark: Mark) -> Iterator[Message]:
        """Yield the request for a mark, or else what the session node would publish for it."""
        if self._sends_requests:
            request = replace(mark, id=0, episode=NO_EPISODE, target=0)
            yield Message(topics.MARK_REQUESTS.name, mark.time_ns, request.encode())
            return
        yield Message(topics.MARKS.name, mark.time_ns, mark.encode())
        if mark.kind == "start":
            self._instruction = mark.text
            start = encode_episode_mark("start", mark.episode, mark.time_ns, mark.text)
            yield Message(topics.EPISODES.name, mark.time_ns, start)
        elif mark.kind == "end":
            end = encode_episode_mark(
                "end", mark.episode, mark.time_ns, self._instruction, mark.label
            )
            yield Message(topics.EPISODES.name, mark.time_ns, end)


def write_session(path: Path | str, settings: SimSettings | None = None) -> Simulation:
    """Simulate straight into a new session folder, as fast as the computer can.

    Args:
        path: The folder to create.
        settings: What to simulate. None gives the defaults.

    Returns:
        The finished simulation, which holds the true events, episodes and faults.
    """
    folder = Path(path)
    run = Simulation(settings)
    session.write_session(
        folder, run.rig_text, run.topics, run.messages(), "simulation", default_taxonomy()
    )
    with closing(MarkFile(folder)) as mark_file:
        mark_file.append(run.marks)
    return run


def _rig_text(settings: SimSettings, faults: Mapping[str, ChannelFaults]) -> str:
    """Return the rig file that describes a run, as commented YAML."""
    latencies = "are the true ones" if settings.declare_latency else "are left out"
    lines = [
        f"# The simulated rig, seed {settings.seed}. Its latencies {latencies}.",
        "name: simulated",
        "tolerance_ms: 5  # how much misalignment the task can bear",
        "channels:",
    ]
    for name in settings.channels:
        lines.append(f"  # {CHANNELS[name].description}")
        lines.append(f"  {name}:")
        lines += [f"    {line}" for line in _channel_lines(name, settings, faults[name])]
    return "\n".join(lines) + "\n"


def _channel_lines(name: str, settings: SimSettings, faults: ChannelFaults) -> Iterator[str]:
    """Yield the keys of one channel in the rig file, a line each."""
    channel = CHANNELS[name]
    yield f"kind: {channel.kind}"
    yield f"topic: {channel.topic}"
    if not channel.on_change:  # With a rate, its silences would count as gaps.
        yield f"rate_hz: {channel.rate_hz:g}"
    if settings.declare_latency:
        is_fast = channel.rate_hz >= _FAST_CHANNEL_HZ
        yield f"latency_ms: {round(faults.latency_ms, 4)}"
        yield f"latency_sigma_ms: {_FAST_LATENCY_SIGMA_MS if is_fast else _SLOW_LATENCY_SIGMA_MS}"
        yield f"latency_measured: {date.today().isoformat()}"
    if faults.device_clock:
        yield "clock: device  # its stamps have an offset and a drift"
    if name == "arm":
        yield f"joints: [{', '.join(JOINTS)}]"
    if channel.of:
        yield f"of: {channel.of}"
    if name == "wrist" and settings.declare_payload:
        centre = ", ".join(f"{value_m:.5f}" for value_m in tool_centre(settings.tool_mass_kg))
        yield f"payload: {{mass_kg: {settings.tool_mass_kg}, centre_m: [{centre}]}}"
