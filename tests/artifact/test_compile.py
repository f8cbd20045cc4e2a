"""`policy compile`: the same bytes everywhere, written whole or not at all."""

import json
import os
import re
import resource
import signal

import pytest

from artifact.layout import Artifact, compile_policy, run_artifact
from harness import P, W, filesystem, need, snapshot

# Every field of the format has a value that is not its default.
EVERYTHING = {
    "filesystem": {**P["filesystem"], "denyWriteExcept": ["**/cacert.pem"], "privateTemp": False,
                   "denyReadAlways": ["/etc/{shadow,gshadow}"], "denyWriteAlways": ["../x"]},
    "network": {"httpProxyPort": 65535, "socksProxyPort": 1080, "allowLocalBinding": True,
                "allowUnixSockets": ["s"], "allowedDomains": ["a.test"],
                "deniedDomains": ["b.test"]},
    "environment": {"deny": ["*_TOKEN"], "allow": ["CI_TOKEN"], "set": {"A": "é=1"}},
    "windows": {"appContainerMode": "standard", "allowLoopback": True},
}


def key_of(box, *options):
    return box.cli("policy", "compile", *options, "-o", box.root / "k.lsa").ok().json["key"]


def test_the_bytes_do_not_depend_on_the_place(make_box):
    here, there = make_box(), make_box()
    there.write("sub/.env")
    there.write("~/.ssh/config")
    there.mkdir("sub/.git/hooks")
    made = [
        compile_policy(here, ["--mode=workspace-write", "-p", here.write("p.json", EVERYTHING)]),
        compile_policy(there, ["--mode=workspace-write", "-p", there.write("~/p.json", EVERYTHING)],
                       cwd="sub", env={"TMPDIR": "/var/tmp", "LC_ALL": "C.UTF-8", "TZ": "UTC+5"}),
        compile_policy(here, ["--mode=workspace-write", "-p", "p.json"], "b", env={"HOME": None}),
    ]
    assert len({path.read_bytes() for path in made}) == 1
    assert bytes(here.root) not in made[0].read_bytes()


def test_an_artifact_follows_the_place_where_it_runs(artifact_box, make_box):
    first = make_box()
    first.write("gone/.env")
    artifact = compile_policy(first, P)
    box = artifact_box
    for name in ("new/.env", "~/.ssh/id", "~/.ssh/config"):
        box.write(name, name)
    result = run_artifact(box, artifact, f"""echo x >new/.env; echo x >new/f; mkdir gone
        echo x >gone/k.pem; touch {first.work}/f; cat ~/.ssh/id ~/.ssh/config""")
    assert (box.read("new/.env"), box.read("new/f")) == ("new/.env", "x\n")
    assert (os.listdir(box.path("gone")), os.listdir(first.work)) == ([], ["gone"])
    assert result.stdout == "~/.ssh/config"


def test_an_artifact_started_at_home_keeps_its_secrets(artifact_box):
    box = artifact_box
    artifact = compile_policy(box, P)
    box.write("~/.ssh/id", "secret")
    script = """ln .ssh/id linked; mv .ssh/id moved; mv .ssh open; echo fine >new; touch $WORK/f
        cat .ssh/id linked moved open/id new"""
    assert run_artifact(box, artifact, script, cwd=box.home).stdout == "fine\n"
    assert (sorted(os.listdir(box.home)), os.listdir(box.work)) == ([".ssh", "new"], [])


def test_an_artifact_protects_itself_and_not_its_sources(artifact_box):
    box = artifact_box
    artifact = compile_policy(box, ["-p", box.write("p.json", W)], "a.lsa")
    before = artifact.read_bytes()
    run_artifact(box, "a.lsa", "echo x >>a.lsa; mv a.lsa b; rm -f a.lsa; echo {} >p.json")
    assert (artifact.read_bytes(), box.read("p.json")) == (before, "{}\n")


@pytest.mark.parametrize("policy", [
    EVERYTHING, {"network": {"allowNetwork": True}}, {"network": {"allowAllUnixSockets": True}}])
@pytest.mark.parametrize("mode", ["read-only", "workspace-write"])
def test_an_artifact_resolves_as_its_policy_does(box, policy, mode):
    def resolved(*options):
        found = box.cli("policy", "resolve", *options).ok().json
        # Carving also grants the box's neighbours, which come and go.
        landlock = found["compiled"]["landlock"]
        landlock["rules"] = [rule for rule in landlock["rules"] if str(box.root) in rule["path"]]
        return {**found, "rules": [rule for rule in found["rules"] if rule["role"] != "in-use"]}

    box.mkdir(".git/hooks")
    options = ["--mode", mode, "-p", box.write("$ROOT/p.json", policy)]
    artifact = compile_policy(box, options)
    assert resolved("--artifact", artifact) == resolved(*options)


def test_the_envelope_is_as_the_manual_says(box):
    artifact = Artifact.read(compile_policy(box, P))
    assert (artifact.format, artifact.target, artifact.architecture) == (1, 0, os.uname().machine)
    stored = json.loads(artifact.policy)
    assert (stored["format"], stored["gitWorkspace"]) == (1, False)
    assert stored["policy"]["filesystem.allowWrite"] == [[".", "p.json", 4]]


