"""Touch and slip on a taxel array, in any unit.

Touch is a departure of the whole array from its baseline. As the unit is unknown, there is no
floor, and the threshold rests on the noise. A coarsely quantised pad may show no noise while it is
still, so the noise of its rounding is worked out from its values.

Up to three watchers look for slip during a contact, and the pad slides while any of them says so.
"""

from functools import partial

import numpy as np

from contact_rig.samples import Floats, Samples
from contact_rig_events.detector import Cue, Detector, Setup
from contact_rig_events.detectors.friction_slip import FrictionSlipWatcher
from contact_rig_events.detectors.pad import PadLayout
from contact_rig_events.detectors.pattern_slip import PatternSlipWatcher, SlideOffWatcher
from contact_rig_events.signals.baseline import SensorTraits
from contact_rig_events.signals.intake import ColumnIntake
from contact_rig_events.signals.tracker import ContactTracker, WatcherFactory
from contact_rig_events.tuning import taxels as tuning


class TaxelDetector(Detector):
    """Finds onsets, releases and slips on a taxel array, and reads its load and centre."""

    kinds = ("tactile",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._intake = ColumnIntake("normal", "shear_x", "shear_y")
        # Both are made at the first valid sample, which shows the pad's shape.
        self._pad: PadLayout | None = None
        self._tracker: ContactTracker | None = None
        self._has_read_only_zeros = False
        self._sliding_watchers = 0

    def push(self, samples: Samples) -> list[Cue]:
        """Take the pad's next samples, and return the cues that they decide."""
        times_ns, planes = self._intake.push(samples)
        if not len(times_ns):
            return []
        if self._pad is None or self._tracker is None:
            taxel_count = sum(name.startswith("normal.") for name in self._intake.columns)
            self._pad = PadLayout(samples.grid or (1, taxel_count), planes.shape[1] // taxel_count)
            self._tracker = self._make_tracker(self._pad, taxel_count)
            self._tracker.assume_noise(_quantisation_noise(planes[0]))
            self._has_read_only_zeros = not planes[0].any()
        cues: list[Cue] = []
        if self._has_read_only_zeros and planes.any():
            # Only the first other reading shows whether this pad gives whole counts.
            self._has_read_only_zeros = False
            first = int(planes.any(axis=1).argmax())
            cues += self._tracker.push(times_ns[:first], self._pad.append_sum(planes[:first]))
            self._tracker.assume_noise(_flicker_noise(planes[first]))
            times_ns = times_ns[first:]
            planes = planes[first:]
        cues += self._tracker.push(times_ns, self._pad.append_sum(planes))
        # At one time, a slip goes first, so that another watcher's stick does not split it.
        cues.sort(key=lambda cue: (cue.detected_ns, cue.kind != "slip"))
        return self._merge_slips(cues)

    def finish(self) -> list[Cue]:
        """Return the cues that the end of the data decides."""
        return self._merge_slips(self._tracker.finish()) if self._tracker else []

    def _make_tracker(self, pad: PadLayout, taxel_count: int) -> ContactTracker:
        traits = SensorTraits(
            dwell_s=tuning.DWELL_S,
            remainder_share=tuning.REMAINDER_SHARE,
            settle_s=tuning.SETTLE_S,
            creep_share=tuning.CREEP_SHARE,
            drift_thresholds_per_s=tuning.DRIFT_THRESHOLDS_PER_S,
            taxel_count=taxel_count,
            is_unloading=pad.is_unloading,
        )
        watchers: list[WatcherFactory] = []
        if pad.has_shear:
            watchers.append(partial(FrictionSlipWatcher, pad))
        if taxel_count > 1:
            watchers.append(partial(PatternSlipWatcher, pad))
            watchers.append(partial(SlideOffWatcher, pad))
        return ContactTracker(self.setup, traits, pad.measure, watchers)

    def _merge_slips(self, cues: list[Cue]) -> list[Cue]:
        """Return ``cues``, with only the first watcher's slip and the last watcher's stick."""
        merged = []
        for cue in cues:
            is_news = True
            if cue.kind == "slip":
                self._sliding_watchers += 1
                is_news = self._sliding_watchers == 1
            elif cue.kind == "stick":
                self._sliding_watchers -= 1
                is_news = self._sliding_watchers == 0
            elif cue.kind == "release":
                self._sliding_watchers = 0
            if is_news:
                merged.append(cue)
        return merged


def _quantisation_noise(row: Floats) -> float:
    """Return the length of the rounding error of a (D,) reading at rest; 0 if it shows no step."""
    return float(tuning.ROUNDING_NOISE_STEPS * len(row) ** 0.5 * _quantisation_step(row))


def _flicker_noise(row: Floats) -> float:
    """Return the noise of a pad that rests at exactly zero, from its first other (D,) row."""
    is_array_of_counts = len(row) >= tuning.FLICKER_MIN_VALUES and _is_in_counts(row)
    return tuning.FLICKER_COUNTS if is_array_of_counts else 0.0


def _quantisation_step(row: Floats) -> float:
    """Return one count, or else the largest step that divides all gaps between the values, or 0."""
    if _is_in_counts(row):
        return 1.0
    values = np.unique(row)
    if len(values) < tuning.STEP_MIN_VALUES:
        return 0.0
    gaps = np.diff(values)
    for divisor in range(1, tuning.STEP_MAX_DIVISOR + 1):
        multiples = gaps / gaps.min() * divisor
        if np.abs(multiples - multiples.round()).max() < tuning.STEP_TOLERANCE_SHARE:
            return float(gaps.min() / divisor)
    return 0.0


def _is_in_counts(row: Floats) -> bool:
    """Return whether all values are whole numbers, and not all of them zero."""
    return bool(row.any() and (row == row.round()).all())
