"""The query protocol, with hosts and callers that behave well and badly."""

import errno
import json
import os
import random
import select
import signal
import socket

import pytest

from evidence.caller import AT_FDCWD, RENAME_EXCHANGE
from evidence.host import Host, answer_line
from evidence.network import Listener, address_of
from evidence.usage import MOST_DESCRIPTORS, assert_memory_flat, usage
from harness import PYTHON, SOURCE, P, W, filesystem, wait_until

DENIED = -errno.EACCES
CREATE = os.O_CREAT | os.O_WRONLY


@pytest.fixture
def host():
    made = Host()
    yield made
    made.close()


def mkdir(box, name):
    return "mkdirat", AT_FDCWD, box.path(name), 0o755


def ask(host, caller, *call):
    """Starts a call; returns its process, its tag and its question."""
    return *caller.begin(*call), host.next()


def settle(host, caller, action, *call):
    _, tag, query = ask(host, caller, *call)
    host.answer(query, action)
    return caller.result(tag)


def is_waiting(caller, tag):
    caller.ok(*mkdir(caller.box, f"sync{random.random()}"))
    return tag not in caller.finished


@pytest.mark.parametrize("action, allowed", [("allow", True), ("deny", False), ("ALLOW", False),
                                             ("allow ", False), ("", False)])
def test_the_answer_decides(every_box, host, action, allowed):
    caller = host.launch(every_box, P)
    pid, tag, query = ask(host, caller, *mkdir(every_box, "$OUT/new"))
    assert (query["path"], query["process"]["pid"]) == (str(every_box.out / "new"), pid)
    assert is_waiting(caller, tag) and not (every_box.out / "new").exists()
    host.answer(query, action)
    assert caller.result(tag) == (0 if allowed else DENIED)
    assert (every_box.out / "new").exists() == allowed
    finished = [(record["state"], record["query_id"]) for record in host.drain()]
    assert finished == ([] if allowed else [("info", "0")])
    assert [trap["state"] for trap in caller.close().traps] == ([] if allowed else ["info"])


def test_an_allow_covers_one_call(box, host):
    box.write("~/.ssh/key", "secret")
    caller, call = host.launch(box, P), ("openat", AT_FDCWD, box.path("~/.ssh/key"), os.O_RDONLY)
    _, first_tag, first = ask(host, caller, *call)
    host.answer(first, "allow")
    assert caller.result(first_tag) >= 0
    _, tag, second = ask(host, caller, *call)
    host.answer(first, "allow")
    assert first["query_id"] != second["query_id"] and is_waiting(caller, tag)
    host.answer(second, "deny")
    assert caller.result(tag) == DENIED


@pytest.mark.parametrize("refused", ["read", "write"])
def test_allowing_one_operation_does_not_allow_the_other(box, host, refused):
    file = box.write("~/.ssh/key", "secret")
    caller = host.launch(box, P)
    _, tag = caller.begin("openat", AT_FDCWD, file, os.O_RDWR | os.O_TRUNC)
    while (query := host.next())["operation"] != refused:
        host.answer(query, "allow")
    host.answer(query, "deny")
    assert caller.result(tag) == DENIED and file.read_text() == "secret"


def test_a_rename_asks_about_both_names(box, host):
    old, new = box.write("$OUT/old"), box.out / "new"
    caller = host.launch(box, W)
    _, tag, first = ask(host, caller, "renameat", AT_FDCWD, old, AT_FDCWD, new)
    host.answer(first, "allow")
    second = host.next()
    assert {first["path"], second["path"]} == {str(old), str(new)} and old.exists()
    host.answer(second, "allow")
    assert caller.result(tag) == 0 and new.exists()


@pytest.mark.parametrize("action", ["allow", "deny"])
@pytest.mark.parametrize("kind", ["tcp", "unix"])
def test_a_connection_is_asked_about(user_box, host, kind, action):
    where = "127.0.0.1" if kind == "tcp" else user_box.out / "socket"
    with Listener(where, socket.SOCK_STREAM) as listener:
        caller = host.launch(user_box, W)
        fd = caller.ok("socket", listener.family, socket.SOCK_STREAM, 0)
        _, tag, query = ask(host, caller, "connect", fd, listener.address, len(listener.address))
        assert query["target"] == (f"{where}:{listener.port}" if kind == "tcp" else str(where))
        assert not listener.was_reached()
        host.answer(query, action)
        assert caller.result(tag) == (0 if action == "allow" else DENIED)
        assert listener.was_reached(expected=action == "allow") == (action == "allow")


