"""Each limit is exact, and input made to exhaust time or memory meets one."""

import json

import pytest

from policy.front import denying

LIMIT = "LIMIT_EXCEEDED"


def test_file_size(front):
    assert front.ir("{}".ljust(8 << 20))["rules"] == []
    assert "8 MiB" in front.error("{}".ljust((8 << 20) + 1), code=LIMIT)
    assert "8 MiB" in front.run("file", "/dev/zero")["message"]


def test_path_length(front):
    assert front.ir(denying("é" * 2048))["rules"]
    assert "4,096 bytes" in front.error(denying("é" * 2048 + "a"), code=LIMIT)


def test_entries_are_counted_over_all_layers(front):
    names = [f"n{i}" for i in range(100_000)]
    full = front.file(json.dumps({"environment": {"deny": names}}))
    assert front.run(*full, "entry", "environment.deny", "n5")["deny"] == names
    assert "100,000" in front.run(*full, "entry", "filesystem.denyRead", "a")["message"]


@pytest.mark.parametrize("name", ["p.json", "p.yaml"])
def test_nesting(front, name):
    assert front.ir('{"shell": ' + "[" * 63 + "]" * 63 + "}", name)["rules"] == []
    for depth in (64, 1_000_000):
        assert "nesting limit of 64" in front.error('{"shell": ' + "[" * depth, name, LIMIT)


def test_brace_nesting(front):
    assert len(front.ir(denying("{a," * 64 + "b" + "}" * 64))["rules"]) == 66
    assert "nesting" in front.error(denying("{a," * 65 + "b" + "}" * 65), code=LIMIT)


def chain(first, link, count):
    return f"shell:\n- &a0 {first}\n" + "".join(
        f"- &a{i + 1} {link.replace('*', f'*a{i}')}\n" for i in range(count))


BOMBS = {
    "repeats": ("p.json", json.dumps(denying(*["a"] * 100_001)), "100,000"),
    "lines": ("p.json", json.dumps({"filesystem": {"denyRead": "a\n" * 100_001}}), "100,000"),
    "ignored": ("p.json", '{"shell": [' + "0," * 1_000_000 + "]}", "100,000"),
    "braces": ("p.json", denying("{a,b}" * 800), "100,000"),
    "stars": ("p.json", denying("a**" * 1000), "100,000"),
    "names": ("p.json", {"environment": {"deny": ["{a,b}" * 17]}}, "100,000"),
    "long braces": ("p.json", denying("{a,b}" * 16 + "x" * 4000), "32 MiB"),
    "aliases": ("p.yaml", chain("a", "[*, *, *, *]", 30), "100,000"),
    "merges": ("p.yaml", chain("{a: b}", "{<<: [*, *]}", 50), "100,000"),
    "alias depth": ("p.yaml", chain("a", "[*]", 70), "nesting"),
    "alias bytes": ("p.yaml", chain("x" * 100_000, "[*, *]", 10), "8 MiB"),
    "directives": ("p.yaml", "".join(f"%TAG !t{i}! x\n" for i in range(999)) + "---\n{}", "%TAG"),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_bombs(front, bomb):
    name, content, expected = BOMBS[bomb]
    assert expected in front.error(content, name, LIMIT)


def test_running_out_of_memory_is_never_blamed_on_the_file(box, programs):
    if b"__asan_init" in programs["landstrip"].read_bytes():
        pytest.skip("a sanitizer needs all of the address space")
    box.write("p.json", {"filesystem": {"denyWrite": [f"n{i}" for i in range(99000)]}})
    results = [box.bare("prlimit", f"--as={megabytes << 20}", box.landstrip, "run", "-p", "p.json",
                        "--", "true") for megabytes in range(10, 34, 2)]
    assert {(result.trap["code"], result.trap["message"]) for result in results} \
        == {("INTERNAL_ERROR", "out of memory")}
