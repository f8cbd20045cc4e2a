"""The limits that a job is started under bind its processes, and must not starve the supervisor."""

import dataclasses
import os

import pytest

from harness import PYTHON, P

LOWERED = pytest.mark.parametrize("lowered", ["-S", "-SH"], ids=["soft", "hard"])


@pytest.fixture(autouse=True)
def no_sanitizer(programs):
    program = programs["landstrip"].read_bytes()
    if b"__asan_init" in program or b"__tsan_init" in program:
        pytest.skip("a sanitizer needs memory, threads and time of its own")


def limited(box, limit, *argv):
    return box.bare("bash", "-c", f'ulimit {limit} && exec "$@"', "-", *box.launcher(P), *argv)


@LOWERED
def test_the_program_gets_the_limits_as_they_were_given(every_box, lowered):
    limit, show = f"{lowered} -t 9 -f 999 -n 99 -u 9999 -v 999999 -d 99999", "cat /proc/self/limits"
    outside = every_box.bare("bash", "-c", f"ulimit {limit} && {show}").ok()
    assert limited(every_box, limit, *show.split()).ok().stdout == outside.stdout


# Goes on until the supervisor has used more than the limit, whatever the machine's speed. It reads
# the clock that the limit goes by, which counts timer ticks and so can lag behind /proc's figure.
# Each process here has the limit too, so each does a little and leaves the rest to a new one.
OUTLAST = """
import os, time
clock = ~os.getppid() << 3
while time.clock_gettime(clock) < 1.3:
    if not os.fork():
        for _ in range(1000):
            os.close(os.open("f", os.O_CREAT | os.O_WRONLY))
        os._exit(0)
    assert os.wait()[1] == 0
"""


def test_the_supervisor_outlasts_a_soft_limit_on_cpu_time(user_box):
    limited(user_box, "-S -t 1", PYTHON, "-ISBc", OUTLAST).ok()


def test_it_outlasts_a_hard_one_if_it_may_raise_that_and_else_fails_closed(user_box):
    may_raise = user_box.bare("bash", "-c", "ulimit -t 1; ulimit -t 2").status == 0
    result = limited(user_box, "-t 1", PYTHON, "-ISBc", OUTLAST)
    if may_raise:
        result.ok()
    else:
        assert (result.status, result.trap["code"]) == (1, "SUPERVISE_FAILED")


@LOWERED
def test_thirty_short_writers_finish_within_a_second_each(user_box, lowered):
    script = "for i in $(seq 30); do mkdir $i; cp /etc/passwd $i; done"
    limited(user_box, f"{lowered} -t 1", "sh", "-ec", script).ok()
    assert len(list(user_box.work.glob("*/passwd"))) == 30


WRITERS = """
import os, sys
for writer in range(40):
    if not os.fork():
        for _ in range(25):
            fd = os.open(f"f{writer}", os.O_CREAT | os.O_WRONLY)
            os.fchmod(fd, 0o600)
            os.rename(f"f{writer}", f"g{writer}")
            os.close(fd)
        os._exit(0)
sys.exit(any([os.wait()[1] for _ in range(40)]))
"""


@LOWERED
@pytest.mark.parametrize("limit", ["-n 64", "-v 60000", "-v 200000", "-d 20000", "-f 0"])
def test_forty_writers_finish(user_box, lowered, limit):
    limited(user_box, f"{lowered} {limit}", PYTHON, "-ISBc", WRITERS).ok()
    assert len(os.listdir(user_box.work)) == 40


def test_a_process_that_raises_its_own_file_size_limit_can_truncate_past_the_jobs(user_box):
    code = "import os; open('f', 'w'); os.truncate('f', 1 << 20)"
    limited(user_box, "-S -f 1", "bash", "-c", f'ulimit -f unlimited; {PYTHON} -ISc "{code}"').ok()


AT_THE_LIMIT = """
import os, socket, sys
hold, release = os.pipe()
try:
    while os.fork():
        pass
    os.close(release)
    os.read(hold, 1)
    os._exit(0)
except BlockingIOError:
    pass
os.mkdir("made")
server = socket.create_server(("127.0.0.1", 0))
for _ in range(5):
    socket.create_connection(server.getsockname()).close()
named = socket.socket(socket.AF_UNIX)
named.bind("socket")
"""


@LOWERED
@pytest.mark.skipif(os.geteuid() != 0, reason="needs a user who has no other process")
@pytest.mark.parametrize("user", ["user"], indirect=True)
def test_calls_work_when_no_process_can_be_started(make_box, user, lowered):
    box = make_box(user=dataclasses.replace(user, uid=1_000_000 + os.getpid()))
    policy = {**P, "network": {"allowLocalBinding": True, "allowUnixSockets": ["socket"]}}
    box.bare("bash", "-c", f'ulimit {lowered} -u 12 && exec "$@"', "-", *box.launcher(policy),
             PYTHON, "-ISBc", AT_THE_LIMIT).ok()
    assert sorted(os.listdir(box.work)) == ["made", "socket"]
