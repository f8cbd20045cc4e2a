"""What one run leaves behind gains a later run nothing, wherever that one is started."""

import json
import os
import subprocess

import pytest
from harness import filesystem, need

# These links aim at the real home. test_home.py plants them in a private one.
DEV = ["--profile", "dev", "--real-home"]
HIDDEN_HOME = ["--mode", "workspace-only", *DEV]


@pytest.fixture
def home(user_box):
    for name in ("~/.ssh/id", "~/notes/id"):
        user_box.write(name, "decoy")
    user_box.mkdir("sub")
    return user_box


def on_path(box, folder):
    return {"PATH": f"{folder}:{box.env['PATH']}"}


@pytest.mark.parametrize("policy, target", [
    (DEV, "~/.ssh"), (DEV, "~/.ssh/id"), (HIDDEN_HOME, "~/notes"),
    ([*DEV, "--deny-read", "~/notes"], "~/notes")], ids=["secrets", "file", "home", "denyRead"])
@pytest.mark.parametrize("link", [".venv", "tools/bin", "tools/lib"])
def test_a_link_at_a_variables_place_opens_nothing(home, policy, target, link):
    env = {"VIRTUAL_ENV": home.work / ".venv", **on_path(home, home.work / "tools/bin")}
    home.sh(policy, f"mkdir -p tools/bin; rm -rf {link}; ln -s {target} {link}", env=env).ok()
    for start in ("sub", "."):
        result = home.sh(policy, "cat ~/.ssh/id ~/notes/id", env=env, cwd=start)
        assert result.stdout == ("decoy" if policy is DEV else "")
        assert f"name {home.path(target)} if you mean it" in result.stderr
    named = home.sh([*policy, "--allow-read", target], f"cat {target.removesuffix('/id')}/id",
                    env=env, cwd="sub")
    assert named.ok().stdout == "decoy" and not named.stderr


@pytest.mark.parametrize("entry", ["../vendor", "$WORK/vendor"])
def test_a_link_at_a_named_place_opens_no_secret(home, entry):
    policy = {"extends": "extension", **filesystem(allowRead=[entry])}
    for target, expected in [("~/.ssh", ""), ("~/notes", "decoy")]:
        home.sh(DEV, f"ln -sfn {target} vendor").ok()
        assert home.sh(policy, "cat ../vendor/id", cwd="sub").stdout == expected


def test_a_login_that_the_user_has_linked_can_be_reopened(home):
    login = home.mkdir("~/.config/pnpm") / "auth.ini"
    login.symlink_to(home.home / "notes/id")
    assert not home.run(DEV, "cat", login).stdout
    assert home.run([*DEV, "--allow-read", login], "cat", login).ok().stdout == "decoy"


def test_a_link_beside_its_target_lifts_no_denial(home):
    policy = [*DEV, "--deny-read", home.work / "private"]
    home.write("private/inner/id", "decoy")
    env = {"VIRTUAL_ENV": home.work / ".venv"}
    home.sh(policy, "ln -s private/inner .venv", env=env).ok()
    assert not home.sh(policy, "cat ../.venv/id", env=env, cwd="sub").stdout


@pytest.mark.parametrize("target", ["~/.ssh", "~/notes"])
def test_a_link_moves_no_write_root(home, target):
    policy = {"extends": "dev", "filesystem": {"allowWrite": ["${env:STATE}"]}}
    env = {"STATE": home.work / "state"}
    home.sh(DEV, f"ln -s {target} state").ok()
    assert home.sh(policy, "echo new >$STATE/id", env=env, cwd="sub").status
    assert home.read(f"{target}/id") == "decoy"
    home.sh(policy, "rm state; mkdir state", env={}).ok()
    home.sh(policy, "echo new >$STATE/id", env=env, cwd="sub").ok()


