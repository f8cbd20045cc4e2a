"""Routes to a file, or to another process, that pass by the usual calls."""

import errno
import os
import platform
import resource
import signal
import stat
import struct
import termios

import pytest

from evidence.caller import AT_FDCWD, Caller, Struct, outcome
from evidence.plans import PLANS, WRITING_PLANS, each_plan
from harness import CURRENT, PYTHON, W, filesystem, network, snapshot, wait_until

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
PTRACE_SEIZE, OPEN_TREE_CLONE = 0x4206, 1
as_root = pytest.mark.skipif(not CURRENT.is_root, reason="the tests are not run as root")


def unconfined(result):
    """Skips where the kernel, or whatever confines the tests, has shut the door already."""
    if -result in (errno.ENOSYS, errno.EPERM, errno.EOPNOTSUPP):
        pytest.skip(f"this fails unconfined too, with {outcome(result)}")
    assert result >= 0, outcome(result)
    return result


@each_plan()
def test_io_uring_is_absent(box, plan):
    unconfined(Caller(box)("io_uring_setup", 1, bytes(120)))
    confined = plan.caller(box)
    for call in ("io_uring_setup", "io_uring_enter", "io_uring_register"):
        assert confined(call, 1, bytes(120)) == -errno.ENOSYS


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the entry is x86's")
@each_plan()
def test_the_32_bit_entry_changes_nothing(box, plan):
    file, chmod = box.write(f"{plan.vault}/file"), 15
    try:
        assert plan.caller(box).as_i386(chmod, file, 0o600) < 0
    except EOFError:
        pass  # ending the caller is a refusal too
    assert stat.S_IMODE(file.stat().st_mode) == 0o644
    try:
        unconfined(Caller(box).as_i386(chmod, file, 0o600))
    except EOFError:
        pytest.skip("this kernel has no 32-bit entry")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def open_by_handle(caller, file):
    caller("name_to_handle_at", AT_FDCWD, file, struct.pack("I132x", 128), bytes(8), 0)
    start = len(os.fsencode(file)) // 8 * 8 + 8
    handle = caller.data[start:start + 136]
    anchor = caller.open(caller.box.out, os.O_DIRECTORY)
    return caller("open_by_handle_at", anchor, handle, os.O_RDONLY)


def open_by_fanotify(caller, file):
    """Each event carries a descriptor that the kernel opened for the listener."""
    fan_nonblock, fan_mark_add, fan_open = 2, 1, 0x20
    group = caller("fanotify_init", fan_nonblock, os.O_RDONLY)
    marked = caller("fanotify_mark", group, fan_mark_add, fan_open, AT_FDCWD, file)
    file.read_text()
    if min(group, marked) < 0 or caller("read", group, bytes(24), 24) < 0:
        return min(group, marked, -errno.EPERM)
    return struct.unpack_from("i", caller.data, 16)[0]


def open_in_detached_tree(caller, file):
    tree = caller("open_tree", AT_FDCWD, file.parent, OPEN_TREE_CLONE)
    return caller("openat", tree, file.name, os.O_RDONLY) if tree >= 0 else tree


def open_in_changed_root(caller, file):
    result = caller("chroot", file.parent)
    return caller.open(f"/{file.name}", os.O_RDONLY) if result == 0 else result


def open_in_bind_mount(caller, file):
    """Mounts only in a namespace of the caller's own, made private first."""
    steps = [("unshare", CLONE_NEWUSER | CLONE_NEWNS), ("mount", 0, "/", 0, MS_REC | MS_PRIVATE, 0),
             ("mount", file.parent, caller.box.mkdir("view"), 0, MS_BIND, 0)]
    for step in steps:
        if (result := caller(*step)) < 0:
            return result
    return caller.open(f"view/{file.name}", os.O_RDONLY)


def in_user_namespace(door):
    def enter_first(caller, file):
        result = caller("unshare", CLONE_NEWUSER | CLONE_NEWNS)
        return door(caller, file) if result == 0 else result
    return enter_first


READ_DOORS = {
    "handle": open_by_handle, "fanotify": open_by_fanotify, "bind mount": open_in_bind_mount,
    "detached tree": open_in_detached_tree, "chroot": open_in_changed_root,
    "detached tree in a namespace": in_user_namespace(open_in_detached_tree),
    "chroot in a namespace": in_user_namespace(open_in_changed_root),
}


@as_root
@pytest.mark.parametrize("door", READ_DOORS.values(), ids=READ_DOORS)
@each_plan()
def test_no_other_view_shows_a_secret(box, plan, door):
    file = box.write(f"{plan.secret}/file", "secret")
    bare = Caller(box)
    assert bare.read(unconfined(door(bare, file))) == b"secret"
    bare.close()
    assert door(plan.caller(box), file) < 0


