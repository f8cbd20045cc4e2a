"""What a call names is swapped under it. RACE_MILLISECONDS sets how long a race lasts."""

import contextlib
import dataclasses
import os
import socket

import pytest

from evidence.network import ELSEWHERE, Listener, namespace  # noqa: F401
from evidence.plans import HIDING_PLANS, PLANS
from harness import P, W, filesystem, network, snapshot, wait_until

MILLISECONDS = int(os.environ.get("RACE_MILLISECONDS", 30))
FOLLOWING = ["write", "truncate", "read", "chmod", "link"]
RACES = [
    *((swap, action) for swap in ("bytes", "descriptor", "cwd")
      for action in (*FOLLOWING, "unlink", "rename")),
    ("descriptor", "fchmod"), ("bytes", "setxattr"),
    *((swap, "getxattr") for swap in ("bytes", "outside leaf")),
    # Inside, the swap is itself a call that the supervisor makes, so one from outside is closer.
    *((f"{side}{swap}", action) for side in ("", "outside ") for swap in ("parent", "leaf")
      for action in FOLLOWING),
    ("presence", "write"), ("outside presence", "write"),
]


def lay_out(box, denied):
    for name, content in (("0/file", "public"), ("parent/file", "public"),
                          (denied / "file", "secret")):
        os.setxattr(box.write(name, content), "user.note", content.encode())
    for name, target in (("1", denied), ("link-to-1", denied), ("link-to-file", denied / "file")):
        box.path(name).symlink_to(target)


def race(box, launcher, swap, action, **how):
    """Returns how often the secret was read. Confined, the race must have gone both ways."""
    racer = box.programs["tests/evidence/racer"]
    with contextlib.ExitStack() as stack:
        if swap.startswith("outside "):
            swapper = box.spawn(racer, swap.removeprefix("outside "), "wait", 1, 1)
            stack.callback(swapper.kill)
            swap = "nothing"
        limits = (MILLISECONDS, 3) if launcher else (5, 0)
        result = box.bare(*launcher, racer, swap, action, *limits, **how)
    done, refused, leaks = map(int, result.ok().stdout.split())
    print(f"{done + refused} tries")
    return leaks


def check_race(make_box, plan, swap, action, **how):
    bare, confined = make_box(), make_box(**how)
    place = plan.secret if action in ("read", "list", "getxattr") else plan.vault
    for box in (bare, confined):
        lay_out(box, box.path(place))
    before = snapshot(bare.path(place))
    wait_until(lambda: race(bare, [], swap, action) or snapshot(bare.path(place)) != before,
               "the unconfined race to be won")
    launcher = confined.launcher(plan.policy, plan.options)
    confined.hand_over()
    before = snapshot(confined.path(place))
    assert race(confined, launcher, swap, action) == 0
    assert snapshot(confined.path(place)) == before


@pytest.mark.parametrize("swap, action", [("bytes", "write"), ("cwd", "read"), ("leaf", "chmod")])
def test_a_few_races(make_box, swap, action):
    check_race(make_box, PLANS["hole"], swap, action)


@pytest.mark.heavy
@pytest.mark.parametrize("swap, action", RACES)
@pytest.mark.parametrize("plan", ["hole", "carved-all"])
def test_every_race(make_box, plan, swap, action):
    check_race(make_box, PLANS[plan], swap, action)


@pytest.mark.heavy
@pytest.mark.parametrize("swap", [swap for swap, action in RACES if action == "read"])
@pytest.mark.parametrize("plan", HIDING_PLANS)
def test_no_race_reads_hidden_content(make_box, plan, swap):
    check_race(make_box, HIDING_PLANS[plan], swap, "read")


@pytest.mark.parametrize("plan", ["hole", "carved"])
def test_no_race_lists_a_denied_folder_while_secrets_are_awaited(make_box, plan):
    policy = filesystem(PLANS[plan].policy, maskSecrets=True, maskNewSecrets=True)
    check_race(make_box, dataclasses.replace(PLANS[plan], policy=policy), "bytes", "list")


