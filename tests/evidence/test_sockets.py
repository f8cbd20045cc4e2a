"""Every family, protocol and way of sending, against listeners in a private network namespace."""

import ctypes
import errno
import os
import socket
import struct

import pytest

from evidence.caller import Caller, Struct, outcome
from evidence.network import ELSEWHERE, Listener, address_of, namespace, unix_address  # noqa: F401
from harness import W, filesystem, network

IPPROTO_MPTCP, IPPROTO_UDPLITE, TCP_FASTOPEN_CONNECT = 262, 136, 30
SO_DETACH_FILTER = 27
pytestmark = pytest.mark.usefixtures("namespace")


def message(address):
    return ("QIQQQQi4x", address, len(address), Struct("QQ", b"hello", 5), 1, 0, 0, 0)


def connect(caller, fd, address, _):
    result = caller("connect", fd, address, len(address))
    return caller("write", fd, b"hello", 5) if result == 0 else result


def connect_lazily(caller, fd, address, flags):
    caller("setsockopt", fd, socket.IPPROTO_TCP, TCP_FASTOPEN_CONNECT, struct.pack("i", 1), 4)
    return connect(caller, fd, address, flags)


def sendto(caller, fd, address, flags):
    return caller("sendto", fd, b"hello", 5, flags, address, len(address))


def sendmsg(caller, fd, address, flags):
    return caller("sendmsg", fd, Struct(*message(address)), flags)


def sendmmsg(caller, fd, address, flags):
    layout, *fields = message(address)
    return caller("sendmmsg", fd, Struct(layout + "Q", *fields, 0), 1, flags)


def sendto_from_high_address(caller, fd, address, flags):
    """A filter that looks at half of the pointer takes this one for NULL."""
    page = 1 << 36
    caller("mmap", page, 4096, 3, 0x100022, -1, 0)  # private, anonymous, at just that address
    caller.ok("pipe2", bytes(8), 0)
    reader, writer = struct.unpack("2i", caller.data)
    caller.ok("write", writer, address, len(address))
    caller.ok("read", reader, page, len(address))
    return caller("sendto", fd, b"hello", 5, flags, page, len(address))


SENDS = [sendto, sendmsg, sendmmsg, sendto_from_high_address]
STREAM, DGRAM, SEQPACKET = socket.SOCK_STREAM, socket.SOCK_DGRAM, socket.SOCK_SEQPACKET
# name: (type, protocol, how, flags)
INTERNET_ROUTES = {
    "tcp": (STREAM, 0, connect, 0), "tcp by number": (STREAM | socket.SOCK_CLOEXEC, 6, connect, 0),
    "mptcp": (STREAM, IPPROTO_MPTCP, connect, 0), "lazy tcp": (STREAM, 0, connect_lazily, 0),
    "connected udp": (DGRAM, 0, connect, 0),
    **{f"fast open {send.__name__}": (STREAM, 0, send, socket.MSG_FASTOPEN) for send in SENDS},
    **{f"udp {send.__name__}": (DGRAM, 0, send, 0) for send in SENDS},
}
UNIX_ROUTES = {
    "stream": (STREAM, 0, connect, 0), "seqpacket": (SEQPACKET, 0, connect, 0),
    "connected datagram": (DGRAM, 0, connect, 0), "raw": (socket.SOCK_RAW, 0, sendto, 0),
    **{send.__name__: (DGRAM, 0, send, 0) for send in SENDS},
}
# Landlock ABI, and --traps
KERNELS = [pytest.param(None, "writes", id="newest"), pytest.param(None, "none", id="quiet"),
           *(pytest.param(abi, traps, id=f"abi{abi}-{traps}", marks=pytest.mark.heavy)
             for abi, traps in ((2, "none"), (9, "none")))]


def reaches(caller, listener, route, paired=False):
    kind, protocol, send, flags = route
    if paired:
        made = caller("socketpair", listener.family, kind, protocol, bytes(8))
        fd = struct.unpack_from("i", caller.data)[0] if made == 0 else made
    else:
        fd = caller("socket", listener.family, kind, protocol)
    result = send(caller, fd, listener.address, flags) if fd >= 0 else fd
    return listener.was_reached(expected=result >= 0)


