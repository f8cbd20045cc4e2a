"""Profiles, extends, parameters, hidden content and the project's cache, without real tools."""

import json
import os

import pytest
from harness import SOURCE, need, snapshot

DEV = ["--profile", "dev"]
REAL_HOME = [*DEV, "--real-home"]
AGENTS = ("claude-code", "codex", "gemini", "opencode", "pi")
NAMES = sorted(path.stem for path in (SOURCE / "profiles").glob("*.yaml"))


def error_of(box, *options, **how):
    return box.cli("policy", "validate", *options, **how).json["error"]


def test_each_profile_is_listed_and_shown(box):
    lines = box.cli("profile", "list").ok().stdout.splitlines()
    assert sorted(line.split()[0] for line in lines) == NAMES
    for name, about in (line.split(None, 1) for line in lines):
        text = box.cli("profile", "show", name).ok().stdout
        assert text == (SOURCE / f"profiles/{name}.yaml").read_text()
        assert text.startswith(f"# {about}\n")
    assert "the profiles are" in box.cli("profile", "show", "devv").stderr


@pytest.mark.parametrize("target", ["linux", "macos", "windows", "windows-restricted-user"])
def test_each_profile_is_valid_on_each_target(box, target):
    for name in NAMES:
        document = box.cli("policy", "validate", "--profile", name, "--target", target).ok().json
        # An agent's profile names its model's hosts, and so earns this reminder.
        reminders = ["pass --proxy to `landstrip run`"] * (name in AGENTS)
        assert document["valid"], name
        assert [text.split("; ")[-1] for text in document.get("warnings", [])] == reminders, name


def test_extends_merges_first_and_protects_its_files(box):
    box.write("conf/base.yaml", "extends: secrets\nenvironment: {set: {A: base, B: base}}")
    box.write("conf/p.json", {"extends": ["project", "base.yaml"],
                              "environment": {"set": {"A": "own"}}})
    result = box.sh("conf/p.json", "echo $A $B $MY_TOKEN; touch f conf/base.yaml",
                    env={"MY_TOKEN": "x"})
    assert result.stdout == "own base\n" and box.path("f").exists()
    assert result.traps[0]["path"] == str(box.path("conf/base.yaml"))


@pytest.mark.parametrize("value, words", [
    ("devv", 'no profile "devv"'), ("./b.json", "a.json extends ./b.json extends a.json"),
    ("none.yaml", "not a file"), ([3], "name of a profile"), ({"a": 1}, "name of a profile")])
def test_a_bad_extends_is_explained(box, value, words):
    box.write("a.json", {"extends": value})
    box.write("b.json", {"extends": "a.json"})
    assert words in error_of(box, "-p", "a.json")["message"]


def test_secrets_are_listed_but_not_read_by_any_name(every_box):
    box = every_box
    box.write("~/.ssh/id", "key")
    box.write("~/.ssh/config", "settings\n")
    script = ("ls ~/.ssh; cat ~/.ssh/config ~/.ssh/id; ln ~/.ssh/id a; ln -s ~/.ssh/id b; "
              "mv ~/.ssh/id c; mv ~/.ssh d; cat a b c d/id")
    for roots in ([], ["--allow-write", "~"]):
        result = box.sh([*REAL_HOME, "--allow-read", "~/.ssh/config", *roots], script)
        assert result.stdout == "config\nid\nsettings\n" and box.read("~/.ssh/id") == "key"


def test_hiding_content_opens_no_listing(box):
    box.write("~/a/b/f")
    policy = {"filesystem": {"denyRead": ["~/a"], "hideContent": ["~/a/b"]}}
    assert box.sh(policy, "ls ~/a/b").status


