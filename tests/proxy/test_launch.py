"""`landstrip run --proxy`."""

import os
import signal
import socket
import subprocess

import pytest

from harness import PYTHON, W, need, network, wait_until
from proxy.peers import LOOPBACK, Lines, answer_line

CLIENT = """
import base64, os, socket, sys, urllib.parse
url = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
def through(target):
    login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    with socket.create_connection((url.hostname, url.port)) as proxy:
        head = f"CONNECT {target} HTTP/1.1\\nProxy-Authorization: Basic {login}\\n\\n"
        proxy.sendall(head.encode())
        return proxy.recv(4096).split()[1].decode()
"""
EACH = CLIENT + "print(*map(through, sys.argv[1:]))"
PROXY = ["--proxy"]


def start_python(box, policy, code, *arguments, options=(), **how):
    return box.start(policy, PYTHON, "-ISBuc", code, *arguments, options=[*PROXY, *options], **how)


def proxies_of(box):
    """The processes of this box's launches that are not in a session led by a launch."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                words = file.read()
            if bytes(box.root) in words and os.readlink(f"/proc/{pid}/cwd") == "/":
                found.append(int(pid))
        except OSError:
            continue
    return found


@pytest.fixture
def hosted(box, cleanup):
    """Starts Python code with a trap socket; gives the process, the host's end and its lines."""
    def start(policy, code, *arguments):
        ours, theirs = socket.socketpair()
        with theirs:
            process = start_python(box, policy, code, *arguments, pass_fds=[theirs.fileno()],
                                   options=["--trap-fd", theirs.fileno()], stdin=subprocess.PIPE)
        return process, cleanup(ours), Lines(cleanup(ours.makefile("rb", 0)))
    return start


def test_plain_run_starts_no_proxy(box):
    result = box.sh(network(allowedDomains=[LOOPBACK]), "env").ok()
    assert "proxy" not in result.stdout.lower()


@pytest.mark.parametrize("way", ["policy", "artifact"])
def test_the_lists_apply_and_each_denial_is_told_once(every_box, serve):
    allowed, other = serve(), serve()
    result = every_box.python(network(allowedDomains=[allowed.target]), EACH, allowed.target,
                              other.target, other.target, options=PROXY).ok()
    assert result.stdout == "200 403 403\n" and other.accepted == []
    assert (result.trap["mechanism"], result.trap["target"]) == ("proxy", other.target)


def test_the_policys_own_proxy_ports_are_closed(box, serve):
    server, listed = serve(), serve()
    policy = network(allowedDomains=[listed.target], httpProxyPort=server.port,
                     socksProxyPort=server.port)
    direct = f"print(socket.socket().connect_ex(('{LOOPBACK}', {server.port})))\n"
    result = box.python(policy, CLIENT + direct + f"print(through('{listed.target}'))",
                        options=PROXY).ok()
    assert result.stdout == "13\n200\n"


def test_the_variables_beat_inherited_ones_and_the_policys(box):
    policy = {"environment": {"deny": ["*"], "set": {"https_proxy": "x", "KEPT": "1"}}}
    result = box.run(policy, "/usr/bin/env", options=PROXY, env={"NO_PROXY": "*"}).ok()
    pairs = [line.split("=", 1) for line in result.stdout.splitlines()]
    variables = dict(pairs)
    assert len(pairs) == len(variables) and (variables["KEPT"], variables["NO_PROXY"]) == ("1", "")
    assert variables["https_proxy"].startswith("http://landstrip:")


def test_loopback_is_direct_when_the_policy_opens_it(box):
    result = box.sh(network(allowLocalBinding=True), "echo $no_proxy", options=PROXY).ok()
    assert result.stdout == "localhost,127.0.0.1,::1\n"


def test_trap_options_apply_to_the_proxys_records(box, serve):
    target = serve().target
    text = box.python({}, EACH, target, options=[*PROXY, "--trap-format", "text"]).ok()
    assert text.stderr.startswith(f"landstrip: denied connect to {target}: no rule allows it")
    silent = box.python({}, EACH, target, options=[*PROXY, "--traps", "none"]).ok()
    assert (silent.stdout, silent.stderr) == ("403\n", "")


def test_a_trap_pipe_gets_records_and_no_queries(box, serve):
    reader, writer = os.pipe()
    with open(reader, "rb", 0) as pipe:
        process = start_python(box, {}, EACH, serve().target, options=["--trap-fd", writer],
                               pass_fds=[writer])
        os.close(writer)
        records = list(iter(Lines(pipe).next, None))
    assert [(record["state"], record["mechanism"]) for record in records] == [("info", "proxy")]
    assert box.finish(process).stdout == "403\n"


