"""The part of a dataset's card that says what a policy sees and does, and how sound the data is."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from contact_rig.units import MILLISECOND
from contact_rig_data.campaign.card.markdown import bullets, listing, table
from contact_rig_data.export.faults import flags_of
from contact_rig_data.export.format import Dataset
from contact_rig_data.export.layout import ACTION, HISTORY, STATE, Item, Layout
from contact_rig_data.export.mounts import moved_cameras
from contact_rig_data.export.observation import ROTATION


def card_sections(dataset: Dataset) -> str:
    """Markdown, to follow the rest of the card."""
    return f"{_vectors_section(dataset.layout)}\n\n{_verdicts_section(dataset)}"


def _verdicts_section(dataset: Dataset) -> str:
    """Episodes with the same verdict and flags share a row, so that every one is shown."""
    grouped: dict[tuple[str, str], list[int]] = {}
    for entry in dataset.entries:
        details = entry.record.details
        key = (details["verdict"], ", ".join(flags_of(details)) or "none")
        grouped.setdefault(key, []).append(entry.index)
    rows = [(_ranges(indices), *key) for key, indices in grouped.items()]
    records = [entry.record for entry in dataset.entries]
    remarks = list(moved_cameras(dataset.layout, records))
    retimed = [e.index for e in dataset.entries if e.record.details["recording"]["retimed_ms"]]
    if retimed:
        remarks.append(f"These episodes were misaligned, and are retimed: {_ranges(retimed)}.")
    parts = [
        "## Verdicts",
        "Each episode was judged by `contact-rig check`. Samples that it found bad are masked.",
        table(("Episodes", "Verdict", "Flags"), rows),
        bullets(remarks),
    ]
    return "\n\n".join(filter(None, parts))


def _ranges(indices: Sequence[int]) -> str:
    """Such as ``0 to 3, 7``, of numbers in order."""
    parts = []
    for _, pairs in groupby(enumerate(indices), lambda pair: pair[1] - pair[0]):
        run = [index for _, index in pairs]
        parts.append(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]))
    return ", ".join(parts)


def _vectors_section(layout: Layout) -> str:
    """A row for each group of the state's and the action's numbers."""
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
