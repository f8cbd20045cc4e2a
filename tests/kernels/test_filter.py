"""Both architectures' filters, judged against numbers that did not come from libseccomp."""

import errno
import itertools
import os
import re
import signal
import socket
import struct
import subprocess

import pytest

from harness import BUILD, SOURCE, missing
from kernels.bpf import decode, evaluate, syscall_numbers

ALLOW, ERRNO, TRACE = 0x7FFF0000, 0x00050000, 0x7FF00000
LAST_REVIEWED = 469
HIGH_HALF = 0xFFFFFFFF << 32
O_WRONLY, O_RDWR, O_CREAT, O_TRUNC, O_CLOEXEC, O_PATH = 1, 2, 0o100, 0o1000, 0o2000000, 0o10000000
O_DIRECTORY = {"x86_64": 0o200000, "aarch64": 0o40000}
O_DIRECT = {"x86_64": 0o40000, "aarch64": 0o200000}
O_NOFOLLOW, O_NOCTTY = {"x86_64": 0o400000, "aarch64": 0o100000}, 0o400
O_NONBLOCK = 0o4000
CLONE_FILES, CLONE_THREAD = 0x400, 0x10000
CLONE_NEWUSER, MSG_FASTOPEN = 0x10000000, 0x20000000

# With every argument zero. Whatever is not here is allowed.
O_EXCL, AT_FDCWD = 0o200, -100
FATES = {
    "READ_FILE": "open openat",
    "WRITE_OPEN": "creat",
    "TRUNCATE": "truncate", "ACCESS": "access faccessat", "STATX": "statx",
    "OPENAT2": "openat2", "WATCH": "fallocate",
    "NAMES": "mknod mknodat link linkat unlink unlinkat rmdir rename renameat renameat2 "
             "mkdir mkdirat symlink symlinkat",
    "METADATA": "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes "
                "futimesat utimensat file_setattr",
    "XATTRS": "setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr "
              "removexattrat",
    "READ_XATTRS": "getxattrat",
    "SIGNAL": "kill rt_sigqueueinfo pidfd_send_signal",
    "SIGNAL_OTHER": "tkill tgkill rt_tgsigqueueinfo", "SCHEDULE": "ioprio_set",
    "IPC": "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl",
    "QUEUE": "mq_open mq_unlink",
    "KEYRING": "add_key request_key keyctl",
    "CHROOT": "chroot", "CONNECT": "connect", "BIND": "bind", "LISTEN": "listen",
    "SEND": "sendmsg sendmmsg", "PEER_NAME": "getpeername recvmsg",
    "SOCKET_OTHER": "socket socketpair",
    "NESTED_LANDLOCK": "landlock_create_ruleset landlock_add_rule landlock_restrict_self",
    "ENOSYS": "clone3 io_uring_setup io_uring_enter io_uring_register",
    "EPERM": "open_by_handle_at uselib setns mount umount2 pivot_root open_tree open_tree_attr "
             "move_mount fsopen fsconfig fsmount fspick mount_setattr",
}


def template(architecture):
    return subprocess.check_output([BUILD / "targets/linux/filter-gen", architecture, "raw"])


class Filter:
    def __init__(self, architecture):
        self.architecture = architecture
        self.numbers = syscall_numbers(architecture) or missing(f"asm/unistd.h of {architecture}")
        self.program = decode(template(architecture))
        header = (SOURCE / "targets/linux/calls.h").read_text()
        groups = re.findall(r"^\tGROUP_(\w+),", header, re.M)
        self.fates = {ALLOW: "ALLOW", **{TRACE | i: name for i, name in enumerate(groups)},
                      **{ERRNO | number: name for number, name in errno.errorcode.items()}}

    def __call__(self, call, *arguments, caller=None):
        number = self.numbers.get(call, call)
        return self.fates[evaluate(self.program, caller or self.architecture, number, arguments)]


@pytest.fixture(scope="module", params=["x86_64", "aarch64"])
def fate(request):
    if not (BUILD / "targets/linux/filter-gen").exists():
        pytest.skip("needs a Linux build")
    return Filter(request.param)


