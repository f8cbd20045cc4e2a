"""Random policies, trees and system calls. Few names are used, so that they collide often."""

import dataclasses
import fcntl
import os
import stat
import struct

from evidence.caller import (AT_EMPTY_PATH, AT_FDCWD, AT_REMOVEDIR, AT_SYMLINK_FOLLOW,
                             AT_SYMLINK_NOFOLLOW, RENAME_EXCHANGE, RENAME_NOREPLACE, Struct, number)

TOPS = {"work": ".", "home": "~", "out": "$OUT"}
RULE_NAMES = ["a", "b", "c", ".env", "k.pem"]
# No rule spells the names of the first symlinks, so binding never has to follow one.
LINK_NAMES = ["l", "m\udcff"]
NAMES = RULE_NAMES + LINK_NAMES
GLOB_NAMES = ["*", "?", "[ab]", "[!a]", "*.pem", "{a,c}", ".e*"]
# RESOLVE_NO_XDEV, NO_MAGICLINKS and NO_SYMLINKS. The scoped ones can give EAGAIN at any time, and
# test_openat2.py compares them.
BOUNDS = [0, 0, 0, 1, 2, 4]
SLOTS = range(20, 24)
FS_IOC_SETFLAGS, FS_NODUMP_FL, FS_XFLAG_NODUMP = 0x40086602, 0x40, 0x80
FS_IOC_GETFLAGS, FS_EXTENT_FL = 0x80086601, 0x80000
UTIME_OMIT = (1 << 30) - 2


def inode_flags(path):
    fd = os.open(path, os.O_RDONLY)
    try:
        return struct.unpack("q", fcntl.ioctl(fd, FS_IOC_GETFLAGS, bytes(8)))[0]
    finally:
        os.close(fd)


class Policies:
    """One method for each kind of plan that a policy can lead to."""

    KINDS = ("read_only", "plain_roots", "holed_roots", "carved_reads", "supervised_reads", "any")

    def __init__(self, random):
        self.random = random

    def path(self, tops=TOPS, least=0):
        depth = self.random.choice([depth for depth in (0, 1, 1, 1, 2, 2) if depth >= least])
        names = self.random.choices(RULE_NAMES, k=depth)
        return "/".join([TOPS[self.random.choice(list(tops))], *names])

    def glob(self, tops=TOPS):
        name, wild = self.random.choice(RULE_NAMES), self.random.choice(GLOB_NAMES)
        other = self.random.choice(RULE_NAMES)
        tail = self.random.choice([f"**/{name}", f"**/{name}", f"**/{wild}", wild, f"{name}/{wild}",
                                   f"{wild}/{name}", f"{name}/**/{other}", f"**/{name}/{other}",
                                   f"{name}/**"])
        return f"{TOPS[self.random.choice(list(tops))]}/{tail}"

    def some(self, least, most, tops=TOPS, globs=0.0, depth=0):
        return [self.glob(tops) if self.random.random() < globs else self.path(tops, depth)
                for _ in range(self.random.randint(least, most))]

    def read_only(self):
        return {"denyRead": self.some(0, 2), "allowRead": self.some(0, 2)}

    def plain_roots(self):
        return {"allowWrite": self.some(0, 1, ["work"]) + self.some(1, 2) + ["."][:self.coin()]}

    def holed_roots(self):
        return {"allowWrite": [".", *self.some(0, 2)],
                "denyWrite": self.some(1, 3, ["work"], globs=0.5, depth=1),
                "denyWriteExcept": self.some(0, 1, ["work"], globs=0.5, depth=1)}

    def carved_reads(self):
        return {"allowWrite": [".", *self.some(0, 1, ["out"])],
                "denyWrite": self.some(0, 2, ["work"], globs=0.5, depth=1),
                "hideContent": self.some(0, 2, ["home"]),
                "denyRead": self.some(1, 3, ["home"]), "allowRead": self.some(0, 3, ["home"])}

    def supervised_reads(self):
        return {"allowWrite": [".", *self.some(0, 2)],
                "denyRead": self.some(1, 3, ["work"], globs=0.5, depth=1) + self.some(0, 1),
                "allowRead": self.some(0, 3, globs=0.3)}

    def any(self):
        roots = self.random.choice([["."], ["."], [".", "$OUT"], ["$ROOT"], []])
        policy = {"allowWrite": roots + self.some(1, 3, globs=0.3)}
        for key in ("denyWrite", "denyRead", "allowRead"):
            policy[key] = self.some(0, 3, globs=0.4, depth=self.coin())
        for key in ("denyWriteExcept", "denyWriteAlways", "denyReadAlways", "hideContent"):
            policy[key] = self.some(0, self.coin(), globs=0.4, depth=1)
        return policy

    def coin(self):
        return self.random.randint(0, 1)


