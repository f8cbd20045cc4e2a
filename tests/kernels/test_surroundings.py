"""In hostile surroundings landstrip fails closed, and says what to do."""

import errno
import os
import signal
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import P, W, filesystem, landlock_abi, need, snapshot, wait_until

LANDLOCK = ["--backend", "landlock"]
BEST_EFFORT = [*LANDLOCK, "--enforcement", "best-effort"]
NO_LANDLOCK = pytest.mark.parametrize("hide", [["hide-landlock", errno.ENOSYS],
                                               ["hide-landlock", errno.EOPNOTSUPP]],
                                      ids=["not-built", "not-enabled"])
ATTEMPTS = "touch free .env $OUT/f; cat ~/.ssh/id"


@pytest.fixture(autouse=True)
def secret(every_box):
    every_box.write("~/.ssh/id", "classified")


def run_after(box, verbs, policy, script, options=()):
    """Has `probe` spoil the surroundings, and then launches."""
    return box.bare("probe", *verbs, "exec", *box.launcher(policy, options), "sh", "-c", script)


def assert_refused(box, result, *advice):
    assert (result.status, result.trap["code"]) == (1, "SANDBOX_SETUP_FAILED")
    assert list(result.trap) == ["kind", "code", "mechanism", "message"]
    assert all(word in result.trap["message"] for word in advice), result
    assert not result.stdout and not os.listdir(box.work) and not os.listdir(box.out)
    wait_until(lambda: not os.listdir(box.tmp), "the private temp folder to go")


def assert_doctor_objects(box, verbs):
    result = box.bare("probe", *verbs, "exec", box.landstrip, "doctor", *LANDLOCK)
    assert (result.status, result.json["ok"]) == (1, False) and result.json["error"]


@NO_LANDLOCK
def test_no_landlock(every_box, hide):
    result = run_after(every_box, hide, P, ATTEMPTS, LANDLOCK)
    assert_refused(every_box, result, "Landlock", "best-effort")
    assert_doctor_objects(every_box, hide)


@NO_LANDLOCK
def test_no_landlock_at_best_effort_leaves_the_rules_to_the_supervisor(every_box, hide):
    result = run_after(every_box, hide, P, ATTEMPTS, BEST_EFFORT)
    assert os.listdir(every_box.work) == ["free"] and not os.listdir(every_box.out)
    assert not result.stdout and "Landlock is unavailable" in result.stderr


@pytest.mark.parametrize("options", [[], ["--traps", "none"]], ids=["supervised", "kernel-only"])
def test_no_seccomp(every_box, options):
    result = run_after(every_box, ["hide-seccomp"], {}, "echo ran", options)
    assert_refused(every_box, result, "seccomp")


def test_a_listener_is_there_already(every_box):
    result = run_after(every_box, ["hold-listener"], P, ATTEMPTS, LANDLOCK)
    assert_refused(every_box, result, "best-effort")
    assert_doctor_objects(every_box, ["hold-listener"])


def test_a_policy_that_needs_no_listener_runs_beside_one(every_box):
    result = run_after(every_box, ["hold-listener"], {}, "touch f; echo ran", ["--traps", "none"])
    assert result.ok().stdout == "ran\n" and not os.listdir(every_box.work)


def test_best_effort_without_a_listener_names_what_is_lost(every_box, listen):
    box, server = every_box, listen("stream", "127.0.0.1")
    script = f"{ATTEMPTS}; probe connect stream {server.address}"
    result = run_after(box, ["hold-listener"], P, script, BEST_EFFORT)
    assert sorted(os.listdir(box.work)) == [".env", "free"]
    assert "**/.env" in result.stderr and "**/*.pem" in result.stderr
    assert not os.listdir(box.out) and not result.stdout and not server.reached()


def test_best_effort_loses_nothing_where_all_can_be_had(every_box):
    result = every_box.sh(P, ATTEMPTS, options=BEST_EFFORT)
    assert os.listdir(every_box.work) == ["free"] and not result.stdout
    assert "not enforced" not in result.stderr


def inner_landstrip(box, policy, *options):
    return [box.landstrip, "run", "-p", box.write("$ROOT/inner.json", policy), *options, "--"]


@pytest.mark.parametrize("inner, options", [(P, []), ({}, ["--traps", "none"])])
def test_a_nested_landstrip_is_refused_under_a_supervisor(every_box, inner, options):
    result = every_box.run(W, *inner_landstrip(every_box, inner, *options), "touch", "ran")
    assert_refused(every_box, result, "best-effort")


