"""The macOS loader's own steps, run on Linux with a stand-in for Seatbelt that confines nothing."""

import os
import re
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from harness import PYTHON, P, W, filesystem, need, network, parse_traps, wait_until
from macos.test_agreement import quoted

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a Mac has the real thing")


class Mac:
    def __init__(self, box):
        self.box, self.log = box, box.root / "profile"
        box.env["FAKE_SEATBELT_LOG"] = self.log
        self.program = box.root / "landstrip"
        os.link(box.programs["tests/macos/landstrip-fake-macos"], self.program)

    def cli(self, *arguments, **how):
        return self.box.bare(self.program, *arguments, **how)

    def source(self, policy):
        return ["-p", self.box.write(self.box.root / "policy.json", policy)]

    def run(self, policy, *argv, options=(), **how):
        return self.cli("run", *self.source(policy), *options, "--", *argv, **how)

    def refuses(self, policy, code, **how):
        result = self.run(policy, "touch", "ran", **how)
        assert (result.status, result.trap["code"]) == (1, code)
        assert not self.box.path("ran").exists()
        return result.trap


@pytest.fixture
def mac(box):
    return Mac(box)


def test_the_profile_that_resolve_shows_is_applied_before_the_program_starts(box, mac):
    policy = filesystem(P, privateTemp=False)
    seen = mac.run(policy, "/bin/cat", mac.log).ok().stdout
    assert seen == mac.cli("policy", "resolve", *mac.source(policy), "--tool", "/bin/cat",
                           "--emit", "sbpl").ok().stdout
    assert f'; CWD = "{box.work}"' in seen


def test_the_program_takes_the_loaders_place(mac):
    result = mac.run({}, "sh", "-c", "echo $PPID; exit 7")
    assert (result.status, result.stdout) == (7, f"{os.getpid()}\n")


def test_a_refused_profile_stops_the_launch_and_reaches_the_trap_descriptor(box, mac):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        trap = mac.refuses(W, "SANDBOX_SETUP_FAILED", env={"FAKE_SEATBELT_ERROR": "no entry"},
                           options=["--trap-fd", theirs.fileno()], pass_fds=[theirs.fileno()])
        assert parse_traps(ours.recv(4096).decode()) == [trap]
    assert trap["mechanism"] == "seatbelt" and "no entry" in trap["message"]
    wait_until(lambda: not os.listdir(box.tmp), "the temp folder to go")


def test_a_failed_exec_reaches_the_trap_descriptor(box, mac):
    program = box.write("broken", "#!/no/such/interpreter\n", 0o755)
    with open(box.out / "traps", "w") as traps:
        mac.run({}, program, options=["--trap-fd", traps.fileno()], pass_fds=[traps.fileno()])
    assert [trap["errno"] for trap in parse_traps(box.read("$OUT/traps"))] == ["ENOENT"]


def test_only_inherited_descriptors_stay_open(mac):
    with open(os.devnull) as kept, open(os.devnull) as stray, open(os.devnull, "w") as traps:
        fds = [file.fileno() for file in (kept, stray, traps)]
        script = "for fd; do test -e /dev/fd/$fd; echo $?; done"
        result = mac.run({}, "sh", "-c", script, "sh", *fds, pass_fds=fds,
                         options=["--inherit", fds[0], "--trap-fd", fds[2]])
    assert result.stdout.split() == ["0", "1", "1"]


def test_the_private_temp_folder_is_granted_and_removed_by_no_child(box, mac):
    code = "import os; temp = os.environ['TMPDIR']; print(temp); os.mkdir(temp + '/d'); os.wait()"
    result = mac.run(W, PYTHON, "-ISc", code)
    temp = result.stdout.strip()
    assert temp.startswith(f"{box.tmp}/") and "ChildProcessError" in result.stderr
    assert f'; TEMP = "{temp}"' in mac.log.read_text()
    assert '(subpath (temp-path ""))' in mac.log.read_text()
    wait_until(lambda: not os.listdir(box.tmp), "the temp folder to go")