def test_a_link_opens_no_socket(home, listen):
    theirs, meant = (listen("stream", home.out / name) for name in "ab")
    policy = {"network": {"allowUnixSockets": ["${env:SOCKET}"]}}
    home.sh(DEV, "ln -s $OUT/a socket").ok()
    script = "probe connect stream $SOCKET"
    assert home.sh(policy, script, env={"SOCKET": home.work / "socket"}, cwd="sub").status
    home.sh(policy, script, env={"SOCKET": meant.address}, cwd="sub").ok()
    assert not theirs.reached() and meant.greeting() == b"hello"


def test_a_variable_that_names_a_secret_opens_it_for_nothing(home, listen):
    agent = listen("stream", home.home / ".ssh/s")
    script = "cat ~/.ssh/id; touch ~/.ssh/new && echo wrote; probe connect stream ~/.ssh/s"

    def attempt(entry):
        return home.sh({"extends": "secrets", "network": {"allowUnixSockets": [entry]},
                        **filesystem(allowRead=[entry], allowWrite=[entry])},
                       script, env={"KEYS": home.home / ".ssh"})

    assert not attempt("${env:KEYS}").stdout and not agent.reached()
    assert attempt("~/.ssh").ok().stdout == "decoywrote\n" and agent.greeting() == b"hello"


def test_an_agent_reads_its_own_login_but_no_secret_that_is_linked_there(home):
    policy, script = ["--profile", "codex"], "cat $CODEX_HOME/auth.json"
    env = {"CODEX_HOME": home.write("state/auth.json", "login").parent}
    assert home.sh(policy, script, env=env, cwd="sub").stdout == "login"
    home.sh(DEV, "ln -sf ~/.ssh/id state/auth.json").ok()
    assert not home.sh(policy, script, env=env, cwd="sub").stdout


def test_a_start_folder_that_was_swapped_for_a_secret_stays_closed(home):
    home.sh(DEV, "rmdir sub; ln -s ~/.ssh sub").ok()
    for policy in (DEV, HIDDEN_HOME):
        assert not home.sh(policy, "cat id; touch authorized_keys", cwd="sub").stdout
    assert os.listdir(home.home / ".ssh") == ["id"]


def test_a_project_is_reopened_in_a_folder_that_the_policy_hides(home):
    home.write("sub/f", "mine")
    policy = {"extends": "dev", **filesystem(hideContent=["$WORK"])}
    assert home.sh(policy, "cat f; touch g", cwd="sub").ok().stdout == "mine"


@pytest.mark.parametrize("link, target", [
    ("~/bin", "~/dotfiles/bin"), ("~/.local/bin", "~/dotfiles/bin"),
    ("~/tools/jdk/current", "~/tools/jdk/17")])
def test_the_users_own_links_still_lead_to_tools_in_a_hidden_home(home, link, target):
    home.write(f"{target}/tool", "#!/bin/sh\necho ran", 0o755)
    home.mkdir(os.path.dirname(link) + "/")
    home.path(link).symlink_to(home.path(target))
    result = home.sh(HIDDEN_HOME, "tool", env=on_path(home, home.path(link))).ok()
    assert (result.stdout, result.stderr) == ("ran\n", "")


def test_the_cache_may_lie_in_a_hidden_folder(home):
    env = {"XDG_CACHE_HOME": home.write("~/.var/app/editor/cache/id", "decoy").parent}
    script = "echo a >$XDG_CACHE_HOME/f; cat $XDG_CACHE_HOME/f ~/.var/app/editor/cache/id"
    assert home.sh(DEV, script, env=env).stdout == "a\n"


def test_a_link_on_the_way_to_the_cache_is_neither_granted_nor_written_through(home):
    env = {"XDG_CACHE_HOME": home.work / ".cache"}
    home.sh(DEV, "rm -r .cache/landstrip; ln -s ~/notes .cache/landstrip", env=env).ok()
    for start in ("sub", "."):
        assert home.sh(DEV, "mkdir -p $XDG_CACHE_HOME/d", env=env, cwd=start).status
    assert os.listdir(home.home / "notes") == ["id"]


