"""The Session panel's verdicts on the episode and on the plan.

Both take the session node's latest ``SessionStatus``, which is None while no session node answers.
"""

from contact_rig.units import SECOND
from contact_rig.wording import counted
from contact_rig_bringup.operator.interface import SessionStatus
from contact_rig_rqt.live.health import RigHealth, judge_loads
from contact_rig_rqt.live.verdict import (
    PanelVerdict,
    VerdictLevel,
    combine_verdicts,
    name_channels,
)
from contact_rig_sync.diagnostics import ERROR


def judge_episode(status: SessionStatus | None, health: RigHealth, now_s: float) -> PanelVerdict:
    """Return the main banner's verdict: anything that loses data, or else the episode's state."""
    if status is None:
        detail = "Nothing can be marked. Start 'contact-rig record' with this ROS_DOMAIN_ID."
        return PanelVerdict(VerdictLevel.BAD, "NO SESSION NODE", detail)
    if not status.ready:
        return PanelVerdict(VerdictLevel.UNKNOWN, "Starting", status.describe())
    if health.disk(now_s) is None:
        detail = "No recorder is heard, so no data is kept."
        return PanelVerdict(VerdictLevel.BAD, "NOT RECORDING", detail)

    progress = _describe_progress(status)
    down = [name for name, report in health.channels(now_s).items() if report.level >= ERROR]
    if down:
        return PanelVerdict(VerdictLevel.BAD, f"{name_channels(down)} DOWN", progress)
    losses = [load for load in judge_loads(health, now_s) if load.level == VerdictLevel.BAD]
    if losses:
        return combine_verdicts(losses)
    if status.flags and not status.discarded:
        detail = f"{', '.join(status.flags)}. {progress}"
        return PanelVerdict(VerdictLevel.WARNING, f"Episode {status.episode} FLAGGED", detail)
    if not status.open:
        return PanelVerdict(VerdictLevel.GOOD, "Ready", progress)

    headline = f"Episode {status.episode}"
    if now_ns := health.rig_time_ns(now_s):
        minutes, seconds = divmod(max(0, (now_ns - status.start_ns) // SECOND), 60)
        headline += f"   {minutes}:{seconds:02d}"
    return PanelVerdict(VerdictLevel.ACTIVE, headline, progress)


def judge_plan(status: SessionStatus | None) -> PanelVerdict:
    """Return the plan's next item, and how many of its episodes are done."""
    if status is None:
        return PanelVerdict(VerdictLevel.UNKNOWN, "Plan unknown")
    if not status.plan_total:
        return PanelVerdict(VerdictLevel.UNKNOWN, "No plan")
    if not status.plan_next:
        detail = counted(status.plan_total, "episode")
        return PanelVerdict(VerdictLevel.GOOD, "The plan is complete", detail)
    headline = f"Plan: {status.plan_done + 1} of {status.plan_total}"
    return PanelVerdict(VerdictLevel.ACTIVE, headline, status.plan_next)


def _describe_progress(status: SessionStatus) -> str:
    """Say what to do in the open episode, or else how the last one ended."""
    if status.open:
        return ": ".join(part for part in (status.subtask, status.instruction) if part)
    if status.episode < 0:
        return "No episode yet."
    ending = "discarded" if status.discarded else (status.outcome or "no outcome")
    return f"{status.kept} kept. Episode {status.episode}: {ending}."
