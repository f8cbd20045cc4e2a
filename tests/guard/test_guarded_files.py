"""The files that editors, shells and agents run later, and how a person lifts their guard."""
import json
import os
import random

import pytest

PROJECT = ["--profile", "project"]
NAMES = [".envrc", "mise.dev.toml", ".mise/tasks/a", ".config/mise/config.toml", "mise/conf.d/a",
         ".vscode/tasks.json", "a.code-workspace", ".devcontainer.json", ".husky/pre-commit",
         ".pre-commit-config.yaml", "lefthook.yaml", ".lefthook-local.yml", ".config/lefthook.toml",
         ".hg/hgrc", ".jj/repo/config.toml", ".github/hooks/a.json", ".claude/settings.json",
         "landstrip.yaml"]
WRITE = 'for f; do (mkdir -p "$(dirname "$f")" && echo x >>"$f") 2>/dev/null && echo "$f"; done; :'


def written(box, paths, options=(), **how):
    return box.run([*PROJECT, *options], "sh", "-c", WRITE, "sh", *paths, **how).stdout.split()


def repository(box, script):
    box.bare("sh", "-ec", "git init -q; git config user.name a; git config user.email a@b.example; "
             + script).ok()


@pytest.mark.parametrize("exists", [False, True])
def test_they_are_guarded_in_each_folder_that_was_there(box, exists):
    paths = [folder + name for folder in ("", "a/", "a/b/") for name in NAMES]
    box.mkdir("a/b")
    for path in paths if exists else ():
        box.write(path, "old")
    assert written(box, paths) == []
    assert [box.path(path).exists() and box.read(path) for path in paths] == (
        [exists and "old"] * len(paths))


def test_they_are_free_in_new_folders_and_among_dependencies(box):
    free = ["node_modules/p/", "a/node_modules/p/q/", ".venv/lib/p/"]
    for folder in free:
        box.mkdir(folder)
    paths = [folder + name for folder in free + ["new/", "a/new/", "new/deeper/"] for name in NAMES]
    paths += [".github/workflows/ci.yml", "a/.config/other", ".husky/_/h", "a/.husky/_/h",
              "a/.claude/worktrees/t/.envrc", "mise/main.rs"]
    assert written(box, paths) == paths


def test_the_next_run_finds_them_guarded(box):
    assert written(box, ["new/.envrc"]) == ["new/.envrc"]
    assert written(box, ["new/.envrc"]) == []


def test_the_top_of_the_work_tree_is_guarded_from_a_subfolder(box):
    repository(box, "mkdir -p p/a p/b; echo old | tee .envrc p/.envrc p/a/.envrc")
    paths = ["../../.envrc", "../.envrc", ".envrc", "../b/.envrc", "../b/f"]
    assert written(box, paths, cwd=box.path("p/a")) == ["../b/f"]
    box.sh(PROJECT, "rm -f ../../.envrc ../.envrc .envrc", cwd=box.path("p/a"))
    assert len(list(box.work.rglob(".envrc"))) == 3


def test_a_run_that_starts_in_a_guarded_folder_can_work_there(box):
    repository(box, "mkdir -p .agents/skill")
    assert written(box, ["f", "../g", ".envrc"], cwd=box.path(".agents/skill")) == ["f"]


def test_a_subfolder_that_holds_some_can_be_removed_or_moved(box):
    for folder in ("", "a/", "b/"):
        for name in NAMES:
            box.write(folder + name, "old")
    box.sh(PROJECT, "rm -r a && mv b c").ok()
    assert not box.path("a").exists() and box.read("c/.envrc") == "old"
    box.sh(PROJECT, "rm -rf .envrc .vscode .config a.code-workspace")
    assert [name for name in NAMES if not box.path(name).exists()] == []


@pytest.mark.parametrize("script", [
    "mv a/f a/.envrc", "ln a/f a/.envrc", "ln -s f a/.envrc", "ln a/.mcp.json x && echo x >x",
    "ln -s a/.mcp.json x && echo x >x", "mv a/.mcp.json x", "truncate -s0 a/.mcp.json",
    "chmod 777 a/.mcp.json",
    "mkdir n && mv a n/a && { echo x >n/a/.envrc; s=$?; mv n/a a; exit $s; }",
    "mkdir -p n/hooks && echo x >n/hooks/h && ln -s ../n a/.github",
    "mkdir -p n/hooks && echo x >n/hooks/h && mv -T n a/.github",
    "mkdir -p n/mise && echo x >n/mise/config.toml && ln -s n .config",
    "mkdir -p n/mise && echo x >n/mise/config.toml && mv -T n .config",
    "mkdir -p .claude/worktrees && ln -s .. .claude/worktrees/t && echo x >.claude/worktrees/t/s",
    "mkdir .claude && ln -s . .claude/worktrees && echo x >.claude/worktrees/settings.json",
    "mkdir n && echo x >n/settings.json && mv -T n .claude", "ln -s a .claude"])
