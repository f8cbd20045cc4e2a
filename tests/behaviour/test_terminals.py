"""Terminals and job control work as they do without landstrip."""

import os
import select
import shlex
import signal
import termios

import pytest

from behaviour.terminal import Terminal
from harness import TIMEOUT, P, W, need

# Typed text is echoed, so what the tests wait for is computed: only output has "ready 2".
ECHOER = "echo ready $((1+1)); while read line; do echo $line >>log; echo got-$line; done"


@pytest.fixture
def terminal(every_box):
    terminal = Terminal(every_box)
    yield terminal
    terminal.close()


@pytest.fixture
def shell(terminal):
    """The terminal, at an interactive shell's prompt."""
    terminal.start(need("bash"), "--norc", "--noprofile", "--noediting", "-i",
                   env={"PS1": "prompt> ", "HISTFILE": "/dev/null"})
    terminal.expect("prompt> ")
    return terminal


def command_line(box, script):
    return shlex.join([*map(str, box.launcher(P)), "sh", "-c", script])


@pytest.mark.parametrize("policy", [{}, P], ids=["none", "P"])
def test_the_program_has_the_terminal(every_box, terminal, policy):
    termios.tcsetwinsize(terminal.master, (31, 97))
    script = "tty; stty size </dev/tty; read a </dev/tty; echo got-$a >/dev/tty; echo e >/dev/fd/2"
    process = terminal.start(*every_box.launcher(policy), "sh", "-ec", script)
    terminal.expect(f"{os.ttyname(terminal.slave)}\r\n31 97")
    terminal.type("word\n")
    terminal.expect("got-word\r\ne\r\n")
    assert process.wait(TIMEOUT) == 0


def test_ctrl_c_ends_the_program_and_landstrip(every_box, terminal):
    process = terminal.start(*every_box.launcher(P), "cat")
    terminal.type("a\n")
    terminal.expect("a\r\na\r\n")
    terminal.type("\x03")
    assert process.wait(TIMEOUT) == -signal.SIGINT


def test_a_program_that_ignores_ctrl_c_keeps_its_supervisor(every_box, terminal):
    process = terminal.start(*every_box.launcher(P), "sh", "-c", f"trap '' INT QUIT; {ECHOER}")
    terminal.expect("ready 2")
    terminal.type("\x03\x1cafter\n")
    terminal.expect("got-after")
    terminal.type("\x04")
    assert process.wait(TIMEOUT) == 0 and every_box.read("log") == "after\n"


def test_a_new_window_size_reaches_the_program(every_box, terminal):
    script = "trap 'stty size; kill $!; exit' WINCH; sleep 600 & echo ready; wait"
    terminal.start(*every_box.launcher(P), "sh", "-c", script)
    terminal.expect("ready")
    termios.tcsetwinsize(terminal.master, (33, 99))
    terminal.expect("33 99")


def test_ctrl_z_and_fg(every_box, shell):
    shell.type(command_line(every_box, ECHOER) + "\n")
    shell.expect("ready 2")
    shell.type("\x1a")
    shell.expect(r"(?s)Stopped.*prompt> ")
    shell.type("fg\nword\n")
    shell.expect("got-word")
    shell.type("\x04")
    shell.expect("prompt> ")
    shell.type("echo status $?\n")
    shell.expect("status 0")
    assert every_box.read("log") == "word\n"


def test_a_stop_just_after_fg_is_not_undone(every_box, shell):
    """The shell's SIGCONT reaches the program twice, and the second copy comes late."""
    shell.type(command_line(every_box, "kill -TSTP $$; kill -TSTP $$; touch f") + "\n")
    shell.expect(r"(?s)Stopped.*prompt> ")
    shell.type("fg\n")
    shell.expect(r"(?s)Stopped.*prompt> ")
    assert not (every_box.work / "f").exists()
    shell.type("fg; echo status $?\n")
    shell.expect("status 0")
    assert (every_box.work / "f").exists()


def test_a_program_that_stops_itself_stops_the_job(every_box, shell):
    """Editors read Ctrl-Z as a key, tidy up, and then signal themselves."""
    shell.type(command_line(every_box, "kill -TSTP $$; touch f; echo back $((1+1))") + "\n")
    shell.expect(r"(?s)Stopped.*prompt> ")
    shell.type("fg\n")
    shell.expect("back 2")
    assert (every_box.work / "f").exists()


def test_a_background_job_that_reads_the_terminal_stops(every_box, shell):
    shell.type(f"set -b; {command_line(every_box, ECHOER)} &\n")
    shell.expect("Stopped")
    shell.type("fg\nword\n")
    shell.expect("got-word")


def test_a_confined_shell_has_job_control(every_box, terminal):
    terminal.start(*every_box.launcher(P), need("bash"), "--norc", "--noediting", "-i",
                   env={"PS1": "prompt> ", "HISTFILE": "/dev/null"})
    assert "job control" not in terminal.expect("prompt> ")
    terminal.type(shlex.join(["sh", "-c", ECHOER]) + "\n")
    terminal.expect("ready 2")
    terminal.type("\x1a")
    terminal.expect(r"(?s)Stopped.*prompt> ")
    terminal.type("fg\nword\n")
    terminal.expect("got-word")


@pytest.mark.parametrize("policy", [W, P], ids=["W", "P"])
def test_the_terminal_of_someone_else_is_not_writable(every_box, terminal, policy):
    script = f"echo hello >{os.ttyname(terminal.slave)}"
    assert every_box.sh(policy, script).status != 0
    assert not select.select([terminal.master], [], [], 0)[0]
    every_box.bare("sh", "-c", script).ok()
    terminal.expect("hello")


def test_a_terminal_gets_readable_lines_with_the_rule_and_the_fix(every_box, terminal):
    script = "touch .env $OUT/f 2>/dev/null; touch \"$OUT/$(printf '\\033[2J')\" 2>/dev/null"
    terminal.start("sh", "-c", '"$@"; echo over', "sh", *every_box.launcher(P), "sh", "-c", script)
    output = terminal.expect("over\r\n")
    assert '{"kind"' not in output and "\x1b[2J" not in output
    assert any(f"{every_box.work}/.env" in line and "**/.env" in line
               for line in output.splitlines()), output
    assert any(f"{every_box.out}/f" in line and "allowwrite" in line.replace("-", "").lower()
               for line in output.splitlines()), output


def test_trap_format_overrides_the_terminal(every_box, terminal):
    terminal.start(*every_box.launcher(P, ["--trap-format", "json"]), "touch", ".env")
    terminal.expect(r'\{"kind":"filesystem","code":"FILESYSTEM_DENIED"')
