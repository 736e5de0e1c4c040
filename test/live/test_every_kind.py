import every_kind

from contact_rig import topics
from contact_rig.rig import KINDS
from contact_rig_data.recording import Recording


def test_every_kind_is_replayed_fused_and_recorded(start, tmp_path):
    bag, rig = every_kind.write(tmp_path)
    run = start("record", "--rig", rig, "--replay", bag, "--out", tmp_path / "again")
    assert run.process.wait(120) == 0, run.output
    recording = Recording(tmp_path / "again")
    originals = Recording(bag, rig).read_all()
    for name, samples in recording.read_all().items():
        assert samples.values.tolist() == originals[name].values.tolist(), name
    whole = [frame for frame in recording.decoded(topics.FRAMES) if not len(frame.missing)]
    assert whole and [channel.name for channel in whole[-1].channels] == list(KINDS)
