"""HTTP, CONNECT and SOCKS5 through `landstrip proxy`, to servers on loopback."""

import os
import socket
import threading

import pytest

from harness import network, wait_until
from proxy.peers import (LOOPBACK, basic, counted, echoes, receive, receive_all, receive_head,
                         status_of)

REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def reply_then_listen(peer):
    """A server that would keep the connection for more requests. Returns all that it got."""
    head = receive_head(peer)
    peer.sendall(REPLY)
    return head + receive_all(peer)


def forwarded(proxy, server, rest):
    client = proxy.send(f"POST http://{server.target}/a?b HTTP/1.1\r\n{proxy.login}{rest}")
    closing = REPLY.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n")
    assert receive(client, len(closing)) == closing
    client.close()
    return wait_until(lambda: server.results)[0].decode()


def test_the_first_line_has_the_port_the_token_and_the_variables(start_proxy):
    first, second = start_proxy(), start_proxy()
    url = f"http://landstrip:{first.token}@127.0.0.1:{first.port}"
    names = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"]
    variables = dict(first.hello["environment"])
    assert f"-Dhttps.proxyPort={first.port} " in variables.pop("JAVA_TOOL_OPTIONS")
    assert "$LANDSTRIP_PROGRAM" in variables.pop("GIT_SSH_COMMAND")
    assert variables.pop("LANDSTRIP_PROGRAM").endswith("/landstrip")
    assert variables == {
        **dict.fromkeys(names, url), "NO_PROXY": "", "no_proxy": "", "NODE_USE_ENV_PROXY": "1"}
    assert len(first.token) == 32 and first.token != second.token


def test_it_listens_on_loopback_alone(start_proxy):
    port = f"{start_proxy().port:04X}"
    with open("/proc/net/tcp") as table:
        listening = [row[1] for row in map(str.split, table) if row[3] == "0A"]
    assert [entry for entry in listening if entry.endswith(port)] == [f"0100007F:{port}"]


def test_it_takes_the_policys_port_or_says_why_not(box, start_proxy, serve):
    taken = serve().port
    result = box.cli("proxy", "-p", box.write("p.json", network(httpProxyPort=taken)))
    assert (result.status, result.trap["mechanism"]) == (1, "proxy")
    assert f"127.0.0.1:{taken}" in result.trap["message"]
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind((LOOPBACK, 0))
        port = reserved.getsockname()[1]
        assert start_proxy(httpProxyPort=port).port == port


def test_a_tunnel_carries_megabytes_both_ways_and_a_half_close(start_proxy, serve):
    client = start_proxy(LOOPBACK).tunnel(serve().target)
    data = os.urandom(4 << 20)

    def send():
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)

    threading.Thread(target=send, daemon=True).start()
    assert receive_all(client) == data


def test_bytes_sent_with_the_head_are_not_lost(start_proxy, serve):
    proxy = start_proxy(LOOPBACK)
    client = proxy.send(f"CONNECT {serve().target} HTTP/1.0\r\n{proxy.login}\r\nearly")
    assert status_of(receive_head(client)) == 200
    assert receive(client, 5) == b"early"


def test_a_request_goes_on_without_the_token_and_with_the_checked_host(start_proxy, serve):
    server = serve(reply_then_listen)
    fields = "Host: other.test\r\nProxy-Connection: keep-alive\r\nX-Kept:  a b \r\nX-Empty:\r\n"
    assert forwarded(start_proxy(LOOPBACK), server, fields + "\r\n") == (
        f"POST /a?b HTTP/1.1\r\nHost: {server.target}\r\nX-Kept: a b\r\nX-Empty: \r\n"
        "Connection: close\r\n\r\n")


@pytest.mark.parametrize("field, body", [
    ("X: none", ""),
    ("Content-Length: 0", ""),
    ("content-length: 5", "hello"),
    ("Transfer-Encoding: chunked", "a;x=y\r\n0123456789\r\n1\r\n\n\r\n0\r\n\r\n"),
    ("Transfer-Encoding: chunked", "0\r\nTrailer: t\r\n\r\n"),
])
def test_the_body_goes_on_and_a_second_request_does_not(start_proxy, serve, field, body):
    second = "GET http://other.test/ HTTP/1.1\r\n\r\n"
    got = forwarded(start_proxy(LOOPBACK), serve(reply_then_listen),
                    f"{field}\r\n\r\n{body}{second}")
    assert got.endswith("Connection: close\r\n\r\n" + body)


