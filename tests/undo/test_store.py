"""The store is checked before it is used, old stores still open, and pruning is fair."""

import os
import shutil
import struct
from pathlib import Path

import pytest

from harness import need
from undo.steps import (STORE, assert_refuses, assert_undoes, conflicts, listed, record, runs_of)
from undo.trees import picture

ENTRY = struct.Struct("<6Iq4Q4q4I")


def flip(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1:]


DAMAGE = {"emptied": lambda data: b"", "halved": lambda data: data[:len(data) // 2],
          "zeroed": lambda data: bytes(len(data)), "flipped": flip, "removed": None,
          "short of an entry": lambda data: data[:-ENTRY.size]}


def damage(path, how):
    path.write_bytes(DAMAGE[how](path.read_bytes())) if DAMAGE[how] else path.unlink()


def entries(journal):
    """Each entry's fields, and what follows it."""
    while journal:
        fields = list(ENTRY.unpack_from(journal))
        yield fields, journal[ENTRY.size:ENTRY.size + fields[1]]
        journal = journal[ENTRY.size + fields[1]:]


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_copy_is_never_put_back(project, how):
    record(project, "echo more >>a; rm b").ok()
    (run,), changed = runs_of(project), project.read("a")
    (copy,) = [path for path in run.iterdir() if path.name.isdigit()]
    damage(copy, how)
    assert f"run {run.name} is damaged" in assert_refuses(project).stderr
    assert "damaged" in conflicts(project, project.cli("changes"))["a"]
    assert project.cli("changes", "--diff").status
    assert project.cli("undo", "--force").status == 1
    assert project.read("a") == changed and project.read("b").startswith("b 0")


def test_an_emptied_link_is_never_put_back(project):
    record(project, "sed -i 1d a").ok()
    (run,) = runs_of(project)
    damage(next(run.glob("*.link")), "emptied")
    assert f"run {run.name} is damaged" in assert_refuses(project).stderr


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_journal_is_refused_by_name(project, how):
    record(project, "rm a", "--tag", "t").ok()
    record(project, "rm b", "--tag", "t").ok()
    first, last = runs_of(project)
    damage(last / "journal", how)
    for words in ([], ["--force"], [last.name], ["--tag", "t"]):
        assert f"run {last.name} is damaged" in assert_refuses(project, *words).stderr
    assert project.cli("runs").json["runs"][0]["state"] == "damaged"
    assert listed(project, project.cli("undo", first.name).ok().json) == [("removed", "a")]


def test_a_damaged_run_of_another_folder_is_in_nobodys_way(project):
    before = picture(project.work)
    record(project, "rm a").ok()
    record(project, ": >f", cwd=project.out).ok()
    damage(runs_of(project)[-1] / "journal", "emptied")
    assert_undoes(project, before)


def test_a_run_is_on_the_disk_when_landstrip_returns(project):
    need("strace")
    words = project.launcher(["--allow-write", "."], ["--record"])
    traced = project.bare("strace", "-fye", "trace=fsync", *words, "sh", "-c", "echo x >>a",
                          env={"ASAN_OPTIONS": "detect_leaks=0"}).ok().stderr
    (run,) = runs_of(project)
    for path in [run, run.parent, run / "journal", *run.glob("[0-9]*")]:
        assert f"<{path}>" in traced


def install(box, fixture):
    shutil.copytree(Path(__file__).parent / fixture, box.path(STORE))
    box.path(STORE).chmod(0o700)
    return runs_of(box)[0]


@pytest.mark.parametrize("fixture", ["store-1", "store-2"])
def test_a_stored_run_still_opens_and_is_pruned(box, fixture):
    install(box, fixture)
    (run,) = box.cli("runs", "--all").ok().json["runs"]
    assert (run["tag"], run["status"], run["state"]) == ("fixture", 0, "ended")
    shown = box.cli("changes", run["id"]).ok().json
    assert {"/project/a", "/project/src/c"} <= {each["path"] for each in shown["changes"]}
    assert not [each for each in shown["conflicts"] if "damaged" in each["reason"]]
    assert box.cli("runs", "--prune", "--all").ok().json["pruned"] == [run["id"]]


@pytest.mark.parametrize("name", ["3", "5.link", "journal"])
def test_damage_to_a_version_1_store_is_found(box, name):
    run = install(box, "store-1")
    damage(run / name, "emptied")
    refused = box.cli("undo", run.name)
    assert refused.status and f"run {run.name} is damaged" in refused.stderr


def as_version_1(run, days_old=0):
    """Version 1 is version 2 without its checksums, its later entries and its empty files."""
    kept, shift = b"", days_old * 86400 * 10**9
    for fields, data in entries((run / "journal").read_bytes()):
        fields[4:7] = [1 if fields[0] == 1 else fields[4], 0, fields[6] - shift]
        kept += ENTRY.pack(*fields) + data if fields[0] <= 9 else b""
    (run / "journal").write_bytes(kept)
    for path in [*run.glob("of-*"), *run.glob("ended")]:
        path.unlink()


def test_a_version_1_run_is_undone(project):
    before = picture(project.work)
    record(project, "echo x >>a; rm b; mv src lib; mkdir n; : >n/f").ok()
    as_version_1(*runs_of(project))
    assert_undoes(project, before)


def make_large(run):
    """Takes the blocks without writing them."""
    with open(run / "999.link", "wb") as file:
        try:
            os.posix_fallocate(file.fileno(), 0, 4300 << 20)
        except OSError:
            pytest.skip("the disk has no room for 4.2 GiB")


def test_size_takes_no_recent_run_of_another_project(box):
    for name in ("old", "thesis", "$OUT/first", "$OUT/big"):
        box.write(name, "text")
        record(box, f"rm {box.path(name)}", cwd=box.path(name).parent).ok()
    old, thesis, first, big = runs_of(box)
    as_version_1(old, days_old=2)
    make_large(big)
    box.path(f"{STORE}/.pruned").unlink()
    record(box, "true", cwd=box.home).ok()
    assert runs_of(box)[:-1] == [thesis, first, big]
    assert box.cli("runs", "--prune", cwd=box.out).ok().json["pruned"] == [first.name]
    box.cli("undo").ok()
    assert box.read("thesis") == "text"
