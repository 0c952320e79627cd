"""The manual is true: its commands run, its links lead somewhere, and it has every option."""

import os
import re
import shutil
import subprocess

import pytest
from programs import BUILD, SOURCE, fleetbw, require

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
COMMANDS = re.findall(r"^  ([a-z]+) ", fleetbw("--help").stdout, re.M)
OPTIONS = {command: set(re.findall(r"^  (--[a-z-]+)", fleetbw(command, "--help").stdout, re.M))
           for command in COMMANDS}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda p: p.name)
def test_the_commands_of_a_page_run(page):
    require((BUILD / "fleetbw-agent").exists(), "the agent")
    # A verdict is no error, but every other failure is, also inside a pipeline.
    script = "set -Eo pipefail\n" \
        'fleetbw() { command fleetbw "$@" || (($? <= 3)); }\n' \
        "trap 'echo \"failed: $BASH_COMMAND\" >&2; exit 1' ERR\n" + "".join(blocks(page, "sh"))
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, timeout=300,
                          stdin=subprocess.DEVNULL,
                          env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_every_option_shown_exists(page):
    shown = re.findall(rf"fleetbw ({'|'.join(COMMANDS)})\b([^`|&;#\n]*)", page.read_text())
    for command, rest in shown:
        assert set(re.findall(r"(?<= )--[a-z-]+", rest)) <= OPTIONS[command] | {"--help"}, rest


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", [p for p in PAGES if "<!-- generated:" in p.read_text()],
                         ids=lambda p: p.name)
def test_generated_tables_are_current(page):
    emptied = re.sub(r"(<!-- generated:.*\n)(\|.*\n)+", r"\1", page.read_text())
    made = subprocess.run([BUILD / "docs/make-tables"], input=emptied, capture_output=True,
                          text=True, check=True).stdout
    assert made == page.read_text(), "run `make update-docs`"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_man_pages_are_clean_and_whole():
    require(shutil.which("mandoc"), "mandoc")
    main = BUILD / "docs" / "fleetbw.1"
    pages = [main, *(SOURCE / "docs").glob("fleetbw-*.[1-9]")]
    lint = subprocess.run(["mandoc", "-T", "lint", "-W", "style", *pages], capture_output=True,
                          text=True)
    assert (lint.returncode, lint.stdout) == (0, "")
    sections = main.read_text().replace("\\-", "-").split('.SS "fleetbw ')[1:]
    listed = {s.split()[0]: set(re.findall(r"^\\fB(--[a-z-]+)", s, re.M)) for s in sections}
    assert listed == OPTIONS
