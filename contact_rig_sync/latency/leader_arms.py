"""Finds leader arms, such as a GELLO, that the rig file declares as measured joints.

A leader is ahead of every sensor by its follower's delay. Taken for a sensor, it would get that
lead as a negative latency, and removing that would turn the action into "stay where you are". So an
arm whose positions another takes up later, under the same joint names, is treated as a command.
"""

from itertools import permutations

from contact_rig.rig import Rig
from contact_rig.rig.pairing import CommandLink
from contact_rig_sync.commands.held import held_command
from contact_rig_sync.commands.pairing import joint_order
from contact_rig_sync.latency.command_delay import Delay, delay_along_link
from contact_rig_sync.latency.excerpt import Excerpt

# Judgement: no arm follows another within this many milliseconds. A smaller lead is a latency
# between two reports of one arm.
_MIN_LEAD_MS = 10.0
# Judgement: the lead must exceed that by this many of its standard deviations.
_LEAD_SIGMAS = 3.0
# Judgement: the follower must have over this share of the leader's joint names. A leader may have
# a few of its own, such as a trigger.
_MIN_SHARED_JOINTS_SHARE = 0.5


def find_leaders(rig: Rig, excerpt: Excerpt, latencies_removed: bool) -> dict[str, Delay]:
    """Find each arm that another follows, joint for joint.

    Args:
        rig: The rig of the excerpt.
        excerpt: The recorded samples.
        latencies_removed: Whether the excerpt's times have the declared latencies removed.

    Returns:
        For each leader's name, the delay of its follower, at the times that the excerpt gives.
    """
    arms = rig.where(lambda spec: spec.subject == "arm" and spec.senses == "motion")
    recorded = [name for name in arms if name in excerpt.samples]
    leaders: dict[str, Delay] = {}
    for leader, follower in permutations(recorded, 2):
        declared_hands = {arms[leader].hand, arms[follower].hand} - {""}
        if leader in leaders or len(declared_hands) > 1:
            continue
        delay = _follower_delay(rig, excerpt, leader, follower)
        if delay is None or delay.value is None:
            continue
        declared_ms = arms[leader].latency_ms
        lead_ms = delay.value
        if not latencies_removed:
            lead_ms += declared_ms - arms[follower].latency_ms
        lead_ms -= min(declared_ms, 0)  # A negative latency may be this very lead, once stored.
        sigma_ms = delay.sigma or 0.0
        if lead_ms - _LEAD_SIGMAS * sigma_ms > _MIN_LEAD_MS:
            leaders[leader] = delay
    return leaders


def leader_advice(name: str, delay: Delay) -> str:
    """Say what to do about a leader, as a clause that may follow its name and a colon."""
    return (
        f"'{delay.channel}' has the same joints and follows it, so it seems to be a leader arm. "
        f"Declare '{name}' with 'kind: joint_command' and 'of: {delay.channel}', and with no "
        "latency_ms. If the two are one arm, remove the slower from the rig file"
    )


def _follower_delay(rig: Rig, excerpt: Excerpt, leader: str, follower: str) -> Delay | None:
    """Measure the follower's delay, if it takes up the positions of the leader's joints."""
    command = held_command(excerpt.samples_on_axis(leader))
    if command is None or command.meaning != "place":
        return None
    measured = excerpt.samples_on_axis(follower)
    shared = [joint for joint in command.items if joint in measured.names("position")]
    if len(shared) <= _MIN_SHARED_JOINTS_SHARE * len(command.items):
        return None
    if joint_order(command.of_joints(shared), measured) != shared:
        return None
    link = CommandLink(follower, {joint: joint for joint in shared})
    return delay_along_link(rig, command, link, excerpt)
