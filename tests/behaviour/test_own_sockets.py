"""allowOwnSockets, allowLocalPorts, wildcard binds and the private temp folder's sockets."""

import contextlib
import platform
import re
import socket
import subprocess
import textwrap
from subprocess import PIPE

import pytest

from behaviour.listeners import assert_closed, assert_open, skip_unless_it_can_connect
from harness import ORDINARY, PYTHON, W, filesystem, need, network, wait_until

OWN = network(W, allowOwnSockets=True)
LOCAL = network(W, allowLocalBinding=True)
PRELUDE = """
import errno, os, socket, sys, time
def server(host, port=0, *options):
    made = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    for option in options:
        made.setsockopt(socket.SOL_SOCKET, option, 1)
    made.bind((host, port))
    made.listen()
    return made
def unix_server(name):
    made = socket.socket(socket.AF_UNIX)
    made.bind(name)
    made.listen()
    return made
def reach(where):
    family = (socket.AF_UNIX if isinstance(where, str) else
              socket.AF_INET6 if ":" in where[0] else socket.AF_INET)
    with socket.socket(family) as client:
        print(errno.errorcode.get(client.connect_ex(where), "ok"), flush=True)
def pause(word="ready"):
    print(word, flush=True)
    return sys.stdin.readline().strip()
"""


def script(code):
    return [PYTHON, "-ISB", "-c", PRELUDE + textwrap.dedent(code)]


def words(box, policy, code, *arguments):
    return box.run(policy, *script(code), *arguments).ok().stdout.split()


def start(box, policy, code, *arguments):
    """Returns the process, and what it said when it paused."""
    process = box.start(policy, *script(code), *arguments, stdin=PIPE, bufsize=0)
    return process, process.stdout.readline().decode().strip()


@pytest.fixture
def other_device(other_host):
    """An address that other hosts could reach, in a network namespace of the test's own."""
    ip, address = need("ip", "/usr/sbin:/usr/bin:/sbin:/bin"), "198.51.100.1"
    if subprocess.run([ip, "link", "add", "near", "type", "veth", "peer", "far"]).returncode:
        pytest.skip("cannot make a network device")
    subprocess.run([ip, "address", "add", f"{address}/24", "dev", "near"], check=True)
    for device in ("near", "far"):
        subprocess.run([ip, "link", "set", device, "up"], check=True)
    return address


@pytest.fixture(autouse=True)
def kernel_names_sockets(box):
    box.need_own_sockets()


@pytest.mark.parametrize("address", ["127.0.0.1:0", "0.0.0.0:0", "./s", "@$ROOT"])
@pytest.mark.parametrize("kind", ["stream", "datagram"])
def test_the_command_reaches_its_own_server(every_box, kind, address):
    skip_unless_it_can_connect(every_box, kind, address)
    call = ["probe", "serve", kind, every_box.expand(address)]
    assert every_box.run(W, *call).trap["operation"] == "bind"
    result = every_box.run(OWN, *call).ok()
    assert (result.stdout, result.traps) == ("hello\n", [])


@pytest.mark.parametrize("where", ["127.0.0.1", "$WORK/s", "@$ROOT"])
@pytest.mark.parametrize("kind, verb", [("stream", "connect"), ("datagram", "connect"),
                                        ("datagram", "sendto")])
def test_it_reaches_no_server_outside(every_box, listen, kind, verb, where):
    assert_closed(every_box, OWN, listen(kind, every_box.expand(where)), verb)


def test_it_binds_only_where_it_may_write(every_box):
    assert every_box.run(OWN, "probe", "serve", "stream", every_box.out / "s").status == 1
    assert not (every_box.out / "s").exists()


def test_the_same_number_on_another_address_is_not_its_own(user_box, listen):
    outside = listen("stream", "127.0.0.1")
    assert words(user_box, OWN, """
        port = int(sys.argv[1])
        mine = server("127.0.0.2", port)
        for host in "127.0.0.2", "127.0.0.1", "::ffff:127.0.0.1", "0.0.0.0":
            reach((host, port))
        """, outside.port) == ["ok", "EACCES", "EACCES", "EACCES"]
    assert not outside.reached()


@pytest.mark.parametrize("theirs, mine", [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "0.0.0.0"),
                                          ("::ffff:127.0.0.1", "::")])
