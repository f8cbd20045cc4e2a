"""Keys, their values, merging, modes and the embedded form."""

import pytest

from harness import P, filesystem, network
from policy.front import denying, shapes, texts


@pytest.mark.parametrize("policy, expected", [
    (filesystem(denyWrtie=[]),
     ':3:3: unknown key "filesystem.denyWrtie"; did you mean "denyWrite"?'),
    (filesystem(denyread=[]), 'did you mean "denyRead"?'),
    (filesystem(allow_write=None), 'did you mean "allowWrite"?'),
    (filesystem(allowNetwork=True), 'did you mean "allowNetwork", inside "network"?'),
    (filesystem(network={}), 'did you mean "network", at the top level?'),
    ({"FileSystem": {}}, 'did you mean "filesystem"?'),
    ({"denyRead": []}, 'did you mean "denyRead", inside "filesystem"?'),
    ({"filesystem.denyRead": []}, 'inside "filesystem"?'),
    ({"network.parentProxy": {}}, 'inside "network"?'),
    ({"enabeld": True}, 'did you mean "enabled"?'),
    ({"\x1b[2J": 1}, 'unknown key "\\x1b[2J"'),
    ({"mode": "danger-full-access"}, "a file cannot select a mode"),
    ({"gitWorkspace": True}, "unknown key"),
    ({"format": 1, "gitWorkspace": True, "policy": {}}, "unknown key"),
    ({"filesystem": []}, "filesystem is a list; it must be an object"),
    (filesystem(denyRead=True), "filesystem.denyRead is a boolean; it must be a list"),
    (denying(1), "an entry of filesystem.denyRead is a number"),
    (denying(None), "an entry of filesystem.denyRead is null"),
    (network(allowNetwork="false"), "network.allowNetwork is a string; it must be true or false"),
    (network(httpProxyPort="80"), "it must be a port number"),
    ({"windows": {"appContainerMode": "LPAC"}}, 'use "lpac" or "standard"'),
    ({"environment": {"set": ["A=b"]}}, "it must be an object"),
    ({"environment": {"set": {"A": 1}}}, '"A" in environment.set is a number'),
    ({"environment": {"set": {"A=b": ""}}}, 'a name cannot hold "="'),
    ({"environment": {"set": {"": "a"}}}, "lacks a name"),
    ({"environment": {"deny": ["$TOKEN"]}}, "without $ or ="),
    ({"credentials": {"files": [{"path": "a"}]}}, "credentials would tighten the sandbox"),
    (network(strictAllowlist=True), "network.strictAllowlist would tighten"),
])
def test_mistakes(front, policy, expected):
    assert expected in front.error(policy)


def test_the_removed_backend_key(front):
    assert front.error({"windows": {"backend": "x"}}).startswith("windows.backend was removed")


@pytest.mark.parametrize("port", [0, -1, 65536, 80.5, 1e99])
def test_bad_ports(front, port):
    assert "socksProxyPort" in front.error(network(socksProxyPort=port), code="INVALID_PORT")


def test_keys_of_other_tools_warn_and_change_nothing(front):
    plain = front.ir({**P, "$schema": "x", "shell": None})
    mixed = front.ir({**P, "enabled": False, "shell": {"readAccess": "host"}, "allowPty": True,
                      "bwrapPath": "/x", "network": {"strictAllowlist": False}})
    assert plain.pop("warnings") == []
    assert [warning.split()[1] for warning in mixed.pop("warnings")] == \
        ["enabled", "shell", "allowPty", "bwrapPath", "network.strictAllowlist"]
    assert mixed == plain


def test_each_scalar_reaches_its_own_field(front):
    empty = front.ir({})
    assert empty["rules"] == [] and empty["privateTemp"] and not empty["allowNetwork"]
    for section, key, value in [
        ("filesystem", "privateTemp", False), ("network", "allowNetwork", True),
        ("network", "allowLocalBinding", True), ("network", "allowAllUnixSockets", True),
        ("network", "httpProxyPort", 1), ("network", "socksProxyPort", 65535),
        ("windows", "appContainerMode", "standard"), ("windows", "allowLoopback", True),
    ]:
        ir = front.ir({section: {key: value}})
        assert {**ir, "embedded": ""} == {**empty, "embedded": "", key: value}


def test_each_path_list_gives_its_own_kind(front):
    kinds = ["allowWrite", "denyWrite", "denyWriteExcept", "denyWriteAlways", "allowRead",
             "denyRead", "denyReadAlways"]
    policy = network(filesystem(**{kind: [kind] for kind in kinds}),
                     allowUnixSockets=["allowUnixSockets"])
    assert [(rule["kind"], rule["path"]) for rule in front.ir(policy)["rules"]] == \
        [(kind, kind) for kind in [*kinds, "allowUnixSockets"]]


