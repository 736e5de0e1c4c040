import pytest

from contact_rig.incidents import read_incidents
from contact_rig_bringup.plan import NodeProcess, ProcessPlan
from contact_rig_bringup.restarts import RestartPolicy


@pytest.fixture
def policy(tmp_path):
    source = NodeProcess("source", "m", (), vital=True, restarts=False)
    sync = NodeProcess("sync", "m", ())
    recorder = NodeProcess("recorder", "m", (), vital=True)
    return RestartPolicy(ProcessPlan((source, sync, recorder), tmp_path))


@pytest.mark.parametrize(("name", "ends_run"), [("sync", False), ("recorder", True)])
def test_a_node_that_keeps_crashing_is_given_up(policy, tmp_path, name, ends_run):
    decisions = [policy.decide(name, -9) for _ in range(4)]
    assert [bool(decision.restart) for decision in decisions] == [True, True, True, False]
    assert decisions[-1].ends_run == ends_run
    assert [i.text for i in read_incidents(tmp_path)] == [f"The node {name} died of SIGKILL."] * 4


@pytest.mark.parametrize(
    ("name", "status"), [("source", 0), ("source", -11), ("sync", 2), ("recorder", 1)]
)
def test_what_ends_the_run(policy, name, status):
    decision = policy.decide(name, status)
    assert (decision.ends_run, decision.restart) == (True, None)
