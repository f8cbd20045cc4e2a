"""The domain lists and the resolver. Whatever connects does so in the test's own namespace."""

import pytest

from harness import network
from proxy.namespace import PRIVATE, PUBLIC
from proxy.peers import LOOPBACK, echoes


@pytest.fixture
def site(dns, serve):
    """A server on every address of the namespace."""
    return serve(address="0.0.0.0")


@pytest.mark.parametrize("allowed, denied, reached, refused", [
    (["a.test"], [], ["a.test", "A.Test", "a.test."], ["b.a.test", "aa.test", "a.test.evil"]),
    (["A.TEST."], [], ["a.test"], ["b.test"]),
    (["*.a.test"], [], ["a.test", "b.a.test", "c.b.a.test."], ["ba.test", "test"]),
    (["*"], ["b.test"], ["a.test", "c.b.test", PUBLIC], ["b.test", "B.TEST.", LOOPBACK, *PRIVATE]),
    (["b.a.test", "c.test"], ["*.a.test"], ["c.test"], ["b.a.test"]),
    (["a.test"], ["*"], [], ["a.test"]),
    (["a.test:PORT", "b.test:1"], [], ["a.test"], ["b.test"]),
    (["*.test"], ["a.test:PORT", "b.test:1"], ["b.test"], ["a.test"]),
    ([PUBLIC], [], [PUBLIC, f"[::ffff:{PUBLIC}]"], ["a.test"]),
    (["*"], [f"[::ffff:{PUBLIC}]"], [], [PUBLIC]),
])
def test_the_lists_decide(dns, site, start_proxy, box, allowed, denied, reached, refused):
    allowed, denied = ([e.replace("PORT", str(site.port)) for e in es] for es in (allowed, denied))
    proxy = start_proxy(*allowed, deniedDomains=denied)
    for host in refused:
        assert proxy.status(f"{host}:{site.port}") == 403, host
        assert proxy.lines.next()["target"] == f"{host.lower().rstrip('.')}:{site.port}"
    assert site.accepted == [] and dns.asked == []
    for host in reached:
        assert echoes(proxy.tunnel(f"{host}:{site.port}")), host


def test_explain_agrees_with_the_proxy_on_wildcards(box):
    policy = box.write("p.json", network(allowedDomains=["*.a.test"], deniedDomains=["b.a.test"]))
    verdicts = [box.cli("policy", "explain", "-p", policy, "connect", f"{host}:443").json["allowed"]
                for host in ("a.test", "C.a.test.", "b.a.test", "ba.test")]
    assert verdicts == [True, True, False, False]


def test_the_confined_proxy_reads_the_hosts_file(dns, site, start_proxy):
    assert echoes(start_proxy("in-hosts.test").tunnel(f"in-hosts.test:{site.port}"))
    assert dns.asked == []


@pytest.mark.parametrize("address", [LOOPBACK, "0.0.0.0", *PRIVATE])
def test_a_private_answer_needs_its_own_entry(dns, site, start_proxy, address):
    dns.answers = lambda name: [address]
    proxy = start_proxy("a.test", "*")
    reply = proxy.request(f"http://a.test:{site.port}/")
    assert reply.startswith(b"HTTP/1.1 403") and f"resolves to {address}".encode() in reply
    assert proxy.socks("a.test", site.port)[0] == 2
    assert proxy.lines.next()["state"] == "info" and site.accepted == []
    assert echoes(start_proxy("a.test", address).tunnel(f"a.test:{site.port}"))


def test_an_approved_name_gets_no_private_answer_either(dns, site, start_proxy):
    dns.answers = lambda name: [PRIVATE[0]]
    proxy = start_proxy(listen=True)
    client = proxy.ask(f"a.test:{site.port}")
    query = proxy.lines.next()
    assert dns.asked == []
    proxy.answer(query, "allow")
    assert b" 403 " in client.recv(100) and site.accepted == []


def test_only_the_public_answers_are_used(dns, site, start_proxy):
    dns.answers = lambda name: [LOOPBACK, PRIVATE[0], PUBLIC]
    assert echoes(start_proxy("a.test").tunnel(f"a.test:{site.port}"))
    assert site.accepted == [PUBLIC]


def test_a_name_is_resolved_once(dns, site, start_proxy):
    dns.answers = lambda name: [PUBLIC if len(dns.asked) == 1 else LOOPBACK]
    assert echoes(start_proxy("a.test").tunnel(f"a.test:{site.port}"))
    assert (dns.asked, site.accepted) == (["a.test"], [PUBLIC])


def test_a_denied_address_is_not_reached_by_name(dns, site, start_proxy):
    assert start_proxy("a.test", deniedDomains=[PUBLIC]).status(f"a.test:{site.port}") == 403
    assert site.accepted == []


def test_a_denied_address_is_not_reached_through_nat64(dns, start_proxy):
    proxy = start_proxy("*", deniedDomains=[f"{PUBLIC}:443"])
    assert proxy.status(f"[64:ff9b::{PUBLIC}]:443") == 403
    # Allowed, but the namespace has no translator.
    assert proxy.status(f"[64:ff9b::{PUBLIC}]:80") == 502
    assert proxy.status("[64:ff9b::203.0.113.8]:443") == 502


def test_an_unknown_name_is_a_bad_gateway(dns, start_proxy):
    dns.answers = lambda name: []
    assert b"does not resolve" in start_proxy("a.test").request("http://a.test/")


def test_ipv6_addresses_match_in_any_spelling(dns, serve, start_proxy):
    try:
        server = serve(address="::1")
    except OSError:
        pytest.skip("this kernel has no IPv6")
    refusing = start_proxy("*")
    assert refusing.status(f"[0::0001]:{server.port}") == 403
    assert refusing.lines.next()["target"] == server.target
    assert echoes(start_proxy("[0:0::1]").tunnel(server.target))


def test_the_edges_of_the_private_ranges(box, programs):
    private = """0.1.2.3 10.255.255.255 100.64.0.0 100.127.255.255 127.9.9.9 169.254.0.1 172.16.0.0
        172.31.255.255 192.0.0.8 192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1
        fc00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1""".split()
    public = """9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0
        192.0.2.1 198.20.0.0 223.255.255.255 2001:db8::1 64:ff9b::203.0.113.7""".split()
    result = box.bare(programs["tests/proxy/proxy-driver"], "classify", *private, *public).ok()
    assert result.stdout.split() == ["private"] * len(private) + ["public"] * len(public)


def test_an_entry_that_could_never_match_is_an_error(box):
    result = box.cli("proxy", "-p", box.write("p.json", network(deniedDomains=["10.1"])))
    assert (result.status, result.trap["code"]) == (1, "POLICY_PARSE_FAILED")
    assert "10.1" in result.trap["message"]
