"""The message types that this ROS 2 environment has: their classes and their definitions."""

import os
import re
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from contact_rig.errors import ChannelError
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import SEPARATOR, standard_types

# Finds the types of the fields in a .msg file that are messages themselves. Their names start with
# a capital, as in "std_msgs/Header header" and "Point[] points".
_NESTED_TYPE = re.compile(r"^[ \t]*((?:\w+/)*[A-Z]\w*)(?:\[[^\]]*\])?[ \t]+\w", re.MULTILINE)


def message_class(msgtype: str) -> Any:
    """Import and return the rclpy class of a type such as ``sensor_msgs/msg/Image``.

    Raises:
        ChannelError: If the type is not installed.
    """
    module, _, name = msgtype.rpartition("/")
    try:
        # The name may come from a bag, which must not make us import any module it likes.
        if not re.fullmatch(r"\w+/(msg|srv|action)", module):
            raise ImportError(module)
        return getattr(import_module(module.replace("/", ".")), name)
    except (ImportError, AttributeError) as error:
        package = msgtype.partition("/")[0]
        raise ChannelError(
            f"The message type {msgtype} is not installed. Install or source the package {package}."
        ) from error


@cache
def installed_schema(msgtype: str) -> Schema:
    """Build a type's definition from the installed ``.msg`` files.

    The texts of the type and of every type inside it are joined as rosbag2 joins them. If any of
    the files is absent, a standard type gets its built-in definition, and another type gets a
    schema with no definition.
    """
    texts = _read_with_nested_types(msgtype)
    if texts is None:
        is_standard = msgtype in standard_types().types
        return Schema.standard(msgtype) if is_standard else Schema(msgtype)
    parts = [texts.pop(msgtype)]
    for name, text in texts.items():
        short_name = name.replace("/msg/", "/")
        parts.append(f"{SEPARATOR}MSG: {short_name}\n{text}")
    return Schema(msgtype, "\n".join(parts))


def _read_with_nested_types(msgtype: str) -> dict[str, str] | None:
    """Return the text of a type and of each type in it, breadth first; None if one is absent."""
    texts: dict[str, str] = {}
    to_read = [msgtype]
    while to_read:
        name = to_read.pop(0)
        if name in texts:
            continue
        text = _read_msg_file(name)
        if text is None:
            return None
        texts[name] = text
        to_read += [_full_type_name(nested, name) for nested in _NESTED_TYPE.findall(text)]
    return texts


def _full_type_name(nested: str, parent: str) -> str:
    """Expand a field's type to ``package/msg/Name``. A bare name is in its parent's package."""
    qualified = nested if "/" in nested else parent
    package = qualified.partition("/")[0]
    name = nested.rpartition("/")[2]
    return f"{package}/msg/{name}"


def _read_msg_file(msgtype: str) -> str | None:
    """Read a type's ``.msg`` file from a sourced prefix or from the Python environment."""
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    for prefix in filter(None, prefixes):
        path = Path(prefix, "share", f"{msgtype}.msg")
        if path.is_file():
            return path.read_text("utf-8", "replace")
    return None
