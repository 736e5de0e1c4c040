"""From a bag to a draft."""

import re
from collections.abc import Iterator, Sequence

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.units import SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.draft import timing
from contact_rig_data.draft.cameras import add_camera, drop_copies
from contact_rig_data.draft.joints import link_owners, set_copies_aside, split_by_joints
from contact_rig_data.draft.leftovers import leftovers
from contact_rig_data.draft.observation import Observation, observe
from contact_rig_data.draft.suggestions import FRANKA_SIGN, field_channels, pose_from_tf
from contact_rig_data.draft.text import Draft, Entry
from contact_rig_data.recording.inference import Guess, guess_channels
from contact_rig_data.recording.own_topics import read_receive_clock

_FRANKA_WRENCH = re.compile(r"/external_wrench_in_(stiffness|base)_frame$")
_SHARED = (
    "All stamps lie {:.1f} s from their receipt. If the sensors share a clock, that is harmless. "
    "If not, give each 'clock: device'."
)
_SILENT = "No command came on it. Check that this is the topic that drives the robot."
_NO_COMMAND = (
    "No command was found, so an export will have no action. Add the topic that drives the robot. "
    "For hand-guided demonstrations, write 'capture: {method: kinesthetic}'."
)
_TWO_LEVELS = (
    "'{}' and '{}' may drive the same arm, and both would be in the action. If a controller makes "
    "one from the other, keep the one that a policy should send."
)


def draft_rig(reader: Reader, name: str, source: str) -> Draft:
    """The channels that a bag's types suggest, with what its messages show of them.

    Raises ``ChannelError`` if there is none. ``source`` names the bag to the user.
    """
    ticks = reader.topics.get(topics.SIM_CLOCK.name)
    simulated = bool(ticks and ticks.count and ticks.schema.msgtype == topics.SIM_CLOCK.msgtype)
    guesses = {guess.name: guess for guess in guess_channels(reader)}
    channels = {key: guess.channel for key, guess in guesses.items()}
    clock = read_receive_clock(reader, simulated)
    seen = observe(reader, channels, clock)
    drop_copies(seen)
    usable = {key: one for key, one in seen.items() if not one.problem}
    lags = {
        one.channel.topic: timing.lag_ns(one.times)
        for key, one in usable.items()
        if not timing.is_planned(guesses[key])
    }
    shared_ns = timing.shared_lag_ns([lag for lag in lags.values() if lag is not None])
    span = timing.Span(*map(clock.now, reader.span or (0, 0)))
    found = [
        entry
        for key, one in usable.items()
        for entry in _entries(guesses[key], one, reader, shared_ns, span)
    ]
    _make_unique(found)
    set_copies_aside(found, guesses)
    link_owners(found, guesses)
    entries = [entry for entry in found if not entry.set_aside]
    used = {e.topic for e in entries} | {e.keys.get("camera_info", ("",))[0] for e in entries}
    problems = {one.channel.topic: one.problem for one in seen.values()}
    problems |= {entry.topic: entry.set_aside for entry in found if entry.set_aside}
    left_out = {t: problems.get(t) or hint for t, hint in leftovers(reader, used).items()}
    if not entries:
        listed = "".join(f"\n  {topic}: {hint}" for topic, hint in left_out.items())
        raise ChannelError(f"No topic in {source} can be a channel.{listed}")
    suggested = [entry for entry in found if entry.set_aside]
    suggested += pose_from_tf(reader, entries)
    suggested += field_channels(reader, [topic for topic in left_out if topic not in problems])
    _make_unique([*entries, *suggested])
    hints = [_SHARED.format(abs(shared_ns) / SECOND)] if shared_ns else []
    hints += _action_hints(entries)
    return Draft(name, source, entries, left_out, simulated, hints, suggested)


def _entries(
    guess: Guess, one: Observation, reader: Reader, shared_ns: float, span: timing.Span
) -> Iterator[Entry]:
    """The entries for one guess: one, or one for each group of its joints."""
    keys = {
        key: (getattr(guess.channel, key), remark)
        for key, remark in guess.remarks.items()
        if key != "kind"
    }
    whole = Entry(guess.name, guess.channel.kind, guess.topic, keys, list(guess.hints))
    whole.set_aside = guess.set_aside
    whole.guess = guess.name
    if guess.channel.hand:
        whole.keys["hand"] = guess.channel.hand, ""
    if _FRANKA_WRENCH.search(guess.topic) and guess.channel.spec.takes_key("sign"):
        whole.keys["sign"] = FRANKA_SIGN
    if not one.count:
        whole.hints.append(_SILENT)
        yield whole
        return
    for entry, times in split_by_joints(whole, one, guess):
        if not entry.spec.is_command or timing.is_stream(guess, times, span, one.is_complete):
            timing.add_rate(entry, times)
        if not timing.is_planned(guess):
            timing.add_clock(entry, times, shared_ns)
        if one.grid:
            doubt = "; check that it is one row" if one.grid[0] == 1 else ""
            entry.keys["grid"] = one.grid, f"rows and columns{doubt}"
        if one.picture:
            add_camera(entry, one, reader)
        yield entry


def _make_unique(entries: Sequence[Entry]) -> None:
    """Number the names that an earlier entry has too."""
    taken: set[str] = set()
    for entry in entries:
        names = [entry.name, *(f"{entry.name}_{i}" for i in range(2, len(entries) + 2))]
        entry.name = next(name for name in names if name not in taken)
        taken.add(entry.name)


def _action_hints(entries: Sequence[Entry]) -> list[str]:
    """Sentences on a robot that has no command, or commands at two levels."""
    commands = [entry for entry in entries if entry.spec.is_command]
    if not commands:
        has_arm = any(entry.spec.subject == "arm" for entry in entries)
        return [_NO_COMMAND] if has_arm else []
    arms = {e.name for e in entries if e.spec.subject == "arm" and not e.spec.is_command}
    for_joints = [e for e in commands if e.spec.per_joint and e.keys.get("of", ("",))[0] in arms]
    for_tool = [e for e in commands if not e.spec.per_joint and _moves_the_tool(e)]
    if for_joints and for_tool:
        return [_TWO_LEVELS.format(for_tool[0].name, for_joints[0].name)]
    return []


def _moves_the_tool(command: Entry) -> bool:
    latency = command.spec.latency
    return bool(latency and latency.motion)
