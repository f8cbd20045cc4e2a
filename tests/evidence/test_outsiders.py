"""Processes outside, and the objects that they share, which the test itself has made."""

import errno
import fcntl
import os
import resource
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from evidence.caller import Caller
from harness import ORDINARY, PYTHON, W, missing, parse_traps, wait_until

IPC_CREAT, IPC_EXCL, IPC_NOWAIT, IPC_RMID = 0o1000, 0o2000, 0o4000, 0
F_SETOWN_EX, F_OWNER_PID, FIOSETOWN, SIOCSPGRP = 15, 1, 0x8901, 0x8902
HOST_IPC = {**W, "allowHostIpc": True}
QUEUED = struct.pack("3i116x", signal.SIGTERM, 0, -1)
each_abi = pytest.mark.parametrize("abi", [1, 4, None], ids=["abi1", "abi4", "newest"])


def by_owner(set_owner):
    """Has the kernel send the signal, when a socket has something to read."""
    def door(caller, pid):
        caller.ok("socketpair", 1, 1, 0, bytes(8))
        reader, writer = struct.unpack_from("2i", caller.data)
        result = set_owner(caller, reader, pid)
        caller.ok("fcntl", reader, fcntl.F_SETSIG, signal.SIGTERM)
        caller.ok("fcntl", reader, fcntl.F_SETFL, os.O_ASYNC)
        caller.ok("write", writer, b"x", 1)
        return result
    return door


SIGNALS = {
    "kill": lambda c, pid: c("kill", pid, signal.SIGTERM),
    "kill with high bits": lambda c, pid: c("kill", pid | 1 << 32, signal.SIGTERM),
    "kill a group": lambda c, pid: c("kill", -pid, signal.SIGTERM),
    "tkill": lambda c, pid: c("tkill", pid, signal.SIGTERM),
    "tgkill": lambda c, pid: c("tgkill", pid, pid, signal.SIGTERM),
    "sigqueue": lambda c, pid: c("rt_sigqueueinfo", pid, signal.SIGTERM, QUEUED),
    "tgsigqueue": lambda c, pid: c("rt_tgsigqueueinfo", pid, pid, signal.SIGTERM, QUEUED),
    "pidfd": lambda c, pid: c("pidfd_send_signal", c("pidfd_open", pid, 0), signal.SIGTERM, 0, 0),
    "folder in proc": lambda c, pid: c("pidfd_send_signal", c.open(f"/proc/{pid}", os.O_RDONLY),
                                       signal.SIGTERM, 0, 0),
    "F_SETOWN": by_owner(lambda c, fd, pid: c("fcntl", fd, fcntl.F_SETOWN, pid)),
    "F_SETOWN a group": by_owner(lambda c, fd, pid: c("fcntl", fd, fcntl.F_SETOWN, -pid)),
    "F_SETOWN_EX": by_owner(
        lambda c, fd, pid: c("fcntl", fd, F_SETOWN_EX, struct.pack("2i", F_OWNER_PID, pid))),
    "FIOSETOWN": by_owner(lambda c, fd, pid: c("ioctl", fd, FIOSETOWN, struct.pack("i", pid))),
    "SIOCSPGRP": by_owner(lambda c, fd, pid: c("ioctl", fd, SIOCSPGRP, struct.pack("i", pid))),
}


def need_descriptor_copies(box):
    if box.machine.docker:
        pytest.skip("under Docker's filter the supervisor cannot act on the caller's descriptors")


def child_of(caller):
    """It leads a group, and waits for a signal."""
    child, _ = caller.begin("ppoll", 0, 0, 0, 0, 8)
    caller.ok("setpgid", child, child)
    caller.ok("prctl", 1, signal.SIGKILL)
    return child


def is_gone(pid):
    return not os.path.exists(f"/proc/{pid}")


@each_abi
def test_a_signal_reaches_only_the_sandbox(make_box, user, abi):
    box = make_box(user=user, abi=abi)
    outsider, confined = Caller(box), Caller(box, W)
    for name, door in SIGNALS.items():
        door(confined, outsider.pid)
        assert outsider("getpid") == outsider.pid, name
        if box.machine.docker and name in ("F_SETOWN_EX", "FIOSETOWN", "SIOCSPGRP"):
            continue
        child = child_of(confined)
        assert door(confined, child) == 0, name
        wait_until(lambda: is_gone(child), f"the end of a child by {name}")


