"""What `policy validate` warns of. Each case has a mended twin that is silent."""

import pytest

from harness import P, W, filesystem, network


def warnings(box, policy, *options, **how):
    path = box.write(box.root / "p.json", policy)
    return box.cli("policy", "validate", "-p", path, *options, **how).ok().json.get("warnings", [])


def only_warning(box, policy, **how):
    [warning] = warnings(box, policy, **how)
    return warning


def test_good_policies_are_silent(box):
    assert warnings(box, P) == []
    for mode in ("read-only", "workspace-write", "workspace-only"):
        assert warnings(box, {}, "--mode", mode) == []


TWO_ROOTS = filesystem(allowWrite=[".", "$OUT"])
CASES = {
    "glob misses a root": (
        filesystem(TWO_ROOTS, denyWrite=["**/.env"]),
        "denyWrite **/.env (p.json:8) covers only the starting directory, not the write root $OUT",
        filesystem(TWO_ROOTS, denyWrite=["**/.env", "$OUT/**/.env"])),
    "braces warn once": (
        filesystem(TWO_ROOTS, denyWrite=["**/*.{pem,key}"]), "covers only the starting",
        filesystem(TWO_ROOTS, denyWrite=["/**/*.{pem,key}"])),
    "denial outside the roots": (
        filesystem(W, denyWrite=["$OUT/{a,b}"]), "no allowWrite entry reaches it",
        filesystem(W, denyWrite=["{$OUT/a,b}", "/dev/zero"])),
    "grant under a denial": (
        filesystem(allowWrite=[".", "a/b"], denyWrite=["a"]), "denyWrite a (p.json:8) wins over it",
        filesystem(allowWrite=[".", "a/b"], denyWrite=["a*"], denyWriteExcept=["a/b/c"])),
    "exception to a concrete denial": (
        filesystem(W, denyWrite=["a"], denyWriteExcept=["a/b"]), "denyWriteExcept a/b",
        filesystem(W, denyWrite=["a/*"], denyWriteExcept=["a/b"])),
    "exception to nothing": (
        filesystem(W, denyWriteExcept=["**/a"]), "no glob in denyWrite reaches it",
        filesystem(W, denyWriteExcept=["**/a"], denyWrite=["sub/*"])),
    "read grant without a denial": (
        filesystem(allowRead=["."], denyRead=["a"]), "no denyRead entry covers it",
        filesystem(allowRead=["."], denyRead=["/"])),
    "read grant under a final denial": (
        filesystem(allowRead=["a/b"], denyReadAlways=["a"]), "denyReadAlways a",
        filesystem(allowRead=["a/b"], denyRead=["a"])),
    "read denial that loses the tie": (
        filesystem(allowRead=["./a"], denyRead=["a"]), "allowRead ./a (p.json:4) wins over it",
        filesystem(allowRead=["./a"], denyRead=["a/b", "."])),
    "socket among all": (
        network(W, allowUnixSockets=["s"], allowAllUnixSockets=True), "opens it already",
        network(W, allowUnixSockets=["docker.sock", "$OUT/s"], allowAllUnixSockets=True)),
    "domains without a proxy": (
        network(allowedDomains=["a.org"]), "--proxy",
        network(allowedDomains=["a.org"], httpProxyPort=80)),
    "domains on an open network": (
        network(deniedDomains=["a.org"], allowNetwork=True), "go round any proxy",
        network(allowNetwork=True)),
    "domain under a denial": (
        network(allowedDomains=["b.a.org:443"], deniedDomains=["*.a.org"], httpProxyPort=80),
        "allowedDomains b.a.org:443 has no effect",
        network(allowedDomains=["b.a.org"], deniedDomains=["*:22", "a.org"], httpProxyPort=80)),
    "variables": (
        {"environment": {"allow": ["PATH"]}}, "environment.allow has no effect",
        {"environment": {"allow": ["PATH"], "deny": ["*"]}}),
    "negation": (filesystem(denyRead=["!a"]), "negates nothing", filesystem(denyRead=["a!"])),
    "backslash": (filesystem(denyRead=["a\\b"]), "has a backslash", filesystem(denyRead=["a/b"])),
    "space": (filesystem(denyRead=["a "]), "ends with a space", filesystem(denyRead=["a b"])),
    "dash": (filesystem(denyRead="- a\nb"), "a quote or a dash", filesystem(denyRead="-a")),
    "comment": (filesystem(denyRead="# a\nb"), "not as a comment", filesystem(denyRead="#a#")),
    "space in braces": (
        filesystem(denyRead=["*.{a, b}"]), "space after a comma", filesystem(denyRead=["*.{a,b}"])),
    "start-up file": (
        filesystem(allowWrite=["~/.z*"]), "shell start-up files, such as $ROOT/home/.zshenv",
        filesystem(allowWrite=["~/.cache"])),
    "ssh": (
        filesystem(allowWrite=["~/.ssh"]), "authorized_keys",
        filesystem(allowWrite=["~/.ssh/known_hosts"])),
    "another tool's key": ({"enabled": False}, "does nothing here", {"$schema": "x"}),
}


@pytest.mark.parametrize("case", CASES)
def test_warnings(box, case):
    policy, expected, mended = CASES[case]
    assert box.expand(expected) in only_warning(box, policy)
    assert warnings(box, mended) == []


def test_git_hooks(box):
    box.write(".git/HEAD", "ref: refs/heads/main\n")
    box.write(".git/config")
    assert ".git/hooks" in only_warning(box, W)
    assert ".git/config" in only_warning(box, filesystem(W, denyWrite=[".git/hooks"]))
    assert warnings(box, filesystem(W, denyWrite=[".git/{hooks,config}"])) == []
    assert warnings(box, {}, "--mode", "workspace-write") == []


def test_folders_on_path(box):
    (box.home / "bin").symlink_to(box.mkdir("tools"))
    env = {"PATH": f"/usr/bin:{box.home}/bin"}
    assert f"folders on PATH, such as {box.work}/tools" in only_warning(box, W, env=env)
    assert warnings(box, filesystem(W, denyWrite=["tools"]), env=env) == []


def test_a_glob_through_a_folder_with_brackets(box):
    box.mkdir("app/[id]")
    assert "write [[]" in only_warning(box, filesystem(denyRead=["app/[id]/*.ts"]))
    assert warnings(box, filesystem(denyRead=["app/[[]id]/*.ts", "app/[id]"])) == []


def test_warnings_are_capped(box):
    found = warnings(box, filesystem(allowRead=[f"f{i}" for i in range(150)]))
    assert len(found) == 101 and found[-1] == "and 50 more warnings"
