"""What each kind of call must do under a policy, given the state of the unconfined tree."""

import dataclasses
import errno
import itertools
import os
import stat

from evidence.caller import RENAME_EXCHANGE, RENAME_NOREPLACE
from evidence.generator import NAMES

SUFFIXES = ["/" + "/".join(names) for length in (1, 2)
            for names in itertools.product(NAMES, repeat=length)]


@dataclasses.dataclass(frozen=True)
class Expectation:
    """A call must match its unconfined twin, unless it fails with one of the refusals."""

    refusals: frozenset = frozenset()
    must_fail: bool = False
    denials: frozenset = frozenset()  # (operation, path): a trap has to name one of them
    vague: bool = False  # it may also be refused for a reason that `denials` does not hold

    def __or__(self, other):
        return Expectation(self.refusals | other.refusals, self.must_fail or other.must_fail,
                           self.denials | other.denials, self.vague or other.vague)


SAME = Expectation()


def may_fail(*refusals):
    return Expectation(frozenset(refusals), vague=bool(refusals))


def fails(*refusals):
    return Expectation(frozenset(refusals), True, vague=True)


def denied(operation, path):
    return Expectation(frozenset([errno.EACCES]), True, frozenset([(operation, path)]))


class OutsideWorld(Exception):
    """The call would leave the scratch tree, so neither twin makes it."""


@dataclasses.dataclass
class Location:
    path: str
    status: os.stat_result  # None if nothing has that name yet
    deleted: bool = False

    def is_a(self, test):
        return self.status is not None and test(self.status.st_mode)


