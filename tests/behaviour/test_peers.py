"""What a socket tells of its other end, and of a port that has none, is what it tells outside."""

import contextlib
import os
import socket

import pytest

from behaviour.listeners import skip_unless_it_can_connect
from behaviour.test_own_sockets import OWN, kernel_names_sockets, script, start  # noqa: F401
from evidence.test_outsiders import in_pid_namespace
from harness import landlock_abi

WHO = """
        import struct, threading
        names = {os.getpid(): "parent"}
        def who(end):
            pid, *ids = struct.unpack("iII", end.getsockopt(socket.SOL_SOCKET, 17, 12))
            assert ids == [os.geteuid(), os.getegid()]
            return names.get(pid, "stranger")
        def child(name, work):
            if not (pid := os.fork()):
                work()
                os._exit(0)
            names[pid] = name
            return pid
        def connected(where):
            client = socket.socket(socket.AF_UNIX)
            client.connect(where)
            return client
"""


def as_outside(box, code, *arguments):
    """Its words, which are the same unconfined. That run has a folder of its own."""
    outside = box.mkdir("$ROOT/outside")
    box.hand_over()
    bare = box.bare(*script(code), *arguments, cwd=outside).ok()
    confined = box.run(OWN, *script(code), *arguments).ok()
    assert (confined.stdout, confined.traps) == (bare.stdout, [])
    return bare.stdout.split()


@pytest.mark.parametrize("abi, docker", [(4, False), (None, False), (4, True)])
@pytest.mark.parametrize("where", ["s", "@$ROOT"])
def test_each_end_of_a_connection_names_the_other(make_box, user, abi, docker, where):
    box = make_box(user=user, abi=abi, docker=docker)
    assert as_outside(box, WHO + """
        where = sys.argv[1].replace("@", "\\0")
        mine = unix_server(where)
        def visit():
            with connected(where) as client:
                client.send(who(client).encode())
                client.recv(1)
        def in_a_thread():
            thread = threading.Thread(target=visit)
            thread.start(), thread.join()
        child("first", visit), child("second", in_a_thread)
        ends = [mine.accept()[0] for _ in "ab"]
        print(*sorted(who(end) + "-" + end.recv(16).decode() for end in reversed(ends)))
        for end in ends:
            end.send(b"x"), os.wait()
        print(*sorted(map(who, ends)), who(socket.socketpair()[0]))
        """, box.expand(where)) == ["first-parent", "second-parent", "first", "second", "parent"]


def test_servers_of_one_relative_name_are_told_apart(box):
    assert as_outside(box, WHO + """
        servers = []
        for name in "ab":
            os.mkdir(name), os.chdir(name)
            servers.append(socket.socket(socket.AF_UNIX))
            servers[-1].bind("s"), os.chdir("..")
            os.waitpid(child(name, servers[-1].listen), 0)
        print(who(connected("a/s")), who(connected("b/s")))
        """) == ["a", "b"]


def test_a_client_that_has_gone_is_named_and_never_mistaken(box):
    skip_unless_it_can_connect(box, "datagram")
    code = WHO + """
        mine = unix_server("s")
        for names_at_once in sys.argv[1:]:
            for name in names_at_once:
                os.waitpid(child(name, lambda: connected("s")), 0)
            print(*(who(mine.accept()[0]) for _ in names_at_once))
        os.unlink("s")
        """
    assert as_outside(box, code, "a", "b") == ["a", "b"]
    first, second = box.run(OWN, *script(code), "ab").ok().stdout.split()
    assert first in ("a", "stranger") and second in ("b", "stranger")


@pytest.mark.parametrize("between", [
    "who(mine)",
    "mine.connect_ex('s'), who(mine)",
    "[(connected('t').close(), other.accept()) for _ in range(8192)]",
], ids=["listener-asked", "listener-connects", "forgotten"])
def test_a_client_that_has_gone_is_not_taken_for_a_later_one(box, between):
    code = WHO + f"""
        mine, other = unix_server("s"), unix_server("t")
        os.waitpid(child("first", lambda: connected("s")), 0)
        {between}
        later = connected("s")
        print(who(mine.accept()[0]))
        """
    assert box.run(OWN, *script(code)).ok().stdout in ("first\n", "stranger\n")


