"""Servers that the tests own, to see whether a greeting from `probe` really arrived."""

import select
import socket

import pytest

from harness import TIMEOUT, landlock_abi

TYPES = {"stream": socket.SOCK_STREAM, "datagram": socket.SOCK_DGRAM}


class Listener:
    """`where` is an IP address, a path, or @name."""

    def __init__(self, kind, where, port=0):
        self.kind, self.address = kind, str(where)
        if self.address[0] in "/@":
            self.socket = socket.socket(socket.AF_UNIX, TYPES[kind])
            self.socket.bind(self.address.replace("@", "\0", 1))
        else:
            family = socket.AF_INET6 if ":" in where else socket.AF_INET
            self.socket = socket.socket(family, TYPES[kind])
            self.socket.bind((where, port))
            self.port = self.socket.getsockname()[1]
            self.address = f"[{where}]:{self.port}" if ":" in where else f"{where}:{self.port}"
        if kind == "stream":
            self.socket.listen()

    def reached(self, wait=0):
        return bool(select.select([self.socket], [], [], wait)[0])

    def greeting(self):
        assert self.reached(TIMEOUT), f"nothing reached {self.address}"
        if self.kind == "datagram":
            return self.socket.recv(16)
        with self.socket.accept()[0] as connection:
            return connection.recv(16)


def skip_unless_it_can_connect(box, kind, address="127.0.0.1"):
    is_unix = str(address)[0] in "./@"
    if kind == "datagram" and not box.machine.copies_descriptors and (
            not is_unix or landlock_abi(box.abi) < 9):
        pytest.skip("without pidfd_getfd, such a datagram socket cannot be connected")


def assert_open(box, policy, listener, verb="connect", address=None, **how):
    result = box.run(policy, "probe", verb, listener.kind, address or listener.address, **how)
    assert not result.ok().traps
    assert listener.greeting() == b"hello"


def assert_closed(box, policy, listener, verb="connect", address=None, options=(), **how):
    """Also shows that the same call gets through unconfined. Returns the confined result."""
    call = ["probe", verb, listener.kind, address or listener.address]
    result = box.run(policy, *call, options=options, **how)
    if box.backend == "mounts":
        # The address means something else in there, so a datagram may even be sent, to nobody.
        assert not result.traps and (result.status == 1 or listener.kind == "datagram"), result
    else:
        assert result.status == 1 and "Permission denied" in result.stderr, result
    assert not listener.reached()
    box.bare(*call, **how).ok()
    assert listener.greeting() == b"hello"
    return result
