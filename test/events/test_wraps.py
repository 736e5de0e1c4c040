"""A joint's angle that wraps is no contact and no error."""

import numpy as np
import pytest

from contact_rig.rig import Channel, Rig
from contact_rig.samples import Samples
from contact_rig_data.calibration.baselines import measure_baseline
from contact_rig_events import propose

JOINTS = ("position.shoulder", "position.elbow")
SECONDS = np.arange(0, 8, 0.005)
RIG = Rig("arm", {"arm": Channel("joints", "/a"), "goal": Channel("joint_command", "/g", of="arm")})


def parked_at_the_wrap(push):
    times = 10**18 + np.rint(SECONDS * 1e9).astype(np.int64)
    noise = 2e-4 * np.random.default_rng(0).standard_normal((len(SECONDS), 2))
    angles = np.pi + noise + push * (np.abs(SECONDS - 5) < 1)[:, None]
    return {
        "goal": Samples.at(times, np.full(noise.shape, np.pi), JOINTS),
        "arm": Samples.at(times, (angles + np.pi) % (2 * np.pi) - np.pi, JOINTS),
    }


@pytest.mark.parametrize(("push", "kinds"), [(0, []), (0.05, ["onset", "release"])])
def test_only_a_real_push_makes_the_arm_diverge(push, kinds):
    assert [event.kind for event in propose(RIG, parked_at_the_wrap(push).items())] == kinds


def test_the_joint_error_at_rest_is_the_short_way_round():
    no_contact = np.empty((0, 2), np.int64)
    errors = measure_baseline(RIG, "goal", parked_at_the_wrap(0), no_contact, latest=False)
    assert errors.mean == pytest.approx([0, 0], abs=1e-4)
    assert errors.noise == pytest.approx([2e-4, 2e-4], rel=0.3)
