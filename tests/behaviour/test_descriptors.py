"""Which descriptors the program gets, and what their names in /dev/fd allow."""

import contextlib
import os

import pytest

from harness import P, W, filesystem

POLICIES = pytest.mark.parametrize("policy", [{}, W, P], ids=["none", "W", "P"])


@pytest.fixture
def opened(every_box):
    """opened(name, mode) gives a descriptor on a file that holds "old"."""
    with contextlib.ExitStack() as files:
        yield lambda name, mode: files.enter_context(
            open(every_box.write(name, "old"), mode)).fileno()


def open_descriptors(result):
    """`ls` has the lowest free one open as well."""
    return sorted(map(int, result.ok().stdout.split()))


@pytest.mark.parametrize("traps", ["writes", "none"])
def test_descriptors_above_two_are_closed(every_box, opened, traps):
    kept, also, dropped, log = (opened(f"$OUT/{name}", "a") for name in "abcd")
    how = {"pass_fds": [kept, also, dropped, log]}
    listing = [{}, "ls", "/proc/self/fd"]
    options = ["--traps", traps, "--trap-fd", log]
    assert open_descriptors(every_box.run(*listing, options=options, **how)) == [0, 1, 2, 3]
    result = every_box.run(*listing, options=[*options, "--inherit", f"{kept},{also}"], **how)
    assert open_descriptors(result) == [0, 1, 2, 3, kept, also]


def test_a_closed_standard_descriptor_does_not_become_one_of_ours(every_box):
    script = "readlink /proc/$$/fd/0; touch f"
    result = every_box.bare("sh", "-c", 'exec "$@" <&-', "sh", *every_box.launcher(P),
                            "sh", "-c", script)
    assert result.ok().stdout in ("", "/dev/null\n") and (every_box.work / "f").exists()


@POLICIES
def test_redirected_output_can_be_reopened_by_name(every_box, opened, policy):
    every_box.sh(policy, "echo a >/dev/stdout; echo b >>/dev/fd/1",
                 stdout=opened("$OUT/log", "a")).ok()
    assert every_box.read("$OUT/log") == "a\nb\n"


@POLICIES
def test_an_inherited_descriptor_can_be_written(every_box, opened, policy):
    fd = opened("$OUT/log", "a")
    every_box.sh(policy, f"echo new >>/dev/fd/{fd}", options=["--inherit", fd], pass_fds=[fd]).ok()
    assert every_box.read("$OUT/log") == "oldnew\n"


@POLICIES
def test_a_descriptor_for_reading_gives_no_write(every_box, opened, policy):
    fd = opened("$OUT/f", "r")
    for script in ("echo new >/dev/stdin", "echo new >>/proc/self/fd/0", "chmod 666 /dev/fd/0"):
        assert every_box.sh(policy, script, stdin=fd).status != 0
    assert every_box.read("$OUT/f") == "old" and os.fstat(fd).st_mode & 0o777 == 0o644


@pytest.mark.parametrize("denial", ["$OUT/f", "$OUT/**/f"], ids=["path", "glob"])
def test_a_denied_file_is_as_readable_as_its_descriptor(every_box, opened, denial):
    policy = filesystem(W, denyRead=[denial])
    assert every_box.sh(policy, "cat /dev/stdin", stdin=opened("$OUT/f", "r")).stdout == "old"
    result = every_box.sh(policy, "exec 3>&1; cat /dev/fd/3 >&2", stdout=opened("$OUT/f", "a"))
    assert result.status == 1 and "Permission denied" in result.stderr


@pytest.mark.parametrize("policy", [W, P], ids=["W", "P"])
def test_shared_memory_of_others_is_not_writable(every_box, policy):
    name = f"/landstrip-test-{every_box.root.name}"
    every_box.bare("probe", "shm", name, "O_RDWR,O_CREAT,O_EXCL", "write", "old").ok()
    try:
        for call in (["shm", name, "O_RDWR"], ["shm", name, "O_RDWR,O_CREAT,O_TRUNC"],
                     ["shm-unlink", name]):
            assert every_box.run(policy, "probe", *call).status == 1
        assert every_box.read(f"/dev/shm{name}") == "old"
    finally:
        os.unlink(f"/dev/shm{name}")
