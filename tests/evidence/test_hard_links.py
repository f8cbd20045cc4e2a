"""filesystem.guardHardLinks: no name in the project changes a file of a store outside it."""

import errno
import os
import random
import shutil
import subprocess

import pytest
from evidence.caller import Caller
from evidence.generator import inode_flags
from evidence.test_names import furnish
from evidence.variants import ALL_WAYS, FOLLOWING
from harness import PYTHON, filesystem, need, snapshot

DEV = ["--profile", "dev"]
ALONE = filesystem(allowWrite=["."], guardHardLinks=True)
PLACES = ["node_modules/a/f", "env/bin/f"]


def python(code):
    return f"{PYTHON} -ISc \"import os, sys; f = '$F'; {code}\""


def link(box, *names):
    stored = box.write("$OUT/store/f", "stored\n")
    os.utime(stored, (1e9, 1e9))
    os.setxattr(stored, "user.old", b"1")
    for name in names:
        box.mkdir(os.path.dirname(name))
        os.link(stored, box.path(name))
    box.hand_over()
    return state(box.out / "store")


def state(folder, ignored=("links",)):
    return {path: {key: value for key, value in facts.items() if key not in ignored}
            for path, facts in snapshot(folder).items()}


def facts_of(path):
    """Of a file with one name or two, made at any time."""
    status = os.stat(path)
    return (state(path, ["links", "modified"]), status.st_mtime < 2, inode_flags(str(path)))


CHANGES = ["echo more >>$F", "echo new >$F", "exec 3<>$F; echo n >&3", "chmod 755 $F",
           "touch -d 2001-01-01 $F", python("os.truncate(f, 2)"),
           python("os.open(f, os.O_RDONLY | os.O_TRUNC)"), python("os.setxattr(f, 'user.a', b'1')"),
           python("os.removexattr(f, 'user.old')"),
           python("os.fchmod(os.open(f, os.O_RDONLY), 0o600)"),
           python("d = os.open(f, 0); os.fchmod(d, 0o700); os.fchmod(d, 0o600)"),
           "exec 3<$F; echo more >>/proc/self/fd/3", "ln -s $F s; echo more >>s; rm s"]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_reaches_the_projects_own_copy(user_box, place, change):
    box, before = user_box, link(user_box, place)
    shutil.copy2(box.path(place), box.mkdir(f"$OUT/twin/{os.path.dirname(place)}"))
    box.bare("sh", "-c", change, env={"F": place}, cwd="$OUT/twin").ok()
    assert box.sh(DEV, change, env={"F": place}).ok().stderr == ""
    assert state(box.out / "store") == before
    ours, twins = (state(top / os.path.dirname(place), ["modified"])
                   for top in (box.work, box.out / "twin"))
    assert ours == twins
    if "chmod" in change:
        assert box.path(place).stat().st_mtime == 1e9


@pytest.mark.parametrize("name", [name for name in FOLLOWING if name != "linkat away"])
def test_each_call_by_every_name_changes_the_copy_alone(user_box, name):
    box = user_box
    bare, confined = Caller(box), Caller(box, ALONE)
    for index, (label, way) in enumerate(ALL_WAYS.items()):
        results = []
        for caller, folder in ((bare, f"bare{index}"), (confined, f"confined{index}")):
            folder = furnish(box, box.path(folder))
            stored = box.out / folder.name
            os.link(folder / "file", stored)
            before = facts_of(stored)
            spelling = way(caller, folder, "file")
            result = FOLLOWING[name](caller, spelling)
            # Setting all flags drops the one for extents, which ext4 refuses while a write is due.
            if result == -errno.ENOTSUP and "SETFLAGS" in name:
                with open(folder / "file") as file:
                    os.fsync(file.fileno())
                result = FOLLOWING[name](caller, spelling)
            if result == -errno.ENOSYS:
                pytest.skip(f"this kernel has no {name}")
            assert result >= 0 and (facts_of(stored) == before) == (caller is confined), label
            results.append(facts_of(folder / "file"))
        assert results[0] == results[1], label


@pytest.mark.parametrize("change", CHANGES)
def test_each_change_reaches_the_store_without_the_key(user_box, change):
    before = link(user_box, PLACES[0])
    user_box.sh(filesystem(allowWrite=["."]), change, env={"F": PLACES[0]}).ok()
    assert state(user_box.out / "store") != before


