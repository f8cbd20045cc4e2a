"""A child's exit fails no supervised call, repeats none, and still ends a wait as it does outside.

LANDSTRIP_CALLS sets how many calls the three languages make together in each run of the first
tests. For a million under every plan, with the counts shown:

    LANDSTRIP_CALLS=1000000 python3 -m pytest tests/supervisor/test_exiting_children.py \\
        -k among --once -s | grep wrong
"""

import errno
import os
import signal
import socket
from pathlib import Path
from subprocess import PIPE

import pytest

from artifact.layout import Artifact, alter
from harness import (PYTHON, SOURCE, TIMEOUT, W, filesystem, landlock_abi, need, network,
                     wait_until)

CALLS = int(os.environ.get("LANDSTRIP_CALLS", 12000))
WAIT_KILLABLE_RECV, RESTART_BEFORE_RECV = 1 << 5, 1 << 6
# What `probe` does ahead of landstrip, to make the kernel seem to be of that age.
KERNELS = {
    "this": [],
    "before-7.4": ["refuse-filter-flags", RESTART_BEFORE_RECV, errno.EINVAL],
    "before-5.19": ["refuse-filter-flags", RESTART_BEFORE_RECV | WAIT_KILLABLE_RECV, errno.EINVAL],
}
CONTAINER = [PYTHON, "-ISBc", (SOURCE / "tests/behaviour/contained.py").read_text()]
CARVED = filesystem(W, denyRead=["~/secret"])
PLANS = {
    "open": (W, []),
    "carved": (CARVED, []),
    "supervised-reads": (filesystem(W, denyRead=["**/secret"]), []),
    "record": (W, ["--record"]),
    "dev": (["--profile", "dev"], []),
}

# Each starts a child before every twenty calls, and prints how many of them went wrong.
DASH = """
calls=0 wrong=0
while [ $calls -lt $1 ]; do
    true &
    for turn in 1 2 3 4 5; do
        for name in d/*; do [ "$name" = d/a ] || wrong=$((wrong + 1)); done
        for name in ./d/*; do [ "$name" = ./d/a ] || wrong=$((wrong + 1)); done
        true <d/a || wrong=$((wrong + 1))
        true >>d/a || wrong=$((wrong + 1))
    done
    calls=$((calls + 20))
    [ $((calls % 400)) = 0 ] && wait
done
wait
echo $wrong
"""
PERL = r"""
use Fcntl; use POSIX ();
$SIG{CHLD} = sub { local $!; 1 while waitpid(-1, POSIX::WNOHANG) > 0 };
my $wrong = 0;
sub check { $_[0] or $wrong++, warn "$_[1]: $!\n" }
for (my $calls = 0; $calls < $ARGV[0]; $calls += 20) {
    fork or POSIX::_exit(0);
    for (1 .. 4) {
        check(mkdir("p"), "mkdir");
        check(opendir(my $folder, "p"), "opendir");
        check(sysopen(my $file, "p/f", O_WRONLY | O_CREAT | O_EXCL), "sysopen");
        check(unlink("p/f"), "unlink");
        check(rmdir("p"), "rmdir");
    }
}
print "$wrong\n";
"""
CHILDREN = """
import os, signal, socket, sys
def reap(*_):
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass
def among_children(count, steps):
    signal.signal(signal.SIGCHLD, reap)
    wrong, descriptors = 0, len(os.listdir("/proc/self/fd"))
    for call in range(count):
        if call % 20 == 0 and not os.fork():
            os._exit(0)
        try:
            steps[call % len(steps)]()
        except (OSError, AssertionError) as error:
            wrong += 1
            print(call % len(steps), repr(error), file=sys.stderr)
    print(wrong + (len(os.listdir("/proc/self/fd")) != descriptors))
"""
FILES = CHILDREN + """
among_children(-(-int(sys.argv[1]) // 6) * 6, [
    lambda: os.mkdir("y"),
    lambda: os.close(os.open("y/f", os.O_WRONLY | os.O_CREAT | os.O_EXCL)),
    lambda: os.listdir("y"),
    lambda: os.rename("y/f", "y/g"),
    lambda: os.unlink("y/g"),
    lambda: os.rmdir("y")])
"""
SOCKETS = CHILDREN + """
inbox = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
inbox.bind("inbox")
outbox = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
def stream():
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        try:
            server.bind("server")
            server.listen()
            client.connect("server")
        finally:
            os.unlink("server")
def arrives_once(send):
    send()
    inbox.recv(9, socket.MSG_DONTWAIT)
    try:
        assert not inbox.recv(9, socket.MSG_DONTWAIT), "sent twice"
    except BlockingIOError:
        pass
among_children(int(sys.argv[1]), [
    stream,
    lambda: arrives_once(lambda: outbox.sendto(b"to", "inbox")),
    lambda: arrives_once(lambda: outbox.sendmsg([b"msg"], [], 0, "inbox"))])
"""
LANGUAGES = {"dash": ["dash", "-c", DASH, "-"], "perl": ["perl", "-e", PERL],
             "python": [PYTHON, "-ISBc", FILES]}


