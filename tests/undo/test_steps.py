"""Short forms are recorded in steps, which can be undone while the run goes on."""

import json
import os
import re
import shlex
import signal

import pytest

from advice.terminal import Terminal
from harness import wait_until
from undo.live import Live
from undo.steps import assert_refuses, assert_undoes, conflicts, listed, on_terminal, outside
from undo.trees import picture


def test_each_command_and_each_burst_is_a_step(project):
    live, pictures = Live(project), []
    for do, script in [(live.command, "rm -rf src"), (live.own, "echo new >f"),
                       (live.command, "echo 2 >>a; timeout 60 mv b docs"),
                       (live.own, "echo 3 >a")]:
        pictures.append(picture(project.work))
        do(script)
    assert [(step["command"], step.get("lastPath")) for step in live.steps()] == [
        (["rm -rf src"], None), (["bash"], f"{project.work}/f"),
        (["echo 2 >>a; timeout 60 mv b docs"], None), (["bash"], f"{project.work}/a")]
    shown = on_terminal(project, "changes").decode()
    assert "ended  rm -rf src\r\n" in shown and "bash  (wrote f)" in shown
    assert "removed  src/c" in shown and "conflict" not in shown
    while pictures:
        assert_undoes(project, pictures.pop())
    before = picture(project.work)
    live.command("rm -r src a")
    assert_undoes(project, before)
    live.close().ok()


def test_a_path_goes_back_one_step_at_a_time(project):
    live, versions, kept = Live(project), [], project.read("src/deep/d")
    live.command("rm -rf src")
    for turn in range(3):
        versions.append(project.read("a"))
        live.command(f"echo {turn} >>a; echo {turn} >f{turn}")
    project.cli("undo", "--", "src").ok()
    assert project.read("src/deep/d") == kept
    while versions:
        project.cli("undo", "--", "a").ok()
        assert project.read("a") == versions.pop()
    assert "No step has left a change" in on_terminal(project, "undo", "--", "a").decode()
    assert listed(project, project.cli("undo").ok().json) == [("created", "f2")]


def test_a_chosen_step_and_all_since_a_time(project):
    live, first = Live(project), picture(project.work)
    live.command("echo 1 >>a")
    second = picture(project.work)
    for script in ("rm b", "echo 2 >>a", "mkdir d"):
        live.command(script)
    ids = [step["id"] for step in live.steps()]
    assert list(conflicts(project, assert_refuses(project, ids[0]))) == ["a"]
    assert listed(project, project.cli("undo", ids[1]).ok().json) == [("removed", "b")]
    project.cli("undo", "--since", ids[1]).ok()
    assert picture(project.work / "a") == {k: v for k, v in second.items() if k.endswith("/a")}
    for bad in ("soon", "2999-01-01", "25:00", "99999999999999999999d", ""):
        assert assert_refuses(project, "--since", bad).status == 2
    for time in ("1h", "2020-01-01 10:00", "2020-01-01"):
        assert listed(project, project.cli("changes", "--since", time).json) == [("changed", "a")]
    project.cli("undo", "--since", "10m").ok()
    assert project.read("a").endswith("a 29\n") and set(picture(project.work)) == set(first)


def test_a_command_given_to_dev_is_one_step(project):
    before = picture(project.work)
    project.cli("dev", "--", "sh", "-c", "rm a; sleep .5; timeout 60 rm b; echo >c").ok()
    assert len(assert_undoes(project, before)["runs"]) == 1


def test_the_jobs_of_a_shell_on_a_terminal_are_steps(project):
    shell = Terminal(project, project.landstrip, "dev", "--", "bash", "--norc")
    shell.type(b"rm -r src; cp a c; landstrip=1; echo ready$landstrip; cat >typed\r")
    shell.expect(b"ready1")
    wait_until(lambda: project.cli("runs").json["runs"][0]["command"] == ["cat"])
    shell.type(b"\x04exit\r")
    shell.finish()
    assert [run["command"] for run in project.cli("changes").json["runs"]] == [
        ["cat"], ["cp", "a", "c"], ["rm", "-r", "src"]]


