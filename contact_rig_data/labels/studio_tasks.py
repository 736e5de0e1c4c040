"""Label Studio's time-series tasks: the labelling configuration, the results, and reading both."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from contact_rig.episodes import LabelledSpan
from contact_rig.events import EVENT_KINDS, Event
from contact_rig.marks import OUTCOMES, SPAN_GROUPS
from contact_rig.taxonomy import Taxonomy
from contact_rig.units import MILLISECOND
from contact_rig_data.labels.decisions import ReviewError
from contact_rig_data.labels.disagreements import EVENTS, OUTCOME
from contact_rig_data.labels.records import field, needed, read_json
from contact_rig_data.labels.review_files import check_version
from contact_rig_data.labels.sets import LabelSet, ordered_spans
from contact_rig_data.labels.spans import clipped, painted
from contact_rig_data.labels.verdicts import in_order

TIME_COLUMN = "time_ms"
PREDICTIONS = "predictions"
_SERIES, _REGION = "signals", "timeserieslabels"


def config_text(taxonomy: Taxonomy, hands: Sequence[str], columns: Sequence[str]) -> str:
    """The labelling configuration. An event of a named hand is ``slip:left``."""
    view, add = ElementTree.Element("View"), ElementTree.SubElement
    add(view, "Text", name="title", value="$title")
    kinds = [_event_label(kind, hand) for hand in hands for kind in EVENT_KINDS]
    groups = {EVENTS: kinds} | {g: list(taxonomy.labels(g)) for g in SPAN_GROUPS.values()}
    for group in filter(groups.get, groups):
        add(view, "Header", value=group.replace("_", " "), size="5")
        control = add(view, "TimeSeriesLabels", name=group, toName=_SERIES)
        control.extend(ElementTree.Element("Label", value=label) for label in groups[group])
    formats = {"timeDisplayFormat": ",.0f", "overviewWidth": "100%", "sep": ","}
    series = add(view, "TimeSeries", formats, name=_SERIES, value="$csv", valueType="url")
    series.set("timeColumn", TIME_COLUMN)
    series.extend(ElementTree.Element("Channel", column=name, legend=name) for name in columns)
    control = add(view, "Choices", name=OUTCOME, toName=_SERIES, showInline="true")
    control.extend(ElementTree.Element("Choice", value=outcome) for outcome in OUTCOMES)
    ElementTree.indent(view)
    return ElementTree.tostring(view, "unicode") + "\n"


def results(chosen: LabelSet, window: LabelledSpan, origin_ns: int) -> list[dict[str, Any]]:
    """The labels in one task's window. A double holds the nanoseconds of 50 days' milliseconds."""
    regions = [
        (EVENTS, LabelledSpan(_event_label(e.kind, e.hand), e.time_ns, e.end_ns or e.time_ns))
        for e in chosen.events
        if window.start_ns <= e.time_ns < window.end_ns
    ]
    for group, spans in chosen.spans.items():
        regions += ((group, span) for span in clipped(spans, window.start_ns, window.end_ns))
    found = []
    for number, (group, span) in enumerate(regions):
        start, end = ((t - origin_ns) / MILLISECOND for t in (span.start_ns, span.end_ns))
        region = {"start": start, "end": end, "instant": start == end, _REGION: [span.label]}
        kind, value = (
            ("choices", {"choices": [span.label]}) if group == OUTCOME else (_REGION, region)
        )
        names = {"id": f"r{number}", "from_name": group, "to_name": _SERIES}
        found.append(names | {"type": kind, "value": value})
    return found


def _event_label(kind: str, hand: str) -> str:
    return f"{kind}:{hand}" if hand else kind


def read_tasks(path: Path) -> dict[tuple[str, int], dict[str, LabelSet]]:
    """For each recording's name and start, the labels of each annotator, and ``predictions``."""
    try:
        tasks = read_json(path)
    except ValueError as error:
        raise ReviewError(f"{path} is not JSON: {error}.") from None
    found: dict[tuple[str, int], dict[str, list[tuple[LabelledSpan, list[Any]]]]] = {}
    for number, task in enumerate(tasks if isinstance(tasks, list) else [tasks], 1):
        try:
            data = needed(task, "data", dict)
            check_version(needed(data, "format_version", int), path)
            origin_ns, *limits = (
                int(needed(data, f"{n}_ns", str)) for n in ("origin", "start", "end")
            )
            parties = found.setdefault((needed(data, "recording", str), origin_ns), {})
            window = LabelledSpan(field(data, "shown", ""), *limits)  # Its label lists groups.
            for name, result in dict(_annotations(task)).items():
                labels = [label for r in result for label in _labels(r, origin_ns, limits)]
                parties.setdefault(name, []).append((window, labels))
        except (ValueError, ArithmeticError) as error:
            raise ReviewError(
                f"{path}: task {number}: {error}. Expected Label Studio's JSON export (not "
                "JSON-MIN) of tasks that 'labels export' wrote."
            ) from None
    return {
        recording: {name: _label_set(name, done, path) for name, done in parties.items()}
        for recording, parties in found.items()
    }


