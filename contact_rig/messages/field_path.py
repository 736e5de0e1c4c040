"""A channel's ``field`` key: a path to a part of a message, such as ``sensors[0].taxels``.

A path is names joined by dots, and a name may have an index. An array with no index stands for
all its items, so ``sensors.taxels.z`` leads to every ``z`` of every sensor. No path means the
whole message.

The same path can be followed through three things: a ``MessageLayout``'s tree (``follow_path``
and ``select_part``), a type's definition (``type_at``), and a decoded message (``object_at``).
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from contact_rig.errors import ChannelError, choices
from contact_rig.messages.layout import NumberLocation
from contact_rig.messages.schema import MalformedError, Schema

_STEP = re.compile(r"(\w+)(?:\[(\d*)\])?")
# A message with no other fields than these only wraps numbers, as Float64MultiArray does.
_WRAPPER_FIELDS = {"header", "layout", "data"}


class PathStep(NamedTuple):
    """One step of a path: a field's name, and an index into it if the path gives one."""

    name: str
    item_index: int | None


class PathEnd(NamedTuple):
    """One of the things that a path leads to in a layout's tree.

    Attributes:
        item: A message as a dict, a string, or the ``NumberLocation`` of a single number.
        indices: Its index in each of the arrays on the way to it.
    """

    item: Any
    indices: tuple[int, ...] = ()


class BareNumbers(NamedTuple):
    """Numbers that come with no names, as in a Float64MultiArray.

    Attributes:
        numbers: Where each lies.
        is_scalar: Whether it is a single number, rather than an array that may hold just one.
    """

    numbers: list[NumberLocation]
    is_scalar: bool


@lru_cache(maxsize=256)
def parse_path(path: str | None) -> tuple[PathStep, ...]:
    """Split a path into its steps. No path has no steps.

    Raises:
        ChannelError: The path is not well formed.
    """
    if not path:
        return ()
    steps = []
    for text in path.split("."):
        match = _STEP.fullmatch(text)
        if not match:
            raise ChannelError(f"the field path '{path}' is not of the form a.b[0].c.")
        name, index = match.groups()
        steps.append(PathStep(name, int(index) if index else None))
    return tuple(steps)


def is_array(part: Any) -> bool:
    """Tell whether a part of a layout's tree is an array, of any length and any type."""
    return isinstance(part, list) or (isinstance(part, NumberLocation) and part.is_array)


def follow_path(tree: dict[str, Any], path: str | None) -> list[PathEnd]:
    """Return all that a path leads to in a layout's tree, in the message's order.

    Raises:
        ChannelError: The path names a field or an index that the message lacks.
    """
    ends = [PathEnd(tree)]
    for step in parse_path(path):
        ends = [end for start in ends for end in _take_step(start, step, path)]
    return ends


def _take_step(start: PathEnd, step: PathStep, path: str | None) -> list[PathEnd]:
    """Go one step further from ``start``. The whole ``path`` is only for errors."""
    name, index = step
    fields = start.item if isinstance(start.item, dict) else {}
    if name not in fields:
        raise ChannelError(f"the field path '{path}' finds no '{name}'. {choices(name, fields)}")
    part = fields[name]
    if is_array(part):
        ends = [PathEnd(item, (*start.indices, place)) for place, item in enumerate(part)]
    else:
        ends = [PathEnd(part, start.indices)]
    if index is None:
        return ends
    if index >= len(ends):
        raise ChannelError(f"the field path '{path}' wants {name}[{index}], of {len(ends)}.")
    return [ends[index]]


def only_message(ends: list[PathEnd]) -> dict[str, Any] | None:
    """Return the message that a path has led to, or None unless it led to exactly one."""
    if len(ends) == 1 and isinstance(ends[0].item, dict):
        return ends[0].item
    return None


def select_part(tree: dict[str, Any], path: str | None) -> dict[str, Any] | BareNumbers:
    """Return the one message, or else the numbers, that a path leads to in a layout's tree.

    A message that only wraps numbers, as Float64 and Float64MultiArray do, counts as numbers.

    Raises:
        ChannelError: The path leads nowhere, to text, or to several messages.
    """
    ends = follow_path(tree, path)
    items = [end.item for end in ends]
    if all(isinstance(item, NumberLocation) for item in items):
        # It is a scalar if the path itself picks one item of every array on the way.
        indexed_steps = [step for step in parse_path(path) if step.item_index is not None]
        is_scalar = len(ends) == 1 and len(ends[0].indices) <= len(indexed_steps)
        return BareNumbers(items, is_scalar)
    message = only_message(ends)
    if message is None:
        raise ChannelError(f"the field path '{path}' leads to neither one message nor numbers.")
    data = message.get("data")
    if isinstance(data, NumberLocation) and message.keys() <= _WRAPPER_FIELDS:
        return BareNumbers(list(data), is_scalar=not data.is_array)
    return message


def type_at(schema: Schema, path: str | None) -> str | None:
    """Return the type of the one message that a path leads to. None if it leads elsewhere."""
    msgtype = schema.msgtype
    for name, index in parse_path(path):
        fields = schema.fields_of(msgtype)
        if name not in fields:
            return None
        category, detail = fields[name]
        if category.name in ("ARRAY", "SEQUENCE") and index is not None:
            category, detail = detail[0]
        if category.name != "NAME":
            return None
        msgtype = detail
    return msgtype


def object_at(message: Any, path: str | None) -> Any:
    """Return the part of a decoded message that a path leads to. ``type_at`` gives its type.

    Raises:
        MalformedError: An array in this message is too short for the path's index.
    """
    part = message
    for name, index in parse_path(path):
        part = getattr(part, name)
        if isinstance(part, list) and index is not None:
            if index >= len(part):
                raise MalformedError(f"A message has no {name}[{index}].")
            part = part[index]
    return part
