"""Stretches of time, or of rows, as (N, 2) arrays of starts and ends."""

from collections.abc import Iterable

import numpy as np

from contact_rig.samples import Mask, Times

Spans = Times


def spans_of(pairs: Iterable[tuple[int, int]]) -> Spans:
    """An array of the pairs, of the right shape even if there are none."""
    return np.array(list(pairs), np.int64).reshape(-1, 2)


def runs(mask: Mask) -> Spans:
    """The first row of each run of true values, and the row after its last."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges.astype(np.int64).reshape(-1, 2)


def lengths(spans: Spans) -> Times:
    """How long each span is."""
    return np.asarray(spans[:, 1] - spans[:, 0])


def merged(spans: Spans) -> Spans:
    """Sorted spans that cover the same time and do not touch."""
    if not len(spans):
        return spans
    spans = spans[np.argsort(spans[:, 0])]
    reach = np.maximum.accumulate(spans[:, 1])
    apart = spans[1:, 0] > reach[:-1]
    return np.column_stack([spans[np.r_[True, apart], 0], reach[np.r_[apart, True]]])


def overlap(spans: Spans, cover: Spans) -> Times:
    """How much of each span lies in ``cover``, which is merged."""
    if not len(cover):
        return np.zeros(len(spans), np.int64)
    index = np.maximum(np.searchsorted(cover[:, 0], spans, side="right") - 1, 0)
    sizes = lengths(cover)
    before = (np.cumsum(sizes) - sizes)[index] + np.clip(spans - cover[index, 0], 0, sizes[index])
    return lengths(before)


def covered(times: Times, cover: Spans) -> Mask:
    """Which times lie in ``cover``, which is merged. A span's end is not in it."""
    return np.asarray(np.searchsorted(cover.ravel(), times, side="right") % 2 == 1)


def clipped(spans: Spans, start: int, end: int) -> Spans:
    """The parts of the spans between two times."""
    parts = np.clip(spans, start, max(start, end))
    return np.asarray(parts[lengths(parts) > 0])
