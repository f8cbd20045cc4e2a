"""`--target macos` from any host. LANDSTRIP_UPDATE_GOLDEN=1 rewrites the golden files."""

import os
import re
import sys
from pathlib import Path

import pytest

from harness import P, W, filesystem, network

GOLDEN = Path(__file__).with_name("golden")
MACOS = ["--target", "macos"]
POLICIES = {
    "empty": {},
    "first-example": P,
    "network": network(W, allowNetwork=True),
    "proxy-and-sockets": network(httpProxyPort=8080, socksProxyPort=1080,
                                 allowUnixSockets=["run", "~/docker.sock", "/opt/*.sock"]),
    "nested-reads": filesystem(denyRead=["/", "**/*.key", "src/private"],
                               allowRead=[".", "/usr", "src/private/docs"],
                               denyReadAlways=["~/.aws"]),
    "odd-names": filesystem(
        allowWrite=['say "hi"', "app/[id]", "/opt/two words", "café", "back\\slash"],
        denyWrite=["café/*.[ch]", "app/(group)/**/+page$.?s"], denyWriteExcept=["café/ok.c"]),
}


def inspect(box, command, policy, *options, **how):
    return box.cli("policy", command, "-p", box.write(box.root / "policy.json", policy), *MACOS,
                   *options, **how)


def without_place(box, profile):
    """Drops the parameters' values and the scratch folder's name."""
    profile = re.sub(r"^; [A-Z_]+ = .*\n", "", profile, flags=re.M)
    return profile.replace(str(box.root), "/ROOT")


@pytest.mark.skipif(sys.platform == "darwin", reason="there, binding looks at the disk")
@pytest.mark.parametrize("name", POLICIES)
def test_golden_profile(box, name):
    result = inspect(box, "resolve", POLICIES[name], "--emit", "sbpl").ok()
    profile = without_place(box, result.stdout)
    # The baseline is held once, in empty.sb.
    if name != "empty":
        baseline = (GOLDEN / "empty.sb").read_text().split("\n; Added")[0]
        assert profile.startswith(baseline)
        profile = profile[len(baseline):]
    if os.environ.get("LANDSTRIP_UPDATE_GOLDEN"):
        (GOLDEN / f"{name}.sb").write_text(profile, "utf-8")
    assert profile == (GOLDEN / f"{name}.sb").read_text("utf-8")


def test_the_starting_directory_is_a_parameter_and_never_text(box):
    odd = box.mkdir('a "b" [é]*')
    plain, moved = (inspect(box, "resolve", P, cwd=cwd).ok().json["compiled"] for cwd in (".", odd))
    assert plain["profile"] == moved["profile"]
    assert (moved["parameters"]["CWD"], moved["parameters"]["HOME"]) == (str(odd), str(box.home))
    assert moved["parameters"]["CWD_REGEX"].endswith('/[Aa] "[Bb]" \\[é\\]\\*')


def test_an_artifact_is_the_same_from_anywhere_and_resolves_like_its_policy(box):
    for cwd in (box.work, box.out):
        inspect(box, "compile", P, "-o", cwd / "a", cwd=cwd).ok()
    assert (box.work / "a").read_bytes() == (box.out / "a").read_bytes()
    assert b'(param "CWD")' in (box.out / "a").read_bytes()
    stored = box.cli("policy", "resolve", "--artifact", box.out / "a", *MACOS).ok().json
    direct = inspect(box, "resolve", P).json
    assert stored["compiled"]["profile"] == direct["compiled"]["profile"].replace(
        str(box.root / "policy.json"), str(box.out / "a"))


@pytest.mark.parametrize("policy, gap", [
    (filesystem(W, denyWrite=[".env", "*.pem"], denyRead=["~/.ssh", "*.key"]), None),
    (filesystem(denyRead=["**/*.key"], allowRead=["docs/**"]), None),
    (P, "renamed"),
    (filesystem(denyRead=["**/private"], allowRead=["**/public"]), "matches deeper"),
    (filesystem(denyRead=["?.key"]), "printable ASCII"),
    (filesystem(denyRead=["/"]), "root folder"),
    (network(allowLocalBinding=True), "other hosts"),
    (network(allowOwnSockets=True), "starts later"),
])
def test_gaps_are_reported(box, policy, gap):
    enforcement = inspect(box, "validate", policy).ok().json["enforcement"]
    assert enforcement["level"] == ("partial" if gap else "full")
    assert [gap in str(text) for text in enforcement["gaps"]] == [True] * bool(gap)


def test_a_socket_glob_that_seatbelt_cannot_match_is_refused(box):
    refused = inspect(box, "validate", network(allowUnixSockets=["s?"]))
    assert (refused.status, refused.json["error"]["code"]) == (1, "POLICY_UNIX_SOCKET_PATH")
    inspect(box, "validate", network(allowUnixSockets=["s*"])).ok()


def test_a_form_of_another_target_is_a_usage_error(box):
    assert inspect(box, "resolve", {}, "--emit", "bpf").status == 2


def test_no_rule_comes_near_seatbelts_limit(box):
    policy = filesystem(allowWrite=[f"/o/{'long' * 20}{number}" for number in range(1000)])
    profile = inspect(box, "resolve", policy, "--emit", "sbpl").ok().stdout
    assert max(map(len, profile.split("\n("))) < 20_000 < len(profile) / 4


def test_a_wildcard_inside_a_services_name_is_refused(box):
    refused = inspect(box, "validate", network(allowMachLookup=["com.*.agent"]))
    assert refused.status == 1 and "com.example.*" in refused.json["error"]["message"]
