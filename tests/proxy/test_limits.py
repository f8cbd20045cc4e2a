"""What a client can make the proxy hold, and what the proxy can touch."""

import resource
import select
import subprocess

import pytest

from harness import TIMEOUT
from proxy.peers import LOOPBACK, Proxy, echoes, receive, receive_all, receive_head, status_of

LONG = int(TIMEOUT * 2000)


@pytest.fixture
def driver(programs):
    return programs["tests/proxy/proxy-driver"]


@pytest.fixture
def limited(box, driver, net, cleanup):
    def start(connections=8, request=LONG, idle=LONG):
        return cleanup(Proxy(box.spawn(driver, "serve", connections, request, idle,
                                       stdin=subprocess.PIPE, bufsize=0), net))
    return start


def process_status(proxy):
    with open(f"/proc/{proxy.process.pid}/status") as file:
        return {name: value.strip() for name, value in (line.split(":", 1) for line in file)}


def test_a_head_may_have_64_kib(start_proxy, serve):
    proxy = start_proxy(LOOPBACK)
    start = f"CONNECT {serve().target} HTTP/1.1\r\n{proxy.login}X: "
    for size, status in ((65536, 200), (65537, 431), (1 << 20, 431)):
        head = start.ljust(size - 4, "x") + "\r\n\r\n"
        assert status_of(receive_head(proxy.send(head))) == status


def test_a_head_that_trickles_in_runs_out_of_time(limited):
    client = limited(request=200).send("GET http://127.0.0.1/ HTTP/1.1\r\nX: ")
    for _ in range(int(TIMEOUT / 0.02)):
        if select.select([client], [], [], 0.02)[0]:
            break
        client.sendall(b"x")
    assert status_of(client.recv(100)) == 408


@pytest.mark.parametrize("sent", [b"", b"\x05"])
def test_a_silent_client_is_dropped(limited, sent):
    assert receive_all(limited(request=50).send(sent)) == b""


def test_an_idle_tunnel_is_closed(limited, serve):
    assert receive_all(limited(idle=50).tunnel(serve().target)) == b""


def test_a_client_over_the_limit_waits_for_a_place(limited, serve):
    proxy, server = limited(connections=2), serve()
    first, second = proxy.tunnel(server.target), proxy.tunnel(server.target)
    third = proxy.ask(server.target)
    assert not select.select([third], [], [], 0.2)[0] and len(server.accepted) == 2
    first.close()
    assert status_of(receive_head(third)) == 200 and echoes(second)


def test_500_busy_tunnels_fit_in_32_mib(box, start_proxy, serve):
    if b"__asan_init" in box.landstrip.read_bytes():
        pytest.skip("AddressSanitizer's own memory would be counted")
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    proxy, server = start_proxy(LOOPBACK), serve()
    clients = [proxy.tunnel(server.target) for _ in range(500)]
    for number, client in enumerate(clients):
        client.sendall(b"%8d" % number * 4096)
    for number, client in enumerate(clients):
        assert receive(client, 32768) == b"%8d" % number * 4096
    peak = int(process_status(proxy)["VmHWM"].split()[0])
    print(f"peak resident memory: {peak} KiB")
    assert peak < 32 * 1024


def test_the_proxy_is_confined_before_it_announces_itself(start_proxy):
    status = process_status(start_proxy())
    assert (status["NoNewPrivs"], int(status["CapPrm"], 16)) == ("1", 0)


def test_confinement_leaves_only_the_resolvers_files(box, driver):
    secret = box.write("secret", "kept")
    reads = box.bare(driver, "open", "r", "/etc/hosts", "/etc/passwd", secret, box.work).ok()
    assert reads.stdout.split() == ["opened", "refused", "refused", "refused"]
    writes = box.bare(driver, "open", "w", secret, "new").ok()
    assert writes.stdout.split() == ["refused", "refused"]
    assert box.read("secret") == "kept" and not box.path("new").exists()