def test_a_port_that_it_shares_is_not_its_own(box, theirs, mine):
    process, port = start(box, OWN, f"""
        mine = server("{mine}", 0, socket.SO_REUSEPORT)
        pause(mine.getsockname()[1])
        reach(("127.0.0.1", mine.getsockname()[1]))
        """)
    with socket.socket(socket.AF_INET6 if ":" in theirs else socket.AF_INET) as outside:
        outside.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        outside.bind((theirs, int(port)))
        outside.listen()
        assert box.finish(process, "\n").ok().stdout == "EACCES\n"


def test_a_udp_client_may_start_before_its_server(box):
    skip_unless_it_can_connect(box, "datagram")
    assert words(box, OWN, """
        with socket.socket(type=socket.SOCK_DGRAM) as free:
            free.bind(("127.0.0.1", 0))
            address = free.getsockname()
        client, late = (socket.socket(type=socket.SOCK_DGRAM) for _ in "ab")
        print(client.sendto(b"lost", address))
        client.connect(address)
        late.bind(address)
        client.send(b"found")
        print(late.recv(8).decode())
        """) == ["4", "found"]


SHARE = """import socket, sys
host, port, kind, option = sys.argv[1], *map(int, sys.argv[2:])
workers = [socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, kind) for _ in "ab"]
for worker in workers:
    worker.setsockopt(socket.SOL_SOCKET, option, 1)
    worker.bind((host, port))
    if kind == socket.SOCK_STREAM:
        worker.listen()"""


@pytest.mark.parametrize("theirs, mine", [("127.0.0.1", "127.0.0.1"), ("0.0.0.0", "127.0.0.1"),
                                          ("127.0.0.1", "::"), ("::", "127.0.0.2")])
@pytest.mark.parametrize("kind, option", [(socket.SOCK_STREAM, socket.SO_REUSEPORT),
                                          (socket.SOCK_DGRAM, socket.SO_REUSEPORT),
                                          (socket.SOCK_DGRAM, socket.SO_REUSEADDR)])
def test_it_shares_a_port_with_its_workers_alone(box, kind, option, theirs, mine):
    with socket.socket(socket.AF_INET6 if ":" in theirs else socket.AF_INET, kind) as service:
        service.setsockopt(socket.SOL_SOCKET, option, 1)
        service.bind((theirs, 0))
        if kind == socket.SOCK_STREAM:
            service.listen()
        call = PYTHON, "-ISBc", SHARE, mine, service.getsockname()[1], int(kind), option
        box.bare(*call).ok()
        assert "Address already in use" in box.run(["--profile", "dev"], *call).stderr
    box.run(["--profile", "dev"], *call).ok()


def test_a_closed_listener_leaves_no_right_behind(user_box, listen):
    process, port = start(user_box, OWN, """
        with server("127.0.0.1") as mine:
            address = mine.getsockname()
        pause(address[1])
        reach(address)
        """)
    outside = listen("stream", "127.0.0.1", int(port))
    assert user_box.finish(process, "\n").ok().stdout == "EACCES\n"
    assert not outside.reached()


def test_a_waiting_connection_does_not_pass_to_the_next_listener(box, listen):
    """With the queue full, the kernel tries again a second later, by number."""
    process, port = start(box, OWN, """
        import select
        mine = socket.socket()
        mine.bind(("127.0.0.1", 0))
        mine.listen(0)
        address = mine.getsockname()
        first, late = socket.create_connection(address), socket.socket()
        select.select([mine], [], [])
        late.setblocking(False)
        late.connect_ex(address)
        mine.close()
        pause(address[1])
        select.select([], [late], [])
        print(late.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) != 0)
        """)
    outside = listen("stream", "127.0.0.1", int(port))
    assert box.finish(process, "\n").ok().stdout == "True\n"
    assert not outside.reached()


@pytest.mark.parametrize("policy", [OWN, W], ids=["own", "temp"])
def test_a_socket_file_is_known_by_what_it_is(user_box, listen, policy):
    outside = listen("stream", user_box.work / "theirs")
    assert words(user_box, policy, """
        name = os.environ["TMPDIR"] + "/s"
        mine = unix_server(name)
        reach(name)
        os.rename(name, name + "2")
        reach(name + "2")
        os.symlink(os.path.abspath("theirs"), name)
        reach(name)
        os.rename("theirs", name + "2")
        reach(name + "2")
        """) == ["ok", "ok", "EACCES", "EACCES"]
    assert not outside.reached()


