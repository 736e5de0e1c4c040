"""Leader arms, such as a GELLO, that the rig file declares as measured joints.

A leader is ahead of every sensor by its follower's delay. Taken for a sensor, it would get that
lead as a negative latency, and the action would become "stay where you are".
"""

from itertools import permutations

from contact_rig.rig import Rig
from contact_rig.rig.pairing import CommandLink
from contact_rig_sync.commands.held import held_command
from contact_rig_sync.commands.order import joint_order
from contact_rig_sync.latency.delay import Delay, delay_to, on_axis
from contact_rig_sync.latency.excerpt import Excerpt

# No arm follows another sooner than this. A smaller lead is latency between two reports of one arm.
_LEAST_LEAD_MS = 10.0
_CLEAR = 3.0  # Standard deviations by which the lead must exceed that.


def find_leaders(rig: Rig, excerpt: Excerpt, corrected: bool) -> dict[str, Delay]:
    """Each arm that another follows, joint for joint by name, with the follower's delay.

    ``corrected`` says whether the declared latencies are already removed from the excerpt's times.
    """
    arms = rig.where(lambda spec: spec.subject == "arm" and spec.senses == "motion")
    leaders: dict[str, Delay] = {}
    for leader, follower in permutations([name for name in arms if name in excerpt.samples], 2):
        hands = {arms[leader].hand, arms[follower].hand} - {""}
        if leader in leaders or len(hands) > 1:
            continue
        delay = _lead(rig, excerpt, leader, follower)
        if delay is None or delay.value is None:
            continue
        declared_ms = arms[leader].latency_ms
        lead_ms = delay.value
        if not corrected:
            lead_ms += declared_ms - arms[follower].latency_ms
        lead_ms -= min(declared_ms, 0)  # A negative latency may be this very lead, once stored.
        if lead_ms - _CLEAR * (delay.sigma or 0) > _LEAST_LEAD_MS:
            leaders[leader] = delay
    return leaders


def leader_advice(name: str, delay: Delay) -> str:
    """What to do about a leader, as a clause that may follow its name and a colon."""
    return (
        f"'{delay.channel}' has the same joints and follows it, so it seems to be a leader arm. "
        f"Declare '{name}' with 'kind: joint_command' and 'of: {delay.channel}', and with no "
        "latency_ms. If the two are one arm, remove the slower from the rig file"
    )


def _lead(rig: Rig, excerpt: Excerpt, leader: str, follower: str) -> Delay | None:
    """The follower's delay, if it takes up the positions of the leader's joints."""
    command = held_command(on_axis(excerpt, leader))
    followed = on_axis(excerpt, follower)
    if command is None or command.meaning != "place":
        return None
    shared = [joint for joint in command.items if joint in followed.names("position")]
    if 2 * len(shared) <= len(command.items):
        return None
    if joint_order(command.of_joints(shared), followed) != shared:
        return None
    return delay_to(
        rig, command, CommandLink(follower, {joint: joint for joint in shared}), excerpt
    )
