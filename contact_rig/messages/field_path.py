"""A channel's ``field``: a path such as ``sensors[0].taxels`` to a part of any message."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from contact_rig.errors import ChannelError, choices
from contact_rig.messages.layout import Numbers
from contact_rig.messages.schema import MalformedError, Schema


class Found(NamedTuple):
    """One end of a path: a message as a dict, a number or a text, and its place in each list."""

    item: Any
    indices: tuple[int, ...] = ()


class BareNumbers(NamedTuple):
    """Numbers without names. ``is_lone`` tells a single number from an array that holds one."""

    numbers: list[Numbers]
    is_lone: bool


@lru_cache(maxsize=256)
def steps_of(path: str) -> tuple[tuple[str, int | None], ...]:
    """The name and the index, if it has one, of each step of a path."""
    steps = []
    for step in path.split("."):
        match = re.fullmatch(r"(\w+)(?:\[(\d*)\])?", step)
        if not match:
            raise ChannelError(f"the field path '{path}' is not of the form a.b[0].c.")
        steps.append((match[1], int(match[2]) if match[2] else None))
    return tuple(steps)


def follow(tree: dict[str, Any], path: str | None) -> list[Found]:
    """All that a path leads to in a ``Layout``'s tree. A list with no index means all its items."""
    ends = [Found(tree)]
    for name, index in steps_of(path) if path else ():
        ends = [end for start in ends for end in _step(start, name, index, str(path))]
    return ends


def _step(start: Found, name: str, index: int | None, path: str) -> list[Found]:
    fields = start.item if isinstance(start.item, dict) else {}
    if name not in fields:
        raise ChannelError(f"the field path '{path}' finds no '{name}'. {choices(name, fields)}")
    value = fields[name]
    if is_list(value):
        ends = [Found(item, (*start.indices, place)) for place, item in enumerate(value)]
    else:
        ends = [Found(value, start.indices)]
    if index is None:
        return ends
    if index >= len(ends):
        raise ChannelError(f"the field path '{path}' wants {name}[{index}], of {len(ends)}.")
    return [ends[index]]


def is_list(value: Any) -> bool:
    """Whether a part of a ``Layout``'s tree is an array, of any length."""
    return isinstance(value, list) or (isinstance(value, Numbers) and value.is_array)


def select(tree: dict[str, Any], path: str | None) -> dict[str, Any] | BareNumbers:
    """The one message, or else the numbers, that a path leads to. No path means the whole.

    A message that only wraps numbers, as Float64 and Float64MultiArray do, counts as numbers.
    """
    ends = follow(tree, path)
    items = [end.item for end in ends]
    if all(isinstance(item, Numbers) for item in items):
        picked = sum(index is not None for _, index in steps_of(str(path)))
        return BareNumbers(items, is_lone=len(ends) == 1 and len(ends[0].indices) <= picked)
    if len(items) > 1 or not isinstance(items[0], dict):
        raise ChannelError(f"the field path '{path}' leads to neither one message nor numbers.")
    message = items[0]
    data = message.get("data")
    if isinstance(data, Numbers) and message.keys() <= {"header", "layout", "data"}:
        return BareNumbers(list(data), is_lone=not data.is_array)
    return message


def type_at(schema: Schema, path: str | None) -> str | None:
    """The type of the one message that a path leads to. None if it leads to anything else."""
    msgtype = schema.msgtype
    for name, index in steps_of(path) if path else ():
        fields: dict[str, Any] = dict(schema.types.fielddefs.get(msgtype, ((), ()))[1])
        if name not in fields:
            return None
        kind, detail = fields[name]
        if kind.name in ("ARRAY", "SEQUENCE") and index is not None:
            kind, detail = detail[0]
        if kind.name != "NAME":
            return None
        msgtype = detail
    return msgtype


def object_at(message: Any, path: str | None) -> Any:
    """The part of a decoded message whose type ``type_at`` gives."""
    for name, index in steps_of(path) if path else ():
        message = getattr(message, name)
        if isinstance(message, list) and index is not None:
            if index >= len(message):
                raise MalformedError(f"A message has no {name}[{index}].")
            message = message[index]
    return message
