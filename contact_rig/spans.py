"""Stretches of time, or of rows, as (N, 2) arrays of starts and ends.

A span includes its start and excludes its end. A *cover* is an array of spans that are sorted and
do not touch, as ``merged`` gives them.
"""

from collections.abc import Iterable

import numpy as np

from contact_rig.samples import Mask, Times

Spans = Times


def spans_of(pairs: Iterable[tuple[int, int]]) -> Spans:
    """Return (N, 2) spans from pairs of a start and an end, even if there are none."""
    return np.array(list(pairs), np.int64).reshape(-1, 2)


def runs(mask: Mask) -> Spans:
    """Return the spans of rows over which an (N,) mask is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges.astype(np.int64).reshape(-1, 2)


def lengths(spans: Spans) -> Times:
    """Return the (N,) length of each span."""
    return np.asarray(spans[:, 1] - spans[:, 0])


def merged(spans: Spans) -> Spans:
    """Return the cover of any spans: sort them, and join those that overlap or touch."""
    if not len(spans):
        return spans
    spans = spans[np.argsort(spans[:, 0])]
    latest_ends = np.maximum.accumulate(spans[:, 1])
    is_break = spans[1:, 0] > latest_ends[:-1]  # Between each span and the next.
    starts = spans[np.r_[True, is_break], 0]
    ends = latest_ends[np.r_[is_break, True]]
    return np.column_stack([starts, ends])


def overlap(spans: Spans, cover: Spans) -> Times:
    """Return (N,) how much of each span lies in ``cover``, which must be merged."""
    if not len(cover):
        return np.zeros(len(spans), np.int64)
    # Measure how much of the cover lies before each start and each end, and take the difference.
    index = np.maximum(np.searchsorted(cover[:, 0], spans, side="right") - 1, 0)
    sizes = lengths(cover)
    in_earlier_parts = (np.cumsum(sizes) - sizes)[index]
    in_own_part = np.clip(spans - cover[index, 0], 0, sizes[index])
    return lengths(in_earlier_parts + in_own_part)


def covered(times: Times, cover: Spans) -> Mask:
    """Return (N,) whether each time lies in ``cover``, which must be merged."""
    # Starts and ends alternate, so a time is inside once it has passed an odd number of them.
    return np.asarray(np.searchsorted(cover.ravel(), times, side="right") % 2 == 1)


def clipped(spans: Spans, start: int, end: int) -> Spans:
    """Return the parts of the spans from ``start`` to ``end``, without any that are empty."""
    parts = np.clip(spans, start, max(start, end))
    return np.asarray(parts[lengths(parts) > 0])
