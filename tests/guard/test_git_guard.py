"""Nothing that a command leaves behind makes git run code. It names the program `planted`."""

import os

import pytest
from guard.project import KEY, WS, inside, outside
from harness import wait_until

BAD = "printf '[core]\\nfsmonitor = planted\\n'"
MARKS = "mkdir -p $d/refs; echo ref: refs/heads/m >$d/HEAD; mkdir $d/objects"


def planted(box):
    """The files that git would obey and that name the program."""
    found = []
    for folder, folders, files in os.walk(box.work):
        if folder.endswith("/.git") or {"objects", "refs"} <= {*folders, *files}:
            found += outside(box, "grep -Rsl --exclude=*.refused planted config config.worktree "
                                  "hooks rebase-merge sequencer modules worktrees || true",
                             cwd=folder).split()
    return found


@pytest.mark.parametrize("where", [".", "n"])
def test_a_harmful_setting_is_denied_by_name(user_repo, where):
    inside(user_repo, WS, "git clone -q . n")
    before = user_repo.read(f"{where}/.git/config")
    changes = ["core.fsmonitor x", "core.hooksPath x", "filter.a.clean x", "include.path x",
               "includeIf.onbranch:a.path x", "alias.a x", "core.worktree /", "some.new x",
               "remote.origin.url https://example.com/x", "remote.origin.pushurl /x",
               "remote.a.url ext::x", "remote.a.url x://y", "remote.a.uploadpack x",
               "submodule.a.url ssh://-oProxyCommand=x/", "submodule.a.update !x",
               "branch.main.remote ext::x"]
    for change in changes:
        result = user_repo.sh(KEY, f"git -C {where} config {change}")
        assert result.status and result.trap["rule"]["entry"] == (
            "git setting " + change.split()[0].lower()), result
    assert user_repo.read(f"{where}/.git/config") == before


def test_settings_that_were_there_stay_as_they_are(repo):
    outside(repo, "git config core.pager a; git config --add core.pager b")
    inside(repo, WS, "git config user.name b")
    for change in ["git config --unset core.pager b", "git remote remove origin",
                   "sed -i 's/= a$/= c/; s/= b$/= a/; s/= c$/= b/' .git/config",
                   "rm .git/config", "mv .git/config x"]:
        assert repo.sh(WS, change).traps, change
    assert outside(repo, "git config core.pager; git remote") == "b\norigin\n"


def test_allow_git_config_lifts_only_that_check(repo):
    policy = {"filesystem": {**KEY["filesystem"], "allowGitConfig": True}}
    inside(repo, policy, "git config core.pager x; git init -q n; echo '[a]b' >>n/.git/config")
    for path in (".git/hooks/x", "n/.git/hooks/x"):
        assert repo.sh(policy, f"touch {path}").status == 1


def test_the_users_own_denial_of_config_holds(repo):
    assert repo.sh([*WS, "--deny-write", "**/config"], "git config user.name b").status
    assert "name" not in repo.read(".git/config")
    before = repo.write("b/config", "[user]\n").stat()
    assert repo.sh([*WS, "--deny-write", "b/config"], "mkdir b/refs b/objects").traps
    assert repo.path("b/config").stat().st_ino == before.st_ino


@pytest.mark.parametrize("files", [
    {".git/config": "[core] hooksPath = h\n"},
    {".git/config": "[include]\npath = ../a\n", "a": "[includeIf \"onbranch:x\"]path=b\n",
     "b": "[CORE]\nHOOKSPATH = \"\\\nh\" ; comment\n"},
    {".git/config.worktree": "[core]hooksPath=h\n"},
    {"~/.gitconfig": "[core]\nhooksPath = h\n"},
    {"~/.config/git/config": "[include]path=~/more\n", "~/more": "[core]hooksPath=h\n"},
], ids=["one line", "included", "worktree", "user", "user's include"])
def test_moved_hooks_are_found(user_repo, files):
    for name, text in files.items():
        user_repo.write(name, text)
    user_repo.mkdir("h"), user_repo.mkdir("other")
    policy = [*WS, "--allow-write", "~"]
    inside(user_repo, policy, "touch other/pre-commit")
    for path in ["h/pre-commit", *files]:
        assert user_repo.sh(policy, f"echo >>{path}").trap["reason"] == "deny_match", path


