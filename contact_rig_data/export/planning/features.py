"""Decides a dataset's layout from the surveys of its bags, and checks that each bag fits it.

A new dataset gets its channels, its state, history and action, and from those its list of features.
A dataset that is appended to keeps all of these. It only gains labels and grippers' moves.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from contact_rig.events import EVENT_KINDS
from contact_rig.units import MILLISECOND, SECOND
from contact_rig.wording import listed
from contact_rig_data.export.dataset.episodes import labels_used
from contact_rig_data.export.dataset.layout import (
    ACTION,
    EVENT_FEATURES,
    FAILURE,
    HISTORY,
    SPAN_FEATURES,
    STATE,
    TIME,
    ChannelLayout,
    DatasetLayout,
    Feature,
    FeatureRole,
    HistoryLayout,
    VectorItem,
    age_name,
    image_name,
    valid_name,
    value_name,
    window_names,
)
from contact_rig_data.export.errors import (
    EXPORT_TOGETHER,
    MOST_NAMED_COLUMNS,
    ExportError,
    WrongActionError,
)
from contact_rig_data.export.planning.channels import (
    check_channels_fit,
    merge_channels,
    with_levels_seen,
)
from contact_rig_data.export.planning.goal_units import commands_of_unknown_unit, with_gripper_moves
from contact_rig_data.export.settings import CODECS, ExportSettings
from contact_rig_data.export.state_action.vectors import choose_vectors
from contact_rig_data.export.survey.bag import BagSurvey
from contact_rig_data.export.survey.zeros import payload_pose
from contact_rig_data.export.workers.stages import Warn

# The rows of the history. With the next, that is 155 ms at 200 Hz: the whole of an impact, or of
# the start of a slip.
_HISTORY_STEPS = 32
# The time between its rows, at 7 fps or more.
_HISTORY_STEP_NS = 5 * MILLISECOND
# The robot's name if the rig was inferred. LeRobot merges only datasets that name the same robot.
_UNNAMED_ROBOT = "unspecified"


def plan_layout(
    surveys: Sequence[BagSurvey],
    fps: int,
    settings: ExportSettings,
    existing: DatasetLayout | None,
    warn: Warn,
) -> DatasetLayout:
    """Return a layout that every bag fits.

    Args:
        surveys: The bags, each with at least one episode.
        fps: The frame rate of a new dataset.
        settings: The export's options.
        existing: The layout of the dataset that is appended to, or None.
        warn: Is told what a user might not expect of the state and the action.

    Raises:
        ExportError: A bag does not fit the others, or the existing dataset.
    """
    layout = existing or _new_layout(surveys, fps, settings, warn)
    for survey in surveys:
        check_channels_fit(survey, layout)
        _check_idle_commands(survey, layout)
        _check_uncommanded_motion(survey, layout)
        _check_action_frames(survey, layout)
        _warn_of_unweighed_payloads(survey, layout, warn)
    layout = replace(
        layout,
        labels=_all_labels(layout, surveys),
        streams=with_levels_seen(layout.streams, surveys),
    )
    return with_gripper_moves(layout, surveys, warn)


def _all_labels(layout: DatasetLayout, surveys: Sequence[BagSurvey]) -> dict[str, tuple[str, ...]]:
    """Return the layout's labels, followed by the new ones of each taxonomy and each episode."""
    labels = dict(layout.labels)
    for survey in surveys:
        used = [labels_used(episode.record.details) for episode in survey.episodes]
        for labels_by_group in (survey.vocabulary, *used):
            for group, more in labels_by_group.items():
                labels[group] = tuple(dict.fromkeys([*labels.get(group, ()), *more]))
    return labels


