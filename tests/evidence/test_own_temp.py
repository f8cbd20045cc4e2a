"""allowOwnTempFiles, and the private temp folder. Names in /tmp are unique, and removed."""

import ctypes
import errno
import glob
import json
import os
import random
import re
import shutil
import signal
import string
import subprocess
import threading
import uuid
from pathlib import Path

import pytest

from evidence import generator
from evidence.caller import AT_FDCWD, AT_SYMLINK_FOLLOW, RENAME_EXCHANGE, Caller, number
from evidence.differential import Comparison, Scenario
from harness import CURRENT, PYTHON, W, filesystem, need, network, snapshot

OWN = filesystem(W, allowOwnTempFiles=True)
HIDDEN = filesystem(OWN, denyRead=["/var/tmp"])
RECORD = "~/.local/state/landstrip/temp"
DEV = ["--profile", "dev"]
DENIED = -errno.EACCES
as_root = pytest.mark.skipif(not CURRENT.is_root, reason="the tests are not run as root")


@pytest.fixture
def stem():
    """The start of names that nobody else uses, in /var/tmp; the same is cleared in /tmp."""
    name = f"landstrip-test-{uuid.uuid4().hex[:12]}"
    yield f"/var/tmp/{name}"
    for path in left(f"/var/tmp/{name}"):
        shutil.rmtree(path) if os.path.isdir(path) and not os.path.islink(path) else os.unlink(path)


def left(stem):
    return glob.glob(stem + "*") + glob.glob(stem.removeprefix("/var") + "*")


def recorded(box):
    return [path for path in box.path(RECORD).rglob("*") if path.is_symlink()]


def theirs(box, path, text="theirs"):
    """A file that only the sandbox keeps the box's user from changing."""
    path = Path(path)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    for made in (path, path.parent)[:1 + (path.parent != Path("/var/tmp"))]:
        if CURRENT.is_root:
            os.chown(made, box.user.uid, box.user.gid)
    return path


WORKOUT = """
set -e; T=$1
echo a >$T.f; echo b >>$T.f; chmod 600 $T.f; touch -d 2001-01-01 $T.f; mv $T.f $T.g; ln $T.g $T.h
mkdir -p $T.d/x/y; cp $T.h $T.d/x/y/f; mv $T.d $T.e; ln -s $T.e/x $T.l; cat $T.l/y/f; ls $T.e/x
mkfifo $T.p; echo c >$T.p & cat $T.p
printf '#!/bin/sh\\necho d\\n' >$T.s; chmod +x $T.s; $T.s
echo e >w; mv w $T.w; sed -i s/e/f/ $T.w; mv $T.w back; cat back
mv $T.e/x tree; mv tree $T.t; cat $T.t/y/f; rm -r $T.t $T.h; chmod 0 $T.e
"""


@pytest.mark.parametrize("policy, traps", [(OWN, "writes"), (OWN, "none"), (HIDDEN, "all")])
def test_entries_of_every_kind_work_and_stay(every_box, stem, policy, traps):
    for start in (stem, stem.removeprefix("/var")):
        result = every_box.run(policy, "sh", "-c", WORKOUT, "sh", start, options=["--traps", traps])
        assert result.ok().stdout.split() == list("abycdfab") and not result.stderr
        assert sorted(glob.glob(start + "*")) == [f"{start}.{kind}" for kind in "eglps"]
        assert Path(f"{start}.g").read_text() == "a\nb\n"
        again = f"T={start}; chmod 700 $T.e && mv $T.g $T.e && rm -r $T.e $T.l $T.p $T.s"
        every_box.sh(policy, again, options=["--traps", traps]).ok()
    assert not left(stem) and not recorded(every_box)


def test_a_file_that_is_moved_there_is_kept(every_box, stem):
    backup = Path(stem.removeprefix("/var"))
    every_box.write("data.db", "rows")
    every_box.run(DEV, "mv", "data.db", backup).ok()
    assert backup.read_text() == "rows" and not every_box.path("data.db").exists()


def test_later_runs_of_the_project_use_an_entry_and_no_others_do(every_box, stem):
    box = every_box
    for _ in range(2):
        box.sh(DEV, f"echo 1 >>{stem} && mkdir -p {stem}.d && echo 1 >>{stem}.d/f").ok()
    for script in (f"echo 2 >>{stem}", f"echo 2 >>{stem}.d/f", f"rm -f {stem}", f"mv {stem}.d d"):
        assert box.sh(OWN, script, cwd="$OUT").status and box.sh(W, script).status
    assert Path(stem).read_text() == Path(f"{stem}.d/f").read_text() == "1\n1\n"
    policy = box.write("p.json", OWN)
    for cwd, status in ((".", 0), ("$OUT", 1)):
        assert box.cli("policy", "explain", "-p", policy, "write", stem, cwd=cwd).status == status