def test_environment_rules_apply(mac):
    policy = {"environment": {"deny": ["SECRET_*"], "set": {"ADDED": "1"}}}
    result = mac.run(policy, "sh", "-c", "echo $SECRET_A,$ADDED", env={"SECRET_A": "x"})
    assert result.stdout == ",1\n"


def test_an_attached_policy_joins_the_profile(box, mac):
    program = box.write("tool", "#!/bin/sh\n", 0o755)
    try:
        os.setxattr(program, "user.landstrip.policy", b'{"filesystem":{"denyRead":["/attached"]}}')
    except OSError:
        pytest.skip("the scratch filesystem has no user xattrs")
    mac.run({}, program).ok()
    assert '(subpath "/attached")' in mac.log.read_text()


def test_rules_name_real_paths(box, mac):
    box.path("~/link").symlink_to(box.mkdir("$OUT/real"))
    mac.run(filesystem(denyRead=["~/link/missing"]), "true").ok()
    assert f'(subpath "{box.out}/real/missing")' in mac.log.read_text()


def test_a_write_denial_behind_a_writable_symlink_is_refused(box, mac):
    box.path("link").symlink_to(box.mkdir("real"))
    trap = mac.refuses(filesystem(W, denyWrite=["link/f"]), "POLICY_DENY_WRITE_SYMLINK_ANCESTOR")
    assert f"name {box.work}/real/f instead" in trap["message"]
    mac.run(filesystem(allowWrite=["real"], denyWrite=["link/f"]), "true").ok()
    mac.run(filesystem(W, denyWrite=["link"]), "true").ok()
    for name in ("link", "real"):
        assert f'(subpath (cwd-path "/{name}"))' in mac.log.read_text()


def test_strict_refuses_a_gap_and_best_effort_names_it(mac):
    mac.refuses(P, "SANDBOX_SETUP_FAILED", options=["--enforcement", "strict"])
    mac.run(W, "true", options=["--enforcement", "strict"]).ok()
    assert mac.run(P, "true").ok().stderr == ""
    assert "renamed" in mac.run(P, "true", options=["--enforcement", "best-effort"]).ok().stderr


def test_the_proxys_port_is_the_only_one_in_the_profile(mac):
    result = mac.run({"network": {"httpProxyPort": 1}}, "sh", "-c", "echo ${HTTP_PROXY##*:}",
                     options=["--proxy"]).ok()
    rules = [line for line in mac.log.read_text().splitlines() if "network-" in line]
    assert rules == [f'(allow network-outbound (remote tcp "localhost:{result.stdout.strip()}"))']


def test_doctor_notices_that_nothing_is_confined(mac):
    result = mac.cli("doctor")
    assert (result.status, result.json["ok"]) == (1, False)
    assert result.json["implementation"] == "seatbelt" and "forbidden write" in result.json["error"]


@pytest.mark.parametrize("error, remedy", [
    ("pattern serialization length 70000 exceeds maximum (65535)", "too many paths"),
    ("Operation not permitted", "inside another sandbox"),
    ("unbound variable: x", "--emit sbpl"),
])
def test_a_refusal_is_blamed_on_its_cause(mac, error, remedy):
    trap = mac.refuses({}, "SANDBOX_SETUP_FAILED", env={"FAKE_SEATBELT_ERROR": error})
    assert remedy in trap["message"].split(error)[1]


def variables(mac, policy, **env):
    lines = mac.run(policy, "env", env=env).ok().stdout.splitlines()
    return dict(line.split("=", 1) for line in lines)


def test_apples_tools_are_sent_to_the_private_temp_folder(box, mac):
    seen = variables(mac, W, FAKE_USER_TEMP=box.tmp)
    assert f"{box.tmp}/{seen['DIRHELPER_USER_DIR_SUFFIX']}" == seen["TMPDIR"]
    assert seen["xcrun_db"] == seen["TMPDIR"] + "/xcrun_db"
    assert "DIRHELPER_USER_DIR_SUFFIX" not in variables(mac, W, FAKE_USER_TEMP=box.out)
    assert "xcrun_db" not in variables(mac, {}, FAKE_USER_TEMP=box.tmp)


