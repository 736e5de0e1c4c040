"""What each kind of channel puts on a timeline: a few columns, at its native rate."""

from collections.abc import Callable, Sequence

import numpy as np

from contact_rig.messages.sound import expand_sound
from contact_rig.rig import KindSpec
from contact_rig.samples import EMPTY, Floats, Samples

_HUGE = 1e37  # No reading is this large, and more would overflow an envelope.


def traces_of(spec: KindSpec, samples: Samples) -> Samples:
    """Columns named ``group.item``, with NaN for what is not finite. Images have no column.

    A pad gives its sums over the taxels and its highest taxel, audio has one row for each PCM
    frame, and a hand gives its wrist.
    """
    if spec.is_sound:
        samples = expand_sound(samples)
    columns = _columns(spec, samples)
    values = np.empty((len(samples), len(columns)))
    for i, column in enumerate(columns.values()):
        values[:, i] = column
    values[~(np.abs(values) < _HUGE)] = np.nan
    return Samples.at(samples.time_ns, values, tuple(columns))


def is_summarised(spec: KindSpec) -> bool:
    """Whether a kind has too many columns to draw, so that its traces stand in for them."""
    return spec.quantity in _SUMMARIES


def _columns(spec: KindSpec, samples: Samples) -> dict[str, Floats]:
    if is_summarised(spec):
        return _SUMMARIES[spec.quantity](samples)
    named = dict(zip(samples.columns, samples.values.T, strict=True))
    if spec.per_joint and samples.names("position"):
        return {name: column for name, column in named.items() if not name.startswith("velocity")}
    return named


def _taxel_sums(samples: Samples) -> dict[str, Floats]:
    planes = {plane: samples.field(plane) for plane in ("normal", "shear_x", "shear_y")}
    sums = {f"touch.{name}": _total(plane) for name, plane in planes.items() if plane.size}
    return sums | {"peak.normal": np.fmax.reduce(planes["normal"], axis=1, initial=np.nan)}


def _wrist(samples: Samples, group: str, axes: str) -> dict[str, Floats]:
    """A hand's first keypoint."""
    named = dict(zip(samples.columns, samples.values.T, strict=True))
    return {f"{group}.{axis}": named[f"{axis}.0"] for axis in axes if f"{axis}.0" in named}


# By the ``quantity`` in the table of kinds.
_SUMMARIES: dict[str, Callable[[Samples], dict[str, Floats]]] = {
    "taxels": _taxel_sums,
    "contact": lambda samples: {"contact.total": _total(samples.field("contact"))},
    "keypoints": lambda samples: _wrist(samples, "wrist", "xyz"),
    "pixel_keypoints": lambda samples: _wrist(samples, "pixel", "uv"),
}


def _total(values: Floats) -> Floats:
    """The sum of each row's finite values; NaN for a row that has none."""
    finite = np.isfinite(values)
    return np.where(finite.any(axis=1), np.sum(values, axis=1, where=finite), np.nan)


def joined(blocks: Sequence[Samples]) -> Samples:
    """Traces in order of time. Columns are matched by name, as separate reads order them anew."""
    blocks = [block for block in blocks if len(block)]
    if not blocks:
        return EMPTY
    columns = tuple(dict.fromkeys(name for block in blocks for name in block.columns))
    times = np.concatenate([block.time_ns for block in blocks])
    values, row = np.full((len(times), len(columns)), np.nan), 0
    for block in blocks:
        places = slice(None) if block.columns == columns else [*map(columns.index, block.columns)]
        values[row : row + len(block), places] = block.values
        row += len(block)
    if (np.diff(times) < 0).any():
        order = np.argsort(times, kind="stable")
        times, values = times[order], values[order]
    return Samples.at(times, values, columns)
