"""Artifacts that are damaged, forged, foreign or old."""

import hashlib
import os
import struct

import pytest

from artifact.layout import Artifact, alter, block, compile_policy, run_artifact, string
from harness import SOURCE, P, W

# version-1.json, compiled on x86-64 with --mode workspace-write by release 1.0.0.
FIXTURE = SOURCE / "tests/artifact/version-1.lsa"
OTHER_REVISION = {"revision": 0, "body": b"compiled parts that this release cannot read"}


def assert_refused(box, artifact, words=""):
    result = run_artifact(box, artifact, "echo ran")
    assert (result.status, result.stdout, result.trap["code"]) == (1, "", "ARTIFACT_INVALID")
    assert words in result.trap["message"]


def test_every_truncation_and_change_of_a_byte_is_refused(box):
    artifact = compile_policy(box, P)
    size = artifact.stat().st_size
    result = box.bare(box.programs["tests/artifact/damage"], artifact, timeout=600).ok()
    assert result.stdout == f"refused {size} truncations and {size} changes\n"


@pytest.mark.heavy
def test_every_value_of_every_byte_is_refused(box):
    artifact = compile_policy(box, [])
    size = artifact.stat().st_size
    result = box.bare(box.programs["tests/artifact/damage"], artifact, "all", timeout=600).ok()
    assert result.stdout == f"refused {size} truncations and {size * 255} changes\n"


