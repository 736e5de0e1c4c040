"""Thins a channel to 20 Hz, so that hours of it fit in memory.

Time is divided into steps of 50 ms, and the first sample of each step is kept. That is enough for a
measured motion. A command may also change just once and then rest, and the exact time and value of
that change matter. So a command also keeps each change that begins or ends a rest.
"""

from dataclasses import replace

import numpy as np

from contact_rig.rig import Channel
from contact_rig.samples import EMPTY, Mask, Samples, concatenate, widen
from contact_rig.units import MILLISECOND

# Judgement: one sample is kept in each step of this length. That shows any motion of an arm or a
# gripper. A command rests if it does not change for a whole step.
_STEP_NS = 50 * MILLISECOND
# Stands for the latest step of a column that has had no value yet.
_NO_STEP = np.iinfo(np.int64).min


class ThinnedTrace:
    """Takes one channel's blocks in order, and keeps a thinned copy of them.

    Of a measured channel it keeps only the columns that say where something is. Of a command it
    keeps all columns. The size of the blocks does not change the result.
    """

    def __init__(self, channel: Channel) -> None:
        self._spec = channel.spec
        self._kept: list[Samples] = []
        self._joined: Samples | None = None  # What ``samples`` last returned, until a new block.
        self._latest_step_of_column: dict[int, int] = {}
        self._last_values = np.empty((1, 0))
        # A command's latest change. Only the next change shows whether a rest follows it.
        self._last_change = EMPTY
        self._last_change_is_kept = True

    def push(self, samples: Samples) -> None:
        """Add the channel's next block."""
        if not len(samples):
            return
        self._joined = None
        if self._spec.is_command:
            keep = self._first_in_each_step(samples)
            self._keep_changes_beside_rests(samples, keep)
        else:
            samples = self._only_positions(samples)
            keep = self._first_in_each_step(samples)
        if keep.any():
            self._kept.append(samples[keep])

    def samples(self) -> Samples:
        """Return what is kept so far, in order of time."""
        if self._joined is None:
            parts = list(self._kept)
            if not self._last_change_is_kept:
                parts.append(self._last_change)
            # Columns may appear late, and ``concatenate`` needs the widest block last.
            joined = concatenate(sorted(parts, key=lambda part: len(part.columns)))
            self._joined = joined[np.lexsort((joined.receive_ns, joined.time_ns))]
        return self._joined

    def _only_positions(self, samples: Samples) -> Samples:
        groups = self._spec.latency.motion if self._spec.latency else ()
        indices = [i for i, name in enumerate(samples.columns) if name.partition(".")[0] in groups]
        columns = tuple(samples.columns[i] for i in indices)
        return replace(samples, values=samples.values[:, indices], columns=columns)

    def _first_in_each_step(self, samples: Samples) -> Mask:
        """Return (N,) whether a sample holds some column's first value in a step.

        Each column is taken by itself, since publishers of different joints may share a topic.
        """
        steps = samples.time_ns // _STEP_NS
        is_known = np.isfinite(samples.values)
        keep = np.zeros(len(samples), bool)
        # Most columns have values in the same rows, so the work is done once for each pattern.
        last_step_of_pattern: dict[tuple[bytes, int], int] = {}
        for column in range(is_known.shape[1]):
            step_before = self._latest_step_of_column.get(column, _NO_STEP)
            pattern = (is_known[:, column].tobytes(), step_before)
            if pattern not in last_step_of_pattern:
                rows = np.flatnonzero(is_known[:, column])
                own_steps = np.r_[step_before, steps[rows]]
                starts_a_step = own_steps[1:] != own_steps[:-1]
                keep[rows[starts_a_step]] = True
                last_step_of_pattern[pattern] = int(own_steps[-1])
            self._latest_step_of_column[column] = last_step_of_pattern[pattern]
        return keep

    def _keep_changes_beside_rests(self, samples: Samples, keep: Mask) -> None:
        """Mark in ``keep`` each change of a command that comes just before or just after a rest."""
        values = samples.values
        previous = np.vstack([widen(self._last_values, values.shape[1]), values[:-1]])
        self._last_values = values[-1:].copy()
        change_rows = np.flatnonzero(((values != previous) & np.isfinite(values)).any(axis=1))
        if not len(change_rows):
            return

        change_ns = samples.time_ns[change_rows]
        # The very first change counts as one that ends a rest.
        earlier_ns = self._last_change.time_ns if self._last_change else change_ns[:1] - _STEP_NS
        ends_a_rest = np.diff(change_ns, prepend=earlier_ns) >= _STEP_NS
        if ends_a_rest[0] and not self._last_change_is_kept:
            self._kept.append(self._last_change)
        begins_a_rest = ends_a_rest[1:]
        keep[change_rows[ends_a_rest]] = True
        keep[change_rows[:-1][begins_a_rest]] = True
        self._last_change = samples[change_rows[-1:]]
        self._last_change_is_kept = bool(keep[change_rows[-1]])
