"""A picture of a short session: force, touch and events on one time axis.

``contact-rig demo`` saves it, to show how the proposed events compare with the simulator's true
ones. Every sample is read and drawn, so it is not for long recordings.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from contact_rig.events import EVENT_KINDS, Event
from contact_rig.files.plots import new_figure, save_figure
from contact_rig.samples import Samples
from contact_rig.units import SECOND
from contact_rig_data.recording import Recording


class _EventStyle(NamedTuple):
    """How one kind of event is drawn.

    Attributes:
        colour: Its colour.
        marker: Its matplotlib marker.
        shade_alpha: The opacity with which a proposal's duration is shaded over the signals.
        row_offset: How far above its row it is drawn, as a share of the distance between rows.
    """

    colour: str
    marker: str
    shade_alpha: float = 0.35
    row_offset: float = 0.0


# An onset lasts for the whole contact, so its shade is faint. A regrasp shares its time with an
# onset, so it is drawn a little higher.
_EVENT_STYLES = {
    "onset": _EventStyle("#1a9850", "^", shade_alpha=0.08),
    "release": _EventStyle("#d73027", "v"),
    "slip": _EventStyle("#e69f00", "s"),
    "regrasp": _EventStyle("#7b3294", "D", row_offset=0.25),
}

# The labels of the three axes of signals, from the top. The axis of events lies below them.
_SIGNAL_LABELS = ("force (N)", "pad normal (N)", "pad shear (N)")


def save_overview(
    recording: Recording, proposed: Sequence[Event], truth: Sequence[Event], path: Path, title: str
) -> None:
    """Plot a recording's wrenches and pads above its events, and save the picture.

    Args:
        recording: The recording. At least one wrench or pad must have samples.
        proposed: The detectors' events.
        truth: The true events.
        path: The picture's file.
        title: The text above it.
    """
    drawn = recording.rig.where(
        lambda spec: spec.is_touch and not spec.is_image and not spec.per_joint
    )
    channels = recording.read_all(drawn)
    origin_ns = min(int(samples.time_ns[0]) for samples in channels.values() if len(samples))

    figure = new_figure(13, 7)
    axes = figure.subplots(4, sharex=True, height_ratios=(3, 3, 2, 1.5))
    *signal_axes, event_axis = axes
    for name, samples in channels.items():
        _draw_channel(signal_axes, name, samples, origin_ns)
    for axis, label in zip(signal_axes, _SIGNAL_LABELS, strict=True):
        axis.set_ylabel(label)
        axis.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    _draw_events(event_axis, signal_axes, truth, proposed, origin_ns)
    _draw_episodes(axes, recording, origin_ns)
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.margins(x=0.005)
    figure.suptitle(title)
    save_figure(figure, path)


def _draw_channel(signal_axes: Sequence[Any], name: str, samples: Samples, origin_ns: int) -> None:
    """Draw a wrench's three forces, or a pad's total normal load and total shear."""
    force_axis, normal_axis, shear_axis = signal_axes
    times_s = (samples.time_ns - origin_ns) / SECOND
    for direction, force in zip(samples.names("force"), samples.field("force").T, strict=True):
        force_axis.plot(times_s, force, linewidth=0.7, label=f"{name} {direction}")
    if samples.names("normal"):
        normal = samples.field("normal").sum(axis=1)
        shear = np.hypot(samples.field("shear_x").sum(axis=1), samples.field("shear_y").sum(axis=1))
        normal_axis.plot(times_s, normal, linewidth=0.8, label=name)
        shear_axis.plot(times_s, shear, linewidth=0.8, label=name)


def _draw_events(
    event_axis: Any,
    signal_axes: Sequence[Any],
    truth: Sequence[Event],
    proposed: Sequence[Event],
    origin_ns: int,
) -> None:
    """Draw a row of true events and one of proposals, and shade the proposals over the signals."""
    rows = {"true": truth, "proposed": proposed}
    for kind in EVENT_KINDS:
        style = _EVENT_STYLES[kind]
        event_axis.plot([], [], style.marker, color=style.colour, label=kind)  # For the legend.
        for row, (row_name, events) in enumerate(rows.items()):
            for event in events:
                if event.kind != kind:
                    continue
                start_s = (event.time_ns - origin_ns) / SECOND
                end_s = ((event.end_ns or event.time_ns) - origin_ns) / SECOND
                _draw_event(event_axis, start_s, end_s, row, style)
                if row_name == "proposed":
                    _shade(signal_axes, start_s, end_s, style)
    event_axis.set(
        yticks=range(len(rows)), yticklabels=list(rows), ylim=(-0.5, 1.6), xlabel="time (s)"
    )
    event_axis.legend(loc="upper left", bbox_to_anchor=(1, 1.15), frameon=False)


def _draw_event(axis: Any, start_s: float, end_s: float, row: int, style: _EventStyle) -> None:
    """Draw a marker at an event's start, and a line to its end."""
    height = row + style.row_offset
    axis.plot(
        [start_s, end_s],
        [height, height],
        "-",
        marker=style.marker,
        markevery=[0],
        color=style.colour,
    )


def _shade(axes: Sequence[Any], start_s: float, end_s: float, style: _EventStyle) -> None:
    for axis in axes:
        axis.axvspan(start_s, end_s, color=style.colour, alpha=style.shade_alpha, linewidth=0.8)


def _draw_episodes(axes: Sequence[Any], recording: Recording, origin_ns: int) -> None:
    """Draw a line through all the axes where each episode starts, with its task above."""
    top_axis = axes[0]
    for episode in recording.episodes():
        start_s = (episode.start_ns - origin_ns) / SECOND
        text = f" {episode.task}: {episode.outcome or 'not ended'}"
        transform = top_axis.get_xaxis_transform()
        top_axis.text(start_s, 1.02, text, transform=transform, parse_math=False)
        for axis in axes:
            axis.axvline(start_s, color="0.3", linewidth=0.8)