def test_swapping_names_never_leads_outside(box, listen):
    outside = listen("stream", box.work / "b")
    seen = words(box, OWN, """
        import ctypes, threading
        def swap():
            while True:
                ctypes.CDLL(None).syscall(int(sys.argv[1]), -100, b"a", -100, b"b", 2)
        threading.Thread(target=swap, daemon=True).start()
        for _ in range(150):
            try:
                mine = unix_server("a")
            except OSError:
                pass
            reach("a")
            reach("b")
            try:
                mine.setblocking(False)
                mine.accept(), mine.accept()
            except OSError:
                pass
        """, {"x86_64": 316, "aarch64": 276}[platform.machine()])
    assert {"ok", "EACCES"} <= set(seen) and not outside.reached()


def test_where_nobody_listens_a_connection_is_refused_as_usual(user_box):
    with socket.socket(socket.AF_UNIX) as earlier:
        earlier.bind(str(user_box.work / "stale"))
    result = user_box.run(OWN, *script("""
        with server("127.0.0.1") as mine:
            port = mine.getsockname()[1]
            reach(("::1", port))
            socket.create_connection(("localhost", port))
        reach(("127.0.0.1", port))
        reach("stale")
        """)).ok()
    assert (result.stdout.split(), result.traps) == (["ECONNREFUSED"] * 3, [])


@pytest.mark.parametrize("policy", [OWN, LOCAL], ids=["own", "local"])
@pytest.mark.parametrize("make", ['server("0.0.0.0")', 'server("::")', "unbound()"])
def test_a_wildcard_server_answers_on_loopback_alone(user_box, other_device, policy, make):
    def answers(policy):
        process, port = start(user_box, policy, f"""
            def unbound():
                made = socket.socket()
                made.listen()
                return made
            mine = {make}
            pause(mine.getsockname()[1])
            """)
        answered = []
        for host in ("127.0.0.1", other_device):
            with socket.socket() as client:
                answered.append(client.connect_ex((host, int(port))) == 0)
        user_box.finish(process, "\n").ok()
        return answered

    assert answers(policy) == [True, False]
    assert answers(network(allowNetwork=True)) == [True, True]


@pytest.mark.parametrize("port", [0, 5000])
def test_a_wildcard_socket_that_disconnects_hears_loopback_alone(box, other_device, port):
    def heard(policy):
        process, bound = start(box, policy, f"""
            import ctypes
            mine = socket.socket(type=socket.SOCK_DGRAM)
            mine.bind(("0.0.0.0", {port}))
            assert ctypes.CDLL(None).connect(mine.fileno(), bytes(16), 16) == 0
            mine.sendto(b"x", ("127.0.0.1", 9))
            pause(mine.getsockname()[1])
            print(mine.recv(16).decode())
            """)
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            for host in other_device, "127.0.0.1":
                client.sendto(host.encode(), (host, int(bound)))
        return box.finish(process, "\n").ok().stdout.strip()

    assert heard(OWN) == "127.0.0.1"
    assert heard(network(allowNetwork=True)) == other_device


def test_a_wildcard_socket_cannot_be_untied(user_box):
    assert words(user_box, OWN, """
        import ctypes
        with socket.socket(type=socket.SOCK_DGRAM) as free:
            free.bind(("0.0.0.0", 0))
            address = free.getsockname()
        mine = socket.socket(type=socket.SOCK_DGRAM)
        mine.bind(address)
        print(ctypes.CDLL(None).connect(mine.fileno(), bytes(16), 16))
        try:
            mine.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"")
        except PermissionError:
            print(mine.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16)[:2].decode())
        """) == ["0", "lo"]


@pytest.mark.parametrize("kind, verb", [("stream", "connect"), ("datagram", "sendto")])
def test_a_local_port_opens_that_port_alone(every_box, listen, kind, verb):
    listed, other = listen(kind, "127.0.0.1"), listen(kind, "127.0.0.1")
    policy = network(allowLocalPorts=[listed.port])
    assert_open(every_box, policy, listed, verb)
    assert_closed(every_box, policy, other, verb)
    assert every_box.run(policy, "probe", "serve", kind, f"127.0.0.2:{listed.port}").status == 1


