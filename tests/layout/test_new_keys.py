"""A key takes one row of the table: a copy of the tree gets some, and nothing else changes."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import SOURCE, need_module

pytestmark = pytest.mark.heavy

ROWS = """#define OTHER_KEYS(KEY) \\
    KEY(fly, SWITCH, "network.allowFlying", LESS, "New.", .flag = "--fly", .help = "Fly") \\
    KEY(guard, SWITCH, "filesystem.guard", MORE, "New.") \\
    KEY(room, SIZE, "filesystem.room", LESS, "New.", .flag = "--room", .help = "Room") \\
    KEY(wait, DURATION, "filesystem.wait", LESS, "New.") \\
    KEY(seats, COUNT, "seats", LESS, "New.") \\
    KEY(doors, PORTS, "network.doors", LESS, "New.") \\
    KEY(labels, TEXTS, "network.labels", MORE, "New.") \\
    KEY(routes, RECORDS, "network.routes", LESS, "New.", \\
        .members = (const struct record_member[]){ \\
        { "to", true, false, false }, { "via", false, true, false }, { 0 } }) \\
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
    subprocess.run("../configure -q --disable-dependency-tracking --without-musl CFLAGS=-O0 && "
                   "make -s >/dev/null", shell=True, cwd=tree / "build", env=env, check=True)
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
    policy("learn", "-p", "new.json", "-o", "again.json", "--", "true").ok()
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
