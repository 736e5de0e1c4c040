"""Writes a dataset's card, the README that says what it holds.

``campaign.card`` writes the sections on where the data comes from. This adds what a policy sees and
does, and how sound each episode is.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from contact_rig.units import MILLISECOND
from contact_rig_data.campaign import DatasetCard
from contact_rig_data.campaign.card.markdown import bullets, listing, table
from contact_rig_data.export.dataset.episodes import Dataset, verdict_flags
from contact_rig_data.export.dataset.layout import ACTION, HISTORY, STATE, DatasetLayout, VectorItem
from contact_rig_data.export.dataset.manifest import CARD
from contact_rig_data.export.state_action.observation import ROTATION
from contact_rig_data.export.survey.mounts import moved_cameras


def write_card(card: DatasetCard, dataset: Dataset, name: str, format_name: str) -> None:
    """Write the card into the dataset's folder.

    Args:
        card: Has the recordings of the dataset.
        dataset: The assembled dataset.
        name: The name that its folder will have once it is published.
        format_name: Its format.
    """
    card.write(dataset.folder, name, format_name, dataset.layout.fps, dataset.frame_count)
    with (dataset.folder / CARD).open("a", encoding="utf-8") as file:
        file.write(f"\n{_vectors_section(dataset.layout)}\n\n{_verdicts_section(dataset)}\n")


def _vectors_section(layout: DatasetLayout) -> str:
    """Return Markdown with a row for each group of the state's and the action's numbers."""
    rows = [
        *_vector_rows(STATE, layout.state, layout),
        *_vector_rows(ACTION, layout.action, layout),
    ]
    paragraphs = ["## State and action"]
    if rows:
        paragraphs.append(table(("Feature", "Indices", "Numbers", "Meaning"), rows))
    paragraphs.append(bullets(_vector_remarks(layout)))
    return "\n\n".join(filter(None, paragraphs))


def _vector_rows(
    feature: str, items: Sequence[VectorItem], layout: DatasetLayout
) -> Iterator[tuple[str, ...]]:
    start = 0
    for _, members in groupby(items, lambda item: (item.group, item.source)):
        group = list(members)
        meaning = _meaning(group[0], layout)
        frame = layout.action_frames.get(group[0].channel)
        if feature == ACTION and frame is not None:
            meaning += f", in the frame {frame or 'that its controller assumes'}"
        indices = _ranges_text(range(start, start + len(group)))
        yield feature, indices, listing(item.name for item in group), meaning
        start += len(group)


def _meaning(item: VectorItem, layout: DatasetLayout) -> str:
    zero = "less its zero" if item.channel in layout.zeroed else "with no zero removed"
    by_source = {
        "measured": f"{item.channel} at the frame's time",
        "next": f"{item.channel} at the next frame's time",
        "load": f"the load on {item.channel}, {zero}",
        "command": f"the command in force on {item.channel}",
    }
    return by_source[item.source]


def _vector_remarks(layout: DatasetLayout) -> Iterator[str]:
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


def _verdicts_section(dataset: Dataset) -> str:
    """Return Markdown on every episode. Those with the same verdict and flags share a row."""
    indices_by_verdict: dict[tuple[str, str], list[int]] = {}
    for entry in dataset.entries:
        details = entry.record.details
        flags = ", ".join(verdict_flags(details)) or "none"
        indices_by_verdict.setdefault((details["verdict"], flags), []).append(entry.index)
    rows = [
        (_ranges_text(indices), verdict, flags)
        for (verdict, flags), indices in indices_by_verdict.items()
    ]

    remarks = list(moved_cameras(dataset))
    retimed = [entry.index for entry in dataset.entries if entry.record.recording["retimed_ms"]]
    if retimed:
        remarks.append(f"These episodes were misaligned, and are retimed: {_ranges_text(retimed)}.")
    paragraphs = [
        "## Verdicts",
        "Each episode was judged by `contact-rig check`. Samples that it found bad are masked.",
        table(("Episodes", "Verdict", "Flags"), rows),
        bullets(remarks),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _ranges_text(numbers: Sequence[int]) -> str:
    """Write rising numbers in short, such as ``0 to 3, 7``."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and number == runs[-1][-1] + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