def _annotations(task: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """Of two by one person on one task, the later comes last."""
    for prediction in field(task, PREDICTIONS, list[Any]()):
        if isinstance(prediction, dict):  # An export may hold only their IDs.
            yield PREDICTIONS, needed(prediction, "result", list)
    done = [
        a for a in field(task, "annotations", list[Any]()) if not field(a, "was_cancelled", False)
    ]
    for annotation in sorted(done, key=lambda a: str(a.get("updated_at", ""))):
        by = annotation.get("completed_by") or "unnamed"
        yield (
            str(by.get("id") or by.get("email") if isinstance(by, dict) else by),
            needed(annotation, "result", list),
        )


def _labels(
    result: Any, origin_ns: int, limits: list[int]
) -> Iterator[Event | tuple[str, LabelledSpan]]:
    if field(result, "type", "") not in (_REGION, "choices"):
        return  # Relations and comments are no labels of ours.
    group, value = needed(result, "from_name", str), needed(result, "value", dict)
    if group not in (EVENTS, OUTCOME, *SPAN_GROUPS.values()):
        raise ValueError(f"'{group}' is no group of labels")
    if group == OUTCOME:
        yield from ((group, LabelledSpan(str(c), *limits)) for c in needed(value, "choices", list))
        return
    start_ns, end_ns = sorted(origin_ns + _nanoseconds(value, name) for name in ("start", "end"))
    for label in map(str, needed(value, _REGION, list)):
        kind, _, hand = label.partition(":")
        if group != EVENTS:
            yield group, LabelledSpan(label, start_ns, end_ns)
        elif known := next((known for known in EVENT_KINDS if known == kind), None):
            yield Event(known, start_ns, end_ns if end_ns > start_ns else None, hand=hand)
        else:
            raise ValueError(f"'{kind}' is no kind of event")


def _nanoseconds(value: dict[str, Any], name: str) -> int:
    if type(value.get(name)) not in (int, float) or not abs(value[name]) < 1e12:
        raise ValueError(f"a region's '{name}' is no time in milliseconds")
    return round(Decimal(value[name]) * MILLISECOND)


def _label_set(name: str, done: list[tuple[LabelledSpan, list[Any]]], path: Path) -> LabelSet:
    labels = [label for _, found in done for label in found]
    events = in_order(label for label in labels if isinstance(label, Event))
    spans = ordered_spans((label for label in labels if isinstance(label, tuple)), str(path))
    windows = [(replace(window, label=""), window.label.split()) for window, _ in done]
    shown = {
        group: painted(window for window, groups in windows if group in groups)
        for group in (EVENTS, *SPAN_GROUPS.values())
    }
    return LabelSet(name, events, spans, painted(window for window, _ in windows), shown=shown)
