"""The JSON Schema and the manual say what the parser does."""

import json
import re

import pytest

from harness import BUILD, SOURCE, need_module
from policy.front import texts

SCHEMA = json.loads((BUILD / "policy.schema.json").read_text())
MANUAL = (SOURCE / "man/landstrip-policy.5").read_text()
VALUES = [None, True, False, 0, 1, 65535, 65536, 1.5, "lpac", "standard", [], ["a"], [""], [1],
          [None], ["$A"], ["*.a.b:1"], {}, {"A": "b"}, {"A": 1}, {"A=": "b"}]


@pytest.fixture
def keys(front):
    lines = front.box.bare(front.program, "keys").ok().stdout.splitlines()
    return {name: kind for kind, name in map(str.split, lines)}


def test_the_schema_has_the_parsers_keys(keys):
    found = {}
    for name, schema in SCHEMA["properties"].items():
        members = {f"{name}.{key}": value for key, value in schema.get("properties", {}).items()}
        for key, value in (members or {name: schema}).items():
            found[key] = value.get("$ref", "own").split("/")[-1]
    others = ["$schema", "extends", "program", "claudeSettings", "projectFilesystem"]
    assert found == {**keys, **dict.fromkeys(others, "own")}


def test_the_schema_accepts_what_the_parser_does(front, keys):
    jsonschema = need_module("jsonschema")
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    validator = jsonschema.Draft7Validator(SCHEMA)
    own = [name for name, kind in keys.items() if kind == "own"]
    for name in [*own, "enabled", "credentials", "$schema", "network", "other", "windows.other"]:
        for value in VALUES:
            for part in reversed(name.split(".")):
                value = {part: value}
            assert validator.is_valid(value) == ("rules" in front.run(*front.file(value))), value


def test_the_manual_has_every_key_that_is_not_ignored(keys):
    words = {word.split(".")[-1] for line in re.findall(r"Cm .*", MANUAL) for word in line.split()}
    assert {name.split(".")[-1] for name, kind in keys.items() if kind != "ignored"} <= words


def test_the_manuals_examples_compile(front):
    as_json, as_yaml = re.findall(r"^\.Bd -literal.*?\n(.*?)^\.Ed", MANUAL, re.S | re.M)
    for ir in (front.ir(as_json), front.ir(as_yaml, "p.yaml")):
        assert texts(ir, "allowWrite") == ["."] and ir["warnings"] == []
