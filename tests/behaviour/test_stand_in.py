"""What the supervisor does for a caller is done as that caller, and where the caller named it."""

import fcntl
import os
import select
import signal
import socket
import struct
from pathlib import Path

import pytest

from behaviour.listeners import skip_unless_it_can_connect
from harness import (CURRENT, ORDINARY, PYTHON, W, filesystem, need, network,
                     wait_until)

SOCKETS = network(W, allowUnixSockets=["."])

BIND_WHILE_MOVING = """
import ctypes, os, socket, threading
libc, here, done = ctypes.CDLL(None), os.getcwd(), False
def move():
    while not done:
        libc.chdir(b"locked"), libc.chdir(b"..")
threading.Thread(target=move).start()
bound = 0
for _ in range(3000):
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.bind("s")
            os.unlink(here + "/s")
            bound += 1
        except OSError:
            pass
done = True
print(bound)
"""

SEND_AS = """
import os, socket, struct, sys
uid, claims = int(sys.argv[1]), map(int, sys.argv[2:])
os.setgroups([]), os.setgid(uid), os.setuid(uid)
client = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
client.sendto(b"plain", "s")
for claim in claims:
    ids = struct.pack("iII", os.getpid(), claim, claim)
    try:
        client.sendmsg([b"claimed"], [(socket.SOL_SOCKET, socket.SCM_CREDENTIALS, ids)], 0, "s")
    except OSError as error:
        print(error.strerror)
"""

OPEN_IN_A_THREAD = """
import os, threading
thread = threading.Thread(target=lambda: os.write(os.open("fifo", os.O_WRONLY), b"x"))
thread.start()
print(os.getpid(), thread.native_id, flush=True)
thread.join()
"""

OPEN_MEMORY = """
import ctypes, os, signal
def attempt(pid):
    try:
        os.close(os.open(f"/proc/{pid}/mem", os.O_RDWR))
        print("opened")
    except PermissionError:
        print("denied")
child = os.fork() or signal.pause()
attempt("self"), attempt(os.getppid()), attempt(child)
seize = 0x4206
assert ctypes.CDLL(None).ptrace(seize, child, None, None) == 0
attempt(child), attempt(f"{child}/task/{child}")
os.kill(child, signal.SIGKILL)
"""

SEND_BATCH_TO_FULL_QUEUE = """
import contextlib, ctypes, socket, struct, threading
sender, receiver = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
with contextlib.suppress(BlockingIOError):
    while True:
        sender.send(b"filler", socket.MSG_DONTWAIT)
def drain():
    while receiver.recv(16) != b"last":
        pass
data = ctypes.create_string_buffer(b"last")
part = ctypes.create_string_buffer(struct.pack("PN", ctypes.addressof(data), 4))
entry = ctypes.create_string_buffer(struct.pack("16xPN32x", ctypes.addressof(part), 1))
reader = threading.Timer(0.1, drain)
reader.daemon = True
reader.start()
print(ctypes.CDLL(None).sendmmsg(sender.fileno(), entry, 1, 0), *struct.unpack_from("I", entry, 56))
"""


def test_a_bind_stays_in_the_folder_that_was_judged(box):
    locked = box.mkdir("locked")
    policy = filesystem(SOCKETS, denyWrite=["locked"])
    result = box.python(policy, BIND_WHILE_MOVING, options=["--traps", "none"]).ok()
    assert os.listdir(locked) == []
    assert int(result.stdout) > 0


def test_removing_the_private_temp_folder_takes_no_denied_file(box):
    box.write("keys/a.pem", "kept")
    box.write("other/a.txt")
    code = """if True:
        import os, sys
        try:
            os.rename(sys.argv[1], os.environ["TMPDIR"] + "/moved")
        except OSError as error:
            print(error.strerror)"""
    refused = box.python(filesystem(W, denyWrite=["$ROOT/**/*.pem"]), code, "keys").ok()
    assert box.read("keys/a.pem") == "kept"
    assert refused.stdout == "Invalid cross-device link\n"
    assert box.python(W, code, "other").ok().stdout == ""
    assert os.listdir(box.work) == ["keys"]


