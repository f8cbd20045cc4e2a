"""openat2 under the supervisor, against the bare kernel."""

import errno
import itertools
import os
import struct

import pytest

from evidence.caller import AT_FDCWD, Caller, outcome
from evidence.plans import WRITING_PLANS, each_plan
from harness import W, filesystem, landlock_abi

NO_XDEV, NO_MAGICLINKS, NO_SYMLINKS, BENEATH, IN_ROOT, CACHED = (1 << bit for bit in range(6))
FLAGS = [os.O_RDONLY, os.O_RDONLY | os.O_NOFOLLOW, os.O_PATH | os.O_DIRECTORY,
         os.O_WRONLY | os.O_CREAT, os.O_WRONLY | os.O_CREAT | os.O_EXCL]
BOUNDS = [0, NO_XDEV, NO_MAGICLINKS, NO_SYMLINKS, BENEATH, IN_ROOT, BENEATH | NO_XDEV,
          IN_ROOT | NO_XDEV, IN_ROOT | NO_MAGICLINKS, BENEATH | NO_SYMLINKS]
NAMES = ["", ".", "..", "../", "f", "f/", "f/x", "d/..", "d/../..", "d/./../f", "d//g", "../work/f",
         "near", "near/", "down/g", "down/../f", "d/up", "d/up/f", "d/top/.", "d/top/..", "far",
         "d/../far", "loop", "missing/x", "/", "$WORK/f", "$WORK/far", "/proc/self/cwd/f",
         "/proc/self/fd/9/f", "/proc/self/fd/9"]


def how(flags, bounds=0, mode=0):
    return struct.pack("3Q", flags, mode, bounds)


def openat2(caller, folder, name, flags, bounds=0):
    return caller("openat2", folder, name, how(flags, bounds, 0o644 * bool(flags & os.O_CREAT)), 24)


def plant(box):
    box.write("f")
    box.write("d/g")
    for name, target in {"near": "f", "down": "d", "d/up": "..", "d/top": "/", "loop": "loop",
                         "far": box.path("f")}.items():
        box.path(name).symlink_to(target)


def where(caller, box, folder, name, flags, bounds):
    """The errno, or the path that was opened."""
    fd = openat2(caller, folder, box.expand(name), flags, bounds)
    if fd < 0:
        return outcome(fd)
    size = caller.ok("readlinkat", AT_FDCWD, f"/proc/self/fd/{fd}", bytes(256), 256)
    path = caller.data[-256:][:size].decode()
    caller.ok("close", fd)
    return path.replace(str(box.root), "").replace(f"/{caller.pid}", "/PID")


def settled(*arguments):
    """The kernel gives EAGAIN for a scoped ".." whenever anybody on the machine renames."""
    return next(found for found in iter(lambda: where(*arguments), None) if found != "EAGAIN")


@pytest.mark.parametrize("policy", [W, filesystem(W, denyRead=["**/secret"])], ids=["W", "glob"])
def test_every_bound_gives_the_kernels_answer(make_box, user, policy):
    answers = []
    for rules in (None, policy):
        box = make_box(user=user)
        plant(box)
        caller = Caller(box, rules)
        caller.ok("dup3", caller.open(".", os.O_PATH), 9, 0)
        cases = list(itertools.product([AT_FDCWD], NAMES, FLAGS, BOUNDS))
        # Under any other bound, these would be made in the real root folder.
        cases += itertools.product([AT_FDCWD], ["d/top/f", "d/top/../f"], FLAGS,
                                   [BENEATH, IN_ROOT, IN_ROOT | NO_XDEV])
        caller.ok("dup3", caller.open("/proc", os.O_PATH), 10, 0)
        cases += itertools.product([10], ["self", "self/fd/9", "self/cwd/f", "..", "../proc"],
                                   FLAGS[2:3], BOUNDS)
        caller.ok("dup3", caller.open("/", os.O_PATH), 11, 0)
        cases += itertools.product([11], ["proc", "proc/", "proc/..", "..", "/proc/version"],
                                   [FLAGS[0], FLAGS[2], FLAGS[4]], BOUNDS)
        cases += itertools.product([77], ["f", "$WORK/f"], FLAGS[:1], BOUNDS)
        answers.append({case: settled(caller, box, *case) for case in cases})
    bare, confined = answers
    assert {"EXDEV", "ELOOP", "EEXIST", "EBADF", "/work/f"} <= set(bare.values())
    assert {case: (bare[case], got) for case, got in confined.items() if got != bare[case]} == {}


