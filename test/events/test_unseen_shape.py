"""A simulated shape that had no part in developing the detectors."""

import pytest

from contact_rig_bringup.sim import SimSettings, write_session
from contact_rig_data.recording import Recording
from contact_rig_events import Proposer, propose, score


def test_a_capsule_that_slips(tmp_path):
    pytest.importorskip("mujoco")
    settings = SimSettings(
        seed=7, episodes=1, scenario="slip", material="plastic", shape="capsule", cameras=False
    )
    write_session(tmp_path / "s", settings)
    recording = Recording(tmp_path / "s")
    events = propose(recording.rig, recording.blocks(Proposer(recording.rig).channels))
    scores = score(events, recording.true_events())
    assert [scores[kind].f1 for kind in ("onset", "release", "slip")] == [1, 1, 1]
