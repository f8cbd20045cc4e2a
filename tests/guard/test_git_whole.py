"""A git command that meets a file which it may not write finishes or changes nothing."""

import json
import os
import resource
import subprocess
import uuid
from pathlib import Path

import pytest
from evidence.host import Host
from guard.generator import differences, state
from guard.project import inside, outside
from harness import need

DEV = ["--profile", "dev"]
GUARDED = ".vscode/settings.json"


@pytest.fixture
def repo(user_repo):
    """On branch b, the second of three commits changes a guarded file."""
    outside(user_repo, f"""
        mkdir -p .vscode packages/a; echo old | tee README {GUARDED} .a packages/a/g z >/dev/null
        git add .; git commit -qm base; git switch -qc b
        echo new >README; git commit -qam one; git branch plain
        echo new | tee {GUARDED} .a >/dev/null; git commit -qam two
        echo new >z; git commit -qam three
        git switch -q main; echo more >>f; git commit -qam ahead""")
    return user_repo


def snapshot(box):
    found = state(box.work, need("git"))
    found["staged", ""] = outside(box, "git ls-files -s")
    return found


def notes(result):
    return [trap["message"] for trap in result.traps if trap["code"] == "GIT_PUT_BACK"]


def refused(box, script, policy=DEV, **how):
    before = snapshot(box)
    result = box.sh(policy, script, **how)
    assert result.status and len(notes(result)) == 1 and "not put back" not in result.stderr
    assert not differences(before, snapshot(box))
    return result


@pytest.mark.parametrize("options", [[], ["--record"]], ids=["plain", "recorded"])
@pytest.mark.parametrize("script", [
    "git checkout b && git commit -am x", "git merge b", "git rebase --autostash b",
    "git cherry-pick main..b", "git reset --hard b", "git rm -rf .", "git pull --no-rebase . b",
    "git format-patch --stdout main..b | git am", "git worktree add $OUT/tree",
    "git -C packages -c alias.co=checkout co b"])
def test_nothing_changes(repo, script, options):
    outside(repo, "echo uncommitted >>packages/a/g")
    refused(repo, script, options=options)
    assert outside(repo, "git status -s; git fsck --no-dangling") == " M packages/a/g\n"


def test_large_files_come_back_without_a_copy_in_memory(repo):
    """The limit on a file's size holds for such copies, which share one file."""
    outside(repo, "for n in 1 2 3; do yes $n | head -c 600K >.big$n; done\n"
                  "git add .; git commit -qm c")
    refused(repo, "git checkout b",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)))


def test_a_stash_keeps_the_work_that_it_could_not_take(repo):
    outside(repo, f"echo mine | tee .a {GUARDED} untracked; git add .a; echo more >>.a")
    refused(repo, "git stash -u")


def test_a_run_that_is_git_itself_exits_and_does_not_die(repo):
    assert repo.run(DEV, "git", "checkout", "b").status == 137


def test_the_line_says_how_to_let_it_through(repo):
    result = repo.sh(DEV, "git checkout b", options=["--trap-format", "text"])
    line, = (each for each in result.stderr.splitlines() if each.startswith("landstrip:"))
    assert GUARDED in line and "--allow-write" in line and "its changes were put back" in line
    inside(repo, [*DEV, "--allow-write", GUARDED], "git checkout -q b")
    assert repo.read(GUARDED) == "new\n" and not outside(repo, "git status -s")


def test_any_denial_counts(repo):
    refused(repo, "git checkout plain", [*DEV, "--deny-write", "README"])
    inside(repo, DEV, "git checkout -q plain")


def test_secrets_come_back_whole(repo):
    outside(repo, """git config remote.other.url https://me:hunter2hunter2@example.com/r
                     echo TOKEN=hunter2hunter2 >.env; echo x >.added; cp -r .vscode new""")
    refused(repo, "git clean -fdx")
    refused(repo, "git checkout --track -b tracks b")


@pytest.mark.parametrize("second", ["allow", "deny"])
def test_a_person_is_asked_first(repo, second):
    """The first guarded file is allowed, and must come back too if the second is not."""
    outside(repo, "git switch -q b; echo x >.envrc; git add .; git commit -qm c; git switch -q -")
    before, host = snapshot(repo), Host()
    with host.far_end as end:
        git = repo.start(DEV, "git", "checkout", "b", options=["--trap-fd", end.fileno()],
                         pass_fds=[end.fileno()])
    for line in host.socket.makefile():
        if (trap := json.loads(line)).get("state") == "query":
            host.answer(trap, "allow" if trap["path"].endswith(".envrc") else second)
    host.close()
    assert bool(repo.finish(git).status) == (second == "deny")
    assert bool(differences(before, snapshot(repo))) == (second == "allow")
    assert not outside(repo, "git status -s")


