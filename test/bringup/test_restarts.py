import pytest

from contact_rig.incidents import read_incidents
from contact_rig_bringup.plan import Plan, Process
from contact_rig_bringup.restarts import Restarts


@pytest.fixture
def restarts(tmp_path):
    source = Process("source", "m", (), vital=True, restarts=False)
    return Restarts(
        Plan((source, Process("sync", "m", ()), Process("recorder", "m", (), True)), tmp_path)
    )


@pytest.mark.parametrize(("name", "ends_run"), [("sync", False), ("recorder", True)])
def test_a_node_that_keeps_crashing_is_given_up(restarts, tmp_path, name, ends_run):
    verdicts = [restarts.judge(name, -9) for _ in range(4)]
    assert [bool(verdict.restart) for verdict in verdicts] == [True, True, True, False]
    assert verdicts[-1].ends_run == ends_run
    assert [i.text for i in read_incidents(tmp_path)] == [f"The node {name} died of SIGKILL."] * 4


@pytest.mark.parametrize(
    ("name", "status"), [("source", 0), ("source", -11), ("sync", 2), ("recorder", 1)]
)
def test_what_ends_the_run(restarts, name, status):
    verdict = restarts.judge(name, status)
    assert (verdict.ends_run, verdict.restart) == (True, None)
