"""HTML and SVG elements. Text is escaped unless it is already ``Html``."""

from collections.abc import Iterable, Sequence
from html import escape


class Html(str):
    """Markup, which is inserted as it is."""


def join(parts: Iterable[object]) -> Html:
    """The parts one after another."""
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. ``class_`` gives ``class``, and ``text_anchor`` gives ``text-anchor``."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_plain(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{pairs}>{join(children)}</{name}>")


def _plain(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)


def badge(word: str) -> Html:
    """A verdict or a severity, in its colour."""
    return tag("span", word, class_=f"badge {word}")


def table(
    head: Sequence[str], rows: Iterable[Sequence[object]], numbers: Sequence[int] = ()
) -> Html:
    """A table whose columns ``numbers`` are aligned to the right."""

    def line(cell: str, cells: Sequence[object]) -> Html:
        kinds = ["number" if i in numbers else None for i in range(len(cells))]
        return tag("tr", *(tag(cell, c, class_=k) for c, k in zip(cells, kinds, strict=True)))

    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", head)), body), class_="scroll")
