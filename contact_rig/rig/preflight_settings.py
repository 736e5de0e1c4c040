"""The rig file's ``preflight`` section."""

from dataclasses import dataclass
from typing import Annotated

from contact_rig.yaml_schema import Range


@dataclass(frozen=True)
class PreflightSettings:
    """The keys are described in docs/preflight.md."""

    valid_h: Annotated[float, Range(0.01, 10_000)] = 12.0
