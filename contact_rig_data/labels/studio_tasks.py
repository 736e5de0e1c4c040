"""Labels as Label Studio's time-series tasks: how they are written, and how they are read back.

In Label Studio's words, a *task* is one thing to label, here an episode or a part of one. The
*configuration* is the XML that says which labels there are. A *result* is one label, and a result
that covers a stretch of time is a *region*. A *prediction* is a list of results that comes with
the task, and an *annotation* is the list that a person submitted.

Regions count milliseconds since the recording's start. They are doubles, which keep every
nanosecond for 50 days. Times on the rig's clock are written as text, since JavaScript would round
them.
"""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import msgspec

from contact_rig.episodes import LabelledSpan
from contact_rig.events import EVENT_KINDS, Event
from contact_rig.files.json_lines import convert_record
from contact_rig.marks import OUTCOMES, SPAN_GROUPS
from contact_rig.taxonomy import Taxonomy
from contact_rig.units import MILLISECOND
from contact_rig_data.labels.decisions import ReviewError
from contact_rig_data.labels.disagreements import EVENTS, LABEL_GROUPS, OUTCOME
from contact_rig_data.labels.label_files import FORMAT_VERSION, check_record_version, read_json
from contact_rig_data.labels.label_sets import FileLabel, LabelSet, sort_file_labels
from contact_rig_data.labels.spans import clipped, painted

TIME_COLUMN = "time_ms"
"""The first column of a task's CSV file of signals."""

PREDICTIONS = "predictions"
"""The name under which a file's predictions are read, as if they were an annotator's."""

TaskRecording = tuple[str, int]
"""How a task names its recording: by its name, and its start in nanoseconds on the rig's clock."""

# Our name for the plot of signals, to which every result refers.
_PLOT_NAME = "signals"
# Label Studio's types of result. Each is also the key of the labels in such a result's value.
_REGION = "timeserieslabels"
_CHOICE = "choices"

# A region's time beyond this, which is 31 years, does not count from the start of any recording.
_MAX_REGION_MS = 1e12


def config_text(taxonomy: Taxonomy, hands: Sequence[str], columns: Sequence[str]) -> str:
    """Return the labelling configuration.

    Args:
        taxonomy: Gives the labels of each group of spans. A group that has none is left out.
        hands: The hands that an event may name, with ``""`` for none.
        columns: The columns of signals to plot.
    """
    labels_by_group = {EVENTS: [_event_label(kind, hand) for hand in hands for kind in EVENT_KINDS]}
    for group in SPAN_GROUPS.values():
        labels_by_group[group] = list(taxonomy.labels(group))

    add = ElementTree.SubElement
    view = ElementTree.Element("View")
    add(view, "Text", name="title", value="$title")
    for group, labels in labels_by_group.items():
        if not labels:
            continue
        add(view, "Header", value=group.replace("_", " "), size="5")
        control = add(view, "TimeSeriesLabels", name=group, toName=_PLOT_NAME)
        for label in labels:
            add(control, "Label", value=label)
    plot = add(
        view,
        "TimeSeries",
        timeDisplayFormat=",.0f",
        overviewWidth="100%",
        sep=",",
        name=_PLOT_NAME,
        value="$csv",
        valueType="url",
        timeColumn=TIME_COLUMN,
    )
    for column in columns:
        add(plot, "Channel", column=column, legend=column)
    control = add(view, "Choices", name=OUTCOME, toName=_PLOT_NAME, showInline="true")
    for outcome in OUTCOMES:
        add(control, "Choice", value=outcome)
    ElementTree.indent(view)
    return ElementTree.tostring(view, "unicode") + "\n"


def task_record(
    recording: TaskRecording, window: LabelledSpan, signals_url: str, prediction: LabelSet | None
) -> dict[str, Any]:
    """Return one task as a JSON object.

    Args:
        recording: The recording's name and start.
        window: The task's stretch of the recording. Its label goes into the task's title.
        signals_url: Where Label Studio will find the task's CSV file of signals.
        prediction: The labels that the task comes with, or None for none.
    """
    name, origin_ns = recording
    results = []
    predictions = []
    if prediction is not None:
        results = _result_records(prediction, window, origin_ns)
        predictions.append({"model_version": prediction.name, "result": results})
    data = {
        "csv": signals_url,
        "title": f"{name}: {window.label}",
        "recording": name,
        "origin_ns": str(origin_ns),
        "start_ns": str(window.start_ns),
        "end_ns": str(window.end_ns),
        # With this, an import can tell labels that were all deleted from ones that were never made.
        "shown": " ".join(sorted({result["from_name"] for result in results})),
        "format_version": FORMAT_VERSION,
    }
    return {"data": data, "predictions": predictions}


