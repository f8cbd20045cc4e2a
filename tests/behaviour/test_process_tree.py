"""How many processes stand above the program, and that none of ours is left as a zombie."""

import fcntl
import itertools
import os
import shlex
import signal
import socket
import uuid
from pathlib import Path

import pytest

from advice.test_ask import Terminal
from harness import ORDINARY, PYTHON, TIMEOUT, landlock_abi, need, wait_until

SUPERVISED = ["--allow-write", "."]
FEATURES = {"ask": ["--ask"], "timeout": ["--timeout", "1h"], "proxy": ["--proxy"],
            "session": ["--session"]}
COMBINATIONS = [names for count in range(len(FEATURES) + 1)
                for names in itertools.combinations(FEATURES, count)]
# Like a container's `sleep infinity`, it waits only for what it started.
FIRST_PROCESS = """
import os, subprocess, sys
status = subprocess.call(sys.argv[1:])
print("left:", status, [pid for pid in os.listdir("/proc") if pid.isdigit() and pid != "1"])
"""


def cases(leaving_out=()):
    lacking = {"landlock": [], "mounts": ["ask", "session"]}
    return [pytest.param(backend, names, id="-".join([backend, *names]))
            for backend in lacking for names in COMBINATIONS
            if not set(names) & {*leaving_out, *lacking[backend]}]


@pytest.fixture
def box(make_box):
    box = make_box(user=ORDINARY, backend=None)
    if not box.cli("doctor").json["mounts"]:
        pytest.skip("an ordinary user cannot make namespaces here")
    return box


@pytest.fixture
def run(box):
    """Gives the words of a run with those features, up to its program."""
    session = "test-" + uuid.uuid4().hex

    def words(backend, names, policy=SUPERVISED):
        options = [word for name in names for word in FEATURES[name]]
        return [box.landstrip, "run", "--backend", backend, *policy, *options,
                *([session] if "session" in names else []), "--"]

    yield words
    box.cli("session", "end", session)


def children_of(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()]


def depth_of_sleep(pid):
    """How many processes, from this one down, stand above `sleep`; None until that runs."""
    try:
        if Path(f"/proc/{pid}/comm").read_text() == "sleep\n":
            return 0
        depths = [depth_of_sleep(child) for child in children_of(pid)]
    except OSError:
        return None
    return next((depth + 1 for depth in depths if depth is not None), None)


def count_above(box, words):
    person = Terminal(box, *words, "sleep", "100")
    wait_until(lambda: depth_of_sleep(person.process.pid) is not None, "the program")
    depth = depth_of_sleep(person.process.pid)
    person.process.terminate()
    assert person.finish() == -signal.SIGTERM
    return depth


@pytest.mark.parametrize("backend, names", cases())
def test_the_processes_above_the_program(box, run, backend, names):
    assert count_above(box, run(backend, names)) == 2 + ("timeout" in names) + ("ask" in names)


def test_with_nothing_to_supervise_landstrip_becomes_the_program(box, run):
    if landlock_abi(box.abi) < 10:
        pytest.skip("before Landlock ABI 10 datagram sockets need a supervisor")
    assert count_above(box, run("landlock", [], ["--traps", "none"])) == 0


def left_in_a_container(box, *command):
    person = Terminal(box, need("unshare"), "--map-current-user", "--pid", "--fork", "--mount-proc",
                      PYTHON, "-ISBc", FIRST_PROCESS, *command)
    assert person.finish() == 0
    return person.shown.decode().split("left: ")[1].strip()


# A session's server is meant to outlive the run.
@pytest.mark.parametrize("backend, names", cases(leaving_out=["session"]))
@pytest.mark.parametrize("program, status", [("true", 0), ("./broken", 1)])
def test_every_helper_is_reaped(box, run, backend, names, program, status):
    box.write("broken", "#!/no/such/interpreter\n", 0o755)
    assert left_in_a_container(box, *run(backend, names), program) == f"{status} []"


@pytest.mark.parametrize("backend", ["landlock", "mounts"])
def test_the_proxy_is_reaped_after_a_timeout(box, run, backend):
    words = run(backend, ["proxy"], [*SUPERVISED, "--timeout", "0.2"])
    assert left_in_a_container(box, *words, "sh", "-c", "sleep 100 & sleep 100") == "124 []"


def test_the_proxy_is_reaped_where_nothing_needs_a_supervisor(box, run):
    policy = box.write("p.json", {"network": {"allowNetwork": True}})
    words = run("landlock", ["proxy"], ["-p", policy, "--traps", "none"])
    assert left_in_a_container(box, *words, "true") == "0 []"


def test_the_forwarder_of_ports_is_reaped(box, run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        policy = box.write("p.json", {"network": {"allowLocalPorts": [server.getsockname()[1]]}})
        assert left_in_a_container(box, *run("mounts", [], ["-p", policy]), "true") == "0 []"


def test_killing_the_reaper_spares_the_proxy_that_carries_the_failure(box, run):
    ours, theirs = socket.socketpair()
    with ours, ours.makefile() as traps:
        with theirs:
            words = run("landlock", ["timeout", "proxy"], ["--trap-fd", theirs.fileno()])
            process = box.spawn(*words, "sleep", "100", pass_fds=[theirs.fileno()])
        wait_until(lambda: depth_of_sleep(process.pid), "the program")
        (reaper,) = filter(depth_of_sleep, children_of(process.pid))
        os.kill(reaper, signal.SIGKILL)
        assert "so the run was ended" in traps.read()
    assert box.finish(process).status == 1


@pytest.mark.parametrize("backend, names", cases(leaving_out=["ask"]))
def test_closed_streams_stay_closed(box, run, backend, names):
    script = "for fd in 0 1 2; do test ! -e /proc/$$/fd/$fd || exit 1; done; exit 7"
    closing = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    assert box.bare(*closing, *run(backend, names), "sh", "-c", script).status == 7


def test_ctrl_z_passes_through_every_process(box, run):
    words = shlex.join(map(str, run("landlock", FEATURES)))
    line = f"{words} sh -c 'echo ready; head -n 1 | tr a-z A-Z'"
    person = Terminal(box, "/bin/bash", "-mc", f"{line}; echo stopped $?; read go; fg >/dev/null")
    person.expect(b"ready")
    person.type(b"\x1a")
    person.expect(b"stopped 148")
    person.type(b"\nmore\n")
    person.expect(b"MORE")
    assert person.finish() == 0


def test_a_hang_up_reaches_the_program_under_ask(box, run):
    person = Terminal(box, *run("landlock", ["ask"]), "sh", "-c", "echo ready; exec sleep 100")
    person.expect(b"ready")
    os.close(person.master)
    os.close(person.slave)
    assert person.process.wait(TIMEOUT) == -signal.SIGHUP


@pytest.mark.heavy
def test_a_launch_that_hangs_times_out(box, run):
    """The launch names a gap on stderr, which is a pipe that is full."""
    reader, writer = os.pipe()
    with open(reader), open(writer, "wb", 0) as pipe:
        pipe.write(bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        words = run("mounts", [], [*SUPERVISED, "--deny-write", "**/*.pem", "--timeout", "1ms"])
        assert box.spawn(*words, "true", stderr=writer).wait(TIMEOUT) == 124
