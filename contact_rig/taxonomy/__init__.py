"""The taxonomy: every label that a session may use, fixed before recording.

taxonomy.py: What a taxonomy holds, reading it, and checking it against its previous version.
default.yaml: The taxonomy of a session that names none of its own.
"""

from contact_rig.taxonomy.taxonomy import (
    DEFAULT_FILE,
    NONE,
    Object,
    Task,
    Taxonomy,
    check_growth,
    load_taxonomy,
    parse_taxonomy,
)

__all__ = [
    "DEFAULT_FILE",
    "NONE",
    "Object",
    "Task",
    "Taxonomy",
    "check_growth",
    "load_taxonomy",
    "parse_taxonomy",
]
