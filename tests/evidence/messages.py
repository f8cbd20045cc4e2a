"""Prints what one use of sendmsg gives. test_messages.py runs it bare and confined."""

import ctypes
import errno
import os
import signal
import socket
import struct
import sys
import threading
import time
import zlib

CHUNK = bytes(range(251)) * 3000


def tried(call, *arguments):
    try:
        return call(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]


def tcp_pair():
    with socket.create_server(("127.0.0.1", 0)) as server:
        near = socket.create_connection(server.getsockname())
        near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16384)
        return near, server.accept()[0]


def fill(near):
    filled = 0
    while (count := tried(near.send, CHUNK, socket.MSG_DONTWAIT)) != "EAGAIN":
        filled += count
    return filled


def while_read_slowly(near, far, send):
    """What send() gives, the bytes that arrive, and how many descriptors come with them."""
    chunks, fds = [], []

    def read():
        time.sleep(0.05)
        while (got := socket.recv_fds(far, 1 << 16, 64))[0]:
            chunks.append(got[0])
            fds.extend(got[1])

    reader = threading.Thread(target=read)
    reader.start()
    result = send()
    near.close()
    reader.join()
    return result, b"".join(chunks), len(fds)


def parts_arrive_whole(pair=socket.socketpair):
    near, far = pair()
    sent, data, _ = while_read_slowly(near, far, lambda: near.sendmsg([b"a", b"", CHUNK, b"z"]))
    return sent, zlib.crc32(data)


def parts_arrive_whole_by_tcp():
    return parts_arrive_whole(tcp_pair)


def a_long_message_can_be_sent_in_turns():
    def send_all(rest):
        while rest:
            rest = rest[near.sendmsg([rest[:10], rest[10:]]):]

    near, far = socket.socketpair()
    return zlib.crc32(while_read_slowly(near, far, lambda: send_all(CHUNK * 4))[1])


def descriptors_arrive_once():
    near, far = socket.socketpair()
    sent, _, fds = while_read_slowly(near, far, lambda: socket.send_fds(near, [CHUNK], [1] * 20))
    return sent, fds


def every_byte_shows_its_sender():
    def read():
        while (got := far.recvmsg(1 << 16, 64))[0]:
            senders.add(struct.unpack("4xII", got[1][0][2]))

    near, far = socket.socketpair()
    far.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    senders, reader = set(), threading.Timer(0.05, read)
    reader.start()
    near.sendmsg([CHUNK])
    near.close()
    reader.join()
    return senders


def descriptors_wait_for_room():
    near, far = socket.socketpair()
    fill(near)
    sent, _, fds = while_read_slowly(near, far, lambda: socket.send_fds(near, [b"x"], [1] * 20))
    return sent, fds


def a_passed_descriptor_is_not_kept():
    near, far = socket.socketpair(type=socket.SOCK_SEQPACKET)
    reader, writer = os.pipe2(os.O_NONBLOCK)
    socket.send_fds(near, [b"x"], [writer])
    os.close(writer)
    received = socket.recv_fds(far, 1, 1)[1][0]
    os.write(received, b"through")
    os.close(received)
    return os.read(reader, 64), tried(os.read, reader, 64)


def a_full_socket_does_not_wait_unless_asked():
    near, far = socket.socketpair()
    first = near.sendmsg([CHUNK], [], socket.MSG_DONTWAIT)
    near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 0, 30_000))
    timed = tried(near.sendmsg, [b"x"])
    near.setblocking(False)
    return first, timed, tried(near.sendmsg, [b"x"])


def a_signal_ends_the_wait_with_the_count():
    near, far = socket.socketpair()
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
    sent = near.sendmsg([CHUNK])
    signal.setitimer(signal.ITIMER_REAL, 0)
    near.close()
    return sent < len(CHUNK), far.makefile("rb").read() == CHUNK[:sent]


def a_closed_peer_raises_sigpipe():
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
    seen = []
    for kind in socket.SOCK_STREAM, socket.SOCK_SEQPACKET:
        for flags in 0, socket.MSG_NOSIGNAL:
            near = socket.socketpair(type=kind)[0]
            seen += tried(near.sendmsg, [b"x"], [], flags), bool(
                signal.sigtimedwait([signal.SIGPIPE], 0))
    return seen


def mistakes_give_their_errors():
    near, far = socket.socketpair()
    packets = socket.socketpair(type=socket.SOCK_SEQPACKET)
    return (tried(socket.send_fds, near, [b"x"], [999]),
            tried(socket.send_fds, near, [b"x"], [1] * 254),
            tried(near.sendmsg, [b"x"] * 1025), tried(near.sendmsg, []),
            tried(near.sendmsg, [b"x"], [], 0, "elsewhere"),
            tried(packets[0].sendmsg, [CHUNK * 20]),
            tried(socket.socket().sendmsg, [b"x"], [], 0, ("127.0.0.1", 9)))


def netlink_answers():
    get_link, request_and_dump = 18, 0x301
    route = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
    request = struct.pack("IHHII16x", 32, get_link, request_and_dump, 7, 0)
    sent = route.sendmsg([request], [], 0, (0, 0))
    return sent, struct.unpack_from("4xH2xI", route.recv(1 << 16))


def datagrams_are_answered():
    seen = []
    for family, host in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
        for bound in host, "":
            server, client = (socket.socket(family, socket.SOCK_DGRAM) for _ in range(2))
            server.bind((bound, 0))
            client.sendmsg([b"pi", b"ng"], [], 0, (host, server.getsockname()[1]))
            question, source = server.recvfrom(64)
            server.sendto(b"pong", source)
            answer, origin = client.recvfrom(64)
            seen += question, answer, origin[1] == server.getsockname()[1]
    return seen


def a_batch_leaves_no_hole():
    def send_all(pieces):
        while pieces:
            buffers = [ctypes.create_string_buffer(struct.pack(
                "QQ", ctypes.cast(piece, ctypes.c_void_p).value, len(piece))) for piece in pieces]
            batch = ctypes.create_string_buffer(b"".join(
                struct.pack("16xQQ32x", ctypes.addressof(part), 1) for part in buffers))
            count = ctypes.CDLL(None).sendmmsg(near.fileno(), batch, len(pieces), 0)
            assert count > 0
            last = struct.unpack_from("I", batch, 64 * count - 8)[0]
            pieces = list(filter(None, [pieces[count - 1][last:], *pieces[count:]]))

    near, far = socket.socketpair()
    return zlib.crc32(while_read_slowly(near, far, lambda: send_all([b"a", CHUNK, b"b", CHUNK]))[1])


USES = [parts_arrive_whole, parts_arrive_whole_by_tcp, a_long_message_can_be_sent_in_turns,
        descriptors_arrive_once, descriptors_wait_for_room, a_passed_descriptor_is_not_kept,
        a_full_socket_does_not_wait_unless_asked, a_signal_ends_the_wait_with_the_count,
        a_closed_peer_raises_sigpipe, mistakes_give_their_errors, netlink_answers,
        a_batch_leaves_no_hole, every_byte_shows_its_sender, datagrams_are_answered]

if __name__ == "__main__":
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    print(globals()[sys.argv[1]]())
