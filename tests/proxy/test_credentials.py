"""network.credentials: a key that the command can use, and cannot read."""

import http.client
import io
import os
import socket
import subprocess
import threading

import pytest

from harness import PYTHON, SOURCE, TIMEOUT, W, need, network, wait_until
from proxy.certificates import Certificate
from proxy.namespace import PRIVATE, PUBLIC
from proxy.peers import echo, receive, receive_all, receive_head, status_of

KEY = "sk-mock-0123456789-abcdefghij"
MASKED = "*" * len(KEY)
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
SEARCH = (SOURCE / "tests/proxy/search.py").read_text()


def entry(upstream, **more):
    return {"variable": "API_KEY", "upstream": upstream, "urlVariable": "API_URL", **more}


def answering(*pieces):
    def handle(peer):
        head = receive_head(peer).decode()
        for piece in pieces:
            peer.sendall(piece)
        return head
    return handle


def content_of(reply):
    class Stored(io.BytesIO):
        def makefile(self, _):
            return self
    response = http.client.HTTPResponse(Stored(reply))
    response.begin()
    return response.read()


def chunked(*pieces):
    return [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
            *(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)]


@pytest.fixture(autouse=True)
def with_tls(box):
    if not box.cli("doctor").json["tls"]:
        pytest.skip("this build has no TLS, so it refuses credentials")


@pytest.fixture
def keyed(start_proxy):
    """A proxy with one entry. Its `call` sends a request with the stand-in."""
    def start(upstream, env=None, keys=None, **more):
        proxy = start_proxy(credentials=[entry(upstream, **more)], **keys or {},
                            env={"API_KEY": KEY, **(env or {})})
        proxy.stand_in = proxy.hello["environment"]["API_KEY"]
        proxy.begin = lambda line="GET /", fields="", body="": proxy.send(
            f"{line} HTTP/1.1\r\nAuthorization: Bearer {proxy.stand_in}\r\n{fields}\r\n{body}")
        proxy.call = lambda *request: receive_all(proxy.begin(*request))
        return proxy
    return start


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"), "DNS:api.test", f"IP:{PUBLIC}")


@pytest.mark.parametrize("way", ["policy", "loader"])
@pytest.mark.parametrize("route", ["", "--noproxy '*'", "--proxytunnel"])
def test_curl_uses_a_key_that_it_does_not_have(make_box, serve, way, route):
    need("curl")
    box, server = make_box(way=way), serve(answering(OK))
    result = box.sh(network(credentials=[entry(f"http://{server.target}/v1")]),
                    f'curl -sS {route} -H "Authorization: Bearer $API_KEY" $API_URL/x; env',
                    options=["--proxy"], env={"API_KEY": KEY}).ok()
    assert result.stdout.startswith("ok") and KEY not in result.stdout and result.stderr == ""
    head, = wait_until(lambda: server.results)
    assert head.startswith(f"GET /v1/x HTTP/1.1\r\nHost: {server.target}\r\n")
    assert f"\r\nAuthorization: Bearer {KEY}\r\n" in head and "Proxy-" not in head


def test_only_the_named_header_is_swapped(keyed, serve):
    def handle(peer):
        request = receive_head(peer) + receive(peer, len(word))
        peer.sendall(OK)
        return request.decode()
    server = serve(handle)
    proxy = keyed(f"http://{server.target}", header="x-api-key")
    word = proxy.stand_in
    assert status_of(proxy.call()) == 401 and server.accepted == []
    fields = f"X-Api-Key: {word}\r\nx-api-key: {word}\r\nContent-Length: {len(word)}\r\n"
    assert content_of(proxy.call(f"POST /?k={word}", fields + "Host: b.test\r\n", word)) == b"ok"
    request, = wait_until(lambda: server.results)
    assert request.count(KEY) == 1 and f"x-api-key: {KEY}\r\n" in request
    assert request.count(word) == 3 and "b.test" not in request


