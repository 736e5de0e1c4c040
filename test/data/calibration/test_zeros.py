import pytest
from builders import T0

from contact_rig_data.calibration import read_snapshots, zeros_of
from contact_rig_data.labels.proposals import find_proposals
from contact_rig_data.recording import Recording


def zeros(folder):
    """The seconds from which each zero holds, with None for the beginning, and its force in x."""
    recording = Recording(folder)
    found = zeros_of(recording, read_snapshots(recording), "wrist")
    assert found[0][0] == -(2**62)
    seconds = [None, *((time_ns - T0) / 1e9 for time_ns, _ in found[1:])]
    forces = [rest and round(rest.mean[0], 1) for _, rest in found]
    return list(zip(seconds, forces, strict=True))


def test_without_a_tare_the_opening_zero_holds_and_no_sensor_is_read(session, monkeypatch):
    recording = Recording(session())
    snapshots = read_snapshots(recording)
    find_proposals(recording)
    monkeypatch.setattr(recording, "blocks", None)
    monkeypatch.setattr(recording.decoder, "blocks", None)
    assert zeros_of(recording, snapshots, "wrist") == [
        (-(2**62), snapshots.start.baselines["wrist"])
    ]


def test_each_tare_brings_the_first_rest_after_it(session):
    folder = session(lambda t: 3.0 * (t < 4) + 1.0 * (t < 8), seconds=12, tares=[4, 8])
    assert zeros(folder) == [(None, 4), (4, 1), (8, 0)]


def test_two_marks_of_one_tare_are_one(session):
    assert zeros(session(lambda t: 3.0 * (t < 4), tares=[4, 4.2])) == [(None, 3), (4, 0)]


@pytest.mark.parametrize(("events", "zero"), [([], None), ([("release", 30)], 0)])
def test_a_contact_after_a_tare_is_never_the_zero(session, events, zero):
    def force(t):
        return 3.0 * (t < 4) + 10.0 * ((t > 4.3) & (t < 30))

    folder = session(force, seconds=33, tares=[4], events=[("onset", 4.3), *events])
    assert zeros(folder) == [(None, 3), (4, zero)]


def test_a_rest_after_an_early_tare_is_not_the_zero_before_it(session):
    assert zeros(session(lambda t: 3.0 * (t < 0.4), tares=[0.4])) == [(None, None), (0.4, 0)]
