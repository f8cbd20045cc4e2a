"""Clients that know of no proxy: an ordinary lookup and connect, under `run --proxy`."""

import socket
import subprocess

import pytest

from harness import PYTHON, SOURCE, need, network
from proxy.namespace import PRIVATE, PUBLIC
from proxy.peers import Lines, answer_line, receive_head

PRELUDE = """
import errno, os, select, socket, sys
def visit(host, port):
    try:
        with socket.socket() as peer:
            peer.connect((host, int(port)))
            peer.sendall(b"ping")
            return peer.recv(4).decode()
    except socket.gaierror:
        return "unknown"
    except OSError as error:
        return errno.errorcode[error.errno]
"""
EACH = PRELUDE + "print(*(visit(*target.split(':')) for target in sys.argv[1:]))"
RESOLVERS = {
    "loopback": "nameserver 127.0.0.1\n",
    "none": "",
    "elsewhere": f"nameserver {PRIVATE[0]}\nnameserver 127.0.0.53\noptions edns0 rotate\n",
    "ipv6": "nameserver 2001:db8::53\nnameserver 127.0.0.1\n",
    "tcp": "nameserver 127.0.0.1\noptions use-vc\n",
    "cluster": "nameserver 127.0.0.1\nsearch svc.corp.test corp.test\noptions ndots:5\n",
}


def page(peer):
    receive_head(peer)
    peer.sendall(b"HTTP/1.0 200 OK\r\n\r\ncontent")


@pytest.fixture
def confine(box, dns, net):
    """Runs Python code in the namespace, with these domains allowed."""
    def run(allowed, code, *arguments, box=box, **keys):
        launcher = box.launcher(network(allowedDomains=allowed, **keys), ["--proxy"])
        return box.bare(*net.prefix, *launcher, PYTHON, "-ISBc", code, *arguments).ok()
    return run


@pytest.fixture(scope="module", params=["gcc", "musl-gcc"])
def static_client(request, programs):
    program = programs.folder / f"fetch-{request.param}"
    subprocess.run([need(request.param), "-static", "-o", program,
                    SOURCE / "tests/proxy/clients/fetch.c"], check=True, capture_output=True)
    return program


@pytest.mark.parametrize("docker", [False, True], ids=["host", "container"])
@pytest.mark.parametrize("abi", [None, 1])
def test_static_programs_on_every_kernel(make_box, dns, net, serve, static_client, abi, docker):
    box, server = make_box(abi=abi, docker=docker), serve(page, address=PUBLIC)
    launcher = box.launcher(network(allowedDomains=["a.test"]), ["--proxy"])
    script = f"{static_client} a.test {server.port}; {static_client} b.test {server.port}"
    result = box.bare(*net.prefix, *launcher, "sh", "-c", script)
    assert result.stdout.endswith("content") and "connect: Permission denied" in result.stderr
    assert (result.trap["target"], result.trap["process"]["exe"]) == (
        f"b.test:{server.port}", str(static_client))
    assert set(dns.asked) == {"a.test"} and len(server.accepted) == 1


@pytest.mark.parametrize("settings", RESOLVERS)
def test_whatever_the_resolvers_settings_say(box, net, dns, serve, static_client, settings):
    net.configure("resolv.conf", RESOLVERS[settings])
    parent = serve(lambda peer: (receive_head(peer), peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n"),
                                 page(peer)))
    launcher = box.launcher(network(allowedDomains=["*.a.test"]), ["--proxy"])
    script = f"{static_client} x.a.test 80; {static_client} secret.b.test 80"
    result = box.bare(*net.prefix, *launcher, "sh", "-c", script,
                      env={"https_proxy": parent.target, "RES_OPTIONS": "attempts:1"})
    assert result.stdout.endswith("content") and result.trap["target"] == "secret.b.test:80"
    assert not any("secret" in name for name in dns.asked)


def test_search_domains_complete_a_short_name(confine, net, dns, serve):
    net.configure("resolv.conf", RESOLVERS["cluster"])
    dns.answers = lambda name: [PUBLIC] if name in ("db.corp.test", "a.test") else []
    port = serve(address=PUBLIC).port
    result = confine(["*.corp.test", "a.test"], EACH, f"db:{port}", f"a.test:{port}")
    assert result.stdout == "ping ping\n"


def test_the_proxys_rules_decide(cleanup, confine, dns, net, serve):
    server, other, inside = serve(address=PUBLIC), serve(address=PUBLIC), serve(address=PRIVATE[0])
    dns.answers = lambda name: {"private": [PRIVATE[0]], "missing": []}.get(name[:7], [PUBLIC])
    unused = cleanup(net.socket())
    unused.bind((PUBLIC, 0))
    closed = unused.getsockname()[1]
    expected = {
        f"X.a.test.:{server.port}": "ping", f"port.test:{server.port}": "ping",
        f"in-hosts.test:{server.port}": "ping", f"x.a.test:{closed}": "ECONNREFUSED",
        "missing.a.test:80": "unknown", f"port.test:{other.port}": "EACCES",
        f"other.test:{server.port}": "EACCES", f"bad.a.test:{server.port}": "EACCES",
        f"private.a.test:{inside.port}": "EACCES", f"{PUBLIC}:{other.port}": "EACCES",
        f"{PRIVATE[0]}:{inside.port}": "EACCES", f"198.18.99.99:{server.port}": "EACCES",
    }
    result = confine(["*.a.test", f"port.test:{server.port}", f"in-hosts.test:{server.port}"],
                     EACH, *expected, deniedDomains=["bad.a.test"])
    assert dict(zip(expected, result.stdout.split())) == expected
    assert [(trap["mechanism"], trap["target"]) for trap in result.traps] == [
        ("proxy", target) for target, outcome in expected.items() if outcome == "EACCES"]
    assert other.accepted == inside.accepted == []
    assert not {"other.test", "bad.a.test"} & set(dns.asked)


