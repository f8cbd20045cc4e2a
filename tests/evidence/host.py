"""The other end of --trap-fd."""

import json
import os
import select
import socket
import tempfile

from evidence.caller import Caller
from harness import TIMEOUT


class Host:
    """Holds a socket, so denials are questions. With an `action`, serve() answers them all so."""

    def __init__(self, action=None, kind=socket.SOCK_STREAM):
        self.socket, self.far_end = socket.socketpair(type=kind)
        self.socket.settimeout(TIMEOUT)
        self.action, self.unread, self.records = action, b"", []

    def launch(self, box, policy, options=()):
        fd = self.far_end.fileno()
        with self.far_end:
            return Caller(box, policy, ["--trap-fd", fd, *options], pass_fds=[fd],
                          host=self if self.action else None)

    def fileno(self):
        return self.socket.fileno()

    def serve(self):
        more = self.socket.recv(1 << 16)
        assert more, "the trap socket was closed"
        *lines, self.unread = (self.unread + more).split(b"\n")
        for record in map(json.loads, lines):
            self.records.append(record)
            if self.action and record.get("state") == "query":
                self.answer(record, self.action)

    def answer(self, query, action):
        self.socket.sendall(answer_line(query, action))

    def next(self, state="query"):
        """Waits for the next record in that state."""
        while not (found := [record for record in self.records if record.get("state") == state]):
            self.serve()
        self.records.remove(found[0])
        return found[0]

    def drain(self):
        """Every record that has arrived and was not taken yet."""
        while select.select([self], [], [], 0)[0]:
            self.serve()
        records, self.records = self.records, []
        return records

    def close(self):
        self.socket.close()
        self.far_end.close()


def answer_line(query, action):
    return json.dumps({"query_id": query["query_id"], "action": action}).encode() + b"\n"


class TrapFile:
    """Holds a plain file, so denials are only reported."""

    def __init__(self):
        self.file, self.offset = tempfile.TemporaryFile("ab+"), 0

    def launch(self, box, policy, options=()):
        fd = self.file.fileno()
        return Caller(box, policy, ["--trap-fd", fd, *options], pass_fds=[fd])

    def drain(self):
        text = os.pread(self.file.fileno(), 1 << 20, self.offset)
        self.offset += len(text)
        return [json.loads(line) for line in text.splitlines()]

    def close(self):
        self.file.close()
