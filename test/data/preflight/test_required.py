import sys

import numpy as np
import pytest

from contact_rig.episodes import Episode
from contact_rig.errors import ConfigError
from contact_rig.samples import Samples
from contact_rig_data.export.frames import tracks
from contact_rig_data.preflight import trial as trial_module
from contact_rig_data.required import RequiredFieldError, assert_fields, assert_required


@pytest.mark.parametrize("size", [1, 3, 100])
def test_the_error_names_fields_and_episodes_whatever_the_block_size(size):
    episodes = [Episode(i + 5, 10 * i, 10 * i + 8) for i in range(4)]
    values = np.repeat([[1, np.nan], [0, 2], [0, np.nan], [1, 1]], 10, axis=0)
    arm = Samples.at(np.arange(40), values, ["position.a", "effort.a"])
    blocks = [("arm", arm[i : i + size]) for i in range(0, 40, size)]
    with pytest.raises(RequiredFieldError) as caught:
        assert_fields(["arm", "arm.effort"], episodes, blocks)
    assert str(caught.value) == (
        "The required field 'arm.effort' is absent in episodes 5, 7. "
        "The required field 'arm' is all default in episode 7."
    )


def test_the_rig_may_list_the_fields(trial):
    rig = trial("arm", "gripper")
    rig.drop("/gripper/state")
    rig.rig["preflight"]["required"] = ["arm.effort", "task"]
    assert_required(rig.recording())
    assert rig.judge().required == ["arm.effort", "task", "subtasks"]


def test_an_unknown_field_is_refused(trial):
    rig = trial("gripper")
    rig.rig["preflight"]["required"] = ["griper"]
    with pytest.raises(ConfigError, match="nearest is 'gripper'"):
        assert_required(rig.recording())


def test_a_trial_that_differs_from_its_export_fails(trial, monkeypatch):
    push = tracks.NumberTrack.push
    monkeypatch.setattr(tracks.NumberTrack, "push", lambda self, rows: push(self, rows[::2]))
    assert [error.code for error in trial("wrist").judge().errors] == ["export_failed"]


def test_without_the_export_extra_the_fields_are_still_asserted(trial, monkeypatch):
    monkeypatch.setitem(sys.modules, "contact_rig_data.export.lerobot", None)
    rig = trial("gripper", "tool")
    assert "export_untried" in [finding.code for finding in rig.judge().findings]
    rig = trial("gripper", "tool")
    rig.drop("/gripper/state", 2.4)
    assert "field_absent" in [error.code for error in rig.judge().errors]


def test_the_proof_fails_if_the_assertion_is_lax(trial, monkeypatch):
    monkeypatch.setattr(trial_module, "assert_fields", lambda *_: None)
    assert [error.code for error in trial("tool").judge().errors] == ["field_unguarded"] * 2