@pytest.mark.parametrize("action", ["allow", "deny"])
def test_a_bind_is_asked_about(box, host, action):
    caller = host.launch(box, W)
    fd = caller.ok("socket", socket.AF_INET, socket.SOCK_STREAM, 0)
    result = settle(host, caller, action, "bind", fd, address_of("127.0.0.1", 0), 16)
    caller.ok("getsockname", fd, bytes(16), b"\x10\0\0\0")
    assert (result, any(caller.data[2:4])) == ((0, True) if action == "allow" else (DENIED, False))


def test_many_calls_wait_and_are_answered_in_any_order(box, host):
    caller = host.launch(box, P)
    waiting = [(index, *ask(host, caller, *mkdir(box, f"$OUT/{index}"))) for index in range(100)]
    assert len({query["query_id"] for *_, query in waiting}) == len(waiting)
    random.Random(1).shuffle(waiting)
    for index, _, tag, query in waiting:
        assert is_waiting(caller, tag)
        host.answer(query, "allow" if index % 2 else "deny")
        assert caller.result(tag) == (0 if index % 2 else DENIED)
    assert sorted(map(int, os.listdir(box.out))) == list(range(1, 100, 2))


def test_allowed_work_goes_on_behind_a_question(box, host):
    caller = host.launch(box, P)
    _, tag, query = ask(host, caller, *mkdir(box, "$OUT/new"))
    for index in range(100):
        caller.ok(*mkdir(box, f"{index}"))
    assert is_waiting(caller, tag)
    host.answer(query, "allow")
    assert caller.result(tag) == 0


def test_answers_may_come_in_pieces_or_together(box, host):
    caller = host.launch(box, P)
    (_, first, one), (_, second, two), (_, third, three) = (
        ask(host, caller, *mkdir(box, f"$OUT/{name}")) for name in "abc")
    for byte in answer_line(one, "allow")[:-1]:
        host.socket.send(bytes([byte]))
        assert is_waiting(caller, first)
    reordered = {"x": ["ü", {"action": "deny"}], "action": "allow", "query_id": three["query_id"]}
    host.socket.sendall(b"\r\n" + answer_line(two, "deny") + json.dumps(reordered).encode() + b"\n")
    assert [caller.result(tag) for tag in (first, second, third)] == [0, DENIED, 0]


RUBBISH = [
    b"", b"allow", b"{", b"[]", b"null", b"\0\xff\xfe", b'{"action":"allow"}',
    b'{"query_id":"0","action":"allow"}', b'{"query_id":"ID0","action":"allow"}',
    b'{"query_id":"-ID","action":"allow"}', b'{"query_id":"WRAPPED","action":"allow"}',
    b'{"query_id":"ID","action":"allow"', b'{"query_id":"ID","action":"allow"} trailing',
    b'{"query_id":"ID","action":"allow\\u0000"}', b'{"query_id":"ID","action":"allow"}\0',
    b'{"query_id":"ID","action":["allow"]}', b'{"query_id":"ID","action":true}',
    b'{"query_id":"ID"}', b'{"query_id":"ID","action":"deny","action":"allow"}',
    b'{"query_id":"ID","x":{"action":"allow"}}', b'{"x":{"query_id":"ID","action":"allow"}}',
    b'{"query_id":"ID","x":"\\",\\"action\\":\\"allow"}', b"[" * 100_000,
    *(b"x" * (1 << bits) + b'{"query_id":"ID","action":"allow"}' for bits in range(8, 18)),
]


def test_rubbish_allows_nothing_and_spoils_nothing(box, host):
    caller = host.launch(box, P)
    for line in RUBBISH:
        _, tag, query = ask(host, caller, *mkdir(box, "$OUT/new"))
        wrapped = str(int(query["query_id"]) + (1 << 64)).encode()
        line = line.replace(b"WRAPPED", wrapped).replace(b"ID", query["query_id"].encode())
        host.socket.sendall(line + b"\n" + answer_line(query, "deny"))
        assert caller.result(tag) == DENIED, line[-80:]
    assert os.listdir(box.out) == []
    assert settle(host, caller, "allow", *mkdir(box, "$OUT/new")) == 0


