"""The user's own edits are conflicts, whenever they are made."""

import os
import signal
import subprocess
import time

import pytest

from undo.steps import HERE, assert_refuses, assert_undoes, conflicts, outside, record, runs_of
from undo.trees import picture


def meanwhile(box, first, mine, then=":"):
    """Runs `mine` outside, in the middle of a recorded run."""
    process = box.start(HERE, "sh", "-ec", f"{first}; echo; read _ || :; {then}",
                        options=["--record"], stdin=subprocess.PIPE)
    assert process.stdout.readline()
    outside(box, mine)
    box.finish(process).ok()


@pytest.mark.parametrize("first, mine, then, path", [
    ("echo 1 >>a", "echo mine >>a", ":", "a"),
    ("echo 1 >>a", "echo mine >>a", "echo 2 >>a", "a"),
    ("echo 1 >>a", "sed -i 1imine a", ":", "a"),
    ("echo 1 >>a", "sed -i 1imine a", "sed -i 1d a", "a"),
    ("sed -i 1d a", "echo mine >>a", "mv a z", "z"),
    ("exec 3>>a 4>>/dev/fd/3; exec 3>&- 4>&-; sleep 0.1", "echo mine >>a", ":", "a"),
    ("exec 3>>a 4>>a; mv a src; exec 3>&- 4>&-; sleep 0.1", "echo mine >>src/a", ":", "src/a"),
    ("rm a", "echo mine >a", ":", "a"),
    ("echo 1 >new", "echo mine >>new", "chmod +x new", "new"),
    ("echo 1 >new", "echo mine >>new", "rm new", "new"),
    ("mkdir n", "echo mine >n/f", ":", "n/f"),
    ("mkdir n", "mkdir n/m; echo mine >n/m/f", "mv n o", "o/m/f"),
    ("mkdir n", "mv b n", ":", "n/b"),
    ("mkdir n", "echo mine >n/f", "rm -r n", "n/f")])
def test_an_edit_during_the_run(project, first, mine, then, path):
    meanwhile(project, first, mine, then)
    assert path in conflicts(project, assert_refuses(project))


def test_an_edit_by_another_name_of_a_file_that_the_run_removed(project):
    first = "echo 1 >>a; rm a"
    outside(project, "ln a $OUT/other")
    before = picture(project.work)
    record(project, first)
    assert_undoes(project, before)
    meanwhile(project, f"{first}; sleep 0.05", "echo mine >>$OUT/other")
    assert "a" in conflicts(project, assert_refuses(project))


@pytest.mark.parametrize("then", ["echo 2 >a", "rm a", "echo 2 >t; mv t a"])
def test_the_version_that_the_run_then_destroys_is_kept(project, then):
    meanwhile(project, "echo 1 >>a", "echo mine >a", then)
    kept = conflicts(project, assert_refuses(project))["a"].rpartition(" ")[2]
    assert project.read(kept) == "mine\n"


@pytest.mark.parametrize("first, mine, then", [
    (":", "echo mine >>a", "echo 1 >>a"), ("echo 1 >>b", "echo mine >>a", ":"),
    ("echo 1 >>b; mv src lib", "echo mine >>a; cat b lib/c", "echo 2 >>b")])
def test_an_edit_that_undo_leaves_alone_is_no_conflict(project, first, mine, then):
    meanwhile(project, first, mine, then)
    project.cli("undo").ok()
    assert project.read("a").endswith("a 29\nmine\n") and project.read("b").endswith("b 29\n")


@pytest.mark.parametrize("script", [
    "exec 3>>a; sleep 0.1; echo 1 >&3; sleep 0.1; echo 2 >&3",
    "exec 3>>a 4>>a; exec 3>&-; sleep 0.1; echo 2 >&4",
    "exec 3>>a; (sleep 0.1; echo 1 >&3) & exec 3>&-; wait",
    "exec 3>n; mv n m; ln m l; rm m; sleep 0.1; echo 1 >&3",
    "exec 3>$TMPDIR/q; mv $TMPDIR/q q; sleep 0.1; echo 1 >&3",
    "umask 444; exec 3>n; chmod 644 n; exec 4>>n; exec 3>&-; sleep 0.1; exec 4>&-",
    "for i in $(seq 200); do echo $i >>a & done; wait",
    "mkdir -p $TMPDIR/d/e; : >$TMPDIR/d/e/f; mv $TMPDIR/d .; echo 1 >>d/e/f",
    "exec 3>>a; truncate -s 1 a; python3 -c 'import os; os.truncate(\"a\", 0)'; sleep 0.1; "
    "echo 1 >&3"])
def test_the_commands_own_late_writes_are_no_conflict(project, script):
    before = picture(project.work)
    record(project, script, policy=["--profile", "dev"]).ok()
    assert_undoes(project, before)


