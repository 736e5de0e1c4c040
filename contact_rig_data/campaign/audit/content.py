"""The audit's items that the summaries answer, so that no bag is opened for them.

They are about what a campaign holds: readable sessions, objects, tasks, consent and licences. Each
function takes the campaign's ``Holdings``, and gives the result of one item.
"""

import math
from collections import Counter

from contact_rig_data.campaign.audit.result import AuditResult, first_few
from contact_rig_data.campaign.consent import canonical_name
from contact_rig_data.campaign.holdings import Holdings
from contact_rig_data.campaign.licences import find_licence
from contact_rig_data.campaign.planning import progress_on_targets

# The taxonomy's tasks that serve calibration, and of which no demonstrations are wanted.
_CALIBRATION_TASKS = ("taps", "free_motion")
# A share of the objects is rounded to this many decimals before it is rounded up to a whole number,
# so that rounding error never asks for one object more.
_SHARE_DECIMALS = 6


def judge_readable(holdings: Holdings) -> AuditResult:
    """Pass if there are episodes, and no unreadable session, which could fail any other item."""
    unreadable = [each.path for each in holdings.left_out if each.reason == "unreadable"]
    if unreadable:
        evidence = f"{len(unreadable)} session(s) cannot be read: {first_few(unreadable)}."
        return AuditResult("failed", evidence)
    faulty = sum(len(member.faulty) for member in holdings.members)
    if faulty and not holdings.episodes:
        return AuditResult(
            "failed",
            f"All {faulty} episode(s) fail their check. The other items are measured on them.",
        )
    evidence = f"{len(holdings.episodes)} episode(s) in {len(holdings.members)} session(s)."
    if faulty:
        evidence += f" {faulty} more fail their check, and are not counted."
    return AuditResult.of(bool(holdings.episodes), evidence)


def judge_objects(holdings: Holdings) -> AuditResult:
    """Pass if enough distinct objects are handled. The value is their number."""
    wanted = holdings.campaign.settings.audit.min_objects
    named = len(_rigidity_of_handled_objects(holdings))
    unnamed_episodes = holdings.tally.unlabelled["object"]
    evidence = f"{named} object(s)."
    if unnamed_episodes:
        evidence += f" {unnamed_episodes} episode(s) name none."
    could_be_enough = named == 0 or named + unnamed_episodes >= wanted
    if named < wanted and could_be_enough:
        return AuditResult("not_measurable", evidence, named)
    return AuditResult.of(named >= wanted, evidence, named)


def judge_rigidity(holdings: Holdings) -> AuditResult:
    """Pass if each class of rigidity has its share of the objects. The value is the least share."""
    counts = Counter(_rigidity_of_handled_objects(holdings).values())
    total = counts.total()
    unknown = counts[""]
    if total == unknown:
        return AuditResult("not_measurable", "No taxonomy gives the rigidity of a handled object.")

    by_class = {rigidity: counts[rigidity] for rigidity in holdings.tally.axes["rigidity"]}
    parts = [f"{count} {rigidity}" for rigidity, count in by_class.items()]
    if unknown:
        parts.append(f"{unknown} of unknown rigidity")
    evidence = ", ".join(parts) + "."

    wanted_share = holdings.campaign.settings.audit.min_rigidity_share
    wanted = math.ceil(round(wanted_share * total, _SHARE_DECIMALS))
    missing = sum(max(0, wanted - count) for count in by_class.values())
    if 0 < missing <= unknown:  # The unknown objects could be just those that are missing.
        return AuditResult("not_measurable", evidence)
    return AuditResult.of(missing == 0, evidence, min(by_class.values()) / total)


def _rigidity_of_handled_objects(holdings: Holdings) -> dict[str, str]:
    """Return the rigidity of each object that is tracked or named; empty where it is unknown."""
    in_taxonomies = {
        name: described.rigidity
        for taxonomy in holdings.taxonomies
        for name, described in taxonomy.objects.items()
    }
    handled: dict[str, str] = {}
    for member in holdings.members_with_episodes:
        for name in member.summary.objects:
            handled[name] = in_taxonomies.get(name, "")
    for episode in holdings.episodes:
        if episode.object:
            handled[episode.object] = episode.rigidity or in_taxonomies.get(episode.object, "")
    return handled


