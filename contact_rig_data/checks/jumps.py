"""Findings on joints and poses that leap further than any motion could take them."""

from collections.abc import Iterator

import numpy as np

from contact_rig_data.checks.context import Context, Fault
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.spans import overlap, runs, spans_of
from contact_rig_data.checks.track import Flag, Track
from contact_rig_sync.validity.unusable import Reason


def jumps(track: Track, context: Context) -> Iterator[Finding]:
    """A single one spoils its episode, since nothing tells which side of it is true."""
    rows = runs(track.is_unusable(Reason.JUMP))
    before = rows[:, 0] - 1
    masked = context.unusable.get(track.name, spans_of([]))
    was_masked = (
        overlap(np.column_stack([track.time_ns[before], track.time_ns[before] + 1]), masked) > 0
    )
    thaws = track.has(Flag.REPEATED)[before] & was_masked  # The freeze has its own finding.
    spans = track.where(track.rows_mask(rows[~thaws]))
    text = "It jumps further than any motion could take it, in {amount}"
    return context.weigh(Fault("jump", track.name, spans, text, 0, 0, track.amount, masks=True))
