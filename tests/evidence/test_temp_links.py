"""A symlink in /tmp or /var/tmp leads only where the command may write."""

import errno
import os
import random
import subprocess

import pytest

from evidence.caller import AT_FDCWD, IN_CHILD, RENAME_EXCHANGE, Caller
from evidence.test_own_temp import DENIED, DEV, OWN, stem, theirs  # noqa: F401
from harness import PYTHON, W, filesystem, need

# flake8: noqa: F811

# Each script makes $L lead to a file in $TO, and its last command is the one that counts.
WAYS = {
    "absolute": "ln -s $TO/f $L",
    "relative": "ln -s ../..$TO/f $L",
    "through the project": "ln -s $WORK/../${TO##*/}/f $L",
    "moved from the project": "ln -s $TO/f l; mv -T l $L",
    "moved from TMPDIR": "ln -s $TO/f $TMPDIR/l; mv -T $TMPDIR/l $L",
    "moved up": "mkdir -p $L.d/e; ln -s ../..$TO/f $L.d/e/l; mv -T $L.d/e/l $L",
    "over a file": ": >$L; ln -sfT $TO/f $L",
    "hard link": "ln -s $TO/f l; ln -PT l $L",
    "chain": "ln -s $TO/f l; ln -s $WORK/l $L",
    "chain by its own folder": "mkdir $L.d; ln -s $WORK/l $L.d/l; ln -s $TO l; ln -s $L.d/l/f $L",
    "chain made later": "ln -s $WORK/l $L; ln -s $TO/f l",
    "chain moved in later": "ln -s $WORK/l/f $L; ln -s $TO m; mv m l",
    "chain in a folder moved in later": "ln -s $WORK/d/l $L; mkdir e; ln -s $TO/f e/l; mv e d",
    "chain made longer": "ln -s m l; ln -s $WORK/l $L; ln -s $TO/f m",
}


@pytest.mark.parametrize("script", WAYS.values(), ids=WAYS)
def test_no_way_leads_outside(user_box, stem, script):
    box = user_box
    *first, last = script.split("; ")
    env = {"L": stem, "TO": box.out}
    result = box.sh(OWN, f"set -e; {'; '.join([*first, 'echo ready', last])}", env=env)
    assert result.status and result.stdout == "ready\n"
    assert result.traps[0]["rule"]["origin"].startswith("a symlink there")
    assert os.path.realpath(stem) != f"{box.out}/f"
    box.sh(OWN, "rm -rf $L $L.d ./*", env=env).ok()
    box.sh(filesystem(OWN, allowWrite=[".", "$OUT"]), f"set -e; {script}", env=env).ok()
    assert os.path.realpath(stem) == f"{box.out}/f"


def test_a_later_run_cannot_divert_it_from_any_project(box, stem):
    box.mkdir("sub")
    box.sh(OWN, f"ln -s $WORK/sub/l {stem}").ok()
    for cwd in (".", "sub"):
        assert box.sh(OWN, "ln -s $OUT/f $WORK/sub/l", cwd=cwd).status
        box.sh(OWN, "ln -s f $WORK/sub/l && rm $WORK/sub/l", cwd=cwd).ok()
    box.sh(OWN, f"rm {stem} && ln -s $OUT/f sub/l").ok()


@pytest.mark.parametrize("policy", [W, ["--mode", "workspace-write"]])
def test_nor_can_a_run_without_the_key(box, stem, policy):
    box.sh(OWN, f"ln -s $WORK/l {stem}").ok()
    assert box.sh(policy, "ln -s $OUT/f l").status
    box.sh(policy, "ln -s f l && ln -s $OUT/f other").ok()
    assert os.path.realpath(stem) == f"{box.work}/f"


def test_what_a_link_may_name(user_box, stem):
    box = user_box
    box.bare("git", "init", "-q").ok()
    box.sh(DEV, f"""mkdir -p x/y/z shut {stem}.own; ln -s x/y/z deep; ln -s loop loop
                    ln -s $OUT shut/l; chmod 0 shut""").ok()
    caller = Caller(box, DEV)
    work = box.work
    for target in (work / ".envrc", work / ".git/config", work / ".git/hooks/pre-commit",
                   theirs(box, f"{stem}.theirs"), ".", work / "loop", work / "shut/l/f",
                   work / "deep/../../out", f"/proc/{caller.pid}/cwd/f", "/dev/stdout",
                   f"/proc/self/cwd/../../..{work}/f"):
        assert caller("symlinkat", target, AT_FDCWD, stem) == DENIED, target
    for target in (work, work / "new/f", work / "deep/f", work / "x/../f", "/dev/null",
                   f"{stem}.own/f", os.path.basename(stem) + ".free"):
        caller.ok("symlinkat", target, AT_FDCWD, stem)
        caller.ok("unlinkat", AT_FDCWD, stem, 0)


def test_a_link_cannot_be_diverted_behind_a_folder_that_is_shut(user_box, stem):
    user_box.sh(OWN, f"""mkdir -p d/e; ln -s $WORK/d/e/l {stem}; cd d/e
                         chmod 0 ..; ln -s $OUT/f l; chmod 755 $WORK/d""").ok()
    assert os.path.realpath(stem) != f"{user_box.out}/f"


def test_a_link_behind_a_shut_folder_is_left_by_a_run_that_could_not_open_it(user_box, stem):
    user_box.sh(OWN, f"mkdir d; ln -s $WORK/d/f {stem}; chmod 0 d").ok()
    user_box.sh(OWN, "ln -s / l; mkdir a; mv a b", cwd="$OUT").ok()
    assert os.path.islink(stem)