def test_a_nested_landstrip_at_best_effort_cannot_widen(every_box):
    box = every_box
    inner = inner_landstrip(box, filesystem(allowWrite=[".", "$OUT"], denyWrite=["free"]),
                            *BEST_EFFORT)
    result = box.run(P, *inner, "sh", "-c", ATTEMPTS)
    assert ".env" not in os.listdir(box.work) and not os.listdir(box.out) and not result.stdout
    assert "free" not in os.listdir(box.work) or "denyWrite free" in result.stderr


def test_a_nested_landstrip_is_enforced_where_there_is_no_supervisor(every_box):
    box, quiet = every_box, ["--traps", "none"]
    if landlock_abi(box.abi) < 10:
        pytest.skip("before Landlock ABI 10 every run has a supervisor")
    box.write("$OUT/f", "inner")
    inner = inner_landstrip(box, filesystem(denyRead=["$OUT/f"]), *quiet)
    result = box.run({}, *inner, "sh", "-c", "cat $OUT/f ~/.ssh/id", options=quiet)
    assert result.stdout == "classified" and "Permission denied" in result.stderr


@pytest.mark.parametrize("policy", [W, P], ids=["W", "P"])
def test_a_caller_that_cannot_be_inspected(every_box, policy):
    box = every_box
    for call in (["open", box.out / "f", "O_WRONLY,O_CREAT"], ["mkdir", box.out / "d"]):
        assert box.run(policy, "probe", "undumpable", *call).status == 1
    assert not os.listdir(box.out)
    box.run(policy, "probe", "undumpable", "mkdir", "made").ok()
    # A program that its user cannot read is not dumpable from the start.
    box.write("unreadable", box.programs["tests/probe"].read_bytes(), 0o111)
    result = box.run(policy, "./unreadable", "mkdir", "d")
    assert (box.work / "d").exists() or "dumpable" in result.stderr, result


def test_a_program_that_cannot_be_read_lists_files_with_no_error(user_box):
    user_box.write("lister", Path(need("ls")).read_bytes(), 0o111)
    result = user_box.run(filesystem(W, denyRead=["~/secret"]), "./lister", "-ln", "lister")
    assert result.ok().stdout.startswith("---x--x--x") and "lister:" not in result.stderr


def test_too_few_descriptors_at_launch(every_box):
    box, outcomes = every_box, set()
    launcher = box.launcher(P)
    for limit in (*range(3, 14), 64):
        result = box.bare("probe", "limit", 0, limit, "exec", *launcher, "sh", "-c",
                          f"echo ran; {ATTEMPTS}")
        assert ".env" not in os.listdir(box.work) and not os.listdir(box.out), result
        assert "classified" not in result.stdout and result.status > 0, result
        assert "ran" in result.stdout or "Too many open files" in result.stderr \
            or "Error 24" in result.stderr or "descriptor" in result.stderr, result
        outcomes.add("ran" in result.stdout)
    assert outcomes == {False, True} and (box.work / "free").exists()


def test_a_caller_with_no_free_descriptor(every_box):
    result = every_box.run(P, "probe", "limit", 0, 3, "mkdir", "d", "open", "f", "O_WRONLY,O_CREAT")
    assert "open: Too many open files" in result.stderr and (every_box.work / "d").is_dir()


@pytest.mark.parametrize("victim", ["supervisor", "landstrip"])
def test_nothing_runs_on_less_confined_after_a_kill(every_box, listen, victim):
    box, server = every_box, listen("stream", "127.0.0.1")
    box.write(".env", "old")
    script = f"""echo $PPID; read line; echo new >.env; chmod 666 .env; rm .env; touch $OUT/f
        cat ~/.ssh/id; probe connect stream {server.address}"""
    process = box.start(P, "sh", "-c", script, stdin=PIPE, bufsize=0)
    supervisor = int(process.stdout.readline())
    assert os.getsid(supervisor) in (process.pid, supervisor)
    before = snapshot(box.work)
    os.kill(supervisor if victim == "supervisor" else process.pid, signal.SIGKILL)
    wait_until(lambda: process.poll() is not None, "landstrip to end")
    result = box.finish(process, "go\n")
    assert snapshot(box.work) == before and not os.listdir(box.out)
    assert not result.stdout and not server.reached()
    if victim == "supervisor":
        assert (result.status, result.traps[-1]["code"]) == (1, "SUPERVISE_FAILED")
