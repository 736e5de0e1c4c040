from itertools import count

import pytest

from contact_rig_data.importing import import_session, parse_source
from contact_rig_data.recording import Recording


@pytest.fixture
def load(tmp_path):
    """``load(content, kind, *options)`` imports one file; its notes are in ``load.notes``."""
    numbers = count()

    def run(content, kind="joints", *options):
        file, out = tmp_path / "log.csv", tmp_path / f"session_{next(numbers)}"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        run.notes = " ".join(import_session(out, [parse_source(["a", kind, str(file), *options])]))
        return Recording(out).read("a")

    return run