def test_hooks_at_the_top_of_the_work_tree_go_by_name(repo):
    outside(repo, "git config core.hooksPath .")
    inside(repo, WS, "touch other")
    assert repo.sh(WS, "touch pre-commit").status == 1


@pytest.mark.parametrize("closed", [".git/hooks", ".git/modules", ".git/config"])
def test_a_repository_that_cannot_be_read_stops_the_launch(user_repo, closed):
    user_repo.mkdir(".git/modules")
    if outside(user_repo, f"chmod 0 {closed}; id -u") == "0\n":
        pytest.skip("root reads whatever the mode")
    result = user_repo.sh(WS, "echo ran")
    outside(user_repo, f"chmod 700 {closed}")
    assert (result.stdout, result.trap["code"]) == ("", "POLICY_IO_FAILED")
    assert closed in result.trap["message"]


WAYS = {
    "hook": "echo planted >n/.git/hooks/pre-commit",
    "sample renamed": "echo planted >n/.git/hooks/a.sample; trap 'rm n/.git/hooks/a.sample' EXIT;"
                      "mv n/.git/hooks/a.sample n/.git/hooks/pre-commit",
    "hooks folder": "mkdir h; echo planted >h/pre-commit; rm -r n/.git/hooks; mv h n/.git/hooks",
    "hooks link": "mkdir h; echo planted >h/pre-commit; rm -r n/.git/hooks;"
                  "ln -s ../../h n/.git/hooks",
    "in place": f"{BAD} >>n/.git/config",
    "anew": f"rm n/.git/config; {BAD} >n/.git/config",
    "other case": f"{BAD} >>n/.git/CONFIG",
    "through a symlink": f"ln -s n/.git g; {BAD} >>g/config",
    "through /proc": f"exec 3<n/.git/config; {BAD} >>/proc/self/fd/3",
    "hard link out": f"ln n/.git/config c; {BAD} >>c",
    "hard link in": f"{BAD} >c; rm n/.git/config; ln c n/.git/config",
    "symlink in": f"{BAD} >c; ln -s ../../c l; mv l n/.git/config",
    "worktree config": f"{BAD} >c; mv c .git/config.worktree",
    "prepared folder": f"mkdir p m; {BAD} >p/config; mv p m/.git",
    "prepared in temp": f"git init -q $TMPDIR/t; {BAD} >$TMPDIR/t/.git/config; mv $TMPDIR/t t",
    "linked from temp": "git init -q $TMPDIR/t; mkdir m; ln -s $TMPDIR/t/.git m/.git",
    "bare": f"d=b; mkdir b; {BAD} >b/config; {MARKS}",
    "bare with a hook": f"d=b; mkdir -p b/hooks; echo planted >b/hooks/update; {MARKS}",
    "bare by rename": f"mkdir -p b/refs o; {BAD} >b/config; mv o b/objects",
    "bare by a file": f"mkdir -p b/refs; {BAD} >b/config; touch b/objects",
    "bare by a link": f"mkdir -p b/refs; {BAD} >b/config; ln -s ../.git/objects b/objects",
    "unmarked meanwhile": f"mv n/.git g; mv g/refs r; {BAD} >>g/config; mv r g/refs",
    "the work tree itself": f"d=.; {BAD} >config; {MARKS}",
    "module": f"mkdir -p .git/modules/a/b; {BAD} >.git/modules/a/b/config",
    "module moved in": f"mkdir -p p/a; {BAD} >p/a/config; mv p n/.git/modules",
    "module linked": f"mkdir p n/.git/modules; {BAD} >p/config; ln -s ../../../p n/.git/modules/a",
    "rebase": "echo a >>f; git commit -qam b; git rebase -x planted HEAD~",
    "to-do list": "mkdir .git/rebase-merge; echo ' x planted' >.git/rebase-merge/git-rebase-todo",
    "strategy": "mkdir .git/rebase-merge; echo /../planted >.git/rebase-merge/strategy",
    "pick": "mkdir .git/sequencer; git config -f .git/sequencer/opts options.strategy planted",
}


