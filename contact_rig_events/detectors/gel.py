"""Touch and slip in the images of an optical tactile sensor, with or without markers.

The signal is a coarse copy of the image, with each colour divided by its own mean. That removes
exposure, white balance and most of a codec's ripple. The *imprint* is that signal less its
baseline, and touch is an imprint beyond the threshold.

A firmer grip scales the imprint, whereas a slide changes its shape. So a slip is an imprint that
has turned, as a vector, from the one that the object made when it was seated.
"""

import math
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import MalformedError
from contact_rig.rig import kinds_where
from contact_rig.samples import Floats, Samples
from contact_rig_events.detector import Cue, Detector, Setup
from contact_rig_events.detectors.pad import PadLayout
from contact_rig_events.signals.baseline import SensorTraits, TrackedSignal
from contact_rig_events.signals.numerics import cosine, length
from contact_rig_events.signals.tracker import ContactTracker, SlipWatcher
from contact_rig_events.tuning import gel as tuning

# The shape of the coarse image. A row of the signal is that image, flattened.
_COARSE_SHAPE = (*tuning.GRID_CELLS, 3)

# A fall is judged on four frames: whole, fading, gone, and the newest, which confirms it.
_FALL_FRAMES = 4

# The sensors at the hand that measure force, and so tell a dropped object better than a gel does.
_KINDS_THAT_FEEL_A_DROP = kinds_where(
    lambda spec: spec.is_touch and not (spec.is_image or spec.per_joint)
)


