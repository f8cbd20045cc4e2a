"""What would take a UDP socket for loopback onto another interface."""

import select
import socket
import struct
import subprocess

import pytest

from behaviour.listeners import skip_unless_it_can_connect
from evidence.caller import DATA_ADDRESS, Caller, Struct
from evidence.host import Host
from evidence.network import ELSEWHERE, address_of, namespace  # noqa: F401
from evidence.test_races import race
from harness import ORDINARY, W, need, network, wait_until

IP_PKTINFO, ETH_P_ALL, ETH_P_IP, ETH_P_ARP = 8, 3, 0x800, 0x806
PR_SET_DUMPABLE, PROT_WRITE, PRIVATE_ANONYMOUS = 4, 2, 0x22
LOCAL = network(allowLocalBinding=True)
pytestmark = pytest.mark.usefixtures("namespace")


@pytest.fixture
def tap(namespace):  # noqa: F811
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ETH_P_ALL)) as made:
        yield made


def control(level, kind, data):
    return struct.pack("Qii", 16 + len(data), level, kind) + data + bytes(-len(data) % 8)


def source_route():
    return control(0, socket.IP_RETOPTS, bytes([1, 131, 7, 4]) + socket.inet_aton(ELSEWHERE))


def other_interface():
    """Both ends of the link are in the test's namespace."""
    for command in ("add near type veth peer name far", "set near up", "set far up"):
        if subprocess.run([need("ip", "/usr/sbin:/usr/bin"), "link", *command.split()]).returncode:
            pytest.skip("no veth pair can be made")
    return control(0, IP_PKTINFO, struct.pack("i4s4x", socket.if_nametoindex("near"),
                                              socket.inet_aton(ELSEWHERE)))


def strayed(tap):
    """Whether the tap has seen an ARP request, or an IPv4 packet that is not for loopback."""
    seen = iter(lambda: select.select([tap], [], [], 0)[0] and tap.recvfrom(256), [])
    return any([source[1] == ETH_P_ARP or (source[1] == ETH_P_IP and packet[16] != 127)
                for packet, source in seen])


def header(data, name=(0, 0)):
    return ("QIQQQQi4x", *name, Struct("QQ", b"hello", 5), 1, data, len(data), 0)


def addressed(caller, fd, address, data):
    return caller("sendmsg", fd, Struct(*header(data, (address, 16))), 0)


def connected(caller, fd, address, data):
    caller("connect", fd, address, 16)
    return caller("sendmsg", fd, Struct(*header(data)), 0)


def not_dumpable(caller, fd, address, data):
    caller("connect", fd, address, 16)
    caller.ok("prctl", PR_SET_DUMPABLE, 0)
    return caller("sendmsg", fd, Struct(*header(data)), 0)


def in_a_batch(caller, fd, address, data):
    caller("connect", fd, address, 16)
    caller.ok("prctl", PR_SET_DUMPABLE, 0)
    layout, *fields = header(data)
    return caller("sendmmsg", fd, Struct(layout + "Q", *fields, 0), 1, 0)


def from_a_write_only_page(caller, fd, address, data):
    """The kernel can read such a page for the caller, and no other process can."""
    caller("connect", fd, address, 16)
    page = caller.ok("mmap", 0, 4096, PROT_WRITE, PRIVATE_ANONYMOUS, -1, 0)
    content = (struct.pack("QIQQQQi4x", 0, 0, page + 56, 1, page + 72, len(data), 0)
               + struct.pack("QQ", DATA_ADDRESS, 5) + data)
    caller.ok("pipe2", bytes(8), 0)
    reader, writer = struct.unpack("2i", caller.data)
    caller.ok("write", writer, content, len(content))
    caller.ok("read", reader, page, len(content))
    return caller("sendmsg", fd, page, 0)


def check_stays(box, confined, tap, data, send):
    def attempt(caller, host):
        fd = caller("socket", socket.AF_INET, socket.SOCK_DGRAM, 0)
        return send(caller, fd, address_of(host, 9), data)

    assert attempt(confined, "127.0.0.2") < 0
    assert not strayed(tap)
    assert attempt(Caller(box), "127.0.0.3") > 0
    wait_until(lambda: strayed(tap), "the unconfined datagram")


@pytest.mark.parametrize("send", [addressed, connected, not_dumpable, in_a_batch,
                                  from_a_write_only_page])
