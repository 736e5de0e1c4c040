"""Step 6: reads each new episode back from the assembled dataset, and compares it with its bag.

There are three comparisons:

- Every number of every frame must equal that of the frames, which are made anew from the bag. That
  finds a fault in the format's writer.
- The samples in the windows must have the checksum that the survey took. That finds a fault in
  making the frames, which the first comparison would repeat.
- Images must look like the bag's, allowing for a lossy codec, and not more like their neighbours'.
"""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contact_rig.messages.picture import Picture
from contact_rig.samples import Mask
from contact_rig_data.export.dataset.episodes import Dataset, FrameChunk, NativeSamples
from contact_rig_data.export.dataset.layout import TIME, Feature, valid_name, window_names
from contact_rig_data.export.errors import VerificationError
from contact_rig_data.export.formats import load_format
from contact_rig_data.export.frames.episode import EpisodeTask
from contact_rig_data.export.pictures import feature_pixels
from contact_rig_data.export.survey.samples import Checksum, checksum, empty_checksum
from contact_rig_data.export.workers.stages import ProgressFile

# Pictures are compared by the averages of squares of this many pixels a side, which codecs keep.
_BLOCK_PIXELS = 8
# A mean difference of this many levels of 255 is more than a codec causes.
_WRONG_LEVELS = 16.0
# One of this many levels is more than rounding causes, so it can tell two frames apart.
_TELLING_LEVELS = 1.0
# A frame is out of step if it is this many times as far from its own image as from its neighbour's.
# Chosen by judgement.
_OUT_OF_STEP_RATIO = 2
# Pictures recorded with up to this many pixels are so quick to decode that all are compared.
_SMALL_PIXELS = 160 * 120
# Of larger ones, a run of neighbours is compared once in this many frames, and so is the last.
_STRIDE_FRAMES = 30
# The frames in such a run. It takes two to see whether they are in step.
_RUN_FRAMES = 2

_Thumbnail = NDArray[np.float32]


@dataclass
class FrameCounts:
    """What verifying an episode counts for the report, by channel.

    Attributes:
        invalid: The frames in which the channel is not valid.
        repeated: The frames that have the image of the frame before.
        unused: The images that are in no frame.
    """

    invalid: Counter[str] = field(default_factory=Counter)
    repeated: Counter[str] = field(default_factory=Counter)
    unused: Counter[str] = field(default_factory=Counter)


def without_long_details(dataset: Dataset) -> Dataset:
    """Return a dataset whose records have only the details that a format's ``read`` may use.

    Every task of this stage is sent every entry, so they must be small.
    """
    entries = []
    for entry in dataset.entries:
        details = {key: entry.record.details[key] for key in ("verdict", "findings")}
        entries.append(replace(entry, record=replace(entry.record, details=details)))
    return replace(dataset, entries=tuple(entries))


def verify_episode(
    progress: ProgressFile, format_name: str, task: EpisodeTask, dataset: Dataset, index: int
) -> FrameCounts:
    """Compare one episode with its bag. This is the task of the stage ``verify``.

    Args:
        progress: Is told how far the comparison has got.
        format_name: The dataset's format.
        task: Makes the episode's frames from its bag.
        dataset: The assembled dataset.
        index: The episode's index in it.

    Raises:
        VerificationError: They differ. The episode's part is removed, so that no later run
            resumes from it.
    """
    try:
        written = load_format(format_name).read(dataset, index)
        return _compare_episode(task, progress.report_frames(written, task.length))
    except VerificationError as error:
        if part := dataset.entries[index].part:
            shutil.rmtree(part, ignore_errors=True)
        raise VerificationError(
            f"Episode {task.episode.record.index_in_bag} of {task.path} was not written as "
            f"the bag has it: {str(error).rstrip('.')}. The dataset is not published."
        ) from error


