"""Allowed calls in corners where a supervisor could easily differ from the kernel."""

import errno
import fcntl
import os
import resource
import signal
import struct
import tempfile

import pytest

from evidence.caller import AT_EMPTY_PATH, AT_FDCWD, AT_REMOVEDIR, RENAME_EXCHANGE, Caller, outcome
from evidence.variants import FILE_ATTR, XATTR_ARGS
from harness import ORDINARY, P, filesystem, wait_until

FILE = 3  # an O_PATH descriptor of "file"
CALLS = [
    ("mkdirat", FILE, ".", 0o755), ("mkdirat", AT_FDCWD, "shut/..", 0o755),
    ("renameat", AT_FDCWD, ".", FILE, "a"), ("renameat", AT_FDCWD, "shut/a", FILE, "."),
    ("renameat", AT_FDCWD, "folder", AT_FDCWD, "folder/file/a"),
    ("renameat2", AT_FDCWD, "folder", AT_FDCWD, "folder/file", RENAME_EXCHANGE),
    ("linkat", AT_FDCWD, "folder", AT_FDCWD, "sealed/a", 0),
    ("openat", AT_FDCWD, "file", os.O_TMPFILE | os.O_TRUNC, 0o644),
    ("openat", AT_FDCWD, "missing", os.O_TMPFILE & ~os.O_DIRECTORY | os.O_WRONLY, 0o644),
    ("openat", FILE, "a/", os.O_CREAT | os.O_WRONLY, 0o644),
    ("openat", FILE, "a/", os.O_CREAT | os.O_EXCL, 0o644),
    ("setxattrat", FILE, "", AT_EMPTY_PATH, "user.a", XATTR_ARGS, 16),
    ("removexattrat", FILE, "", AT_EMPTY_PATH, "user.a"),
    ("file_setattr", FILE, "", FILE_ATTR, 24, AT_EMPTY_PATH),
]


def test_a_call_that_is_wrong_gets_the_kernels_error(make_box):
    box = make_box(user=ORDINARY)
    box.write("file")
    box.write("folder/file")
    box.mkdir("shut").chmod(0o600)
    box.mkdir("sealed").chmod(0o500)
    bare, confined = Caller(box), Caller(box, P)
    assert bare.open("file", os.O_PATH) == confined.open("file", os.O_PATH) == FILE
    for call in CALLS:
        assert outcome(confined(*call)) == outcome(bare(*call)), call
    # This is wrong in two ways, and kernels differ on which they name.
    assert -confined("renameat2", AT_FDCWD, "folder", AT_FDCWD, "folder/file/",
                     RENAME_EXCHANGE) in (errno.EINVAL, errno.ENOTDIR)


def test_nothing_is_made_in_a_removed_folder_and_nothing_is_reported(box):
    box.write("file")
    caller = Caller(box, P)
    fd = caller.open(box.mkdir("$OUT/gone"), os.O_PATH)
    box.path("$OUT/gone").rmdir()
    for call in (("mkdirat", fd, "a", 0o755), ("openat", fd, "a", os.O_CREAT | os.O_WRONLY, 0o644),
                 ("linkat", AT_FDCWD, "file", fd, "a", 0), ("renameat", AT_FDCWD, "file", fd, "a")):
        assert caller(*call) == -errno.ENOENT, call
    assert not caller.close().traps


@pytest.mark.parametrize("place", ["$OUT", "/dev/shm"])
def test_a_write_root_that_is_made_again_stays_writable(box, place):
    with tempfile.TemporaryDirectory(dir=box.path(place)) as scratch:
        root = box.mkdir(f"{scratch}/root")
        caller = Caller(box, filesystem(allowWrite=[str(root)]))
        caller.ok("unlinkat", AT_FDCWD, root, AT_REMOVEDIR)
        caller.ok("mkdirat", AT_FDCWD, root, 0o755)
        assert caller.open(root / "file", os.O_CREAT | os.O_WRONLY) >= 0
        assert caller.open(f"{scratch}/file", os.O_CREAT | os.O_WRONLY) == -errno.EACCES


@pytest.mark.parametrize("policy", [None, P], ids=["bare", "confined"])
def test_no_free_descriptor_leaves_no_file_in_a_retrys_way(box, policy):
    caller = Caller(box, policy)
    caller.ok("prlimit64", 0, resource.RLIMIT_NOFILE, struct.pack("2Q", 3, 3), 0)
    assert caller.open("new", os.O_CREAT | os.O_EXCL | os.O_WRONLY) == -errno.EMFILE
    assert not box.path("new").exists()


@pytest.mark.parametrize("policy", [None, P], ids=["bare", "confined"])
def test_no_free_descriptor_empties_no_file(box, policy):
    box.write("work", "content")
    caller = Caller(box, policy)
    gap, last = caller.open("work", os.O_RDONLY), caller.open("work", os.O_RDONLY)
    caller.ok("prlimit64", 0, resource.RLIMIT_NOFILE, struct.pack("2Q", last + 1, last + 1), 0)
    assert caller.open("work", os.O_TRUNC | os.O_WRONLY) == -errno.EMFILE
    assert box.read("work") == "content"
    caller.ok("close", gap)
    assert caller.open("work", os.O_TRUNC | os.O_WRONLY) == gap
    assert box.read("work") == ""


@pytest.mark.parametrize("call", [("truncate", "leased", 0), ("openat", AT_FDCWD, "leased", 1)],
                         ids=["truncate", "open"])
def test_a_call_that_waits_for_a_lease_holds_up_no_other(box, call):
    box.write("leased", "content")
    holder, confined = Caller(box), Caller(box, P)
    fd = holder.open("leased", os.O_RDONLY)
    holder.ok("fcntl", fd, fcntl.F_SETSIG, signal.SIGUSR2)
    holder.ok("fcntl", fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    _, tag = confined.begin(*call)
    wait_until(lambda: holder("fcntl", fd, fcntl.F_GETLEASE) == fcntl.F_UNLCK, "the call to wait")
    confined.ok("mkdirat", AT_FDCWD, "meanwhile", 0o755)
    assert tag not in confined.finished
    holder.ok("close", fd)
    assert confined.result(tag) >= 0
