"""The limits keys without a cgroup. tests/kernels/test_cgroups.py has the rest."""

import os
import select
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import PYTHON, TIMEOUT, W, parse_traps, wait_until

# Each holds standard output open for as long as it lives.
STRAGGLERS = """
touch "$TMPDIR/litter"
(setsid sh -c 'trap "" TERM HUP; exec sleep 100' &)
sleep 100 & kill -STOP $!
echo started
"""
# Both loops have a fixed number of processes, and end by themselves.
FORK_LOOPS = """
import os, time
end = time.monotonic() + 100
def hop():
    while time.monotonic() < end:
        if os.fork():
            os._exit(0)
        os.setsid()
def refill(depth):
    while depth and time.monotonic() < end:
        if not os.fork():
            refill(depth - 1)
        os.wait()
    time.sleep(max(0, end - time.monotonic()))
for loop in (hop, hop, lambda: refill(20)):
    if not os.fork():
        loop()
        os._exit(0)
time.sleep(0.2)
print("started")
"""
without_cgroups = pytest.mark.skipif(
    Path("/sys/fs/cgroup/cgroup.controllers").exists(),
    reason="landstrip would make a cgroup on this machine")


def limited(**limits):
    return {**W, "limits": limits}


def limits_in(traps):
    return [(trap["limit"], trap["value"]) for trap in traps if trap["kind"] == "limit"]


def child_of(pid):
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


def finish_with_nothing_left(box, process):
    process.wait(TIMEOUT)
    poller = select.poll()
    poller.register(process.stdout, select.POLLHUP)
    assert poller.poll(0), "a confined process outlived the run"
    assert not list(box.tmp.iterdir())
    return box.finish(process)


def test_a_timeout_ends_every_process(every_box):
    process = every_box.start(limited(timeout="1s"), "sh", "-c", STRAGGLERS + "sleep 100")
    result = finish_with_nothing_left(every_box, process)
    assert result.status == 124 and limits_in(result.traps) == [("timeout", 1000)]


def test_a_timeout_during_the_launch_leaves_nothing(box):
    process = box.start(limited(timeout="1ms"), "sleep", "100")
    assert finish_with_nothing_left(box, process).status == 124


@pytest.mark.parametrize("ending, status", [("exit 3", 3), ("kill -TERM $$", -signal.SIGTERM)])
def test_kill_on_exit_keeps_the_status(user_box, ending, status):
    process = user_box.start(limited(killOnExit=True, timeout="1h"), "sh", "-c",
                             STRAGGLERS + ending)
    result = finish_with_nothing_left(user_box, process)
    assert (result.status, result.stdout, limits_in(result.traps)) == (status, "started\n", [])


def test_fork_loops_are_ended(user_box):
    process = user_box.start(limited(killOnExit=True), PYTHON, "-ISBc", FORK_LOOPS)
    assert finish_with_nothing_left(user_box, process).ok().stdout == "started\n"


def test_a_daemon_outlives_the_program_until_the_timeout(box):
    process = box.start(limited(timeout="3s"), "sh", "-c", "sleep 100 & exit 3")
    assert process.wait(TIMEOUT) == 3
    assert not select.select([process.stdout], [], [], 0)[0]
    assert box.finish(process).stdout == ""
    wait_until(lambda: not list(box.tmp.iterdir()))


def test_a_stopped_program_times_out(box):
    assert box.sh(limited(timeout="0.5s"), "kill -STOP $$").status == 124


def test_signals_and_stops_pass_through(box):
    script = "trap 'exit 7' TERM; kill -STOP $$; echo ready; while :; do sleep 0.05; done"
    process = box.start(limited(timeout="1h"), "sh", "-c", script)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    process.send_signal(signal.SIGCONT)
    assert process.stdout.readline() == b"ready\n"
    process.terminate()
    assert box.finish(process).status == 7


def test_killing_landstrip_still_ends_the_daemons(box):
    process = box.start(limited(killOnExit=True), "sh", "-c", STRAGGLERS + "sleep 100")
    assert process.stdout.readline() == b"started\n"
    process.kill()
    assert box.finish(process).status == -signal.SIGKILL
    wait_until(lambda: not list(box.tmp.iterdir()))


def test_killing_the_reaper_ends_the_run(user_box):
    process = user_box.start(limited(timeout="1h"), "sh", "-c", STRAGGLERS + "sleep 100")
    assert process.stdout.readline() == b"started\n"
    os.kill(child_of(process.pid), signal.SIGKILL)
    result = finish_with_nothing_left(user_box, process)
    assert result.status == 1 and "so the run was ended" in result.trap["message"]


def test_killing_the_programs_parent_ends_the_run(user_box):
    process = user_box.start(limited(timeout="1h"), "sh", "-c", STRAGGLERS + "sleep 100")
    assert process.stdout.readline() == b"started\n"
    os.kill(child_of(child_of(process.pid)), signal.SIGKILL)
    result = finish_with_nothing_left(user_box, process)
    assert (result.status, result.trap["code"]) == (1, "SUPERVISE_FAILED")