def test_one_stream_carries_both_kinds_of_query(box, hosted, serve):
    server = serve()
    code = CLIENT + """
import threading
writer = threading.Thread(target=lambda: open(os.environ["OUT"] + "/f", "w").close())
writer.start()
print(through(sys.argv[1]))
writer.join()
"""
    process, host, lines = hosted({}, code, server.target)
    records = [lines.next(), lines.next()]
    assert [record.get("state") for record in records] == ["query", "query"], records
    queries = {query["mechanism"]: query for query in records}
    assert queries["proxy"]["target"] == server.target
    assert queries["seccomp"]["query_id"].isdigit() and not queries["proxy"]["query_id"].isdigit()
    host.sendall(answer_line(queries["seccomp"], "allow") + answer_line(queries["proxy"], "allow"))
    assert box.finish(process).ok().stdout == "200\n" and box.path("$OUT/f").exists()
    assert lines.next() is None


def test_a_host_that_leaves_denies_both_kinds(box, hosted, serve):
    server = serve()
    code = EACH + "\nopen(os.environ['OUT'] + '/f', 'w')"
    process, host, lines = hosted({}, code, server.target, server.target)
    assert lines.next()["state"] == "query"
    host.shutdown(socket.SHUT_RDWR)
    result = box.finish(process)
    assert result.stdout == "403 403\n" and "PermissionError" in result.stderr
    assert server.accepted == [] and not box.path("$OUT/f").exists()


def test_a_failed_launch_reaches_the_host_through_the_proxy(box):
    program = box.write("broken", "#!/no/such/interpreter\n", 0o755)
    ours, theirs = socket.socketpair()
    with ours, ours.makefile("rb", 0) as stream:
        with theirs:
            result = box.run({}, program, options=[*PROXY, "--trap-fd", theirs.fileno()],
                             pass_fds=[theirs.fileno()])
        assert [record["code"] for record in iter(Lines(stream).next, None)] == ["LAUNCH_FAILED"]
    assert result.status == 1
    wait_until(lambda: not proxies_of(box), "the proxy to end")


def test_a_proxy_that_cannot_start_stops_the_launch(box):
    result = box.sh(W, "touch ran", options=PROXY, env={"ALL_PROXY": "ftp://127.0.0.1"})
    assert (result.status, result.trap["code"]) == (1, "SANDBOX_SETUP_FAILED")
    assert not box.path("ran").exists()


def test_a_proxy_that_fails_while_the_launch_binds_stops_it(box):
    result = box.bare(need("strace"), "-f", "-o", "/dev/null", "-e", "trace=capset", "-e",
                      "inject=capset:error=EPERM:delay_enter=200000", *box.launcher(W, PROXY),
                      "touch", "ran")
    assert result.status and "the proxy cannot give up its file access" in result.stderr
    assert not box.path("ran").exists()


def test_the_program_has_no_child_and_no_descriptor_of_the_proxys(box):
    code = "import os\nprint(sorted(os.listdir('/proc/self/fd')))\nos.wait()"
    result = box.python({}, code, options=PROXY)
    assert result.stdout == "['0', '1', '2', '3']\n" and "ChildProcessError" in result.stderr


def test_the_proxy_survives_an_interrupt_that_the_program_handles(box, serve):
    code = CLIENT + """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready")
signal.sigwait([signal.SIGINT])
print(through(sys.argv[1]))
"""
    process = start_python(box, network(allowedDomains=[LOOPBACK]), code, serve().target, bufsize=0)
    assert process.stdout.readline() == b"ready\n"
    os.killpg(process.pid, signal.SIGINT)
    assert box.finish(process).ok().stdout == "200\n"


def test_the_proxy_frees_the_pipes_and_lasts_as_long_as_the_background(box, serve):
    os.mkfifo(box.path("go"))
    code = CLIENT + """
if os.fork() == 0:
    os.closerange(0, 3)
    open("go").read()
    with open("status", "w") as file:
        file.write(through(sys.argv[1]))
"""
    box.python(network(W, allowedDomains=[LOOPBACK]), code, serve().target, options=PROXY).ok()
    assert proxies_of(box)
    box.path("go").write_text("")
    assert wait_until(lambda: box.path("status").exists() and box.read("status")) == "200"
    wait_until(lambda: not proxies_of(box), "the proxy to end")
