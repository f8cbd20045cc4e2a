"""How `run` and the loader treat their options, and report their own failures."""

import os

import pytest

from harness import W, filesystem, parse_traps


def test_words_after_the_separator_are_the_programs(way_box):
    words = ["--help", "--", "-p", "", "a b"]
    result = way_box.run({}, "printf", "[%s]", *words).ok()
    assert result.stdout == "".join(f"[{word}]" for word in words)


def test_flags_add_to_files(way_box):
    way_box.write("secret", "s")
    options = ["-p", way_box.write("$ROOT/w.json", W), "--deny-write", "b", "--deny-read", "secret",
               "--allow-write", way_box.out]
    result = way_box.sh(options, "touch a b $OUT/c; cat secret")
    assert sorted(os.listdir(way_box.work)) == ["a", "secret"]
    assert (os.listdir(way_box.out), result.stdout) == (["c"], "")


def test_a_policy_on_standard_input(box):
    box.cli("run", "-p", "-", "--policy-format", "yaml", "--", "touch", "a", box.out / "b",
            input="filesystem: {allowWrite: [.]}\n")
    assert (os.listdir(box.work), os.listdir(box.out)) == (["a"], [])


def test_full_access_has_no_sandbox(box):
    script = "touch $OUT/made; grep Seccomp_filters /proc/self/status; exit 7"
    result = box.sh(["--mode", "danger-full-access"], script)
    assert (result.status, os.listdir(box.out)) == (7, ["made"])
    assert result.stdout == box.bare("sh", "-c", script).stdout


def test_a_failure_goes_to_stderr_and_the_trap_descriptor(way_box):
    with open(way_box.root / "traps", "w") as traps:
        result = way_box.run({}, "no-such-program", pass_fds=[traps.fileno()],
                             options=["--trap-fd", traps.fileno()])
    assert result.status == 1
    assert list(result.trap.items())[:4] == [("kind", "launch"), ("code", "LAUNCH_FAILED"),
                                             ("program", "no-such-program"), ("errno", "ENOENT")]
    assert parse_traps(way_box.read("$ROOT/traps")) == [result.trap]


def test_text_is_for_stderr_alone(box):
    with open(box.root / "traps", "w") as traps:
        result = box.run("missing.json", "true", pass_fds=[traps.fileno()],
                         options=["--trap", traps.fileno(), "--trap-format", "text"])
    assert result.stderr.startswith("landstrip: ") and "missing.json" in result.stderr
    assert [trap["code"] for trap in parse_traps(box.read("$ROOT/traps"))] == ["POLICY_IO_FAILED"]


def test_a_host_that_stopped_listening_does_not_change_the_status(box):
    reader, writer = os.pipe()
    os.close(reader)
    result = box.run("missing.json", "true", options=["--trap-fd", writer], pass_fds=[writer])
    os.close(writer)
    assert (result.status, result.trap["code"]) == (1, "POLICY_IO_FAILED")


@pytest.mark.parametrize("mode, more, words", [
    ("r", [], "not open for writing"),
    ("w", ["--inherit"], "trap descriptor"),
])
def test_an_unfit_trap_descriptor_is_refused(way_box, mode, more, words):
    with open(way_box.write("$ROOT/traps"), mode) as traps:
        options = [f"{flag}={traps.fileno()}" for flag in ["--trap-fd", *more]]
        result = way_box.run(W, "touch", "ran", options=options, pass_fds=[traps.fileno()])
    assert result.status == 2 and words in result.trap["message"]
    assert not os.listdir(way_box.work) and not way_box.read("$ROOT/traps")


def test_inherit_takes_lists_and_repeats(way_box):
    first, second, third, closed = fds = [os.open("/dev/null", os.O_RDONLY) for _ in range(4)]
    options = ["--inherit", f"{first},{second}", "--inherit", f"{third},{first}"]
    script = f"for n in {first} {second} {third} {closed}; do test -e /dev/fd/$n; echo $?; done"
    result = way_box.sh({}, script, options=options, pass_fds=fds)
    for fd in fds:
        os.close(fd)
    assert result.stdout.split() == ["0", "0", "0", "1"]


def test_debug_speaks_only_on_stderr(box):
    policy = box.write("p.json", filesystem(denyRead=["x"]))
    result = box.cli("--debug", "run", "-p", policy, "--", "echo", "out").ok()
    assert result.stdout == "out\n"
    assert f"landstrip: debug: reading the policy {policy}\n" in result.stderr
    assert not box.run(policy, "true").ok().stderr
