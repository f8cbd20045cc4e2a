"""Reads and plays the cases in cases/*.cases.

A case starts at a "== title" line. Lines above the first title belong to every case of the file.
Each line is a verb and its text; an indented line continues the one before.

    needs    linux | root | user | a tool's name      otherwise the case is skipped
    policy   P, W or none, then perhaps "+" and JSON keys without their section
    cwd      the starting directory
    given    a shell script, run unconfined to prepare
    check    the same, to look at the effect

These run a shell script confined:

    allowed  succeeds, as it does unconfined
    fails    fails, as it does unconfined
    denied   fails, changes nothing and shows nothing "classified"; unconfined it succeeds
    partly   fails part-way; unconfined it succeeds
    inside   succeeds, with a result that only holds in the sandbox

These describe the script before them:

    prints   its output, with lines joined by spaces
    says     some of its stderr
    errno    an errno whose message is on its stderr
    trap     OPERATION PATH REASON of a record; what is allowed or fails leaves no record
"""

import errno
import json
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness import P, W, filesystem, need, snapshot
from mounts.differences import DENIAL_ERRORS

# The probe of a cross build has another C library than Python's.
MUSL_WORDING = {errno.EXDEV: "Cross-device link", errno.ELOOP: "Symbolic link loop",
                errno.ENAMETOOLONG: "Filename too long"}

BASES = {"P": P, "W": W, "none": {}}
DETAILS = ("prints", "says", "errno", "trap")
REFUSED = ("denied", "partly")
# A tool is missing, or was called wrongly.
MISTAKES = (64, 127)


@dataclass
class Step:
    verb: str
    text: str
    place: str
    details: list = field(default_factory=list)


@dataclass
class Case:
    name: str
    steps: list

    @property
    def needs(self):
        return [word for step in self.steps if step.verb == "needs" for word in step.text.split()]


def read_cases(folder=Path(__file__).with_name("cases")):
    return [case for path in sorted(folder.glob("*.cases")) for case in _read_file(path)]


def _read_file(path):
    cases = []
    common = steps = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        verb, _, text = line.partition(" ")
        if not line or line.startswith("#"):
            continue
        if verb == "==":
            steps = list(common)
            cases.append(Case(path.stem + ":" + re.sub(r"\W+", "_", text).strip("_"), steps))
        elif not verb:
            steps[-1].text += "\n" + text.strip()
        elif verb in DETAILS:
            steps[-1].details.append((verb, text.strip()))
        else:
            steps.append(Step(verb, text.strip(), f"{path.name}:{number}"))
    return cases


def skip_unless_possible(case, box):
    facts = {"linux": sys.platform == "linux", "root": box.user.is_root,
             "user": not box.user.is_root}
    for word in case.needs:
        if word not in facts:
            need(word, box.env["PATH"])
        elif not facts[word]:
            pytest.skip(f"needs {word}")


class Player:
    """Plays a case confined, at a --traps level."""

    def __init__(self, box, traps=None):
        self.box, self.traps = box, traps
        self.policy, self.cwd, self.launcher = {}, ".", None

    def play(self, steps):
        for step in steps:
            print(f"{step.place}: {step.verb} {step.text}")
            getattr(self, "do_" + step.verb)(step)

    def do_needs(self, step):
        pass

    def do_policy(self, step):
        base, _, keys = step.text.partition(" + ")
        self.policy = filesystem(BASES[base], **json.loads("{" + keys + "}"))
        self.launcher = None

    def do_cwd(self, step):
        self.cwd = step.text

    def do_given(self, step):
        self.box.bare("/bin/sh", "-ec", step.text).ok()

    do_check = do_given

    def do_allowed(self, step):
        assert not self.run(step).ok().traps

    def do_inside(self, step):
        self.run(step).ok()

    def do_fails(self, step):
        result = self.run(step)
        assert result.status not in (0, *MISTAKES) and not result.traps, result

    def do_partly(self, step):
        result = self.run(step)
        assert result.status not in (0, *MISTAKES), result
        assert "classified" not in result.stdout + result.stderr, result
        assert all(trap["kind"] == "filesystem" for trap in result.traps), result

    def do_denied(self, step):
        before = self.state()
        self.do_partly(step)
        assert self.state() == before

    def state(self):
        self.box.hand_over()
        return [snapshot(folder) for folder in (self.box.work, self.box.home, self.box.out)]

    def prefix(self):
        options = ["--traps", self.traps] if self.traps else []
        self.launcher = self.launcher or self.box.launcher(self.policy, options)
        return self.launcher

    def run(self, step):
        result = self.box.bare(*self.prefix(), "/bin/sh", "-ec", step.text, cwd=self.cwd)
        for verb, text in step.details:
            getattr(self, "expect_" + verb)(text, result)
        return result

    def expect_prints(self, text, result):
        assert result.stdout.split() == self.box.expand(text).split(), result

    def expect_says(self, text, result):
        assert self.box.expand(text) in result.stderr, result

    def expect_errno(self, text, result):
        # Seatbelt denies with EPERM.
        name = "EPERM" if text == "EACCES" and sys.platform == "darwin" else text
        wide = self.box.backend == "mounts" and name == "EACCES"
        errors = DENIAL_ERRORS if wide else [getattr(errno, name)]
        texts = [*map(os.strerror, errors), *filter(None, map(MUSL_WORDING.get, errors))]
        assert any(text in result.stderr for text in texts), result

    def expect_trap(self, text, result):
        operation, path, reason = text.split()
        if self.traps == "none" or self.box.backend == "mounts":
            assert not result.traps, result
        elif sys.platform == "linux" and (operation == "write" or self.traps == "all"):
            seen = [(trap["operation"], trap["path"], trap["reason"]) for trap in result.traps]
            assert (operation, str(self.box.path(path)), reason) in seen, result


class Control(Player):
    """Plays a case with no sandbox, to show that the sandbox is what makes the difference."""

    def prefix(self):
        return []

    def do_denied(self, step):
        pass

    do_partly = do_inside = do_check = do_denied

    def succeed(self, step):
        self.box.bare("/bin/sh", "-ec", step.text, cwd=self.cwd).ok()