def test_a_local_port_is_open_on_loopback_only(box, other_host, listen):
    far = listen("stream", other_host)
    assert_closed(box, network(allowLocalPorts=[far.port]), far)


@pytest.mark.parametrize("verb, where", [
    ("serve", "0.0.0.0:0"), ("serve", "127.0.0.1:0"), ("serve", "./s"), ("serve", "@$ROOT"),
    ("connect", "127.0.0.1"), ("connect", "$OUT/s")])
def test_the_advice_in_a_trap_works(box, listen, verb, where):
    where = box.expand(where)
    address = listen("stream", where).address if verb == "connect" else where
    call = ["probe", verb, "stream", address]
    advice = box.run(W, *call, options=["--trap-format", "text"]).stderr
    flag = re.search(r"or use (--.*)", advice)[1].split()
    flag += [where] if flag == ["--allow-unix-socket"] else []
    box.run(["--allow-write", ".", *flag], *call).ok()


def test_learn_gives_the_narrowest_keys(box, listen):
    outside = listen("stream", "127.0.0.1")
    code = script("""
        servers = server("0.0.0.0"), unix_server(os.environ["TMPDIR"] + "/s")
        reach(("127.0.0.1", servers[0].getsockname()[1]))
        reach(servers[1].getsockname())
        reach(("127.0.0.1", int(sys.argv[1])))
        """) + [outside.port]
    box.cli("policy", "learn", "-o", box.out / "p.json", "--", *code).ok()
    learned = box.read("$OUT/p.json")
    keys = re.findall(r"allow(?:Own|Local|All|Unix|Net)\w+", learned)
    assert keys == ["allowOwnSockets", "allowLocalPorts"]
    assert box.run(box.out / "p.json", *code).ok().stdout.split() == ["ok"] * 3


def test_a_closed_socket_frees_its_port_and_its_descriptor(user_box):
    """Where the supervisor makes the sockets, its copies must not outlive the command's."""
    result = user_box.bare("prlimit", "--nofile=128", *user_box.launcher(OWN), *script("""
        for _ in range(300):
            socket.socket().close()
        with socket.socket() as finder:
            finder.bind(("127.0.0.1", 0))
            address = finder.getsockname()
        mine = server(*address)
        socket.create_connection(address).close()
        print(mine.accept()[0].recv(1, socket.MSG_DONTWAIT))
        """))
    assert result.ok().stdout == "b''\n"


JAVA = """public class Serve { public static void main(String[] words) throws Exception {
    var server = new java.net.ServerSocket(0);
    new java.net.Socket("localhost", server.getLocalPort()).getOutputStream().write('k');
    System.out.println("o" + (char) server.accept().getInputStream().read()); } }"""
NODE = """const http = require('http'), [where] = process.argv.slice(1);
const server = http.createServer((_, reply) => reply.end('ok')).listen(where || 0, () =>
    http.get(where ? {socketPath: where} : {port: server.address().port}, reply =>
        reply.on('data', data => { console.log(`${data}`); process.exit(); })));"""
