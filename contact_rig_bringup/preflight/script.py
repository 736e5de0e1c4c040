"""The course of a live preflight: a rest, and then the two trial episodes with their marks."""

import time
from collections.abc import Callable, Iterator

from contact_rig.marks import Mark
from contact_rig.taxonomy import Taxonomy
from contact_rig_bringup.operator.client import MarkClient
from contact_rig_data.preflight.trial import EPISODES

_PAUSE_S = 0.6
_BY = "preflight"


def script(
    client: MarkClient,
    taxonomy: Taxonomy,
    rest_s: float,
    trial_s: float,
    say: Callable[[str], None],
) -> Iterator[None]:
    """Yields whenever it waits, so that the supervisor can do its own work."""
    while not (client.connected and client.status and client.status.ready):
        client.spin()
        yield
    say(f"Leave the rig still and untouched for {rest_s:g} s.")
    yield from _wait(client, rest_s)
    task = "taps" if "taps" in taxonomy.tasks else next(iter(taxonomy.tasks))
    subtasks = taxonomy.tasks[task].subtasks
    for number in range(1, EPISODES + 1):
        client.mark(Mark("start", task, by=_BY))
        say(
            f"Trial {number} of {EPISODES}, {trial_s:g} s: drive the arm and the gripper as you "
            "will in a session, and tap a hard surface with every pad, in view of the cameras."
        )
        for phase in taxonomy.phases[:1]:
            client.mark(Mark("phase", phase, by=_BY))
        for subtask in subtasks or (None,):
            if subtask:
                client.mark(Mark("subtask", subtask, by=_BY))
            yield from _wait(client, trial_s / max(1, len(subtasks)))
        client.mark(Mark("end", "success", by=_BY))
        yield from _wait(client, _PAUSE_S)
    say("The trial is over. Judging the recording.")


def _wait(client: MarkClient, seconds: float) -> Iterator[None]:
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s:
        client.spin()
        yield
