"""Parsing YAML text into a tree of nodes, with syntax errors that name the line and the cure.

No Python object is constructed from the nodes here, so a YAML tag cannot run code.
``yaml_schema.py`` turns the nodes into dataclasses. ``yaml_text`` goes the other way, and writes
plain values as YAML.
"""

import io
import re
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import Node
from ruamel.yaml.reader import ReaderError

from contact_rig.errors import ConfigError

# The most levels of nesting that a file may have. Without a limit, the parser takes seconds to
# reach Python's recursion limit. Chosen by judgement, far above what any of our files needs.
MAX_DEPTH = 32

# The cure for each slip that people make, by a pattern that matches the parser's complaint.
_CURES = {
    r"character '\\t'": "Indent with spaces, not tabs.",
    r"character '`'": "Remove the code fence.",
    r"another document": "Remove this --- line.",
    r"escape": "Put text with a backslash in single quotes.",
    r"mapping values": "Check the indents and the space after each colon up to here, and put "
    "text that holds ': ' in quotes.",
    r"but (got '[{[]'|found '<scalar>')": "Put text that holds braces or brackets in quotes.",
}


class _TooDeepError(Exception):
    """The text is nested more than ``MAX_DEPTH`` levels deep."""


class _DepthLimitedComposer(Composer):
    """ruamel.yaml's builder of node trees, made to give up beyond ``MAX_DEPTH``."""

    _nesting = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Build one node and, through recursive calls, its children."""
        self.warn_double_anchors = False  # YAML allows an anchor's name to be used again.
        self._nesting += 1
        if self._nesting > MAX_DEPTH:
            raise _TooDeepError
        node = super().compose_node(parent, index)
        self._nesting -= 1
        return node


def compose(text: str, source: str) -> Node:
    """Parse the one YAML document in ``text``, and return its root node, which is read-only.

    Args:
        text: The YAML. No-break spaces, which pasted text often has, count as spaces.
        source: What to call the text in errors; usually its file's path.

    Raises:
        ConfigError: If the text is empty, nested too deeply, or not valid YAML.
    """
    try:
        root = _parse_nodes(text.replace("\N{NO-BREAK SPACE}", " "))
    except _TooDeepError:
        raise ConfigError(
            f"{source}: the YAML is nested too deeply; the limit is {MAX_DEPTH} levels."
        ) from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise ConfigError(f"{source}:{line}: this is not valid YAML: {_explain(error)}") from error
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ConfigError(
            f"{source}:{line}: this is not valid YAML: remove the invisible character "
            f"U+{error.character:04X}."
        ) from error
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        raise ConfigError(
            f"{source}: this is not valid YAML: a %YAML line or a \\U escape is wrong ({error})."
        ) from error
    if root is None:
        raise ConfigError(f"{source} is empty.")
    return root


@lru_cache(maxsize=8)
def _parse_nodes(text: str) -> Node | None:
    """Run the parser. It is slow, and one command may open the same session several times."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _DepthLimitedComposer
    root: Node | None = yaml.compose(text)
    return root


def yaml_text(content: Any) -> str:
    """Return plain values as block-style YAML, with keys in their given order and no aliases."""
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda _: True
    text = io.StringIO()
    yaml.dump(content, text)
    return text.getvalue()


def _explain(error: MarkedYAMLError) -> str:
    """Return the parser's complaint, followed by its cure if one is known."""
    problem = str(error.problem)
    for pattern, cure in _CURES.items():
        if re.search(pattern, problem):
            return f"{problem}. {cure}"
    opening = error.context_mark
    if opening and re.search("flow|quoted", str(error.context)):
        return f"{problem}. Close the bracket or the quote that opens on line {opening.line + 1}."
    return f"{problem}."
