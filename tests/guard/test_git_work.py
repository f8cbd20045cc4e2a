"""What people do with git works under the guard, and leaves what it would leave outside."""

import pytest
from behaviour.test_jobs import rust_toolchain
from guard.project import KEY, ONLY, SETTINGS, WS, inside, outside
from harness import need


def test_upstreams_are_recorded(user_repo):
    outside(user_repo, "git -C $OUT/remote branch other; git fetch -q origin")
    inside(user_repo, [*WS, "--allow-write", user_repo.out], """
        git push -qu origin main; git switch -q other; git branch -m renamed""")
    assert outside(user_repo, "git rev-parse --abbrev-ref main@{u} renamed@{u}").split() == [
        "origin/main", "origin/other"]


@pytest.mark.parametrize("policy", [WS, KEY], ids=["mode", "key"])
def test_harmless_settings_are_changed(user_repo, policy):
    inside(user_repo, policy, """
        git remote add a https://example.com/a; git remote add b git@example.com:b
        git remote remove b; git config user.name 'B "b" #c'; git sparse-checkout set d""")
    assert outside(user_repo, "git remote; git config user.name; git sparse-checkout list") == (
        'a\norigin\nB "b" #c\nd\n')
    assert not list(user_repo.work.glob(".git/.landstrip*"))


def test_worktrees_come_and_go(user_repo):
    outside(user_repo, "git worktree add -q old")
    inside(user_repo, WS, """
        git worktree add -q w; git -C w commit -q --allow-empty -m in-w; git worktree move w v
        git -C v sparse-checkout set d; git worktree add -q gone; git worktree remove gone
        git worktree remove old
        git clone -q . n; git -C n worktree add -q ../beside; git -C beside status -s""")
    assert outside(user_repo, "git -C v log -1 --format=%s; ls .git/worktrees") == "in-w\nw\n"


def test_submodules_are_fetched(user_repo):
    outside(user_repo, """
        git clone -q . $OUT/mid; git -C $OUT/mid submodule -q add $OUT/remote inner
        git -C $OUT/mid commit -qm inner; git submodule -q add $OUT/mid libs/sub
        git commit -qm sub; git clone -q . $OUT/fresh""")
    inside(user_repo, WS, """
        git submodule -q update --init --recursive; git submodule -q add $OUT/remote more
        git worktree add -q w; git -C w submodule -q update --init
        git clone -q --recurse-submodules . n; rm -rf n""", cwd="$OUT/fresh")
    assert outside(user_repo, "cat libs/sub/inner/f w/libs/sub/f; git -C more status -s",
                   cwd="$OUT/fresh") == "a\na\n"


def test_repositories_are_made_copied_and_removed(user_repo):
    inside(user_repo, WS, """
        git init -q a; git init -q a; git init -q --bare b; git clone -q . c; git init -q
        git clone -q --mirror . d; git clone -q --depth 1 --no-local . e; git -C c push -q ../b main
        git init -q --separate-git-dir apart g; git -C g status -s
        cp -a c h; cp -r b i; mv h j; git clone -q . $TMPDIR/k; mv $TMPDIR/k k
        for r in c j k; do git -C $r config remote.origin.url; done >/dev/null
        cmp c/.git/config j/.git/config; cmp b/config i/config; git -C a config core.filemode
        test -z "$(git -C a config core.symlinks)"; rm -rf a b c d e g apart i j k""")
    assert outside(user_repo, "ls") == "f\n"


def test_rsync_and_tar_copy_a_repository(repo):
    need("rsync")
    inside(repo, WS, """git clone -q . c; rsync -a c/ r/; mkdir t; tar c -C c . | tar x -C t
                        cmp c/.git/config r/.git/config; cmp c/.git/config t/.git/config""")


def test_repositories_among_own_temp_files_work_and_are_guarded(user_repo):
    user_repo.write("~/t/hooks/post-merge", "#!/bin/sh\n", 0o755)
    user_repo.write("~/.gitconfig", SETTINGS + "[init]\ntemplateDir = ~/t\n")
    policy = {"filesystem": {**KEY["filesystem"], "allowOwnTempFiles": True}}
    start = "d=$(mktemp -d -p /tmp); git clone -q . $d/a; cd $d/a;"
    inside(user_repo, policy, f"{start} git worktree add -q ../b; git -C ../b status; rm -rf $d")
    result = user_repo.sh(policy, f"{start} git config core.pager x; rm -rf $d")
    assert result.trap["rule"]["entry"] == "git setting core.pager"