def link_target(random):
    start = random.choice([[], [], [".."], ["$ROOT", random.choice(list(TOPS))]])
    return "/".join(start + random.choices(NAMES, k=random.choice([1, 1, 2])))


def tree(random, folder="", depth=0):
    """Yields (path, kind, detail), each folder before what it holds."""
    for name in NAMES if depth else TOPS:
        path, dice = f"{folder}/{name}", random.random()
        if depth and dice < 0.15 + 0.15 * depth:
            continue
        if name in LINK_NAMES:
            yield path, "link", link_target(random)
        elif depth == 0 or (depth < 3 and random.random() < 0.5):
            yield path, "folder", None
            yield from tree(random, path, depth + 1)
        else:
            yield path, "fifo" if dice > 0.98 else "file", os.fsencode(path)


def plant(entries, root):
    for path, kind, detail in entries:
        if kind == "folder":
            os.makedirs(root + path, exist_ok=True)
        elif kind == "link":
            os.symlink(detail.replace("$ROOT", root), root + path)
        elif kind == "fifo":
            os.mkfifo(root + path)
        else:
            with open(root + path, "wb") as file:
                file.write(detail)
        if kind in ("folder", "file"):
            os.setxattr(root + path, "user.a", os.fsencode(path))


@dataclasses.dataclass
class Name:
    """A name as a call gives it. "$ROOT" stands for each twin's own folder."""

    text: str
    folder: int = AT_FDCWD

    def __iter__(self):
        return iter((self.folder, self.text))

    @property
    def path(self):
        """The same name, for a call that takes no folder descriptor."""
        return self.text if self.folder == AT_FDCWD else f"/proc/self/fd/{self.folder}/{self.text}"

    def seen_from_outside(self, root, pid):
        text = self.text.replace("$ROOT", root)
        for own in ("/proc/self/", "/proc/thread-self/", "/dev/"):
            if text.startswith(own) and not text.startswith(root):
                return f"/proc/{pid}/{text.removeprefix(own)}"
        start = f"/proc/{pid}/" + ("cwd" if self.folder == AT_FDCWD else f"fd/{self.folder}")
        return os.path.join(start, text) if text else start


@dataclasses.dataclass
class Step:
    call: tuple
    question: tuple  # a method of Judge and its arguments
    slot: int = 0  # where an opened descriptor is kept


