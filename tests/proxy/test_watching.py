"""The hosts in a receipt, a learned policy and a refused look-up, in the test's own network."""

import json
import os
from typing import Any

import pytest

from harness import PYTHON, W, need, network
from harness.box import Box
from proxy.namespace import PUBLIC, Namespace, Resolver
from proxy.test_every_client import EACH, RESOLVERS, page, static_client

__all__ = ["static_client"]


def test_a_receipt_has_each_host_and_its_program(box: Box, dns: Resolver, net: Namespace,
                                                 serve: Any) -> None:
    echo, site = serve(address=PUBLIC), serve(page, address=PUBLIC)
    policy = network(allowedDomains=["a.test"])
    script = (f'{PYTHON} -ISBc "$0" a.test:{echo.port} a.test:{echo.port} b.test:22; '
              f"{need('curl')} -s a.test:{site.port}; curl -s https://api.github.com; true")
    launcher = box.launcher(policy, ["--proxy", "--report", "r.json"])
    assert box.bare(*net.prefix, *launcher, "sh", "-c", script, EACH).ok().stdout == (
        "ping ping EACCES\ncontent")
    hosts = json.loads(box.read("r.json"))["hosts"]
    python, curl = os.path.realpath(PYTHON), os.path.realpath(need("curl"))
    assert [(it["target"], it["allowed"], it["program"], it["count"]) for it in hosts] == [
        (f"a.test:{echo.port}", True, python, 2), (f"a.test:{site.port}", True, curl, 1),
        ("b.test:22", False, python, 1), ("api.github.com:443", False, curl, 1)]
    assert [host["reason"].split("--profile ")[1] for host in hosts[2:]] == ["ssh", "github"]


def test_learning_proposes_the_domains_that_were_used(box: Box, dns: Resolver, net: Namespace,
                                                      serve: Any) -> None:
    port = serve(address=PUBLIC).port
    given = box.write("$ROOT/given.json", network(deniedDomains=["c.test"]))
    visits = [PYTHON, "-ISBc", EACH, *(f"{host}:{port}" for host in ("a.test", PUBLIC, "c.test"))]
    learning = box.bare(*net.prefix, box.landstrip, "policy", "learn", "--proxy", "-p", given,
                        "-o", "p.json", "--", *visits)
    assert learning.ok().stdout == "ping ping EACCES\n"
    learned = json.loads(box.read("p.json"))["network"]
    assert sorted(learned["allowedDomains"]) == [f"{PUBLIC}:{port}", "a.test"]
    assert not learned.get("allowNetwork")
    locked = box.bare(*net.prefix, *box.launcher("p.json", ["--proxy"]), *visits, f"b.test:{port}")
    assert locked.ok().stdout == "ping ping EACCES EACCES\n"


@pytest.mark.parametrize("docker", [False, True], ids=["host", "container"])
@pytest.mark.parametrize("settings", ["loopback", "elsewhere", "ipv6"])
def test_without_a_proxy_a_refused_look_up_names_the_host(
        make_box: Any, dns: Resolver, net: Namespace, static_client: Any, settings: str,
        docker: bool) -> None:
    box = make_box(docker=docker)
    net.configure("resolv.conf", RESOLVERS[settings])
    launcher = box.launcher({**W, **network(allowOwnSockets=True)}, ["--trap-format", "text"])
    result = box.bare(*net.prefix, *launcher, static_client, "a.test", "80")
    line, = [line for line in result.stderr.splitlines() if line.startswith("landstrip")]
    assert line.startswith("landstrip: denied lookup a.test (") and "--allow-domain" in line
    assert f" by {static_client.name})" in line and result.status and dns.asked == []


def test_a_program_that_reads_traps_is_told_of_both(box: Box, dns: Resolver,
                                                    net: Namespace) -> None:
    result = box.bare(*net.prefix, *box.launcher(W), PYTHON, "-ISBc", EACH, "a.test:80").ok()
    assert result.stdout == "unknown\n" and result.trap["target"] == "127.0.0.1:53"
    assert result.trap["host"] == "a.test"
