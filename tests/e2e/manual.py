"""Types a page's commands as they are written, and compares their output with what it shows.

In a `console` block, a line that starts with "$ " is a command, and the lines after it are its
output. An `sh` block is a script. Each command must succeed, or give a verdict.

    Reader().follow(SOURCE / "docs" / "guide.md")

A subclass can type elsewhere (`run`), read other kinds of block (`steps_of`), and do more for some
commands (`follow_ups`).
"""

import os
import re
import subprocess
import sys
from typing import NamedTuple

from programs import BUILD

# A verdict is no error, but every other failure is, also inside a pipeline.
PRELUDE = 'set -o pipefail; fleetbw() { command fleetbw "$@" || (($? <= 3)); }\n'


class Step(NamedTuple):
    command: str
    shown: str = ""


def blocks(page):
    """(language, text) of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


def line_pattern(shown):
    """ "..." stands for any text. A number of several digits, not part of a name, may differ."""
    parts = re.split(r"(\.\.\.|(?<![\w.\[-])\d[\d.:-]*\d\b| +)", shown.strip())
    return "".join(re.escape(part) if n % 2 == 0 else
                   {".": ".*", " ": " +"}.get(part[0], r"[\d.:-]+") for n, part in enumerate(parts))


def check_output(shown, output):
    """The shown lines are among the real ones, in their order."""
    lines = iter(output.splitlines())
    for wanted in shown.splitlines():
        if wanted.strip() not in ("", "..."):
            assert any(re.fullmatch(line_pattern(wanted), line.strip()) for line in lines), \
                f"the page shows\n{wanted}\nbut the output is\n{output}"


class Reader:
    """Someone at a shell who follows a page, with the built programs on PATH."""

    # (pattern, method): the first that a command matches is called with it, in place of `shell`.
    follow_ups = ()

    def run(self, *argv):
        return subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL,
                              env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"},
                              timeout=300)

    def shell(self, command):
        """Returns standard output and error, as a terminal would mix them."""
        done = self.run("bash", "-c", f"exec 2>&1; {PRELUDE}{command}")
        assert done.returncode == 0, (command, done.stdout)
        return done.stdout

    def steps_of(self, language, block):
        """A block of an unknown kind is an error, so that no command goes untested."""
        if language == "sh":
            return [Step(f"set -e\n{block}")]
        assert block.startswith("$ "), f"no test runs this block:\n{block}"
        return [Step(*match) for match in
                re.findall(r"^\$ ((?:.*\\\n)*.*?)(?: +# .*)?\n((?:(?!\$ ).*\n)*)", block, re.M)]

    def follow(self, page):
        for step in [step for block in blocks(page) for step in self.steps_of(*block)]:
            print("$", step.command, file=sys.stderr)
            action = next((action for pattern, action in self.follow_ups
                           if re.search(pattern, step.command)), type(self).shell)
            check_output(step.shown, action(self, step.command) or "")
