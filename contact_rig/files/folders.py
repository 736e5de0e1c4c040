"""The user's own folders for contact_rig, by the XDG convention."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    """Return the cache folder ``name``, for results that can be made again. It may not exist."""
    return _base_folder("XDG_CACHE_HOME", ".cache") / name


def state_folder(name: str) -> Path:
    """Return the state folder ``name``, for what this machine must remember. It may not exist."""
    return _base_folder("XDG_STATE_HOME", ".local/state") / name


def _base_folder(variable: str, default_in_home: str) -> Path:
    """Return our folder under an XDG variable. The convention ignores a relative path in it."""
    base = Path(os.environ.get(variable, ""))
    if not base.is_absolute():
        base = Path.home() / default_in_home
    return base / "contact_rig"
