"""No dataset holds words that could tie a pseudonym to a person. Each is planted as a marker."""

import json
import re
import shutil

import pytest
from campaign_builders import add_marks, make_session

from contact_rig.marks import Mark
from contact_rig_data.preflight import PreflightPass
from contact_rig_data.recording import Recording

h5py = pytest.importorskip("h5py")
parquet = pytest.importorskip("pyarrow.parquet")
pytest.importorskip("google_crc32c")

FORMATS = ("lerobot", "lerobot-v2", "hdf5", "rlds")


@pytest.fixture
def session(cli, tmp_path):
    path = make_session(
        tmp_path / "SECRET_home" / "SECRET_folder",
        [{}, {}, {}, {"by": "op_02"}],
        consent="SECRET_consent",
        override="SECRET_override",
        preflight=PreflightPass("2026-01-01T00:00:00+00:00", 10.0, ("SECRET_warning",)),
    )
    time_ns = Recording(path).episodes()[0].start_ns + 1000
    marks = [
        Mark("note", "", time_ns, 101, 0, text="SECRET_note"),
        Mark("flag", "SECRET_label", time_ns, 102, 0, text="SECRET_flag"),
        Mark("failure", "drop", time_ns, 103, 0, text="SECRET_failure"),
        Mark("tare", "", time_ns, 104, channel="wrist", text="SECRET_tare"),
        Mark("discard", "", time_ns, 105, 1, text="SECRET_discard"),
    ]
    add_marks(path, marks)
    for verb, episode in (("restore", 1), ("discard", 2)):
        words = "--episode", episode, "--author", "op_09", "--reason", f"SECRET_{verb}_reason"
        assert cli("labels", verb, path, *words).status == 0
    assert cli("consent", "withdraw", "op_02", path.parent, "--note", "SECRET_letter").status == 0
    return path


def contents(path):
    """A file's name and bytes, and its values where they may be compressed."""
    yield path.name.encode()
    yield path.read_bytes()
    if path.suffix == ".parquet":
        table = parquet.read_table(path)
        yield repr((table.to_pylist(), table.schema.metadata)).encode()
    elif path.suffix == ".hdf5":
        with h5py.File(path) as file:
            items = [file]
            file.visititems(lambda _, item: items.append(item))
            for item in items:
                yield repr(dict(item.attrs)).encode()
                if isinstance(item, h5py.Dataset) and item.dtype.kind in "OSU":
                    yield repr(item[...].tolist()).encode()


def markers(cli, bag, form, out, *words):
    done = cli("export", bag, "--format", form, "--out", out, "--fps", 10, "--jobs", 1, *words)
    assert done.status == 0, done.err
    parts = (part for path in out.rglob("*") if path.is_file() for part in contents(path))
    return {m.decode().lower() for part in parts for m in re.findall(rb"(?i)SECRET_([a-z]+)", part)}


@pytest.mark.parametrize("form", FORMATS)
def test_a_default_export_holds_no_private_words(cli, session, tmp_path, form):
    assert markers(cli, session, form, tmp_path / "out") == set()
    manifest = json.loads((tmp_path / "out" / "contact_rig.json").read_text())
    (recording,) = manifest["recordings"].values()
    provenance = recording["provenance"]
    assert provenance["operator"] == "op_01"
    assert provenance["consent_on_record"] and provenance["overridden"]
    first, _ = (episode["details"] for episode in manifest["episodes"])
    assert first["failures"][0]["cause"] == "drop" and len(first["flags"]) == 1


@pytest.mark.parametrize("form", FORMATS)
def test_notes_are_exported_when_asked_and_the_reference_never(cli, session, tmp_path, form):
    asked = {"note", "label", "flag", "failure", "override", "warning", "folder"}
    assert markers(cli, session, form, tmp_path / "out", "--with-notes") == asked


@pytest.mark.parametrize("form", ["lerobot", "hdf5"])
def test_a_rig_that_is_named_after_its_bag_is_not_named(cli, session, tmp_path, form):
    bare = shutil.copytree(session / "bag", tmp_path / "SECRET_bag")
    assert markers(cli, bare, form, tmp_path / "bare", "--keep-faulty") == set()
    log = tmp_path / "SECRET_log.csv"
    rows = (f"{i / 100},{i % 7},{i % 5},{i % 3},{i % 11},{i % 13},{i % 17}" for i in range(200))
    log.write_text("\n".join(["time,fx,fy,fz,tx,ty,tz", *rows]))
    imported = cli(
        "import", "--channel", "wrist", "wrench", log, "--out", tmp_path / "SECRET_import"
    )
    assert imported.status == 0, imported.err
    out = tmp_path / "imported"
    assert markers(cli, tmp_path / "SECRET_import", form, out, "--keep-faulty") == set()
