"""Check that a session's data is whole and agrees in time, and write a report with plots.

It begins with how many episodes are usable, and the next command. The exit status is 1 if there
is an error that is not in a discarded episode. What could not be verified is a warning.

example:
  contact-rig check sessions/monday
  contact-rig check other.mcap --rig rig.yaml --report other.html --json
"""

import argparse
import shutil
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError
from contact_rig_cli import options
from contact_rig_cli.output import number, print_json, print_table, warn
from contact_rig_data.checks import Finding, Result, check
from contact_rig_data.checks.finding import duration
from contact_rig_data.checks.judgement import remember
from contact_rig_data.checks.report import render, tally
from contact_rig_data.checks.summary import cures
from contact_rig_data.session import SESSION_FILE

REPORT_FILE = "check.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_bag(parser)
    parser.add_argument(
        "--report",
        type=Path,
        metavar="FILE",
        help=f"where to write the HTML report (default: {REPORT_FILE} in a session folder)",
    )


def run(args: argparse.Namespace) -> int:
    if args.report and args.report.exists() and args.report.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"{args.report} exists and is no report. Give --report an .html file.")
    recording = options.open_recording(args)
    result = replace(check(recording), rig_file=args.rig)
    remember(recording, result)
    report = _write_report(result, args.report)
    if args.json:
        print_json(result.as_json() | {"report": str(report) if report else None})
    else:
        _print_result(result, report)
    return 0 if result.passed else 1


def _write_report(result: Result, given: Path | None) -> Path | None:
    if not given and not (result.path / SESSION_FILE).is_file():
        return None
    path = given or result.path / REPORT_FILE
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(render(result), "utf-8", errors="replace")
    except OSError as error:
        if given:
            raise ConfigError(f"Cannot write the report {path}: {error.strerror}.") from error
        warn(f"Cannot write {path}: {error.strerror}. Use --report to put it elsewhere.")
        return None
    return path


def _print_result(result: Result, report: Path | None) -> None:
    print(f"{result.summary}\n")
    if result.tracks:
        _print_channels(result)
    if episodes := result.context.episodes:
        rows = [
            [
                e.index,
                result.episode_verdict(e.index),
                duration(e.end_ns - e.start_ns),
                e.task,
                result.fate(e),
            ]
            for e in episodes
        ]
        print_table(["episode", "verdict", "length", "task", "outcome"], rows)
        print()
    for finding in result.findings:
        _print_finding(finding, finding.episode in result.context.discarded)
    if advice := cures(result.findings):
        print("\nWhat to do:")
    for cure, codes in advice.items():
        _print_wrapped(f"[{', '.join(codes)}] {cure}")
    if result.findings:
        print()
    print(f"{result.verdict.capitalize()}: {tally(result.counted_findings)}.")
    if report:
        print(f"Report: {report}")


def _print_channels(result: Result) -> None:
    channels = {name: result.channel(name) for name in result.context.rig.channels}
    figures = ("rate_hz", "declared_rate_hz", "offset_ms", "sigma_ms")
    rows = [[n, *(number(c[key]) for key in figures), c["alignment"]] for n, c in channels.items()]
    print_table(["channel", "rate Hz", "declared", "offset ms", "sigma ms", "alignment"], rows)
    print()
    if commands := result.context.rig.commands:
        rows = [
            [n, c["delay_to"] or "-", number(c["delay_ms"]), number(c["delay_sigma_ms"]), _why(c)]
            for n, c in channels.items()
            if n in commands
        ]
        print_table(["command", "drives", "delay ms", "sigma ms", ""], rows)
        print()


def _why(command: dict[str, Any]) -> str:
    return f"not measurable: {command['delay_reason']}" if command["delay_reason"] else ""


def _print_finding(finding: Finding, is_discarded: bool) -> None:
    episode = f"episode {finding.episode}{' (discarded)' if is_discarded else ''}"
    where = {"session": "", "episode": episode, "outside": "no episode"}
    frame = "" if finding.frame is None else f"frame {finding.frame}"
    subject = ", ".join(filter(None, [finding.channel, where[finding.scope], frame])) or "session"
    _print_wrapped(f"{finding.label} [{finding.code}] {subject}: {finding.message}")


def _print_wrapped(line: str) -> None:
    width = shutil.get_terminal_size((100, 24)).columns
    print(textwrap.fill(line, width, subsequent_indent="    ", break_on_hyphens=False))
