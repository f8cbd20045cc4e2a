"""What ordinary clients count on: closing connections, `localhost`, and messages that are true."""

import concurrent.futures
import http.client
import http.server
import os
import resource
import signal

import pytest

from harness import need, wait_until
from proxy.namespace import PUBLIC
from proxy.peers import LOOPBACK, basic, echoes, receive, receive_all, receive_head, status_of


class Posts(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


def test_a_keep_alive_client_loses_no_request(start_proxy, serve):
    arrived = []
    server, proxy = serve(lambda peer: Posts(peer, None, arrived)), start_proxy(LOOPBACK)
    client = http.client.HTTPConnection(LOOPBACK, proxy.port)
    for number in range(200):
        client.request("POST", f"http://{server.target}/", b"%d" % number,
                       {"Proxy-Authorization": basic("landstrip", proxy.token)})
        assert client.getresponse().read() == b""
    assert arrived == [b"%d" % number for number in range(200)]


def test_what_a_client_sent_before_it_left_arrives(start_proxy, serve):
    """The proxy is held still, so that it finds the client gone with both directions backed up."""
    peers, sent = [], b"x" * 40000

    def handle(peer):
        peers.append(peer)
        return receive(peer, len(sent))
    server, proxy = serve(handle), start_proxy(LOOPBACK)
    client = proxy.tunnel(server.target)
    peer = wait_until(lambda: peers)[0]
    proxy.process.send_signal(signal.SIGSTOP)
    try:
        os.waitid(os.P_PID, proxy.process.pid, os.WSTOPPED)
        client.sendall(sent)
        client.close()
        peer.sendall(sent)
    finally:
        proxy.process.send_signal(signal.SIGCONT)
    assert wait_until(lambda: server.results) == [sent]


def test_headers_that_connection_names_end_at_the_proxy(start_proxy, serve):
    def handle(peer):
        head = receive_head(peer)
        peer.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = receive(peer, 2)
        peer.sendall(b"HTTP/1.1 200 OK\r\nC: 3\r\nConnection: keep-alive,c\r\nD: 4\r\n\r\nhi")
        return head + body
    server, proxy = serve(handle), start_proxy(LOOPBACK)
    client = proxy.send(f"PUT http://{server.target}/ HTTP/1.1\r\n{proxy.login}A: 1\r\nB: 2\r\n"
                        "Connection: a, Content-Length\r\nContent-Length: 2\r\n\r\n")
    assert receive_head(client) == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.sendall(b"go")
    assert receive_all(client) == b"HTTP/1.1 200 OK\r\nD: 4\r\nConnection: close\r\n\r\nhi"
    assert wait_until(lambda: server.results)[0].decode() == (
        f"PUT / HTTP/1.1\r\nHost: {server.target}\r\nB: 2\r\nContent-Length: 2\r\n"
        "Connection: close\r\n\r\ngo")


@pytest.mark.parametrize("host", [PUBLIC, "a.test"])
def test_running_out_of_descriptors_is_called_that(dns, start_proxy, serve, host):
    server, proxy = serve(address=PUBLIC), start_proxy("*")
    client = proxy.send()
    wait_until(lambda: len(os.listdir(f"/proc/{proxy.process.pid}/task")) >= 3)
    resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE, (3, 3))
    client.sendall(f"CONNECT {host}:{server.port} HTTP/1.1\r\n{proxy.login}\r\n".encode())
    reply = receive_all(client)
    assert status_of(reply) == 502 and b"run out of descriptors" in reply


def test_localhost_in_the_lists_means_loopback(start_proxy, serve):
    server, other = serve(), serve()
    proxy = start_proxy(f"localhost:{server.port}")
    assert echoes(proxy.tunnel(f"LocalHost.:{server.port}")) and echoes(proxy.tunnel(server.target))
    assert proxy.status(f"localhost:{other.port}") == proxy.status(other.target) == 403
    assert start_proxy("*").status(f"localhost:{other.port}") == 403
    assert start_proxy(LOOPBACK, deniedDomains=["localhost"]).status(other.target) == 403
    assert other.accepted == []


def test_localhost_in_an_approved_query_means_loopback(start_proxy, serve):
    server, proxy = serve(), start_proxy(listen=True)
    client = proxy.ask(f"localhost:{server.port}")
    proxy.answer(proxy.lines.next(), "allow")
    assert status_of(receive_head(client)) == 200 and echoes(client)


def test_a_domain_flag_without_a_proxy_warns(box):
    assert "add --proxy" in box.run(["--allow-domain", "a.test"], "true").ok().stderr
    assert box.run(["--allow-domain", "a.test"], "true", options=["--proxy"]).ok().stderr == ""


def test_the_variable_for_git_leads_ssh_through_the_proxy(box, dns, net, start_proxy, serve):
    need("ssh")

    def greet(peer):
        peer.sendall(b"SSH-2.0-mock\r\n")
        return peer.recv(8)
    server = serve(greet, address=PUBLIC)
    variables = start_proxy("git.test", env={"GIT_SSH_COMMAND": "ssh -F none"}).hello["environment"]
    for host in ("git.test", "other.test"):
        result = box.bare(*net.prefix, "git", "ls-remote", f"ssh://{host}:{server.port}/r",
                          env=variables)
    assert f"no connection to other.test:{server.port}" in result.stderr
    assert wait_until(lambda: server.results) == [b"SSH-2.0-"] and dns.asked == ["git.test"]


def test_bulk_transfers_arrive_whole(start_proxy, serve):
    """More of them than there are pipes for, so that both ways of copying are used."""
    proxy, server, data = start_proxy(LOOPBACK), serve(), os.urandom(3 << 20)
    clients = [proxy.tunnel(server.target) for _ in range(10)]
    with concurrent.futures.ThreadPoolExecutor(len(clients)) as pool:
        pool.map(lambda client: client.sendall(data), clients)
        assert all(receive(client, len(data)) == data for client in clients)
