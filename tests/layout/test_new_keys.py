"""A key takes one row of the table, and is a gap until it is declared. A copy gets some rows."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import SOURCE, need, need_module

pytestmark = pytest.mark.heavy

ROWS = """#define OTHER_KEYS(KEY) \\
    KEY(fly, SWITCH, "network.allowFlying", LESS, "New." FLAG("--fly", "Fly")) \\
    KEY(guard, SWITCH, "filesystem.guard", MORE, "New.") \\
    KEY(latch, SWITCH, "windows.latch", MORE, "New.", .only_on = SYSTEM_WINDOWS) \\
    KEY(room, SIZE, "filesystem.room", LESS, "New." FLAG("--room", "Room")) \\
    KEY(wait, DURATION, "filesystem.wait", LESS, "New.") \\
    KEY(seats, COUNT, "seats", LESS, "New.") \\
    KEY(doors, PORTS, "network.doors", LESS, "New.") \\
    KEY(labels, TEXTS, "network.labels", MORE, "New.") \\
    KEY(routes, OBJECTS, "network.routes", LESS, "New." \\
        MEMBERS({ "to", true, false, false }, { "via", false, true, false })) \\
"""
# The key, a value in a file, the value as `resolve` shows it, and whether setting it widens.
KEYS = [
    ("network.allowFlying", True, True, True),
    ("filesystem.guard", True, True, False),
    ("filesystem.room", "1.5G", 3 << 29, False),
    ("filesystem.room", 8 << 30, 8 << 30, False),
    ("filesystem.wait", "2m", "120000ms", False),
    ("filesystem.wait", 0.5, "500ms", False),
    ("seats", 3, 3, False),
    ("network.doors", [80, 443, 80], [80, 443], True),
    ("network.labels", "a\nb", ["a", "b"], False),
    ("network.routes", [{"via": ["a", "b"], "to": "c=d"}],
     [{"to": "c=d", "via": ["a", "b"]}], True),
]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    tree = tmp_path_factory.mktemp("keys") / "tree"
    ignored = shutil.ignore_patterns("build", ".git", "node_modules")
    shutil.copytree(SOURCE, tree, ignore=ignored)
    table = tree / "policy/key_table.h"
    table.write_text(re.sub(r"#define OTHER_KEYS.*\n", lambda _: ROWS, table.read_text()))
    (tree / "build").mkdir()
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}

    def run(command):
        subprocess.run(command, shell=True, cwd=tree / "build", env=env, check=True)

    # `declaring` is a landstrip whose default back end says that it enforces the new keys.
    emitter = tree / "targets/linux/emitter.c"
    original = emitter.read_text()
    bits = "".join(f"KEY_BIT({field}) | " for field in re.findall(r"KEY\((\w+),", ROWS))
    emitter.write_text(original.replace("KEYS_OF_EVERY_LAUNCH", bits + "KEYS_OF_EVERY_LAUNCH"))
    run("../configure -q --disable-dependency-tracking --without-musl CFLAGS=-O0 && "
        "make -s >/dev/null && mv landstrip declaring")
    emitter.write_text(original)
    run("make -s >/dev/null")
    return tree / "build"


def policy_with(name, value):
    for part in reversed(name.split(".")):
        value = {part: value}
    return value


@pytest.mark.parametrize("name, value, shown, widens", KEYS)
def test_a_row_reaches_every_command(box, build, name, value, shown, widens):
    jsonschema = need_module("jsonschema")

    def policy(*words):
        return box.bare(build / "landstrip", "policy", *words)

    box.write("old.json", {})
    box.write("new.json", policy_with(name, value))
    schema = json.loads((build / "policy.schema.json").read_text())
    jsonschema.validate(policy_with(name, value), schema)
    policy("compile", "-p", "new.json", "-o", "new.lsa").ok()
    resolved = policy("resolve", "--artifact", "new.lsa").ok().json
    assert resolved["settings"][name] == shown and "warnings" not in resolved
    for *sides, widened in (("old.json", "new.lsa", widens), ("new.lsa", "old.json", not widens)):
        changes = policy("diff", *sides).json
        assert (bool(changes["widened"]), bool(changes["narrowed"])) == (widened, not widened)
    box.bare(build / "declaring", "policy", "learn", "-p", "new.json", "-o", "again.json", "--",
             "true").ok()
    assert json.loads(box.read("again.json")) == policy_with(name, shown)


@pytest.mark.parametrize("name, value", [
    ("network.allowFlying", "yes"), ("filesystem.room", "1X"), ("filesystem.room", 0),
    ("filesystem.room", "99999999T"), ("filesystem.wait", -1), ("filesystem.wait", True),
    ("seats", 1.5), ("network.doors", [0]), ("network.doors", 80), ("network.routes", [{}]),
    ("network.routes", [{"to": "a", "by": "b"}]), ("network.routes", [{"to": "a\nvia=b"}]),
    ("network.routes", [{"to": "a", "via": []}]), ("network.routes", ["to=a"]),
])
def test_a_row_checks_its_values(box, build, name, value):
    box.write("p.json", policy_with(name, value))
    result = box.bare(build / "landstrip", "policy", "validate", "-p", "p.json")
    assert result.status == 1 and result.json["error"]["message"].startswith("p.json:")


def test_a_row_makes_its_flag_and_tells_the_extensions(box, build):
    resolved = box.bare(build / "landstrip", "policy", "resolve", "--fly", "--room=2k")
    settings = resolved.json["settings"]
    assert (settings["network.allowFlying"], settings["filesystem.room"]) == (True, 2048)
    assert "--room SIZE" in box.bare(build / "landstrip", "help", "run").stdout
    network = json.loads((build / "policy.schema.json").read_text())["properties"]["network"]
    assert network["properties"]["allowFlying"]["x-strictest"] is False
    assert network["properties"]["labels"]["x-stricter"] == "more"


OPEN = {"network": {"allowNetwork": True}}
CLOSED = {"filesystem": {"denyRead": ["/"]}}
# How to choose each back end, and a policy that it can run.
BACK_ENDS = {
    "landlock": (["--backend", "landlock"], {}),
    "mounts": (["--backend", "mounts"], {}),
    "macos": (["--target", "macos"], {}),
    "windows": (["--target", "windows"], CLOSED),
    "windows-restricted-user": (["--target", "windows-restricted-user"], CLOSED),
    "windows-write-restricted": (["--target", "windows-write-restricted"], OPEN),
}


def gaps_of(box, build, back_end, policy):
    options, base = BACK_ENDS[back_end]
    box.write("base.json", base)
    box.write("new.json", policy)
    result = box.bare(build / "landstrip", "policy", "validate", *options, "-p", "base.json",
                      "-p", "new.json")
    return {gap for gap in result.ok().json["enforcement"]["gaps"] if "has no effect" in gap}


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_a_row_that_is_set_is_a_gap_on_every_back_end(box, build, back_end):
    assert not gaps_of(box, build, back_end, {})
    for name, value, *_ in KEYS:
        [gap] = gaps_of(box, build, back_end, policy_with(name, value))
        assert gap.startswith(f"{name} has no effect")


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_a_row_for_one_system_is_a_gap_only_there(box, build, back_end):
    gaps = gaps_of(box, build, back_end, policy_with("windows.latch", True))
    assert bool(gaps) == back_end.startswith("windows")


@pytest.mark.parametrize("name, value, widens", [(row[0], row[1], row[3]) for row in KEYS])
def test_a_row_stops_a_launch_unless_it_only_opens(box, build, name, value, widens):
    box.write("new.json", policy_with(name, value))
    box.bare(build / "landstrip", "policy", "compile", "-p", "new.json", "-o", "new.lsa").ok()
    for launcher in ([build / "landstrip", "run", "-p", "new.json"],
                     [build / "landstrip-exec", "new.lsa"]):
        for enforcement, runs in (("default", widens), ("strict", False), ("best-effort", True)):
            result = box.bare(*launcher, "--enforcement", enforcement, "--", "echo", "ran")
            assert (result.stdout == "ran\n") == runs
            assert runs or enforcement == "strict" or name in result.stderr


def test_a_row_that_an_emitter_declares_is_no_gap_there(box, build):
    box.write("new.json", policy_with("filesystem.guard", True))
    assert box.bare(build / "declaring", "run", "-p", "new.json", "--", "true").ok().stderr == ""


def test_a_row_is_a_gap_in_the_library(box, build):
    driver = build / "driver"
    subprocess.run([need("cc"), "-pthread", f"-I{SOURCE / 'lib'}", "-o", driver,
                    SOURCE / "tests/library/driver.c", build / "liblandstrip.so.1",
                    f"-Wl,-rpath,{build}"], check=True)
    for step in ("confine", "seatbelt"):
        policy = json.dumps(policy_with("filesystem.guard", True))
        result = box.bare(driver, "text", "p.json", policy, "", step, "", "", "").ok()
        assert "filesystem.guard has no effect" in result.stdout
