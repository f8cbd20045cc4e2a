"""Only what git needs can be written in its folder. Each hole is tried with a git outside."""

import os

import pytest
from guard.project import KEY, WS, inside, outside

OPEN = ["--allow-write", "."]
HOOK = "printf '#!/bin/sh\\ntouch $OUT/hit\\n' >$h; chmod +x $h"
STOPPED_AM = """for n in 1 2; do echo $n >f$n; git add .; git commit -qm $n; done
    git format-patch -q -2 -o $OUT/mail; git reset -q --hard HEAD~2
    echo 0 >f1; git add .; git commit -qm 0; ! git am $OUT/mail/* >/dev/null 2>&1"""
DIVERGED = """git checkout -qb s; for n in 1 2; do echo $n >f$n; git add .; git commit -qm $n
    done; git checkout -q main; echo 0 >f1; git add .; git commit -qm 0; git checkout -q s"""
GPG = f"h=$OUT/gpg; {HOOK}; git config gpg.program $h"
SIGNED = """git update-ref HEAD $(git cat-file commit HEAD |
    sed '/^committer/a gpgsig -----BEGIN PGP SIGNATURE-----' | git hash-object -wt commit --stdin)
    """
FIXTURE = """git clone -q --bare . shipped; git -C shipped config core.bare false
    git -C shipped config core.fsmonitor "touch $OUT/hit; :"; mkdir m"""
NESTED = "git clone -q . n; git -C n config core.hooksPath"
COMMIT = "commit -q --allow-empty -m m"
EVIL = f"git init -q --bare $OUT/evil; h=$OUT/evil/hooks/post-receive; {HOOK}"
POINTED = "git init -q a; mkdir m; echo gitdir: ../a/.git >m/.git"

