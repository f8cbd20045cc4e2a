"""A command cannot widen its own next run; and the policy attached to a program applies."""

import json
import os
import shutil

import pytest

from harness import W, filesystem, need, snapshot

TAMPERING = ["echo {} >$F", "rm $F", "mv $F moved", "echo {} >new; mv new $F", "chmod 666 $F",
             "ln $F alias; echo {} >alias", "mv conf moved"]
GIT = "git -c user.name=n -c user.email=e"


def launcher_from_work(box, policy):
    """Returns a launcher whose policy or artifact lies in work/conf, and that file."""
    source = box.write("conf/policy.json", policy)
    if box.way == "policy":
        return box.launcher(source), source
    artifact = box.work / "conf/policy.artifact"
    box.cli("policy", "compile", "-p", source, "-o", artifact).ok()
    return [*box.artifact_launcher(artifact), "--"], artifact


def test_the_file_in_use_cannot_be_changed(every_box):
    launcher, in_use = launcher_from_work(every_box, W)
    every_box.hand_over()
    before = snapshot(in_use.parent)
    for script in TAMPERING:
        result = every_box.bare(*launcher, "sh", "-ec", script, env={"F": in_use})
        assert result.status != 0 and snapshot(in_use.parent) == before, (script, result)
    every_box.bare(*launcher, "touch", "conf/other").ok()


def test_naming_it_exactly_opens_it(every_box):
    policy = filesystem(allowWrite=[".", "conf/policy.json", "conf/policy.artifact"])
    launcher, in_use = launcher_from_work(every_box, policy)
    every_box.bare(*launcher, "sh", "-c", f"echo changed >{in_use}").ok()
    assert every_box.read(in_use) == "changed\n"


@pytest.mark.parametrize("way", ["artifact", "loader"], indirect=True)
def test_an_artifact_does_not_protect_its_sources(every_box):
    launcher, _ = launcher_from_work(every_box, W)
    every_box.bare(*launcher, "rm", "conf/policy.json").ok()
    assert not (every_box.work / "conf/policy.json").exists()


def test_every_policy_file_is_protected_by_any_name(user_box):
    box = user_box
    box.write("first.json", W)
    box.write("second.json", {})
    (box.work / "link.json").symlink_to("second.json")
    sources = ["-p", "first.json", "-p", "link.json"]
    for script in ("echo >first.json", "echo >second.json", "rm link.json"):
        result = box.sh(sources, script)
        assert result.status != 0
        assert box.backend == "mounts" or result.trap["reason"] == "deny_match"
    assert (box.read("link.json"), box.sh(sources, "echo >third.json").status) == ("{}", 0)


def test_the_cache_folder_is_protected(user_box):
    box = user_box
    cached = ["--cache-dir", "cache"]
    box.run(W, "touch", "f", options=cached).ok()
    before = snapshot(box.work / "cache")
    assert len(before) > 1
    for script in ("touch cache/planted", "rm -r cache", "mv cache moved"):
        assert box.sh(W, script, options=cached).status != 0
        assert snapshot(box.work / "cache") == before


def test_a_checkout_that_would_change_the_policy_is_denied_and_explained(user_box):
    box = user_box
    need("git", box.env["PATH"])
    box.write("policy.json", W)
    box.bare("sh", "-ec", f"""git init -qb main; git add .; {GIT} commit -qm one
        git checkout -qb wide; echo '{{}}' >policy.json; {GIT} commit -qam two
        git checkout -q main""").ok()
    result = box.run(box.work / "policy.json", "git", "checkout", "wide")
    assert json.loads(box.read("policy.json")) == W
    trap = result.traps[0]
    assert (trap["path"], trap["reason"]) == (str(box.work / "policy.json"), "deny_match")
    assert "in use" in json.dumps(trap["rule"]).replace("-", " ").lower()


def tool_with_policy(box, policy):
    """A copy of the shell, on PATH as `tool` through a symlink, with a policy attached."""
    tool = box.mkdir("$OUT/real") / "sh"
    shutil.copy("/bin/sh", tool)
    try:
        text = policy if isinstance(policy, str) else box.expand(json.dumps(policy))
        os.setxattr(tool, "user.landstrip.policy", text.encode())
    except OSError as error:
        pytest.skip(f"the scratch folder takes no user attributes: {error}")
    (box.mkdir("$OUT/bin") / "tool").symlink_to(tool)
    box.env["PATH"] += f":{box.out}/bin"
    return tool


def test_an_attached_policy_is_merged_in(every_box):
    box = every_box
    tool_with_policy(box, filesystem(allowWrite=["~"], denyWrite=["locked"]))
    result = box.run(W, "tool", "-c", "touch free ~/granted locked")
    assert result.trap["path"] == str(box.work / "locked")
    assert os.listdir(box.work) == ["free"] and os.listdir(box.home) == ["granted"]


def test_an_attached_scalar_wins(every_box):
    tool_with_policy(every_box, {"network": {"allowLocalBinding": False}})
    policy, script = {"network": {"allowLocalBinding": True}}, "probe serve stream 127.0.0.1:0"
    assert every_box.run(policy, "tool", "-c", script).trap["operation"] == "bind"
    every_box.sh(policy, script).ok()


def test_only_the_named_program_brings_its_policy(every_box):
    tool_with_policy(every_box, filesystem(allowWrite=["~"]))
    assert every_box.sh(W, "tool -c 'touch ~/f'").status != 0
    assert not os.listdir(every_box.home)


def test_a_broken_attached_policy_stops_the_launch(every_box):
    tool_with_policy(every_box, '{"filesystem": ')
    result = every_box.run(W, "tool", "-c", "touch ran")
    assert (result.status, result.trap["code"]) == (1, "POLICY_PARSE_FAILED")
    assert not os.listdir(every_box.work)


@pytest.mark.parametrize("user", ["user"], indirect=True)
def test_an_unreadable_attached_policy_stops_the_launch(every_box):
    tool_with_policy(every_box, filesystem(denyWrite=["ran"])).chmod(0o111)
    result = every_box.run(W, "tool", "-c", "touch ran")
    assert (result.status, result.trap["code"]) == (1, "POLICY_IO_FAILED")
    assert not os.listdir(every_box.work)


def test_the_named_program_is_always_readable(every_box):
    box = every_box
    box.write("$OUT/tools/secret", "classified")
    script = box.write("$OUT/tools/script", "#!/bin/sh\necho ran; cat $OUT/tools/secret", 0o755)
    binary = shutil.copy("/bin/echo", box.out / "tools")
    policy = filesystem(denyRead=["$OUT/tools"])
    assert box.run(policy, binary, "ran").ok().stdout == "ran\n"
    assert box.run(policy, script).stdout == "ran\n"
