"""Unix sockets. Every one here is a mock that the test makes, launchers included."""

import pytest

from behaviour.listeners import assert_closed, assert_open, skip_unless_it_can_connect
from harness import CURRENT, P, W, network

ALL = network(allowAllUnixSockets=True)
CALLS = [("stream", "connect"), ("datagram", "connect"), ("datagram", "sendto")]


@pytest.mark.parametrize("kind, verb", CALLS)
def test_only_listed_sockets_are_open(every_box, listen, kind, verb):
    box = every_box
    if verb == "connect":
        skip_unless_it_can_connect(box, kind, box.out)
    named = listen(kind, box.out / "named")
    beneath = listen(kind, box.mkdir("$OUT/folder/deep") / "s")
    other = listen(kind, box.out / "named2")
    policy = network(W, allowUnixSockets=["$OUT/named", "$OUT/folder"])
    assert_open(box, policy, named, verb)
    assert_open(box, policy, beneath, verb)
    assert_closed(box, policy, other, verb)


def test_a_socket_in_a_write_root_is_still_closed(every_box, listen):
    server = listen("stream", every_box.work / "s")
    trap = assert_closed(every_box, W, server, address="./s").trap
    assert (trap["kind"], trap["operation"]) == ("network", "connect")
    assert trap["target"] == server.address
    assert_open(every_box, network(W, allowUnixSockets=["."]), server, address="./s")


def test_a_socket_is_judged_where_it_really_is(every_box, listen):
    box = every_box
    inside, outside = listen("stream", box.work / "s"), listen("stream", box.out / "s")
    (box.work / "out").symlink_to(outside.address)
    (box.out / "in").symlink_to(inside.address)
    policy = network(W, allowUnixSockets=["."])
    assert_closed(box, policy, outside, address="./out")
    assert_open(box, policy, inside, address=box.out / "in")


@pytest.mark.parametrize("key", ["allowAllUnixSockets", "allowNetwork"])
def test_switches_that_open_every_socket(every_box, listen, key):
    for kind, verb in CALLS:
        assert_open(every_box, network(**{key: True}), listen(kind, every_box.out / (kind + verb)),
                    verb)


def test_unix_and_ip_switches_do_not_open_each_other(every_box, listen):
    assert_closed(every_box, ALL, listen("stream", "127.0.0.1"))
    assert_closed(every_box, network(allowLocalBinding=True), listen("stream", every_box.out / "s"))


def test_an_abstract_socket_is_closed_by_default(every_box, listen):
    server = listen("stream", f"@{every_box.root}")
    assert_closed(every_box, W, server)
    assert_closed(every_box, network(W, allowUnixSockets=["."]), server)
    assert_open(every_box, ALL, server)


@pytest.mark.parametrize("base", [W, P], ids=["W", "P"])
def test_binding(every_box, base):
    box = every_box
    box.mkdir("run")
    policy = network(base, allowUnixSockets=["run"])
    result = box.sh(policy, "umask 077; probe serve stream run/s")
    assert result.ok().stdout == "hello\n"
    made = (box.work / "run/s").stat()
    assert (made.st_mode & 0o777, made.st_uid) == (0o700, box.user.uid)
    trap = box.run(policy, "probe", "serve", "stream", "./s").trap
    assert (trap["operation"], trap["target"]) == ("bind", str(box.work / "s"))
    assert not (box.work / "s").exists()


def test_binding_makes_no_file_that_deny_write_forbids(every_box):
    policy = network(P, allowAllUnixSockets=True)
    assert every_box.run(policy, "probe", "serve", "stream", "./.env").status == 1
    assert not (every_box.work / ".env").exists()
    every_box.run(policy, "probe", "serve", "stream", "./s").ok()


@pytest.mark.parametrize("variable, value, name", [
    ("DBUS_SESSION_BUS_ADDRESS", "unix:path=$OUT/session,guid=0123", "session"),
    ("DOCKER_HOST", "unix://$OUT/engine", "engine"),
    ("XDG_RUNTIME_DIR", "$OUT", "bus"),
    ("XDG_RUNTIME_DIR", "$OUT", "systemd/private"),
    ("XDG_RUNTIME_DIR", "$OUT", "podman/podman.sock"),
    ("XDG_RUNTIME_DIR", "$OUT", "docker.sock"),
])
def test_a_launcher_stays_closed_unless_named_exactly(every_box, listen, variable, value, name):
    box = every_box
    box.env[variable] = box.expand(value)
    box.mkdir((box.out / name).parent)
    launcher = listen("stream", box.out / name)
    for policy in (ALL, network(allowNetwork=True), network(allowUnixSockets=["$OUT"])):
        assert_closed(box, policy, launcher)
    assert_open(box, network(allowUnixSockets=[launcher.address]), launcher)
    assert_open(box, ALL, listen("stream", box.out / "harmless"))


@pytest.mark.skipif(not CURRENT.is_root, reason="only root can give the test a /run of its own")
@pytest.mark.parametrize("name", ["docker.sock", "dbus/system_bus_socket", "systemd/private",
                                  "containerd/containerd.sock", "podman/podman.sock"])
def test_the_system_launchers_stay_closed(way_box, listen, name):
    box = way_box
    if box.bare("unshare", "-m", "true").status != 0:
        pytest.skip("cannot make a mount namespace")
    box.mkdir((box.out / name).parent)
    mock = listen("stream", box.out / name)

    def connect(policy):
        """Sees the mock's folder as /run, so the machine's own sockets are out of reach."""
        cover = ["unshare", "-m", "sh", "-ec", 'mount -n --bind "$OUT" /run; exec "$@"', "sh"]
        return box.bare(*cover, *box.launcher(policy), "probe", "connect", "stream", f"/run/{name}")

    closed = connect(network(allowNetwork=True))
    assert "connect: " in closed.stderr and not mock.reached()
    assert box.backend == "mounts" or closed.trap["target"] == f"/run/{name}"
    connect(network(allowUnixSockets=[f"/run/{name}"])).ok()
    assert mock.greeting() == b"hello"
