"""Record a preflight, judge it, and keep the result."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from contact_rig.errors import ContactRigError, RunError
from contact_rig.rig import Rig, load_rig
from contact_rig.ros.availability import require_ros
from contact_rig.taxonomy import load_taxonomy
from contact_rig_bringup.environment import applied, node_environment, private_domain
from contact_rig_bringup.operator.client import MarkClient
from contact_rig_bringup.options import RunOptions
from contact_rig_bringup.plan import Plan, live_plan, simulated_plan
from contact_rig_bringup.preflight.script import script
from contact_rig_bringup.preflight.survey import Survey
from contact_rig_bringup.sim import SimSettings, Simulation
from contact_rig_bringup.supervisor import supervise
from contact_rig_data.preflight import PreflightPass, Report, save_report
from contact_rig_data.preflight.disk import measure_disk
from contact_rig_data.preflight.judge import Observed, judge
from contact_rig_data.preflight.results import known_arrivals
from contact_rig_data.preflight.trial import EPISODES
from contact_rig_data.recording import Recording
from contact_rig_data.required import check_fields
from contact_rig_data.session import SESSION_FILE

_DEFAULTS = RunOptions()
_MARK_TIMEOUT_S = 30
_BRIEF_DISK_MB = 8


def live_preflight(
    rig_file: Path,
    out: Path,
    seconds: float,
    options: RunOptions = _DEFAULTS,
    say: Callable[[str], None] = print,
) -> Report:
    """Rest for ``seconds``, and run the trial. The recording is made in ``out``, and removed."""
    rig, taxonomy = load_rig(rig_file), load_taxonomy(options.taxonomy)
    check_fields(rig.preflight.required or (), rig.channels)
    require_ros()
    observed = Observed(disk=measure_disk(out), arrivals=known_arrivals(rig))
    if observed.disk and observed.disk.free_mb <= rig.record.reserve_mb:
        return _conclude(rig, None, observed)
    with _scratch(out) as session:
        plan = live_plan(rig_file, session, replace(options, purpose="preflight"))
        with applied(node_environment()), MarkClient(timeout_s=_MARK_TIMEOUT_S) as client:
            steps = script(client, taxonomy, seconds, rig.preflight.trial_s, say)
            observed = _watch(plan, observed, lambda: next(steps, True) is True)
            if not observed.failure and next(steps, True) is not True:
                raise RunError("Preflight was stopped before its end. Any earlier result stands.")
        return _conclude(rig, session, observed)


def simulated_preflight(
    settings: SimSettings, out: Path, options: RunOptions = _DEFAULTS
) -> tuple[Report, PreflightPass | None]:
    """About four seconds of the rig that ``settings`` describes, in a ROS domain of its own.

    The result is kept, so the recorder finds the pass when that rig is next simulated.
    """
    brief = replace(settings, episodes=EPISODES, scenario="free_motion", free_motion_s=1.0)
    observed = Observed(disk=measure_disk(out, _BRIEF_DISK_MB), minutes=1.0)
    with _scratch(out) as session, private_domain() as domain:
        plan = simulated_plan(brief, session, RunOptions(options.recorder, purpose="preflight"))
        with applied({**plan.environment, **domain}):
            observed = _watch(replace(plan, environment={}), observed, lambda: False)
        report = _conclude(Simulation(brief).rig, session, observed)
    return report, report.as_pass()


def _watch(plan: Plan, observed: Observed, step: Callable[[], bool]) -> Observed:
    """Run the plan until ``step`` returns true, and add the graph and any failure."""
    from contact_rig.ros.runtime import started_node

    with started_node("contact_rig_preflight", argparse.Namespace()) as runtime:
        survey = Survey(runtime.node)

        def done() -> bool:
            survey.update()
            return step()

        try:
            supervise(plan, done=done)
        except ContactRigError as error:
            return replace(observed, graph=survey.graph, failure=str(error))
    return replace(observed, graph=survey.graph)


def _conclude(rig: Rig, session: Path | None, observed: Observed) -> Report:
    recording = Recording(session) if session and (session / SESSION_FILE).exists() else None
    report = judge(rig, recording, observed)
    save_report(rig, report)
    return report


@contextmanager
def _scratch(out: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".preflight_", dir=out) as folder:
        yield Path(folder, "session")