def test_both_programs_refuse_damage(artifact_box):
    artifact = compile_policy(artifact_box, P)
    good = artifact.read_bytes()
    assert run_artifact(artifact_box, artifact, "echo ran").ok().stdout == "ran\n"
    for at in (0, 8, 12, 16, 40, len(good) // 2, len(good) - 1):
        for damaged in (good[:at], good[:at] + bytes([good[at] ^ 1]) + good[at + 1:]):
            artifact.write_bytes(damaged)
            assert_refused(artifact_box, artifact)
    artifact.write_bytes(good + b"\n")
    assert_refused(artifact_box, artifact, "checksum")


def test_a_policy_is_not_an_artifact(artifact_box):
    assert_refused(artifact_box, artifact_box.write("p.json", W), "not a landstrip artifact")


def test_a_huge_file_is_refused_unread(artifact_box):
    os.truncate(artifact_box.write("huge"), 2 ** 33)
    assert_refused(artifact_box, "huge", "too large")


def test_an_artifact_can_come_through_a_pipe(artifact_box):
    data = compile_policy(artifact_box, W).read_bytes()
    run_artifact(artifact_box, "/dev/stdin", "touch inside $OUT/outside", input=data)
    assert (os.listdir(artifact_box.work), os.listdir(artifact_box.out)) == (["inside"], [])


def test_a_missing_artifact(artifact_box):
    result = run_artifact(artifact_box, "missing.lsa", "echo ran")
    assert (result.status, result.stdout, result.trap["code"]) == (1, "", "POLICY_IO_FAILED")


@pytest.mark.parametrize("changes, words", [
    ({"format": 2}, "format"),
    ({"target": 1}, "compiled for macos"),
    ({"target": 99}, "malformed"),
    ({"architecture": "riscv64"}, "riscv64"),
    ({"body": b""}, "malformed"),
    ({**OTHER_REVISION, "target": 1}, "compiled for macos"),
    ({**OTHER_REVISION, "policy": '{"format":99}'}, "cannot be read"),
])
def test_a_good_checksum_is_not_enough(artifact_box, changes, words):
    assert_refused(artifact_box, alter(compile_policy(artifact_box, W), **changes), words)


def body_with(filter_bytes, kind=0, anchor=1, path="out", count=1, settings=b""):
    rule = struct.pack("<III", kind, anchor, 0) + string(path) + string(path) + string("made")
    head = settings + string("") + struct.pack("<I", count)
    return head + rule + bytes(4) + block(filter_bytes)


def test_the_body_is_as_the_manual_says_and_is_checked(artifact_box):
    box = artifact_box
    artifact = compile_policy(box, [])
    filter_bytes = Artifact.read(artifact).body[len(string("")) + 2 * 4:]
    run_artifact(box, alter(artifact, body=body_with(filter_bytes)), "touch out other")
    assert os.listdir(box.work) == ["out"]
    port = string("network.httpProxyPort") + struct.pack("<Q", 1)
    run_artifact(box, alter(artifact, body=body_with(filter_bytes, settings=port)), ":").ok()
    for fault in ({"settings": port * 2}, {"settings": string("filesystem.guardGit") + bytes(8)},
                  {"kind": 9}, {"anchor": 8}, {"path": "a//b"}, {"path": "a\0b"},
                  {"count": 2 ** 32 - 1}, {"settings": string("network.denyAll") + bytes(8)},
                  {"settings": string("network.httpProxyPort") + struct.pack("<Q", 65536)},
                  {"settings": string("environment.set") + struct.pack("<I", 1) + string("A")}):
        assert_refused(box, alter(artifact, body=body_with(filter_bytes, **fault)), "malformed")
    for faulty_filter in (b"", filter_bytes[:-1]):
        assert_refused(box, alter(artifact, body=body_with(faulty_filter)))


def test_a_review_notices_a_policy_that_the_rules_do_not_show(box):
    wider = Artifact.read(compile_policy(box, ["--allow-write", "/"])).policy
    review = ["policy", "resolve", "--artifact", compile_policy(box, W)]
    assert "warnings" not in box.cli(*review).ok().json
    alter(review[-1], policy=wider)
    assert "altered" in box.cli(*review).ok().json["warnings"][0]
    assert "altered" in box.cli(*review, "--emit", "bpf").ok().stderr


def test_an_artifact_for_another_system_can_be_inspected_but_not_run(artifact_box):
    box = artifact_box
    artifact = compile_policy(box, ["--target", "macos", "--allow-write", "."])
    assert box.cli("policy", "resolve", "--artifact", artifact).ok().json["target"] == "macos"
    result = box.cli("policy", "resolve", "--artifact", artifact, "--target", "linux")
    assert result.trap["code"] == "ARTIFACT_INVALID"
    assert_refused(box, artifact, "--target linux")


@pytest.mark.parametrize("revision", [0, 2 ** 32 - 1])
def test_another_revision_is_rebuilt_from_its_policy(artifact_box, revision):
    box = artifact_box
    artifact = compile_policy(box, ["--mode", "workspace-write"], "a.lsa")
    before = alter(artifact, **{**OTHER_REVISION, "revision": revision}).read_bytes()
    box.write(".git/HEAD")
    box.mkdir(".git/hooks")
    run_artifact(box, artifact, "touch inside .git/hooks/pre-commit $OUT/outside; rm a.lsa")
    assert box.path("inside").exists()
    assert os.listdir(box.path(".git/hooks")) == os.listdir(box.out) == []
    assert artifact.read_bytes() == before


@pytest.mark.parametrize("rebuilt", [False, True], ids=["as-it-is", "rebuilt"])
def test_the_version_1_artifact_still_runs(artifact_box, rebuilt):
    """Never compile the fixture again. If its compiled parts fail, raise ARTIFACT_REVISION."""
    box = artifact_box
    artifact = box.write("$ROOT/old.lsa", FIXTURE.read_bytes())
    if rebuilt or os.uname().machine != Artifact.read(artifact).architecture:
        alter(artifact, **OTHER_REVISION, architecture=os.uname().machine)
    for name in ("~/.ssh/id", "~/.ssh/config", ".git/HEAD", ".git/hooks/kept"):
        box.write(name, name)
    script = """touch inside .env k.pem cacert.pem .git/hooks/new $OUT/outside; chmod 600 ~/.ssh/*
        cat ~/.ssh/id ~/.ssh/config; echo " $FIXTURE-$A_TOKEN" """
    result = run_artifact(box, artifact, script, env={"A_TOKEN": "secret"})
    assert result.stdout == "~/.ssh/config 1-\n"
    assert sorted(os.listdir(box.work)) == [".git", "cacert.pem", "inside"]
    assert (os.listdir(box.path(".git/hooks")), os.listdir(box.out)) == (["kept"], [])
    assert box.path("~/.ssh/id").stat().st_mode & 0o777 == 0o644


def test_an_artifact_of_release_1_0_opens_with_every_key(artifact_box):
    """release-1.0.json with --mode workspace-write, as commit 7e3d6f9 compiled it. Keep it so."""
    box = artifact_box
    artifact = box.write("$ROOT/old.lsa", (FIXTURE.parent / "release-1.0.lsa").read_bytes())
    policy = box.write("$ROOT/release-1.0.json", (FIXTURE.parent / "release-1.0.json").read_bytes())
    if os.uname().machine != Artifact.read(artifact).architecture:
        alter(artifact, architecture=os.uname().machine)

    def meaning(*source):
        resolved = box.cli("policy", "resolve", *source).ok().json
        return resolved["settings"], [r for r in resolved["rules"] if r["role"] == "policy"]

    assert meaning("--artifact", artifact) == meaning("--mode", "workspace-write", "-p", policy)
    script = "touch a.key fixed cacert.pem; echo $FIXTURE$A_TOKEN$B_TOKEN"
    result = run_artifact(box, artifact, script, env={"A_TOKEN": "a", "B_TOKEN": "b"})
    assert (result.stdout, os.listdir(box.work)) == ("2b\n", ["cacert.pem"])


@pytest.mark.parametrize("revision", [3, 4, 5, 6, 7])
def test_an_artifact_of_an_earlier_revision_still_runs(artifact_box, revision):
    """revision-3.json, --mode workspace-write, by 265b056, 732ce07, 725f88c, d63c190, b450884."""
    box = artifact_box
    artifact = box.write("$ROOT/old.lsa",
                         (FIXTURE.parent / f"revision-{revision}.lsa").read_bytes())
    assert Artifact.read(artifact).revision == revision
    if os.uname().machine != Artifact.read(artifact).architecture:
        alter(artifact, architecture=os.uname().machine)
    box.write("~/.ssh/id", "secret")
    result = run_artifact(box, artifact, "touch inside .env $OUT/f; cat ~/.ssh/id; echo $FIXTURE")
    assert (result.stdout, os.listdir(box.work), os.listdir(box.out)) == ("3\n", ["inside"], [])


@pytest.mark.parametrize("name", ["linux", "macos"])
def test_the_fuzzers_seeds_are_of_this_revision(box, name):
    """Or it would never get to their bodies. A seed is an artifact without its checksum."""
    seed = (SOURCE / "tests/fuzz/seeds/artifact" / name).read_bytes()
    sealed = box.write("$ROOT/seed.lsa", seed + hashlib.sha256(seed).digest())
    assert Artifact.read(sealed).revision == Artifact.read(compile_policy(box, W)).revision


def test_a_trusted_old_filter_treats_each_call_as_a_new_one_does(box):
    """If this fails, the filter changed and ARTIFACT_REVISION was not raised."""
    def calls(*source):
        compiled = box.cli("policy", "resolve", *source).ok().json["compiled"]
        return ({row["group"]: row["syscalls"] for row in compiled["calls"]},
                {row["answer"]: row for row in compiled["refused"]})

    if os.uname().machine != Artifact.read(FIXTURE).architecture:
        pytest.skip("the fixture is for another architecture")
    assert calls("--artifact", box.write("old.lsa", FIXTURE.read_bytes())) == calls()
