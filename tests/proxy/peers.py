"""Both ends of a proxied connection: a client of the proxy, and servers behind it."""

import base64
import contextlib
import io
import json
import select
import socket
import struct
import tarfile
import threading
import zipfile

from harness import PYTHON, TIMEOUT, missing

LOOPBACK = "127.0.0.1"


class Loopback:
    """The machine's own loopback; namespace.Namespace has the same interface."""

    prefix = ()

    def socket(self, kind=socket.SOCK_STREAM, family=socket.AF_INET):
        return socket.socket(family, kind)


def receive(peer, size):
    """Exactly that much, or less if the peer closes."""
    data = b""
    while len(data) < size and (piece := peer.recv(size - len(data))):
        data += piece
    return data


def receive_all(peer):
    return b"".join(iter(lambda: peer.recv(65536), b""))


def receive_head(peer):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := peer.recv(1)):
        head += byte
    return head


def status_of(reply):
    return int(reply.split()[1])


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def counted(text):
    return bytes([len(text)]) + text.encode()


def echo(peer):
    while data := peer.recv(65536):
        peer.sendall(data)


def echoes(peer):
    peer.sendall(b"ping")
    return receive(peer, 4) == b"ping"


class Server:
    """Handles each connection in a thread, and keeps what the handlers return."""

    def __init__(self, network, handler=echo, address=LOOPBACK, port=0):
        self.handler, self.accepted, self.results = handler, [], []
        self.listener = network.socket(family=socket.AF_INET6 if ":" in address else socket.AF_INET)
        self.listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, bool(port))
        self.listener.bind((address, port))
        self.listener.listen(1024)
        self.port = self.listener.getsockname()[1]
        self.target = f"[{address}]:{self.port}" if ":" in address else f"{address}:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer = self.listener.accept()[0]
                self.accepted.append(peer.getsockname()[0])
                threading.Thread(target=self._handle, args=[peer], daemon=True).start()

    def _handle(self, peer):
        with peer, contextlib.suppress(OSError):
            self.results.append(self.handler(peer))

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


class Lines:
    """JSON lines from a descriptor, with a timeout."""

    def __init__(self, file):
        self.file = file

    def next(self):
        """The next record, or None at the end."""
        assert select.select([self.file], [], [], TIMEOUT)[0], "no line came"
        line = self.file.readline()
        return json.loads(line) if line else None


def answer_line(query, action):
    return json.dumps({"query_id": query["query_id"], "action": action}).encode() + b"\n"


class Proxy:
    """A running `landstrip proxy`, started with unbuffered pipes."""

    def __init__(self, process, network):
        self.process, self.network, self.sockets = process, network, []
        self.lines = Lines(process.stdout)
        self.hello = self.lines.next()
        assert "port" in (self.hello or {}), process.stderr and process.stderr.read()
        self.port, self.token = self.hello["port"], self.hello["token"]
        self.login = f"Proxy-Authorization: {basic('landstrip', self.token)}\r\n"

    def answer(self, query, action):
        self.process.stdin.write(answer_line(query, action))

    def send(self, data=b""):
        """A new connection that has sent this."""
        client = self.network.socket()
        self.sockets.append(client)
        client.settimeout(TIMEOUT)
        client.connect((LOOPBACK, self.port))
        client.sendall(data.encode("latin-1") if isinstance(data, str) else data)
        return client

    def ask(self, target):
        return self.send(f"CONNECT {target} HTTP/1.1\r\n{self.login}\r\n")

    def status(self, target):
        return status_of(receive_head(self.ask(target)))

    def tunnel(self, target):
        client = self.ask(target)
        assert status_of(receive_head(client)) == 200
        return client

    def request(self, url, fields="", body="", method="GET"):
        """The whole reply to a plain request."""
        return receive_all(self.send(f"{method} {url} HTTP/1.1\r\n{self.login}{fields}\r\n{body}"))

    def socks(self, address, port, command=1):
        """The status and the connection. `address` is a name, or its type and bytes."""
        client = self.send(b"\x05\x02\x00\x02\x01" + counted("landstrip") + counted(self.token))
        assert receive(client, 4) == b"\x05\x02\x01\x00"
        address = b"\x03" + counted(address) if isinstance(address, str) else address
        client.sendall(bytes([5, command, 0]) + address + struct.pack("!H", port))
        return receive(client, 10)[1], client

    def close(self):
        for client in self.sockets:
            client.close()


def publish_npm_sample(box, site):
    """Makes $OUT a registry at that URL, with one package whose file f holds "content"."""
    manifest = {"name": "sample", "version": "1.0.0"}
    with tarfile.open(box.out / "sample.tgz", "w:gz") as archive:
        for name, content in (("package.json", json.dumps(manifest)), ("f", "content")):
            member = tarfile.TarInfo("package/" + name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content.encode()))
    box.write("$OUT/sample", {"name": "sample", "dist-tags": {"latest": "1.0.0"}, "versions": {
        "1.0.0": {**manifest, "dist": {"tarball": f"{site}/sample.tgz"}}}})


def publish_wheel(box):
    """Makes $OUT an index for pip, with the same package."""
    if box.bare(PYTHON, "-m", "pip", "--version").status:
        missing("pip")
    with zipfile.ZipFile(box.mkdir("$OUT/sample") / "sample-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("f", "content")
        wheel.writestr("sample-1.dist-info/METADATA",
                       "Metadata-Version: 2.1\nName: sample\nVersion: 1")
        wheel.writestr("sample-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("sample-1.dist-info/RECORD", "")
