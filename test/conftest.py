"""Fixtures that every part of the suite shares."""

import json
import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from drivers.fakes import NetBox, Pipe
from hypothesis import settings
from peers import peer  # noqa: F401
from scheduling import (  # noqa: F401
    pytest_collection_finish,
    pytest_collection_modifyitems,
    pytest_configure,
    pytest_runtest_protocol,
)
from screen import qt_problem
from simulated import simulated  # noqa: F401

from contact_rig_cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# These cannot even be imported without Qt. test_qt.py then gives the reason.
collect_ignore = ["rqt", "live/panels"] if qt_problem() else []


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Caches and the record of consent stay out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def data():
    """``data(name)`` is the folder of one public data set, under ``CONTACT_RIG_DATA``."""

    def find(name):
        root = os.environ.get("CONTACT_RIG_DATA")
        if not root:
            pytest.skip(f"needs the data set {name}: set CONTACT_RIG_DATA")
        folder = Path(root) / name
        if not folder.exists():
            report = pytest.fail if os.environ.get("CI") else pytest.skip
            report(f"the data set {name} is not in {root}")
        return folder

    return find


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """``cli(*words)`` runs ``contact-rig`` in this process."""

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def box():
    with closing(NetBox()) as box:
        yield box


@pytest.fixture
def pipe(tmp_path):
    pytest.importorskip("av")
    with closing(Pipe(tmp_path / "pipe")) as pipe:
        yield pipe
