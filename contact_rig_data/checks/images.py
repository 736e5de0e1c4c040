"""Findings on images that cannot be read, or that differ in form from their channel's others."""

from collections.abc import Iterator

import numpy as np

from contact_rig.messages.picture import LOST_COLOUR_WARNING
from contact_rig.samples import Mask
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.track import Flag, ImageForm, Track


def _usual_form(track: Track, context: Context) -> ImageForm | None:
    """The form of most frames in the episodes, or else in the bag. None if none can be read."""
    readable = track.form >= 0
    if not readable.any():
        return None
    counted = readable & context.is_kept(track.time_ns)
    return track.forms[
        int(np.bincount(track.form[counted if counted.any() else readable]).argmax())
    ]


def images(track: Track, context: Context) -> Iterator[Finding]:
    """Every finding on one channel's pictures but for damage and repeats. Strays are masked."""
    if not track.channel.spec.is_image:
        return
    if track.lost_colour:
        text = f"Its {LOST_COLOUR_WARNING.partition('. ')[0]}."
        yield Finding("warning", "colour_lost", track.name, text)
    usual = _usual_form(track, context)
    yield from _unsupported(track, context, is_all=usual is None)
    for index, form in enumerate(track.forms):
        if usual is not None and form != usual:
            yield from _strays(track, context, track.form == index, form, usual)


def _unsupported(track: Track, context: Context, is_all: bool) -> Iterator[Finding]:
    if not track.unreadable:
        return
    spans = track.where((track.form < 0) & ~track.has(Flag.DAMAGED))
    reason = track.unreadable.partition(". ")[0].rstrip(".")
    if is_all:
        context.mask(track.name, spans)
        yield Finding("error", "undecoded", track.name, f"Its frames are unsupported: {reason}.")
    else:
        text = f"It changes to an unsupported form ({reason}) in {{amount}}"
        yield from context.loss(track, "undecoded", spans, text, masks=True)


def _strays(
    track: Track, context: Context, rows: Mask, form: ImageForm, usual: ImageForm
) -> Iterator[Finding]:
    if form.shape != usual.shape:
        code = "image_size"
        what = f"{form.width} x {form.height}, not its usual {usual.width} x {usual.height},"
    else:
        code = "image_encoding"
        what = f"{form.content}, not its usual {usual.content},"
    return context.loss(track, code, track.where(rows), f"It is {what} in {{amount}}", masks=True)
