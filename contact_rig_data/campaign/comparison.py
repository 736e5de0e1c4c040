"""Compare each operator with the rest, and teleoperation with force feedback with that without.

There are three measures: an episode's peak force, its duration, and its success. Episodes are
compared only with others of the same task and object, so doing harder work is not held against
anyone. ``statistics`` has the tests.

A difference is *flagged* if it is significant, large enough to matter, and seen over several
sessions a side. If a side has only one session, the cause may be the conditions of that day, and
the difference is only *unconfirmed*.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from contact_rig_data.campaign.consent import canonical_name
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.campaign.statistics import StratifiedSample, holm, label_codes

# The accepted chance of any false flag in a campaign: the conventional level of significance.
ALPHA = 0.05
# The fewest comparable episodes a side. It guards against judging a person on a handful, and was
# chosen by judgement.
MIN_EPISODES = 5
# The fewest sessions a side for a flag. With one, half of all synthetic campaigns in which no one
# differed had a flag.
MIN_SESSIONS = 2
# The least change that is reported: 10% of force or duration, or 10 points of success. It guards
# against flagging trifles in a large campaign, and was chosen by judgement.
MIN_CHANGE = 0.1

MEASURES = ("force", "duration", "success")

# Gives the label of an episode's stratum or cluster.
_Classifier = Callable[[EpisodeFacts], object]


@dataclass(frozen=True)
class Difference:
    """One group against the rest, in one measure. The fields are keys of the coverage's JSON.

    Attributes:
        group: An operator, or ``force_feedback``.
        measure: One of ``MEASURES``.
        change: For force and duration, the ratio of the geometric means less 1. For success, the
            difference of the rates.
        episodes: How many of the group's episodes could be compared.
        others: How many of the rest could be compared.
        sessions: How many sessions those come from, on the side that has fewer.
        p: The p-value, adjusted for all the comparisons that were made.
        flagged: The group differs, over several sessions a side.
        unconfirmed: Its episodes differ, but one side is a single session. It is then not flagged.
    """

    group: str
    measure: str
    change: float
    episodes: int
    others: int
    sessions: int
    p: float
    flagged: bool = False
    unconfirmed: bool = False

    def describe(self) -> str:
        """Return the change in a few words, such as ``force +35%``."""
        unit = " points" if self.measure == "success" else "%"
        return f"{self.measure} {100 * self.change:+.0f}{unit}"


def compare_operators(episodes: Sequence[EpisodeFacts]) -> list[Difference]:
    """Compare each operator with the rest, with Bonferroni's correction.

    Returns:
        A difference for each operator and measure that has enough comparable episodes, sorted by
        operator and then by measure.
    """
    with_operator = [episode for episode in episodes if episode.operator]
    tables = [
        _MeasureTable(
            with_operator,
            measure,
            group=lambda episode: episode.operator,
            stratum=_working_conditions,
            cluster=lambda episode: episode.session,
        )
        for measure in MEASURES
    ]
    first_rounds = [table.differences() for table in tables]
    test_count = sum(len(first_round) for first_round in first_rounds)
    differences = []
    for table, first_round in zip(tables, first_rounds, strict=True):
        for difference in _with_outliers_set_apart(table, first_round, test_count):
            differences.append(_with_verdict(difference, difference.p * test_count))
    return sorted(differences, key=lambda each: (each.group, MEASURES.index(each.measure)))


def compare_feedback(episodes: Sequence[EpisodeFacts]) -> tuple[list[Difference], bool]:
    """Compare teleoperation with force feedback against that without, with Holm's correction.

    Operators who have worked both ways are compared with themselves. If that gives nothing, the
    comparison is across operators, who then take the place of sessions.

    Returns:
        A difference for each measure that has enough comparable episodes, and whether the
        comparison is within operators.
    """
    teleoperated = [
        episode
        for episode in episodes
        if episode.method == "teleoperation" and episode.force_feedback is not None
    ]
    differences = _feedback_differences(
        [episode for episode in teleoperated if episode.operator],
        stratum=lambda episode: (episode.task, episode.object, canonical_name(episode.operator)),
        cluster=lambda episode: episode.session,
    )
    is_within_operators = bool(differences)
    if not is_within_operators:
        differences = _feedback_differences(
            teleoperated,
            stratum=lambda episode: (episode.task, episode.object),
            cluster=lambda episode: canonical_name(episode.operator),
        )
    adjusted_p = holm([difference.p for difference in differences])
    return list(map(_with_verdict, differences, adjusted_p)), is_within_operators


def _working_conditions(episode: EpisodeFacts) -> object:
    """Return what must be equal for two operators' episodes to be comparable."""
    return episode.rig, episode.method, episode.force_feedback, episode.task, episode.object


