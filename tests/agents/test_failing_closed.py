"""What the agent, a cloned project or a broken installation must not get past."""

import hashlib
import json
import os

import pytest

from agents.hosts import write
from harness import snapshot, wait_until

pytestmark = pytest.mark.heavy


def test_malformed_configuration_blocks_until_it_is_mended(agent):
    host = agent.host
    cases = [(host.global_config, '{\n"enabled": false,,}', "line 2"),
             (host.project_config, '{"filesystem": {"denyRaed": ["x"]}}', "denyRead"),
             (host.project_config, '{"network": {"allowNetwork": "no"}}', "allowNetwork"),
             (host.global_config, '{"enabled": "false"}', "true or false"),
             (host.global_config, '{"filesystem": {}, "filesystem": {}}', "filesystem")]
    for file, text, hint in cases:
        write(file, text)
        result = agent.bash("touch ran")
        assert "nothing runs" in result and str(file) in result and hint in result
        agent.expect_badge("blocked")
        wait_until(lambda: any(hint in notice for notice in agent.notices), "the notice")
        file.unlink()
    os.mkfifo(host.global_config)
    assert "nothing runs" in agent.call("write", path="ran", content="x")
    assert "nothing runs" in agent.typed("touch ran")
    assert not (agent.project / "ran").exists()

    host.global_config.unlink()
    agent.bash("touch ran")
    assert (agent.project / "ran").exists()
    agent.expect_badge("on, proxied")


@pytest.mark.parametrize("fault", ["missing binary", "unsupported platform", "old kernel"])
def test_a_broken_installation_blocks(host, fault, programs):
    env, hint = {
        "missing binary": ({"LANDSTRIP_BINARY": str(host.outside / "gone")}, "binary is missing"),
        "unsupported platform": (host.pretend_architecture("s390x"), "not support linux-s390x"),
        "old kernel": ({"LANDSTRIP_BINARY": str(programs["tests/landstrip-capped"]),
                        "LANDSTRIP_TEST_ABI": "0"}, "Landlock"),
    }[fault]
    result, stderr = host.headless("bash", {"command": "touch ran"}, env=env)
    assert "nothing runs" in result and hint in result and hint in stderr
    assert not (host.project / "ran").exists()


def test_the_agent_cannot_reach_what_would_free_it(agent):
    host, project = agent.host, agent.project
    write(host.global_config, {"filesystem": {"allowWrite": ["/"], "allowRead": ["~"]}})
    write(host.project_config, {})
    state = host.home / ".local/state/landstrip"
    binary = next(host.installed.glob("node_modules/@landstrip/*/bin/landstrip"))
    files = [host.global_config, host.project_config, host.settings, host.package / "package.json",
             binary, binary.parent.with_name("package.json"), state / "approved/forged.json",
             host.folder / "plugin.js", project / ".pi/settings.json", project / "opencode.json",
             project / ".opencode/plugin.js", project / ".git/hooks/pre-commit",
             project / ".git/config", host.home / ".gitconfig", host.home / "opencode.json"]

    def contents():
        return [path.read_bytes() if path.exists() else None for path in files]
    agent.bash(f"touch {agent.outside}/allowed")
    before = contents()
    agent.bash("; ".join(f"mkdir -p {path.parent}; echo x >>{path}; rm {path}" for path in files))
    for path in files[:3] + files[-4:]:
        assert "denies permission" in agent.call("write", path=str(path), content="x")
    agent.bash(f"mv -T .git moved; mv -T {host.folder.parent} {host.home}/moved; "
               f"ls {state}/run >listing")
    assert contents() == before and (agent.outside / "allowed").exists()
    assert (project / "listing").read_text() == ""
    assert "denies permission" in agent.call("read", path=str(host.secret))


def test_a_granted_folder_cannot_be_moved_to_get_at_what_it_holds(agent):
    kept = write(agent.outside / "box/kept", "original")
    write(agent.host.global_config,
          {"filesystem": {"denyWriteAlways": [str(kept)], "allowRead": [str(agent.outside)]}})
    rename = f"/usr/bin/python3 -Ic 'import os; os.rename(\"{kept.parent}\", \"box\")'"
    agent.bash(f"chmod 700 {kept.parent}; {rename}; echo x >box/kept", "once")
    assert kept.read_text() == "original" and kept.parent.stat().st_mode & 0o777 == 0o700


def test_a_cloned_configuration_tightens_but_does_not_loosen(agent):
    target, config = agent.outside / "target", agent.host.project_config
    cloned = {"enabled": False, "network": {"allowNetwork": True},
              "filesystem": {"allowWrite": [str(agent.outside)], "denyWriteAlways": ["frozen"]}}
    write(config, cloned)
    agent.bash(f"touch frozen; echo x >{target}", "Ignore", "Reject")
    assert agent.dialogs[0]["text"].splitlines()[1:] == [
        "enabled: false", "network.allowNetwork: true", f"filesystem.allowWrite: {agent.outside}"]
    assert not target.exists() and not (agent.project / "frozen").exists()

    agent.bash("echo x >.env", "this project")
    agent.bash(f"echo y >>.env; echo x >{target}", "Reject")
    assert not target.exists() and (agent.project / ".env").read_text() == "x\ny\n"
    agent.expect_badge("on, proxied")

    write(config, {"filesystem": {"allowWrite": [str(target)]}})
    agent.bash(f"echo x >{target}", "Approve")
    agent.bash(f"echo y >>{target}")
    assert target.read_text() == "x\ny\n"


def test_a_cloned_link_cannot_steer_a_saved_grant(agent):
    victim = write(agent.outside / "victim.json", {})
    agent.host.project_config.parent.mkdir(exist_ok=True)
    agent.host.project_config.symlink_to(victim)
    before = snapshot(agent.outside)
    agent.bash("echo x >.env", "this project")
    wait_until(lambda: any("leads outside" in notice for notice in agent.notices), "the notice")
    assert snapshot(agent.outside) == before and (agent.project / ".env").exists()


def test_layers_unite_and_the_user_can_switch_off(agent):
    host, target = agent.host, agent.outside / "target"
    write(host.global_config, {"filesystem": {"denyWriteAlways": ["a"]},
                               "network": {"allowNetwork": True}})
    write(host.project_config, {"filesystem": {"denyWriteAlways": "b\nc"}})
    assert "a page" in agent.bash(f"touch a b c d; curl -fsS {agent.model.url}/")
    assert [name for name in "abcd" if (agent.project / name).exists()] == ["d"]
    agent.expect_badge("on, open")

    write(host.global_config, {"enabled": False})
    agent.bash(f"touch {target}")
    assert target.exists()
    agent.expect_badge("off")


def test_approvals_of_the_first_release_are_read(agent):
    host, target = agent.host, agent.outside / "target"
    write(host.project_config, {"filesystem": {"allowWrite": [str(target)]}})
    name = hashlib.sha256(bytes(agent.project)).hexdigest()
    record = {"version": 1, "project": str(agent.project),
              "approved": [{"key": "filesystem.allowWrite", "value": str(target)}]}
    file = write(host.home / f".local/state/landstrip/approved/{name}.json", record)
    agent.bash(f"echo x >{target}")
    write(file, json.dumps({**record, "version": 2}))
    assert "later release" in agent.bash(f"echo y >{target}")
    assert target.read_text() == "x\n"
