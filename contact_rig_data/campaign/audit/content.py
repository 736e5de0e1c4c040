"""The items that summaries answer: objects, tasks, consent and licence."""

import math
from collections import Counter

from contact_rig_data.campaign.audit.result import Result, some
from contact_rig_data.campaign.consent import person
from contact_rig_data.campaign.gaps import goals_of
from contact_rig_data.campaign.holdings import Holdings
from contact_rig_data.campaign.licences import find_licence

_CALIBRATION_TASKS = "taps", "free_motion"


def readable(holdings: Holdings) -> Result:
    """A session that cannot be read could fail any other item."""
    broken = [each.path for each in holdings.left_out if each.reason == "unreadable"]
    if broken:
        return Result("failed", f"{len(broken)} session(s) cannot be read: {some(broken)}.")
    counted = f"{len(holdings.episodes)} episode(s) in {len(holdings.members)} session(s)."
    faulty = sum(len(member.faulty) for member in holdings.members)
    if faulty and not holdings.episodes:
        text = f"All {faulty} episode(s) fail their check. The other items are measured on them."
        return Result("failed", text)
    if faulty:
        counted += f" {faulty} more fail their check, and are not counted."
    return Result.of(bool(holdings.episodes), counted)


def _rigidities(holdings: Holdings) -> dict[str, str]:
    """Each object that is handled, with its rigidity if that is known."""
    known = {n: o.rigidity for taxonomy in holdings.taxonomies for n, o in taxonomy.objects.items()}
    tracked = (name for m in holdings.members if m.episodes for name in m.summary.objects)
    found: dict[str, str] = {name: known.get(name, "") for name in tracked}
    for episode in (episode for episode in holdings.episodes if episode.object):
        found[episode.object] = episode.rigidity or known.get(episode.object, "")
    return found


def objects(holdings: Holdings) -> Result:
    """How many distinct ones are handled."""
    count, unnamed = len(_rigidities(holdings)), holdings.tally.unlabelled["object"]
    least = holdings.campaign.settings.audit.min_objects
    evidence = f"{count} object(s)." + f" {unnamed} episode(s) name none." * bool(unnamed)
    if count < least and (count + unnamed >= least or not count):
        return Result("not_measurable", evidence, count)
    return Result.of(count >= least, evidence, count)


def rigidity(holdings: Holdings) -> Result:
    """Each class's share of the objects."""
    counts = Counter(_rigidities(holdings).values())
    total, unknown = counts.total(), counts[""]
    if total == unknown:
        return Result("not_measurable", "No taxonomy gives the rigidity of a handled object.")
    classes = {name: counts[name] for name in holdings.tally.axes["rigidity"]}
    least = math.ceil(round(holdings.campaign.settings.audit.min_rigidity_share * total, 6))
    short = sum(max(0, least - count) for count in classes.values())
    shown = classes | ({"of unknown rigidity": unknown} if unknown else {})
    evidence = ", ".join(f"{count} {name}" for name, count in shown.items()) + "."
    if 0 < short <= unknown:
        return Result("not_measurable", evidence)
    return Result.of(not short, evidence, min(classes.values()) / total)


def tasks(holdings: Holdings) -> Result:
    """Those that have a target, or else every task of the taxonomy but for calibration."""
    counts, least = holdings.tally.axes["task"], holdings.campaign.settings.audit.min_task_episodes
    if not any(counts.values()):
        return Result("not_measurable", "No episode names a task.")
    wanted = {goal.label: goal.target for goal in goals_of(holdings) if goal.axis == "task"}
    every = (task for taxonomy in holdings.taxonomies for task in taxonomy.tasks)
    wanted = wanted or {task: least for task in every if task not in _CALIBRATION_TASKS}
    if not wanted:
        return Result("not_applicable", "The taxonomy has only tasks for calibration.")
    short = [f"{task} {counts[task]}/{n}" for task, n in wanted.items() if counts[task] < n]
    met = len(wanted) - len(short)
    evidence = f"{met} of {len(wanted)} tasks." + f" Short: {some(short)}." * bool(short)
    return Result.of(not short, evidence, met / len(wanted))


def consent(holdings: Holdings) -> Result:
    """A session's reference speaks for its own operator. A guest needs one of their own."""
    real = [m for m in holdings.members if m.episodes and m.summary.origin != "simulation"]
    if not real:
        return Result("not_applicable", "Every episode is simulated.")
    given = {person(m.summary.operator) for m in holdings.readable if m.summary.consent}
    lacking = Counter(
        member.path
        for member in real
        for episode in member.episodes
        if not member.summary.consent
        or (member.summary.operator and not given.issuperset(episode.operators))
    )
    total = sum(len(member.episodes) for member in real)
    gone = sum(each.episodes or 0 for each in holdings.left_out if each.reason == "withdrawn")
    evidence = f"On record for {total - lacking.total()} of {total} episodes."
    evidence += f" Lacking in {some(lacking)}." * bool(lacking)
    evidence += f" {gone} more are withdrawn, and not counted." * bool(gone)
    return Result.of(not lacking, evidence, 1 - lacking.total() / total)


def licence(holdings: Holdings) -> Result:
    """The campaign's and each rig's must all permit the use."""
    settings, counts = holdings.campaign.settings, Counter[str]()
    for member in holdings.members:
        names = {member.summary.licence, settings.licence} - {""} or {""}
        counts.update(dict.fromkeys(names, len(member.episodes)))
    met, texts, unknown = True, [], []
    for name, count in sorted((+counts).items()):
        found = find_licence(name, settings.audit.licences)
        if not name:
            texts.append(f"{count} episode(s) have no licence.")
        elif found is None:
            unknown.append(f"'{name}' is unknown: say what it permits under audit.licences.")
            continue
        else:
            texts.append(f"{found.spdx}, on {count} episode(s): {found.terms}.")
        met = met and found is not None and found.use in ("commercial", settings.audit.use)
    return Result.of(met, " ".join(texts)).doubted(unknown)
