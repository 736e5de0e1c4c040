"""Run the whole rig on the simulator, in real time and on real ROS 2, and record a session.

It follows the protocol of a real session: a short preflight, then episodes marked by a scripted
operator. It ends with the measured rates, the proposed events scored against the physics, and a
plot. It takes a ROS domain of its own, on this machine alone, so it cannot disturb a robot.

examples:
  contact-rig demo --out sessions/demo
  contact-rig demo --gui
"""

import argparse
import tempfile
from datetime import datetime
from pathlib import Path

from contact_rig.episodes import Episode
from contact_rig_bringup.environment import private_domain
from contact_rig_bringup.plan import simulated_plan
from contact_rig_bringup.preflight import simulated_preflight
from contact_rig_bringup.supervisor import supervise
from contact_rig_cli.output import print_table, say
from contact_rig_cli.reports import print_preflight, print_scores
from contact_rig_cli.sessions import (
    add_run_options,
    add_simulation_options,
    report_session,
    run_options,
    simulation_settings,
)
from contact_rig_data.browse.session_plot import save_overview
from contact_rig_events import score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``demo``."""
    parser.add_argument(
        "--out", type=Path, help="the new session folder (default: sessions/demo_DATE_TIME)"
    )
    add_run_options(parser)
    add_simulation_options(parser)


def run(args: argparse.Namespace) -> int:
    """Run the preflight, record the session, print and plot what it holds, and return 0."""
    out = args.out or Path("sessions", f"demo_{datetime.now():%Y%m%d_%H%M%S}")
    settings = simulation_settings(args)
    options = run_options(args)
    plan = simulated_plan(settings, out, options)

    say("Preflight: the simulated rig, for a few seconds.")
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as scratch:
        report, _ = simulated_preflight(settings, Path(scratch), options)
    print_preflight(report)
    if not report.passed:
        say("A real rig would stop here. The demo goes on, with no pass.")

    say(f"\nSimulating {args.episodes} episode(s) in real time. Ctrl-C stops.")
    with private_domain() as domain:
        supervise(plan, domain)

    recording = report_session(out, has_source=True)
    _print_episodes(recording.episodes())
    proposed = recording.proposed_events()
    truth = recording.true_events()
    print("\nEvents proposed live, against the simulator's truth:\n")
    print_scores(score(proposed, truth))
    plot = out / "overview.png"
    save_overview(recording, proposed, truth, plot, "contact_rig demo (simulated)")
    print(f"\nSession: {out}\nPlot:    {plot}")
    return 0


def _print_episodes(episodes: list[Episode]) -> None:
    rows = []
    for episode in episodes:
        subtasks = " ".join(subtask.label for subtask in episode.subtasks)
        failures = ", ".join(
            f"{failure.cause} (recovered)" if failure.recovered else failure.cause
            for failure in episode.failures
        )
        rows.append(
            [episode.index, episode.task, episode.object, subtasks, failures, episode.outcome]
        )
    print()
    print_table(["episode", "task", "object", "subtasks", "failures", "outcome"], rows)
