"""What lasts from one call to the next, how far one answer goes, and what the model is told."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest

from agents.hosts import write
from harness import wait_until

pytestmark = pytest.mark.heavy


def test_a_conversation_shares_a_session_that_ends_with_it(host):
    with contextlib.closing(host.start()) as agent:
        temp, pid = agent.bash("sleep 600 >/dev/null 2>&1 & >$TMPDIR/a; echo $TMPDIR $!").split()
        assert agent.typed(f"kill -0 {pid} && ls $TMPDIR").split() == ["a"]
        result, _ = host.headless("bash", {"command": f"kill -0 {pid}"})
        assert "not permitted" in result
    wait_until(lambda: not Path(temp).exists(), "the session's end")


def test_a_background_job_asks_after_its_command_has_returned(agent):
    late = agent.outside / "late"
    agent.bash(f"(until [ -e go ]; do sleep 0.1; done; echo x >{late}) >/dev/null 2>&1 &")

    def go_on():
        write(agent.project / "go", "")
        wait_until(late.exists, "the background job")
    agent.converse(go_on, ["once"])


def test_one_answer_settles_a_folder_or_a_whole_command(agent):
    for name in "abc":
        write(agent.outside / name, name)
    command = f"for f in a b c; do cat {agent.outside}/$f & done; wait"
    assert agent.bash(command, "Reject all").count("Permission denied") == 3
    assert sorted(agent.bash(command, "folder for this project").strip()) == list("abc")
    saved = json.loads(agent.host.project_config.read_text())
    assert saved == {"filesystem": {"allowRead": [str(agent.outside)]}}

    agent.bash(f"echo x >{agent.host.home}/sedAb3dEf", "Reject")
    assert [choice.split(" (")[0] for choice in agent.dialogs[0]["choices"]] == [
        "Reject", "Allow once", "Allow for this session", "Reject all from this command"]


def test_the_model_is_told_why(agent):
    refused = agent.bash("echo x >.env", "Reject")
    assert f"The user rejected the request to write {agent.project}/.env" in refused
    assert "withheld" in refused and "SERVICE_API_KEY" in refused and "hunter2" not in refused
    fixed = agent.bash("echo x >.git/hooks/pre-commit")
    assert "This protection is fixed" in fixed and "withheld" not in fixed
    for output in (refused, fixed):
        assert "to allow it" not in output and "sandbox_retry" not in output
    assert "sandbox_retry" in agent.bash(f"cat {write(agent.host.home / '.pgpass', 'x')}")

    write(agent.project / "id.key", "kept")
    subprocess.run(["git", "add", "id.key"], cwd=agent.project, env=agent.host.env, check=True)
    (agent.project / "id.key").unlink()
    assert "its changes were put back" in agent.bash("git checkout id.key", "Reject all")


def test_a_script_in_a_hidden_folder_asks(agent):
    script = write(agent.outside / "tool", "#!/bin/sh\necho ran\n")
    script.chmod(0o755)
    assert agent.bash(str(script), "once").strip() == "ran"


def test_one_answer_lets_husky_in_and_no_other_setting(agent):
    install = "git config core.hooksPath .husky/_ && mkdir -p .husky/_ && echo : >.husky/_/h"
    agent.bash(install, "once")
    assert len(agent.dialogs) == 1 and "set core.hookspath to .husky/_" in agent.dialogs[0]["text"]
    assert (agent.project / ".husky/_/h").exists()
    agent.bash("git config core.pager less && git config core.editor vi", "once", "Reject")
    config = (agent.project / ".git/config").read_text()
    assert ".husky/_" in config and "less" in config and "editor" not in config


def test_one_guarded_file_can_be_allowed(agent):
    write(agent.project / ".vscode/tasks.json", "old")
    agent.bash("cd .vscode; echo new >settings.json; echo new >tasks.json", "once", "Reject")
    assert [path.read_text() for path in sorted((agent.project / ".vscode").iterdir())] == [
        "new\n", "old"]


def test_the_model_hears_once_that_home_is_private(agent):
    told = ["private folder of this project" in agent.bash("echo x >~/f") for _ in range(2)]
    assert told == [True, False] and not (agent.host.home / "f").exists()
