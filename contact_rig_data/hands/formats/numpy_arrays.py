"""Read one hand's keypoints from NumPy's .npy and .npz files. Nothing is ever unpickled.

The keypoints are an array of (N, P, K) or (N, P * K): N frames, P points, and K numbers for each,
which are its coordinates and optionally a confidence. An .npz file may add times, flags and the
parameters of the MANO hand model, under the names of a Hand message's fields.

An array does not say what its numbers mean. So most of this file refuses arrays that cannot be what
the user says, such as pixels that are read as millimetres.
"""

import io
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError, choices
from contact_rig.messages.hands import ARRAY_SIZES, KEYPOINT_COUNT
from contact_rig.rig.sections import METRES_PER_UNIT
from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND, STAMP_LIMIT_NS
from contact_rig_data.hands.formats.keypoints import (
    MAX_FILE_BYTES,
    MAX_FRAMES,
    KeypointFileOptions,
    Keypoints,
    check_pixels,
    read_keypoint_bytes,
    user_keypoint_order,
)
from contact_rig_data.hands.skeleton import KEYPOINT_NAMES, check_hand_size

_ARRAY_NAMES = ("keypoints", *ARRAY_SIZES, "time_s", "time_ns")
# The extra arrays that hold a value from 0 to 1 for each point. The others are MANO's.
_PER_POINT_ARRAYS = ("confidence", "occluded")

# These limits tell a wrong unit from a right one, and were chosen by judgement.
# A hand is nearer than this to its tracker's origin.
_MAX_TRANSLATION_M = 10
# No joint of a hand turns further than this.
_MAX_ANGLE_RAD = 4 * np.pi
# Any few keypoints of one hand usually lie at least this far apart.
_MIN_SPREAD_M = 0.003
# They usually lie at most this far apart.
_MAX_SPREAD_M = 0.4