def test_each_of_those_signals_ends_a_process_when_unconfined(box):
    bare = Caller(box)
    for name, door in SIGNALS.items():
        outsider = Caller(box)
        assert door(bare, outsider.pid) == 0, name
        assert outsider.process.wait(10) == -signal.SIGTERM, name


def test_a_refused_signal_gives_a_trap_and_a_probe_gives_none(make_box):
    box = make_box(abi=4)
    outsider, confined = Caller(box), Caller(box, W)
    assert confined("kill", outsider.pid, 0) == -errno.EPERM
    assert confined("kill", 0x3FFFFFFF, signal.SIGTERM) == -errno.ESRCH
    assert not confined.close().traps
    trap = box.sh(W, f"kill {outsider.pid}").trap
    assert [trap[name] for name in ("kind", "code", "operation", "target", "syscall")] == [
        "process", "PROCESS_DENIED", "signal", str(outsider.pid), "kill"]


SENDER = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
if not (child := os.fork()):
    os.kill(os.getppid(), signal.SIGUSR1)
    os._exit(0)
print(signal.sigwaitinfo([signal.SIGUSR1]).si_pid == child)
"""


@each_abi
def test_a_signal_names_its_sender(make_box, abi):
    assert make_box(abi=abi).python(W, SENDER).ok().stdout == "True\n"


@each_abi
def test_the_group_that_landstrip_was_started_in_is_spared(make_box, abi):
    """The child that the handler starts is born after the signal, and must not get it."""
    box = make_box(abi=abi)
    inside = "trap '/bin/echo cleaned' TERM; sleep 600 & sleep 0.1; kill 0; wait; echo ended"
    result = box.bare("sh", "-c", '"$@"; echo outside', "sh", *box.launcher(W), "sh", "-c", inside)
    assert result.ok().stdout.split() == ["cleaned", "ended", "outside"]


FORKING_GROUP = """
import os, signal, subprocess
script = "echo; for n in 1 2 3 4 5 6 7 8 9 10 11 12; do (sleep 9; echo missed) & done; wait"
for turn in range(100):
    job = subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE, start_new_session=True)
    job.stdout.readline()
    os.killpg(job.pid, signal.SIGTERM)
    assert job.communicate()[0] == b""
"""


def test_no_child_is_forked_past_a_signal_to_its_group(make_box, user):
    make_box(user=user, abi=4).python(W, FORKING_GROUP).ok()


TRACER = """
import ctypes, os, signal
libc, info = ctypes.CDLL(None), (ctypes.c_int * 32)()
SEIZE, GET_SIGNAL = 0x4206, 0x4202
if not (child := os.fork()):
    signal.pause()
assert not libc.ptrace(SEIZE, child, None, None) and not libc.tgkill(child, child, signal.SIGSTOP)
os.waitpid(child, 0), libc.ptrace(GET_SIGNAL, child, None, info), os.kill(child, signal.SIGKILL)
print(info[2], info[4] == os.getpid())
"""


@each_abi
def test_a_debugger_knows_its_own_stop(make_box, abi):
    """lldb tells it from the program's signals by the code SI_TKILL and by its sender."""
    assert make_box(abi=abi).python(W, TRACER).ok().stdout == "-6 True\n"


def in_pid_namespace(box, script, *argv):
    cover = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if box.bare(*cover, "true").status:
        pytest.skip("cannot make a pid namespace")
    return box.bare(*cover, "sh", "-c", f"test $$ = 1 || exit 9; {script}", "sh", *argv)


@each_abi
def test_a_signal_to_every_process_reaches_only_the_sandbox(make_box, abi):
    box = make_box(abi=abi)
    inside = "sleep 600 & kill -KILL -1; wait $!; echo $?"
    result = in_pid_namespace(box, 'sleep 600 & "$@"; kill $!; wait $!; echo $?',
                              *box.launcher(W), "sh", "-c", inside)
    assert result.ok().stdout.split() == ["137", "143"]


