"""Undo rosbag2's two modes of compression, without changing the bag.

- In *file* mode each split is compressed whole, and its name ends in ``.zstd``. Such a file cannot
  be read from the middle, so it is unpacked into the temporary folder.
- In *message* mode each message is compressed by itself. It is recognised by its first bytes, so
  the bag's metadata is not needed.

The compression of chunks is another matter, and belongs to each storage format.
"""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import zstandard

from contact_rig.errors import BagError
from contact_rig.messages.message import Message
from contact_rig_data.bags.limits import MAX_EXPANSION, MAX_RECORD_BYTES, check_size
from contact_rig_data.bags.sqlite_storage import write_ahead_log
from contact_rig_data.bags.stretches import Stretch, to_messages, to_stretches

# How much of a file is decompressed at a time. Chosen by judgement.
_BLOCK_BYTES = 1 << 20


class ScratchCopies:
    """Temporary copies of files that cannot be read in place. They are removed with this object."""

    def readable(self, file: Path) -> Path:
        """Return ``file`` itself if it can be read as it is, or else a copy that can.

        A compressed file is unpacked. An SQLite file with a write-ahead log is copied together
        with the log, because opening it changes both.

        Raises:
            BagError: The file unpacks to far more than any real bag would.
        """
        if file.suffix == ".zstd":
            return _decompress_file(file, self._new_folder() / file.stem)
        log = write_ahead_log(file)
        if log.is_file() and log.stat().st_size:
            folder = self._new_folder()
            shutil.copyfile(log, folder / log.name)
            return Path(shutil.copyfile(file, folder / file.name))
        return file

    def _new_folder(self) -> Path:
        """Make a folder for one copy, since files of different bags may have the same name."""
        return Path(tempfile.mkdtemp(dir=self._root))

    @cached_property
    def _root(self) -> str:
        root = tempfile.mkdtemp(prefix="contact_rig_")
        weakref.finalize(self, shutil.rmtree, root, ignore_errors=True)
        return root


def _decompress_file(file: Path, copy: Path) -> Path:
    """Unpack ``file`` to the path ``copy``, and return that."""
    limit_bytes = max(MAX_RECORD_BYTES, MAX_EXPANSION * file.stat().st_size)
    with file.open("rb") as source, copy.open("wb") as target:
        stream = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
        while block := stream.read(_BLOCK_BYTES):
            target.write(block)
            if target.tell() > limit_bytes:
                raise BagError(f"it decompresses to over {MAX_EXPANSION} times its size.")
    return copy


def decompress_messages(stretch: Stretch) -> Iterator[Stretch]:
    """Return a stretch with its messages decompressed, as one or more stretches.

    The stretch is given back as it is unless the first message of some topic begins as a zstd
    frame does. No CDR message begins like that, but one of ROS 1 could.

    Raises:
        BagError: A message is too large.
    """
    first_messages = (messages[0] for _, messages in stretch.values())
    if not any(data.startswith(zstandard.FRAME_HEADER) for data in first_messages):
        return iter([stretch])
    decompressor = zstandard.ZstdDecompressor()
    return to_stretches(_decompress(message, decompressor) for message in to_messages([stretch]))


def _decompress(message: Message, decompressor: zstandard.ZstdDecompressor) -> Message:
    if not message.data.startswith(zstandard.FRAME_HEADER):
        return message
    check_size(zstandard.frame_content_size(message.data), f"a message on {message.topic}")
    return message._replace(data=decompressor.decompress(message.data, MAX_RECORD_BYTES))
