"""Where the meshes of a rig's objects lie. A session holds its own copies."""

import shutil
from dataclasses import replace
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig.rig import Rig

OBJECTS_FOLDER = "objects"


def stored(rig: Rig) -> Rig:
    """The rig as a session describes it: each mesh is ``objects/NAME.SUFFIX``."""
    objects = {
        name: replace(item, mesh=f"{OBJECTS_FOLDER}/{name}{item.suffix}") if item.mesh else item
        for name, item in rig.objects.items()
    }
    return replace(rig, objects=objects)


def check_meshes(rig: Rig) -> None:
    """Raise ``ConfigError`` for a mesh that cannot be copied into a session."""
    for name, item in rig.objects.items():
        if item.mesh and not Path(item.mesh).is_file():
            raise ConfigError(f"objects.{name}.mesh: there is no file {item.mesh}.")


def copy_meshes(rig: Rig, folder: Path) -> None:
    """Copy the meshes to where ``stored`` says, under ``folder``."""
    for item, copy in zip(rig.objects.values(), stored(rig).objects.values(), strict=True):
        if item.mesh and copy.mesh:
            (folder / OBJECTS_FOLDER).mkdir(exist_ok=True)
            shutil.copyfile(item.mesh, folder / copy.mesh)


def located(rig: Rig, recording_path: Path) -> Rig:
    """The rig of a recording, with each mesh at the path where it is to be read.

    A rig file's own mesh comes first. Otherwise it is the session's copy, also where
    ``recording_path`` is the bag inside the session.
    """
    inside = recording_path.absolute()
    folders = [inside, *inside.parents[:2]]
    session = next((each for each in folders if (each / "session.yaml").is_file()), inside)
    copies = stored(rig).with_meshes_in(session).objects
    objects = {
        name: item if Path(item.mesh or "").is_absolute() else copies[name]
        for name, item in rig.objects.items()
    }
    return replace(rig, objects=objects)
