"""Random policies, trees and calls against the oracle.

DIFFERENTIAL_SEEDS=A-B picks the seeds: root takes the even ones, an ordinary user the odd ones.
"""

import collections
import os

import pytest

from evidence.differential import LISTENERS, Scenario, compare
from evidence.generator import Policies
from harness import Box

FIRST_SEED, LAST_SEED = map(int, os.environ.get("DIFFERENTIAL_SEEDS", "1-2").split("-"))
ABIS = (1, 2, 3, 5, 8)


def compare_all(scenarios, record_property, programs, **how):
    counts = collections.Counter()
    for scenario in scenarios:
        counts += compare(scenario, lambda: Box(programs, **how))
    for name, count in counts.items():
        record_property(name, count)
    assert counts["done"] and counts["failed alike"]


@pytest.mark.parametrize("kind", Policies.KINDS)
def test_one_short_run_of_each_plan(kind, user, programs, record_property):
    scenarios = [Scenario(kind, listener, 0, calls=100) for listener in ("none", "writes", "all")]
    compare_all(scenarios, record_property, programs, user=user)


@pytest.mark.heavy
@pytest.mark.parametrize("listener", LISTENERS)
@pytest.mark.parametrize("kind", Policies.KINDS)
def test_every_plan_and_listener(kind, listener, user, programs, record_property):
    scenarios = [Scenario(kind, listener, seed) for seed in range(FIRST_SEED, LAST_SEED + 1)
                 if user.is_root == (seed % 2 == 0)]
    compare_all(scenarios, record_property, programs, user=user)


@pytest.mark.heavy
@pytest.mark.parametrize("abi", ABIS)
@pytest.mark.parametrize("kind", Policies.KINDS)
def test_older_landlock(kind, abi, programs, record_property):
    scenarios = [Scenario(kind, listener, seed * 100 + abi, calls=150)
                 for listener in ("none", "writes") for seed in range(FIRST_SEED, LAST_SEED + 1, 2)]
    compare_all(scenarios, record_property, programs, abi=abi)
