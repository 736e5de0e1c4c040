"""The audit's checklist: every item with its requirement and its judge, and the verdict on all.

To add an item, give it a line in ``_checklist`` and a name in ``campaign_file.AuditItem``. Its
limits belong in ``campaign_file.AuditSettings``.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Literal

from contact_rig_data.campaign.audit import content
from contact_rig_data.campaign.audit.hands import HandItems
from contact_rig_data.campaign.audit.result import AuditResult
from contact_rig_data.campaign.audit.robot import RobotItems
from contact_rig_data.campaign.campaign_file import Embodiment
from contact_rig_data.campaign.holdings import Holdings


def audit(holdings: Holdings) -> list[AuditResult]:
    """Judge every item of the checklist, and return the results in its order.

    An item that the campaign file skips is not applicable. If every episode fails ``check``, so
    does the item ``readable``, and the others are measured on the faulty episodes, to show what
    else is wrong.

    Raises:
        ConfigError: A reference recording is missing, or a target names an unknown label.
    """
    readable = replace(
        content.judge_readable(holdings),
        item="readable",
        requirement="there are episodes, and every session can be read",
    )
    if not holdings.episodes:
        members = [replace(member, episodes=member.faulty) for member in holdings.members]
        holdings = replace(holdings, members=members)

    results = [readable]
    for item, (requirement, judge) in _checklist(holdings).items():
        if item in holdings.campaign.settings.audit.skip:
            result = AuditResult("not_applicable", "The campaign file skips it.")
        elif not holdings.episodes:
            result = AuditResult("not_measurable", "There is no episode.")
        else:
            result = judge()
        results.append(replace(result, item=item, requirement=requirement))
    return results


def verdict_of(results: Sequence[AuditResult]) -> Literal["passed", "failed", "incomplete"]:
    """Return the verdict on a campaign. It has not passed while any item cannot be measured."""
    statuses = {result.status for result in results}
    if "failed" in statuses:
        return "failed"
    return "incomplete" if "not_measurable" in statuses else "passed"


def _checklist(holdings: Holdings) -> dict[str, tuple[str, Callable[[], AuditResult]]]:
    """Return the requirement and the judge of each item after ``readable``.

    The judges are not called here, so that an item that is skipped reads no bag.
    """
    settings = holdings.campaign.settings
    limits = settings.audit
    hands = HandItems(holdings)
    robots = RobotItems(holdings)
    per_task = "its target" if settings.targets.tasks else f"{limits.min_task_episodes} episode(s)"
    return {
        "joint_error": (
            f"mean joint error under {limits.max_joint_error_mm:g} mm",
            hands.judge_joint_error,
        ),
        "contact_share": (
            f"contact maps on at least {100 * limits.min_contact_share:g}% of frames",
            hands.judge_contact_share,
        ),
        "contact_consistency": (
            f"at least {100 * limits.min_contact_consistency:g}% of them steady",
            hands.judge_contact_consistency,
        ),
        "dice": (
            f"Dice of contact above {limits.min_dice:g}",
            hands.judge_dice,
        ),
        "objects": (
            f"at least {limits.min_objects} objects",
            lambda: content.judge_objects(holdings),
        ),
        "rigidity": (
            f"at least {100 * limits.min_rigidity_share:g}% of objects in each class",
            lambda: content.judge_rigidity(holdings),
        ),
        "tasks": (
            f"each task has {per_task}",
            lambda: content.judge_tasks(holdings),
        ),
        "embodiment": (
            _describe_target_robot(limits.embodiment),
            robots.judge_embodiment,
        ),
        "control_rate": (
            f"control at {limits.min_control_hz:g} Hz or more",
            robots.judge_control_rate,
        ),
        "consent": (
            "consent for every episode",
            lambda: content.judge_consent(holdings),
        ),
        "licence": (
            f"a licence that permits {limits.use} use",
            lambda: content.judge_licence(holdings),
        ),
    }


def _describe_target_robot(target: Embodiment) -> str:
    unset = (None, "", ())
    given = [f"{key} {value}" for key, value in asdict(target).items() if value not in unset]
    return f"the target robot: {', '.join(given)}" if given else "the target robot"
