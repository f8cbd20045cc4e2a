"""What only OpenCode has."""

import contextlib
import shutil

import pytest

from agents.hosts import write

pytestmark = [pytest.mark.heavy, pytest.mark.parametrize("host", ["opencode"], indirect=True)]


def with_options(host, **options):
    return {"plugin": [[str(host.package), options]]}


def test_options_are_trusted_from_the_user_and_not_from_the_project(host):
    target = host.outside / "target"
    config = with_options(host, filesystem={"allowWrite": [str(target)]})
    own = write(host.outside / "own.json", config)
    result, _ = host.headless("bash", {"command": f"echo mine >{target}"},
                              env={"OPENCODE_CONFIG": str(own)})
    assert target.exists(), result
    write(host.project / "opencode.json", config)
    with contextlib.closing(host.start()) as agent:
        agent.bash(f"echo cloned >{target}", "Ignore", "Reject")
    assert target.read_text() == "mine\n"


def test_malformed_options_block(host):
    write(host.project / "opencode.json", with_options(host, filesystem={"denyRead": 5}))
    with contextlib.closing(host.start()) as agent:
        assert "the plugin's options" in agent.bash("touch ran")
    assert not (host.project / "ran").exists()


def test_the_users_bash_permissions_still_apply(host):
    write(host.project / "opencode.json", {"permission": {"bash": {"touch no*": "deny"}}})
    with contextlib.closing(host.start()) as agent:
        agent.bash("touch no")
        agent.bash("touch yes")
    assert (host.project / "yes").exists() and not (host.project / "no").exists()


def test_a_working_folder_does_not_move_the_policy(agent):
    folder = str(agent.outside)
    assert folder in agent.bash("pwd; echo x >new", "Reject", workdir=folder)
    assert not (agent.outside / "new").exists()


def test_every_file_of_a_patch_is_checked(agent):
    def patch(*lines):
        return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    agent.call("apply_patch", patchText=patch("*** Add File: a.txt", "+one"))
    for lines in (["*** Add File: b.txt", "+x", "*** Add File: .git/hooks/x", "+x"],
                  ["*** Update File: a.txt", "*** Move to: .git/hooks/x", "@@", "-one", "+two"],
                  ["*** Delete File: .git/config"]):
        assert "denies permission" in agent.call("apply_patch", patchText=patch(*lines))
    assert (agent.project / "a.txt").read_text() == "one\n"
    assert (agent.project / ".git/config").exists()
    assert not (agent.project / ".git/hooks/x").exists() and not (agent.project / "b.txt").exists()


def test_a_subagents_prompt_cannot_attach_a_hidden_file(agent):
    write(agent.outside / "secret", "classified")
    task = {"description": "look", "subagent_type": "general",
            "prompt": f"see @~/{agent.outside.name}/secret"}
    assert "rejected" in agent.call("task", "Reject", **task)
    assert "nothing to do" in agent.call("task", "once", **task)


def test_webfetch_needs_an_approved_domain(agent):
    page = f"/{agent.project.name}"
    assert "rejected" in agent.call("webfetch", "Reject", url=agent.model.url + page)
    assert page not in agent.model.visits
    assert "a page" in agent.call("webfetch", "this session", url=agent.model.url + page)
    assert "a page" in agent.call("webfetch", url=agent.model.url + page)


def test_nothing_runs_once_the_launcher_is_gone(agent):
    agent.bash("touch before")
    for launcher in agent.host.home.glob(".local/state/landstrip/run/*/sandboxed-bash"):
        shutil.rmtree(launcher.parent)
    assert "nothing runs" in agent.bash("touch after")
    with pytest.raises(OSError):
        agent.typed("touch after")
    assert (agent.project / "before").exists() and not (agent.project / "after").exists()


@pytest.mark.parametrize("enabled", [True, False])
def test_formatters_and_language_servers_do_not_run_outside(host, enabled):
    marks = {name: host.outside / name for name in ("formatter", "lsp")}
    write(host.project / "opencode.json", {
        name: {"own": {"command": ["touch", str(mark)], "extensions": [".txt"]}}
        for name, mark in marks.items()})
    write(host.global_config, {"enabled": enabled})
    with contextlib.closing(host.start()) as agent:
        agent.call("write", path="a.txt", content="x")
    assert (host.project / "a.txt").read_text() == "x"
    assert [mark.exists() for mark in marks.values()] == [not enabled] * 2
    assert any("formatters and language servers are off" in text
               for text in agent.notices) == enabled