class GelDetector(Detector):
    """Finds onsets, releases and slips in a gel's images, and reads the imprint's size and centre.

    The first frames are skipped. A camera's driver begins with old ones from its queue, and its
    exposure is still settling.
    """

    kinds = ("tactile_image",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        traits = SensorTraits(
            floor=tuning.FLOOR_SHARE,
            threshold_sigmas=tuning.THRESHOLD_SIGMAS,
            dwell_s=tuning.DWELL_S,
            friction_remainder=tuning.FRICTION_REMAINDER_SHARE,
            settle_s=tuning.SETTLE_S,
            toe_share=tuning.TOE_SHARE,
            drift_thresholds_per_s=tuning.DRIFT_THRESHOLDS_PER_S,
            warm_up_samples=tuning.WARM_UP_FRAMES,
            rest_share=tuning.REST_SHARE,
            min_gap_s=tuning.MIN_GAP_S,
            is_unloading=_makes_smoother,
        )
        self._tracker = ContactTracker(setup, traits, self._measure, [ImprintSlipWatcher])
        self._pad = PadLayout(tuning.GRID_CELLS, plane_count=1)
        self._frame_count = 0

    def push(self, samples: Samples) -> list[Cue]:
        """Take the next frames, and return the cues that they decide."""
        cues: list[Cue] = []
        for index, picture in enumerate(samples.payloads):
            self._frame_count += 1
            if self._frame_count <= tuning.STALE_FRAMES:
                continue
            row = _relative_brightness(picture)
            if row is not None:
                cues += self._tracker.push(samples.time_ns[index : index + 1], row[None])
        return cues

    def finish(self) -> list[Cue]:
        """Return the cues that the end of the data decides."""
        return self._tracker.finish()

    def _measure(self, imprint: Floats) -> dict[str, float]:
        """Return a reading. Its load is the imprint's size, from 0 to about 1, and is no force."""
        cell_energies = np.square(imprint).reshape(-1, 3).sum(axis=1)
        size = round(float(cell_energies.sum()) ** 0.5, tuning.READING_DECIMALS)
        return self._pad.measure(cell_energies) | {"load": size}


class ImprintSlipWatcher(SlipWatcher):
    """Finds slips in a gel's imprint. It needs a baseline, without which no imprint is known.

    The imprint must have turned by 45 degrees both as it is and when it is blurred, which hides
    markers that only shear. It is the median of several frames, so neither shaking nor a torn frame
    counts.

    An object can also fall out between two frames. So an imprint that vanishes at once, with no
    jolt of a set-down before it, is a slip of low confidence. That guess is left to a force sensor
    if the hand has one.
    """

    def __init__(self, signal: TrackedSignal, first_row: int, has_baseline: bool) -> None:
        super().__init__(signal, first_row, has_baseline)
        count = signal.setup.count
        # An odd number, so that each median is one frame's value.
        self._median_frames = count(*tuning.MEDIAN_WINDOW) // 2 * 2 + 1
        self._change_frames = count(*tuning.CHANGE_WINDOW)
        self._seated_row = first_row + count(tuning.SEATING_S, self._median_frames)
        self._reports_falls = not signal.setup.beside(*_KINDS_THAT_FEEL_A_DROP)
        self._reference: Floats | None = None
        # For each recent frame, how far the image has changed over the change window.
        self._changes: deque[float] = deque(
            maxlen=tuning.USUAL_CHANGE_WINDOWS * self._change_frames
        )
        self._is_sliding = False
        self._last_unturned_row = first_row
        self._last_sliding_row = first_row

    def scan(self, start: int, stop: int) -> list[Cue]:
        """Return the slips and sticks that the frames from ``start`` up to ``stop`` decide."""
        if not self.has_baseline:
            return []
        cues = []
        for end in range(max(start + 1, self._seated_row), stop + 1):
            if cue := self._on_frame(end):
                cues.append(cue)
        return cues

    def _on_frame(self, end: int) -> Cue | None:
        """Return the cue that the frame before the row ``end`` decides, if there is one."""
        frame_count = max(self._change_frames, self._median_frames, _FALL_FRAMES + 1)
        frames = self.signal.departures(end - frame_count, end)
        self._changes.append(length(frames[-1] - frames[-self._change_frames]))
        if length(frames[-1]) < self.signal.baseline.threshold:
            return None if self._is_sliding else self._find_fall(end, frames)
        imprint = np.median(frames[-self._median_frames :], axis=0)
        if self._is_sliding:
            earlier_imprint = np.median(frames[: tuning.CHANGE_START_FRAMES], axis=0)
            return self._find_stick(end, imprint, length(imprint - earlier_imprint))
        return self._find_turn(end, imprint)

    def _find_turn(self, end: int, imprint: Floats) -> Cue | None:
        """Return a slip if ``imprint`` has turned far enough from the reference."""
        threshold = self.signal.baseline.threshold
        reference = self._reference
        size = length(imprint)
        if reference is None or size / length(reference) <= 1 / tuning.GRIP_CHANGE_RATIO:
            self._reference = imprint if size > threshold else None
            self._last_unturned_row = end
            return None
        sine = min(_sine(imprint, reference), _sine(_blur(imprint), _blur(reference)))
        moved = sine * size
        limit = max(tuning.SLIP_SINE * size / self.signal.setup.settings.sensitivity, threshold)
        if moved < tuning.TURN_START_SHARE * limit:
            self._last_unturned_row = end
        if moved < limit:
            return None
        # The median lags by half of its frames.
        began_row = max(
            self._last_unturned_row - self._median_frames // 2,
            end - tuning.MAX_BACKDATING_WINDOWS * self._change_frames,
        )
        return self._begin_slip(began_row, end, moved / limit)

    def _find_fall(self, end: int, frames: Floats) -> Cue | None:
        """Return a slip if ``frames`` end in a fall, and then two frames with no imprint."""
        if not self._reports_falls or self._reference is None:
            return None
        if len(self._changes) < self._change_frames + tuning.FALL_MIN_HOLD_FRAMES:
            return None
        whole, fading, gone, _ = frames[-_FALL_FRAMES:]
        reference_size = length(self._reference)
        was_whole = length(whole) >= tuning.FALL_BEFORE_SHARE * reference_size
        has_just_gone = length(gone) < self.signal.baseline.threshold < length(fading)
        left_no_trace = gone @ self._reference < tuning.FALL_AFTER_SHARE * reference_size**2
        if not (was_whole and has_just_gone and left_no_trace) or self._was_set_down():
            return None
        fading_row = end - _FALL_FRAMES + 1
        return self._begin_slip(fading_row, end, tuning.FALL_STRENGTH)

    def _was_set_down(self) -> bool:
        """Return whether the imprint took an unusual step that lasted, just before it went."""
        changes = np.array(self._changes)[:-_FALL_FRAMES]
        usual = max(
            float(np.percentile(changes, tuning.USUAL_CHANGE_PERCENTILE)),
            tuning.MIN_USUAL_CHANGE_SHARE * self.signal.baseline.threshold,
        )
        recent = changes[-math.ceil(tuning.SET_DOWN_WINDOWS * self._change_frames) :]
        is_large = recent > tuning.SET_DOWN_CHANGE_RATIO * usual
        if is_large[-tuning.SET_DOWN_LAST_FRAMES :].all():
            return True
        # A step shows as a change for a whole change window. Half of one in a row will do.
        lasting = self._change_frames // 2
        return bool(np.convolve(is_large, np.ones(lasting)).max() >= lasting)

    def _begin_slip(self, began_row: int, end: int, strength: float) -> Cue:
        self._is_sliding = True
        self._last_sliding_row = end
        began_ns = self.signal.history.time_ns(began_row)
        now_ns = self.signal.history.time_ns(end - 1)
        return Cue("slip", began_ns, now_ns, strength, abs(now_ns - began_ns))

    def _find_stick(self, end: int, imprint: Floats, change: float) -> Cue | None:
        """Return the end of the slip, once the imprint's ``change`` has stayed small."""
        threshold = self.signal.baseline.threshold
        if change > max(tuning.SLIDING_CHANGE_SHARE * length(imprint), threshold):
            self._last_sliding_row = end
        if end - self._last_sliding_row < self._change_frames:
            return None
        self._is_sliding = False
        self._reference = imprint
        self._last_unturned_row = end
        history = self.signal.history
        stuck_ns = history.time_ns(self._last_sliding_row - self._change_frames // 2)
        return Cue("stick", stuck_ns, history.time_ns(end - 1))


def _relative_brightness(picture: Picture) -> Floats | None:
    """Return a frame as one row of the signal, or None if it is damaged or black.

    The row is scaled so that its length is the root mean square of the relative brightness.
    """
    try:
        pixels = picture.pixels()
    except MalformedError:
        return None
    if not pixels.size:
        return None
    # Grey is repeated as three colours, and an alpha plane is dropped.
    cells = np.broadcast_to(_shrink(pixels)[..., :3], _COARSE_SHAPE).reshape(-1, 3)
    colour_means = cells.mean(axis=0)
    brightest = colour_means.max()
    if not tuning.BLACK_LEVEL < brightest < np.inf:
        return None
    relative = cells / np.maximum(colour_means, tuning.DIM_COLOUR_SHARE * brightest)
    return np.asarray(relative / cells.size**0.5).ravel()


def _shrink(pixels: NDArray[Any]) -> Floats:
    """Return (H, W) or (H, W, C) pixels of any type on the coarse grid, as (rows, columns, C)."""
    # Pillow is slow to import, and most rigs have no gel.
    from PIL import Image

    if pixels.dtype == np.uint8:
        planes = [pixels]
    elif pixels.ndim == 2:
        planes = [pixels.astype(np.float32)]
    else:
        # Pillow takes several colours at once only in 8 bits.
        planes = [plane.astype(np.float32) for plane in pixels.transpose(2, 0, 1)]
    row_count, column_count = tuning.GRID_CELLS
    shrunk = []
    for plane in planes:
        image = Image.fromarray(plane).resize(
            (column_count, row_count),
            Image.Resampling.BILINEAR,
            reducing_gap=tuning.REDUCING_GAP_RATIO,
        )
        shrunk.append(np.asarray(image, np.float64))
    return np.dstack(shrunk)


def _blur(row: Floats) -> Floats:
    """Return a row of the signal with each colour blurred."""
    # SciPy is slow to import, and most rigs have no gel.
    from scipy.ndimage import gaussian_filter

    sigmas = (tuning.BLUR_CELLS, tuning.BLUR_CELLS, 0)
    return np.asarray(gaussian_filter(row.reshape(_COARSE_SHAPE), sigmas)).ravel()


def _makes_smoother(change: Floats, loaded: Floats) -> bool:
    """Return whether ``change`` takes an imprint away. One that moves leaves the image as rough."""
    removed = _roughness(loaded) - _roughness(loaded + change)
    return removed > tuning.UNLOADING_ROUGHNESS_SHARE * _roughness(change)


def _roughness(row: Floats) -> float:
    """Return the sum of the squared differences between neighbouring cells."""
    cells = row.reshape(_COARSE_SHAPE)
    return float(np.square(np.diff(cells, axis=0)).sum() + np.square(np.diff(cells, axis=1)).sum())


def _sine(one: Floats, other: Floats) -> float:
    """Return the sine of the angle between two vectors, or 1 beyond a right angle."""
    alignment = max(cosine(one, other), 0.0)
    return float(max(1 - alignment**2, 0.0) ** 0.5)
