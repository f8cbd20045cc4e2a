"""Undo never damages a repository."""

import pytest

from undo.steps import (assert_refuses, conflicts, listed, on_terminal, outside, record)
from undo.trees import differences, picture

DEV = ["--profile", "dev"]
GIT_CONFIG = ("[user]\nname = n\nemail = n@example.com\n[init]\ndefaultBranch = main\n"
              "[gc]\nautoDetach = false\n[maintenance]\nauto = false\n")


@pytest.fixture
def repo(project):
    project.write("~/.gitconfig", GIT_CONFIG)
    outside(project, "git init -q; git add .; git commit -qm first")
    return project


def rec(box, script, *options, **how):
    return record(box, f"set -e; {script}", *options, policy=DEV, **how).ok()


def assert_sound(box):
    checked = box.bare("git", "fsck", "--full", "--no-dangling").ok()
    assert "error" not in checked.stderr and not checked.stdout


def state(box):
    return outside(box, "git for-each-ref; git rev-parse HEAD; git status --short; git stash list")


def without_objects(box):
    """The index counts by what it has staged."""
    found = {path: facts for path, facts in picture(box.work).items() if ".git/objects" not in path}
    return {**found, f"{box.work}/.git/index": outside(box, "git ls-files -s")}


@pytest.mark.parametrize("unpack_limit", [1, 100])
def test_a_later_commit_keeps_what_a_fetch_brought(repo, unpack_limit):
    outside(repo, f"""git clone -q . $OUT/up; git remote add origin $OUT/up; git fetch -q
        git config fetch.unpackLimit {unpack_limit}
        cd $OUT/up; echo theirs >>b; git commit -qam theirs""")
    behind = outside(repo, "git rev-parse origin/main")
    rec(repo, "git fetch -q")
    outside(repo, "git merge -q --ff-only origin/main; echo mine >>a; git commit -qam mine")
    repo.cli("undo").ok()
    assert_sound(repo)
    assert outside(repo, "git rev-parse origin/main") == behind
    assert outside(repo, "git log --format=%s").split() == ["mine", "theirs", "first"]


def test_a_merged_commit_of_a_linked_work_tree_stays(repo):
    outside(repo, "git worktree add -q $OUT/tree")
    rec(repo, "echo x >>a; git commit -qam there", cwd=repo.out / "tree")
    outside(repo, "git merge -q tree")
    repo.cli("undo", cwd=repo.out / "tree").ok()
    assert_sound(repo)
    assert outside(repo, "git log -1 --format=%s; git status --short") == "there"
    assert outside(repo, "cd $OUT/tree; git log -1 --format=%s; git status --short") == "first"


@pytest.mark.parametrize("setting", ["index.version 2", "index.version 4", "core.splitIndex false"])
def test_a_refreshed_index_is_no_conflict(repo, setting):
    outside(repo, f"git config {setting}; rm .git/index; git add .")
    before, refresh = state(repo), "touch -d 2001-01-01 docs/e; git status"
    rec(repo, "echo x >>a; git commit -qam x")
    index = repo.path(".git/index").read_bytes()
    outside(repo, refresh)
    after = state(repo)
    assert repo.path(".git/index").read_bytes() != index
    undo = repo.cli("undo").ok().json["undo"]
    assert state(repo) == before
    repo.cli("undo", undo).ok()
    assert state(repo) == after


@pytest.mark.parametrize("made", ["git init -q --object-format=sha256 new", "git init -q new"])
def test_a_new_repository_goes_though_its_index_was_refreshed(repo, made):
    before = picture(repo.work)
    rec(repo, f"{made}; cd new; : >f; git add f; git commit -qm f")
    outside(repo, "cd new; git update-index --force-write-index")
    repo.cli("undo").ok()
    assert not differences(before, picture(repo.work))


@pytest.mark.parametrize("made", ["mkdir new; cp -r .git a new", "git clone -q . x; mv x new",
                                  "git clone -q . $TMPDIR/x; mv $TMPDIR/x new"])
def test_a_copied_or_moved_repository_goes_though_its_index_was_refreshed(repo, made):
    before = picture(repo.work)
    repo.cli("dev", "--", "sh", "-ec", made).ok()
    outside(repo, "cd new; git update-index --force-write-index")
    repo.cli("undo").ok()
    assert not differences(before, picture(repo.work))


@pytest.mark.parametrize("script", ["git init -q", "git init -q; git add .; git commit -qm first",
                                    "git init -q x; git -C x read-tree --empty; mv x/.git ."])
