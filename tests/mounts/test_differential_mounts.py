"""The differential test on the mounts back end, whose documented differences are the model here."""

import collections
import errno
import os
import stat

import pytest

from evidence.caller import Caller, outcome
from evidence.differential import Comparison, Scenario, operation_of
from evidence.expectation import SAME, Judge
from evidence.generator import Name, Policies
from evidence.oracle import Oracle, lineage
from harness import ORDINARY, Box

FIRST_SEED, LAST_SEED = map(int, os.environ.get("DIFFERENTIAL_SEEDS", "1-3").split("-"))
MOST_LINKS = 40


class LaunchOracle(Oracle):
    """A path has the verdict of the deepest name above it that existed at launch."""

    def __init__(self, oracle, root):
        self.entries, self.state, self.exact = oracle.entries, oracle.state, oracle
        paths = [os.path.join(parent, name) for parent, folders, files in os.walk(root)
                 for name in folders + files]
        self.links = set(filter(os.path.islink, paths))
        self.existed = {*lineage(root), *paths}

    def at_launch(self, path, links):
        return max((each for each in lineage(path)
                    if each in self.existed and (links or each not in self.links)),
                   key=len, default="/")

    def can_read(self, path, *denials):
        return self.exact.can_read(self.at_launch(path, False), *denials)

    def can_write(self, path):
        return self.can_read(path) and all(self.exact.can_write(self.at_launch(path, links))
                                           for links in (False, True))

    def leads_to_a_root(self, folder):
        return False

    def never_asks(self, operation, path):
        return False


class MountsJudge(Judge):
    def open_for_writing(self, location, flags):
        if location.is_a(stat.S_ISFIFO) and self.oracle.can_read(location.path):
            return self.pipe_may_open(super().open_for_writing(location, flags))
        return super().open_for_writing(location, flags)

    def pipe_may_open(self, expectation):
        return type(expectation)(expectation.refusals) if expectation.must_fail else SAME


def visited(path, links=MOST_LINKS):
    """Every real location that looking a path up passes."""
    for prefix in lineage(path):
        folder, name = os.path.split(prefix)
        place = os.path.normpath(os.path.join(os.path.realpath(folder), name))
        yield place
        if links and os.path.islink(place):
            target = os.readlink(place).removesuffix(" (deleted)")
            yield from visited(os.path.join(os.path.dirname(place), target), links // 2)


class MountsComparison(Comparison):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.oracle = LaunchOracle(self.oracle, self.bare.root)
        self.judge = MountsJudge(self.oracle, self.bare.root, "writes")

    def launch(self, box):
        return Caller(box, {"filesystem": self.filesystem},
                      ["--backend", "mounts", "--enforcement", "best-effort"])

    def is_a_difference(self, step, error):
        """Whether a call that the policy allows may fail like this."""
        kind, *arguments = step.question
        places = [place for word in arguments if isinstance(word, Name)
                  for place in visited(word.seen_from_outside(self.bare.root, self.bare.caller.pid))
                  if place.startswith(self.bare.root)]
        if error == errno.EOPNOTSUPP:
            return "setxattr" in step.call[0] or "removexattr" in step.call[0]
        if error == errno.EXDEV and step.call[0] == "openat2":
            return True  # RESOLVE_NO_XDEV meets one of our mounts
        if not all(map(self.oracle.can_read, places)):
            return True
        on_a_mount = kind in ("rename", "link", "remove")
        return on_a_mount and error in (errno.EXDEV, errno.EBUSY, errno.EROFS)

    def take(self, step):
        expected = self.expectation(step)
        result = self.confined.call(step.call)
        self.history.append((step.call, outcome(result)))
        self.require(result < 0 or not expected.must_fail, f"forbidden, but done: {expected}")
        if expected.must_fail or -result in expected.refusals:
            self.counts[f"{operation_of(step)} refused"] += expected.must_fail
            return
        if result < 0 and self.is_a_difference(step, -result):
            self.counts["differed"] += 1
            return
        twin_result = self.bare.call(step.call)
        # An id that is not the user's own has no meaning in the user namespace.
        unmapped = "chown" in step.call[0] and result == -errno.EINVAL
        early = twin_result < 0 and (unmapped or result == -errno.EROFS)
        self.require(result == twin_result or early,
                     f"unconfined it gives {outcome(twin_result)}: {expected}")
        self.counts["done" if result >= 0 else "failed alike"] += 1
        if step.slot and result >= 0:
            self.compare_descriptors(result, step.slot)


def compare_all(kind, programs):
    counts = collections.Counter()
    for seed in range(FIRST_SEED, LAST_SEED + 1):
        with Box(programs, user=ORDINARY) as bare, Box(programs, user=ORDINARY) as confined:
            # A launch that may write home would make it, in one of the two only.
            for box in (bare, confined):
                for name in "runs", "temp", "approved":
                    box.mkdir(f"~/.local/state/landstrip/{name}")
                for name in "homes", "policies", "profiles":
                    box.mkdir(f"~/.landstrip/{name}")
            counts += MountsComparison(Scenario(kind, "none", seed, 150), bare, confined).run()
    return counts


@pytest.mark.parametrize("kind", Policies.KINDS)
def test_random_calls_agree_with_the_model(kind, programs):
    counts = compare_all(kind, programs)
    assert counts["done"] and counts["write refused"] and counts["change refused"], counts


def test_control_a_run_with_no_sandbox_fails(programs, monkeypatch):
    monkeypatch.setattr(MountsComparison, "launch", lambda self, box: Caller(box))
    with pytest.raises(AssertionError, match="forbidden, but done"):
        compare_all("any", programs)
