"""The supervisor stays the same size under load. LOAD_CALLS sets the size of the long test."""

import os
import subprocess

import pytest

from evidence.usage import MOST_DESCRIPTORS, assert_memory_flat, usage
from harness import P

WAVES, CALLS_A_ROUND, SLACK_KILOBYTES = 10, 10, 256


def wave(process):
    process.stdin.write(b"\n")
    process.stdin.flush()
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return map(int, line.split())


@pytest.mark.parametrize("processes, calls", [
    (20, 4000),
    pytest.param(1000, int(os.environ.get("LOAD_CALLS", 100_000)), marks=pytest.mark.heavy)])
def test_memory_and_descriptors_stay_flat(box, processes, calls):
    rounds = calls // (processes * WAVES * CALLS_A_ROUND)
    process = box.start(P, box.programs["tests/evidence/load"], processes, rounds,
                        stdin=subprocess.PIPE)
    made, supervisor = wave(process)
    first = usage(supervisor)
    for _ in range(WAVES - 1):
        more, _ = wave(process)
        made += more
        print(f"after {made} calls: {usage(supervisor)}")
        assert usage(supervisor).descriptors <= MOST_DESCRIPTORS
        assert_memory_flat(supervisor, first, SLACK_KILOBYTES)
    assert made == calls
    box.finish(process).ok()
