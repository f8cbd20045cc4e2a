"""Mistakes that users of other sandboxes made in their policies."""

import os

import pytest

from harness import filesystem

pytestmark = pytest.mark.portable


@pytest.mark.parametrize("keys, key, fix", [
    ('"denyWrtie": [".env"]', "denyWrtie", "denyWrite"),
    ('"denyRead": ["a"], "denyRead": ["b"]', "denyRead", "one"),
    ('"denyRead": ["$HOME/.ssh"]', "denyRead", "~/"),
])
def test_the_error_names_the_file_the_key_and_the_fix(box, keys, key, fix):
    policy = box.write("$OUT/mine.json", '{"filesystem": {"allowWrite": ["."], %s}}' % keys)
    result = box.cli("policy", "validate", "-p", policy)
    assert (result.status, result.json["valid"]) == (1, False)
    assert all(part in result.json["error"]["message"] for part in ("mine.json", key, fix)), result
    assert box.run(policy, "touch", "ran").status == 1 and not os.listdir(box.work)


def test_a_glob_that_misses_a_write_root_is_pointed_out(box):
    def warnings(*roots):
        policy = box.write("$ROOT/p.json", filesystem(allowWrite=roots, denyWrite=["**/.env"]))
        return str(box.cli("policy", "validate", "-p", policy).ok().json.get("warnings", ""))

    assert "**/.env" in warnings(".", "$OUT") and "starting directory" in warnings(".", "$OUT")
    assert "**/.env" not in warnings(".")