@pytest.mark.skipif(not CURRENT.is_root, reason="the tests are not run as root")
def test_datagrams_carry_the_ids_of_a_child_that_dropped_root(box):
    skip_unless_it_can_connect(box, "datagram", box.out)
    uid = ORDINARY.uid
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        server.bind(str(box.path("s")))
        box.path("s").chmod(0o666)
        result = box.python(SOCKETS, SEND_AS, uid, 0, uid).ok()
        for expected in (b"plain", b"claimed"):
            data, [(_, _, ids)], _, _ = server.recvmsg(16, 64)
            assert (data, struct.unpack("iII", ids)[1:]) == (expected, (uid, uid))
    assert result.stdout == "Operation not permitted\n"


def test_a_blocking_sendmmsg_waits_for_room(box):
    skip_unless_it_can_connect(box, "datagram", box.out)
    assert box.python(W, SEND_BATCH_TO_FULL_QUEUE).ok().stdout == "1 4\n"


def test_a_stop_reaches_a_thread_that_waits_in_the_supervisor(box):
    os.mkfifo(box.path("fifo"))
    process = box.start(filesystem(W, denyWrite=["**/*.pem"]), PYTHON, "-ISc", OPEN_IN_A_THREAD)
    pid, tid = map(int, process.stdout.readline().split())
    supervisor = Path(f"/proc/{pid}/stat").read_text().split()[3]
    wait_until(lambda: len(os.listdir(f"/proc/{supervisor}/task")) == 3, "the open to block")
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG), "the stop")
    assert Path(f"/proc/{tid}/stat").read_text().split()[2] == "T"
    process.send_signal(signal.SIGCONT)
    assert box.read("fifo") == "x"
    box.finish(process).ok()


def test_a_debugger_may_write_its_own_memory_and_its_tracees(user_box):
    result = user_box.python(W, OPEN_MEMORY).ok()
    assert result.stdout.split() == ["opened", "denied", "denied", "opened", "opened"]


def test_gdb_has_nothing_to_warn_of(box):
    result = box.run(W, need("gdb"), "-nx", "-batch", "-ex", "starti", "-ex", "continue",
                     "/bin/true").ok()
    assert "exited normally" in result.stdout
    assert "Permission denied" not in result.stderr
    assert not [trap for trap in result.traps if trap["path"].startswith("/proc/")]


def test_an_inherited_listener_can_be_listened_on_again(box):
    code = "import socket, sys; socket.socket(fileno=int(sys.argv[1])).listen()"
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        fd = server.fileno()
        how = {"options": ["--inherit", fd], "pass_fds": [fd]}
        assert box.python(W, code, fd, **how).trap["operation"] == "bind"
        assert not server.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
        server.listen()
        assert box.python(W, code, fd, **how).ok().traps == []


@pytest.mark.parametrize("before, after", [(0, 100), (0, 101), (500, 200)])
def test_truncate_obeys_the_callers_file_size_limit(box, before, after):
    code = f"""if True:
        import os, resource, signal
        signal.signal(signal.SIGXFSZ, lambda *_: print("signalled"))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            os.truncate("f", {after})
        except OSError as error:
            print(error.strerror)
        print(os.path.getsize("f"))"""
    box.write("f", "x" * before)
    outside = box.bare(PYTHON, "-ISc", code).ok().stdout
    box.write("f", "x" * before)
    assert box.python(W, code).ok().stdout == outside


def test_the_supervisor_sleeps_while_nobody_reads_its_summary(box):
    reader, writer = os.pipe()
    size = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    if size > 16384:
        pytest.skip("the smallest pipe holds the whole summary")
    script = "echo $PPID; for i in $(seq 90); do true >$OUT/$i; done 2>/dev/null"
    process = box.start(W, "sh", "-c", script, stderr=writer)
    os.close(writer)
    tasks = Path(f"/proc/{int(process.stdout.readline())}/task")
    with open(reader, "rb") as summary:
        wait_until(lambda: select.select([summary], [], [], 0)[0], "the summary")
        wait_until(lambda: all((task / "stat").read_text().split()[2] == "S"
                               for task in tasks.iterdir()), "every thread to sleep")
        assert len(summary.readlines()) == 90
    box.finish(process)