def test_every_number(fate):
    expected = {fate.numbers[name]: group for group, names in FATES.items()
                for name in names.split() if name in fate.numbers}
    for number in range(LAST_REVIEWED + 1):
        assert fate(number) == expected.get(number, "ALLOW"), number
    for number in (*range(LAST_REVIEWED + 1, 1024), 0xFFFFFFFF):
        assert fate(number) == "ENOSYS", number


def test_foreign_calling_conventions(fate):
    x32 = 0x40000000
    for number in range(LAST_REVIEWED + 1):
        assert fate(number | x32) == "ENOSYS"
        for caller in {"x86_64", "aarch64", "i386", "arm"} - {fate.architecture}:
            assert fate(number, caller=caller) == "ENOSYS"


def group_of_open(flags, directory, no_follow):
    if flags & O_PATH:
        return "ALLOW"
    if flags & 3 in (O_WRONLY, O_RDWR):
        return "WRITE_OPEN"
    if flags & 3 == 3:
        return "IOCTL_OPEN"
    if flags & O_TRUNC:
        return "TRUNCATE"
    if flags & O_CREAT:
        return "WRITE_OPEN"
    if flags & directory:
        return "READ_FOLDER"
    as_shm_open = flags & no_follow and flags & O_CLOEXEC and not flags & O_NOCTTY
    as_stty = flags & O_NONBLOCK and not flags & (no_follow | O_CLOEXEC)
    return "READ_SHARED" if as_shm_open or as_stty else "READ_FILE"


def test_removal_is_mediated_from_any_folder(fate):
    for folder in (AT_FDCWD % 2**32, AT_FDCWD % 2**64, 3, 3 | 1 << 63):
        assert fate("unlinkat", folder) == "NAMES"


def test_every_mix_of_open_flags(fate):
    directory, no_follow = O_DIRECTORY[fate.architecture], O_NOFOLLOW[fate.architecture]
    bits = [O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_PATH, O_CLOEXEC, directory,
            O_DIRECT[fate.architecture], no_follow, O_NOCTTY, O_NONBLOCK, HIGH_HALF]
    for chosen in itertools.product(*((0, bit) for bit in bits)):
        flags = sum(chosen)
        fates = {fate("openat", 0, 0, flags)}
        if "open" in fate.numbers:
            fates.add(fate("open", 0, flags))
        assert fates == {group_of_open(flags, directory, no_follow)}, oct(flags)


def group_of_socket(family, kind, protocol):
    if family == socket.AF_UNIX and kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
        return "SOCKET_UNIX"
    if family == socket.AF_UNIX and kind == socket.SOCK_DGRAM:
        return "SOCKET_UNIX_DATAGRAM"
    if family == socket.AF_NETLINK:
        return "SOCKET_NETLINK" if protocol else "SOCKET_ROUTE"
    if family in (socket.AF_INET, socket.AF_INET6):
        if kind == socket.SOCK_STREAM and protocol in (0, socket.IPPROTO_TCP):
            return "SOCKET_TCP"
        if kind == socket.SOCK_DGRAM and protocol in (0, socket.IPPROTO_UDP):
            return "SOCKET_UDP"
    return "SOCKET_OTHER"


def test_every_kind_of_socket(fate):
    icmp, sctp, udplite, smc, mptcp = 1, 132, 136, 256, 262
    protocols = (0, icmp, socket.IPPROTO_TCP, socket.IPPROTO_UDP, sctp, udplite, smc, mptcp)
    for family, kind, protocol in itertools.product(range(48), range(12), protocols):
        expected = group_of_socket(family, kind, protocol)
        assert fate("socket", family, kind, protocol) == expected, (family, kind, protocol)
        assert fate("socket", family | HIGH_HALF, kind | O_CLOEXEC, protocol) == expected