def _result_records(labels: LabelSet, window: LabelledSpan, origin_ns: int) -> list[dict[str, Any]]:
    """Return the labels that lie in a task's window, as results."""
    inside = []
    for event in labels.events:
        if window.start_ns <= event.time_ns < window.end_ns:
            label = _event_label(event.kind, event.hand)
            end_ns = event.end_ns or event.time_ns
            inside.append((EVENTS, LabelledSpan(label, event.time_ns, end_ns)))
    for group, spans in labels.spans.items():
        inside += [(group, span) for span in clipped(spans, window.start_ns, window.end_ns)]

    results = []
    for number, (group, span) in enumerate(inside):
        result: dict[str, Any] = {"id": f"r{number}", "from_name": group, "to_name": _PLOT_NAME}
        if group == OUTCOME:
            result["type"] = _CHOICE
            result["value"] = {_CHOICE: [span.label]}
        else:
            result["type"] = _REGION
            result["value"] = _region_record(span, origin_ns)
        results.append(result)
    return results


def _region_record(span: LabelledSpan, origin_ns: int) -> dict[str, Any]:
    start_ms = (span.start_ns - origin_ns) / MILLISECOND
    end_ms = (span.end_ns - origin_ns) / MILLISECOND
    return {"start": start_ms, "end": end_ms, "instant": start_ms == end_ms, _REGION: [span.label]}


def _event_label(kind: str, hand: str) -> str:
    """Return a label such as ``slip``, or ``slip:left`` for an event of a named hand."""
    return f"{kind}:{hand}" if hand else kind


# The parts of Label Studio's export that are read. A part is validated only when it is used, so a
# cancelled annotation or a comment may hold anything.


class _StudioTask(msgspec.Struct):
    """A task. An export may hold only the IDs of its predictions."""

    data: dict[str, Any]
    predictions: list[Any] = msgspec.field(default_factory=list)
    annotations: list[Any] = msgspec.field(default_factory=list)


class _StudioTaskData(msgspec.Struct):
    """The ``data`` that ``task_record`` wrote, which Label Studio hands back unchanged."""

    recording: str
    origin_ns: str
    start_ns: str
    end_ns: str
    shown: str = ""


class _StudioAnnotation(msgspec.Struct):
    """Who made an annotation, and when. ``completed_by`` is a user's ID, or an object with it."""

    was_cancelled: bool = False
    updated_at: Any = ""
    completed_by: Any = None

    @property
    def annotator(self) -> str:
        """The name by which ``--annotator`` chooses this person."""
        user = self.completed_by or "unnamed"
        if isinstance(user, dict):
            return str(user.get("id") or user.get("email"))
        return str(user)


class _StudioResults(msgspec.Struct):
    """What a prediction and an annotation both have."""

    result: list[Any]


class _StudioResultType(msgspec.Struct):
    """What any result has."""

    type: str = ""


class _StudioLabel(msgspec.Struct):
    """A result that is a region or a choice. ``from_name`` is its group."""

    from_name: str
    value: dict[str, Any]


class _StudioChoice(msgspec.Struct):
    """The value of an outcome."""

    choices: list[Any]


class _StudioRegion(msgspec.Struct):
    """The value of an event or a span, with times in milliseconds."""

    start: int | float
    end: int | float
    timeserieslabels: list[Any]


class _LabelledTask(NamedTuple):
    """What one annotator made of one task.

    Attributes:
        window: The task's stretch of the recording, with an empty label.
        shown_groups: The groups of which the task came with labels.
        labels: The annotator's labels, on the rig's clock.
    """

    window: LabelledSpan
    shown_groups: list[str]
    labels: list[FileLabel]


def read_tasks(path: Path) -> dict[TaskRecording, dict[str, LabelSet]]:
    """Read Label Studio's JSON export of tasks that ``labels export`` wrote.

    Returns:
        For each recording, the labels of each annotator by name, and those of ``PREDICTIONS``.
        Times are on the rig's clock. A set's scope is the tasks that its annotator submitted.

    Raises:
        ReviewError: The file cannot be read, or is not such an export.
    """
    try:
        content = read_json(path)
    except ValueError as error:
        raise ReviewError(f"{path} is not JSON: {error}.") from None
    records = content if isinstance(content, list) else [content]

    tasks: dict[TaskRecording, dict[str, list[_LabelledTask]]] = {}
    for number, record in enumerate(records, 1):
        try:
            recording, task_by_annotator = _parse_task(record, path)
        except (ValueError, ArithmeticError) as error:
            raise ReviewError(
                f"{path}: task {number}: {error}. Expected Label Studio's JSON export (not "
                "JSON-MIN) of tasks that 'labels export' wrote."
            ) from None
        annotators = tasks.setdefault(recording, {})
        for annotator, task in task_by_annotator.items():
            annotators.setdefault(annotator, []).append(task)
    return {
        recording: {name: _label_set(name, own, path) for name, own in annotators.items()}
        for recording, annotators in tasks.items()
    }