# What numpy.load raises for a file that is damaged or pickled.
_LOAD_ERRORS = (
    ValueError,
    OSError,
    EOFError,
    MemoryError,
    RuntimeError,
    SyntaxError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_numpy(path: Path, options: KeypointFileOptions) -> list[Keypoints]:
    """Read the one hand in an .npy or .npz file.

    Its points are those of ``options.points``, or else our 21 in our order.

    Raises:
        ConfigError: The file is not valid, or does not fit the options.
        ChannelError: In the unit given, the hand has an impossible size.
    """
    if options.label is not None:
        raise ConfigError(f"{path} has no labels to choose from. Leave out --label.")
    order = user_keypoint_order(options.points or KEYPOINT_NAMES)
    arrays = _load_arrays(path)
    table = _keypoint_table(arrays["keypoints"], len(order), path)
    coordinates = _coordinate_count(table.shape[2], options.unit, path)
    if table.shape[2] > coordinates:
        arrays["confidence"] = table[..., coordinates]

    points = table[..., :coordinates] * _scale_of(options.unit)
    points[~np.isfinite(points).all(axis=-1)] = np.nan
    points[~points.any(axis=(1, 2))] = np.nan  # Trackers write zeros for a hand that is lost.
    points = _in_our_order(points, order, absent=np.nan)
    _check_plausible(points, path)

    time_ns = _read_times(arrays, len(points), path)
    extras = _read_extras(arrays, len(points), order, options.unit, path)
    if options.first_frame and time_ns is not None:
        raise ConfigError(f"{path} has times of its own. Shift them with --start.")
    frames = _row_frames(len(points), options.first_frame or 0, path)
    return [Keypoints(options.hand, frames, points, extras, time_ns)]


def _load_arrays(path: Path) -> dict[str, Any]:
    """Return a file's arrays by name. A lone array is ``keypoints``, whatever the file calls it."""
    try:
        loaded = np.load(io.BytesIO(read_keypoint_bytes(path)), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            arrays = {"keypoints": loaded}
        else:
            arrays = _unpack_archive(loaded, path)
    except _LOAD_ERRORS as error:
        raise ConfigError(
            f"{path} is not a whole NumPy file of plain numbers. Pickled objects are never loaded: "
            "save it with numpy.save(path, numpy.asarray(keypoints, float))."
        ) from error
    for name, array in arrays.items():
        if name not in _ARRAY_NAMES:
            raise ConfigError(
                f"{path} has an unknown array '{name}'. {choices(name, _ARRAY_NAMES)}"
            )
        # The kinds are floats, signed and unsigned integers, and booleans.
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiub":
            raise ConfigError(f"{path}: '{name}' does not hold real numbers.")
    if "keypoints" not in arrays:
        raise ConfigError(f"{path} has no array 'keypoints'.")
    return arrays


def _unpack_archive(archive: Any, path: Path) -> dict[str, Any]:
    """Return the arrays of an open .npz file, unless they would take too much memory."""
    if sum(member.file_size for member in archive.zip.infolist()) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB.")
    if len(archive) == 1:
        return {"keypoints": archive[archive.files[0]]}
    return {name.lower(): archive[name] for name in archive}


def _keypoint_table(array: Any, point_count: int, path: Path) -> Floats:
    """Return the keypoints as (N, P, K) floats, with NaN for each number that is not finite."""
    table = array
    if array.ndim == 2:
        is_flattened = array.shape[1] in (2 * point_count, 3 * point_count, 4 * point_count)
        if is_flattened:
            table = array.reshape(len(array), point_count, array.shape[1] // point_count)
        else:
            table = array[None]  # It may be a single frame.
    if table.ndim != 3 or table.shape[1] != point_count or table.shape[2] < 2 or not len(table):
        raise ConfigError(
            f"{path} has the shape {array.shape}. One hand is (frames, {point_count}, 3), or "
            f"(frames, {point_count}, 2) in pixels. If it has other points, name each of them with "
            "--points."
        )
    with np.errstate(invalid="ignore"):  # A signalling NaN is as unknown as any other.
        numbers = table.astype(np.float64)
        return np.where(np.isfinite(numbers), numbers, np.nan)


def _coordinate_count(numbers_per_point: int, unit: str | None, path: Path) -> int:
    """Return how many of a point's numbers are coordinates: 3 for a length, and 2 for pixels."""
    if unit is None and numbers_per_point > 2:
        raise ConfigError(
            f"{path}: three numbers a point may be a place, or pixels and a confidence. Give "
            f"--unit as one of {', '.join(METRES_PER_UNIT)} or px."
        )
    coordinates = 3 if unit in METRES_PER_UNIT else 2
    if numbers_per_point not in (coordinates, coordinates + 1):
        raise ConfigError(
            f"{path} has {numbers_per_point} numbers a point, so it is not in {unit}."
        )
    return coordinates


def _scale_of(unit: str | None) -> float:
    """Return the factor from a unit of length to metres, or 1 for pixels."""
    return METRES_PER_UNIT.get(unit or "px", 1.0)


def _in_our_order(values: Floats, order: list[int], absent: float) -> Floats:
    """Spread (N, P, ...) values over (N, 21, ...), with ``absent`` for the other keypoints."""
    spread = np.full((len(values), KEYPOINT_COUNT, *values.shape[2:]), absent, np.float64)
    spread[:, order] = values
    return spread


def _check_plausible(points: Floats, path: Path) -> None:
    """Refuse (N, 21, 2) keypoints that cannot be pixels, or (N, 21, 3) that cannot be metres."""
    known = points[np.isfinite(points[..., 0])]
    if not len(known):
        raise ConfigError(f"{path} holds no keypoint.")
    if points.shape[2] == 2:
        check_pixels(known, path)
        return
    if np.ptp(known[:, 2]) == 0:
        raise ConfigError(
            f"{path}: z never changes, so these are no places. Pixels need --unit px."
        )
    check_hand_size(points, f"{path}, in the --unit given,")
    _check_spread(points, path)


def _check_spread(points: Floats, path: Path) -> None:
    """Test the unit by the size of the points' bounding box, which needs no middle finger."""
    box_sides_m = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
    spreads_m = box_sides_m.max(axis=1)
    spreads_m = spreads_m[spreads_m > 0]
    if not len(spreads_m):
        return
    spread_m = np.median(spreads_m)
    if not _MIN_SPREAD_M <= spread_m <= _MAX_SPREAD_M:
        raise ConfigError(f"{path}: a hand's points lie {spread_m:.3g} m apart. Check --unit.")


def _read_times(arrays: dict[str, Any], frame_count: int, path: Path) -> Times | None:
    """Return the frames' times in nanoseconds; None if the file has none."""
    if "time_ns" in arrays:
        name = "time_ns"
        ns_per_unit = 1
    elif "time_s" in arrays:
        name = "time_s"
        ns_per_unit = SECOND
    else:
        return None
    times = arrays[name]
    if (
        times.shape == (frame_count,)
        and ((times >= 0) & (times < STAMP_LIMIT_NS / ns_per_unit)).all()
    ):
        # The whole part is scaled as an integer, since a float cannot hold a date in nanoseconds.
        whole = times.astype(np.int64)
        fraction_ns = np.rint((times - whole) * ns_per_unit).astype(np.int64)
        time_ns: Times = whole * ns_per_unit + fraction_ns
        if (np.diff(time_ns) > 0).all():
            return time_ns
    raise ConfigError(
        f"{path}: '{name}' must hold {frame_count} rising times, from 0 up to the year 2038."
    )


def _read_extras(
    arrays: dict[str, Any], frame_count: int, order: list[int], unit: str | None, path: Path
) -> dict[str, Floats]:
    """Return the flags and MANO parameters that the file has, each with a row for every frame."""
    extras = {}
    for name, size in ARRAY_SIZES.items():
        if name not in arrays:
            continue
        if name in _PER_POINT_ARRAYS:
            values = _for_every_frame(name, arrays[name], (frame_count, len(order)), path)
            if ((values < 0) | (values > 1)).any():
                raise ConfigError(f"{path}: '{name}' is not within 0 to 1. Check --unit.")
            extras[name] = _in_our_order(values, order, absent=0)
        else:
            values = _for_every_frame(name, arrays[name], (frame_count, size), path)
            extras[name] = _mano_in_si_units(name, values, unit, path)
    return extras


def _for_every_frame(name: str, array: Any, shape: tuple[int, int], path: Path) -> Floats:
    """Return an array as floats of ``shape``. A single row holds for all frames."""
    if array.shape not in (shape, shape[1:]):
        raise ConfigError(f"{path}: '{name}' has the shape {array.shape}, not {shape}.")
    return np.broadcast_to(array.astype(np.float64), shape)


def _mano_in_si_units(name: str, values: Floats, unit: str | None, path: Path) -> Floats:
    """Refuse a pose in degrees, and scale a translation by ``unit`` if it cannot be in metres."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    if name == "mano_pose" and largest > _MAX_ANGLE_RAD:
        raise ConfigError(f"{path}: '{name}' reaches {largest:g}. Save it in radians.")
    if name == "mano_translation" and largest > _MAX_TRANSLATION_M:
        return values * _scale_of(unit)
    return values


def _row_frames(row_count: int, first_frame: int, path: Path) -> Times:
    """Return the frame number of each row, given the row number that frame 0 would have."""
    if not -MAX_FRAMES < first_frame <= 0:
        raise ConfigError(
            f"{path}: an array's rows count from 0. If its first row is frame N, give "
            "--first-frame -N."
        )
    return np.arange(row_count) - first_frame