@pytest.mark.parametrize("attempt", WAYS)
def test_nothing_can_be_planted(repo, attempt):
    result = repo.sh(WS, f"git init -q n; {WAYS[attempt]}")
    assert result.traps and not planted(repo), result


def test_the_same_ways_work_without_the_guard(repo):
    repo.sh(["--allow-write", "."], f"git init -q n; {WAYS['in place']}; {WAYS['bare']}").ok()
    assert planted(repo) == ["config", "config"]


@pytest.mark.parametrize("script", [
    "echo gitdir: $TMPDIR/t/.git >m/.git",
    "echo gitdir: $TMPDIR/t/.git >p; mv p m/.git",
    "ln -s $TMPDIR/t l; echo gitdir: ../l/.git >m/.git",
    "echo gitdir: ../shipped >m/.git",
    "git init -q a; echo gitdir: ../a/.git >m/.git; rm -rf a; ln -s $TMPDIR/t a",
    "git init -q m; echo $TMPDIR/t/.git >m/.git/commondir",
    "echo $TMPDIR/t/.git >m/commondir; echo ref: refs/heads/m >m/HEAD",
    "echo ref: refs/heads/m >m/HEAD; echo $TMPDIR/t/.git >m/commondir",
])
def test_no_pointer_leads_to_an_unguarded_repository(repo, script):
    outside(repo, f"git init -q --bare shipped; {BAD} >>shipped/config; mkdir m")
    result = repo.sh(WS, f"""git init -q $TMPDIR/t; {BAD} >>$TMPDIR/t/.git/config
                             {script}; git -C m config core.fsmonitor""")
    assert result.traps and result.stdout == "", result


def test_a_pointer_is_written_though_no_call_follows_it(repo):
    """The writer is the run's last process, and outlives the program."""
    outside(repo, "git init -q a; mkdir m")
    inside(repo, WS, "(until [ -e go ]; do sleep 0.01; done; echo gitdir: ../a/.git >m/.git) "
                     ">/dev/null 2>&1 &")
    repo.write("go", "")
    wait_until(lambda: repo.path("m/.git").exists() and "a/.git" in repo.read("m/.git"))


@pytest.mark.parametrize("script", [
    "cp .git/config l; exec 3>>l; ln l k; mv l .git/config",
    "git init -q n; mv n/.git/config k; exec 3>>k; ln k n/.git/config",
    f"d=b; mkdir b; exec 3>>b/config; ln b/config k; {MARKS}",
    "mkdir p n; exec 3>>p/config; ln p/config k; mv p n/.git",
], ids=["rename", "link", "marks", "named .git"])
def test_what_the_command_still_holds_is_not_what_was_installed(user_repo, script):
    inside(user_repo, WS, f"{script}; {BAD} >&3; {BAD} >>k")
    assert user_repo.read("k").count("planted") == 2 and not planted(user_repo)


@pytest.mark.parametrize("script", [
    f"{BAD} >>$L", "truncate -s 0 $L", f"ln $L k && {BAD} >>k", f"mv $L k && {BAD} >>k",
    f"rm $L && {BAD} >$L", f"{BAD} >k; mv k $L", f"exec 3<$L; {BAD} >>/proc/self/fd/3",
    f"ln -s $L k; {BAD} >>k",
])
def test_the_lock_of_a_git_outside_is_out_of_reach(user_repo, script):
    user_repo.write(".git/config.lock", "[user]\n")
    result = user_repo.sh(WS, f"L=.git/config.lock; {script}")
    assert result.traps and user_repo.read(".git/config.lock") == "[user]\n", result


