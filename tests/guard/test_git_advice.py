"""explain, learn, diff and the advice in traps know the guard, and each fix works when applied."""

import json

import pytest
from guard.project import KEY, WS, inside, outside


def changed(**keys):
    return {"filesystem": {**KEY["filesystem"], **keys}}


@pytest.mark.parametrize("path, allowed", [
    (".git/config", False), (".git/hooks/x", False), (".git/description", True), ("HEAD", True),
    ("n/.git/config", False), ("n/.git/hooks/x", False), ("n/.git/hooks/x.sample", True),
    ("b/config", False), ("b/hooks/update", False), ("n/config", True), ("n/.git/commondir", False),
])
def test_explain_agrees_with_the_run_and_its_fix_turns_the_verdict(repo, path, allowed):
    outside(repo, "git init -q n; git init -q --bare b")
    answer = repo.cli("policy", "explain", "-p", repo.write("$OUT/p.json", KEY), "write", path)
    assert (answer.status == 0) == allowed == (repo.sh(KEY, f"echo >>{path}").status == 0)
    if not allowed:
        key, value = ("allowGitConfig", True) if "config" in path else ("guardGit", False)
        assert f"filesystem.{key}" in answer.stdout
        inside(repo, changed(**{key: value}), f"echo >>{path}")


def test_a_trap_names_the_setting_and_the_key_that_allows_it(repo):
    result = repo.sh(KEY, "git config core.pager x", options=["--trap-format", "text"])
    assert "git setting core.pager" in result.stderr
    assert "--allow-git-setting 'core.pager=x'" in result.stderr
    inside(repo, changed(allowGitSettings=["core.pager=x"]), "git config core.pager x")


def test_learn_keeps_the_guard_as_a_key(repo):
    script = "git config user.name b; git init -q n; rm -rf n"
    repo.cli("policy", "learn", *WS, "-o", repo.out / "p.json", "--", "sh", "-ec", script).ok()
    assert json.loads(repo.read("$OUT/p.json")) == KEY
    inside(repo, repo.out / "p.json", script)


@pytest.mark.parametrize("keys", [{"guardGit": False}, {"allowGitConfig": True}])
def test_diff_calls_less_guard_wider(box, keys):
    old, new = box.write("$OUT/old.json", KEY), box.write("$OUT/new.json", changed(**keys))
    assert next(iter(keys)) in json.dumps(box.cli("policy", "diff", old, new).json["widened"])
    assert box.cli("policy", "diff", new, old).ok().json["widened"] == []


@pytest.mark.parametrize("target", ["macos", "windows"])
def test_systems_without_a_supervisor_list_the_rest_as_a_gap(box, target):
    answer = box.cli("policy", "validate", "--mode", "workspace-only", "--target", target).ok()
    assert "nested repositories" in json.dumps(answer.json["enforcement"]["gaps"])


def test_landlock_grants_nothing_where_a_repository_could_appear(box):
    def rules(policy):
        path = box.write("$OUT/p.json", policy)
        return box.cli("policy", "resolve", "-p", path, "--emit", "landlock").ok().stdout
    assert f"allow {box.work}:" in rules(changed(guardGit=False))
    assert f"allow {box.work}" not in rules(KEY)
