import fcntl
import os
import pty
import re
import select
import struct
import termios
import time

from harness import TIMEOUT, wait_until

QUESTION, PROMPT = b"landstrip: the command wants to ", b"then Enter: "
CURSOR_REQUEST = re.compile(rb"\033\[(1;\d+)H\033\[6n")


def on_terminal(box, *arguments):
    """What landstrip prints when its standard output is a terminal."""
    master, slave = pty.openpty()
    with open(master, "rb", buffering=0) as screen:
        box.cli(*arguments, stdout=slave)
        os.write(slave, b"\0")
        os.close(slave)
        shown = b""
        while not shown.endswith(b"\0"):
            shown += screen.read(4096)
    return shown[:-1].decode().replace("\r\n", "\n")


class Terminal:
    """A command with a terminal of its own, and the person who sits at it."""

    def __init__(self, box, *argv, **how):
        self.master, self.slave = pty.openpty()
        self.name, self.shown, self.seen = os.ttyname(self.slave), b"", 0
        self.replied, self.lags = 0, False
        os.fchown(self.slave, box.user.uid, -1)
        self.resize(24, 80)
        self.modes = termios.tcgetattr(self.slave)
        streams = {"stdin": self.slave, "stdout": self.slave, "stderr": self.slave, **how}
        self.process = box.spawn(
            *argv, preexec_fn=lambda: fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0), **streams)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.shown += os.read(self.master, 65536)
        while not self.lags and (request := CURSOR_REQUEST.search(self.shown, self.replied)):
            self.replied = request.end()
            self.type(b"\033[%sR" % request[1])
        return self.shown

    def expect(self, text):
        """Waits for the text, and gives what was shown since the last wait."""
        deadline = time.monotonic() + TIMEOUT
        while (found := self.read().find(text, self.seen)) < 0:
            assert time.monotonic() < deadline, (text, self.shown)
            select.select([self.master], [], [], 0.1)
        start, self.seen = self.seen, found + len(text)
        return self.shown[start:self.seen]

    def type(self, keys):
        os.write(self.master, keys)

    def answer(self, key):
        question = self.expect(PROMPT)
        assert b"  %s  " % key in self.shown[self.shown.rindex(QUESTION):], self.shown
        self.type(key + b"\r")
        return question.decode()

    def finish(self):
        wait_until(lambda: (self.read(), self.process.poll())[1] is not None, "the end")
        print(self.read())
        assert termios.tcgetattr(self.slave) == self.modes
        os.close(self.master)
        os.close(self.slave)
        return self.process.returncode
