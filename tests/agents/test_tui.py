"""One pass through each host's real terminal interface, in tmux."""

import json
import shlex
import subprocess
import time

import pytest

from agents.hosts import Pi, write
from harness import TIMEOUT, wait_until

pytestmark = pytest.mark.heavy

ASKING = "Allow this outside the sandbox?"
FOCUS_LOST = "\x1b[O"
READING_TIME = 0.7  # an earlier key is taken for one of the draft


class Terminal:
    def __init__(self, host, folder):
        self.host, self.socket, self.log = host, folder / "tmux", folder / "output"
        command = shlex.join(str(word) for word in [*host.program, *host.TUI])
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", "160", "-y", "60",
                  "-c", host.project, f"exec {command}", ";", "pipe-pane", f"cat >{self.log}")

    def tmux(self, *arguments, check=True):
        return subprocess.run(["tmux", "-S", self.socket, *arguments], env=self.host.env,
                              capture_output=True, text=True, check=check).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def expect(self, text, shown=True):
        deadline = time.monotonic() + TIMEOUT
        while (text in (screen := self.screen())) != shown:
            assert time.monotonic() < deadline, f"waited for {text!r} ({shown}):\n{screen}"
            time.sleep(0.1)

    def enter(self, text):
        self.tmux("send-keys", "-l", text)
        self.expect(text.lstrip("!"))
        # Keys that come in one burst are taken for a paste.
        time.sleep(0.5)
        self.tmux("send-keys", "Enter")

    def pick(self, position, showing):
        self.expect(showing)
        time.sleep(READING_TIME)
        for key in ["Down"] * position + ["Enter"]:
            time.sleep(0.1)
            self.tmux("send-keys", key)
        self.expect(showing, shown=False)

    def bash(self, command, position=None, target=None):
        prompt = self.host.model.plan("bash", {"command": command})
        self.enter(prompt)
        if position is not None:
            self.expect(target)
            self.pick(position, ASKING)
        self.expect(f"finished {prompt}")
        return self.host.model.result(prompt)


@pytest.fixture
def terminal(host, tmp_path):
    write(host.global_config, '{"enabled": 1}')
    terminal = Terminal(host, tmp_path)
    yield terminal
    terminal.tmux("kill-server", check=False)


def test_a_pass_through_the_interface(host, terminal):
    terminal.expect("sandbox: blocked")
    terminal.expect("The sandbox cannot start")
    write(host.global_config, {})
    assert terminal.bash("echo allowed").strip() == "allowed"
    terminal.expect("sandbox: on, proxied")

    files = [host.outside / name for name in ("once", "session", "project", "global", "reject")]
    for position, file in zip((1, 2, 3, 4, 0), files):
        terminal.bash(f"echo x >{file}", position, f"write {file.parent}")
    assert [file.exists() for file in files] == [True, True, True, True, False]
    for config, file in ((host.project_config, files[2]), (host.global_config, files[3])):
        assert json.loads(config.read_text()) == {"filesystem": {"allowWrite": [str(file)]}}
    terminal.bash("; ".join(f"echo y >>{file}" for file in files[1:4]))
    assert {file.read_text() for file in files[1:4]} == {"x\ny\n"}

    terminal.tmux("send-keys", "-l", FOCUS_LOST)
    site = f"127.0.0.1:{host.model.port}"
    assert "a page" in terminal.bash(f"curl -fsS http://{site}/", 1, f"connect to {site}")
    if isinstance(host, Pi):
        assert f"\x1b]777;notify;Pi;{ASKING}\x1b\\\x07".encode() in terminal.log.read_bytes()
    else:
        assert ASKING in (host.home / "notifications").read_text()

    terminal.enter(f"!echo y >>{files[0]}")
    terminal.expect(ASKING)
    time.sleep(READING_TIME)
    terminal.tmux("send-keys", "Escape")
    terminal.expect("Permission denied")
    terminal.expect(ASKING, shown=False)
    assert files[0].read_text() == "x\n"

    terminal.enter("/sandbox")
    terminal.pick(0, "Show the policy")
    terminal.pick(1, "[project]")
    terminal.enter("/sandbox")
    terminal.pick(1, "Turn the sandbox off")
    terminal.pick(1, "Where does this apply?")
    terminal.expect("sandbox: off")
    terminal.bash(f"echo x >{files[4]}")
    assert files[4].exists()


def test_what_the_user_is_typing_answers_no_dialog(host, terminal):
    terminal.expect("sandbox: blocked")
    write(host.global_config, {})
    target = host.outside / "target"
    prompt = host.model.plan("bash", {"command": f"echo x >{target}"})
    terminal.enter(prompt)
    terminal.expect(ASKING)
    terminal.tmux("send-keys", "-l", "just keep my draft")
    terminal.expect("just keep my draft")
    # One burst, so that a loaded machine cannot put time to read between the text and Enter.
    terminal.expect(ASKING)
    terminal.tmux("send-keys", "!", "Enter")
    terminal.expect("just keep my draft!")
    terminal.expect(ASKING)
    assert not target.exists()
    # Long after the last key, the Enter that would send the draft approves nothing.
    terminal.pick(0, ASKING)
    terminal.expect("nothing to do")  # the reply to the draft, which waited for the call
    assert not target.exists()


def test_a_chosen_turn_is_shown_and_undone(host, terminal):
    terminal.expect("sandbox: blocked")
    write(host.global_config, {})
    terminal.bash("echo kept >first; echo kept >second")
    terminal.bash("rm first; echo changed >second; touch third")
    terminal.bash("touch later")
    terminal.bash("ls")
    write(host.project / "second", "the user's own edit")
    terminal.enter("/sandbox-undo")
    terminal.expect("Turn 3: created later")
    terminal.pick(2, "Turn 2: removed first and 2 more")
    terminal.pick(1, "created third")
    terminal.pick(1, "These have changed since")
    undone = {"first": "kept\n", "second": "kept\n"}
    wait_until(lambda: {file.name: file.read_text() for file in host.project.glob("[fst]*")
                        if file.is_file()} == undone, "the undo")
    assert (host.project / "later").exists()