def test_bad_arguments_fail_in_the_kernels_order(box):
    box.write("f")
    good = how(os.O_RDONLY)
    arguments = [(good, 23), (good, 1 << 20), (good + bytes(8), 32), (good + b"\1" * 8, 32),
                 (8, 24), (8, 0), (how(1 << 40), 24), (how(0, 1 << 20), 24), (how(0, 0, 1), 24),
                 (how(0, BENEATH | IN_ROOT), 24), (how(os.O_PATH | os.O_RDWR), 24),
                 (how(os.O_CREAT, mode=1 << 20), 24), (how(os.O_CREAT, CACHED), 24),
                 (how(os.O_TMPFILE), 24)]
    calls = [("openat2", AT_FDCWD, name, *rest) for name in ("f", 8, "") for rest in arguments]
    bare, confined = Caller(box), Caller(box, W)
    assert [outcome(confined(*call)) for call in calls] == [outcome(bare(*call)) for call in calls]


@each_plan(among=WRITING_PLANS)
def test_no_flags_or_root_get_round_a_denial(box, plan):
    vault = box.write(f"{plan.vault}/file", "content")
    secret = box.write(f"{plan.secret}/file", "content")
    caller = plan.caller(box)
    for file, all_flags in ((vault, [os.O_WRONLY, os.O_TRUNC, 3]), (secret, [os.O_RDONLY, 3])):
        folder = caller.open(file.parent, os.O_PATH)
        for flags in all_flags:
            assert openat2(caller, AT_FDCWD, file, flags) == -errno.EACCES
            assert openat2(caller, folder, "/../file", flags, IN_ROOT) == -errno.EACCES
    assert vault.read_text() == "content"
    assert caller.read(openat2(caller, AT_FDCWD, vault, os.O_RDONLY)) == b"content"


@each_plan(among=WRITING_PLANS)
def test_what_stands_in_for_o_path_reads_nothing_hidden(box, plan):
    secret = box.write(f"{plan.secret}/file", "content")
    box.mkdir("d")
    box.path("link").symlink_to("d")
    caller = plan.caller(box)
    for name in (secret, secret.parent, "link"):
        assert openat2(caller, AT_FDCWD, name, os.O_PATH | os.O_NOFOLLOW) == -errno.ENOSYS
    # As GNU tar does.
    folder = openat2(caller, AT_FDCWD, "d", os.O_PATH | os.O_DIRECTORY, BENEATH)
    caller.ok("mkdirat", folder, "e", 0o755)
    assert box.path("d/e").is_dir()


def test_it_is_absent_with_no_supervisor(box):
    if landlock_abi(box.abi) < 10:
        pytest.skip("before Landlock ABI 10 every run has a supervisor")
    file = box.write("file", "content")
    caller = Caller(box, {}, ["--traps", "none"])
    assert openat2(caller, AT_FDCWD, file, os.O_TRUNC) == -errno.ENOSYS
    assert file.read_text() == "content"


SWAPPER = """
import ctypes, os, sys, threading
libc, how = ctypes.CDLL(None), (ctypes.c_uint64 * 3)()
name = ctypes.create_string_buffer(4096)
def swap():
    while True:
        for path, flags in (("d", os.O_PATH), (sys.argv[1], 3), (sys.argv[1], os.O_RDONLY)):
            name.value, how[0] = path.encode(), flags
sys.setswitchinterval(1e-5)
threading.Thread(target=swap, daemon=True).start()
seen = set()
for _ in range(3000):
    fd = libc.syscall(437, -100, name, how, ctypes.c_size_t(24))
    seen.add(fd >= 0 and os.path.basename(os.readlink(f"/proc/self/fd/{fd}")))
    fd < 0 or os.close(fd)
print(*seen)
"""


@each_plan(among=WRITING_PLANS)
def test_flags_and_paths_swapped_after_the_check_open_nothing_hidden(box, plan):
    box.mkdir("d")
    secret = box.write(f"{plan.secret}/hidden")
    seen = box.python(plan.policy, SWAPPER, secret, options=plan.options).ok().stdout.split()
    assert "False" in seen and "hidden" not in seen
