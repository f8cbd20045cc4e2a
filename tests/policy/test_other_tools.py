"""Files that were written for the Anthropic Sandbox Runtime, or for other extensions of Pi."""

import pytest

from harness import W, filesystem, network
from policy.front import denying, shapes

# Every key in the schema of @anthropic-ai/sandbox-runtime 0.0.84, with a value that asks for
# something. Without these the sandbox is no looser than the file says.
ACCEPTED = {
    "default": "allow", "ignoreViolations": {"*": ["/x"]}, "enableWeakerNestedSandbox": True,
    "allowNestedUserNamespaces": True, "enableWeakerNetworkIsolation": True,
    "allowAppleEvents": True, "ripgrep": {"command": "rg", "args": [], "argv0": "rg"},
    "mandatoryDenySearchDepth": 3, "allowPty": True, "seccomp": {"applyPath": "/a", "argv0": "a"},
    "bwrapPath": "/a", "socatPath": "/a", "javaAgentJarPath": "/a",
    "git": {"safeDirectories": ["/a"]},
    "filesystem.default": "allow", "filesystem.disabled": True, "filesystem.denyRead": ["a"],
    "filesystem.allowRead": ["a"], "filesystem.allowWrite": ["a"], "filesystem.denyWrite": ["a"],
    "filesystem.allowGitConfig": True,
    "network.default": "deny", "network.allowedDomains": ["a.test"],
    "network.deniedDomains": ["*"], "network.deniedDomainReasons": {"*": "no"},
    "network.ruleCallbacks": {"ask": 1}, "network.allowUnixSockets": ["/a"],
    "network.allowAllUnixSockets": True, "network.allowLocalBinding": True,
    "network.allowLocalPorts": [80], "network.allowMachLookup": ["com.example.*"],
    "network.httpProxyPort": 1, "network.socksProxyPort": 2,
    "network.allowPlaintextHeaderSet": True, "network.ambiguousRequestTarget": "refuse",
    "network.tlsTerminate": {"excludeDomains": ["a.test"]},
    "network.parentProxy": {"http": "http://127.0.0.1:1"},
    "windows.backend": "mxc", "windows.sandboxUser": "a", "windows.sublayerGuid": "a",
    "windows.wfpSublayerGuid": "a", "windows.proxyPortRange": [1, 2],
    "windows.srtWin": {"path": "a"},
}
# Ignoring these would loosen it. Each has a value that asks for something, and one that does not.
RULES = (["a.test/api/**"], [])
REFUSED = {
    "credentials": ({"envVars": [{"name": "A", "mode": "deny"}]},
                    {"files": [], "envVars": [], "allowPlaintextInject": False, "awsPairs": [],
                     "sigv4": {}}),
    "network.allowRead": RULES, "network.allowWrite": RULES, "network.askRead": RULES,
    "network.askWrite": RULES, "network.denyRead": RULES, "network.denyWrite": RULES,
    "network.strictAllowlist": (True, False), "network.deniedResolvedAddresses": (["::/0"], []),
    "network.mitmProxy": ({"socketPath": "/a", "domains": ["a.test"]}, {}),
    "network.filterRequest": ("a function", None), "network.stripResponseHeaders": (["A"], []),
    "network.refuseOpaqueTunnels": (True, False), "network.requireHostMatch": (True, False),
}
PI_ACCEPTED = {
    "enabled": True, "permissionPromptTimeoutSeconds": 20, "permissionPromptMaxAttempts": 1,
    "sandboxUserShell": True, "allowBrowserProcess": True, "commandEnv": {"A": "b"},
    "profiles": {"a": {}}, "network.allowUnauthenticatedSocksProxy": True,
    "network.sshProxy": True, "network.disabled": True,
    "filesystem.protectNonexistentFiles": True,
}
PI_REFUSED = {"filesystem.askRead": (["a"], []), "filesystem.askWrite": (["a"], [])}


