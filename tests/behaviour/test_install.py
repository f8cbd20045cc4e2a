"""`make install` gives programs that need nothing of the checkout."""

import os
import subprocess

import pytest

from harness import BUILD, ORDINARY, SOURCE, W, need


@pytest.mark.heavy
def test_the_installed_programs_run_elsewhere(make_box):
    box = make_box(user=ORDINARY)
    prefix = box.mkdir("$ROOT/prefix")
    subprocess.run([need("make"), "-s", "-C", BUILD, "install", f"prefix={prefix}"], check=True)
    assert (prefix / "share/man/man1/landstrip.1").is_file()
    policy = box.write("$ROOT/policy.json", W)
    hide = ["--deny-read", SOURCE, "--deny-read", BUILD]
    box.bare("sh", "-ec", """
        landstrip policy compile "$@" -o $OUT/artifact
        landstrip run "$@" -- touch a $OUT/a || landstrip-exec $OUT/artifact -- touch b $OUT/b ||
        landstrip run "$@" -- landstrip policy validate --mode workspace-write
        """, "sh", "-p", policy, *hide, env={"PATH": f"{prefix}/bin:/usr/bin:/bin"}).ok()
    assert sorted(os.listdir(box.work)) == ["a", "b"] and os.listdir(box.out) == ["artifact"]
