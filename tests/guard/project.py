"""A project with a remote, and the policies that guard it."""

from harness import need

WS, ONLY = ["--mode", "workspace-write"], ["--mode", "workspace-only"]
KEY = {"filesystem": {"allowWrite": ["."], "guardGit": True}}
SETTINGS = """[user]
name = a
email = a@example.com
[init]
defaultBranch = main
[protocol "file"]
allow = always
"""


def outside(box, script, **how):
    return box.bare("/bin/sh", "-ec", script, **how).ok().stdout


def inside(box, policy, script, **how):
    """Runs work that must succeed with nothing denied."""
    result = box.sh(policy, "set -e\n" + script, **how).ok()
    assert not result.traps, result
    return result.stdout


def start_project(box):
    need("git")
    box.write("~/.gitconfig", SETTINGS)
    outside(box, """git init -q; echo a >f; git add f; git commit -qm first
                    git clone -q --bare . $OUT/remote; git remote add origin $OUT/remote""")
    return box
