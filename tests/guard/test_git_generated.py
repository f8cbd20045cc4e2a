"""Each generated command ends as it does bare, or fails and leaves the repository as it was.

LANDSTRIP_GIT_SEEDS is a count, or a range such as 100:200. LANDSTRIP_GIT names another git.
"""

import os
import random
from collections import Counter

import pytest
from guard.generator import FIXED, command, differences, history, meddling, state
from guard.project import SETTINGS, outside
from harness import need

SEEDS = range(*map(int, os.environ.get("LANDSTRIP_GIT_SEEDS", "3").split(":")))
STEPS = 20
REFRESH = "git status >/dev/null 2>&1 || :"


def try_both(box, git, line, options):
    """Leaves the repository as the bare command does."""
    outside(box, f"rm -rf $OUT/before $OUT/n?; cp -a . $OUT/before; {REFRESH}")
    before = state(box.work, git)
    confined = box.sh(["--profile", "dev", "--allow-read", box.out], line, options=options)
    after = state(box.work, git)
    outside(box, f"find . -mindepth 1 -delete; cp -a $OUT/before/. .; {REFRESH}")
    bare = box.bare("sh", "-c", line)
    unlike_bare = differences(after, state(box.work, git))
    if confined.status == bare.status and not unlike_bare:
        return "as bare"
    assert confined.status, (line, unlike_bare)
    assert confined.traps, line
    changed = differences(before, after)
    if not line.startswith("git"):  # cp, mv and tar may leave a part of the copy
        changed = {key: pair for key, pair in changed.items() if key in before}
    assert not changed, (line, changed)
    return "as it was"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_command_ends_as_bare_or_changes_nothing(box, seed):
    git = os.environ.get("LANDSTRIP_GIT") or need("git", box.env["PATH"])
    box.env.update(FIXED, PATH=f"{os.path.dirname(git)}:{box.env['PATH']}")
    box.write("~/.gitconfig", SETTINGS + "[maintenance]\nauto = false\n")
    rng = random.Random(seed)
    has_reftable = "--ref-format" in box.bare("git", "init", "-h").stdout.replace("[no-]", "")
    outside(box, history(rng, "--ref-format=reftable" if has_reftable and seed % 3 == 2 else ""))
    outcomes = Counter()
    for _ in range(STEPS):
        box.bare("sh", "-c", meddling(rng))
        outcomes[try_both(box, git, command(rng), ["--record"] * (seed % 2))] += 1
    print("outcomes", dict(outcomes))
    assert outcomes["as bare"]
