"""Random policies, trees and calls against the oracle.

DIFFERENTIAL_SEEDS=A-B picks the seeds: root takes the even ones, an ordinary user the odd ones.
"""

import collections
import os

import pytest

from evidence.caller import Caller
from evidence.differential import LISTENERS, Comparison, Scenario, compare
from evidence.generator import Policies
from harness import Box

FIRST_SEED, LAST_SEED = map(int, os.environ.get("DIFFERENTIAL_SEEDS", "1-2").split("-"))
ABIS = (1, 2, 4, 5, 8)
WRITES = ("write", "create", "remove", "rename", "link", "change")
KINDS_THAT_HIDE_NOTHING = ("plain_roots", "holed_roots")
LEAST_SHARE_REFUSED = 0.03


def compare_all(scenarios, record_property, programs, **how):
    counts = collections.Counter()
    for scenario in scenarios:
        counts += compare(scenario, lambda: Box(programs, **how))
    for name, count in counts.items():
        record_property(name, count)
    assert counts["done"] and counts["failed alike"]
    return counts


def short_run(kind):
    return [Scenario(kind, listener, seed, calls=100)
            for listener in ("none", "writes", "all") for seed in range(4)]


def require_refusals(kind, counts):
    """Agreeing with the model proves little unless the model forbade a fair share of the calls."""
    operations = WRITES if kind in KINDS_THAT_HIDE_NOTHING else ("read", *WRITES)
    shares = {name: counts[f"{name} refused"] / counts[name] for name in operations}
    assert min(shares.values()) >= LEAST_SHARE_REFUSED, f"too few calls were refused: {shares}"


@pytest.mark.parametrize("kind", Policies.KINDS)
def test_one_short_run_of_each_plan(kind, user, programs, record_property):
    require_refusals(kind, compare_all(short_run(kind), record_property, programs, user=user))


@pytest.mark.parametrize("kind", Policies.KINDS)
def test_control_a_run_with_no_sandbox_fails(kind, programs, record_property, monkeypatch):
    monkeypatch.setattr(Comparison, "launch", lambda self, box: Caller(box))
    with pytest.raises(AssertionError, match="forbidden, but done"):
        compare_all(short_run(kind), record_property, programs)


def test_control_a_run_that_forbids_nothing_fails(programs, record_property, monkeypatch):
    monkeypatch.setattr(Policies, "any", lambda self: {"allowWrite": ["$ROOT"]})
    counts = compare_all([Scenario("any", "none", 0)], record_property, programs)
    with pytest.raises(AssertionError, match="too few calls were refused"):
        require_refusals("any", counts)


@pytest.mark.heavy
@pytest.mark.parametrize("listener", LISTENERS)
@pytest.mark.parametrize("kind", Policies.KINDS)
def test_every_plan_and_listener(kind, listener, user, programs, record_property):
    scenarios = [Scenario(kind, listener, seed) for seed in range(FIRST_SEED, LAST_SEED + 1)
                 if user.is_root == (seed % 2 == 0)]
    counts = compare_all(scenarios, record_property, programs, user=user)
    assert counts["asked" if listener == "all-approved" else "refused"]


@pytest.mark.heavy
@pytest.mark.parametrize("abi", ABIS)
@pytest.mark.parametrize("kind", Policies.KINDS)
def test_older_landlock(kind, abi, programs, record_property):
    scenarios = [Scenario(kind, listener, seed * 100 + abi, calls=150)
                 for listener in ("none", "writes") for seed in range(FIRST_SEED, LAST_SEED + 1, 2)]
    assert compare_all(scenarios, record_property, programs, abi=abi)["refused"]
