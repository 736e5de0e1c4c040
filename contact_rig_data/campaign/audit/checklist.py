"""The checklist as a whole."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Literal

from contact_rig_data.campaign.audit import content
from contact_rig_data.campaign.audit.hands import HandItems
from contact_rig_data.campaign.audit.result import Result
from contact_rig_data.campaign.audit.robot import RobotItems
from contact_rig_data.campaign.holdings import Holdings
from contact_rig_data.campaign.settings import CampaignSettings


def audit(holdings: Holdings) -> list[Result]:
    """Every item, in order. One that the campaign skips does not apply.

    If every episode fails ``check``, so does ``readable``, and the other items are measured on the
    faulty episodes, to show what else is wrong.
    """
    readable = content.readable(holdings)
    if not holdings.episodes:
        members = [replace(member, episodes=member.faulty) for member in holdings.members]
        holdings = replace(holdings, members=members)
    hands, robots, settings = HandItems(holdings), RobotItems(holdings), holdings.campaign.settings
    judges: dict[str, Callable[[], Result]] = {
        "readable": lambda: readable,
        "joint_error": hands.joint_error,
        "contact_share": hands.contact_share,
        "contact_consistency": hands.contact_consistency,
        "dice": hands.dice,
        "objects": partial(content.objects, holdings),
        "rigidity": partial(content.rigidity, holdings),
        "tasks": partial(content.tasks, holdings),
        "embodiment": robots.embodiment,
        "control_rate": robots.control_rate,
        "consent": partial(content.consent, holdings),
        "licence": partial(content.licence, holdings),
    }
    results = []
    for item, requirement in _requirements(settings).items():
        if item in settings.audit.skip:
            result = Result("not_applicable", "The campaign file skips it.")
        elif holdings.episodes or item == "readable":
            result = judges[item]()
        else:
            result = Result("not_measurable", "There is no episode.")
        results.append(replace(result, item=item, requirement=requirement))
    return results


def verdict_of(results: Sequence[Result]) -> Literal["passed", "failed", "incomplete"]:
    """A campaign has not passed while an item cannot be measured."""
    statuses = {result.status for result in results}
    if "failed" in statuses:
        return "failed"
    return "incomplete" if "not_measurable" in statuses else "passed"


def _requirements(settings: CampaignSettings) -> dict[str, str]:
    limits = settings.audit
    robot = [f"{k} {v}" for k, v in asdict(limits.embodiment).items() if v not in (None, "", ())]
    least = "its target" if settings.targets.tasks else f"{limits.min_task_episodes} episode(s)"
    return {
        "readable": "there are episodes, and every session can be read",
        "joint_error": f"mean joint error under {limits.max_joint_error_mm:g} mm",
        "contact_share": f"contact maps on at least {100 * limits.min_contact_share:g}% of frames",
        "contact_consistency": f"at least {100 * limits.min_contact_consistency:g}% of them steady",
        "dice": f"Dice of contact above {limits.min_dice:g}",
        "objects": f"at least {limits.min_objects} objects",
        "rigidity": f"at least {100 * limits.min_rigidity_share:g}% of objects in each class",
        "tasks": f"each task has {least}",
        "embodiment": "the target robot" + f": {', '.join(robot)}" * bool(robot),
        "control_rate": f"control at {limits.min_control_hz:g} Hz or more",
        "consent": "consent for every episode",
        "licence": f"a licence that permits {limits.use} use",
    }
