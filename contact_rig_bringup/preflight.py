"""Run a preflight on the live or the simulated rig.

A preflight measures the disk, and then records a short session in a scratch folder while it
watches the ROS graph. On a live rig that session is a rest followed by two trial episodes, which
the preflight marks itself. ``contact_rig_data.preflight`` judges all this. The report is stored
for the recorder to find, and the session is removed.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from contact_rig.errors import ContactRigError, RunError
from contact_rig.marks import Mark
from contact_rig.rig import Rig, load_rig
from contact_rig.ros.availability import require_ros
from contact_rig.taxonomy import Taxonomy, load_taxonomy
from contact_rig_bringup.environment import node_environment, private_domain, temporary_environment
from contact_rig_bringup.operator.client import MarkClient
from contact_rig_bringup.plan import (
    DEFAULT_OPTIONS,
    ProcessPlan,
    RunOptions,
    live_plan,
    simulated_plan,
)
from contact_rig_bringup.sim import SimSettings, Simulation
from contact_rig_bringup.supervisor import supervise
from contact_rig_data.preflight import PreflightPass, Report, save_report
from contact_rig_data.preflight.disk import measure_disk
from contact_rig_data.preflight.judge import RunObservations, judge
from contact_rig_data.preflight.report import known_arrivals
from contact_rig_data.preflight.trial import TRIAL_EPISODES
from contact_rig_data.recording import Recording
from contact_rig_data.required import check_fields
from contact_rig_data.session import SESSION_FILE

__all__ = ["live_preflight", "simulated_preflight"]

# How long a mark may wait for the session node. It is generous, so that a busy machine does not
# fail for that alone. Chosen by judgement.
_MARK_TIMEOUT_S = 30
# The pause after each trial episode, so that data goes on beyond its end. Chosen by judgement.
_PAUSE_AFTER_EPISODE_S = 0.6
# Who the trial's marks are by.
_MARKED_BY = "preflight"

# A simulated preflight comes before every demo, so it is kept short. These were chosen by
# judgement: how much is written to time the disk, the length of each episode, and the length of
# the session that the disk must have room for.
_SIMULATED_DISK_TEST_MB = 8
_SIMULATED_EPISODE_S = 1.0
_SIMULATED_SESSION_MINUTES = 1.0


def live_preflight(
    rig_file: Path,
    out: Path,
    seconds: float,
    options: RunOptions = DEFAULT_OPTIONS,
    say: Callable[[str], None] = print,
) -> Report:
    """Record the live rig at rest and in a trial, judge the recording, and store the report.

    Args:
        rig_file: The rig file.
        out: A folder on the disk that sessions will go to. The recording is made in it, and is
            removed afterwards.
        seconds: The length of the rest.
        options: The recorder and the taxonomy that sessions will use.
        say: Shows an instruction to the operator.

    Returns:
        The report, whether the rig passed or not. A node's failure is one of its findings.

    Raises:
        RunError: If the preflight is stopped before its end. No report is stored then.
    """
    rig = load_rig(rig_file)
    taxonomy = load_taxonomy(options.taxonomy)
    check_fields(rig.preflight.required or (), rig.channels)
    require_ros()
    observed = RunObservations(disk=measure_disk(out), arrivals=known_arrivals(rig))
    if observed.disk and observed.disk.free_mb <= rig.record.reserve_mb:
        return _judge_and_store(rig, None, observed)  # The recorder would refuse to start.

    with _scratch_session(out) as session:
        plan = live_plan(rig_file, session, replace(options, purpose="preflight"))
        with (
            temporary_environment(node_environment()),
            MarkClient(timeout_s=_MARK_TIMEOUT_S) as client,
        ):
            steps = _rest_and_trial(client, taxonomy, seconds, rig.preflight.trial_s, say)

            def advance() -> bool:
                """Run the next step, and tell whether there was none left."""
                for _ in steps:
                    return False
                return True

            observed = _run_and_observe(plan, observed, advance)
            if not observed.failure and not advance():
                raise RunError("Preflight was stopped before its end. Any earlier result stands.")
        return _judge_and_store(rig, session, observed)


def simulated_preflight(
    settings: SimSettings, out: Path, options: RunOptions = DEFAULT_OPTIONS
) -> tuple[Report, PreflightPass | None]:
    """Record about four seconds of a simulated rig, judge the recording, and store the report.

    It runs in a ROS domain of its own. The recorder finds the pass when that rig is next simulated.

    Args:
        settings: The simulated rig. Its scenario and its number of episodes are not used.
        out: The folder that the recording is made in. The recording is removed afterwards.
        options: Only the choice of recorder is used.

    Returns:
        The report, and the pass, which is None if the rig failed.
    """
    brief_settings = replace(
        settings,
        episodes=TRIAL_EPISODES,
        scenario="free_motion",
        free_motion_s=_SIMULATED_EPISODE_S,
    )
    disk = measure_disk(out, _SIMULATED_DISK_TEST_MB)
    observed = RunObservations(disk=disk, minutes=_SIMULATED_SESSION_MINUTES)
    with _scratch_session(out) as session, private_domain() as domain:
        run_options = RunOptions(options.recorder, purpose="preflight")
        plan = simulated_plan(brief_settings, session, run_options)
        # The variables are set in this process, for the node that watches the graph. The plan's
        # processes inherit them.
        with temporary_environment({**plan.environment, **domain}):
            observed = _run_and_observe(replace(plan, environment={}), observed, lambda: False)
        report = _judge_and_store(Simulation(brief_settings).rig, session, observed)
    return report, report.as_pass()


def _rest_and_trial(
    client: MarkClient,
    taxonomy: Taxonomy,
    rest_s: float,
    trial_s: float,
    say: Callable[[str], None],
) -> Iterator[None]:
    """Lead the operator through the rest and the trial episodes, and mark the episodes.

    This yields whenever it waits, so that the supervisor can do its own work in between.
    """
    while not (client.connected and client.status and client.status.ready):
        client.spin()
        yield
    say(f"Leave the rig still and untouched for {rest_s:g} s.")
    yield from _wait(client, rest_s)

    task = "taps" if "taps" in taxonomy.tasks else next(iter(taxonomy.tasks))
    subtasks = taxonomy.tasks[task].subtasks
    for number in range(1, TRIAL_EPISODES + 1):
        client.mark(Mark("start", task, by=_MARKED_BY))
        say(
            f"Trial {number} of {TRIAL_EPISODES}, {trial_s:g} s: drive the arm and the gripper as "
            "you will in a session, and tap a hard surface with every pad, in view of the cameras."
        )
        if taxonomy.phases:
            client.mark(Mark("phase", taxonomy.phases[0], by=_MARKED_BY))
        for subtask in subtasks:
            client.mark(Mark("subtask", subtask, by=_MARKED_BY))
            yield from _wait(client, trial_s / len(subtasks))
        if not subtasks:
            yield from _wait(client, trial_s)
        client.mark(Mark("end", "success", by=_MARKED_BY))
        yield from _wait(client, _PAUSE_AFTER_EPISODE_S)
    say("The trial is over. Judging the recording.")


def _wait(client: MarkClient, seconds: float) -> Iterator[None]:
    """Yield again and again for ``seconds``, while keeping the client's status up to date."""
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s:
        client.spin()
        yield


