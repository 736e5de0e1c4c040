"""What lies where in a session's folder.

::

    session.yaml    Where the session came from, and its rig. It is written first.
    bag/            The messages. bag_1/, bag_2/ and so on follow if the recorder was restarted.
    objects/        Copies of the meshes of the rig's objects, so that the folder can be moved.

Labels, calibrations and reports are added beside these by the units that make them.
"""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig.rig import Rig

SESSION_FILE = "session.yaml"
BAG_FOLDER = "bag"
OBJECTS_FOLDER = "objects"


def bag_folders(session: Path) -> list[Path]:
    """Return a session's bags, in the order in which they were recorded.

    Empty folders are left out. If none remains, the result is the path of ``bag``, so that opening
    it gives an error that names it.
    """
    folders = [
        path
        for path in session.glob(f"{BAG_FOLDER}*")
        if re.fullmatch(rf"{BAG_FOLDER}(_\d+)?", path.name) and any(path.glob("*"))
    ]
    # Shorter names come first, which puts bag_9 before bag_10.
    folders.sort(key=lambda path: (len(path.name), path.name))
    return folders or [session / BAG_FOLDER]


def with_session_mesh_paths(rig: Rig) -> Rig:
    """Return the rig as a session describes it, with each mesh at ``objects/NAME.SUFFIX``."""
    objects = {
        name: replace(item, mesh=f"{OBJECTS_FOLDER}/{name}{item.suffix}") if item.mesh else item
        for name, item in rig.objects.items()
    }
    return replace(rig, objects=objects)


def check_meshes(rig: Rig) -> None:
    """Raise ``ConfigError`` if the rig names a mesh that does not exist, and cannot be copied."""
    for name, item in rig.objects.items():
        if item.mesh and not Path(item.mesh).is_file():
            raise ConfigError(f"objects.{name}.mesh: there is no file {item.mesh}.")


def copy_meshes(rig: Rig, folder: Path) -> None:
    """Copy the rig's meshes into ``folder``, to the paths that a session gives them."""
    copies = with_session_mesh_paths(rig).objects
    for name, item in rig.objects.items():
        copy_path = copies[name].mesh
        if item.mesh and copy_path:
            (folder / OBJECTS_FOLDER).mkdir(exist_ok=True)
            shutil.copyfile(item.mesh, folder / copy_path)


def locate_meshes(rig: Rig, recording_path: Path) -> Rig:
    """Return a recording's rig with each mesh at the absolute path where it is to be read.

    A mesh that already has an absolute path came from a rig file, and stays. Any other is the
    session's copy.

    Args:
        rig: The rig that the recording is read with.
        recording_path: A session, its bag's folder, or one file of that bag.
    """
    path = recording_path.absolute()
    candidates = [path, *path.parents[:2]]
    session = next((folder for folder in candidates if (folder / SESSION_FILE).is_file()), path)
    copies = with_session_mesh_paths(rig).with_meshes_in(session).objects
    objects = {
        name: item if Path(item.mesh or "").is_absolute() else copies[name]
        for name, item in rig.objects.items()
    }
    return replace(rig, objects=objects)
