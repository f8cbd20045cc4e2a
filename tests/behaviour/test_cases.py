"""Plays the cases in cases/: see transcript.py for their form."""

import sys

import pytest

from behaviour.transcript import REFUSED, Control, Player, read_cases, skip_unless_possible

CASES = read_cases()


def for_each_case(users):
    """Pairs each case with users(case)."""
    return pytest.mark.parametrize("case, user", [
        pytest.param(case, user, id=f"{case.name}-{user}",
                     marks=[] if "linux" in case.needs else pytest.mark.portable)
        for case in CASES for user in users(case)], indirect=["user"])


def both_users(case):
    return [user for user in ("root", "user") if user in case.needs] or ["root", "user"]


def one_user(case):
    return both_users(case)[-1:]


@for_each_case(both_users)
def test_case(case, every_box):
    skip_unless_possible(case, every_box)
    Player(every_box).play(case.steps)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports denials")
@pytest.mark.parametrize("traps", ["none", "all"])
@for_each_case(one_user)
def test_the_trap_level_changes_no_verdict(case, user_box, traps):
    skip_unless_possible(case, user_box)
    Player(user_box, traps).play(case.steps)


@for_each_case(one_user)
def test_control_without_a_sandbox(case, make_box, user):
    """What is allowed gives the stated result unconfined too, and what is denied succeeds."""
    box = make_box(user=user)
    skip_unless_possible(case, box)
    Control(box).play(case.steps)
    for index, step in enumerate(case.steps):
        if step.verb in REFUSED:
            control = Control(make_box(user=user))
            control.play(case.steps[:index])
            control.succeed(step)
