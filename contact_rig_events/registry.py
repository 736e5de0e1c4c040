"""Which detector watches which channel.

The rig file may name a detector for a channel: a built-in one, or one that another package declares
as an entry point. Any other channel gets the first built-in detector that lists its kind.
"""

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

ENTRY_POINT_GROUP = "contact_rig.detectors"

# The built-in detectors, by their names in a rig file.
BUILT_IN: dict[str, type[Detector]] = {
    "wrench": WrenchDetector,
    "torque": TorqueDetector,
    "divergence": DivergenceDetector,
    "taxels": TaxelDetector,
    "gel": GelDetector,
    "audio": AudioDetector,
}

_KINDS_THAT_FEEL_THE_ARMS_LOAD = kinds_where(
    lambda spec: spec.is_touch and spec.subject != "fingertip"
)


def choose_detectors(rig: Rig) -> dict[str, type[Detector]]:
    """Return the detector class of each channel that has one, in the rig file's order.

    Raises:
        ConfigError: The ``events`` section names an unknown channel or detector, or a detector
            that cannot watch its channel.
        SetupError: A plugged-in detector cannot be loaded.
    """
    _check_channel_names(rig)
    chosen = {}
    for name in rig.channels:
        if name in rig.events.ignore:
            continue
        if name in rig.events.detectors:
            chosen[name] = _named_detector(rig, name)
        elif default := _default_detector(Setup(rig, name)):
            chosen[name] = default
    return chosen


def _check_channel_names(rig: Rig) -> None:
    for key, names in (("ignore", rig.events.ignore), ("detectors", rig.events.detectors)):
        for name in names:
            if name not in rig.channels:
                raise ConfigError(
                    f"events.{key}: there is no channel '{name}'. {choices(name, rig.channels)}"
                )


def _default_detector(setup: Setup) -> type[Detector] | None:
    """Return the built-in detector for the channel's kind, if it has one that is of use."""
    suitable = (detector for detector in BUILT_IN.values() if setup.channel.kind in detector.kinds)
    default = next(suitable, None)
    if default is DivergenceDetector:
        # Tracking error is the weakest sign of contact, so it only stands in for a force sensor.
        has_force_sensor = bool(setup.beside(*_KINDS_THAT_FEEL_THE_ARMS_LOAD))
        if has_force_sensor or not DivergenceDetector.companions(setup):
            return None
    return default


def _named_detector(rig: Rig, channel: str) -> type[Detector]:
    """Return the detector that the rig file names for ``channel``."""
    name = rig.events.detectors[channel]
    kind = rig.channels[channel].kind
    key = f"events.detectors.{channel}"
    detector = BUILT_IN.get(name) or _load_plugin(name, key)
    if detector.kinds and kind not in detector.kinds:
        raise ConfigError(
            f"{key}: '{name}' watches {', '.join(detector.kinds)} channels, not {kind}."
        )
    return detector


def _load_plugin(name: str, key: str) -> type[Detector]:
    """Load the entry point ``name``. ``key`` is the rig file's key that asks for it."""
    points = {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in points:
        raise ConfigError(
            f"{key}: no detector is called '{name}'. {choices(name, BUILT_IN | points)}"
        )
    point = points[name]
    try:
        detector = point.load()
    except Exception as error:
        raise SetupError(f"The detector '{name}' ({point.value}) fails to load: {error}") from error
    if not (isinstance(detector, type) and issubclass(detector, Detector)):
        raise SetupError(f"'{name}' ({point.value}) is no contact_rig_events.Detector.")
    return detector
