"""Run the whole rig on the simulator, in real time and on real ROS 2, and record a session.

It ends with the measured rates, the proposed events scored against the physics, and a plot.
It takes a ROS domain of its own, on this machine alone, so it cannot disturb a robot.

example:
  contact-rig demo --out sessions/demo
"""

import argparse
import sys
from datetime import datetime
from pathlib import Path

from contact_rig_bringup.environment import private_domain
from contact_rig_bringup.plan import simulated_plan
from contact_rig_bringup.supervisor import supervise
from contact_rig_cli import running
from contact_rig_cli.commands.score import print_scores
from contact_rig_data.overview import save_overview
from contact_rig_events import score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, help="the new session folder (default: sessions/demo_DATE_TIME)"
    )
    running.add_run_options(parser)
    running.add_simulation(parser)


def run(args: argparse.Namespace) -> int:
    out = args.out or Path("sessions", f"demo_{datetime.now():%Y%m%d_%H%M%S}")
    plan = simulated_plan(running.simulation_settings(args), out, running.run_options(args))
    print(f"Simulating {args.episodes} episode(s) in real time. Ctrl-C stops.", file=sys.stderr)
    with private_domain() as domain:
        supervise(plan, domain)
    recording = running.report_session(out, has_source=True)
    proposed, truth = recording.proposed_events(), recording.true_events()
    print("\nEvents proposed live, against the simulator's truth:\n")
    print_scores(score(proposed, truth))
    plot = out / "overview.png"
    save_overview(recording, proposed, truth, plot, "contact_rig demo (simulated)")
    print(f"\nSession: {out}\nPlot:    {plot}")
    return 0
