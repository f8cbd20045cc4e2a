"""When stderr hears of a denial, what it hears besides, and what it is spared."""

import os
import pty
import select
import subprocess
import termios
import tty

import pytest

from harness import W, filesystem, need
from harness.support import TIMEOUT

TEXT = ["--trap-format", "text"]
HIDDEN = filesystem(allowWrite=["."], denyRead=["$OUT/secret"])
DENY_THEN_WAIT = "echo >$OUT/f; echo ready; read _; touch done"
ASK_PROXY = "curl -so /dev/null --noproxy '' http://"


@pytest.fixture
def screen(box):
    master, slave = pty.openpty()
    os.fchmod(slave, 0o666)
    yield master, slave
    os.close(master)
    os.close(slave)


def shown(master, slave):
    """All that has been written to the terminal so far."""
    os.write(slave, b"<end>")
    text = b""
    while not text.endswith(b"<end>"):
        assert select.select([master], [], [], TIMEOUT)[0]
        text += os.read(master, 4096)
    return text.decode()


def start_and_deny(box, slave):
    # The shell's own complaint would wait for a stopped terminal.
    process = box.start(W, "sh", "-c", "exec 2>/dev/null; " + DENY_THEN_WAIT,
                        stdin=subprocess.PIPE, stderr=slave)
    assert process.stdout.readline() == b"ready\n"
    return process


def test_a_terminal_is_told_at_once_and_once(box, screen):
    process = start_and_deny(box, screen[1])
    assert shown(*screen).count(f"landstrip: denied write {box.out}/f") == 1
    box.finish(process, "\n").ok()
    assert shown(*screen) == "<end>"


def test_a_raw_terminal_is_told_at_the_end(box, screen):
    tty.setraw(screen[1])
    process = start_and_deny(box, screen[1])
    assert shown(*screen) == "<end>"
    box.finish(process, "\n").ok()
    assert shown(*screen).count("landstrip: denied write") == 1


@pytest.mark.parametrize("raw", [False, True])
def test_the_proxy_tells_a_terminal_as_the_supervisor_does(box, screen, raw):
    need("curl")
    if raw:
        tty.setraw(screen[1])
    line = "landstrip: denied connect to 127.0.0.1:9: "
    script = f"{ASK_PROXY}127.0.0.1:9; echo ready; read _"
    process = box.start(W, "sh", "-c", script, options=["--proxy"], stdin=subprocess.PIPE,
                        stderr=screen[1])
    assert process.stdout.readline() == b"ready\n"
    assert shown(*screen).count(line) == (not raw)
    box.finish(process, "\n").ok()
    assert shown(*screen).count(line) == raw


@pytest.mark.parametrize("ignored, left", [
    ({"*": [":9"]}, ["127.0.0.1:7"]), ({"curl": ["127.0.0.1"]}, []),
    ({"git push": [":9"]}, ["127.0.0.1:9", "127.0.0.1:7"])])
def test_the_proxy_refuses_an_ignored_target_in_silence(box, ignored, left):
    need("curl")
    script = "; ".join(f"{ASK_PROXY}127.0.0.1:{port} -w %{{http_code}}" for port in (9, 7))
    result = box.sh({**W, "ignoreViolations": ignored}, script, options=["--proxy"])
    assert result.stdout == "403403" and [trap["target"] for trap in result.traps] == left


def test_a_stopped_terminal_holds_no_call_up(box, screen):
    termios.tcflow(screen[1], termios.TCOOFF)
    process = start_and_deny(box, screen[1])
    termios.tcflow(screen[1], termios.TCOON)
    box.finish(process, "\n").ok()
    assert shown(*screen).count("landstrip: denied write") == 1