def _compare_episode(task: EpisodeTask, written: Iterable[FrameChunk]) -> FrameCounts:
    layout = task.layout
    expected_frames = _FrameQueue(task.chunks())
    image_verifiers = [_ImageVerifier(feature, task.length) for feature in layout.image_features]
    counts = FrameCounts()
    checksums: dict[str, Checksum] = {}
    done = 0
    for chunk in written:
        if done + len(chunk) > task.length:
            raise VerificationError(f"it has more than its {task.length} frames")
        expected = expected_frames.take(len(chunk))
        for verifier in image_verifiers:  # First, because a damaged image changes its mask.
            mask_name = valid_name(verifier.feature.channel)
            expected[mask_name] = verifier.compare(chunk, expected)
        for feature in layout.features:
            if not feature.is_image and not _is_replaced_by_samples(feature, chunk):
                _compare_numbers(feature, chunk, expected[feature.name], first_frame=done)
        for name in layout.streams:
            counts.invalid[name] += int((~expected[valid_name(name)]).sum())
            if samples := _stored_samples(chunk, name):
                checksums[name] = checksums.get(name, empty_checksum()) + checksum(*samples)
        done += len(chunk)
    if done != task.length:
        raise VerificationError(f"it has {done} frames, not {task.length}")
    _compare_checksums(task, checksums)

    for verifier in image_verifiers:
        name = verifier.feature.channel
        counts.repeated[name] = verifier.repeated
        counts.unused[name] = max(0, task.episode.tallies[name].count - verifier.distinct)
    return counts


class _FrameQueue:
    """Gives the frames of some chunks in other sizes, as a format reads in chunks of its own."""

    def __init__(self, chunks: Iterator[FrameChunk]) -> None:
        self._chunks = chunks
        self._waiting = next(chunks).values

    def take(self, count: int) -> dict[str, Any]:
        """Return the features of the next ``count`` frames, which must exist."""
        while len(self._waiting[TIME]) < count:
            more = next(self._chunks).values
            self._waiting = {name: _joined(self._waiting[name], more[name]) for name in more}
        taken = {name: values[:count] for name, values in self._waiting.items()}
        self._waiting = {name: values[count:] for name, values in self._waiting.items()}
        return taken


def _joined(first: Any, second: Any) -> Any:
    """Join two arrays of numbers, or two lists of pictures."""
    return first + second if isinstance(first, list) else np.concatenate([first, second])


def _written_values(chunk: FrameChunk, feature: Feature) -> Any:
    """Return a feature of a chunk that was read back, if it has a value for each frame."""
    values = chunk.values.get(feature.name, ())
    if len(values) != len(chunk):
        raise VerificationError(f"{feature.name} is shorter than the other features")
    return values


def _is_replaced_by_samples(feature: Feature, chunk: FrameChunk) -> bool:
    """Tell whether a format has left out a window feature, and stored the samples themselves."""
    is_left_out = feature.role == "window" and feature.name not in chunk.values
    return is_left_out and feature.channel in chunk.samples


def _compare_numbers(feature: Feature, chunk: FrameChunk, expected: Any, first_frame: int) -> None:
    """Raise ``VerificationError`` unless a feature is exactly as expected. NaN equals NaN."""
    found = _written_values(chunk, feature)
    if found.shape != expected.shape or found.dtype != expected.dtype:
        raise VerificationError(f"{feature.name} is {found.dtype} {found.shape[1:]}")
    differs = found != expected
    if differs.any():
        differs &= ~(np.isnan(found) & np.isnan(expected))
        rows = np.nonzero(differs)[0]
        if len(rows):
            raise VerificationError(f"{feature.name} differs in frame {first_frame + rows[0]}")


def _stored_samples(chunk: FrameChunk, name: str) -> NativeSamples | None:
    """Return a channel's samples as stored, or else from its windows; None if it has neither."""
    if name in chunk.samples:
        return chunk.samples[name]
    values_name, times_name, _, count_name = window_names(name)
    if not {values_name, times_name, count_name} <= chunk.values.keys():
        return None
    time_ns = chunk.values[times_name]
    is_sample = np.arange(time_ns.shape[1]) < chunk.values[count_name][:, None]
    return NativeSamples(time_ns[is_sample], chunk.values[values_name][is_sample])


def _compare_checksums(task: EpisodeTask, checksums: Mapping[str, Checksum]) -> None:
    """Compare the samples of each channel that has windows, or whose samples were stored."""
    for name, stream in task.layout.streams.items():
        if not stream.window and name not in checksums:
            continue
        tally = task.episode.tallies[name]
        found = checksums.get(name, empty_checksum())
        if not np.array_equal(found, tally.checksum):
            found_count = found[0]
            fault = "other samples" if found_count == tally.count else f"{found_count} samples"
            raise VerificationError(f"'{name}' has {fault}, where the bag has {tally.count}")


