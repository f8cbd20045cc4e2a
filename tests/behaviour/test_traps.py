"""Trap records: their shape, where they go and when, and the --traps levels."""

import json
import os
import shutil
from subprocess import PIPE

import pytest

from harness import P, W, filesystem, parse_traps, wait_until

THREE_DENIALS = "touch .env; cat ~/.ssh/id; probe serve stream 127.0.0.1:0"


@pytest.fixture
def logged(every_box):
    """Arguments that send the trap descriptor to $OUT/traps."""
    with open(every_box.out / "traps", "w") as log:
        yield lambda *more: {"options": ["--trap-fd", log.fileno(), *more],
                             "pass_fds": [log.fileno()]}


@pytest.fixture(autouse=True)
def secret(every_box):
    every_box.write("~/.ssh/id", "classified")


def log_of(box):
    return parse_traps(box.read("$OUT/traps"))


def operations(traps):
    return [trap["operation"] for trap in traps]


def assert_record(result, expected):
    """Compares as text, since the order of keys and the lack of spaces are promised."""
    assert json.dumps(expected, separators=(",", ":")) in result.stderr.splitlines(), result


def process_of(box, result):
    return {"pid": int(result.stdout), "exe": shutil.which("probe", path=box.env["PATH"]),
            "cwd": str(box.work)}


def test_a_filesystem_record(every_box):
    box = every_box
    result = box.run(W, "probe", "pid", "open", "../out/f", "O_WRONLY,O_CREAT,O_APPEND")
    assert sorted(result.trap["flags"]) == ["O_APPEND", "O_CREAT", "O_WRONLY"]
    assert_record(result, {
        "kind": "filesystem", "code": "FILESYSTEM_DENIED", "state": "info", "query_id": "0",
        "operation": "write", "path": f"{box.out}/f", "requested_path": "../out/f",
        "syscall": "openat", "errno": "EACCES", "flags": result.trap["flags"],
        "reason": "allow_miss", "suggested_grant": {"allowWrite": f"{box.out}/f"},
        "process": process_of(box, result), "mechanism": "seccomp"})


def test_a_network_record(every_box, listen):
    server = listen("stream", "127.0.0.1")
    result = every_box.run(W, "probe", "pid", "connect", "stream", server.address)
    assert_record(result, {
        "kind": "network", "code": "NETWORK_DENIED", "state": "info", "query_id": "0",
        "operation": "connect", "target": server.address, "syscall": "connect", "errno": "EACCES",
        "mechanism": "seccomp", "process": process_of(every_box, result)})


def test_a_record_ends_with_the_rule_and_its_origin(every_box):
    trap = every_box.run(P, "touch", "a.pem").traps[0]
    line = every_box.read("$ROOT/policy.json").partition("*.pem")[0].count("\n") + 1
    assert list(trap)[-1] == "rule"
    assert trap["rule"] == {"key": "denyWrite", "entry": "**/*.pem",
                            "origin": f"policy.json:{line}"}


def test_the_suggested_grant_is_enough(every_box):
    write = ["probe", "open", every_box.out / "f", "O_WRONLY,O_CREAT"]
    grant = every_box.run({}, *write).trap["suggested_grant"]
    every_box.run(filesystem(allowWrite=[grant["allowWrite"]]), *write).ok()
    read = ["cat", every_box.home / ".ssh/id"]
    grant = every_box.run(P, *read, options=["--traps", "all"]).trap["suggested_grant"]
    every_box.run(filesystem(P, allowRead=[grant["allowRead"]]), *read).ok()


@pytest.mark.parametrize("name", [
    "$HOME", "%TEMP%", "${x}", "a\\$HOME", "[a]*?{b,c}", "$id.tsx",
    "a\u00a0", "a\u200b", "a*\u202f", "a\ufeff",
])
def test_the_suggested_grant_is_a_valid_entry_for_any_name(box, name):
    write = ["probe", "open", box.out / name, "O_WRONLY,O_CREAT"]
    grant = box.run({}, *write).trap["suggested_grant"]
    box.run(filesystem(allowWrite=[grant["allowWrite"]]), *write).ok()


def test_awkward_names_stay_one_line_of_json(every_box):
    name = os.fsencode(every_box.out) + b'/a"\\\n\x1b\xff\xc3\xa9'
    result = every_box.run(W, "probe", "mkdir", name)
    line = os.fsencode(result.stderr.splitlines()[-1]).decode("utf-8")
    path = json.loads(line)["path"]
    assert path.startswith(f'{every_box.out}/a"\\\n\x1b') and path.endswith("\xe9")


