"""Read a YAML file into dataclasses, with errors that give the line and the nearest valid key.

The dataclass decides what a scalar means, not YAML's own guess, so a joint called ``010`` or
``no`` stays that text and ``1e3`` is a number.
"""

import codecs
import math
from dataclasses import MISSING, dataclass, fields, is_dataclass
from decimal import Decimal
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, NoReturn, TypeVar, Union, cast, get_args, get_origin
from typing import get_type_hints as type_hints

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from contact_rig.errors import ConfigError, choices, too_new
from contact_rig.yaml_syntax import compose

T = TypeVar("T")
MAX_BYTES = 1 << 20
_LEAST_VALUE_BYTES = 20
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Range:
    """Inclusive limits for a number, given as ``Annotated[float, Range(0, 1)]``."""

    low: float
    high: float


@dataclass(frozen=True)
class OneOf:
    """The words that a text may be, given as ``Annotated[str, OneOf(("a", "b"))]``."""

    words: tuple[str, ...]


def read_text(path: Path) -> str:
    """A text file that a person saved as UTF-8 or UTF-16, with or without a byte-order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8.") from error


def parse(schema: type[T], text: str, source: str) -> T:
    """Build ``schema`` from YAML ``text``. ``source`` names the text in errors.

    A dataclass may raise ``ConfigError`` in ``__post_init__``; it is given its place too.
    """
    return cast(T, _Place(compose(text, source), source, "", _Repeats()).read(schema))


class _Repeats:
    """How much text aliases have repeated. Nested ones would let a small file take hours."""

    def __init__(self) -> None:
        self.size = 0
        self._seen: set[int] = set()

    def visit(self, node: Node) -> None:
        if id(node) in self._seen:
            self.size += max(len(node.value), _LEAST_VALUE_BYTES)
        self._seen.add(id(node))


@dataclass(frozen=True)
class _Place:
    """A YAML node, with the file and the key path that lead to it."""

    node: Node
    source: str
    path: str
    repeats: _Repeats

    def fail(self, problem: str) -> NoReturn:
        where = f"{self.source}:{self.node.start_mark.line + 1}"
        raise ConfigError(f"{where}: {self.path + ': ' if self.path else ''}{problem}")

    def child(self, node: Node, key: str = "") -> "_Place":
        self.repeats.visit(node)
        if self.repeats.size > MAX_BYTES:
            self.fail(f"aliases repeat more than the limit of {MAX_BYTES >> 20} MiB.")
        return _Place(node, self.source, ".".join(filter(None, (self.path, key))), self.repeats)

    @property
    def is_null(self) -> bool:
        return str(self.node.tag).endswith(":null")

    def read(self, hint: Any) -> Any:
        origin, args = get_origin(hint), get_args(hint)
        if origin in (Union, UnionType):
            return None if self.is_null else self.read(args[0])
        if origin is Annotated and isinstance(args[1], OneOf):
            return self.one_of(args[1].words)
        if origin is Annotated:
            return self.within(self.read(args[0]), args[1])
        if origin is Literal:
            return self.one_of(args)
        if origin is tuple:
            return self.items(args)
        if origin is dict:
            return {key: value.read(args[1]) for key, (_, value) in self.entries().items()}
        return self.record(hint) if is_dataclass(hint) else self.scalar(hint)

    def text(self) -> str:
        if not isinstance(self.node, ScalarNode):
            self.fail("expected a single value, not a list or a mapping.")
        if self.is_null:
            self.fail("the value is missing.")
        if "\0" in self.node.value:
            self.fail("\\0 is no character of a text. Put text with a backslash in single quotes.")
        return str(self.node.value).strip()

    def scalar(self, hint: type) -> Any:
        text = self.text()
        if hint is bool:
            return _BOOLEANS[self.one_of(tuple(_BOOLEANS))]
        if hint is str:
            return text
        try:
            number = float(text)
        except ValueError:
            self.fail(f"'{text}' is not a number. Write it like 2.5, with no unit.")
        if not math.isfinite(number) or (hint is int and not number.is_integer()):
            self.fail(f"'{text}' is not a {'whole' if hint is int else 'finite'} number.")
        return int(Decimal(text)) if hint is int and text.isdigit() else hint(number)

    def within(self, value: float, limits: Range) -> float:
        if not limits.low <= value <= limits.high:
            self.fail(f"{value:g} is outside the range {limits.low:g} to {limits.high:g}.")
        return value

    def one_of(self, valid: tuple[str, ...]) -> str:
        text = self.text()
        if text.lower() not in valid:
            self.fail(f"'{text}' is not allowed. {choices(text, valid)}")
        return text.lower()

    def items(self, hints: tuple[Any, ...]) -> tuple[Any, ...]:
        if not isinstance(self.node, SequenceNode):
            self.fail("expected a list, such as [a, b].")
        nodes = self.node.value
        hints = (hints[0],) * len(nodes) if hints[-1] is Ellipsis else hints
        if len(nodes) != len(hints):
            self.fail(f"expected {len(hints)} items, not {len(nodes)}.")
        return tuple(self.child(node).read(hint) for node, hint in zip(nodes, hints, strict=True))

    def entries(
        self, depth: int = 0, merged: set[int] | None = None
    ) -> dict[str, tuple["_Place", "_Place"]]:
        """The places of each key and its value, with ``<<`` merges applied.

        The first merge of a mapping wins, so ``merged`` saves following one twice.
        """
        merged = set() if merged is None else merged
        if self.is_null or id(self.node) in merged:
            return {}
        if not isinstance(self.node, MappingNode) or depth > 8:
            self.fail("expected keys with values, such as 'key: value'.")
        own: dict[str, tuple[_Place, _Place]] = {}
        for key_node, value_node in self.node.value:
            key = self.child(key_node)
            name = key.text()
            if name in own:
                first = own[name][0].node.start_mark.line + 1
                key.fail(f"the key '{name}' is repeated; it is first given on line {first}.")
            own[name] = key, self.child(value_node, name)
        if "<<" in own:
            _, base = own.pop("<<")
            for node in base.node.value if isinstance(base.node, SequenceNode) else [base.node]:
                own = base.child(node).entries(depth + 1, merged) | own
        merged.add(id(self.node))
        return own

    def cure_for_stray(self, name: str, value: "_Place") -> str:
        """Inside braces, YAML takes any text without a colon and a space for a key."""
        if not (isinstance(self.node, MappingNode) and self.node.flow_style and value.is_null):
            return ""
        if ":" in name:
            return "Put a space after the colon."
        return "Inside braces a comma ends a value: write 2.5 or 1000, and put text in quotes."

    def record(self, schema: Any) -> Any:
        hints, entries = type_hints(schema, include_extras=True), self.entries()
        known = getattr(schema, "format", None)
        if isinstance(known, int) and "format" in entries:  # A newer file has keys of its own.
            found = entries["format"][1].read(int)
            if found > known:
                raise ConfigError(too_new(self.source, found, known))
        for name, (key, value) in entries.items():
            if name not in hints:
                cure = self.cure_for_stray(name, value) or choices(name, hints)
                key.fail(f"unknown key '{name}'. {cure}")
        for field in fields(schema):
            if field.name not in entries and field.default is field.default_factory is MISSING:
                self.fail(f"the key '{field.name}' is required.")
        values = {name: value.read(hints[name]) for name, (_, value) in entries.items()}
        try:
            return schema(**values)
        except ConfigError as error:
            self.fail(str(error))