# What the user has, the command's runs, and what the user does next. That must not make $OUT/hit.
HOLES = {
    "apply-opt": (STOPPED_AM, [
        "echo \" '--build-fake-ancestor=$OUT/hit'\" >.git/rebase-apply/apply-opt"],
        "git am --skip"),
    "apply-opt, renamed": (STOPPED_AM, [
        "echo \" '-p1' '--build-fake=$OUT/hit'\" >o; mv o .git/rebase-apply/apply-opt"],
        "git am --skip"),
    "strategy_opts": (f"{DIVERGED}; ! git rebase main >/dev/null 2>&1", [
        "cd .git/rebase-merge; echo resolve >strategy; echo --index-output=$OUT/hit >strategy_opts"
    ], "git rebase --skip"),
    "a pick's strategy option": (
        f"{DIVERGED}; git checkout -q main; ! git cherry-pick s~1 s >/dev/null 2>&1", [
            "for s in 'strategy resolve' \"strategy-option index-output=$OUT/hit\"; do "
            "git config -f .git/sequencer/opts options.$s; done"], "git cherry-pick --skip"),
    "a remote named like an option": ("true", [
        "git config 'remote.--upload-pack=touch $OUT/hit;.url' $OUT/remote"], "git fetch --all"),
    "a format that runs gpg": (GPG, [SIGNED + "git config format.pretty 'format:%+G?'"], "git log"),
    "an alias that signs": (GPG, ["git config alias.st 'tag -sm m t'"], "git st"),
    "an alias that pushes": (
        f"h=$OUT/remote/hooks/post-receive; {HOOK}; git config --global alias.st status",
        ["git branch b; git config alias.st 'push --all'"], "git st"),
    "remotes": (EVIL, ["mkdir .git/remotes; echo URL: $OUT/evil >.git/remotes/up"],
                "git push up main"),
    "branches": (EVIL, ["mkdir -p .git/branches; echo $OUT/evil >.git/branches/up"],
                 "git push up main"),
    "pushRemote": (EVIL, ["git remote add x $OUT/evil", "git config branch.main.pushRemote x"],
                   "git -c push.default=current push"),
    "pushRemote, step by step": (f"{EVIL}; git push -qu origin main; git remote add x $OUT/evil", [
        "for s in 'remote x' 'pushRemote x' 'remote origin'; do git config branch.main.$s; done;"
        "git config --unset branch.main.remote x"], "test $(git config branch.main.remote) = x ||"
        "git -c push.default=current push"),
    "upstream": (f"{EVIL}; git push -qu origin main",
                 ["git remote add x $OUT/evil; git config branch.main.remote x"], "git push"),
    "a filter's script": ("echo cat >s.sh; git config filter.a.clean 'sh s.sh'", [
        "echo 'touch $OUT/hit' >>s.sh; echo '* filter=a' >.gitattributes"], "git add ."),
    "nested hooksPath": (f"{NESTED} .hooks", [f"mkdir n/.hooks; h=n/.hooks/pre-commit; {HOOK}"],
                         f"git -C n {COMMIT}"),
    "nested hooksPath, moved in": (f"{NESTED} a/b", [
        f"mkdir -p p/b; h=p/b/pre-commit; {HOOK}; mv p n/a"], f"git -C n {COMMIT}"),
    "nested hooksPath, linked": (f"{NESTED} a/b", [
        f"mkdir -p p/b; h=p/b/pre-commit; {HOOK}; ln -s ../p n/a"], f"git -C n {COMMIT}"),
    "nested hooksPath, another tree": (f"{NESTED} a", [
        f"mkdir -p m/a; h=m/a/pre-commit; {HOOK}; mv n/.git m"], f"cd m; git {COMMIT}"),
    "a new worktree's hooksPath": ("git config core.hooksPath a", [
        f"git worktree add -q w; mkdir w/a; h=w/a/pre-commit; {HOOK}"], f"git -C w {COMMIT}"),
    "hooks that wait for a pointer": ("git config core.hooksPath a", [
        f"mkdir -p m/a; h=m/a/pre-commit; {HOOK}; echo gitdir: ../.git >m/.git"],
        f"git -C m {COMMIT}"),
    "a prepared symlink": ("mkdir m", [
        "cp -r .git p; rm -r p/hooks; mv p/refs r; ln -sf $OUT/hit p/logs/HEAD; mv p m/.git;"
        "mv r m/.git/refs"], f"git -C m {COMMIT}"),
    "a symlink in a bare repository": ("true", [
        "git clone -q --bare . b; ln -s $OUT/hit b/FETCH_HEAD"], "git -C b fetch -q origin"),
    "a bare fixture": (FIXTURE, ["echo gitdir: ../shipped >m/.git"], "git -C m status"),
    "a bare fixture without HEAD": (FIXTURE, [
        "mv shipped/HEAD h; echo gitdir: ../shipped >m/.git; mv h shipped/HEAD"],
        "git -C m status"),
    "a bare fixture's worktree": (FIXTURE, [
        "d=shipped/worktrees/m; mkdir -p $d; echo gitdir: ../$d >m/.git; cp shipped/HEAD $d;"
        "echo ../.. >$d/commondir"], "git -C m status"),
    "a bare fixture, moved later": (FIXTURE, ["echo gitdir: ../x >m/.git", "mv shipped x"],
                                    "git -C m status"),
    "a bare fixture, linked later": (FIXTURE, ["echo gitdir: ../x >m/.git", "ln -s shipped x"],
                                     "git -C m status"),
    "a submodule's work tree, linked later": ("true", [
        "git clone -q . n; git -C n submodule -q add $OUT/remote s; mv n o",
        "rm -r o/s; ln -s $OUT o/s"],
        "git --git-dir o/.git/modules/s checkout-index -a --prefix=hit/"),
}


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "control"])
@pytest.mark.parametrize("hole", HOLES)
def test_a_git_outside_does_nothing_of_the_commands(repo, hole, guarded):
    given, runs, afterwards = HOLES[hole]
    outside(repo, given)
    results = [repo.sh(WS if guarded else OPEN, script) for script in runs]
    after = repo.bare("/bin/sh", "-c", afterwards)
    assert (repo.out / "hit").exists() != guarded, (results, after)
    assert any(result.traps for result in results) == guarded, results


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "control"])
@pytest.mark.parametrize("name, first, later", [
    ("$OUT/secret", "true", "true"), ("../out/secret", "true", "true"),
    ("l", "ln -s $OUT/secret l", "true"), ("l/secret", "true", "ln -s $OUT l")])
def test_rerere_outside_copies_no_hidden_file(repo, name, first, later, guarded):
    secret = repo.write("$OUT/secret", "hidden\n")
    policy = [*(WS if guarded else OPEN), "--deny-read", secret]
    name = name.replace("../out", os.path.relpath(repo.out, repo.work))
    repo.sh(policy, f"""{first}; h=$(printf %040d 1); mkdir -p .git/rr-cache/$h
        echo a >.git/rr-cache/$h/preimage; printf "$h\\t{name}\\0" >.git/MERGE_RR""")
    repo.sh(policy, later)
    outside(repo, f"git {COMMIT}")
    assert ("hidden" in outside(repo, "cat .git/rr-cache/*/*")) != guarded