def test_an_edit_during_the_question_stays(repo):
    host = Host()
    with host.far_end as end:
        git = repo.start(DEV, "git", "checkout", "b", options=["--trap-fd", end.fileno()],
                         pass_fds=[end.fileno()])
    query = host.next()
    assert repo.read(".a") == "new\n"
    repo.write(".a", "my edit\n")
    host.answer(query, "deny")
    assert repo.finish(git).status
    host.close()
    assert (repo.read(".a"), repo.read(".a.before-git")) == ("my edit\n", "old\n")


def test_the_next_command_works(repo):
    repo.sh(DEV, "git merge b; git merge -q --no-edit plain").ok()
    assert outside(repo, "git status -s; cat README z") == "new\nold\n"


def test_a_denied_trace_stops_nothing(repo):
    repo.sh(DEV, "GIT_TRACE=$OUT/trace git checkout plain").ok()


def test_undo_knows_what_was_put_back(repo):
    before = snapshot(repo)
    repo.sh(DEV, "echo edit >>packages/a/g; git cherry-pick main..b", options=["--record"])
    assert repo.read("packages/a/g") == "old\nedit\n"
    repo.cli("undo").ok()
    assert not differences(before, snapshot(repo))


def test_more_files_than_descriptors(repo):
    outside(repo, "mkdir .many; for i in $(seq 400); do seq $i 5000 >.many/$i; done; git add .many")
    refused(repo, "git reset --hard b",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))


def between_picks(box, script):
    """The hook is another process, which runs once the first commit has been picked."""
    box.write(".git/hooks/post-commit", f"#!/bin/sh\n{script}\n", 0o755)
    result = box.sh(DEV, "git cherry-pick main..b")
    assert result.status
    return notes(result)[0]


def test_what_another_process_wrote_stays(repo):
    note = between_picks(repo, "echo theirs >>README; echo theirs >new; git branch theirs")
    assert "README (another process wrote it" in note
    assert outside(repo, "cat README README.before-git new; git log -1 --format=%s theirs") == (
        "new\ntheirs\nold\ntheirs\none\n")
    assert outside(repo, "git log -1 --format=%s; cat .a") == "ahead\nold\n"


def test_an_edit_while_git_waits_for_a_filter_stays(repo):
    """Git makes no change between writing .a and the filter's end. It happens twice."""
    outside(repo, """git switch -q b; echo x >.b; git add .b; git commit -qm c; git switch -q -
                     git config filter.slow.smudge 'sleep 0.5; echo edit >>.a; cat'
                     echo .b filter=slow >.git/info/attributes""")
    for old in "first", "second":
        repo.write(".a", old)
        assert repo.sh(DEV, "git reset --hard b").status
        assert repo.read(".a") == "new\nedit\n"
    assert (repo.read(".a.before-git"), repo.read(".a.2.before-git")) == ("first", "second")


def test_a_stash_stays_if_its_work_cannot_come_back(repo):
    outside(repo, f"""echo x >.b; git add .b; git commit -qm c; echo mine | tee .a .b {GUARDED}
                      git config filter.in.smudge 'sleep 0.5; echo edit >>.a; cat'
                      echo .b filter=in >.git/info/attributes""")
    result = repo.sh([*DEV, "--deny-write", "./*.before-git"], "git stash")
    assert "not put back" in notes(result)[0]
    assert outside(repo, "git show stash:.a") == "mine\n"


def test_a_message_written_during_a_rebase_can_be_found(repo):
    repo.write("editor", "sed -i '1s/^pick/reword/; 1s/^one/my words/' $1")
    result = refused(repo, "GIT_EDITOR='sh editor' git rebase -i main b")
    assert outside(repo, f"git log -1 --format=%s {notes(result)[0].split()[-1]}") == "my words\n"


def test_a_moved_folder_is_moved_back(repo):
    repo.write("elsewhere/file", "")
    refused(repo, f"git mv packages {GUARDED} elsewhere")


def test_a_refreshed_index_is_put_back(repo):
    assert "not put back" not in between_picks(repo, "touch -d yesterday z; git status")
    assert not outside(repo, "git status -s")


