"""Git's own tests lose nothing under dev but what git_suite.txt lists with its reason.

LANDSTRIP_GIT_SOURCE names the folder that fetch_git_tests has filled.
"""

import os
import re
from pathlib import Path

import pytest
from harness.box import parse_traps
from harness.support import missing

pytestmark = pytest.mark.heavy


def read_list():
    """For each script, the numbers of the tests that it may lose."""
    scripts = {}
    for line in Path(__file__).with_name("git_suite.txt").read_text().splitlines():
        if line.startswith("t"):
            losses = scripts[line] = set()
        elif line.startswith("\t"):
            spans, reason = line.split(":", 1)
            assert reason.strip(), line
            for span in spans.split():
                first, _, last = span.partition("-")
                losses.update(range(int(first), int(last or first) + 1))
    return scripts


LOSSES = read_list()


def read_results(output):
    """The numbers of the tests that passed, and what each test was refused."""
    passed, refused, traps = set(), {}, []
    for line in output.splitlines():
        traps += parse_traps(line)
        if verdict := re.match(r"(not )?ok (\d+)", line):
            number = int(verdict[2])
            if not verdict[1] and "# skip" not in line:
                passed.add(number)
            refused[number] = sorted({trap.get("git_setting", {}).get("key") or
                                      trap.get("path", "").split("trash directory")[-1]
                                      for trap in traps})
            traps = []
    return passed, refused


@pytest.mark.parametrize("script", LOSSES)
def test_only_what_is_listed_is_lost(box, script):
    source = Path(os.environ.get("LANDSTRIP_GIT_SOURCE") or missing("git's source package"))
    line = (f"cd {source}/t && GIT_TEST_INSTALLED=/usr/bin TEST_OUTPUT_DIRECTORY=$WORK "
            f"sh {script}.sh --root=$WORK --no-chain-lint --debug")
    bare, _ = read_results(box.bare("sh", "-c", line, timeout=900).stdout)
    box.bare("sh", "-c", "chmod -R u+rwx .; rm -rf ./*").ok()
    confined, refused = read_results(box.sh(
        ["--profile", "dev", "--allow-read", source], line, timeout=900,
        preexec_fn=lambda: os.dup2(1, 9), close_fds=False, options=["--trap-fd", "9"]).stdout)
    # The repositories lay in the project, and not in the temp folder, which has no guard.
    assert box.path(f"trash directory.{script}").is_dir()
    lost = bare - confined
    print(f"RESULT {script} {len(bare)} passed bare, lost {sorted(lost)}, refused",
          {number: what for number, what in refused.items() if what})
    assert bare and not lost - LOSSES[script]
