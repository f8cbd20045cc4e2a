"""--cache-dir."""

import os
import resource

import pytest

from artifact.layout import compile_policy
from harness import CURRENT, ORDINARY, W, snapshot

CACHE = ["--cache-dir", "cache"]


def fill_cache(box):
    policy = box.write("$ROOT/policy.json", W)
    return box.path(box.cli("policy", "compile", "-p", policy, *CACHE).ok().json["path"])


def test_nothing_is_cached_unasked(box):
    box.run({}, "true").ok()
    assert [os.listdir(folder) for folder in (box.work, box.home, box.tmp)] == [[], [], []]


def test_compile_names_the_entry_by_its_key_in_a_private_folder(user_box):
    found = user_box.cli("policy", "compile", "--cache-dir", "a/b/", umask=0).ok().json
    assert found == {"path": f"a/b/{found['key']}.lsa", "key": found["key"]}
    assert user_box.path("a/b").stat().st_mode & 0o077 == 0
    assert user_box.path(found["path"]).stat().st_mode & 0o022 == 0
    user_box.bare(user_box.programs.loader, found["path"], "--", "true").ok()


def test_a_warm_cache_is_left_alone(box):
    fill_cache(box)
    before = snapshot(box.path("cache"))
    assert "cache hit" in box.run(W, "true", options=[*CACHE, "--debug"]).ok().stderr
    assert snapshot(box.path("cache")) == before


def test_a_changed_policy_gets_its_own_entry(box):
    fill_cache(box)
    box.run({}, "touch", "f", options=CACHE)
    assert not box.path("f").exists()
    assert len(os.listdir(box.path("cache"))) == 2


def test_64_runs_share_one_cold_cache(box):
    launcher = box.launcher(W, ["--cache-dir", "deep/cache"])
    gate, opener = os.pipe()
    runs = [box.spawn("sh", "-c", 'read _; exec "$@"', "sh", *launcher, "touch", f"ran-{n}",
                      stdin=gate) for n in range(64)]
    os.close(opener)
    os.close(gate)
    assert [box.finish(run).ok().stderr for run in runs] == [""] * 64
    assert len(list(box.work.glob("ran-*"))) == 64
    (entry,) = box.path("deep/cache").iterdir()
    box.cli("policy", "compile", "-p", box.root / "policy.json", "-o", entry, "--check").ok()


@pytest.mark.parametrize("damage", ["empty", "short", "flipped", "wider", "fifo", "link"])
def test_a_damaged_entry_is_rebuilt_and_never_obeyed(box, damage):
    entry = fill_cache(box)
    good = entry.read_bytes()
    wider = compile_policy(box, ["--allow-write", "/"])
    widened = wider.read_bytes()
    entry.unlink()
    if damage == "fifo":
        os.mkfifo(entry)
    elif damage == "link":
        entry.symlink_to(wider)
    else:
        entry.write_bytes({"empty": b"", "short": good[:-1], "flipped": b"?" + good[1:],
                           "wider": widened}[damage])
    box.sh(W, "touch inside $OUT/outside", options=CACHE)
    assert box.path("inside").exists() and not os.listdir(box.out)
    assert (entry.read_bytes(), wider.read_bytes()) == (good, widened)


def assert_cache_refused(box, words):
    for result in (box.run(W, "touch", "ran", options=CACHE), box.cli("policy", "compile", *CACHE)):
        assert (result.status, result.trap["code"]) == (1, "POLICY_IO_FAILED")
        assert words in result.trap["message"]
    assert not box.path("ran").exists()


@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777], ids=oct)
def test_a_folder_that_others_can_write_is_refused(user_box, mode):
    user_box.mkdir("cache").chmod(mode)
    assert_cache_refused(user_box, "chmod go-w")
    assert not os.listdir(user_box.path("cache"))
    user_box.path("cache").chmod(0o755)
    user_box.run(W, "touch", "ran", options=CACHE).ok()


@pytest.mark.skipif(not CURRENT.is_root, reason="only root can give a folder away")
def test_a_folder_of_another_user_is_refused(box):
    os.chown(box.mkdir("cache"), ORDINARY.uid, ORDINARY.gid)
    assert_cache_refused(box, "another user")


def test_a_file_is_no_cache_folder(box):
    box.write("cache")
    assert_cache_refused(box, "Not a directory")


def test_the_program_cannot_change_the_cache(box):
    fill_cache(box)
    before = snapshot(box.path("cache"))
    box.sh(W, "touch fine cache/new; rm -rf cache; mv cache c; chmod 777 cache", options=CACHE)
    assert box.path("fine").exists()
    assert snapshot(box.path("cache")) == before


def test_a_cache_that_cannot_be_written_does_not_stop_a_run(box):
    result = box.sh(W, "touch inside $OUT/outside; grep SigIgn /proc/self/status", options=CACHE,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "warning: cannot write cache/" in result.stderr
    assert box.path("inside").exists() and not os.listdir(box.out)
    assert not os.listdir(box.path("cache"))
    assert result.stdout == box.bare("grep", "SigIgn", "/proc/self/status").stdout
