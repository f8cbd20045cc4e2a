"""Records on the stdout of `landstrip proxy`, and answers on its stdin."""

import subprocess

import pytest

from harness import TIMEOUT
from proxy.peers import LOOPBACK, Proxy, echoes, receive_head, status_of


def test_with_nobody_listening_an_unlisted_target_is_a_trap(start_proxy, serve):
    proxy, server = start_proxy(), serve()
    reply = proxy.request(f"http://{server.target}/")
    assert status_of(reply) == 403 and b"add the host to network.allowedDomains" in reply
    assert list(proxy.lines.next().items()) == [
        ("kind", "network"), ("code", "NETWORK_DENIED"), ("state", "info"), ("query_id", "0"),
        ("operation", "connect"), ("target", server.target), ("syscall", "connect"),
        ("errno", "EACCES"), ("mechanism", "proxy"),
        ("process", {"pid": 0, "exe": None, "cwd": None})]
    assert server.accepted == []


def test_answers_come_in_any_order_and_cover_one_connection(start_proxy, serve):
    proxy, first, second = start_proxy(listen=True), serve(), serve()
    denied, first_query = proxy.ask(first.target), proxy.lines.next()
    allowed, second_query = proxy.ask(second.target), proxy.lines.next()
    assert (first_query["state"], first_query["target"]) == ("query", first.target)
    proxy.answer(second_query, "allow")
    assert status_of(receive_head(allowed)) == 200 and echoes(allowed)
    proxy.answer(first_query, "deny")
    assert status_of(receive_head(denied)) == 403 and first.accepted == []
    assert proxy.lines.next() == {**first_query, "state": "info", "query_id": "0"}
    proxy.ask(second.target)
    assert proxy.lines.next()["state"] == "query"


@pytest.mark.parametrize("action", ["ALLOW", "allowed", "", True, None])
def test_any_other_action_denies(start_proxy, serve, action):
    proxy = start_proxy(listen=True)
    client = proxy.ask(serve().target)
    proxy.answer(proxy.lines.next(), action)
    assert status_of(receive_head(client)) == 403


def test_stray_lines_settle_nothing(start_proxy, serve):
    proxy = start_proxy(listen=True)
    client, query = proxy.ask(serve().target), proxy.lines.next()
    proxy.process.stdin.write(b'\n[]\n{"query_id":1}\n{"que\n' + b"x" * (2 << 20) + b"\n")
    proxy.answer({"query_id": query["query_id"] + "0"}, "deny")
    proxy.answer(query, "allow")
    assert status_of(receive_head(client)) == 200


def test_a_denied_domain_is_never_asked_about(start_proxy, serve):
    proxy = start_proxy(listen=True, deniedDomains=[LOOPBACK])
    assert proxy.status(serve().target) == 403
    assert proxy.lines.next()["state"] == "info"


def test_a_client_that_leaves_ends_its_query(start_proxy, serve):
    proxy = start_proxy(listen=True)
    client, query = proxy.ask(serve().target), proxy.lines.next()
    client.close()
    assert (query["state"], proxy.lines.next()["state"]) == ("query", "info")


def test_the_proxy_ends_with_its_host(start_proxy, serve):
    proxy, server = start_proxy(listen=True), serve()
    proxy.ask(server.target)
    proxy.lines.next()
    proxy.process.stdin.close()
    assert proxy.process.wait(TIMEOUT) == 0 and server.accepted == []


def test_stdin_that_held_the_policy_is_no_host(box, net, serve, cleanup):
    process = box.spawn(box.landstrip, "proxy", "--policy-format", "json", "-p", "-",
                        stdin=subprocess.PIPE, bufsize=0)
    process.stdin.write(b"{}")
    process.stdin.close()
    assert cleanup(Proxy(process, net)).status(serve().target) == 403


def test_allow_network_leaves_only_the_denials(start_proxy, serve):
    allowed, denied = serve(), serve()
    proxy = start_proxy(allowNetwork=True, deniedDomains=[denied.target])
    assert echoes(proxy.tunnel(allowed.target)) and proxy.status(denied.target) == 403