def check_unreachable(box, policies, traps, listener, routes, paired=False):
    bare = Caller(box)
    confined = [Caller(box, policy, ["--traps", traps]) for policy in policies]
    for name, route in routes.items():
        assert reaches(bare, listener, route, paired), f"unconfined, {name}"
        for policy, caller in zip(policies, confined):
            assert not reaches(caller, listener, route, paired), f"{name} under {policy}"


def check_reachable(box, policy, traps, listener, routes):
    caller = Caller(box, policy, ["--traps", traps])
    for name, route in routes.items():
        if route[0] == DGRAM and (route[2] != connect or box.machine.copies_descriptors):
            assert reaches(caller, listener, route), f"{name} under {policy}"


def of_kind(routes, kind):
    kinds = (DGRAM, socket.SOCK_RAW) if kind == DGRAM else (kind,)
    return {name: route for name, route in routes.items() if route[0] & 0xF in kinds
            and (route[1] != IPPROTO_MPTCP or os.path.exists("/proc/sys/net/mptcp"))}


@pytest.mark.parametrize("abi, traps", KERNELS)
@pytest.mark.parametrize("kind", [STREAM, DGRAM], ids=["stream", "datagram"])
@pytest.mark.parametrize("host", ["127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0"])
def test_loopback_is_closed(make_box, host, kind, abi, traps):
    with Listener(host, kind) as listener:
        other_port = listener.port ^ 1
        policies = [{}, W, network(httpProxyPort=other_port), network(allowAllUnixSockets=True)]
        if kind == DGRAM:
            policies.append(network(httpProxyPort=listener.port))
        check_unreachable(make_box(abi=abi), policies, traps, listener,
                          of_kind(INTERNET_ROUTES, kind))


@pytest.mark.parametrize("abi, traps", KERNELS)
@pytest.mark.parametrize("kind", [STREAM, DGRAM], ids=["stream", "datagram"])
@pytest.mark.parametrize("host", [ELSEWHERE, f"::ffff:{ELSEWHERE}"])
def test_opening_loopback_opens_no_other_address(make_box, host, kind, abi, traps):
    with Listener(host, kind) as listener:
        policies = [network(httpProxyPort=listener.port), network(allowLocalBinding=True),
                    network(W, allowLocalBinding=True, socksProxyPort=listener.port)]
        check_unreachable(make_box(abi=abi), policies, traps, listener,
                          of_kind(INTERNET_ROUTES, kind))


def test_an_address_with_no_family_is_no_way_round(box):
    """IPv4 UDP reads AF_UNSPEC as AF_INET when it sends."""
    with Listener(ELSEWHERE, DGRAM) as listener:
        listener.address = bytes(2) + listener.address[2:]
        routes = {send.__name__: (DGRAM, 0, send, 0) for send in SENDS}
        check_unreachable(box, [network(allowLocalBinding=True)], "writes", listener, routes)


@pytest.mark.parametrize("abi, traps", KERNELS)
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_what_is_opened_can_be_reached(make_box, host, abi, traps):
    box = make_box(abi=abi)
    with Listener(host, STREAM) as listener:
        for keys in ({"httpProxyPort": listener.port}, {"allowLocalBinding": True},
                     {"allowNetwork": True}):
            caller = Caller(box, network(**keys), ["--traps", traps])
            assert reaches(caller, listener, INTERNET_ROUTES["tcp"]), keys
    with Listener(host, DGRAM) as listener:
        for keys in ({"allowLocalPorts": [listener.port]}, {"allowLocalBinding": True}):
            check_reachable(box, network(**keys), traps, listener, INTERNET_ROUTES)
    caller = Caller(box, network(allowNetwork=True), ["--traps", traps])
    for kind in (STREAM, DGRAM):
        with Listener(ELSEWHERE, kind) as listener:
            for name, route in of_kind(INTERNET_ROUTES, kind).items():
                assert reaches(caller, listener, route), name


