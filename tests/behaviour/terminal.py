"""A pseudo-terminal to type into."""

import fcntl
import os
import re
import select
import termios
import time

from harness import TIMEOUT


class Terminal:
    def __init__(self, box):
        self.box = box
        self.master, self.slave = os.openpty()
        os.fchown(self.slave, box.user.uid, -1)
        self.unread = ""

    def start(self, *argv, **how):
        """Runs a command with this as its controlling terminal."""
        return self.box.spawn(*argv, stdin=self.slave, stdout=self.slave, stderr=self.slave,
                              preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), **how)

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, pattern):
        """Waits for a regular expression, and returns the output up to its end."""
        deadline = time.monotonic() + TIMEOUT
        while not (match := re.search(pattern, self.unread)):
            left = max(deadline - time.monotonic(), 0)
            assert select.select([self.master], [], [], left)[0], (pattern, self.unread)
            self.unread += os.fsdecode(os.read(self.master, 4096))
        seen, self.unread = self.unread[:match.end()], self.unread[match.end():]
        return seen

    def close(self):
        os.close(self.master)
        os.close(self.slave)
