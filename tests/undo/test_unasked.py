"""Recording that nobody asked for never fails a command, and keeps what cannot be made again."""

import os

import pytest

from harness import wait_until
from undo.live import Live
from undo.steps import (HERE, STORE, assert_refuses, assert_undoes, conflicts, on_terminal,
                        outside, runs_of)
from undo.test_disks import one_disk
from undo.trees import picture

MIB = "x" * (1 << 20)


def attempt(box, script, *options, policy=HERE):
    return box.sh(policy, script, options=["--try-record", *options])


def test_a_spent_budget_drops_what_can_be_rebuilt_and_then_old_steps(project):
    for name in ("node_modules/m", "one", "two", "three"):
        project.write(name, MIB * 2)
    project.hand_over()
    live, kept = Live(project, "--record-budget", "5"), project.read("src/c")
    live.command("rm -rf src; echo 1 >>a")
    for name in ("one", "node_modules/m", "two"):
        live.command(f"echo new >{name}; echo more >>b")
    assert [step["allKept"] for step in live.steps()] == [True, True, False, True]
    live.command("echo new >three")
    assert [step["allKept"] for step in live.steps()] == [True, False, False, True, True]
    assert "not all kept" in on_terminal(project, "changes").decode()
    for name in ("one", "node_modules/m"):
        assert "not kept" in conflicts(project, assert_refuses(project, "--", name))[name]
    project.cli("undo", "--force", "--since", "1h").ok()
    assert project.read("src/c") == kept and project.read("a").endswith("a 29\n")
    assert project.read("b").endswith("b 29\n")
    assert [project.read(name) for name in ("one", "two", "three")] == ["new\n", MIB * 2, MIB * 2]


def test_a_copy_that_would_still_exceed_the_budget_drops_nothing(project):
    for name, size in (("one", 1), ("two", 3), ("three", 3)):
        project.write(name, MIB * size)
    live = Live(project, "--record-budget", "5")
    live.command("echo new >one")
    live.command("echo new >two; echo new >three")
    assert [step["allKept"] for step in live.steps()] == [True, False]
    project.cli("undo", "--", "one").ok()
    assert project.read("one") == MIB


def test_a_smaller_copy_gets_room_after_one_that_did_not(project):
    for name, size in (("one", 2), ("two", 2), ("large", 4), ("small", 3)):
        project.write(name, MIB * size)
    live = Live(project, "--record-budget", "5")
    live.command("echo new >one")
    live.command("echo new >two; echo new >large; echo new >small")
    project.cli("undo", "--", "small").ok()
    assert project.read("small") == MIB * 3


@pytest.mark.parametrize("budget, kept", [("5", [True, False, True]), ("3", [True, False, False])])
def test_the_version_from_before_the_launch_outlasts_the_commands_own(project, budget, kept):
    project.write("db", MIB * 2)
    live = Live(project, "--record-budget", budget)
    for _ in kept:
        live.command("sleep 0.02; echo 1 >>db")
    assert [step["allKept"] for step in live.steps()] == kept
    project.cli("undo", "--since", "1h").ok()
    assert project.read("db") == MIB * 2


def test_a_claim_takes_the_commands_own_version_first(user_box, mount):
    one_disk(user_box, mount, "size=128m")
    user_box.write("db", MIB * 2)
    live = Live(user_box)
    for _ in range(2):
        live.command("sleep 0.02; cp db new; echo 1 >>new; mv new db")
    live.steps()
    live.command(f"fallocate -l {os.statvfs(user_box.work).f_bavail * 4 + 1024}K new; rm new")
    user_box.cli("undo", "--since", "1h").ok()
    assert user_box.read("db") == MIB * 2


def test_a_later_copy_does_not_pass_for_one_that_was_left_out(project):
    project.write("big", MIB * 2)
    live = Live(project, "--record-budget", "1")
    live.command("echo 1 >big; echo 2 >big")
    live.command("echo 3 >big")
    assert "not kept" in conflicts(project, assert_refuses(project, "--since", "1h"))["big"]
    project.cli("undo").ok()
    assert project.read("big") == "2\n"
    assert "not kept" in conflicts(project, assert_refuses(project))["big"]


def test_force_keeps_the_last_version_of_a_moved_file_that_was_not_kept(project, mount):
    mount(project.home)
    project.write("big", MIB * 2)
    attempt(project, "mv big moved; cp moved x; mv x moved", "--record-budget", "1").ok()
    project.cli("undo", "--force").ok()
    assert project.read("moved") == MIB * 2


