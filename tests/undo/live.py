"""A `landstrip dev` that goes on while a test undoes its steps."""

import os
import select
import shlex
import subprocess

from harness import TIMEOUT, wait_until


class Live:
    """Its shell stands for an agent: `own` is a file tool, and `command` a shell call."""

    def __init__(self, box, *options: str) -> None:
        self.box = box
        self.process = box.spawn(box.landstrip, "dev", *options, stdin=subprocess.PIPE,
                                 env={"SHELL": "/bin/bash"})

    def send(self, line: str) -> None:
        os.write(self.process.stdin.fileno(), f"{line}\n".encode())

    def own(self, script: str) -> None:
        self.send(f"{script}\necho status $?")
        heard = b""
        while not heard.endswith(b"\n"):
            assert select.select([self.process.stdout], [], [], TIMEOUT)[0]
            more = os.read(self.process.stdout.fileno(), 1)
            assert more, self.close()
            heard += more
        assert heard == b"status 0\n", self.close()

    def command(self, script: str) -> None:
        self.own(f"setsid -w sh -c {shlex.quote(script)}")

    def steps(self, running: int = 0) -> list[dict]:
        """Oldest first, once all but so many have ended."""
        def listing() -> list[dict]:
            return [run for run in self.box.cli("runs").ok().json["runs"][::-1] if run["step"]]
        wait_until(lambda: sum(run["state"] == "running" for run in listing()) == running)
        return listing()

    def close(self):
        return self.box.finish(self.process)