@pytest.mark.parametrize("start", [".", "sub"])
@pytest.mark.parametrize("target", ["/proc/{}/environ", "/proc/{}", "/proc/self/environ", "$OUT"])
def test_the_cache_is_not_filled_through_a_planted_link(home, start, target):
    home.write(f"{start}/pyproject.toml")
    home.write("$OUT/environ", "decoy")
    env = {"PIP_CACHE_DIR": home.work / ".cache/pip", "A_TOKEN": "decoy"}
    caller = home.spawn("cat", env=env, stdin=subprocess.PIPE)
    home.sh(DEV, f"mkdir .cache; ln -s {target.format(caller.pid)} .cache/pip", env=env).ok()
    for _ in range(2):
        result = home.sh(DEV, "cd $XDG_CACHE_HOME && cat pip pip/environ; rm -rf pip", env=env,
                         cwd=start).ok()
        assert not result.stdout


def test_the_cache_is_filled_from_the_users_own_and_never_from_proc(home):
    home.write("pyproject.toml")
    home.write("$OUT/pip/index", "named"), home.write(".cache/index", "the project's")
    home.write("~/disk/index", "usual")
    (home.mkdir("~/.cache") / "pip").symlink_to(home.home / "disk")
    caller = home.spawn("cat", stdin=subprocess.PIPE)
    for source, expected in [(home.out / "pip", "named"),
                             (home.work / ".cache", "the project's"),
                             (f"/proc/{caller.pid}/environ", "usual")]:
        result = home.sh(DEV, "cat $PIP_CACHE_DIR/index; rm -r $PIP_CACHE_DIR",
                         env={"PIP_CACHE_DIR": source})
        assert result.ok().stdout == expected


def test_the_list_of_caches_follows_no_link(home):
    env = {"XDG_CACHE_HOME": home.work / ".cache"}
    home.sh(DEV, "ln -sf ~/.ssh/id $XDG_CACHE_HOME/../project", env=env).ok()
    assert [row["project"] for row in home.cli("cache", "list", env=env).json["caches"]] == [None]


def test_a_link_in_the_cache_source_is_not_read_through(home):
    home.write("pyproject.toml")
    env = {"PIP_CACHE_DIR": home.work / ".cache"}
    home.sh(DEV, "mkdir .cache; ln -s ~/.ssh/id .cache/a; ln -s ~/.ssh .cache/b; echo c >.cache/c",
            env=env).ok()
    assert home.sh(DEV, "cd $PIP_CACHE_DIR; cat a b/id c", env=env).stdout == "c\n"


def test_a_named_write_root_follows_no_link_from_elsewhere_in_the_work_tree(home):
    home.bare(need("git"), "init", "-q").ok()
    policy = filesystem(allowWrite=[".", "$WORK/out"])
    home.sh(policy, "ln -s ~/notes out").ok()
    result = home.sh(policy, "echo new >../out/id", cwd="sub")
    assert home.read("~/notes/id") == "decoy" and "is not followed" in result.stderr


@pytest.mark.parametrize("policy, target", [
    (DEV, "~/.ssh/tool"), (HIDDEN_HOME, "~/.ssh/tool"),
    ([*DEV, "--deny-read", "private"], "private/tool")], ids=["secret", "hidden home", "denyRead"])
def test_a_link_in_the_programs_place_opens_no_denied_file(home, policy, target):
    tool = home.write(target, '#!/bin/sh\ncat "$0" # decoy', 0o755)
    home.sh(policy, f"ln -s {target} build.sh").ok()
    for start, program in [(".", "./build.sh"), ("sub", "../build.sh")][:1 + ("~" in target)]:
        result = home.run(policy, program, cwd=start)
        assert result.status and not result.stdout
    assert "decoy" in home.run(policy, tool).ok().stdout


def test_a_linked_program_in_a_hidden_home_still_runs(home):
    home.path("tool").symlink_to(home.write("~/tools/tool", "#!/bin/sh\necho ran", 0o755))
    assert home.run(["--mode", "workspace-only"], "./tool").ok().stdout == "ran\n"


