import ctypes
import os
import subprocess
import sys

import pytest

from harness import CURRENT, need

CLONE_NEWNET = 0x40000000


@pytest.fixture
def other_host():
    """Moves the test into a network namespace of its own, and gives an address there that is not
    loopback."""
    address = "192.0.2.1"
    ip = need("ip", "/usr/sbin:/usr/bin:/sbin:/bin")
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as original:
        if not CURRENT.is_root or libc.unshare(CLONE_NEWNET) != 0:
            pytest.skip("cannot make a network namespace")
        try:
            subprocess.run([ip, "link", "set", "lo", "up"], check=True)
            subprocess.run([ip, "address", "add", f"{address}/32", "dev", "lo"], check=True)
            yield address
        finally:
            assert libc.setns(original.fileno(), CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())


def pytest_collection_modifyitems(items):
    if sys.platform == "linux":
        return
    for item in items:
        here = item.path.parent.name == "behaviour"
        if here and not item.get_closest_marker("portable"):
            item.add_marker(pytest.mark.skip(reason="needs Linux"))
