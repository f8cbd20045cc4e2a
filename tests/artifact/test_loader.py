"""landstrip-exec: what it is made of, and when it hands over."""

import errno
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from artifact.layout import alter, compile_policy, run_artifact
from harness import BUILD, W, filesystem, need, parse_traps

WITH_MUSL = "MUSL_LOADER_TRUE\"]=\"\"" in (BUILD / "config.status").read_text()


def tool_with_policy(box, policy):
    tool = box.write("$ROOT/tool", '#!/bin/sh\neval "$1"\n', 0o755)
    try:
        os.setxattr(tool, "user.landstrip.policy", box.expand(json.dumps(policy)).encode())
    except OSError:
        pytest.skip("the scratch filesystem has no user xattrs")
    return tool


def lone_loader(box):
    return shutil.copy(box.programs.loader, box.mkdir("$ROOT/alone"))


def test_it_holds_no_compiler(box):
    symbols = box.bare(need("nm"), box.programs.loader).ok().stdout
    assert " main\n" in symbols
    assert not re.findall(r" (?:cJSON_|yaml_|seccomp_(?:init|rule)|layers_|linux_emit)\w*", symbols)
    assert not re.findall("cjson|yaml|seccomp",
                          box.bare(need("readelf"), "-d", box.programs.loader).ok().stdout)


def loader_objects():
    recipe = subprocess.check_output(
        ["make", "-s", "-f", "Makefile", "-f", "-", "show"], cwd=BUILD, text=True,
        input="show:; @echo $(landstrip_exec_OBJECTS) $(landstrip_exec_LDADD)",
        env={"PATH": os.environ["PATH"]})
    return [word.replace("landstrip_exec-", "") for word in recipe.splitlines()[-1].split()
            if not word.startswith("-")]


def test_it_links_none_of_what_it_hands_over():
    objects = loader_objects()
    assert "policy/bind.o" in objects and all(name.endswith(".o") for name in objects)
    assert [name for name in objects if re.search(
        r"^(project|compiler|cli|lib)/|/mounts/|/limits/|/git/|prox|describe|_write", name)] == []


@pytest.mark.skipif(not WITH_MUSL, reason="this build does not use musl")
def test_it_is_static_and_small(box):
    box.bare(need("strip"), "-o", "stripped", box.programs.loader).ok()
    assert box.path("stripped").stat().st_size <= 240 * 1024
    assert "INTERP" not in box.bare(need("readelf"), "-l", "stripped").ok().stdout


def test_it_needs_nothing_beside_it(box):
    box.bare(lone_loader(box), compile_policy(box, W), "--", "touch", "inside", box.out / "outside")
    assert (os.listdir(box.work), os.listdir(box.out)) == (["inside"], [])


@pytest.mark.parametrize("options", [[], ["--cache-dir", "cache"]], ids=["plain", "cached"])
def test_an_attached_policy_is_the_last_layer(box, options):
    tool = tool_with_policy(box, filesystem(allowWrite=["$OUT"], denyWrite=["b"]))
    box.run(W, tool, "touch a b $OUT/c", options=options)
    box.sh(W, "touch $OUT/d", options=options)
    assert box.path("a").exists() and not box.path("b").exists()
    assert os.listdir(box.out) == ["c"]
    found = box.cli("policy", "resolve", "--tool", tool).ok().json
    assert found["writeRoots"] == [str(box.out)]


def test_an_attached_policy_applies_to_an_artifact(artifact_box):
    box = artifact_box
    tool = tool_with_policy(box, filesystem(allowWrite=["$OUT"], denyWrite=["b"]))
    result = box.run(W, tool, "touch a b .env $OUT/c; exit 5")
    assert (sorted(os.listdir(box.work)), os.listdir(box.out)) == ([".env", "a"], ["c"])
    assert result.status == 5


def test_a_faulty_attached_policy_stops_the_launch(way_box):
    result = way_box.run(W, tool_with_policy(way_box, filesystem(denyWrtie=["a"])), "touch a")
    assert (result.status, result.trap["code"]) == (1, "POLICY_PARSE_FAILED")
    assert not os.listdir(way_box.work)


def test_handing_over_keeps_the_options(make_box):
    box = make_box(way="loader")
    artifact = alter(compile_policy(box, W), revision=0)
    with open(box.root / "traps", "w") as traps, open(box.root / "log", "w") as log:
        trap_fd, log_fd = fds = traps.fileno(), log.fileno()
        script = f"echo kept >/dev/fd/{log_fd}; test -e /dev/fd/{trap_fd} || touch $OUT/f"
        run_artifact(box, artifact, script, ["--trap-fd", trap_fd, "--inherit", log_fd],
                     pass_fds=fds)
    assert box.read("$ROOT/log") == "kept\n"
    assert [trap["path"] for trap in parse_traps(box.read("$ROOT/traps"))] == [f"{box.out}/f"]


def test_a_link_to_the_loader_finds_the_landstrip_beside_the_real_one(box):
    box.path("$ROOT/link").symlink_to(box.programs.loader)
    artifact = alter(compile_policy(box, W), revision=0)
    assert box.bare(box.root / "link", artifact, "--", "echo", "ran").ok().stdout == "ran\n"