def test_what_the_user_has_staged_in_a_new_repository_is_a_conflict(project, script):
    project.write("~/.gitconfig", GIT_CONFIG)
    rec(project, script)
    outside(project, "echo staged >>b; git add b; echo later >b")
    assert list(conflicts(project, assert_refuses(project))) == [".git/index"]


def test_what_the_user_has_staged_is_a_conflict(repo):
    rec(repo, "echo x >>a; git commit -qam x")
    outside(repo, "echo mine >>b; git add b")
    assert list(conflicts(repo, assert_refuses(repo))) == [".git/index"]


def test_a_folder_that_was_put_back_is_not_called_removed(repo):
    repo.write("notes/plan", "mine")
    repo.write("z/.env", "TOKEN=hunter2hunter2\n")
    said = repo.cli("dev", "--", "git", "clean", "-fdx").stderr
    assert "put back" in said and repo.read("notes/plan") == "mine"
    assert "cannot bring back" not in said


def test_a_run_that_only_refreshed_the_index_leaves_it(repo):
    outside(repo, "touch -d 2001-01-01 b")
    rec(repo, "git status; echo x >>a")
    outside(repo, "echo mine >>b; git add b")
    assert listed(repo, repo.cli("undo").ok().json) == [("changed", "a")]
    assert outside(repo, "git status --short") == "M  b"


@pytest.mark.parametrize("script", [
    "echo x >>a; git commit -qam x; git tag v; git checkout -qb topic",
    "echo x >>a; git stash -q; git gc -q --prune=now",
    "git config user.name x; git rm -q b; git commit -qm b; git init -q src; git clean -ffdq",
    "git commit -q --amend -m y; git reflog expire --expire=now --all; git gc -q --prune=now"])
def test_all_but_the_objects_is_as_before(repo, script):
    before = without_objects(repo)
    rec(repo, script)
    repo.cli("undo").ok()
    assert not differences(before, without_objects(repo))
    assert_sound(repo)


def test_removed_objects_come_back_beside_later_ones(repo):
    rec(repo, "git gc -q")
    outside(repo, "for i in $(seq 0 255); do mkdir -p .git/objects/$(printf %02x $i); done\n"
                  "git hash-object -w .git/config >$OUT/id")
    repo.cli("undo").ok()
    outside(repo, "rm .git/objects/pack/*; git cat-file -e $(cat $OUT/id); git log -p")


@pytest.mark.parametrize("script, later, path", [
    ("git branch topic", "git checkout -q topic", ".git/refs/heads/topic"),
    ("git branch topic", "git worktree add -q $OUT/t topic", ".git/refs/heads/topic"),
    ("git branch -qf old main", "git pack-refs --all", ".git/refs/heads/old"),
    ("git gc -q", "git branch mine; git gc -q", ".git/packed-refs"),
    ("git branch -qD old", "git reflog expire --expire=now --all; git prune",
     ".git/refs/heads/old")])
def test_a_ref_that_later_work_depends_on_is_a_conflict(repo, script, later, path):
    outside(repo, "git checkout -qb old; git commit -q --allow-empty -m old; git checkout -q main")
    rec(repo, script)
    outside(repo, later)
    assert path in conflicts(repo, assert_refuses(repo))
    repo.cli("undo", "--force").ok()
    assert_sound(repo)
    outside(repo, "git log; test ! -e $OUT/t || git -C $OUT/t log")


def test_a_removed_branch_comes_back_to_its_packed_commit(repo):
    outside(repo, "git checkout -qb old; git commit -q --allow-empty -m old; git checkout -q main")
    rec(repo, "git branch -qD old")
    outside(repo, "git repack -qad")
    repo.cli("undo").ok()
    assert outside(repo, "git log -1 --format=%s old") == "old"


def test_head_is_not_put_back_on_a_branch_that_is_gone(repo):
    outside(repo, "git checkout -qb topic")
    rec(repo, "git checkout -q main; git config user.name x")
    outside(repo, "git branch -qD topic")
    assert ".git/HEAD" in conflicts(repo, assert_refuses(repo))
    repo.cli("undo", "--force").ok()
    assert outside(repo, "git branch --show-current; git config user.name").split() == ["main", "n"]


def test_a_first_branch_and_commit_are_undone(repo):
    outside(repo, "rm -rf .git; git init -q")
    before = without_objects(repo)
    rec(repo, "git checkout -qb topic; git add .; git commit -qm first")
    repo.cli("undo").ok()
    assert not differences(before, without_objects(repo))


