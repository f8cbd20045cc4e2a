"""`session hold`: a host keeps the runs of sessions from diverting a path that it is using."""

import contextlib
import json
import os
import subprocess
import uuid

import pytest

from harness import PYTHON, W

CALLS = """
import errno, os, sys
for call in sys.argv[1:]:
    name, *paths = call.split()
    try:
        getattr(os, name)(*paths)
        print("done")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""
SWAPPER = """
import contextlib, os
print(flush=True)
while not os.path.exists("stop"):
    for name in ("link", "folder"):
        for source, target in ((name, "d"), ("d", name)):
            while os.path.lexists(source):
                with contextlib.suppress(OSError):
                    os.rename(source, target)
"""


@pytest.fixture
def session(box):
    name = f"test-{uuid.uuid4().hex}"
    yield ["--session", name, "--session-owner", str(os.getpid())]
    box.cli("session", "end", name).ok()


@contextlib.contextmanager
def holding(box, path):
    holder = box.spawn(box.landstrip, "session", "hold", path, stdin=subprocess.PIPE)
    assert json.loads(holder.stdout.readline()) == {"held": path}
    yield
    box.finish(holder, "").ok()


@pytest.mark.parametrize("call", ["rename real away", "unlink via", "symlink x real/new",
                                  "rename link real/new", "rename file via",
                                  "rename shared real/new", "link shared real/new"])
def test_a_change_that_would_divert_a_held_path_fails(box, session, call):
    box.write("file", "")
    os.link(box.write("$OUT/store", ""), box.path("shared"))
    box.sh(W, "mkdir real; ln -s real via; ln -s x link").ok()
    with holding(box, "via/new/f"):
        assert box.python(W, CALLS, call, options=session).stdout == "EBUSY\n"
    assert box.python(W, CALLS, call, options=session).stdout == "done\n"


def test_other_changes_go_on(box, session):
    box.write("d/f", "")
    calls = ["rename d/f d/g", "symlink x d/other", "mkdir d/sub", "rename d/sub d/moved",
             "rename d/g d/f", "unlink d/f"]
    with holding(box, "d/f"), holding(box, "d/f"):
        assert box.python(W, CALLS, *calls, options=session).stdout == "done\n" * len(calls)


def test_a_held_path_stays_where_it_leads_in_a_race(box, session):
    box.mkdir("folder")
    box.sh(W, "ln -s $OUT link").ok()
    swapper = box.start(W, PYTHON, "-c", SWAPPER, options=session)
    swapper.stdout.readline()
    places = set()
    for _ in range(60):
        with holding(box, "d/f"):
            seen = {os.path.realpath(box.path("d/f")) for _ in range(100)}
        assert len(seen) == 1
        places |= seen
    box.write("stop", "")
    box.finish(swapper).ok()
    assert len(places) == 2
