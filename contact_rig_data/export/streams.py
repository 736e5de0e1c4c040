"""The dataset's channels, from what each bag has of them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from contact_rig.wording import listed
from contact_rig_data.export.format import ExportError
from contact_rig_data.export.layout import Feature, Stream
from contact_rig_data.export.profile import Profile
from contact_rig_data.export.survey import Survey

Image = tuple[tuple[int, ...], str]
_SPARE_SAMPLES = 2
_MOST_NAMED = 8
_MAX_WINDOW_VALUES = 1 << 22


def present(survey: Survey) -> dict[str, Profile]:
    """The wanted channels of which a bag has anything usable."""
    usable = {name: p for name, p in survey.profiles.items() if p.columns or p.shape}
    return {name: profile for name, profile in usable.items() if name not in survey.without}


def merge_streams(surveys: Sequence[Survey]) -> tuple[dict[str, Stream], dict[str, Image]]:
    """Each channel, and the shape and dtype of those that are images. The first bag sets orders."""
    streams: dict[str, Stream] = {}
    images: dict[str, Image] = {}
    for survey in surveys:
        for name, profile in present(survey).items():
            kind = survey.rig.channels[name].kind
            known = streams.get(name) or Stream(kind, grid=profile.grid)
            columns = tuple(dict.fromkeys(known.columns + profile.columns))
            levels = tuple(sorted({*known.levels, *profile.levels}))
            window = max(known.window, _window(survey, name)) if known.spec.windows else 0
            streams[name] = replace(known, columns=columns, window=window, levels=levels)
            if known.spec.is_image:
                images.setdefault(name, (profile.shape, profile.dtype))
            if window * len(columns) > _MAX_WINDOW_VALUES:
                raise ExportError(
                    f"{survey.selection.path}: '{name}' has up to {window:,} samples in one frame, "
                    "which is too many. Raise --fps, or check that its stamps advance."
                )
    return {
        n: s if len(s.levels) == 2 else replace(s, levels=()) for n, s in streams.items()
    }, images


def _window(survey: Survey, name: str) -> int:
    """The fullest window, rounded up to 4, 5, 6 or 7 times a power of two.

    Two exports of one rig then nearly always agree, so that LeRobot can merge them, and a later
    bag with a little more jitter can be appended.
    """
    samples = max(episode.extents[name].widest for episode in survey.episodes) + _SPARE_SAMPLES
    step = 1 << max(0, samples.bit_length() - 3)
    return math.ceil(samples / step) * step


def check_channels(survey: Survey, streams: dict[str, Stream]) -> None:
    """Refuse a bag whose channels are not the dataset's. One that is not required may be empty."""
    path, own = survey.selection.path, present(survey)
    if own.keys() - streams.keys() or streams.keys() - survey.rig.channels.keys():
        raise ExportError(
            f"{path} has the channels {', '.join(own)}, and the dataset has {', '.join(streams)}. "
            "Export it by itself, or leave channels out with --without."
        )


def check_fit(survey: Survey, streams: dict[str, Stream], images: dict[str, Feature]) -> None:
    """Refuse a bag whose channels differ from the dataset's in their names, columns or sizes."""
    path = survey.selection.path
    check_channels(survey, streams)
    for name, stream in streams.items():
        if fault := _misfit(survey, name, stream, images.get(name)):
            raise ExportError(f"{path}: the channel '{name}' {fault}.")


def _misfit(survey: Survey, name: str, stream: Stream, image: Feature | None) -> str:
    profile, kind = survey.profiles[name], survey.rig.channels[name].kind
    again = "Export all the bags together to a new folder"
    if kind != stream.kind:
        return f"is of the kind {kind}, and the dataset's is {stream.kind}"
    if image and profile.shape and profile.dtype != image.dtype:
        return f"has images of {profile.dtype}, and the dataset's are {image.dtype}"
    if image and profile.shape and profile.shape != image.shape and not image.resized:
        return (
            f"has images of {profile.shape}, and the dataset's are {image.shape}. "
            "--image-size brings all the images of a new dataset to one size"
        )
    if not profile.columns:
        return ""
    if profile.grid != stream.grid:
        return f"has the grid {profile.grid}, and the dataset's is {stream.grid}"
    if lacking := [
        c for c in stream.spec.needed_columns(stream.columns) if c not in profile.columns
    ]:
        return f"lacks {listed(lacking, _MOST_NAMED)}, which other bags of the dataset have"
    if extra := [c for c in profile.columns if c not in stream.columns]:
        return f"has {listed(extra, _MOST_NAMED)}, which the dataset lacks. {again}"
    if stream.levels and not stream.spec.is_command and not {*profile.levels} <= {*stream.levels}:
        return f"takes other values than the dataset's binary {stream.levels}. {again}"
    return ""