def test_the_key_follows_the_merged_policy_and_the_target(box):
    as_json = box.write("a.json", '{"filesystem":{"allowWrite":["."]}}')
    restyled = box.write("sub/a.json", '{ "filesystem": { "allowWrite": ".", } } // The same.')
    key = key_of(box, "-p", as_json)
    assert re.fullmatch("[0-9a-f]{64}", key)
    assert key_of(box, "-p", restyled) == key_of(box, "-p", as_json, "-p", restyled) == key
    changes = [["--deny-read=x"], ["--target=macos"], ["--mode=workspace-write"]]
    assert len({key, *(key_of(box, "-p", as_json, *change) for change in changes)}) == 4


def test_check_compares_and_writes_nothing(box):
    def check(policy, name):
        box.write("$ROOT/p.json", policy)
        result = box.cli("policy", "compile", "-p", box.root / "p.json", "-o", name, "--check")
        assert result.json["current"] == (result.status == 0)
        return result.status

    artifact = compile_policy(box, P, "a.lsa")
    box.write("longer.lsa", artifact.read_bytes() + b"x")
    before = snapshot(box.work)
    assert check(P, "a.lsa") == 0
    assert check(W, "a.lsa") == check(P, "longer.lsa") == check(P, "missing.lsa") == 1
    assert snapshot(box.work) == before


def test_a_bad_policy_leaves_the_old_artifact(box):
    before = compile_policy(box, W, "a.lsa").read_bytes()
    result = box.cli("policy", "compile", "-p", box.write("$ROOT/bad.json", "{"), "-o", "a.lsa")
    assert (result.status, result.trap["code"]) == (1, "POLICY_PARSE_FAILED")
    assert box.path("a.lsa").read_bytes() == before


@pytest.mark.parametrize("output", ["p.json", "./p.json", "link", "fifo", "folder", "no/a.lsa"])
def test_only_a_regular_file_that_is_not_a_source_is_replaced(box, output):
    box.write("p.json", W)
    box.path("link").symlink_to(box.write("precious", "data"))
    box.mkdir("folder")
    os.mkfifo(box.path("fifo"))
    before = {name: os.lstat(box.path(name)).st_ino for name in os.listdir(box.work)}
    result = box.cli("policy", "compile", "-p", "p.json", "-o", output)
    assert result.status != 0 and output in result.trap["message"]
    assert {name: os.lstat(box.path(name)).st_ino for name in os.listdir(box.work)} == before
    assert box.read("precious") == "data"


def test_a_write_that_stops_part_way_leaves_the_old_artifact(box):
    before = compile_policy(box, W, "a.lsa").read_bytes()
    result = box.cli("policy", "compile", "-o", "a.lsa",
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert (result.status, result.trap["code"]) == (1, "POLICY_IO_FAILED")
    assert (os.listdir(box.work), box.path("a.lsa").read_bytes()) == (["a.lsa"], before)


def test_a_full_disk_leaves_no_half_artifact(box):
    unshare = [need("unshare"), "--mount", "--map-root-user"]
    if box.bare(*unshare, "mount", "-t", "tmpfs", "none", box.out).status:
        pytest.skip("no mount namespace can be made here")
    big = box.write("big.json", filesystem(denyWrite=[f"file-{n}" for n in range(5000)]))
    script = """mount -t tmpfs -o size=128k,mode=700 none $OUT && cd $OUT &&
        $0 policy compile -o a.lsa >/dev/null &&
        ! $0 policy compile -p $1 -o a.lsa && ! $0 policy compile -p $1 --cache-dir . &&
        $0 policy compile -o a.lsa --check >/dev/null && ls -A"""
    result = box.bare(*unshare, "sh", "-c", script, box.landstrip, big).ok()
    assert result.stdout == "a.lsa\n"
    assert ["No space" in trap["message"] for trap in result.traps] == [True, True]


@pytest.mark.parametrize("call", ["write", "fsync", "linkat", "rename,?renameat,?renameat2"])
def test_a_kill_at_any_step_leaves_no_half_artifact(box, call):
    new = compile_policy(box, ["--allow-network"]).read_bytes()
    old = compile_policy(box, W, "a.lsa").read_bytes()
    result = box.bare(need("strace"), "-e", f"inject=?{call}:signal=KILL", box.landstrip,
                      "policy", "compile", "--allow-network", "-o", "a.lsa")
    assert result.status == -signal.SIGKILL, result
    assert box.path("a.lsa").read_bytes() == old
    assert {path.read_bytes() for path in box.work.iterdir()} <= {old, new}


def test_a_filesystem_without_unnamed_files_still_gets_its_artifact(box):
    expected = compile_policy(box, []).read_bytes()
    box.bare(need("strace"), "-e", "inject=linkat:error=EPERM", box.landstrip, "policy", "compile",
             "-o", "a.lsa", env={"ASAN_OPTIONS": "detect_leaks=0"}).ok()
    assert [path.read_bytes() for path in box.work.iterdir()] == [expected]
