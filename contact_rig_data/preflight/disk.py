"""Measure the disk that sessions go to, and judge whether it is large enough and fast enough."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from contact_rig.errors import BagError
from contact_rig.rig import Rig
from contact_rig.units import MEGABYTE
from contact_rig.wording import beside
from contact_rig_data.preflight.report import PreflightFinding

# The speed is measured by writing blocks of this size, and syncing each. Chosen by judgement.
_BLOCK_MB = 8
# The measurement ends after this much data, to spare a fast disk. Chosen by judgement.
_MAX_WRITTEN_MB = 128
# It also ends after this long, to spare the operator on a slow disk. Chosen by judgement.
_MAX_WRITING_S = 1.0
# How many times the rig's data rate the disk must take. It guards against a disk that slows down
# in a long session, and was chosen by judgement.
_SPEED_HEADROOM = 2.0


@dataclass(frozen=True)
class DiskFigures:
    """What was measured of a disk. The fields are keys under ``disk`` in the report's JSON.

    Attributes:
        folder: The folder in which it was measured.
        free_mb: The free space.
        write_mb_s: The speed of synced writes; None if there was no room to measure it.
    """

    folder: str
    free_mb: float
    write_mb_s: float | None


def measure_disk(folder: Path, most_mb: int = _MAX_WRITTEN_MB) -> DiskFigures:
    """Measure the free space and the write speed in a folder, and leave no file behind.

    Args:
        folder: The folder, which is created if need be.
        most_mb: About the most that is written. Nothing is, unless twice as much is free.

    Raises:
        BagError: The folder cannot be written to.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        free_mb = shutil.disk_usage(folder).free / MEGABYTE
        write_mb_s = _write_speed_mb_s(folder, most_mb) if free_mb > 2 * most_mb else None
    except OSError as error:
        raise BagError(f"Cannot write to {folder}: {error.strerror}.") from error
    return DiskFigures(str(folder), free_mb, write_mb_s)


def _write_speed_mb_s(folder: Path, most_mb: int) -> float:
    # Random bytes, so that a file system that compresses cannot seem faster than it is.
    block = os.urandom(_BLOCK_MB * MEGABYTE)
    written_mb = 0
    with tempfile.TemporaryFile(dir=folder) as file:
        start_s = time.perf_counter()
        while True:
            file.write(block)
            file.flush()
            os.fsync(file.fileno())
            written_mb += _BLOCK_MB
            elapsed_s = time.perf_counter() - start_s
            if written_mb >= most_mb or elapsed_s >= _MAX_WRITING_S:
                return written_mb / elapsed_s


def disk_findings(
    rig: Rig, disk: DiskFigures, data_mb_s: float, minutes: float
) -> Iterator[PreflightFinding]:
    """Report a disk that is too small for one session, or too slow for the rig.

    Args:
        rig: The rig, whose ``record.reserve_mb`` must stay free.
        disk: What ``measure_disk`` gave.
        data_mb_s: How fast the rig's recording grows.
        minutes: The length of a session.
    """
    spare_mb = disk.free_mb - rig.record.reserve_mb
    needed_mb = data_mb_s * 60 * minutes
    if spare_mb <= needed_mb:
        message = (
            f"{disk.folder} has {disk.free_mb:.0f} MB free, of which "
            f"{rig.record.reserve_mb:g} MB are to stay free."
        )
        if spare_mb > 0:
            lasting_minutes = minutes * spare_mb / needed_mb
            message += f" That lasts {beside(lasting_minutes, minutes)} of {minutes:g} minutes."
        cure = "Free some space, choose another --out, or lower preflight.session_minutes."
        yield PreflightFinding("error", "disk_space", None, message, cure)

    if disk.write_mb_s is not None and disk.write_mb_s < _SPEED_HEADROOM * data_mb_s:
        # Both figures are rounded so that, as they are printed, the disk is still too slow.
        shown_data = beside(data_mb_s, disk.write_mb_s / _SPEED_HEADROOM)
        shown_speed = beside(disk.write_mb_s, _SPEED_HEADROOM * float(shown_data))
        message = (
            f"{disk.folder} takes {shown_speed} MB/s. The rig makes {shown_data} MB/s, "
            f"and needs {_SPEED_HEADROOM:g} times that."
        )
        cure = "Record to a local SSD, or compress the images."
        yield PreflightFinding("error", "disk_slow", None, message, cure)