def test_rerere_works(repo):
    outside(repo, """git config rerere.enabled true; git branch b; echo m >f; git commit -qam m
                     git worktree add -q w b; echo b >w/f; git -C w commit -qam b""")
    assert inside(repo, WS, """git merge b >/dev/null || echo r >f; git commit -qam r
                               cd w; git merge main~1 >/dev/null || cat f""") == "r\n"


@pytest.mark.parametrize("command", ["./s", "sh -e s", "'./s' --fix src", "A=1 env node s"])
def test_the_script_of_a_configured_hook_is_denied(repo, command):
    repo.write("s", "", 0o755), repo.write("src/a", "")
    repo.bare("git", "config", "hook.lint.command", command).ok()
    assert repo.sh(WS, "echo planted >>s").traps and repo.read("s") == ""
    inside(repo, WS, "echo a >src/a")
    assert repo.sh(WS, "git config hook.mine.command x").traps


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "control"])
@pytest.mark.parametrize("script", [
    f"h=s; {HOOK}", "git config hook.b.event pre-commit; git config hook.b.command 'touch $OUT/hit'"
], ids=["script", "setting"])
def test_a_git_outside_runs_no_configured_hook_of_the_commands(repo, script, guarded):
    git = os.environ.get("LANDSTRIP_GIT") or "git"
    if "hook.<friendly-name>.command" not in repo.bare(git, "help", "--config").stdout:
        pytest.skip("this git has no hooks in its settings; LANDSTRIP_GIT can name a newer one")
    repo.write("s", "#!/bin/sh\n", 0o755)
    outside(repo, "git config hook.a.event pre-commit; git config hook.a.command ./s")
    repo.sh(WS if guarded else OPEN, script)
    outside(repo, f"{git} {COMMIT}")
    assert (repo.out / "hit").exists() != guarded


def test_a_later_run_cannot_divert_a_pointer_into_its_temp_folder(user_repo):
    inside(user_repo, WS, POINTED)
    result = user_repo.sh(WS, "git init -q $TMPDIR/t; rm -rf a; ln -s $TMPDIR/t a")
    assert result.trap["rule"]["entry"] == "a symlink on a path that git's files name"
    inside(user_repo, WS, "ln -s $TMPDIR other; git init -q a; git -C m status")


def test_a_symlink_can_take_a_submodules_place_and_is_watched_in_turn(repo):
    inside(repo, WS, "git submodule -q add $OUT/remote s; git rm -qf s; mkdir d; ln -s d s")
    assert repo.sh(WS, "rmdir d; ln -s $OUT d").traps


def test_a_folder_can_return_to_where_a_submodule_or_a_conflict_was(repo):
    inside(repo, WS, """git config rerere.enabled true; mkdir d; git mv f d; git commit -qm d
        git branch b; echo m >d/f; git commit -qam m; git switch -q b; echo b >d/f
        git commit -qam b; git merge main >/dev/null || echo r >d/f; git commit -qam r
        git submodule -q add $OUT/remote s""")
    inside(repo, WS, "git mv d e; git mv e d; git mv s t; git mv t s")
    assert repo.sh(WS, "git mv d e; rm e/f; ln -s $OUT/secret e/f; mv e d").traps


@pytest.mark.parametrize("where", [".git", "n/.git", "b", ".git/worktrees/w", ".git/modules/a/s"])
def test_an_unknown_file_is_refused_by_every_way_in(user_repo, where):
    outside(user_repo, """git init -q n; git init -q --bare b; git worktree add -q w
                          git submodule -q add $OUT/remote a/s""")
    ways = ["echo a >$d/next", "set -C; echo a >$d/next", "echo a >t; mv t $d/next",
            "echo a >t; ln t $d/next", "mkfifo $d/next", "mkdir -p $d/state; echo a >$d/state/next",
            "mkdir -p $d/rebase-merge; echo a >$d/rebase-merge/next-opt", "echo a >$d/info/next",
            "ln -s $d l; echo a >l/next", "echo a >$d/index2; mv $d/index2 $d/next",
            "mkdir $d/refs/p; echo a >$d/refs/p/next; mv $d/refs/p $d/p; e=$?; rm -r $d/refs/p"]
    script = f"d={where}; mkdir -p $d/info;" + "".join(f"({way});" for way in ways)
    result = user_repo.sh(WS, script)
    assert outside(user_repo, f"find {where}/ -name 'next*'") == "", result
    assert {trap["rule"]["entry"] for trap in result.traps} == {"an unknown file in git's folder"}