def test_an_edit_during_a_run_that_is_killed_later(project):
    process = project.start(HERE, "sh", "-c", "echo 1 >>a; mkdir n; sleep 0.1; echo $PPID; read _",
                            options=["--record"], stdin=subprocess.PIPE)
    supervisor = int(process.stdout.readline())
    outside(project, "echo mine >>a; echo mine >n/f")
    os.kill(supervisor, signal.SIGKILL)
    project.finish(process)
    assert sorted(conflicts(project, assert_refuses(project))) == ["a", "n/f"]


@pytest.mark.parametrize("first, mine, then, path", [
    ("echo 1 >new", "echo mine >>new", "rm new", "new"),
    ("mkdir n", "echo mine >n/f", "rm -r n", "n/f")])
def test_an_edit_between_runs_that_the_next_removes(project, first, mine, then, path):
    record(project, first, "--tag", "t").ok()
    outside(project, mine)
    record(project, then, "--tag", "t").ok()
    assert list(conflicts(project, assert_refuses(project, "--tag", "t"))) == [path]


@pytest.mark.parametrize("script, later, path", [
    ("mv src/c pl", "sed -i 1d pl", "pl"), ("mv src/c b", "sed -i 1d b", "b"),
    ("mkdir n; mv src/c x; mv x n/pl", "sed -i 1d n/pl", "n/pl"),
    ("mv src lib", "cp -r lib x; rm -r lib; mv x lib", "lib/c")])
def test_force_keeps_what_has_replaced_a_moved_file(project, script, later, path):
    record(project, f"{script}; echo 1 >>a; : >new").ok()
    outside(project, later)
    assert path in conflicts(project, project.cli("undo", "--force").ok())
    assert project.read(path).endswith("src/c 29\n")
    assert project.read("a").endswith("a 29\n") and not project.path("new").exists()


def test_a_later_file_with_the_number_of_a_removed_one_is_another_file(project):
    number = project.path("a").stat().st_ino
    record(project, "chmod 600 a; mkdir n").ok()
    outside(project, "rm a; for i in $(seq 300); do echo mine >n/$i; done")
    if number not in [path.stat().st_ino for path in project.path("n").iterdir()]:
        pytest.skip("the file system has not used the inode's number again")
    project.cli("undo", "--force").ok()
    assert not project.path("a").exists()


def test_a_daemon_of_an_earlier_run_is_in_nobodys_way(project):
    first = project.start(HERE, "sh", "-c", "echo 1 >>a; sleep 0.3; echo; read _",
                          options=["--record"], stdin=subprocess.PIPE)
    first.stdout.readline()
    before = picture(project.work)
    record(project, "echo 2 >>a").ok()
    assert_undoes(project, before)
    project.finish(first)
    project.cli("undo").ok()
    assert project.read("a").endswith("a 29\n")


def test_an_edit_while_a_daemon_lives(project):
    os.mkfifo(project.path("$OUT/end"))
    record(project, "echo 1 >>a; cat <$OUT/end >/dev/null 2>&1 &", stdout=subprocess.DEVNULL,
           stderr=subprocess.DEVNULL).ok()
    outside(project, "echo mine >>a; : >$OUT/end")
    while project.cli("runs").json["runs"][0]["state"] == "running":
        time.sleep(0.01)
    assert list(conflicts(project, assert_refuses(project))) == ["a"]


def stop_once_begun(box, process):
    """Stops an undo soon after it has looked at the disk."""
    while len(runs_of(box)) < 2:
        assert process.poll() is None
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


@pytest.mark.parametrize("script, path", [("echo 1 >>a", "a"), ("sed -i 1d a", "a"), ("rm a", "a"),
                                          (": >new", "new"), ("mkdir n", "n/f")])
def test_an_edit_while_undo_is_running(project, script, path):
    # The deepest names go first, so these keep the undo busy before it comes to the path.
    record(project, f"{script}; mkdir -p x/y/z; cd x/y/z; seq 4000 | xargs touch").ok()
    process = project.spawn(project.landstrip, "undo", stdout=open(project.out / "json", "w"))
    stop_once_begun(project, process)
    if not project.path("x/y/z").exists():
        pytest.skip("the undo was over before it could be stopped")
    with open(project.path(path), "a") as file:
        file.write("mine\n")
    project.hand_over()
    process.send_signal(signal.SIGCONT)
    assert project.finish(process).status == 1
    assert "while undo was running" in project.read("$OUT/json")
    assert project.read(path).endswith("mine\n") and not project.path("x").exists()
    assert conflicts(project, assert_refuses(project))
    project.cli("undo", "--force").ok()
    assert project.read("a").endswith("a 29\n") and not list(project.work.glob("[.n]*"))
