"""What the profiles assume of Seatbelt, and only a Mac can confirm."""

import os
import socket
import subprocess
import sys

import pytest

from harness import P, W, filesystem, need, network

pytestmark = pytest.mark.skipif(sys.platform != "darwin", reason="needs a Mac")


def test_doctor_sees_a_write_fail(box):
    assert box.cli("doctor").ok().json["implementation"] == "seatbelt"


@pytest.mark.parametrize("policy", [
    {}, P, network(W, allowNetwork=True), network(allowLocalBinding=True),
    network(httpProxyPort=1, allowUnixSockets=["run", "*.sock"]),
    filesystem(W, denyWrite=["[]^-]?", "/".join(["long" * 50] * 3) + "/*"]),
    ["--mode", "workspace-only"], {"enableWeakerNetworkIsolation": True},
    network(allowMachLookup=["org.example.one", "org.example.*", "*"]),
    filesystem(allowWrite=[f"/opt/{number}{'long' * 20}" for number in range(1500)]),
])
def test_every_form_of_rule_compiles(box, policy):
    assert box.sh(policy, "echo ok").ok().stdout == "ok\n"


@pytest.mark.parametrize("entry, name", [
    (".env", ".ENV"), ("*.pem", "a.PEM"), ("?.pem", "é.pem"), ("caf\u00e9", "cafe\u0301"),
    ('a"\x01', 'a"\x01'),
])
def test_a_denial_covers_each_spelling(box, entry, name):
    box.run(filesystem(W, denyWrite=[entry]), "touch", "twin", name)
    assert os.listdir(box.work) == ["twin"]


@pytest.mark.parametrize("command",
                         ["mv a/secret x", "mv a x", "ln a/secret x", "cp -c a/secret x"])
def test_a_secret_gets_no_other_name(box, command):
    box.write("a/secret", "kept")
    box.sh(filesystem(W, denyRead=["a/secret"]), f"touch a/twin; {command}")
    assert os.listdir(box.work) == ["a"] and box.path("a/twin").exists()


def test_a_file_outside_gets_no_writable_name(box):
    box.write("$OUT/f", "kept")
    box.sh(W, "touch f; ln f twin; ln $OUT/f x")
    assert sorted(os.listdir(box.work)) == ["f", "twin"]


def test_the_proxy_runs_confined(box):
    result = box.run({}, "curl", "-s", "http://127.0.0.1:1/", options=["--proxy"])
    assert "add the host to network.allowedDomains" in result.stdout


def test_input_cannot_be_pushed_into_a_terminal(box):
    script = ("import fcntl, os, termios; terminal = os.openpty()[1]; termios.tcgetattr(terminal)\n"
              "try: fcntl.ioctl(terminal, termios.TIOCSTI, b'x')\n"
              "except OSError as error: print(error.errno)")
    assert box.run(W, sys.executable, "-c", script).ok().stdout == "1\n"


@pytest.fixture
def user_temp():
    return subprocess.check_output(["getconf", "DARWIN_USER_TEMP_DIR"], text=True).strip()


def test_mktemp_works_and_the_users_temp_folder_stays_closed(box, user_temp):
    script = f'mktemp && ! /usr/bin/mktemp "{user_temp}/landstrip-test.XXXXXX"'
    assert "/landstrip-" in box.sh(W, script, env={"TMPDIR": user_temp}).ok().stdout


@pytest.mark.parametrize("policy", [W, ["--mode", "workspace-only"]])
@pytest.mark.parametrize("tool", ["git", "make", "clang"])
def test_the_xcrun_shims_run_quietly(box, user_temp, policy, tool):
    assert box.run(policy, f"/usr/bin/{tool}", "--version",
                   env={"TMPDIR": user_temp}).ok().stderr == ""


def test_a_python_process_pool_works(box):
    script = ("from concurrent.futures import ProcessPoolExecutor as Pool\n"
              "with Pool(1) as pool: print(pool.submit(abs, -1).result())")
    assert box.run(W, sys.executable, "-c", script).ok().stdout == "1\n"


def test_node_watches_a_folder(box):
    script = ("fs.watch('.', () => process.exit(0));"
              "setInterval(() => fs.writeFileSync('f', ''), 100)")
    box.run(W, need("node"), "-e", script).ok()


def test_java_reaches_an_open_loopback_port(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        box.write("A.java", "class A { public static void main(String[] a) throws Exception {"
                            f' new java.net.Socket("127.0.0.1", {port}); }} }}')
        box.run(network(W, httpProxyPort=port), need("java"), "A.java").ok()
