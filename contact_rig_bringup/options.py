"""How a run is recorded, beyond what the rig file says."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from contact_rig.errors import ConfigError


@dataclass(frozen=True)
class RunOptions:
    """The options of ``contact-rig record``, and of the launch files.

    Attributes:
        operator: A pseudonym.
        consent: A reference to the operator's consent, such as a form's number.
        override: Why a live rig is recorded without a preflight pass.
        purpose: Only ``production`` needs a pass.
        gui: Where to open the panels, if at all. Without rqt, ``rqt`` is a window too.
        theme: The colours of that window.
        original: The bag that is replayed. The plan sets it.
    """

    recorder: str = "auto"
    taxonomy: Path | None = None
    plan: Path | None = None
    operator: str = ""
    consent: str = ""
    override: str = ""
    purpose: Literal["production", "preflight", "calibration"] = "production"
    gui: Literal["", "window", "rqt"] = ""
    theme: str = "system"
    original: Path | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]{0,32}", self.operator):
            raise ConfigError(
                f"The operator '{self.operator}' is stored with the data, so give a pseudonym of "
                "up to 32 letters, digits, _ and -, such as op_07."
            )

    def flags(self, *names: str) -> tuple[str, ...]:
        """The named options that are set, as a node's arguments."""
        values = {name: getattr(self, name) for name in names}
        return tuple(
            f"--{name}={value.resolve() if isinstance(value, Path) else value}"
            for name, value in values.items()
            if value
        )