def test_an_endless_line_takes_no_memory(box, host):
    caller = host.launch(box, P)
    _, tag, query = ask(host, caller, *mkdir(box, "$OUT/new"))
    before = usage(caller("getppid"))
    host.socket.sendall(b"x" * (16 << 20))
    assert is_waiting(caller, tag)
    assert_memory_flat(caller("getppid"), before, 256)
    host.socket.sendall(b"\n" + answer_line(query, "allow"))
    assert caller.result(tag) == 0


@pytest.mark.parametrize("leave", ["close", "shutdown", "half an answer"])
def test_a_host_that_goes_away_denies_all(box, host, leave):
    caller = host.launch(box, P)
    waiting = [ask(host, caller, *mkdir(box, f"$OUT/{index}")) for index in range(5)]
    if leave == "half an answer":
        host.socket.send(answer_line(waiting[0][2], "allow")[:-2])
    if leave == "shutdown":
        host.socket.shutdown(socket.SHUT_WR)
    else:
        host.close()
    assert [caller.result(tag) for _, tag, _ in waiting] == [DENIED] * 5
    assert caller(*mkdir(box, "$OUT/later")) == DENIED and os.listdir(box.out) == []
    caller.ok(*mkdir(box, "allowed"))
    assert len(caller.close().ok().traps) == 6


def test_a_host_that_cannot_be_asked_denies(box, host):
    caller = host.launch(box, P)
    host.socket.shutdown(socket.SHUT_RD)
    assert caller(*mkdir(box, "$OUT/new")) == DENIED
    caller.ok(*mkdir(box, "allowed"))


def test_an_answer_sent_just_before_leaving_counts(box, host):
    caller = host.launch(box, P)
    _, tag, query = ask(host, caller, *mkdir(box, "$OUT/new"))
    host.answer(query, "allow")
    host.close()
    assert caller.result(tag) == 0


def test_a_host_that_stops_reading_holds_nothing_up(box, host):
    caller = host.launch(box, filesystem(W, denyWriteAlways=["closed"]))
    box.mkdir("closed")
    _, tag, query = ask(host, caller, *mkdir(box, "$OUT/new"))
    before = usage(caller("getppid"))
    for index in range(4000):  # some 6 MB of records
        assert caller("mkdirat", AT_FDCWD, "./" * 500 + f"closed/{index}", 0o755) == DENIED
    assert is_waiting(caller, tag)
    assert_memory_flat(caller("getppid"), before, 3 << 10)
    host.answer(query, "allow")
    assert caller.result(tag) == 0
    # Once it reads again, every line is whole and questions are asked as before.
    wait_until(lambda: not host.drain() and is_waiting(caller, None) and not host.drain())
    assert settle(host, caller, "allow", *mkdir(box, "$OUT/later")) == 0


def test_landstrip_ends_though_the_host_never_reads(box, host):
    caller = host.launch(box, filesystem(W, denyWriteAlways=["closed"]))
    for _ in range(1000):
        assert caller("mkdirat", AT_FDCWD, "./" * 500 + "closed", 0o755) == DENIED
    caller.close().ok()


def test_the_socket_closes_when_the_program_has_ended(box, host):
    host.launch(box, P).close().ok()
    assert host.socket.recv(1) == b""


def test_the_program_does_not_get_the_socket(box, host):
    inode = os.fstat(host.far_end.fileno()).st_ino
    caller = host.launch(box, P)
    held = [os.readlink(entry) for entry in os.scandir(f"/proc/{caller.pid}/fd")]
    assert len(held) == 3 and f"socket:[{inode}]" not in held


