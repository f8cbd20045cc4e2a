"""Naming the default back end turns the fallback off, and changes nothing else."""

from pathlib import Path

import pytest

from harness import P, W, filesystem

QUIET = ["--backend", "landlock", "--traps", "none"]


@pytest.mark.parametrize("traps", ["none", "writes", "all"])
@pytest.mark.parametrize("policy", [
    {}, W, P, filesystem(allowWrite=[".", "missing", "/dev/null"]),
    filesystem(W, denyRead=["~/.ssh"], denyWrite=["$OUT"])], ids=str)
def test_the_plan_is_the_same(box, policy, traps):
    path = box.write(box.root / "policy.json", policy)

    def plan(*named):
        found = box.cli("policy", "resolve", "-p", path, "--traps", traps, *named).ok().json
        # Carving grants each entry of the folders above the box, where other tests come and go.
        landlock = found["compiled"]["landlock"]
        landlock["rules"] = [rule for rule in landlock["rules"]
                             if Path(rule["path"]).parent not in box.root.parents
                             or rule["path"] == str(box.root)]
        return found

    assert plan("--backend", "landlock") == plan()


@pytest.mark.parametrize("options", [QUIET, QUIET[2:]], ids=["named", "default"])
def test_the_starting_folder_can_be_removed_and_made_again(box, options):
    script = 'rm -r "$PWD"; mkdir "$PWD"; echo a > "$PWD/again"'
    box.sh(filesystem(allowWrite=["$ROOT/work"]), script, options=options).ok()
    assert (box.work / "again").exists()


def test_a_root_can_be_removed_and_made_again(every_box):
    script = 'rm -r "$OUT"; mkdir "$OUT"; cp /etc/passwd "$OUT"'
    every_box.sh(filesystem(allowWrite=[".", "$OUT"]), script, options=QUIET).ok()
    assert (every_box.out / "passwd").exists()


OWN_THINGS = """
import ctypes, multiprocessing, os, pty
from multiprocessing import shared_memory
multiprocessing.Lock()
shared_memory.SharedMemory(create=True, size=1).unlink()
master, slave = pty.openpty()
os.write(os.open(os.ttyname(slave), os.O_WRONLY | os.O_CREAT | os.O_TRUNC), b"a")
assert os.read(master, 1) == b"a"
open("/proc/self/comm", "w").write("name")
assert ctypes.CDLL(None).tmpfile()
"""


def test_what_is_the_commands_own_works(every_box):
    every_box.python(W, OWN_THINGS, options=QUIET).ok()


@pytest.mark.parametrize("option", [["--ask"], ["--session", "n"], ["--record"]])
def test_a_back_end_refuses_what_it_cannot_do_and_says_what_to_leave_out(box, option):
    trap = box.cli("run", "--backend", "mounts", *option, "--", "true").trap
    assert trap["code"] == "PLATFORM_UNSUPPORTED"
    assert "but the mounts back end" in trap["message"]
    assert f"leave out {option[0]}" in trap["message"]
