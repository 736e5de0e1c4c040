"""A picture of a recording: force, touch and events on one time axis."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from contact_rig.events import EVENT_KINDS, Event
from contact_rig.files.plots import new_figure, save_figure
from contact_rig.samples import Samples
from contact_rig.units import SECOND
from contact_rig_data.recording import Recording

_STYLES = {
    "onset": ("#1a9850", "^"),
    "release": ("#d73027", "v"),
    "slip": ("#e69f00", "s"),
    "regrasp": ("#7b3294", "D"),
}


def save_overview(
    recording: Recording, proposed: Sequence[Event], truth: Sequence[Event], path: Path, title: str
) -> None:
    """Plot the wrench and taxel channels above the proposed and the true events."""
    drawn = recording.rig.where(lambda s: s.is_touch and not s.is_image and not s.per_joint)
    channels = recording.read_all(drawn)
    origin_ns = min(int(samples.time_ns[0]) for samples in channels.values() if len(samples))
    figure = new_figure(13, 7)
    axes = figure.subplots(4, sharex=True, height_ratios=(3, 3, 2, 1.5))
    for name, samples in channels.items():
        _draw_channel(axes, name, samples, (samples.time_ns - origin_ns) / SECOND)
    for axis, label in zip(axes, ("force (N)", "pad normal (N)", "pad shear (N)"), strict=False):
        axis.set_ylabel(label)
        axis.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    _draw_events(axes, {"true": truth, "proposed": proposed}, origin_ns)
    for episode in recording.episodes():
        start_s = (episode.start_ns - origin_ns) / SECOND
        text = f" {episode.task}: {episode.outcome or 'not ended'}"
        axes[0].text(start_s, 1.02, text, transform=axes[0].get_xaxis_transform(), parse_math=False)
        for axis in axes:
            axis.axvline(start_s, color="0.3", linewidth=0.8)
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.margins(x=0.005)
    figure.suptitle(title)
    save_figure(figure, path)


def _draw_channel(axes: Any, name: str, samples: Samples, seconds: Any) -> None:
    for axis, values in zip(samples.names("force"), samples.field("force").T, strict=True):
        axes[0].plot(seconds, values, linewidth=0.7, label=f"{name} {axis}")
    if samples.names("normal"):
        normal, *shear = (samples.field(f).sum(axis=1) for f in ("normal", "shear_x", "shear_y"))
        axes[1].plot(seconds, normal, linewidth=0.8, label=name)
        axes[2].plot(seconds, np.hypot(*shear), linewidth=0.8, label=name)


def _draw_events(axes: Any, rows: dict[str, Sequence[Event]], origin_ns: int) -> None:
    lane = axes[-1]
    for kind in EVENT_KINDS:
        colour, marker = _STYLES[kind]
        lane.plot([], [], marker, color=colour, label=kind)
        for row, events in enumerate(rows.values()):
            for event in (event for event in events if event.kind == kind):
                start, end = (
                    (t - origin_ns) / SECOND for t in (event.time_ns, event.end_ns or event.time_ns)
                )
                lane.plot(
                    [start, end],
                    [row + 0.25 * (kind == "regrasp")] * 2,
                    "-",
                    marker=marker,
                    markevery=[0],
                    color=colour,
                )
                for axis in axes[:-1] if row else ():
                    axis.axvspan(
                        start,
                        end,
                        color=colour,
                        alpha=0.08 if kind == "onset" else 0.35,
                        linewidth=0.8,
                    )
    lane.set(yticks=range(len(rows)), yticklabels=list(rows), ylim=(-0.5, 1.6), xlabel="time (s)")
    lane.legend(loc="upper left", bbox_to_anchor=(1, 1.15), frameon=False)
