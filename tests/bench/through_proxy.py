"""Times a download and a connect through the proxy against the bare ones, all in one run.

Usage: through_proxy.py BUILD

Client, server and resolver are in a network namespace of their own, which has no way out.
"""

import contextlib
import os
import socket
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from proxy.namespace import PUBLIC, Namespace, Resolver  # noqa: E402
from proxy.peers import Server, receive_head  # noqa: E402

ROUNDS, PIECE, PIECES = 7, bytes(1 << 20), 1024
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


def measure(namespace: Namespace, confined: list[str]) -> None:
    prefix = [str(word) for word in namespace.prefix]
    curl = ["curl", "-sSfo", "/dev/null", "-w", "%{time_total}",
            f"http://site.test:{Server(namespace, send_gibibyte, PUBLIC).port}/"]
    download = medians(prefix, {"bare": curl, "by name": [*confined, *curl, "--noproxy", "*"],
                                "by HTTP_PROXY": [*confined, *curl]})
    for name, seconds in download.items():
        print(f"1 GiB, {name}: {seconds:.2f} s, {download['bare'] / seconds:.2f} of the bare speed")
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


if __name__ == "__main__":
    main()
