"""A session's journal of nodes that crashed, and of the gaps until they were back.

It is an append-only log. An incident is written when the node goes down, and again with its end
when the node is back. The journal only informs, so failing to write or parse a line is no error.
"""

import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from contact_rig.files.json_lines import DamagePolicy, LogReader, LogWriter, convert_record
from contact_rig.units import SECOND

JOURNAL_FILE = "incidents.jsonl"


@dataclass(frozen=True)
class Incident:
    """A time during which a node was down, or a note on another loss.

    Attributes:
        node: The node's name. It is empty for a note.
        text: What happened, in whole sentences.
        start_ns: When it happened, on the wall clock.
        end_ns: When the node was back, or None if it stayed down.
    """

    node: str
    text: str
    start_ns: int
    end_ns: int | None = None

    def describe(self) -> str:
        """Say what happened, and for how long."""
        if not self.node:
            return self.text
        if self.end_ns is None:
            return f"{self.text} It was not restarted."
        return f"{self.text} It was back after {(self.end_ns - self.start_ns) / SECOND:.1f} s."


def append_incident(session: Path, incident: Incident) -> None:
    """Add an incident to the journal in the folder ``session``, if that can be written.

    Before recording has begun there is no folder, and nothing has been missed.
    """
    with suppress(OSError), LogWriter(session / JOURNAL_FILE) as writer:
        writer.append([asdict(incident)])


def add_note(session: Path, text: str) -> None:
    """Log a loss that no node caused, and that the bag itself no longer shows."""
    append_incident(session, Incident("", text, time.time_ns()))


def read_incidents(session: Path) -> list[Incident]:
    """Return each incident of a session once, with its end if a later line gave one."""
    path = session / JOURNAL_FILE
    if not path.is_file():
        return []
    reader = LogReader(lambda value: convert_record(value, Incident), DamagePolicy.SKIP)
    latest = {(each.node, each.start_ns): each for each in reader.read(path.read_bytes())}
    return list(latest.values())
