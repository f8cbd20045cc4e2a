"""Makes the same random calls in two equal trees, one confined, and compares them call by call."""

import collections
import dataclasses
import errno
import fcntl
import os
import random
import stat

from evidence import generator
from evidence.caller import Caller, outcome
from evidence.expectation import SAME, Judge, OutsideWorld, may_fail
from evidence.generator import FS_NODUMP_FL, SLOTS, TOPS, Calls, Name, Policies
from evidence.host import Host, TrapFile
from evidence.oracle import Oracle

COMPARE_TREES_EVERY = 50
CALLS_SHOWN = int(os.environ.get("DIFFERENTIAL_HISTORY", 10))
CHOSEN_TIMES_END = 10**15
# The --traps level, and who holds the trap descriptor.
LISTENERS = {"none": ("none", None), "writes": ("writes", TrapFile), "all": ("all", TrapFile),
             "writes-refused": ("writes", lambda: Host("deny")),
             "all-refused": ("all", lambda: Host("deny")),
             "all-approved": ("all", lambda: Host("allow"))}


@dataclasses.dataclass(frozen=True)
class Scenario:
    kind: str
    listener: str
    seed: int
    calls: int = 300


def operation_of(step):
    """The name under which a call is counted."""
    kind, *arguments = step.question
    if kind != "open":
        return kind
    writes = arguments[1] & (os.O_ACCMODE | os.O_CREAT | os.O_TRUNC)
    return "write" if writes else "read"


def facts_of(path):
    """The mode, owner, group, link count and mtime, then what the object holds."""
    status = os.lstat(path)
    facts = [stat.filemode(status.st_mode), status.st_uid, status.st_gid, status.st_nlink,
             status.st_mtime_ns]
    if stat.S_ISLNK(status.st_mode):
        return [*facts, os.readlink(path)]
    if stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
        return facts
    facts += [generator.inode_flags(path) & FS_NODUMP_FL,
              {name: os.getxattr(path, name) for name in os.listxattr(path)}]
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            facts.append(file.read())
    return facts


def describe(path, root):
    """Like the harness's snapshot, but equal for two trees that were made at different times."""
    mode, owner, group, links, time, *held = facts_of(path)
    if mode.startswith("l"):
        held = [held[0].replace(root, "$ROOT")]
    return [mode, owner, group, links, min(time, CHOSEN_TIMES_END), *held]


def describe_tree(root):
    facts, paths = {}, [f"{root}/{name}" for name in {*TOPS, *generator.NAMES}]
    while paths:
        path = paths.pop()
        try:
            facts[path.removeprefix(root)] = found = describe(path, root)
            if found[0].startswith("d"):
                paths += [f"{path}/{name}" for name in os.listdir(path)]
        except (FileNotFoundError, PermissionError):
            continue
    return facts


class Twin:
    def __init__(self, box, launch):
        self.root = str(box.root)
        self.caller = launch(box)

    def send(self, call):
        self.caller.send([word.replace("$ROOT", self.root) if isinstance(word, str) else word
                          for word in call])

    def call(self, call):
        self.send(call)
        return self.caller.receive()

    def keep(self, fd, slot, mark):
        """Uses a new descriptor in each way, moves it to the slot, and tells what happened."""
        uses = [("fcntl", fd, fcntl.F_GETFL), ("fcntl", fd, fcntl.F_GETFD),
                ("pread64", fd, bytes(32), 32, 0), ("pwrite64", fd, mark, len(mark), 0),
                ("dup3", fd, slot, 0), ("close", fd)]
        self.caller.send(*uses)
        seen = [(self.caller.receive(), self.caller.data) for _ in uses]
        # The supervisor adds or drops O_NOFOLLOW to pin the object; after open it means nothing.
        return [seen[0][0] & ~os.O_NOFOLLOW, *seen[1:]]


