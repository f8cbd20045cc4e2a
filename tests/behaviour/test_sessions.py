"""Runs that share a session: what they share, what others do not get, and how a session ends."""

import json
import os
import shutil
import signal
import socket
import uuid
from pathlib import Path

import pytest

from harness import PYTHON, W, filesystem, network, wait_until

OWN = network(W, allowOwnSockets=True)
SLEEP = "sleep 300 </dev/null >/dev/null 2>&1 & echo $!"
REACH = """
import errno, socket, sys
where = sys.argv[1]
client = socket.socket(socket.AF_INET if where.isdigit() else socket.AF_UNIX)
where = ("127.0.0.1", int(where)) if where.isdigit() else where.replace("@", "\\0")
print(errno.errorcode.get(client.connect_ex(where), "ok"))
"""


class Session:
    def __init__(self, box):
        self.box, self.name = box, "test-" + uuid.uuid4().hex
        self.options = ["--session", self.name, "--session-owner", str(os.getpid())]

    def sh(self, script, policy=W):
        return self.box.sh(policy, script, options=self.options)

    def say(self, script, policy=W):
        return self.sh(script, policy).ok().stdout.strip()

    def python(self, code, *arguments, policy=W):
        return self.box.python(policy, code, *arguments, options=self.options).ok().stdout.strip()

    def listed(self):
        found = self.box.cli("session", "list").ok().json["sessions"]
        return next((each for each in found if each["name"] == self.name), None)

    def end(self):
        return self.box.cli("session", "end", self.name).ok().json["ended"]


@pytest.fixture
def sessions(make_box):
    """It asks for make_box, so that the boxes are still there when it ends the sessions."""
    made = []

    def make(box):
        if box.backend == "mounts" or (box.abi is not None and int(box.abi) == 0):
            pytest.skip("sessions need Landlock")
        made.append(Session(box))
        return made[-1]
    yield make
    for each in made:
        each.end()


@pytest.fixture
def session(user_box, sessions):
    return sessions(user_box)


