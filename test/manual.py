"""The code in the README, the docs and the commands' help."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))}
_RIGS_OWN = ("test", "lint", "run")


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text("utf-8"), re.M | re.S)


def commands(text):
    """The arguments of each ``contact-rig`` command. Options in brackets are left out."""
    for line in re.sub(r"\\\n\s*", "", text).splitlines():
        if match := re.match(r"\s*(?:contact-rig|\./rig) (.*?)(?: {2}| >|$)", line):
            words = shlex.split(re.sub(r"\[--[^]]*]", "", match[1]), comments=True)
            if words[0] not in _RIGS_OWN:
                yield words
