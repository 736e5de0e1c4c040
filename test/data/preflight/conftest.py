"""A short simulated preflight, of which each test takes some channels and spoils them."""

from dataclasses import asdict, replace
from functools import cache
from itertools import count
from types import SimpleNamespace

import pytest

from contact_rig import topics
from contact_rig.messages.types import decode, standard_types
from contact_rig.taxonomy import load_taxonomy
from contact_rig.yaml_syntax import yaml_text
from contact_rig_bringup.sim import SimSettings, Simulation
from contact_rig_data.checks import run as check_run
from contact_rig_data.preflight.judge import RunObservations, judge
from contact_rig_data.recording import Recording
from contact_rig_data.session import Session, write_session

BRIEF = SimSettings(episodes=2, scenario="free_motion", free_motion_s=1.0)
TAPS = SimSettings(episodes=2, scenario="taps", taps=3, cameras=False)


@cache
def simulated(taps):
    run = Simulation(TAPS if taps else BRIEF)
    return run, list(run.messages())


@cache
def short_taxonomy():
    """Only the trial's tasks, since each session writes and parses its taxonomy as YAML."""
    default = load_taxonomy()
    tasks = {name: default.tasks[name] for name in (BRIEF.scenario, TAPS.scenario)}
    return replace(default, tasks=tasks, objects={})


class Trial:
    """Times are in seconds from the start. The episodes are about 0.3 to 2.05 and 2.65 to 4.4."""

    def __init__(self, folder, names, taps):
        run, messages = simulated(taps)
        self._folder, self._start_ns = folder, run.settings.start_ns
        channels = {name: run.rig.channels[name] for name in names or run.rig.channels}
        self.rig = asdict(replace(run.rig, channels=channels))
        wanted = {topic for c in channels.values() for topic in (c.topic, c.info_topic)}
        wanted |= {topics.MARKS.name, topics.EPISODES.name}
        self.topics = [topic for topic in run.topics if topic.name in wanted]
        self.messages = [message for message in messages if message.topic in wanted]

    def _chosen(self, message, topic, start, end):
        return message.topic == topic and start <= (message.time_ns - self._start_ns) / 1e9 < end

    def drop(self, topic, start=0, end=99, every=1):
        chosen = [m for m in self.messages if self._chosen(m, topic, start, end)]
        gone = set(chosen[::every])
        self.messages = [message for message in self.messages if message not in gone]

    def edit(self, topic, change, start=0, end=99):
        """``change(message, seconds)`` alters a decoded message in place."""
        msgtype = next(each.msgtype for each in self.topics if each.name == topic)
        for i, message in enumerate(self.messages):
            if self._chosen(message, topic, start, end):
                content = decode(msgtype, message.data)
                change(content, (message.time_ns - self._start_ns) / 1e9)
                data = bytes(standard_types().serialize_cdr(content, msgtype))
                self.messages[i] = message._replace(data=data)

    def recording(self):
        if not self._folder.exists():
            text = yaml_text(self.rig)
            write_session(self._folder, text, self.topics, self.messages, "test", short_taxonomy())
        return Recording(self._folder)

    def judge(self, **observed):
        recording = self.recording()
        return judge(recording.rig, recording, RunObservations(**observed))


@pytest.fixture
def trial(tmp_path):
    """``trial(*channels)``, or all of them."""
    folders = (tmp_path / f"trial_{i}" for i in count())
    return lambda *names, taps=False: Trial(next(folders), names, taps)


@pytest.fixture(scope="session")
def healthy_reports():
    return {}


@pytest.fixture
def healthy(trial, healthy_reports):
    """``healthy(*channels)`` is the rig and the report without a fault, which tests share."""

    def judged(*names):
        if names not in healthy_reports:
            unspoilt = trial(*names)
            healthy_reports[names] = unspoilt.recording().rig, unspoilt.judge()
        return healthy_reports[names]

    return judged


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(autouse=True)
def each_session_file_is_parsed_once(monkeypatch):
    """The trial's export opens the session for each of its steps, and YAML is slow to parse."""
    monkeypatch.setattr(Session, "parse", cache(Session.parse))


@pytest.fixture(autouse=True)
def lone_channels_skip_alignment(monkeypatch):
    """One channel has nothing to be aligned with, and tracking a camera takes seconds."""
    measure = check_run.measure_alignment

    def unless_alone(rig, blocks):
        if len(rig.channels) > 1:
            return measure(rig, blocks)
        list(blocks)
        return SimpleNamespace(channels={}, estimates=[])

    monkeypatch.setattr(check_run, "measure_alignment", unless_alone)
