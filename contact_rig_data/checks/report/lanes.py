"""The plot of all channels over one stretch of time, with its contacts, events and faults."""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Floats
from contact_rig.spans import clipped
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.report.axis import LEFT, RIGHT, Axis, figure, name_label
from contact_rig_data.checks.report.markup import Html, join, tag
from contact_rig_data.checks.result import Result
from contact_rig_data.checks.track import Track

_TOP, _LANE, _PAD = 22, 42, 5
_COLUMNS = 380
_MOST_MARKS = 200
_SYMBOLS = {"onset": "▼", "release": "▲", "slip": "◆", "regrasp": "●"}


class Lanes:
    """From ``start_ns`` to ``end_ns``, with times counted from ``zero_ns``."""

    def __init__(self, result: Result, start_ns: int, end_ns: int, zero_ns: int) -> None:
        self._result, self._zero_ns = result, zero_ns
        self._start_ns, self._end_ns = start_ns, max(end_ns, start_ns + MILLISECOND)
        brief = end_ns - start_ns < SECOND
        self._unit_ns = MILLISECOND if brief else SECOND
        ends = ((time_ns - zero_ns) / self._unit_ns for time_ns in (start_ns, self._end_ns))
        self._axis = Axis(next(ends), next(ends), "ms" if brief else "s")
        self._bottom = _TOP + _LANE * len(result.tracks)

    def draw(self) -> Html:
        """The figure."""
        tracks = self._result.tracks.values()
        lanes = [self._lane(track, _TOP + _LANE * i) for i, track in enumerate(tracks)]
        parts = [*self._contacts(), self._axis.draw(_TOP, self._bottom), *self._events(), *lanes]
        return figure("Each channel over time", self._bottom + 22, *parts)

    def _x(self, time_ns: int) -> float:
        return self._axis.x((time_ns - self._zero_ns) / self._unit_ns)

    def _box(self, span: tuple[int, int], y: int, height: int, kind: str, title: str) -> Html:
        left, right = map(self._x, span)
        size = {"width": max(3.0, right - left), "height": height}
        return tag("rect", tag("title", title), x=left, y=y, **size, class_=kind)

    def _contacts(self) -> Iterator[Html]:
        spans = clipped(self._result.context.contacts.spans, self._start_ns, self._end_ns)
        for span in spans.tolist():
            yield self._box(span, _TOP, self._bottom - _TOP, "contact", "contact")

    def _events(self) -> Iterator[Html]:
        for event in self._result.context.contacts.events:
            if self._start_ns <= event.time_ns <= self._end_ns:
                x, title = self._x(event.time_ns), tag("title", event.kind)
                y = 9 if event.kind == "regrasp" else _TOP - 3
                yield tag("line", x1=x, x2=x, y1=_TOP, y2=self._bottom, class_="event")
                yield tag("text", title, _SYMBOLS[event.kind], x=x, y=y, class_="symbol")

    def _faults(self, name: str, top: int) -> Iterator[Html]:
        for finding in reversed(self._result.findings):
            near = [s for s in finding.spans if s[1] >= self._start_ns and s[0] <= self._end_ns]
            for span in near[:_MOST_MARKS] if finding.channel == name else ():
                yield self._box(span, top, _LANE, f"fault {finding.severity}", finding.code)

    def _lane(self, track: Track, top: int) -> Html:
        rows = np.flatnonzero((track.time_ns >= self._start_ns) & (track.time_ns <= self._end_ns))
        rows = rows[np.isfinite(track.level[rows])]
        rows = rows[np.argsort(track.time_ns[rows], kind="stable")]
        parts = [
            tag("line", x1=0, x2=RIGHT, y1=top + _LANE, y2=top + _LANE, class_="grid"),
            name_label(track.name, top + 19),
            tag("text", track.measure, x=0, y=top + 33, class_="note"),
            *self._faults(track.name, top),
        ]
        if track.channel.may_pause:
            parts += self._held_curve(track, top)
        elif len(rows):
            share = (track.time_ns[rows] - self._start_ns) / (self._end_ns - self._start_ns)
            hole = 1.8 * track.period_ns / (self._end_ns - self._start_ns)
            parts += _curve(share, track.level[rows].astype(np.float64), hole, top)
        return join(parts)

    def _held_curve(self, track: Track, top: int) -> list[Html]:
        """A command's level as it is in force in each column of pixels, through any silence."""
        rows = np.flatnonzero(np.isfinite(track.level))
        rows = rows[np.argsort(track.time_ns[rows], kind="stable")]
        share = np.linspace(0, 1, 2 * _COLUMNS)
        times_ns = self._start_ns + (share * (self._end_ns - self._start_ns)).astype(np.int64)
        latest = np.searchsorted(track.time_ns[rows], times_ns, side="right") - 1
        sent = latest >= 0
        if not sent.any():
            return []
        return _curve(share[sent], track.level[rows[latest[sent]]].astype(np.float64), 1.0, top)


def _curve(share: Floats, level: Floats, hole: float, top: int) -> list[Html]:
    """The least and the greatest level in each column of pixels. It breaks at every hole."""
    low, high = level.min(), level.max()
    y = top + _LANE - _PAD - (_LANE - 2 * _PAD) * (level - low) / ((high - low) or 1)
    x = LEFT + (RIGHT - LEFT) * share
    firsts = np.flatnonzero(np.diff((share * _COLUMNS).astype(int), prepend=-1))
    apart = np.diff(share, prepend=-np.inf)[firsts] > hole
    upper, lower = np.minimum.reduceat(y, firsts), np.maximum.reduceat(y, firsts)
    digits = int(np.clip(2 - np.floor(np.log10(high or 1)), 0, 6))
    sparse = len(level) < _COLUMNS / 5
    path = "".join(
        f"{'M' if new else 'L'}{at:.1f} {a:.1f}" + (f"V{b:.1f}" if b - a > 0.3 or new else "")
        for new, at, a, b in zip(apart, x[firsts], upper, lower, strict=True)
    )
    dots = "".join(f"M{a:.1f} {b:.1f}h0" for a, b in zip(x, y, strict=True)) if sparse else ""
    return [
        tag("path", d=path, class_="curve"),
        tag("path", d=dots, class_="dots") if dots else Html(),
        tag("text", f"{high:.{digits}f}", x=RIGHT + 8, y=top + 14, class_="note"),
        tag("text", f"{low:.{digits}f}", x=RIGHT + 8, y=top + _LANE - 4, class_="note"),
    ]
