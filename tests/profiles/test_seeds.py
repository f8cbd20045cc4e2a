"""filesystem.seedCache: the user's cache serves a project, never changes, and slows no launch."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from harness import snapshot, wait_until

SEED = {"from": "${home}/warm", "to": "a/warm", "link": "*.zip", "skip": "*.lock"}
ENTER = "cd $XDG_CACHE_HOME/a && "
FILES = ("top", "d/index", "d/e/f/index", "d/e/f/p.zip", "d/e/x.lock", "g/p.zip")


class Seeded:
    def __init__(self, box, private):
        self.box, self.source = box, box.home / "warm"
        self.policy = {"extends": ["tools", "project"], "filesystem": {
            "privateHome": private, "allowRead": ["~/warm"], "seedCache": [SEED]}}
        for name in FILES:
            box.write(f"~/warm/{name}", name + "\n")

    def sh(self, script, **how):
        return self.box.sh(self.policy, ENTER + script, **how)

    def start(self, script, **how):
        return self.box.start(self.policy, "sh", "-c", ENTER + script, **how)

    def entries(self):
        """All that landstrip keeps in home, with no link followed."""
        return [os.path.join(parent, name) for top in (".landstrip", ".cache")
                for parent, folders, files in os.walk(self.box.home / top)
                for name in folders + files]

    def dangling(self):
        return [path for path in self.entries() if "/warm" in path and not os.path.exists(path)]


@pytest.fixture(params=[True, False], ids=["private home", "real home"])
def seeded(user_box, request):
    return Seeded(user_box, request.param)


def test_a_launch_makes_no_more_for_a_larger_cache(seeded):
    for number in range(3000):
        seeded.box.write(f"~/warm/d/{number % 30}/{number}", "x")
    assert seeded.sh("cat warm/d/*/[0-9]* | wc -c").ok().stdout.strip() == "3000"
    assert sum("/warm/" in path for path in seeded.entries()) == 3
    seeded.sh("echo >>warm/d/7/7").ok()
    assert sum("/warm/" in path for path in seeded.entries()) == 3 + 32 + 100


def test_a_large_top_folder_stays_folded_until_it_is_written(seeded):
    for number in range(1500):
        seeded.box.write(f"~/warm/{number:060}.zip")
    seeded.sh("test -L warm && echo >warm/new && test ! -L warm && cat warm/top").ok()


@pytest.mark.parametrize("change, check", [
    ("echo more >>warm/d/e/f/index", "grep more warm/d/e/f/index"),
    ("mkdir -p warm/d/e/f/new/er", "test -d warm/d/e/f/new/er"),
    ("rm warm/d/e/f/p.zip", "test ! -e warm/d/e/f/p.zip"),
    ("echo new >t && mv t warm/d/e/f/p.zip", "grep new warm/d/e/f/p.zip"),
    ("mv warm/d/e/f/index warm/g/moved", "grep d/e/f/index warm/g/moved"),
    ("chmod 700 warm/d/index", "test -x warm/d/index"),
    ("touch -d 2001-01-01 warm/d/index", "test warm/d/index -ot warm/top"),
    ("truncate -s0 warm/d/index", "test ! -s warm/d/index"),
    ("ln -s x warm/d/e/link && ln warm/top warm/g/twin", "test -L warm/d/e/link -a -f warm/g/twin"),
    (": >>warm/d/e/x.lock", "test ! -s warm/d/e/x.lock"),
    ("rm -r warm/d", "test ! -e warm/d")])
def test_a_change_lands_in_the_projects_cache(seeded, change, check):
    seeded.box.hand_over()
    before = snapshot(seeded.source)
    assert seeded.sh(f"{change} && {check} && cat warm/g/p.zip").ok().traps == []
    seeded.sh(check).ok()
    assert snapshot(seeded.source) == before


@pytest.mark.parametrize("script", [
    "echo >>warm/d/e/f/p.zip", "cd -P warm/d && echo >new", "echo >$WORK/../home/warm/d/new",
    "exec 3<warm/d/index; echo >/proc/self/fd/3", "ln warm/d/e/f/p.zip twin && echo >twin"])
def test_no_way_round_a_seed_changes_the_users_cache(seeded, script):
    seeded.box.hand_over()
    before = snapshot(seeded.source)
    assert seeded.sh(script).status and snapshot(seeded.source) == before


def test_a_link_that_poses_as_a_seeds_brings_nothing(seeded):
    seeded.box.write("~/hidden/d/id", "decoy")
    seeded.policy["filesystem"]["denyRead"] = ["~/hidden"]
    result = seeded.sh("rm warm/d && ln -s $WORK/../home/hidden/d warm/d; mkdir -p warm/d/x; "
                       "cat warm/d/id")
    assert not result.stdout and os.listdir(seeded.box.home / "hidden/d") == ["id"]


@pytest.mark.parametrize("name", ["out", "out/d", "out/d/id", "closed", "closed/id", "d/../out/d"])
def test_a_planted_link_to_the_seeds_own_source_brings_nothing_hidden(seeded, name):
    seeded.box.write("~/hidden/d/id", "decoy"), seeded.box.write("~/warm/closed/id", "decoy")
    (seeded.source / "out").symlink_to("../hidden")
    seeded.policy["filesystem"]["denyRead"] = ["~/hidden", "~/warm/closed"]
    result = seeded.sh(f"rm -f warm/out; n=warm/{name}; mkdir -p ${{n%/*}}; "
                       f"ln -s {seeded.source}/{name} $n; echo >>$n; mkdir $n/x; grep -Rs decoy .")
    assert not result.stdout and os.listdir(seeded.box.home / "hidden/d") == ["id"]
    assert not [path for path in seeded.entries() if path.endswith("/id")
                and not os.path.islink(path) and os.path.getsize(path) > 1]


@pytest.mark.parametrize("cleaned", [".", "d", "g"])
def test_the_launch_after_a_clean_finds_no_dangling_link(seeded, cleaned):
    seeded.sh("echo >warm/d/e/f/mine; echo >warm/g/mine").ok()
    shutil.rmtree(seeded.source / cleaned)
    assert seeded.dangling()
    seeded.sh("cat warm/d/e/f/mine warm/g/mine").ok()
    assert not seeded.dangling()


@pytest.mark.parametrize("first", ["", "mkdir warm/d/own && "])
def test_a_piece_that_is_listed_is_copied_whole_and_outlasts_a_clean(seeded, first):
    seeded.policy["filesystem"]["seedCache"] = [{**SEED, "whole": "d/*"}]
    seeded.box.write("~/warm/d/other/f")
    running = seeded.start(f"{first}ls $PWD/warm/d/e; cat; cat warm/d/e/f/p.zip; "
                           "find warm/d/e -type l; test ! -e warm/d/other", stdin=subprocess.PIPE)
    assert running.stdout.readline()
    shutil.rmtree(seeded.source)
    assert seeded.box.finish(running).ok().stdout == "d/e/f/p.zip\n"
    assert seeded.sh("ls warm/d/e/f").ok().stdout == "index\np.zip\n" and not seeded.dangling()


def test_a_write_beside_the_pieces_brings_none_of_them(seeded):
    seeded.policy["filesystem"]["seedCache"] = [{**SEED, "whole": "d/*"}]
    assert seeded.sh("mkdir warm/d/own && test -L warm/d/e").ok().stderr == ""


def test_listing_a_piece_brings_nothing_hidden(seeded):
    seeded.box.write("~/hidden/id", "decoy"), seeded.box.write("~/warm/d/e/closed", "decoy")
    (seeded.source / "d/out").symlink_to("../../hidden")
    seeded.policy["filesystem"].update(seedCache=[{**SEED, "whole": "d/*"}],
                                       denyRead=["~/hidden", "~/warm/d/e/closed"])
    result = seeded.sh("for d in out e e/../out ../../hidden; do ls $PWD/warm/d/$d; done >&2; "
                       "grep -Rs decoy .; test ! -L warm/d/e")
    assert result.ok().stdout == ""


@pytest.mark.parametrize("again", ["mkdir -p warm/d/e/f && echo >warm/d/e/f/p.zip",
                                   "echo >warm/g/p.zip", "set -C; echo >warm/g/p.zip"])
def test_a_clean_during_a_run_only_makes_a_miss(seeded, again):
    running = seeded.start(f"echo >warm/g/mine; echo; cat; {again}", stdin=subprocess.PIPE)
    assert running.stdout.readline()
    shutil.rmtree(seeded.source)
    seeded.box.finish(running).ok()
    assert not seeded.source.exists()


def test_racing_runs_lose_no_write_and_miss_no_file(seeded):
    for number in range(40):
        seeded.box.write(f"~/warm/d/{number}/e/old")
    script = "for d in $(seq 0 39); do cat warm/d/$d/e/old && : >warm/d/$d/e/$1 || exit; done"
    launcher = seeded.box.launcher(seeded.policy)
    runs = [seeded.box.spawn(*launcher, "sh", "-c",
                             f"{ENTER}f() {{ {script}; }}; f {n}a & f {n}b && wait $!")
            for n in range(4)]
    for run in runs:
        seeded.box.finish(run).ok()
    assert seeded.sh("ls warm/d/[0-9]*/e/* | wc -l").stdout.strip() == str(40 * 9)
    assert not [path for path in seeded.entries() if os.path.isdir(path) and path.endswith(".seed")]


def test_a_run_that_is_killed_while_it_unfolds_leaves_the_seed_whole(seeded):
    for number in range(4000):
        seeded.box.write(f"~/warm/g/{number}")

    def staging():
        return [*seeded.box.home.glob(".landstrip/homes/*.seed"),
                *seeded.box.home.glob(".cache/landstrip/*/*/*.seed")]

    running = seeded.start("echo; echo $PPID; : >warm/g/new")
    assert running.stdout.readline()
    supervisor = int(running.stdout.readline())
    while not staging() and running.poll() is None:
        time.sleep(0.001)
    if running.poll() is None:
        os.kill(supervisor, signal.SIGKILL)
    seeded.box.finish(running)
    assert seeded.sh("ls warm/g/ | grep -vc new").stdout == "4001\n" and not staging()


def test_a_launch_that_is_killed_while_it_fills_leaves_no_staging_folder(seeded):
    for number in range(900):
        seeded.box.write(f"~/warm/{number}")

    def kept(name):
        return [path for path in seeded.entries() if path.endswith(name)]

    running = seeded.start("cat", stdin=subprocess.PIPE)
    wait_until(lambda: kept(".seed"))
    running.kill()
    seeded.box.finish(running)
    wait_until(lambda: kept("/.warm.seed") and not any(map(os.path.isdir, kept(".seed"))))
    assert seeded.sh("ls warm | grep -c '^[0-9]'").stdout == "900\n"


def test_a_back_end_with_no_supervisor_unfolds_all_at_launch(seeded):
    seeded.sh("test -L warm/d").ok()
    mounts = {"options": ["--backend", "mounts"]}
    if seeded.sh("true", **mounts).status:
        pytest.skip("the mounts back end does not start here")
    seeded.sh("echo >>warm/d/e/f/index && test -L warm/d/e/f/p.zip", **mounts).ok()
    (seeded.source / "d/e/f/p.zip").unlink()
    seeded.sh("echo >warm/d/e/f/p.zip", **mounts).ok()
    shutil.rmtree(seeded.source)
    seeded.sh("echo >warm/g/p.zip", **mounts).ok()


def test_a_back_end_with_no_supervisor_copies_each_piece_unless_they_are_large(seeded):
    seeded.policy["filesystem"]["seedCache"] = [{**SEED, "whole": "d/*"},
                                                {**SEED, "whole": "g/*", "to": "a/large"}]
    os.truncate(seeded.source / "g/p.zip", 1 << 30)
    result = seeded.sh("find warm/d large -type l; cat warm/d/e/f/p.zip",
                       options=["--backend", "mounts"])
    if "starts without" not in result.stderr and result.status:
        pytest.skip("the mounts back end does not start here")
    assert result.ok().stdout == "d/e/f/p.zip\n" and result.stderr.count("too many files") == 1


def test_a_back_end_with_no_supervisor_does_without_a_large_cache(seeded):
    for number in range(10000):
        os.link(seeded.source / "top", seeded.source / f"d/{number}")
    mounts = {"options": ["--backend", "mounts"]}
    first = seeded.sh("ls warm; mkdir warm/d", **mounts)
    if "starts without" not in first.stderr and first.status:
        pytest.skip("the mounts back end does not start here")
    assert first.ok().stdout == "" and "too many files" in first.stderr
    assert "too many files" not in seeded.sh("test -d warm/d", **mounts).ok().stderr


def test_a_back_end_with_no_supervisor_does_not_unfold_a_large_cache(seeded):
    for number in range(10000):
        os.link(seeded.source / "top", seeded.source / f"d/{number}")
    seeded.sh("echo mine >warm/g/mine && test -L warm/d").ok()
    mounts = {"options": ["--backend", "mounts"]}
    first = seeded.sh("mkdir warm/d && cat warm/g/mine", **mounts)
    if "starts without" not in first.stderr and seeded.sh("true", **mounts).status:
        pytest.skip("the mounts back end does not start here")
    assert first.ok().stdout == "mine\n" and "too many files" in first.stderr
    assert "too many files" not in seeded.sh("test -d warm/d", **mounts).ok().stderr
    assert len(os.listdir(seeded.source / "d")) == 10002


def test_a_seed_may_lie_at_its_usual_place_in_the_private_home(seeded):
    seeded.policy["filesystem"]["seedCache"] = [SEED, {**SEED, "to": "${privateHome}/warm"}]
    result = seeded.sh("echo new >~/warm/d/index && cat ~/warm/d/index ~/warm/top")
    assert result.stdout == ("new\ntop\n" if seeded.policy["filesystem"]["privateHome"] else "")
    assert seeded.box.read("~/warm/d/index") == "d/index\n"


@pytest.mark.parametrize("variable, rest, marker", [
    ("npm_config_cache", "_cacache", "package.json"), ("PIP_CACHE_DIR", "", "setup.py"),
    ("CARGO_HOME", "registry", "Cargo.toml"), ("GOMODCACHE", "", "go.mod"),
    ("GRADLE_USER_HOME", "caches/modules-2", "a.gradle"), ("CCACHE_DIR", "", "Makefile")])
def test_a_cache_that_the_user_has_moved_within_home_serves(user_box, variable, rest, marker):
    user_box.write(marker), user_box.write(f"~/moved/{rest}/d/f", "warm")
    assert user_box.sh(["--profile", "dev"], f"cat ${variable}/{rest}/d/f",
                       env={variable: user_box.home / "moved"}).ok().stdout == "warm"
