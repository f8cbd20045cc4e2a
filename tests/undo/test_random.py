"""The differential generator's calls, recorded and undone. UNDO_SEEDS=A-B picks the seeds."""

import os
import random
import select
import signal

import pytest

from evidence import generator
from evidence.caller import Caller
from undo.trees import differences, picture

FIRST_SEED, LAST_SEED = map(int, os.environ.get("UNDO_SEEDS", "1-6").split("-"))
CALLS = 400
KINDS = ("plain_roots", "holed_roots", "supervised_reads", "any", "everything")


class Run:
    def __init__(self, box, dice, filesystem):
        options = ["--record", "--tag", "all", "--traps", dice.choice(["none", "writes", "all"])]
        self.box, self.dice, self.root = box, dice, str(box.root)
        self.caller = Caller(box, {"filesystem": filesystem}, options)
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

    def make_calls(self, count):
        for _ in range(count):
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
    run.make_calls(count)
    run.kill() if killed else run.caller.close().ok()
    # The store's own links to files that have lost a name count too, until the run is undone.
    after = picture(*tops, link_counts=False)

    def undo(expected, *words, **how):
        result = box.cli("undo", *words, cwd=box.root)
        assert result.status == 0, result.stderr or result.json["conflicts"]
        assert not (found := differences(expected, picture(*tops, **how))), f"{words} {found}"
        return result.json["undo"]

    first = undo(before, "--tag", "all")
    if dice.random() < 0.5:
        undo(after, first, link_counts=False)
        undo(before, "--tag", "all")
    return count, killed


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_trees_come_back_identical(seed, user_box, record_property):
    calls, killed = scenario(user_box, seed * 2 + user_box.user.is_root)
    record_property("recorded calls", calls)
    record_property("killed runs", int(killed))