def test_what_can_be_rebuilt_comes_back_while_there_is_room(project):
    for name in ("node_modules/m/i.js", "build/x.o"):
        project.write(name, name)
    project.hand_over()
    before = picture(project.work)
    attempt(project, "rm -r node_modules; echo >build/x.o").ok()
    assert_undoes(project, before)


def test_a_nearly_full_disk_gets_its_space_back(user_box, mount):
    one_disk(user_box, mount, "size=32m")
    user_box.write("notes/mine", "the only copy")
    for index in range(26):
        user_box.write(f"node_modules/{index}", MIB[:-5000])
    user_box.hand_over()
    live = Live(user_box)
    live.command("rm -rf notes node_modules")
    for index in range(20):
        wait_until(lambda: os.statvfs(user_box.work).f_bavail > 1400)
        live.command(f"head -c 1M /dev/zero >new{index}")
    user_box.cli("undo", "--", "notes").ok()
    assert user_box.read("notes/mine") == "the only copy"


def test_a_full_store_refuses_no_change(project, mount):
    mount(project.mkdir(STORE), "size=512k,mode=700")
    os.chown(project.path(STORE), project.work.stat().st_uid, -1)
    project.bare("sh", "-c", f"cat /dev/zero >{STORE}/.junk")
    attempt(project, "rm a; echo new >b; mkdir d").ok()
    assert project.read("b") == "new\n"


def test_a_store_that_cannot_be_made_refuses_no_launch(project):
    project.write("~/.local/state/landstrip/runs", "a file")
    assert "cannot be undone" in attempt(project, "rm a").ok().stderr


def test_an_unreadable_file_can_be_changed_and_is_not_saved(project):
    attempt(project, "echo new >a; rm b", policy=[*HERE, "--deny-read", "a"]).ok()
    assert "not kept" in conflicts(project, assert_refuses(project))["a"]
    assert not outside(project, f"grep -rl 'a 29' {STORE} || :")
    project.cli("undo", "--force").ok()
    assert project.read("a") == "new\n" and project.path("b").exists()


def test_a_folder_or_a_link_may_go_to_the_private_home(project):
    before = picture(project.work, link_counts=False)
    project.cli("dev", "--", "/usr/bin/python3", "-c",
                "import os; os.chdir(os.environ['HOME']); work = os.environ['PWD']\n"
                "os.rename(work + '/src', 'src'); os.link(work + '/a', 'a')\n"
                "open('a', 'w'); open('src/c', 'w')", env={"PWD": str(project.work)}).ok()
    project.cli("undo", "--force").ok()
    assert picture(project.work, link_counts=False) == before


def stored(box):
    return int(outside(box, f"du -sm {STORE}").split()[0])


def test_builds_that_are_thrown_away_stay_within_the_budget(project):
    live = Live(project, "--record-budget", "5")
    for _ in range(6):
        live.command("mkdir build; head -c 2M /dev/zero >build/x")
        live.command("rm -r build")
    live.command("rm -r src")
    live.close().ok()
    assert stored(project) <= 5
    project.cli("undo", "--", "src").ok()
    assert project.read("src/c")


def test_packages_that_are_linked_from_a_cache_are_not_copied(project):
    project.write("node_modules/m", MIB)
    os.link(project.path("node_modules/m"), project.out / "cached")
    attempt(project, "rm -r node_modules").ok()
    assert not outside(project, f"find {STORE} -size +500k -links 1")
    project.cli("undo").ok()
    assert project.path("node_modules/m").samefile(project.out / "cached")


def test_a_step_copies_little_of_what_can_be_rebuilt(project):
    outside(project, "mkdir build; truncate -s 65M build/x")
    attempt(project, "echo >build/x; echo >a").ok()
    assert list(conflicts(project, assert_refuses(project))) == ["build/x"]


def test_notes_outlast_the_large_file_that_was_removed_with_them(user_box, mount):
    one_disk(user_box, mount, "size=32m")
    user_box.write("notes/mine", "the only copy")
    user_box.write("video", MIB * 26)
    live = Live(user_box)
    live.command("rm -rf notes video")
    wait_until(lambda: os.statvfs(user_box.work).f_bavail > 7000)
    user_box.cli("undo", "--", "notes").ok()
    assert user_box.read("notes/mine") == "the only copy"


def test_the_space_of_a_removed_file_can_be_claimed_at_once(user_box, mount):
    one_disk(user_box, mount, "size=32m")
    user_box.write("video", MIB * 26)
    attempt(user_box, "rm video; fallocate -l 26M new").ok()


