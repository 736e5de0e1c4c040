"""A session: the folder that one recording makes, with its bag and a description of the rig.

- ``folder``: what lies where in it, and its own copies of the meshes of the rig's objects.
- ``description``: the content of ``session.yaml``, and creating a session.
- ``fingerprints``: digests by which a cache knows that a bag and the software are unchanged.
- ``recovery``: a whole copy of a session or a bag that was cut short.
"""

from contact_rig_data.session.description import (
    Original,
    PreflightPass,
    Provenance,
    Session,
    write_session,
)
from contact_rig_data.session.folder import BAG_FOLDER, SESSION_FILE, bag_folders

__all__ = [
    "BAG_FOLDER",
    "SESSION_FILE",
    "Original",
    "PreflightPass",
    "Provenance",
    "Session",
    "bag_folders",
    "write_session",
]
