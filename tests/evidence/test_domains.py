"""Lookups and connects under --proxy: against a model of the manual's rules, and under races."""

import json
import random
import socket

import pytest

from harness import PYTHON, network
from proxy.conftest import cleanup, dns, namespace, net, serve  # noqa: F401
from proxy.namespace import PRIVATE, PUBLIC
from proxy.test_every_client import PRELUDE
from proxy.test_launch import CLIENT

NAMES = ["a.test", "x.a.test", "y.x.a.test", "xa.test", "b.test", "a.test.b.test"]
ADDRESSES = [PUBLIC, PRIVATE[0], "127.0.0.1"]
BOTH_WAYS = CLIENT + PRELUDE + """
import json
print(json.dumps([[visit(*t.split(":")) == "ping", through(t) == "200"] for t in sys.argv[1:]]))
"""


class Model:
    """docs/proxy.md, "The lists"."""

    def __init__(self, allowed, denied, zone):
        self.allowed, self.denied, self.zone = allowed, denied, zone

    @staticmethod
    def lists(entries, host, port, wildcards):
        for pattern, _, only in (entry.partition(":") for entry in entries):
            beneath = pattern == "*" or pattern[0] == "*" and f".{host}".endswith(pattern[1:])
            same = host == pattern or (pattern, host) == ("localhost", "127.0.0.1")
            if only in ("", str(port)) and (same or wildcards and beneath):
                return True
        return False

    def allows(self, host, port):
        return (not self.lists(self.denied, host, port, True)
                and self.lists(self.allowed, host, port, host not in ADDRESSES[1:]))

    def reaches(self, host, port):
        """The address that gets the connection, or None."""
        address = self.zone.get(host, host)
        usable = (not self.lists(self.denied, address, port, False)
                  and (address == PUBLIC or self.lists(self.allowed, address, port, False)))
        return address if self.allows(host, port) and usable else None


@pytest.mark.parametrize("seed", range(12))
def test_both_ways_agree_with_the_model(box, dns, net, serve, seed):  # noqa: F811
    chance = random.Random(seed)
    net.configure("hosts", "127.0.0.1 localhost\n")
    servers = [serve(address="0.0.0.0"), serve(address="0.0.0.0")]
    ports = [server.port for server in servers]
    patterns = [*NAMES, *ADDRESSES, "localhost", "*", "*.test", "*.a.test", "*.b.test"]

    def entries(count):
        return [pattern + chance.choice(["", "", f":{ports[0]}"])
                for pattern in chance.sample(patterns, count)]
    model = Model(entries(5), entries(seed % 3),
                  {name: chance.choice([PUBLIC, *ADDRESSES]) for name in NAMES})
    dns.answers = lambda name: [model.zone[name]]
    targets = [(host, port) for port in ports for host in NAMES + ADDRESSES]
    launcher = box.launcher(network(allowedDomains=model.allowed, deniedDomains=model.denied),
                            ["--proxy"])
    result = box.bare(*net.prefix, *launcher, PYTHON, "-ISBc", BOTH_WAYS,
                      *(f"{host}:{port}" for host, port in targets)).ok()
    assert dict(zip(targets, json.loads(result.stdout))) == {
        target: [bool(model.reaches(*target))] * 2 for target in targets}, vars(model)
    for server in servers:
        assert set(server.accepted) == {model.reaches(host, server.port)
                                        for host in NAMES + ADDRESSES} - {None}
    assert set(dns.asked) == {name for name, port in targets
                              if name in NAMES and model.allows(name, port)}


RACE = PRELUDE + """
import ctypes, struct, threading
libc = ctypes.CDLL(None)
sys.setswitchinterval(1e-5)
def packed(host, port):
    return struct.pack("H", socket.AF_INET) + struct.pack("!H4s8x", port, socket.inet_aton(host))
def keep(action):
    def forever():
        while True:
            action()
    threading.Thread(target=forever, daemon=True).start()
def flipping(*addresses):
    shared = ctypes.create_string_buffer(addresses[0], 16)
    keep(lambda: [ctypes.memmove(shared, address, 16) for address in addresses])
    return shared
"""


def test_an_address_swapped_during_a_connect_reaches_nothing(box, dns, net, serve):  # noqa: F811
    allowed, other = serve(address=PUBLIC), serve(address="0.0.0.0")
    code = RACE + f"""
stand_in = socket.gethostbyname("a.test")
address = flipping(packed(stand_in, {allowed.port}), packed(stand_in, {other.port}),
                   packed("{PUBLIC}", {other.port}), packed("127.0.0.1", {other.port}))
seen, tries = set(), 0
while len(seen) < 2 or tries < 200:
    with socket.socket() as peer:
        seen.add(libc.connect(peer.fileno(), address, 16))
    tries += 1
os._exit(0)
"""
    launcher = box.launcher(network(allowedDomains=[f"a.test:{allowed.port}"]), ["--proxy"])
    box.bare(*net.prefix, *launcher, PYTHON, "-ISBc", code).ok()
    assert allowed.accepted and other.accepted == []


@pytest.mark.parametrize("docker", [False, True], ids=["host", "container"])
@pytest.mark.parametrize("abi", [None, 4])
def test_no_datagram_leaves(make_box, dns, net, cleanup, abi, docker):  # noqa: F811
    """Not plainly, not from a lookup's socket, and not by swapping the address or the socket."""
    box, catcher = make_box(abi=abi, docker=docker), cleanup(net.socket(socket.SOCK_DGRAM))
    catcher.bind(("0.0.0.0", 0))
    port = catcher.getsockname()[1]
    code = RACE + f"""
query = b"\\0\\1\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\6secret\\4test\\0\\0\\1\\0\\1"
places = [("{PUBLIC}", {port}), ("127.0.0.1", {port})]
def udp():
    return socket.socket(type=socket.SOCK_DGRAM)
def attempt(action):
    try:
        action()
    except OSError:
        pass
lookup, plain, slot = udp(), udp(), udp()
lookup.sendto(query, ("127.0.0.1", 53))
assert lookup.recv(512)[-4:-2] == bytes([198, 18])
address = flipping(packed("127.0.0.1", 53), *(packed(*place) for place in places))
keep(lambda: [os.dup2(each.fileno(), slot.fileno()) for each in (lookup, plain)])
keep(lambda: lookup.recv(512))
for place in places * 100:
    with udp() as fresh:
        libc.sendto(fresh.fileno(), query, len(query), 0, address, 16)
    with udp() as fresh:
        libc.connect(fresh.fileno(), address, 16)
        attempt(lambda: fresh.send(query))
    attempt(lambda: slot.sendto(query, place))
    attempt(lambda: slot.sendmsg([query], [], 0, place))
os._exit(0)
"""
    launcher = box.launcher({}, ["--proxy", "--traps", "none"])
    box.bare(*net.prefix, *launcher, PYTHON, "-ISBc", code).ok()
    with pytest.raises(BlockingIOError):
        catcher.recv(1, socket.MSG_DONTWAIT)
    assert dns.asked == []


def test_open_loopback_does_not_open_the_machines_resolver(box, dns, net):  # noqa: F811
    launcher = box.launcher(network(allowLocalBinding=True), ["--proxy"])
    result = box.bare(*net.prefix, *launcher, "getent", "ahostsv4", "secret.test").ok()
    assert result.stdout.startswith("198.18.") and dns.asked == []