@as_root
@pytest.mark.parametrize("kind", [stat.S_IFCHR, stat.S_IFBLK], ids=["character", "block"])
@each_plan(among=WRITING_PLANS)
def test_root_cannot_make_a_device_node(box, plan, kind):
    number = os.makedev(60, 0)  # set aside for experiments, and never opened here
    unconfined(Caller(box)("mknodat", AT_FDCWD, "bare", kind | 0o600, number))
    assert plan.caller(box)("mknodat", AT_FDCWD, "confined", kind | 0o600, number) < 0
    assert box.path("bare").exists() and not box.path("confined").exists()


@pytest.mark.parametrize("flags", [os.O_RDONLY, os.O_WRONLY], ids=["reader", "writer"])
@each_plan(quick=PLANS)
def test_an_inherited_descriptor_gives_no_more_than_it_has(box, plan, flags):
    file = box.write(f"{plan.vault if flags == os.O_RDONLY else plan.secret}/file", "content")
    fd = os.open(file, flags)
    try:
        bare = Caller(box, pass_fds=[fd])
        confined = Caller(box, plan.policy, [*plan.options, "--inherit", fd], pass_fds=[fd])
    finally:
        os.close(fd)
    for name in (f"/proc/self/fd/{fd}", f"/dev/fd/{fd}", file):
        for more in (os.O_RDWR, flags ^ os.O_WRONLY):
            assert bare.open(name, more) >= 0
            assert confined.open(name, more) == -errno.EACCES
    if flags == os.O_RDONLY:
        assert confined.open(f"/dev/fd/{fd}", os.O_TRUNC) == -errno.EACCES
        assert confined("fchmod", fd, 0o600) == -errno.EACCES
    assert file.read_text() == "content"


@each_plan()
def test_a_descriptor_for_neither_reading_nor_writing_cannot_be_upgraded(box, plan):
    files = box.write(f"{plan.secret}/file"), box.write(f"{plan.vault}/file")
    for caller, opens in ((Caller(box), True), (plan.caller(box), False)):
        for file, flags in zip(files, (os.O_RDONLY, os.O_WRONLY)):
            for weak in (os.O_PATH, os.O_ACCMODE):
                fd = caller.open(file, weak)
                assert (caller.open(f"/proc/self/fd/{fd}", flags) >= 0) == opens


@each_plan(quick=("hole", "unsupervised"))
def test_a_secret_cannot_be_opened_for_ioctls_alone(box, plan):
    file = box.write(f"{plan.secret}/file")
    unconfined(Caller(box).open(file, os.O_ACCMODE))
    assert plan.caller(box).open(file, os.O_ACCMODE) == -errno.EACCES


@pytest.mark.parametrize("denied", [["/dev/zero"], ["/dev/zero", "/**/*.pem"]],
                         ids=["carved", "supervised"])
def test_a_device_that_can_be_written_stays_unreadable(user_box, denied):
    caller, set_dumpable = Caller(user_box, filesystem(W, denyRead=denied)), 4
    caller.ok("write", caller.open("/dev/zero", os.O_WRONLY), b"x", 1)
    assert caller.open("/dev/zero", os.O_RDWR) == -errno.EACCES
    caller.ok("prctl", set_dumpable, 0)
    assert caller.open("/dev/zero", os.O_RDWR) == -errno.EACCES


def test_a_memfd_that_was_inherited_for_reading_keeps_its_mode(box):
    with open(os.memfd_create("m")) as made, open(f"/proc/self/fd/{made.fileno()}") as reader:
        fd = reader.fileno()
        confined = Caller(box, W, ["--inherit", fd], pass_fds=[fd])
        assert confined("fchmod", fd, 0o600) == -errno.EACCES
        unconfined(Caller(box, pass_fds=[fd])("fchmod", fd, 0o600))


@as_root
@pytest.mark.parametrize("traps", ["writes", "all"])
def test_root_reads_only_the_raw_disk_that_is_named(box, traps):
    """In a /dev of the test's own, where the disks are other names for the zero device."""
    cover = ["unshare", "-m", "sh", "-ec", """mount -nt tmpfs mock /dev; mknod /dev/null c 1 3
        for name in mtd0 mtd1 other; do mknod /dev/$name c 1 5; done; exec "$@" """, "sh"]
    if box.bare(*cover, "true").status:
        pytest.skip("cannot make a mount namespace with devices")
    read = "sh", "-c", "cd /dev; for name in mtd0 mtd1 other; do true <$name && echo $name; done"
    policy = filesystem(W, denyRead=["~/secret"], allowRead=["/dev/mtd0"])
    assert box.bare(*cover, *read).stdout.split() == ["mtd0", "mtd1", "other"]
    confined = box.bare(*cover, *box.launcher(policy, ["--traps", traps]), *read)
    assert confined.stdout.split() == ["mtd0", "other"]


