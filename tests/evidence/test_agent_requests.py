"""network.sshAgent against a model: which of many random requests reach the agent."""

import random
import socket
import struct
import threading

from harness import network

LIST_KEYS, SIGN, EXTENSION, LOGIN = 11, 13, 27, 50
CLIENT = """import os, socket, sys
with socket.socket(socket.AF_UNIX) as agent:
    agent.connect(os.environ["SSH_AUTH_SOCK"])
    for line in sys.stdin:
        agent.sendall(bytes.fromhex(line))
        print(agent.recv(5, socket.MSG_WAITALL)[4])"""


def string(data):
    return struct.pack("!I", len(data)) + data


def draw_request(draw):
    """A request, and whether the manual lets it pass."""
    def near(text):
        return draw.choice([text, text, text[:-1], text + b"x", text + b"\0", text.upper(), b""])

    kind = draw.choice([draw.randrange(256), LIST_KEYS, SIGN, SIGN, SIGN, EXTENSION])
    name, magic, purpose = near(b"session-bind@openssh.com"), near(b"SSHSIG"), near(b"git")
    number, service = draw.choice([LOGIN, LOGIN, 101]), near(b"ssh-connection")
    if kind != SIGN:
        return bytes([kind]) + string(name), kind == LIST_KEYS or (
            kind == EXTENSION and name == b"session-bind@openssh.com")
    data, passes = draw.choice([
        (magic + string(purpose), (magic, purpose) == (b"SSHSIG", b"git")),
        (string(draw.randbytes(32)) + bytes([number]) + string(b"me") + string(service),
         (number, service) == (LOGIN, b"ssh-connection"))])
    whole = draw.random() < 0.9
    return bytes([kind]) + string(b"key") + string(data)[:None if whole else -1], passes and whole


def test_only_logins_and_signatures_for_git_reach_the_agent(user_box):
    draw, seen = random.Random(1), []
    cases = [draw_request(draw) for _ in range(2000)]

    def serve(listener):
        with listener.accept()[0] as peer:
            while length := peer.recv(4, socket.MSG_WAITALL):
                seen.append(peer.recv(int.from_bytes(length, "big"), socket.MSG_WAITALL))
                peer.sendall(string(b"\6"))

    path = user_box.out / "agent"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        path.chmod(0o777)
        listener.listen()
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        result = user_box.python(network(sshAgent=True), CLIENT, options=["--proxy"],
                                 env={"SSH_AUTH_SOCK": path},
                                 input="".join(string(case).hex() + "\n" for case, _ in cases))
    assert result.ok().stdout.split() == ["6" if passes else "5" for _, passes in cases]
    assert seen == [case for case, passes in cases if passes] and 400 < len(seen) < 1600
