"""Read a YAML file into dataclasses, with errors that give the line and the nearest valid key.

The YAML is composed into a tree of nodes, which is walked together with the dataclass's type hints.
The hint decides what a scalar means, not YAML's own guess. So a joint called ``010`` or ``no``
stays that text, and ``1e3`` is a number.

A hint may be ``str``, ``bool``, ``int``, ``float``, a ``Literal`` of words, a ``tuple``, a ``dict``
with text keys, another dataclass, ``X | None``, or ``Annotated`` with a ``Range`` or a ``OneOf``.
"""

import math
from dataclasses import MISSING, dataclass, fields, is_dataclass
from decimal import Decimal
from pathlib import Path
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    NoReturn,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from contact_rig.errors import ConfigError, choices, too_new
from contact_rig.files.text import read_unicode_file
from contact_rig.yaml_syntax import compose

T = TypeVar("T")

# The limit on a file, and on the text that its aliases repeat. It bounds the time that parsing
# takes, and is far above any file that a person writes.
MAX_BYTES = 1 << 20
# What a repeated node counts for at least, since short ones take time too. Chosen by judgement.
_MIN_NODE_BYTES = 20
# How deep ``<<`` merges may nest. It stops a mapping that merges itself. Chosen by judgement.
_MAX_MERGE_DEPTH = 8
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


def read_yaml_text(path: Path) -> str:
    """Return the text of a YAML file in UTF-8 or UTF-16.

    Raises:
        ConfigError: The file cannot be read, is larger than ``MAX_BYTES``, or has another encoding.
    """
    return read_unicode_file(path, MAX_BYTES).text


def parse(schema: type[T], text: str, source: str) -> T:
    """Build a dataclass from YAML text.

    Args:
        schema: The dataclass. Its ``__post_init__`` may raise ``ConfigError``, to which the file
            and the line are then added. If it has an integer ``format``, a later one is refused.
        text: The YAML.
        source: The name of the text in errors, usually its file.

    Raises:
        ConfigError: The text is not YAML, or does not fit the schema.
    """
    root = _LocatedNode(compose(text, source), source, "", _AliasBudget())
    return cast(T, root.read(schema))


class _AliasBudget:
    """Counts the text that aliases repeat. Nested aliases would let a small file take hours."""

    def __init__(self) -> None:
        self.repeated_bytes = 0
        self._seen_ids: set[int] = set()

    def visit(self, node: Node) -> None:
        """Count the node if it has been visited before."""
        if id(node) in self._seen_ids:
            self.repeated_bytes += max(len(node.value), _MIN_NODE_BYTES)
        self._seen_ids.add(id(node))


class _MappingEntry(NamedTuple):
    """One key of a YAML mapping, with its value."""

    key: "_LocatedNode"
    value: "_LocatedNode"


