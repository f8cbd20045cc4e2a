"""A filesystem that ignores case, as Windows drives under WSL and shared macOS folders do."""

import os

import pytest

from harness import filesystem, need

POLICY = filesystem(allowWrite=["."], denyWrite=["**/.env", "hooks"], denyRead=["secret"])
MOUNTED = """lowntfs-3g -o ignore_case "$OUT/image" "$WORK"; trap 'cd /; umount "$WORK"' EXIT
    cd "$WORK"; mkdir hooks; echo kept >.env; echo hidden >secret; echo open >plain
    test -e .ENV; "$@"; cat .env plain; ls hooks"""
ATTEMPTS = "cat SECRET; echo lost >.ENV; touch HOOKS/new; echo changed >PLAIN"


@pytest.mark.heavy
def test_denials_cover_every_spelling(box):
    if os.geteuid() != 0 or not os.path.exists("/dev/fuse"):
        pytest.skip("needs root and FUSE")
    need("lowntfs-3g")

    def outcome(*launcher):
        box.bare("sh", "-ec", 'truncate -s 8M "$OUT/image"; mkntfs -qFf "$OUT/image"').ok()
        return box.bare("unshare", "-m", "sh", "-ec", MOUNTED, "sh",
                        *launcher, "sh", "-c", ATTEMPTS).ok().stdout.split()

    assert outcome() == ["hidden", "lost", "changed", "new"]
    assert outcome(*box.launcher(POLICY)) == ["kept", "changed"]


def test_other_spellings_are_other_files_elsewhere(box):
    box.write(".env", "kept")
    box.sh(POLICY, "echo new >.ENV").ok()
    assert (box.read(".env"), box.read(".ENV")) == ("kept", "new\n")
