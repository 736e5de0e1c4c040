"""Change values in a rig file, and leave every other character of it alone.

A YAML library that loads and dumps a file also reformats it. So the parser is only asked where
each value is written, and that part of the text is replaced. The result is parsed again, to make
sure that it is a valid rig in which nothing else has changed.
"""

import json
import re
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from contact_rig.errors import ConfigError, choices
from contact_rig.files.atomic import replace_file
from contact_rig.files.text import read_unicode_file
from contact_rig.rig.rig import parse_rig
from contact_rig.yaml_schema import MAX_BYTES

Changes = Mapping[str, Mapping[str, Any]]
"""New values, as ``{channel: {key: value}}``."""

# The colon after a key, and then an alias or an empty pair of quotes if there is one.
_AFTER_KEY = re.compile(r"\s*:(?:[ \t]*(?P<value>[*'\"][^\s,\]}]*))?")
_LINE_END = re.compile(r"\r\n|\r|\n")


def update_channels(path: Path | str, changes: Changes) -> None:
    """Set keys of channels in a rig file.

    The file keeps its comments, layout, encoding, line ends and permissions. If it is a symbolic
    link, the file that it points to is changed.

    Args:
        path: The rig file.
        changes: The new values. Each is a number, a text, None, a sequence, or a mapping, which is
            merged into the mapping that is there.

    Raises:
        ConfigError: The changes cannot be made or written. The file is then as it was.
    """
    path = Path(path)
    file = read_unicode_file(path, MAX_BYTES)
    new_text = edited(file.text, changes, str(path))
    try:
        target = path.resolve()
        target.open("ab").close()  # Fails for a read-only file, which a rename would replace.
        replace_file(target, file.encode(new_text), stat.S_IMODE(target.stat().st_mode))
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error


def edited(text: str, changes: Changes, source: str = "rig") -> str:
    """Return the text of a rig file with ``changes`` made. ``source`` names the text in errors.

    Raises:
        ConfigError: A channel does not exist, the result is not a valid rig, or a change would
            reach another channel through an anchor.
    """
    old_channels = parse_rig(text, source).channels
    for name, values in changes.items():
        if name not in old_channels:
            raise ConfigError(f"{source} has no channel '{name}'. {choices(name, old_channels)}")
        text = _set_values(text, ("channels", name), values, source)
    new_channels = parse_rig(text, f"{source}, as edited").channels
    for name, channel in new_channels.items():
        for key, value in vars(channel).items():
            if key not in changes.get(name, ()) and value != getattr(old_channels[name], key):
                raise ConfigError(
                    f"{source}: '{name}' takes '{key}' from an anchor that would change. "
                    f"Give '{name}' a '{key}' of its own."
                )
    return text


def _set_values(
    text: str, key_path: tuple[str, ...], values: Mapping[str, Any], source: str
) -> str:
    """Return the text with ``values`` set in the mapping that ``key_path`` leads to."""
    for key, value in values.items():
        # Each edit moves what follows it, so the mapping is looked up afresh.
        mapping = _find_mapping(text, key_path, source)
        entry = _find_entry(mapping, key)
        if entry is None:
            text = _append_entry(text, mapping, f"{key}: {_as_yaml(value)}")
        elif isinstance(value, Mapping) and _is_written_mapping(*entry):
            text = _set_values(text, (*key_path, key), value, source)
        else:
            text = _overwrite_value(text, *entry, _as_yaml(value))
    return text


def _find_mapping(text: str, key_path: tuple[str, ...], source: str) -> MappingNode:
    mapping: Any = YAML(typ="safe", pure=True).compose(text)
    for key in key_path:
        entry = _find_entry(mapping, key)
        if entry is None or not _is_written_mapping(*entry):
            raise ConfigError(f"{source}: '{key}' comes from an alias. Write it out in full.")
        mapping = entry[1]
    assert isinstance(mapping, MappingNode)
    return mapping


def _find_entry(mapping: MappingNode, key: str) -> tuple[Node, Node] | None:
    """Return the nodes of a key and its value, or None if the mapping itself lacks the key."""
    for key_node, value_node in mapping.value:
        if str(key_node.value).strip() == key:
            return key_node, value_node
    return None


def _is_alias(key: Node, value: Node) -> bool:
    """Tell an alias by its position, which is that of its anchor and so lies before the key."""
    return bool(value.start_mark.index < key.end_mark.index)


def _is_written_mapping(key: Node, value: Node) -> bool:
    """Return whether the value is a mapping that is written out after its key."""
    return isinstance(value, MappingNode) and not _is_alias(key, value)


def _value_extent(text: str, key: Node, value: Node) -> tuple[int, int]:
    """Return where a value starts and ends, without the comments and blank lines after it."""
    is_empty = isinstance(value, ScalarNode) and not value.value
    if _is_alias(key, value) or is_empty:
        # The parser's positions are of no use for these, so look at what follows the key.
        after_key = _AFTER_KEY.match(text, key.end_mark.index)
        if after_key is None:
            return 0, 0
        if after_key["value"]:
            return after_key.span("value")
        return after_key.end(), after_key.end()
    if isinstance(value, ScalarNode) or getattr(value, "flow_style", False):
        return value.start_mark.index, len(text[: value.end_mark.index].rstrip())
    # An indented block runs from its key's colon to the end of its last item.
    if isinstance(value, MappingNode):
        _, end = _value_extent(text, *value.value[-1])
    else:
        _, end = _value_extent(text, key, value.value[-1])
    return text.index(":", key.end_mark.index) + 1, end


def _overwrite_value(text: str, key: Node, old_value: Node, new_yaml: str) -> str:
    start, end = _value_extent(text, key, old_value)
    space = " " if text[start - 1] == ":" else ""
    return text[:start] + space + new_yaml + text[end:]


def _append_entry(text: str, mapping: MappingNode, entry_yaml: str) -> str:
    """Add an entry after a mapping's last one: inside its braces, or else on a line of its own."""
    _, end = _value_extent(text, *mapping.value[-1])
    if mapping.flow_style:
        return f"{text[:end]}, {entry_yaml}{text[end:]}"
    next_line_end = _LINE_END.search(text, end)
    end = next_line_end.start() if next_line_end else len(text)
    line_end: str = _LINE_END.findall(text)[0]
    first_key = mapping.value[0][0]
    indent = " " * int(first_key.start_mark.column)
    return text[:end] + line_end + indent + entry_yaml + text[end:]


def _as_yaml(value: Any) -> str:
    """Write a value on one line. A JSON scalar is valid YAML."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, Sequence) and not isinstance(value, str):
        return "[" + ", ".join(_as_yaml(item) for item in value) + "]"
    return json.dumps(value, ensure_ascii=False, default=float)