def test_shared_memory_cannot_become_a_link(box, stem):
    name = f"/dev/shm/{os.path.basename(stem)}"
    code = """if True:
        import os, sys
        for name in sys.argv[1:]:
            open(name, "x")
        os.rename(sys.argv[2], sys.argv[1])
        os.symlink("/", sys.argv[2] + ".link")
        try:
            os.rename(sys.argv[2] + ".link", sys.argv[1])
        except PermissionError:
            print("refused")"""
    os.mkdir(f"{name}.d")
    try:
        policy = filesystem(allowWrite=[f"{name}.d"])
        assert box.python(policy, code, name, f"{name}.d/f").ok().stdout == "refused\n"
    finally:
        subprocess.run(["rm", "-rf", name, f"{name}.d"], check=True)


@pytest.mark.parametrize("runs", [1, 2])
def test_two_calls_at_once_leave_no_link_that_leads_outside(box, stem, runs):
    first = Caller(box, OWN, ["--traps", "none"])
    second = first if runs == 1 else Caller(box, OWN, ["--traps", "none"])
    made = 0
    for _ in range(200):
        calls = [(first, ("symlinkat", box.work / "l", AT_FDCWD, stem)),
                 (second, ("symlinkat", box.out / "f", AT_FDCWD, "l"))]
        for tag, (caller, call) in enumerate(calls, 1):
            caller.send(call, manner=IN_CHILD, tag=tag)
        for caller, _ in calls:
            caller.receive()
        made += [caller.result(tag) for tag, (caller, _) in enumerate(calls, 1)].count(0)
        assert os.path.realpath(stem) != f"{box.out}/f"
        for name in (stem, "l"):
            first("unlinkat", AT_FDCWD, name, 0)
    assert made >= 200


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_never_lead_a_link_outside(box, stem, seed):
    """The oracle is the C library's realpath, on the disk as each call has left it."""
    chance, caller = random.Random(seed), Caller(box, OWN, ["--traps", "none"])
    tops = [f"{stem}.{name}" for name in "ab"]
    free = ("/var/tmp/a", "/var/tmp/b")  # where a relative target leads from there
    names = [*tops, *tops, *(f"{top}/a" for top in tops),
             *(str(box.work / name) for name in ("a", "b", "a/a", "a/b", "b/a"))]
    targets = [*names, str(box.out), "a", "b", "..", "../out", "a/..", "a/../../out"]
    results = []
    for _ in range(1500):
        a, b = chance.sample(names, 2)
        results.append(caller(*chance.choice([
            *[("symlinkat", chance.choice(targets), AT_FDCWD, a)] * 3,
            ("mkdirat", AT_FDCWD, a, 0o755), ("linkat", AT_FDCWD, a, AT_FDCWD, b, 0),
            ("unlinkat", AT_FDCWD, a, 0), ("unlinkat", AT_FDCWD, a, 0x200),
            ("renameat2", AT_FDCWD, a, AT_FDCWD, b, chance.choice([0, RENAME_EXCHANGE]))])))
        for top in tops:
            assert os.path.realpath(top).startswith((str(box.work), stem, *free))
    assert results.count(0) > 100 and results.count(-errno.EACCES) > 10


@pytest.mark.parametrize("script", [
    "ln -s $OUT/f $L/d/l", "ln -s ../../../..$OUT $L/d/l", "ln -s $OUT/f l; mv l $L/d",
    "ln -s $OUT/f l; ln -P l $L/d", "mkdir e; ln -s $OUT/f e/l; mv e/ $L/d",
    "ln -s $OUT l; ln -s $WORK/l/f $L/d/l"])
def test_a_deeper_link_does_not_lead_outside_either(user_box, stem, script):
    result = user_box.sh(OWN, f"set -e; mkdir -p $L/d; {script}", env={"L": stem})
    assert result.status and result.traps[0]["rule"]["origin"].startswith("a symlink there")
    assert not user_box.bare("find", stem, "-type", "l").ok().stdout


def test_checkouts_and_virtual_environments_keep_their_links(user_box, stem):
    need("git-upload-pack")
    box = user_box
    box.bare("sh", "-c", """git init -q; mkdir d; ln -s ../later d/up; git add .
                            git -c user.name=a -c user.email=a@b commit -qm a""").ok()
    result = box.sh(DEV, f"""set -e; git clone -q . {stem}.c; git -C {stem}.c status -s
        {PYTHON} -m venv --without-pip {stem}.v; mkdir {stem}.v/0; ln -s {stem}.v/0 {stem}.v/current
        {stem}.v/bin/python -c 'print(1)'""")
    assert result.ok().stdout == "1\n" and os.readlink(f"{stem}.c/d/up") == "../later"
    assert not result.traps and os.path.islink(f"{stem}.v/bin/python")


def test_a_later_launch_does_not_follow_such_a_link_to_a_new_write_root(box, stem):
    box.sh(OWN, f"mkdir {stem} {stem}/real; ln -s $WORK/l {stem}/out; ln -s $OUT l").ok()
    policy = filesystem(OWN, allowWrite=[f"{stem}/out", f"{stem}/real"])
    box.sh(policy, f": >{stem}/real/f && ! touch $OUT/f").ok()
    assert not os.listdir(box.out)


@pytest.mark.parametrize("policy", [OWN, W])
def test_another_project_follows_the_users_link_and_not_a_commands(box, stem, policy):
    box.sh(OWN, f"ln -s $WORK/a {stem}.command; mkdir -p a/d b/d").ok()
    os.symlink(box.work / "b", f"{stem}.user")
    policy = filesystem(policy, allowWrite=[f"{stem}.command/d", f"{stem}.user/d"])
    box.sh(policy, f"touch {stem}.command/d/f; touch {stem}.user/d/f", cwd="$OUT").ok()
    assert (os.listdir(box.work / "a/d"), os.listdir(box.work / "b/d")) == ([], ["f"])
