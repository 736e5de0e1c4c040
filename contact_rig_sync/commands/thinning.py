"""A channel thinned to 20 Hz, so that hours of it fit in memory."""

from dataclasses import replace

import numpy as np

from contact_rig.rig import Channel
from contact_rig.samples import EMPTY, Mask, Samples, concatenate, widen
from contact_rig.units import MILLISECOND

# One sample is kept in each step. That shows any motion of an arm or a gripper.
STEP_NS = 50 * MILLISECOND
_NO_STEP = np.iinfo(np.int64).min


class ThinnedTrace:
    """Takes one channel's blocks in order. Their size does not change the result.

    Of a measured channel it keeps only the columns that say where something is. Of a command it
    keeps all columns, and also every change that follows or precedes a step without change.
    """

    def __init__(self, channel: Channel) -> None:
        self._spec = channel.spec
        self._parts: list[Samples] = []
        self._latest_steps: dict[int, int] = {}
        self._last_values = np.empty((1, 0))
        self._last_change = EMPTY
        self._last_change_is_kept = True
        self._joined: Samples | None = None

    def push(self, samples: Samples) -> None:
        """Add the channel's next block."""
        if not len(samples):
            return
        self._joined = None
        if not self._spec.is_command:
            samples = self._positions(samples)
        keep = self._first_in_each_step(samples)
        if self._spec.is_command:
            self._keep_lone_changes(samples, keep)
        if keep.any():
            self._parts.append(samples[keep])

    def samples(self) -> Samples:
        """What is kept so far, in order of time."""
        if self._joined is None:
            parts = self._parts if self._last_change_is_kept else [*self._parts, self._last_change]
            joined = concatenate(sorted(parts, key=lambda part: len(part.columns)))
            self._joined = joined[np.lexsort((joined.receive_ns, joined.time_ns))]
        return self._joined

    def _positions(self, samples: Samples) -> Samples:
        groups = self._spec.latency.motion if self._spec.latency else ()
        chosen = [i for i, name in enumerate(samples.columns) if name.partition(".")[0] in groups]
        columns = tuple(samples.columns[i] for i in chosen)
        return replace(samples, values=samples.values[:, chosen], columns=columns)

    def _first_in_each_step(self, samples: Samples) -> Mask:
        """Each column's first value in each step, since publishers may take turns on a topic."""
        steps = samples.time_ns // STEP_NS
        known = np.isfinite(samples.values)
        keep = np.zeros(len(samples), bool)
        last_steps: dict[tuple[bytes, int], int] = {}
        for column in range(known.shape[1]):
            before = self._latest_steps.get(column, _NO_STEP)
            pattern = known[:, column].tobytes(), before
            if pattern not in last_steps:
                rows = np.flatnonzero(known[:, column])
                own_steps = np.r_[before, steps[rows]]
                keep[rows[own_steps[1:] != own_steps[:-1]]] = True
                last_steps[pattern] = int(own_steps[-1])
            self._latest_steps[column] = last_steps[pattern]
        return keep

    def _keep_lone_changes(self, samples: Samples, keep: Mask) -> None:
        """Mark in ``keep`` the changes that begin or end a step or more without any."""
        values = samples.values
        before = np.vstack([widen(self._last_values, values.shape[1]), values[:-1]])
        self._last_values = values[-1:].copy()
        changes = np.flatnonzero(((values != before) & np.isfinite(values)).any(axis=1))
        if not len(changes):
            return
        times = samples.time_ns[changes]
        earlier = self._last_change.time_ns if len(self._last_change) else times[:1] - STEP_NS
        after_rest = np.diff(times, prepend=earlier) >= STEP_NS
        if after_rest[0] and not self._last_change_is_kept:
            self._parts.append(self._last_change)
        keep[changes[after_rest]] = True
        keep[changes[:-1][after_rest[1:]]] = True
        self._last_change = samples[changes[-1:]]
        self._last_change_is_kept = bool(keep[changes[-1]])
