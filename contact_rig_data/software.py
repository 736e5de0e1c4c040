"""A digest of this installation's code, by which cached results know that they are current."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from contact_rig import __version__

# A change to any source file of these packages may change what ``check`` finds.
_PACKAGES = ("contact_rig", "contact_rig_sync", "contact_rig_events", "contact_rig_data")


@cache
def software_digest() -> str:
    """It covers the version and the packages' source files, and imports none of them."""
    digest = hashlib.sha256(__version__.encode())
    for spec in filter(None, map(find_spec, _PACKAGES)):
        for path in sorted(Path(str(spec.origin)).parent.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