@pytest.mark.parametrize("policy", [DEV, ALONE], ids=["dev", "alone"])
@pytest.mark.parametrize("script", [
    "mv $F g; echo >>g", "ln $F g; echo >>g", "mv node_modules m; echo >>m/a/f",
    "ln $F g; rm $F; echo >>g", "mv $F $TMPDIR/g; echo >>$TMPDIR/g",
    "ln $F $TMPDIR/g || cp $F $TMPDIR/g; echo >>$TMPDIR/g",
    "mv node_modules $TMPDIR; echo >>$TMPDIR/node_modules/a/f", "mv $F ~/g; echo >>~/g; true",
    "mv $F /tmp/g$$; echo >>/tmp/g$$; rm -f /tmp/g$$", "exec 3<$F; rm $F; ! echo >>/proc/self/fd/3",
    "exec 3<$F; rm $F; ! chmod 777 /proc/self/fd/3", "ln $F g; ln g h; ln h i; echo >>h",
    "exec 3<$F; rm $F; ln -L /proc/self/fd/3 g; echo >>g",
    "! " + python("d = os.open(f, 0); os.unlink(f); os.fchmod(d, 0o777)")])
def test_no_other_name_leads_to_the_store(user_box, policy, script):
    before = link(user_box, PLACES[0])
    user_box.sh(policy, script, env={"F": PLACES[0]}).ok()
    assert state(user_box.out / "store") == before


def test_a_name_that_is_denied_counts_as_outside(user_box):
    os.link(user_box.write("locked", "old"), user_box.path("free"))
    user_box.sh([*DEV, "--deny-write", "locked"], "printf new >free").ok()
    assert (user_box.read("locked"), user_box.read("free")) == ("old", "new")


def test_a_file_that_the_user_names_or_hands_over_is_changed_as_it_is(user_box):
    link(user_box, "./named", "./log")
    user_box.sh([*DEV, "--allow-write", "named"], "echo 1 >named").ok()
    with open(user_box.path("log"), "a") as log:
        user_box.sh(DEV, "echo 2 >>/dev/stdout", stdout=log).ok()
    assert user_box.read("$OUT/store/f") == "1\n2\n"


def test_a_shared_file_cannot_take_the_place_of_one_that_the_user_names(user_box):
    before = link(user_box, PLACES[0])
    user_box.write("named")
    user_box.sh([*DEV, "--allow-write", "named"], f"mv {PLACES[0]} named; echo >>named").ok()
    assert state(user_box.out / "store") == before and user_box.read("named") == "stored\n\n"


@pytest.mark.parametrize("twin", ["b", "far/away/b", "node_modules/p/b", "~/b", "$TMPDIR/b",
                                  "/tmp/b$$"])
def test_the_projects_own_links_stay_links(user_box, twin):
    os.link(user_box.write("src/a"), user_box.path("early"))
    result = user_box.sh(DEV, f"mkdir -p $(dirname {twin}); ln src/a {twin}; echo 1 >>src/a; "
                         f"echo 2 >>early; cat {twin}; rm {twin}").ok()
    assert result.stdout == "1\n2\n" and user_box.path("early").samefile(user_box.path("src/a"))


def test_own_links_to_a_shared_file_move_to_the_copy_together(user_box):
    before = link(user_box, "a/f", "b/f", "node_modules/p/f", "node_modules/q/f")
    user_box.sh(DEV, "echo p >node_modules/p/f; echo a >a/f").ok()
    assert [user_box.read(f"{name}/f") for name in ("b", "node_modules/p")] == ["a\n", "p\n"]
    assert state(user_box.out / "store") == before


def test_a_tree_that_is_linked_from_outside_takes_one_copy_each(user_box):
    for number in range(50):
        user_box.write(f"$OUT/store/{number % 5}/{number}")
    user_box.bare("sh", "-c", "cp -al $OUT/store tree; ln tree/0/0 last; sleep 2").ok()
    before = state(user_box.out / "store")
    user_box.sh(DEV, "chmod 700 tree/[1-4]/* tree/0/*").ok()
    assert state(user_box.out / "store") == before
    assert user_box.path("last").samefile(user_box.path("tree/0/0"))
    assert {path.stat().st_mode & 0o777 for path in user_box.work.glob("tree/*/*")} == {0o700}


def test_a_local_clone_works_and_leaves_its_origin_alone(user_box):
    git = f"{need('git')} -c user.name=a -c user.email=a@example.com"
    user_box.bare("sh", "-c", f"cd $OUT && git init -q o && cd o && echo 1 >f && git add f && "
                  f"{git} commit -qm 1 && git gc -q && git clone -q . $WORK").ok()
    before = state(user_box.out / "o")
    user_box.sh(DEV, f"cp f g && git add g && {git} commit -qm 2 && git clone -q . c && cd c && "
                "cp f h && git add h && cd .. && git gc -q && git fsck").ok()
    assert state(user_box.out / "o") == before


@pytest.mark.parametrize("script", ["echo more >>$F", "chmod 700 $F", "mv $F g; echo >g",
                                    "echo 1 >>$F; echo 2 >>$F; rm $F", "echo >other/f"])
