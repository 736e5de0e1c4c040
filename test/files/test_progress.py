import sys

from contact_rig.progress import ProgressBar


def shown(capsys, lasting):
    with ProgressBar(lasting) as bar:
        for share in (0, 0.05, 0.5, 1):
            bar.show("write", share)
    return capsys.readouterr().err


def test_a_pipe_gets_a_line_for_each_tenth_or_nothing(capsys):
    assert shown(capsys, lasting=True) == "write: 0%\nwrite: 50%\nwrite: 100%\n"
    assert shown(capsys, lasting=False) == ""


def test_a_terminal_gets_one_line_that_is_redrawn(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    text = shown(capsys, lasting=True)
    assert "\rwrite: 100%" in text
    assert text.count("\n") == 1
