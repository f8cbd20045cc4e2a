"""What the tests of undo do again and again."""

import contextlib
import os
import pty

from undo.trees import differences, picture

HERE = ["--allow-write", "."]
STORE = "~/.local/state/landstrip/runs"


def record(box, script, *options, policy=HERE, **how):
    return box.sh(policy, script, options=["--record", *options], **how)


def outside(box, script, **how):
    return box.bare("sh", "-ec", script, **how).ok().stdout.strip()


def listed(box, document):
    return [(each["change"], os.path.relpath(each["path"], box.work))
            for each in document["changes"]]


def on_terminal(box, *words):
    ours, theirs = pty.openpty()
    box.cli(*words, stdout=theirs).ok()
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while more := terminal.read(1 << 16):
            shown += more
    return shown


def assert_undoes(box, before, *words):
    done = box.cli("undo", *words).ok().json
    assert not differences(before, picture(box.work))
    return done


def assert_refuses(box, *words):
    before = picture(box.work)
    refused = box.cli("undo", *words)
    assert refused.status and not differences(before, picture(box.work))
    return refused


def conflicts(box, result):
    return {os.path.relpath(each["path"], box.work): each["reason"]
            for each in result.json["conflicts"]}


def runs_of(box):
    """The folders of the store's runs, oldest first."""
    return sorted(box.path(STORE).glob("[!.]*"))
