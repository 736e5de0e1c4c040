"""Says which samples of one timeline make its value at a frame's time, and whether it has one.

A *timeline* is a channel's sample times, or one joint's. Its gaps are found in the survey of the
whole bag, by the code that also judges live frames. Frames are later made a chunk at a time, with
few samples in hand, and these rules give the same answer however many those are.

In the methods below, ``sample_ns`` has (M,) sample times in order, at least one, and ``frame_ns``
has the (N,) times at which a value is wanted.
"""

from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Mask, Times
from contact_rig.spans import covered, spans_of
from contact_rig.units import SECOND
from contact_rig_data.export.survey.samples import Indices
from contact_rig_sync.validity.coverage import Coverage, merge_nonempty_spans

# A sample further ahead than this is not read for a frame, which then holds the one before. That
# bounds what is kept in memory. Chosen by judgement.
_FURTHEST_AHEAD_NS = 2 * SECOND


class SampleBracket(NamedTuple):
    """For each of N frames, the samples on either side. They are the same where none is blended.

    Attributes:
        before: The index of the last sample up to the frame's time; or else of the first sample.
        after: The index of the sample to blend it with.
        weight: The weight of ``after``, from 0 to 1.
        valid: Whether the frame lies on a sample or between two, and not in a gap.
    """

    before: Indices
    after: Indices
    weight: Floats
    valid: Mask


class GapRules:
    """Where one timeline has a value.

    Args:
        coverage: Its gaps in the whole bag. Without it, there is a value only right on a sample.

    Attributes:
        reach_ns: No sample further ahead than this bears on a frame.
    """

    def __init__(self, coverage: Coverage | None = None) -> None:
        self._gaps = spans_of(())
        self._uncovered = spans_of(())
        self._bridged_ns = 0
        if coverage:
            # A gap starts at the time of a good sample, which is itself not in the gap.
            gaps = spans_of((gap.start_ns + 1, gap.end_ns) for gap in coverage.gaps)
            self._gaps = merge_nonempty_spans(gaps)
            self._uncovered = coverage.uncovered
            self._bridged_ns = coverage.bridged_ns
        self.reach_ns = min(_FURTHEST_AHEAD_NS, self._bridged_ns + 1)

    def __repr__(self) -> str:
        """Show all that decides its answers, since it is part of the name of a finished part."""
        return f"GapRules({self._gaps.tolist()}, {self._uncovered.tolist()}, {self._bridged_ns})"

    def bracket(self, sample_ns: Times, frame_ns: Times) -> SampleBracket:
        """For a measurement: return the two samples to interpolate between at each frame."""
        before, following, has_following = self._neighbours(sample_ns, frame_ns)
        age_ns = frame_ns - sample_ns[before]
        step_ns = sample_ns[following] - sample_ns[before]
        valid = self._has_value(frame_ns, age_ns)
        blended = valid & has_following & (age_ns > 0) & ~covered(frame_ns, self._gaps)
        weight = np.where(blended, age_ns / np.maximum(step_ns, 1), 0.0)
        return SampleBracket(before, np.where(blended, following, before), weight, valid)

    def nearest(self, sample_ns: Times, frame_ns: Times) -> tuple[Indices, Mask]:
        """For images: return the index of each frame's nearest sample, and whether it is valid."""
        before, following, has_following = self._neighbours(sample_ns, frame_ns)
        is_nearer = sample_ns[following] - frame_ns < np.abs(frame_ns - sample_ns[before])
        nearest = np.where(has_following & is_nearer, following, before)
        return nearest, self._has_value(frame_ns, np.abs(sample_ns[nearest] - frame_ns))

    def is_fresh(self, sample_ns: Times, frame_ns: Times) -> Mask:
        """For a steady stream of commands: return at which frames the next is not yet overdue."""
        before, _, _ = self._neighbours(sample_ns, frame_ns)
        return self._has_value(frame_ns, frame_ns - sample_ns[before])

    def _neighbours(self, sample_ns: Times, frame_ns: Times) -> tuple[Indices, Indices, Mask]:
        """Return each frame's last sample and next sample, and whether a next one is in reach."""
        passed = sample_ns.searchsorted(frame_ns, "right")
        following = np.minimum(passed, len(sample_ns) - 1)
        is_in_reach = sample_ns[following] - frame_ns <= self.reach_ns
        has_following = (passed < len(sample_ns)) & is_in_reach
        return np.maximum(passed - 1, 0), following, has_following

    def _has_value(self, frame_ns: Times, age_ns: Times) -> Mask:
        """Return which frames are valid, given the age of the sample that each rests on."""
        is_recent = (age_ns >= 0) & (age_ns <= self._bridged_ns)
        return np.asarray(is_recent & ~covered(frame_ns, self._uncovered))
