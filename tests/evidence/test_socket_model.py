"""Random histories of listeners, inside the sandbox and out, against a model of who may connect.

The model knows nothing of the kernel's tables. It remembers who opened each listener.
"""

import errno
import random
import socket
import struct

import pytest

from evidence.caller import Caller
from evidence.network import address_of, namespace, unix_address  # noqa: F401
from harness import W, network

pytestmark = pytest.mark.usefixtures("namespace")
PORTS, LISTED = (5001, 5002, 5003), 5003
PEERS = ("127.0.0.1", "127.0.0.2", "::1", "::ffff:127.0.0.1")
HOSTS = (*PEERS, "0.0.0.0", "::")
NAMES = ("\0a", "\0b")
KEYS = ("allowOwnSockets", "allowLocalBinding", "allowLocalPorts", "allowAllUnixSockets")


def family_of(place):
    if place in NAMES:
        return socket.AF_UNIX
    return socket.AF_INET6 if ":" in place[0] else socket.AF_INET


def packed(place):
    return unix_address(place) if place in NAMES else address_of(*place)


def receives(bound, peer):
    if bound in NAMES or peer in NAMES:
        return bound == peer
    host, other = (place[0].removeprefix("::ffff:") for place in (bound, peer))
    return bound[1] == peer[1] and host in (other, "::", "0.0.0.0" if "." in other else "::")


def may_bind(keys, place):
    wide = "allowAllUnixSockets" if place in NAMES else "allowLocalBinding"
    return wide in keys or "allowOwnSockets" in keys


def stands_beside_another(keys, place, listeners):
    return place not in NAMES and "allowLocalBinding" not in keys and any(
        side == "outside" and (receives(bound, place) or receives(place, bound))
        for side, bound, _ in listeners)


def result_of_connect(keys, place, owners, kind):
    if place in NAMES:
        opened = "allowAllUnixSockets" in keys
    else:
        opened = "allowLocalBinding" in keys or "allowLocalPorts" in keys and place[1] == LISTED
    if opened or "allowOwnSockets" in keys and "outside" not in owners:
        is_udp = kind == socket.SOCK_DGRAM and place not in NAMES
        return 0 if owners or is_udp else -errno.ECONNREFUSED
    return -errno.EACCES


def start_listener(caller, place, kind):
    fd = caller.ok("socket", family_of(place), kind, 0)
    caller("setsockopt", fd, socket.SOL_SOCKET, socket.SO_REUSEPORT, struct.pack("i", 1), 4)
    result = caller("bind", fd, packed(place), len(packed(place)))
    if not result and kind == socket.SOCK_STREAM:
        result = caller("listen", fd, 500)
    if result:
        caller.ok("close", fd)
    return result or fd


def reach(caller, place, kind):
    fd, address = caller.ok("socket", family_of(place), kind, 0), packed(place)
    result = (caller("connect", fd, address, len(address)) if kind == socket.SOCK_STREAM else
              caller("sendto", fd, b"", 0, socket.MSG_DONTWAIT, address, len(address)))
    caller.ok("close", fd)
    return 0 if result == -errno.EAGAIN else result


@pytest.mark.parametrize("kind, abi", [(socket.SOCK_STREAM, None), (socket.SOCK_DGRAM, 4)],
                         ids=["stream", "datagram"])
@pytest.mark.parametrize("seed", range(16))
def test_connections_agree_with_the_model(make_box, seed, kind, abi):
    box = make_box(abi=abi)
    if '"ownSockets":false' in box.cli("doctor").stdout.replace(" ", ""):
        pytest.skip("this kernel lacks the sock_diag modules")
    chance = random.Random(seed)
    keys = {key: [LISTED] if key == "allowLocalPorts" else True
            for bit, key in enumerate(KEYS) if seed >> bit & 1}
    sides = {"inside": Caller(box, network(W, **keys), ["--traps", "none"]),
             "outside": Caller(box)}
    listeners = []
    for _ in range(150):
        step = chance.choice(("inside", "inside", "outside", "close", "close", *["connect"] * 4))
        hosts = PEERS if step == "connect" else HOSTS
        place = (chance.choice(NAMES) if chance.random() < 0.25 else
                 (chance.choice(hosts), chance.choice(PORTS)))
        if step in sides:
            fd = start_listener(sides[step], place, kind)
            assert (fd != -errno.EACCES) == (step == "outside" or may_bind(keys, place)), place
            if step == "inside" and place not in NAMES and may_bind(keys, place):
                beside = stands_beside_another(keys, place, listeners)
                assert (fd == -errno.EADDRINUSE) == beside, (place, listeners)
            listeners += [(step, place, fd)] if fd >= 0 else []
        elif step == "close" and listeners:
            side, _, fd = listeners.pop(chance.randrange(len(listeners)))
            sides[side].ok("close", fd)
        elif step == "connect":
            owners = {side for side, bound, _ in listeners if receives(bound, place)}
            assert reach(sides["inside"], place, kind) == result_of_connect(
                keys, place, owners, kind), (place, listeners)