def test_a_caller_that_dies_while_waiting_leaves_nothing_behind(box, host):
    caller = host.launch(box, P)
    for index in range(MOST_DESCRIPTORS + 10):
        pid, _, query = ask(host, caller, *mkdir(box, f"$OUT/{index}"))
        os.kill(pid, signal.SIGKILL)
        if index % 10 == 0:
            wait_until(lambda: not os.path.exists(f"/proc/{pid}"), "the caller's end")
            host.answer(query, "allow")
    assert usage(caller("getppid")).descriptors <= MOST_DESCRIPTORS
    assert settle(host, caller, "allow", *mkdir(box, "$OUT/last")) == 0
    assert os.listdir(box.out) == ["last"]


def test_a_handled_signal_interrupts_the_wait(user_box, host):
    caller = host.launch(user_box, P)
    pid, tag, query = ask(host, caller, *mkdir(user_box, "$OUT/new"))
    os.kill(pid, signal.SIGUSR1)
    assert caller.result(tag) == -errno.EINTR
    host.answer(query, "allow")
    assert settle(host, caller, "allow", *mkdir(user_box, "$OUT/other")) == 0
    assert os.listdir(user_box.out) == ["other"]


def test_a_call_that_restarts_after_a_signal_happens_once(box, host):
    caller = host.launch(box, P)
    pid, tag, first = ask(host, caller, *mkdir(box, "$OUT/new"))
    os.kill(pid, signal.SIGUSR2)
    wait_until(lambda: "ShdPnd:\t" + "0" * 16 in box.read(f"/proc/{pid}/status"), "its handler")
    host.answer(first, "allow")
    assert caller.result(tag) == 0 and not host.drain()


def test_a_fatal_signal_ends_the_wait(box, host):
    caller = host.launch(box, P)
    caller.send(mkdir(box, "$OUT/new"))
    host.next()
    caller.process.terminate()
    assert caller.close().status == -signal.SIGTERM and os.listdir(box.out) == []


def test_a_stopped_caller_goes_on_waiting_when_continued(box, host):
    caller = host.launch(box, P)
    pid, tag, query = ask(host, caller, *mkdir(box, "$OUT/new"))
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: ") T " in box.read(f"/proc/{pid}/stat"), "the caller to stop")
    os.kill(pid, signal.SIGCONT)
    host.answer(query, "allow")
    assert caller.result(tag) == 0


def swap_file_for_link(box):
    box.path("$OUT/named/file").unlink()
    box.path("$OUT/named/file").symlink_to(box.path("$OUT/other/file"))


def swap_folder_for_link(box):
    box.path("$OUT/named").rename(box.path("$OUT/gone"))
    box.path("$OUT/named").symlink_to("other")


def retarget_link(box):
    box.path("link").unlink()
    box.path("link").symlink_to(box.path("$OUT/other"))


def swap_folders(box):
    box.path("$OUT/named").rename(box.path("$OUT/gone"))
    box.path("$OUT/other").rename(box.path("$OUT/named"))


@pytest.mark.parametrize("swap", [swap_file_for_link, swap_folder_for_link, retarget_link,
                                  swap_folders])
@pytest.mark.parametrize("call", [("openat", CREATE | os.O_TRUNC, 0o644), ("fchmodat", 0o600)],
                         ids=["open", "chmod"])
def test_an_allow_does_not_pass_to_an_object_swapped_in(box, host, swap, call):
    box.write("$OUT/named/file", "named")
    box.path("link").symlink_to(box.path("$OUT/named"))
    caller = host.launch(box, W)
    with open(box.write("$OUT/other/file", "other")) as other:
        _, tag, query = ask(host, caller, call[0], AT_FDCWD, "link/file", *call[1:])
        assert query["path"] == str(box.out / "named/file")
        swap(box)
        host.answer(query, "allow")
        host.action, caller.host = "deny", host
        caller.result(tag)
        assert other.read() == "other" and os.fstat(other.fileno()).st_mode & 0o777 == 0o644


def test_an_allow_to_create_does_not_follow_a_link_that_appears(box, host):
    other = box.write("$OUT/other", "other")
    caller = host.launch(box, W)
    _, tag, query = ask(host, caller, "openat", AT_FDCWD, box.out / "new", CREATE | os.O_TRUNC)
    (box.out / "new").symlink_to(other)
    host.answer(query, "allow")
    host.action, caller.host = "deny", host
    assert caller.result(tag) < 0 and other.read_text() == "other"


