"""Recording, showing and undoing, as a person uses them."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PYTHON
from undo.steps import HERE, STORE, assert_undoes, listed, on_terminal, outside, record
from undo.trees import differences, picture


def test_changes_are_listed_undone_and_redone(project):
    before = picture(project.work)
    record(project, "rm a; echo x >>b; mv src lib; sed -i 1d docs/e; mkdir n; : >n/f; "
                    ": <>lib/c; : >$TMPDIR/t; : >$OUT/no; exit 3")
    after = picture(project.work)
    record(project, "rm a; exit 3", cwd=project.out, policy=[])
    shown = project.cli("changes").ok().json
    assert listed(project, shown) == [("removed", "a"), ("changed", "b"), ("changed", "docs/e"),
                                      ("moved", "lib"), ("created", "n"), ("created", "n/f")]
    assert shown["runs"][0]["denials"] == [{"operation": "write", "target": f"{project.out}/no"}]
    assert [run["status"] for run in project.cli("runs", cwd=project.out).json["runs"]] == [3]
    assert_undoes(project, after, assert_undoes(project, before)["undo"])


def test_runs_are_undone_one_by_one_or_by_tag(project):
    pictures, scripts = [], ["echo 1 >>a; mkdir n; : >n/f; mv src s", "echo 2 >>a; rm -r n s",
                             "echo 3 >a; mkdir s"]
    for way in ("one by one", "by tag"):
        for script in scripts:
            pictures.append(picture(project.work))
            record(project, script, "--tag", way).ok()
        while way == "one by one" and pictures:
            assert_undoes(project, pictures.pop())
    assert len(assert_undoes(project, pictures[0], "--tag", "by tag")["runs"]) == 3
    assert project.cli("undo", "--tag", "by tag").ok().json["undo"] is None


def test_only_the_named_paths_are_undone(project):
    before = picture(project.work)
    record(project, "rm -r src a").ok()
    project.cli("undo", "--", "src/deep/d").ok()
    assert project.read("src/deep/d").startswith("src/deep/d 0")
    assert listed(project, project.cli("changes").json) == [("removed", "a"), ("removed", "src/c")]
    assert_undoes(project, before)


@pytest.mark.parametrize("ending", ["true", "kill"])
@pytest.mark.parametrize("later, path", [("echo mine >>a", "a"), ("echo mine >b", "b"),
                                         ("echo mine >n/new", "n/new"), ("rm a", "a")])
def test_a_later_change_is_a_conflict(project, ending, later, path):
    process = project.start(HERE, "sh", "-c", "echo x >a; rm b; mkdir n; echo $PPID; read _",
                            options=["--record"], stdin=subprocess.PIPE)
    supervisor = int(process.stdout.readline())
    assert "still running" in project.cli("undo").stderr
    if ending == "kill":
        os.kill(supervisor, signal.SIGKILL)
    project.finish(process)
    project.bare("sh", "-c", later).ok()
    mine = picture(project.work)
    refused = project.cli("undo")
    assert refused.status == 1 and not differences(mine, picture(project.work))
    assert [each["path"] for each in refused.json["conflicts"]] == [str(project.path(path))]
    forced = project.cli("undo", "--force").ok().json
    assert project.read("a").startswith("a 0") and not project.path("n").exists()
    assert_undoes(project, mine, forced["undo"])


def test_an_edit_between_the_runs_of_a_tag_is_a_conflict(project):
    record(project, "echo 1 >>a", "--tag", "t").ok()
    project.bare("sh", "-c", "echo mine >>a").ok()
    record(project, "echo 2 >>a", "--tag", "t").ok()
    assert project.cli("undo", "--tag", "t").json["conflicts"][0]["reason"].endswith("the runs")


def test_runs_at_the_same_time_conflict_only_where_they_meet(project):
    first = project.start(HERE, "sh", "-c", "echo 1 >>a; rm b; echo; read _",
                          options=["--record", "--tag", "first"], stdin=subprocess.PIPE)
    first.stdout.readline()
    record(project, "echo 2 >>a; rm docs/e").ok()
    project.finish(first)
    conflicts = project.cli("undo", "--tag", "first").json["conflicts"]
    assert [each["path"] for each in conflicts] == [str(project.path("a"))]


def test_an_interrupted_undo_resumes(project):
    project.write("big", "x" * 200_000)
    project.hand_over()
    before = picture(project.work)
    record(project, "echo >big; mv src s; rm a; mkdir a").ok()
    stopped = project.bare("sh", "-c", 'ulimit -f 100; exec "$0" undo', project.landstrip)
    assert stopped.status == -signal.SIGXFSZ and project.path("src").exists()
    assert_undoes(project, before)


def test_closed_folders_maps_and_inherited_descriptors(project):
    before = picture(project.work)
    code = ("import mmap, os; os.write(0, b'0'); mmap.mmap(os.open('b', os.O_RDWR), 0)[0] = 0; "
            "os.unlink('src/deep/d'); os.setxattr('docs', 'user.x', b'y'); os.makedirs('n/m'); "
            "[os.chmod(name, 0) for name in ('b', 'src/deep', 'src', 'n/m', 'n')]")
    with open(project.path("a"), "r+b") as file:
        project.python(HERE, code, options=["--record"], stdin=file).ok()
    assert_undoes(project, before)


LEASE_HOLDER = """
import fcntl, os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
fcntl.fcntl(os.open("a", os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)
print(flush=True)
signal.sigwait([signal.SIGIO])"""


@pytest.mark.parametrize("code", ["open('a', 'w').write('new')", "import os; os.truncate('a', 1)"])
def test_a_change_that_waited_for_a_lease_is_the_runs_own(project, code):
    before = picture(project.work)
    holder = project.spawn(PYTHON, "-ISc", LEASE_HOLDER)
    assert holder.stdout.readline() == b"\n"
    project.python(HERE, code, options=["--record"]).ok()
    project.finish(holder).ok()
    assert_undoes(project, before)


def test_a_removed_hard_link_and_a_file_moved_to_temp(project):
    os.link(project.path("a"), project.path("twin"))
    before = picture(project.work)
    record(project, "rm a; echo x >twin; mv b src $TMPDIR; echo y >$TMPDIR/b").ok()
    assert_undoes(project, before)


def test_a_hard_link_that_was_undone_by_its_path_comes_back(project):
    record(project, "ln -f b src/c").ok()
    after = picture(project.work)
    assert_undoes(project, after, project.cli("undo", "--", "src/c").ok().json["undo"])


def test_a_file_that_was_changed_in_temp_and_came_back(project):
    before = picture(project.work)
    record(project, "mv a $TMPDIR; echo y >$TMPDIR/a; mv $TMPDIR/a a",
           policy=["--profile", "dev"]).ok()
    assert_undoes(project, before)


@pytest.fixture
def in_temp(project):
    """A name in the real /tmp, where an earlier run has left a folder with a file."""
    path = Path("/tmp", f"{project.root.parent.name}-{project.root.name}")
    project.sh(["--profile", "dev"], f"mkdir {path}; echo work >{path}/f").ok()
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.mark.parametrize("script", ["mv $T/f f", "mv $T t", "cp -r $T t; rm -r $T",
                                    "mv $T/f f; echo x >>f", "mv a $T/a; mv $T/a z"])
def test_what_a_run_took_from_tmp_goes_back(project, in_temp, script):
    before = picture(project.work, in_temp / "f")
    record(project, script, policy=["--profile", "dev"], env={"T": in_temp}).ok()
    project.cli("undo").ok()
    assert not differences(before, picture(project.work, in_temp / "f"))
    assert os.listdir(in_temp) == ["f"]


@pytest.mark.parametrize("script, later, left", [
    ("rm $T/f; echo new >$T/f", ":", "new"), ("rm -r $T; mkdir $T; echo new >$T/f", ":", "new"),
    ("rm $T/f", "echo mine >$T/f", "mine"), ("rm $T/f", "rmdir $T", "work"),
    ("echo new >$T/f", ":", "new")])
def test_tmp_makes_no_conflict(project, in_temp, script, later, left):
    before = picture(project.work)
    record(project, f"rm a; {script}", policy=["--profile", "dev"], env={"T": in_temp}).ok()
    project.bare("sh", "-c", later, env={"T": in_temp}).ok()
    assert_undoes(project, before)
    assert (in_temp / "f").read_text().strip() == left


def test_a_planted_link_leads_nowhere(project):
    project.write("$OUT/c", "outside")
    project.hand_over()
    before, outside = picture(project.work), picture(project.out)
    record(project, "rm -r src a; ln -s $OUT src; ln -s $OUT/c a").ok()
    assert_undoes(project, before)
    assert not differences(outside, picture(project.out))


@pytest.mark.parametrize("options, why", [(["--record-budget", "0"], "--record-budget"),
                                          (["--deny-read", "a"], "read it")])
def test_what_cannot_be_saved_is_not_written(project, options, why):
    result = record(project, "echo x >a; echo x >new", "--trap-format", "text", *options).ok()
    assert why in result.stderr and project.read("a").startswith("a 0") and project.read("new")


@pytest.mark.parametrize("options", [[], ["--record"], ["--allow-read", "~"]])
def test_the_store_is_closed_to_every_command(project, options):
    record(project, "echo x >a").ok()
    kept = picture(project.path(STORE))
    journal = next(path for path in kept if path.endswith("/journal"))
    for attempt in (f"cat {journal}", f"rm {journal}", f": >{STORE}/x", "mv ~/.local ~/moved"):
        result = project.sh(["--allow-write", "~"], f": >~/fine && ! ({attempt})", options=options)
        assert result.status == 0
    assert picture(journal)[journal] == kept[journal]


def test_no_run_is_planted_behind_a_link_before_the_store_exists(user_box):
    user_box.mkdir("~/dot/local/state/landstrip")
    user_box.path("~/.local").symlink_to("dot/local")
    user_box.hand_over()
    user_box.sh(["--allow-write", "~/dot"],
                f": >~/dot/fine && ! (mkdir -p {STORE}/1 && : >{STORE}/1/journal)").ok()
    assert not user_box.path(f"{STORE}/1").exists()


@pytest.mark.parametrize("backend", ["landlock", "mounts"])
@pytest.mark.parametrize("root, existing", [("~", "~"), ("~", "~/.local/state"),
                                            ("~/.local", "~/.local")])
def test_no_run_is_planted_before_the_store_exists(make_box, user, backend, root, existing):
    box = make_box(user=user, backend=backend)
    if backend == "mounts" and not box.cli("doctor").json["mounts"]:
        pytest.skip("this user cannot make namespaces")
    box.mkdir(existing)
    policy = ["--allow-write", root, "--deny-write", box.write("~/.profile")]
    box.sh(policy, f"""cd {root}; mkdir -p new/state/landstrip/runs/1 || exit 1
        mkdir -p {STORE}/1
        mv ~/.local/state old-state; mv -T new/state ~/.local/state
        mkdir -p new/state/landstrip/runs/1
        mv ~/.local old; mv -T new ~/.local; ln -sT "$PWD/new" ~/.local
        mkdir -p ~/.local/share/fine""").ok()
    assert not box.path(f"{STORE}/1").exists()


@pytest.mark.parametrize("backend, policy", [
    ("landlock", ["--allow-write", "~"]), ("mounts", ["--allow-write", "~"]), ("mounts", HERE),
    ("mounts", ["--allow-write", "~/*.log"]),
    ("mounts", ["--allow-write", "~", "--deny-write", "~/.local"])])
def test_the_store_is_not_made_without_need(make_box, backend, policy):
    box = make_box(backend=backend)
    if backend == "mounts" and not box.cli("doctor").json["mounts"]:
        pytest.skip("this user cannot make namespaces")
    box.mkdir("~/.local")
    box.run(policy, "true").ok()
    assert not os.listdir(box.path("~/.local"))


def test_a_missing_store_takes_nothing_from_a_command_that_may_write_all_of_home(box):
    box.mkdir("~/.local/state")
    box.sh(["--allow-write", "~"], "mv ~/.local ~/dotfiles && ln -s dotfiles ~/.local").ok()


def test_a_command_cannot_hold_the_lock_of_the_store(project):
    before = picture(project.work)
    record(project, "rm a").ok()
    project.cli("runs").ok()
    code = ("import contextlib, fcntl, os, sys\n"
            "for name in ['.', *os.listdir(sys.argv[1])]:\n"
            "    with contextlib.suppress(PermissionError):\n"
            "        fcntl.flock(os.open(f'{sys.argv[1]}/{name}', os.O_RDONLY), fcntl.LOCK_EX)\n"
            "print('held', flush=True); sys.stdin.read()")
    holder = project.start(HERE, "/usr/bin/python3", "-c", code, str(project.path(STORE)),
                           stdin=subprocess.PIPE)
    assert holder.stdout.readline()
    assert_undoes(project, before)
    project.finish(holder)
    os.utime(project.path(f"{STORE}/.lock"), (0, 0))
    runs = [run["id"] for run in project.cli("runs", "--all").ok().json["runs"]]
    pruned = project.cli("runs", "--prune", "--all").ok().json["pruned"]
    assert len(runs) == 2 and sorted(pruned) == sorted(runs)
    assert project.path(f"{STORE}/.lock").exists()


def test_git_applies_the_diff(project):
    project.write("binary", bytes(range(256)) * 300)
    copy = shutil.copytree(project.work, project.out / "copy", symlinks=True)
    record(project, r"""sed -i '2d;20s/a/x/' a; printf end >>a; chmod +x b; mv src lib; : >empty
                        echo x >>binary; printf '\0' >"$(printf 'odd \033"\n\377')"; rm link docs/e
                        echo plain >link; ln -s b docs/e; seq 5000 >lib/c""").ok()
    patch = project.cli("changes", "--diff").ok().stdout
    project.bare("git", "apply", input=patch, cwd=copy).ok()
    project.bare("diff", "-r", "--no-dereference", ".", copy).ok()
    assert os.access(copy / "b", os.X_OK) and "\n-a 1\n a 2\n" in patch and "a 10\n" not in patch


@pytest.mark.parametrize("script", ["mv sub sub2", "mkdir o; ln sub/.env o/.env",
                                    "mv sub s; mv a b; echo x >a; mv src/c e; chmod +x e"])
def test_the_diff_moves_a_hidden_file_without_showing_it(project, script):
    project.write("sub/.env", "SECRET\n")
    project.hand_over()
    copy = shutil.copytree(project.work, project.out / "copy", symlinks=True)
    project.hand_over()
    record(project, f"set -e; {script}", "--deny-read", "**/.env").ok()
    patch = project.cli("changes", "--diff").ok().stdout
    assert "SECRET" not in patch and " from sub/.env\n" in patch
    project.bare("git", "apply", input=patch, cwd=copy).ok()
    project.bare("diff", "-r", "--no-dereference", ".", copy).ok()


@pytest.mark.parametrize("words", [["changes"], ["changes", "--diff"], ["runs"], ["undo"]])
def test_a_terminal_gets_only_text(project, words):
    record(project, "echo '\x1b[2J' >'\x1b[2J'").ok()
    shown = on_terminal(project, *words)
    assert b"[2J" in shown and b"\x1b" not in shown and b"{" not in shown[:1]


def test_the_summary_is_short_and_the_command_can_be_pasted(project):
    script = "mkdir n; touch n.c $(seq -f 'n/%g' 21); mv a n/a; mv src lib; touch $OUT/x $OUT/x"
    record(project, script)
    heading, *lines = on_terminal(project, "changes").decode().splitlines()
    assert shlex.split(heading)[-2:] == ["-c", script]
    assert [" ".join(line.split()) for line in lines] == [
        f"denied write {project.out}/x", "moved src/ -> lib/",
        "created n/ and the 21 entries in it", "created n.c", "moved a -> n/a"]
    assert b"n/21" in on_terminal(project, "changes", "--", "n")


def test_only_an_undo_that_had_work_is_listed(project):
    record(project, "rm a b").ok()
    assert b"no change at those paths" in on_terminal(project, "undo", "--", "typo")
    project.cli("undo", "--", "a").ok()
    run = project.cli("undo").ok().json["runs"][0]["id"]
    assert b"undone already" in on_terminal(project, "undo", run)
    assert [each["command"][1:] for each in project.cli("runs").ok().json["runs"]] == [
        ["undo", run], ["undo", run, "--", "a"], ["-c", "rm a b"]]


@pytest.mark.parametrize("options", [["--backend", "mounts"], ["--mode", "danger-full-access"]])
def test_it_refuses_where_it_cannot_record(box, options):
    result = box.cli("run", "--record", *options, "--", "echo", "ran")
    assert result.status and not result.stdout and "record" in result.stderr


@pytest.mark.parametrize("make, mode", [("mkdir", 0o300), ("mkdir", 0o2300), ("touch", 0o200)])
@pytest.mark.parametrize("call", ["setxattr('c', 'user.new', b'1')", "removexattr('c', 'user.old')",
                                  "setxattr('c', 'user.old', b'2')", "system('rmdir c || rm c')"])
def test_attributes_that_their_owner_cannot_read_come_back(user_box, make, mode, call):
    box, closed = user_box, user_box.path("c")
    outside(box, f"{make} c")
    os.setxattr(closed, "user.old", b"1")
    closed.chmod(mode)
    box.python(HERE, f"import os; assert not os.{call}", options=["--record"]).ok()
    assert not closed.exists() or closed.stat().st_mode & 0o7777 == mode
    assert [path for _, path in listed(box, box.cli("changes").ok().json)] == ["c"]
    box.cli("undo").ok()
    assert closed.stat().st_mode & 0o7777 == mode
    closed.chmod(0o700)
    assert {name: os.getxattr(closed, name) for name in os.listxattr(closed)
            if name.startswith("user.")} == {"user.old": b"1"}


def test_a_file_that_its_owner_cannot_read_comes_back(user_box):
    outside(user_box, "echo old >c; chmod 200 c")
    record(user_box, "echo new >c").ok()
    user_box.cli("undo").ok()
    assert outside(user_box, "stat -c %a c; chmod 600 c; cat c") == "200\nold"