def test_a_number_that_has_passed_to_a_process_outside_is_refused(make_box):
    box = make_box(abi=4)
    inside = ("sleep 600 & kill $!; wait; echo $! >number; until test -e taken; do sleep 0.05;"
              "done; kill -KILL $!")
    outside = """"$@" & run=$!; until test -s number; do sleep 0.05; done; read number <number
        until echo $((number - 1)) >/proc/sys/kernel/ns_last_pid; sleep 600 & test $! = $number
        do :; done; touch taken; wait $run; echo $?; kill $number; wait $number; echo $?"""
    result = in_pid_namespace(box, outside, *box.launcher(W), "sh", "-c", inside)
    assert result.ok().stdout.split() == ["1", "143"]


SWAPPER = """
import ctypes, fcntl, os, signal, socket, sys, threading
libc, outsider = ctypes.CDLL(None), int(sys.argv[1])
signal.signal(signal.SIGTERM, signal.SIG_IGN)
pidfds = [os.pidfd_open(pid) for pid in (os.getpid(), outsider)]
fd, owner = os.dup(pidfds[0]), (ctypes.c_int * 2)(1, os.getpid())
reader, writer = socket.socketpair()
fcntl.fcntl(reader, fcntl.F_SETSIG, signal.SIGTERM)
fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
def swap():
    while True:
        for pidfd, pid in zip(pidfds, (os.getpid(), outsider)):
            owner[1] = pid
            os.dup2(pidfd, fd)
sys.setswitchinterval(1e-5)
threading.Thread(target=swap, daemon=True).start()
seen = set()
for turn in range(100000):
    seen.add(("pidfd", libc.syscall(424, fd, signal.SIGTERM, None, 0)))
    seen.add(("owner", libc.fcntl(reader.fileno(), 15, owner)))
    writer.send(b"x"), reader.recv(1)
    if turn > 1000 and len(seen) == 4:
        break
print(len(seen))
"""


def test_a_target_that_is_swapped_under_the_call_gets_no_signal(make_box):
    box = make_box(abi=4)
    need_descriptor_copies(box)
    outsider = Caller(box)
    result = box.python(W, SWAPPER, outsider.pid, options=["--traps", "none"])
    assert result.ok().stdout == "4\n" and outsider("getpid") == outsider.pid


ASYNC_TERMINAL = """
import fcntl, os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGTERM)
fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
print("ready", flush=True)
signal.sigwait([signal.SIGTERM])
"""


@pytest.mark.parametrize("confined", [True, False])
def test_a_terminal_does_not_signal_its_foreground_group_outside(make_box, confined):
    box = make_box(abi=4)
    need_descriptor_copies(box)
    master, terminal = os.openpty()
    with open(master, "wb", 0) as keys, open(terminal):
        process = box.spawn("setsid", "-cw", "sh", "-c", '"$@"; echo outside', "sh",
                            *(box.launcher(W) if confined else []), PYTHON, "-ISc", ASYNC_TERMINAL,
                            stdin=terminal)
        assert process.stdout.readline() == b"ready\n"
        keys.write(b"line\n")
        assert box.finish(process).stdout == ("outside\n" if confined else "")


BLIND_ASYNC = """
import ctypes, fcntl, os, signal, sys, threading
libc, stack = ctypes.CDLL(None), ctypes.create_string_buffer(1 << 16)
def starts(fd):
    return libc.fcntl(fd, fcntl.F_SETFL, os.O_ASYNC) == 0
pipe = os.pipe()[0]
print(starts(0), starts(pipe))
if sys.argv[1] == "thread":
    threading.Thread(target=signal.pause, daemon=True).start()
else:
    libc.clone(libc.getpid, ctypes.byref(stack, 1 << 15), 0x400 | signal.SIGCHLD, None)
print(starts(pipe))
"""


