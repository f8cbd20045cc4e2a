"""What is closed in /dev and /proc: others' terminals, shared memory and command lines."""

import errno
import glob
import os
import subprocess
from pathlib import Path

import pytest

from evidence.caller import AT_FDCWD, Caller, Struct
from evidence.plans import PLANS, Plan
from harness import ORDINARY, PYTHON, W, filesystem, missing

EVERY = {"open": Plan(W, "writes", "", ""), "open-all": Plan(W, "all", "", ""),
         "read-only": Plan(filesystem(), "none", "", ""),
         **{name: PLANS[name] for name in ("glob", "carved", "unsupervised")}}
every_plan = pytest.mark.parametrize("plan", EVERY.values(), ids=EVERY)
writing_plans = pytest.mark.parametrize("plan", [p for p in EVERY.values() if p.can_write],
                                        ids=[n for n, p in EVERY.items() if p.can_write])
SUPERVISED = PLANS["glob"].policy
AS_SHM_OPEN = os.O_NOFOLLOW | os.O_CLOEXEC


@pytest.fixture
def shm(user_box):
    """A name in /dev/shm, which with any ending is the test's own."""
    stem = f"/dev/shm/{user_box.root.name}"
    yield stem
    for path in glob.glob(f"{stem}*"):
        subprocess.run(["rm", "-rf", path], check=True)


@pytest.fixture
def pty():
    master, terminal = os.openpty()
    os.fchmod(terminal, 0o666)
    os.write(master, b"typed\n")
    yield os.ttyname(terminal)
    os.close(master), os.close(terminal)


def ways_to_read(caller, path):
    folder, name = os.path.split(path)
    link = caller.box.out / f"link{caller.pid}"
    link.symlink_to(path)
    pinned, parent = caller.open(path, os.O_PATH), caller.open(folder, os.O_DIRECTORY)
    flags = os.O_RDONLY | os.O_NOCTTY
    results = [caller.open(each, flags)
               for each in (path, link, f"/proc/self/fd/{pinned}", f"/proc/self/root{path}")]
    results += [caller.open(path, more) for more in (AS_SHM_OPEN, os.O_NONBLOCK | flags,
                                                     os.O_RDWR | flags, os.O_ACCMODE)]
    results += [caller("openat", parent, name, flags),
                caller("openat2", AT_FDCWD, path, Struct("3Q", flags, 0, 0), 24)]
    return {result >= 0 for result in results}


@every_plan
def test_another_terminal_cannot_be_read(user_box, plan, pty):
    assert ways_to_read(Caller(user_box), pty) == {True}
    assert ways_to_read(plan.caller(user_box), pty) == {False}


@every_plan
def test_others_shared_memory_cannot_be_read(user_box, plan, shm):
    """Also a file that is made once the run has begun."""
    Path(f"{shm}-before").write_text("secret")
    confined = plan.caller(user_box)
    Path(f"{shm}-after").write_text("secret")
    for path in glob.glob(f"{shm}*"):
        os.chmod(path, 0o666)
        assert ways_to_read(Caller(user_box), path) == {True}
        assert ways_to_read(plan.caller(user_box), path) == {False}
        assert confined.open(path, os.O_RDONLY) == -errno.EACCES
        assert confined("linkat", AT_FDCWD, path, AT_FDCWD, f"{shm}-link", 0) < 0
        assert confined("renameat2", AT_FDCWD, path, AT_FDCWD, f"{shm}-moved", 0) < 0
        for link in user_box.out.iterdir():
            link.unlink()


@pytest.mark.parametrize("backend", ["landlock", "mounts"])
@pytest.mark.parametrize("policy", [{}, W], ids=["read-only", "writing"])
def test_an_entry_opens_what_it_names_and_no_more(make_box, user, shm, policy, backend):
    box = make_box(user=user, backend=backend)
    if backend == "mounts" and box.run({}, "true").status:
        pytest.skip("the mounts back end cannot run here")
    os.mkdir(f"{shm}-folder")
    for name in ("-folder/file", "-file", "-other"):
        Path(shm + name).write_text(f"{name}\n")
    read = f"cat {shm}-folder/file {shm}-file {shm}-other; true"
    for entries, seen in (([], ""), (["/dev"], ""), ([f"{shm}-folder"], "-folder/file"),
                          ([f"{shm}-file"], "-file"), (["/dev/shm"], "-folder/file -file -other")):
        result = box.sh(filesystem(policy, allowRead=entries), read)
        assert result.ok().stdout.split() == seen.split()
    assert box.sh({}, read, cwd=f"{shm}-folder").ok().stdout == "-folder/file\n"


def test_a_terminal_that_is_named_can_be_read(box, pty):
    assert box.run(["--allow-read", pty], "head", "-n1", pty).ok().stdout == "typed\n"
    explained = box.cli("policy", "explain", "read", pty).json
    assert not explained["allowed"] and explained["rule"]["builtIn"]