class Comparison:
    """Raises AssertionError, with the policy and the calls so far, at the first difference."""

    def __init__(self, scenario, bare_box, confined_box):
        self.scenario, self.history, self.counts = scenario, [], collections.Counter()
        self.random = random.Random(f"{scenario.kind} {scenario.listener} {scenario.seed}")
        self.filesystem = getattr(Policies(self.random), scenario.kind)()
        self.traps, make_listener = LISTENERS[scenario.listener]
        self.listener = make_listener and make_listener()
        self.approves = getattr(self.listener, "action", None) == "allow"
        entries = list(generator.tree(self.random))
        for box in (bare_box, confined_box):
            generator.plant(entries, str(box.root))
        self.bare, self.confined = Twin(bare_box, Caller), Twin(confined_box, self.launch)
        expanded = {key: [bare_box.expand(text) for text in texts]
                    for key, texts in self.filesystem.items()}
        self.oracle = Oracle(expanded, str(bare_box.work), str(bare_box.home))
        self.judge = Judge(self.oracle, self.bare.root, self.traps)

    def launch(self, box):
        # Unless a host lets one be made elsewhere, every hard link here has only names that the
        # command may write, so their guard must change no answer.
        guard = {"guardHardLinks": True} if self.scenario.seed & 2 and not self.approves else {}
        arguments = box, {"filesystem": {**self.filesystem, **guard}}, ["--traps", self.traps]
        return self.listener.launch(*arguments) if self.listener else Caller(*arguments)

    def require(self, condition, problem):
        assert condition, "\n".join([problem, str(self.scenario), str(self.filesystem),
                                     *map(str, self.history[-CALLS_SHOWN:])])

    def run(self):
        hidden = [entry.stem for entry in
                  self.oracle.of("denyRead", "denyReadAlways", "hideContent")]
        calls = Calls(self.random, self.bare.root, self.bare.caller.pid, hidden)
        for slot in SLOTS:
            for twin in (self.bare, self.confined):
                twin.keep(twin.caller.open(".", os.O_PATH), slot, b"")
        while len(self.history) < self.scenario.calls:
            try:
                self.take(calls.next())
            except OutsideWorld:
                continue
            if len(self.history) % COMPARE_TREES_EVERY == 0:
                self.compare_trees()
        self.compare_trees()
        self.confined.caller.close().ok()
        return self.counts

    def expectation(self, step):
        kind, *arguments = step.question
        names = [word.seen_from_outside(self.bare.root, self.bare.caller.pid)
                 if isinstance(word, Name) else word for word in arguments]
        expectation = self.judge.expect(kind, *names)
        if step.call[0] == "openat2" and self.judge.may_lack_a_supervisor():
            expectation |= may_fail(errno.ENOSYS)
        if not self.approves or any(self.oracle.never_asks(*each) for each in expectation.denials):
            return expectation
        if kind in ("rename", "link") and expectation.refusals:
            return may_fail(errno.EXDEV, *expectation.refusals)
        return may_fail(*expectation.refusals) if expectation.vague else SAME

    def take(self, step):
        expected, operation = self.expectation(step), operation_of(step)
        self.counts[operation] += 1
        result = self.confined.call(step.call)
        records = self.listener.drain() if self.listener else []
        self.history.append((step.call, outcome(result)))
        self.counts["asked"] += any(record["state"] == "query" for record in records)
        self.require(result < 0 or not expected.must_fail, f"forbidden, but done: {expected}")
        if -result in expected.refusals and self.is_reported(expected, result, records):
            self.counts["refused"] += 1
            self.counts[f"{operation} refused"] += expected.must_fail
            return
        # Either it is allowed, or it failed for a reason that must hold outside as well.
        twin_result = self.bare.call(step.call)
        # A denied call that is also wrong in two other ways may give either error.
        doubly_wrong = expected.must_fail and twin_result < 0 and result != -errno.EACCES
        self.require(result == twin_result or doubly_wrong,
                     f"unconfined it gives {outcome(twin_result)}: {expected} {records}")
        self.require(not records or expected.refusals or self.approves or result < 0,
                     f"allowed, but reported: {records}")
        self.counts["done" if result >= 0 else "failed alike"] += 1
        if step.slot and result >= 0:
            self.compare_descriptors(result, step.slot)

    def is_reported(self, expected, result, records):
        """Whether a refusal came with the record that the --traps level promises, if any."""
        owed = {"none": (), "writes": ("write",), "all": ("read", "write")}[self.traps]
        operations = {operation for operation, _ in expected.denials}
        if -result != errno.EACCES or not operations or not operations <= set(owed):
            return True
        named = {(record["operation"], record["path"].replace(self.confined.root, self.bare.root))
                 for record in records if record["state"] == "info"}
        # A name that is not UTF-8 has no exact spelling in JSON.
        exact = not expected.vague and all(path.isascii() for _, path in expected.denials)
        return bool(named & expected.denials if exact else named)

    def compare_descriptors(self, fd, slot):
        mark = b"%d," % len(self.history)
        bare, confined = (twin.keep(fd, slot, mark) for twin in (self.bare, self.confined))
        self.require(bare == confined, f"the descriptor differs:\n{bare}\n{confined}")

    def compare_trees(self):
        bare, confined = describe_tree(self.bare.root), describe_tree(self.confined.root)
        differences = {path: (bare.get(path), confined.get(path)) for path in {*bare, *confined}
                       if bare.get(path) != confined.get(path)}
        self.require(not differences, f"the trees differ: {differences}")


def compare(scenario, new_box):
    """Counts the calls that were "done", "refused", "asked" about, or "failed alike".

    It also counts the calls of each operation, and under "OPERATION refused" those which the model
    forbids and the sandbox refused. A refusal that the model only tolerates is not among them.
    """
    with new_box() as bare_box, new_box() as confined_box:
        comparison = Comparison(scenario, bare_box, confined_box)
        try:
            return comparison.run()
        finally:
            if comparison.listener:
                comparison.listener.close()
