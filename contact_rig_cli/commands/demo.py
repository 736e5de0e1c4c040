"""Run the whole rig on the simulator, in real time and on real ROS 2, and record a session.

It follows the protocol of a real session: a short preflight, then episodes marked by a scripted
operator. It ends with the measured rates, the proposed events scored against the physics, and a
plot. It takes a ROS domain of its own, on this machine alone, so it cannot disturb a robot.

examples:
  contact-rig demo --out sessions/demo
  contact-rig demo --gui
"""

import argparse
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from contact_rig.episodes import Episode
from contact_rig_bringup.environment import private_domain
from contact_rig_bringup.plan import simulated_plan
from contact_rig_bringup.preflight import simulated_preflight
from contact_rig_bringup.supervisor import supervise
from contact_rig_cli import running
from contact_rig_cli.commands.preflight import print_report
from contact_rig_cli.commands.score import print_scores
from contact_rig_cli.output import print_table
from contact_rig_data.browse.overview_plot import save_overview
from contact_rig_events import score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, help="the new session folder (default: sessions/demo_DATE_TIME)"
    )
    running.add_run_options(parser)
    running.add_gui(parser)
    running.add_simulation(parser)


def run(args: argparse.Namespace) -> int:
    out = args.out or Path("sessions", f"demo_{datetime.now():%Y%m%d_%H%M%S}")
    settings, options = running.simulation_settings(args), running.run_options(args)
    plan = simulated_plan(settings, out, options)
    print("Preflight: the simulated rig, for a few seconds.", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as scratch:
        report, _ = simulated_preflight(settings, Path(scratch), options)
    print_report(report)
    if not report.passed:
        print("A real rig would stop here. The demo goes on, with no pass.", file=sys.stderr)
    print(f"\nSimulating {args.episodes} episode(s) in real time. Ctrl-C stops.", file=sys.stderr)
    with private_domain() as domain:
        supervise(plan, domain)
    recording = running.report_session(out, has_source=True)
    _print_episodes(recording.episodes())
    proposed, truth = recording.proposed_events(), recording.true_events()
    print("\nEvents proposed live, against the simulator's truth:\n")
    print_scores(score(proposed, truth))
    plot = out / "overview.png"
    save_overview(recording, proposed, truth, plot, "contact_rig demo (simulated)")
    print(f"\nSession: {out}\nPlot:    {plot}")
    return 0


def _print_episodes(episodes: list[Episode]) -> None:
    def failures(episode: Episode) -> str:
        return ", ".join(f.cause + " (recovered)" * bool(f.recovered) for f in episode.failures)

    rows = [
        [e.index, e.task, e.object, " ".join(s.label for s in e.subtasks), failures(e), e.outcome]
        for e in episodes
    ]
    print()
    print_table(["episode", "task", "object", "subtasks", "failures", "outcome"], rows)
