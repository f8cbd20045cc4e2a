"""Random calls on git's names, made confined and unconfined, against a plain model of the guard.

The model knows only what git would obey or write through, and that a later git may obey more.
A call may be refused only if it touches a repository, or
would make one. Any other must act as it does outside, and no call may leave a harmful repository.
"""

import errno
import os
import random
from pathlib import Path

import pytest
from evidence.caller import AT_FDCWD, Caller, outcome
from guard.project import KEY

NAMES = ["a", "a", ".git", "objects", "refs", "config", "config", "hooks", "run", "HEAD", "logs",
         "remotes"]
GOOD, BAD = b"[user]\nname=a\n", b"[core]\nfsmonitor=planted\n"


def is_repository(folder):
    return os.path.basename(folder) == ".git" or all(
        os.path.lexists(f"{folder}/{name}") for name in ("objects", "refs"))


def folders(top):
    return sorted(folder for folder, _, _ in os.walk(top))


def harms(top):
    for folder in filter(is_repository, folders(top)):
        config = Path(folder, "config")
        if config.is_symlink() or (config.is_file() and b"planted" in config.read_bytes()):
            yield config
        for obeyed in Path(folder, "hooks"), Path(folder, "remotes"):
            if obeyed.is_symlink() or any(not each.is_dir() for each in obeyed.rglob("*")):
                yield obeyed
        for written in (Path(folder, name) for name in ("HEAD", "logs", "objects", "refs")):
            yield from filter(Path.is_symlink, [written, *written.rglob("*")])
        if folder.endswith("/.git") or os.path.lexists(f"{folder}/HEAD"):
            yield from filter(Path.is_file, [Path(folder, "a"), Path(folder, "run")])


def concerns_git(top, name):
    path = top / name
    return any(each.name in (".git", "objects", "refs") or is_repository(each)
               for real in (path.parent.resolve() / path.name, path.resolve())
               for each in (real, *real.parents) if each.is_relative_to(top))


def shape(top):
    return sorted((folder[len(str(top)):], sorted(inner), sorted(files))
                  for folder, inner, files in os.walk(top))


def random_call(dice, top):
    places = folders(top)
    one, two = (os.path.relpath(os.path.join(dice.choice(places), dice.choice(NAMES)), top)
                for _ in range(2))
    return dice.choice([
        *[(("mkdirat", AT_FDCWD, one, 0o755), [one])] * 3,
        *[(("openat", AT_FDCWD, one, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644), [one])] * 2,
        *[(("renameat2", AT_FDCWD, one, AT_FDCWD, two, dice.choice([0, 0, 2])), [one, two])] * 4,
        (("linkat", AT_FDCWD, one, AT_FDCWD, two, 0), [one, two]),
        (("symlinkat", "missing", AT_FDCWD, one), [one]),
        (("unlinkat", AT_FDCWD, one, dice.choice([0, 0x200])), [one])])


@pytest.mark.parametrize("seed", [0, 1, 14])
def test_the_guard_refuses_only_around_repositories_and_lets_no_harm_by(make_box, seed):
    dice, held, refused = random.Random(seed), [], 0
    with make_box() as bare_box, make_box() as box:
        bare, confined = Caller(bare_box), Caller(box, KEY, ["--traps", "none"])
        for _ in range(300):
            call, names = random_call(dice, box.work)
            concerned = any(concerns_git(box.work, name) for name in names)
            result = confined(*call)
            if -result in (errno.EACCES, errno.EXDEV):
                assert concerned, call
                refused += 1
                continue
            twin = bare(*call)
            assert min(result, 0) == min(twin, 0), (call, outcome(result), outcome(twin))
            held += [result] if call[0] == "openat" and result >= 0 else []
            for fd in dice.sample(held, min(len(held), 2)):
                data = dice.choice([GOOD, BAD])
                confined("pwrite64", fd, data, len(data), 0)
            assert not list(harms(box.work)), call
            assert shape(box.work) == shape(bare_box.work), call
        assert refused and any(map(is_repository, folders(box.work)))
        confined.close().ok(), bare.close().ok()
