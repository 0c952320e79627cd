"""The README and the pages on Slurm and burn-in, from a source tree whose path has spaces."""

from contextlib import nullcontext
from pathlib import Path

import pytest
import slurm_manual
from launching import require_agent
from manual import Reader

require_agent()


def test_every_command_runs_as_written(opt):
    slurm_manual.follow_the_pages(opt)


def test_the_lines_for_slurm_conf_work_as_written(opt):
    slurm_manual.configure_the_hooks(opt)


def test_the_burn_in_of_a_night_starts_as_written_and_can_be_cancelled(opt):
    slurm_manual.begin_a_burn_in(opt)


@pytest.mark.parametrize("block, is_true", [
    ("$ echo n2 has  3214 GB/s  # A remark\nn2 has 3190 GB/s", True),
    ("$ seq 5 \\\n  | tac\n4\n...\n1\n$ echo a b c\na ...", True),
    ("$ echo n23\nn24", False),
    ("$ echo GPU 3\nGPU 2", False),
    ("$ seq 2\n2\n1", False),
    ("$ fleetbw reprot | cat", False),
    ("echo no prompt", False),
])
def test_a_reader_notices_what_is_untrue(block, is_true):
    Path("page.md").write_text(f"```console\n{block}\n```\n")
    with nullcontext() if is_true else pytest.raises(AssertionError):
        Reader().follow(Path("page.md"))