@pytest.mark.parametrize("whom", ["group", "parent"])
def test_the_timeout_holds_while_others_are_stopped(user_box, whom):
    process = user_box.start(limited(timeout="2s"), "sh", "-c", STRAGGLERS + "sleep 100")
    assert process.stdout.readline() == b"started\n"
    os.kill(-process.pid if whom == "group" else child_of(child_of(process.pid)), signal.SIGSTOP)
    assert finish_with_nothing_left(user_box, process).status == 124


def test_the_timeout_holds_for_a_program_that_stops_and_goes_on_in_a_loop(box):
    script = "while kill -STOP $$; do kill -CONT $$; done & sleep 100"
    assert box.sh(limited(timeout="1s"), script).status == 124


@pytest.mark.parametrize("abi", [1, 5])
def test_the_timeout_holds_for_a_program_that_signals_landstrip(make_box, abi):
    """The numbers are those of the supervisor, the reaper and the front."""
    script = """pid=$PPID; for above in 1 2 3; do
        kill -STOP $pid 2>/dev/null || echo refused; pid=$(cut -d' ' -f4 /proc/$pid/stat); done
        sleep 100"""
    result = make_box(abi=abi, backend="landlock").sh(limited(timeout="1s"), script)
    assert (result.status, result.stdout) == (124, "refused\n" * 3)


def test_a_child_from_before_the_launch_is_left_alone(box):
    script = '(read -r line <&3; echo "$line") & exec "$@"'
    process = box.spawn("sh", "-c", "exec 3<&0; " + script, "sh",
                        *box.launcher(limited(killOnExit=True)), "true", stdin=subprocess.PIPE)
    assert process.wait(TIMEOUT) == 0
    assert box.finish(process, "alive\n").stdout == "alive\n"


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_the_trap_reaches_the_descriptor(box, kind):
    ours, theirs = os.pipe() if kind == "pipe" else (end.detach() for end in socket.socketpair())
    result = box.run(["--timeout", "0.2"], "sleep", "100", pass_fds=[theirs],
                     options=["--trap-fd", theirs, "--trap-format", "text"])
    os.close(theirs)
    with open(ours) as traps:
        assert limits_in(parse_traps(traps.read())) == [("timeout", 200)]
    assert "ended at limits.timeout, which is 200 ms" in result.stderr


def test_a_failed_launch_is_reported(box):
    box.write("bad", "#!/no/such/shell\n", 0o755)
    result = box.run(limited(timeout="1h"), "./bad")
    assert result.status == 1 and result.trap["code"] == "LAUNCH_FAILED"


@without_cgroups
def test_memory_falls_back_to_a_ulimit(user_box):
    if user_box.backend == "mounts" and "ASAN_OPTIONS" in user_box.env:
        pytest.skip("the sandbox's init cannot run under ASan with this ulimit")
    script = f'ulimit -d unlimited; exec {PYTHON} -ISBc "bytearray($0 << 20)"'
    policy = limited(maxMemory="64M")
    assert "each process alone" in user_box.run(policy, "sh", "-c", script, 8).ok().stderr
    assert "MemoryError" in user_box.run(policy, "sh", "-c", script, 100).stderr
    strict = user_box.run(policy, "true", options=["--enforcement", "strict"])
    assert strict.status == 1 and strict.trap["mechanism"] == "limits"


@without_cgroups
def test_processes_fall_back_to_a_ulimit(user_box):
    result = user_box.run(limited(maxProcesses=200), "bash", "-c", "ulimit -Hu")
    if user_box.user.is_root:
        assert result.status == 1 and "does not hold for root" in result.trap["message"]
        return
    assert "approximate" in result.ok().stderr
    assert 200 < int(result.stdout) < int(user_box.bare("bash", "-c", "ulimit -Hu").stdout)


@without_cgroups
@pytest.mark.parametrize("command", ["validate", "resolve"])
@pytest.mark.parametrize("limit", [["--max-memory", "1G"], ["--max-processes", "200"]])
def test_inspection_names_the_gap_that_a_launch_does(user_box, command, limit):
    def gaps(*options):
        return set(user_box.cli("policy", command, *options).ok().json["enforcement"]["gaps"])

    (gap,) = gaps(*limit) - gaps()
    assert "no delegated cgroup" in gap and gap in user_box.run(limit, "true").stderr


def test_a_run_that_timed_out_can_be_undone(box):
    if box.backend == "mounts" or (box.abi is not None and int(box.abi) == 0):
        pytest.skip("recording needs Landlock")
    box.write("file", "old")
    process = box.start(limited(timeout="3s"), "sh", "-c", "rm file; sleep 100",
                        options=["--record"])
    assert box.finish(process).status == 124 and not box.path("file").exists()
    box.cli("undo").ok()
    assert box.read("file") == "old"
