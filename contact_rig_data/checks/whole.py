"""Findings on the session as a whole: its bag, its episodes, its alignment and its tolerance."""

from collections.abc import Iterable, Iterator

from contact_rig.incidents import Incident
from contact_rig.units import MILLISECOND
from contact_rig.wording import at_most
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding, duration, unverified
from contact_rig_sync.latency import Alignment

# Misalignment by more than this share of an event moves much of it to the wrong frames.
_SHARE_OF_EVENT = 0.25


def completeness(truncated: bool, context: Context) -> Iterator[Finding]:
    """A bag that was cut short spoils the episode that was running."""
    last = context.episodes[-1]
    cut = last if truncated and not (context.marked and last.complete) else None
    if cut:
        text = "The bag is cut short, and the end of the episode is lost. Whole messages are read."
        span = cut.end_ns, cut.end_ns
        yield Finding("error", "truncated", None, text, "episode", cut.index, *span, spans=(span,))
    elif truncated:
        text = "The bag is cut short or was not closed, although its last episode had ended."
        yield Finding("warning", "truncated", None, text)
    for episode in context.episodes:
        if not episode.complete:
            text = "The episode was never ended, so it may hold more or less than one attempt."
            span = episode.start_ns, episode.end_ns
            yield Finding("warning", "unfinished", None, text, "episode", episode.index, *span)


def troubles(incidents: Iterable[Incident], context: Context) -> Iterator[Finding]:
    """What went wrong while recording. The data that it cost has findings of its own."""
    for incident in incidents:
        yield Finding("warning", "crash", None, incident.describe())
    for episode in context.episodes:
        for flag in episode.flags:
            text = f"The episode was flagged while it was recorded: {flag.label or flag.text}."
            place = episode.index, flag.time_ns, flag.time_ns
            yield Finding("warning", "flagged", flag.channel or None, text, "episode", *place)


def alignment_findings(alignment: Alignment) -> Iterator[Finding]:
    """One finding for each channel that is not shown to be within the tolerance."""
    for name, channel in alignment.channels.items():
        reason = channel.reason.rstrip(".")
        if channel.verdict == "misaligned":
            yield Finding("error", "misaligned", name, f"{reason[:1].upper()}{reason[1:]}.")
        elif channel.verdict == "unverified":
            text = f"Its alignment could not be verified: {reason}."
            yield unverified("alignment_unverified", name, text)


def tolerance(context: Context) -> Iterator[Finding]:
    """Compare the tolerance with the shortest contact or slip."""
    shortest_ns = min(context.contacts.durations_ns, default=None)
    if shortest_ns is not None and context.tolerance_ns > _SHARE_OF_EVENT * shortest_ns:
        most_ms = _SHARE_OF_EVENT * shortest_ns / MILLISECOND
        text = (
            f"The tolerance of {context.rig.tolerance_ms:g} ms is too loose for the shortest "
            f"event, which lasts {duration(shortest_ns)} and allows at most {at_most(most_ms)} ms."
        )
        yield Finding("warning", "tolerance_loose", None, text)