def _parse_task(record: Any, path: Path) -> tuple[TaskRecording, dict[str, _LabelledTask]]:
    """Return a task's recording, and what each annotator made of it, or raise ``ValueError``."""
    task = convert_record(record, _StudioTask)
    check_record_version(task.data, path)
    data = convert_record(task.data, _StudioTaskData)
    origin_ns = int(data.origin_ns)
    window = LabelledSpan("", int(data.start_ns), int(data.end_ns))
    by_annotator = {}
    for annotator, results in _latest_results(task).items():
        labels = []
        for result in results:
            labels += _parse_result(result, window, origin_ns)
        by_annotator[annotator] = _LabelledTask(window, data.shown.split(), labels)
    return (data.recording, origin_ns), by_annotator


def _latest_results(task: _StudioTask) -> dict[str, list[Any]]:
    """Return the results of a task's last prediction, and of each person's latest annotation."""
    results = {}
    for prediction in task.predictions:
        if isinstance(prediction, dict):
            results[PREDICTIONS] = convert_record(prediction, _StudioResults).result
    submitted = []
    for record in task.annotations:
        annotation = convert_record(record, _StudioAnnotation)
        if not annotation.was_cancelled:
            submitted.append((annotation, convert_record(record, _StudioResults).result))
    submitted.sort(key=lambda entry: str(entry[0].updated_at))
    for annotation, own_results in submitted:
        results[annotation.annotator] = own_results
    return results


def _parse_result(record: Any, window: LabelledSpan, origin_ns: int) -> list[FileLabel]:
    """Return the labels in a result. An outcome covers the task's window."""
    if convert_record(record, _StudioResultType).type not in (_REGION, _CHOICE):
        return []  # Relations and comments are no labels of ours.
    result = convert_record(record, _StudioLabel)
    group = result.from_name
    if group not in LABEL_GROUPS:
        raise ValueError(f"'{group}' is no group of labels")
    if group == OUTCOME:
        outcomes = convert_record(result.value, _StudioChoice).choices
        return [
            (group, LabelledSpan(str(outcome), window.start_ns, window.end_ns))
            for outcome in outcomes
        ]

    region = convert_record(result.value, _StudioRegion)
    times_ns = [
        origin_ns + _exact_ns(region.start, "start"),
        origin_ns + _exact_ns(region.end, "end"),
    ]
    start_ns, end_ns = sorted(times_ns)
    labels = [str(label) for label in region.timeserieslabels]
    if group == EVENTS:
        return [_parse_event(label, start_ns, end_ns) for label in labels]
    return [(group, LabelledSpan(label, start_ns, end_ns)) for label in labels]


def _exact_ns(time_ms: float, key: str) -> int:
    """Convert a region's time without the rounding of a floating-point product."""
    if not abs(time_ms) < _MAX_REGION_MS:  # Written so that NaN fails too.
        raise ValueError(f"a region's '{key}' is no time in milliseconds")
    return round(Decimal(time_ms) * MILLISECOND)


def _parse_event(label: str, start_ns: int, end_ns: int) -> Event:
    """Return the event of a region that has a label from ``_event_label``."""
    kind_name, _, hand = label.partition(":")
    for kind in EVENT_KINDS:
        if kind == kind_name:
            return Event(kind, start_ns, end_ns if end_ns > start_ns else None, hand=hand)
    raise ValueError(f"'{kind_name}' is no kind of event")


def _label_set(annotator: str, tasks: list[_LabelledTask], path: Path) -> LabelSet:
    """Join one annotator's tasks of one recording."""
    labels = [label for task in tasks for label in task.labels]
    events, spans = sort_file_labels(labels, str(path))
    scope = painted(task.window for task in tasks)
    shown = {
        group: painted(task.window for task in tasks if group in task.shown_groups)
        for group in (EVENTS, *SPAN_GROUPS.values())
    }
    return LabelSet(annotator, events, spans, scope, shown=shown)
