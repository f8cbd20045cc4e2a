"""What the profiles assume of Seatbelt, and only a Mac can confirm."""

import os
import sys

import pytest

from harness import P, W, filesystem, network

pytestmark = pytest.mark.skipif(sys.platform != "darwin", reason="needs a Mac")


def test_doctor_sees_a_write_fail(box):
    assert box.cli("doctor").ok().json["implementation"] == "seatbelt"


@pytest.mark.parametrize("policy", [
    {}, P, network(W, allowNetwork=True), network(allowLocalBinding=True),
    network(httpProxyPort=1, allowUnixSockets=["run", "*.sock"]),
    filesystem(W, denyWrite=["[]^-]?", "/".join(["long" * 50] * 3) + "/*"]),
    ["--mode", "workspace-only"],
])
def test_every_form_of_rule_compiles(box, policy):
    assert box.sh(policy, "echo ok").ok().stdout == "ok\n"


@pytest.mark.parametrize("entry, name", [
    (".env", ".ENV"), ("*.pem", "a.PEM"), ("?.pem", "é.pem"), ("caf\u00e9", "cafe\u0301"),
    ('a"\x01', 'a"\x01'),
])
def test_a_denial_covers_each_spelling(box, entry, name):
    box.run(filesystem(W, denyWrite=[entry]), "touch", "twin", name)
    assert os.listdir(box.work) == ["twin"]


@pytest.mark.parametrize("command",
                         ["mv a/secret x", "mv a x", "ln a/secret x", "cp -c a/secret x"])
def test_a_secret_gets_no_other_name(box, command):
    box.write("a/secret", "kept")
    box.sh(filesystem(W, denyRead=["a/secret"]), f"touch a/twin; {command}")
    assert os.listdir(box.work) == ["a"] and box.path("a/twin").exists()


def test_a_file_outside_gets_no_writable_name(box):
    box.write("$OUT/f", "kept")
    box.sh(W, "touch f; ln f twin; ln $OUT/f x")
    assert sorted(os.listdir(box.work)) == ["f", "twin"]


def test_the_proxy_runs_confined(box):
    result = box.run({}, "curl", "-s", "http://127.0.0.1:1/", options=["--proxy"])
    assert "add 127.0.0.1 to network.allowedDomains" in result.stdout
