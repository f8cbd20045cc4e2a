"""validate, resolve and doctor."""

import json
import os
import pty
import re

import pytest

from harness import P, W, filesystem, network


def resolve(box, policy, *options):
    return box.cli("policy", "resolve", "-p", box.write("$ROOT/p.json", policy), *options).ok()


def routes(box, policy, *options):
    return {row["group"]: row for row in resolve(box, policy, *options).json["compiled"]["calls"]}


def on_terminal(box, *arguments):
    master, slave = pty.openpty()
    box.cli(*arguments, stdout=slave, stderr=slave)
    os.write(slave, b"<end>")
    text = b""
    while not text.endswith(b"<end>"):
        text += os.read(master, 4096)
    os.close(slave)
    os.close(master)
    return text.decode().replace("\r\n", "\n").removesuffix("<end>")


def test_a_valid_policy(box):
    result = box.cli("policy", "validate", "-p", box.write("$ROOT/p.json", W)).ok()
    assert result.stdout.startswith('{"valid":true,"enforcement":{"level":')
    assert result.stdout.count("\n") == 1
    enforcement = result.json["enforcement"]
    assert (enforcement["level"] == "full") == (enforcement["gaps"] == [])


@pytest.mark.parametrize("content, code", [("{", "POLICY_PARSE_FAILED"),
                                           (None, "POLICY_IO_FAILED")])
def test_an_invalid_policy(box, content, code):
    if content:
        box.write("p.json", content)
    result = box.cli("policy", "validate", "-p", "p.json")
    assert (result.status, result.stderr, result.json["valid"]) == (1, "", False)
    assert result.json["error"]["code"] == code
    assert "p.json" in result.json["error"]["message"]


def test_warnings_are_passed_on(box):
    result = box.cli("policy", "validate", "-p", box.write("p.json", {"allowPty": True})).ok()
    assert any("allowPty" in warning for warning in result.json["warnings"])


def test_a_kernel_without_landlock_is_a_gap(make_box):
    box = make_box(abi=0)
    enforcement = box.cli("policy", "validate", "--allow-write", ".").ok().json["enforcement"]
    assert enforcement["level"] == "partial"
    assert any("Landlock" in gap for gap in enforcement["gaps"])


def test_full_access_is_not_called_enforced(box):
    result = box.cli("policy", "validate", "--mode", "danger-full-access").ok()
    assert result.json["enforcement"]["level"] == "partial"


def test_a_terminal_gets_the_same_document_indented(box):
    policy = box.write("p.json", {'say "{a}": [1,\u202e]\\': 1})
    for arguments in (["policy", "validate"], ["policy", "validate", "-p", policy]):
        shown = on_terminal(box, *arguments)
        assert shown == json.dumps(box.cli(*arguments).json, indent=2) + "\n"


def test_a_terminal_gets_failures_as_text(box):
    assert on_terminal(box, "run", "-p", "no.json", "--", "true").startswith("landstrip: ")


def test_output_that_is_lost_is_a_failure(box):
    with open("/dev/full", "w") as full:
        result = box.cli("policy", "validate", stdout=full)
    assert result.status == 1 and "No space" in result.trap["message"]


def test_the_empty_policy_resolves(box):
    assert box.cli("policy", "resolve").ok().stdout.startswith(
        '{"writeRoots":[],"writeDeniedRoots":[],"writeDeniedPatterns":[],"writeDeniedLinks":[],'
        '"readAccess":{"mode":"unrestricted"},"readDeniedRoots":[],"readDeniedAlwaysRoots":[],'
        '"readSymlinks":[],"networkAccess":{"mode":"restricted","connect_tcp_ports":[],'
        '"bind":"deny","unix_socket_access":{"mode":"denied"}},"appContainerMode":"lpac",'
        '"allowWindowsLoopback":false,"rules":[')


def test_paths_resolve_to_where_they_really_are(box):
    box.mkdir("s/ok")
    box.path("link").symlink_to("s")
    box.path("shown").symlink_to("s/ok")
    policy = filesystem(allowWrite=["w", "./w", "a"], denyWrite=["**/.env", "link/f"],
                        denyRead=["s"], allowRead=["shown"], denyReadAlways=["~/key"])
    found = json.loads(resolve(box, policy).stdout.replace(str(box.root), ""))
    assert dict(list(found.items())[:8]) == {
        "writeRoots": ["/work/a", "/work/w"],
        "writeDeniedRoots": ["/work/s/f"],
        "writeDeniedPatterns": ["/work/**/.env"],
        "writeDeniedLinks": ["/work/link"],
        "readAccess": {"mode": "allowRoots", "roots": ["/", "/work/s/ok"]},
        "readDeniedRoots": ["/home/key", "/work/s"],
        "readDeniedAlwaysRoots": ["/home/key"],
        "readSymlinks": ["/work/shown"],
    }


