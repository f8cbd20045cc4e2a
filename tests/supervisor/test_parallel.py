"""Calls that run at the same time must each end as they would alone."""

import os
import threading

import pytest

from harness import P, W, filesystem

TOGETHER = """
import os, sys

def together(*tasks):
    children = []
    for task in tasks:
        children.append(os.fork())
        if not children[-1]:
            task()
            os._exit(0)
    sys.exit(any([os.waitpid(child, 0)[1] for child in children]))

def attempt(call, *arguments):
    try:
        call(*arguments)
        return True
    except OSError:
        return False
"""

UMASKS = TOGETHER + """
def create(mask):
    os.umask(mask)
    for i in range(150):
        os.close(os.open(f"file-{mask}-{i}", os.O_CREAT | os.O_WRONLY, 0o777))
        os.mkdir(f"folder-{mask}-{i}")
together(*(lambda mask=mask: create(mask) for mask in (0, 0o22, 0o77, 0o27)))
"""


def test_each_caller_creates_with_its_own_umask(user_box):
    user_box.python(P, UMASKS).ok()
    entries = list(user_box.work.iterdir())
    assert len(entries) == 1200
    for entry in entries:
        assert entry.stat().st_mode & 0o777 == 0o777 & ~int(entry.name.split("-")[1]), entry


# A file may move from a/x to b/x, but the folder may not, since b/x/key could then be written.
SWAP_UNDER_RENAME = TOGETHER + """
def swap():
    for _ in range(1500):
        attempt(os.rename, "a/folder", "a/x") and attempt(os.rename, "a/x", "a/folder")
        attempt(os.mknod, "a/x") and attempt(os.unlink, "a/x")

def move():
    for _ in range(3000):
        attempt(os.rename, "a/x", "b/x") and attempt(os.unlink, "b/x")
together(swap, move, move)
"""


def test_a_folder_cannot_take_a_files_place_while_that_is_renamed(box):
    box.write("a/folder/key")
    box.mkdir("b")
    box.python(filesystem(W, denyWrite=["a/*/key"]), SWAP_UNDER_RENAME).ok()
    assert [path.parts[-3] for path in box.work.rglob("key")] == ["a"]


APPEND_AND_REMOVE = TOGETHER + """
def append():
    os.umask(0o77)
    for _ in range(700):
        fd = os.open("log", os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o666)
        assert os.fstat(fd).st_mode & 0o777 == 0o600
        os.close(fd)

def remove():
    for _ in range(1500):
        attempt(os.unlink, "log")
        attempt(os.mkdir, ".")
together(append, append, remove)
"""


def test_an_open_that_may_create_survives_removals(user_box):
    user_box.python(P, APPEND_AND_REMOVE).ok()


RELOCK = """
import fcntl, os
for _ in range(1500):
    for flags in (os.O_RDWR | os.O_CREAT, os.O_RDONLY):
        fd = os.open("lock", flags)
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.close(fd)
"""


def test_a_lock_ends_when_its_file_is_closed(user_box):
    user_box.python(P, RELOCK).ok()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_records_that_cannot_be_written_are_counted(every_box):
    with open("/dev/full", "w") as full:
        result = every_box.sh(P, 'for i in $(seq 150); do true >"$OUT/$i"; done 2>/dev/null',
                              options=["--trap-fd", full.fileno()], pass_fds=[full.fileno()])
    assert ("150 records were lost because the trap descriptor could not be written: No space"
            in result.stderr)


APPEND_BESIDE_A_LAX_UMASK = TOGETHER + """
def append():
    os.umask(0o77)
    for _ in range(4000):
        fd = os.open("f", os.O_CREAT | os.O_WRONLY, 0o666)
        assert os.fstat(fd).st_mode & 0o777 == 0o600
        os.close(fd)

def lax():
    os.umask(0)
    for _ in range(4000):
        os.mkdir("d"), os.rmdir("d")
together(append, lax)
"""


def test_a_file_that_vanishes_while_it_is_opened_is_made_with_the_callers_umask(box):
    done = threading.Event()

    def remove():
        while not done.wait(0.0001):
            box.path("f").unlink(missing_ok=True)
    remover = threading.Thread(target=remove)
    remover.start()
    try:
        box.python(P, APPEND_BESIDE_A_LAX_UMASK).ok()
    finally:
        done.set()
        remover.join()