def _with_outliers_set_apart(
    table: "_MeasureTable", first_round: list[Difference], test_count: int
) -> list[Difference]:
    """Take out the operator who stands out most, compare the rest again, and so on.

    Otherwise one unusual operator would make all the others look unusual. It stops at two
    operators, since neither of two is the odd one.
    """
    outliers: list[Difference] = []
    remaining = first_round
    while len(remaining) > 2:
        clear = [each for each in remaining if _stands_out(each, each.p * test_count)]
        if not clear:
            break
        outliers.append(min(clear, key=lambda each: (each.p, -abs(each.change))))
        remaining = table.differences(without=[outlier.group for outlier in outliers])
    return [*outliers, *remaining]


def _feedback_differences(
    episodes: list[EpisodeFacts], stratum: _Classifier, cluster: _Classifier
) -> list[Difference]:
    """Return the differences of the episodes with force feedback, with unadjusted p-values."""

    def group(episode: EpisodeFacts) -> str:
        return "force_feedback" if episode.force_feedback else "none"

    differences = []
    for measure in MEASURES:
        table = _MeasureTable(episodes, measure, group, stratum, cluster)
        differences += [each for each in table.differences() if each.group == "force_feedback"]
    return differences


def _stands_out(difference: Difference, adjusted_p: float) -> bool:
    return adjusted_p < ALPHA and abs(difference.change) >= MIN_CHANGE


def _with_verdict(difference: Difference, adjusted_p: float) -> Difference:
    """Return the difference with its adjusted p-value, and flagged or unconfirmed if it is so."""
    stands_out = _stands_out(difference, adjusted_p)
    is_repeated = difference.sessions >= MIN_SESSIONS
    return replace(
        difference,
        p=min(1.0, adjusted_p),
        flagged=stands_out and is_repeated,
        unconfirmed=stands_out and not is_repeated,
    )


def _measured_value(episode: EpisodeFacts, measure: str) -> float | None:
    """Return 1 or 0 for success, or the logarithm of force or duration; None if it has none."""
    if episode.induced or not episode.complete:
        return None  # A failure on purpose says nothing of skill.
    if measure == "success":
        return {"success": 1.0, "failure": 0.0}.get(episode.outcome)
    if measure == "force":
        size = episode.force_n
    elif episode.outcome == "failure" or episode.failure_cause:
        return None  # Any failure changes the time that is taken.
    else:
        size = episode.seconds
    return math.log(size) if size and size > 0 else None


class _MeasureTable:
    """The episodes that have a value of one measure, as the arrays that the tests take."""

    def __init__(
        self,
        episodes: Sequence[EpisodeFacts],
        measure: str,
        group: Callable[[EpisodeFacts], str],
        stratum: _Classifier,
        cluster: _Classifier,
    ) -> None:
        measured = []
        values = []
        for episode in episodes:
            value = _measured_value(episode, measure)
            if value is not None:
                measured.append(episode)
                values.append(value)
        group_names = [group(episode) for episode in measured]
        self._measure = measure
        self._group_names = list(dict.fromkeys(group_names))  # In the order of their codes.
        self._values = np.array(values, float)
        self._groups = label_codes(group_names)
        self._strata = label_codes([stratum(episode) for episode in measured])
        # A session that two groups share is two clusters, since a cluster must lie in one group.
        self._clusters = label_codes([(group(episode), cluster(episode)) for episode in measured])

    def differences(self, without: Sequence[str] = ()) -> list[Difference]:
        """Compare each group with the rest, with unadjusted p-values.

        Args:
            without: Groups whose episodes are left out.
        """
        if len(self._group_names) - len(without) < 2:
            return []
        kept = ~np.isin(self._groups, [self._group_names.index(name) for name in without])
        sample = StratifiedSample(
            self._values[kept], self._strata[kept], self._groups[kept], self._clusters[kept]
        )
        differences = []
        for code, name in enumerate(self._group_names):
            contrast = sample.contrast(code)
            if contrast is None or min(contrast.episodes, contrast.others) < MIN_EPISODES:
                continue
            change = contrast.difference
            if self._measure != "success":
                change = math.expm1(change)  # From a difference of logarithms to a ratio less 1.
            differences.append(
                Difference(
                    group=name,
                    measure=self._measure,
                    change=change,
                    episodes=contrast.episodes,
                    others=contrast.others,
                    sessions=contrast.clusters,
                    p=contrast.p,
                )
            )
        return differences