def test_undo_inside_says_where_to_type_it(project):
    result = project.cli("dev", "--", "sh", "-c", 'rm a; "$0" undo', project.landstrip)
    assert result.status and "use another terminal" in result.stdout + result.stderr
    assert not project.path("a").exists()


def test_a_descriptor_that_outlasts_its_step_loses_nothing(project):
    live = Live(project)
    live.own("exec 3>log; echo 1 >&3")
    assert "still has it open" in conflicts(project, assert_refuses(project))["log"]
    live.command("echo 2 >&3")
    live.own("exec 3>&-")
    assert "log" in conflicts(project, assert_refuses(project))
    assert project.read("log") == "1\n2\n"


def test_a_background_job_keeps_its_work_apart(project):
    outside(project, "mkfifo go")
    live = Live(project)
    live.own("setsid sh -c 'echo 1 >job; read x <go; echo 2 >>job; echo 2 >>a' &")
    wait_until(project.path("job").exists)
    live.command("rm b; echo 1 >>a")
    live.steps(running=1)
    outside(project, "echo >go")
    live.steps()
    assert list(conflicts(project, assert_refuses(project))) == ["a"]
    project.cli("undo", "--", "b").ok()
    assert project.read("job") == "1\n2\n" and project.read("a").endswith("1\n2\n")
    project.cli("undo", "--since", "1h").ok()
    assert project.read("a").endswith("a 29\n") and not project.path("job").exists()


def test_a_server_that_a_command_leaves_does_not_hold_its_step(project):
    live, before = Live(project), picture(project.work)
    live.command("rm -r src; sleep 600 >/dev/null 2>&1 & echo $! >$TMPDIR/pid")
    assert_undoes(project, before)
    live.own("kill $(cat $TMPDIR/pid)")


def test_an_agents_own_state_is_no_step(project):
    outside(project, "git init -q; git add .; touch -d 2020-01-01 a")
    live = Live(project)
    live.command("rm b")
    live.command("echo >~/history; echo >$TMPDIR/t; mkdir -p ~/.cache/x src; git status >/dev/null")
    live.command("rm $TMPDIR/t; rm -f missing")
    assert [step["command"] for step in live.steps()] == [["rm b"]]
    project.cli("undo").ok()
    live.own("test -e ~/history -a -e b")


def test_a_change_to_the_index_alone_is_a_step(project):
    outside(project, "git init -q; git add .")
    live, staged = Live(project), outside(project, "git ls-files")
    for script in ("git rm -q --cached a", "rm .git/index"):
        live.command(script)
        project.cli("undo").ok()
        assert outside(project, "git ls-files") == staged


def losses(result):
    return dict(re.findall(r"removed ([^,]+),.* this can: landstrip (.*)", result.stderr))


@pytest.mark.parametrize("top", [".", "tree"])
def test_the_end_names_what_git_cannot_bring_back(project, top):
    outside(project, "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm 1\n"
                     "git worktree add -q tree")
    project.work /= top
    outside(project, "echo edit >>b; mkdir notes node_modules; echo 1 | tee notes/1 notes/2 "
                     "node_modules/m moved")
    live = Live(project)
    for script in ("rm notes/1", "rm -r a b src notes node_modules", "git rm -qr docs",
                   "mv moved kept; echo >own", "rm own"):
        live.command(script)
    named = losses(live.close().ok())
    assert sorted(named) == ["b", "notes"]
    for command in named.values():
        project.cli(*command.split()).ok()
    assert project.read("b").endswith("edit\n") and project.read("notes/1") == "1\n"


def test_a_removed_repository_brings_nothing_back(project):
    outside(project, "cd src; git init -q; git add .")
    assert list(losses(project.cli("dev", "--", "rm", "-rf", "src").ok())) == ["src"]


