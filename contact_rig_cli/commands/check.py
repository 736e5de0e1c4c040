"""Check that a session's data is whole and agrees in time, and write a report with plots.

It begins with how many episodes are usable, and the next command. The exit status is 1 if there
is an error that is not in a discarded episode. What could not be verified is a warning.

example:
  contact-rig check sessions/monday
  contact-rig check other.mcap --rig rig.yaml --report other.html --json
"""

import argparse
import os
import shutil
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError
from contact_rig.files.atomic import replace_text
from contact_rig_cli.options import add_bag, open_recording
from contact_rig_cli.output import format_number, print_json, print_table, warn
from contact_rig_data.checks import Finding, Result, check
from contact_rig_data.checks.finding import codes_by_cure, duration
from contact_rig_data.checks.judgement import remember
from contact_rig_data.checks.report import render, tally
from contact_rig_data.session import SESSION_FILE

REPORT_FILE = "check.html"
# The columns and lines to assume when the output is not a terminal.
_FALLBACK_TERMINAL_SIZE = (100, 24)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``check``."""
    add_bag(parser)
    parser.add_argument(
        "--report",
        type=Path,
        metavar="FILE",
        help=f"where to write the HTML report (default: {REPORT_FILE} in a session folder)",
    )


def run(args: argparse.Namespace) -> int:
    """Check the recording, print the result and write the report. Return 1 if it fails."""
    if args.report and args.report.exists() and args.report.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"{args.report} exists and is no report. Give --report an .html file.")
    recording = open_recording(args)
    result = replace(check(recording), rig_file=args.rig)
    remember(recording, result)  # So that an export need not check it again.
    report_path = _write_report(result, args.report)
    if args.json:
        print_json(result.as_json() | {"report": str(report_path) if report_path else None})
    else:
        _print_result(result, report_path)
    return 0 if result.passed else 1


def _write_report(result: Result, given: Path | None) -> Path | None:
    """Write the HTML report and return its path, or None if there is none.

    Without ``--report``, only a session gets one, and a failure to write it is only a warning.
    """
    if not given and not (result.path / SESSION_FILE).is_file():
        return None
    path = given or result.path / REPORT_FILE
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # If the path is a link, the file that it leads to is replaced.
        replace_text(Path(os.path.realpath(path)), render(result))
    except OSError as error:
        if given:
            raise ConfigError(f"Cannot write the report {path}: {error.strerror}.") from error
        warn(f"Cannot write {path}: {error.strerror}. Use --report to put it elsewhere.")
        return None
    return path


def _print_result(result: Result, report_path: Path | None) -> None:
    print(f"{result.summary}\n")
    if result.tracks:
        rig = result.context.rig
        channels = {name: result.channel(name) for name in rig.channels}
        _print_channels(channels)
        if commands := rig.commands:
            _print_command_delays({name: channels[name] for name in channels if name in commands})
    if result.context.episodes:
        _print_episodes(result)
    for finding in result.findings:
        _print_finding(finding, is_discarded=finding.episode in result.context.discarded)
    if cures := codes_by_cure(result.findings):
        print("\nWhat to do:")
        for cure, codes in cures.items():
            _print_wrapped(f"[{', '.join(codes)}] {cure}")
    if result.findings:
        print()
    print(f"{result.verdict.capitalize()}: {tally(result.counted_findings)}.")
    if report_path:
        print(f"Report: {report_path}")


def _print_channels(channels: dict[str, dict[str, Any]]) -> None:
    """Print each channel's rate and alignment, from its figures as ``--json`` gives them."""
    keys = ("rate_hz", "declared_rate_hz", "offset_ms", "sigma_ms")
    rows = []
    for name, figures in channels.items():
        numbers = [format_number(figures[key]) for key in keys]
        rows.append([name, *numbers, figures["alignment"]])
    print_table(["channel", "rate Hz", "declared", "offset ms", "sigma ms", "alignment"], rows)
    print()


def _print_command_delays(commands: dict[str, dict[str, Any]]) -> None:
    """Print how long each command takes to become motion."""
    rows = []
    for name, figures in commands.items():
        numbers = [format_number(figures["delay_ms"]), format_number(figures["delay_sigma_ms"])]
        note = f"not measurable: {figures['delay_reason']}" if figures["delay_reason"] else ""
        rows.append([name, figures["delay_to"] or "-", *numbers, note])
    print_table(["command", "drives", "delay ms", "sigma ms", ""], rows)
    print()


def _print_episodes(result: Result) -> None:
    rows = [
        [
            episode.index,
            result.episode_verdict(episode.index),
            duration(episode.end_ns - episode.start_ns),
            episode.task,
            result.fate(episode),
        ]
        for episode in result.context.episodes
    ]
    print_table(["episode", "verdict", "length", "task", "outcome"], rows)
    print()


def _print_finding(finding: Finding, is_discarded: bool) -> None:
    """Print a finding, led by the channel, the episode and the frame that it is about."""
    places = []
    if finding.channel:
        places.append(finding.channel)
    if finding.scope == "episode":
        remark = " (discarded)" if is_discarded else ""
        places.append(f"episode {finding.episode}{remark}")
    elif finding.scope == "outside":
        places.append("no episode")
    if finding.frame is not None:
        places.append(f"frame {finding.frame}")
    subject = ", ".join(places) or "session"
    _print_wrapped(f"{finding.label} [{finding.code}] {subject}: {finding.message}")


def _print_wrapped(line: str) -> None:
    width = shutil.get_terminal_size(_FALLBACK_TERMINAL_SIZE).columns
    print(textwrap.fill(line, width, subsequent_indent="    ", break_on_hyphens=False))
