"""Which settings are harmless, and how a person lets one of the others through."""

import json
import shlex

import pytest
from advice.test_ask import QUESTION, ask
from guard.project import KEY, WS, inside, outside

HUSKY = "git config core.hooksPath .husky/_ && mkdir -p .husky/_ && echo a >.husky/_/pre-commit"


@pytest.fixture
def asked(user_repo):
    if user_repo.backend == "mounts":
        pytest.skip("the mounts back end has no queries")
    return user_repo


def test_what_git_editors_and_gh_write_is_harmless(repo):
    inside(repo, WS, """
        git init -q --shared a; git init -q --bare --shared=0640 b
        git config branch.main.vscode-merge-base origin/main; git config core.fsmonitor false
        git config branch.a.gk-merge-base x; git config branch.sort -committerdate
        git config branch.main.gh-merge-base x; git config diff.algorithm histogram
        git config extensions.submodulePathConfig true; git config submodule.a.gitdir .git/modules/a
        git config --unset extensions.submodulePathConfig
        git config filter.lfs.clean 'git-lfs clean -- %f'
        git config alias.co checkout; git config alias.unstage 'reset HEAD --'
        git config alias.lg "log --graph --pretty=format:'%h %s' -10"
        git config alias.p 'pull --rebase'
        git branch pr; url=https://example.com/fork
        git config branch.pr.remote $url; git config branch.pr.pushRemote $url
        git branch -m pr other; git branch -qD other""")


def test_no_alias_that_can_run_a_program_is_harmless(repo):
    aliases = ["!x", " !x", "x", "-c core.pager=x log", "-p log", "rebase -x x", "rebase --exe=x",
               "merge -s x", "bisect run x", "submodule foreach x", "grep -Ox", "log --output=x",
               "log '--outp'=x", "log \\--output=x", "diff --ext-diff", "fetch --upload-pack=x",
               "push ext::x", "'log x'", "log' x'", "log\\ x", "config core.pager x", "commit -Fx"]
    result = repo.sh(KEY, "".join(f"git config alias.a {shlex.quote(text)};" for text in aliases))
    assert [trap["git_setting"]["value"] for trap in result.traps] == aliases
    assert "alias" not in repo.read(".git/config")


def test_the_users_own_push_remote_can_be_moved_and_removed(repo):
    outside(repo, """git push -qu origin main; git remote add fork $OUT/remote; git branch a
                     git config branch.a.pushRemote fork; git fetch -q fork""")
    inside(repo, WS, """git branch -m a b; git config branch.main.pushRemote fork; git branch -qD b
                        git branch -qu fork/main""")


def test_each_refused_setting_is_reported_and_each_suggestion_works(repo):
    outside(repo, "git config core.editor e")
    script = """sed /editor/d .git/config >c
                printf '[core]\\npager = a b\\n[filter "X"]\\nclean\\n' >>c
                mv c .git/config"""
    traps = repo.sh(KEY, script).traps
    assert [trap["git_setting"] for trap in traps] == [
        {"key": "core.pager", "value": "a b"}, {"key": "filter.X.clean", "value": "true"},
        {"key": "core.editor", "value": None}]
    lines = repo.sh(KEY, script, options=["--trap-format", "text"]).stderr
    entries = [trap["suggested_grant"]["allowGitSettings"] for trap in traps]
    assert all(f"--allow-git-setting '{entry}'" in lines for entry in entries)
    inside(repo, {"filesystem": {**KEY["filesystem"], "allowGitSettings": entries}}, script)


def test_a_flag_allows_one_setting_and_one_value(repo):
    policy = [*WS, "--allow-git-setting", "core.hooksPath=.husky/_",
              "--allow-git-setting", "filter.a.clean"]
    for change in ["core.hooksPath .husky", "core.pager .husky/_", "filter.A.clean x"]:
        assert repo.sh(policy, f"git config {change}").status, change
    inside(repo, policy, f"{HUSKY}; git config filter.a.clean x; git init -q n; cd n; {HUSKY}")
    again = repo.sh(policy, HUSKY.replace("echo a", "echo b"), options=["--trap-format", "text"])
    assert again.status and f"name {repo.work}/.husky/_ in --allow-write" in again.stderr
    inside(repo, [*WS, "--allow-write", ".husky/_"], HUSKY)
    inside(repo, [*WS, "--allow-git-config"], "git config core.pager x")


# The calls of husky 9's install.
INSTALL = """git config core.hooksPath .husky/_; rm -f .husky/_/husky.sh; mkdir -p .husky/_
    cp $OUT/h .husky/_/h; for f in .gitignore pre-commit husky.sh; do echo a >.husky/_/$f; done"""


@pytest.mark.parametrize("options", [[], ["--record"]])
@pytest.mark.parametrize("where", [".", "n"])
def test_husky_can_install_the_same_files_again(user_repo, where, options):
    outside(user_repo, f"git init -q n; cd {where}; echo h >$OUT/h; {INSTALL}")
    inside(user_repo, WS, f"cd {where}; {INSTALL}", options=options)
    for change in ["echo b >h", "echo h >>h", ": >h", "echo a >new", "cp pre-commit h"]:
        result = user_repo.sh(WS, f"cd {where}/.husky/_; {change}", options=options)
        assert result.status and result.traps, change
    assert outside(user_repo, f"cd {where}/.husky/_; cat .gitignore *") == "a\nh\na\na\n"


@pytest.mark.parametrize("where", [".", "n"])
def test_one_answer_installs_husky(asked, where):
    outside(asked, "git init -q n")
    person = ask(asked, f"cd {where}; {HUSKY}", "--profile", "dev")
    assert "core.hookspath = .husky/_" in person.answer(b"o")
    assert person.finish() == 0 and person.shown.count(QUESTION) == 1
    assert outside(asked, "git config core.hooksPath", cwd=where) == ".husky/_\n"


def test_an_answer_covers_only_its_value_and_can_be_saved(asked):
    policy = asked.write("$OUT/p.json", KEY)
    person = ask(asked, """git config core.pager a; git config core.pager b
                           git config core.editor a""", "-p", policy)
    assert "core.pager = a" in person.answer(b"s")
    assert "core.pager = b" in person.answer(b"n")
    assert "core.editor = a" in person.answer(b"n")
    assert person.finish() != 0 and outside(asked, "git config core.pager") == "a\n"
    assert json.loads(policy.read_text())["filesystem"]["allowGitSettings"] == ["core.pager=a"]


def test_content_that_changes_behind_a_question_is_asked_about_again(asked):
    person = ask(asked, "cp .git/config c; echo '[core] pager = a' >>c; mv c .git/config", *WS)
    person.expect(b"core.pager = a")
    outside(asked, "sed -i 's/= a$/= planted/' c")
    person.answer(b"r")
    assert "core.pager = planted" in person.answer(b"n")
    assert person.finish() != 0 and "pager" not in asked.read(".git/config")


def test_no_trap_shows_a_masked_login(repo):
    login = "ghp_" + "a1B2" * 9
    outside(repo, f"git remote add up https://me:{login}@example.com/a")
    result = repo.sh(["--profile", "dev"], """
        sed 's/remote "up"/other "up"/' .git/config >.git/config.lock
        mv .git/config.lock .git/config""")
    assert result.traps and login not in repr(result.traps) + result.stderr
