"""The extensions learn the policy's keys from the schema that the build writes."""

import json
import shutil
import subprocess

import pytest

from harness import BUILD, SOURCE

pytestmark = pytest.mark.heavy

SCRIPT = """
import { policyOf, settingsOf } from "./settings.mts";
const settings = settingsOf(JSON.parse(process.argv[1]));
console.log(JSON.stringify(policyOf(settings)));
"""


@pytest.fixture
def schema():
    return json.loads((BUILD / "policy.schema.json").read_text())


def read_with(schema, document, folder):
    """The policy that the extensions pass on."""
    shutil.copy(SOURCE / "integrations/core/settings.ts", folder / "settings.mts")
    (folder / "policy.schema.json").write_text(json.dumps(schema))
    command = ["node", "--input-type=module", "-e", SCRIPT, json.dumps(document)]
    return json.loads(subprocess.check_output(command, cwd=folder))


def test_a_new_key_needs_no_change_to_the_extensions(schema, tmp_path):
    schema["properties"]["novel"] = {"properties": {
        "deny": {"x-list": True}, "allow": {"x-list": True}, "closed": {}, "size": {}}}
    document = {"novel": {"deny": ["a"], "allow": ["b", "c"], "closed": False, "opened": True,
                          "size": 0, "unknown": False}}
    assert read_with(schema, document, tmp_path) == document


def test_literal_entries_and_top_level_switches_keep_their_meaning(schema, tmp_path):
    literal = {"path": "a*", "literal": True}
    document = {"enableWeakerNetworkIsolation": True,
                "filesystem": {"denyRead": [literal, "a*"], "allowWrite": [literal]}}
    assert read_with(schema, document, tmp_path) == document


def test_records_ports_and_extends_keep_their_meaning(schema, tmp_path):
    credential = {"variable": "A_KEY", "upstream": "https://example.com", "urlVariable": "A_URL",
                  "methods": ["POST"]}
    document = {"extends": ["node", "go"],
                "network": {"credentials": [credential], "allowLocalPorts": [80, 5432]},
                "filesystem": {"seedCache": [{"from": ["~/a"], "to": "a"}]}}
    assert read_with(schema, document, tmp_path) == document