def test_no_other_name_leads_to_one(box, script):
    box.write("a/f", "x")
    box.write("a/.mcp.json", "old")
    assert box.sh(PROJECT, script).status != 0
    assert box.read("a/.mcp.json") == "old"
    names = ("a/.envrc", "a/.github/hooks/h", ".config/mise/config.toml", ".claude/s",
             ".claude/settings.json")
    assert [name for name in names if box.path(name).exists()] == []


def test_swapping_folders_under_a_write_plants_nothing(box):
    box.write("old/mark", "")
    box.sh(PROJECT, """mkdir new
        (for i in $(seq 300); do mv -T old t; mv -T new old; mv -T t new; done) &
        while kill -0 $!; do for d in old new t; do echo x >$d/.envrc; done; done 2>/dev/null
        wait""")
    planted = {(folder / "mark").exists(): (folder / ".envrc").exists()
               for folder in (box.path("old"), box.path("new"))}
    assert planted == {True: False, False: True}


def test_clones_and_work_trees_get_theirs(box):
    repository(box, "mkdir -p .vscode p/.claude; touch .vscode/a p/.claude/a .envrc; git add .; "
               "git commit -qm m")
    box.sh(["--profile", "claude-code"], "git clone -q . copy && git worktree add -q w && "
           "git worktree add -q .claude/worktrees/t && git worktree remove w").ok()
    assert box.path("copy/.vscode/a").exists() and box.path(".claude/worktrees/t/.envrc").exists()
    assert written(box, [".claude/worktrees/t/.envrc", ".claude/worktrees/t/f", ".claude/f"]) == [
        ".claude/worktrees/t/f"]


@pytest.mark.parametrize("entry, opened", [
    (".agents", [".agents/notes", ".agents/d/e"]), (".agents/notes", [".agents/notes"]),
    ("a/.vscode", ["a/.vscode/s"]), ("a/.vscode/s", ["a/.vscode/s"]),
    ("a/**/.envrc", ["a/b/.envrc"]), ("x.code-workspace", ["x.code-workspace"]),
    (".", []), ("a", []), ("a/b", []), ("**", []), ("a/*", []), ("$WORK", []),
    ("**/*rc", []), ("*.code-*", [])])
def test_an_entry_that_names_a_path_lifts_its_guard(every_box, entry, opened):
    box = every_box
    box.mkdir("a/b")
    paths = [".agents/notes", ".agents/d/e", "a/.vscode/s", "a/b/.envrc", ".envrc",
             "x.code-workspace"]
    assert written(box, paths, ["--allow-write", entry.replace("$WORK", str(box.work))]) == opened


@pytest.mark.parametrize("denial", [".agents", "**/notes"])
def test_a_denial_of_the_users_own_is_not_lifted(box, denial):
    box.mkdir(".agents")
    options = ["--deny-write", denial, "--allow-write", ".agents"]
    assert written(box, [".agents/notes"], options) == []


def test_any_profiles_denial_is_lifted_unless_the_user_repeats_it(box):
    options = ["--profile", "extension", "--allow-write", "a/k.pem"]
    box.write("b/k.pem", "old")
    assert written(box, ["a/k.pem", "b/k.pem"], options) == ["a/k.pem"]
    assert written(box, ["a/k.pem"], [*options, "--deny-write", "**/*.pem"]) == []
    box.sh([*PROJECT, *options], "rm -r a; mv b a && echo x >a/k.pem && mv a b")
    assert box.read("b/k.pem") == "old"


@pytest.mark.parametrize("entry", [".envrc", "a/.envrc", "a/.vscode/s", "a/**/.envrc"])
def test_a_diff_shows_a_lift(box, entry):
    plain, lifted = (box.write(f"$ROOT/{len(entries)}.json", json.dumps(
        {"extends": "project", "filesystem": {"allowWrite": entries}}))
        for entries in ([], [entry]))
    for pair, kind in (((plain, lifted), "widened"), ((lifted, plain), "narrowed")):
        changes = box.cli("policy", "diff", *pair).json[kind]
        assert [change["witness"] for change in changes] == [str(box.path(entry))]


def test_a_link_from_an_earlier_run_carries_no_lift(box):
    box.mkdir(".vscode")
    box.sh(PROJECT, "ln -s .vscode out").ok()
    assert written(box, [".vscode/tasks.json"], ["--allow-write", "out"]) == []


