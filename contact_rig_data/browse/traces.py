"""What each kind of channel puts on a timeline.

A channel's *traces* are a few columns at its native rate, each named ``group.item``. For most
kinds they are the channel's own columns. A kind with too many to draw, such as a pad with hundreds
of taxels, is summarised.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from contact_rig.messages.sound import expand_sound
from contact_rig.rig import KindSpec
from contact_rig.samples import EMPTY, Floats, Samples

# No real reading is this large, and envelopes are float32, which overflows at 3.4e38.
_MAX_VALUE = 1e37


def traces_of(spec: KindSpec, samples: Samples) -> Samples:
    """Return the traces of a block of samples, with NaN for each value that is not finite.

    There is a row for each sample, except that audio has one for each PCM frame. Images give rows
    with no columns.
    """
    if spec.is_sound:
        samples = expand_sound(samples)
    columns = _trace_columns(spec, samples)
    values = np.empty((len(samples), len(columns)))
    for index, column in enumerate(columns.values()):
        values[:, index] = column
    is_drawable = np.abs(values) < _MAX_VALUE
    values[~is_drawable] = np.nan
    return Samples.at(samples.time_ns, values, tuple(columns))


def is_summarised(spec: KindSpec) -> bool:
    """Return whether a kind has too many columns to draw, so that its traces stand in for them."""
    return spec.quantity in _SUMMARIES


def join_traces(blocks: Sequence[Samples]) -> Samples:
    """Join blocks of one channel's traces, in order of time.

    Columns are matched by name, since separate reads of a bag may order them differently. A column
    that a block lacks is NaN in its rows.
    """
    blocks = [block for block in blocks if len(block)]
    if not blocks:
        return EMPTY
    columns = tuple(dict.fromkeys(name for block in blocks for name in block.columns))
    times_ns = np.concatenate([block.time_ns for block in blocks])
    values = np.full((len(times_ns), len(columns)), np.nan)
    first_row = 0
    for block in blocks:
        rows = slice(first_row, first_row + len(block))
        if block.columns == columns:
            values[rows] = block.values
        else:
            values[rows, [columns.index(name) for name in block.columns]] = block.values
        first_row = rows.stop
    if (np.diff(times_ns) < 0).any():
        order = np.argsort(times_ns, kind="stable")
        times_ns = times_ns[order]
        values = values[order]
    return Samples.at(times_ns, values, columns)


def _trace_columns(spec: KindSpec, samples: Samples) -> dict[str, Floats]:
    """Return each trace's (N,) values by its name."""
    if is_summarised(spec):
        return _SUMMARIES[spec.quantity](samples)
    columns = _columns_by_name(samples)
    if spec.per_joint and samples.names("position"):
        # The slope of the positions already shows the velocities.
        return {name: each for name, each in columns.items() if not name.startswith("velocity")}
    return columns


def _columns_by_name(samples: Samples) -> dict[str, Floats]:
    return dict(zip(samples.columns, samples.values.T, strict=True))


def _taxel_summary(samples: Samples) -> dict[str, Floats]:
    """Return a pad's sums over its taxels, and its highest taxel."""
    planes = {name: samples.field(name) for name in ("normal", "shear_x", "shear_y")}
    traces = {f"touch.{name}": _row_sums(plane) for name, plane in planes.items() if plane.size}
    traces["peak.normal"] = np.fmax.reduce(planes["normal"], axis=1, initial=np.nan)
    return traces


def _contact_summary(samples: Samples) -> dict[str, Floats]:
    """Return the sum over a contact map's vertices."""
    return {"contact.total": _row_sums(samples.field("contact"))}


def _wrist_summary(samples: Samples, group: str, axes: str) -> dict[str, Floats]:
    """Return the coordinates of a hand's first keypoint, which is its wrist."""
    columns = _columns_by_name(samples)
    return {f"{group}.{axis}": columns[f"{axis}.0"] for axis in axes if f"{axis}.0" in columns}


def _row_sums(values: Floats) -> Floats:
    """Return the sum of each row's finite values, or NaN for a row that has none."""
    is_finite = np.isfinite(values)
    return np.where(is_finite.any(axis=1), np.sum(values, axis=1, where=is_finite), np.nan)


# The traces of each kind that is summarised, by its ``quantity`` in the table of kinds.
_SUMMARIES: dict[str, Callable[[Samples], dict[str, Floats]]] = {
    "taxels": _taxel_summary,
    "contact": _contact_summary,
    "keypoints": partial(_wrist_summary, group="wrist", axes="xyz"),
    "pixel_keypoints": partial(_wrist_summary, group="pixel", axes="uv"),
}
