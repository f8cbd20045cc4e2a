"""Times a download and a connect through the proxy against the bare ones, all in one run.

Usage: through_proxy.py BUILD

Client, server and resolver are in a network namespace of their own, which has no way out.
"""

import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from proxy.certificates import Certificate  # noqa: E402
from proxy.namespace import PUBLIC, Namespace, Resolver  # noqa: E402
from proxy.peers import Server, receive_head  # noqa: E402

ROUNDS, PIECE, PIECES = 7, os.urandom(1 << 20), 1024
CURL = ["curl", "-sSfo", "/dev/null", "-w", "%{time_total}"]
CONNECTS = """
import socket, statistics, sys, time
times = []
for _ in range(300):
    start = time.perf_counter()
    with socket.create_connection(("site.test", int(sys.argv[1]))) as peer:
        peer.recv(1)
        times.append(time.perf_counter() - start)
print(statistics.median(times))
"""


def send_gibibyte(peer: socket.socket) -> None:
    receive_head(peer)
    peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (len(PIECE) * PIECES))
    for _ in range(PIECES):
        peer.sendall(PIECE)


def medians(prefix: list[str], commands: dict[str, list[str]]) -> dict[str, float]:
    """Each command prints its own time. They take turns, so that a busy spell falls on all."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            times[name].append(float(subprocess.check_output(
                [*prefix, *command], env={"PATH": os.environ["PATH"]})))
    return {name: statistics.median(values) for name, values in times.items()}


def compare(prefix: list[str], commands: dict[str, list[str]]) -> None:
    download = medians(prefix, commands)
    for name, seconds in download.items():
        print(f"1 GiB, {name}: {seconds:.2f} s, {download['bare'] / seconds:.2f} of the bare speed")


def measure_ended(namespace: Namespace, landstrip: str, folder: Path) -> None:
    """The proxy holds a key for the host, and so searches the whole download."""
    certificate = Certificate(folder, "DNS:site.test")
    port = Server(namespace, certificate.around(send_gibibyte), PUBLIC).port
    url, policy = f"https://site.test:{port}", folder / "policy.json"
    policy.write_text(json.dumps(
        {"network": {"credentials": [{"variable": "KEY", "upstream": url}]}}))
    prefix = [*map(str, namespace.prefix), "env", f"HOME={folder}",
              f"KEY=sk-{os.urandom(20).hex()}", f"SSL_CERT_FILE={certificate.path}"]
    confined = [landstrip, "run", "--proxy", "-p", str(policy), "--"]
    compare(prefix, {"bare": [*CURL, url], "TLS ended": [*confined, *CURL, url]})


def measure(namespace: Namespace, confined: list[str]) -> None:
    prefix = [str(word) for word in namespace.prefix]
    curl = [*CURL, f"http://site.test:{Server(namespace, send_gibibyte, PUBLIC).port}/"]
    compare(prefix, {"bare": curl, "by name": [*confined, *curl, "--noproxy", "*"],
                     "by HTTP_PROXY": [*confined, *curl]})
    greeter = Server(namespace, lambda peer: peer.sendall(b"."), PUBLIC)
    client = [sys.executable, "-ISBc", CONNECTS, str(greeter.port)]
    connect = medians(prefix, {"bare": client, "by name": [*confined, *client]})
    print(f"lookup, connect and first byte: {connect['bare'] * 1000:.2f} ms bare, "
          f"{(connect['by name'] - connect['bare']) * 1000:.2f} ms more by name")


def main() -> None:
    landstrip = str(Path(sys.argv[1]).resolve() / "landstrip")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; medians of {ROUNDS} rounds")
    with tempfile.TemporaryDirectory() as etc, contextlib.closing(Namespace(etc)) as namespace:
        with contextlib.closing(Resolver(namespace)):
            measure(namespace, [landstrip, "run", "--proxy", "--allow-domain", "site.test", "--"])
            measure_ended(namespace, landstrip, Path(etc))


if __name__ == "__main__":
    main()