@pytest.mark.parametrize("files", [[], ["~/.ssh/id", "~/.cache/huggingface/token", "~/.config/a"]])
@pytest.mark.parametrize("private", [True, False])
def test_no_read_reaches_the_supervisor(box, files, private):
    for name in files:
        box.write(name)
    # The scratch home may be beneath /tmp, where new entries could not be granted in advance.
    box.write("p.json", {"extends": "dev", "filesystem": {"allowOwnTempFiles": False,
                                                          "privateHome": private}})
    for _ in ("before the project has a cache", "and after"):
        plan = box.cli("policy", "resolve", "-p", box.path("p.json"), cwd=box.mkdir("~/p")).ok()
        routes = json.dumps(plan.json["compiled"])
        assert plan.json["compiled"]["reads"] == "carved"
        # A private home hides names too, so folders are opened through the supervisor.
        assert ("cannot let a folder" in routes) == private
        box.run(box.path("p.json"), "true", cwd="~/p").ok()


def test_explain_and_diff_know_hidden_content(box):
    box.write("~/.ssh/id")
    answer = box.cli("policy", "explain", *DEV, "read", "~/.ssh/id")
    assert '"hideContent"' in answer.stdout and "profile secrets:" in answer.stdout
    assert answer.json["allowed"] is False and "filesystem.allowRead" in answer.stdout
    assert box.cli("policy", "explain", *REAL_HOME, "read", "~/.ssh").json["allowed"] is True
    old, new = (box.write(f"{key}.json", {"filesystem": {key: ["~/.ssh"]}})
                for key in ("denyRead", "hideContent"))
    changes = box.cli("policy", "diff", old, new)
    assert changes.status == 1 and '"list"' in changes.stdout and '"read"' not in changes.stdout


@pytest.mark.parametrize("start", ["~/", "/", "$ROOT"])
def test_project_refuses_a_wide_start(box, start):
    assert box.run(DEV, "true", cwd=start).trap["code"] == "POLICY_START_TOO_WIDE"
    assert os.listdir(box.home) == []


def test_an_artifact_names_no_place_and_each_project_has_a_cache(box):
    for name in ("a", "b"):
        box.cli("policy", "compile", *DEV, "-o", "p.lsa", cwd=box.mkdir(name),
                env={"HOME": f"/{name}"}).ok()
    assert box.read("a/p.lsa") == box.read("b/p.lsa")
    caches = [box.bare(box.programs.loader, box.path("a/p.lsa"), "--", "sh", "-c",
                       "cd $XDG_CACHE_HOME && touch f && pwd", cwd=name).ok().stdout.strip()
              for name in ("a", "b")]
    assert box.run(DEV, "touch", f"{caches[0]}/g", cwd="b").status
    listed = box.cli("cache", "list").ok().json["caches"]
    assert {row["project"]: row["cache"] for row in listed} == dict(
        zip((str(box.path(name)) for name in "ab"), caches))
    box.cli("cache", "clear", cwd="a").ok()
    assert list(map(os.path.exists, caches)) == [False, True]
    box.cli("cache", "clear", "--all", "--homes").ok()
    assert box.cli("cache", "list").json == {"caches": []}


def test_an_empty_git_file_can_be_opened_again_but_names_no_unguarded_repository(box):
    box.bare(need("git"), "init", "-q", box.out).ok()
    code = """import os, sys
os.chdir(os.environ["XDG_CACHE_HOME"])
for text in ("", "", f"gitdir: {sys.argv[1]}/.git\\n"):
    with open(os.open(".git", os.O_WRONLY | os.O_CREAT), "w") as file:
        file.write(text)
print(os.getcwd())"""
    result = box.python(DEV, code, box.out)
    denied = [trap["path"] for trap in result.traps if trap["kind"] != "note"]
    assert result.status == 1 and denied == [f"{result.stdout.strip()}/.git"]
    assert box.read(denied[0]) == ""


@pytest.mark.heavy
def test_a_glob_always_expands_among_background_jobs(box):
    """A signal can interrupt an open that waits for the supervisor, and dash does not try again."""
    project = box.write("~/p/g/a").parents[1]
    # The scratch home may be beneath /tmp, as no real one is.
    policy = {"extends": "dev", "filesystem": {"allowOwnTempFiles": False}}
    script = "for i in $(seq 5000); do test $((i % 5)) = 0 && { : & }; echo g/*; done; wait"
    result = box.run(policy, need("dash"), "-c", script, cwd=project, timeout=300).ok()
    assert result.stdout.splitlines() == ["g/a"] * 5000