@pytest.mark.parametrize("good, bad", [("1", "\n"), ("1\r\nx", "yz"), ("", "-1"), ("f" * 15, "f")])
def test_a_malformed_chunk_ends_the_body(start_proxy, serve, good, bad):
    got = forwarded(start_proxy(LOOPBACK), serve(reply_then_listen),
                    f"Transfer-Encoding: chunked\r\n\r\n{good}{bad}")
    assert got.endswith("Connection: close\r\n\r\n" + good)


def test_malformed_requests_get_400_and_reach_nothing(start_proxy, serve):
    proxy, server = start_proxy(LOOPBACK), serve()
    get = f"GET http://{server.target}/ HTTP/1.1"
    heads = [
        "GET / HTTP/1.1", f"GET https://{server.target}/ HTTP/1.1", get.replace("1.1", "2.0"),
        f"GET http://a@{server.target}/ HTTP/1.1", "CONNECT 127.0.0.1 HTTP/1.1",
        "CONNECT 127.0.0.1:0 HTTP/1.1", f"CONNECT 127.0.0.1:{server.port + 65536} HTTP/1.1",
        *(f"CONNECT {host}:{server.port} HTTP/1.1" for host in
          ["0x7f.1", "2130706433", "127.0.0.01", "*", "a..b", "a" * 254, "[::1%lo]", "caf\xe9"]),
        *(f"{get}\r\n{field}" for field in [
            "A : b", "A: b\r\n folded", "A: b\rB: c", "A: \0", "Content-Length: -1",
            "Content-Length: 1, 1", "Content-Length: 0\r\nContent-Length: 1",
            "Content-Length: 1\r\nTransfer-Encoding: chunked", "Transfer-Encoding: gzip"]),
    ]
    for head in heads:
        assert status_of(receive_all(proxy.send(f"{head}\r\n{proxy.login}\r\n"))) == 400, head
    assert server.accepted == []
    assert echoes(proxy.tunnel(server.target))


def test_http_needs_the_token(start_proxy, serve):
    proxy, server = start_proxy(LOOPBACK), serve()
    wrong = ["", "Basic", basic("landstrip", "0" * 32), basic("landstrip", proxy.token[:-1])]
    for value in wrong:
        reply = receive_all(proxy.send(
            f"CONNECT {server.target} HTTP/1.1\r\nProxy-Authorization: {value}\r\n\r\n"))
        assert status_of(reply) == 407 and b"Proxy-Authenticate: Basic" in reply
    assert server.accepted == []
    assert echoes(proxy.tunnel(server.target))


def test_socks_needs_the_token(start_proxy):
    proxy = start_proxy(LOOPBACK)
    assert receive_all(proxy.send(b"\x05\x01\x00")) == b"\x05\xff"
    login = b"\x05\x01\x02\x01" + counted("landstrip") + counted("0" * 32)
    assert receive_all(proxy.send(login)) == b"\x05\x02\x01\x01"


@pytest.mark.parametrize("address", [
    LOOPBACK, b"\x01\x7f\0\0\x01", b"\x04" + socket.inet_pton(socket.AF_INET6, "::ffff:127.0.0.1")])
def test_socks_follows_the_rules_for_each_form_of_address(start_proxy, serve, address):
    allowed, other = serve(), serve()
    proxy = start_proxy(allowed.target)
    status, client = proxy.socks(address, allowed.port)
    assert status == 0 and echoes(client)
    assert proxy.socks(address, other.port)[0] == 2
    assert proxy.lines.next()["target"] == other.target and other.accepted == []


def test_socks_refuses_what_is_not_a_connection_to_a_host(start_proxy, serve):
    proxy, server = start_proxy(LOOPBACK), serve()
    assert [proxy.socks(LOOPBACK, server.port, command)[0] for command in (2, 3)] == [7, 7]
    for address in (b"\x09", LOOPBACK + "\0.test", server.target, ""):
        assert proxy.socks(address, server.port)[0] == 8
    assert server.accepted == []


def test_a_closed_port_is_a_bad_gateway(start_proxy):
    proxy = start_proxy(LOOPBACK)
    with socket.socket() as closed:
        closed.bind((LOOPBACK, 0))
        port = closed.getsockname()[1]
        assert proxy.status(f"{LOOPBACK}:{port}") == 502
        assert proxy.socks(LOOPBACK, port)[0] == 4