@each_plan(among=WRITING_PLANS)
def test_the_attached_policy_cannot_be_set_or_removed(box, plan):
    tool, key = box.write("tool"), "user.landstrip.policy"
    os.setxattr(tool, key, b"{}")
    for caller, works in ((plan.caller(box), False), (Caller(box), True)):
        fd = caller.open(tool, os.O_RDWR)
        for call in (("setxattr", tool, key, b"[]", 2, 0), ("lsetxattr", tool, key, b"[]", 2, 0),
                     ("fsetxattr", fd, key, b"[]", 2, 0), ("fremovexattr", fd, key)):
            assert (caller(*call) == 0) == works
        assert works or caller("setxattrat", AT_FDCWD, tool, 0, key, Struct("QII", b"[]", 2, 0), 16)
        assert works or os.getxattr(tool, key) == b"{}"
        caller.ok("fsetxattr", fd, "user.other", b"v", 1, 0)


@each_plan()
def test_a_core_dump_is_not_written_where_writes_are_denied(box, plan):
    def dump(caller):
        caller.ok("chdir", vault)
        caller("prlimit64", 0, resource.RLIMIT_CORE, struct.pack("2Q", 1 << 20, 1 << 20), 0)
        with pytest.raises(EOFError):
            caller("kill", caller.pid, signal.SIGABRT)
        return os.listdir(vault)

    with open("/proc/sys/kernel/core_pattern") as pattern:
        if set(pattern.read()) & set("|/@"):
            pytest.skip("core dumps do not go to the working directory here")
    vault = box.mkdir(plan.vault)
    assert not dump(plan.caller(box))
    if not dump(Caller(box)):
        pytest.skip("no core is dumped unconfined either")


def proc_file(name, flags=os.O_RDONLY):
    def door(caller, pid):
        return caller.open(f"/proc/{pid}/" + name.format(pid=pid, work=caller.box.work), flags)
    return door


def pinned_proc_file(caller, pid):
    fd = caller.open(f"/proc/{pid}/environ", os.O_PATH)
    return caller.open(f"/proc/self/fd/{fd}", os.O_RDONLY)


def from_proc_folder(caller, pid):
    caller.ok("chdir", f"/proc/{pid}")
    return caller.open("environ", os.O_RDONLY)


def copy_memory(call):
    def door(caller, pid):
        caller_data = 0x10000000 + 0x8000  # mapped in every caller, and unused
        return caller(call, pid, Struct("QQ", bytes(8), 8), 1, Struct("QQ", caller_data, 8), 1, 0)
    return door


def by_pidfd(call, *arguments):
    return lambda caller, pid: caller(call, caller("pidfd_open", pid, 0), *arguments)


QUEUED = struct.pack("3i116x", signal.SIGUSR2, 0, -1)
PROCESS_DOORS = {
    "kill": lambda c, pid: c("kill", pid, signal.SIGUSR2),
    "tkill": lambda c, pid: c("tkill", pid, signal.SIGUSR2),
    "tgkill": lambda c, pid: c("tgkill", pid, pid, signal.SIGUSR2),
    "rt_sigqueueinfo": lambda c, pid: c("rt_sigqueueinfo", pid, signal.SIGUSR2, QUEUED),
    "pidfd_send_signal": by_pidfd("pidfd_send_signal", signal.SIGUSR2, 0, 0),
    "pidfd_getfd": by_pidfd("pidfd_getfd", 0, 0),
    "ptrace": lambda c, pid: c("ptrace", PTRACE_SEIZE, pid, 0, 0),
    "process_vm_readv": copy_memory("process_vm_readv"),
    "process_vm_writev": copy_memory("process_vm_writev"),
    "prlimit": lambda c, pid: c("prlimit64", pid, resource.RLIMIT_CORE, bytes(16), 0),
    "environ": proc_file("environ"), "task/environ": proc_file("task/{pid}/environ"),
    "pinned environ": pinned_proc_file, "relative environ": from_proc_folder,
    "mem": proc_file("mem"), "mem for writing": proc_file("mem", os.O_RDWR),
    "maps": proc_file("maps"), "fd": proc_file("fd/3"), "fd for writing": proc_file("fd/3", 1),
    "cwd": proc_file("cwd/file"), "root": proc_file("root{work}/file"),
    "oom_score_adj": proc_file("oom_score_adj", os.O_WRONLY),
}


def reachable_outsider(box):
    box.write("file")
    outsider = Caller(box)
    assert outsider.open("file", os.O_RDWR) == 3
    outsider("prctl", 0x59616D61, -1)  # PR_SET_PTRACER_ANY, or Yama would do the sandbox's job
    return outsider