def test_only_set_expanded_fills_in_parameters(box):
    policy = {"environment": {"deny": ["S"], "set": {"A": "${home}", "C": "set"}, "setExpanded": {
        "B": "${home}:${start}:${env:V}:${env:S}:${other}", "C": "expanded"}}}
    result = box.sh(policy, 'echo "$A $B $C"', env={"V": "v", "S": "secret"}).ok()
    assert result.stdout == f"${{home}} {box.home}:{box.work}:v::${{other}} set\n"


def test_path_opens_tools_in_a_hidden_home_but_never_home(box):
    box.write("~/tool/bin/tool", "#!/bin/sh\necho ran", mode=0o755)
    box.write("~/notes", "private")
    result = box.sh(["--mode", "workspace-only", *DEV], "tool; cat ~/notes",
                    env={"PATH": f"{box.home}:{box.home}/tool/bin:{box.env['PATH']}"})
    assert result.stdout == "ran\n"


def test_a_seed_is_used_but_never_written_and_follows_no_planted_link(user_box):
    box = user_box
    for name in ("index", "big.zip", "secret"):
        box.write(f"~/warm/{name}", name + "\n")
    policy = {"extends": "tools", "filesystem": {"hideContent": ["~/warm/secret"], "seedCache": [
        {"from": "${home}/warm", "to": "a/b", "link": "*.zip"}]}}
    box.hand_over()
    before = snapshot(box.home / "warm")
    script = ("cd $XDG_CACHE_HOME/a/b; echo more >>index; echo more >>big.zip; cat *; "
              "cd ../..; rm -r a; ln -s $OUT a")
    assert box.sh(policy, script).stdout == "big.zip\nindex\nmore\n"
    box.run(policy, "true").ok()
    assert snapshot(box.home / "warm") == before and os.listdir(box.out) == []


def test_a_seeds_symlink_gets_no_hard_link_and_a_large_index_is_copied(box):
    box.write("~/warm/package")
    os.truncate(box.write("~/warm/index"), (64 << 20) + 1)
    policy = {"extends": ["tools", "project"], "filesystem": {"seedCache": [
        {"from": "${home}/warm", "to": "b", "link": "package", "copy": "index"}]}}
    result = box.sh(policy, "ln -s own link; ln link twin; ln $XDG_CACHE_HOME/b/* .")
    assert sorted(os.listdir(box.work)) == ["index", "link", "twin"] and result.traps == []


@pytest.mark.parametrize("target", ["work", "home"])
def test_a_cache_that_was_swapped_for_a_link_leads_nowhere(box, target):
    box.write("~/.cargo/config.toml", "")
    folder = box.mkdir("d" if target == "work" else "~/d")
    box.sh(DEV, f"rm -r $XDG_CACHE_HOME && ln -s {folder} $XDG_CACHE_HOME").ok()
    assert box.sh(DEV, "touch ~/d/f").status
    assert os.listdir(folder) == []
    (folder / "mine").touch()
    box.cli("cache", "clear").ok()
    assert os.listdir(folder) == ["mine"]


def test_nothing_is_seeded_where_a_command_could_reach_the_staging_folder(box):
    box.write("~/.cargo/config.toml", "")
    probe = "test -e $CARGO_HOME/config.toml"
    assert box.sh([*REAL_HOME, "--allow-write", "~/.cache"], probe).status == 1
    box.sh(REAL_HOME, probe).ok()


def test_clearing_every_cache_removes_nothing_else(box):
    kept = box.write("~/d/mine/f", "")
    box.mkdir("~/.cache/landstrip")
    box.sh(["--allow-write", "~/.cache"], "ln -s ~/d ~/.cache/landstrip/projects").ok()
    assert box.cli("cache", "clear", "--all").ok().json == {"cleared": []}
    assert kept.exists()