def test_java_is_kept_to_ipv4_only_where_loopback_alone_is_open(mac):
    flag, name = "-Djava.net.preferIPv4Stack=true", "JAVA_TOOL_OPTIONS"
    assert variables(mac, network(httpProxyPort=1))[name] == flag
    assert variables(mac, network(allowLocalBinding=True), **{name: "-Da"})[name] == flag + " -Da"
    assert name not in {**variables(mac, {}), **variables(mac, network(allowNetwork=True))}


def test_sockets_are_open_in_the_private_temp_folder_alone(mac):
    profile = mac.run(W, "/bin/cat", mac.log).ok().stdout
    assert profile.count("unix-socket") == profile.count('socket (subpath (temp-path ""))') == 2
    assert "unix-socket" not in mac.run({}, "/bin/cat", mac.log).ok().stdout


def test_a_limit_is_a_gap_that_stops_the_launch(mac):
    policy = {**W, "limits": {"timeout": "1h"}}
    assert "limits.timeout" in mac.refuses(policy, "SANDBOX_SETUP_FAILED")["message"]
    assert "limits.timeout" in mac.run(policy, "true",
                                       options=["--enforcement", "best-effort"]).ok().stderr


def allows(mac, *questions):
    """Guile's answers for the profile that the last launch applied."""
    profile = mac.log.read_text()
    given = "".join(f'("{name}" . {quoted(value)})'
                    for name, value in re.findall(r'^; ([A-Z_]+) = "(.*)"$', profile, re.M))
    asked = "".join(f"({act} {kind} {quoted(str(subject))})" for act, kind, subject in questions)
    answers = subprocess.check_output(
        [need("guile"), "--no-auto-compile", Path(__file__).with_name("evaluate.scm")],
        input=f"({quoted(profile)} ({given}) ({asked}))", text=True)
    return [bit == "1" for bit in answers.strip()]


def socket_table(*ports):
    """What XNU's pcblist_n gives for sockets of these local and remote ports."""
    ends = struct.pack("=II16x", 24, 0x10)
    return ends + b"".join(
        struct.pack("=II8x", 104, 0x10) + struct.pack("!HH84x", remote, local)
        + struct.pack("=II8x", 28, 1) + struct.pack("!HH12x", 0, 9) for local, remote in ports
    ) + ends


@pytest.mark.heavy
def test_own_sockets_open_the_ports_that_are_free_at_launch(box, mac):
    box.path("$OUT/net.inet.tcp.pcblist_n").write_bytes(
        socket_table((5432, 0), (50000, 443), (6379, 0), (3128, 0)))
    box.path("$OUT/net.inet.udp.pcblist_n").write_bytes(socket_table((53, 0)))
    policy = network(allowOwnSockets=True, allowLocalPorts=[6379], httpProxyPort=3128)
    mac.run(policy, "true", env={"FAKE_SYSCTL": box.out, "FAKE_OWN_PORT": 9222}).ok()
    ports = [(kind, port) for kind in ("tcp", "udp")
             for port in (9, 53, 3128, 5432, 6379, 9222, 50000)]

    def closed(act):
        answers = allows(mac, *((act, kind, f"localhost:{port}") for kind, port in ports))
        return {port for port, allowed in zip(ports, answers) if not allowed}

    outside = {("tcp", 5432), ("tcp", 9222), ("udp", 53)}
    assert closed("network-outbound") == outside
    assert closed("network-bind") == outside | {("tcp", 3128), ("tcp", 6379)}


def test_no_launch_opens_loopback_without_knowing_what_listens(mac):
    trap = mac.refuses(network(allowOwnSockets=True), "SANDBOX_SETUP_FAILED",
                       env={"FAKE_OWN_PORT": 0})
    assert "ports in use" in trap["message"]
    mac.run(W, "true", env={"FAKE_OWN_PORT": 0}).ok()


