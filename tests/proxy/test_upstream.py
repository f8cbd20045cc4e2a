"""Chaining to the proxy that landstrip's own environment names."""

import pytest

from harness import network, wait_until
from proxy.namespace import PRIVATE, PUBLIC
from proxy.peers import LOOPBACK, basic, echo, echoes, receive_head, status_of


def upstream_answering(status):
    def handle(peer):
        head = receive_head(peer)
        peer.sendall(f"HTTP/1.1 {status} Whatever\r\n\r\n".encode())
        if head.startswith(b"CONNECT"):
            echo(peer)
        return head.decode()
    return handle


def test_names_go_to_the_upstream_with_its_own_login(dns, serve, start_proxy):
    dns.answers = lambda name: []
    secure, plain = serve(upstream_answering(200)), serve(upstream_answering(200))
    proxy = start_proxy("a.test", env={"HTTPS_PROXY": f"http://me:p%40ss@{secure.target}/",
                                       "http_proxy": plain.target})
    with proxy.tunnel("A.test:443") as client:
        assert echoes(client)
    assert wait_until(lambda: secure.results) == [
        "CONNECT a.test:443 HTTP/1.1\r\nHost: a.test:443\r\n"
        f"Proxy-Authorization: {basic('me', 'p@ss')}\r\n\r\n"]
    assert proxy.request("http://a.test/x").startswith(b"HTTP/1.1 200")
    assert wait_until(lambda: plain.results) == [
        "GET http://a.test/x HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\n\r\n"]


def test_the_rules_hold_before_the_upstream(dns, serve, start_proxy):
    dns.answers = lambda name: [PRIVATE[0]]
    upstream = serve(upstream_answering(200))
    proxy = start_proxy("a.test", env={"ALL_PROXY": upstream.target})
    assert [proxy.status("b.test:443"), proxy.status("a.test:443")] == [403, 403]
    assert upstream.accepted == []


@pytest.mark.parametrize("unusable", [PRIVATE[0], "203.0.113.8"])
def test_an_upstream_gets_no_name_with_an_unusable_answer(dns, serve, start_proxy, unusable):
    dns.answers = lambda name: [PUBLIC, unusable] if name == "mixed.test" else [PUBLIC]
    upstream = serve(upstream_answering(200))
    proxy = start_proxy("*.test", deniedDomains=["203.0.113.8"], env={"ALL_PROXY": upstream.target})
    reply = proxy.request("http://mixed.test/")
    assert status_of(reply) == 403 and f"resolves to {unusable}".encode() in reply
    assert upstream.accepted == []
    assert proxy.status("a.test:443") == 200


def test_trace_cannot_echo_the_upstream_login(dns, serve, start_proxy):
    def reflect(peer):
        peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n" + receive_head(peer))
    upstream = serve(reflect)
    proxy = start_proxy("a.test", env={"http_proxy": f"http://me:secret@{upstream.target}"})
    for method in ("TRACE", "trace"):
        reply = proxy.request("http://a.test/", "Max-Forwards: 0\r\n", method=method)
        assert basic("me", "secret").encode() not in reply and status_of(reply) == 400
    assert upstream.accepted == []
    assert status_of(proxy.request("http://a.test/")) == 200


def test_an_upstream_gets_no_address_that_could_end_in_a_port(dns, serve, start_proxy):
    upstream = serve(upstream_answering(200))
    proxy = start_proxy("*", deniedDomains=["[2001:db8::1]"], env={"http_proxy": upstream.target})
    assert status_of(proxy.request("http://2001:db8::1:80/")) == 400
    assert upstream.accepted == []
    assert status_of(proxy.request("http://[2001:db8::1:80]/")) == 200


def test_no_proxy_connects_directly(dns, serve, start_proxy):
    upstream, site = serve(upstream_answering(403)), serve(address=PUBLIC)
    proxy = start_proxy("*", env={"ALL_PROXY": upstream.target,
                                  "NO_PROXY": f"10.0.0.0/8, .a.test,b.test,{PUBLIC}"})
    for host in ("x.a.test", "b.test", "x.b.test", PUBLIC):
        assert echoes(proxy.tunnel(f"{host}:{site.port}"))
    assert upstream.accepted == []
    assert proxy.status(f"c.test:{site.port}") == 502
    assert len(upstream.accepted) == 1 and len(site.accepted) == 4


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_two_proxies_chain(start_proxy, serve, scheme):
    allowed, refused = serve(), serve()
    outer = start_proxy(allowed.target)
    url = f"{scheme}://landstrip:{outer.token}@{LOOPBACK}:{outer.port}"
    inner = start_proxy(LOOPBACK, env={"ALL_PROXY": url})
    assert echoes(inner.tunnel(allowed.target))
    assert inner.status(refused.target) == 502
    assert outer.lines.next()["target"] == refused.target


@pytest.mark.parametrize("url", ["https://me:secret@127.0.0.1:1", "http://me:secret@", "a b"])
def test_an_upstream_that_cannot_be_used_is_an_error(box, url):
    result = box.cli("proxy", env={"https_proxy": url})
    assert result.status == 1 and "https_proxy" in result.trap["message"]
    assert "secret" not in result.stderr


def test_the_policys_parent_proxy_comes_before_the_environments(dns, serve, start_proxy):
    parent, ignored, site = serve(upstream_answering(200)), serve(), serve(address="0.0.0.0")
    proxy = start_proxy("*", "localhost", PRIVATE[0], env={"http_proxy": ignored.target},
                        parentProxy={"http": f"http://me:pw@{parent.target}",
                                     "noProxy": "direct.test, 10.0.0.0/12"})
    for host in ("x.direct.test", PRIVATE[0], LOOPBACK):
        assert echoes(proxy.tunnel(f"{host}:{site.port}"))
    assert parent.accepted == []
    assert status_of(proxy.request("http://a.test/")) == proxy.status(f"{PUBLIC}:443") == 200
    assert basic("me", "pw") in wait_until(lambda: parent.results)[0]
    assert (len(parent.accepted), len(site.accepted), ignored.accepted) == (2, 3, [])


def test_a_later_parent_proxy_replaces_an_earlier_one(box):
    files = [box.write(f"{name}.json", network(parentProxy={"https": f"ftp://{name}"} if name == "b"
                                               else {"noProxy": ""})) for name in "ab"]
    result = box.run(["-p", files[0], "-p", files[1]], "true", options=["--proxy"])
    assert result.status == 1 and "network.parentProxy.https" in result.trap["message"]
    box.run(["-p", files[0], "-p", files[1], "-p", files[0]], "true", options=["--proxy"]).ok()
