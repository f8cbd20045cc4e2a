"""The profile with the Anthropic Sandbox Runtime's built-in protections."""

import pytest

from harness import filesystem, network

PROTECTED = [
    ".git/hooks/pre-commit", ".git/config", ".gitconfig", ".gitmodules", ".bashrc", ".bash_profile",
    ".zshrc", ".zprofile", ".profile", ".ripgreprc", ".mcp.json", ".vscode/tasks.json",
    ".idea/workspace.xml", ".claude/commands/a.md", ".claude/agents/a.md",
]
FILE = network(filesystem(allowWrite=[".", "$OUT"], denyRead=[], denyWrite=[]),
               allowedDomains=[], deniedDomains=[])


@pytest.mark.parametrize("folder", [".", "a/b", "$OUT", "$OUT/a"])
def test_it_keeps_what_that_runtime_keeps(box, folder):
    names = [f"{folder}/{name}" for name in [*PROTECTED, ".git/HEAD", ".claude/notes"]]
    for name in names:
        box.write(name, "old")
    box.sh({**FILE, "extends": ["sandbox-runtime"]},
           "; ".join(f"printf new >{name}" for name in names))
    assert [box.read(name) for name in names] == ["old"] * len(PROTECTED) + ["new"] * 2


def test_validate_stops_warning_once_it_is_added(box):
    def warns(**keys):
        report = box.cli("policy", "validate", "-p", box.write("$OUT/p.json", {**FILE, **keys}))
        return any("Sandbox Runtime" in text for text in report.ok().json.get("warnings", []))

    assert warns() and not warns(extends=["sandbox-runtime"])
