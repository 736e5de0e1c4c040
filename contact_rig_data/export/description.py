"""The part of a dataset's card that says what a policy sees and does."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from contact_rig.units import MILLISECOND
from contact_rig_data.campaign.card.markdown import bullets, listing, table
from contact_rig_data.export.layout import ACTION, HISTORY, STATE, Item, Layout
from contact_rig_data.export.observation import ROTATION


def card_section(layout: Layout) -> str:
    """Markdown: a row for each group of the state's and the action's numbers."""
    rows = [*_rows(STATE, layout.state, layout), *_rows(ACTION, layout.action, layout)]
    parts = ["## State and action"]
    if rows:
        parts.append(table(("Feature", "Indices", "Numbers", "Meaning"), rows))
    parts.append(bullets(_remarks(layout)))
    return "\n\n".join(filter(None, parts))


def _rows(feature: str, items: Sequence[Item], layout: Layout) -> Iterator[tuple[str, ...]]:
    start = 0
    for _, members in groupby(items, lambda item: (item.group, item.source)):
        group = list(members)
        indices = f"{start} to {start + len(group) - 1}" if len(group) > 1 else str(start)
        meaning = _meaning(group[0], layout)
        frame = layout.action_frames.get(group[0].channel)
        if feature == ACTION and frame is not None:
            meaning += f", in the frame {frame or 'that its controller assumes'}"
        yield feature, indices, listing(item.name for item in group), meaning
        start += len(group)


def _meaning(item: Item, layout: Layout) -> str:
    if item.source == "load":
        zero = "less its zero" if item.channel in layout.zeroed else "with no zero removed"
        return f"the load on {item.channel}, {zero}"
    meanings = {
        "measured": f"{item.channel} at the frame's time",
        "next": f"{item.channel} at the next frame's time",
        "command": f"the command in force on {item.channel}",
    }
    return meanings[item.source]


def _remarks(layout: Layout) -> Iterator[str]:
    history = layout.history
    if not layout.action:
        yield "The dataset has no action."
    if history.items:
        yield (
            f"{HISTORY} has {history.steps} rows, {history.step_ns / MILLISECOND:.4g} ms apart, "
            "of which the last is at the frame's time. Each row is "
            f"{listing(item.name for item in history.items)}."
        )
    if any(item.column in ROTATION for item in (*layout.state, *layout.action)):
        yield "A rotation is the first two columns of its matrix: its x axis, and then its y axis."