@pytest.mark.heavy
@pytest.mark.parametrize("action", ["write", "truncate", "link", "rename"])
@pytest.mark.parametrize("abi", [1, 2])
def test_races_where_landlock_knows_less(make_box, abi, action):
    check_race(make_box, PLANS["carved-quiet"], "bytes", action, abi=abi)


def check_connect_race(box, policy, swap, action, allowed, forbidden, **how):
    def drained(listener):
        return sum(1 for _ in iter(listener.was_reached, False))

    def is_won_unconfined():
        race(box, [], swap, action, **how)
        drained(allowed)
        return drained(forbidden)

    wait_until(is_won_unconfined, "the unconfined race to be won")
    race(box, box.launcher(policy, ["--traps", "none"]), swap, action, **how)
    assert (swap == "kind" or drained(allowed)) and not drained(forbidden)


@pytest.mark.parametrize("abi", [None, pytest.param(8, marks=pytest.mark.heavy)])
@pytest.mark.parametrize("swap", ["bytes", "cwd"])
def test_a_sockets_path_is_swapped(make_box, swap, abi):
    box = make_box(abi=abi)
    with Listener(box.mkdir("0") / "file", socket.SOCK_STREAM) as allowed, \
            Listener(box.mkdir("1") / "file", socket.SOCK_STREAM) as forbidden:
        check_connect_race(box, network(W, allowUnixSockets=["0"]), swap, "connect-unix",
                           allowed, forbidden)


@pytest.mark.usefixtures("namespace")
def test_a_tcp_address_is_swapped(box):
    with Listener("127.0.0.1", socket.SOCK_STREAM) as allowed, \
            Listener(ELSEWHERE, socket.SOCK_STREAM, allowed.port) as forbidden:
        check_connect_race(box, network(httpProxyPort=allowed.port), "address", "connect-tcp",
                           allowed, forbidden, env={"PORT": allowed.port})


@pytest.mark.usefixtures("namespace")
@pytest.mark.parametrize("abi, docker", [(None, False), (1, False), (4, True)])
@pytest.mark.parametrize("action", ["sendto", "send", "sendmmsg"])
@pytest.mark.parametrize("family, swap", [("inet", "address"), ("inet", "kind"),
                                          ("unix", "bytes"), ("unix", "kind")])
def test_a_datagrams_way_is_swapped(make_box, family, swap, action, abi, docker):
    box = make_box(abi=abi, docker=docker)
    near, far = ("127.0.0.1", ELSEWHERE) if family == "inet" else (
        box.mkdir(side) / "file" for side in "01")
    with Listener(near, socket.SOCK_DGRAM, 5000) as allowed, \
            Listener(far, socket.SOCK_DGRAM, 5000) as forbidden:
        check_connect_race(box, network(allowLocalPorts=[5000], allowUnixSockets=["0"]), swap,
                           action, allowed, forbidden, env={"FAMILY": family, "PORT": 5000})


@pytest.mark.usefixtures("namespace")
def test_a_socket_is_swapped_under_listen(box):
    if not box.machine.copies_descriptors:
        pytest.skip("without pidfd_getfd only a socket's first listen is performed")
    wait_until(lambda: race(box, [], "socket", "listen"), "the unconfined race to be won")
    assert race(box, box.launcher(network(allowLocalBinding=True)), "socket", "listen") == 0


@pytest.mark.parametrize("manner", ["interrupt", "restart"])
def test_under_timer_signals_each_call_happens_once(user_box, manner):
    argv = user_box.programs["tests/evidence/load"], 2, 3 * MILLISECONDS, manner
    user_box.bare(*argv, input="\n", env={"UNCONFINED": 1}, cwd=user_box.mkdir("bare")).ok()
    user_box.run(P, *argv, input="\n").ok()
    assert os.listdir(user_box.path("worker0")) == []
