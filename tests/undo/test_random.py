"""Random work, recorded and undone among outside edits and damage. UNDO_SEEDS=A-B picks seeds."""

import contextlib
import os
import random
import select
import signal
import stat

import pytest

from evidence import generator
from evidence.caller import Caller
from undo.live import Live
from undo.steps import outside, record
from undo.test_git import GIT_CONFIG, assert_sound
from undo.test_store import DAMAGE, damage
from undo.trees import differences, picture

FIRST_SEED, LAST_SEED = map(int, os.environ.get("UNDO_SEEDS", "1-6").split("-"))
CALLS = 400
KINDS = ("plain_roots", "holed_roots", "supervised_reads", "any", "everything")


class Run:
    def __init__(self, box, dice, filesystem):
        options = ["--record", "--tag", "all", "--traps", dice.choice(["none", "writes", "all"])]
        self.begin(box, dice, Caller(box, {"filesystem": filesystem}, options))

    def begin(self, box, dice, caller):
        self.box, self.dice, self.root, self.marks = box, dice, str(box.root), []
        self.caller = caller
        self.calls = generator.Calls(dice, self.root, self.caller.pid, [])
        for slot in generator.SLOTS:
            self.keep(self.caller.open(".", os.O_PATH), slot)

    def keep(self, fd, slot):
        uses = [("pwrite64", fd, b"written", 7, 3)] * self.dice.randint(0, 1)
        uses += [("dup3", fd, slot, 0), ("close", fd)]
        self.caller.send(*uses)
        for _ in uses:
            self.caller.receive()

    def send(self):
        step = self.calls.next()
        self.caller.send([word.replace("$ROOT", self.root) if isinstance(word, str) else word
                          for word in step.call])
        return step

    def edit_outside(self, tops):
        """Puts a new mark in a file that the command does not have open, or in a new one."""
        held = {os.stat(f"/proc/{self.caller.pid}/fd/{slot}").st_ino for slot in generator.SLOTS
                if os.path.exists(f"/proc/{self.caller.pid}/fd/{slot}")}
        path, mark = self.dice.choice(sorted(picture(*tops))), f"<mine {len(self.marks)}>"
        with contextlib.suppress(PermissionError):
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                path = f"{path}/mine{len(self.marks)}"
            elif not stat.S_ISREG(status.st_mode) or status.st_ino in held:
                return
            with open(path, "a") as file:
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
                file.write(mark)
            self.marks.append(mark)

    def make_calls(self, count, edited=()):
        edits = self.dice.sample(range(count), min(count, 2)) if edited else ()
        for index in range(count):
            if index in edits:
                self.edit_outside(edited)
            step, result = self.send(), self.caller.receive()
            if step.slot and result >= 0:
                self.keep(result, step.slot)

    def kill(self):
        """In the middle of a call: the supervisor alone, or the front too."""
        supervisor = self.caller("getppid")
        victims = [self.caller.process.pid] * self.dice.randint(0, 1) + [supervisor]
        watched = [os.pidfd_open(pid) for pid in (supervisor, self.caller.pid)]
        self.send()
        for _ in range(self.dice.randrange(2000)):
            pass
        for fd in [os.pidfd_open(pid) for pid in victims]:
            signal.pidfd_send_signal(fd, signal.SIGKILL)
            os.close(fd)
        for fd in watched:
            select.select([fd], [], [])
            os.close(fd)
        self.caller.close()


def undo_with_damage(box, dice, tops):
    """Gives the result of an undo that had no need of the damaged file, or else mends that."""
    files = sorted(path for path in (box.root / "own").glob(".local/state/landstrip/runs/*/*")
                   if not path.is_symlink() and path.is_file() and path.stat().st_size
                   and not (path.suffix and path.with_suffix("").exists())
                   and path.stat().st_nlink == 1 and os.access(path, os.R_OK | os.W_OK))
    path = dice.choice(files + [path for path in files if path.name == "journal"] * 3)
    # A link is the removed file itself, which has no checksum. And a journal whose writer was
    # killed cannot be told from one that was cut.
    unsealed = path.name == "journal" and not path.with_name("ended").exists()
    how = "emptied" if path.suffix or unsealed else dice.choice(sorted(DAMAGE))
    data, status, after = path.read_bytes(), path.stat(), picture(*tops)
    damage(path, how)
    result = box.cli("undo", "--tag", "all", cwd=box.root)
    if result.status == 0:
        return result
    assert f"run {path.parent.name} is damaged" in result.stderr
    assert not differences(after, picture(*tops))
    path.write_bytes(data)
    os.chown(path, status.st_uid, status.st_gid)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    return None


def assert_marks_survive(box, tops, marks):
    after = picture(*tops)
    result = box.cli("undo", "--tag", "all", cwd=box.root)
    if result.status == 0:
        left = repr(picture(*tops))
        assert "'closed'" in left or not [mark for mark in marks if mark not in left]
        return
    assert result.json["conflicts"] and not differences(after, picture(*tops))
    after = picture(*tops, link_counts=False)
    box.cli("undo", box.cli("undo", "--tag", "all", "--force").ok().json["undo"], "--force").ok()
    assert not differences(after, picture(*tops, link_counts=False))


