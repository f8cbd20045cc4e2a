"""The machine that landstrip takes itself to be on: a Landlock ABI, and Docker's filter or none.

capped.c puts both on landstrip alone, so a test can still make namespaces and unconfined controls.
"""

import ctypes
import errno
import sys
from dataclasses import dataclass
from subprocess import run
from typing import Optional

from .programs import SOURCE


@dataclass
class Machine:
    abi: Optional[int] = None
    docker: bool = False

    @property
    def is_real(self):
        return self.abi is None and not self.docker

    @property
    def copies_descriptors(self):
        """The tests themselves may run in a container."""
        pidfd_getfd = 438
        ctypes.CDLL(None, use_errno=True).syscall(pidfd_getfd, -1, -1, 0)
        return ctypes.get_errno() == errno.EBADF and not self.docker

    def landstrip(self, programs):
        real = programs.landstrip  # The capped one names this, its sibling, to ssh.
        return real if self.is_real else programs["tests/landstrip-capped"]

    def env(self, programs):
        variables = {} if self.abi is None else {"LANDSTRIP_TEST_ABI": str(self.abi)}
        if self.docker:
            path = programs.folder / "docker.bpf"
            if not path.exists():
                argv = sys.executable, "-B", SOURCE / "tests/behaviour/contained.py"
                path.write_bytes(run(argv, check=True, capture_output=True).stdout)
            variables["LANDSTRIP_TEST_FILTER"] = str(path)
        return variables


# What --abi and --docker chose for every test that does not choose for itself.
MACHINE = Machine()
