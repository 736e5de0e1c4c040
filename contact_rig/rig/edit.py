"""Change values in a rig file, and leave every other character of it alone."""

import codecs
import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from contact_rig.errors import ConfigError, choices
from contact_rig.rig.rig import parse_rig
from contact_rig.yaml_schema import read_text

Changes = Mapping[str, Mapping[str, Any]]
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le"}
_MARKS[codecs.BOM_UTF16_BE] = "utf-16-be"


def update_channels(path: Path | str, changes: Changes) -> None:
    """Set ``{channel: {key: value}}`` in the rig file. On an error the file stays as it was.

    A value is a number, text, None, a sequence or a mapping, which is merged into the one there.
    """
    path = Path(path)
    text = edited(read_text(path), changes, str(path))
    try:
        old = path.read_bytes()
        mark = next((mark for mark in _MARKS if old.startswith(mark)), b"")
        _replace(path.resolve(), mark + text.encode(_MARKS.get(mark, "utf-8")))
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error


def edited(text: str, changes: Changes, source: str = "rig") -> str:
    """The text of a rig file with ``changes`` made, and checked to be a valid rig."""
    before = parse_rig(text, source).channels
    for name, values in changes.items():
        if name not in before:
            raise ConfigError(f"{source} has no channel '{name}'. {choices(name, before)}")
        text = _set(text, ("channels", name), values, source)
    for name, channel in parse_rig(text, f"{source}, as edited").channels.items():
        for key, value in vars(channel).items():
            if key not in changes.get(name, ()) and value != getattr(before[name], key):
                raise ConfigError(
                    f"{source}: '{name}' takes '{key}' from an anchor that would change. "
                    f"Give '{name}' a '{key}' of its own."
                )
    return text


def _set(text: str, keys: tuple[str, ...], values: Mapping[str, Any], source: str) -> str:
    for key, value in values.items():
        mapping = _find(text, keys, source)
        entry = _entry(mapping, key)
        if entry is None:
            text = _append(text, mapping, f"{key}: {_yaml(value)}")
        elif isinstance(value, Mapping) and isinstance(entry[1], MappingNode) and _own(*entry):
            text = _set(text, (*keys, key), value, source)
        else:
            text = _overwrite(text, *entry, _yaml(value))
    return text


def _find(text: str, keys: tuple[str, ...], source: str) -> MappingNode:
    node: MappingNode = YAML(typ="safe", pure=True).compose(text)
    for key in keys:
        entry = _entry(node, key)
        if entry is None or not _own(*entry) or not isinstance(entry[1], MappingNode):
            raise ConfigError(f"{source}: '{key}' comes from an alias. Write it out in full.")
        node = entry[1]
    return node


def _entry(mapping: MappingNode, key: str) -> tuple[Node, Node] | None:
    return next((pair for pair in mapping.value if str(pair[0].value).strip() == key), None)


def _own(key: Node, value: Node) -> bool:
    """Whether the value is written after its key; an alias carries the place of its anchor."""
    return bool(value.start_mark.index >= key.end_mark.index)


def _span(text: str, key: Node, value: Node) -> tuple[int, int]:
    """Where a value is written, without the comments and blank lines that follow it."""
    if not _own(key, value) or (isinstance(value, ScalarNode) and not value.value):
        after = re.compile(r"\s*:(?:[ \t]*([*'\"][^\s,\]}]*))?").match(text, key.end_mark.index)
        return (after.span(1) if after[1] else (after.end(),) * 2) if after else (0, 0)
    if isinstance(value, ScalarNode) or getattr(value, "flow_style", False):
        return value.start_mark.index, len(text[: value.end_mark.index].rstrip())
    last = value.value[-1]
    end = _span(text, *(last if isinstance(value, MappingNode) else (key, last)))[1]
    return text.index(":", key.end_mark.index) + 1, end


def _overwrite(text: str, key: Node, old: Node, new: str) -> str:
    start, end = _span(text, key, old)
    return f"{text[:start]}{' ' * (text[start - 1] == ':')}{new}{text[end:]}"


def _append(text: str, mapping: MappingNode, entry: str) -> str:
    end = _span(text, *mapping.value[-1])[1]
    if mapping.flow_style:
        return f"{text[:end]}, {entry}{text[end:]}"
    end += len(re.split(r"[\r\n]", text[end:], maxsplit=1)[0])
    newline = re.findall(r"\r\n|\r|\n", text)[0]
    return f"{text[:end]}{newline}{' ' * mapping.value[0][0].start_mark.column}{entry}{text[end:]}"


def _yaml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, Sequence) and not isinstance(value, str):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=float)


def _replace(path: Path, data: bytes) -> None:
    """Write beside the file and rename, so that a crash leaves the old file or the new one."""
    path.open("ab").close()  # A rename would get past a file that is read-only.
    handle, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        shutil.copymode(path, name)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