def document(name, value):
    for part in reversed(name.split(".")):
        value = {part: value}
    return value


@pytest.mark.parametrize("name, value", {**ACCEPTED, **PI_ACCEPTED}.items())
def test_a_key_takes_effect_or_is_named_in_a_warning(front, name, value):
    ir = front.ir(document(name, value))
    assert (name in ir["embedded"]) or any(name in warning for warning in ir["warnings"])


@pytest.mark.parametrize("name, values", {**REFUSED, **PI_REFUSED}.items())
def test_a_restriction_that_we_lack_is_refused_unless_it_asks_for_nothing(front, name, values):
    problem, remedy = front.error(document(name, values[0])).split("; ", 1)
    assert f"{name} would tighten" in problem and remedy
    assert front.ir(document(name, values[1]))["embedded"] == front.ir({})["embedded"]


def test_another_extensions_file_runs(box):
    policy = {"enabled": True, "permissionPromptTimeoutSeconds": 20}
    assert box.sh(policy, "echo ran").ok().stdout == "ran\n"


@pytest.mark.parametrize("policy", [
    {"promptTimeout": 1}, filesystem(disallowWrite=[]), filesystem(noAllowRead=[]),
    network(denyAllUnixSockets=True), network(allowLocalSockets=[]), network(allowNoNetwork=True),
    network(unallowedDomains=[]), filesystem(denyWriteExact=[]), {"x" * 5000: 1},
])
def test_no_far_or_wider_key_is_suggested(front, policy):
    message = front.error(policy)
    assert "did you mean" not in message and "landstrip-policy(5)" in message


def literal(path):
    return {"path": path, "literal": True}


@pytest.mark.parametrize("path, shape", [
    ("a*", "./a*"), ("/[WIP] x/{a,b}?", "/[WIP] x/{a,b}?"), ("~/a[", "~/a["),
    ("$HOME/x", "./$HOME/x"), ("plain", "./plain"),
])
def test_a_literal_entry_is_one_path(front, path, shape):
    assert shapes(front.ir(denying(literal(path)))) == [shape]


def test_a_literal_entry_and_the_same_glob_are_two_entries(front):
    assert shapes(front.ir(denying(literal("a*"), "a*", literal("a*")))) == ["./a*", "./|a*"]


@pytest.mark.parametrize("entry", [
    {"path": "a"}, {"path": "a", "literal": False}, {"literal": True}, literal(["a"]),
    {**literal("a"), "mode": "deny"},
])
def test_any_other_object_is_refused(front, entry):
    assert '"literal": true' in front.error(denying(entry))


def test_a_literal_entry_opens_and_closes_its_own_name_alone(box):
    for name in ("a*", "ab", "real"):
        box.mkdir(name)
    box.sh(filesystem(allowWrite=[literal("a*")]), "touch 'a*/f' ab/f")
    assert box.path("a*/f").exists() and not box.path("ab/f").exists()
    box.path("[l]").symlink_to("real")
    box.sh(filesystem(W, denyWrite=[literal("[l]")]), "touch real/f l")
    assert box.path("l").exists() and not box.path("real/f").exists()


def runtime_file(domains=(), denied=()):
    return network(filesystem(allowWrite=["."], denyRead=[], denyWrite=list(denied)),
                   allowedDomains=list(domains), deniedDomains=[])


def test_validate_names_the_differences(box):
    def warnings(policy):
        report = box.cli("policy", "validate", "-p", box.write("$OUT/p.json", policy)).ok().json
        return [text for text in report["warnings"] if "Sandbox Runtime" in text]

    protections, wildcard = warnings(runtime_file(["*.a.test"]))
    assert ".mcp.json" in protections and "*.a.test also allows a.test" in wildcard
    assert warnings(runtime_file(["*.a.test", "a.test"], ["**/.mcp.json"])) == []
    assert warnings(network(W, allowedDomains=["*.a.test"])) == []
