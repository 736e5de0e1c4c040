"""The options of an export, and the checks on them that need no bag."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from contact_rig.errors import ConfigError
from contact_rig.rig import Rig
from contact_rig_data.export.dataset.layout import FeatureChoices

# The video codecs. The first is the default.
CODECS = ("h264", "av1")
# The highest constant rate factor that H.264 has.
_MAX_CRF = 51
# The next four limits only catch a slip of the keyboard, and were chosen by judgement.
MAX_FPS = 1000
# The most worker processes.
_MAX_JOBS = 1024
# The shortest side of a resized image, in pixels.
_MIN_IMAGE_SIDE = 8
# The longest side of a resized image, in pixels.
_MAX_IMAGE_SIDE = 8192


@dataclass(frozen=True)
class ExportSettings:
    """The options of ``contact-rig export``, under the same names. See docs/guides/export.md.

    An option that is None is taken from the dataset that is appended to, or else from the bags.

    Attributes:
        format: One of ``formats.FORMATS``.
        rig: The rig to read every bag with, in place of its own.
        fps: Frames a second.
        task: The instruction of every episode.
        only_outcome: Keep only episodes that are ``success``, ``failure`` or ``unjudged``.
        only_task: Keep only the episodes of these tasks.
        skip_unlabelled: Leave out episodes without subtasks.
        keep_faulty: Keep episodes that fail ``check``. Their bad samples are still masked.
        gaps: What stands in a masked frame: the last known value, or NaN.
        codec: One of ``CODECS``, for formats that hold video.
        crf: The codec's constant rate factor. A lower one is sharper and larger.
        append: Add to an existing dataset, and bring its episodes up to date.
        campaign: The campaign file, which gives the splits and the record of consent.
        labels: The folder of the review files, if there is one bag and they lie elsewhere.
        jobs: The number of worker processes.
        ray: The ``HOST:PORT`` of a Ray cluster to work on, in place of local processes.
        trial: For preflight. Only finished episodes are taken, ``check`` is not asked, and no
            campaign is read or changed.
        image_size: The width and the height to which every image is resized, in pixels.
        state: The channels of the state, or groups of their columns such as ``arm.velocity``.
        action: The channels of the action, or ``("next-state",)``.
        without: The channels to leave out of every feature.
        retime: Save a misaligned bag by removing the offsets that ``check`` measures.
        with_notes: Keep what people wrote in their own words, which may name a person.

    Raises:
        ConfigError: An option is out of range, or contradicts another.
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

    def __post_init__(self) -> None:
        _check_range("--fps", self.fps, 1, MAX_FPS)
        _check_range("--crf", self.crf, 0, _MAX_CRF)
        _check_range("--jobs", self.jobs, 1, _MAX_JOBS)
        if self.task is not None and not (self.task.strip() and self.task.isprintable()):
            raise ConfigError("--task must be one line of text, such as 'pick up the cup'.")
        self._check_channel_list("--state", self.state)
        self._check_channel_list("--action", self.action)
        for side in self.image_size or ():
            if not _MIN_IMAGE_SIDE <= side <= _MAX_IMAGE_SIDE:
                raise ConfigError(
                    f"--image-size takes sides from {_MIN_IMAGE_SIDE} to {_MAX_IMAGE_SIDE} pixels, "
                    f"not {side}."
                )
        holds_video = self.format.startswith("lerobot")
        if not holds_video and (self.codec or self.crf is not None):
            raise ConfigError(f"--codec and --crf are for lerobot; {self.format} holds no video.")

    @property
    def choices(self) -> FeatureChoices:
        """The options that shape the features, as a dataset stores them."""
        without = tuple(sorted(set(self.without))) if self.without else None
        return FeatureChoices(self.state, self.action, without, self.image_size)

    def _check_channel_list(self, option: str, names: tuple[str, ...] | None) -> None:
        if names is None:
            return
        if not names or len(set(names)) < len(names):
            raise ConfigError(f"{option} must name at least one channel, and each only once.")
        for name in names:
            channel = name.partition(".")[0]
            if channel in (self.without or ()):
                raise ConfigError(f"'{name}' is in both {option} and --without.")


def _check_range(option: str, value: int | None, least: int, most: int) -> None:
    if value is not None and not least <= value <= most:
        raise ConfigError(f"{option} must be from {least} to {most}, not {value}.")
