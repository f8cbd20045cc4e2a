"""Every call that changes a file, and every way to name one.

A change takes a caller and a Name. In a test's folder, "file" and "folder" exist, but not "new".
"""

import os
import stat
import struct

from evidence.caller import (AT_EMPTY_PATH, AT_FDCWD, AT_REMOVEDIR, AT_SYMLINK_FOLLOW,
                             RENAME_EXCHANGE, RENAME_NOREPLACE, Struct)
from evidence.generator import (FS_IOC_GETFLAGS, FS_IOC_SETFLAGS, FS_NODUMP_FL, FS_XFLAG_NODUMP,
                                Name)

FS_IOC_FSSETXATTR = 0x401C5820
TIMES = struct.pack("4q", 1, 0, 1, 0)
ATTRIBUTE = ("user.new", b"v", 1, 0)
CREATE = os.O_CREAT | os.O_WRONLY


def pin(caller, path):
    return caller.ok("openat", AT_FDCWD, path, os.O_PATH)


def link_to(caller, target):
    link = caller.box.mkdir("links") / str(len(os.listdir(caller.box.path("links"))))
    link.symlink_to(target)
    return link


def from_inside(spelling):
    def way(caller, folder, leaf):
        caller.ok("chdir", folder)
        return Name(spelling.format(leaf=leaf, pid=caller.pid))
    return way


# Each takes a caller, a folder and a name in it.
WAYS_TO_A_FOLDER = {
    "absolute": lambda c, folder, leaf: Name(f"{folder}/{leaf}"),
    "dots": lambda c, folder, leaf: Name(f"/..{c.box.work}/../..//{c.box.root.name}/./"
                                         f"{folder.relative_to(c.box.root)}/folder/../{leaf}"),
    "linked parent": lambda c, folder, leaf: Name(f"{link_to(c, folder)}/{leaf}"),
    "up from a link": lambda c, folder, leaf: Name(f"{link_to(c, folder / 'folder')}/../{leaf}"),
    "descriptor": lambda c, folder, leaf: Name(leaf, pin(c, folder)),
    "/dev/fd": lambda c, folder, leaf: Name(f"/dev/fd/{pin(c, folder)}/{leaf}"),
    "/proc/self/root": lambda c, folder, leaf: Name(f"/proc/self/root{folder}/{leaf}"),
    "relative": from_inside("{leaf}"),
    "/proc/thread-self/cwd": from_inside("/proc/thread-self/cwd/{leaf}"),
    "/proc/PID/task": from_inside("/proc/{pid}/task/{pid}/cwd/{leaf}"),
}
# These end in a link, so they suit only calls that follow one.
WAYS_TO_A_FILE = {
    "link": lambda c, folder, leaf: Name(str(link_to(c, folder / leaf))),
    "two links": lambda c, folder, leaf: Name(str(link_to(c, link_to(c, folder / leaf).name))),
}
WAYS_TO_AN_EXISTING_FILE = {
    "/proc/self/fd": lambda c, folder, leaf: Name(f"/proc/self/fd/{pin(c, folder / leaf)}"),
    "link to /proc": lambda c, folder, leaf: Name(
        str(link_to(c, f"/proc/self/fd/{pin(c, folder / leaf)}"))),
}
ALL_WAYS = {**WAYS_TO_A_FOLDER, **WAYS_TO_A_FILE, **WAYS_TO_AN_EXISTING_FILE}


def opened(flags, use):
    def change(caller, name):
        fd = caller("openat", *name, flags, 0o644)
        return use(caller, fd) if fd >= 0 else fd
    return change


def by_reader(call, *arguments):
    return opened(os.O_RDONLY, lambda caller, fd: caller(call, fd, *arguments))


def add_flag(command):
    """The other flags stay, since ext4 lets a file lose that of extents only at times."""
    def use(caller, fd):
        caller.ok("ioctl", fd, FS_IOC_GETFLAGS, bytes(8))
        flags = struct.unpack("q", caller.data)[0] | FS_NODUMP_FL
        return caller("ioctl", fd, command, struct.pack("q", flags))
    return opened(os.O_RDONLY, use)


def by_pin(call, *arguments):
    return opened(os.O_PATH, lambda caller, fd: caller(call, fd, "", *arguments))


def by_path(call, *arguments):
    return lambda caller, name: caller(call, name.path, *arguments)


def at(call, *arguments):
    return lambda caller, name: caller(call, *name, *arguments)


def write(caller, fd):
    return caller("write", fd, b"changed", 7)


def spare(caller):
    """A fresh file that the policy lets the caller move or link, if it lets it write at all."""
    path = caller.box.mkdir("spare") / str(len(os.listdir(caller.box.path("spare"))))
    path.write_text("spare")
    os.chown(path, caller.box.user.uid, caller.box.user.gid)
    os.chown(path.parent, caller.box.user.uid, caller.box.user.gid)
    return path


def link_unnamed(caller, name):
    fd = caller.open(spare(caller).parent, os.O_TMPFILE | os.O_WRONLY)
    if fd < 0:
        return fd
    return caller("linkat", AT_FDCWD, f"/proc/self/fd/{fd}", *name, AT_SYMLINK_FOLLOW)


def link_away(caller, name):
    return caller("linkat", *name, AT_FDCWD, f"{spare(caller)}.link", AT_SYMLINK_FOLLOW)


