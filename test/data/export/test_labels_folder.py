import h5py
from builders import press_bag

from contact_rig_data.labels import Review
from contact_rig_data.recording import Recording


def test_decisions_that_were_saved_elsewhere_are_exported(cli, tmp_path):
    bag, folder = press_bag(tmp_path / "bag"), tmp_path / "decisions"
    review = Review(Recording(bag), "op_07", folder=folder)
    review.accept(review.next())
    for out, options, reviewed in (("a", (), 0), ("b", ("--labels", folder), 1)):
        assert cli("export", bag, "--format", "hdf5", "--out", tmp_path / out, *options).status == 0
        with h5py.File(tmp_path / out / "dataset.hdf5") as file:
            assert file["data/demo_0/events_reviewed"][:].sum() == reviewed
        card = (tmp_path / out / "README.md").read_text()
        assert f"{reviewed} of 1 recording(s) were reviewed" in card
    words = "--format", "hdf5", "--out", tmp_path / "c", "--labels"
    assert "does not exist" in cli("export", bag, *words, tmp_path / "typo").err
    assert "folder of one bag" in cli("export", bag, bag, *words, folder).err


def test_a_discard_that_was_saved_elsewhere_counts_only_there(cli, tmp_path):
    bag, folder = press_bag(tmp_path / "bag"), tmp_path / "decisions"
    Review(Recording(bag), "op_07", folder=folder).discard(0)
    words = "export", bag, "--format", "hdf5", "--out"
    assert cli(*words, tmp_path / "a").status == 0
    assert cli(*words, tmp_path / "b", "--labels", folder).status != 0
    assert not (tmp_path / "b").exists()


def test_inspect_counts_a_reviewers_discard(cli, tmp_path):
    bag = press_bag(tmp_path / "bag")
    Review(Recording(bag), "op_07").discard(0)
    assert "1 discarded" in cli("inspect", bag).out
