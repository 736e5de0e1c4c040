"""Slip, from a pattern of pressure that moves over a pad.

A stuck contact can scale its pattern and tilt it. A sliding one also moves it, so that some taxels
rise while others fall. With d the change of the normal plane since a reference,

    moved = sqrt(2) * min(|d where it rose|, |d where it fell|)

That is the length of d if pressure only went from some taxels to others, and 0 if all rose or all
fell. A slip is a move of a quarter of the pattern. `PatternSlipWatcher` looks for that during a
contact. `SlideOffWatcher` looks back for it from the release of a pad that started in contact.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats
from contact_rig_events.detector import Cue
from contact_rig_events.detectors.pad import PadLayout
from contact_rig_events.signals.baseline import TrackedSignal
from contact_rig_events.signals.numerics import length, lengths, mean
from contact_rig_events.signals.tracker import SlipWatcher
from contact_rig_events.tuning import taxels as tuning


class _PatternChange(NamedTuple):
    """How the pattern differed from its reference at one hop.

    Attributes:
        time_ns: The time of the hop.
        moved: How much of the pattern had moved, in the sensor's unit.
        change: (taxels,) the pattern, scaled to the reference's load, less the reference.
    """

    time_ns: int
    moved: float
    change: Floats


class PatternSlipWatcher(SlipWatcher):
    """Compares the pattern with a reference, 20 times a second, after removing scale and tilt.

    With no baseline, the pattern's size is unknown. The move must then exceed what the change of
    shear can have strained. The reference is renewed whenever the pattern is calm, or the grip
    changes much.
    """

    def __init__(
        self, pad: PadLayout, signal: TrackedSignal, first_row: int, has_baseline: bool
    ) -> None:
        super().__init__(signal, first_row, has_baseline)
        self._pad = pad
        self._hop_samples = signal.setup.count(*tuning.PATTERN_HOP)
        self._window_samples = signal.setup.count(*tuning.PATTERN_WINDOW)
        # A grasp that was there from the start has already seated.
        first_hops = tuning.SEATING_HOPS if has_baseline else 1
        self._next_hop_end = first_row + self._hop_samples * first_hops
        self._reference: Floats | None = None
        self._reference_tilts: Floats | None = None
        self._changes: deque[_PatternChange] = deque(maxlen=tuning.KEPT_HOPS)
        self._largest_shear_change = 0.0
        self._hops_over_limit = 0
        self._is_sliding = False

    def scan(self, start: int, stop: int) -> list[Cue]:
        """Return the slips and sticks that the hops which end by the row ``stop`` decide."""
        cues: list[Cue] = []
        while self._next_hop_end <= stop:
            end = self._next_hop_end
            row = mean(self.signal.departures(end - self._window_samples, end))
            cues += self._on_hop(self.signal.history.time_ns(end - 1), row)
            self._next_hop_end += self._hop_samples
        return cues

    def _on_hop(self, now_ns: int, row: Floats) -> list[Cue]:
        """Compare one hop's (D,) mean departure with the reference."""
        reference = self._reference
        if reference is None:
            return self._renew_reference(now_ns, row)
        # The last column is the summed load.
        scale = row[-1] / (reference[-1] or math.inf) if self.has_baseline else 1.0
        if not 1 / tuning.GRIP_CHANGE_RATIO < scale < tuning.GRIP_CHANGE_RATIO:
            return self._renew_reference(now_ns, row)

        pattern = reference[: self._pad.taxel_count]
        change = row[: self._pad.taxel_count] / scale - pattern
        limit = self._slip_limit(row, reference)
        moved = 0.0
        if length(change) > limit / tuning.NEGLIGIBLE_CHANGE_RATIO:
            moved = self._moved(change, pattern)
        self._changes.append(_PatternChange(now_ns, moved, change))
        self._hops_over_limit = self._hops_over_limit + 1 if moved > limit else 0

        if self._hops_over_limit >= tuning.MOVED_HOPS and not self._is_sliding:
            self._is_sliding = True
            return [self._make_slip(now_ns, moved, limit)]
        if len(self._changes) > tuning.CALM_HOPS:
            earlier = self._changes[-tuning.CALM_HOPS]
            if length(change - earlier.change) < tuning.CALM_SHARE * limit:
                return self._renew_reference(now_ns, row, calm_since_ns=earlier.time_ns)
        return []

    def _slip_limit(self, row: Floats, reference: Floats) -> float:
        """Return how much of the pattern must move for a slip, in the sensor's unit."""
        taxel_count = self._pad.taxel_count
        noise = self.signal.baseline.noise
        if self.has_baseline:
            from_load = tuning.MOVED_PATTERN_SHARE * length(reference[:taxel_count])
            sigmas = tuning.MOVED_PATTERN_SIGMAS
        else:
            # The shear has two planes, and is compared with the one of normal force.
            shear_change = length((row - reference)[taxel_count:-1]) / math.sqrt(2)
            self._largest_shear_change = max(self._largest_shear_change, shear_change)
            from_load = tuning.MOVED_PER_SHEAR_RATIO * self._largest_shear_change
            sigmas = tuning.NO_BASELINE_SIGMAS
            if not self._pad.has_shear:
                sigmas = tuning.NO_BASELINE_NO_SHEAR_SIGMAS
        return max(from_load, sigmas * noise) / self.signal.setup.settings.sensitivity

    def _moved(self, change: Floats, pattern: Floats) -> float:
        """Return how much of the (taxels,) ``change`` is a move, and no tilt of ``pattern``."""
        if self._reference_tilts is None:
            weights = np.abs(pattern) if self.has_baseline else np.ones(len(pattern))
            self._reference_tilts = self._tilt_basis(weights)
        tilts = self._reference_tilts
        untilted = change - tilts @ (change @ tilts)
        rose = length(np.maximum(untilted, 0))
        fell = length(np.minimum(untilted, 0))
        return math.sqrt(2) * min(rose, fell)

    def _tilt_basis(self, weights: Floats) -> Floats:
        """Return (taxels, 2 or fewer) orthonormal changes by which a moment tilts a pattern."""
        if not self._pad.has_shear:
            # A tilt may then be all that a slide shows of itself, so none is removed.
            return np.zeros((len(weights), 0))
        positions = self._pad.positions
        from_centre = positions - weights @ positions / weights.sum()
        basis, sizes, _ = np.linalg.svd(weights[:, None] * from_centre, full_matrices=False)
        return np.asarray(basis[:, sizes > tuning.TILT_SINGULAR_SHARE * sizes[0]])

    def _make_slip(self, now_ns: int, moved: float, limit: float) -> Cue:
        small = tuning.MOVE_START_SHARE * moved
        began_ns = max((hop.time_ns for hop in self._changes if hop.moved < small), default=now_ns)
        spread_ns = abs(now_ns - began_ns)
        return Cue("slip", began_ns, now_ns, moved / limit, spread_ns, {"moved": moved})

    def _renew_reference(
        self, now_ns: int, row: Floats, calm_since_ns: int | None = None
    ) -> list[Cue]:
        """Take ``row`` for the reference, and return the stick if that ends a slip."""
        cues = [Cue("stick", calm_since_ns or now_ns, now_ns)] if self._is_sliding else []
        self._reference = row
        self._reference_tilts = None
        self._is_sliding = False
        self._hops_over_limit = 0
        self._changes.clear()
        self._changes.append(_PatternChange(now_ns, 0.0, np.zeros(self._pad.taxel_count)))
        return cues


