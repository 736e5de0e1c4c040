"""The dataset's layout, from the surveys of its bags."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from contact_rig.events import EVENT_KINDS
from contact_rig.units import MILLISECOND, SECOND
from contact_rig.wording import listed
from contact_rig_data.export import layout as names
from contact_rig_data.export.action import WrongActionError
from contact_rig_data.export.annotations import labels_used
from contact_rig_data.export.format import ExportError
from contact_rig_data.export.goal_units import commands_of_unknown_unit, with_gripper_moves
from contact_rig_data.export.layout import Feature, History, Item, Layout, Stream
from contact_rig_data.export.settings import CODECS, ExportSettings
from contact_rig_data.export.streams import Image, check_channels, check_fit, merge_streams, present
from contact_rig_data.export.survey import Survey
from contact_rig_data.export.vectors import choose_vectors
from contact_rig_data.export.zeros import weighing_pose

HISTORY_STEPS = 32
HISTORY_STEP_NS = 5 * MILLISECOND
"""With 32 steps that is 155 ms at 200 Hz: the whole of an impact, or of the start of a slip."""

UNNAMED_ROBOT = "unspecified"
"""For a rig that was inferred. LeRobot merges only datasets that name the same robot."""

_MOST_NAMED = 8
_AGAIN = "Export all the bags together to a new folder"


def plan_layout(
    surveys: Sequence[Survey],
    fps: int,
    settings: ExportSettings,
    existing: Layout | None,
    warn: Callable[[str], None],
) -> Layout:
    """A layout that every bag fits. Each survey has at least one episode.

    ``warn`` is told what a user might not expect of the state and the action.
    """
    layout = existing or _new_layout(surveys, fps, settings, warn)
    images = {feature.channel: feature for feature in layout.features if feature.is_image}
    labels = dict(layout.labels)
    for survey in surveys:
        check_fit(survey, layout.streams, images)
        _check_action(survey, layout)
        _check_frames(survey, layout)
        _check_payloads(survey, layout, warn)
        found = [labels_used(episode.record.details) for episode in survey.episodes]
        for used in (survey.vocabulary, *found):
            labels |= {k: tuple(dict.fromkeys([*labels.get(k, ()), *v])) for k, v in used.items()}
    streams = {
        name: _with_levels_seen(name, each, surveys) for name, each in layout.streams.items()
    }
    return with_gripper_moves(replace(layout, labels=labels, streams=streams), surveys, warn)


def _new_layout(
    surveys: Sequence[Survey], fps: int, settings: ExportSettings, warn: Callable[[str], None]
) -> Layout:
    rig = surveys[0].rig
    streams, images = merge_streams(surveys)
    check_channels(surveys[0], streams)
    streams = {name: streams[name] for name in rig.channels if name in streams}
    set_aside: set[str] = set()
    if settings.action is None:
        set_aside = _idle_commands(surveys, warn) | commands_of_unknown_unit(surveys, warn)
    columns = {name: stream.columns for name, stream in streams.items()}
    moving = {each for survey in surveys for each in _moving(survey)}
    vectors = choose_vectors(rig, columns, moving, settings.choices, set_aside)
    for note in vectors.notes:
        warn(note)
    layout = Layout(
        robot=rig.name if surveys[0].has_rig_file else UNNAMED_ROBOT,
        fps=fps,
        streams=streams,
        state=vectors.state,
        action=vectors.action,
        gaps=settings.gaps or "hold",
        codec=settings.codec or CODECS[0],
        crf=settings.crf,
        history=_history(vectors.loads, fps),
        action_frames=_action_frames(vectors.action, surveys),
        choices=settings.choices,
    )
    zeroed = tuple(name for name in layout.load_channels if _has_zero(name, surveys))
    return replace(layout, features=_features(layout, images), zeroed=zeroed)


def _idle_commands(surveys: Sequence[Survey], warn: Callable[[str], None]) -> set[str]:
    """Those that stand still while another moves the robot, and never do its work in turn."""
    faults = [fault for survey in surveys for fault in survey.idle]
    movers = {fault.moved_by for fault in faults}
    idle = [fault for fault in faults if fault.channel not in movers]
    for fault in idle:
        warn(
            f"'{fault.channel}' stands still while '{fault.moved_by}' moves the robot, so it is "
            "left out of the action."
        )
    return {fault.channel for fault in idle}


def _moving(survey: Survey) -> set[tuple[str, str]]:
    return {(name, column) for name, each in present(survey).items() for column in each.moving}


def _history(loads: tuple[Item, ...], fps: int) -> History:
    """At a low frame rate its steps are longer, so that it still reaches the frame before."""
    if not loads:
        return History()
    step_ns = max(HISTORY_STEP_NS, math.ceil(SECOND / fps / (HISTORY_STEPS - 1)))
    return History(loads, HISTORY_STEPS, step_ns)


def _has_zero(name: str, surveys: Sequence[Survey]) -> bool:
    episodes = (episode for survey in surveys for episode in survey.episodes)
    return any(zero.values for episode in episodes for zero in episode.zeros.get(name, ()))


def _action_frames(action: Sequence[Item], surveys: Sequence[Survey]) -> dict[str, str]:
    """The first frame that each Cartesian channel of the action names."""
    frames = {}
    for item in action:
        if not surveys[0].rig.channels[item.channel].spec.per_joint:
            named = (
                frame for survey in surveys for frame in survey.frame_ids.get(item.channel, ())
            )
            frames[item.channel] = next(named, "")
    return frames


def _check_frames(survey: Survey, layout: Layout) -> None:
    """The same numbers in another frame are another motion."""
    for name, wanted in layout.action_frames.items():
        for frame in survey.frame_ids[name]:
            if wanted and frame != wanted:
                raise ExportError(
                    f"{survey.selection.path}: '{name}' is in the frame '{frame}', and the "
                    f"dataset's action is in '{wanted}'. One action cannot mix frames. Export the "
                    "bags of each frame by themselves."
                )


def _check_action(survey: Survey, layout: Layout) -> None:
    """Refuse a bag in which something moves that the action says nothing about."""
    acting = {item.channel for item in layout.action}
    for fault in survey.idle:
        if fault.channel in acting and fault.moved_by not in acting:
            raise WrongActionError(
                f"{survey.selection.path}: '{fault.moved_by}' moves the robot, and the dataset's "
                f"action has '{fault.channel}', which stands still. Export such bags by themselves."
            )
    if layout.choices.action or not layout.action:
        return
    own = present(survey)
    columns = {name: stream.columns for name, stream in layout.streams.items() if name in own}
    moving = _moving(survey)
    choices = replace(layout.choices, state=None)
    wanted = choose_vectors(survey.rig, columns, moving, choices).action
    have = {(item.channel, item.column) for item in layout.action}
    lacking = [
        item.name
        for item in wanted
        if (item.channel, item.column) in moving - have and item.source == "next"
    ]
    if lacking:
        raise ExportError(
            f"{survey.selection.path}: {listed(lacking, _MOST_NAMED)} moves with no command, and "
            f"the dataset's action lacks its next position. {_AGAIN}, or choose with --action."
        )


def _check_payloads(survey: Survey, layout: Layout, warn: Callable[[str], None]) -> None:
    for name in layout.load_channels:
        if survey.rig.channels[name].payload and not weighing_pose(
            survey.rig, name, survey.profiles
        ):
            warn(
                f"'{name}' has a payload, but no pose channel tells how the tool is turned, so "
                "its weight stays in the state as the tool tilts. A pose can come from /tf."
            )


def _with_levels_seen(name: str, stream: Stream, surveys: Sequence[Survey]) -> Stream:
    """A gripper's command is held anyway, so a third value only ends its being called binary."""
    seen = {level for survey in surveys for level in survey.profiles[name].levels}
    return stream if seen <= set(stream.levels) else replace(stream, levels=())