@pytest.mark.parametrize("reason", ["another release", "policy attached"])
def test_without_landstrip_beside_it_the_loader_refuses(box, reason):
    artifact = compile_policy(box, W)
    program = tool_with_policy(box, W) if reason == "policy attached" else "touch"
    if reason == "another release":
        alter(artifact, revision=0)
    on_path = {"PATH": f"{box.programs.folder}:{box.env['PATH']}"}
    result = box.bare(lone_loader(box), artifact, "--", program, "touch ran", env=on_path)
    assert (result.status, result.trap["code"]) == (1, "SANDBOX_SETUP_FAILED")
    assert reason in result.trap["message"]
    assert not os.listdir(box.work)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux records runs")
def test_a_recorded_run_is_handed_over_and_can_be_undone(box):
    box.write("kept", "text")
    box.bare(box.programs.loader, compile_policy(box, W), "--record", "--", "rm", "kept").ok()
    assert not box.path("kept").exists()
    box.cli("undo").ok()
    assert box.read("kept") == "text"


LINUX = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has two back ends")
SEEDED = {"extends": "tools", "filesystem": {"seedCache": [{"from": "${home}/warm", "to": "warm"}]}}


@pytest.mark.parametrize("policy, options, reason", [
    (W, ["--proxy"], "--proxy"), (W, ["--record"], "--record"), (W, ["--tag", "a"], "--tag"),
    (W, ["--session", "a"], "--session"), (W, ["--backend", "mounts"], "mounts"),
    ({**W, "limits": {"timeout": 5}}, [], "limits"), (["--profile", "tools"], [], "cache"),
    (["--mode", "workspace-write"], [], "guards git")])
def test_alone_it_refuses_what_is_not_plain_and_changes_nothing(box, policy, options, reason):
    words = lone_loader(box), compile_policy(box, policy), *options, "--", "touch", "ran"
    before = sorted(box.root.rglob("*"))
    result = box.bare(*words)
    assert (result.status, result.trap["code"]) == (1, "SANDBOX_SETUP_FAILED")
    assert reason in result.trap["message"] and "takes landstrip itself" in result.trap["message"]
    assert len(result.stderr.splitlines()) == 1 and sorted(box.root.rglob("*")) == before


@LINUX
def test_without_landlock_it_stays_only_if_that_back_end_is_named(box):
    words = ["probe", "hide-landlock", errno.ENOSYS, "exec", lone_loader(box),
             compile_policy(box, W), "--enforcement", "best-effort"]
    assert "takes landstrip itself" in box.bare(*words, "--", "true").trap["message"]
    box.bare(*words, "--backend", "landlock", "--", "true").ok()


def test_a_seed_that_appears_later_is_planted(box):
    words = (box.programs.loader, compile_policy(box, SEEDED), "--debug", "--",
             "sh", "-c", "cat $XDG_CACHE_HOME/warm/index")
    assert box.bare(*words).stdout == ""
    box.write("~/warm/index", "seeded")
    assert box.bare(*words).ok().stdout == "seeded"


def test_a_hand_over_warns_once_and_still_withholds_keys(box):
    key = {"variable": "KEY", "upstream": "https://example.com", "urlVariable": "KEY_URL"}
    for base, handed_over in ((SEEDED, True), (W, False)):
        policy = {**base, "network": {"credentials": [key]}}
        words = box.programs.loader, compile_policy(box, policy), "--debug", "--", "env"
        result = box.bare(*words, env={"KEY": "classified-and-long"}).ok()
        assert ("handing over" in result.stderr) == handed_over
        assert result.stderr.count("KEY is withheld") == 1 and "classified" not in result.stdout


@pytest.mark.parametrize("start", [
    'cat "$2" | "$1" /dev/stdin', 'cat "$2" | "$1" /dev/fd/7 7<&0 </dev/null',
    '"$1" /dev/fd/7 7<"$2"', 'mkfifo fifo; cat "$2" >fifo & "$1" fifo'])
def test_an_artifact_that_can_be_read_only_once_is_handed_over(box, start):
    artifact = alter(compile_policy(box, W, "a.lsa"), revision=0)
    script = "touch inside $OUT/outside; rm fifo; for n in 3 4 5 6 7; do ls /dev/fd/$n; done"
    result = box.bare("sh", "-c", f'{start} -- sh -c "$3"', "sh", box.programs.loader, artifact,
                      script)
    assert box.path("inside").exists() and not os.listdir(box.out) and result.stdout == ""
    assert box.path("fifo").exists() == ("fifo" in start)


def test_a_landstrip_that_cannot_be_executed_is_no_script(box):
    loader = lone_loader(box)
    box.write("$ROOT/alone/landstrip", "touch ran\n", 0o755)
    result = box.bare(loader, alter(compile_policy(box, W), revision=0), "--", "true")
    assert result.trap["code"] == "SANDBOX_SETUP_FAILED" and not os.listdir(box.work)
