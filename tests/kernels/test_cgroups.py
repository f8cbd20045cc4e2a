"""Limits through cgroup v2. These change cgroups, so they run only in a booted guest."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import CURRENT, ORDINARY, PYTHON, wait_until

pytestmark = pytest.mark.skipif("LANDSTRIP_GUEST" not in os.environ,
                                reason="changes cgroups, so it needs tests/kernels/boot")

TOP = Path("/sys/fs/cgroup")
HOG = """
import os, time
os.fork(), os.fork()
held = b"x" * (20 << 20)
time.sleep(100)
"""
FORKS = """
import os, time
try:
    for count in range(1, 50):
        if not os.fork():
            time.sleep(100)
except BlockingIOError:
    print(count)
"""


@pytest.fixture(scope="module")
def delegated():
    """A subtree that belongs to the ordinary user, with a leaf to start in."""
    TOP.mkdir(parents=True)
    subprocess.run(["mount", "-n", "-t", "cgroup2", "none", TOP], check=True)
    tree = TOP / "delegated"
    (tree / "leaf").mkdir(parents=True)
    for folder in (TOP, tree):
        (folder / "cgroup.subtree_control").write_text("+memory +pids")
    (tree / "leaf/pids.max").write_text("300")
    for path in (tree, tree / "cgroup.procs", tree / "leaf/cgroup.procs"):
        os.chown(path, ORDINARY.uid, ORDINARY.gid)
    (tree / "leaf/cgroup.procs").write_text("0")
    return tree


@pytest.fixture(params=[(CURRENT, "landlock"), (ORDINARY, "landlock"), (ORDINARY, "mounts")],
                ids=["root", "user", "mounts"])
def box(request, make_box, delegated):
    user, backend = request.param
    yield make_box(user=user, backend=backend)
    wait_until(lambda: not list(delegated.glob("landstrip-*")))


def test_memory_holds_for_the_whole_tree(box):
    result = box.python(["--max-memory", "48M"], HOG)
    assert result.status == -signal.SIGKILL and result.trap["limit"] == "maxMemory"


def test_processes_hold_for_the_whole_tree(box):
    result = box.run(["--max-processes", "8", "--kill-on-exit"], PYTHON, "-ISBc", FORKS).ok()
    assert int(result.stdout) == (7 if box.backend == "mounts" else 8)
    assert result.trap["limit"] == "maxProcesses"


def test_the_command_can_neither_leave_nor_raise(box, delegated):
    script = f"""
        own={TOP}$(cut -d: -f3 /proc/self/cgroup)
        echo max >$own/memory.max
        echo 0 >{delegated}/leaf/cgroup.procs
        mkdir {delegated}/other
        cat $own/memory.max $own/pids.max /proc/self/cgroup
    """
    result = box.sh(["--allow-write", TOP, "--max-memory", "48M"], script).ok()
    memory, pids, cgroup = result.stdout.split()
    assert (memory, pids) == (str(48 << 20), "300") and "/delegated/landstrip-" in cgroup
    assert not (delegated / "other").exists() and "no delegated cgroup" not in result.stderr