def test_a_wrong_stand_in_and_another_host_get_no_key(keyed, serve):
    server, other = serve(answering(OK)), serve(answering(OK))
    proxy = keyed(f"http://{server.target}", keys={"allowedDomains": [other.target]})
    for guess in (proxy.stand_in[:-1], proxy.stand_in + "0", proxy.token, ""):
        reply = receive_all(proxy.send(f"GET / HTTP/1.1\r\nAuthorization: Bearer {guess}\r\n\r\n"))
        assert status_of(reply) == 401
    assert status_of(proxy.call(f"GET http://{other.target}/", proxy.login)) == 200
    assert server.accepted == [] and proxy.stand_in in wait_until(lambda: other.results)[0]


def test_methods_and_paths_narrow_it(keyed, serve):
    server = serve(answering(OK))
    proxy = keyed(f"http://{server.target}/v1", methods=["GET"], paths=["/v1/chat"])
    refused = ["/v1/files", "/v1/chat-admin", "/v1/Chat", "//v1/chat", "/v1/%63hat", "/?/v1/chat"]
    refused += ["/v1/chat/" + up + "files" for up in (
        "../", "%2e%2e/", ".%2E%2f", "%252e%252e/", "..;/", "x\\..\\..\\", "x%5c..%5c..%5c",
        "%c0%ae%c0%ae/", "%u002e%u002e/", ".%00./", ".%09./", "%25252525252e%25252525252e/")]
    for line in ["DELETE /v1/chat", "get /v1/chat", *("GET " + path for path in refused)]:
        assert status_of(proxy.call(line)) == 403, line
        assert proxy.lines.next()["target"] == server.target
    assert server.accepted == []
    for path in ("/v1/chat", "/v1/chat/a%2Fb/c...d", "/v1/chat?up=../.."):
        assert status_of(proxy.call("GET " + path, "X-HTTP-Method-Override: DELETE\r\n")) == 200
    wait_until(lambda: len(server.results) == 3)
    assert not any("DELETE" in head for head in server.results)


