"""A file system that hangs holds up only those who use it."""

import os
import signal
import subprocess
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import P, PYTHON, need_module, network

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK) or os.geteuid() != 0,
                       reason="mounting needs root and /dev/fuse"),
]
HANGS = pytest.mark.parametrize("operation, script", [
    ("getattr", ": >mnt/slow"), ("getattr", ": >mnt/slow/deeper"), ("create", ": >mnt/slow"),
    ("mkdir", "mkdir mnt/slow"), ("rename", "mv mnt/file mnt/slow"),
    ("getattr", f"{PYTHON} -ISc \"import os; os.rename('here', 'mnt/slow/there')\"")])
WORK = "mkdir a; : >a/f; mv a b; mv here b; chmod 600 b/f; ln b/f g; rm -r b g; echo worked"


@pytest.fixture
def hang(box, operation, script):
    need_module("fusepy")
    """Starts a shell script once `script`, in its background, hangs in the mount."""
    mountpoint = box.mkdir("mnt")
    box.write("here")
    server = subprocess.Popen(
        [PYTHON, "-B", Path(__file__).with_name("hanging_mount.py"), mountpoint, operation],
        stdin=PIPE, stdout=PIPE)

    def start(rest, policy=P):
        assert server.stdout.readline() == b"mounted\n"
        process = box.start(policy, "sh", "-ec",
                            f"({script}) >/dev/null 2>&1 & read go; {rest}", stdin=PIPE)
        assert server.stdout.readline() == b"hanging\n"
        return process

    yield start
    server.stdin.close()
    subprocess.run(["umount", "--lazy", mountpoint], check=False)
    server.kill()
    server.wait()
    server.stdout.close()


@HANGS
def test_other_calls_go_on(box, hang):
    assert box.finish(hang(WORK), "\n").ok().stdout == "worked\n"


@pytest.mark.parametrize("operation, script", [
    ("create", "for i in $(seq 40); do : >mnt/slow$i & done")])
def test_other_calls_go_on_though_many_hang(box, hang):
    assert box.finish(hang(f"sleep 1; {WORK}"), "\n").ok().stdout == "worked\n"


@pytest.mark.parametrize("operation, script", [
    ("create", "for i in $(seq 200); do : >here; done; : >mnt/slow")])
def test_other_calls_go_on_after_a_long_row_from_the_thread_that_hangs(box, hang):
    assert box.finish(hang(WORK), "\n").ok().stdout == "worked\n"


BIND = f"{PYTHON} -ISc 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])'"


@pytest.mark.parametrize("operation, script", [
    ("getattr", f"{BIND} mnt/socket; mkfifo mnt/trigger")])
def test_a_socket_in_the_mount_does_not_hold_up_binding_elsewhere(box, hang):
    process = hang(f"{BIND} other; {WORK}", network(P, allowOwnSockets=True))
    assert box.finish(process, "\n", timeout=20).ok().stdout == "worked\n"


@HANGS
def test_signals_are_passed_on(box, hang):
    process = hang("trap 'echo bye; exit 7' TERM; echo ready; wait")
    process.stdin.write(b"\n")
    process.stdin.flush()
    assert process.stdout.readline() == b"ready\n"
    process.send_signal(signal.SIGTERM)
    result = box.finish(process)
    assert (result.status, result.stdout) == (7, "bye\n")


@pytest.mark.parametrize("operation, script", [("create", ": >mnt/slow")])
def test_the_run_ends_with_its_last_process_though_that_ones_call_still_hangs(box, hang):
    assert box.finish(hang("kill -KILL $!; wait; exit 5"), "\n").status == 5


@pytest.mark.parametrize("operation, script", [
    ("write", "mkdir mnt/slow; echo gitdir: $PWD/.git >mnt/slow/.git; : >next-call")])
def test_one_of_gits_files_that_hangs_holds_up_neither_other_calls_nor_the_end(box, hang):
    box.mkdir(".git")
    process = hang(f"{WORK}; wait; ls next-call",
                   {"filesystem": {"allowWrite": ["."], "guardGit": True}})
    result = box.finish(process, "\n", timeout=20).ok()
    assert result.stdout == "worked\nnext-call\n"
    assert result.stderr.count("mnt/slow/.git is not written yet") == 1