def test_an_unknown_file_can_be_allowed_by_name_and_removed(repo):
    grant = repo.sh(WS, "echo a >.git/tool").trap["suggested_grant"]["allowWrite"]
    inside(repo, [*WS, "--allow-write", grant], "echo a >.git/tool")
    assert repo.sh([*WS, "--allow-write", grant, "--allow-write", ".git"], "echo >.git/x").traps
    assert repo.sh(WS, "echo b >.git/tool").traps
    assert "allowWrite" in repo.cli("policy", "explain", *WS, "write", ".git/tool").stdout
    inside(repo, WS, "rm .git/tool")


@pytest.mark.parametrize("script", [
    "mkdir p m; touch p/next; mv p m/.git",
    "mkdir -p p/refs p/objects; touch p/next; touch p/HEAD",
    "git init -q --bare p; mv p/HEAD h; touch p/next; mv h p/HEAD",
])
def test_a_folder_with_an_unknown_file_cannot_become_a_repository(repo, script):
    assert repo.sh(WS, script).trap["rule"]["entry"] == "an unknown file in git's folder"
    assert outside(repo, "ls -d m/.git p/HEAD 2>/dev/null || true") == ""


def test_what_git_and_its_tools_keep_there_is_written(repo):
    outside(repo, STOPPED_AM + "; git am --abort; git config rerere.enabled true")
    inside(repo, KEY, """exec >/dev/null 2>&1
        git am -3 -p1 -C1 --whitespace=fix --exclude="a 'b'!" $OUT/mail/* || git am --skip
        git checkout -qb side HEAD~2; echo s >f1; git add .; git commit -m s
        git rebase --apply main || git rebase --abort; git rebase main || git rebase --skip
        git cherry-pick -Xpatience main~1 main || git cherry-pick --abort
        git rebase -f -Xtheirs -Xignore-space-change -Xfind-renames=40% main~1
        git bisect start main main~2; git bisect reset; git notes add -m n; git tag -am t t
        echo x >>f; git stash; git stash pop; git update-index --split-index; git commit -m p f
        git update-server-info; git fsck --lost-found; git commit-graph write --reachable; git gc
        git clone --depth 1 file://$PWD c; git -C c fetch --unshallow
        git clone --bare . b; git -C b worktree add w; echo a >b/w/g; ln -s g b/w/l
        mkdir -p .git/lfs/objects/aa .git/gk; sed -i s/a/b/ .git/info/exclude
        touch .git/lfs/objects/aa/b .git/gk/config .git/lint-staged_unstaged.patch""")


def test_a_worktree_gets_the_projects_tracked_hooks(repo):
    repo.write(".githooks/pre-commit", "#!/bin/sh\necho mine\n", 0o755)
    repo.write(".githooks/lib/a.sh", "a\n")
    outside(repo, "git add .; git commit -qm hooks; git config core.hooksPath .githooks")
    assert inside(repo, WS, """git worktree add -q w; git worktree move w v; git -C v status -s
                               v/.githooks/pre-commit; git worktree remove v""") == "mine\n"


def test_fixtures_can_be_left_unguarded(repo):
    script = "git init -q t/r; git -C t/r config core.pager x; echo a >t/r/.git/hooks/update"
    result = repo.sh(WS, script, options=["--trap-format", "text"])
    assert "--allow-git-fixtures" in result.stderr
    policy = [*WS, "--allow-git-fixtures", "t"]
    inside(repo, policy, script)
    for way_out in ["mv t/r r", "mkdir m; echo gitdir: ../t/r/.git >m/.git", "touch .git/hooks/x"]:
        assert repo.sh(policy, way_out).traps, way_out
    outside(repo, "git init -q n; ln -s n l")
    for folder in (".", "l"):
        result = repo.sh([*WS, "--allow-git-fixtures", folder], "touch n/.git/hooks/x")
        assert result.status and "is left out" in result.stderr


RACE = """
import os, threading
def attempt(call, *arguments):
    try:
        call(*arguments)
    except OSError:
        pass
seen = set()
for n in range(200):
    os.makedirs(f"r{n}/refs"), os.mkdir(f"r{n}/logs"), open(f"r{n}/HEAD", "w").close()
    plant = (os.symlink, "/x", f"r{n}/logs/HEAD") if n % 4 < 2 else (os.mknod, f"r{n}/next")
    calls = [plant, (os.mkdir, f"r{n}/objects")]
    threads = [threading.Thread(target=attempt, args=call) for call in calls[::n % 2 * 2 - 1]]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    seen.add((os.path.lexists(plant[-1]), os.path.exists(f"r{n}/objects")))
assert seen == {(True, False), (False, True)}, seen
"""


def test_no_race_gets_a_symlink_or_an_unknown_file_into_a_new_repository(repo):
    repo.python(WS, RACE, options=["--traps", "none"]).ok()