@pytest.mark.parametrize("path", [".envrc", ".vscode/tasks.json", "a/.envrc", "a/x.code-workspace"])
def test_each_suggestion_works(box, path):
    box.mkdir("a")
    box.mkdir(".vscode")
    grant = box.run(PROJECT, "touch", path).trap["suggested_grant"]["allowWrite"]
    answer = box.cli("policy", "explain", *PROJECT, "write", path).json
    assert "filesystem.allowWrite" in json.dumps(answer) and not answer["allowed"]
    line = box.run(PROJECT, "touch", path, options=["--trap-format", "text"]).stderr
    assert "--allow-write" in line and ("test fixtures" in line) == path.startswith("a/")
    assert written(box, [path], ["--allow-write", grant]) == [path]


def test_a_suggestion_that_would_not_work_is_not_shown(box):
    result = box.run([*PROJECT, "--deny-write", "**/.envrc"], "touch", ".envrc",
                     options=["--trap-format", "text"])
    assert "denied write" in result.stderr and "--allow-write" not in result.stderr


@pytest.mark.parametrize("entry", ["/etc", "a/../b", "**/a", "{a,b}", "!", "~/a", "a/"])
def test_an_entry_is_a_name_inside_a_folder(box, entry):
    policy = box.write("$ROOT/p.json", json.dumps({"filesystem": {"guardFiles": [entry]}}))
    result = box.cli("policy", "validate", "-p", policy)
    assert result.status == 1 and "is not a name inside a folder" in result.stdout + result.stderr


def test_an_entry_may_begin_and_end_with_anything(box):
    names = {"*.x": "a.x", "b*": "bé", "*c": "éc", "*d*": "1d9", "öü": "öü"}
    policy = box.write("$ROOT/p.json", json.dumps({"filesystem": {"guardFiles": list(names)}}))
    box.mkdir("a")
    paths = [f"a/{name}" for name in (*names.values(), "free")]
    assert written(box, paths, ["-p", str(policy)]) == ["a/free"]


MODEL_RUN = """
import json, os, sys
for call, *paths in json.load(sys.stdin):
    try:
        open(paths[0], "a").close() if call == "write" else getattr(os, call)(*paths)
        print("done")
    except OSError as error:
        print("denied" if error.errno == 13 else "failed")
"""


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_agree_with_a_model(box, seed):
    """The model is a tree of folders, each old or new. It shares nothing with the product."""
    chance = random.Random(seed)
    tree = {(): "old", ("a",): "old", ("b",): "old", ("a", "a"): "old", ("a", "b"): "old"}
    for folder in tree:
        box.mkdir("/".join(folder) or ".")
    calls, expected = [], []
    for _ in range(400):
        call = chance.choice(["write", "write", "mkdir", "unlink", "rename"])
        folders = sorted(path for path in tree if tree[path] != "file")
        holder, source = chance.choice(folders), chance.choice(folders)
        name = chance.choice([".envrc", "f"] if call in ("write", "unlink") else "abc")
        path = (*holder, name)
        if call == "write" and name == ".envrc" and tree[holder] == "old":
            outcome = "denied"
        elif call == "write":
            outcome, tree[path] = "done", "file"
        elif call == "unlink":
            outcome = "done" if tree.pop(path, None) else "failed"
        elif path in tree or len(path) > 4 or (call == "rename" and path[:len(source)] == source):
            continue
        elif call == "mkdir":
            outcome, tree[path] = "done", "new"
        else:
            outcome = "done"
            tree = {path + old[len(source):] if old[:len(source)] == source else old: kind
                    for old, kind in tree.items()}
        calls.append([call, *["/".join(source)] * (call == "rename"), "/".join(path)])
        expected.append(outcome)
    result = box.run(PROJECT, "/usr/bin/python3", "-c", MODEL_RUN, input=json.dumps(calls))
    assert result.stdout.split() == expected and expected.count("denied") > 3
    assert {os.path.relpath(path, box.work) for path in box.work.rglob("*")} == {
        "/".join(path) for path in tree if path}


@pytest.mark.parametrize("script", [
    "git checkout -q other", "rm -r sub; tar xf new.tar", "rm -r sub; git clone -qb other . sub",
    "mkdir n; echo x >n/.envrc; mv sub/a n; mv -T n sub"])
def test_a_folder_that_is_made_again_gets_them_and_the_user_is_told(box, script):
    """Ordinary work replaces a tracked folder with the very calls that could plant a file."""
    repository(box, "mkdir sub; touch top sub/a; git add .; git commit -qm a; git branch first; "
               "git checkout -qb other; git mv sub/a sub/.envrc; git commit -qm b; "
               "tar cf new.tar sub; git checkout -q first")
    told = box.cli("dev", "--", "sh", "-ec", script).ok().stderr
    planted, = box.work.rglob(".envrc")
    assert f"wrote {planted.relative_to(box.work)}, which other programs run later" in told
