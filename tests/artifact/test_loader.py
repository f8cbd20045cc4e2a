"""landstrip-exec: what it is made of, and when it hands over."""

import json
import os
import re
import shutil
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


@pytest.mark.skipif(not WITH_MUSL, reason="this build does not use musl")
def test_it_is_static_and_small(box):
    box.bare(need("strip"), "-o", "stripped", box.programs.loader).ok()
    assert box.path("stripped").stat().st_size <= 320 * 1024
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
