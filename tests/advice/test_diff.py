import random
from pathlib import Path

import pytest
from advice import generated
from harness import P, W, filesystem, network

SAME = {"widened": [], "narrowed": []}


def diff_files(box, old, new):
    result = box.cli("policy", "diff", old, new)
    assert result.status == (1 if result.json["widened"] else 0), result
    return result.json


def diff(box, old, new):
    return diff_files(box, box.write("old.json", old), box.write("new.json", new))


def witnesses(changes):
    return [(change["operation"], change["witness"]) for change in changes]


def environment(**keys):
    return {"environment": keys}


@pytest.mark.parametrize("old, new", [
    (P, {"filesystem": {key: value[::-1] for key, value in P["filesystem"].items()}}),
    (W, filesystem(allowWrite=["$WORK/", "src", "src/../lib/*.c"])),
    (filesystem(W, denyWrite=["*.{a,b}*", "*.[[{]*"]),
     filesystem(W, denyWrite=["*.[ab[{]*", "x.a"])),
    (filesystem(W, denyWrite=["?*"]), filesystem(W, denyWrite=["a*", "[!a]*"])),
    (W, filesystem(W, denyWrite=["$OUT"], allowRead=["~"], denyWriteExcept=["x"])),
    (network(allowLocalBinding=True), network(allowLocalBinding=True, httpProxyPort=8000)),
    (network(allowNetwork=True), network(allowNetwork=True, allowedDomains=["a.example"])),
    (network(allowedDomains=["*.a.example"]),
     network(allowedDomains=["*.A.example", "b.a.example"])),
    (environment(deny=["A*"]), environment(deny=["AB*", "A*"], allow=["B"])),
    ({}, filesystem(privateTemp=False)),
])
def test_another_spelling_is_no_change(box, old, new):
    assert diff(box, old, new) == SAME


@pytest.mark.parametrize("narrow, wide, operation, witness", [
    ({}, W, "write", "$WORK"),
    (P, filesystem(P, denyWrite=["**/*.pem"]), "write", "$WORK/.env"),
    (P, filesystem(P, denyWrite=["**/*.pem", ".env"]), "write", "$WORK/x/.env"),
    (P, filesystem(P, denyWriteExcept=["a/b.pem"]), "write", "$WORK/a/b.pem"),
    (P, filesystem(P, allowRead=["~/.ssh"]), "read", "$ROOT/home/.ssh"),
    (filesystem(denyReadAlways=["s"]), filesystem(denyRead=["s"]), "read", "$WORK/s"),
    (filesystem(allowWrite=["x", "y"]), filesystem(allowWrite=["?"]), "write", "$WORK/z"),
    (filesystem(allowWrite=["[a-é]"]), filesystem(allowWrite=["[a-é]", "[b-ê]"]),
     "write", "$WORK/ê"),
    # The only name that both globs match is one that a rule spells out at another depth.
    (filesystem(allowWrite=["*b/b"], denyWrite=["[ab]"]), filesystem(allowWrite=["*b/b"]),
     "write", "$WORK/b/b"),
    (filesystem(W, privateTemp=False), W, "write", "$TMPDIR"),
    ({}, network(httpProxyPort=81), "connect", "127.0.0.1:81"),
    ({}, network(allowLocalBinding=True), "bind", "127.0.0.1:8000"),
    (network(allowLocalBinding=True), network(allowNetwork=True), "connect", "192.0.2.1:443"),
    ({}, network(allowUnixSockets=["s"]), "connect", "$WORK/s"),
    (network(allowAllUnixSockets=True), network(allowAllUnixSockets=True, allowUnixSockets=["s"]),
     "bind", "$WORK/s"),
    (network(allowedDomains=["x.a.example"]), network(allowedDomains=["*.a.example"]),
     "connect", "xx.a.example:443"),
    (network(allowedDomains=["a.example:443"]), network(allowedDomains=["a.example"]),
     "connect", "a.example:444"),
    (network(allowedDomains=["*"], deniedDomains=["a.example"]), network(allowedDomains=["*"]),
     "connect", "a.example:443"),
    (environment(deny=["AWS_*"]), environment(deny=["AWS_*"], allow=["*_KEY"]),
     "environment", "AWS_KEY"),
    (environment(deny=["A"]), environment(deny=["A"], set={"A": "1"}), "environment", "A"),
    ({}, {"windows": {"allowLoopback": True}}, "windows", "allowLoopback"),
])
def test_a_change_is_told_in_its_direction(box, narrow, wide, operation, witness):
    expected = (operation, box.expand(witness))
    forward, back = diff(box, narrow, wide), diff(box, wide, narrow)
    assert expected in witnesses(forward["widened"]) and not forward["narrowed"]
    assert expected in witnesses(back["narrowed"]) and not back["widened"]