@pytest.mark.parametrize("level, expected", [
    (None, ["write", "bind"]), ("writes", ["write", "bind"]),
    ("all", ["write", "read", "bind"]), ("none", [])])
def test_levels(every_box, level, expected):
    result = every_box.sh(P, THREE_DENIALS, options=["--traps", level] if level else [])
    assert list(dict.fromkeys(operations(result.traps))) == expected
    assert result.stderr.count("Permission denied") == 3


def test_the_trap_descriptor_gets_everything_by_default(every_box, logged):
    every_box.sh(P, THREE_DENIALS, **logged())
    assert set(operations(log_of(every_box))) == {"write", "read", "bind"}
    assert {(trap["state"], trap["query_id"]) for trap in log_of(every_box)} == {("info", "0")}


def test_the_level_applies_to_the_trap_descriptor(every_box, logged):
    every_box.sh(P, THREE_DENIALS, **logged("--traps", "writes"))
    assert set(operations(log_of(every_box))) == {"write", "bind"}


def test_the_descriptor_hears_at_once_and_stderr_at_the_end(every_box, logged):
    script = "probe mkdir .env 2>&-; read line; echo last >&2"
    process = every_box.start(P, "sh", "-c", script, stdin=PIPE, **logged())
    wait_until(lambda: every_box.read("$OUT/traps").endswith("\n"), "the record")
    result = every_box.finish(process, "go\n")
    assert result.stderr.startswith("last\n") and result.traps == log_of(every_box)


def test_stderr_has_no_repeats(every_box, logged):
    result = every_box.sh(P, "for i in 1 2 3; do probe mkdir .env; done", **logged())
    assert (len(result.traps), len(log_of(every_box))) == (1, 3)


def test_stderr_has_a_cap_and_says_so(every_box, logged):
    count = 150
    script = f"for i in $(seq {count}); do true >$i.pem; done 2>/dev/null"
    result = every_box.sh(P, script, **logged())
    assert len(log_of(every_box)) == count and 0 < len(result.traps) < count
    last = result.stderr.splitlines()[-1]
    assert str(len(result.traps)) in last or str(count - len(result.traps)) in last


def test_denied_reads_reach_stderr_only_if_the_program_failed(every_box, logged):
    assert not every_box.sh(P, "cat ~/.ssh/id; true", **logged()).traps
    assert operations(log_of(every_box)) == ["read"]
    assert operations(every_box.sh(P, "cat ~/.ssh/id", **logged()).traps) == ["read"]
    assert operations(every_box.sh(P, "probe mkdir .env; true").traps) == ["write"]


def test_trap_format_text_changes_stderr_alone(every_box, logged):
    result = every_box.run(P, "probe", "mkdir", ".env", **logged("--trap-format", "text"))
    assert not result.traps and "**/.env" in result.stderr
    assert operations(log_of(every_box)) == ["write"]


@pytest.mark.parametrize("program, name", [("no-such-program", "ENOENT"), ("./missing", "ENOENT"),
                                           ("./plain", "EACCES"), ("./orphan", "ENOENT")])
def test_a_launch_record(every_box, logged, program, name):
    every_box.write("plain", "#!/bin/sh\n")
    every_box.write("orphan", "#!/no/such/interpreter\n", 0o755)
    result = every_box.run(P, program, **logged())
    trap = result.trap
    assert list(trap) == ["kind", "code", "program", "errno", "message"]
    assert (trap["kind"], trap["code"], trap["errno"]) == ("launch", "LAUNCH_FAILED", name)
    assert trap["program"].endswith(program.lstrip("."))
    assert result.status == 1 and log_of(every_box) == [trap]


def test_a_usage_record_goes_to_stderr_only(every_box, logged):
    result = every_box.run(W, "touch", "ran", **logged("--traps", "some"))
    assert list(result.trap) == ["kind", "code", "message"]
    assert (result.status, result.trap["code"]) == (2, "USAGE_ERROR")
    assert "Usage:" in result.trap["message"]
    assert not log_of(every_box) and not os.listdir(every_box.work)


def test_the_trap_descriptor_must_be_above_two(every_box):
    result = every_box.run(W, "touch", "ran", options=["--trap-fd", "2"])
    assert result.status == 2 and not os.listdir(every_box.work)


def test_an_internal_record(every_box, logged):
    result = every_box.run(P, "touch", "ran", env={"HOME": "relative"}, **logged())
    assert list(result.trap) == ["kind", "code", "message"]
    assert (result.trap["kind"], result.trap["code"]) == ("internal", "POLICY_HOME_UNAVAILABLE")
    assert result.status == 1 and log_of(every_box) == [result.trap]
    assert not os.listdir(every_box.work)
