"""What an export is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from contact_rig.errors import ConfigError
from contact_rig.rig import Rig
from contact_rig_data.export.layout import Choices

MAX_FPS = 1000
MIN_IMAGE_SIDE = 8
MAX_IMAGE_SIDE = 8192
CODECS = ("h264", "av1")


@dataclass(frozen=True)
class ExportSettings:
    """Each is the option of ``contact-rig export`` with that name, which docs/export.md describes.

    What is None is taken from the dataset that is appended to, or else from the bags.
    ``image_size`` is a width and a height.
    ``trial`` is for preflight: it takes only whole episodes, and leaves any campaign alone.
    """

    format: str = "lerobot"
    rig: Rig | None = None
    fps: int | None = None
    task: str | None = None
    only_outcome: tuple[str, ...] = ()
    only_task: tuple[str, ...] = ()
    skip_unlabelled: bool = False
    keep_faulty: bool = False
    gaps: Literal["hold", "nan"] | None = None
    codec: str | None = None
    crf: int | None = None
    append: bool = False
    campaign: Path | None = None
    labels: Path | None = None
    jobs: int = 1
    ray: str | None = None
    trial: bool = False
    image_size: tuple[int, int] | None = None
    state: tuple[str, ...] | None = None
    action: tuple[str, ...] | None = None
    without: tuple[str, ...] | None = None
    retime: bool = False
    with_notes: bool = False

    @property
    def choices(self) -> Choices:
        """The options that shape the features."""
        without = tuple(sorted(set(self.without))) if self.without else None
        return Choices(self.state, self.action, without, self.image_size)

    def __post_init__(self) -> None:
        for option, value, least, most in (
            ("--fps", self.fps, 1, MAX_FPS),
            ("--crf", self.crf, 0, 51),
            ("--jobs", self.jobs, 1, 1024),
        ):
            if value is not None and not least <= value <= most:
                raise ConfigError(f"{option} must be from {least} to {most}, not {value}.")
        if self.task is not None and not (self.task.strip() and self.task.isprintable()):
            raise ConfigError("--task must be one line of text, such as 'pick up the cup'.")
        for option, names in (("--state", self.state), ("--action", self.action)):
            if names is not None and not 0 < len(names) == len(set(names)):
                raise ConfigError(f"{option} must name at least one channel, and each only once.")
            for name in names or ():
                if name.partition(".")[0] in (self.without or ()):
                    raise ConfigError(f"'{name}' is in both {option} and --without.")
        for side in self.image_size or ():
            if not MIN_IMAGE_SIDE <= side <= MAX_IMAGE_SIDE:
                raise ConfigError(
                    f"--image-size takes sides from {MIN_IMAGE_SIDE} to {MAX_IMAGE_SIDE} pixels, "
                    f"not {side}."
                )
        if not self.format.startswith("lerobot") and (self.codec or self.crf is not None):
            raise ConfigError(f"--codec and --crf are for lerobot; {self.format} holds no video.")