def _features(layout: Layout, images: dict[str, Image]) -> tuple[Feature, ...]:
    features = [Feature(names.TIME, "int64", (), "time")]
    for name, items in ((names.STATE, layout.state), (names.ACTION, layout.action)):
        if items:
            item_names = tuple(item.name for item in items)
            features.append(Feature(name, "float32", (len(items),), "value", names=item_names))
    if layout.history.items:
        item_names = _history_names(layout.history)
        features.append(
            Feature(names.HISTORY, "float32", (len(item_names),), "value", names=item_names)
        )
    for name, stream in layout.streams.items():
        features += _own(name, stream, images.get(name), layout.choices.image_size)
    for name in (*names.SPAN_FEATURES.values(), names.FAILURE):
        features.append(Feature(name, "int64", (), "label"))
    for name in names.EVENT_FEATURES.values():
        features.append(Feature(name, "int64", (len(EVENT_KINDS),), "label", names=EVENT_KINDS))
    for name, uses in Counter(feature.name for feature in features).items():
        if uses > 1:
            raise ExportError(f"Two features would be called {name}. Rename a channel with --rig.")
    return tuple(features)


def _history_names(history: History) -> tuple[str, ...]:
    """Such as ``wrist.force.z@-10ms``; the last row is ``@0ms``."""
    return tuple(
        f"{item.name}@{step * history.step_ns / MILLISECOND:.4g}ms"
        for step in range(1 - history.steps, 1)
        for item in history.items
    )


def _own(
    name: str, stream: Stream, image: Image | None, size: tuple[int, int] | None
) -> Iterator[Feature]:
    """One channel's features. ``size`` is the width and height that images are brought to."""
    width = len(stream.columns)
    if image:
        shape, dtype = image
        if size:
            shape = (size[1], size[0], shape[2])
        role: names.Role = "depth" if stream.spec.quantity == "depth" else "picture"
        yield Feature(names.image_name(name), dtype, shape, role, name, resized=bool(size))
    else:
        value_name = names.value_name(name, stream)
        yield Feature(value_name, "float32", (width,), "value", name, stream.columns)
    yield Feature(names.valid_name(name), "bool", (), "mask", name)
    yield Feature(names.age_name(name), "float32", (), "mask", name)
    if stream.window:
        values, times, valid, count = names.window_names(name)
        yield Feature(values, "float32", (stream.window, width), "window", name, stream.columns)
        yield Feature(times, "int64", (stream.window,), "window", name)
        yield Feature(valid, "bool", (stream.window,), "window", name)
        yield Feature(count, "int64", (), "window", name)