@pytest.mark.parametrize("claim, fits, kept", [("50M", True, True), ("120M", True, False),
                                               ("130M", False, True)])
def test_a_removed_file_gives_way_to_a_claim_that_then_fits(user_box, mount, claim, fits, kept):
    one_disk(user_box, mount, "size=128m")
    user_box.write("notes", "the only copy")
    user_box.write("video", MIB * 40)
    result = attempt(user_box, f"rm notes video; fallocate -l {claim} new && rm new")
    assert (result.status == 0) == fits
    assert (user_box.cli("undo", "--", "video").status == 0) == kept
    user_box.cli("undo", "--", "notes").ok()
    assert user_box.read("notes") == "the only copy"


@pytest.mark.parametrize("limit, access", [("ulimit -f 9", "O_RDWR"), (":", "O_RDONLY")])
def test_a_claim_that_the_kernel_refuses_drops_nothing(user_box, mount, limit, access):
    one_disk(user_box, mount, "size=128m")
    user_box.write("video", MIB * 40)
    claim = f"import os; os.posix_fallocate(os.open('new', os.{access}), 0, 120 << 20)"
    assert "OSError" in attempt(user_box, f'rm video; : >new; {limit}; python3 -c "{claim}"').stderr
    user_box.cli("undo", "--", "video").ok()


@pytest.mark.parametrize("first", ["rm notes", "exec 3<video"])
def test_a_claim_that_would_still_not_fit_drops_nothing(user_box, mount, first):
    one_disk(user_box, mount, "size=128m")
    user_box.write("notes", MIB[:-5000])
    user_box.write("video", MIB * 2)
    size = "130500K" if "notes" in first else "126M"
    assert "No space" in attempt(user_box, f"{first}; rm video; fallocate -l {size} new").stderr
    user_box.cli("undo", "--", "video").ok()


def test_a_claim_that_fills_the_disk_as_it_fails_drops_nothing(user_box, mount):
    """ext4 keeps what a failed claim took. tmpfs soon gives it back, so `cat` takes it again."""
    one_disk(user_box, mount, "size=32m")
    user_box.write("video", MIB * 2)
    attempt(user_box, "rm video; fallocate -l 33M new; cat /dev/zero >new; sleep 0.1; rm new").ok()
    user_box.cli("undo", "--", "video").ok()


def test_a_command_that_fills_the_disk_drops_no_small_step(user_box, mount):
    one_disk(user_box, mount, "size=128m")
    user_box.write("notes/mine", MIB * 2)
    user_box.write("build/old", "x")
    live = Live(user_box)
    live.command("rm -rf notes build")
    live.command("! cat /dev/zero >$TMPDIR/log 2>/dev/null")
    wait_until(lambda: not outside(user_box, f"find {STORE} -path '*/spare/*'"))
    live.own("rm $TMPDIR/log")
    user_box.cli("undo", "--", "notes").ok()
    assert user_box.read("notes/mine") == MIB * 2


def test_a_disk_that_lacks_inodes_gets_them_back(user_box, mount):
    one_disk(user_box, mount, "size=64m,nr_inodes=1000")
    outside(user_box, "mkdir node_modules; cd node_modules; touch ../mine $(seq 800)")
    live = Live(user_box)
    live.command("rm -r mine node_modules")
    wait_until(lambda: os.statvfs(user_box.work).f_ffree >= 250)
    user_box.cli("undo", "--", "mine").ok()
    assert user_box.path("mine").exists()


def test_a_removal_that_fails_is_no_conflict_for_an_earlier_step(project):
    before = picture(project.work)
    live = Live(project)
    live.command("echo new >>a")
    first = live.steps()[0]["id"]
    live.command("! rmdir a 2>/dev/null")
    live.close().ok()
    assert_undoes(project, before, "--since", first)


def test_a_link_and_a_write_that_are_undone_leave_no_conflict(project):
    before = picture(project.work)
    for script in ("echo 1 >new", "ln new other", "echo 2 >>new"):
        attempt(project, script).ok()
    first, second, _ = (run.name for run in runs_of(project))
    project.cli("undo", "--since", second).ok()
    assert_undoes(project, before, first)


@pytest.mark.parametrize("change", ["echo new >src/c", "rm src/c"])
def test_a_folder_that_an_earlier_run_shut_is_still_saved(project, change):
    kept, dev = project.read("src/c"), ["--profile", "dev"]
    attempt(project, "chmod 300 src", policy=dev).ok()
    attempt(project, change, policy=dev).ok()
    project.cli("undo").ok()
    assert project.read("src/c") == kept