def test_an_allow_does_not_follow_a_folder_that_moves_under_an_always_rule(box, host):
    box.mkdir("$OUT/named")
    caller = host.launch(box, filesystem(W, denyWriteAlways=["$OUT/closed"]))
    _, tag, query = ask(host, caller, *mkdir(box, "$OUT/named/new"))
    box.path("$OUT/named").rename(box.out / "closed")
    host.answer(query, "allow")
    assert caller.result(tag) < 0 and os.listdir(box.out / "closed") == []


def test_a_private_home_is_never_asked_about(box):
    home = box.mkdir("~/.landstrip/homes/0123")
    caller = Host("allow").launch(box, filesystem(W))
    assert caller("mkdirat", AT_FDCWD, home / "new", 0o755) == DENIED
    assert caller(*mkdir(box, "$OUT/new")) == 0


def test_always_rules_and_the_policy_in_use_are_never_asked_about(box):
    key, hook, spare = box.write("keys/key", "secret"), box.write("git/hook"), box.write("spare")
    host = Host("allow")
    policy = filesystem(W, denyReadAlways=["keys/key"], denyWriteAlways=["git/hook"])
    caller = host.launch(box, policy)
    for call in (("openat", AT_FDCWD, key, os.O_RDONLY), ("openat", AT_FDCWD, hook, os.O_WRONLY),
                 ("fchmodat", AT_FDCWD, hook, 0o755), ("unlinkat", AT_FDCWD, hook, 0),
                 ("linkat", AT_FDCWD, key, AT_FDCWD, "new", 0),
                 ("linkat", AT_FDCWD, hook, AT_FDCWD, "new", 0),
                 ("renameat2", AT_FDCWD, spare, AT_FDCWD, key, RENAME_EXCHANGE),
                 ("renameat", AT_FDCWD, "keys", AT_FDCWD, "new"),
                 ("renameat", AT_FDCWD, "git", AT_FDCWD, "new"),
                 ("openat", AT_FDCWD, box.root / "policy.json", os.O_WRONLY)):
        assert caller(*call) == DENIED, call
        assert [record["state"] for record in host.drain()] == ["info"], call
    caller.ok(*mkdir(box, "$OUT/asked"))
    host.close()


@pytest.mark.parametrize("key, entry", [("denyReadAlways", "**/a/key"), ("denyReadAlways", "a/key"),
                                        ("denyWriteAlways", "**/a/key")])
def test_no_answer_moves_a_folder_from_under_an_always_rule(box, key, entry):
    box.write("a/key")
    host = Host("allow")
    caller = host.launch(box, filesystem(**{key: [entry]}))
    assert caller("renameat", AT_FDCWD, "a", AT_FDCWD, "b") < 0 and box.path("a/key").exists()
    caller.ok(*mkdir(box, "b"))
    host.close()


def test_a_pipe_gets_reports_and_no_questions(box):
    reader, writer = os.pipe()
    result = box.sh(W, "mkdir $OUT/new", options=["--trap-fd", writer], pass_fds=[writer])
    os.close(writer)
    with open(reader) as records:
        assert select.select([records], [], [], 0)[0] and result.status == 1
        assert [json.loads(line)["state"] for line in records] == ["info"]


def test_a_socket_of_packets_works_too(box):
    host = Host(kind=socket.SOCK_SEQPACKET)
    assert settle(host, host.launch(box, W), "allow", *mkdir(box, "$OUT/new")) == 0
    host.close()


def test_the_example_host(box):
    example = box.write("host.py", (SOURCE / "examples/host.py").read_text())
    result = box.bare(PYTHON, example, "sh", "-c", "mkdir yes; mkdir no", input="y\nn\n",
                      env={"PATH": f"{box.programs.landstrip.parent}:{box.env['PATH']}"})
    assert result.status == 1 and f"write {box.work}/yes" in result.stdout.replace("'", "")
    assert box.path("yes").exists() and not box.path("no").exists()


def test_the_manual_shows_the_example_host():
    example = (SOURCE / "examples/host.py").read_text()
    manual = (SOURCE / "man/landstrip-traps.7").read_text()
    assert example.replace("\\", "\\e") in manual