def _new_layout(
    surveys: Sequence[BagSurvey], fps: int, settings: ExportSettings, warn: Warn
) -> DatasetLayout:
    """Make the layout of a new dataset. The first bag's rig says what each channel is."""
    rig = surveys[0].rig
    streams = merge_channels(surveys)
    set_aside: set[str] = set()
    if settings.action is None:
        set_aside = _always_idle_commands(surveys, warn) | commands_of_unknown_unit(surveys, warn)
    columns = {name: stream.columns for name, stream in streams.items()}
    moving = {column for survey in surveys for column in _moving_columns(survey)}
    vectors = choose_vectors(rig, columns, moving, settings.choices, set_aside)
    for note in vectors.notes:
        warn(note)
    layout = DatasetLayout(
        robot=rig.name if surveys[0].has_rig_file else _UNNAMED_ROBOT,
        fps=fps,
        streams=streams,
        state=vectors.state,
        action=vectors.action,
        gaps=settings.gaps or "hold",
        codec=settings.codec or CODECS[0],
        crf=settings.crf,
        history=_history_layout(vectors.loads, fps),
        action_frames=_action_frames(vectors.action, surveys),
        choices=settings.choices,
    )
    zeroed = tuple(name for name in layout.load_channels if _has_any_zero(name, surveys))
    return replace(layout, features=_list_features(layout, surveys), zeroed=zeroed)


def _always_idle_commands(surveys: Sequence[BagSurvey], warn: Warn) -> set[str]:
    """Return the commands that stand still while another moves the robot, and never take over."""
    faults = [fault for survey in surveys for fault in survey.idle_commands]
    movers = {fault.moved_by for fault in faults}
    idle = [fault for fault in faults if fault.channel not in movers]
    for fault in idle:
        warn(
            f"'{fault.channel}' stands still while '{fault.moved_by}' moves the robot, so it is "
            "left out of the action."
        )
    return {fault.channel for fault in idle}


def _moving_columns(survey: BagSurvey) -> set[tuple[str, str]]:
    """Return the channel and the column of each position that moved in a bag."""
    profiles = survey.usable_profiles
    return {(name, column) for name, profile in profiles.items() for column in profile.moving}


def _history_layout(loads: tuple[VectorItem, ...], fps: int) -> HistoryLayout:
    """At a low frame rate the steps are longer, so that they still reach the frame before."""
    if not loads:
        return HistoryLayout()
    step_ns = max(_HISTORY_STEP_NS, math.ceil(SECOND / fps / (_HISTORY_STEPS - 1)))
    return HistoryLayout(loads, _HISTORY_STEPS, step_ns)


def _has_any_zero(name: str, surveys: Sequence[BagSurvey]) -> bool:
    episodes = [episode for survey in surveys for episode in survey.episodes]
    return any(zero.values for episode in episodes for zero in episode.zeros.get(name, ()))


def _action_frames(action: Sequence[VectorItem], surveys: Sequence[BagSurvey]) -> dict[str, str]:
    """Return the first coordinate frame that each Cartesian channel of the action names."""
    frames = {}
    for name in dict.fromkeys(item.channel for item in action):
        if not surveys[0].rig.channels[name].spec.per_joint:
            named = [frame for survey in surveys for frame in survey.frame_ids.get(name, ())]
            frames[name] = named[0] if named else ""
    return frames


def _list_features(layout: DatasetLayout, surveys: Sequence[BagSurvey]) -> tuple[Feature, ...]:
    """List the features of a layout that has everything else."""
    features = [Feature(TIME, "int64", (), "time")]
    for name, item_names in (
        (STATE, tuple(item.name for item in layout.state)),
        (ACTION, tuple(item.name for item in layout.action)),
        (HISTORY, _history_names(layout.history)),
    ):
        if item_names:
            features.append(Feature(name, "float32", (len(item_names),), "value", names=item_names))
    for name, stream in layout.streams.items():
        if stream.spec.is_image:
            features.append(_image_feature(name, layout, surveys))
        else:
            shape = (len(stream.columns),)
            features.append(
                Feature(value_name(name, stream), "float32", shape, "value", name, stream.columns)
            )
        features += _mask_and_window_features(name, stream)
    for name in (*SPAN_FEATURES.values(), FAILURE):
        features.append(Feature(name, "int64", (), "label"))
    for name in EVENT_FEATURES.values():
        features.append(Feature(name, "int64", (len(EVENT_KINDS),), "label", names=EVENT_KINDS))

    for name, uses in Counter(feature.name for feature in features).items():
        if uses > 1:
            raise ExportError(f"Two features would be called {name}. Rename a channel with --rig.")
    return tuple(features)