def run(box, kernel, launcher, *argv, **how):
    need(argv[0])
    return box.bare("probe", *KERNELS[kernel], "exec", *launcher, *argv, **how)


def count_wrong(box, kernel, launcher, calls):
    box.write("d/a")
    each = -(-calls // len(LANGUAGES))
    return {name: int(run(box, kernel, launcher, *argv, each, timeout=3600).ok().stdout)
            for name, argv in LANGUAGES.items()}


def among(kernel, plan, traps, quick=False):
    return pytest.param(kernel, plan, traps, marks=[] if quick else [pytest.mark.heavy])


@pytest.mark.parametrize("kernel, plan, traps", [
    *(among("this", plan, traps, quick=traps == "writes")
      for plan in PLANS for traps in ("none", "writes", "all")),
    among("before-5.19", "supervised-reads", "writes", quick=True),
    among("before-5.19", "dev", "writes")])
def test_no_call_goes_wrong_among_exiting_children(user_box, kernel, plan, traps):
    policy, options = PLANS[plan]
    user_box.write("~/secret")
    launcher = user_box.launcher(policy, [*options, "--traps", traps])
    wrong = count_wrong(user_box, kernel, launcher, CALLS)
    print(f"\n{kernel} {plan} {traps}: wrong in {CALLS} calls: {wrong}")
    assert not any(wrong.values())


@pytest.mark.parametrize("kernel", ["this", "before-5.19"])
def test_sockets_are_bound_connected_and_sent_on_once_among_exiting_children(user_box, kernel):
    user_box.need_own_sockets()
    launcher = user_box.launcher(network(W, allowUnixSockets=["."]))
    result = run(user_box, kernel, launcher, PYTHON, "-ISBc", SOCKETS, CALLS // 3, timeout=3600)
    print(f"\n{kernel} sockets: wrong in {CALLS // 3} rounds: {result.stdout}")
    assert result.ok().stdout == "0\n"


NODE = """
const fs = require("fs"), { spawn } = require("child_process");
(async () => {
  for (let calls = 0; calls < process.argv[1]; calls += 40) {
    spawn("sleep", ["0"], { stdio: "ignore" });
    for (let turn = 0; turn < 10; turn++) {
      fs.mkdirSync("n"), fs.rmdirSync("n");
      await fs.promises.mkdir("m"), await fs.promises.rmdir("m");
    }
  }
})();
"""


def test_node_makes_and_removes_each_folder_once_among_exiting_children(user_box):
    run(user_box, "before-5.19", user_box.launcher(W), "node", "-e", NODE, CALLS // 3).ok()


@pytest.mark.parametrize("fixture", ["version-1.lsa", "release-1.0.lsa", "revision-3.lsa"])
@pytest.mark.parametrize("way", ["artifact", "loader"], indirect=True)
def test_an_older_artifact_is_spared_too(way_box, fixture):
    artifact = way_box.write("$ROOT/old.lsa", (SOURCE / "tests/artifact" / fixture).read_bytes())
    if os.uname().machine != Artifact.read(artifact).architecture:
        alter(artifact, architecture=os.uname().machine)
    launcher = [*way_box.artifact_launcher(artifact), "--traps", "all", "--"]
    assert not any(count_wrong(way_box, "this", launcher, 6000).values())


def route(box, verbs, *options):
    resolved = box.bare("probe", *verbs, "exec", box.landstrip, "policy", "resolve", *options).ok()
    return next(row["route"] for row in resolved.json["compiled"]["calls"]
                if row["group"] == "child-handler")


def test_handlers_are_left_alone_where_the_kernel_restarts_calls_or_nobody_supervises(box):
    """The mock cannot give the flag's effect. It answers as a kernel that accepts the flag."""
    newer = ["refuse-filter-flags", RESTART_BEFORE_RECV, errno.EFAULT]
    policy = ["-p", box.write("$ROOT/p.json", W)]
    assert route(box, KERNELS["before-7.4"], *policy) == "supervisor"
    # Before ABI 10, datagrams give every run a supervisor.
    unwatched = "kernel" if landlock_abi(box.abi) >= 10 else "supervisor"
    assert route(box, KERNELS["before-7.4"], "--traps", "none") == unwatched
    assert route(box, newer, *policy) == "kernel"
    launch = box.bare("probe", *newer, "exec", *box.launcher(W, ["--backend", "landlock"]), "true")
    assert "cannot load the seccomp filter: Bad address" in launch.trap["message"]


# The child exits only once its parent sleeps, which it does only in the call under test.
EXIT_LATER = "until grep -q '^State:.S' /proc/$PPID/status; do :; done; sleep 0.05"
IN_PERL = """
use Socket; use POSIX (); $| = 1;
pipe(my $never, my $held); POSIX::mkfifo("fifo", 0600);
socketpair(my $quiet, my $other, AF_UNIX, SOCK_STREAM, 0);
socket(my $server, AF_UNIX, SOCK_STREAM, 0);
bind($server, pack_sockaddr_un("socket")) && listen($server, 1) or die $!;
my $lasting = fork or close($held), sysread($never, my $byte, 1), exit;
$SIG{CHLD} = sub { print "handled\\n" };
%s;
fork or exec "sh", "-c", $ARGV[0];
%s;
print $!{EINTR} ? "interrupted\\n" : "$!\\n";
$SIG{CHLD} = "DEFAULT";
"""
IN_PYTHON = """
import os, signal, socket, sys, threading, time
def leave(*_):
    print("handled\\ninterrupted")
    sys.exit()
signal.signal(signal.SIGCHLD, leave)
os.spawnlp(os.P_NOWAIT, "sh", "sh", "-c", sys.argv[1])
%s
"""
IN_SHELL = """
mkfifo fifo; exec 3<>fifo; trap 'echo handled; trap - CHLD' CHLD
sh -c "$1" &
read line <&3 || echo interrupted
"""


def perl(call, first=""):
    return ["perl", "-e", IN_PERL % (first, call)]


WAITS = {
    "perl-sleep": perl("sleep 999"),
    "perl-select": perl("select(undef, undef, undef, 999)"),
    "perl-sysread": perl("sysread($never, my $byte, 1)"),
    "perl-accept": perl("accept(my $client, $server)"),
    "perl-recv": perl("recv($quiet, my $byte, 1, 0)"),
    "perl-fifo": perl("sysopen(my $fifo, 'fifo', 1)"),
    "perl-supervised-fifo": perl("sysopen(my $fifo, 'fifo', 1)"),
    "perl-daemon": perl("sysread($never, my $byte, 1)", first="fork and POSIX::_exit(0)"),
    "perl-waitpid": perl("$SIG{CHLD} = sub { die }; eval { waitpid($lasting, 0) }; "
                         "print qq(handled\\ninterrupted\\n); POSIX::_exit(0)"),
    **{f"python-{name}": [PYTHON, "-ISBc", IN_PYTHON % call] for name, call in {
        "sleep": "time.sleep(999)",
        "read": "os.read(os.pipe()[0], 1)",
        "faulthandler": "import faulthandler; faulthandler.enable(); os.read(os.pipe()[0], 1)",
        "accept": "s = socket.socket(socket.AF_UNIX); s.bind('s'); s.listen(); s.accept()",
        "recv": "ends = socket.socketpair(); ends[0].recv(1)",
        "send": "ends = socket.socketpair()\nwhile True: ends[0].send(b'x')",
        "sendmsg": "ends = socket.socketpair()\nwhile True: ends[0].sendmsg([bytes(9999)])",
        "event": "threading.Event().wait()"}.items()},
    "dash-read": ["dash", "-c", IN_SHELL, "-"],
}


@pytest.mark.parametrize("name", WAITS)
def test_a_childs_exit_ends_a_wait_as_it_does_outside(make_box, user, name):
    argv = [*WAITS[name], EXIT_LATER]
    outside = run(make_box(user=user), "this", [], *argv).ok().stdout
    assert sorted(outside.split()) == ["handled", "interrupted"]
    box = make_box(user=user)
    policy = filesystem(W, denyWrite=["hole"]) if "supervised" in name else W
    launcher = box.launcher(network(policy, allowUnixSockets=["."]))
    assert run(box, "before-7.4", launcher, *argv).ok().stdout == outside


def test_a_wait_ends_in_a_container_too(user_box):
    argv = [*WAITS["perl-sysread"], EXIT_LATER]
    launcher = [*CONTAINER, *user_box.launcher(network(W, allowUnixSockets=["."]))]
    assert sorted(run(user_box, "this", launcher, *argv).ok().stdout.split()) == \
        ["handled", "interrupted"]


TRACED = r"""
$| = 1; $SIG{CHLD} = sub { print "handled\n" };
pipe(my $slow, my $writer); pipe(my $never, my $held);
fork or select(undef, undef, undef, 0.5), syswrite($writer, "x"), close($held), <$never>, exit;
fork or exec "sh", "-c", $ARGV[0];
my $byte; 1 until sysread($slow, $byte, 1);
print "$byte\n"; $SIG{CHLD} = "DEFAULT";
"""


def test_under_a_tracer_a_wait_lasts_and_nothing_is_lost(user_box):
    """A process has one tracer at most, so the supervisor cannot interrupt this one."""
    need("strace")
    launcher = [*user_box.launcher(W), "strace", "-fo", "/dev/null"]
    result = run(user_box, "before-7.4", launcher, "perl", "-e", TRACED, EXIT_LATER).ok()
    assert (result.stdout, result.stderr) == ("handled\nx\n", "")
    assert not any(count_wrong(user_box, "before-7.4", launcher, 1200).values())


UNDISTURBED = r"""
use POSIX (); $| = 1;
my $action = POSIX::SigAction->new(sub { }, POSIX::SigSet->new, %s);
$action->safe(1);
$SIG{CHLD} = sub { };
POSIX::sigaction(POSIX::SIGCHLD, $action);
fork or exec "sh", "-c", $ARGV[0];
%s;
pipe(my $slow, my $writer);
pipe(my $never, my $held);
fork or select(undef, undef, undef, 0.4), syswrite($writer, "x"), close($held), <$never>, exit;
print sysread($slow, my $byte, 1) // $!;
"""


ALARMS = """sleep 999; use Time::HiRes;
POSIX::sigaction(POSIX::SIGALRM, POSIX::SigAction->new(sub { }, undef, POSIX::SA_RESTART));
Time::HiRes::alarm(0.1)"""


@pytest.mark.parametrize("flags, first",
                         [("POSIX::SA_RESTART", ""), ("0", "sleep 999"), ("0", ALARMS)],
                         ids=["its-own-flag", "after-the-exit", "another-signal"])
def test_a_wait_that_goes_on_outside_goes_on_inside(user_box, flags, first):
    script = UNDISTURBED % (flags, first)
    for launcher in ([], user_box.launcher(W)):
        result = run(user_box, "before-7.4", launcher, "perl", "-e", script, EXIT_LATER)
        assert result.ok().stdout == "1"


SHELL_WAITS = """
trap 'seen=yes' CHLD
(exit 3) & first=$!
(sleep 0.1; exit 4) & second=$!
until wait $second; status=$?; [ $status -le 128 ]; do :; done
wait $first; echo $status $? $seen
(sleep 0.2; echo late) | { trap - CHLD; sleep 0.05 & read line; echo $line; }
"""
MAKEFILE = """
all: a b
a b: ; +@$(MAKE) -s $(foreach n,1 2 3 4 5 6 7 8 9,$@$n)
%:: ; @sleep 0.01; echo $@ >$@
"""


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_wait_and_read_in_a_shell(user_box, shell):
    outside, inside = (run(user_box, "before-7.4", launcher, shell, "-c", SHELL_WAITS).ok().stdout
                       for launcher in ([], user_box.launcher(W)))
    assert inside == outside == "4 3 yes\nlate\n"


@pytest.mark.parametrize("kernel", ["before-7.4", "before-5.19"])
def test_make_shares_its_jobs(user_box, kernel):
    user_box.write("Makefile", MAKEFILE)
    result = run(user_box, kernel, user_box.launcher(W), "make", "-sj3").ok()
    assert not result.stderr and len(list(user_box.work.glob("[ab][1-9]"))) == 18


RAW = """
import ctypes, mmap, os, signal, sys
libc = ctypes.CDLL(None, use_errno=True)
def action(number, new, old=None):
    call = {"x86_64": 13, "aarch64": 134}[os.uname().machine]
    assert libc.syscall(call, number, new, old, 8) == 0, ctypes.get_errno()
page = mmap.mmap(-1, mmap.PAGESIZE)
words = (ctypes.c_uint64 * 4).from_buffer(page)
signal.signal(signal.SIGALRM, lambda *_: sys.exit(print("alarm")))
signal.signal(signal.SIGCHLD, lambda *_: print("child"))
action(signal.SIGALRM, None, words)
%s
action(signal.SIGCHLD, words)
os.waitpid(os.fork() or os._exit(0), 0)
signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
os.read(os.pipe()[0], 1)
"""


@pytest.mark.parametrize("step", [
    "", "libc.mprotect(words, mmap.PAGESIZE, mmap.PROT_READ)", "libc.prctl(4, 0, 0, 0, 0)"],
    ids=["plain", "read-only", "not-dumpable"])
def test_an_action_that_libc_has_not_copied_still_works(user_box, step):
    result = run(user_box, "before-7.4", user_box.launcher(W), PYTHON, "-ISBc", RAW % step)
    assert (result.stdout.split()[:2], result.traps) == (["child", "alarm"], [])


SLOW_SEND = """
import os, signal, socket, sys
signal.signal(signal.SIGUSR2, lambda *_: None)
signal.siginterrupt(signal.SIGUSR2, sys.argv[1] == "fails")
sender = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
print(os.getpid(), flush=True)
for number in range(2000):
    sender.sendto(b"%d" % number, "inbox")
"""


@pytest.mark.parametrize("interrupted", ["restarts", "fails"])
def test_a_send_that_any_signal_takes_back_arrives_once(box, interrupted):
    """The queue is short, so most of these wait. Python repeats a call that fails with EINTR."""
    launcher = box.launcher(network(W, allowUnixSockets=["."]))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        inbox.bind(str(box.work / "inbox"))
        inbox.settimeout(TIMEOUT)
        process = box.spawn("probe", *KERNELS["before-5.19"], "exec", *launcher, PYTHON, "-ISBc",
                            SLOW_SEND + "input()", interrupted, stdin=PIPE)
        pid = int(process.stdout.readline())
        for number in range(2000):
            if number % 4 == 0:
                os.kill(pid, signal.SIGUSR2)
            assert int(inbox.recv(9)) == number
    box.finish(process, "\n").ok()


# The first read is restarted, and ends before the supervisor has looked. The second has no child's
# exit to answer for, though it is made by the same instruction with the same stack.
LATER_READ = r"""
$SIG{CHLD} = sub { }; my ($byte, $wrong) = ("x", 0);
sub has_ended { open(my $stat, "<", "/proc/$_[0]/stat"); <$stat> =~ /\) Z/ }
pipe(my $first, my $to_first); pipe(my $second, my $to_second);
for (1 .. 5) {
    pipe(my $done, my $busy);
    my $brief = fork or select(undef, undef, undef, 0.03), exit;
    my $lasting = fork or do {
        close $busy; select(undef, undef, undef, 0.001) until has_ended($brief);
        select(undef, undef, undef, 0.005); syswrite($to_first, "x");
        select(undef, undef, undef, 0.15); syswrite($to_second, "x"); <$done>; exit };
    1 until sysread($first, $byte, 1);
    $wrong++ until sysread($second, $byte, 1);
    close $busy; 1 until waitpid($lasting, 0) > 0;
}
print $wrong;
"""


def test_a_childs_exit_during_one_read_does_not_fail_the_next(user_box):
    for launcher in ([], user_box.launcher(W)):
        assert run(user_box, "before-7.4", launcher, "perl", "-e", LATER_READ).ok().stdout == "0"


# libc's own calls, since Python would repeat one that fails. Prints how the wait ended.
CHANGED_ACTION = """
import ctypes, os, select, signal, socket, sys, threading, time
libc = ctypes.CDLL(None, use_errno=True)
saved, default = ctypes.create_string_buffer(256), ctypes.create_string_buffer(256)
def put_back():
    libc.sigaction(signal.SIGCHLD, default, saved)
    libc.sigaction(signal.SIGCHLD, saved, None)
def restart():
    signal.siginterrupt(signal.SIGCHLD, False)
def in_thread(step):
    thread = threading.Thread(target=step)
    thread.start(), thread.join()
def in_fork():
    if os.fork():
        os._exit(os.wait()[1])
signal.signal(signal.SIGCHLD, lambda *_: None)
%s
slow, writer = (end.detach() for end in socket.socketpair())
parent = os.getpid()
if not os.fork():
    os.close(slow)
    select.select([writer], [], [], float(sys.argv[1]))[0] or os.write(writer, b"x")
    os._exit(0)
if not os.fork():
    while ") S" not in open(f"/proc/{parent}/stat").read():
        pass
    time.sleep(0.05), os._exit(0)
print("interrupted" if %s < 0 else "went on")
"""
READ = "libc.read(slow, saved, 1)"
CHANGES = {
    "put-back": ("put_back()", READ, "interrupted"),
    "own-flag": ("restart()", READ, "went on"),
    "own-flag-put-back": ("restart(); put_back()", READ, "went on"),
    "own-flag-from-a-thread": ("in_thread(restart)", READ, "went on"),
    "own-flag-inherited": ("in_fork(); restart(); in_fork()", READ, "went on"),
    "inherited-then-dropped": ("os.fork() and (signal.signal(signal.SIGCHLD, signal.SIG_DFL), "
                               "os._exit(os.wait()[1]))", READ, "interrupted"),
    "splice": ("", "libc.splice(slow, None, os.pipe()[1], None, 1, 0)", "interrupted"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_wait_follows_the_action_that_the_program_believes_it_has(user_box, name):
    step, call, ending = CHANGES[name]
    for launcher in ([], user_box.launcher(W)):
        result = run(user_box, "before-7.4", launcher, PYTHON, "-ISBc",
                     CHANGED_ACTION % (step, call), 0.5 if ending == "went on" else 10)
        assert result.ok().stdout == ending + "\n"


# The command writes a number to `ask`, and its next child gets the pid after that one.
PID_SETTER = """
mkfifo ask done
while read pid <ask; do echo $pid >/proc/sys/kernel/ns_last_pid; echo >done; done &
echo $1 >/proc/sys/kernel/ns_last_pid; shift; "$@"
"""
NEXT_PID = """
sub after_pid { open(my $ask, ">", "ask"); print $ask "$_[0]\\n"; close $ask;
                open(my $done, "<", "done"); <$done> }
"""


def with_chosen_pids(box, kernel, script, first=300):
    own_pids = ["unshare", "-pf", "--mount-proc"]
    if box.bare(*own_pids, "sh", "-c", "echo 9 >/proc/sys/kernel/ns_last_pid").status:
        pytest.skip("no pid namespace can be made and steered")
    launcher = [*own_pids, "sh", "-c", PID_SETTER, "-", first, *box.launcher(W)]
    return run(box, kernel, launcher, "perl", "-e", NEXT_PID + script, EXIT_LATER).ok().stdout


WORKER = """
sub worker { my $pid = fork; return $pid if $pid;
    pipe(my $slow, my $writer);
    my $late = fork or select(undef, undef, undef, 10), syswrite($writer, "x"), exit;
    fork or exec "sh", "-c", $ARGV[0];
    print sysread($slow, my $byte, 1) ? "went on " : "interrupted "; kill KILL => $late; exit }
$SIG{CHLD} = sub { };
"""


def test_a_fork_that_gets_a_dead_ones_pid_is_interrupted_too(box):
    script = WORKER + """for (1, 2) {
        after_pid(400); system "sleep 0.3"; after_pid(500); 1 until waitpid(worker(), 0) > 0 }"""
    assert with_chosen_pids(box, "before-7.4", script) == "interrupted " * 2


def test_a_fork_from_just_before_the_pids_began_again_is_interrupted_too(box):
    script = WORKER + "my $pid = worker(); after_pid(400); 1 until waitpid($pid, 0) > 0"
    assert with_chosen_pids(box, "before-7.4", script, first=9000) == "interrupted "


WAITS_TO_BE_TRACED = r"""
$| = 1; $SIG{TSTP} = "IGNORE"; $SIG{CHLD} = sub { };
print "$$ ", getppid, "\n"; <STDIN>;
fork or select(undef, undef, undef, 0.2), exit;
pipe(my $never, my $held); sysread($never, my $byte, 1); <STDIN>;
"""


def proc_status(pid, field):
    return Path(f"/proc/{pid}/status").read_text().split(f"\n{field}:")[1].split()[0]


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP, signal.SIGTERM],
                         ids=["ignored-stop", "stop", "fatal"])
def test_a_signal_that_comes_while_the_command_is_traced_does_what_it_would(box, number):
    """strace draws the moment out. A tracer hears even of a signal that is ignored."""
    need("strace")
    # SIGTSTP stops nobody in a session of its own.
    job = box.spawn("probe", *KERNELS["before-7.4"], "exec", *box.launcher(W),
                    "perl", "-e", WAITS_TO_BE_TRACED, stdin=PIPE,
                    start_new_session=False, preexec_fn=os.setpgrp)
    command, supervisor = map(int, job.stdout.readline().split())
    slower = box.spawn("strace", "-fo/dev/null", "-eptrace", "-einject=ptrace:delay_exit=100000",
                       "-p", supervisor)
    if b"attached" not in slower.stderr.readline():
        pytest.skip("strace may not attach to the supervisor")
    os.write(job.stdin.fileno(), b"\n")
    wait_until(lambda: proc_status(command, "TracerPid") != "0")
    os.kill(command, number)
    if number == signal.SIGTERM:
        assert job.wait(TIMEOUT) == -number
        return
    wait_until(lambda: proc_status(command, "TracerPid") == "0")
    if number == signal.SIGSTOP:
        wait_until(lambda: proc_status(job.pid, "State") == proc_status(command, "State") == "T")
        os.kill(job.pid, signal.SIGCONT)
    else:
        assert proc_status(job.pid, "State") != "T"
    box.finish(job, "\n").ok()


# A timer takes the calls back, and the command repeats none of them. Each is like no other.
GIVES_UP = """
import ctypes, os, signal, socket, threading
libc = ctypes.CDLL(None)
def memory():
    text = open(f"/proc/{os.getppid()}/status").read()
    return int(text.split("VmRSS:")[1].split()[0]) // 1024
signal.signal(signal.SIGALRM, lambda *_: None)
signal.signal(signal.SIGUSR1, lambda *_: None)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
inbox, outbox = (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in "io")
inbox.bind("inbox"), inbox.setblocking(False)
data, address, lost = bytes(200000), b"\\1\\0inbox", 0
for turn in range(30000):
    signal.setitimer(signal.ITIMER_REAL, (20 + turn * 7 % 400) / 1e6)
    failed = libc.sendto(outbox.fileno(), data, len(data) - turn, 0, address, len(address)) < 0
    signal.setitimer(signal.ITIMER_REAL, 0)
    arrived = libc.recv(inbox.fileno(), None, 0, 0) == 0
    lost += failed and arrived
    if lost == 400:
        break
print(lost, memory())
"""


def test_results_that_nobody_comes_back_for_take_bounded_memory(box):
    # ASan would hold on to 256 MiB of what has been freed.
    box.env["ASAN_OPTIONS"] = f"{box.env.get('ASAN_OPTIONS', '')}:quarantine_size_mb=1"
    launcher = box.launcher(network(W, allowUnixSockets=["."]))
    result = run(box, "before-5.19", launcher, PYTHON, "-ISBc", GIVES_UP, timeout=600).ok()
    lost, megabytes = map(int, result.stdout.split())
    if lost < 400:
        pytest.skip("the timer took back too few calls")
    assert megabytes < 60


# The first child gives up a mkdir that was performed. The second, with its pid, makes it too.
HEIR = r"""
use POSIX (); use Time::HiRes "ualarm";
my ($name, $tried, $wrong) = ("folder", 0, 0);
sub child { my $pid = fork or do {
        $_[0] and $SIG{ALRM} = sub { }, ualarm($_[0]);
        POSIX::_exit(!mkdir $name) };
    waitpid($pid, 0); $? }
for (my $turn = 0; $tried < 10 && $turn < 3000; $turn++) {
    after_pid(500);
    my $failed = child(10 + $turn * 7 % 300);
    select(undef, undef, undef, 0.02) if $failed;
    next unless rmdir($name) && $failed;
    after_pid(500);
    $tried++, child(0);
    rmdir($name) or $wrong++;
}
print "$tried $wrong";
"""


def test_a_dead_threads_result_is_not_given_to_the_next_with_its_pid(box):
    tried, wrong = map(int, with_chosen_pids(box, "before-5.19", HEIR).split())
    if not tried:
        pytest.skip("the timer took back no call that had been performed")
    assert not wrong