def test_a_failure_tells_a_terminal_of_unreported_reads(box, screen):
    box.write("$OUT/secret")

    def told(policy, script, *options):
        box.sh(policy, script, options=options, stderr=screen[1])
        return shown(*screen).count("--traps all shows")
    assert told(HIDDEN, "cat $OUT/secret") == 1
    assert told(HIDDEN, "cat $OUT/secret; true") == 0
    assert told(HIDDEN, "kill -INT $$") == 0
    assert told(HIDDEN, "cat $OUT/secret", "--traps", "all") == 0
    assert told(W, "false") == 0
    # Here the supervisor sees every read, and so knows.
    seen = filesystem(allowWrite=["."], denyRead=["**/*.key"])
    box.write("a.key")
    assert (told(seen, "cat a.key"), told(seen, "false")) == (1, 0)


@pytest.mark.parametrize("options", [[], TEXT])
def test_a_log_gets_no_hint_of_unreported_reads(box, options):
    box.write("~/.netrc")
    result = box.sh(["--profile", "secrets"], "cat ~/.netrc 2>/dev/null", options=options)
    assert (result.status, result.stderr) == (1, "")


def test_a_refused_namespace_gets_a_line(box):
    line = "landstrip: denied a user namespace to unshare"
    refused = box.sh(W, "unshare -U true; unshare -U true", options=TEXT)
    assert refused.stderr.count("Operation not permitted") == 2
    assert refused.stderr.count(line) == 1
    assert line not in box.sh(W, "unshare -U true; true", options=TEXT).stderr
    for options in ([], ["--traps", "none"]):
        quiet = box.sh(W, "unshare -U true", options=options).stderr
        assert "Operation not permitted" in quiet and "landstrip" not in quiet


def test_a_refused_signal_gets_a_line_only_if_it_is_seen(box):
    outside = box.spawn("sleep", "600")
    result = box.sh(W, f"kill -CONT {outside.pid}", options=TEXT)
    # Before ABI 6 the supervisor refuses it, and so can name the process.
    assert result.status
    seen = f"landstrip: denied signal {outside.pid} "
    assert result.stderr.count("landstrip: ") == result.stderr.count(seen)
    assert box.abi is None or (seen in result.stderr) == (box.abi < 6)


def test_warnings_of_home_and_hooks(box):
    def warned(policy, options=TEXT):
        return box.run(policy, "true", options=options).ok().stderr
    assert warned(W) == ""
    assert f"opens {box.home}, your home" in warned(filesystem(allowWrite=["~"]))
    assert warned(filesystem(allowWrite=["~/project"])) == ""
    box.bare("git", "init", "-q").ok()
    assert f"opens {box.work}/.git/hooks" in warned(W)
    assert warned(W, []) == ""
    for closed in (filesystem(allowWrite=["."], guardGit=True), ["--profile", "dev"],
                   filesystem(allowWrite=["."], denyWrite=[".git/hooks"])):
        assert warned(closed) == ""


@pytest.mark.parametrize("ignored, left", [
    ({}, ["a", "b"]), ({"*": ["/out/a"]}, ["b"]), ({"*": ["~/b"]}, ["a"]),
    ({"sh -c touch": ["/out/a", "/home/b"]}, []), ({"git push": ["/"]}, ["a", "b"]),
])
def test_ignored_violations_are_still_denied(box, ignored, left):
    result = box.sh({**W, "ignoreViolations": ignored}, "touch $OUT/a ~/b")
    assert sorted({os.path.basename(trap["path"]) for trap in result.traps}) == left
    assert not box.path("$OUT/a").exists() and not box.path("~/b").exists()


@pytest.mark.parametrize("value", [True, ["/x"], {"*": [1]}, {"*": [""]}, {"*": {"a": "b"}}])
def test_a_malformed_list_warns_and_silences_nothing(box, value):
    policy = box.write("$ROOT/p.json", {**W, "ignoreViolations": value})
    assert "ignoreViolations has a part" in box.cli("policy", "validate", "-p", policy).stdout
    assert box.sh(policy, "mkdir $OUT/a").trap["path"] == f"{box.out}/a"


def test_dev_is_silent_about_harmless_probes(box):
    script = "mkdir $OUT/__pycache__ || echo 51 >/proc/self/coredump_filter || echo denied"
    result = box.sh(["--profile", "dev"], f"exec 2>/dev/null; {script}").ok()
    assert (result.stdout, result.stderr) == ("denied\n", "")
