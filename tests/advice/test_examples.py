import pytest
from advice import jobs
from harness import SOURCE, need

EXAMPLES = SOURCE / "examples/policies"


def test_every_example_is_run_here():
    assert {path.stem for path in EXAMPLES.iterdir()} == {*jobs.ALL, "agent"}


@pytest.mark.parametrize("job", jobs.CASES)
def test_a_job_passes_under_its_example(box, job):
    policy = EXAMPLES / f"{job}.yaml"
    result = box.sh(policy, jobs.ALL[job](box)).ok()
    assert "done" in result.stdout and result.traps == []

    box.write("~/.ssh/id", "key")
    assert box.sh(policy, "cat ~/.ssh/id; touch ~/.profile; mkdir .git").stdout == ""
    assert not (box.home / ".profile").exists() and not (box.work / ".git").exists()
    assert "warnings" not in box.cli("policy", "validate", "-p", policy).ok().json


def test_an_agent_can_build_and_commit_but_not_reach_secrets(box):
    policy = ["--mode", "workspace-write", "-p", EXAMPLES / "agent.yaml"]
    box.write("~/.gitconfig", "[user]\nname = a\nemail = a@example.com\n")
    box.write("~/notes", "private")
    box.bare(need("git"), "init", "-q").ok()
    script = f"{jobs.make(box)} && touch .env.example && git add . && git commit -qm work"
    assert box.sh(policy, script).ok().stdout == "done\n"

    result = box.sh(policy, "cat ~/notes; printenv API_TOKEN; touch .env a.key .git/hooks/x",
                    env={"API_TOKEN": "private"})
    assert result.stdout == ""
    assert not any(box.path(name).exists() for name in (".env", "a.key", ".git/hooks/x"))
