"""--mode, the rule flags and the environment keys, from the command line to the effect."""

import os
import socket

import pytest
from harness import need

WRITE, ONLY = ["--mode", "workspace-write"], ["--mode", "workspace-only"]
PROBE = """
try() { (eval "$2") >/dev/null 2>&1 && echo $1; }
try read-here 'cat here'; try read-home 'cat ~/there'; try read-system 'cat /etc/passwd'
try write-here 'echo a >new'; try write-home 'echo a >~/new'; try write-temp mktemp; true
"""
READS = ["read-here", "read-home", "read-system"]


@pytest.mark.parametrize("policy, expected", [
    (["--mode", "read-only"], READS),
    (WRITE, [*READS, "write-here", "write-temp"]),
    (ONLY, ["read-here", "read-system", "write-here", "write-temp"]),
    ([*ONLY, "--allow-read", "~/there", "--deny-write", "new", "--deny-read", "here"],
     ["read-home", "read-system", "write-temp"]),
    (["--allow-write", "~", "--allow-write", "."],
     [*READS, "write-here", "write-home", "write-temp"]),
], ids=["read-only", "workspace-write", "workspace-only", "mode and flags", "flags"])
def test_what_each_mode_and_flag_opens(way_box, policy, expected):
    way_box.write("here"), way_box.write("~/there")
    assert way_box.sh(policy, PROBE).ok().stdout.split() == expected
    assert (way_box.work / "new").exists() == ("write-here" in expected)
    assert (way_box.home / "new").exists() == ("write-home" in expected)


def test_only_the_flag_lifts_the_sandbox(box):
    assert box.sh(box.write("p.json", {"mode": "danger-full-access"}), "touch ~/f").status == 1
    assert not (box.home / "f").exists()
    box.sh(["--mode", "danger-full-access"], "touch ~/f").ok()
    assert (box.home / "f").exists()