class SlideOffWatcher(SlipWatcher):
    """Tells whether an object slid off a pad that started in contact, or was let go.

    An opening grip lowers every taxel, whereas an object that slides off first loads the taxels at
    the edge. Only the release shows how large the pattern was, so this looks back from there.
    """

    def __init__(
        self, pad: PadLayout, signal: TrackedSignal, first_row: int, has_baseline: bool
    ) -> None:
        super().__init__(signal, first_row, has_baseline)
        self._taxel_count = pad.taxel_count

    def on_release(self, end: int, release: Cue) -> list[Cue]:
        """Return a slip, if enough of the pattern moved shortly before ``release``."""
        if self.has_baseline:
            return []
        signal = self.signal
        count = signal.setup.count
        start = max(end - count(*tuning.SLIDE_OFF_LOOK_BACK), self.first_row)
        rows = signal.departures(start, end)[:, : self._taxel_count]
        pattern = mean(rows[: count(*tuning.SLIDE_OFF_REFERENCE)])
        changes = rows - pattern
        rose = lengths(np.maximum(changes, 0))
        fell = lengths(np.minimum(changes, 0))
        moved = math.sqrt(2) * np.minimum(rose, fell)
        # A move must show in two samples running, so that one corrupt sample is none.
        moved = np.minimum(moved[1:], moved[:-1])
        most_moved = float(moved.max())
        limit = max(
            tuning.MOVED_PATTERN_SHARE * length(pattern),
            tuning.MOVED_PATTERN_SIGMAS * signal.baseline.noise,
        )
        strength = most_moved * signal.setup.settings.sensitivity / limit
        if strength <= 1:
            return []
        was_small = moved[: moved.argmax()] < tuning.MOVE_START_SHARE * most_moved
        began_ns = signal.history.time_ns(start + int(np.flatnonzero(was_small).max(initial=0)))
        spread_ns = abs(release.detected_ns - began_ns)
        evidence = {"moved": most_moved}
        return [Cue("slip", began_ns, release.detected_ns, strength, spread_ns, evidence)]