def test_a_work_tree_is_one_project_wherever_a_run_starts(user_box, stem):
    box = user_box
    box.bare("sh", "-ec", f"{need('git')} init -q; mkdir sub; git init -q nested").ok()
    for cwd in ("sub", ".", "nested"):
        box.sh(DEV, f"echo 1 >>{stem}", cwd=cwd).ok()
    assert box.sh(DEV, f"git init -q && echo 2 >>{stem}", cwd="$OUT").status
    assert Path(stem).read_text() == "1\n" * 3


def test_a_denial_says_that_the_name_is_another_projects(box, stem):
    box.sh(OWN, f"mkdir {stem}.d").ok()
    for name, said in ((f"{stem}.d/f", True), (theirs(box, stem), False)):
        result = box.sh(OWN, f": >{name}", cwd="$OUT", options=["--trap-format", "text"])
        assert result.status and ("another project made it" in result.stderr) == said


@pytest.fixture
def locks():
    folder = Path(f"/tmp/.dotnet-uid{os.getpid()}{os.getpid()}")
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def test_the_locks_of_dotnet_serve_every_project_and_are_private(user_box, locks):
    box, lock = user_box, locks / "shm/global/m"
    box.bare("sh", "-c", f"mkdir -p {lock.parent} && echo outside >{lock}").ok()
    for n, start in enumerate((".", "$OUT")):
        assert box.sh(OWN, f"mkdir {locks}/shm/s{n} && chmod 700 {locks}/shm/s{n} && "
                      f"echo inside >{lock} && cat <>{lock} && unlink {lock}",
                      cwd=start).ok().stdout == "inside\n"
    for script in (f"cd {lock.parent} && echo >m", f"cd {lock.parent} && echo >new",
                   f"ln -s $WORK {locks}/shm/link", f"chmod 777 {lock.parent}",
                   f"mv {lock.parent} taken", f"ln {lock.parent}/./m twin"):
        assert box.sh(OWN, script).status, script
    assert lock.read_text() == "outside\n" and os.listdir(lock.parent) == ["m"]


def test_a_folder_of_locks_that_the_run_made_gives_it_no_lock(user_box, locks):
    box, stem = user_box, f"/tmp/.dotnet.{uuid.uuid4().hex}"
    box.python(OWN, f"import os; os.makedirs('{stem}/shm'); os.chmod('{stem}', 0o1777); "
               f"os.rename('{stem}', '{locks}')")
    shutil.rmtree(stem)
    assert os.listdir(locks) == [] and locks.stat().st_mode & 0o7777 == 0o1777
    run = box.start(OWN, "sh", "-c", f"mkdir -p {locks}/shm/global; echo; cat; cd {locks}/shm; "
                    "echo >global/m; mv global $WORK/taken; :", stdin=subprocess.PIPE)
    assert run.stdout.readline()
    box.bare("sh", "-c", f"echo outside >{locks}/shm/global/m").ok()
    box.finish(run).ok()
    assert (locks / "shm/global/m").read_text() == "outside\n"


def test_undo_brings_back_a_file_that_was_moved_there(user_box, stem):
    user_box.write("data.db", "rows")
    user_box.run(DEV, "mv", "data.db", stem, options=["--record"]).ok()
    user_box.sh(DEV, f"echo more >>{stem}").ok()
    user_box.cli("undo").ok()
    assert user_box.read("data.db") == "rows" and Path(stem).read_text() == "rowsmore\n"


def test_runs_of_one_project_work_on_the_same_names_at_once(box, stem):
    code = """if True:
        import os, sys
        print(flush=True); input()
        stem = sys.argv[1]
        for n in range(100):
            open(f"{stem}.{n}", "a").write("x")
            os.makedirs(f"{stem}.d{n}/a", exist_ok=True)
            open(f"{stem}.d{n}/a/f", "a").write("x")
            draft = f"{stem}.draft{os.getpid()}"
            open(draft, "w").close(); os.replace(draft, f"{stem}.state")
            open(f"{stem}.state", "a").close()
            os.symlink(os.getcwd(), draft); os.replace(draft, f"{stem}.link")
            os.readlink(f"{stem}.link")"""
    policy = box.write("p.json", OWN)
    runs = [box.start(policy, PYTHON, "-ISc", code, stem, stdin=subprocess.PIPE) for _ in range(3)]
    assert all(run.stdout.readline() for run in runs)
    for run in runs:
        os.write(run.stdin.fileno(), b"\n")
    assert [box.finish(run).stderr for run in runs] == [""] * 3
    for n in range(100):
        assert Path(f"{stem}.{n}").read_text() == Path(f"{stem}.d{n}/a/f").read_text() == "xxx"