def test_virtual_consoles_cannot_be_read(box):
    """In a /dev of the test's own, where they are other names for the zero device."""
    cover = ["unshare", "-m", "sh", "-ec", """mount -nt tmpfs mock /dev; mknod /dev/null c 1 3
        for name in tty1 ttyS0 vcsa1 console other; do mknod /dev/$name c 1 5; done
        exec "$@" """, "sh"]
    if box.bare(*cover, "true").status:
        pytest.skip("cannot make a mount namespace with devices")
    read = "sh", "-c", "cd /dev; for name in *; do true <$name && echo $name; done; true"
    assert len(box.bare(*cover, *read).stdout.split()) == 6
    for policy, more in ((W, []), (filesystem(W, allowRead=["/dev/ttyS*"]), ["ttyS0"]),
                         (filesystem(allowWrite=["/dev/tty1"]), ["tty1"])):
        seen = box.bare(*cover, *box.launcher(policy), *read).ok().stdout.split()
        assert seen == ["null", "other", *more]


@pytest.mark.parametrize("root", ["/out", "/new", "/"])
def test_a_folder_that_root_makes_at_the_top_can_be_read(box, root):
    """In a root folder of the test's own, as in a container."""
    cover = ["unshare", "-m", "sh", "-ec", """mount -nt tmpfs mock "$OUT"; mkdir "$OUT/out"
        for top in /*; do
            if test -L $top; then cp -P $top "$OUT"
            elif test -d $top -a $top != /out -a $top != /new; then
                mkdir "$OUT$top"; mount -n --rbind $top "$OUT$top"
            fi
        done; start=$PWD; cd "$OUT"; mkdir old; pivot_root . old; cd "$start"; exec "$@" """, "sh"]
    if box.bare(*cover, "true").status:
        pytest.skip("cannot make a mount namespace")
    top = root.rstrip("/") or "/new"
    script = f"rmdir {top}; mkdir {top}; echo a >{top}/f; cat {top}/f"
    launcher = box.launcher(filesystem(allowWrite=[root]))
    assert box.bare(*cover, *launcher, "sh", "-c", script).ok().stdout == "a\n"


SWAPPER = """
import ctypes, os, sys, threading
libc = ctypes.CDLL(None)
own, theirs = (name.encode() for name in sys.argv[1:])
os.write(os.open(own, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW), b"own")
path = ctypes.create_string_buffer(own)
def swap():
    while True:
        for name in (own, theirs):
            ctypes.memmove(path, name, len(name))
sys.setswitchinterval(1e-5)
threading.Thread(target=swap, daemon=True).start()
seen = set()
for turn in range(100000):
    fd = libc.open(path, os.O_NOFOLLOW | os.O_CLOEXEC | (os.O_RDWR if turn % 2 else 0))
    seen.add(os.read(fd, 9).decode() if fd >= 0 else "refused")
    libc.close(fd)
    if turn > 2000 and len(seen) > 1:
        break
print(*sorted(seen))
"""


def test_a_name_that_is_swapped_under_shm_open_shows_nothing(user_box, shm):
    Path(f"{shm}-2").write_text("secret")
    result = user_box.python(W, SWAPPER, f"{shm}-1", f"{shm}-2", options=["--traps", "none"])
    assert result.ok().stdout == "own refused\n"


OWN_MEMORY = """
import multiprocessing, multiprocessing.shared_memory, os, sys, _posixshmem
with multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
    assert manager.list(pool.map(abs, [-1]))[0] == 1
for turn in range(20):
    made = multiprocessing.shared_memory.SharedMemory(create=True, size=8)
    made.buf[0] = 7
    assert os.read(_posixshmem.shm_open("/" + made.name, os.O_RDONLY), 1) == b"\\7"
    made.close(), made.unlink()
    # As Chromium did before it had memfds, and Electron does.
    name = f"/dev/shm/.org.chromium.Chromium.{os.getpid()}"
    writer = os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    reader = os.open(name, os.O_RDONLY)
    os.unlink(name)
    assert os.path.sameopenfile(reader, writer) and not os.path.lexists(name)
print("done")
"""


@writing_plans
def test_the_commands_own_shared_memory_works(user_box, plan, shm):
    options = [*plan.options, "--allow-own-sockets"]
    assert user_box.python(plan.policy, OWN_MEMORY, options=options).ok().stdout == "done\n"
    script = f"umask 27; echo a >{shm}; mv {shm} {shm}2; cat {shm}2; stat -c %a%F {shm}2"
    result = user_box.sh(plan.policy, script, options=options)
    assert result.ok().stdout == "a\n640regular file\n"
    assert user_box.run(plan.policy, "cat", f"{shm}2", options=options).status == 1