def judge_tasks(holdings: Holdings) -> AuditResult:
    """Pass if each task has enough episodes. The value is the share of the tasks that have."""
    counts = holdings.tally.axes["task"]
    if not any(counts.values()):
        return AuditResult("not_measurable", "No episode names a task.")
    wanted = _wanted_episodes_by_task(holdings)
    if not wanted:
        return AuditResult("not_applicable", "The taxonomy has only tasks for calibration.")
    short = [
        f"{task} {counts[task]}/{target}"
        for task, target in wanted.items()
        if counts[task] < target
    ]
    met = len(wanted) - len(short)
    evidence = f"{met} of {len(wanted)} tasks."
    if short:
        evidence += f" Short: {first_few(short)}."
    return AuditResult.of(not short, evidence, met / len(wanted))


def _wanted_episodes_by_task(holdings: Holdings) -> dict[str, int]:
    """Return the targets for tasks, or else ``min_task_episodes`` of each task of the taxonomy."""
    progress = progress_on_targets(holdings)
    if targets := {each.label: each.target for each in progress if each.axis == "task"}:
        return targets
    return {
        task: holdings.campaign.settings.audit.min_task_episodes
        for taxonomy in holdings.taxonomies
        for task in taxonomy.tasks
        if task not in _CALIBRATION_TASKS
    }


def judge_consent(holdings: Holdings) -> AuditResult:
    """Pass if consent is on record for every real episode. The value is the share that has it.

    A session's reference to consent speaks for its own operator. A guest who ran an episode in it
    needs a session of their own that has one.
    """
    real_sessions = [
        member for member in holdings.members_with_episodes if member.summary.origin != "simulation"
    ]
    if not real_sessions:
        return AuditResult("not_applicable", "Every episode is simulated.")
    consenting = {
        canonical_name(session.summary.operator)
        for session in holdings.readable
        if session.summary.consent
    }
    # The session of each episode that lacks consent.
    lacking = []
    for session in real_sessions:
        for episode in session.episodes:
            # The reference of a session that names no operator speaks for everyone in it.
            has_uncovered_guest = session.summary.operator and set(episode.operators) - consenting
            if not session.summary.consent or has_uncovered_guest:
                lacking.append(session.path)

    total = sum(len(session.episodes) for session in real_sessions)
    withdrawn = sum(each.episodes or 0 for each in holdings.left_out if each.reason == "withdrawn")
    evidence = f"On record for {total - len(lacking)} of {total} episodes."
    if lacking:
        evidence += f" Lacking in {first_few(dict.fromkeys(lacking))}."
    if withdrawn:
        evidence += f" {withdrawn} more are withdrawn, and not counted."
    return AuditResult.of(not lacking, evidence, 1 - len(lacking) / total)


def judge_licence(holdings: Holdings) -> AuditResult:
    """Pass if every episode has a licence, and the campaign's and each rig's permit the use."""
    settings = holdings.campaign.settings
    # An episode counts under both of its licences, or under an empty name if it has neither.
    episodes_by_licence: Counter[str] = Counter()
    for member in holdings.members_with_episodes:
        stated = {member.summary.licence, settings.licence} - {""}
        for name in stated or {""}:
            episodes_by_licence[name] += len(member.episodes)

    is_permitted = True
    sentences = []
    doubts = []
    for name, episodes in sorted(episodes_by_licence.items()):
        licence = find_licence(name, settings.audit.licences)
        if not name:
            sentences.append(f"{episodes} episode(s) have no licence.")
            is_permitted = False
        elif licence is None:
            doubts.append(f"'{name}' is unknown: say what it permits under audit.licences.")
        else:
            sentences.append(f"{licence.spdx}, on {episodes} episode(s): {licence.terms}.")
            if licence.use not in ("commercial", settings.audit.use):
                is_permitted = False
    return AuditResult.of(is_permitted, " ".join(sentences)).doubted(doubts)