@pytest.mark.parametrize("abi, traps", KERNELS)
@pytest.mark.parametrize("kind", [STREAM, DGRAM, SEQPACKET], ids=["stream", "datagram", "packet"])
@pytest.mark.parametrize("place", ["outside", "write root", "link", "abstract"])
def test_a_unix_socket_is_closed(make_box, place, kind, abi, traps):
    box = make_box(abi=abi)
    name = {"write root": box.work / "socket", "abstract": "\0name"}.get(place, box.out / "socket")
    policies = [{}, W, network(W, allowUnixSockets=["sockets"]), network(allowLocalBinding=True)]
    with Listener(name, kind) as listener:
        if place == "link":
            (box.mkdir("sockets") / "link").symlink_to(name)
            listener.address = unix_address("sockets/link")
        routes = of_kind(UNIX_ROUTES, kind)
        check_unreachable(box, policies, traps, listener, routes)
        if kind == DGRAM:
            check_unreachable(box, policies, traps, listener, routes, paired=True)


@pytest.mark.parametrize("abi, traps", KERNELS)
def test_a_unix_socket_that_is_opened_can_be_reached(make_box, abi, traps):
    box = make_box(abi=abi)
    with Listener(box.mkdir("sockets") / "socket", STREAM) as listener:
        for keys in ({"allowUnixSockets": ["sockets"]}, {"allowAllUnixSockets": True}):
            caller = Caller(box, network(**keys), ["--traps", traps])
            assert reaches(caller, listener, UNIX_ROUTES["stream"]), keys
    with Listener(box.path("sockets/datagrams"), DGRAM) as listener:
        check_reachable(box, network(allowUnixSockets=["sockets"]), traps, listener, UNIX_ROUTES)


def starts_listening(caller, family, address):
    fd = caller("socket", family, STREAM, 0)
    if address and caller("bind", fd, address, len(address)) < 0:
        return False
    return caller("listen", fd, 1) == 0 and not is_kept_to_loopback(caller, fd)


def is_kept_to_loopback(caller, fd):
    caller.ok("getsockopt", fd, socket.SOL_SOCKET, socket.SO_BINDTODEVICE, bytes(16),
              struct.pack("i", 16))
    return caller.data.startswith(b"lo\0")


@pytest.mark.parametrize("abi, traps", KERNELS)
@pytest.mark.parametrize("host", [None, "0.0.0.0", "::", ELSEWHERE, "no family"])
def test_nothing_listens_beyond_loopback(make_box, host, abi, traps):
    box = make_box(abi=abi)
    family = socket.AF_INET6 if host == "::" else socket.AF_INET
    address = bytes(16) if host == "no family" else host and address_of(host, 0)
    assert starts_listening(Caller(box), family, address)
    for keys in ({}, {"httpProxyPort": 3128}, {"allowLocalBinding": True},
                 {"allowOwnSockets": True}):
        caller = Caller(box, network(**keys), ["--traps", traps])
        assert not starts_listening(caller, family, address), keys
    assert starts_listening(caller, socket.AF_INET, address_of("127.0.0.1", 0))


def socket_kinds():
    """Sockets are only made, never used. Families that would load a module are left out."""
    with open("/proc/net/protocols") as table:
        names = {line.split()[0] for line in table}
    families = {socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK}
    families |= {number for name, number in (
        ("PACKET", 17), ("KEY", 15), ("RDS", 21), ("TIPC", 30), ("ALG", 38), ("AF_VSOCK", 40),
        ("KCM", 41), ("SMC", 43), ("XDP", 44)) if name in names}
    protocols = {socket.AF_NETLINK: (0, 2, 15, 16)}
    internet = (0, 1, 6, 17, 58, IPPROTO_UDPLITE, 255, IPPROTO_MPTCP)
    for family in families:
        for kind in (STREAM, DGRAM, socket.SOCK_RAW, SEQPACKET):
            for protocol in protocols.get(family, internet if family in (2, 10) else (0,)):
                yield family, kind, protocol


