"""An ordinary user at a terminal, in a network where every name leads to the mock."""

import contextlib
import re
import shlex
import subprocess
import time
from pathlib import Path
from typing import Optional

from agents.users import Agent
from agents.vendors import SITE, Vendor
from harness import CURRENT, TIMEOUT, Box, need
from proxy.certificates import Certificate
from proxy.namespace import PUBLIC, Namespace, Resolver

HOSTS = ["api.anthropic.com", "platform.claude.com", "api.openai.com", "auth.openai.com",
         "chatgpt.com", "*.googleapis.com", "models.opencode.ai", SITE]
QUESTION = "landstrip: the command wants to"
# An agent takes some seconds of a core to start, and CI runs other steps beside it.
PATIENCE = 3 * TIMEOUT
NODE = "~/.nvm/versions/node/v24"


class Desk(contextlib.ExitStack):
    def __init__(self, box: Box, word: str, agent: Agent):
        super().__init__()
        self.box, self.word, self.agent = box, word, agent
        self.starts = 0  # each has its own tmux server, since the last may still be ending
        self.network = Namespace(box.mkdir("$ROOT/etc"), keeps_users=CURRENT.is_root)
        self.callback(self.network.close)
        self.callback(Resolver(self.network).close)
        certificate = Certificate(box.mkdir("$ROOT/tls"), *(f"DNS:{host}" for host in HOSTS))
        listener = self.network.socket()
        listener.bind((PUBLIC, 443))
        self.vendor = self.enter_context(Vendor(listener, certificate.context))
        self.callback(self.vendor.shutdown)
        self.install()
        path = [box.path(NODE) / "bin", box.path("~/.local/bin"), box.env["PATH"]]
        box.env.update(PATH=":".join(map(str, path)), LC_ALL="C.UTF-8", SHELL="/bin/bash",
                       TMUX_TMPDIR=box.tmp,
                       SSL_CERT_FILE=certificate.path, NODE_EXTRA_CA_CERTS=certificate.path)
        # Conda builds its own folder into Node, and that may be closed to this user.
        box.env["OPENSSL_CONF"] = "/dev/null"
        self.callback(self.close_terminal)

    def install(self) -> None:
        """Node and the agent appear in the user's home, where people have them."""
        box, modules = self.box, "~/.local/lib/node_modules"
        node = Path(need("node")).resolve().parents[1]
        for source, name in ((node, NODE), (self.agent.modules, modules)):
            subprocess.run(map(str, [*self.network.prefix, "mount", "--bind", "-o", "ro", source,
                                     box.mkdir(name)]), check=True)
        program = (self.agent.modules / self.agent.program).resolve()
        link = box.mkdir("~/.local/bin") / self.word
        link.symlink_to(f"../lib/node_modules/{program.relative_to(self.agent.modules.resolve())}")

    def run(self, *argv: object, check: bool = True) -> str:
        user = self.box.user
        become = (["setpriv", f"--reuid={user.uid}", f"--regid={user.gid}", "--clear-groups"]
                  if CURRENT.is_root else
                  ["unshare", f"--map-user={user.uid}", f"--map-group={user.gid}"])
        done = subprocess.run([str(word) for word in [*self.network.prefix, *become, *argv]],
                              env={name: str(value) for name, value in self.box.env.items()},
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done
        return done.stdout

    def tmux(self, *arguments: object, check: bool = True) -> str:
        return self.run("tmux", "-L", self.starts, *arguments, check=check)

    def close_terminal(self) -> None:
        print(self.tmux("capture-pane", "-p", "-S", "-", check=False).rstrip())
        self.tmux("kill-server", check=False)

    def start(self, *arguments: str) -> None:
        self.box.hand_over()
        self.starts += 1
        command = shlex.join([str(self.box.landstrip), self.word, *arguments])
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", "160", "-y", "70",
                  f"{command}; echo ended with $?; read line")

    def expect(self, pattern: str, nudge: Optional[str] = None) -> str:
        """Any question that is not expected is a failure. A key may be lost, so `nudge` repeats."""
        start = time.monotonic()
        nudged = start - 2.4
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p", "-J")):
            assert time.monotonic() < start + PATIENCE, f"waited for {pattern}"
            assert "ended with" not in screen
            assert QUESTION in pattern or QUESTION not in screen
            if nudge and QUESTION not in screen and time.monotonic() > nudged + 3:
                self.tmux("send-keys", nudge)
                nudged = time.monotonic()
            time.sleep(0.2)
        print(f"waited {time.monotonic() - start:.0f} s for {pattern}")
        return screen

    def type(self, text: str) -> None:
        """An agent that is still starting may drop what is typed."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            self.tmux("send-keys", "C-u", ";", "send-keys", "-l", text)
            for _ in range(25):
                time.sleep(0.2)
                screen = self.tmux("capture-pane", "-p")
                assert QUESTION not in screen
                if text in screen:
                    return
        raise AssertionError(f"{text} was not taken")

    def turn(self, script: str, host: Optional[str] = None, words: str = "") -> str:
        """Has the model run a script, and returns all that the model then heard."""
        name = f"job{len(self.vendor.commands)}.sh"
        self.box.write(name, script)
        prompt = self.vendor.plan(f"sh {name}")
        self.type(f"{words} {prompt}".strip())
        if host:
            screen = self.expect(f"(?s){QUESTION}.*then Enter:", nudge="Enter")
            assert host in screen and " s  " in screen
            self.tmux("send-keys", "s", "Enter")
            self.expect(f"(?s)^(?!.*{QUESTION})")
        self.expect(f"finished-{prompt}", nudge=None if host else "Enter")
        return self.vendor.heard[prompt]

    def leave(self) -> str:
        self.type(self.agent.leave)
        screen = self.expect("ended with", nudge="Enter")
        assert "ended with 0" in screen
        self.close_terminal()
        return screen

    def choose(self, question: str, keys: list[str]) -> None:
        """Answers a question of the agent's own, which ignores keys that come too soon."""
        deadline = time.monotonic() + PATIENCE
        while self.agent.ready not in self.tmux("capture-pane", "-p").rpartition(question)[2]:
            assert time.monotonic() < deadline
            for key in keys:
                time.sleep(1)
                self.tmux("send-keys", key)
            time.sleep(1)