def test_a_client_that_has_gone_keeps_the_user_that_it_had(box):
    if os.geteuid():
        pytest.skip("only root can become another user")
    assert as_outside(box, WHO + """
        where = "\\0" + os.getcwd()
        mine = unix_server(where)
        connected(where).close(), mine.accept()
        os.seteuid(65534)
        connected(where).close()
        print(who(mine.accept()[0]))
        """) == ["parent"]


def test_only_a_listen_that_works_names_the_server(box):
    assert as_outside(box, WHO + """
        import contextlib
        mine = unix_server("s")
        client, accepted = connected("s"), mine.accept()[0]
        def listen():
            with contextlib.suppress(OSError):
                accepted.listen()
        os.waitpid(child("other", listen), 0)
        print(who(connected("s")))
        """) == ["parent"]


def test_servers_with_one_inode_number_are_told_apart(box):
    code = WHO + """
        servers = [socket.socket(socket.AF_UNIX) for _ in "ab"]
        for name, server in zip("ab", servers):
            server.bind(f"{name}/s")
            os.waitpid(child(name, server.listen), 0)
        print(who(connected("a/s")), who(connected("b/s")))
        """
    mount = 'for d in a b; do mkdir $d; mount -t tmpfs tmpfs $d || exit 9; done; "$@"'
    assert in_pid_namespace(box, mount, *box.launcher(OWN), *script(code)).ok().stdout == "a b\n"


def need_peer_pidfd():
    with socket.socketpair()[0] as end:
        try:
            os.close(end.getsockopt(socket.SOL_SOCKET, 77))
        except OSError:
            pytest.skip("the kernel has no SO_PEERPIDFD")


def test_a_pidfd_is_not_of_a_process_that_took_the_peers_number(box):
    need_peer_pidfd()
    code = WHO + """
        mine, client = unix_server("s"), socket.socket(socket.AF_UNIX)
        pid, _ = os.waitpid(child("gone", lambda: client.connect("s")), 0)
        time.sleep(0.02)  # The kernel counts a process's start in hundredths of a second.
        pause(pid)
        try:
            pidfd = mine.accept()[0].getsockopt(socket.SOL_SOCKET, 77)
        except OSError:
            sys.exit(0)
        sys.exit("Pid:\\t-1\\n" not in open(f"/proc/self/fdinfo/{pidfd}").readlines())
        """
    reuse = ('mkfifo ask answer; "$@" >ask <answer & run=$!; exec 3<ask 4>answer; read pid <&3; '
             'echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid; sleep 600 & '
             'test $! = $pid && echo >&4 && wait $run')
    in_pid_namespace(box, reuse, *box.launcher(OWN), *script(code)).ok()


def test_a_pidfd_and_a_short_answer_name_the_peer(box):
    need_peer_pidfd()
    assert as_outside(box, WHO + """
        mine = unix_server("s")
        for end in connected("s"), mine.accept()[0]:
            pidfd = end.getsockopt(socket.SOL_SOCKET, 77)
            with open(f"/proc/self/fdinfo/{pidfd}") as facts:
                print(f"Pid:\\t{os.getpid()}\\n" in facts, os.get_inheritable(pidfd))
            print(names[end.getsockopt(socket.SOL_SOCKET, 17)],
                  len(end.getsockopt(socket.SOL_SOCKET, 17, 64)))
        """) == ["True", "False", "parent", "12"] * 2


def test_a_client_outside_is_not_taken_for_one_inside(box):
    process, _ = start(box, OWN, WHO + """
        mine = unix_server("s")
        connected("s").close(), mine.accept()
        names[int(pause())] = "outside"
        print(who(mine.accept()[0]))
        """)
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(box.work / "s"))
    assert box.finish(process, f"{os.getpid()}\n").ok().stdout == "outside\n"


def need_landlock_for_datagrams(box):
    if landlock_abi(box.abi) < 9 or not box.machine.copies_descriptors:
        pytest.skip("the supervisor sends every datagram that has an address")


