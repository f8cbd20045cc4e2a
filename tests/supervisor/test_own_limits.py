"""The supervisor's own seccomp filter, and what it says when it cannot go on."""

import os
import re
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import PYTHON, P, wait_until

FORBIDDEN = {"execve", "execveat", "ptrace", "PTRACE_POKETEXT", "PTRACE_SEIZE",
             "socket", "socketpair", "fork", "unshare", "TIOCSTI"}


@pytest.fixture
def driver(programs):
    return programs["tests/supervisor/supervisor-driver"]


def filter_count(task):
    return int(re.search(r"Seccomp_filters:\t(\d+)", Path(task, "status").read_text())[1])


def test_the_allow_list_leaves_out_what_the_supervisor_never_needs(box, driver):
    free, confined = (dict(map(str.split, box.bare(driver, mode).ok().stdout.splitlines()))
                      for mode in ("free", "confined"))
    assert "refused" not in free.values()
    assert confined == {**dict.fromkeys(FORBIDDEN, "refused"), "open": "ok", "thread": "ok"}
    interrupting = box.bare(driver, "confined", "interrupts").ok().stdout.splitlines()
    assert dict(map(str.split, interrupting)) == {**confined, "PTRACE_SEIZE": "failed"}


def test_every_thread_has_the_filter_once_a_call_has_come(every_box):
    process = every_box.start(P, "sh", "-c", ": >made; echo $PPID; read line", stdin=PIPE)
    tasks = list(Path("/proc", str(int(process.stdout.readline())), "task").iterdir())
    assert len(tasks) >= 2
    assert {filter_count(task) for task in tasks} == {filter_count("/proc/self") + 1}
    every_box.finish(process, "\n").ok()


def assert_failed(box, result, cause):
    assert (result.status, result.trap["code"]) == (1, "SUPERVISE_FAILED")
    # glibc and musl spell EIO differently.
    assert re.search(f"{cause}.*: (Input/output|I/O) error", result.trap["message"])
    assert not os.listdir(box.work)
    wait_until(lambda: not os.listdir(box.tmp), "the private temp folder to go")


@pytest.mark.parametrize("step, cause", [("receive", "cannot receive"),
                                         ("allowlist", "cannot load its own seccomp filter")])
def test_a_supervisor_that_cannot_go_on_says_why(every_box, driver, step, cause):
    result = every_box.bare(driver, "break", step, *every_box.launcher(P), "sh", "-c", ": >made")
    assert_failed(every_box, result, cause)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root's program can become another user")
def test_a_supervisor_that_cannot_take_on_a_callers_identity_says_why(box, driver):
    box.work.chmod(0o777)
    code = "import os; os.seteuid(65534); os.mkdir('made')"
    result = box.bare(driver, "break", "credentials", *box.launcher(P), PYTHON, "-ISBc", code)
    assert_failed(box, result, "credentials")
