"""The tables that more than one command prints.

These are a recording's channels, the scores of proposed events, and a preflight's result. A table
that only one command prints is in that command's module.
"""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING

from contact_rig.units import MILLISECOND, SECOND
from contact_rig.wording import counted
from contact_rig_cli.output import format_number, print_table, warn

if TYPE_CHECKING:  # Start-up stays light: "inspect" must not load the preflight, for example.
    from contact_rig.events import EventKind
    from contact_rig_data.checks.inspection import RecordingSummary
    from contact_rig_data.preflight import Report
    from contact_rig_events import Score

# The width, in characters, at which a preflight's lists of state and action names are wrapped.
_LINE_WIDTH = 100


def print_inspection(summary: RecordingSummary) -> None:
    """Print a recording's totals and a table of its channels, and warn of what is wrong."""
    duration_s = ((summary.end_ns or 0) - (summary.start_ns or 0)) / SECOND
    totals = (
        f"{counted(summary.messages, 'message')} on {counted(len(summary.topics), 'topic')} "
        f"over {duration_s:.1f} s, {len(summary.episodes)} episode(s)"
    )
    if discarded := sum(episode.discarded for episode in summary.episodes):
        totals += f", {discarded} discarded"
    if summary.truncated:
        totals += ", cut short"
    print(f"{totals}\n")

    if summary.channels:
        _print_measured_channels(summary)
    else:
        rows = [[name, *topic.values()] for name, topic in summary.topics.items()]
        print_table(["topic", "type", "messages"], rows)

    for name, channel in summary.channels.items():
        for note in channel.notes:
            warn(f"{name}: {note}")
    for incident in summary.incidents:
        warn(incident.describe())


def _print_measured_channels(summary: RecordingSummary) -> None:
    headings = ["channel", "kind", "topic", "messages"]
    headings += ["rate Hz", "declared", "jitter ms", "gaps", "unusable"]
    rows = [
        [
            name,
            channel.kind,
            channel.topic,
            channel.messages,
            format_number(channel.rate_hz),
            format_number(channel.declared_rate_hz, 0),
            format_number(channel.jitter_ns, 3, MILLISECOND),
            channel.gaps,
            channel.unusable,
        ]
        for name, channel in summary.channels.items()
    ]
    print_table(headings, rows)


def print_scores(scores: Mapping[EventKind, Score]) -> None:
    """Print how well proposed events match the true ones, with one row for each kind of event."""
    headings = ["kind", "true", "proposed", "matched", "precision", "recall", "F1"]
    headings += ["error ms", "p95", "delay ms", "p95"]
    rows = [
        [
            kind,
            result.true,
            result.proposed,
            result.matched,
            format_number(result.precision, 3),
            format_number(result.recall, 3),
            format_number(result.f1, 3),
            format_number(result.error_ms()),
            format_number(result.error_ms(95)),
            format_number(result.delay_ms()),
            format_number(result.delay_ms(95)),
        ]
        for kind, result in scores.items()
    ]
    print_table(headings, rows)


def print_preflight(report: Report) -> None:
    """Print a preflight's figures, its findings with their cures, and its verdict."""
    if report.channels:
        _print_preflight_channels(report)
        _print_state_and_action(report)
    if disk := report.disk:
        free_gb = format_number(disk["free_mb"], 1, 1000)
        write_mb_s = format_number(disk["write_mb_s"], 0)
        data_mb_s = format_number(disk["data_mb_s"], 2)
        print(f"Disk: {free_gb} GB free, and {write_mb_s} MB/s for the rig's {data_mb_s}.")
    if report.required:
        print(f"Present in the trial, and an error when removed: {', '.join(report.required)}.")
    for finding in report.findings:
        print(f"\n{finding.severity}: {finding.title}: {finding.message}\n  Cure: {finding.cure}")
    errors = len(report.errors)
    warnings = len(report.findings) - errors
    verdict = "passed" if report.passed else "failed"
    print(f"\nPreflight {verdict}, with {errors} error(s) and {warnings} warning(s).")


def _print_preflight_channels(report: Report) -> None:
    rows = [
        [
            name,
            format_number(figures["rate_hz"]),
            format_number(figures["declared_rate_hz"]),
            figures["alignment"],
        ]
        for name, figures in report.channels.items()
    ]
    print_table(["channel", "Hz", "declared", "latency"], rows)
    print()


def _print_state_and_action(report: Report) -> None:
    """Print the names of the numbers that a default export will make the state and the action."""
    print("A default export will have:")
    for title, names in (("State", report.state), ("Action", report.action)):
        text = f"{title}, {len(names)} numbers: {', '.join(names)}" if names else f"{title}: none"
        print(textwrap.fill(text, _LINE_WIDTH, initial_indent="  ", subsequent_indent="    "))
    for note in report.export_notes:
        print(f"  {note}")
    print()
