"""Whether the disk that sessions go to is fast enough, and has room for one."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from contact_rig.errors import BagError
from contact_rig.rig import Rig
from contact_rig.wording import beside
from contact_rig_data.preflight.report import PreflightFinding

MEGABYTE = 1_000_000
_BLOCK_MB = 8
_MOST_MB = 128
_MOST_S = 1.0
_HEADROOM = 2.0


@dataclass(frozen=True)
class Disk:
    """``write_mb_s`` is None where there was no room to measure it."""

    folder: str
    free_mb: float
    write_mb_s: float | None


def measure_disk(folder: Path, most_mb: int = _MOST_MB) -> Disk:
    """Write incompressible blocks through to the device, in a file that leaves no trace."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        free_mb = shutil.disk_usage(folder).free / MEGABYTE
        speed = _write_speed(folder, most_mb) if free_mb > 2 * most_mb else None
    except OSError as error:
        raise BagError(f"Cannot write to {folder}: {error.strerror}.") from error
    return Disk(str(folder), free_mb, speed)


def _write_speed(folder: Path, most_mb: int) -> float:
    block, written_mb = os.urandom(_BLOCK_MB * MEGABYTE), 0
    with tempfile.TemporaryFile(dir=folder) as file:
        began = time.perf_counter()
        while not written_mb or (written_mb < most_mb and time.perf_counter() - began < _MOST_S):
            file.write(block)
            file.flush()
            os.fsync(file.fileno())
            written_mb += _BLOCK_MB
        return written_mb / (time.perf_counter() - began)


def disk_findings(
    rig: Rig, disk: Disk, data_mb_s: float, minutes: float
) -> Iterator[PreflightFinding]:
    """``minutes`` of recording at ``data_mb_s`` must fit above the reserve."""
    spare_mb, needed_mb = disk.free_mb - rig.record.reserve_mb, data_mb_s * 60 * minutes
    if spare_mb <= needed_mb:
        text = f"{disk.folder} has {disk.free_mb:.0f} MB free, of which "
        text += f"{rig.record.reserve_mb:g} MB are to stay free."
        if spare_mb > 0:
            lasts = beside(minutes * spare_mb / needed_mb, minutes)
            text += f" That lasts {lasts} of {minutes:g} minutes."
        cure = "Free some space, choose another --out, or lower preflight.session_minutes."
        yield PreflightFinding("error", "disk_space", None, text, cure)
    if disk.write_mb_s is not None and disk.write_mb_s < _HEADROOM * data_mb_s:
        makes = beside(data_mb_s, disk.write_mb_s / _HEADROOM)
        takes = beside(disk.write_mb_s, _HEADROOM * float(makes))
        text = (
            f"{disk.folder} takes {takes} MB/s. The rig makes {makes} MB/s, "
            f"and needs {_HEADROOM:g} times that."
        )
        cure = "Record to a local SSD, or compress the images."
        yield PreflightFinding("error", "disk_slow", None, text, cure)
