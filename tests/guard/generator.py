"""Random histories with guarded files in them, random commands, and a repository's whole state."""

import os
import subprocess

ORDINARY = ["a", "b", "d/c", "d/e/f", "pkg/one/g", "pkg/two/h", "z", "Cargo.lock", "with space"]
GUARDED = [".vscode/settings.json", ".envrc", ".mcp.json", "pkg/one/.vscode/tasks.json",
           "pkg/two/.envrc", "mise.toml"]
BRANCHES = ["main", "b0", "b1", "b2", "b3"]
# Equal commands then make equal commits and logs.
FIXED = {"GIT_AUTHOR_DATE": "1700000000 +0000", "GIT_COMMITTER_DATE": "1700000000 +0000",
         "GIT_EDITOR": "true", "GIT_CONFIG_NOSYSTEM": "1"}


def edit(rng, guarded_share):
    name = rng.choice(GUARDED if rng.random() < guarded_share else ORDINARY)
    mark = rng.randrange(1000)
    ready = f"rm -rf '{name}'; mkdir -p '{os.path.dirname(name) or '.'}'"
    edits = [f"{ready}; echo {mark} >'{name}'"] * 4 + [
        f"rm -rf '{name}'", f"{ready}; echo {mark} >'{name}'; chmod +x '{name}'"]
    if name in ORDINARY:
        edits += [f"{ready}; ln -s to{mark} '{name}'",
                  f"{ready}; mkdir '{name}'; echo {mark} >'{name}/in'"]
    return rng.choice(edits)


def history(rng, init_options):
    """A script that makes the repository, a remote that is ahead, a submodule, and patches."""
    def commit(share):
        edits = "; ".join(edit(rng, share) for _ in range(rng.randint(1, 4)))
        return f"{edits}; git add -A; git commit -q --allow-empty -m c{rng.randrange(1000)}"

    first = "; ".join(f"mkdir -p '{os.path.dirname(name) or '.'}'; echo 0 >'{name}'"
                      for name in ORDINARY + rng.sample(GUARDED, 4))
    lines = [f"(git init -q $OUT/lib; cd $OUT/lib; {commit(0)}; {commit(.5)}; {commit(.5)})",
             f"git init -q {init_options}; {first}; git add -A; git commit -qm first",
             "git submodule -q add $OUT/lib lib; git commit -qm lib"]
    for branch in BRANCHES[1:]:
        lines.append(f"git switch -qc {branch} {rng.choice(['main', 'HEAD'])}")
        lines += [commit(rng.choice([0, .4])) for _ in range(rng.randint(1, 3))]
        lines.append(f"git format-patch --stdout main >$OUT/{branch}.patch")
    lines += ["git switch -q main", commit(.2),
              "git clone -q . $OUT/remote; git remote add origin $OUT/remote",
              f"(cd $OUT/remote; {commit(.4)})"]
    return "\n".join(lines)


def meddling(rng):
    """What a person does outside between two commands."""
    steps = [edit(rng, .3) for _ in range(rng.choice([0, 0, 1, 3]))]
    steps += rng.choices(["", "git add -A", "git commit -qam wip", "git stash -q -u",
                          "git pack-refs --all", f"git -C lib checkout -q main~{rng.randint(0, 2)}",
                          "git rebase --abort; git am --abort; git reset -q --hard"],
                         [6, 1, 2, 1, 1, 1, 4])
    return "\n".join(steps)


def command(rng):
    branch, other = rng.choice(BRANCHES), rng.choice(BRANCHES[1:])
    name = f"n{rng.randrange(3)}"
    path = rng.choice([".", "d", "pkg", "pkg/one", "a", *GUARDED])
    return rng.choice(rng.choice([
        [f"git switch {branch}", f"git checkout -f {branch}", f"git checkout -m {branch}",
         f"git switch -c {name} {branch}", f"git checkout --recurse-submodules {branch}",
         f"git -c checkout.workers=3 -c checkout.thresholdForParallelism=1 checkout {branch}",
         f"git -c alias.co=checkout co --detach {branch}", f"git checkout {branch} -- {path}"],
        [f"git merge {branch}", f"git merge --squash {branch}", f"git merge --autostash {branch}",
         f"git merge {branch} {other}", "git merge --abort", "git pull --no-rebase origin main",
         "git pull --rebase --autostash origin main"],
        [f"git rebase {branch}", f"git rebase --autostash {branch} {other}",
         f"git rebase --apply {branch}", f"git rebase -i -X theirs {branch}", "git rebase --skip",
         "git rebase --abort", f"git cherry-pick main..{other}", "git revert HEAD"],
        ["git stash", "git stash -u", "git stash --keep-index", "git stash pop",
         f"git stash branch {name}", f"git stash push -- {path}"],
        [f"git am $OUT/{other}.patch", f"git am -3 $OUT/{other}.patch", "git am --abort",
         f"git apply $OUT/{other}.patch"],
        [f"git reset --hard {branch}", f"git restore -s {branch} -SW {path}", "git clean -fd",
         "git clean -ffdx", f"git rm -rf {path}", f"git mv z {path} d/e", f"git mv pkg {name}"],
        [f"git worktree add {name} {other}",
         f"git worktree add -b w{name} .claude/worktrees/{name}",
         f"git worktree add $OUT/{name}", f"git worktree remove --force {name}",
         f"git worktree move {name} moved", f"git -C {name} checkout --detach {branch}"],
        ["git submodule update --init", "git submodule update --remote", "git rm -f lib",
         "git submodule deinit -f lib", f"git submodule add $OUT/lib {name}", f"git mv lib {name}",
         f"git clone --recurse-submodules . {name}"],
        [f"cp -a lib {name}", f"cp -r $OUT/remote {name}", f"mv {name} n{rng.randrange(3, 5)}",
         f"mkdir {name} && tar -C $OUT/remote -cf - . | tar -C {name} -xf -",
         f"cp -a {name} n{rng.randrange(3, 5)}", f"mv pkg {name}"],
    ]))


def state(top, git):
    """Every file, with each index as what it stages. Git never minds a spare object or folder."""
    found = {}
    for parent, folders, files in os.walk(top):
        in_git = ".git" in os.path.relpath(parent, top).split("/")
        if in_git:
            folders[:] = set(folders) - {"objects", "reftable"}
        if in_git and "HEAD" in files and "logs" not in parent.split("/"):
            for question in (["ls-files", "-s"], ["show-ref", "--head"]):
                found[os.path.relpath(parent, top), question[0]] = subprocess.run(
                    [git, "--git-dir", parent, "--work-tree", top, *question], cwd=top,
                    capture_output=True, env={}, check=False).stdout
        for path in (os.path.join(parent, name) for name in folders + files):
            key = os.path.relpath(path, top), ""
            if os.path.islink(path):
                found[key] = os.readlink(path)
            elif os.path.isfile(path) and not (in_git and path.endswith("/index")):
                with open(path, "rb") as file:
                    found[key] = os.stat(path).st_mode & 0o100, file.read()
    return found


def differences(one, other):
    return {key: (one.get(key), other.get(key)) for key in one.keys() | other.keys()
            if one.get(key) != other.get(key)}
