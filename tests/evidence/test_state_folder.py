"""What landstrip keeps in the state folder costs a later run nothing, and stays closed to it."""

import os
import re

import pytest

from evidence.host import Host
from evidence.test_own_temp import DENIED, DEV, RECORD
from harness import W

STORE = "~/.local/state/landstrip/runs"


@pytest.mark.parametrize("policy, folders", [(DEV, [STORE, RECORD]),
                                             (["--allow-write", "."], [RECORD])])
def test_it_changes_no_route(box, policy, folders):
    def plan():
        # With home beneath /tmp, the key alone would send every read to the supervisor.
        layer = box.write("p.json", {"filesystem": {"allowOwnTempFiles": False}})
        linux = box.cli("policy", "resolve", *policy, "-p", layer).ok().json["compiled"]
        return linux["reads"], linux["calls"]
    box.run(policy, "true").ok()
    before = plan()
    for folder in folders:
        box.mkdir(folder)
    assert plan() == before and before[0] != "supervised"


@pytest.mark.parametrize("entry", ["~", STORE, f"{STORE}/1", f"{STORE}/1/f", "~/**/f"])
@pytest.mark.parametrize("home", [["--real-home"], ["--allow-read", "~/.local/state/f"]])
def test_no_rule_opens_the_content_of_the_store(user_box, entry, home):
    files = [user_box.write(name, "seen") for name in (f"{STORE}/1/f", "~/.local/state/f")]
    result = user_box.run([*DEV, *home, "--allow-read", entry], "cat", *files)
    assert result.status and result.stdout == "seen"


def test_no_host_opens_the_content_of_the_store(box):
    hidden, other = (box.write(name, "seen") for name in (f"{STORE}/1/f", "secret"))
    host = Host("allow")
    caller = host.launch(box, {"filesystem": {**W["filesystem"], "hideContent": ["secret"]}},
                         ["--traps", "all"])
    assert caller.open(hidden, os.O_RDONLY) == DENIED and caller.open(other, os.O_RDONLY) >= 0
    host.close()


def test_the_names_in_the_store_tell_nothing_of_what_was_saved(user_box):
    box = user_box
    box.bare("sh", "-c", "mkdir secret; echo secret >secret/secret; ln -s secret secret/link").ok()
    box.sh(DEV, "echo >>secret/secret; rm -r secret", options=["--record"]).ok()
    listing = f"find {STORE} -mindepth 1 -printf '%f%l\\n'"
    seen = box.sh([*DEV, "--real-home"], listing, cwd="$OUT").ok().stdout
    assert "journal" in seen.split()
    ours = r"[0-9a-f]+(\.link)?|of(-[0-9a-f]+)+|journal|ended|\.(lock|pruned|reserve\d)"
    assert all(re.fullmatch(ours, name) for name in seen.split()), seen
    box.cli("undo").ok()
    assert box.read("secret/link") == "secret\n"