def test_undo_puts_the_link_back(user_box, script):
    names = [PLACES[0], "other/f", "other/g"]
    before = link(user_box, *names)
    user_box.sh(DEV, script, env={"F": PLACES[0]}, options=["--record"]).ok()
    assert state(user_box.out / "store") == before
    user_box.cli("undo").ok()
    assert state(user_box.out / "store") == before and not user_box.path("g").exists()
    assert all(user_box.path(name).samefile(user_box.out / "store/f") for name in names)


def test_writers_that_race_for_the_copy_all_get_the_same(user_box):
    for number in range(40):
        os.link(user_box.write(f"$OUT/store/{number}"),
                user_box.mkdir("node_modules") / str(number))
    user_box.sh(DEV, "for _ in 1 2 3 4; do (for f in node_modules/*; do printf x >>$f; done) & "
                "done; wait").ok()
    assert {path.read_text() for path in user_box.work.glob("node_modules/*")} == {"xxxx"}
    assert {path.read_text() for path in user_box.out.glob("store/*")} == {""}


SWAP = """import os, select
for number in range(10 ** 9):
    if select.select([0], [], [], 0)[0]:
        break
    os.link("source", "next")
    os.rename("next", "d/target")
    os.rename("d", "e"), os.rename("e", "d")
    try:
        os.unlink("d/target")
    except FileNotFoundError:
        pass"""
WRITE = """import os
done = 0
for _ in range(3000):
    for change in (lambda: open("d/target", "w").close(), lambda: os.chmod("d/target", 0o600)):
        try:
            change()
            done += 1
        except OSError:
            pass
print(done)"""


@pytest.mark.parametrize("apart", [False, True], ids=["one run", "two runs"])
def test_a_name_that_is_swapped_meanwhile_never_leads_to_the_store(user_box, apart):
    box, before = user_box, link(user_box, "./source")
    box.mkdir("d")
    env = {"SWAP": SWAP, "WRITE": WRITE}
    write, swap = (f'{PYTHON} -IS -c "${name}"' for name in ("WRITE", "SWAP"))
    if apart:
        launcher = box.launcher(ALONE)
        swapper = box.spawn(*launcher, "sh", "-c", swap, env=env, stdin=subprocess.PIPE)
        result = box.bare(*launcher, "sh", "-c", write, env=env)
        box.finish(swapper).ok()
    else:
        result = box.sh(ALONE, f"{write} | tee done | {swap} && cat done", env=env)
    assert int(result.ok().stdout) > 100 and state(box.out / "store") == before


LOSE_NAME = """import os, threading
for number in range(500):
    fd = os.open(f"node_modules/{number}", os.O_RDONLY)
    remover = threading.Timer(0, os.unlink, [f"node_modules/{number}"])
    remover.start()
    try:
        os.fchmod(fd, 0o600)
    except PermissionError:
        pass
    remover.join()
    os.close(fd)"""


def test_a_name_that_goes_meanwhile_does_not_make_the_stores_the_only_one(user_box):
    folder = user_box.mkdir("node_modules")
    for number in range(500):
        os.link(user_box.write(f"$OUT/store/{number}"), folder / str(number))
    user_box.python(ALONE, LOSE_NAME).ok()
    assert {path.stat().st_mode & 0o777 for path in user_box.out.glob("store/*")} == {0o644}
    assert not os.listdir(folder)


@pytest.mark.parametrize("seed", range(4))
def test_a_project_behaves_as_its_twin_that_shares_nothing(user_box, seed):
    """The model: a copy of the project, with its own links kept, where the steps run unconfined."""
    box, draw = user_box, random.Random(seed)
    names = [f"{folder}/{leaf}" for folder in "abc" for leaf in "wxyz"]
    for number, name in enumerate(draw.sample(names, 9)):
        source = box.path(f"{'$OUT/store' if number % 3 else 'own'}/{number % 4}")
        if not source.exists():
            box.write(source, f"{number}\n")
        os.link(source, box.mkdir(name[0]) / name[2:])
    box.bare("cp", "-a", box.work, box.out / "twin").ok()
    before = state(box.out / "store")
    steps = ["echo {n} >>{a}", "echo {n} >{a}", "chmod 7{m}0 {a}", "ln {a} {b}", "rm {a}",
             "cp {a} {b}", "mv {a} t && mv t {b}", "truncate -cs {m} {a}", "mv a t; mv b a; mv t b"]
    script = "".join(
        f"({draw.choice(steps)}) 2>/dev/null; echo $?\n".format(
            n=n, m=draw.randrange(8), a=draw.choice(names), b=draw.choice(names))
        for n in range(80)) + "rm -f t"
    assert box.sh(DEV, script).stdout == box.bare("sh", "-c", script, cwd="$OUT/twin").stdout
    ignored = ("links", "modified")
    assert state(box.work, ignored) == state(box.out / "twin", ignored)
    assert state(box.out / "store") == before
