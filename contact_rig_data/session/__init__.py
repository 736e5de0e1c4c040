"""A session's folder: its description, its meshes and its bags.

- ``meshes``: the session's own copies of the meshes of the rig's objects.
- ``description``: ``session.yaml``, and creating a session.
- ``fingerprints``: digests by which a cache knows that a bag and the software are unchanged.
- ``recovery``: a whole copy of a session that was cut short.
"""

from contact_rig_data.session.description import (
    BAG_FOLDER,
    SESSION_FILE,
    Original,
    PreflightPass,
    Provenance,
    Session,
    bag_folders,
    write_session,
)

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
