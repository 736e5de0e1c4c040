"""The dataset's layout, from the surveys of its bags."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from contact_rig.events import EVENT_KINDS
from contact_rig.rig import Kind, Rig
from contact_rig_data.export import layout as names
from contact_rig_data.export.annotations import labels_used
from contact_rig_data.export.format import ExportError
from contact_rig_data.export.layout import Feature, Layout, Stream
from contact_rig_data.export.settings import CODECS, ExportSettings
from contact_rig_data.export.streams import Image, check_fit, merge_streams
from contact_rig_data.export.survey import Survey

Items = tuple[tuple[str, str], ...]


def plan_layout(
    surveys: Sequence[Survey], fps: int, settings: ExportSettings, existing: Layout | None
) -> Layout:
    """A layout that every bag fits. Each survey has at least one episode."""
    layout = existing or _new_layout(surveys, fps, settings)
    images = {feature.channel: feature for feature in layout.features if feature.is_image}
    labels = dict(layout.labels)
    for survey in surveys:
        check_fit(survey, layout.streams, images)
        found = [labels_used(episode.record.details) for episode in survey.episodes]
        for used in (survey.vocabulary, *found):
            labels |= {k: tuple(dict.fromkeys([*labels.get(k, ()), *v])) for k, v in used.items()}
    return replace(layout, labels=labels)


def _new_layout(surveys: Sequence[Survey], fps: int, settings: ExportSettings) -> Layout:
    rig, (streams, images) = surveys[0].rig, merge_streams(surveys)
    state = _positions(streams, "joints") + _positions(streams, "gripper") or _poses(streams)
    action = tuple(_commands(rig, streams))
    features = [
        Feature(names.TIME, "int64", (), "time"),
        *_vector(names.STATE, state),
        *_vector(names.ACTION, action),
        *(
            f
            for name, stream in streams.items()
            for f in _own(name, stream, images.get(name), settings.image_size)
        ),
        *(Feature(n, "int64", (), "label") for n in (*names.SPAN_FEATURES.values(), names.FAILURE)),
        *(
            Feature(name, "int64", (len(EVENT_KINDS),), "label", names=EVENT_KINDS)
            for name in names.EVENT_FEATURES.values()
        ),
    ]
    for name, uses in Counter(feature.name for feature in features).items():
        if uses > 1:
            raise ExportError(f"Two features would be called {name}. Rename a channel with --rig.")
    options = settings.gaps or "hold", settings.codec or CODECS[0], settings.crf
    return Layout(rig.name, fps, streams, tuple(features), state, action, {}, *options)


def _field(name: str, stream: Stream, field: str) -> Items:
    return tuple((name, column) for column in stream.columns if column.startswith(f"{field}."))


def _positions(streams: dict[str, Stream], kind: Kind) -> Items:
    own = (_field(name, each, "position") for name, each in streams.items() if each.kind == kind)
    return sum(own, ())


def _poses(streams: dict[str, Stream]) -> Items:
    return tuple(
        (n, column) for n, s in streams.items() if s.kind == "pose" for column in s.columns
    )


def _commands(rig: Rig, streams: dict[str, Stream]) -> Iterator[tuple[str, str]]:
    """Positions, or else velocities, or else efforts; in the order of the joints commanded."""
    achieved = _positions(streams, "joints") + _positions(streams, "gripper")
    for name, stream in streams.items():
        if stream.kind == "joint_command":
            fields = (_field(name, stream, field) for field in ("position", "velocity", "effort"))
            items, channel = next(filter(None, fields), ()), rig.channels.get(name)
            owner = channel.of if channel else None
            order = [_joint(column) for of, column in achieved if owner in (None, of)]
            order = list(channel.joints if channel and channel.joints else order)
            order += [_joint(column) for _, column in items]
            yield from sorted(items, key=lambda item: order.index(_joint(item[1])))


def _joint(column: str) -> str:
    return column.partition(".")[2]


def _vector(name: str, items: Items) -> Iterator[Feature]:
    """A position goes by its joint's name, with the channel's before it where names repeat."""
    posed = any(column.startswith("orientation.") for _, column in items)
    short = [column if posed else column.removeprefix("position.") for _, column in items]
    if len(set(short)) < len(short):
        short = [f"{channel}.{each}" for (channel, _), each in zip(items, short, strict=True)]
    if items:
        yield Feature(name, "float32", (len(items),), "value", names=tuple(short))


def _own(
    name: str, stream: Stream, image: Image | None, size: tuple[int, int] | None
) -> Iterator[Feature]:
    width, columns = len(stream.columns), stream.columns
    if image:
        is_depth = stream.kind == "depth"
        shape = (size[1], size[0], image[0][2]) if size else image[0]
        yield Feature(
            names.image_name(name),
            image[1],
            shape,
            "depth" if is_depth else "picture",
            name,
            resized=bool(size),
        )
    else:
        yield Feature(names.value_name(name), "float32", (width,), "value", name, columns)
    yield Feature(names.valid_name(name), "bool", (), "mask", name)
    yield Feature(names.age_name(name), "float32", (), "mask", name)
    if stream.window:
        values, times, valid, count = names.window_names(name)
        yield Feature(values, "float32", (stream.window, width), "window", name, columns)
        yield Feature(times, "int64", (stream.window,), "window", name)
        yield Feature(valid, "bool", (stream.window,), "window", name)
        yield Feature(count, "int64", (), "window", name)