@pytest.mark.heavy
def test_the_port_that_is_sent_a_key_cannot_be_bound(mac):
    key = {"variable": "KEY", "upstream": "http://127.0.0.1:9", "urlVariable": "URL"}
    mac.run(network(allowOwnSockets=True, credentials=[key]), "true", options=["--proxy"],
            env={"KEY": "0123456789abcdef"}).ok()
    assert allows(mac, *(("network-bind", "tcp", f"localhost:{port}") for port in (9, 10))) == [
        False, True]


@pytest.mark.heavy
@pytest.mark.parametrize("profile", ["dev", "claude-code"])
def test_what_the_everyday_profiles_open(box, mac, profile):
    box.mkdir("~/.claude")
    home = mac.cli("run", "--profile", profile, "--", "sh", "-c", "echo $HOME").ok().stdout.strip()
    expected = {
        ("mach-lookup", "NAME", "com.apple.SystemConfiguration.configd"): True,
        ("mach-lookup", "NAME", "com.apple.SecurityServer"): False,
        ("network-bind", "tcp", "localhost:3000"): True,
        ("network-outbound", "tcp", "other:443"): False,
        ("file-write-create", "FILE", f"{home}/.tool"): True,
        ("file-read-data", "FILE", f"{home}/.tool"): True,
        ("file-read-data", "FILE", box.home / "notes"): False,
        ("file-read-data", "FILE", box.home / "Library/Keychains/login.keychain-db"): False,
        ("file-write-create", "FILE", box.home / ".claude/.credentials.json"): profile != "dev",
    }
    assert dict(zip(expected, allows(mac, *expected))) == expected


@pytest.mark.heavy
def test_under_a_private_home_mktemp_is_served_and_other_runs_temp_folders_are_closed(box, mac):
    seen = variables(mac, {"extends": "dev"}, FAKE_USER_TEMP=box.tmp)
    assert f"{box.tmp}/{seen['DIRHELPER_USER_DIR_SUFFIX']}" == seen["TMPDIR"]
    assert seen["CFFIXED_USER_HOME"] == seen["HOME"]
    folders = [seen["TMPDIR"], box.tmp / "landstrip-aB3xYz", box.tmp / "landstrip-checkout"]
    assert allows(mac, *(("file-read-data", "FILE", f"{path}/f") for path in folders)) == [
        True, False, True]


@pytest.mark.heavy
def test_guarded_names_are_closed_in_the_folders_that_are_there_at_launch(box, mac):
    for name in ("sub/deep", "node_modules", "lifted", "root"):
        box.mkdir(name)
    mac.cli("run", "--profile", "dev", "--allow-write", "lifted/.vscode", "--allow-write", "root",
            "--", "true").ok()
    made = {"sub/.vscode": False, "sub/deep/.claude/settings.json": False, "sub/a.c": True,
            "root/.envrc": False, "lifted/.envrc": False, "lifted/.vscode/tasks.json": True,
            "new/.vscode": True, "node_modules/a/.vscode": True, "sub/venv/a/.idea": True,
            "sub/.husky/pre-commit": False, "sub/.husky/_/h": True}
    assert dict(zip(made, allows(mac, *(
        ("file-write-create", "FILE", box.work / name) for name in made)))) == made
    assert allows(mac, ("file-write-unlink", "FILE", box.work / "sub/.envrc")) == [True]


@pytest.mark.heavy
def test_the_full_doctor_sees_that_nothing_is_stopped(box, mac):
    for name in "bash cat cp git grep id ln ls mkdir mv rm touch".split():
        (box.out / name).symlink_to(need(name))
    result = mac.cli("doctor", "--full", "--json", env={"PATH": box.out})
    checks = {check["name"]: check for check in result.json["checks"]}
    failures = [check["details"][0] for check in checks.values() if check["outcome"] == "failed"]
    assert result.status == 1 and len(failures) >= 8
    assert [text for text in failures if not text.startswith("was not stopped")] == []
    assert checks["mktemp works"]["outcome"] == "ok"
    assert checks["configd answers"]["outcome"] == "skipped"