HTTP = """import http.server as h, threading, urllib.request as u
server = h.HTTPServer(("", 0), h.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(u.urlopen(f"http://localhost:{server.server_port}/ok").read().decode())"""
REDIS = """port=$(python3 -c 'import socket as s; print(s.create_server(("", 0)).getsockname()[1])')
redis-server --port $port --save '' >/dev/null &
until redis-cli -p $port ping >/dev/null 2>&1; do kill -0 $! || exit; sleep 0.05; done
redis-cli -p $port echo ok; redis-cli -p $port shutdown"""
SERVERS = {"node": ["node", "-e", NODE], "python3": ["python3", "-c", HTTP],
           "java": ["java", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", "Serve.java"],
           "redis-server": ["sh", "-c", REDIS]}


@pytest.mark.heavy
@pytest.mark.parametrize("policy", [OWN, LOCAL], ids=["own", "local"])
@pytest.mark.parametrize("tool", SERVERS)
def test_real_servers(user_box, tool, policy):
    need(tool, user_box.env["PATH"])
    user_box.write("Serve.java", JAVA)
    user_box.write("ok", "ok")
    assert user_box.run(policy, *SERVERS[tool]).ok().stdout == "ok\n"


@pytest.mark.parametrize("tool, command", [
    ("python3", "python3 -c 'import multiprocessing as m; print(m.Manager().list([\"ok\"])[0])'"),
    ("node", 'node -e "$NODE" "$TMPDIR/ipc"')], ids=["manager", "node"])
def test_real_programs_use_sockets_in_the_temp_folder(user_box, tool, command):
    need(tool, user_box.env["PATH"])
    result = user_box.sh(["--mode", "workspace-write"], command, env={"NODE": NODE}).ok()
    assert (result.stdout, result.traps) == ("ok\n", [])


def test_a_closed_socket_frees_its_port_for_others_too(user_box):
    process, port = start(user_box, OWN, """
        with socket.socket() as finder:
            finder.bind(("127.0.0.1", 0))
            port = finder.getsockname()[1]
        pause(port)
        """)

    def is_free():
        with socket.socket() as outside, contextlib.suppress(OSError):
            return outside.bind(("127.0.0.1", int(port))) is None

    wait_until(is_free, "the port to be free")
    user_box.finish(process, "\n").ok()


def test_a_connected_udp_socket_is_cut_when_the_port_changes_hands(box, listen):
    skip_unless_it_can_connect(box, "datagram")
    process, port = start(box, OWN, """
        import select
        mine, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        mine.bind(("127.0.0.1", 0))
        client.connect(mine.getsockname())
        mine.close()
        pause(client.getpeername()[1])
        select.select([client], [], [])
        try:
            client.send(b"hello")
        except BrokenPipeError:
            print("cut")
        """)
    outside = listen("datagram", "127.0.0.1", int(port))
    assert box.finish(process, "\n").ok().stdout == "cut\n"
    assert not outside.reached()


HIDINGS = {
    "in a message": ("socket.send_fds(near, [b'x'], [client.fileno()]); client.close()",
                     "client = socket.socket(fileno=socket.recv_fds(far, 1, 1)[1][0])"),
}


@pytest.mark.parametrize("hiding", HIDINGS)
def test_a_connected_udp_socket_cannot_hide_from_the_watch(make_box, listen, hiding):
    box = make_box(user=ORDINARY)
    skip_unless_it_can_connect(box, "datagram")
    hide, fetch = HIDINGS[hiding]
    process, port = start(box, OWN, f"""
        import ctypes, select
        mine, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        near, far = socket.socketpair()
        mine.bind(("127.0.0.1", 0))
        port = mine.getsockname()[1]
        client.connect(("127.0.0.1", port))
        {hide}
        time.sleep(0.2)
        mine.close()
        pause(port)
        {fetch}
        select.select([client], [], [], 5)
        try:
            client.send(b"hello")
        except BrokenPipeError:
            print("cut")
        """)
    outside = listen("datagram", "127.0.0.1", int(port))
    result = box.finish(process, "\n").ok()
    assert not outside.reached() and result.stdout == "cut\n"


def test_a_connection_that_is_made_survives_a_journey_in_a_message(box):
    assert words(box, OWN, """
        mine, (near, far) = server("127.0.0.1"), socket.socketpair()
        for _ in range(20):
            client = socket.socket()
            client.setblocking(False)
            client.connect_ex(mine.getsockname())
            accepted = mine.accept()[0]
            socket.send_fds(near, [b"x"], [client.fileno()])
            client.close()
            server("127.0.0.1").close()
            socket.socket(fileno=socket.recv_fds(far, 1, 1)[1][0]).send(b"a")
            print(accepted.recv(1).decode())
        """) == ["a"] * 20


def test_a_socket_in_its_own_temp_files(user_box):
    assert words(user_box, filesystem(OWN, allowOwnTempFiles=True), """
        import tempfile
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            mine = unix_server(folder + "/s")
            reach(mine.getsockname())
        """) == ["ok"]


def test_doctor_says_whether_descriptors_can_be_copied(box):
    report = box.cli("doctor").json
    assert report["descriptorCopies"] == box.machine.copies_descriptors
    assert ("pidfd_getfd" in str(report.get("gaps"))) != report["descriptorCopies"]