def test_a_change_names_the_rules_on_both_sides(box):
    [change] = diff(box, filesystem(W, denyWrite=["**/.env"]), W)["widened"]
    assert (change["old"], change["new"]) == ("denied", "allowed")
    assert (change["oldRule"]["entry"], change["newRule"]["entry"]) == ("**/.env", ".")


def test_another_value_for_a_variable_is_not_proved_harmless(box):
    changes = diff(box, environment(set={"A": "1"}), environment(set={"A": "2"}))
    assert witnesses(changes["widened"]) == [("environment", "A")]


def test_artifacts_and_modes_compare_by_meaning_too(box):
    box.mkdir(".git")
    box.cli("policy", "compile", "-p", box.write("p.json", P), "-o", "p.lsa").ok()
    box.cli("policy", "compile", "--mode", "workspace-write", "-o", "mode.lsa").ok()
    assert diff_files(box, "p.json", "p.lsa") == SAME
    widened = diff_files(box, "mode.lsa", box.write("w.yaml", "filesystem: {allowWrite: [.]}"))
    assert ("write", f"{box.work}/.git/hooks") in witnesses(widened["widened"])


def test_a_file_that_cannot_be_read_fails_the_gate(box):
    result = box.cli("policy", "diff", box.write("old.json", W), "missing.json")
    assert (result.status, result.stdout, result.trap["code"]) == (1, "", "POLICY_IO_FAILED")


def test_large_ordinary_policies_are_compared_exactly(box):
    words = [f"**/*word{number}x*" for number in range(30)]
    old = filesystem(W, denyWrite=[*words, *(f"**/*.e{number}" for number in range(100)),
                                   *(f"d{number}/f" for number in range(1000))])
    new = filesystem(W, denyWrite=old["filesystem"]["denyWrite"][:-1])
    assert witnesses(diff(box, old, new)["widened"]) == [("write", f"{box.work}/d999/f")]


@pytest.mark.heavy
def test_what_cannot_be_proved_counts_as_widened(box):
    tangle = [f"*{chr(97 + number)}*/{number}" for number in range(24)]
    old = filesystem(W, denyWrite=tangle)
    assert diff(box, old, filesystem(W, denyWrite=tangle[::-1])) == SAME
    [change] = diff(box, old, filesystem(W, denyWrite=[*tangle, "a/0"]))["widened"]
    assert change["witness"] is None and change["unproved"]


@pytest.mark.parametrize("seed", range(10))
def test_diff_agrees_with_brute_force(box, seed):
    rng = random.Random(seed)
    for _ in range(25):
        old = generated.rules_of(rng)
        new = generated.mutated(rng, old)
        told = diff(box, {"filesystem": old}, {"filesystem": new})
        assert directions_told(box, told, old, new) >= directions_found(old, new), (old, new)


def direction(before, after):
    return "widened" if after > before else "narrowed" if after < before else None


def directions_found(old, new):
    found = {(operation, direction(generated.level(old, operation, names),
                                   generated.level(new, operation, names)))
             for operation in ("read", "write") for names in generated.paths(3)}
    return {pair for pair in found if pair[1]}


def directions_told(box, told, old, new):
    """Checks each witness on the way, so that nothing is told that is not so."""
    pairs = set()
    for way, changes in told.items():
        for change in changes:
            names = Path(change["witness"]).relative_to(box.work).parts
            levels = [generated.level(side, change["operation"], names) for side in (old, new)]
            assert levels == [generated.LEVELS[change[side]] for side in ("old", "new")], (old, new)
            assert direction(*levels) == way
            pairs.add((change["operation"], way))
    return pairs


def test_a_side_may_be_yaml_from_a_pipe(box):
    box.write("p.yaml", "filesystem:\n  allowWrite: [.]\n")
    script = f"{box.landstrip} policy diff --policy-format yaml <(cat p.yaml) p.yaml"
    assert box.bare("bash", "-c", script).ok().json == {"widened": [], "narrowed": []}
