"""Full disks, stores on other file systems, sparse files and deep trees."""

import os

import pytest

from harness import need
from undo.steps import (STORE, assert_refuses, assert_undoes, conflicts, listed, outside, record,
                        runs_of)
from undo.trees import picture

FILLERS = {"a new file": "cat /dev/zero >junk", "an old file": "cat /dev/zero >>log",
           "a replaced file": "rm log; cat /dev/zero >log",
           "small files": "mkdir d; for i in $(seq 3000); do echo >d/$i || break; done"}


def one_disk(box, mount, options):
    mount(box.out, options)
    box.work = box.mkdir(box.out / "work")
    box.home = box.env["HOME"] = box.mkdir(box.out / "home")


def fill_project(box):
    box.write("g", "the only copy\n" * 9000)
    box.write("log", "line\n")
    box.write("f", "text\n" * 9000)
    box.hand_over()
    return picture(box.work)


@pytest.mark.parametrize("filler", FILLERS)
@pytest.mark.parametrize("disks", ["size=4m", "size=4m,nr_inodes=200", "the project's alone"])
def test_it_works_on_the_disk_that_the_run_filled(user_box, mount, filler, disks):
    one_disk(user_box, mount, disks) if "=" in disks else mount(user_box.work, "size=4m")
    before = fill_project(user_box)
    record(user_box, f"rm g; : >f; {FILLERS[filler]}")
    disk = os.statvfs(user_box.work)
    assert disk.f_bavail < 64 or disk.f_favail < 3
    done = assert_undoes(user_box, before)
    assert bool(done["discarded"]) == ("=" in disks)
    outside(user_box, "head -c 100000 /dev/zero >more")


def test_a_disk_that_something_else_filled_costs_no_version(user_box, mount):
    one_disk(user_box, mount, "size=4m")
    before = fill_project(user_box)
    record(user_box, "rm g; echo x >>log; echo new >new").ok()
    after = picture(user_box.work)
    user_box.bare("sh", "-c", "cat /dev/zero >$OUT/other")
    done = assert_undoes(user_box, before)
    assert not done["discarded"]
    assert_undoes(user_box, after, done["undo"])


def test_a_full_disk_never_costs_the_users_own_edit(user_box, mount):
    one_disk(user_box, mount, "size=4m")
    fill_project(user_box)
    record(user_box, "rm g; cat /dev/zero >junk")
    outside(user_box, "echo mine 1<>junk")
    forced = user_box.cli("undo", "--force").ok()
    assert not forced.json["discarded"] and "prune" not in forced.stderr
    (kept,) = runs_of(user_box)[-1].glob("*.link")
    assert kept.read_bytes().startswith(b"mine")


@pytest.mark.parametrize("other", ["twin", "src/deep/twin", "$OUT/far/twin"])
@pytest.mark.parametrize("script", ["echo x >>a; rm a", "rm a", "chmod 600 a; sed -i 1d a"])
def test_hard_links_come_back_from_another_file_system(project, mount, other, script):
    mount(project.home)
    project.mkdir("$OUT/far")
    os.link(project.path("a"), project.path(other))
    project.hand_over()
    before = picture(project.work)
    record(project, script).ok()
    after = picture(project.work)
    done = assert_undoes(project, before)
    assert project.path("a").samefile(project.path(other))
    assert_undoes(project, after, done["undo"])


def test_an_edit_under_the_other_name_is_a_conflict(project, mount):
    mount(project.home)
    os.link(project.path("a"), project.path("twin"))
    record(project, "echo x >>a; rm a").ok()
    outside(project, "echo mine >>twin")
    assert "a" in conflicts(project, assert_refuses(project, "--", "a"))


@pytest.mark.parametrize("script, kind", [("echo x 1<>disk", "changed"), ("rm disk", "removed")])
def test_a_sparse_file_costs_what_it_holds(project, mount, script, kind):
    mount(project.home, "size=2m")
    outside(project, "echo head >disk; truncate -s 1T disk; echo tail >>disk; truncate -s 2T disk")
    record(project, script, "--record-budget", "1").ok()
    assert listed(project, project.cli("undo").ok().json) == [(kind, "disk")]
    with open(project.path("disk"), "rb") as file:
        assert file.read(5) + os.pread(file.fileno(), 5, 1 << 40) == b"head\ntail\n"
    status = project.path("disk").stat()
    assert status.st_size == 2 << 40 and status.st_blocks < 1000


def test_the_work_grows_linearly_with_depth(box):
    need("strace")
    calls = []
    for depth in (100, 400):
        path = "/".join("d" * depth)
        outside(box, f"mkdir -p {path}; echo x >{path}/f")
        record(box, f"rm -r d; mkdir -p n/{path}").ok()
        box.bare("strace", "-o", box.out / "calls", box.landstrip, "undo",
                 env={"ASAN_OPTIONS": "detect_leaks=0"}).ok()
        calls.append(box.read("$OUT/calls").count("\n"))
        outside(box, f"test ! -e n; cat {path}/f; rm -r d {STORE}")
    assert calls[1] < 5 * calls[0]


def test_a_deep_tree_needs_few_descriptors(project):
    path = "/".join("d" * 300)
    outside(project, f"mkdir -p {path}; echo x >{path}/f")
    record(project, f"rm -r d; mkdir -p n/{path}").ok()
    outside(project, f"ulimit -n 40; {project.landstrip} undo; test ! -e n; cat {path}/f")
