"""Exit status, signals, background work, and processes outside the sandbox."""

import os
import signal
import time
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import P, W, wait_until

# With the second, landstrip has no need of a supervisor.
PLANS = pytest.mark.parametrize("policy, options", [(P, []), ({}, ["--traps", "none"])],
                                ids=["supervised", "kernel-only"])


def release(fifo):
    """Lets a command that is reading this FIFO go on."""
    def open_writer():
        try:
            return os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return None
    os.close(wait_until(open_writer, "a reader"))


@pytest.mark.portable
@PLANS
def test_it_ends_as_the_program_did(every_box, policy, options):
    for script, status in [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", -signal.SIGTERM),
                           ("kill -KILL $$", -signal.SIGKILL), ("kill -PIPE $$", -signal.SIGPIPE)]:
        assert every_box.sh(policy, script, options=options).status == status


@pytest.mark.portable
@PLANS
def test_arguments_input_and_environment_arrive(every_box, policy, options):
    script = 'printf "[%s]" "$0" "$@" "$V"; cat'
    result = every_box.run(policy, "sh", "-c", script, "zero", "", "a b", "--", "-p",
                           options=options, env={"V": "x=\ny"}, input="in")
    assert (result.stdout, result.stderr) == ("[zero][][a b][--][-p][x=\ny]in", "")


@pytest.mark.portable
@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1", "WINCH"])
def test_a_signal_to_landstrip_reaches_the_program(every_box, name):
    script = f"trap 'echo bye; kill $!; exit 3' {name}; sleep 600 >&- 2>&- & echo ready; wait"
    process = every_box.start(W, "sh", "-c", script, bufsize=0)
    assert process.stdout.readline() == b"ready\n"
    process.send_signal(getattr(signal, "SIG" + name))
    result = every_box.finish(process)
    assert (result.status, result.stdout) == (3, "bye\n")