def _run_and_observe(
    plan: ProcessPlan, observed: RunObservations, is_done: Callable[[], bool]
) -> RunObservations:
    """Run a plan until it ends or ``is_done``. Add the graph and any failure to ``observed``."""
    # These need rclpy, and this module must import without it.
    from contact_rig.ros.runtime import started_node
    from contact_rig_bringup.graph import GraphSurvey

    with started_node("contact_rig_preflight", argparse.Namespace()) as runtime:
        survey = GraphSurvey(runtime.node)

        def survey_and_ask() -> bool:
            survey.update()
            return is_done()

        try:
            supervise(plan, done=survey_and_ask)
        except ContactRigError as error:
            return replace(observed, graph=survey.graph, failure=str(error))
    return replace(observed, graph=survey.graph)


def _judge_and_store(rig: Rig, session: Path | None, observed: RunObservations) -> Report:
    """Judge what was observed, with the session if recording began, and store the report."""
    recording = None
    if session and (session / SESSION_FILE).exists():
        recording = Recording(session)
    report = judge(rig, recording, observed)
    save_report(rig, report)
    return report


@contextmanager
def _scratch_session(out: Path) -> Iterator[Path]:
    """Yield the path for a new session folder inside ``out``, and remove it on leaving."""
    with tempfile.TemporaryDirectory(prefix=".preflight_", dir=out) as folder:
        yield Path(folder, "session")
