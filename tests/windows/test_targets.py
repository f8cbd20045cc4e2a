"""The Windows targets as Linux shows them. LANDSTRIP_UPDATE_GOLDEN=1 rewrites golden/*.txt."""

import json
import os
import re
from pathlib import Path

import pytest

from windows.machine import ACCOUNT, CONTAINER, TARGETS, WRITES, policy_for

GOLDEN = Path(__file__).with_name("golden")


def inspect(box, command, target, policy, *more):
    """From standard input, so that no file of this machine is in use."""
    text = policy if isinstance(policy, str) else json.dumps(policy)
    return box.cli("policy", command, "-p", "-", "--policy-format", "json", "--target", target,
                   *more, input=text)


@pytest.mark.parametrize("name, target", [
    ("roots", CONTAINER), ("roots", ACCOUNT), ("standard", CONTAINER), ("open", WRITES)])
def test_golden_plans(box, name, target):
    policy = (GOLDEN / f"{name}.json").read_text("utf-8")
    text = inspect(box, "resolve", target, policy, "--emit", "acl").ok().stdout
    golden = GOLDEN / f"{name}.{target}.txt"
    if os.environ.get("LANDSTRIP_UPDATE_GOLDEN"):
        golden.write_text(text, "utf-8")
    assert text == golden.read_text("utf-8")

    entries = inspect(box, "resolve", target, policy).ok().json["compiled"]["entries"]
    lines = [line for entry in entries for line in (
        f"{entry['scope']:11}{entry['path']}", *(" " * 11 + ace for ace in entry["aces"]))]
    assert lines and "\n".join(lines) in text

    inspect(box, "compile", target, policy, "-o", "artifact").ok()
    stored = box.cli("policy", "resolve", "--artifact", "artifact", "--emit", "acl").ok().stdout
    own_guard = rf"guard +{re.escape(str(box.work))}/artifact\n( +\(D;.*\n)+"
    assert re.subn(own_guard, "", stored) == (text, 1)


def test_the_printed_plan_names_a_key_that_is_not_enforced(box):
    policy = (GOLDEN / "roots.json").read_text("utf-8")
    text = inspect(box, "resolve", CONTAINER, policy, "--timeout", "5s", "--emit", "acl").ok()
    assert re.search(r"^gap +limits.timeout has no effect on Windows$", text.stdout, re.M)


def test_sids_are_the_published_ones(machine):
    package = machine.do("sids", name="Microsoft.MicrosoftEdge_8wekyb3d8bbwe")["package"]
    capability = machine.do("sids", name="registryRead")["capability"]
    assert package.startswith("S-1-15-2-3624051433-2125758914-")
    assert capability.startswith("S-1-15-3-1024-1065365936-1281604716-")
    assert (package.split("-")[10:], capability.split("-")[12:]) == (["737981194"], ["3456934681"])


@pytest.mark.parametrize("target, policy, code", [
    *((target, policy, code) for target in (CONTAINER, ACCOUNT) for policy, code in (
        ({}, "POLICY_UNRESTRICTED_READ"),
        ({"filesystem": {"allowRead": ["."]}}, "POLICY_UNRESTRICTED_READ"),
        ({"filesystem": {"denyRead": ["~/.ssh"]}}, "POLICY_UNRESTRICTED_READ"),
        ({"filesystem": {"denyRead": ["C:\\"]}}, None),
        (policy_for(target, network={"allowLocalBinding": True}), "POLICY_TCP_BIND_UNSUPPORTED"),
        (policy_for(target, network={"allowUnixSockets": ["s"]}), "POLICY_UNIX_SOCKET_UNSUPPORTED"),
        (policy_for(target, network={"allowAllUnixSockets": True}),
         "POLICY_UNIX_SOCKET_UNSUPPORTED"),
        (policy_for(target, network={"allowLocalBinding": True, "allowNetwork": True}), None))),
    (CONTAINER, policy_for(CONTAINER, windows={"allowLoopback": True}), None),
    (ACCOUNT, policy_for(ACCOUNT, windows={"allowLoopback": True}), "PLATFORM_UNSUPPORTED"),
    (WRITES, policy_for(WRITES), None),
    (WRITES, policy_for(WRITES, {"denyRead": ["x"]}), "PLATFORM_UNSUPPORTED"),
    (WRITES, policy_for(WRITES, network={}), "PLATFORM_UNSUPPORTED"),
])
def test_what_a_target_cannot_enforce_is_refused(box, target, policy, code):
    assert inspect(box, "validate", target, policy).json.get("error", {}).get("code") == code
    inspect(box, "compile", target, policy, "-o", "artifact")
    assert box.path("artifact").exists() == (code is None)


def test_a_glob_denial_is_a_gap_only_where_something_is_granted(box):
    def enforcement(*entries):
        policy = policy_for(CONTAINER, {"denyWrite": list(entries)})
        return inspect(box, "resolve", CONTAINER, policy).ok().json["enforcement"]

    assert enforcement("x", "D:/**/*.pem") == {"level": "full", "gaps": []}
    partial = enforcement("**/*.{pem,key}")
    assert partial["level"] == "partial"
    assert [gap.split()[:2] for gap in partial["gaps"]] == [["denyWrite", "**/*.{pem,key}"]]


@pytest.mark.parametrize("target", TARGETS)
def test_another_system_s_forms_and_launches_are_refused(box, target):
    assert inspect(box, "resolve", target, policy_for(target), "--emit", "bpf").status == 2
    inspect(box, "compile", target, policy_for(target), "-o", "artifact").ok()
    result = box.cli("run", "--artifact", "artifact", "--", "touch", "made")
    assert result.trap["code"] == "ARTIFACT_INVALID" and not box.path("made").exists()


@pytest.mark.parametrize("keys", [{"allowOwnSockets": True}, {"allowLocalPorts": [5432]}])
def test_the_keys_for_local_sockets_are_a_gap(box, keys):
    policy = {**policy_for(CONTAINER, {}), "network": keys}
    gaps = inspect(box, "resolve", CONTAINER, policy).ok().json["enforcement"]["gaps"]
    assert gaps == ["on Windows, allowOwnSockets and allowLocalPorts grant nothing"]