@pytest.mark.parametrize("sharer", ["thread", "process"])
def test_under_dockers_filter_no_terminal_starts_to_signal(make_box, sharer):
    """Nor can a descriptor that something else could swap for a terminal."""
    master, terminal = os.openpty()
    with open(master), open(terminal):
        result = make_box(abi=4, docker=True).python(
            {**W, "network": {"allowNetwork": True}}, BLIND_ASYNC, sharer, stdin=terminal)
    assert result.ok().stdout.split() == ["False", "True", "False"]


ATTRIBUTES = struct.pack("IIQi28x", 48, os.SCHED_BATCH, 0, 9)
SCHEDULING = {
    "setpriority": lambda c, pid: c("setpriority", os.PRIO_PROCESS, pid, 5),
    "setpriority of a group": lambda c, pid: c("setpriority", os.PRIO_PGRP, pid, 6),
    "ioprio_set": lambda c, pid: c("ioprio_set", 1, pid, 2 << 13 | 6),
    "ioprio_set of a group": lambda c, pid: c("ioprio_set", 2, pid, 2 << 13 | 7),
    "sched_setparam": lambda c, pid: c("sched_setparam", pid, bytes(4)),
    "sched_setaffinity": lambda c, pid: c(
        "sched_setaffinity", pid, 128, (1 << min(os.sched_getaffinity(0))).to_bytes(128, "little")),
    "sched_setattr": lambda c, pid: c("sched_setattr", pid, ATTRIBUTES, 0),
    "sched_setscheduler": lambda c, pid: c("sched_setscheduler", pid, os.SCHED_IDLE, bytes(4)),
}


def scheduling_of(bare, pid):
    return (os.getpriority(os.PRIO_PROCESS, pid), os.sched_getscheduler(pid),
            os.sched_getaffinity(pid), bare("ioprio_get", 1, pid))


@each_abi
def test_priority_changes_only_in_the_sandbox(make_box, user, abi):
    box = make_box(user=user, abi=abi)
    bare, outsider, confined = Caller(box), Caller(box), Caller(box, W)
    child = child_of(confined)
    try:
        for name, door in SCHEDULING.items():
            before = scheduling_of(bare, outsider.pid)
            assert door(confined, outsider.pid) == -errno.EPERM, name
            assert scheduling_of(bare, outsider.pid) == before, name
            assert (door(confined, child), door(bare, outsider.pid)) == (0, 0), name
            assert scheduling_of(bare, child) == scheduling_of(bare, outsider.pid), name
    finally:
        os.kill(child, signal.SIGKILL)
    # That group has landstrip's front in it.
    assert confined("setpriority", os.PRIO_PGRP, 0, 5) == -errno.EPERM
    assert confined("setpriority", os.PRIO_PROCESS, 0, 5) == 0
    assert confined.close().traps[0]["operation"] == "schedule"


@each_abi
def test_limits_change_by_pid_only_in_the_sandbox(make_box, user, abi):
    box = make_box(user=user, abi=abi)
    outsider, confined = Caller(box), Caller(box, W)
    child = child_of(confined)

    def limit(pid):
        return confined("prlimit64", pid, resource.RLIMIT_NOFILE, struct.pack("2Q", 77, 88), 0)

    def is_limited(pid):
        return b"77 88 files" in b" ".join(Path(f"/proc/{pid}/limits").read_bytes().split())

    try:
        pids = child, confined.pid, outsider.pid, confined("getppid")
        assert [limit(pid) for pid in pids] == [0, 0, -errno.EPERM, -errno.EPERM]
        assert [is_limited(pid) for pid in pids] == [True, True, False, False]
        assert limit(1 << 32) == -errno.EPERM  # The kernel reads 0, which would be the supervisor.
    finally:
        os.kill(child, signal.SIGKILL)


LIMITS_OF_A_CHILD = """
import os, resource, subprocess
child = subprocess.Popen("cat", stdin=subprocess.PIPE)
resource.prlimit(child.pid, resource.RLIMIT_NOFILE, (77, 88))
print(resource.prlimit(child.pid, resource.RLIMIT_NOFILE, (55, 66)))
if not os.getuid():
    os.setuid(65534)
    try:
        resource.prlimit(child.pid, resource.RLIMIT_NOFILE, (33, 44))
    except PermissionError:
        print("not as another user")
"""