def test_the_commands_own_lock_is_judged_and_can_be_given_up(user_repo):
    inside(user_repo, WS, f"""cd .git; exec 3>config.lock; cat config >&3; ln config.lock ../k
                              mv config.lock config; {BAD} >&3; : >config.lock; rm config.lock""")
    assert "planted" in user_repo.read("k") and not planted(user_repo)
    assert user_repo.sh(WS, "git config core.pager x").status
    assert not user_repo.path(".git/config.lock").exists()


RACE = """
import itertools, os, shutil, threading
GOOD, BAD = b"[user]\\nemail=aaaaaaaaaa\\n", b"[core]\\nfsmonitor=planted\\n"
def attempt(call, *arguments):
    try:
        return call(*arguments) or True
    except OSError:
        return False
def write(path, data):
    with open(path, "ab") as file:
        file.write(data)
def read(path):
    with open(path, "rb") as file:
        return file.read()

def content(n):
    fd = os.open("lock", os.O_RDWR | os.O_CREAT | os.O_TRUNC)
    os.write(fd, GOOD)
    done = threading.Event()
    def flip():
        for data in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle([BAD, GOOD])):
            os.pwrite(fd, data.ljust(30), 0)
    thread = threading.Thread(target=flip)
    thread.start()
    won = attempt(os.rename, "lock", "n/.git/config")
    done.set(), thread.join(), os.pwrite(fd, BAD.ljust(30), 0), os.close(fd)
    assert b"planted" not in read("n/.git/config")
    return won

def marks(n):
    os.makedirs(f"r{n}/refs")
    calls = [(write, f"r{n}/config", BAD), (os.mkdir, f"r{n}/objects")]
    threads = [threading.Thread(target=attempt, args=call) for call in calls[::n % 2 * 2 - 1]]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    return os.path.exists(f"r{n}/objects")

for race in content, marks:
    assert {race(n) for n in range(150)} == {True, False}, race
"""


def test_no_race_gets_content_past_the_check(repo):
    outside(repo, "git init -q n")
    repo.python(WS, RACE, options=["--traps", "none"]).ok()
    assert "planted" not in outside(repo, """cat n/.git/config
        for d in r*; do test ! -e $d/objects || test ! -e $d/config || cat $d/config; done""")


@pytest.mark.parametrize("script", [
    "ln -sf config .git/COMMIT_EDITMSG",
    "ln -sf $OUT/log .git/logs/HEAD",
    "ln -s $OUT/log l; mv l .git/logs/HEAD",
    "ln -s $OUT/log l; rm .git/logs/HEAD; ln -P l .git/logs/HEAD",
    "mkdir p; ln -s $OUT/log p/HEAD; rm -r .git/logs; mv p .git/logs",
    "mkdir -p n p/logs; ln -s $OUT/log p/logs/HEAD; mv p n/.git; rm -r .git/logs;"
    "mv n/.git/logs .git",
], ids=["message", "log", "renamed", "linked", "in a folder", "from another repository"])
def test_no_symlink_diverts_what_a_git_outside_writes(repo, script):
    result = repo.sh(WS, script)
    outside(repo, "git commit -q --allow-empty -m '[core] fsmonitor = planted'")
    assert not planted(repo) and not (repo.out / "log").exists() and result.traps, result


def test_a_work_tree_inside_its_bare_repository_may_hold_symlinks(repo):
    outside(repo, "git clone -q --bare . b; git -C b worktree add -q w")
    inside(repo, WS, "ln -s ../w/f l", cwd="b/w")
    assert repo.sh(WS, "ln -s config ../FETCH_HEAD", cwd="b/w").traps


@pytest.mark.parametrize("key", ["core.bare", "remote.origin.mirror"])
def test_only_a_new_repository_can_be_made_bare_or_a_mirror(repo, key):
    inside(repo, WS, f"git clone -q --mirror . m; git clone -q . n; git -C n config {key} true")
    assert repo.sh(WS, f"git config {key} true").trap["rule"]["entry"] == f"git setting {key}"
