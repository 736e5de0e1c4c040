"""Lists of labelled spans, and how one is laid over another.

A *layer* is a list of spans that are in order of time and do not overlap. ``painted`` makes one
from any spans, and the other functions here expect one. For stretches of time that have no label,
see ``contact_rig.spans``.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.taxonomy import NONE

_START = attrgetter("start_ns")
_END = attrgetter("end_ns")


def painted(strokes: Iterable[LabelledSpan]) -> list[LabelledSpan]:
    """Return the layer that results if each span covers those before it, like a stroke of paint.

    Neighbours with the same label are joined, and spans of no length are ignored. ``none`` is kept
    like any other label, so that the result can in turn clear what it is painted over.
    """
    layer: list[LabelledSpan] = []
    for stroke in strokes:
        if stroke.end_ns > stroke.start_ns:
            _paint(layer, stroke)
    return layer


def _paint(layer: list[LabelledSpan], stroke: LabelledSpan) -> None:
    """Lay one span over a layer, in place."""
    start_ns = stroke.start_ns
    end_ns = stroke.end_ns
    # The stroke overlaps or touches layer[first:stop]. Only the outer two can stick out of it.
    first = bisect_left(layer, start_ns, key=_END)
    stop = bisect_right(layer, end_ns, key=_START)
    left_over_before = []
    left_over_after = []
    if first < stop:
        left = layer[first]
        if left.start_ns < start_ns:
            if left.label == stroke.label:
                start_ns = left.start_ns
            else:
                left_over_before.append(LabelledSpan(left.label, left.start_ns, start_ns))
        right = layer[stop - 1]
        if right.end_ns > end_ns:
            if right.label == stroke.label:
                end_ns = right.end_ns
            else:
                left_over_after.append(LabelledSpan(right.label, end_ns, right.end_ns))
    joined = LabelledSpan(stroke.label, start_ns, end_ns)
    layer[first:stop] = [*left_over_before, joined, *left_over_after]


def without_none(spans: Iterable[LabelledSpan]) -> tuple[LabelledSpan, ...]:
    """Return the spans, except those whose label is ``none``."""
    return tuple(span for span in spans if span.label != NONE)


def clipped(layer: Sequence[LabelledSpan], start_ns: int, end_ns: int) -> list[LabelledSpan]:
    """Return the parts of a layer's spans that lie between two times."""
    first = bisect_right(layer, start_ns, key=_END)
    stop = bisect_left(layer, end_ns, key=_START)
    parts = (
        LabelledSpan(span.label, max(span.start_ns, start_ns), min(span.end_ns, end_ns))
        for span in layer[first:stop]
    )
    return [part for part in parts if part.end_ns > part.start_ns]


def span_at(layer: Sequence[LabelledSpan], time_ns: int) -> LabelledSpan | None:
    """Return the span of a layer that holds a time, or None if there is none."""
    index = bisect_right(layer, time_ns, key=_END)
    if index < len(layer) and layer[index].start_ns <= time_ns:
        return layer[index]
    return None


def episode_at(episodes: Iterable[Episode], time_ns: int) -> Episode | None:
    """Return the first episode that holds a time, or None if there is none."""
    return next((each for each in episodes if each.start_ns <= time_ns < each.end_ns), None)


def constant_stretches(
    layers: Sequence[Sequence[LabelledSpan]],
) -> Iterator[tuple[int, int, tuple[str | None, ...]]]:
    """Cut time wherever a span of any layer begins or ends, so that the layers can be compared.

    Yields:
        For each stretch between two cuts: its start, its end, and each layer's label in it, or
        None for a layer that has none. A stretch that no layer has labelled is left out.
    """
    cuts_ns: set[int] = set()
    for layer in layers:
        cuts_ns.update(map(_START, layer), map(_END, layer))
    for start_ns, end_ns in pairwise(sorted(cuts_ns)):
        spans = [span_at(layer, start_ns) for layer in layers]
        if any(spans):
            yield start_ns, end_ns, tuple(span.label if span else None for span in spans)