def test_an_index_is_not_put_back_to_what_git_has_pruned(repo):
    outside(repo, "echo staged >>a; git add a")
    rec(repo, "git add b; git rm -qf --cached a")
    outside(repo, "git prune")
    assert list(conflicts(repo, assert_refuses(repo))) == [".git/index"]
    repo.cli("undo", "--force").ok()
    assert_sound(repo)


@pytest.mark.parametrize("later", [":", "git branch mine origin/main"])
def test_a_history_that_the_run_cut_off_is_whole_again(repo, later):
    outside(repo, """git commit -q --allow-empty -m second; git clone -q . $OUT/up
        git remote add origin file://$OUT/up""")
    rec(repo, "git fetch -q --depth 1")
    outside(repo, later)
    if later == ":":
        repo.cli("undo").ok()
        assert outside(repo, "git rev-list --count HEAD") == "2"
    else:
        assert list(conflicts(repo, assert_refuses(repo))) == [".git/shallow"]


@pytest.mark.parametrize("script", [
    "echo /nowhere >.git/objects/info/alternates", "echo x >.git/objects/junk",
    "echo x >>a; git commit -qam x; find .git/objects -type f | xargs sed -i s/x/y/"])
def test_what_is_no_object_does_not_stay(repo, script):
    record(repo, script).ok()
    assert repo.cli("undo").ok().json["changes"]
    assert_sound(repo)
    assert not list(repo.path(".git/objects").glob("**/[ja][ul][nt]*"))


@pytest.mark.parametrize("script", [
    "git clone -q . copy", "echo x >>a; git commit -qam x",
    "rm -rf .git 2>/dev/null || :; git init -q; git add .; git commit -qm x"])
def test_undo_and_redo_take_turns_with_git_status(repo, script):
    look = "touch -d @$$ docs/e; git log --format=%H; git status --short; ls -A . .git"
    before = outside(repo, look)
    rec(repo, script)
    after = outside(repo, look)
    undo = repo.cli("undo").ok().json["undo"]
    assert outside(repo, look) == before
    repo.cli("undo", undo).ok()
    assert outside(repo, look) == after
    outside(repo, "test ! -e copy || git -C copy fsck")
    repo.cli("undo").ok()
    assert outside(repo, look) == before


def test_a_new_repository_goes_after_its_commits_were_undone(repo):
    before = picture(repo.work)
    rec(repo, "git init -q new")
    rec(repo, "cd new; echo f >f; git add f; git commit -qm f")
    repo.cli("undo").ok()
    repo.cli("undo").ok()
    assert not differences(before, picture(repo.work))


def test_packed_refs_goes_back_only_with_the_refs(repo):
    before = state(repo)
    rec(repo, "git gc -q")
    repo.cli("undo", "--", ".git/packed-refs").ok()
    assert state(repo) == before


def test_a_planted_repository_shows_nothing_from_outside(repo):
    repo.write("$OUT/secret", f"{'a' * 40} refs/heads/SECRET\n")
    record(repo, "mkdir -p x.git/objects x.git/refs; : >x.git/HEAD; : >x.git/packed-refs").ok()
    record(repo, "ln -sf $OUT/secret x.git/packed-refs; truncate -s 900M x.git/refs/huge").ok()
    assert "SECRET" not in repo.cli("changes").ok().stdout.replace("/secret", "")


def test_git_gets_one_line_after_the_files(repo):
    outside(repo, "git branch gone; git branch same; git pack-refs --all")
    rec(repo, "echo x >>a; git commit -qam x; git branch new; git branch -qD gone; git gc -q; : >z")
    lines = [" ".join(line.split()) for line in on_terminal(repo, "changes").decode().splitlines()]
    assert lines[1:3] == ["changed a", "created z"] and len(lines) == 4
    assert lines[3].startswith("git .git: moved main; created new; removed gone; changed ")
    assert repo.cli("changes").json["changes"][-1]["git"] == lines[3].partition(": ")[2]
    assert ("changed", ".git/index") in listed(repo, repo.cli("changes", "--", ".git").json)


def test_a_file_hidden_among_the_objects_is_shown_and_comes_back(repo):
    record(repo, "mv a .git/objects/a").ok()
    assert ("moved", ".git/objects/a") in listed(repo, repo.cli("undo").ok().json)
    assert repo.read("a").startswith("a 0")


def test_a_removed_repository_comes_back(repo):
    before = picture(repo.work)
    record(repo, "rm -rf .git").ok()
    assert b"removed  .git/ and the" in on_terminal(repo, "changes")
    repo.cli("undo").ok()
    assert not differences(before, picture(repo.work))
