"""A call that fails leaves nothing behind that would change a later one."""

import pytest

from harness import PYTHON, W, network

AFTER_CHROOT = """
import os, socket
try:
    os.chroot("missing")
except OSError:
    pass
os.makedirs("d", exist_ok=True)
for path in ("d/near", os.path.abspath("d/far")):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        print(server.getsockname() == path)
"""


def test_a_socket_keeps_its_whole_name_after_a_refused_chroot(user_box):
    result = user_box.python(network(W, allowUnixSockets=["."]), AFTER_CHROOT).ok()
    assert result.stdout == "True\nTrue\n"


WITH_NO_DESCRIPTOR = """
import errno, os, resource, sys
limits = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
try:
    os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_EXCL)
except OSError as error:
    print(errno.errorcode[error.errno])
resource.setrlimit(resource.RLIMIT_NOFILE, limits)
with open(sys.argv[1], "x") as file:
    file.write("[user]\\n\\tname = a\\n")
"""


@pytest.mark.parametrize("name", ["plain", ".git/config.lock", "copy/.git/config"])
def test_a_file_that_could_not_be_handed_over_can_be_made_later(user_box, name):
    user_box.bare("git", "init", "-q").ok()
    launcher = user_box.launcher(["--profile", "dev"])
    user_box.bare(*launcher, "mkdir", "-p", "copy/.git").ok()
    result = user_box.bare(*launcher, PYTHON, "-ISBc", WITH_NO_DESCRIPTOR, name).ok()
    assert (result.stdout, user_box.read(name)) == ("EMFILE\n", "[user]\n\tname = a\n")
