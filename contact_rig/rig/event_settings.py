"""The rig file's keys for event proposals."""

from dataclasses import dataclass
from typing import Annotated, Literal

from contact_rig.yaml_schema import Range


@dataclass(frozen=True)
class EventSettings:
    """The ``events`` section."""

    initial_state: Literal["free", "contact"] = "free"


@dataclass(frozen=True)
class Payload:
    """What hangs on a wrench sensor: a channel's ``payload`` key."""

    mass_kg: Annotated[float, Range(0, 1000)]
    centre_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
