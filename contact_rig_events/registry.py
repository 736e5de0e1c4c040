"""Which detector watches which channel."""

from importlib.metadata import entry_points

from contact_rig.errors import ConfigError, SetupError, choices
from contact_rig.rig import Rig, kinds_where
from contact_rig_events.detector import Detector, Setup
from contact_rig_events.detectors.audio import AudioDetector
from contact_rig_events.detectors.divergence import DivergenceDetector
from contact_rig_events.detectors.gel import GelDetector
from contact_rig_events.detectors.taxels import TaxelDetector
from contact_rig_events.detectors.torque import TorqueDetector
from contact_rig_events.detectors.wrench import WrenchDetector

GROUP = "contact_rig.detectors"
BUILT_IN: dict[str, type[Detector]] = {
    "wrench": WrenchDetector,
    "torque": TorqueDetector,
    "divergence": DivergenceDetector,
    "taxels": TaxelDetector,
    "gel": GelDetector,
    "audio": AudioDetector,
}
_FEEL_THE_ARMS_LOAD = kinds_where(lambda spec: spec.is_touch and spec.subject != "fingertip")


def choose_detectors(rig: Rig) -> dict[str, type[Detector]]:
    """The detector of each watched channel: the one that the rig names, or its kind's own."""
    for key, names in (("ignore", rig.events.ignore), ("detectors", rig.events.detectors)):
        for name in names:
            if name not in rig.channels:
                raise ConfigError(
                    f"events.{key}: there is no channel '{name}'. {choices(name, rig.channels)}"
                )
    chosen = {
        name: _named(rig, name) if name in rig.events.detectors else _usual(Setup(rig, name))
        for name in rig.channels
        if name not in rig.events.ignore
    }
    return {name: kind for name, kind in chosen.items() if kind}


def _usual(setup: Setup) -> type[Detector] | None:
    """Tracking error is the weakest sign of contact, so it stands in only for want of a better."""
    usual = next((kind for kind in BUILT_IN.values() if setup.channel.kind in kind.kinds), None)
    if usual is DivergenceDetector:
        has_better = bool(setup.beside(*_FEEL_THE_ARMS_LOAD))
        if has_better or not DivergenceDetector.companions(setup):
            return None
    return usual


def _named(rig: Rig, channel: str) -> type[Detector]:
    name, given = rig.events.detectors[channel], rig.channels[channel].kind
    kind = BUILT_IN.get(name) or _plugged_in(name, f"events.detectors.{channel}")
    if kind.kinds and given not in kind.kinds:
        raise ConfigError(
            f"events.detectors.{channel}: '{name}' watches {', '.join(kind.kinds)} channels, "
            f"not {given}."
        )
    return kind


def _plugged_in(name: str, key: str) -> type[Detector]:
    points = {point.name: point for point in entry_points(group=GROUP)}
    if name not in points:
        raise ConfigError(
            f"{key}: no detector is called '{name}'. {choices(name, BUILT_IN | points)}"
        )
    try:
        kind = points[name].load()
    except Exception as error:
        raise SetupError(
            f"The detector '{name}' ({points[name].value}) fails to load: {error}"
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, Detector)):
        raise SetupError(f"'{name}' ({points[name].value}) is no contact_rig_events.Detector.")
    return kind
