"""The plan in which Landlock alone makes and removes entries, and when it gives way."""

import pytest

from harness import P, W, filesystem

QUIET = ["--backend", "landlock", "--traps", "none"]


def is_direct(box, policy, options=QUIET):
    path = box.write(box.root / "policy.json", policy)
    printed = box.cli("policy", "resolve", "-p", path, *options).ok().json
    routes = {row["group"]: row["route"] for row in printed["compiled"]["calls"]}
    assert routes["metadata"] == routes["names"] == routes["write-open"] == "supervisor"
    assert routes["create"] == routes["entries"]
    return routes["create"] == "kernel"


@pytest.mark.parametrize("policy", [
    W, filesystem(allowWrite=[".", "missing", "/dev/null"]), filesystem(allowWrite=["$ROOT/work"]),
    filesystem(W, denyRead=["~/.ssh"], denyWrite=["$OUT"])], ids=str)
def test_roots_without_holes_are_left_to_landlock(box, policy):
    assert is_direct(box, policy)
    assert not is_direct(box, policy, options=QUIET[:2])


def test_the_default_back_end_is_never_direct(box):
    assert not is_direct(box, W, options=QUIET[2:])
    script = 'rm -r "$PWD"; mkdir "$PWD"; echo a > "$PWD/again"'
    box.sh(filesystem(allowWrite=["$ROOT/work"]), script, options=QUIET[2:]).ok()
    assert (box.work / "again").exists()


@pytest.mark.parametrize("policy", [
    P, filesystem(W, denyRead=["secret"]), filesystem(allowWrite=["missing"]),
    filesystem(allowWrite=["*.log"]), filesystem(allowWrite=[".", "$OUT"]),
    filesystem(W, guardGit=True), filesystem(W, allowOwnTempFiles=True),
    {**W, "network": {"allowUnixSockets": ["socket"]}}], ids=str)
def test_anything_else_keeps_the_supervisor(box, policy):
    assert not is_direct(box, policy)


def test_a_root_can_still_be_removed_and_made_again(every_box):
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


def test_what_is_the_commands_own_still_works(every_box):
    assert is_direct(every_box, W)
    every_box.python(W, OWN_THINGS, options=QUIET).ok()