@pytest.mark.parametrize("call, expected", [
    (("socketpair", socket.AF_UNIX, socket.SOCK_STREAM | O_CLOEXEC), "ALLOW"),
    (("socketpair", socket.AF_UNIX, socket.SOCK_DGRAM), "DATAGRAM_PAIR"),
    (("rt_sigaction", signal.SIGCHLD, 0x1000), "CHILD_HANDLER"),
    (("rt_sigaction", signal.SIGCHLD | HIGH_HALF, 1 << 32), "CHILD_HANDLER"),
    (("rt_sigaction", signal.SIGCHLD, 0, 0x1000), "ALLOW"),
    (("rt_sigaction", signal.SIGALRM, 0x1000), "ALLOW"),
    (("sigaltstack", 0x1000), "CHILD_HANDLER"),
    (("sigaltstack", 0, 0x1000), "ALLOW"),
    (("sendto", 3, 0, 0, 0, 0), "ALLOW"),
    (("sendto", 3, 0, 0, 0, 0x1000), "SEND"),
    (("sendto", 3, 0, 0, 0, 1 << 32), "SEND"),
    (("sendto", 3, 0, 0, MSG_FASTOPEN, 0x1000), "DETOUR"),
    (("sendmsg", 3, 0, MSG_FASTOPEN), "DETOUR"),
    (("sendmmsg", 3, 0, 1, MSG_FASTOPEN), "DETOUR"),
    *(((call, 3, 0x1000, 0x1000, 1 << 32), "READ_XATTRS")
      for call in ("getxattr", "lgetxattr", "fgetxattr")),
    (("ioctl", 0, 0x5401), "ALLOW"),  # TCGETS
    (("ioctl", 0, 0x5412), "EPERM"),  # TIOCSTI
    (("ioctl", 0, 0x5412 | HIGH_HALF), "EPERM"),
    (("ioctl", 0, 0x5441), "PTY_PEER"),
    (("ioctl", 0, 0x40086602), "METADATA"),  # FS_IOC_SETFLAGS
    (("ioctl", 0, 0x401C5820), "METADATA"),  # FS_IOC_FSSETXATTR
    (("ioctl", 0, 0x6609), "EPERM"),  # EXT4_IOC_MIGRATE
    (("ioctl", 0, 0xC0C89425), "EPERM"),  # BTRFS_IOC_SET_RECEIVED_SUBVOL
    (("ioctl", 0, 0x8008F512), "EPERM"),  # F2FS_IOC_RELEASE_COMPRESS_BLOCKS
    (("setsockopt", 3, socket.IPPROTO_IPV6, socket.IPV6_V6ONLY), "ALLOW"),
    (("setsockopt", 3, socket.IPPROTO_IPV6, 1), "DETOUR"),  # IPV6_ADDRFORM
    (("request_key", 0x1000, 0x1000, 0), "KEYRING"),
    (("request_key", 0x1000, 0x1000, 1 << 32), "KEY_UPCALL"),
    (("tgkill", 7, 7, signal.SIGURG), "ALLOW"),
    (("tgkill", 7, signal.SIGURG, signal.SIGKILL), "SIGNAL_OTHER"),
    (("fcntl", 3, 8 | HIGH_HALF, 7), "SIGNAL_OTHER"),  # F_SETOWN
    (("fcntl", 3, 15, 0x1000), "SIGNAL_OTHER"),  # F_SETOWN_EX
    (("fcntl", 3, 4, os.O_ASYNC | os.O_NONBLOCK), "SIGNAL_OTHER"),  # F_SETFL
    (("fcntl", 3, 4, os.O_NONBLOCK), "ALLOW"),
    (("ioctl", 3, 0x5452), "SIGNAL_OTHER"),  # FIOASYNC
    (("ioctl", 3, 0x8901), "SIGNAL_OTHER"),  # FIOSETOWN
    (("ioctl", 3, 0x8902), "SIGNAL_OTHER"),  # SIOCSPGRP
    (("setpriority", os.PRIO_PROCESS, 7), "SCHEDULE"),
    (("setpriority", os.PRIO_PGRP, 0), "SCHEDULE"),
    (("setpriority", os.PRIO_USER, 0), "SCHEDULE"),
    (("ioprio_set", 1, 0), "ALLOW"),
    (("ioprio_set", 1, 7), "SCHEDULE"),
    (("ioprio_set", 3, 0), "SCHEDULE"),
    *(((f"sched_set{what}", 7), "SCHEDULE") for what in ("param", "scheduler", "affinity", "attr")),
    (("getsockopt", 3, 1, 17), "PEER_PROCESS"),
    (("getsockopt", 3, 1, 77), "PEER_PROCESS"),
    (("getsockopt", 3, 6, 17), "ALLOW"),
    (("getsockopt", 3, 1, socket.SO_ERROR), "ALLOW"),
    (("inotify_add_watch", 3, 0, 0xFFF), "WATCH"),
    (("inotify_add_watch", 3, 0, 0xBFF), "ALLOW"),
    (("inotify_add_watch", 3, 0, 0x1000FFF), "ALLOW"),
    (("prctl", 4, 0), "UNDUMPABLE"),
    (("prctl", 4, 1), "ALLOW"),
    (("prlimit64", 0, 7, 0x1000), "ALLOW"),
    (("prlimit64", 42, 7, 0), "ALLOW"),
    (("prlimit64", 42, 7, 0x1000), "LIMITS"),
    (("clone", 17), "ALLOW"),
    (("clone", CLONE_FILES | CLONE_THREAD), "ALLOW"),
    (("clone", CLONE_FILES), "SHARED_TABLE"),
    (("clone", CLONE_FILES | HIGH_HALF), "SHARED_TABLE"),
    (("clone", 17 | CLONE_NEWUSER), "USER_NAMESPACE"),
    (("unshare", CLONE_NEWUSER), "USER_NAMESPACE"),
    (("seccomp", 1, 0), "ALLOW"),
    (("seccomp", 1, 8), "NESTED_LISTENER"),
], ids=lambda value: value if isinstance(value, str) else value[0])
def test_calls_that_are_told_apart_by_arguments(fate, call, expected):
    assert fate(*call) == expected


