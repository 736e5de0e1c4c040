"""Read a text file that a person or another program saved. Bytes become text only here.

Beautiful Soup's ``UnicodeDammit`` does the work. It takes the first encoding in which the whole
file is valid: that of the byte-order mark, then UTF-8 or UTF-16, then Windows-1252.
"""

import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path

from contact_rig.errors import ConfigError

# Latin-1 accepts the five bytes that Windows-1252 leaves undefined, and so accepts any file. The
# library then never falls back on a statistical guess, which depends on what else is installed.
_LEGACY_ENCODINGS = ("windows-1252", "latin-1")
_NUL_IN_FIRST_LINE = re.compile(r"[^\n\0]*\0")

# The library warns of undecodable characters in a file that is merely empty.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class TextFile:
    """The text of a file, and how it was stored.

    Attributes:
        text: The content without a byte-order mark. Line ends are as in the file.
        encoding: The name of the codec that decoded it.
        byte_order_mark: The mark with which the file began, or no bytes.
    """

    text: str
    encoding: str
    byte_order_mark: bytes

    def encode(self, new_text: str) -> bytes:
        """Return ``new_text`` in this file's encoding, after this file's byte-order mark."""
        return self.byte_order_mark + new_text.encode(self.encoding)


def read_text_file(
    path: Path, max_bytes: int | None = None, cure: str = "Save it as UTF-8 text."
) -> TextFile:
    """Read a whole file in UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark.

    Args:
        path: The file.
        max_bytes: The largest size that is accepted, or None for any.
        cure: The sentence that tells the user what to do if the file is not text.

    Raises:
        ConfigError: The file cannot be read, is too large, or is not text.
    """
    from bs4.dammit import UnicodeDammit  # Deferred to keep start-up light.

    data = _read_bytes(path, max_bytes)
    # detect_encoding names UTF-8, or UTF-16 if the first character has a zero byte.
    decoded = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), *_LEGACY_ENCODINGS])
    text = decoded.unicode_markup or ""
    if _NUL_IN_FIRST_LINE.match(text):
        raise ConfigError(
            f"{path} is not a text file: it holds NUL characters, as a binary file or damaged "
            f"UTF-16 does. {cure}"
        )
    mark_length = len(data) - len(decoded.markup)
    return TextFile(text, str(decoded.original_encoding), data[:mark_length])


def read_unicode_file(path: Path, max_bytes: int | None = None) -> TextFile:
    """Read a file as ``read_text_file`` does, but refuse one that is not UTF-8 or UTF-16.

    Any bytes are valid in a legacy encoding, so a wrong guess would go unnoticed. That is not
    acceptable for a file whose names and paths are stored or matched, such as a rig file.
    """
    file = read_text_file(path, max_bytes)
    if file.encoding in _LEGACY_ENCODINGS:
        line = _first_line_that_is_not_utf8(file)
        raise ConfigError(f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8.")
    return file


def _read_bytes(path: Path, max_bytes: int | None) -> bytes:
    """Read no more than shows that the file is too large, since it may be an endless device."""
    try:
        with path.open("rb") as file:
            data = file.read(-1 if max_bytes is None else max_bytes + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    if max_bytes is not None and len(data) > max_bytes:
        raise ConfigError(f"{path} is larger than the limit of {max_bytes >> 20} MiB.")
    return data


def _first_line_that_is_not_utf8(file: TextFile) -> int:
    marked = file.encode(file.text).decode("utf-8", "replace")
    valid_part = marked.partition("\N{REPLACEMENT CHARACTER}")[0]
    return valid_part.count("\n") + 1