def test_a_denied_root_is_not_called_readable(box):
    found = resolve(box, filesystem(denyRead=["/"], allowRead=["/usr"])).json
    assert found["readAccess"]["roots"] == ["/usr"]


def test_network_access_resolves(box):
    policy = network(httpProxyPort=8080, socksProxyPort=1080, allowLocalBinding=True,
                     allowUnixSockets=["$OUT"])
    assert resolve(box, policy).json["networkAccess"] == {
        "mode": "restricted", "connect_tcp_ports": [1080, 8080], "bind": "localhost",
        "unix_socket_access": {"mode": "allowPaths", "paths": [str(box.out)]}}
    assert resolve(box, policy, "--allow-network").json["networkAccess"] == {"mode": "unrestricted"}


def test_each_rule_has_its_origin(box):
    policy = box.write("team.yaml", "filesystem:\n  denyWrite:\n    - '**/*.pem'\n")
    rules = box.cli("policy", "resolve", "-p", policy, "--allow-write", ".").ok().json["rules"]
    assert {"key": "denyWrite", "entry": "**/*.pem", "origin": "team.yaml:3", "role": "policy",
            "path": str(box.work), "pattern": "**/*.pem"} in rules
    assert [rule["origin"] for rule in rules if rule["key"] == "allowWrite"] == ["--allow-write"]
    assert [rule["path"] for rule in rules if rule["role"] == "in-use"] == [str(policy)]


def test_each_group_of_calls_has_a_route_and_a_reason(box):
    box.mkdir("~/.ssh")
    found = routes(box, P)
    assert all(row["reason"] and row["syscalls"] for row in found.values())
    assert (found["read-file"]["route"], found["names"]["route"]) == ("kernel", "supervisor")
    assert {"linkat", "renameat2", "unlinkat"} <= set(found["names"]["syscalls"])
    assert {"mkdirat", "unlinkat"} <= set(found["names"]["syscalls"])
    assert routes(box, P, "--traps", "all")["read-file"]["route"] == "supervisor"
    assert routes(box, {}, "--traps", "none")["metadata"]["route"] == "refused"


def test_signals_stay_in_the_kernel_outside_a_session(box):
    signal = routes(box, P, "--traps", "all")["signal"]
    assert signal["route"] == "kernel"
    assert set(signal["syscalls"]) == {"kill", "rt_sigqueueinfo", "pidfd_send_signal"}


def test_the_calls_that_no_policy_opens_are_listed(box):
    refused = resolve(box, W).json["compiled"]["refused"]
    missing = next(row["always"] for row in refused if row["answer"] == "ENOSYS")
    assert {"clone3", "io_uring_setup", "(newer calls)"} <= set(missing)
    assert "(calls of other architectures)" in missing
    assert any("ioctl" in row["forSomeArguments"] for row in refused)
    assert not any("read" in row["always"] + row["forSomeArguments"] for row in refused)


def test_landlock_grants_only_roots_without_holes(box):
    policy = filesystem(P, allowWrite=[".", "$OUT"])
    compiled = resolve(box, policy).json["compiled"]
    writable = [rule["path"] for rule in compiled["landlock"]["rules"]
                if "make_reg" in rule["rights"]]
    assert (writable, compiled["writeRootsWithHoles"]) == ([str(box.out)], [str(box.work)])
    text = resolve(box, policy, "--emit", "landlock").stdout
    assert re.findall(r"^allow (.*): .*make_reg", text, re.M) == writable


def test_a_name_cannot_pass_for_a_landlock_rule(box):
    box.mkdir("a\nallow b")
    text = resolve(box, filesystem(allowWrite=["a\nallow b"]), "--emit", "landlock").stdout
    assert f"\nallow {box.work}/a\\x0aallow b: " in text and "\nallow b" not in text


def test_the_disassembly_is_whole_and_names_calls(box):
    text = resolve(box, P, "--emit", "bpf").stdout
    lines = re.findall(r"^(\d{4})  (.*)", text, re.M)
    assert [int(number) for number, _ in lines] == list(range(len(lines)))
    assert f", {len(lines)} instructions" in text
    assert lines[0][1] == "ld   architecture"
    assert not [line for _, line in lines if line.startswith(("raw", "ret  errno", "ret  0x"))]
    assert re.search(r"j(eq|gt)  openat \? \d{4} : \d{4}", text)
    assert "#   mount: EPERM\n" in text and "#   mkdirat: supervisor\n" in text
    assert "#   read:" not in text
    assert re.search(r"ret  supervisor +# write-open", text)


def test_doctor_sees_the_sandbox_work(user_box):
    found = user_box.cli("doctor").ok().json
    assert list(found.items())[:3] == [("ok", True), ("platform", "linux"),
                                       ("implementation", "landlock+seccomp")]
    assert "error" not in found


def test_doctor_says_what_to_do_without_landlock(make_box):
    result = make_box(abi=0).cli("doctor", "--backend", "landlock")
    assert (result.status, result.json["ok"]) == (1, False)
    assert result.json["error"] and result.json["gaps"]
