"""The extensions learn the policy's keys from the schema that the build writes."""

import json
import shutil
import subprocess

import pytest

from harness import BUILD, SOURCE

pytestmark = pytest.mark.heavy

SCRIPT = """
import { policyOf, settingsOf, tightens } from "./settings.mts";
const settings = settingsOf(JSON.parse(process.argv[1]));
const tightening = settings.filter(tightens).map(({ key }) => key);
console.log(JSON.stringify([policyOf(settings), tightening]));
"""


@pytest.fixture
def schema():
    return json.loads((BUILD / "policy.schema.json").read_text())


def read_with(schema, document, folder):
    """The policy that the extensions pass on, and the keys that a project may set unasked."""
    shutil.copy(SOURCE / "integrations/core/settings.ts", folder / "settings.mts")
    (folder / "policy.schema.json").write_text(json.dumps(schema))
    command = ["node", "--input-type=module", "-e", SCRIPT, json.dumps(document)]
    return json.loads(subprocess.check_output(command, cwd=folder))


def test_a_new_key_needs_no_change_to_the_extensions(schema, tmp_path):
    schema["properties"]["novel"] = {"properties": {
        "deny": {"x-list": True, "x-stricter": "more"},
        "allow": {"x-list": True, "x-stricter": "fewer"},
        "closed": {"x-strictest": False}, "opened": {"x-strictest": False}, "size": {}}}
    document = {"novel": {"deny": ["a"], "allow": ["b", "c"], "closed": False, "opened": True,
                          "size": 0, "unknown": False}}
    assert read_with(schema, document, tmp_path) == [document, ["novel.deny", "novel.closed"]]


def test_only_denials_apply_without_approval(schema, tmp_path):
    document = json.loads((SOURCE / "tests/agents/released/sandbox.json").read_text()
                          .partition("\n")[2])
    policy, tightening = read_with(schema, document, tmp_path)
    assert {"enabled": True, **policy} == document
    assert set(tightening) == {
        "enabled", "filesystem.denyRead", "filesystem.denyWrite", "filesystem.denyReadAlways",
        "filesystem.denyWriteAlways", "network.deniedDomains", "network.allowNetwork",
        "network.allowAllUnixSockets", "environment.deny"}


@pytest.mark.parametrize("section, name, strict, loose", [
    ("network", "allowNetwork", False, True), ("network", "allowLocalBinding", False, True),
    ("network", "allowAllUnixSockets", False, True), ("windows", "allowLoopback", False, True),
    ("windows", "appContainerMode", "lpac", "standard")])
def test_a_switch_tightens_in_one_position(schema, tmp_path, section, name, strict, loose):
    assert read_with(schema, {section: {name: strict}}, tmp_path)[1] == [f"{section}.{name}"]
    assert read_with(schema, {section: {name: loose}}, tmp_path)[1] == []


def test_literal_entries_and_top_level_switches_keep_their_meaning(schema, tmp_path):
    literal = {"path": "a*", "literal": True}
    document = {"enableWeakerNetworkIsolation": True,
                "filesystem": {"denyRead": [literal, "a*"], "allowWrite": [literal]}}
    assert read_with(schema, document, tmp_path) == [document, ["filesystem.denyRead"] * 2]


def test_records_ports_and_extends_keep_their_meaning_and_need_approval(schema, tmp_path):
    credential = {"variable": "A_KEY", "upstream": "https://example.com", "urlVariable": "A_URL",
                  "methods": ["POST"]}
    document = {"extends": ["node", "go"],
                "network": {"credentials": [credential], "allowLocalPorts": [80, 5432]},
                "filesystem": {"seedCache": [{"from": ["~/a"], "to": "a"}]}}
    assert read_with(schema, document, tmp_path) == [document, []]