def test_lists_unite_and_later_scalars_win(front):
    first = {**network(denying("a", "b", "a"), allowNetwork=True, httpProxyPort=1,
                       socksProxyPort=2), "environment": {"set": {"A": "1", "AB": "2"}}}
    second = {**network(filesystem(denyRead=" b\r\n\nc "), allowNetwork=False, httpProxyPort=3,
                        socksProxyPort=None), "environment": {"set": {"A": "x=y", "AB": None}}}
    ir = front.run(*front.file(first, "sub/one.json"), *front.file(second, "two.json"),
                   *front.file({"filesystem": {"denyRead": []}, "network": None}),
                   "entry", "filesystem.denyRead", "d\ne", "switch", "network.allowLocalBinding")
    assert [(rule["text"], rule["source"], rule["line"]) for rule in ir["rules"]] == \
        [("a", "one.json", 4), ("b", "one.json", 5), ("c", "two.json", 3), ("d\ne", "--flag", 0)]
    assert [ir[key] for key in ("allowNetwork", "httpProxyPort", "socksProxyPort",
                                "allowLocalBinding")] == [0, 3, 2, 1]
    assert ir["set"] == ["A=x=y", "AB=2"]


def test_domains_are_normalised(front):
    ir = front.ir(network(deniedDomains="*\n*:22", allowedDomains=[
        "Example.COM.", "example.com", "*.x.org.:443", "10.0.0.1", "FE80::1", "[::1]:80", "a_b"]))
    assert ir["allowedDomains"] == \
        ["example.com", "*.x.org:443", "10.0.0.1", "[fe80::1]", "[::1]:80", "a_b"]
    assert ir["deniedDomains"] == ["*", "*:22"]


@pytest.mark.parametrize("entry, expected", [
    ("https://example.com", "leave out the scheme"), ("10.0.0.0/8", "prefix length"),
    (".example.com", "*.example.com"), ("a*.com", "*.example.com"), ("bücher.de", "xn--"),
    ("a.com, b.com", "one name an entry"), ("a..b", "not a host name"), ("", "not a host name"),
    ("[1::2::3]", "not a host name"), ("a" * 300, "not a host name"),
])
def test_bad_domains(front, entry, expected):
    assert expected in front.error(network(deniedDomains=[entry]))


@pytest.mark.parametrize("entry", ["a.com:0", "a.com:", "a.com:65536", "a.com:http", "[::1]:080"])
def test_bad_domain_ports(front, entry):
    assert entry in front.error(network(allowedDomains=[entry]), code="INVALID_PORT")


def test_name_globs(front):
    ir = front.ir({"environment": {"deny": ["**_{KEY,TOKEN}", "[^A]?"], "allow": "A[\nB"}})
    assert (ir["deny"], ir["allow"]) == (["*_KEY", "*_TOKEN", "[!A]?"], ["A[[]", "B"])


def test_modes(front):
    assert front.run("mode", "read-only") == front.ir({})
    ir = front.run("mode", "workspace-write")
    assert ir["guardGit"] and shapes(ir) == ["./"] and texts(ir, "allowWrite") == ["."]
    assert ir["rules"][0]["source"] == "mode workspace-write"
    assert front.run("mode", "workspace")["code"] == "USAGE_ERROR"


@pytest.mark.parametrize("target, system", [
    ("linux", "/etc/resolv.conf"), ("macos", "/System/Library"), ("windows", "C:/Windows")])
def test_workspace_only_names_the_targets_toolchain(front, target, system):
    ir = front.run("mode", "workspace-only", "entry", "filesystem.allowRead", system, target=target)
    assert ir["guardGit"] and texts(ir, "allowWrite") == ["."] and texts(ir) == ["/"]
    assert [rule["text"] for rule in ir["rules"]].count(system) == 1
    assert "." in texts(ir, "allowRead") and len(texts(ir, "allowRead")) > 3
    assert not any(rule["glob"] for rule in ir["rules"])


# Artifacts in the field hold this form. Never change it; add another for a new format.
EMBEDDED_1 = (
    '{"format":1,"gitWorkspace":true,"policy":{'
    '"filesystem.allowWrite":[[".","mode workspace-write",0]],'
    '"filesystem.denyRead":[["~/é\\"100%25","p.json",4],["caf%E9","--flag",0]],'
    '"environment.set":[["A=b","p.json",14]],"network.allowNetwork":true,'
    '"network.httpProxyPort":80,"windows.appContainerMode":"standard"}}')


def test_the_embedded_form(front):
    policy = {**network(denying('~/é"100%'), httpProxyPort=80, allowNetwork=True,
                        allowLocalBinding=False), "environment": {"set": {"A": "b"}},
              "windows": {"appContainerMode": "standard"}}
    for name in ("p.json", "$OUT/deep/p.json"):
        ir = front.run("mode", "workspace-write", *front.file(policy, front.box.expand(name)),
                       "entry", "filesystem.denyRead", b"caf\xe9")
        assert ir["embedded"] == EMBEDDED_1
    assert front.run("embedded", EMBEDDED_1) == ir
    assert shapes(ir) == ["./", '~/é"100%', "./caf\udce9"]


@pytest.mark.parametrize("old, new", [
    ('"format":1', '"format":2'), ('"gitWorkspace":true,', ""), ("%E9", "%00"), ("%E9", "%E"),
    ("allowNetwork", "allowMore"), (",4]", "]"), (",4]", ",-4]"), ('"A=b"', '"A"'), ("}}", "}"),
])
def test_an_embedded_policy_that_is_not_understood_is_refused(front, old, new):
    assert front.run("embedded", EMBEDDED_1.replace(old, new))["code"] == "ARTIFACT_INVALID"
