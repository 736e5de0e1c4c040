from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from contact_rig.episodes import LabelledSpan
from contact_rig_data.agreement import Comparison, measure
from contact_rig_data.agreement.spans import cohens_kappa, krippendorffs_alpha
from contact_rig_data.labels.label_sets import LabelSet

STATES = ("free", "touching", "grasped", "slipping")


@pytest.mark.parametrize("parties", [2, 3, 4])
def test_kappa_and_alpha_are_those_of_independent_libraries(parties):
    krippendorff = pytest.importorskip("krippendorff")
    metrics = pytest.importorskip("sklearn.metrics")
    rng, sets = np.random.default_rng(parties), []
    truth, table = rng.integers(0, 4, 40), np.full((parties, 4000), np.nan)
    for row, name in zip(table, "abcd", strict=False):
        cuts, spans = np.sort(rng.choice(4000, 30, replace=False)).tolist(), []
        for start, end in pairwise(cuts):
            if rng.random() < 0.8:
                row[start:end] = code = truth[start // 100] if rng.random() < 0.7 else 0
                spans.append(LabelledSpan(STATES[code], start * 10**6, end * 10**6))
        sets.append(LabelSet(name, spans={"contact_states": spans}))
    figures, _ = measure([Comparison(sets=sets)], 0)
    kappas = []
    for found in figures["pairs"]:
        two = table[["abcd".index(name) for name in found["parties"]]]
        kappas.append(metrics.cohen_kappa_score(*two[:, np.isfinite(two).all(axis=0)]))
        assert found["kappa"]["contact_states"] == pytest.approx(kappas[-1], abs=1e-12)
    states = figures["categories"]["contact_states"]
    assert states["kappa"] == pytest.approx(np.mean(kappas), abs=1e-12)
    alpha = krippendorff.alpha(table, level_of_measurement="nominal")
    assert states["alpha"] == pytest.approx(alpha, abs=1e-12)


@pytest.mark.parametrize("units", [[], [("a", "a")], [("a", None), (None, "b")]])
def test_without_two_labels_in_common_units_the_statistics_are_undefined(units):
    assert cohens_kappa(Counter(units)) is None
    assert krippendorffs_alpha(Counter(units)) is None
