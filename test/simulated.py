"""Simulated sessions, each made once and shared by all tests and workers that ask for it."""

import fcntl
import hashlib
import shutil

import pytest


@pytest.fixture(scope="session")
def simulated(request, tmp_path_factory):
    """``simulated(**settings)`` is a session's folder. Copy it if you will change it.

    Its rig file lies beside it, with the same name and the suffix ``.yaml``.
    """
    pytest.importorskip("mujoco")
    from contact_rig_bringup.sim import SimSettings, write_session

    root = tmp_path_factory.getbasetemp()
    if hasattr(request.config, "workerinput"):
        root = root.parent  # That of the whole run, in which each worker has a folder.

    def find_or_make(**options):
        settings = SimSettings(**options)
        session = root / f"simulated_{hashlib.sha256(repr(settings).encode()).hexdigest()[:12]}"
        rig_file = session.with_suffix(".yaml")
        with session.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not rig_file.exists():
                shutil.rmtree(session, ignore_errors=True)  # An earlier attempt may have failed.
                rig_file.write_text(write_session(session, settings).rig_text)
        return session

    return find_or_make
