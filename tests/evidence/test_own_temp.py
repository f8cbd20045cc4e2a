"""allowOwnTempFiles, and the private temp folder. Names in /tmp are unique, and removed."""

import ctypes
import errno
import glob
import json
import os
import random
import shutil
import signal
import subprocess
import threading
import uuid
from pathlib import Path

import pytest

from evidence import generator
from evidence.caller import AT_FDCWD, AT_SYMLINK_FOLLOW, RENAME_EXCHANGE, Caller, number
from evidence.differential import Comparison, Scenario
from harness import CURRENT, W, filesystem, need, network, snapshot, wait_until

OWN = filesystem(W, allowOwnTempFiles=True)
HIDDEN = filesystem(OWN, denyRead=["/var/tmp"])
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
def test_entries_of_every_kind_work_and_go(every_box, stem, policy, traps):
    for start in (stem, stem.removeprefix("/var")):
        result = every_box.run(policy, "sh", "-c", WORKOUT, "sh", start, options=["--traps", traps])
        assert result.ok().stdout.split() == list("abycdfab") and not result.stderr
    assert not left(stem)


@pytest.mark.parametrize("seed", range(3))
def test_random_calls_in_an_own_tree_match_the_bare_kernel(make_box, stem, seed, monkeypatch):
    """To the model, a folder that the command has made is a write root, and readable."""
    def launch(_, box):
        caller = Caller(box, filesystem(allowOwnTempFiles=True, denyRead=["/var/tmp"]))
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
    assert comparison.run()["done"] > 50 and not left(stem)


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
    assert not left(stem)


def attempts(name, own):
    return [("openat", AT_FDCWD, name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644),
            ("openat", AT_FDCWD, name, os.O_RDONLY, 0), ("truncate", name, 0),
            ("fchmodat", AT_FDCWD, name, 0o777), ("utimensat", AT_FDCWD, name, 0, 0),
            ("unlinkat", AT_FDCWD, name, 0), ("renameat2", AT_FDCWD, own, AT_FDCWD, name, 0),
            ("renameat2", AT_FDCWD, own, AT_FDCWD, name, RENAME_EXCHANGE),
            ("renameat2", AT_FDCWD, name, AT_FDCWD, own + "2", 0),
            ("linkat", AT_FDCWD, name, AT_FDCWD, own + "2", 0)]


@pytest.mark.parametrize("inner", ["", "/f"], ids=["file", "folder"])
@pytest.mark.parametrize("history", ["never ours", "replaced", "removed by us"])
def test_the_entries_of_others_are_untouchable(make_box, user, stem, inner, history):
    """On ext4 the newcomer usually gets the inode number of what it replaces."""
    box = make_box(user=user)
    caller = Caller(box, HIDDEN)
    caller.ok("close", caller.open(f"{stem}.own", os.O_CREAT))
    if history != "never ours":
        caller.ok(*(("mkdirat", AT_FDCWD, stem, 0o755) if inner else
                    ("mknodat", AT_FDCWD, stem, 0o644, 0)))
    if history == "replaced":
        (os.rmdir if inner else os.unlink)(stem)
    elif history == "removed by us":
        caller.ok("unlinkat", AT_FDCWD, stem, 0x200 * bool(inner))
    file = theirs(box, stem + inner)
    before = os.stat(file)
    for call in attempts(str(file), f"{stem}.own"):
        assert caller(*call) in (DENIED, -errno.EXDEV), call
    caller.ok("symlinkat", file, AT_FDCWD, f"{stem}.link")
    for name in (f"{stem}.link", f"/proc/self/fd/{caller.open(file, os.O_PATH)}"):
        assert caller.open(name, os.O_WRONLY) == caller.open(name, os.O_RDONLY) == DENIED
    assert not inner or caller("mkdirat", AT_FDCWD, f"{stem}/new", 0o755) == DENIED
    caller.close().ok()
    assert os.stat(file) == before and left(stem) == [stem]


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


def test_they_stay_until_the_last_process_ends(box, stem):
    os.mkfifo(box.path("go"))
    late = f"cat go; cat {stem} >seen"
    box.sh(OWN, f"echo a >{stem}; nohup sh -c '{late}' >/dev/null 2>&1 &").ok()
    box.path("go").write_text("")
    wait_until(lambda: not left(stem))
    assert box.read("seen") == "a\n"


@pytest.mark.heavy
def test_java_makes_a_temp_file_and_meets_no_denial_in_tmp(make_box, user):
    box = make_box(user=user)
    box.write("T.java", """class T { public static void main(String[] a) throws Exception {
        System.out.print(java.io.File.createTempFile("landstrip-test", null)); } }""")
    result = box.run(OWN, need("java"), "T.java", timeout=120).ok()
    assert result.stdout.startswith("/tmp/")
    assert [trap for trap in result.traps if not trap["path"].startswith("/proc/")] == []
    assert not os.path.exists(result.stdout)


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


@pytest.mark.parametrize("name, script", [
    ("landstrip-master", "chmod 1700 landstrip-master"),
    ("project", "chmod 1700 project; mv -T project landstrip-aaaaaa"),
    ("project", "mkdir -m 1700 landstrip-aaaaaa; mv project landstrip-aaaaaa")])
def test_a_protected_file_cannot_be_passed_off_as_abandoned(user_box, name, script):
    box = user_box
    box.write(box.tmp / name / ".env", "kept")
    box.sh(filesystem(allowWrite=[str(box.tmp)], denyWrite=[f"{box.tmp}/**/.env"]),
           f"cd $TMPDIR; {script}")
    box.run(W, "sleep", "0.3").ok()
    assert box.read(box.tmp / name / ".env") == "kept"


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
