"""What a short form asks about hosts, on a pty, in the test's own network."""
import contextlib
import socket
import threading
from collections.abc import Iterator

import pytest

from advice.terminal import QUESTION, Terminal
from harness import PYTHON
from harness.box import Box
from proxy.namespace import PUBLIC, Namespace, Resolver

VISIT = """
import socket, sys
from concurrent.futures import ThreadPoolExecutor
def visit(target):
    try:
        return socket.create_connection(target.split(":")).recv(9).decode() or "no"
    except OSError:
        return "no"
for group in sys.argv[1:]:
    print("<", *ThreadPoolExecutor(8).map(visit, group.split()), ">")
"""


def greet(listener: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while True:
            with listener.accept()[0] as peer:
                peer.sendall(b"hi")


@pytest.fixture(autouse=True)
def servers(box: Box, dns: Resolver, net: Namespace) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for address in ((PUBLIC, 80), (PUBLIC, 443), (PUBLIC, 22), ("127.0.0.1", 5432)):
            listener = stack.enter_context(net.socket())
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
            listener.listen()
            stack.callback(listener.shutdown, socket.SHUT_RDWR)
            threading.Thread(target=greet, args=[listener], daemon=True).start()
        yield


def visit(box: Box, net: Namespace, *groups: str, options: tuple[str, ...] = ()) -> Terminal:
    return Terminal(box, *net.prefix, box.landstrip, "dev", *options, "--", PYTHON, "-ISBc", VISIT,
                    *groups)


def test_a_host_asks_once(box: Box, net: Namespace, dns: Resolver) -> None:
    person = visit(box, net, "a.test:443 " * 4, "a.test:80", "b.test:443 b.test:443", "b.test:80",
                   "a.test:22")
    question = person.answer(b"r")
    assert "a.test:443" in question and "once" not in question
    assert "b.test:443" in person.answer(b"n")
    assert "a.test:22" in person.answer(b"n")
    assert person.finish() == 0 and person.shown.count(QUESTION) == 3
    assert b"< hi hi hi hi >" in person.shown and person.shown.count(b"< hi >") == 1
    assert b"< no no >" in person.shown and "b.test" not in dns.asked


def test_a_saved_host_serves_this_project_alone(box: Box, net: Namespace) -> None:
    person = visit(box, net, "a.test:80", "127.0.0.1:5432")
    person.answer(b"s")
    person.answer(b"s")
    assert person.finish() == 0 and not list(box.work.iterdir())
    again = [*net.prefix, box.landstrip, "dev", "--", PYTHON, "-ISBc", VISIT,
             "a.test:80 a.test:443 127.0.0.1:5432 a.test:22"]
    assert box.bare(*again).ok().stdout == "< hi hi hi no >\n"
    assert box.bare(*again, env={"WORK": box.out}).ok().stdout == "< no no no no >\n"


def test_no_question_for_what_is_ignored_or_closed_or_under_no_ask(box: Box,
                                                                   net: Namespace) -> None:
    box.write("p.json", {"ignoreViolations": {"*": ["a.test"]},
                         "network": {"deniedDomains": ["b.test"]}})
    for targets, options in (("a.test:443 b.test:443 127.0.0.1:11434", ("-p", "p.json")),
                             ("a.test:443 b.test:443 127.0.0.1:5432", ("--no-ask",))):
        person = visit(box, net, targets, options=options)
        assert person.finish() == 0 and QUESTION not in person.shown
        assert b"< no no no >" in person.shown


def test_a_pipeline_keeps_the_terminal(box: Box, net: Namespace) -> None:
    person = Terminal(box, *net.prefix, "sh", "-c", '"$@" | cat', "sh", box.landstrip, "dev", "--",
                      PYTHON, "-ISBc", VISIT, "a.test:443")
    assert person.finish() == 0 and b"< no >" in person.shown and QUESTION not in person.shown
