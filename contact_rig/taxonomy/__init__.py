"""The taxonomy: every label that a session may use, fixed before recording."""

from contact_rig.taxonomy.files import DEFAULT_FILE, load_taxonomy, parse_taxonomy
from contact_rig.taxonomy.growth import check_growth
from contact_rig.taxonomy.taxonomy import NONE, Object, Task, Taxonomy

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
