"""The hosts for which the proxy ends TLS: what passes, and what is refused."""

import copy
import gzip
import http.client
import http.server
import os
import re
import resource
import shutil
import ssl
import struct
import subprocess
import threading
import zlib

import pytest

from harness import PYTHON, TIMEOUT, network, wait_until
from proxy.certificates import Certificate
from proxy.namespace import PUBLIC
from proxy.peers import basic, echoes, receive, receive_all, receive_head, status_of

KEY = "sk-mock-0123456789-abcdefghij"
MASKED = b"*" * len(KEY)
NOISE = os.urandom(3 << 20)
PAGES = {"/noise": NOISE, "/key": b"x" * 100 + KEY.encode() + b"y" * 100}


class Site(http.server.BaseHTTPRequestHandler):
    """Keeps each request in `server`. A PUT gets its body back, as it arrives."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def start(self, status, size, **fields):
        self.server.append(copy.copy(self))
        self.send_response(status)
        for name, value in {"Content_Length": size, **fields}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def do_GET(self):
        page = PAGES.get(self.path, str(self.headers["Authorization"]).encode())
        if not (wanted := re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"] or "")):
            self.start(200, len(page))
            return self.wfile.write(page)
        first = int(wanted[1]) if wanted[1] else max(0, len(page) - int(wanted[2]))
        part = page[first:int(wanted[2]) + 1 if all(wanted.groups()) else None]
        self.start(206, len(part),
                   Content_Range=f"bytes {first}-{first + len(part) - 1}/{len(page)}")
        self.wfile.write(part)

    def do_PUT(self):
        left = int(self.headers["Content-Length"])
        self.start(200, left)
        while left and (piece := self.rfile.read1(min(left, 65536))):
            self.wfile.write(piece)
            left -= len(piece)


@pytest.fixture(autouse=True)
def with_tls(box):
    if not box.cli("doctor").json["tls"]:
        pytest.skip("this build has no TLS, so it refuses credentials")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"), "DNS:api.test", "DNS:other.test",
                       f"IP:{PUBLIC}")


class Ended:
    """A server, and a proxy that has these entries for it."""

    def __init__(self, server, seen, proxy, host):
        self.server, self.seen, self.proxy, self.host = server, seen, proxy, host
        self.target = f"{host}:{server.port}"
        self.variables = proxy.hello["environment"]
        self.stand_in = self.variables.get("API_KEY")
        self.login = {"Authorization": f"Bearer {self.stand_in}"}

    def connect(self, tunnel=None, name=None):
        context = ssl.create_default_context(cafile=self.variables["NODE_EXTRA_CA_CERTS"])
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.set_alpn_protocols(["h2", "http/1.1"])
        return context.wrap_socket(tunnel or self.proxy.tunnel(self.target),
                                   server_hostname=name or self.host)

    def client(self, **how):
        client = http.client.HTTPConnection(self.target)
        client.sock, client.auto_open = self.connect(**how), False
        return client

    def call(self, line="GET /", fields=None, body=None, client=None):
        client = client or self.client()
        client.request(*line.split(), body, self.login if fields is None else fields)
        reply = client.getresponse()
        reply.content = reply.read()
        return reply


@pytest.fixture
def ended(dns, serve, start_proxy, certificate):
    def start(*entries, allowed=(), handler=None, env=None, host="api.test", **keys):
        seen = []
        server = serve(certificate.around(handler or (lambda peer: Site(peer, None, seen))),
                       address=PUBLIC)
        entries = [{"name": f"e{number}", "upstream": f"https://{host}:{server.port}", **entry}
                   for number, entry in enumerate(entries or [{"variable": "API_KEY"}])]
        env = {"API_KEY": KEY, **({"SSL_CERT_FILE": certificate.path} if env is None else env)}
        return Ended(server, seen, start_proxy(*allowed, credentials=entries, env=env, **keys),
                     host)
    return start


@pytest.mark.parametrize("host", ["api.test", PUBLIC])
def test_connect_and_socks_get_the_key_and_keep_their_connection(ended, host):
    site = ended(host=host)
    for tunnel in (None, site.proxy.socks(host, site.server.port)[1]):
        client = site.client(tunnel=tunnel)
        assert client.sock.selected_alpn_protocol() != "h2"
        for _ in range(3):
            assert site.call(client=client).content == b"Bearer " + MASKED
    assert [request.headers["Authorization"] for request in site.seen] == [f"Bearer {KEY}"] * 6
    assert len(site.server.accepted) == 2


@pytest.mark.parametrize("login", ["a:{}", "ab:{}", "abc:{}", "{}:", "{}:x-oauth-basic"])
def test_basic_authentication_is_swapped_and_never_shown(ended, login):
    site = ended()
    reply = site.call(fields={"Authorization": basic(*login.format(site.stand_in).split(":"))})
    sent = basic(*login.format(KEY).split(":"))
    assert site.seen[0].headers["Authorization"] == sent
    assert len(reply.content) == len(sent) and reply.content.count(b"*") >= len(KEY) * 8 // 6 - 1


def test_each_request_on_a_connection_is_judged_by_each_entry(ended):
    site = ended({"variable": "API_KEY", "methods": ["PUT"], "paths": ["/mine"]},
                 {"methods": ["GET"]}, allowed=["*"])
    client = site.client()
    assert site.call("PUT /mine", body=b"up", client=client).content == b"up"
    assert site.call("GET /theirs", client=client).content == b"None"
    refused = site.call("PUT /theirs?secret", body=b"up", client=client)
    assert refused.status == 403 and b"PUT /theirs" in refused.content
    assert site.call("PUT /mine", {"Authorization": "Bearer another"}, b"up").status == 403
    assert [site.proxy.lines.next()["target"] for _ in range(2)] == [site.target] * 2
    assert [request.path for request in site.seen] == ["/mine", "/theirs"]


@pytest.mark.parametrize("framing", ["Content-Length: 2\r\n\r\nup",
                                     "Transfer-Encoding: chunked\r\n\r\n2\r\nup\r\n0\r\n\r\n"])
def test_a_request_sent_right_behind_a_body_is_judged_too(ended, framing):
    def handle(peer):
        got = receive_head(peer) + receive(peer, len(framing.partition("\r\n\r\n")[2]))
        peer.sendall(b"HTTP/1.1 204 Done\r\n\r\n")
        return got + receive_all(peer)
    site = ended({"methods": ["PUT"]}, handler=handle)
    client = site.connect()
    client.sendall(f"PUT / HTTP/1.1\r\n{framing}DELETE / HTTP/1.1\r\n\r\n".encode())
    assert [status_of(receive_head(client)) for _ in range(2)] == [204, 403]
    client.close()
    assert wait_until(lambda: site.server.results)[0].decode().endswith(framing)


@pytest.mark.parametrize("method, status", [("GET", 200), ("POST", 301)])
def test_a_body_that_a_server_may_leave_unread_is_the_last_on_its_connection(ended, method, status):
    def handle(peer):
        head = receive_head(peer)
        peer.sendall(b"HTTP/1.1 %d Unread\r\nContent-Length: 0\r\n\r\n" % status)
        receive_all(peer)
        return head
    site = ended(handler=handle)
    reply = site.call(f"{method} /", body=b"DELETE / HTTP/1.1\r\nX: ")
    assert (reply.status, reply.headers["Connection"]) == (status, "close")
    assert (b"Connection: close" in wait_until(lambda: site.server.results)[0]) == (method == "GET")


def test_a_wildcard_is_never_a_name_that_a_server_drops(ended):
    site = ended({"variable": "API_KEY", "paths": ["/r/*/*/open", "/s/*?"]})
    for path in ("/r/./a/open/secrets", "/r/a/./open", "/r/%2e/a/open", "/r//a/open", "/s/."):
        assert site.call(f"GET {path}").status == 403, path
    assert site.call("GET /r/a/.github/open").status == 200


@pytest.mark.parametrize("chunked", [False, True])
def test_each_event_of_a_stream_arrives_before_the_next_is_sent(ended, chunked):
    events = [b"data: %s\n\n" % (b"w" * size) for size in (1, 40000, 2 << 20, 40000, 1)]
    taken = threading.Semaphore(0)

    def handle(peer):
        receive_head(peer)
        peer.sendall(b"HTTP/1.1 200 OK\r\n" + b"Transfer-Encoding: chunked\r\n" * chunked + b"\r\n")
        for event in events:
            peer.sendall(b"%x\r\n%s\r\n" % (len(event), event) if chunked else event)
            assert taken.acquire(timeout=TIMEOUT)
    client = ended(handler=handle).client()
    client.request("GET", "/")
    reply = client.getresponse()
    for event in events:
        assert reply.read(len(event)) == event
        taken.release()


def test_another_name_in_the_handshake_or_the_request_leads_nowhere(ended):
    site = ended(allowed=["other.test"])
    with pytest.raises(ssl.SSLCertVerificationError):
        site.connect(name="other.test")
    assert site.call(fields={**site.login, "Host": "other.test"}).status == 403
    assert site.call(f"GET http://other.test:{site.server.port}/").status == 403
    assert site.server.accepted == []


def test_every_other_host_stays_a_tunnel(ended, certificate):
    site = ended(allowed=["other.test"])
    context = ssl.create_default_context(cafile=certificate.path)
    tunnel = site.proxy.tunnel(f"other.test:{site.server.port}")
    assert context.wrap_socket(tunnel, server_hostname="other.test").getpeercert()


def test_a_denied_domain_is_not_ended(ended):
    site = ended(deniedDomains=["api.test"])
    assert site.proxy.status(site.target) == 403


def test_nothing_gets_round_a_limit(ended, serve):
    other, listed = serve(address=PUBLIC), serve(address=PUBLIC)
    site = ended({"methods": ["GET"]},
                 allowed=["*", "api.test", PUBLIC, "other.test", f"api.test:{listed.port}"])
    port = site.server.port
    for target in (f"api.test:{other.port}", f"API.test.:{other.port}", f"{PUBLIC}:{port}",
                   f"[::ffff:{PUBLIC}]:{port}", f"[64:ff9b::{PUBLIC}]:{port}",
                   f"alias.test:{port}"):
        assert site.proxy.status(target) == 403, target
    for target in (site.target, f"api.test:{other.port}"):
        assert status_of(site.proxy.request(f"http://{target}/", method="PUT")) == 403
    assert site.call("PUT /", {"Upgrade": "h2c", "Connection": "Upgrade"}).status == 403
    assert site.server.accepted == other.accepted == []
    assert site.call(fields={"Upgrade": "h2c", "Connection": "Upgrade"}).status == 200
    assert site.seen[0].headers["Upgrade"] is None
    assert echoes(site.proxy.tunnel(f"api.test:{listed.port}"))
    assert echoes(site.proxy.tunnel(f"other.test:{other.port}"))


def test_the_authority_is_good_for_those_hosts_alone(ended):
    text = subprocess.check_output(["openssl", "x509", "-noout", "-text", "-in",
                                    ended().variables["NODE_EXTRA_CA_CERTS"]], text=True)
    assert ("Name Constraints: critical Permitted: DNS:landstrip.invalid DNS:api.test Excluded: "
            "IP:0.0.0.0/0.0.0.0 IP:0:0:0:0:0:0:0:0/0:0:0:0:0:0:0:0") in " ".join(text.split())


def test_binary_bodies_flow_both_ways_at_once(ended):
    site, body = ended(), NOISE * 8
    assert site.call("GET /noise").content == NOISE
    client = site.connect()
    client.sendall(b"PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
                   % len(body))
    assert [status_of(receive_head(client)) for _ in range(2)] == [100, 200]
    for at in range(0, len(body), 1 << 16):
        client.sendall(body[at:at + (1 << 16)])
        if at:
            assert receive(client, 1 << 16) == body[at - (1 << 16):at]
    assert receive(client, 1 << 16) == body[-(1 << 16):]


def test_a_key_is_found_at_any_place_in_binary_data(ended):
    client = (site := ended()).client()
    for before in range(2 * len(KEY)):
        body = b"\xff" * before + KEY.encode() + b"\xff" * 40
        assert site.call("PUT /", body=body, client=client).content == body.replace(KEY.encode(),
                                                                                    MASKED)


def test_ranges_are_exact_and_show_no_part_of_the_key(ended):
    site, whole = ended(), PAGES["/key"].replace(KEY.encode(), MASKED)
    client, size = site.client(), len(whole)
    cases = {"0-0": (0, 0), "5-": (5, size - 1), "-105": (size - 105, size - 1),
             "-999": (0, size - 1), "90-999": (90, size - 1),
             **{f"{at}-{at + 3}": (at, at + 3) for at in range(95, 130)}}
    for wanted, (first, last) in cases.items():
        reply = site.call("GET /key", {"Range": f"bytes={wanted}"}, client=client)
        assert (reply.status, reply.content) == (206, whole[first:last + 1])
        assert reply.headers["Content-Range"] == f"bytes {first}-{last}/{size}"
    assert site.call("GET /key", {"Range": f"bytes={size}-"}, client=client).status == 416
    assert site.call("GET /key", {"Range": "bytes=100-103,104-"}, client=client).content == whole


@pytest.mark.parametrize("step", [1, 1 << 20])
@pytest.mark.parametrize("middle", [b"harmless", KEY.encode()])
def test_a_reply_that_is_compressed_unasked_passes_unless_it_holds_the_key(ended, middle, step):
    body = gzip.compress(b"word " * 99999) + gzip.compress(b"<" + middle + b">" + middle)

    def handle(peer):
        receive_head(peer)
        peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n"
                     % len(body))
        for at in range(0, len(body), step):
            peer.sendall(body[at:at + step])
    site = ended(handler=handle)
    if middle == b"harmless":
        assert site.call().content == body
        return
    with pytest.raises(http.client.IncompleteRead) as cut:
        site.call()
    rest = zlib.decompressobj(31)
    rest.decompress(cut.value.partial)
    assert zlib.decompressobj(31).decompress(rest.unused_data) in (b"", b"<")


def frame(first, payload):
    size = len(payload)
    return bytes([first]) + payload.join(
        [bytes([size]) if size < 126 else struct.pack("!BH", 126, size) if size < 65536
         else struct.pack("!BQ", 127, size), b""])


def take_frame(peer):
    first, size = receive(peer, 2)
    if size >= 126:
        size = int.from_bytes(receive(peer, 2 if size == 126 else 8), "big")
    return first, receive(peer, size)


@pytest.mark.parametrize("route", ["ended", "url", "plain"])
def test_a_websocket_passes_and_shows_no_key(ended, serve, route):
    def handle(peer):
        head = receive_head(peer)
        peer.sendall(b"HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
                     + frame(0x81, b"hello"))
        peer.sendall(frame(0x82, receive(peer, 70000)))
        peer.sendall(frame(0x01, b"<" + KEY[:9].encode()) + frame(0x89, KEY.encode())
                     + frame(0x80, KEY[9:].encode() + b">"))
        return head.decode()
    site = ended({"variable": "API_KEY", **({"urlVariable": "URL"} if route == "url" else {})},
                 handler=handle, allowed=["other.test"])
    server = serve(handle, address=PUBLIC) if route == "plain" else site.server
    client = site.connect() if route == "ended" else site.proxy.send()
    target = f"http://other.test:{server.port}/" if route == "plain" else "/"
    client.sendall(f"GET {target} HTTP/1.1\r\nAuthorization: {site.stand_in}\r\n{site.proxy.login}"
                   "Connection: Upgrade\r\nUpgrade: websocket\r\n"
                   "Sec-WebSocket-Extensions: permessage-deflate\r\n\r\n".encode())
    assert b"\r\nUpgrade: websocket\r\n" in receive_head(client)
    assert take_frame(client) == (0x81, b"hello")
    client.sendall(NOISE[:70000])
    assert take_frame(client) == (0x82, NOISE[:70000])
    (_, start), ping, (_, end) = (take_frame(client) for _ in range(3))
    shown = KEY.encode() if route == "plain" else MASKED
    assert (start + end, ping) == (b"<" + shown + b">", (0x89, shown))
    head, = wait_until(lambda: server.results)
    assert "Upgrade: websocket" in head and (KEY in head) != ("deflate" in head)


def test_a_server_learns_that_the_client_has_left(ended):
    asked = threading.Event()

    def handle(peer):
        receive_head(peer)
        asked.set()
        return receive_all(peer)
    site = ended(handler=handle)
    with site.connect() as client:
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert asked.wait(TIMEOUT)
    assert wait_until(lambda: site.server.results) == [b""]


@pytest.mark.parametrize("variable", ["SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", None])
def test_the_proxy_trusts_what_the_user_does(box, ended, certificate, variable):
    folder = box.mkdir("$OUT/hashed")
    shutil.copy(certificate.path, folder)
    subprocess.run(["openssl", "rehash", folder], check=True)
    place = folder if variable == "SSL_CERT_DIR" else certificate.path
    reply = ended(env={variable: place} if variable else {}).call()
    assert reply.status == (200 if variable else 502)


@pytest.mark.parametrize("place", ["$OUT", "$WORK"])
@pytest.mark.parametrize("way", ["node", "cargo", "named"])
def test_the_proxy_trusts_nothing_that_the_project_holds(box, ended, certificate, place, way):
    folder, env = box.path(place), {}
    if way == "node":
        box.write(folder / "modules/.bin/node", "")
        box.write(folder / "modules/etc/npmrc", f"cafile={certificate.path}")
        env["PATH"] = f"{folder}/modules/.bin:{box.env['PATH']}"
    elif way == "cargo":
        box.write(folder / "config.toml", f'[http]\ncainfo = "{certificate.path}"')
        env["CARGO_HOME"] = folder
    else:
        box.write("~/.npmrc", f"cafile={shutil.copy(certificate.path, folder)}")
    assert ended(env=env).call().status == (200 if place == "$OUT" else 502)


def test_a_bundle_gets_certificates_and_no_key(box, ended, certificate):
    both = box.write("$OUT/both.pem", "\ufeff" + (
        certificate.path.read_text() + certificate.key.read_text()).replace("\n", "\r\n"))
    with open(ended(env={"SSL_CERT_FILE": both}).variables["SSL_CERT_FILE"]) as file:
        bundle = file.read()
    assert certificate.path.read_text() in bundle and bundle.count("BEGIN") == 2


ENTRY = {"variable": "API_KEY", "upstream": "https://api.test"}


@pytest.mark.parametrize("flags", [[], ["--session", "one"]], ids=str)
def test_each_run_has_its_own_bundle_which_no_command_can_change(box, flags):
    policy = {**network(credentials=[ENTRY]), "filesystem": {"allowWrite": [".", "~/.local"]}}
    how = {"options": ["--proxy", *flags], "env": {"API_KEY": KEY}}
    first = box.start(policy, "sh", "-c", 'md5sum <"$DENO_CERT"; read _; md5sum <"$DENO_CERT"',
                      stdin=subprocess.PIPE, **how)
    before = first.stdout.readline().decode()
    second = box.sh(policy, 'md5sum <"$DENO_CERT"; cd "$LANDSTRIP_CERTIFICATES"/..; '
                    "for f in */*; do echo >>$f; done; rm -rf *; mv ../trust ../t; mkdir 9; ls",
                    **how)
    assert second.stdout.split()[2:] == ["0", "1"] and not second.stdout.startswith(before[:32])
    assert first.communicate(b"\n")[0].decode() == before
    if flags:
        box.cli("session", "end", "one")


@pytest.mark.parametrize("policy", [["--profile", "dev"], ["--mode", "read-only"]], ids=str)
def test_the_bundle_can_be_read_under_each_back_end_and_in_a_private_home(every_box, policy):
    entries = every_box.write(every_box.root / "entries.json", network(credentials=[ENTRY]))
    result = every_box.sh([*policy, "-p", entries], 'cat "$DENO_CERT"', options=["--proxy"],
                          env={"API_KEY": KEY}).ok()
    assert result.stdout.count("BEGIN CERTIFICATE") == 1


@pytest.mark.parametrize("key", ["set", "setExpanded", None])
def test_earlier_options_of_java_and_git_stay(box, key):
    own = {"JAVA_TOOL_OPTIONS": "-Da=b\n-Dc=d", "GIT_CONFIG_PARAMETERS": "'a.b=c'"}
    policy = {**network(credentials=[ENTRY]), **({"environment": {key: own}} if key else {})}
    result = box.sh(policy, 'echo $JAVA_TOOL_OPTIONS; git config a.b; git config --get-urlmatch '
                    "http.sslCAInfo https://api.test/x", options=["--proxy"],
                    env={"API_KEY": KEY, **({} if key else own)}).ok()
    assert re.fullmatch(r"-Da=b -Dc=d -Djavax.net.ssl.trustStore=.*\nc\n/.*/system.pem\n",
                        result.stdout)


def test_a_run_with_no_home_has_a_bundle_too(box):
    result = box.sh(network(credentials=[ENTRY]), 'cat "$DENO_CERT"', options=["--proxy"],
                    env={"API_KEY": KEY, "HOME": "/dev/null", "TMPDIR": box.out}).ok()
    assert result.stdout.count("BEGIN CERTIFICATE") == 1


def test_with_no_key_nothing_is_made(box):
    result = box.sh(network(credentials=[ENTRY]), "env", options=["--proxy"]).ok()
    assert "CERT" not in result.stdout
    assert list(box.home.rglob("trust")) == []


CROWD = """
import resource, socket, sys, threading
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
held = [socket.create_connection(("a.test", int(sys.argv[1]))) for _ in range(int(sys.argv[2]))]
late = []
threads = [threading.Thread(target=lambda: late.append(socket.create_connection(
    ("a.test", int(sys.argv[1]))))) for _ in range(2)]
for thread in threads:
    thread.start()
    thread.join(0.2)
print(socket.gethostbyname("b.test")[:7], len(late))
held.clear()
for thread in threads:
    thread.join()
print(len(late))
"""


@pytest.mark.parametrize("descriptors, served", [(128, 48), (4096, 1024)])
def test_over_the_limit_connections_wait_and_lookups_are_answered(box, dns, net, serve,
                                                                  descriptors, served):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < descriptors:
        pytest.skip(f"this needs {descriptors} descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], descriptors), limits[1]))
    launcher = box.launcher(network(allowedDomains=["*.test"]), ["--proxy"])
    result = box.bare(*net.prefix, "prlimit", f"--nofile={min(descriptors, 1024)}:{descriptors}",
                      *launcher, PYTHON, "-ISBc", CROWD, serve(address=PUBLIC).port, served)
    assert result.ok().stdout == "198.18. 0\n2\n"
