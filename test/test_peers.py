import pytest
from peers import peer_command


def test_a_peer_sees_neither_our_code_nor_a_network(peer):
    script = """
import importlib.util, socket
reply(
    found=[bool(importlib.util.find_spec(name)) for name in ("robomimic", "contact_rig", "rclpy")],
    links=[name for _, name in socket.if_nameindex()],
    arguments=sys.argv[1:],
)
"""
    seen = peer("robomimic", script, "a b", 3)
    assert seen["found"].tolist() == [True, False, False]
    assert "lo" in seen["links"] and not any(name.startswith("e") for name in seen["links"])
    assert seen["arguments"].tolist() == ["a b", "3"]


def test_a_command_runs_in_its_folder_without_a_network(tmp_path):
    script = "import lerobot, os, socket; print(os.getcwd(), *dict(socket.if_nameindex()).values())"
    done = peer_command("lerobot", ["python", "-c", script], tmp_path)
    folder, *links = done.stdout.split()
    assert folder == str(tmp_path)
    assert "lo" in links and not any(name.startswith("e") for name in links)


def test_a_command_that_fails_is_reported_with_its_errors(tmp_path):
    with pytest.raises(AssertionError, match="out of patience"):
        peer_command("lerobot", ["python", "-c", "raise SystemExit('out of patience')"], tmp_path)


def test_the_older_lerobot_has_format_2_1_and_a_torch_without_cuda(peer):
    script = """
import torch
from lerobot.datasets.lerobot_dataset import CODEBASE_VERSION
reply(format=CODEBASE_VERSION, has_cuda=torch.version.cuda is not None)
"""
    seen = peer("lerobot_v2", script)
    assert seen["format"] == "v2.1"
    assert not seen["has_cuda"]
