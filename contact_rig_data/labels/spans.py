"""Lists of spans, in order of time and without overlap."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter

from contact_rig.episodes import LabelledSpan
from contact_rig.taxonomy import NONE

_START, _END = attrgetter("start_ns"), attrgetter("end_ns")


def painted(strokes: Iterable[LabelledSpan]) -> list[LabelledSpan]:
    """Each stroke covers those before it. Neighbours with one label are joined; ``none`` stays."""
    spans: list[LabelledSpan] = []
    for stroke in strokes:
        if stroke.end_ns > stroke.start_ns:
            _paint(spans, stroke)
    return spans


def _paint(spans: list[LabelledSpan], stroke: LabelledSpan) -> None:
    label, start_ns, end_ns = stroke.label, stroke.start_ns, stroke.end_ns
    first, last = bisect_left(spans, start_ns, key=_END), bisect_right(spans, end_ns, key=_START)
    before, after = [], []
    if first < last and (left := spans[first]).start_ns < start_ns:
        if left.label == label:
            start_ns = left.start_ns
        else:
            before.append(LabelledSpan(left.label, left.start_ns, start_ns))
    if first < last and (right := spans[last - 1]).end_ns > end_ns:
        if right.label == label:
            end_ns = right.end_ns
        else:
            after.append(LabelledSpan(right.label, end_ns, right.end_ns))
    spans[first:last] = [*before, LabelledSpan(label, start_ns, end_ns), *after]


def clipped(spans: Sequence[LabelledSpan], start_ns: int, end_ns: int) -> list[LabelledSpan]:
    """The parts of the spans that lie between two times."""
    inside = spans[bisect_right(spans, start_ns, key=_END) : bisect_left(spans, end_ns, key=_START)]
    parts = (
        LabelledSpan(s.label, max(s.start_ns, start_ns), min(s.end_ns, end_ns)) for s in inside
    )
    return [part for part in parts if part.end_ns > part.start_ns]


def labelled(spans: Iterable[LabelledSpan]) -> tuple[LabelledSpan, ...]:
    """Without the stretches that are marked ``none``."""
    return tuple(span for span in spans if span.label != NONE)


def span_at(spans: Sequence[LabelledSpan], time_ns: int) -> LabelledSpan | None:
    """The span that holds a time."""
    index = bisect_right(spans, time_ns, key=_END)
    return spans[index] if index < len(spans) and spans[index].start_ns <= time_ns else None


def pieces(
    layers: Sequence[Sequence[LabelledSpan]],
) -> Iterator[tuple[int, int, tuple[str | None, ...]]]:
    """Start, end and each layer's label, for every stretch in which no layer changes."""
    cuts = sorted({t for layer in layers for s in layer for t in (s.start_ns, s.end_ns)})
    for start_ns, end_ns in pairwise(cuts):
        found = [span_at(layer, start_ns) for layer in layers]
        if any(found):
            yield start_ns, end_ns, tuple(span.label if span else None for span in found)