def test_listed_loopback_is_open_and_the_rest_is_not(confine, serve):
    server, other = serve(), serve()
    result = confine([f"localhost:{server.port}"], EACH, f"localhost:{server.port}", other.target)
    assert (result.stdout, result.trap["target"]) == ("ping EACCES\n", other.target)


@pytest.mark.parametrize("docker", [False, True], ids=["host", "container"])
@pytest.mark.parametrize("family", ["AF_INET", "AF_INET6"])
def test_a_connect_that_does_not_block(confine, make_box, serve, family, docker):
    code = PRELUDE + f"""
found = socket.getaddrinfo("a.test", sys.argv[1], type=socket.SOCK_STREAM)
address = socket.getaddrinfo("a.test", sys.argv[1], socket.{family}, flags=socket.AI_V4MAPPED)[0][4]
peer, waiting = socket.socket(socket.{family}), select.epoll()
peer.setblocking(False)
waiting.register(peer, select.EPOLLOUT)
twin = peer.dup()
assert peer.connect_ex(address) == errno.EINPROGRESS and waiting.poll()
assert peer.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0
assert peer.connect_ex(address) in (0, errno.EISCONN)
twin.setblocking(True)
twin.sendall(b"ping")
print(len(found), twin.getpeername() == address, twin.recv(4))
"""
    server = serve(address=PUBLIC)
    result = confine(["a.test"], code, server.port, box=make_box(docker=docker))
    assert result.stdout == "1 True b'ping'\n"
    assert len(server.accepted) == 1


def test_a_second_connect_that_fails_leaves_the_peers_name(confine, serve):
    code = PRELUDE + """
peer = socket.create_connection(("a.test", int(sys.argv[1])))
before = peer.getpeername()
print(errno.errorcode[peer.connect_ex(("127.0.0.1", int(sys.argv[2])))],
      peer.getpeername() == before)
"""
    far, near = serve(address=PUBLIC).port, serve().port
    assert confine(["a.test", f"localhost:{near}"], code, far, near).stdout == "EISCONN True\n"


def test_a_server_that_does_not_answer_does_not_hold_up_such_a_connect(confine, net, cleanup):
    full = cleanup(net.socket())
    full.bind((PUBLIC, 0))
    full.listen(0)
    cleanup(net.socket()).connect(full.getsockname())
    code = PRELUDE + """
peer = socket.socket()
peer.setblocking(False)
print(errno.errorcode[peer.connect_ex(("a.test", int(sys.argv[1])))])
"""
    assert confine(["a.test"], code, full.getsockname()[1]).stdout == "EINPROGRESS\n"


def test_a_query_names_the_domain_and_the_process(box, dns, net, serve, cleanup):
    port = serve(address=PUBLIC).port
    host, theirs = map(cleanup, socket.socketpair())
    code = EACH + """
import urllib.request
print(os.getpid(), flush=True)
urllib.request.urlopen("http://c.test/")
"""
    launcher = box.launcher({}, ["--proxy", "--trap-fd", theirs.fileno()])
    process = box.spawn(*net.prefix, *launcher, PYTHON, "-ISBc", code, f"a.test:{port}",
                        f"b.test:{port}", pass_fds=[theirs.fileno()])
    lines, queries = Lines(cleanup(host.makefile("rb", 0))), []
    for action in ("allow", "deny", "deny"):
        queries.append(next(line for line in iter(lines.next, None) if line["state"] == "query"))
        assert dns.asked == ([] if action == "allow" else ["a.test"])
        host.sendall(answer_line(queries[-1], action))
    first, second, pid = box.finish(process).stdout.split()
    assert (first, second) == ("ping", "EACCES")
    assert [(query["target"], query["process"]["pid"]) for query in queries] == [
        (target, int(pid)) for target in (f"a.test:{port}", f"b.test:{port}", "c.test:80")]


@pytest.mark.parametrize("daemon", ["nscd/socket", "systemd/resolve/io.systemd.Resolve"])
def test_a_resolver_daemon_is_out_of_reach(box, dns, net, daemon):
    """In a /run of its own. The second socket shows that the policy would have opened the first."""
    code = f"""
import os, socket, subprocess, sys
os.makedirs(os.path.dirname("/run/{daemon}"))
held = [socket.create_server(path, family=socket.AF_UNIX) for path in ("/run/{daemon}", "/run/s")]
os.symlink("/run/{daemon}", "link")
subprocess.run(sys.argv[1:])
"""
    client = ("import socket\nfor path in ('link', '/run/s'):\n"
              "    print(socket.socket(socket.AF_UNIX).connect_ex(path))")
    result = box.bare(*net.prefix, "unshare", "-m", "sh", "-c", 'mount -t tmpfs none /run && "$@"',
                      "sh", PYTHON, "-ISBc", code,
                      *box.launcher(network(allowAllUnixSockets=True), ["--proxy"]),
                      PYTHON, "-ISBc", client).ok()
    assert (result.stdout, result.stderr) == ("111\n0\n", "")