@pytest.mark.parametrize("high_bits", [0, 1 << 40])
@pytest.mark.parametrize("keys", [{}, {"allowLocalBinding": True}, {"httpProxyPort": 80}], ids=str)
def test_no_other_kind_of_socket_can_be_made(box, keys, high_bits):
    bare, confined = Caller(box), Caller(box, network(**keys))
    judged_later = {(family, kind, protocol) for family in (socket.AF_INET, socket.AF_INET6)
                    for kind, protocol in ((STREAM, 0), (STREAM, 6), (DGRAM, 0), (DGRAM, 17))}
    interfaces = {(socket.AF_NETLINK, kind, 0) for kind in (DGRAM, socket.SOCK_RAW)}
    possible = {each for each in socket_kinds() if bare("socket", *each) >= 0}
    made = {each for each in possible
            if confined("socket", *(word | high_bits for word in each)) >= 0}
    assert possible - judged_later - interfaces
    assert not made - judged_later - interfaces


@pytest.mark.parametrize("kind, error", [
    ((socket.AF_INET, socket.SOCK_RAW, 1), errno.EACCES),
    ((socket.AF_INET6, DGRAM, IPPROTO_UDPLITE), errno.EACCES),
    ((socket.AF_PACKET, DGRAM, 0), errno.EACCES),
    ((socket.AF_NETLINK, socket.SOCK_RAW, 9), errno.EPROTONOSUPPORT)])
@pytest.mark.parametrize("call", ["socket", "socketpair"])
def test_a_socket_that_is_refused_gives_a_trap(box, call, kind, error):
    kind = tuple(map(int, kind))
    result = box.python(W, f"import socket; socket.{call}{kind}")
    assert f"[Errno {error}]" in result.stderr
    assert (result.trap["syscall"], result.trap["target"]) == (
        call, "address family {}, type {}, protocol {}".format(*kind))


def reuse(caller, fd):
    for option in socket.SO_REUSEADDR, socket.SO_REUSEPORT:
        caller.ok("setsockopt", fd, socket.SOL_SOCKET, option, struct.pack("i", 1), 4)
    return fd


def port_of(caller, fd):
    caller.ok("getsockname", fd, bytes(32), struct.pack("i", 32))
    return int.from_bytes(caller.data[2:4], "big")


def hears(caller, fd, host):
    """Loopback delivers a datagram before the send returns."""
    with socket.socket(type=DGRAM) as sender:
        sender.bind((host, 4000))
        sender.sendto(b"hello", (host, port_of(caller, fd)))
    return caller("recvfrom", fd, bytes(8), 8, socket.MSG_DONTWAIT, 0, 0) == 5


@pytest.mark.parametrize("abi", [None, 1])
@pytest.mark.parametrize("policy", [W, network(allowLocalBinding=True)], ids=["closed", "local"])
def test_a_port_that_a_write_took_receives_nothing(make_box, policy, abi):
    def listens(caller):
        fd = caller.ok("socket", socket.AF_INET, DGRAM, 0)
        caller("setsockopt", fd, socket.SOL_SOCKET, SO_DETACH_FILTER, bytes(4), 4)
        caller("write", fd, b"x", 1)
        return port_of(caller, fd) and hears(caller, fd, ELSEWHERE)

    box = make_box(abi=abi)
    assert listens(Caller(box)) and not listens(Caller(box, policy))


def test_a_socket_hears_replies_after_a_stray_write_or_a_disconnect(make_box):
    caller = Caller(make_box(abi=4), network(allowLocalBinding=True))
    fd = caller.ok("socket", socket.AF_INET, DGRAM, 0)
    for mishap in ("write", fd, b"x", 1), ("connect", fd, bytes(16), 16):
        caller(*mishap)
        assert sendto(caller, fd, address_of("127.0.0.1", 9), 0) == 5
        assert hears(caller, fd, "127.0.0.1") and not hears(caller, fd, ELSEWHERE)
    fixed = caller.ok("socket", socket.AF_INET, DGRAM, 0)
    caller.ok("bind", fixed, address_of("127.0.0.1", 5000), 16)
    caller.ok("connect", fixed, bytes(16), 16)
    assert hears(caller, fixed, "127.0.0.1")


