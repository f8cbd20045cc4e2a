"""What a process holds, from /proc."""

import os
from typing import NamedTuple

import pytest

# The supervisor keeps three handles on each of its last 32 callers, and a few of its own.
MOST_DESCRIPTORS = 112


class Usage(NamedTuple):
    kilobytes: int
    descriptors: int
    threads: int


def usage(pid):
    try:
        descriptors = len(os.listdir(f"/proc/{pid}/fd"))
    except PermissionError:
        pytest.skip("only root can look at the supervisor")
    with open(f"/proc/{pid}/status") as status:
        fields = dict(line.split(":", 1) for line in status)
    return Usage(int(fields["RssAnon"].split()[0]), descriptors, int(fields["Threads"]))


def is_sanitized(pid):
    """AddressSanitizer keeps freed memory aside, so sizes mean nothing under it."""
    with open(f"/proc/{pid}/exe", "rb") as program:
        return b"__asan_init" in program.read()


def assert_memory_flat(pid, before, slack):
    now = usage(pid)
    assert is_sanitized(pid) or now.kilobytes <= before.kilobytes + slack, (before, now)
