"""The manual is true: its commands run, its links lead somewhere, and it has every option."""

import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from manual import Reader, blocks
from programs import BUILD, SOURCE, fleetbw, require
from serving import serving

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
COMMANDS = re.findall(r"^  ([a-z]+) ", fleetbw("--help").stdout, re.M)
OPTIONS = {command: set(re.findall(r"^  (--[a-z-]+)", fleetbw(command, "--help").stdout, re.M))
           for command in COMMANDS}
# Pages whose commands need a cluster, an installation or a GPU, and what runs them.
RUN_ELSEWHERE = {"README.md": "test_manual.py", "slurm.md": "test_manual.py",
                 "guide.md": "test_guide.py", "without-slurm.md": "test_without_slurm.py",
                 "install.md": "tests/install", "architecture.md": ".ci/run",
                 "performance.md": "make bench"}


class AtHome(Reader):
    """A reader without a cluster, who leaves this machine's GPUs and its port 8080 alone."""

    def __init__(self, servers):
        self.servers, self.port = servers, None

    def steps_of(self, language, block):
        """The tests of Slurm and of monitoring take the blocks for `sbatch` and for root."""
        is_ours = language in ("sh", "console") and not block.startswith(("$ sbatch", "# "))
        return super().steps_of(language, block) if is_ours else []

    def shell(self, command):
        return super().shell(re.sub(r"(?m)^fleetbw (run|check)(?!.* --simulate )",
                                    r"\g<0> --simulate 1", command))

    def serve(self, command):
        server = self.servers.enter_context(serving(command.split()[2]))
        self.port = server.address[1]
        return server.output()

    def curl(self, command):
        return self.shell(command.replace("8080", str(self.port)) + " --noproxy '*'")

    def refused(self, command):
        return self.shell(f"! {command}")

    follow_ups = [(r"^fleetbw serve", serve), (r"^curl", curl),
                  (r"^fleetbw .* typo\.json$", refused)]


@pytest.mark.parametrize("page", [p for p in PAGES if p.name not in RUN_ELSEWHERE and blocks(p)],
                         ids=lambda p: p.name)
def test_the_commands_of_a_page_give_what_it_shows(page):
    require((BUILD / "fleetbw-agent").exists(), "the agent")
    with ExitStack() as servers:
        AtHome(servers).follow(page)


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
                          text=True, check=True, cwd=SOURCE).stdout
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
