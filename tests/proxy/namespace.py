"""A network of the test's own, with its own resolver settings and no way out.

Run as a program, this is the process that holds the namespaces and makes sockets in them.
"""

import os
import socket
import struct
import subprocess
import sys
import threading

PUBLIC = "203.0.113.7"  # reserved for documentation, so it is nobody's
PRIVATE = ["10.9.8.7", "172.20.0.7", "192.168.77.7", "169.254.77.7", "100.70.0.7"]
UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--mount"]
SETTINGS = {
    "resolv.conf": "nameserver 127.0.0.1\n",
    "nsswitch.conf": "hosts: files dns\n",
    "hosts": f"127.0.0.1 localhost\n{PUBLIC} in-hosts.test\n",
}


class Namespace:
    def __init__(self, folder, keeps_users=False):
        """With `keeps_users`, which needs root, a command can become another user."""
        self.folder = folder
        unshare = ["unshare", "--net", "--mount"] if keeps_users else UNSHARE
        users = [] if keeps_users else ["-U", "--preserve-credentials"]
        self.channel, theirs = socket.socketpair()
        with theirs:
            self.holder = subprocess.Popen([*unshare, sys.executable, "-B", __file__, folder],
                                           stdin=theirs)
        # Entering a mount namespace moves to its root, so a box's command goes back to its folder.
        self.prefix = ["nsenter", "-t", self.holder.pid, *users, "-n", "-m",
                       "sh", "-c", 'cd "${WORK:-/}" && exec "$@"', "sh"]

    def socket(self, kind=socket.SOCK_STREAM, family=socket.AF_INET):
        self.channel.sendall(bytes([family, kind]))
        return socket.socket(fileno=socket.recv_fds(self.channel, 1, 1)[1][0])

    def configure(self, name, content):
        """Rewrites one of SETTINGS, until the test's resolver closes."""
        with open(os.path.join(self.folder, name), "w") as file:
            file.write(content)

    def close(self):
        self.channel.close()
        self.holder.wait()


class Resolver:
    """The namespace's DNS server. `answers(name)` gives IPv4 addresses; `asked` keeps the names."""

    def __init__(self, namespace):
        self.namespace, self.asked, self.answers = namespace, [], lambda name: [PUBLIC]
        self.socket = namespace.socket(socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 53))
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self.thread.start()

    def _serve(self):
        while (packet := self.socket.recvfrom(512))[0]:
            self.socket.sendto(self._reply(packet[0]), packet[1])

    def _reply(self, query):
        at, labels = 12, []
        while query[at]:
            labels.append(query[at + 1:at + 1 + query[at]].decode())
            at += 1 + query[at]
        addresses = []
        if query[at + 1:at + 3] == b"\x00\x01":
            self.asked.append(".".join(labels))
            addresses = self.answers(self.asked[-1])
        head = query[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
        record = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4)
        return head + query[12:at + 5] + b"".join(record + socket.inet_aton(a) for a in addresses)

    def close(self):
        self.socket.sendto(b"", ("127.0.0.1", 53))
        self.thread.join()
        self.socket.close()
        for setting in SETTINGS.items():
            self.namespace.configure(*setting)


def hold(folder):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en"))] == []
    steps = ["link set lo up", *(f"address add {a}/32 dev lo" for a in [PUBLIC, *PRIVATE])]
    subprocess.run(["ip", "-batch", "-"], input="\n".join(steps), text=True, check=True)
    for name, content in SETTINGS.items():
        with open(os.path.join(folder, name), "w") as file:
            file.write(content)
        subprocess.run(["mount", "--bind", file.name, "/etc/" + name], check=True)
    if os.path.isdir("/run/nscd"):  # it would resolve names outside
        subprocess.run(["mount", "-t", "tmpfs", "none", "/run/nscd"], check=True)
    channel = socket.socket(fileno=0)
    while wanted := channel.recv(2):
        with socket.socket(*wanted) as made:
            socket.send_fds(channel, [b"."], [made.fileno()])


if __name__ == "__main__":
    hold(sys.argv[1])
