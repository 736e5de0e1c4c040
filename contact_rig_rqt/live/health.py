"""What the nodes report on ``/diagnostics``: the channels, their drivers, the disk and the load.

``RigHealth`` keeps the latest report under each name, and ignores one that has gone stale. The two
functions at the end give the verdicts that both live panels show.

Every ``now_s`` is a reading of ``time.monotonic()``.
"""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from contact_rig.messages.types import nanoseconds
from contact_rig.units import from_s
from contact_rig_rqt.live.verdict import PanelVerdict, VerdictLevel, rough_duration
from contact_rig_sync.diagnostics import ERROR, OK, STATUS_PREFIX, WARN

STALE_S = 3.0
"""A node that has been quiet for this long is taken to be gone. Each reports once a second."""

# A node warns in one report only, which is too brief to be noticed. So a warning stays for this
# long, a time that was chosen by judgement.
_HOLD_WARNING_S = 5.0

_DISK_NAME = STATUS_PREFIX + "(disk)"
_DRIVER_PREFIX = "contact_rig_driver: "
# After STATUS_PREFIX, a name in brackets is about something other than a channel.
_CHANNEL_PATTERN = r"([^(].*)"
_LOAD_PATTERN = r"\((.*) load\)"


@dataclass(frozen=True)
class Diagnosis:
    """One ``DiagnosticStatus``, as a panel heard it.

    Attributes:
        level: ``OK``, ``WARN``, ``ERROR`` or above, as ``DiagnosticStatus`` numbers them.
        message: The node's own words.
        values: The node's figures by key, as text.
        stamp_ns: The report's stamp, on the rig's clock.
        heard_s: When the report arrived, on the monotonic clock.
        level_heard_s: When ``level`` was last reported. It is earlier than ``heard_s`` while a
            warning is being held.
    """

    level: int
    message: str
    values: dict[str, str]
    stamp_ns: int
    heard_s: float
    level_heard_s: float

    def number(self, key: str) -> float | None:
        """Return one of the values as a number, or None if it is absent or not finite."""
        try:
            value = float(self.values.get(key, ""))
        except ValueError:
            return None
        return value if math.isfinite(value) else None


@dataclass(frozen=True)
class RigHealth:
    """The latest diagnosis under each name. The methods give only those fresh at ``now_s``.

    It never changes, so one thread can read it while another builds the next.
    """

    latest: dict[str, Diagnosis] = field(default_factory=dict)

    def with_message(self, array: Any, now_s: float) -> "RigHealth":
        """Return a copy with contact_rig's own statuses from a ``DiagnosticArray`` added."""
        latest = dict(self.latest)
        stamp_ns = nanoseconds(array.header.stamp)
        for status in array.status:
            if status.name.startswith((STATUS_PREFIX, _DRIVER_PREFIX)):
                values = {pair.key: pair.value for pair in status.values}
                new = Diagnosis(status.level, status.message, values, stamp_ns, now_s, now_s)
                latest[status.name] = _hold_recent_warning(latest.get(status.name), new)
        return RigHealth(latest)

    def channel(self, name: str, now_s: float) -> Diagnosis | None:
        """Return the sync node's report on a channel."""
        return self._fresh(STATUS_PREFIX + name, now_s)

    def driver(self, name: str, now_s: float) -> Diagnosis | None:
        """Return the report of a channel's driver. Only contact_rig's own drivers send one."""
        return self._fresh(_DRIVER_PREFIX + name, now_s)

    def disk(self, now_s: float) -> Diagnosis | None:
        """Return the recorder's report on the disk. There is one for as long as it records."""
        return self._fresh(_DISK_NAME, now_s)

    def channels(self, now_s: float) -> dict[str, Diagnosis]:
        """Return all the sync node's reports on channels, by the channel's name."""
        return self._fresh_matching(_CHANNEL_PATTERN, now_s)

    def overloads(self, now_s: float) -> dict[str, Diagnosis]:
        """Return the reports of the nodes that cannot keep up, by the node's name."""
        loads = self._fresh_matching(_LOAD_PATTERN, now_s)
        return {node: load for node, load in loads.items() if load.level != OK}

    def rig_time_ns(self, now_s: float) -> int | None:
        """Estimate the time on the rig's clock from the sync node's last report, if it has one."""
        report = next(iter(self.channels(now_s).values()), None)
        if report is None:
            return None
        return report.stamp_ns + from_s(now_s - report.heard_s)

    @property
    def has_recorded(self) -> bool:
        """Whether a recorder has been heard at any time, however long ago."""
        return _DISK_NAME in self.latest

    def _fresh(self, name: str, now_s: float) -> Diagnosis | None:
        diagnosis = self.latest.get(name)
        if diagnosis is None or now_s - diagnosis.heard_s >= STALE_S:
            return None
        return diagnosis

    def _fresh_matching(self, pattern: str, now_s: float) -> dict[str, Diagnosis]:
        """Return the fresh diagnoses whose names fit a pattern, by the pattern's one group."""
        found = {}
        for name in self.latest:
            match = re.fullmatch(STATUS_PREFIX + pattern, name)
            diagnosis = self._fresh(name, now_s)
            if match and diagnosis:
                found[match[1]] = diagnosis
        return found


def _hold_recent_warning(old: Diagnosis | None, new: Diagnosis) -> Diagnosis:
    """Return the new diagnosis, but with the old one's warning if that has only just ended."""
    if old is None or old.level != WARN or new.level != OK:
        return new
    if new.heard_s - old.level_heard_s >= _HOLD_WARNING_S:
        return new
    return replace(new, level=WARN, message=old.message, level_heard_s=old.level_heard_s)


def judge_disk(health: RigHealth, now_s: float) -> PanelVerdict:
    """Say whether the rig is being recorded, and how long the disk will last."""
    disk = health.disk(now_s)
    if disk is None and health.has_recorded:
        return PanelVerdict(VerdictLevel.BAD, "NOT RECORDING", "The recorder has stopped.")
    if disk is None:
        return PanelVerdict(VerdictLevel.UNKNOWN, "Not recording", "No recorder.")
    free_gb = (disk.number("free_mb") or 0) / 1000
    free = f"{free_gb:.1f} GB free"
    left_s = disk.number("seconds_left")
    if left_s is None:
        detail = "The disk is not filling at present."
        return PanelVerdict(VerdictLevel.GOOD, f"Disk: {free}", detail)
    if disk.level != OK:
        detail = f"{free}. Recording will stop by itself."
        return PanelVerdict(VerdictLevel.WARNING, f"DISK FULL IN {rough_duration(left_s)}", detail)
    return PanelVerdict(VerdictLevel.GOOD, f"Disk: {rough_duration(left_s)} left", free)


def judge_loads(health: RigHealth, now_s: float) -> list[PanelVerdict]:
    """Return a verdict for each node that has fallen behind or has lost messages."""
    verdicts = []
    for node, load in health.overloads(now_s).items():
        level = VerdictLevel.BAD if load.level >= ERROR else VerdictLevel.WARNING
        detail = f"The {node} node {load.message}."
        verdicts.append(PanelVerdict(level, f"{node} OVERLOADED", detail))
    return verdicts
