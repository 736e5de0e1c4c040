import pickle

import numpy as np
import pytest
from campaign_builders import make_session
from signals import force, ticks

from contact_rig_data.export.lerobot.column_statistics import QUANTILES, ColumnStatistics
from contact_rig_data.export.lerobot.pixel_statistics import count_pixels, pixel_stats


def summarised(values, block):
    """As three episodes."""
    summary = ColumnStatistics(values.shape[1])
    for episode in np.array_split(values, 3):
        own = ColumnStatistics(values.shape[1])
        for start in range(0, len(episode), block):
            own.add(episode[start : start + block])
        summary.merge(own)
    return summary, summary.stats(len(values))


def drifting(count):
    random = np.random.default_rng(0)
    values = random.standard_cauchy((count, 3)) + np.linspace(1e6, 1e6 + 50, count)[:, None]
    values[random.random((count, 3)) < [0, 0.1, 0.9]] = np.nan
    return values


def test_a_few_thousand_rows_give_what_numpy_does():
    values = drifting(3000)
    _, stats = summarised(values, 70)
    for key in ("min", "max", "mean", "std"):
        np.testing.assert_allclose(stats[key], getattr(np, f"nan{key}")(values, axis=0), 1e-9)
    for key, share in QUANTILES.items():
        np.testing.assert_allclose(stats[key], np.nanquantile(values, share, axis=0), 1e-12)


def test_a_million_rows_keep_their_ranks_in_little_memory():
    values = drifting(1_000_000)
    summary, stats = summarised(values, 5000)
    for key, share in QUANTILES.items():
        ranks = (values <= stats[key]).sum(axis=0) / np.isfinite(values).sum(axis=0)
        assert ranks == pytest.approx([share] * 3, abs=1e-3)
    assert len(pickle.dumps(summary)) < values.nbytes / 10


def test_a_column_without_values_normalises_nothing():
    _, stats = summarised(np.full((4, 1), np.nan), 4)
    assert (stats["mean"], stats["std"], stats["q50"]) == ([0], [1], [0])


def test_pixels_of_masked_frames_do_not_count():
    frames = np.random.default_rng(0).integers(0, 256, (5, 20, 30, 3), np.uint8)
    stats = pixel_stats(count_pixels(frames, np.arange(5) > 0), 5)
    for key in ("min", "max", "mean", "std"):
        wanted = getattr(np, key)(frames[1:] / 255, axis=(0, 1, 2))
        np.testing.assert_allclose(stats[key], wanted.reshape(3, 1, 1))


def test_a_window_has_the_statistics_of_its_samples_in_every_row(bag, export):
    found = export(bag(wrist=force(ticks(200, 1))), "--fps", 20)
    samples = found.native("wrist")[1]
    rows, columns = found.features["observation.wrist.window"]["info"]["window_shape"]
    stats = found.json("meta/stats.json")["observation.wrist.window"]
    assert found.features["observation.wrist.window"]["shape"] == [rows * columns]
    for key in ("min", "max", "mean", "std"):
        wanted = np.tile(getattr(np, key)(samples, axis=0), rows)
        np.testing.assert_allclose(stats[key], wanted, rtol=1e-6)


def test_the_datasets_statistics_are_of_the_training_split_alone(tmp_path, export):
    objects = ("mug", "jar", "cloth", "plate")
    episodes = [{"object": name, "force": 10 * 2**i} for i, name in enumerate(objects)]
    session = make_session(tmp_path / "all" / "monday", episodes)
    (tmp_path / "all" / "campaign.yaml").write_text("splits: {hold_out: object}")
    found = export(session, "--fps", 10)
    training = found["episode_index"] < found.report["splits"]["train"]
    stats = found.json("meta/stats.json")["observation.wrist"]
    assert stats["count"] == [training.sum()] and not training.all()
    assert stats["mean"] == pytest.approx(found["observation.wrist"][training].mean(axis=0))
    assert [row["stats/observation.wrist/count"] for row in found.episodes] == [[8]] * 4