def alive(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def skip_unless_signals_are_scoped(box):
    if box.sh(W, "true", options=["--enforcement", "strict"]).status:
        pytest.skip("before Landlock ABI 6 a command can signal any process of its user")


def test_a_dev_server_is_started_called_and_stopped(every_box, sessions):
    every_box.need_own_sockets()
    session = sessions(every_box)
    every_box.write("page", "hello")
    pid = session.say(f"{PYTHON} -ISBu -m http.server -b 127.0.0.1 0 >$TMPDIR/log 2>&1 & echo $!",
                      OWN)
    log = Path(session.listed()["temp"], "log")
    wait_until(lambda: log.exists() and ")" in log.read_text())
    port = log.read_text().split(" port ")[1].split()[0]
    fetch = f"import urllib.request as u; print(u.urlopen('http://127.0.0.1:{port}/page').read())"
    assert session.python(fetch, policy=OWN) == "b'hello'"
    assert session.python(REACH, port) == "EACCES"
    assert sessions(every_box).python(REACH, port, policy=OWN) == "EACCES"
    assert every_box.python(OWN, REACH, port).stdout == "EACCES\n"
    session.say(f"kill {pid}")
    wait_until(lambda: not alive(pid))


@pytest.mark.parametrize("where", ["s", "@"])
def test_unix_sockets_are_shared_under_any_name(session, sessions, where):
    if where == "@":
        session.box.need_own_sockets()
        where += session.name
    session.python("""if True:
        import os, socket, sys, time
        server = socket.socket(socket.AF_UNIX)
        server.bind(sys.argv[1].replace("@", "\\0"))
        server.listen()
        if not os.fork():
            os.closerange(0, 3)
            time.sleep(300)""", where, policy=OWN)
    if where == "s":
        session.box.path("s").rename(session.box.path(where := "moved"))
    assert session.python(REACH, where, policy=OWN) == "ok"
    assert session.python(REACH, where) == "EACCES"
    assert sessions(session.box).python(REACH, where, policy=OWN) == "EACCES"
    if where == "moved":
        session.box.path(where).unlink()
        with socket.socket(socket.AF_UNIX) as other:
            other.bind(str(session.box.path(where)))
            other.listen()
            assert session.python(REACH, where, policy=OWN) == "EACCES"


def test_the_temp_folder_lasts_until_the_end(session, sessions):
    temp = session.say('echo kept >"$TMPDIR/f"; echo "$TMPDIR"')
    # Long enough to sweep away the folders that it finds abandoned.
    assert session.box.sh(W, f"sleep 0.3; echo lost >{temp}/f").status
    assert sessions(session.box).sh(f"echo lost >{temp}/f").status
    assert session.sh(f"echo lost >{temp}/f", {}).status
    assert session.say('cat "$TMPDIR/f"') == "kept"
    assert [each["temp"] for each in session.end()] == [temp]
    assert not os.path.lexists(temp) and session.listed() is None and session.end() == []


def test_a_replaced_temp_folder_is_neither_granted_nor_removed(session):
    temp = Path(session.say('echo "$TMPDIR"'))
    temp.rmdir()
    session.box.write("$OUT/precious")
    session.box.out.rename(temp)
    assert session.say('touch "$TMPDIR/f"; echo "$TMPDIR"') != str(temp)
    session.end()
    assert os.listdir(temp) == ["precious"]


def test_own_temp_files_are_the_projects_and_outlive_the_session(session):
    policy = filesystem(allowWrite=["."], allowOwnTempFiles=True)
    path, swapped = Path("/tmp", session.name), Path("/tmp", session.name + "-swapped")
    try:
        session.say(f"mkdir {path}; echo 1 >{path}/f; echo 1 >{swapped}", policy)
        session.say(f"echo 2 >>{path}/f; echo 2 >>{swapped}", policy)
        assert session.sh(f"echo 3 >>{path}/f").status
        assert session.box.sh(policy, f"echo 4 >>{path}/f", options=session.options,
                              cwd="$OUT").status
        assert (path / "f").read_text() == "1\n2\n"
        session.box.write("other", "theirs", 0o666).rename(swapped)
        assert session.sh(f"echo 5 >>{swapped}", policy).status
        session.end()
        session.box.sh(policy, f"echo 6 >>{path}/f").ok()
        assert (path / "f").read_text() == "1\n2\n6\n" and swapped.read_text() == "theirs"
    finally:
        shutil.rmtree(path, ignore_errors=True)
        swapped.unlink(missing_ok=True)


@pytest.mark.parametrize("send", [
    "os.kill(pid, 0); os.kill(pid, 15)",
    "os.killpg(pid, 9)",
    "signal.pidfd_send_signal(os.pidfd_open(pid), 15)",
    "assert not ctypes.CDLL(None).sigqueue(pid, 15, 0)",
], ids=["kill", "group", "pidfd", "sigqueue"])
def test_signals_reach_the_session_alone(session, sessions, send):
    box, code = session.box, f"import ctypes, os, signal, sys; pid = int(sys.argv[1]); {send}"
    pid = session.say("setsid " + SLEEP)
    wait_until(lambda: os.getpgid(int(pid)) == int(pid))
    if not box.sh(W, "true", options=["--enforcement", "strict"]).status:
        outside = box.spawn("sleep", "300")
        assert box.python(W, code, pid).status
        assert box.python(W, code, pid, options=sessions(box).options).status
        assert box.python(W, code, str(outside.pid), options=session.options).status
        assert alive(pid) and outside.poll() is None
    session.python(code, pid, policy={})
    wait_until(lambda: not alive(pid))


def test_landstrip_and_debuggers_are_out_of_reach(session):
    skip_unless_signals_are_scoped(session.box)
    pid = session.say(SLEEP)
    supervisor = Path(f"/proc/{pid}/stat").read_text().split()[3]
    for command in (f"kill -0 {supervisor}", f"kill -USR1 {pid}", f"cat /proc/{pid}/environ",
                    f"readlink /proc/{pid}/fd/0", f"exec 3</proc/{pid}/mem",
                    f"cat /proc/{pid}/fd/0"):
        assert session.sh(command).status, command
    session.say(f"kill -0 {pid}; trap 'exit 0' USR1; kill -USR1 $$; exit 1")


def test_a_command_that_became_another_user_cannot_signal_root(box, sessions):
    if os.geteuid():
        pytest.skip("only root can become another user")
    session = sessions(box)
    code = f"import os; os.setresuid(65534, 65534, 65534); os.kill({session.say(SLEEP)}, 0)"
    assert "PermissionError" in box.python(W, code, options=session.options).stderr


def test_members_are_found_while_their_ancestors_end(session):
    session.say("(for i in $(seq 40); do (sleep 300 & echo $! >>pids; sleep 0.01); done; "
                "echo 0 >>pids) </dev/null >/dev/null 2>&1 & touch pids")
    session.python("""if True:
        import os
        while (pids := open("pids").read().split())[-1:] != ["0"]:
            for pid in pids[-2:]:
                os.kill(int(pid), 0)""")


def test_runs_that_start_together_get_one_session(session):
    launcher = session.box.launcher(W, session.options)
    runs = [session.box.spawn(*launcher, "sh", "-c", "echo $TMPDIR") for _ in range(8)]
    assert len({session.box.finish(run).ok().stdout for run in runs}) == 1


def test_a_confined_command_cannot_join_or_end_a_session(session):
    pid, box = session.say(SLEEP), session.box
    wide = {"filesystem": {"allowWrite": ["/"]}, "network": {"allowAllUnixSockets": True}}
    for options in ([], session.options):
        assert box.run(wide, box.landstrip, "session", "end", session.name, options=options).status
        inner = box.launcher(["--allow-write", "."],
                             [*session.options, "--enforcement", "best-effort"])
        assert box.run(wide, *inner, "touch", "ran", options=options).status
    assert alive(pid) and not box.path("ran").exists()


def test_a_confined_listener_is_not_taken_for_a_server(session):
    box = session.box
    holder = box.start(OWN, PYTHON, "-ISBc", """if True:
        import os, socket, sys
        server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        server.bind(f"\\0landstrip-session/{os.geteuid()}/{sys.argv[1]}")
        server.listen()
        print(flush=True)
        server.accept()[0].send(bytes(4) + b"/memfd:landstrip-2-proof-0")""", session.name)
    holder.stdout.readline()
    refused = session.sh("touch ran")
    box.finish(holder).ok()
    assert "choose another" in refused.stderr and not box.path("ran").exists()


def test_the_end_stops_daemons(box, sessions):
    session, other = sessions(box), sessions(box)
    spared = other.say(SLEEP)
    pids = [session.say("setsid " + SLEEP), session.say("trap '' TERM; " + SLEEP)]
    os.kill(int(pids[0]), signal.SIGSTOP)
    assert sorted(session.listed()["processes"]) == sorted(map(int, pids))
    session.end()
    assert not any(map(alive, pids)) and alive(spared)


def test_a_session_ends_with_its_owner(session):
    owner = session.box.spawn("sleep", "300")
    session.options[-1] = str(owner.pid)
    pid, temp = session.say(SLEEP + '; echo "$TMPDIR"').split()
    owner.kill()
    wait_until(lambda: not alive(pid) and not os.path.exists(temp))


def test_an_empty_session_ends_by_itself(box, sessions):
    session = sessions(box)
    session.options += ["--session-idle", "1"]
    temp = session.say('sleep 2.5; touch "$TMPDIR/f" && echo "$TMPDIR"')
    wait_until(lambda: not os.path.exists(temp))


@pytest.mark.parametrize("proxy", [False, True], ids=["file", "proxy"])
def test_a_background_process_can_ask(box, sessions, proxy):
    session = sessions(box)
    with socket.create_server(("127.0.0.1", 0)) as server:
        box.write("ask.py", f"""if True:
            import http.client, os, urllib.parse, base64
            at = urllib.parse.urlsplit(os.environ["HTTP_PROXY"])
            link = http.client.HTTPConnection(at.hostname, at.port)
            login = base64.b64encode((at.username + ":" + at.password).encode()).decode()
            link.set_tunnel(*{server.getsockname()}, {{"Proxy-Authorization": "Basic " + login}})
            link.connect()""")
        act = f"{PYTHON} -ISB ask.py" if proxy else "echo >$OUT/f"
        ours, theirs = socket.socketpair()
        with ours, theirs:
            options = [*session.options, "--trap-fd", str(theirs.fileno()), "--traps", "writes",
                       *["--proxy"] * proxy]
            box.sh(W, f"(until [ -e go ]; do sleep 0.02; done; {act} && touch done) "
                   ">/dev/null 2>&1 &", options=options, pass_fds=[theirs.fileno()]).ok()
            theirs.close()
            box.write("go")
            ours.settimeout(30)
            for line in ours.makefile():
                answer = {"query_id": json.loads(line)["query_id"], "action": "allow"}
                ours.sendall(json.dumps(answer).encode() + b"\n")
    assert box.path("done").exists()


@pytest.mark.parametrize("options", [
    ["--session", ""], ["--session", "a/b"], ["--session", "n" * 65], ["--session-idle", "5"],
    ["--session", "n", "--session-owner", "0"], ["--session", "n", "--session-idle", "soon"]])
def test_bad_options_are_refused(box, options):
    assert box.sh(W, "touch ran", options=options).status == 2
    assert not box.path("ran").exists()


def test_the_mounts_back_end_refuses(box):
    result = box.cli("run", "--backend", "mounts", "--session", "n", "--", "true")
    assert result.trap["code"] == "PLATFORM_UNSUPPORTED"
