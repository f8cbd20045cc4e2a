"""Runs the built programs on scratch folders. tests/conftest.py makes fixtures of this.

    def test_a_write_outside_is_denied(every_box):
        result = every_box.sh(W, "touch inside $OUT/outside")
        assert (every_box.work / "inside").exists()
        assert not (every_box.out / "outside").exists()
        assert result.trap["reason"] == "allow_miss"
"""

from .box import PYTHON, TIMEOUT, WAYS, Box, Result, parse_traps
from .machine import MACHINE
from .policies import P, W, filesystem, network
from .programs import BUILD, SOURCE, Programs
from .support import landlock_abi, missing, need, need_module, snapshot, wait_until
from .users import CURRENT, ORDINARY, User

__all__ = [
    "BUILD", "CURRENT", "MACHINE", "ORDINARY", "P", "PYTHON", "SOURCE", "TIMEOUT", "W", "WAYS",
    "Box", "Programs", "Result", "User",
    "filesystem", "landlock_abi", "missing", "need", "need_module", "network", "parse_traps",
    "snapshot", "wait_until",
]
