"""The latest preflight of each rig, kept in the user's state folder."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any
from urllib.parse import quote

from contact_rig.errors import ContactRigError
from contact_rig.files.atomic import replace_text
from contact_rig.files.folders import state_folder
from contact_rig.rig import Channel, Rig
from contact_rig.wording import beside
from contact_rig_data.preflight.report import Report
from contact_rig_data.session import PreflightPass

_CLOCK_SLACK_H = 0.1


class NoPassError(ContactRigError):
    """The rig has no preflight pass that still holds."""

    exit_status = 1


@dataclass(frozen=True)
class _Stored:
    report: Report
    time: datetime
    settings: dict[str, Any]
    arrivals: dict[str, float]


def result_file(rig: Rig) -> Path:
    """The JSON file with the rig's latest report."""
    return state_folder("preflight") / f"{quote(rig.name, safe='')[:200]}.json"


def find_pass(rig: Rig) -> PreflightPass:
    """The rig's pass. ``NoPassError`` says why there is none."""
    stored = _load(rig)
    if stored is None:
        why = f"none has been run, or {result_file(rig)} cannot be read"
    elif (passed := stored.report.as_pass()) is None:
        codes = ", ".join(dict.fromkeys(error.title for error in stored.report.errors))
        why = f"the last one, at {stored.report.time}, failed with {codes}"
    elif not (why := _lapse(stored, rig)):
        return passed
    raise NoPassError(
        f"The rig '{rig.name}' has no preflight pass: {why}. Run 'contact-rig preflight', or "
        "record with --override REASON."
    )


def last_report(rig: Rig) -> Report | None:
    """The latest report on a rig of this name, whether or not it passed."""
    stored = _load(rig)
    return stored.report if stored else None


def known_arrivals(rig: Rig) -> dict[str, float]:
    """Each channel's ``arrival_ms`` at the first pass since its latency was calibrated."""
    arrivals = stored.arrivals if (stored := _load(rig)) else {}
    keys = {name: _calibration(channel) for name, channel in rig.channels.items()}
    return {name: arrivals[key] for name, key in keys.items() if key in arrivals}


def save_report(rig: Rig, report: Report) -> Path:
    """Replace the rig's result. A failure ends an earlier pass."""
    figures = report.channels.items() if report.passed else ()
    fresh = {name: row["arrival_ms"] for name, row in figures if row.get("arrival_ms") is not None}
    known = fresh | known_arrivals(rig)
    arrivals = {_calibration(rig.channels[name]): value for name, value in known.items()}
    content = report.as_json() | {"rig": _settings(rig), "arrivals": arrivals}
    path = result_file(rig)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")
        return path
    except OSError as error:
        raise ContactRigError(f"Cannot keep the result in {path}: {error.strerror}.") from error


def _calibration(channel: Channel) -> str:
    return f"{channel.topic} {channel.latency_ms:g} ms {channel.latency_measured}"


def _settings(rig: Rig) -> dict[str, Any]:
    return dict(json.loads(json.dumps(asdict(rig))))


def _load(rig: Rig) -> _Stored | None:
    try:
        content = json.loads(result_file(rig).read_bytes())
        report = Report.from_json(content)
        time = datetime.fromisoformat(report.time).astimezone(timezone.utc)
        arrivals = {key: float(value) for key, value in content["arrivals"].items()}
        return _Stored(report, time, dict(content["rig"]), arrivals)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None


def _lapse(stored: _Stored, rig: Rig) -> str:
    """Why a pass no longer holds; empty if it does."""
    age_h = (datetime.now(timezone.utc) - stored.time).total_seconds() / 3600
    if changed := list(_differences(stored.settings, _settings(rig))):
        return f"the rig file has changed since it passed, in {', '.join(changed[:5])}"
    if age_h < -_CLOCK_SLACK_H:
        return f"the last one is dated {stored.report.time}, which is in the future"
    if age_h > rig.preflight.valid_h:
        age = beside(age_h, rig.preflight.valid_h)
        return f"the last is {age} h old, and preflight.valid_h is {rig.preflight.valid_h:g}"
    return ""


def _differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif old != new:
        yield path