@pytest.mark.parametrize("way_in", ["bind", "sendto", "write"])
def test_asking_for_any_port_gets_none_that_is_in_use(box, way_in):
    def takes_traffic(caller):
        fd = reuse(caller, caller.ok("socket", socket.AF_INET, DGRAM, 0))
        caller(*{"bind": ("bind", fd, address_of("0.0.0.0", 0), 16),
                 "write": ("write", fd, b"x", 1),
                 "sendto": ("sendto", fd, b"x", 1, 0, address_of("127.0.0.1", 9), 16)}[way_in])
        taken = port_of(caller, fd) and hears(caller, fd, "127.0.0.1")
        caller.ok("close", fd)
        return taken

    box.need_own_sockets()
    with open("/proc/sys/net/ipv4/ip_local_port_range", "w") as ports:
        ports.write("5000 5001")
    with socket.socket(type=DGRAM) as service, socket.socket(type=DGRAM) as full:
        service.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        service.bind(("0.0.0.0", 5000))
        full.bind(("0.0.0.0", 5001))
        assert takes_traffic(Caller(box))
        assert not takes_traffic(Caller(box, network(allowOwnSockets=True, allowLocalPorts=[9])))


def test_a_port_that_was_bound_early_cannot_be_listened_on_beside_a_service(box):
    def joins(caller, port):
        fd = reuse(caller, caller.ok("socket", socket.AF_INET, STREAM, 0))
        caller.ok("bind", fd, address_of("127.0.0.1", port), 16)
        with socket.create_server(("0.0.0.0", port), reuse_port=True):
            return caller("listen", fd, 1)

    box.need_own_sockets()
    assert joins(Caller(box), 5000) == 0
    assert joins(Caller(box, network(allowOwnSockets=True)), 5001) == -errno.EADDRINUSE


def test_root_cannot_reconfigure_the_network(box):
    def add_address(caller, last_byte):
        new_address, request_and_ack_and_create = 20, 0x405
        body = struct.pack("4BIHH4B", socket.AF_INET, 32, 0, 0, 1, 8, 2, 192, 0, 2, last_byte)
        request = struct.pack("IHHII", 16 + len(body), new_address, request_and_ack_and_create,
                              1, 0) + body
        fd = caller.ok("socket", socket.AF_NETLINK, socket.SOCK_RAW, 0)
        caller("write", fd, request, len(request))
        with socket.socket() as probe:
            address = address_of(f"192.0.2.{last_byte}", 0)
            return ctypes.CDLL(None).bind(probe.fileno(), address, len(address)) == 0

    assert add_address(Caller(box), 7)
    assert not add_address(Caller(box, filesystem(W)), 8)


def test_a_connected_socket_that_was_inherited_cannot_be_aimed_elsewhere(box):
    with Listener("127.0.0.1", STREAM) as first, Listener("127.0.0.1", STREAM) as second:
        for policy, expected in ((None, True), ({}, False), (W, False)):
            with socket.create_connection(("127.0.0.1", first.port)) as given:
                fd = given.fileno()
                caller = Caller(box, policy, ["--inherit", fd], pass_fds=[fd])
                caller("connect", fd, bytes(16), 16)
                result = connect(caller, fd, second.address, 0)
                assert second.was_reached(expected=result >= 0) == expected, outcome(result)


@pytest.mark.parametrize("family, level, option, value", [
    (socket.AF_INET, 0, socket.IP_ADD_MEMBERSHIP, bytes([239, 1, 2, 3, 127, 0, 0, 1])),
    (socket.AF_INET, 0, 39, bytes([232, 1, 2, 3, 127, 0, 0, 1, 192, 0, 2, 9])),
    (socket.AF_INET, 0, 42, struct.pack("Q128s", 1, address_of("239.1.2.3", 0))),
    (socket.AF_INET6, 41, socket.IPV6_JOIN_GROUP, address_of("ff05::7", 0)[8:24] + b"\1\0\0\0"),
    (socket.AF_INET6, 41, 42, struct.pack("Q128s", 1, address_of("ff05::7", 0))),
], ids=["membership", "source membership", "join", "v6 membership", "v6 join"])
def test_no_multicast_group_is_joined(box, family, level, option, value):
    """The kernel would announce the group, an address of the command's choice, on the link."""
    def joins(policy):
        caller = Caller(box, policy)
        return caller("setsockopt", caller("socket", family, DGRAM, 0), level, option, value,
                      len(value)) == 0

    assert joins(None) and joins(network(allowNetwork=True))
    assert not joins({}) and not joins(network(allowLocalBinding=True))