def test_a_datagram_names_its_sender(user_box):
    need_landlock_for_datagrams(user_box)
    assert as_outside(user_box, WHO + """
        for where in "s", "\\0" + os.getcwd():
            mine, client = (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in "ab")
            mine.bind(where)
            mine.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            client.sendto(b"x", where), client.sendmsg([b"x"], [], 0, where)
            client.connect(where), client.sendmsg([b"x"])
            for _ in range(3):
                print(names.get(struct.unpack("iII", mine.recvmsg(1, 64)[1][0][2])[0]))
        """) == ["parent"] * 6


@pytest.mark.parametrize("prefix", ["", "@"])
def test_another_process_cannot_swap_in_an_address_outside(box, listen, prefix):
    """The sender has one thread, so its call may continue, and its address is in shared memory."""
    need_landlock_for_datagrams(box)
    outside = listen("datagram", f"{prefix}{box.work}/b")
    code = WHO + """
        import ctypes, mmap
        where = sys.argv[1].replace("@", "\\0")
        mine, client = (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in "ab")
        mine.bind(where)
        address = mmap.mmap(-1, len(where) + 2)
        address[:] = struct.pack("H", socket.AF_UNIX) + where.encode()
        def swap():
            while True:
                address[-1] ^= ord("a") ^ ord("b")
        swapper = child("swapper", swap)
        shared = (ctypes.c_char * len(address)).from_buffer(address)
        libc, seen = ctypes.CDLL(None), {True: 0, False: 0}
        while min(seen.values()) < 200:
            libc.sendto(client.fileno(), b"x", 1, socket.MSG_DONTWAIT, shared, len(address))
            try:
                seen[bool(mine.recv(1, socket.MSG_DONTWAIT))] += 1
            except BlockingIOError:
                seen[False] += 1
        os.kill(swapper, 9), os.wait()
        if where[0] == "/":
            os.unlink(where)
        """
    box.run(OWN, *script(code), f"{prefix}{box.work}/a", options=["--traps", "none"]).ok()
    assert not outside.reached()
    box.bare(*script(code), f"{prefix}{box.work}/a").ok()
    assert outside.reached()


def closed_port(kind, low):
    """A scratch socket shows that nobody holds it."""
    for port in range(1023, 900, -1) if low else [0]:
        with socket.socket(type=kind) as free, contextlib.suppress(OSError):
            free.bind(("0.0.0.0", port))
            return free.getsockname()[1]
    return pytest.skip("no such port is free")


@pytest.mark.parametrize("low", [True, False])
def test_a_closed_port_answers_as_it_does_outside(user_box, low):
    skip_unless_it_can_connect(user_box, "datagram")
    assert as_outside(user_box, """
        import select
        def outcome(call, *arguments):
            try:
                print(call(*arguments))
            except OSError as error:
                print(errno.errorcode[error.errno])
        udp, tcp = (("127.0.0.1", int(port)) for port in sys.argv[1:])
        client = socket.socket(type=socket.SOCK_DGRAM)
        for data in b"ab", b"abc", bytes(70000):
            outcome(client.sendto, data, udp)
        outcome(client.sendto, b"a", ("127.0.0.1", 0))
        client.connect(udp)
        outcome(client.send, b"a"), outcome(client.recv, 1)
        client.settimeout(10)
        outcome(client.sendto, b"a", udp), outcome(client.recv, 1)
        reach(tcp)
        client = socket.socket()
        client.setblocking(False)
        outcome(client.connect, tcp), select.select([], [client], [])
        outcome(client.recv, 1)
        """, closed_port(socket.SOCK_DGRAM, low), closed_port(socket.SOCK_STREAM, low)) == [
        "2", "3", "EMSGSIZE", "EINVAL", "1", "ECONNREFUSED", "1", "ECONNREFUSED", "ECONNREFUSED",
        "EINPROGRESS", "ECONNREFUSED"]


def test_a_service_that_later_takes_a_low_port_gets_nothing(box, listen):
    skip_unless_it_can_connect(box, "datagram")
    port = closed_port(socket.SOCK_DGRAM, low=True)
    process, _ = start(box, OWN, f"""
        client = socket.socket(type=socket.SOCK_DGRAM)
        client.connect(("127.0.0.1", {port}))
        pause()
        print(client.send(b"hello"))
        """)
    outside = listen("datagram", "127.0.0.1", port)
    assert box.finish(process, "\n").ok().stdout == "5\n"
    assert not outside.reached()