def test_the_users_templates_are_copied(repo):
    repo.write("~/t/hooks/post-commit", "#!/bin/sh\necho mine\n", 0o755)
    repo.write("~/t/config", "[alias]\ns = status\n")
    repo.write("~/.gitconfig", SETTINGS + "[init]\ntemplateDir = ~/t\n")
    inside(repo, WS, "git init -q a; git init -q --bare b; git clone -q . c; rm -rf c")
    assert outside(repo, "a/.git/hooks/post-commit; b/hooks/post-commit; git -C a config alias.s"
                   ) == "mine\nmine\nstatus\n"
    result = repo.sh(WS, "rm a/.git/hooks/post-commit; echo other >a/.git/hooks/post-commit")
    assert result.traps and not repo.path("a/.git/hooks/post-commit").exists()


def test_history_is_rewritten(repo):
    inside(repo, WS, """
        for n in 1 2 3; do echo $n >$n; git add $n; git commit -qm $n; done; git branch all
        GIT_SEQUENCE_EDITOR='sed -i 1d' git rebase -q -i -s ort HEAD~3
        git reset -q --hard HEAD~2; git cherry-pick all~1 all >/dev/null; git gc -q""")
    assert outside(repo, "git log --format=%s").split() == ["3", "2", "first"]


def test_gits_names_mean_nothing_elsewhere(repo):
    inside(repo, WS, """
        mkdir -p s/hooks s/modules/a s/objects t; : >t/.git; ln -s ../s t/hooks
        for f in HEAD config s/HEAD s/config s/hooks/pre-commit s/modules/a/config; do
            echo '[core] fsmonitor = x' >$f; echo more >>$f; ln $f $f.link; mv $f.link $f.moved
        done
        git branch hooks/config; git tag HEAD.x; mv s u""")


def test_the_private_temp_folder_is_free(repo):
    assert inside(repo, WS, """
        cd $TMPDIR; git init -q t; cd t; git config alias.x '!echo alias'; git x
        printf '#!/bin/sh\\necho hook\\n' >.git/hooks/h; sh .git/hooks/h""") == "alias\nhook\n"


@pytest.mark.parametrize("policy", [WS, ONLY, KEY], ids=["write", "only", "key"])
def test_git_works_in_a_subfolder(user_repo, policy):
    user_repo.mkdir("a/b")
    inside(user_repo, policy, "echo a >g; git add g; git commit -qm below; git config user.name b",
           cwd="a/b")
    assert outside(user_repo, "git log -1 --format=%s") == "below\n"
    for path in ("../../.git/hooks/x", "../../f", "../../.git/config"):
        assert user_repo.sh(policy, f"echo a >>{path}", cwd="a/b").trap["operation"] == "write"


def test_a_policy_that_cannot_write_here_gets_no_repository(repo):
    repo.mkdir("a")
    assert repo.sh({"filesystem": {"guardGit": True}}, "touch ../.git/x", cwd="a").status == 1


def test_workspace_only_reads_the_users_settings(user_repo):
    user_repo.write("~/.gitconfig", "[include]path=more"), user_repo.write("~/more", SETTINGS)
    user_repo.write("~/.config/git/ignore", "ignored\n"), user_repo.write("ignored")
    result = user_repo.sh(ONLY, "git status -s && git config user.name").ok()
    assert (result.stdout, result.stderr) == ("a\n", "")


@pytest.mark.parametrize("settings, flags, why", [
    ("[http]extraHeader=Authorization: s3cret", [], "seems to hold a secret"),
    ('[url "https://me:s3cret@example.com/"]insteadOf=x', [], "seems to hold a secret"),
    ("#s3cret", ["--deny-read", "~/.gitconfig"], "the policy hides"),
])
def test_workspace_only_says_why_it_hides_the_users_settings(repo, settings, flags, why):
    path = repo.write("~/.gitconfig", settings)
    result = repo.sh([*ONLY, *flags], "cat ~/.gitconfig")
    assert result.stdout == "" and f"cannot read {path}, which {why}" in result.stderr
    repo.sh([*ONLY, *flags], "git status", env={"GIT_CONFIG_GLOBAL": "/dev/null"}).ok()
    repo.sh([*ONLY, *flags, "--allow-read", "~/.gitconfig"], "git status").ok()


def test_cargo_starts_a_repository(box):
    tools = rust_toolchain(box)
    inside(box, WS, f"{tools}/cargo new -q --vcs git n; git -C n status -s; rm -rf n")


def test_npm_installs_from_git(repo):
    npm = need("npm")
    repo.write("package.json", '{"name": "p", "version": "1.0.0"}')
    outside(repo, "git add .; git commit -qm package; mkdir $OUT/app")
    repo.write("$OUT/app/package.json", "{}")
    inside(repo, WS, f"{npm} i --cache .npm --no-audit --no-update-notifier git+file://$WORK",
           cwd="$OUT/app")
    assert repo.read("$OUT/app/node_modules/p/f") == "a\n"
