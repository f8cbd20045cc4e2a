"""Who a test runs as."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class User:
    uid: int
    gid: int

    @property
    def is_root(self):
        return self.uid == 0

    def popen_arguments(self):
        if self.uid == os.geteuid():
            return {}
        return {"user": self.uid, "group": self.gid, "extra_groups": []}


CURRENT = User(os.geteuid(), os.getegid())
ORDINARY = User(65534, 65534) if CURRENT.is_root else CURRENT
