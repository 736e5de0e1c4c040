"""What an ATI Net F/T says of itself on its page ``netftapi2.xml``."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from xml.etree import ElementTree

import numpy as np

from contact_rig.errors import RunError, choices
from contact_rig.rig.driver_settings import Driver
from contact_rig.samples import Floats

PAGE = "/netftapi2.xml"
_MAX_BYTES = 1 << 18
_LBF, _KGF = 4.4482216152605, 9.80665
# Units are in lower case and without hyphens, since both Nm and N-m occur.
_NEWTONS = {"n": 1.0, "kn": 1e3, "lbf": _LBF, "klbf": 1e3 * _LBF, "kgf": _KGF, "gf": _KGF / 1e3}
_NEWTON_METRES = {
    "nm": 1.0, "nmm": 1e-3, "knm": 1e3,
    "lbfin": 0.0254 * _LBF, "lbfft": 0.3048 * _LBF, "kgfcm": _KGF / 100,
}  # fmt: skip
_FACTS = {
    "cfgcalsn": "serial", "mfgdigver": "firmware", "comrdtrate": "output_rate_hz",
    "cfgcpf": "counts_per_force", "cfgcpt": "counts_per_torque", "scfgfu": "force_unit",
    "scfgtu": "torque_unit", "cfgmr": "ranges", "cfgtfx": "tool_transform", "setbias": "bias",
    "setuserfilter": "filter",
}  # fmt: skip


@dataclass(frozen=True)
class Settings:
    """The active configuration.

    Attributes:
        scale: (6,) newtons or newton metres for each count.
        counter: The field of a record that tells its time.
        rate_hz: How fast that field counts.
        facts: The settings that a recording should keep, as the box words them.
    """

    scale: Floats
    counter: str
    rate_hz: float
    facts: dict[str, str]


def fetch_settings(driver: Driver) -> Settings:
    """Ask the box. This changes nothing on it."""
    try:
        with closing(HTTPConnection(driver.address, driver.http_port, driver.timeout_s)) as http:
            http.request("GET", PAGE)
            response = http.getresponse()
            if response.status != 200:
                raise RunError(f"{PAGE} answers {response.status} {response.reason}")
            return parse_settings(response.read(_MAX_BYTES))
    except (HTTPException, UnicodeError) as error:
        raise RunError(f"{PAGE} cannot be fetched: {error!r}") from error


def parse_settings(page: bytes) -> Settings:
    """Counts and units are never assumed: a page without them is an error."""
    try:
        tags = {item.tag: (item.text or "").strip() for item in ElementTree.XML(page).iter()}
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise RunError(f"{PAGE} is not XML: {error}") from error
    if tags.get("comrdte", "").lower() == "disabled":
        raise RunError("RDT is disabled. Enable it on the box's Communications page")
    force = _unit(tags, "scfgfu", _NEWTONS) / _positive(tags, "cfgcpf")
    torque = _unit(tags, "scfgtu", _NEWTON_METRES) / _positive(tags, "cfgcpt")
    counter, rate = ("sample", "runrate") if "runrate" in tags else ("record", "comrdtrate")
    facts = {name: tags[tag] for tag, name in _FACTS.items() if tag in tags}
    return Settings(np.repeat([force, torque], 3), counter, _positive(tags, rate), facts)


def _positive(tags: Mapping[str, str], tag: str) -> float:
    text = tags.get(tag, "")
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise RunError(f"<{tag}> in {PAGE} is '{text}', and not a positive number")


def _unit(tags: Mapping[str, str], tag: str, units: Mapping[str, float]) -> float:
    text = tags.get(tag, "")
    name = text.lower().replace("-", "")
    if name not in units:
        raise RunError(f"<{tag}> in {PAGE} is the unknown unit '{text}'. {choices(name, units)}")
    return units[name]
