"""A network namespace for one test, and listeners in it."""

import ctypes
import fcntl
import os
import select
import socket
import struct

import pytest

from harness import TIMEOUT

CLONE_NEWNET, SIOCSIFFLAGS, SIOCSIFADDR, SIOCSIFNETMASK = 0x40000000, 0x8914, 0x8916, 0x891C
IFF_UP = 1
# Not loopback to a policy, though in the namespace it is one more address of `lo`.
ELSEWHERE = "192.0.2.1"


def address_of(host, port):
    if ":" in host:
        return (struct.pack("H", socket.AF_INET6) + struct.pack("!HI", port, 0)
                + socket.inet_pton(socket.AF_INET6, host) + bytes(4))
    return struct.pack("H", socket.AF_INET) + struct.pack("!H4s8x", port, socket.inet_aton(host))


def unix_address(name):
    return struct.pack("H", socket.AF_UNIX) + os.fsencode(name)


@pytest.fixture
def namespace():
    """Moves this thread, and so all that it starts, to a network with nothing else on it."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as original:
        if libc.unshare(CLONE_NEWNET) != 0:
            pytest.skip("the tests may not make a network namespace")
        try:
            with socket.socket() as handle:
                fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
                for request, text in (SIOCSIFADDR, ELSEWHERE), (SIOCSIFNETMASK, "255.255.255.255"):
                    value = struct.pack("16s24s", b"lo:1", address_of(text, 0))
                    fcntl.ioctl(handle, request, value)
            yield
        finally:
            assert libc.setns(original.fileno(), CLONE_NEWNET) == 0


class Listener:
    """Listens at an IP address, a path, or an abstract name that starts with a NUL."""

    def __init__(self, where, kind, port=0):
        where, self.kind = str(where), kind
        if where[0] in "/\0":
            self.family, self.address = socket.AF_UNIX, unix_address(where)
            self.socket = socket.socket(self.family, kind)
            self.socket.bind(where)
        else:
            self.family = socket.AF_INET6 if ":" in where else socket.AF_INET
            self.socket = socket.socket(self.family, kind)
            self.socket.bind((where, port))
            self.port = self.socket.getsockname()[1]
            self.address = address_of(where, self.port)
        if kind != socket.SOCK_DGRAM:
            self.socket.listen(4096)

    def was_reached(self, expected=False):
        """Takes one connection or datagram. Waits for it only if the sender claimed success."""
        if not select.select([self.socket], [], [], TIMEOUT if expected else 0)[0]:
            return False
        if self.kind == socket.SOCK_DGRAM:
            self.socket.recv(64)
        else:
            self.socket.accept()[0].close()
        return True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()