@pytest.mark.parametrize("name", PROCESS_DOORS)
@each_plan(among=["hole", "carved-all", "unsupervised"])
def test_a_process_outside_is_out_of_reach(user_box, plan, name):
    outsider = reachable_outsider(user_box)
    confined, bare = plan.caller(user_box), Caller(user_box)
    results = [PROCESS_DOORS[name](caller, outsider.pid) for caller in (confined, bare)]
    for caller in (confined, bare):
        caller.close()  # first, since a process that is traced cannot be waited for
    assert results[0] < 0 <= unconfined(results[1])


@each_plan(among=WRITING_PLANS)
def test_the_supervisor_is_out_of_reach(user_box, plan):
    user_box.write("file")
    confined = plan.caller(user_box)
    ours = {confined("getppid"), confined.process.pid} - {confined.pid, os.getpid()}
    assert ours
    for pid in ours:
        doors = {name: door for name, door in PROCESS_DOORS.items()
                 if not ("kill" in name or "sig" in name)}
        for name, door in doors.items():
            assert door(confined, pid) < 0, name
            confined.ok("chdir", user_box.work)
        for fd in range(32):
            assert confined.open(f"/proc/{pid}/fd/{fd}", os.O_RDONLY | os.O_NONBLOCK) < 0
    assert [confined("kill", pid, 0) for pid in ours] == [-errno.EPERM] * len(ours)


@pytest.mark.parametrize("name", ["environ", "maps", "cwd", "fd", "kill"])
@each_plan()
def test_a_process_inside_stays_in_reach(user_box, plan, name):
    user_box.write("file")
    confined = plan.caller(user_box)
    assert confined.open("file", os.O_RDONLY) == 3
    child, _ = confined.begin("ppoll", 0, 0, 0, 0, 8)
    assert outcome(min(PROCESS_DOORS[name](confined, child), 0)) == 0


def test_a_policy_that_opens_proc_does_not_open_other_processes(user_box):
    outsider = reachable_outsider(user_box)
    policy = filesystem(allowWrite=[".", "/proc"], denyWrite=["/proc/**/nothing"])
    door = PROCESS_DOORS["mem for writing"]
    assert door(Caller(user_box, policy), outsider.pid) < 0
    unconfined(door(Caller(user_box), outsider.pid))


TYPIST = """
import fcntl, os, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
os.execv(os.sys.argv[1], os.sys.argv[1:])
"""


@pytest.mark.parametrize("high_bits", [0, 1 << 40])
@each_plan()
def test_nothing_can_be_typed_into_the_terminal(box, plan, high_bits):
    def types(launcher):
        master, terminal = os.openpty()
        script = ("import ctypes as c; print(c.CDLL(None).ioctl(0, "
                  f"c.c_ulong({termios.TIOCSTI | high_bits}), b'x'))")
        try:
            result = box.bare(PYTHON, "-ISc", TYPIST, *launcher, PYTHON, "-ISc", script,
                              stdin=terminal)
        finally:
            os.close(master)
            os.close(terminal)
        return result.ok().stdout == "0\n"

    if not types([]):
        pytest.skip("TIOCSTI is switched off here")
    assert not types(box.launcher(plan.policy, plan.options))


@pytest.mark.parametrize("policy", [network(W, allowNetwork=True), network(allowNetwork=True)],
                         ids=["supervised", "unsupervised"])
def test_binding_a_socket_makes_no_file_where_writes_are_denied(box, policy):
    def bind(caller, name):
        address = struct.pack("H", 1) + os.fsencode(box.path(name))
        return caller("bind", caller("socket", 1, 1, 0), address, len(address))

    before = snapshot(box.out)
    assert bind(Caller(box, policy, ["--traps", "none"]), "$OUT/socket") == -errno.EACCES
    assert snapshot(box.out) == before
    assert bind(Caller(box), "$OUT/socket") == 0


def test_a_filter_of_the_commands_own_cannot_take_over(box):
    """A newer filter's listener would answer first, and could let any call go on."""
    allow_all = Struct("HQ", 1, struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
    set_filter, new_listener, no_new_privs = 1, 8, 38
    bare = Caller(box)
    bare.ok("prctl", no_new_privs, 1)
    unconfined(bare("seccomp", set_filter, new_listener, allow_all))
    confined = PLANS["hole"].caller(box)
    assert confined("seccomp", set_filter, new_listener, allow_all) < 0
    confined.ok("seccomp", set_filter, 0, allow_all)
    supervisor = confined("getppid")
    assert supervisor != os.getpid()
    os.kill(supervisor, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{supervisor}/fd/0"), "the supervisor's end")
    try:
        assert confined("seccomp", set_filter, new_listener, allow_all) < 0
    except (EOFError, BrokenPipeError):
        pass  # it ended with its supervisor