class _ThumbnailPair(NamedTuple):
    """One frame's image, as the dataset has it and as the bag has it."""

    found: _Thumbnail
    expected: _Thumbnail


class _ImageVerifier:
    """Compares one feature's images with the bag's, through an episode of ``length`` frames.

    Attributes:
        feature: The feature.
        repeated: How many frames so far have the image of the frame before.
        distinct: How many images so far are in some frame.
    """

    def __init__(self, feature: Feature, length: int) -> None:
        height, width, _ = feature.shape
        is_small = height * width <= _SMALL_PIXELS and not feature.resized
        self._stride = 1 if is_small else _STRIDE_FRAMES
        self._length = length
        self._frame = -1
        self._last_picture: Picture | None = None
        self._last_pair: _ThumbnailPair | None = None  # Only if the frame before was compared.
        self.feature = feature
        self.repeated = 0
        self.distinct = 0

    def compare(self, written: FrameChunk, expected: Mapping[str, Any]) -> Mask:
        """Check the next frames' images.

        Args:
            written: The frames as the dataset has them.
            expected: Their features as made from the bag, with the pictures not decoded.

        Returns:
            The mask that the dataset should have: the expected one, less the damaged images.
        """
        mask_name = valid_name(self.feature.channel)
        found_images = _written_values(written, self.feature)
        found_valid = written.values[mask_name]
        pictures: Sequence[Picture | None] = expected[self.feature.name]
        valid: Mask = expected[mask_name].copy()
        for row, picture in enumerate(pictures):
            self._advance(picture)
            last_pair = self._last_pair
            self._last_pair = None
            # A frame that only the dataset masks is decoded too, to see that it is really damaged.
            if valid[row] and (self._is_sampled() or not found_valid[row]):
                pixels = feature_pixels(picture, self.feature)
                if pixels is None:
                    valid[row] = False
                else:
                    self._compare_image(found_images[row], pixels, last_pair)
        return valid

    def _advance(self, picture: Picture | None) -> None:
        """Go on to the next frame, which shows ``picture``."""
        self._frame += 1
        if picture is not None:
            if picture is self._last_picture:
                self.repeated += 1
            else:
                self.distinct += 1
        self._last_picture = picture

    def _is_sampled(self) -> bool:
        return self._frame % self._stride < _RUN_FRAMES or self._frame == self._length - 1

    def _compare_image(self, found: Any, expected: Any, last_pair: _ThumbnailPair | None) -> None:
        where = f"{self.feature.name} in frame {self._frame}"
        if found.shape != expected.shape:
            raise VerificationError(f"{where} has the shape {found.shape}")
        if self.feature.role == "depth":  # Every format holds depth without loss.
            if not np.array_equal(found, expected, equal_nan=True):
                raise VerificationError(f"{where} is not the bag's depth image")
            return
        pair = _ThumbnailPair(_thumbnail(found), _thumbnail(expected))
        self._last_pair = pair
        if last_pair and (_shows_neighbour(pair, last_pair) or _shows_neighbour(last_pair, pair)):
            raise VerificationError(f"{where} is out of step with the other features")
        if _mean_difference(pair.found, pair.expected) > _WRONG_LEVELS:
            raise VerificationError(f"{where} is not the bag's image")


def look_alike(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    """Tell whether two RGB pictures have one size, and differ by no more than a codec causes."""
    if one.shape != other.shape:
        return False
    return _mean_difference(_thumbnail(one), _thumbnail(other)) <= _WRONG_LEVELS


def _thumbnail(pixels: NDArray[np.uint8]) -> _Thumbnail:
    return np.asarray(Image.fromarray(pixels).reduce(_BLOCK_PIXELS), np.float32)


def _mean_difference(one: _Thumbnail, other: _Thumbnail) -> float:
    return float(np.abs(one - other).mean())


def _shows_neighbour(frame: _ThumbnailPair, neighbour: _ThumbnailPair) -> bool:
    """Tell whether a frame is plainly more like its neighbour's image than like its own."""
    from_own = _mean_difference(frame.found, frame.expected)
    from_neighbour = _mean_difference(frame.found, neighbour.expected)
    return from_own > _OUT_OF_STEP_RATIO * from_neighbour + _TELLING_LEVELS
