import re
import subprocess

import pytest
from manual import PAGES, ROOT, blocks, commands

from contact_rig_cli.commands import COMMANDS, build_parser


@pytest.fixture(scope="module")
def parser():
    return build_parser(COMMANDS)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"]\((?!https?:)([^)]+)\)", PAGES[page].read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_each_page_that_the_code_names_exists():
    files = [*ROOT.glob("contact_rig*/**/*.py"), *ROOT.glob("config/**/*.yaml")]
    named = {page for f in files for page in re.findall(r"docs/[\w/-]+\.md", f.read_text("utf-8"))}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_the_readme_lists_every_page_and_the_reference_every_command():
    readme = PAGES["README.md"].read_text("utf-8")
    reference = PAGES["overview.md"].read_text("utf-8")
    assert len(PAGES) == len(list((ROOT / "docs").rglob("*.md"))) + 1, "two pages share a name"
    unlisted = [name for name, path in PAGES.items() if f"({path.relative_to(ROOT)})" not in readme]
    assert unlisted == ["README.md"]
    assert [name for name in COMMANDS if not re.search(f"`{name}[` ]", reference)] == []


def test_every_command_in_the_manual_is_valid(parser):
    found = [words for page in PAGES for _, text in blocks(page) for words in commands(text)]
    assert len(found) > 50
    assert all(parser.parse_args(words).run for words in found)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_gives_a_valid_example(name, parser, capsys):
    with pytest.raises(SystemExit):
        parser.parse_args([name, "--help"])
    examples = [words for words in commands(capsys.readouterr().out) if words[0] == name]
    assert examples
    assert all(parser.parse_args(words).run for words in examples)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ex", "export"),
        ("export --format h", "hdf5"),
        ("calibrate latency --ag", "--against"),
        ("check --rig config/franka", "config/franka.yaml"),
    ],
)
def test_bash_completes_commands_options_and_paths(typed, offered, cli):
    script = f"""{cli("completion", "bash").out}
        COMP_WORDS=(contact-rig {typed}); COMP_CWORD={len(typed.split())}
        $(complete -p contact-rig | sed 's/.*-F \\([^ ]*\\).*/\\1/'); echo "${{COMPREPLY[@]}}"
    """
    result = subprocess.run(["bash"], input=script, capture_output=True, text=True, cwd=ROOT)
    assert result.stdout.split() == [offered]
