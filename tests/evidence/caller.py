"""Drives caller.c, so that a test can make any system call inside or outside a sandbox."""

import ctypes
import errno
import functools
import os
import select
import struct
import subprocess

import pytest

from harness import TIMEOUT

AT_FDCWD = -100
AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_EMPTY_PATH = 0x100, 0x200, 0x400, 0x1000
RENAME_NOREPLACE, RENAME_EXCHANGE, RENAME_WHITEOUT = 1, 2, 4
DATA_ADDRESS = 0x10000000
DIRECTLY, IN_CHILD, AS_I386 = range(3)
REQUEST, REPLY = struct.Struct("9qQ"), struct.Struct("qqQ")
# Newer than libseccomp 2.5, and the same on every architecture.
NEWER_CALLS = {"fchmodat2": 452, "setxattrat": 463, "getxattrat": 464, "removexattrat": 466,
               "open_tree_attr": 467, "file_getattr": 468, "file_setattr": 469}


@functools.lru_cache(maxsize=None)
def number(name):
    """Negative if this architecture has no such call."""
    resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
    return NEWER_CALLS.get(name) or resolve(name.encode())


def outcome(result):
    return errno.errorcode.get(-result, result) if result < 0 else result


class Struct:
    """A C structure. A str, bytes or Struct among its fields becomes a pointer to a copy."""

    def __init__(self, layout, *fields):
        self.layout, self.fields = layout, fields

    def __repr__(self):
        return f"Struct{self.fields}"


def place(value, data):
    if isinstance(value, int):
        return value
    if isinstance(value, Struct):
        value = struct.pack(value.layout, *(place(field, data) for field in value.fields))
    elif not isinstance(value, bytes):
        value = os.fsencode(value) + b"\0"
    address = DATA_ADDRESS + len(data)
    data += value + bytes(-len(value) % 8)
    return address


def encode(call, manner=DIRECTLY, tag=0):
    name, *arguments = call
    code = name if isinstance(name, int) else number(name)
    if code < 0:
        pytest.skip(f"this architecture has no {name}")
    data = bytearray()
    words = [place(argument, data) for argument in arguments] + [0] * (6 - len(arguments))
    return REQUEST.pack(manner, tag, code, *words, len(data)) + data


class Caller:
    """caller("mkdirat", AT_FDCWD, "a", 0o755) is the call's result, or minus its errno.

    `data` then holds what the pointer arguments point at, in order. With no policy, nothing is
    confined. `host`, if given, has serve() called whenever its descriptor is readable.
    """

    def __init__(self, box, policy=None, options=(), host=None, **how):
        program = box.programs["tests/evidence/caller"]
        launcher = [] if policy is None else box.launcher(policy, options)
        self.process = box.spawn(*launcher, program, stdin=subprocess.PIPE, **how)
        self.box, self.host = box, host
        self.unread, self.data, self.finished, self.last_tag = b"", b"", {}, 0
        self.pid = self("getpid")

    def __call__(self, *call):
        self.send(call)
        return self.receive()

    def ok(self, *call):
        result = self(*call)
        assert result >= 0, f"{call}: {outcome(result)}"
        return result

    def open(self, name, flags, mode=0o644):
        return self("openat", AT_FDCWD, name, flags, mode)

    def read(self, fd):
        """Up to 64 bytes, or None if the descriptor gives none."""
        count = self("read", fd, bytes(64), 64)
        return self.data[:count] if count >= 0 else None

    def send(self, *calls, manner=DIRECTLY, tag=0):
        os.write(self.process.stdin.fileno(), b"".join(encode(c, manner, tag) for c in calls))

    def as_i386(self, *call):
        self.send(call, manner=AS_I386)
        return self.receive()

    def begin(self, *call):
        """Makes the call in a new process; returns its pid, and a tag for result()."""
        self.last_tag += 1
        self.send(call, manner=IN_CHILD, tag=self.last_tag)
        return self.receive(), self.last_tag

    def receive(self):
        return self.result(0)

    def result(self, tag):
        while tag not in self.finished:
            replied, result, size = REPLY.unpack(self.take(REPLY.size))
            self.finished[replied], self.data = result, self.take(size)
        return self.finished.pop(tag)

    def take(self, size):
        output = self.process.stdout
        watched = [output, self.host] if self.host else [output]
        while len(self.unread) < size:
            ready = select.select(watched, [], [], TIMEOUT)[0]
            assert ready, "a call never returned"
            if self.host in ready:
                self.host.serve()
                continue
            more = os.read(output.fileno(), 1 << 16)
            if not more:
                raise EOFError(f"the caller has ended: {self.close()}")
            self.unread += more
        taken, self.unread = self.unread[:size], self.unread[size:]
        return taken

    def close(self):
        return self.box.finish(self.process)