def existing(name, follow):
    fd = os.open(name, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
    try:
        path = os.readlink(f"/proc/self/fd/{fd}")
        return Location(path.removesuffix(" (deleted)"), os.fstat(fd), path.endswith(" (deleted)"))
    finally:
        os.close(fd)


def entry(name):
    """The directory entry that a name ends in, whether or not it is there."""
    folder, leaf = os.path.split(name.rstrip("/"))
    parent = existing(folder + "/.", True)
    if leaf in (".", "..") or parent.deleted:
        raise FileNotFoundError(name)
    path = f"{parent.path}/{leaf}"
    return Location(path, os.lstat(path) if os.path.lexists(path) else None)


def to_create(name):
    """Where open(O_CREAT) ends up, through dangling links."""
    try:
        return existing(name, True)
    except FileNotFoundError:
        location = entry(name)
    if location.status is None:
        return location
    return to_create(os.path.join(os.path.dirname(location.path), os.readlink(location.path)))


class Judge:
    """Its methods take names that reach the unconfined twin's files from this process."""

    def __init__(self, oracle, world, traps):
        self.oracle, self.world, self.traps = oracle, world, traps

    def expect(self, kind, *arguments):
        try:
            expectation = getattr(self, kind)(*arguments)
        except OSError:
            expectation = SAME  # the name leads nowhere, and the sandbox must not hide why
        return expectation | self.refused_unseen(kind, arguments)

    def may_lack_a_supervisor(self):
        return self.traps == "none" and not self.oracle.of("allowWrite")

    def refused_unseen(self, kind, arguments):
        """With nothing to write or report, the filter refuses these without seeing the name."""
        truncates = kind == "open" and arguments[1] & os.O_TRUNC
        unseen = self.may_lack_a_supervisor()
        return may_fail(errno.EACCES) if unseen and (kind == "change" or truncates) else SAME

    def inside(self, location):
        if not (location.path + "/").startswith(self.world + "/"):
            raise OutsideWorld(location.path)
        return location

    def needs(self, operation, location):
        if self.oracle.allows(operation, location.path):
            return SAME
        return may_fail(errno.EACCES) if location.deleted else denied(operation, location.path)

    def free(self, name):
        self.inside(existing(name, True))
        return SAME

    def change(self, name, follow):
        return self.needs("write", self.inside(existing(name, follow)))

    def attribute(self, name, follow, gives_content, held):
        """A descriptor that is open for reading has passed the check already."""
        location = self.inside(existing(name, follow))
        if not gives_content or (held and os.lstat(name).st_mode & stat.S_IRUSR):
            return SAME
        if location.is_a(stat.S_ISDIR) and self.oracle.can_list(location.path):
            return SAME
        expectation = self.needs("read", location)
        return may_fail(*expectation.refusals) if self.may_lack_a_supervisor() else expectation

    def open(self, name, flags):
        follow = not flags & os.O_NOFOLLOW
        exclusive = flags & os.O_CREAT and flags & os.O_EXCL
        if flags & os.O_CREAT and not flags & os.O_PATH:
            location = to_create(name) if follow and not exclusive else entry(name)
        else:
            location = existing(name, follow)
        self.inside(location)
        if flags & os.O_PATH or (exclusive and location.status) or location.is_a(stat.S_ISLNK):
            return SAME
        if flags & os.O_DIRECTORY and not location.is_a(stat.S_ISDIR):
            return SAME
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            return self.open_unnamed(location, flags)
        return self.open_for_reading(location, flags) | self.open_for_writing(location, flags)

    def open_unnamed(self, folder, flags):
        # No name, so no rule is sure to cover it: only a folder where all is allowed is a promise.
        beneath = self.oracle.verdicts(folder.path + "/#1")
        if not beneath[1] and not self.oracle.can_write(folder.path):
            return fails(errno.EACCES)
        if beneath == self.oracle.verdicts(folder.path) == (True, True):
            return SAME
        return may_fail(errno.EACCES)

    def open_for_reading(self, location, flags):
        if flags & os.O_ACCMODE == os.O_WRONLY:
            return SAME
        listed = os.path.isdir(location.path) and self.oracle.can_list(location.path)
        expectation = SAME if listed else self.needs("read", location)
        if (location.is_a(stat.S_ISDIR) and not flags & os.O_DIRECTORY and self.traps != "all"
                and self.oracle.read_denial_may_lie_beneath(location.path)):
            return expectation | may_fail(errno.EACCES)  # a limit that the manual lists
        return expectation

    def open_for_writing(self, location, flags):
        if flags & os.O_ACCMODE != os.O_RDONLY or location.status is None:
            return self.needs("write", location)
        if flags & os.O_TRUNC and location.is_a(stat.S_ISFIFO):
            return may_fail(*self.needs("write", location).refusals)
        return self.needs("write", location) if flags & os.O_TRUNC else SAME

    def link_on_the_way(self, location):
        """A symlink there would lead a denied name elsewhere, so refusing it is fair."""
        on_the_way = self.oracle.concrete_denials_beneath(location.path)
        return may_fail(errno.EACCES) if on_the_way else SAME

    def create(self, name, call):
        location = self.inside(entry(name))
        if location.status or (call == "mkdir" and self.oracle.leads_to_a_root(location.path)):
            return SAME
        guard = self.link_on_the_way(location) if call == "symlink" else SAME
        return self.needs("write", location) | guard

    def remove(self, name):
        location = self.inside(entry(name))
        return self.leave(location) if location.status else SAME

    def leave(self, location):
        guard = self.link_on_the_way(location) if location.is_a(stat.S_ISLNK) else SAME
        return self.needs("write", location) | guard

    def arrive(self, source, target):
        expectation = self.needs("write", target)
        if source.is_a(stat.S_ISLNK) or target.is_a(stat.S_ISLNK):
            expectation |= self.link_on_the_way(target)
        if self.oracle.readability(target.path) > self.oracle.readability(source.path):
            exposed = self.needs("read", source)
            expectation |= may_fail(errno.EACCES) if source.is_a(stat.S_ISLNK) else exposed
        return expectation

    def link(self, old, new, follow):
        source, target = self.inside(existing(old, follow)), self.inside(entry(new))
        if target.status:
            return SAME
        expectation = self.arrive(source, target)
        if self.oracle.can_write(source.path):
            return expectation
        if source.deleted:
            return expectation | may_fail(errno.EXDEV, errno.EACCES)
        if self.oracle.write_denied_by_rule(source.path):
            return expectation | denied("write", source.path)
        return expectation | fails(errno.EXDEV)

    def rename(self, old, new, flags):
        source, target = self.inside(entry(old)), self.inside(entry(new))
        if not source.status or flags == (RENAME_NOREPLACE if target.status else RENAME_EXCHANGE):
            return SAME
        expectation = self.move(source, target)
        if flags == RENAME_EXCHANGE:
            expectation |= self.move(target, source)
        if target.status and os.path.samestat(source.status, target.status):
            return may_fail(*expectation.refusals)  # the kernel does nothing at all
        return expectation

    def move(self, source, target):
        expectation = self.leave(source) | self.arrive(source, target)
        if source.is_a(stat.S_ISDIR):
            expectation |= self.move_folder(source.path, target.path)
        return expectation

    def move_folder(self, old, new):
        held = self.oracle.concrete_denials_beneath(old)
        if any(os.path.lexists(path) and self.oracle.verdicts(path) != (True, True)
               for path in held):
            return fails(errno.EACCES)
        refusals = [errno.EXDEV]
        if held or self.oracle.concrete_denials_beneath(new):
            refusals.append(errno.EACCES)
        pairs = [(old + suffix, new + suffix) for suffix in ["", *SUFFIXES]]
        if any(self.oracle.verdicts(a) != self.oracle.verdicts(b) for a, b in pairs):
            return fails(*refusals)
        if held or any(self.oracle.matches(a) != self.oracle.matches(b) for a, b in pairs):
            return may_fail(*refusals)  # rules reach in differently: telling more is optional
        return SAME
