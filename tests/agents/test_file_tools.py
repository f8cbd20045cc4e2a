"""The tools that the hosts run themselves."""

import shutil
import uuid
from pathlib import Path

import pytest

from agents.hosts import write

pytestmark = pytest.mark.heavy


def test_tools_work_in_the_project(agent):
    agent.call("write", path="src/a.txt", content="one\n")
    agent.call("edit", path="src/a.txt", old="one", new="two")
    assert (agent.project / "src/a.txt").read_text() == "two\n"
    assert "two" in agent.call("read", path="src/a.txt")
    assert "a.txt" in agent.call("ls", path="src")
    assert "src/a.txt:1:two" in agent.call("grep", pattern="tw.")
    assert "src/a.txt" in agent.call("glob", pattern="*.txt")
    assert "regex" in agent.call("grep", pattern="(")


def test_a_file_that_a_tool_wrote_in_tmp_can_be_edited_unasked(agent):
    file = Path(f"/var/tmp/landstrip-test-{uuid.uuid4()}/a.txt")
    try:
        agent.call("write", path=str(file), content="one\n")
        agent.call("edit", path=str(file), old="one", new="two")
        assert file.read_text() == "two\n" and not agent.dialogs
    finally:
        shutil.rmtree(file.parent, ignore_errors=True)


def test_a_projects_denial_holds_and_vouches_for_no_link(agent):
    (agent.project / "build").symlink_to(agent.outside)
    write(agent.host.global_config, {"filesystem": {"allowWrite": ["build"]}})
    write(agent.host.project_config, {"filesystem": {"denyWrite": ["buil?", "shut"]}})
    agent.bash(f"touch {agent.outside}/f shut open", "Reject", "Reject")
    assert not (agent.outside / "f").exists() and not (agent.project / "shut").exists()
    assert (agent.project / "open").exists()


def test_every_tool_is_checked(agent):
    secret = write(agent.outside / "secret", "classified")
    calls = [("read", {"path": secret}), ("ls", {"path": agent.outside}),
             ("grep", {"path": agent.outside, "pattern": "class"}),
             ("glob", {"path": agent.outside, "pattern": "*"}),
             ("write", {"path": secret, "content": "x"}),
             ("edit", {"path": secret, "old": "class", "new": "x"})]
    for tool, arguments in calls:
        result = agent.call(tool, "Reject", **{**arguments, "path": str(arguments["path"])})
        assert "The user rejected" in result and "classified" not in result, tool
    assert secret.read_text() == "classified"

    assert "classified" in agent.call("read", "once", path=str(secret))
    assert "classified" in agent.call("grep", "once", path=str(agent.outside), pattern="class")
    agent.call("write", "once", path=str(agent.outside / "new"), content="x")
    assert (agent.outside / "new").read_text() == "x"


def test_a_link_is_judged_by_where_it_leads(agent):
    (agent.project / "dangling").symlink_to(agent.outside / "new")
    agent.call("write", "Reject", path="dangling", content="x")
    assert f"\nwrite {agent.outside}/new\n" in agent.dialogs[0]["text"]
    assert not (agent.outside / "new").exists()

    def repoint():
        (agent.project / "dangling").unlink()
        (agent.project / "dangling").symlink_to(agent.outside / "other")
        return "once"
    agent.call("write", repoint, path="dangling", content="x")
    assert [path.name for path in agent.outside.iterdir()] == ["new"]


def test_searches_leave_out_what_is_hidden_beneath_their_root(agent):
    write(agent.host.project_config, {"filesystem": {"denyRead": ["vault", "**/*.token"]}})
    for name in ("open.txt", "vault/inner.txt", "src/api.token"):
        write(agent.project / name, "needle\n")
    write(agent.project / "src/api.token", "needle abc\n")
    assert agent.call("grep", pattern="needle") == f"{agent.project}/open.txt:1:needle"
    assert agent.call("grep", pattern="needle abc") == agent.call("grep", pattern="needle xyz")
    listing = agent.call("glob", pattern="*.txt")
    assert "open.txt" in listing and "inner" not in listing


SWAPPER = """import os, time
while not os.path.exists("stop"):
    for name in ("link", "folder"):
        try:
            os.rename(name, "d"); time.sleep(0.004); os.rename("d", name)
        except OSError:
            os.path.lexists("d") and not os.path.lexists(name) and os.system(f"mv -T d {name}")
"""


def test_a_command_in_the_background_cannot_divert_a_tool(agent):
    secret = write(agent.outside / "f", "classified")
    write(agent.project / "folder/f", "harmless")
    write(agent.project / "swap.py", SWAPPER)
    (agent.project / "link").symlink_to(agent.outside)
    write(agent.host.project_config, {"filesystem": {
        "denyReadAlways": [str(agent.outside)], "denyWriteAlways": [str(agent.outside)]}})
    agent.bash("nohup /usr/bin/python3 swap.py >/dev/null 2>&1 &")
    seen = [agent.call("read", path="d/f") for _ in range(25)]
    (agent.project / "stop").touch()
    assert not any("classified" in text for text in seen) and secret.read_text() == "classified"
    assert any("harmless" in text for text in seen)


def test_a_path_is_let_go_when_its_tool_ends_or_fails(agent):
    write(agent.project / "d/f", "text")
    agent.call("read", path="d/f")
    agent.call("edit", path="d/f", old="absent", new="x")
    agent.bash("mv d e")
    assert (agent.project / "e/f").exists()


def test_no_tool_shows_a_masked_secret(agent):
    text = "PORT=3000\nA_SECRET_KEY=classified-value\n"
    file = write(agent.project / ".env", text)
    results = [agent.call("read", path=".env"), agent.call("grep", pattern="A_SECRET"),
               agent.call("edit", path=".env", old="3000", new="1"),
               agent.call("write", path=".env", content="x"), agent.bash("cat .env")]
    assert "use the shell" in results[0] and "PORT=3000" in results[-1]
    assert "classified" not in "".join(results) and file.read_text() == text
