"""One channel's rows, each with the command that was in force at its time."""

import numpy as np

from contact_rig.samples import Floats, Times


class HeldCommand:
    """Pairs rows as ``Paired`` does, with a command whose silence means that it still holds.

    A lead row is ready once a later command has come, or once the lead has run on for ``wait_ns``
    without one. Before the first command the guide's row is NaN.
    """

    def __init__(self, wait_ns: int) -> None:
        self._wait_ns = wait_ns
        self._lead: list[tuple[Times, Floats]] = []
        self._times: Times = np.empty(0, np.int64)
        self._rows: Floats = np.empty((0, 0))
        self._newest_lead_ns: int | None = None
        self._known_ns = -(2**62)

    @property
    def waiting_ns(self) -> int | None:
        """The time of the first lead row that has not been taken."""
        return int(self._lead[0][0][0]) if self._lead else None

    def lead(self, times: Times, rows: Floats) -> None:
        """Add rows of the leading channel."""
        if not len(times):
            return
        # The block before this one counts, since the commands beside this one may yet be read.
        if self._newest_lead_ns is not None:
            self._known_ns = self._newest_lead_ns - self._wait_ns
        self._newest_lead_ns = int(times[-1])
        self._lead.append((times, rows))

    def guide(self, times: Times, rows: Floats) -> None:
        """Add commands. One that is earlier than those before it replaces them."""
        if not len(times):
            return
        if len(self._times):
            times = np.concatenate([self._times, times])
            rows = np.concatenate([self._rows, rows])
        standing = times <= np.minimum.accumulate(times[::-1])[::-1]
        self._times = times[standing]
        self._rows = rows[standing]

    def take(self, final: bool = False) -> tuple[Times, Floats, Floats, Floats]:
        """The lead's ready times and rows, the commands in force, and 1 for each, as it is held."""
        known_ns = int(self._times[-1:].max(initial=self._known_ns))
        starts = [times[0] for times, _ in self._lead[:1] + self._lead[-1:]]
        if not starts or (min(starts) >= known_ns and not final):
            return self._times[:0], self._rows[:0], self._rows[:0], np.empty(0)
        times = np.concatenate([times for times, _ in self._lead])
        rows = np.concatenate([rows for _, rows in self._lead])
        ready = len(times) if final else int(np.flatnonzero(times < known_ns)[-1]) + 1
        self._lead = [(times[ready:], rows[ready:])] if ready < len(times) else []
        return times[:ready], rows[:ready], self._in_force(times[:ready]), np.ones(ready)

    def _in_force(self, times: Times) -> Floats:
        """The command at each time. Those that no later time can need are forgotten."""
        sent = self._times.searchsorted(times, "right")
        none_yet = np.full((1, self._rows.shape[1]), np.nan)
        commands = np.vstack([none_yet, self._rows])[sent]
        first_needed = max(int(sent[-1]) - 1, 0)
        self._times = self._times[first_needed:]
        self._rows = self._rows[first_needed:]
        return commands
