"""Works out a new dataset's channels from all its bags, and checks that each bag fits them.

Bags may differ in their rates, and in the order of their channels and joints. They may not differ
in their channels, kinds, joints, taxel grids or image sizes.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from contact_rig.wording import listed
from contact_rig_data.export.dataset.layout import ChannelLayout, DatasetLayout, Feature
from contact_rig_data.export.errors import EXPORT_TOGETHER, MOST_NAMED_COLUMNS, ExportError
from contact_rig_data.export.survey.bag import BagSurvey
from contact_rig_data.export.survey.channel_profile import BINARY_LEVELS, ChannelProfile

# A window has room for this many samples more than the fullest one, for the jitter of later bags.
_SPARE_SAMPLES = 2
# A window's size is then rounded up to this many leading bits: 4, 5, 6 or 7 times a power of two.
_WINDOW_BITS = 3
# The most numbers in one frame's window, which is 16 MB. It guards against stamps that stand still,
# and was chosen by judgement.
_MAX_WINDOW_VALUES = 1 << 22


def merge_channels(surveys: Sequence[BagSurvey]) -> dict[str, ChannelLayout]:
    """Return each channel of which any bag has something, in the order of the first bag's rig.

    A channel's columns are in the order in which the bags first have them.

    Raises:
        ExportError: The first bag's rig lacks a channel, or a window would be too large.
    """
    streams: dict[str, ChannelLayout] = {}
    for survey in surveys:
        for name, profile in survey.usable_profiles.items():
            earlier = streams.get(name)
            if earlier is None:
                earlier = ChannelLayout(survey.rig.channels[name].kind, grid=profile.grid)
            streams[name] = _widened(earlier, name, survey)
    first = surveys[0]
    _check_channel_names(first, streams)
    return {name: _binary_or_not(streams[name]) for name in first.rig.channels if name in streams}


def _widened(stream: ChannelLayout, name: str, survey: BagSurvey) -> ChannelLayout:
    """Return a channel with the columns, the levels and the window that one more bag needs."""
    profile = survey.profiles[name]
    columns = tuple(dict.fromkeys(stream.columns + profile.columns))
    levels = tuple(sorted({*stream.levels, *profile.levels}))
    window = max(stream.window, _window_size(survey, name)) if stream.spec.windows else 0
    if window * len(columns) > _MAX_WINDOW_VALUES:
        raise ExportError(
            f"{survey.selection.path}: '{name}' has up to {window:,} samples in one frame, "
            "which is too many. Raise --fps, or check that its stamps advance."
        )
    return replace(stream, columns=columns, window=window, levels=levels)


def _window_size(survey: BagSurvey, name: str) -> int:
    """Return the size of a bag's fullest window, rounded up by at most a quarter.

    Two exports of one rig then nearly always agree, so that LeRobot can merge them, and a later
    bag with a little more jitter can be appended.
    """
    fullest = max(episode.tallies[name].fullest_window for episode in survey.episodes)
    samples = fullest + _SPARE_SAMPLES
    step = 1 << max(0, samples.bit_length() - _WINDOW_BITS)
    return math.ceil(samples / step) * step


def _binary_or_not(stream: ChannelLayout) -> ChannelLayout:
    """Keep a channel's levels only if there are exactly two."""
    return stream if len(stream.levels) == BINARY_LEVELS else replace(stream, levels=())


def with_levels_seen(
    streams: Mapping[str, ChannelLayout], surveys: Sequence[BagSurvey]
) -> dict[str, ChannelLayout]:
    """Return the channels, with those no longer binary of which a bag shows a third value.

    After ``check_channels_fit`` that can only be a command. It is held between its samples anyway,
    so the frames that the dataset already has stay right.
    """
    updated = {}
    for name, stream in streams.items():
        seen = {level for survey in surveys for level in survey.profiles[name].levels}
        updated[name] = stream if seen <= set(stream.levels) else replace(stream, levels=())
    return updated


def check_channels_fit(survey: BagSurvey, layout: DatasetLayout) -> None:
    """Raise ``ExportError`` if a bag's channels differ from the dataset's."""
    _check_channel_names(survey, layout.streams)
    images = {feature.channel: feature for feature in layout.image_features}
    for name, stream in layout.streams.items():
        kind = survey.rig.channels[name].kind
        profile = survey.profiles[name]
        if kind != stream.kind:
            difference = f"is of the kind {kind}, and the dataset's is {stream.kind}"
        elif name in images:
            difference = _image_difference(profile, images[name])
        else:
            difference = _column_difference(profile, stream)
        if difference:
            raise ExportError(f"{survey.selection.path}: the channel '{name}' {difference}.")


def _check_channel_names(survey: BagSurvey, streams: Mapping[str, ChannelLayout]) -> None:
    """Refuse a bag whose channels are not the dataset's. One that its rig declares may be empty."""
    own = survey.usable_profiles
    has_extra = bool(own.keys() - streams.keys())
    has_undeclared = bool(streams.keys() - survey.rig.channels.keys())
    if has_extra or has_undeclared:
        raise ExportError(
            f"{survey.selection.path} has the channels {', '.join(own)}, and the dataset has "
            f"{', '.join(streams)}. Export it by itself, or leave channels out with --without."
        )


def _image_difference(profile: ChannelProfile, feature: Feature) -> str:
    """Say how a bag's images differ from the dataset's; empty if they fit or there are none."""
    if not profile.image_shape:
        return ""
    if profile.image_dtype != feature.dtype:
        return f"has images of {profile.image_dtype}, and the dataset's are {feature.dtype}"
    if profile.image_shape != feature.shape and not feature.resized:
        return (
            f"has images of {profile.image_shape}, and the dataset's are {feature.shape}. "
            "--image-size brings all the images of a new dataset to one size"
        )
    return ""


def _column_difference(profile: ChannelProfile, stream: ChannelLayout) -> str:
    """Say how a bag's columns differ from the dataset's; empty if they fit or there are none."""
    if not profile.columns:
        return ""
    if profile.grid != stream.grid:
        return f"has the grid {profile.grid}, and the dataset's is {stream.grid}"
    needed = stream.spec.needed_columns(stream.columns)
    if lacking := [column for column in needed if column not in profile.columns]:
        return f"lacks {listed(lacking, MOST_NAMED_COLUMNS)}, which other bags of the dataset have"
    if extra := [column for column in profile.columns if column not in stream.columns]:
        return (
            f"has {listed(extra, MOST_NAMED_COLUMNS)}, which the dataset lacks. {EXPORT_TOGETHER}"
        )
    is_binary_measurement = bool(stream.levels) and not stream.spec.is_command
    if is_binary_measurement and not set(profile.levels) <= set(stream.levels):
        return f"takes other values than the dataset's binary {stream.levels}. {EXPORT_TOGETHER}"
    return ""