@PLANS
def test_ignored_and_blocked_signals_are_inherited(every_box, policy, options):
    def prepare():
        for number in (signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    outside = every_box.bare(*command, preexec_fn=prepare).ok().stdout
    inside = every_box.run(policy, *command, options=options, preexec_fn=prepare).ok().stdout
    assert inside == outside


def test_a_signal_interrupts_a_blocked_open(every_box):
    os.mkfifo(every_box.work / "p")
    process = every_box.start(P, "probe", "catch", int(signal.SIGUSR1), "pid",
                              "open", "p", "O_WRONLY")
    process.stdout.readline()

    def interrupted():
        """A signal may come before the open does, so they keep coming."""
        process.send_signal(signal.SIGUSR1)
        time.sleep(0.05)
        return process.poll() is not None

    wait_until(interrupted, "the open to be interrupted")
    assert "Interrupted system call" in every_box.finish(process).stderr


def test_blocked_calls_block_no_other(every_box):
    count = 12
    result = every_box.sh(P, f"""
        for i in $(seq {count}); do mkfifo p$i; echo $i >p$i & done
        for i in $(seq {count}); do mkdir d$i; done
        for i in $(seq {count} -1 1); do cat p$i; done; wait""")
    assert result.ok().stdout.split() == [str(i) for i in range(count, 0, -1)]


@pytest.mark.portable
@pytest.mark.parametrize("policy", [W, P], ids=["W", "P"])
def test_background_work_goes_on_confined(every_box, policy):
    box = every_box
    os.mkfifo(box.out / "go")
    late = "cat $OUT/go; touch $OUT/escaped; echo a >$TMPDIR/f && mv $TMPDIR/f f && mv f late"
    # This returns only if landstrip does, and if nothing of ours keeps the pipes open.
    result = box.sh(policy, f"nohup sh -c '{late}' >/dev/null 2>&1 & printf $TMPDIR")
    temp = Path(result.ok().stdout)
    assert temp != box.tmp and temp.is_dir() and not (box.work / "late").exists()
    release(box.out / "go")
    wait_until((box.work / "late").exists, "the background job")
    assert not (box.out / "escaped").exists()
    wait_until(lambda: not temp.exists(), "the private temp folder to go")


def test_a_daemon_is_served_after_its_parents_have_gone(every_box):
    box = every_box
    os.mkfifo(box.out / "go")
    box.sh(P, "setsid -f sh -c 'cat $OUT/go; touch .env late' >/dev/null 2>&1").ok()
    release(box.out / "go")
    wait_until((box.work / "late").exists, "the daemon")
    assert not (box.work / ".env").exists()


def test_closing_a_pipe_is_seen_while_the_program_runs(every_box):
    process = every_box.start(P, "sh", "-c", "echo a; exec >&-; read line", stdin=PIPE)
    os.set_blocking(process.stdout.fileno(), False)
    wait_until(lambda: process.stdout.read() == b"", "the end of the output")
    assert process.poll() is None
    every_box.finish(process, "go\n").ok()


@pytest.mark.portable
def test_the_private_temp_folder_is_removed_with_care(every_box):
    box = every_box
    box.write("$OUT/kept", "a")
    box.sh(W, "cd $TMPDIR; mkdir -p a/b; touch a/b/f; ln -s $OUT a/link; chmod 0 a/b a").ok()
    wait_until(lambda: not os.listdir(box.tmp), "the private temp folder to go")
    assert box.read("$OUT/kept") == "a"


def test_tmpfile_gets_the_private_temp_folder(user_box):
    code = """import ctypes, os
libc = ctypes.CDLL(None)
libc.tmpfile.restype = ctypes.c_void_p
file = libc.tmpfile()
print(file and os.readlink(f"/proc/self/fd/{libc.fileno(ctypes.c_void_p(file))}"))"""
    assert user_box.python(W, code).ok().stdout.startswith(f"{user_box.tmp}/landstrip-")
    assert user_box.python({}, code).ok().stdout == "None\n"


@pytest.fixture
def outsider(every_box):
    """A process of the same user that is not confined."""
    process = every_box.spawn("sh", "-c", "echo; read line", stdin=PIPE, env={"KEY": "classified"})
    process.stdout.readline()
    return process


@PLANS
def test_an_outsider_cannot_be_signalled(every_box, outsider, policy, options):
    assert every_box.sh(policy, f"kill -KILL {outsider.pid}", options=options).status == 1
    every_box.sh(policy, "sleep 600 & kill -KILL $!", options=options).ok()
    every_box.finish(outsider, "go\n").ok()


@PLANS
def test_an_outsider_cannot_be_traced_or_limited(every_box, outsider, policy, options):
    box, limits = every_box, Path(f"/proc/{outsider.pid}/limits")
    before = limits.read_text()
    for call in (["trace", outsider.pid], ["limit", outsider.pid, 99]):
        assert box.run(policy, "probe", *call, options=options).status == 1
    assert limits.read_text() == before
    box.run(policy, "probe", "limit", 0, 99, options=options).ok()
    box.bare("probe", "limit", outsider.pid, 99).ok()


@pytest.mark.parametrize("policy", [{}, {"filesystem": {"denyRead": ["**/*.key"]}}],
                         ids=["kernel-opens", "supervisor-opens"])
def test_an_outsider_cannot_be_read(every_box, outsider, policy):
    box = every_box
    for entry in ("environ", "mem", "maps", "fd/0", f"task/{outsider.pid}/environ"):
        call = ["open", f"/proc/{outsider.pid}/{entry}", "O_RDONLY,O_NONBLOCK"]
        assert box.run(policy, "probe", *call).status == 1, entry
    assert "classified" in box.bare("cat", f"/proc/{outsider.pid}/environ").stdout
    assert "WORK=" in box.sh(policy, "cat /proc/$$/environ; true").stdout


@pytest.mark.parametrize("policy", [P, {"filesystem": {"allowWrite": ["/proc"],
                                                       "denyRead": ["**/*.key"]}}],
                         ids=["P", "proc-writable"])
def test_the_supervisor_is_an_outsider_too(every_box, policy):
    for call in ("trace $PPID", "open /proc/$PPID/mem O_RDWR", "open /proc/$PPID/environ O_RDONLY",
                 "limit $PPID 99"):
        assert every_box.sh(policy, f"probe {call}").status == 1, call