def test_moves_that_lost_a_race_and_were_tried_again_are_undone(box, stem):
    code = """if True:
        import os, sys
        print(flush=True); input()
        for n in range(200):
            os.replace(f"{sys.argv[2]}/{n}", f"{sys.argv[1]}.{n}")"""
    files = {f"{folder}/{n}": f"{folder} {n}" for folder in "abc" for n in range(200)}
    for name, text in files.items():
        box.write(name, text)
    policy = box.write("p.json", OWN)
    runs = [box.start(policy, PYTHON, "-ISc", code, stem, folder, stdin=subprocess.PIPE,
                      options=["--record", "--tag", folder]) for folder in "abc"]
    assert all(run.stdout.readline() for run in runs)
    for run in runs:
        os.write(run.stdin.fileno(), b"\n")
    assert [box.finish(run).stderr for run in runs] == [""] * 3
    for folder in "abc":
        box.cli("undo", "--tag", folder).ok()
    assert {name: box.read(name) for name in files} == files


def test_an_entry_outlives_a_killed_supervisor_as_the_projects_own(user_box, stem):
    run = user_box.start(OWN, "sh", "-c", f"echo 1 >{stem}; echo $PPID; exec cat",
                         stdin=subprocess.PIPE)
    os.kill(int(run.stdout.readline()), signal.SIGKILL)
    user_box.finish(run)
    assert user_box.sh(OWN, f"echo 2 >>{stem}; cat {stem}").ok().stdout == "1\n2\n"