@dataclass(frozen=True)
class _LocatedNode:
    """A YAML node that knows where it is, so that it can name its place in an error.

    Attributes:
        node: The node.
        source: The name of the file.
        key_path: The keys that lead to the node, such as ``channels.wrist``.
        budget: Shared by all nodes of the file.
    """

    node: Node
    source: str
    key_path: str
    budget: _AliasBudget

    @property
    def line(self) -> int:
        """The number, from 1, of the line on which the node begins."""
        return int(self.node.start_mark.line) + 1

    @property
    def is_null(self) -> bool:
        """Whether the value is left empty, or is ``null`` or ``~``."""
        return str(self.node.tag).endswith(":null")

    def read(self, hint: Any) -> Any:
        """Return the node's value as the type ``hint``."""
        origin = get_origin(hint)
        arguments = get_args(hint)
        if origin in (Union, UnionType):
            return None if self.is_null else self.read(arguments[0])
        if origin is Annotated and isinstance(arguments[1], OneOf):
            return self._read_word(arguments[1].words)
        if origin is Annotated:
            return self._read_in_range(arguments[0], arguments[1])
        if origin is Literal:
            return self._read_word(arguments)
        if origin is tuple:
            return self._read_tuple(arguments)
        if origin is dict:
            return {name: entry.value.read(arguments[1]) for name, entry in self._entries().items()}
        if is_dataclass(hint):
            return self._read_dataclass(hint)
        if hint is bool:
            return _BOOLEANS[self._read_word(tuple(_BOOLEANS))]
        if hint is str:
            return self._read_text()
        return self._read_number(hint)

    def _fail(self, problem: str) -> NoReturn:
        """Raise ``ConfigError`` with the file, the line and the key path before ``problem``."""
        place = f"{self.source}:{self.line}"
        if self.key_path:
            place += f": {self.key_path}"
        raise ConfigError(f"{place}: {problem}")

    def _child(self, node: Node, key: str = "") -> "_LocatedNode":
        """Locate a node inside this one. ``key`` extends the key path."""
        self.budget.visit(node)
        if self.budget.repeated_bytes > MAX_BYTES:
            self._fail(f"aliases repeat more than the limit of {MAX_BYTES >> 20} MiB.")
        key_path = ".".join(part for part in (self.key_path, key) if part)
        return _LocatedNode(node, self.source, key_path, self.budget)

    def _read_text(self) -> str:
        if not isinstance(self.node, ScalarNode):
            self._fail("expected a single value, not a list or a mapping.")
        if self.is_null:
            self._fail("the value is missing.")
        if "\0" in self.node.value:
            self._fail("\\0 is no character of a text. Put text with a backslash in single quotes.")
        return str(self.node.value).strip()

    def _read_number(self, number_type: type) -> Any:
        text = self._read_text()
        try:
            number = float(text)
        except ValueError:
            self._fail(f"'{text}' is not a number. Write it like 2.5, with no unit.")
        if number_type is int:
            if not number.is_integer():
                self._fail(f"'{text}' is not a whole number.")
            # A float would round a long integer, such as a time in nanoseconds.
            return int(Decimal(text)) if text.isdigit() else int(number)
        if not math.isfinite(number):
            self._fail(f"'{text}' is not a finite number.")
        return number_type(number)

    def _read_in_range(self, hint: Any, limits: Range) -> Any:
        value = self.read(hint)
        if not limits.low <= value <= limits.high:
            self._fail(f"{value:g} is outside the range {limits.low:g} to {limits.high:g}.")
        return value

    def _read_word(self, valid: tuple[str, ...]) -> str:
        """Return one of the ``valid`` words, which the file may write in any case."""
        text = self._read_text()
        if text.lower() not in valid:
            self._fail(f"'{text}' is not allowed. {choices(text, valid)}")
        return text.lower()

    def _read_tuple(self, hints: tuple[Any, ...]) -> tuple[Any, ...]:
        """Read a list. ``hints`` has one type for each item, or one type and an ellipsis."""
        if not isinstance(self.node, SequenceNode):
            self._fail("expected a list, such as [a, b].")
        nodes = self.node.value
        if hints[-1] is Ellipsis:
            hints = (hints[0],) * len(nodes)
        if len(nodes) != len(hints):
            self._fail(f"expected {len(hints)} items, not {len(nodes)}.")
        return tuple(self._child(node).read(hint) for node, hint in zip(nodes, hints, strict=True))

    def _read_dataclass(self, schema: Any) -> Any:
        hints = get_type_hints(schema, include_extras=True)
        entries = self._entries()
        # The format comes first, because a later release's file has keys that we do not know.
        self._check_format(schema, entries)
        for name, entry in entries.items():
            if name not in hints:
                cure = self._cure_for_stray_text(name, entry.value) or choices(name, hints)
                entry.key._fail(f"unknown key '{name}'. {cure}")
        for field in fields(schema):
            is_required = field.default is MISSING and field.default_factory is MISSING
            if is_required and field.name not in entries:
                self._fail(f"the key '{field.name}' is required.")
        values = {name: entry.value.read(hints[name]) for name, entry in entries.items()}
        try:
            return schema(**values)
        except ConfigError as error:
            self._fail(str(error))

    def _check_format(self, schema: Any, entries: dict[str, _MappingEntry]) -> None:
        """Refuse a mapping whose ``format`` is later than the default of the schema's own."""
        known_format = getattr(schema, "format", None)
        if isinstance(known_format, int) and "format" in entries:
            found_format = entries["format"].value.read(int)
            if found_format > known_format:
                raise ConfigError(too_new(self.source, found_format, known_format))

    def _cure_for_stray_text(self, name: str, value: "_LocatedNode") -> str:
        """Explain an unknown key that was not meant as a key; return no text for any other.

        Inside braces, YAML takes any text without a colon and a space for a key with no value.
        """
        in_braces = isinstance(self.node, MappingNode) and self.node.flow_style
        if not (in_braces and value.is_null):
            return ""
        if ":" in name:
            return "Put a space after the colon."
        return "Inside braces a comma ends a value: write 2.5 or 1000, and put text in quotes."

    def _entries(
        self, merge_depth: int = 0, merged_ids: set[int] | None = None
    ) -> dict[str, _MappingEntry]:
        """Return a mapping's entries by key, with ``<<`` merges applied.

        Args:
            merge_depth: How many merges lead to this mapping.
            merged_ids: The mappings that have been merged already. The first merge of a mapping
                wins, so a second one need not be followed.
        """
        if merged_ids is None:
            merged_ids = set()
        if self.is_null or id(self.node) in merged_ids:
            return {}
        if not isinstance(self.node, MappingNode) or merge_depth > _MAX_MERGE_DEPTH:
            self._fail("expected keys with values, such as 'key: value'.")
        entries: dict[str, _MappingEntry] = {}
        for key_node, value_node in self.node.value:
            key = self._child(key_node)
            name = key._read_text()
            if name in entries:
                first_line = entries[name].key.line
                key._fail(f"the key '{name}' is repeated; it is first given on line {first_line}.")
            entries[name] = _MappingEntry(key, self._child(value_node, name))
        if "<<" in entries:
            merge = entries.pop("<<").value
            bases = merge.node.value if isinstance(merge.node, SequenceNode) else [merge.node]
            for base in bases:
                entries = merge._child(base)._entries(merge_depth + 1, merged_ids) | entries
        merged_ids.add(id(self.node))
        return entries