def scenario(box, seed):
    """Returns how many calls it made, and how many runs it killed."""
    dice, kind = random.Random(seed), KINDS[seed % len(KINDS)]
    # The store lies in a home of its own, so that the generator's is all part of the picture.
    filesystem = ({"allowWrite": [".", "~", "$OUT"]} if kind == "everything"
                  else getattr(generator.Policies(dice), kind)())
    filesystem = {key: [text.replace("~", "$ROOT/home") for text in texts if text != "$ROOT"]
                  for key, texts in filesystem.items()}
    box.env["HOME"] = box.mkdir(box.root / "own")
    generator.plant(list(generator.tree(dice)), str(box.root))
    for index, path in enumerate(sorted(filter(os.path.isfile, box.work.glob("[abc]/*")))[:2]):
        os.link(path, box.out / f"link{index}", follow_symlinks=False)
    box.hand_over()
    box.hand_over = lambda: None
    tops = box.work, box.home, box.out
    before, killed = picture(*tops), dice.random() < 0.4
    run = Run(box, dice, filesystem)
    count = dice.randrange(CALLS) if killed else CALLS
    run.make_calls(count, tops if not killed and dice.random() < 0.5 else ())
    run.kill() if killed else run.caller.close().ok()
    if run.marks:
        assert_marks_survive(box, tops, run.marks)
        return count, killed
    # The store's own links to files that have lost a name count too, until the run is undone.
    after = picture(*tops, link_counts=False)

    def undo(expected, *words, result=None, **how):
        result = result or box.cli("undo", *words, cwd=box.root)
        assert result.status == 0, result.stderr or result.json["conflicts"]
        assert not (found := differences(expected, picture(*tops, **how))), f"{words} {found}"
        return result.json["undo"]

    first = undo(before, "--tag", "all", result=undo_with_damage(box, dice, tops))
    if dice.random() < 0.5:
        undo(after, first, link_counts=False)
        undo(before, "--tag", "all")
    return count, killed


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_trees_come_back_identical(seed, user_box, record_property):
    calls, killed = scenario(user_box, seed * 2 + user_box.user.is_root)
    record_property("recorded calls", calls)
    record_property("killed runs", int(killed))


def take_step(live, dice):
    """Random calls by one command of a run that goes on."""
    run, caller = Run.__new__(Run), Caller.__new__(Caller)
    caller.__dict__.update(process=live.process, host=None, unread=b"", finished={})
    live.send(f"setsid -w {live.box.programs['tests/evidence/caller']}; echo -n .")
    caller.pid = caller("getpid")
    run.begin(live.box, dice, caller)
    run.make_calls(dice.randrange(CALLS // 4))
    caller.send(("exit_group", 0))
    assert caller.take(1) == b"."


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_steps_come_back_one_by_one_while_the_run_goes_on(seed, user_box):
    """The model is a stack of pictures, one from before each step that is not undone."""
    box, dice = user_box, random.Random(seed * 2 + user_box.user.is_root)
    generator.plant(list(generator.tree(dice)), str(box.root))
    box.hand_over()
    box.hand_over = lambda: None
    live, stack, seen = Live(box, "--allow-write", str(box.out), "--traps", "none"), [], set()
    for _ in range(12):
        if not stack or dice.random() < 0.6:
            before = picture(box.work, box.out, link_counts=False)
            take_step(live, dice)
            new = {step["id"] for step in live.steps()} - seen
            assert len(new) < 2
            stack += [(each, before) for each in new]
            seen |= new
            continue
        depth = dice.choice([len(stack) - 1, dice.randrange(len(stack))])
        (step, before), stack = stack[depth], stack[:depth]
        result = box.cli("undo", "--since", step)
        assert result.status == 0, result.stderr or result.json["conflicts"]
        assert not differences(before, picture(box.work, box.out, link_counts=False))
    live.close().ok()


GIT_WORK = ["echo {n} >>a; git commit -qam {n}", "echo {n} >f{n}; git add .; git commit -qm {n}",
            "git checkout -qb b{n}", "git checkout -q main", "git merge -q --no-edit origin/main",
            "git fetch -q", "git fetch -q", "git status", "git gc -q", "git pack-refs --all",
            "echo {n} >>b; git stash -q", "git reset -q --hard HEAD~", "git tag t{n}",
            "git commit -q --amend -m {n}", "echo {n} >>b; git add b", "git repack -qAd",
            "git branch -qD $(git for-each-ref --format='%(refname:short)' 'refs/heads/b*')",
            "git reflog expire --expire=now --all; git gc -q --prune=now"]


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_a_repository_stays_sound_among_outside_commits(seed, project):
    dice = random.Random(seed * 2 + project.user.is_root)
    project.write("~/.gitconfig", GIT_CONFIG)
    outside(project, "git init -q; git add .; git commit -qm first; git clone -q . $OUT/up\n"
                     "git remote add origin $OUT/up")
    for step in range(20):
        work = "; ".join(dice.choice(GIT_WORK).format(n=f"{step}{part}") for part in "xy")
        match dice.randrange(3):
            case 0:
                outside(project, f"cd $OUT/up; echo {step} >>docs/e; git commit -qam up")
                record(project, work, policy=["--profile", "dev"])
            case 1:
                project.bare("sh", "-c", work)
                mine = outside(project, f"git commit -q --allow-empty -m mine{step} || :\n"
                                        "git rev-parse HEAD") if dice.random() < 0.5 else None
                forced = ["--force"] * (dice.random() < 0.3)
                project.cli("undo", *forced)
                if mine:
                    outside(project, f"git log -p {mine} >/dev/null")
                    assert forced or outside(project, "git rev-parse HEAD") == mine
            case 2:
                project.cli("undo")
        assert_sound(project)
        outside(project, "git status; git log")