def proof_of(architecture, program):
    raw = b"".join(struct.pack("<HBBI", *instruction) for instruction in program)
    return subprocess.run([BUILD / "targets/linux/filter-gen", architecture, "check"], input=raw,
                          capture_output=True)


@pytest.mark.parametrize("code, constant, wrong", [
    (0x15, 0x5412, 0x80005412),  # the ioctl that is refused, by one high bit
    (0x06, ERRNO | errno.EPERM, ALLOW),
    (0x20, 24, 28),  # the high half of an argument in place of the low
    (0x25, LAST_REVIEWED, LAST_REVIEWED + 1),
    (0x45, CLONE_NEWUSER, CLONE_NEWUSER | 1),
    (0x54, 0xF, 0x7),  # the mask of a socket's type
])
def test_the_proof_of_the_packed_filter_finds_one_wrong_constant(fate, code, constant, wrong):
    program = list(struct.iter_unpack("<HBBI", template(fate.architecture)))
    assert proof_of(fate.architecture, program).returncode == 0
    at = [(step[0], step[3]) for step in program].index((code, constant))
    program[at] = (*program[at][:3], wrong)
    refused = proof_of(fate.architecture, program)
    assert refused.returncode == 1 and b"not equivalent" in refused.stderr


def test_the_programs_hold_the_filter_that_was_judged(box):
    artifact = box.out / "artifact"
    box.cli("policy", "compile", "-o", artifact).ok()
    assert template(os.uname().machine) in artifact.read_bytes()


@pytest.mark.heavy
def test_the_aarch64_build_compiles_artifacts_for_aarch64(box):
    folder = os.environ.get("LANDSTRIP_AARCH64") or missing("the build in LANDSTRIP_AARCH64")
    artifact = box.out / "artifact"
    box.bare("qemu-aarch64", f"{folder}/landstrip", "policy", "compile", "-o", artifact).ok()
    assert template("aarch64") in artifact.read_bytes()
    result = box.cli("run", "--artifact", artifact, "--", "echo", "ran")
    assert (result.stdout, result.trap["code"]) == ("", "ARTIFACT_INVALID")
    # The emulator offers neither Landlock nor seccomp.
    result = box.bare("qemu-aarch64", f"{folder}/landstrip-exec", artifact, "--", "echo", "ran")
    assert (result.stdout, result.trap["code"]) == ("", "SANDBOX_SETUP_FAILED")


def test_only_a_resolvers_kind_of_receive_can_reach_the_supervisor(fate):
    address = 0x1000
    assert fate("recvfrom", 3, 0, 0, 0, address) == "PEER_NAME"
    assert fate("recvfrom", 3, 0, 0, socket.MSG_DONTWAIT, address) == "ALLOW"
    assert fate("recvmsg", 3, 0, socket.MSG_DONTWAIT) == "ALLOW"
