"""Shell commands in both hosts: what runs, what is asked, and how far each answer reaches."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest

from agents.hosts import write
from harness import MACHINE, TIMEOUT

pytestmark = pytest.mark.heavy


def test_allowed_work_asks_nothing(agent):
    write(agent.host.home / ".gitconfig", "[user]\nname = A\nemail = a@example.invalid\n")
    output = agent.bash("mkdir -p node_modules/a && touch node_modules/a/test.key && "
                        "echo hi >a.txt && touch .env.example $TMPDIR/t && git add a.txt && "
                        "git commit -qm first && git log --format=by-%an; echo [$SERVICE_API_KEY]")
    assert output.split()[:2] == ["by-A", "[]"] and "withheld" in output
    assert (agent.project / "a.txt").read_text() == "hi\n"
    agent.expect_badge("on, proxied")


def test_reject_and_escape_deny(agent):
    secret = write(agent.outside / "secret", "classified")
    output = agent.bash(f"cat {secret}; cat {secret}", "Reject")
    assert "Permission denied" in output and "classified" not in output
    assert f"\nread {secret}\n" in agent.dialogs[0]["text"]
    assert len(agent.dialogs[0]["choices"]) == 8
    agent.bash("echo x >.env; echo x >id.pem", None, "Reject")
    assert not (agent.project / ".env").exists() and not (agent.project / "id.pem").exists()


def test_once_lasts_for_one_command(agent):
    log = agent.outside / "log"
    agent.bash(f"echo 1 >>{log}; echo 2 >>{log}", "once")
    agent.bash(f"echo 3 >>{log}", "Reject")
    assert log.read_text() == "1\n2\n"


@pytest.mark.parametrize("answer", ["this session", "this project", "all projects"])
def test_a_lasting_grant_reaches_as_far_as_it_says(host, answer):
    target, sibling = host.outside / "a*[b]{c,d}?", host.outside / "aXbcY"
    append = f"echo x >>'{target}'"
    with contextlib.closing(host.start()) as agent:
        agent.bash(append, answer)
        agent.bash(append)
        agent.bash(f"echo x >{sibling}; cat '{target}'", "Reject", "Reject")
    assert target.read_text() == "x\nx\n" and not sibling.exists()
    saved = {"filesystem": {"allowWrite": [f"{host.outside}/a[*][[]b][{{]c,d[}}][?]"]}}
    files = {"this project": host.project_config, "all projects": host.global_config}
    for scope, file in files.items():
        assert json.loads(file.read_text()) == saved if scope == answer else not file.exists()

    with contextlib.closing(host.start()) as agent:
        agent.bash(append, *(["Reject"] if answer == "this session" else []))
    assert target.read_text().count("x") == (2 if answer == "this session" else 3)


def test_saving_keeps_what_the_user_wrote(agent):
    config = write(agent.host.global_config,
                   '{\n  // mine\n  "filesystem": {"denyWrite": "fixed\\nother",},\n}\n')
    agent.bash("echo x >.env", "all projects")
    agent.bash("echo y >>.env; echo x >.env.local", "Reject")
    assert (agent.project / ".env").read_text() == "x\ny\n"
    assert "// mine" in config.read_text() and "denyWriteExcept" in config.read_text()

    agent.bash("echo x >fixed", "this session")
    assert len(agent.dialogs[0]["choices"]) == 4
    agent.bash("echo y >>fixed; echo x >other", "Reject")
    assert (agent.project / "fixed").read_text() == "x\ny\n"


def test_a_folder_grant_says_that_it_is_one(agent):
    for name in "ab":
        write(agent.outside / name, f"needle {name}\n")
    output = agent.bash(f"grep -rh needle {agent.outside} | sort", "once")
    assert "This is a folder" in agent.dialogs[0]["text"]
    assert output.split() == ["needle", "a", "needle", "b"]


def test_a_name_cannot_forge_a_line_of_the_dialog(agent):
    agent.bash(rf"echo x >{agent.outside}/$'a\nread b\e[2K\u202e'", "Reject")
    assert rf"write {agent.outside}/a\nread b\u{{1b}}[2K\u{{202e}}" in agent.dialogs[0]["text"]


def test_parallel_denials_share_one_dialog(agent):
    secret = write(agent.outside / "secret", "classified\n")
    output = agent.bash(f"for i in 1 2 3 4; do cat {secret} & done; wait", "once")
    assert output.count("classified") == 4


def test_domain_approval(agent):
    model, config = agent.model, agent.host.global_config
    # The name resolves to loopback, which the proxy refuses unless the address is listed.
    write(config, {"network": {"allowedDomains": ["127.0.0.1", "[::1]"]}})
    page, site = f"/{agent.project.name}", f"localhost:{model.port}"
    fetch = f"curl -fsS --noproxy '' http://{site}{page}"
    assert "403" in agent.bash(fetch, "Reject") and page not in model.visits
    assert f"\nconnect to {site}\n" in agent.dialogs[0]["text"]
    assert agent.bash(fetch, "this session") == agent.bash(fetch) == "a page of the site"

    write(config, {"network": {"deniedDomains": ["localhost"]}})
    assert "403" in agent.bash(fetch)
    assert model.visits.count(page) == 2


def test_a_port_that_the_kernel_chose_is_never_saved(agent):
    fetch = f"curl -fsS --noproxy '*' {agent.model.url}/"
    assert "a page" not in agent.bash(fetch, "Reject")
    assert len(agent.dialogs[0]["choices"]) == 4
    assert agent.bash(fetch, "this session") == agent.bash(fetch) == "a page of the site"


def test_typed_commands_are_confined(agent):
    target = agent.outside / "typed"
    assert "Permission denied" in agent.typed(f"touch inside; echo x >{target}", "Reject")
    assert (agent.project / "inside").exists() and not target.exists()
    agent.typed(f"echo x >{target}", "once")
    assert target.exists()


def test_no_ui_means_deny_whatever_the_host_approves(host):
    target = host.outside / "headless"
    result, _ = host.headless("bash", {"command": f"touch inside {target}"}, host.APPROVE_ALL)
    assert "Permission denied" in result
    assert (host.project / "inside").exists() and not target.exists()


def retry(agent, command, mode, *answers):
    return agent.call("sandbox_retry", *answers, command=command, mode=mode, reason="it needs to")


def test_an_approved_retry_is_for_one_call(agent):
    command = "echo x >>.git/hooks/note"
    assert "first" in retry(agent, command, "danger-full-access")
    assert "Permission denied" in agent.bash(command)
    assert "Approved" in retry(agent, command, "danger-full-access", "Allow")
    assert all(part in agent.dialogs[0]["text"] for part in (command, "no sandbox", "it needs to"))
    agent.bash(command)
    assert "Permission denied" in agent.bash(command)

    retry(agent, command, "danger-full-access", "Allow")
    assert "Permission denied" in agent.bash(command + " ")
    assert "Permission denied" in agent.bash(command)
    assert "rejected" in retry(agent, command, "danger-full-access", "Reject")
    agent.bash(command)
    assert "already rejected" in retry(agent, command, "danger-full-access")
    assert (agent.project / ".git/hooks/note").read_text() == "x\n"


def test_a_narrow_retry_keeps_the_rest(agent):
    write(agent.host.global_config, {"network": {"deniedDomains": ["*"]}})
    command = f"curl -fsS --noproxy '' {agent.model.url}/; touch .git/hooks/x"
    assert "403" in agent.bash(command)
    retry(agent, command, "open-network", "Allow")
    assert "a page" in agent.bash(command)
    assert not (agent.project / ".git/hooks/x").exists()

    secret = write(agent.outside / "secret", "classified")
    command = f"cat {secret} {agent.host.secret}"
    agent.bash(command, "once")
    retry(agent, command, "read-anywhere", "Allow")
    output = agent.bash(command)
    assert "classified" in output and f"{agent.host.secret}: Permission denied" in output
    agent.bash(command, "Reject")
    assert "already rejected" in retry(agent, command, "read-anywhere")


def test_the_short_form_works_where_the_extension_is_installed(host, programs):
    prompt = host.model.plan("bash", {"command": f"echo ran >inside; echo >{host.outside}/f"})
    options = ["--allow-local-port", str(host.model.port), "--allow-read", host.installed]
    word = host.FOLDER[1:]
    env = {**host.env, "PATH": f"{Path(host.program[0]).parent}:{host.env['PATH']}"}
    done = subprocess.run([MACHINE.landstrip(programs), *options, word, *host.HEADLESS], env=env,
                          input=prompt, cwd=host.project, text=True, capture_output=True,
                          timeout=TIMEOUT)
    assert (host.project / "inside").exists() and not (host.outside / "f").exists(), done.stderr
    assert f"[sandbox] denied write {host.outside}/f" in host.model.result(prompt)