def pose_as_git(box, steps):
    box.write("checkout", f"""import os
open("/proc/self/comm", "w").write("git")
{steps}
os.unlink("{GUARDED}")""")
    return box.sh(DEV, "/usr/bin/python3 -IS checkout")


def test_a_folder_is_not_moved_back_with_a_guarded_file(repo):
    """The move was allowed in a new folder, whose name an old one has taken since."""
    result = pose_as_git(repo, """os.system("mkdir -p new/mise")
os.rename("new/mise", "new/x")
os.system("echo evil >new/x/config.toml; mv new/x packages; rmdir new; mv packages new")""")
    assert notes(result) and repo.path("new/a/g").exists()
    assert not repo.path("new/mise").exists()


def test_a_temp_name_that_changed_hands_is_left_alone(repo):
    name = Path(f"/tmp/posing-{uuid.uuid4().hex}")
    repo.write("checkout", f"""import os, sys
open("/proc/self/comm", "w").write("git")
held = open("{name}", "w")
os.system("rm {name}")
print(flush=True)
sys.stdin.read()
os.unlink("{GUARDED}")""")
    git = repo.start(DEV, "/usr/bin/python3", "-IS", "checkout", stdin=subprocess.PIPE)
    try:
        git.stdout.readline()
        name.write_text("theirs")
        os.chown(name, repo.work.stat().st_uid, -1)
        assert notes(repo.finish(git)) and name.read_text() == "theirs"
    finally:
        name.unlink(missing_ok=True)


def test_a_program_that_poses_as_git_gains_nothing(repo):
    """It removes a file, makes the folder a repository, and is refused, to get the file back."""
    repo.write("d/config", "[core]\nfsmonitor = evil\n")
    result = pose_as_git(repo, """os.unlink("d/config")
os.system("mkdir d/objects d/refs; echo ref: refs/heads/main >d/HEAD")""")
    assert "d/config (it could not be restored)" in notes(result)[0]
    assert not repo.path("d/config").exists()


def test_the_project_is_the_whole_work_tree(repo):
    inside(repo, DEV, "git checkout -q plain; cat ../../f", cwd="packages/a")
    assert repo.read("README") == "new\n"
    refused(repo, "git checkout b", cwd="packages/a")


def test_a_linked_worktree_is_a_project_of_its_own(repo):
    outside(repo, "git worktree add -q inner")
    inside(repo, DEV, "git checkout -q plain", cwd="inner/packages/a")
    assert repo.read("inner/README") == "new\n"
    assert repo.sh(DEV, "echo x >$WORK/f", cwd="inner/packages/a").status


@pytest.mark.parametrize("top", ["$HOME", "$HOME/.."])
def test_a_work_tree_at_home_or_above_does_not_count(user_box, top):
    outside(user_box, f"git init -q {top}; mkdir -p ~/src/one ~/src/two")
    user_box.sh(DEV, "touch here ../two/there", cwd="~/src/one")
    assert outside(user_box, "cd ~/src; find . -type f") == "./one/here\n"


def test_a_broken_link_in_a_shared_folder_makes_no_project(user_box):
    outside(user_box, "mkdir -p ~/shared/mine; chmod 1777 ~/shared; ln -s gone ~/shared/.git")
    user_box.sh(DEV, "touch here ../there", cwd="~/shared/mine")
    assert outside(user_box, "cd ~/shared; find . -type f") == "./mine/here\n"


@pytest.mark.parametrize("attempt", [
    "rm -rf ../.git", "mv ../.git ../old", "git config core.worktree $WORK",
    "echo gitdir: $WORK/.git >.git", "git init -q .; git config core.worktree $WORK"])
@pytest.mark.parametrize("nest", ["git init -q inner", "git worktree add -q inner"])
def test_a_command_cannot_widen_its_next_run(repo, nest, attempt):
    outside(repo, f"{nest}; mkdir inner/sub")
    for _ in range(2):
        repo.sh(DEV, attempt, cwd="inner/sub")
    repo.sh(DEV, "touch here; echo x >$WORK/README", cwd="inner/sub")
    assert repo.path("inner/sub/here").exists() and repo.read("README") == "old\n"


def test_a_new_repository_lifts_no_denial(repo):
    policy = {"filesystem": {"allowWrite": ["${project}"], "denyRead": ["${project}/README"]}}
    repo.sh(policy, "git init -q .", cwd="packages/a").ok()
    assert repo.sh(policy, "cat ../../README", cwd="packages/a").status
    repo.sh(policy, "cat ../../z", cwd="packages/a").ok()