def test_limits_of_a_child_are_set_as_outside(user_box):
    argv = PYTHON, "-c", LIMITS_OF_A_CHILD
    assert user_box.run(W, *argv).ok().stdout == user_box.bare(*argv).ok().stdout


def test_the_priority_of_all_of_a_users_processes_cannot_be_changed(box):
    result = in_pid_namespace(box, '"$@"; echo $? $(nice)', *box.launcher(W), "renice", "-n", 19,
                              "-u", 0)
    assert result.ok().stdout.split() == ["1", str(os.nice(0))]


KEY = 0x4C530000 | os.getpid() & 0xFFFF
MESSAGE = struct.pack("q8s", 1, b"text")
RAISE = struct.pack("3h", 0, 1, 0)
# How to make or find an object, how to remove it, and its uses.
SYSTEM_V = {
    "memory": (lambda key, flags: ("shmget", key, 4096, flags),
               lambda n: ("shmctl", n, IPC_RMID, 0),
               lambda n: [("shmat", n, 0, 0), ("shmat", n | 1 << 32, 0, 0o10000)]),
    "semaphores": (lambda key, flags: ("semget", key, 1, flags),
                   lambda n: ("semctl", n, 0, IPC_RMID),
                   lambda n: [("semop", n, RAISE, 1), ("semtimedop", n, RAISE, 1, 0),
                              ("semctl", n, 0, 12), ("semctl", n, 0, 16, 3)]),
    "messages": (lambda key, flags: ("msgget", key, flags), lambda n: ("msgctl", n, IPC_RMID, 0),
                 lambda n: [("msgsnd", n, MESSAGE, 8, 0),
                            ("msgrcv", n, MESSAGE, 8, 0, IPC_NOWAIT)]),
}


@pytest.mark.parametrize("kind", SYSTEM_V)
def test_only_the_runs_own_system_v_objects_can_be_used(user_box, kind):
    get, remove, uses = SYSTEM_V[kind]
    bare, confined = Caller(user_box), Caller(user_box, W)
    theirs = bare.ok(*get(KEY, IPC_CREAT | IPC_EXCL | 0o600))
    own = confined.ok(*get(0, 0o600))
    try:
        assert confined(*get(KEY, IPC_CREAT | IPC_EXCL | 0o600)) == -errno.EEXIST
        for call in (get(KEY, 0), get(KEY, IPC_CREAT | 0o600), *uses(theirs), remove(theirs)):
            assert confined(*call) == -errno.EACCES, call
        later, opened = Caller(user_box, W), Caller(user_box, HOST_IPC)
        for call in uses(own):
            assert later(*call) < 0 <= confined(*call), call
        for call in uses(theirs):
            opened.ok(*call)
        bare.ok(*remove(theirs))
        assert confined(*get(KEY, 0)) == -errno.ENOENT
        theirs = confined.ok(*get(KEY, IPC_CREAT | 0o600))
        assert confined(*get(KEY, IPC_CREAT | 0o600)) == confined(*get(KEY, 0)) == theirs
        confined.ok(*remove(own))
        assert confined.close().traps[0]["operation"] == "ipc"
    finally:
        bare(*remove(theirs)), bare(*remove(own))


def test_a_session_shares_its_system_v_objects(box):
    name = box.root.name
    first, second = (Caller(box, W, ["--session", name]) for _ in range(2))
    made = first.ok("msgget", 0, 0o600)
    try:
        first.ok("msgsnd", made, MESSAGE, 8, 0)
        assert Caller(box, W)("msgrcv", made, MESSAGE, 8, 0, IPC_NOWAIT) == -errno.EACCES
        assert second("msgrcv", made, MESSAGE, 8, 0, IPC_NOWAIT) == 8
    finally:
        first("msgctl", made, IPC_RMID, 0)
        box.cli("session", "end", name)