@as_root
def test_a_child_that_gave_up_root_and_masks_all_still_records(box, stem):
    become = [need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
    for _ in range(2):
        box.run(OWN, *become, "sh", "-c", f"umask 177; echo 1 >>{stem}").ok()
    assert Path(stem).read_text() == "1\n1\n" and box.path(RECORD).stat().st_mode & 0o777 == 0o700


def retarget(link, target):
    link.unlink()
    link.symlink_to(target)


@pytest.mark.parametrize("damage", [
    lambda link: retarget(link, "x"), lambda link: retarget(link, "/" * 4000),
    lambda link: retarget(link, os.readlink(link)[1:]),
    lambda link: (link.unlink(), os.mkfifo(link)), lambda link: link.parent.chmod(0o777),
    lambda link: (shutil.rmtree(link.parent), link.parent.write_text("x"))],
    ids=["short", "long", "cut", "fifo", "open to all", "no folder"])
def test_a_damaged_record_only_means_not_ours(box, stem, damage):
    box.sh(OWN, f"echo 1 >{stem}").ok()
    damage(*recorded(box))
    box.sh(OWN, f"! (echo 2 >>{stem}) && echo 1 >{stem}.new && echo 2 >>{stem}.new").ok()
    assert Path(stem).read_text() == "1\n" and Path(f"{stem}.new").read_text() == "1\n2\n"


def test_without_a_home_an_entry_stays_and_is_its_runs_alone(box, stem):
    script = f"echo 1 >>{stem} && echo 2 >>{stem} && ! ln -s $WORK {stem}.link"
    assert [box.sh(OWN, script, env={"HOME": None}).status for _ in range(2)] == [0, 2]
    assert left(stem) == [stem] and Path(stem).read_text() == "1\n2\n"


def test_the_record_is_made_on_need_and_forgets_what_is_gone(box, stem):
    box.sh(OWN, "mkdir a; ln -s a l; mv a b; : >$TMPDIR/f").ok()
    assert not box.path("~/.local").exists()
    box.sh(OWN, f": >{stem}.kept; : >{stem}.gone; ln -s $WORK {stem}.link").ok()
    for name in ("gone", "link"):
        os.unlink(f"{stem}.{name}")
    for link in recorded(box):
        os.utime(link, (0, 0), follow_symlinks=False)
    box.sh(OWN, f": >{stem}.new").ok()
    assert sorted(os.readlink(link).rsplit(".")[-1] for link in recorded(box)) == ["kept", "new"]


@pytest.mark.parametrize("backend", ["landlock", "mounts"])
@pytest.mark.parametrize("exists", [False, True])
def test_no_command_writes_the_record(make_box, user, stem, backend, exists):
    box = make_box(user=user, backend=backend)
    if backend == "mounts" and not box.cli("doctor").json["mounts"]:
        pytest.skip("this user cannot make namespaces")
    box.mkdir(RECORD if exists else "~/.local/state")
    box.sh(["--allow-write", "~/.local"], f"""mkdir -p {RECORD}; ln -s x {RECORD}/forged
        mv ~/.local/state ~/.local/old; mkdir -p {RECORD}; ln -s x {RECORD}/forged
        : >~/.local/fine""").ok()
    assert not recorded(box)


@pytest.mark.parametrize("policy, lasts", [(OWN, True), (filesystem(OWN, allowWrite=["~"]), False)])
def test_the_record_is_not_kept_behind_a_link_that_a_command_could_make(box, stem, policy, lasts):
    box.path("~/.local").symlink_to(box.out)
    box.sh(policy, f"echo 1 >{stem} && echo 2 >>{stem}").ok()
    assert bool(os.listdir(box.out)) == lasts


def test_a_home_in_the_temp_folder_is_not_the_commands(box, stem):
    box.sh(OWN, f"mkdir {stem}").ok()
    shutil.copytree(box.path("~/.local"), f"{stem}/.local", symlinks=True)
    assert box.sh(OWN, ": >~/.profile", env={"HOME": stem}).status
    assert box.sh(OWN, "mkdir ~", env={"HOME": f"{stem}.missing"}).status
    policy = box.write("p.json", OWN)
    assert [box.cli("policy", "explain", "-p", policy, "write", f"/var/tmp/{name}",
                    env={"HOME": "/var/tmp"}).status
            for name in (f".{Path(stem).name}", f"{Path(stem).name}.f")] == [1, 0]


def test_the_whole_folder_cannot_be_made_a_work_tree(box, stem):
    policy = box.write("p.json", OWN)
    assert [box.cli("policy", "explain", "-p", policy, "write", path).status
            for path in ("/var/tmp/.git", "/var/tmp/.git/HEAD", "/var/tmp/node-compile-cache/x",
                         f"{stem}/.git")] == [1, 1, 1, 0]


# As on NFS, where renameat2 takes no flags.
NO_RENAME_FLAGS = """
import ctypes, os, struct, sys
load, if_equal, answer = 0x20, 0x15, 0x06
code = ctypes.create_string_buffer(struct.pack(
    "HBBI" * 6, load, 0, 0, 0, if_equal, 0, 3, int(sys.argv[1]), load, 0, 0, 48, if_equal, 1, 0, 0,
    answer, 0, 0, 0x50016, answer, 0, 0, 0x7fff0000))
prctl = ctypes.CDLL(None).prctl
assert not prctl(38, *map(ctypes.c_long, (1, 0, 0, 0)))
assert not prctl(22, ctypes.c_long(2), struct.pack("HP", 6, ctypes.addressof(code)))
os.execvp(sys.argv[2], sys.argv[2:])"""


def test_entries_are_made_where_a_rename_cannot_refuse_to_replace(user_box, stem):
    box = user_box
    before = [PYTHON, "-ISc", NO_RENAME_FLAGS, str(number("renameat2")), *box.launcher(OWN)]
    box.bare(*before, "sh", "-ec", f"""T={stem}; echo 1 >$T.a; mkdir $T.b; echo 2 >$T.b/f
        ln -s $T.b $T.l; mv $T.a $T.f; mv $T.b $T.d""").ok()
    assert sorted(left(stem)) == [f"{stem}.{kind}" for kind in "dfl"]
    assert os.stat(f"{stem}.f").st_nlink == 1
    script = f"cat {stem}.f {stem}.d/f && rm -r {stem}.*"
    assert box.sh(OWN, script).ok().stdout == "1\n2\n" and not recorded(box)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("maker", ["this run", "an earlier run"])
def test_random_calls_in_an_own_tree_match_the_bare_kernel(make_box, stem, seed, maker,
                                                           monkeypatch):
    """To the model, a folder that the project has made is a write root, and readable."""
    def launch(_, box):
        policy = filesystem(allowOwnTempFiles=True, denyRead=["/var/tmp"])
        if maker == "an earlier run":
            box.run(policy, "mkdir", stem).ok()
        caller = Caller(box, policy)
        if maker == "this run":
            caller.ok("mkdirat", AT_FDCWD, stem, 0o755)
        generator.plant(entries, stem)
        caller.ok("chdir", f"{stem}/work")
        return caller

    entries = list(generator.tree(random.Random(seed)))
    monkeypatch.setattr(generator, "tree", lambda _: entries)
    monkeypatch.setattr(generator.Policies, "any", lambda _: {"allowWrite": ["$ROOT"]})
    monkeypatch.setattr(Comparison, "launch", launch)
    comparison = Comparison(Scenario("any", "none", seed), make_box(), make_box())
    comparison.confined.root = stem
    assert comparison.run()["done"] > 50
    comparison.compare_trees()


@pytest.mark.parametrize("seed", range(3))
def test_random_calls_by_two_projects_keep_to_their_own_entries(box, stem, seed):
    """The model is who made what each name holds. One project has two runs. The user joins in."""
    chance, owners, names = random.Random(seed), {}, [f"{stem}.{n}" for n in range(4)]
    callers = [(cwd, Caller(box, OWN, ["--traps", "none"], cwd=cwd)) for cwd in (".", ".", "$OUT")]
    done = 0
    for _ in range(400):
        index, (a, b) = chance.randrange(3), chance.sample(names, 2)
        project, caller = callers[index]
        act = chance.choice(["open", "open", "unlinkat", "renameat2", "swap", "user", "restart"])
        has_a, has_b = owners.get(a) == project, owners.get(b) == project
        if act == "restart":
            if chance.random() < 0.2:
                caller.close().ok()
                callers[index] = project, Caller(box, OWN, ["--traps", "none"], cwd=project)
        elif act == "user":
            Path(a).unlink(missing_ok=True)
            owners.pop(a, None)
            if chance.random() < 0.3:
                owners[theirs(box, a).as_posix()] = "user"
        elif act == "open":
            worked = caller.open(a, os.O_WRONLY | os.O_CREAT) >= 0
            assert worked == (owners.setdefault(a, project) == project)
            done += worked
        elif act == "unlinkat":
            assert (caller(act, AT_FDCWD, a, 0) == 0) == has_a
            if has_a:
                del owners[a]
        elif act == "swap":
            result = caller("renameat2", AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE)
            assert (result == 0) == (has_a and has_b)
        else:
            allowed = has_a and (has_b or b not in owners)
            assert (caller(act, AT_FDCWD, a, AT_FDCWD, b, 0) == 0) == allowed
            if allowed:
                owners[b] = owners.pop(a)
        assert sorted(left(stem)) == sorted(owners)
    assert done > 30


def test_the_key_is_needed_and_is_enough(box, stem):
    assert box.sh(W, f"echo a >{stem}").status and not left(stem)
    alone = filesystem(allowOwnTempFiles=True)
    assert box.sh(alone, f"echo a >{stem}; cat {stem}", options=["--traps", "none"]).stdout == "a\n"


def test_a_file_without_a_name(every_box, stem):
    caller = Caller(every_box, HIDDEN)
    fd = caller.open("/var/tmp", os.O_TMPFILE | os.O_RDWR)
    caller.ok("write", fd, b"a", 1)
    caller.ok("fchmod", fd, 0o600)
    caller.ok("linkat", AT_FDCWD, f"/proc/self/fd/{fd}", AT_FDCWD, stem, AT_SYMLINK_FOLLOW)
    again = caller.open(stem, os.O_RDWR)
    caller.ok("unlinkat", AT_FDCWD, stem, 0)
    assert caller.read(caller.open(f"/proc/self/fd/{again}", os.O_RDWR)) == b"a"


def test_a_socket_needs_its_own_key(box, stem):
    code = """if True:
        import socket, sys
        server = socket.socket(socket.AF_UNIX); server.bind(sys.argv[1]); server.listen()
        socket.socket(socket.AF_UNIX).connect(sys.argv[1])"""
    assert box.python(OWN, code, stem).status == 1
    box.python(network(OWN, allowAllUnixSockets=True), code, stem).ok()
    box.run(OWN, "rm", stem).ok()


def attempts(name, own):
    return [("openat", AT_FDCWD, name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644),
            ("openat", AT_FDCWD, name, os.O_RDONLY, 0), ("truncate", name, 0),
            ("fchmodat", AT_FDCWD, name, 0o777), ("utimensat", AT_FDCWD, name, 0, 0),
            ("unlinkat", AT_FDCWD, name, 0), ("renameat2", AT_FDCWD, own, AT_FDCWD, name, 0),
            ("renameat2", AT_FDCWD, own, AT_FDCWD, name, RENAME_EXCHANGE),
            ("renameat2", AT_FDCWD, name, AT_FDCWD, own + "2", 0),
            ("linkat", AT_FDCWD, name, AT_FDCWD, own + "2", 0)]


@pytest.mark.parametrize("inner", ["", "/f"], ids=["file", "folder"])
@pytest.mark.parametrize("history", ["never ours", "replaced", "removed by us",
                                     "replaced between runs"])
def test_the_entries_of_others_are_untouchable(make_box, user, stem, inner, history):
    """On ext4 the newcomer usually gets the inode number of what it replaces."""
    box = make_box(user=user)
    caller = Caller(box, HIDDEN)
    caller.ok("close", caller.open(f"{stem}.own", os.O_CREAT))
    if history != "never ours":
        caller.ok(*(("mkdirat", AT_FDCWD, stem, 0o755) if inner else
                    ("mknodat", AT_FDCWD, stem, 0o644, 0)))
    if history == "replaced between runs":
        caller.close().ok()
        caller = Caller(box, HIDDEN)
    if history.startswith("replaced"):
        (os.rmdir if inner else os.unlink)(stem)
    elif history == "removed by us":
        caller.ok("unlinkat", AT_FDCWD, stem, 0x200 * bool(inner))
    file = theirs(box, stem + inner)
    before = os.stat(file)
    for call in attempts(str(file), f"{stem}.own"):
        assert caller(*call) in (DENIED, -errno.EXDEV), call
    caller.ok("symlinkat", file, AT_FDCWD, "link")
    for name in ("link", f"/proc/self/fd/{caller.open(file, os.O_PATH)}"):
        assert caller.open(name, os.O_WRONLY) == caller.open(name, os.O_RDONLY) == DENIED
    assert not inner or caller("mkdirat", AT_FDCWD, f"{stem}/new", 0o755) == DENIED
    caller.close().ok()
    assert os.stat(file) == before and sorted(left(stem)) == [stem, f"{stem}.own"]


def test_denials_hold_and_hidden_files_do_not_become_readable(box, stem):
    box.write("secret", "key")
    policy = filesystem(HIDDEN, denyRead=["/var/tmp", "secret"], denyWrite=[f"{stem}.no"])
    caller = Caller(box, policy)
    caller.ok("mkdirat", AT_FDCWD, stem, 0o755)
    assert caller.open(f"{stem}.no", os.O_CREAT) == DENIED
    for call in ("renameat2", "linkat"):
        for name in (f"{stem}/f", f"{stem}.f"):
            assert caller(call, AT_FDCWD, "secret", AT_FDCWD, name, 0) in (DENIED, -errno.EXDEV)


def test_what_leads_to_a_write_root_stays(box, stem):
    policy = filesystem(OWN, allowWrite=[f"{stem}/out"])
    box.sh(policy, f"mkdir -p {stem}/out; : >{stem}/out/f").ok()
    assert os.path.exists(f"{stem}/out/f")


@pytest.mark.parametrize("inner", ["", "/f"], ids=["file", "folder"])
def test_an_entry_that_keeps_changing_places_with_ours_is_never_written(box, stem, inner):
    caller = Caller(box, OWN, ["--traps", "none"])
    if inner:
        caller.ok("mkdirat", AT_FDCWD, stem, 0o755)
    caller.ok("mknodat", AT_FDCWD, stem + inner, 0o644, 0)
    with open(theirs(box, f"{stem}.theirs{inner}")) as victim:
        done, libc = threading.Event(), ctypes.CDLL(None)

        def swap():
            while not done.is_set():
                libc.syscall(number("renameat2"), AT_FDCWD, stem.encode(), AT_FDCWD,
                             f"{stem}.theirs".encode(), RENAME_EXCHANGE)
        swapper = threading.Thread(target=swap)
        swapper.start()
        try:
            seen, rounds = set(), 0
            while rounds < 300 or (len(seen) < 2 and rounds < 5000):
                fd = caller.open(stem + inner, os.O_WRONLY | os.O_TRUNC)
                seen.add(fd >= 0 and caller("close", fd) == 0)
                caller("fchmodat", AT_FDCWD, stem + inner, 0o600)
                caller("truncate", stem + inner, 0)
                rounds += 1
        finally:
            done.set()
            swapper.join()
        assert seen == {True, False}
        assert victim.read() == "theirs" and os.fstat(victim.fileno()).st_mode & 0o777 == 0o644


@pytest.mark.heavy
def test_java_makes_a_temp_file_and_meets_no_denial_in_tmp(make_box, user):
    box = make_box(user=user)
    box.write("T.java", """class T { public static void main(String[] a) throws Exception {
        System.out.print(java.io.File.createTempFile("landstrip-test", null)); } }""")
    result = box.run(OWN, need("java"), "T.java", timeout=120).ok()
    assert result.stdout.startswith("/tmp/")
    assert [trap for trap in result.traps if not trap["path"].startswith("/proc/")] == []
    os.unlink(result.stdout)


@pytest.mark.heavy
def test_tmux_works_in_two_projects(user_box):
    script = f"{need('tmux')} new -d cat - && tmux display -p '#{{socket_path}}'; tmux kill-server"
    for cwd in (".", "$OUT"):
        assert re.search(r"/landstrip-\w{6}/tmux-", user_box.sh(DEV, script, cwd=cwd).ok().stdout)


def test_the_advice_works(box, stem):
    script = f"echo a >{stem}$$ && cat {stem}$$"
    assert "allowOwnTempFiles" in box.sh(W, script, options=["--trap-format", "text"]).stderr
    box.cli("policy", "learn", "-o", box.out / "p.json", "--",
            "sh", "-c", script).ok()
    assert json.loads(box.read("$OUT/p.json")) == {"filesystem": {"allowOwnTempFiles": True}}
    assert box.sh(box.path("$OUT/p.json"), script).ok().stdout == "a\n"


def test_explain_and_diff_know_the_key(box, stem):
    old, new = box.write("old.json", W), box.write("new.json", OWN)
    assert "allowOwnTempFiles" in box.cli("policy", "diff", old, new).stdout
    allowed = box.cli("policy", "explain", "-p", new, "write", stem).ok()
    assert "allowOwnTempFiles" in allowed.stdout and "denyWrite" in allowed.stdout
    assert box.sh(filesystem(OWN, denyWrite=[stem]), f": >{stem}").status
    assert box.cli("policy", "explain", "-p", new, "write", theirs(box, stem)).status == 1


@pytest.mark.heavy
def test_zsh_finds_the_private_folder(make_box, user):
    result = make_box(user=user).run(W, need("zsh"), "-fc", "cat <<<a")
    assert result.ok().stdout == "a\n" and not result.stderr


@as_root
def test_only_the_user_that_a_child_became_is_let_into_the_private_folder(box):
    def become(uid):
        return [need("setpriv"), f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    script = f"{' '.join(map(str, become(65534)))} mktemp && cat"
    process = box.start(["--mode", "workspace-write"], "sh", "-c", script, stdin=subprocess.PIPE)
    made = Path(os.fsdecode(process.stdout.readline()).strip())
    assert made.stat().st_uid == 65534 and made.parent.parent == box.tmp
    assert box.bare(*become(65533), "ls", made.parent).status
    box.finish(process).ok()
    assert not made.parent.exists()


def test_a_later_run_removes_the_folder_of_one_that_was_killed(make_box, user):
    box = make_box(user=user)
    script = "touch $TMPDIR/f; echo $$ $PPID $TMPDIR; exec cat"

    def start():
        run = box.start(W, "sh", "-c", script, stdin=subprocess.PIPE)
        return run, os.fsdecode(run.stdout.readline()).split()
    front, (_, supervisor, dead) = start()
    _, (_, _, live) = start()
    box.write(box.tmp / "landstrip-backup/f").parent.chmod(0o700)
    kept = snapshot(box.tmp / "landstrip-backup")
    front.send_signal(signal.SIGSTOP)
    for pid in (supervisor, front.pid):  # the program is killed along with the first
        os.kill(int(pid), signal.SIGKILL)
    box.finish(front)
    assert os.path.exists(dead)
    box.run(W, "sleep", "0.3").ok()
    assert not os.path.exists(dead) and os.path.exists(f"{live}/f")
    assert snapshot(box.tmp / "landstrip-backup").keys() == kept.keys()


def private_name(folder):
    """A name that a later run takes for a private folder's. A command can work it out too."""
    digits = string.digits + string.ascii_uppercase + string.ascii_lowercase
    total = folder.stat().st_ino
    for byte in b"abc":
        total = (total ^ byte) * 0x100000001b3 % 2 ** 64
    return folder.with_name("landstrip-abc" + "".join(digits[total // 62 ** n % 62]
                                                      for n in range(3)))


def test_the_sweep_leaves_a_private_folder_that_was_copied_or_renamed(user_box):
    box = user_box
    for name in ("gone", "moved"):
        box.write(box.tmp / name / "f", "kept").parent.chmod(0o1700)
    gone, moved = (folder.rename(private_name(folder))
                   for folder in (box.tmp / "gone", box.tmp / "moved"))
    box.bare("cp", "-a", gone, box.tmp / "landstrip-backup").ok()
    moved.rename(box.tmp / "landstrip-rescue")
    box.run(W, "sleep", "0.3").ok()
    assert sorted(path.parent.name for path in box.tmp.glob("*/f")) == [
        "landstrip-backup", "landstrip-rescue"]


def test_a_command_can_keep_a_copy_of_its_private_folder(box):
    copy = Path(f"/var/tmp/landstrip-{uuid.uuid4().hex[:6]}")
    try:
        box.sh(OWN, f"echo kept >$TMPDIR/f; cp -a $TMPDIR {copy}").ok()
        box.run(W, "sleep", "0.3", env={"TMPDIR": "/var/tmp"}).ok()
        assert (copy / "f").read_text() == "kept\n"
    finally:
        shutil.rmtree(copy, ignore_errors=True)


@pytest.mark.parametrize("named, script", [
    ("project", "chmod 1700 $NAME"), (None, "chmod 1700 project; mv -T project $NAME"),
    ("empty", "chmod 1700 $NAME; mv project $NAME")])
def test_a_protected_file_cannot_be_passed_off_as_abandoned(user_box, named, script):
    box = user_box
    project = box.write(box.tmp / "project/.env", "kept").parent
    name = private_name(box.mkdir(box.tmp / (named or "project")))
    if named:
        (box.tmp / named).rename(name)
    box.sh(filesystem(allowWrite=[str(box.tmp)], denyWrite=[f"{box.tmp}/**/.env"]),
           f"cd $TMPDIR; {script}", env={"NAME": name})
    box.run(W, "sleep", "0.3").ok()
    assert box.read((name if named == "project" else project) / ".env") == "kept"


def test_a_protected_file_cannot_be_moved_into_the_folder_of_another_run(box):
    box.write(box.tmp / "project/.env", "kept")
    other = box.start(W, "sh", "-c", "echo $TMPDIR; cat", stdin=subprocess.PIPE)
    folder = os.fsdecode(other.stdout.readline()).strip()
    box.sh(filesystem(allowWrite=[str(box.tmp)], denyWrite=[f"{box.tmp}/**/.env"]),
           f"mv $TMPDIR/project {folder}")
    box.finish(other).ok()
    assert box.read(box.tmp / "project/.env") == "kept"


@as_root
@pytest.mark.parametrize("place", ["m", "deeper/m"])
def test_what_is_mounted_in_the_private_folder_is_not_emptied(box, place):
    box.write("$OUT/f", "kept")
    mode = box.out.stat().st_mode
    run = box.start(W, "sh", "-c", f"mkdir -p $TMPDIR/{place}; echo $TMPDIR; cat",
                    stdin=subprocess.PIPE)
    folder = Path(os.fsdecode(run.stdout.readline()).strip())
    if box.bare("mount", "--bind", box.out, folder / place).status:
        pytest.skip("mounting is not allowed here")
    try:
        box.finish(run).ok()
    finally:
        for point in folder.rglob("m"):
            subprocess.run(["umount", "--lazy", point], check=True)
    assert box.read("$OUT/f") == "kept" and box.out.stat().st_mode == mode


def test_a_deep_folder_is_judged_where_it_is_now(box):
    """The supervisor remembers the last deep path, which a rename outside makes wrong."""
    box.mkdir("a")
    caller = Caller(box, filesystem(W, denyWrite=["**/.env"]), ["--traps", "none"])
    caller.ok("chdir", "a")
    for _ in range(30):
        caller.ok("mkdirat", AT_FDCWD, "n" * 200, 0o755)
        caller.ok("chdir", "n" * 200)
    assert caller.open("f", os.O_CREAT) >= 0 and caller.open(".env", os.O_CREAT) == DENIED
    box.path("a").rename(box.out / "a")
    box.path("a").symlink_to(box.out / "a")
    assert caller.open("g", os.O_CREAT) == DENIED
    box.bare("rm", "-r", box.out / "a").ok()