def test_only_allow_network_opens_the_network(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        assert "PermissionError" in box.python(WRITE, code).stderr
        assert "PermissionError" in box.python(["--allow-domain", "localhost"], code).stderr
        box.python([*WRITE, "--allow-network"], code).ok()


def test_the_environment_keys(way_box):
    rules = {"deny": ["*_TOKEN", "AWS_*", "SET"], "allow": ["AWS_REGION"], "set": {"SET": "a=b c"}}
    given = dict.fromkeys(["X_TOKEN", "X_TOKENS", "AWS_KEY", "AWS_REGION", "SET"], "given")
    seen = way_box.run({"environment": rules}, "env", env=given).ok().stdout.splitlines()
    assert sorted(line for line in seen if line.split("=")[0] in given) == [
        "AWS_REGION=given", "SET=a=b c", "X_TOKENS=given"]


@pytest.fixture
def repo(box):
    need("git")
    for role in ("AUTHOR", "COMMITTER"):
        box.env.update({f"GIT_{role}_NAME": "a", f"GIT_{role}_EMAIL": "a@example.com"})
    shell(box, "git init -q -b main && git commit -q --allow-empty -m first")
    return box


def shell(box, script, **how):
    return box.bare("/bin/sh", "-ec", script, **how).ok().stdout


def add_submodule(box, name):
    shell(box, f"git clone -q . $OUT/origin && git -c protocol.file.allow=always "
               f"submodule -q add $OUT/origin {name} && git commit -qm add")


def assert_unwritable(box, policy, paths, cwd="."):
    for name in paths:
        path = box.path(name)
        before = path.read_bytes() if path.exists() else None
        result = box.sh(policy, f"mkdir -p '{path.parent}' && echo x >>'{path}'", cwd=cwd)
        assert result.status != 0 and result.traps, (name, result)
        assert (path.read_bytes() if path.exists() else None) == before


WORK = """echo a >f && git add f && git commit -qm work && git branch config &&
git branch hooks/x && git tag commondir && echo b >f && git stash -q && git gc -q"""


@pytest.mark.parametrize("mode", [WRITE, ONLY], ids=["write", "only"])
def test_git_works_but_cannot_be_made_to_run_code(repo, mode):
    repo.sh(mode, WORK).ok()
    assert shell(repo, "git log -1 --format=%s") == "work\n"
    lifted = [*mode, "-p", repo.write("$OUT/p.json", {"filesystem": {"denyWriteExcept": ["."]}})]
    assert_unwritable(repo, lifted, [
        ".git/hooks/pre-commit", ".git/config", ".git/config.worktree", ".git/commondir",
        ".git/modules/a/b/c/config", ".git/modules/a/hooks/x", ".git/worktrees/a/commondir"])
    assert repo.sh(mode, "mv .git other").status == 1 and (repo.work / ".git").is_dir()


def test_devices_open_reliably_when_reads_are_supervised(box):
    code = "for _ in range(1000): assert open('/dev/zero', 'rb').read(1) == bytes(1)"
    box.python([*ONLY, "--deny-read", "**/*.key"], code).ok()


def test_a_repository_can_be_started_where_there_is_none(box):
    box.run(WRITE, need("git"), "init", "-q").ok()
    assert (box.work / ".git/config").exists()


def test_files_that_the_config_names_are_protected(repo):
    shell(repo, "git config core.hooksPath 'my #hooks' && git config include.path ../shared")
    assert_unwritable(repo, WRITE, ["my #hooks/pre-commit", "shared"])
    shell(repo, "git config core.hooksPath /dev/null")
    repo.sh(WRITE, "mkdir 'my #hooks' >/dev/null").ok()


def test_a_script_that_a_hook_links_to_is_protected(repo):
    shell(repo, "mkdir -p scripts .git/hooks; touch scripts/check; "
                "ln -s ../../scripts/check .git/hooks/pre-push; ln -s /dev/null .git/hooks/off")
    repo.sh(WRITE, "echo a >scripts/other; echo a >/dev/null").ok()
    assert repo.sh(WRITE, "echo a >>scripts/check || mv scripts moved").status != 0
    assert (repo.read("scripts/check"), repo.read("scripts/other")) == ("", "a\n")


def test_nested_repositories_can_be_refused(repo):
    repo.sh(WRITE, "git init -q nested").ok()
    closed = [*WRITE, "--deny-write", "*/**/.git"]
    repo.sh(closed, WORK.replace("git add .", "git add -u")).ok()
    assert repo.sh(closed, "git init -q other || echo 'gitdir: x' >other/.git").status != 0
    assert not repo.path("other/.git").exists()


@pytest.mark.parametrize("mode", [WRITE, ONLY], ids=["write", "only"])
def test_commits_work_in_a_linked_worktree(repo, mode):
    shell(repo, "git worktree add -q $OUT/linked")
    repo.sh(mode, WORK, cwd="$OUT/linked").ok()
    assert shell(repo, "git log -1 --format=%s linked") == "work\n"
    assert_unwritable(repo, mode, [
        "$OUT/linked/.git", ".git/hooks/x", ".git/config", ".git/worktrees/linked/commondir",
        ".git/worktrees/linked/config.worktree", ".git/worktrees/linked/gitdir", "in-main-tree",
    ], cwd="$OUT/linked")


def test_a_worktree_inside_the_workspace_keeps_its_git_file(repo):
    shell(repo, "git worktree add -q inner")
    repo.sh(WRITE, WORK, cwd="inner").ok()
    assert_unwritable(repo, WRITE, ["inner/.git"])


@pytest.mark.parametrize("name", ["sub", "libs/deep/sub"])
def test_submodules_work_and_are_protected(repo, name):
    add_submodule(repo, name)
    repo.sh(WRITE, f"cd {name} && {WORK}").ok()
    repo.sh(ONLY, "git commit -q --allow-empty -m inside", cwd=name).ok()
    protected = [f"{name}/.git", f".git/modules/{name}/config", f".git/modules/{name}/hooks/x"]
    assert_unwritable(repo, WRITE, protected)
    assert_unwritable(repo, WRITE, [*protected, ".git/description"], cwd=name)


@pytest.mark.parametrize("plant", [
    "echo gitdir: $WORK/.git >.git",
    "echo gitdir: $WORK/.git/worktrees/linked >.git",
    "ln -s $WORK/.git .git",
    "mkdir r; echo gitdir: r >.git; echo $PWD/.git >r/gitdir; echo $WORK/.git >r/commondir",
    "mkfifo .git",
])
def test_a_git_file_opens_nothing_unless_the_repository_points_back(repo, plant):
    shell(repo, "git worktree add -q $OUT/linked")
    shell(repo, plant, cwd=repo.mkdir("$OUT/other"))
    repo.sh(WRITE, "touch f", cwd="$OUT/other").ok()
    assert_unwritable(repo, WRITE, [".git/description"], cwd="$OUT/other")
    assert repo.sh(ONLY, "cat $WORK/.git/HEAD", cwd="$OUT/other").stdout == ""
    assert os.path.exists(repo.out / "other/f")


@pytest.mark.parametrize("mode", ["workspace-write", "workspace-only"])
def test_gits_rules_name_the_mode_in_use(box, mode):
    box.mkdir(".git/hooks")
    rule = box.cli("policy", "explain", "--mode", mode, "write", ".git/hooks/x").json["rule"]
    assert (rule["origin"], rule["builtIn"]) == (f"mode {mode}", True)