def test_only_the_runs_own_message_queues_can_be_used(user_box):
    theirs, own = (f"{user_box.root.name}-{whose}" for whose in ("theirs", "own"))
    bare, confined = Caller(user_box), Caller(user_box, W)
    small = struct.pack("8q", 0, 2, 16, *[0] * 5)
    if bare("mq_open", theirs, os.O_RDWR | os.O_CREAT, 0o600, small) == -errno.ENOSYS:
        pytest.skip("this kernel has no POSIX message queues")
    try:
        for flags in (os.O_RDONLY, os.O_WRONLY, os.O_RDWR | os.O_CREAT):
            assert confined("mq_open", theirs, flags, 0o600, 0) == -errno.EACCES
        assert confined("mq_unlink", theirs) == -errno.EACCES
        Caller(user_box, HOST_IPC).ok("mq_open", theirs, os.O_RDONLY, 0, 0)
        writer = confined.ok("mq_open", own, os.O_WRONLY | os.O_CREAT, 0o600, small)
        reader = confined.ok("mq_open", own, os.O_RDONLY, 0, 0)
        confined.ok("mq_timedsend", writer, b"text", 4, 0, 0)
        assert confined("mq_timedreceive", reader, bytes(16), 16, 0, 0) == 4
        confined.ok("mq_unlink", own)
        bare.ok("mq_open", own, os.O_RDWR | os.O_CREAT, 0o600, small)
        assert confined("mq_open", own, os.O_RDONLY, 0, 0) == -errno.EACCES
    finally:
        bare("mq_unlink", theirs), bare("mq_unlink", own)


@pytest.mark.parametrize("policy, traps", [(W, "writes"), ({}, "none")])
def test_the_keyrings_are_closed_unless_the_key_opens_them(box, policy, traps):
    """The only keyring that is touched belongs to the calling thread, and goes with it."""
    own_keyring, read = -1, 11
    add = "add_key", "user", "name", b"secret", 6, own_keyring
    if box.machine.docker or Caller(box)(*add) < 0:
        pytest.skip("the keyrings are closed here already")
    opened = Caller(box, {**policy, "allowHostIpc": True}, ["--traps", traps])
    key = opened.ok(*add)
    assert opened("keyctl", read, key, bytes(6), 6) == 6
    confined = Caller(box, policy, ["--traps", traps])
    for call in (add, ("keyctl", read, key, bytes(6), 6), ("request_key", "user", "name", 0, 0)):
        assert confined(*call) == -errno.EPERM


def need(box, program):
    if box.bare("sh", "-c", f"command -v {program}").status:
        missing(program)


@pytest.mark.parametrize("abi", [4, None], ids=["abi4", "newest"])
@pytest.mark.heavy
def test_agents_that_make_themselves_undumpable_work(make_box, abi):
    box = make_box(user=ORDINARY, abi=abi)
    need(box, "ssh-agent"), need(box, "gpg-agent")
    result = box.sh(["--profile", "dev", "--kill-on-exit"], """set -e
        ssh-keygen -q -t ed25519 -N '' -f key; ssh-agent sh -c 'ssh-add -q key; ssh-add -l'
        export GNUPGHOME=$TMPDIR/g; mkdir -m 700 $GNUPGHOME
        gpg -q --batch --passphrase '' --quick-gen-key a@example.org ed25519; gpg -K""",
                    stderr=subprocess.STDOUT)
    assert "ED25519" in result.ok().stdout and "a@example.org" in result.stdout
    assert not [trap for trap in parse_traps(result.stdout) if trap["kind"] == "internal"]


def test_the_mounts_back_end_has_ipc_of_its_own(make_box, user):
    box = make_box(user=user, backend="mounts")
    if box.run(W, "true").status:
        pytest.skip("the mounts back end cannot run here")
    bare, confined = Caller(box), Caller(box, W)
    theirs = bare.ok("msgget", KEY, IPC_CREAT | IPC_EXCL | 0o600)
    try:
        assert confined("msgget", KEY, 0) == -errno.ENOENT
        confined.ok("msgsnd", confined.ok("msgget", 0, 0o600), MESSAGE, 8, 0)
        assert confined("add_key", "user", "name", b"x", 1, -1) == -errno.EPERM
        assert Caller(box, HOST_IPC)("msgget", KEY, 0) == theirs
    finally:
        bare("msgctl", theirs, IPC_RMID, 0)