def test_a_link_borrows_no_attached_policy(home):
    tool = home.write("$OUT/tool", "#!/bin/sh\necho new >~/notes/id", 0o755)
    os.setxattr(tool, "user.landstrip.policy",
                json.dumps(filesystem(allowWrite=["~/notes"])).encode())
    home.sh(DEV, "ln -s $OUT/tool build.sh").ok()
    assert "by its real path" in home.run(DEV, "../build.sh", cwd="sub").trap["message"]
    assert home.read("~/notes/id") == "decoy"
    (home.mkdir("~/.local/bin") / "tool").symlink_to(tool)
    home.run(DEV, home.home / ".local/bin/tool").ok()
    assert home.read("~/notes/id") == "new\n"


@pytest.mark.parametrize("session", [False, True], ids=["run", "session"])
def test_a_link_at_tmpdir_moves_no_temp_folder(home, session):
    options = ["--session", f"planted-{os.getpid()}"] if session else []
    policy = ["--profile", "project"]  # which leaves the temp folder in TMPDIR
    home.sh(policy, "ln -s ~/notes tmp").ok()
    (home.home / "tmp").symlink_to(home.out)
    for named, place in [(home.work / "tmp", "/tmp"), (home.home / "tmp", str(home.out))]:
        result = home.sh(policy, "touch $TMPDIR/f && dirname $TMPDIR", env={"TMPDIR": named},
                         cwd="sub", options=options)
        if session:
            home.cli("session", "end", options[1]).ok()
        assert result.ok().stdout == place + "\n"


def test_a_home_that_is_a_link_keeps_its_tools_and_cache_and_hides_its_secrets(home):
    link = home.mkdir("$OUT/users") / "me"
    link.symlink_to(home.home)
    home.write("~/.nvm/versions/1/bin/a", "#!/bin/sh\necho a", 0o755)
    home.write("~/tools/bin/b", "#!/bin/sh\necho b", 0o755)
    home.write("~/.cache/pip/index", "c\n"), home.write("pyproject.toml")
    (home.home / ".nvm/current").symlink_to("versions/1")
    env = {"HOME": link, "NVM_DIR": link / ".nvm", "XDG_CACHE_HOME": link / ".cache",
           **on_path(home, f"{link}/.nvm/current/bin:{link}/tools/bin")}
    result = home.sh(HIDDEN_HOME, "a; b; cat $PIP_CACHE_DIR/index ~/.ssh/id", env=env)
    assert result.stdout == "a\nb\nc\n" and "symlink" not in result.stderr


@pytest.mark.parametrize("policy", [DEV, HIDDEN_HOME], ids=["dev", "hidden home"])
def test_a_linked_virtual_environment_works(home, policy):
    home.bare("/usr/bin/python3", "-m", "venv", "--without-pip", home.home / "envs/a").ok()
    home.path(".venv").symlink_to(home.home / "envs/a")
    for start in (".", "sub"):
        result = home.bare("sh", "-c", '. "$0"/.venv/bin/activate; exec "$@"', home.work,
                           *home.launcher(policy), "python", "-c", "import sys; print(sys.prefix)",
                           cwd=start).ok()
        assert (result.stdout, result.stderr) == (f"{home.home}/envs/a\n", "")


def test_a_cache_source_that_is_swapped_for_a_link_meanwhile_is_not_followed(home):
    home.write("pyproject.toml"), home.write(".cache/pip/id", "mine")
    home.path("link").symlink_to(home.home / ".ssh")
    home.path("inner").symlink_to(home.home / ".ssh/id")
    swap = """import ctypes
exchange = ctypes.CDLL(None).renameat2
while True:
    for pair in [(b".cache/pip/id", b"inner"), (b".cache/pip", b"link")]:
        for _ in "ab":
            assert not exchange(-100, pair[0], -100, pair[1], 2)"""
    swapper = home.spawn("/usr/bin/python3", "-c", swap)
    seen = {home.sh(DEV, "cat $PIP_CACHE_DIR/id; rm -rf $PIP_CACHE_DIR",
                    env={"PIP_CACHE_DIR": home.work / ".cache/pip"}).stdout for _ in range(60)}
    assert seen == {"", "mine"} and swapper.poll() is None