XATTR_ARGS = Struct("QII", b"v", 1, 0)
FILE_ATTR = struct.pack("Q4I", FS_XFLAG_NODUMP, 0, 0, 0, 0)
FOLLOWING = {
    "open": lambda c, name: write(c, c("open", name.path, os.O_WRONLY)),
    "openat O_RDWR": opened(os.O_RDWR, write),
    "openat O_APPEND": opened(os.O_WRONLY | os.O_APPEND, write),
    "openat O_RDONLY|O_TRUNC": at("openat", os.O_RDONLY | os.O_TRUNC),
    "openat mode 3|O_TRUNC": at("openat", os.O_ACCMODE | os.O_TRUNC),
    "openat with high bits": lambda c, name: write(c, c(
        "openat", name.folder & 0xFFFFFFFF | 1 << 40, name.text, os.O_WRONLY | 1 << 40)),
    "creat": by_path("creat", 0o644),
    "truncate": by_path("truncate", 1),
    "chmod": by_path("chmod", 0o600),
    "fchmod": by_reader("fchmod", 0o600),
    "fchmodat": at("fchmodat", 0o600),
    "fchmodat2": at("fchmodat2", 0o600, 0),
    "fchmodat2 empty": by_pin("fchmodat2", 0o600, AT_EMPTY_PATH),
    # The file is set-user-ID, which even a chown that keeps the owner takes away.
    "chown": by_path("chown", -1, -1),
    "fchown": by_reader("fchown", -1, -1),
    "fchownat": at("fchownat", -1, -1, 0),
    "fchownat empty": by_pin("fchownat", -1, -1, AT_EMPTY_PATH),
    "utime": by_path("utime", TIMES),
    "utimes": by_path("utimes", TIMES),
    "futimesat": at("futimesat", TIMES),
    "futimesat null": by_reader("futimesat", 0, TIMES),
    "utimensat": at("utimensat", TIMES, 0),
    "utimensat null": by_reader("utimensat", 0, TIMES, 0),
    "utimensat empty": by_pin("utimensat", TIMES, AT_EMPTY_PATH),
    "setxattr": by_path("setxattr", *ATTRIBUTE),
    "fsetxattr": by_reader("fsetxattr", *ATTRIBUTE),
    "setxattrat": at("setxattrat", 0, "user.new", XATTR_ARGS, 16),
    "setxattrat null": by_reader("setxattrat", 0, AT_EMPTY_PATH, "user.new", XATTR_ARGS, 16),
    "removexattr": by_path("removexattr", "user.old"),
    "fremovexattr": by_reader("fremovexattr", "user.old"),
    "removexattrat": at("removexattrat", 0, "user.old"),
    "FS_IOC_SETFLAGS": add_flag(FS_IOC_SETFLAGS),
    "FS_IOC_SETFLAGS with high bits": add_flag(FS_IOC_SETFLAGS | 1 << 40),
    "FS_IOC_FSSETXATTR": by_reader("ioctl", FS_IOC_FSSETXATTR,
                                   struct.pack("7I", FS_XFLAG_NODUMP, *[0] * 6)),
    "file_setattr": at("file_setattr", FILE_ATTR, 24, 0),
    "linkat away": link_away,
}
NOT_FOLLOWING = {
    "lchown": by_path("lchown", -1, -1),
    "lsetxattr": by_path("lsetxattr", *ATTRIBUTE),
    "lremovexattr": by_path("lremovexattr", "user.old"),
    "unlink": by_path("unlink"),
    "unlinkat": at("unlinkat", 0),
    "link away": lambda c, name: c("link", name.path, f"{spare(c)}.link"),
    "rename away": lambda c, name: c("rename", name.path, spare(c)),
    "rename onto": lambda c, name: c("renameat", AT_FDCWD, spare(c), *name),
    "exchange from": lambda c, name: c("renameat2", *name, AT_FDCWD, spare(c), RENAME_EXCHANGE),
    "exchange with": lambda c, name: c("renameat2", AT_FDCWD, spare(c), *name, RENAME_EXCHANGE),
}
OF_FOLDERS = {
    "rmdir": by_path("rmdir"),
    "unlinkat AT_REMOVEDIR": at("unlinkat", AT_REMOVEDIR),
    "rename a folder": lambda c, name: c("renameat", *name, name.folder, name.text + "2"),
}
CREATING_THROUGH_LINKS = {
    "openat O_CREAT": at("openat", CREATE, 0o644),
    "openat O_RDONLY|O_CREAT": at("openat", os.O_CREAT, 0o644),
    "openat mode 3|O_CREAT": at("openat", os.O_ACCMODE | os.O_CREAT, 0o644),
}
CREATING = {
    "openat O_EXCL": at("openat", CREATE | os.O_EXCL, 0o644),
    "mkdir": by_path("mkdir", 0o755),
    "mkdirat": at("mkdirat", 0o755),
    "mknod": by_path("mknod", stat.S_IFREG | 0o644, 0),
    "mknodat fifo": at("mknodat", stat.S_IFIFO | 0o644, 0),
    "mknodat socket": at("mknodat", stat.S_IFSOCK | 0o644, 0),
    "symlink": lambda c, name: c("symlink", "file", name.path),
    "symlinkat": lambda c, name: c("symlinkat", "file", *name),
    "link into": lambda c, name: c("linkat", AT_FDCWD, spare(c), *name, 0),
    "link O_TMPFILE into": link_unnamed,
    "rename into": lambda c, name: c("renameat2", AT_FDCWD, spare(c), *name, RENAME_NOREPLACE),
}
# name: (change, leaf, ways)
CHANGES = {name: (change, leaf, ways) for changes, leaf, ways in (
    (FOLLOWING, "file", ALL_WAYS),
    (NOT_FOLLOWING, "file", WAYS_TO_A_FOLDER),
    (OF_FOLDERS, "folder", WAYS_TO_A_FOLDER),
    (CREATING_THROUGH_LINKS, "new", {**WAYS_TO_A_FOLDER, **WAYS_TO_A_FILE}),
    (CREATING, "new", WAYS_TO_A_FOLDER),
) for name, change in changes.items()}
