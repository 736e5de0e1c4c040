"""Each page's commands and Python, run in order in a folder with the files that they name.

What needs a live rig, a screen or a cluster is only parsed, in test_manual.py.
"""

import re
import shutil
from functools import partial
from pathlib import Path

import pytest
from hands_builders import Grasp
from manual import PAGES, ROOT, blocks, commands
from user_files import WRITERS, filmed_session

from contact_rig.taxonomy import DEFAULT_FILE
from contact_rig_data.labels import Review
from contact_rig_data.recording import Recording

LIVE = ("demo", "record", "replay", "preflight", "monitor", "session", "review")
NEEDS_OTHERS = "lerobot.datasets|openpi|gr00t|robomimic|tensorflow_datasets|MarkClient|wrench_sub"


def is_offline(words):
    if words[0] == "mark":
        return words[1] == "labels"
    without_bag = words[:2] == ["init", "--out"] or words[:3] == ["calibrate", "latency", "--rig"]
    return not (words[0] in LIVE or without_bag or {"--ray", "project-export.json"} & set(words))


def steps(page):
    for language, text in blocks(page):
        if language != "python":
            yield from filter(is_offline, commands(text))
        elif not re.search(NEEDS_OTHERS, text):
            yield text


class Lab:
    """Makes a file when an example first names it."""

    def __init__(self, stock, simulate):
        self.stock = stock
        self._simulate = simulate

    def simulated(self, scenario, operator="op_08"):
        session = self.stock / scenario
        if not session.exists():
            filmed = scenario != "taps"  # Tracking cameras takes most of a calibration.
            original = self._simulate(episodes=1, scenario=scenario, taps=6, cameras=filmed)
            shutil.copytree(original, session)
            shutil.copy(original.with_suffix(".yaml"), session.with_suffix(".yaml"))
            file = session / "session.yaml"
            named = f"provenance:\n  operator: {operator}\n"
            file.write_text(file.read_text().replace("provenance:\n", named))
            Review(Recording(session), "op_07").accept_above(0.0)
        return session

    def hands(self):
        if not (self.stock / "hands").exists():
            Grasp().write(self.stock / "hands")
        return self.stock / "hands"

    def sources(self, page):
        grasp = partial(self.simulated, "pick_place")
        filmed = partial(filmed_session, self.stock / "filmed")
        hands = filmed if page == "hand-files.md" else self.hands
        session = hands if page.startswith("hand") else grasp
        return {
            r"sessions/(monday|simulated|monday_mocap)|mocap/monday|trials/a4|session": session,
            r"sessions/taps": partial(self.simulated, "taps"),
            r"sessions/poses": partial(self.simulated, "free_motion", "op_07"),
            r"my_bag": lambda: grasp() / "bag",
            r"run\w*\.mcap": lambda: grasp() / "bag" / "bag_0.mcap",
            r"rig\.yaml": lambda: grasp().with_suffix(".yaml"),
            r"fixed\.xml": lambda: Path("task", "annotations.xml"),
            r"lab\.yaml": lambda: DEFAULT_FILE,
            r"plan\.yaml": lambda: ROOT / "config" / "protocol" / "plan.yaml",
        }

    def provide(self, page, names):
        for name in [*names, *["sessions/poses"] * ("withdraw" in names)]:
            name = "sessions/monday" if re.fullmatch(r"sessions(/\*/?)?", name) else name
            if name in WRITERS:
                WRITERS[name](Path(name))
            for pattern, source in self.sources(page).items():
                if re.fullmatch(pattern, name) and not Path(name).exists():
                    Path(name).parent.mkdir(exist_ok=True)
                    path = source()
                    copy = shutil.copytree if path.is_dir() else shutil.copy
                    copy(path, name)


@pytest.fixture(scope="module")
def lab(tmp_path_factory, simulated):
    return Lab(tmp_path_factory.mktemp("stock"), simulated)


@pytest.mark.parametrize("page", [p for p in PAGES if any(steps(p))])
def test_the_examples_of_a_page_run(page, lab, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for step in steps(page):
        if isinstance(step, str):
            lab.provide(page, re.findall(r'"([\w/.]+)"', step))
            step = step.replace('"right_on_knife"', '"touch"').replace('"knife"', '"wood_box"')
            exec(compile(step, page, "exec"), {})
            continue
        lab.provide(page, step)
        if step[0] == "export":  # A page may show one dataset in several formats.
            shutil.rmtree(step[step.index("--out") + 1], ignore_errors=True)
        words = [found for w in step for found in (sorted(Path().glob(w)) if "*" in w else [w])]
        result = cli(*words)
        assert result.status in ((0, 1) if step[0] == "audit" else (0,)), (step, result.err)
