"""IP networking, against listeners of the tests' own."""

import socket

import pytest

from behaviour.listeners import (Listener, assert_closed, assert_open,
                                 skip_unless_it_can_connect)
from harness import W, network

LOCAL = network(allowLocalBinding=True)
OPEN = network(allowNetwork=True)
PROXY_KEYS = ("httpProxyPort", "socksProxyPort")


@pytest.fixture(params=["127.0.0.1", "::1"])
def loopback(request):
    try:
        Listener("stream", request.param).socket.close()
    except OSError:
        pytest.skip(f"this machine has no {request.param}")
    return request.param


def any_port(host):
    return f"[{host}]:0" if ":" in host else f"{host}:0"


def assert_serves(box, policy, kind, address):
    assert box.run(policy, "probe", "serve", kind, address).ok().stdout == "hello\n"


def assert_cannot_serve(box, policy, kind, address):
    result = box.run(policy, "probe", "serve", kind, address)
    assert result.status == 1 and "Permission denied" in result.stderr, result
    return result


def test_tcp_is_closed_by_default(every_box, listen, loopback):
    server = listen("stream", loopback)
    trap = assert_closed(every_box, W, server).trap
    assert (trap["operation"], trap["target"]) == ("connect", server.address)
    assert_open(every_box, OPEN, server)


@pytest.mark.parametrize("verb", ["connect", "sendto"])
def test_udp_is_closed_by_default(every_box, listen, loopback, verb):
    server = listen("datagram", loopback)
    assert_closed(every_box, W, server, verb)
    assert_open(every_box, OPEN, server, verb)


@pytest.mark.parametrize("kind", ["stream", "datagram"])
def test_the_network_stays_closed_when_nothing_is_reported(every_box, listen, kind):
    quiet = ["--traps", "none"]
    for where in ("127.0.0.1", every_box.out / "socket"):
        assert not assert_closed(every_box, {}, listen(kind, where), options=quiet).traps


def test_binding_is_closed_by_default(every_box, loopback):
    trap = assert_cannot_serve(every_box, W, "stream", any_port(loopback)).trap
    assert (trap["operation"], trap["target"]) == ("bind", any_port(loopback))
    assert_cannot_serve(every_box, W, "datagram", any_port(loopback))
    assert_serves(every_box, OPEN, "stream", any_port(loopback))


@pytest.mark.parametrize("key", PROXY_KEYS)
def test_a_proxy_port_opens_tcp_to_that_port_alone(every_box, listen, loopback, key):
    proxy, other = listen("stream", loopback), listen("stream", loopback)
    policy = network(**{key: proxy.port})
    assert_open(every_box, policy, proxy)
    assert_closed(every_box, policy, other)
    if every_box.backend != "mounts":  # where the loopback is the command's own
        assert_cannot_serve(every_box, policy, "stream", any_port(loopback))


def test_a_proxy_port_does_not_open_udp(every_box, listen):
    server = listen("datagram", "127.0.0.1")
    for verb in ("connect", "sendto"):
        assert_closed(every_box, network(httpProxyPort=server.port), server, verb)


@pytest.mark.parametrize("traps", ["writes", "none"])
def test_a_proxy_port_is_open_on_loopback_only(every_box, other_host, listen, traps):
    near = listen("stream", "127.0.0.1")
    far = listen("stream", other_host, near.port)
    policy = network(httpProxyPort=near.port)
    assert_closed(every_box, policy, far, options=["--traps", traps])
    assert_open(every_box, policy, near, options=["--traps", traps])


@pytest.mark.parametrize("kind", ["stream", "datagram"])
def test_local_binding_opens_loopback(every_box, listen, loopback, kind):
    skip_unless_it_can_connect(every_box, kind)
    assert_serves(every_box, LOCAL, kind, any_port(loopback))
    assert_open(every_box, LOCAL, listen(kind, loopback))


@pytest.mark.parametrize("kind, verb", [("stream", "connect"), ("datagram", "connect"),
                                        ("datagram", "sendto")])
def test_local_binding_opens_no_other_host(every_box, other_host, listen, kind, verb):
    far = listen(kind, other_host)
    assert_closed(every_box, LOCAL, far, verb)
    assert_closed(every_box, LOCAL, far, verb, f"[::ffff:{other_host}]:{far.port}")
    assert_open(every_box, OPEN, far, verb)


def test_local_binding_offers_nothing_to_other_hosts(every_box, other_host):
    assert_cannot_serve(every_box, LOCAL, "stream", any_port(other_host))
    assert_serves(every_box, OPEN, "stream", any_port(other_host))


def test_listening_without_binding_is_binding_everywhere(every_box, other_host):
    for policy in ({}, network(allowLocalPorts=[8080]), network(httpProxyPort=8080)):
        assert every_box.run(policy, "probe", "listen-unbound").status == 1
    every_box.run(OPEN, "probe", "listen-unbound").ok()


def test_a_refused_connection_is_no_denial(every_box):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = "127.0.0.1:%d" % reserved.getsockname()[1]
        result = every_box.run(LOCAL, "probe", "connect", "stream", address)
    assert "Connection refused" in result.stderr and not result.traps


@pytest.mark.parametrize("traps", ["writes", "none"])
def test_stream_pairs_and_the_list_of_interfaces_always_work(every_box, traps):
    result = every_box.run({}, "probe", "pair", "stream", "interfaces", options=["--traps", traps])
    assert {"hello", "lo"} <= set(result.ok().stdout.split())
