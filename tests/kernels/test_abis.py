"""The core of the policy at every Landlock ABI. CI runs the whole behaviour suite at several."""

import pytest

from behaviour.listeners import assert_closed, assert_open
from behaviour.transcript import Player, read_cases
from harness import ORDINARY, PYTHON, W, landlock_abi, network

CORE = {"write:Truncating", "write:A_root_with_nothing_denied_in_it",
        "names:Files_move_between_write_roots", "read:Through_a_symlink"}


@pytest.fixture(params=range(1, 12), ids="abi{}".format)
def capped(request, make_box):
    if landlock_abi() < request.param:
        pytest.skip("the kernel is older than that")
    return make_box(user=ORDINARY, abi=request.param)


def test_the_cap_is_what_landstrip_sees(capped):
    assert f"Landlock ABI {capped.abi}," in capped.run(W, "true", options=["--debug"]).ok().stderr


def test_the_shipped_program_has_no_cap(box):
    result = box.run(W, "true", options=["--debug"], env={"LANDSTRIP_TEST_ABI": 0})
    assert "Landlock ABI 0," not in result.ok().stderr


@pytest.mark.parametrize("case", [case for case in read_cases() if case.name in CORE],
                         ids=lambda case: case.name)
def test_files(capped, case):
    Player(capped).play(case.steps)


def run_unsupervised(box, *argv):
    """Beside another listener, a policy that opens nothing does without a supervisor."""
    launcher = box.launcher({}, ["--backend", "landlock", "--traps", "none", "--debug"])
    result = box.bare("probe", "hold-listener", "exec", *launcher, *argv)
    assert "no supervisor" in result.stderr
    return result


def test_without_a_supervisor_interfaces_are_listed_and_no_datagram_leaves(capped, listen):
    names = "import socket; print(socket.if_nameindex()[0])"
    assert run_unsupervised(capped, PYTHON, "-ISBc", names).ok().stdout == "(1, 'lo')\n"
    for server in listen("datagram", "127.0.0.1"), listen("datagram", capped.out / "s"):
        assert run_unsupervised(capped, "probe", "sendto", "datagram", server.address).status == 1
        assert not server.reached()


def test_without_a_supervisor_nothing_is_truncated(capped):
    capped.write("f", "old")
    for call in (["truncate", "f"], ["open", "f", "O_RDONLY,O_TRUNC"]):
        assert run_unsupervised(capped, "probe", *call).status == 1
    assert capped.read("f") == "old"


@pytest.mark.parametrize("traps", ["writes", "none"])
def test_network(capped, listen, traps):
    proxy, named = listen("stream", "127.0.0.1"), listen("stream", capped.out / "named")
    policy = network(httpProxyPort=proxy.port, allowUnixSockets=[named.address])
    for server in (proxy, named):
        assert_open(capped, policy, server, options=["--traps", traps])
    for kind, verb in (("stream", "connect"), ("datagram", "sendto")):
        for where in ("127.0.0.1", capped.out / kind, f"@{capped.root}{kind}"):
            assert_closed(capped, policy, listen(kind, where), verb, options=["--traps", traps])


@pytest.mark.parametrize("verb", ["connect", "sendto"])
def test_datagrams(capped, listen, verb):
    for where, other in ((capped.out / verb, capped.out / "other"), ("127.0.0.1",) * 2):
        listed = listen("datagram", where)
        policy = network(allowUnixSockets=[f"$OUT/{verb}"],
                         allowLocalPorts=[getattr(listed, "port", 1)])
        assert_open(capped, policy, listed, verb)
        assert assert_closed(capped, policy, listen("datagram", other), verb).trap


INTERFACES = """import fcntl, socket, struct
SIOCGIFFLAGS = 0x8913
print(socket.if_nameindex(), socket.if_nametoindex("lo"), socket.if_indextoname(1))
for family in socket.AF_UNIX, socket.AF_INET:
    with socket.socket(family, socket.SOCK_DGRAM) as handle:
        print(fcntl.ioctl(handle, SIOCGIFFLAGS, struct.pack("40s", b"lo")))"""


@pytest.mark.parametrize("docker", [False, True], ids=["host", "container"])
def test_a_policy_that_opens_nothing_lists_the_interfaces(capped, make_box, docker):
    box = make_box(user=ORDINARY, abi=capped.abi, docker=docker)
    result = box.python({}, INTERFACES, options=["--traps", "none"]).ok()
    assert result.stdout == box.bare(PYTHON, "-ISBc", INTERFACES).ok().stdout


def test_strict_runs_at_every_abi(capped):
    capped.run(W, "true", options=["--enforcement", "strict"]).ok()
    assert capped.cli("policy", "validate").ok().json["enforcement"]["level"] == "full"