def test_steps_outlast_a_killed_supervisor(project):
    live, before = Live(project), picture(project.work)
    live.command("rm -r src")
    live.own("setsid sh -c 'rm a; echo $$ >pid; exec sleep 600' >/dev/null 2>&1 &")
    wait_until(lambda: project.path("pid").exists() and project.read("pid"))
    live.own("echo $PPID >supervisor")
    live.steps(running=1)
    for name in ("supervisor", "pid"):
        os.kill(int(project.read(name)), signal.SIGKILL)
    live.close()
    project.cli("undo", "--since", "1h").ok()
    assert set(picture(project.work)) == set(before)


@pytest.mark.parametrize("opened", [".", "~/.codex", "~/.codex/auth.json"])
def test_an_agents_login_is_never_undone(project, opened):
    project.write("~/.codex/auth.json", "spent")
    project.hand_over()
    project.cli("dev", "--profile", "codex", "--allow-write", project.path(opened),
                "--", "sh", "-c", f"echo renewed >{project.home}/.codex/auth.json; rm a").ok()
    assert listed(project, project.cli("undo").ok().json) == [("removed", "a")]
    assert project.read("~/.codex/auth.json") == "renewed\n"


TYPED = "rm -f 'b' \"c\""
WRAPPED = [
    f"source /x/snapshot.sh 2>/dev/null || true && eval {shlex.quote(TYPED)} < /dev/null "
    "&& pwd -P >| $TMPDIR/cwd",
    "_bgpids_file=$TMPDIR/pids\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n"
    f"{TYPED}\n)\n__code=$?\nexit $__code"]
SECRETS = ["API_TOKEN=hunter2abc", "--password hunter2abc", "--password 'x hunter2abc'",
           "--token=hunter2abc", "-u me:hunter2abc", "https://me:hunter2abc@example.com/",
           "-H 'Authorization: Bearer hunter2abc'", "-H 'X-Api-Key: hunter2abc'",
           "ghp_" + "hunter2abc" * 4, "mysql -u me -phunter2abc db", "mysql -p'x hunter2abc'",
           "sshpass -p hunter2abc", "docker login -u me -p hunter2abc", "redis-cli -a hunter2abc",
           "-ume:hunter2abc", "--user=me:hunter2abc", "openssl rsa -passin pass:hunter2abc",
           "configure set aws_secret_access_key hunter2abc", "gh secret set X --body hunter2abc",
           "config set //example.com/:_authToken hunter2abc", "--from-literal=password=hunter2abc",
           "psql -c \"ALTER USER me PASSWORD 'hunter2abc'\"", "<<END\nhunter2abc\nEND\n:",
           "'echo hunter2abc | docker login --password-stdin'"]


def test_a_step_has_the_command_that_a_person_would_know(project):
    live = Live(project)
    for script in WRAPPED:
        live.own(f"echo >b; setsid -w bash -c -l {shlex.quote(script)}")
    assert [step["command"] for step in live.steps()][1::2] == [[TYPED]] * len(WRAPPED)


@pytest.mark.parametrize("as_script", [True, False])
def test_no_secret_of_a_command_is_shown_or_stored(project, as_script):
    live = Live(project)
    project.write("tool", "#!/bin/sh\necho >>a\n", mode=0o755)
    for words in SECRETS:
        live.command(f"./tool {words}; :") if as_script else live.own(f"setsid -w ./tool {words}")
    steps = live.steps()
    assert len(steps) == len(SECRETS) and all("./tool" in str(step) for step in steps)
    assert not re.findall(".{30}hunter2", json.dumps(steps))
    assert not outside(project, "grep -rl hunter2 ~/.local/state/landstrip || :")


def test_a_command_without_secrets_is_shown_whole(project):
    live, script = Live(project), "true mysql && mkdir -p keys/token; set -e; rm -f key.pem b"
    live.command(script)
    assert live.steps()[0]["command"] == [script]
