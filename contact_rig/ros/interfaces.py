"""The message types that this ROS 2 environment has."""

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

_FIELD_TYPE = re.compile(r"^[ \t]*((?:\w+/)*[A-Z]\w*)(?:\[[^\]]*\])?[ \t]+\w", re.MULTILINE)


def message_class(msgtype: str) -> Any:
    """The rclpy class of a type such as ``sensor_msgs/msg/Image``."""
    module, _, name = msgtype.rpartition("/")
    try:
        if not re.fullmatch(r"\w+/(msg|srv|action)", module):
            raise ImportError(module)
        return getattr(import_module(module.replace("/", ".")), name)
    except (ImportError, AttributeError) as error:
        raise ChannelError(
            f"The message type {msgtype} is not installed. Install or source the package "
            f"{msgtype.partition('/')[0]}."
        ) from error


@cache
def installed_schema(msgtype: str) -> Schema:
    """A type's definition from the installed ``.msg`` files, joined as rosbag2 joins them."""
    texts: dict[str, str] = {}
    waiting = [msgtype]
    while waiting:
        name = waiting.pop(0)
        if name not in texts:
            text = _msg_text(name)
            if text is None:
                known = msgtype in standard_types().types
                return Schema.standard(msgtype) if known else Schema(msgtype)
            texts[name] = text
            waiting += [_full_name(found, name) for found in _FIELD_TYPE.findall(text)]
    main = texts.pop(msgtype)
    parts = [
        f"{SEPARATOR}MSG: {name.replace('/msg/', '/')}\n{text}" for name, text in texts.items()
    ]
    return Schema(msgtype, "\n".join([main, *parts]))


def _full_name(field_type: str, parent: str) -> str:
    package = (field_type if "/" in field_type else parent).partition("/")[0]
    return f"{package}/msg/{field_type.rpartition('/')[2]}"


def _msg_text(msgtype: str) -> str | None:
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    for prefix in filter(None, prefixes):
        path = Path(prefix, "share", f"{msgtype}.msg")
        if path.is_file():
            return path.read_text("utf-8", "replace")
    return None
