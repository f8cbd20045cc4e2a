import re

import pytest
from advice import jobs
from harness import SOURCE


@pytest.mark.parametrize("job", jobs.CASES)
def test_a_job_passes_under_the_readmes_policy(box, job):
    text = re.search(r"```json\n(.*?)```", (SOURCE / "README.md").read_text(), re.S)[1]
    policy = box.write("$OUT/policy.json", text)
    result = box.sh(policy, jobs.ALL[job](box)).ok()
    assert "done" in result.stdout and result.traps == []

    box.write("~/.ssh/id", "key")
    assert box.sh(policy, "cat ~/.ssh/id; touch ~/.profile .env").stdout == ""
    assert not (box.home / ".profile").exists() and not (box.work / ".env").exists()
    assert "warnings" not in box.cli("policy", "validate", "-p", policy).ok().json
