"""CSV logs and videos, turned into a session."""

from contact_rig_data.importing.importer import import_session
from contact_rig_data.importing.source import KINDS, Source, parse_source

__all__ = ["KINDS", "Source", "import_session", "parse_source"]