@pytest.mark.parametrize("pieces", [
    [b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n<" % (len(KEY) + 2), KEY.encode() + b">"],
    [b"HTTP/1.1 200 %s\r\nX-Seen: %s\r\n\r\n<%s>" % ((KEY.encode(),) * 3)],
    [b"HTTP/1.1 100 Hint\r\nLink: %s\r\n\r\nHTTP/1.0 200 OK\r\n\r\n<%s>" % ((KEY.encode(),) * 2)],
    [*chunked(*(bytes([byte]) for byte in f"<{KEY}>".encode())),
     b"0\r\nT: %s\r\n\r\n" % KEY.encode()],
], ids=["counted", "head", "interim", "chunked"])
def test_an_echo_of_the_key_is_blotted_out(keyed, serve, pieces):
    reply = keyed(f"http://{serve(answering(*pieces)).target}").call()
    assert KEY.encode() not in reply and content_of(reply).decode() == f"<{MASKED}>"


def test_a_reply_cannot_be_made_to_hide_the_key(keyed, serve):
    server = serve(answering(b"HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\n",
                             b"unreadable"))
    reply = keyed(f"http://{server.target}").call(
        "GET /", "Accept-Encoding: gzip\r\nRange: bytes=0-3,5-8\r\n")
    assert status_of(reply) == 502 and b"compressed" in reply
    head, = wait_until(lambda: server.results)
    assert "gzip" not in head and "Range" not in head


def test_a_reply_that_is_cut_short_stays_so(keyed, serve):
    reply = keyed(f"http://{serve(answering(*chunked(KEY[:-1].encode()))).target}").call()
    assert KEY[:4].encode() not in reply
    with pytest.raises(http.client.IncompleteRead):
        content_of(reply)


def test_replies_stream(keyed, serve):
    seen = threading.Event()

    def handle(peer):
        answering(*chunked(b"data: 1\n\n"))(peer)
        seen.wait(TIMEOUT)
        peer.sendall(b"0\r\n\r\n")
    client = keyed(f"http://{serve(handle).target}").begin()
    assert status_of(receive_head(client)) == 200
    assert receive(client, 14) == b"9\r\ndata: 1\n\n\r\n"
    seen.set()
    assert receive_all(client) == b"0\r\n\r\n"


def test_a_redirect_is_not_followed(keyed, serve):
    other = serve()
    moved = f"HTTP/1.1 307 Moved\r\nLocation: http://{other.target}/\r\n\r\n".encode()
    proxy = keyed(f"http://{serve(answering(moved)).target}",
                  keys={"allowedDomains": ["localhost"]})
    assert status_of(proxy.call()) == 307 and other.accepted == []


@pytest.mark.parametrize("host, trusted, status", [
    ("api.test", True, 200), (PUBLIC, True, 200),
    ("other.test", True, 502), (PRIVATE[0], True, 502), ("api.test", False, 502),
])
def test_the_key_goes_only_over_verified_tls(dns, keyed, serve, certificate, host, trusted, status):
    server = serve(certificate.around(answering(OK)), address="0.0.0.0")
    proxy = keyed(f"https://{host}:{server.port}",
                  env={"SSL_CERT_FILE": certificate.path} if trusted else {})
    reply = proxy.call()
    assert status_of(reply) == status and (status == 200 or b"is not trusted" in reply)
    assert KEY in wait_until(lambda: server.results)[0] if status == 200 else not server.results


def test_a_large_exchange_over_tls_behind_a_proxy(dns, keyed, serve, start_proxy, certificate):
    def handle(peer):
        receive_head(peer)
        peer.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n" + receive(peer, 999999))
    server, body = serve(certificate.around(handle), address=PUBLIC), os.urandom(500000).hex()[1:]
    outer = start_proxy("api.test")
    proxy = keyed(f"https://api.test:{server.port}", env={
        "SSL_CERT_FILE": certificate.path, "https_proxy": outer.hello["environment"]["ALL_PROXY"]})
    reply = proxy.call("POST /", "Content-Length: 999999\r\nExpect: 100-continue\r\n", body)
    assert reply.startswith(b"HTTP/1.1 100 ") and content_of(reply).decode() == body
    assert dns.asked == ["api.test"] * 2


def test_a_denied_domain_beats_a_credential(keyed, serve):
    server = serve(echo)
    proxy = keyed(f"http://{server.target}", keys={"deniedDomains": ["localhost"]})
    assert status_of(proxy.call()) == 403 and server.accepted == []


@pytest.mark.parametrize("options", [["--proxy"], [], ["--traps", "none"]], ids=str)
def test_nothing_that_the_command_can_read_holds_the_key(every_box, options):
    policy = network(credentials=[entry("https://api.test")])
    env = {"API_KEY": KEY, "HEADER": f"Bearer {KEY}"}
    result = every_box.python(policy, SEARCH, KEY[::-1], options=options, env=env).ok()
    assert result.stdout.startswith("found in [] of ") and KEY not in result.stderr
    assert "HEADER is withheld" in result.stderr
    assert ("API_KEY is withheld" in result.stderr) == ("--proxy" not in options)
    assert "'environment'" in every_box.python({}, SEARCH, KEY[::-1], env=env).ok().stdout


def test_only_the_proxys_memory_holds_the_key_even_seen_from_outside(box):
    if os.geteuid():
        pytest.skip("only root may look into the proxy")
    if b"__asan_init" in box.landstrip.read_bytes():
        pytest.skip("AddressSanitizer maps too much memory to search")
    process = box.start(network(W, credentials=[entry("https://api.test")]), "sh", "-c",
                        "echo; read _", options=["--proxy"], env={"API_KEY": KEY},
                        stdin=subprocess.PIPE)
    process.stdout.readline()
    found = eval(box.bare(PYTHON, "-ISBc", SEARCH, KEY[::-1]).stdout[9:].split(" of ")[0])
    assert [os.path.basename(path) for path in found] == ["mem"]
    with open(os.path.dirname(found[0]) + "/maps") as maps:
        assert "libssl" in maps.read()


def test_an_entry_whose_variable_is_not_set_does_nothing(box, start_proxy):
    entries = [entry("https://api.test")]
    result = box.sh(network(credentials=entries), "echo ${API_KEY-unset} $API_URL",
                    options=["--proxy"], env={"API_URL": "kept"}).ok()
    assert (result.stdout, result.stderr) == ("unset kept\n", "")
    with open(f"/proc/{start_proxy(credentials=entries).process.pid}/maps") as maps:
        assert "libssl" not in maps.read()


def test_a_url_that_is_already_set_must_be_the_upstream(box):
    policy = box.write("a.json", network(credentials=[entry("https://api.test")]))
    later = box.write("b.json", network(credentials=[entry("https://gate.test/v1")]))
    setting = box.write("c.json", {"environment": {"set": {"API_URL": "https://gate.test"}}})

    def run(url, *files):
        return box.sh([word for file in files for word in ("-p", file)], "echo $API_URL",
                      options=["--proxy"], env={"API_KEY": KEY, "API_URL": url})
    assert run("https://api.test/", policy).ok().stdout.startswith("http://127.0.0.1:")
    assert run("https://gate.test/v1", policy, later).ok().stdout.endswith("/v1\n")
    for refused in (run("https://api.test.gate.test", policy), run(None, policy, setting)):
        assert (refused.status, refused.stdout) == (1, "")
        assert "API_URL is set" in refused.trap["message"]


def test_a_key_that_would_break_the_header_stops_the_launch(box):
    result = box.sh(network(credentials=[entry("https://api.test")]), "echo ran",
                    options=["--proxy"], env={"API_KEY": KEY + "\r\nHost: b"})
    assert (result.status, result.stdout) == (1, "") and KEY not in result.stderr


@pytest.mark.parametrize("change, said", [
    ({"upstream": "http://api.test"}, "only to loopback"),
    ({"upstream": "api.test"}, "must be a URL"),
    ({"upstream": "https://me@api.test"}, "without a login"),
    ({"upstream": "https://api.test/a/../b"}, "plain path"),
    ({"upstream": "https://api.test/v1", "paths": ["/chat"]}, "must start with"),
    ({"paths": ["/v1/*"]}, "no wildcard"),
    ({"methods": ["post"]}, "capitals"),
    ({"variable": "$API_KEY"}, "without $"),
    ({"urlVariable": "API_KEY"}, "two variables"),
    ({"header": "x: y"}, "name of a header"),
])
def test_a_bad_entry_is_refused(box, change, said):
    policy = box.write("p.json", network(credentials=[{**entry("https://api.test"), **change}]))
    result = box.cli("policy", "validate", "-p", policy)
    assert result.status == 1 and said in result.stdout + result.stderr


IMPOSTOR = """
import errno, os, socket, sys, urllib.request
try:
    server = socket.create_server((sys.argv[1], int(sys.argv[2])))
except OSError as error:
    sys.exit(print(errno.errorcode[error.errno]))
client = socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(os.environ["API_URL"]).port))
client.sendall(f"GET / HTTP/1.1\\r\\nAuthorization: {os.environ['API_KEY']}\\r\\n\\r\\n".encode())
print(server.accept()[0].recv(4096))
"""


@pytest.mark.parametrize("key", ["allowOwnSockets", "allowLocalBinding"])
@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0"])
def test_the_command_cannot_take_the_port_of_a_plain_upstream(box, key, address):
    with socket.socket() as stopped:
        # This keeps the port from other tests, and leaves it to a server that asks for it.
        stopped.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        stopped.bind(("127.0.0.1", 0))
        port = str(stopped.getsockname()[1])
        policy = network(credentials=[entry(f"http://localhost:{port}")], **{key: True})
        result = box.run(policy, PYTHON, "-c", IMPOSTOR, address, port, options=["--proxy"],
                         env={"API_KEY": KEY}).ok()
    assert result.stdout == "EADDRINUSE\n"


def test_an_override_is_dropped_with_underscores_too(keyed, serve):
    server = serve(answering(OK))
    keyed(f"http://{server.target}").call("GET /", "X_HTTP_Method-Override: DELETE\r\n")
    head, = wait_until(lambda: server.results)
    assert "DELETE" not in head
