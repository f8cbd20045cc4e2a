"""The supervisor stays the same size under load. LOAD_CALLS sets the size of the long test."""

import os
import subprocess

import pytest

from evidence.usage import MOST_DESCRIPTORS, is_sanitized, usage
from harness import P

WAVES, CALLS_A_ROUND, SLACK_KILOBYTES, STALL_KILOBYTES = 10, 10, 256, 4096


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
    sizes = [usage(supervisor).kilobytes]
    for _ in range(WAVES - 1):
        more, _ = wave(process)
        made += more
        print(f"after {made} calls: {usage(supervisor)}")
        assert usage(supervisor).descriptors <= MOST_DESCRIPTORS
        sizes.append(usage(supervisor).kilobytes)
    # A leak shows in wave after wave. A stall adds threads once, and malloc keeps their heaps.
    stall = max(later - earlier for earlier, later in zip(sizes, sizes[1:]))
    assert is_sanitized(supervisor) or (
        stall <= STALL_KILOBYTES and max(sizes) - sizes[0] - stall <= SLACK_KILOBYTES), sizes
    assert made == calls
    box.finish(process).ok()