def _history_names(history: HistoryLayout) -> tuple[str, ...]:
    """Name the history's numbers, such as ``wrist.force.z@-10ms``. The last row is ``@0ms``."""
    return tuple(
        f"{item.name}@{step * history.step_ns / MILLISECOND:.4g}ms"
        for step in range(1 - history.steps, 1)
        for item in history.items
    )


def _image_feature(name: str, layout: DatasetLayout, surveys: Sequence[BagSurvey]) -> Feature:
    """Describe a channel's images as the first bag with any has them, or at ``--image-size``."""
    profile = next(survey.profiles[name] for survey in surveys if name in survey.usable_profiles)
    shape = profile.image_shape
    size = layout.choices.image_size
    if size:
        width, height = size
        shape = (height, width, shape[2])
    role: FeatureRole = "depth" if layout.streams[name].spec.quantity == "depth" else "picture"
    return Feature(image_name(name), profile.image_dtype, shape, role, name, resized=bool(size))


def _mask_and_window_features(name: str, stream: ChannelLayout) -> Iterator[Feature]:
    yield Feature(valid_name(name), "bool", (), "mask", name)
    yield Feature(age_name(name), "float32", (), "mask", name)
    if stream.window:
        values, times, valid, count = window_names(name)
        shape = (stream.window, len(stream.columns))
        yield Feature(values, "float32", shape, "window", name, stream.columns)
        yield Feature(times, "int64", (stream.window,), "window", name)
        yield Feature(valid, "bool", (stream.window,), "window", name)
        yield Feature(count, "int64", (), "window", name)


def _check_idle_commands(survey: BagSurvey, layout: DatasetLayout) -> None:
    """Refuse a bag in which the action's command stands still while another moves the robot."""
    in_action = {item.channel for item in layout.action}
    for fault in survey.idle_commands:
        if fault.channel in in_action and fault.moved_by not in in_action:
            raise WrongActionError(
                f"{survey.selection.path}: '{fault.moved_by}' moves the robot, and the dataset's "
                f"action has '{fault.channel}', which stands still. Export such bags by themselves."
            )


def _check_uncommanded_motion(survey: BagSurvey, layout: DatasetLayout) -> None:
    """Refuse a bag in which something moves that a default action says nothing about."""
    if layout.choices.action or not layout.action:
        return
    usable = survey.usable_profiles
    columns = {name: stream.columns for name, stream in layout.streams.items() if name in usable}
    moving = _moving_columns(survey)
    default_state = replace(layout.choices, state=None)
    own_action = choose_vectors(survey.rig, columns, moving, default_state).action
    unexplained = moving - {(item.channel, item.column) for item in layout.action}
    lacking = [
        item.name
        for item in own_action
        if item.source == "next" and (item.channel, item.column) in unexplained
    ]
    if lacking:
        raise ExportError(
            f"{survey.selection.path}: {listed(lacking, MOST_NAMED_COLUMNS)} moves with no "
            f"command, and the dataset's action lacks its next position. {EXPORT_TOGETHER}, or "
            "choose with --action."
        )


def _check_action_frames(survey: BagSurvey, layout: DatasetLayout) -> None:
    """Refuse a Cartesian action in another frame, where the same numbers are another motion."""
    for name, wanted in layout.action_frames.items():
        for frame in survey.frame_ids[name]:
            if wanted and frame != wanted:
                raise ExportError(
                    f"{survey.selection.path}: '{name}' is in the frame '{frame}', and the "
                    f"dataset's action is in '{wanted}'. One action cannot mix frames. Export the "
                    "bags of each frame by themselves."
                )


def _warn_of_unweighed_payloads(survey: BagSurvey, layout: DatasetLayout, warn: Warn) -> None:
    for name in layout.load_channels:
        has_payload = survey.rig.channels[name].payload is not None
        if has_payload and not payload_pose(survey.rig, name, survey.profiles):
            warn(
                f"'{name}' has a payload, but no pose channel tells how the tool is turned, so "
                "its weight stays in the state as the tool tilts. A pose can come from /tf."
            )