class Calls:
    """Looks at the unconfined twin's tree, so that most names lead somewhere."""

    def __init__(self, random, root, pid, hidden):
        self.random, self.root, self.pid, self.hidden = random, root, pid, hidden
        self.opens = 0
        # Whether ext4 lets a file lose this flag depends on when its blocks were allocated.
        self.kept_flags = inode_flags(root) & FS_EXTENT_FL
        weights = {self.open: 30, self.make: 12, self.remove: 7, self.rename: 14, self.link: 6,
                   self.change: 12, self.change_descriptor: 5, self.look: 3, self.move_about: 2,
                   self.read_attribute: 3, self.read_hidden: 7 if hidden else 0}
        self.makers = [maker for maker, weight in weights.items() for _ in range(weight)]

    def next(self):
        while True:
            step = self.random.choice(self.makers)()
            if number(step.call[0]) >= 0:
                return step

    def chance(self, probability):
        return self.random.random() < probability

    def start(self, with_folder):
        slot, top = self.random.choice(SLOTS), self.random.choice(list(TOPS))
        magic = self.random.choice([f"/proc/self/fd/{slot}", f"/dev/fd/{slot}",
                                    "/proc/thread-self/cwd", f"/proc/self/root$ROOT/{top}"])
        starts = [Name("."), Name("."), Name("$ROOT/work"), Name(f"$ROOT/{top}"),
                  Name(f"$ROOT/work/../{top}"), Name(magic)]
        return self.random.choice(starts + [Name(".", slot)] * with_folder)

    def children(self, name):
        try:
            found = os.listdir(name.seen_from_outside(self.root, self.pid))
        except OSError:
            return None
        return sorted(set(found) & {*NAMES, *TOPS})

    def name(self, with_folder=False, fresh=0.15, start=None):
        name, wants_fresh = start or self.start(with_folder), self.chance(fresh)
        for steps_left in reversed(range(self.random.choice([1, 1, 2, 2, 3]))):
            present = self.children(name)
            if present is None and self.chance(0.9):
                break
            if not present or (wants_fresh and not steps_left):
                present = [n for n in NAMES if n not in (present or ())] or NAMES
            leaf = self.random.choice([".", ".."] if self.chance(0.03) else present)
            name.text += self.random.choice(["/"] * 15 + ["//", "/./"]) + leaf
        if name.text.startswith("./") and name.text[2] != "/":
            name.text = name.text[2:]
        name.text += "/" * self.chance(0.04)
        return name

    def mode(self):
        return self.random.choice([0o777, 0o755, 0o755, 0o750, 0o700, 0o2775, 0o1777] * 3
                                  + [0o644, 0o555, 0o311, 0o4755])

    def open_flags(self):
        flags = self.random.choice([os.O_RDONLY, os.O_RDONLY, os.O_WRONLY, os.O_RDWR])
        for flag, probability in ((os.O_CREAT, 0.3), (os.O_EXCL, 0.1), (os.O_TRUNC, 0.15),
                                  (os.O_APPEND, 0.15), (os.O_NOFOLLOW, 0.1), (os.O_CLOEXEC, 0.5),
                                  (os.O_PATH, 0.05), (os.O_NOATIME, 0.03), (os.O_NONBLOCK, 0.1),
                                  (os.O_DIRECTORY, 0.05 if flags else 0.3), (os.O_TMPFILE, 0.03)):
            flags |= flag * self.chance(probability)
        return flags

    def open(self):
        at, flags, slot = self.chance(0.7), self.open_flags(), self.random.choice(SLOTS)
        name = self.name(at, fresh=0.6 if flags & os.O_CREAT else 0.05)
        try:
            if stat.S_ISFIFO(os.stat(name.seen_from_outside(self.root, self.pid)).st_mode):
                at, flags = True, flags | os.O_NONBLOCK
        except OSError:
            pass
        if not at and self.chance(0.2):
            flags = os.O_CREAT | os.O_WRONLY | os.O_TRUNC
            return Step(("creat", name.text, self.mode()), ("open", name, flags), slot)
        call, mode = ("openat", *name) if at else ("open", name.text), self.mode()
        self.opens += 1
        if at and self.opens % 3 == 0 and not flags & os.O_PATH:
            creates = flags & os.O_CREAT or flags & os.O_TMPFILE == os.O_TMPFILE
            how = struct.pack("3Q", flags, mode * bool(creates), BOUNDS[self.opens // 3 % 6])
            return Step(("openat2", *name, how, len(how)), ("open", name, flags), slot)
        return Step((*call, flags, mode), ("open", name, flags), slot)

    def read_hidden(self):
        """Reads at or beneath a read denial, which a name picked at random seldom reaches."""
        name = Name(self.random.choice(self.hidden).replace(self.root, "$ROOT"))
        if self.chance(0.6):
            name = self.name(fresh=0, start=name)
        if self.chance(0.15):
            return self.read_attribute(name)
        flags, slot = os.O_RDONLY | os.O_NONBLOCK, self.random.choice(SLOTS)
        return Step(("openat", *name, flags, 0), ("open", name, flags), slot)

    def read_attribute(self, name=None):
        name, follow = name or self.name(True, fresh=0.05), self.chance(0.7)
        key = self.random.choice([self.attribute()] * 5 + ["system.posix_acl_access", "security.x"])
        size, fd = self.random.choice([64, 64, 64, 2, 0]), self.random.choice(SLOTS)
        call = self.random.choice([
            ("getxattr" if follow else "lgetxattr", name.path, key, bytes(64), size),
            ("getxattrat", *name, 0 if follow else AT_SYMLINK_NOFOLLOW, key,
             Struct("QII", bytes(64), size, 0), 16),
            ("fgetxattr", fd, key, bytes(64), size)])
        held = call[0] == "fgetxattr"
        return Step(call, ("attribute", Name("", fd) if held else name, follow or held,
                           key.startswith("user.") and size > 0, held))

    def make(self):
        at = self.chance(0.6)
        name, suffix = self.name(at, fresh=0.85), "at" * at
        where = tuple(name) if at else (name.text,)
        node = self.random.choice([0, stat.S_IFREG, stat.S_IFIFO, stat.S_IFSOCK])
        call = self.random.choice([(f"mkdir{suffix}", *where, self.mode())] * 4
                                  + [(f"symlink{suffix}", link_target(self.random), *where)] * 2
                                  + [(f"mknod{suffix}", *where, node | self.mode(), 0)])
        return Step(call, ("create", name, call[0].removesuffix("at")))

    def remove(self):
        at, folder = self.chance(0.6), self.chance(0.4)
        name = self.name(at, fresh=0.05)
        call = ("unlinkat", *name, AT_REMOVEDIR * folder) if at else (
            "rmdir" if folder else "unlink", name.text)
        return Step(call, ("remove", name))

    def rename(self):
        at = self.chance(0.75)
        flags = self.random.choice([0, 0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE]) * at
        old = self.name(at, fresh=0.05)
        new = self.name(at, fresh=0.05 if flags == RENAME_EXCHANGE else 0.7)
        if not at:
            call = ("rename", old.text, new.text)
        else:
            call = ("renameat2" if flags or self.chance(0.5) else "renameat", *old, *new, flags)
        return Step(call, ("rename", old, new, flags))

    def link(self):
        at = self.chance(0.75)
        old, new, follow = self.name(at, fresh=0.05), self.name(at, fresh=0.9), self.chance(0.4)
        if not at:
            return Step(("link", old.text, new.text), ("link", old, new, False))
        if follow and self.chance(0.5):
            old = Name(f"/proc/self/fd/{self.random.choice(SLOTS)}")
        return Step(("linkat", *old, *new, AT_SYMLINK_FOLLOW * follow), ("link", old, new, follow))

    def owner(self):
        return self.random.choice([(-1, -1), (-1, 65534), (65534, 65534), (0, 0), (1, 2)])

    def times(self):
        seconds = self.random.randrange(1, 10**6)
        return self.random.choice([struct.pack("4q", 1, 0, seconds, 7)] * 4 + [
            struct.pack("4q", 1, 0, seconds, UTIME_OMIT), struct.pack("4q", 1, 0, 1, -5)])

    def attribute(self):
        return self.random.choice(["user.a", "user.b"])

    def change(self):
        at = self.chance(0.5)
        name, follow = self.name(at, fresh=0.05), self.chance(0.7)
        if at:
            call, follow = self.change_at(name, follow)
        else:
            call, follow = self.change_by_path(name.text, follow)
        return Step(call, ("change", name, follow))

    def change_by_path(self, path, follow):
        prefix, value = "" if follow else "l", self.random.randbytes(4)
        seconds = self.random.randrange(1, 10**6)
        calls = [(f"{prefix}chown", path, *self.owner()),
                 (f"{prefix}setxattr", path, self.attribute(), value, 4, self.random.randint(0, 2)),
                 (f"{prefix}removexattr", path, self.attribute())]
        if follow:
            calls += [("chmod", path, self.mode()), ("truncate", path, self.random.randint(-1, 20)),
                      ("utime", path, struct.pack("2q", 1, seconds)),
                      ("utimes", path, struct.pack("4q", 1, 0, seconds, 7))]
        return self.random.choice(calls), follow

    def change_at(self, name, follow):
        flags = 0 if follow else AT_SYMLINK_NOFOLLOW
        if self.chance(0.15):
            name.text, name.folder = "", self.random.choice(SLOTS)
            flags, follow = AT_EMPTY_PATH, True
        value = Struct("QII", self.random.randbytes(4), 4, 0)
        attributes = struct.pack("Q4I", self.random.choice([0, FS_XFLAG_NODUMP]), 0, 0, 0, 0)
        calls = [("fchownat", *name, *self.owner(), flags),
                 ("fchmodat2", *name, self.mode(), flags),
                 ("utimensat", *name, self.times(), flags),
                 ("setxattrat", *name, flags, self.attribute(), value, 16),
                 ("removexattrat", *name, flags, self.attribute()),
                 ("file_setattr", *name, attributes, 24, flags)]
        if not flags:
            calls += [("fchmodat", *name, self.mode()),
                      ("futimesat", *name, struct.pack("4q", 1, 0, 99, 7))]
        return self.random.choice(calls), follow

    def change_descriptor(self):
        fd = self.random.choice(SLOTS)
        flags = struct.pack("q", self.random.choice([0, FS_NODUMP_FL]) | self.kept_flags)
        call = self.random.choice([
            ("fchmod", fd, self.mode()), ("fchown", fd, *self.owner()),
            ("utimensat", fd, 0, self.times(), 0), ("fremovexattr", fd, self.attribute()),
            ("fsetxattr", fd, self.attribute(), self.random.randbytes(4), 4, 0),
            ("ioctl", fd, FS_IOC_SETFLAGS, flags)])
        return Step(call, ("change", Name("", fd), True))

    def look(self):
        name = self.name(True)
        call = self.random.choice([("newfstatat", *name, bytes(256), 0),
                                   ("faccessat", *name, os.F_OK)])
        return Step(call, ("free", name))

    def move_about(self):
        if self.chance(0.3):
            mask = self.random.choice([0, 0o22, 0o27, 0o77])
            return Step(("umask", mask), ("free", Name("$ROOT")))
        name = self.name(fresh=0) if self.chance(0.5) else Name("$ROOT/work")
        return Step(("chdir", name.text), ("free", name))