def test_an_ordinary_user_cannot_choose_the_interface(make_box, tap, send):
    box = make_box(user=ORDINARY)
    check_stays(box, Caller(box, LOCAL), tap, other_interface(), send)


@pytest.mark.parametrize("send", [addressed, connected, from_a_write_only_page])
@pytest.mark.parametrize("detour", [source_route, other_interface])
def test_root_takes_no_datagram_off_loopback(box, tap, detour, send):
    check_stays(box, Caller(box, LOCAL), tap, detour(), send)


def test_an_approved_peer_opens_no_detour(box, tap):
    host = Host("allow")
    with host.socket:
        check_stays(box, host.launch(box, W), tap, other_interface(), from_a_write_only_page)


@pytest.mark.parametrize("option, value", [
    (socket.IPV6_PKTINFO, bytes(16) + struct.pack("I", 1)),
    (76, struct.pack("!I", 1)),
    (32, address_of("::1", 0)[8:24] + struct.pack("IBBHHHI", 0, 0, 1, 1, 0, 0, 0)),
], ids=["packet info", "unicast interface", "flow label"])
def test_no_option_picks_the_way_for_ipv6(box, option, value):
    def sets(policy):
        caller = Caller(box, policy)
        fd = caller("socket", socket.AF_INET6, socket.SOCK_DGRAM, 0)
        return caller("setsockopt", fd, socket.IPPROTO_IPV6, option, value, len(value)) == 0

    assert sets(None) and sets(network(allowNetwork=True))
    assert not sets(LOCAL)


def unaddressed(caller):
    fd = caller("socket", socket.AF_INET, socket.SOCK_DGRAM, 0)
    caller("sendmsg", fd, Struct(*header(control(0, socket.IP_TTL, struct.pack("i", 3)))), 0)
    return fd


def unaddressed_in_a_batch(caller):
    fd = caller("socket", socket.AF_INET, socket.SOCK_DGRAM, 0)
    layout, *fields = header(b"")
    caller("sendmmsg", fd, Struct(layout + "Q", *fields, 0), 1, 0)
    return fd


def to_ipv4_from_ipv6_only(caller):
    fd = caller("socket", socket.AF_INET6, socket.SOCK_DGRAM, 0)
    caller("setsockopt", fd, socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, struct.pack("i", 1), 4)
    caller("connect", fd, address_of("::ffff:127.0.0.1", 9), 28)
    return fd


@pytest.mark.parametrize("policy", [W, LOCAL], ids=["closed", "local"])
@pytest.mark.parametrize("fail", [unaddressed, unaddressed_in_a_batch, to_ipv4_from_ipv6_only])
def test_a_call_that_fails_leaves_no_port_open_to_the_network(box, fail, policy):
    def has_port(caller):
        caller("getsockname", fail(caller), bytes(32), struct.pack("i", 32))
        return any(caller.data[2:4])

    assert has_port(Caller(box))
    assert not has_port(Caller(box, policy))


SENDER = """import ctypes, os, socket, struct, sys, threading
near, far = socket.socketpair(type=socket.SOCK_SEQPACKET)
far.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
if sys.argv[1] == "a thread":
    threading.Thread(target=threading.Event().wait, daemon=True).start()
clone, files, child_signal = {"x86_64": 56, "aarch64": 220}[os.uname().machine], 0x400, 17
if sys.argv[1] == "a process" and not ctypes.PyDLL(None).syscall(
        clone, ctypes.c_long(files | child_signal), None, None, None, None):
    os._exit(0)
near.sendmsg([b"."])
print(struct.unpack("3i", far.recvmsg(1, 64)[1][0][2])[0] == os.getpid())"""


@pytest.mark.parametrize("sharer", ["nobody", "a thread", "a process"])
def test_only_a_caller_with_descriptors_of_its_own_sends_for_itself(user_box, sharer):
    if not user_box.machine.copies_descriptors:
        pytest.skip("without pidfd_getfd every caller does")
    assert user_box.python(LOCAL, SENDER, sharer).ok().stdout == f"{sharer == 'nobody'}\n"


@pytest.mark.parametrize("swap", ["control", "sender"])
def test_no_swap_takes_one_off_loopback(box, tap, swap):
    skip_unless_it_can_connect(box, "datagram")
    box.path("control").write_bytes(other_interface())
    race(box, box.launcher(LOCAL), swap, "send")
    assert not strayed(tap)
    wait_until(lambda: race(box, [], swap, "send") or strayed(tap), "the unconfined datagram")