def test_a_note_tells_when_no_more_files_in_shared_memory_can_be_read(user_box, shm):
    script = f"for n in 1 2 3 4 5 6 7 8 9; do echo $n >{shm}$n$$; cat {shm}$n$$; done"
    result = user_box.sh(W, script, options=["--trap-format", "text"])
    assert len(result.stdout.split()) == 8 and "--traps all" in result.stderr
    assert len(user_box.sh(W, script, options=["--traps", "all"]).ok().stdout.split()) == 9


def need(box, program):
    if box.bare("sh", "-c", f"command -v {program}").status:
        missing(program)


OWN_TERMINALS = {
    "script": "script -qec 'stty -F $(tty) sane && echo done' /dev/null",
    "expect": "expect -c 'spawn -noecho echo done; expect eof'",
    "tmux": "tmux -S $TMPDIR/s new -d 'tty -s && echo done >f; tmux wait -S w' \\; wait w; cat f",
    "python3": f"{PYTHON} -c 'import os, pty; m, t = pty.openpty(); os.write(m, b\"done\\n\");"
               "print(open(os.ttyname(t)).readline())'",
}


@pytest.mark.parametrize("program", OWN_TERMINALS)
@pytest.mark.parametrize("abi", [4, None], ids=["abi4", "newest"])
@pytest.mark.heavy
def test_the_commands_own_terminals_work(make_box, abi, program):
    box = make_box(user=ORDINARY, abi=abi)
    need(box, program)
    result = box.sh(["--profile", "dev"], OWN_TERMINALS[program],
                    env={"SHELL": "/bin/sh", "LC_ALL": "C.UTF-8"})
    assert result.ok().stdout.split() == ["done"]


@writing_plans
def test_stty_sets_up_any_number_of_the_commands_terminals(user_box, plan):
    code = """import os, subprocess
for turn in range(6):
    subprocess.run(["stty", "-F", os.ttyname(os.openpty()[1]), "sane"], check=True)"""
    user_box.python(plan.policy, code, options=plan.options).ok()


@pytest.mark.parametrize("abi", [4, None], ids=["abi4", "newest"])
@pytest.mark.heavy
def test_postgresql_starts_and_starts_again_in_a_later_run(make_box, abi):
    box = make_box(user=ORDINARY, abi=abi)
    folders = glob.glob("/usr/lib/postgresql/*/bin") or missing("postgresql")
    start = f"""set -e; PATH={folders[0]}:$PATH
        test -d db || initdb -N db >/dev/null
        pg_ctl -s -D db -l log -o "-F -k $TMPDIR -c listen_addresses=" start
        sql() {{ psql -qAt -h $TMPDIR postgres -c "$1"; }}
        """
    dev = ["--profile", "dev"]
    box.sh(dev, start + "sql 'create table t as select 7'; pg_ctl -s -D db stop").ok()
    result = box.sh(dev, start + "sql 'table t'; pg_ctl -s -D db stop")
    assert result.ok().stdout == "7\n"


@pytest.mark.heavy
def test_command_lines_outside_are_closed_where_reads_are_supervised(user_box):
    need(user_box, "pgrep")
    mark = user_box.root.name
    outsider = user_box.spawn("sh", "-c", "echo; read line", f"{mark}-theirs",
                              stdin=subprocess.PIPE)
    outsider.stdout.readline()
    confined = Caller(user_box, SUPERVISED)
    for name in ("cmdline", f"task/{outsider.pid}/cmdline"):
        path = f"/proc/{outsider.pid}/{name}"
        pinned = confined.open(path, os.O_PATH)
        assert confined.open(path, os.O_RDONLY) == -errno.EACCES
        assert confined.open(f"/proc/self/fd/{pinned}", os.O_RDONLY) == -errno.EACCES
        Caller(user_box, filesystem(SUPERVISED, allowRead=["/proc/**/cmdline"])).ok(
            "openat", AT_FDCWD, path, os.O_RDONLY)
    for lister in ("ps -ef", "pgrep -af .", "top -bcn1 -w500"):
        script = f'sh -c "{lister}; true" {mark}-$((1 + 1))'
        assert f"{mark}-theirs" in user_box.bare("sh", "-c", script).ok().stdout
        shown = user_box.sh(SUPERVISED, script).ok().stdout
        assert f"{mark}-2" in shown and f"{mark}-theirs" not in shown


def test_a_session_sees_its_own_command_lines_but_not_their_memory(box):
    first, second = (Caller(box, SUPERVISED, ["--session", box.root.name]) for _ in range(2))
    try:
        assert second.open(f"/proc/{first.pid}/cmdline", os.O_RDONLY) >= 0
        for name in ("environ", "fd/0", "cwd/."):
            assert second.open(f"/proc/{first.pid}/{name}", os.O_RDONLY) == -errno.EACCES
    finally:
        box.cli("session", "end", box.root.name)
