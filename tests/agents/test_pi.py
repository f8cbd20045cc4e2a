"""What only Pi has. The menu is the shared core's, and Pi's RPC mode is the easy way to it."""

import json
import time

import pytest

from agents.hosts import write

pytestmark = [pytest.mark.heavy, pytest.mark.parametrize("host", ["pi"], indirect=True)]


def test_no_sandbox_flag(host):
    write(host.global_config, "malformed")
    host.headless("bash", {"command": f"touch {host.outside}/free"}, "--no-sandbox")
    assert (host.outside / "free").exists()


def test_commands_kept_from_the_model_are_confined(agent):
    agent.typed(f"touch inside; echo x >{agent.outside}/x", "Reject", hidden=True)
    assert (agent.project / "inside").exists() and not (agent.outside / "x").exists()


def test_every_spelling_of_a_path_is_checked(agent):
    secret = write(agent.outside / "secret", "classified")
    (agent.project / "it\u2019s").symlink_to(secret)
    (agent.project / "a b").symlink_to(secret)
    for spelling in (f"@{secret}", secret.as_uri(), f"~/{agent.outside.name}/secret", "it's",
                     "a\u00a0b"):
        assert "rejected" in agent.call("read", "Reject", path=spelling)
        assert f"\nread {secret}\n" in agent.dialogs[0]["text"]
    (agent.project / "link").symlink_to(write(agent.project / "a\u00a0b", "harmless"))
    assert agent.call("read", path="link") == "harmless"


def test_the_timeout_stops_a_command_but_not_a_dialog(agent):
    assert "timed out" in agent.bash("sleep 600", timeout=0.2)
    assert "code 7" in agent.bash("exit 7")
    output = agent.bash("echo x >.env && echo saved", lambda: time.sleep(4) or "once", timeout=3)
    assert output.strip() == "saved"


def test_the_menu_shows_and_changes_the_policy(agent):
    host, target = agent.host, agent.outside / "target"
    agent.menu("Add a rule", "Allow writing", str(agent.outside), "all projects")
    assert json.loads(host.global_config.read_text())["filesystem"] == {
        "allowWrite": [str(agent.outside)]}
    agent.bash(f"echo x >{target}")
    agent.menu("Show", "Close")
    assert f"[global]\nallowWrite: {agent.outside}" in agent.dialogs[1]["text"]
    agent.menu("Remove a rule", "global: filesystem.allowWrite")
    agent.bash(f"echo y >>{target}", "Reject")

    agent.menu("Add a rule", "Deny reading", "$HOME/x")
    assert "$HOME" in agent.notices[-1] and "$HOME" not in host.global_config.read_text()
    agent.menu("Open the network", "this project")
    agent.expect_badge("on, open")
    agent.menu("Turn the sandbox off", "this session")
    agent.expect_badge("off")
    agent.bash(f"echo z >>{target}")
    agent.menu("Turn the sandbox on", "this session")
    agent.bash(f"echo y >>{target}", "Reject")
    assert target.read_text() == "x\nz\n"
