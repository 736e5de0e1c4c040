from dataclasses import replace

import numpy as np
import pytest
from campaign_builders import facts
from scipy import stats

from contact_rig_data.campaign.comparison import compare_feedback, compare_operators
from contact_rig_data.campaign.statistics import StratifiedSample, holm


def contrast(values, groups, strata=None):
    groups = np.array(groups)
    strata = np.zeros_like(groups) if strata is None else np.array(strata)
    return StratifiedSample(np.array(values, float), strata, groups, groups).contrast(0)


def test_one_stratum_is_the_mann_whitney_test_with_ties():
    random = np.random.default_rng(0)
    one, other = random.integers(2, 12, 25), random.integers(4, 14, 40)
    found = contrast([*one, *other], [0] * 25 + [1] * 40)
    expected = stats.mannwhitneyu(one, other, method="asymptotic", use_continuity=False)
    assert found.p == pytest.approx(expected.pvalue)
    assert found.difference == pytest.approx(one.mean() - other.mean())


def test_strata_combine_as_in_van_elterens_test():
    random, total, variance, rows = np.random.default_rng(1), 0.0, 0.0, []
    for stratum, (m, n) in enumerate([(5, 9), (12, 4), (7, 7)]):
        one, other = random.normal(10 * stratum + 0.5, 1, m), random.normal(10 * stratum, 1, n)
        total += (stats.mannwhitneyu(one, other).statistic - m * n / 2) / (m + n + 1)
        variance += m * n / (12 * (m + n + 1))
        rows += [(v, 0, stratum) for v in one] + [(v, 1, stratum) for v in other]
    expected = 2 * stats.norm.sf(abs(total) / variance**0.5)
    assert contrast(*zip(*rows, strict=True)).p == pytest.approx(expected)


def test_success_follows_the_mantel_haenszel_test_of_the_berkeley_admissions():
    """Men and women admitted and rejected, by department: chi-squared is 1.5246, p 0.2169."""
    tables = [
        (512, 313, 89, 19), (353, 207, 17, 8), (120, 205, 202, 391),
        (138, 279, 131, 244), (53, 138, 94, 299), (22, 351, 24, 317),
    ]  # fmt: skip
    cells = (1, 0), (0, 0), (1, 1), (0, 1)
    rows = [
        (*cell, stratum)
        for stratum, table in enumerate(tables)
        for cell, count in zip(cells, table, strict=True)
        for _ in range(count)
    ]
    values, groups, strata = zip(*rows, strict=True)
    assert contrast(values, groups, strata).p == pytest.approx(0.2169, abs=1e-4)
    assert contrast(values, groups).p < 1e-20


def test_rare_failures_get_fishers_exact_tail():
    found = contrast([0] * 2 + [1] * 4 + [0] + [1] * 199, [0] * 6 + [1] * 200)
    assert found.p == pytest.approx(2 * stats.fisher_exact([[4, 2], [199, 1]], "less").pvalue)


def test_holm_matches_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def campaign(seed, operators=4, sessions=3, day=0.0, **traits):
    """Each operator favours another object, and the objects differ greatly."""
    random, episodes = np.random.default_rng(seed), []
    for who, session in np.ndindex(operators, sessions):
        today, own = random.normal(0, day), traits if who == 0 else {}
        for index in range(20):
            thing = who % 3 if random.random() < 0.6 else int(random.integers(3))
            force, seconds = np.exp(thing + today + random.normal(1, 0.2, 2))
            success = random.random() < 0.95 - 0.15 * thing - own.get("clumsy", 0)
            labels = {"object": str(thing), "operator": f"op_{who}"}
            labels |= {"outcome": "success" if success else "failure"}
            labels |= {"force_n": force * own.get("force", 1)}
            episodes.append(facts((who, session), index, seconds * own.get("slow", 1), **labels))
    return episodes


def flagged(episodes):
    return {(r.group, r.measure): r.change for r in compare_operators(episodes) if r.flagged}


@pytest.mark.parametrize(
    ("trait", "factor", "measure"), [("force", 1.6, "force"), ("slow", 0.6, "duration")]
)
def test_only_the_operator_who_differs_is_flagged(trait, factor, measure):
    chance = {(r.group, r.measure): r.change for r in compare_operators(campaign(0))}
    change = (1 + chance["op_0", measure]) * factor - 1
    assert flagged(campaign(0, **{trait: factor})) == {("op_0", measure): pytest.approx(change)}


def test_an_operator_who_fails_more_often_is_flagged():
    found = flagged(campaign(0, clumsy=0.6))
    assert found == {("op_0", "success"): pytest.approx(-0.6, abs=0.12)}


@pytest.mark.parametrize("day", [0.0, 0.2])
def test_the_mix_of_objects_and_the_luck_of_the_day_raise_few_false_alarms(day):
    assert sum(bool(flagged(campaign(seed, day=day))) for seed in range(60)) <= 6


def test_a_single_session_cannot_tell_a_habit_from_the_day():
    episodes = campaign(0, sessions=1, force=2)
    doubts = [(r.group, r.measure) for r in compare_operators(episodes) if r.unconfirmed]
    assert flagged(episodes) == {} and doubts == [("op_0", "force")]
    split = [
        replace(e, method="teleoperation", force_feedback=e.operator == "op_0") for e in episodes
    ]
    for rows, _ in map(compare_feedback, (split, [replace(e, operator="op_0") for e in split])):
        assert not any(row.flagged for row in rows)


def test_failures_on_purpose_are_not_held_against_an_operator():
    episodes = [replace(e, induced=e.outcome == "failure") for e in campaign(0, clumsy=0.6)]
    assert flagged(episodes) == {}


def test_operators_with_no_object_in_common_are_not_compared():
    assert compare_operators([replace(e, object=e.operator) for e in campaign(0, force=3)]) == []


def test_force_feedback_is_compared_within_operators():
    def teleoperated(episode):
        feedback = episode.session.endswith(("0)", "1)"))
        force = episode.force_n * (0.7 if feedback else 1)
        return replace(episode, method="teleoperation", force_feedback=feedback, force_n=force)

    episodes = list(map(teleoperated, campaign(0, sessions=4, force=2)))
    rows, within = compare_feedback(episodes)
    assert within
    assert {r.measure: r.change for r in rows if r.flagged} == {
        "force": pytest.approx(-0.3, abs=0.04)
    }
    apart = [e for e in episodes if e.force_feedback == (e.operator in ("op_0", "op_1"))]
    rows, within = compare_feedback(apart)
    assert len(rows) == 3 and not within
    assert compare_feedback([replace(e, method="scripted") for e in episodes]) == ([], False)
