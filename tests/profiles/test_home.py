"""The private home: what it hides, what appears in it, and how it is set up and cleared."""

import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import ORDINARY, need, snapshot, wait_until

DEV = ["--profile", "dev"]
PROJECT = "~/src/app"


@pytest.fixture
def at(make_box):
    return in_project(make_box())


def in_project(box):
    """Starts the box's commands in a project inside its home, as people's are."""
    box.work = box.env["WORK"] = box.mkdir(PROJECT)
    return box


def home_of(box, policy=DEV, **how):
    return Path(box.sh(policy, "echo $HOME", **how).ok().stdout.strip())


def wait_inside(box, policy, script):
    """Starts a run that goes on with the script once it is given a line."""
    process = box.start(policy, "sh", "-c", f"echo $TMPDIR; read -r line; {script}",
                        stdin=subprocess.PIPE)
    return process, process.stdout.readline().decode().strip()


SEARCH = """import os, sys
def look(path, depth):
    print(path)
    try:
        if os.path.isdir(path):
            for name in os.listdir(path) if depth else ():
                look(os.path.join(path, name), depth - 1)
        elif os.path.isfile(path):
            print(open(path, "rb").read(1 << 16))
    except OSError:
        pass
for top in sys.argv[1:]:
    look(os.path.expanduser(top), 7)
for pid in filter(str.isdigit, os.listdir("/proc")):
    look(f"/proc/{pid}/environ", 0)
for path in sys.stdin.read().split():
    for way in ("", "/proc/self/root", f"/proc/{os.getppid()}/root", "/proc/self/cwd" + "/.." * 20):
        for reach in (lambda: way + path, lambda: os.symlink(way + path, "n") or "n",
                      lambda: os.link(way + path, "n") or "n"):
            try:
                print(open(reach()).read())
            except OSError:
                pass
            if os.path.lexists("n"):
                os.unlink("n")
"""


def test_no_decoy_is_found_by_any_path(every_box):
    box = in_project(every_box)
    chance = random.Random()

    def word():
        return "".join(chance.choices("bcdfghjklmnpqrvwxz", k=12))

    def decoy():
        return f"decoy{word()}"

    def name(depth):
        return "/".join(chance.choice(["", "."]) + word() for _ in range(depth))

    folders = ["", ".config/", ".local/share/", ".cache/", "Documents/", "src/", "src/other/"]
    files = [box.write(f"~/{folder}{name(depth)}", decoy())
             for folder in folders for depth in (1, 2, 3)]
    forms = {".bashrc": "export {}={}", ".profile": "export {}={}", ".npmrc": "{}={}",
             ".gitconfig": "[{}]\nx={}", ".yarnrc.yml": "{}: {}", "src/other/.env": "{}={}",
             ".config/pip/pip.conf": "[global]\n{}={}", ".cargo/config.toml": '{}="{}"',
             ".m2/settings.xml": "<settings><{0}>{1}</{0}></settings>",
             ".gradle/gradle.properties": "{}={}"}
    for known, form in forms.items():
        files.append(box.write(f"~/{known}", form.format(word(), decoy()) + "\n"))
    for start, policy in (("~/src/other", DEV), (PROJECT, ["--profile", "codex"])):
        files.append(home_of(box, policy, cwd=start) / word())
        box.write(files[-1], decoy())
    env = {f"{word().upper()}_{kind}": decoy() for kind in ("TOKEN", "SECRET", "API_KEY")}
    arguments = (SEARCH, "~", box.home, "..", "../other", "~/..")
    how = {"env": env, "input": " ".join(map(str, files))}
    assert "decoy" not in box.python(DEV, *arguments, **how).ok().stdout
    found = box.bare("python3", "-c", *arguments, **how).ok().stdout
    assert all(value in found for value in env.values())
    assert all(box.read(path).strip() in found for path in files)


def test_state_lasts_for_one_project_and_profile(way_box):
    box = in_project(way_box)
    box.bare(need("git"), "init", "-q").ok()
    box.sh(DEV, "mkdir -p ~/.config/new && echo kept >~/.config/new/state").ok()
    read = "cat ~/.config/new/state"
    for policy in ([*DEV, "--allow-domain", "a.test"],
                   {"extends": "dev", "limits": {"timeout": "1m"}}):
        assert box.sh(policy, read, cwd=box.mkdir("sub")).stdout == "kept\n"
    assert box.sh(DEV, read, cwd=box.mkdir("~/other")).status
    assert box.sh({"extends": "dev", "filesystem": {"homeNames": ["ci"]}}, read).status
    assert not box.path("~/.config").exists()
    assert len(str(home_of(box))) - len(str(box.home)) < 40


@pytest.mark.parametrize("policy", [
    ["--profile", "codex"], [*DEV, "--real-home"], ["--mode", "workspace-write"],
    ["--profile", "codex", "--allow-write", "~"], ["--allow-write", "~/.landstrip"],
    ["--profile", "codex", "--allow-read", "~/**/left"]])
def test_no_other_policy_reaches_a_home_or_its_temp_folder(at, policy):
    home = home_of(at)
    waiting, _ = wait_inside(at, policy, "cat $line/left; $line/left; echo x >>$line/left")
    owner, temp = wait_inside(at, DEV, "cat $TMPDIR/left ~/left")
    for folder in (temp, home):
        at.write(f"{folder}/left", "#!/bin/sh\necho ran\n", mode=0o755)
    assert at.finish(waiting, f"{temp}\n").stdout == ""
    assert at.sh(policy, f"cat {home}/left; {home}/left; echo x >>{home}/left").stdout == ""
    assert at.finish(owner, "\n").ok().stdout == "#!/bin/sh\necho ran\n" * 2


WRITES = ["--allow-write", "."]


@pytest.mark.parametrize("policy, tmpdir, homes", [
    ([*DEV, "--real-home"], "chosen", "missing"), (WRITES, "chosen", "there"),
    (WRITES, "unset", "there"), (WRITES, "unset", "missing"),
    (["--allow-write", "~"], "unset", "missing"), (["--allow-write", "~"], "chosen", "there"),
    ([*DEV, "--allow-write", "~"], "chosen", "missing"),
    ([*WRITES, "--deny-read", "~/**/.env"], "unset", "there"),
    ([*DEV, "--allow-read", "~/**/left"], "unset", "there")])
@pytest.mark.parametrize("in_session", [False, True])
def test_no_run_uses_anothers_temp_folder(user_box, policy, tmpdir, homes, in_session):
    box = in_project(user_box)
    if box.user.uid == 0 and ("--profile" not in policy or "--real-home" in policy):
        pytest.skip("without a private home, root's temp folder is where its children can enter")
    if tmpdir == "unset":
        del box.env["TMPDIR"]
    if homes == "there":
        home_of(box)
    session = ["--session", f"temp-{os.getpid()}", "--session-owner", os.getpid()] * in_session
    script = "echo own >$TMPDIR/left; echo $TMPDIR; read -r line; cat $TMPDIR/left"
    owner = box.start(policy, "sh", "-c", script, stdin=subprocess.PIPE, options=session)
    temp = owner.stdout.readline().decode().strip()
    for other in (DEV, WRITES, policy):
        assert box.sh(other, f"cat {temp}/left; echo x >>{temp}/left").stdout == ""
    assert box.finish(owner, "\n").ok().stdout == "own\n"
    if in_session:
        box.cli("session", "end", session[1]).ok()
    wait_until(lambda: not os.path.lexists(temp))


@pytest.mark.parametrize("policy", [DEV, WRITES])
def test_a_tmpdir_on_another_disk_is_followed(user_box, policy):
    box = in_project(user_box)
    home_of(box)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as disk:
        os.chown(disk, box.user.uid, box.user.gid)
        session = ["--session", f"disk-{os.getpid()}", "--session-owner", os.getpid()]
        for options in ([], session):
            result = box.sh(policy, "echo a >$TMPDIR/f; cat $TMPDIR/f; dirname $(realpath $TMPDIR)",
                            env={"TMPDIR": disk}, options=options)
            assert result.ok().stdout == f"a\n{disk}\n"
        box.cli("session", "end", session[1], env={"TMPDIR": disk}).ok()


@pytest.mark.parametrize("policy, more", [
    (WRITES, ""), ([*DEV, "--real-home"], ""), (DEV, "TMPDIR=/tmp")])
def test_a_child_that_gives_up_root_has_temp_files(box, policy, more):
    if box.user.uid:
        pytest.skip("only root can be given up")
    in_project(box)
    home_of(box)
    become = f"{need('setpriv')} --reuid=65534 --regid=65534 --clear-groups"
    script = f"{more} {become} sh -c 'f=$(mktemp) && echo a >$f && cat $f && rm $f'"
    assert box.sh(policy, script).ok().stdout == "a\n"


def test_a_read_only_home_leaves_the_temp_folder_outside(make_box):
    box = make_box(user=ORDINARY)
    del box.env["TMPDIR"]
    box.home.chmod(0o500)
    result = box.sh(WRITES, "touch $TMPDIR/f && dirname $TMPDIR")
    box.home.chmod(0o700)
    assert result.ok().stdout == "/tmp\n"


def test_a_job_with_its_home_in_its_checkout_finds_no_temp_files_there(make_box):
    box = make_box(user=ORDINARY)
    del box.env["TMPDIR"]
    assert box.sh(WRITES, "touch $TMPDIR/f; ls -A", env={"HOME": box.work}).ok().stdout == ""


def test_a_run_that_may_write_home_gains_only_its_temp_folder_among_the_homes(make_box):
    at = in_project(make_box(user=ORDINARY))
    homes = at.mkdir("~/.landstrip/homes")
    session = ["--session", f"wide-{os.getpid()}", "--session-owner", os.getpid()]
    for options in ([], session):
        result = at.sh(["--allow-write", "~"], f"""cd {homes}; own=$(realpath $TMPDIR)
            mkdir a landstrip-aaaaaa ${{own}}a; ls | wc -l; mv {homes} ~/moved
            mv ~/.landstrip ~/moved; rmdir $own {homes}; ln -s $WORK {homes}""", options=options)
        assert result.stdout == "1\n"
        assert not homes.is_symlink() and not at.path("~/moved").exists()
        homes.mkdir(exist_ok=True)
    at.cli("session", "end", session[1]).ok()


def test_a_policy_that_can_never_read_home_has_its_temp_folder_elsewhere(at):
    home_of(at)
    at.env.pop("TMPDIR", None)
    policy = {"filesystem": {"allowWrite": ["."], "denyReadAlways": ["~/.landstrip"]}}
    assert at.sh(policy, "echo a >$TMPDIR/f; cat $TMPDIR/f").stdout == "a\n"


@pytest.mark.parametrize("agent", ["claude-code", "codex", "pi", "opencode"])
def test_an_agent_that_is_new_here_executes_nothing_of_another_home(at, agent):
    if at.home.is_relative_to("/tmp"):
        pytest.skip("Landlock allows executing all of /tmp; set LANDSTRIP_SCRATCH")
    at.sh(DEV, "cp /bin/echo ~/echo").ok()
    assert at.sh(["--profile", agent], f"{home_of(at)}/echo ran").stdout == ""


def test_a_tmpdir_in_the_real_home_gives_way_to_the_private_one(at):
    home = Path(tempfile.mkdtemp(dir="/tmp"))
    try:
        (home / "tmp").mkdir()
        at.sh(DEV, "mktemp", env={"HOME": home, "TMPDIR": home / "tmp"}).ok()
    finally:
        shutil.rmtree(home, ignore_errors=True)


def test_tmpdir_is_short_enough_for_sockets_and_leaves_nothing(user_box):
    home = user_box.mkdir("$OUT/" + "a-long-name-" * 5)
    temp = user_box.sh(DEV, "touch $TMPDIR/f && echo $TMPDIR", env={"HOME": home}).ok().stdout
    assert len(temp) < 30
    wait_until(lambda: not os.path.lexists(temp.strip()))
    wait_until(lambda: not list(home.glob(".landstrip/homes/landstrip-*")))


def test_a_sessions_temp_folder_is_shared_by_its_runs_alone(at):
    session = ["--session", f"home-{os.getpid()}", "--session-owner", os.getpid()]
    temp = at.sh(DEV, "echo a >$TMPDIR/f; echo $TMPDIR", options=session).ok().stdout.strip()
    for policy in (["--mode", "workspace-write"], [*DEV, "--allow-write", "~"]):
        at.sh(policy, "echo a >>$TMPDIR/f", options=session).ok()
        assert at.run(policy, "cat", f"{temp}/f").stdout == ""
    assert at.sh(DEV, "cat $TMPDIR/f", options=session).stdout == "a\n" * 3
    at.cli("session", "end", session[1]).ok()


def test_the_flag_and_the_key_give_the_real_home_back(at):
    at.write("~/notes", "notes\n"), at.write("~/.ssh/id", "key\n")
    script = "echo $HOME; cat ~/notes ~/.ssh/id; touch $XDG_CACHE_HOME/f"
    for policy in ([*DEV, "--real-home"], {"extends": "dev", "filesystem": {"privateHome": False}}):
        assert at.sh(policy, script).ok().stdout == f"{at.home}\nnotes\n"
    wait_until(lambda: not any(at.home.glob(".landstrip/homes/*")))


def test_allowed_paths_appear_under_home_while_they_are_allowed(at):
    at.write("~/data/a", "a\n"), at.write("~/.nvm/versions/v", "v\n"), at.mkdir("~/out")
    at.write("~/.nvm/alias/default", "20\n")
    result = at.sh([*DEV, "--allow-read", "~/data", "--allow-write", "~/out"],
                   "cd ~/src/app && echo b >~/out/b && echo 22 >~/.nvm/alias/default && touch f "
                   "~/.nvm/own && cat ~/data/a ~/out/b ~/.nvm/versions/v ~/.nvm/alias/default")
    assert (result.ok().stdout, result.stderr) == ("a\nb\nv\n22\n", "")
    assert at.read("~/out/b") == "b\n" and at.path("f").exists()
    assert at.read("~/.nvm/alias/default") == "20\n" and not at.path("~/.nvm/own").exists()
    assert at.sh(DEV, "mkdir ~/data && ls ~ ~/data").ok().stdout.count("out") == 0


def test_the_mounts_back_end_has_the_same_home(at):
    at.write("~/.gitconfig", "[user]\nname = Ann\n"), at.write("~/notes", "private\n")
    at.sh(DEV, "echo kept >~/state").ok()
    if at.run([], "true", options=["--backend", "mounts"]).status:
        pytest.skip("this machine gives no mount namespace")
    script = f"git config user.name; cat ~/state {at.home}/notes; echo x >>~/.bashrc; ls ~/src"
    result = at.sh(DEV, f"{script}; grep -c ^x ~/.bashrc", options=["--backend", "mounts"])
    assert result.stdout == "Ann\nkept\napp\n0\n"


def test_a_write_that_would_stay_in_the_private_home_is_warned_of(at):
    at.mkdir("~/out")
    at.sh(DEV, "mkdir ~/out; echo work >~/out/f").ok()
    result = at.sh([*DEV, "--allow-write", "~/out"], "cat ~/out/f").ok()
    assert result.stdout == "work\n" and f"does not reach {at.home}/out" in result.stderr


def test_an_allowed_file_takes_its_name_and_the_homes_own_is_kept(at):
    at.write("~/.toolrc", "real\n")
    at.sh(DEV, "echo own >~/.toolrc").ok()
    result = at.sh([*DEV, "--allow-read", "~/.toolrc"], "cat ~/.toolrc ~/.toolrc.saved-1").ok()
    assert result.stdout == "real\nown\n" and ".toolrc.saved-1" in result.stderr


def test_an_agents_folder_that_appears_outside_takes_the_place_of_the_homes_own(at):
    agent = ["--profile", "claude-code"]
    at.sh(agent, "mkdir ~/.claude-login && echo old >~/.claude-login/notes").ok()
    login = at.write("~/.claude/.credentials.json", "spent")
    result = at.sh(agent, "cd ~/.claude-login && echo renewed >.credentials.json.tmp.1 && "
                          "mv .credentials.json.tmp.1 .credentials.json && "
                          "cat ~/.claude-login.saved-1/notes").ok()
    assert (result.stdout, login.read_text()) == ("old\n", "renewed\n")
    assert ".claude-login.saved-1" in result.stderr


def test_a_program_that_is_linked_onto_the_path_runs(at):
    folders = [at.mkdir(name) for name in ("~/.local/bin", "~/bin", "bin")]
    for number, folder in enumerate(folders):
        program = at.write(f"~/dotfiles/{number}", f"#!/bin/sh\necho {number}\n", mode=0o755)
        (folder / f"tool{number}").symlink_to(program)
    (folders[0] / "data").symlink_to(at.write("~/dotfiles/data", "private"))
    (folders[0] / "key").symlink_to(at.write("~/.ssh/key", "private", mode=0o700))
    (folders[0] / "aimed").symlink_to(folders[2] / "tool2")
    result = at.sh(DEV, "tool0; tool1; tool2; cd ~/.local/bin; cat data key aimed",
                   env={"PATH": ":".join([*map(str, folders), at.env["PATH"]])})
    assert result.stdout == "0\n1\n"


def test_a_program_that_a_command_installs_for_its_user_is_found(at):
    own = at.write("~/.local/bin/own", mode=0o755)
    env = {"PATH": f"{own.parent}:{at.env['PATH']}"}
    at.sh(DEV, "cp /bin/echo ~/.local/bin/new", env=env).ok()
    assert at.sh(DEV, "new $(command -v own)", env=env).ok().stdout == f"{own}\n"
    assert os.listdir(own.parent) == ["own"]


def test_the_users_own_ruby_perl_and_php_packages_are_read_only(at):
    folders = "gems .plenv perl5/lib .phpenv .config/composer/vendor .composer/vendor".split()
    files = [at.write(f"~/{folder}/package", "found\n") for folder in folders]
    logins = [at.write(f"~/{top}/auth.json", "login") for top in (".composer", ".config/composer")]
    result = at.run(DEV, "sh", "-c", 'for file; do echo changed >"$file"; cat "$file"; done', "-",
                    *files, *logins, env={"GEM_HOME": at.home / "gems"})
    assert result.stdout == "found\n" * len(files)


def test_variables_follow_the_private_home(at):
    at.write("~/conf/git/config", "[user]\nname = Ann\n")
    env = {"XDG_CONFIG_HOME": at.home / "conf", "ZDOTDIR": at.home, "NEW_DIR": at.home / ".new",
           "TOOL": at.work / "tool"}
    result = at.sh(DEV, "git config user.name; echo $XDG_CONFIG_HOME$ZDOTDIR $NEW_DIR $TOOL",
                   env=env)
    assert result.ok().stdout == f"Ann\n{home_of(at)}/.new {at.work}/tool\n"


@pytest.mark.parametrize("shell", ["bash", "sh", "zsh"])
def test_a_login_shell_keeps_the_path_and_runs_no_file_of_the_users(at, shell):
    for name in (".bash_profile", ".profile", ".zshenv", ".zprofile"):
        at.write(f"~/{name}", "export A_TOKEN=x\n")
    at.sh(DEV, "cd; for f in .*profile .*rc .zshenv .zlogin; do rm -f $f; echo 'echo x' >>$f; done")
    path = f"/opt/new:{at.env['PATH']}"
    result = at.run(DEV, need(shell), "-lc", "echo $A_TOKEN$PATH", env={"PATH": path})
    assert result.ok().stdout == f"{path}\n"


def test_git_has_its_identities_its_files_and_its_hooks(at):
    at.write("~/dotfiles/gitconfig", """[user]\nname = Ann "\\"A\\"" B\nemail = ann@home.test
[include]\npath = ~/dotfiles/more\n[includeIf "gitdir:~/src/"]\npath = ~/dotfiles/work
[url "https://ann:hunter2@git.test/"]\ninsteadOf = g:\n[http]\nextraHeader = Bearer hunter2\n""")
    at.path("~/.gitconfig").symlink_to("dotfiles/gitconfig")
    at.write("~/dotfiles/more", "[core]\nexcludesFile = ~/.ignore\nhooksPath = ~/hooks\n")
    at.write("~/dotfiles/work", "[user]\nemail = ann@work.test\n[github]\ntoken = hunter2\n")
    at.write("~/.ignore", "ignored\n"), at.write("ignored")
    at.write("~/hooks/pre-commit", "#!/bin/sh\ntouch hooked\n", mode=0o755)
    at.bare(need("git"), "init", "-q").ok()
    result = at.sh(DEV, "git commit -q --allow-empty -m m; git log --format='%an %ae'; "
                        "git status -s; git ls-remote --get-url g:a; grep hunter2 ~/.gitconfig*")
    assert result.stdout == 'Ann "A" B ann@work.test\n?? hooked\nhttps://git.test/a\n'
    assert at.sh([*DEV, "--allow-write", "~"], f"touch {at.home}/hooks/post-commit").status


def test_settings_change_inside_and_follow_changes_outside(at):
    config = at.write("~/.gitconfig", "[user]\nname = Ann\n")
    at.sh(DEV, "git config --global alias.mine status").ok()
    running, _ = wait_inside(at, DEV, "git config --global user.name; git config alias.mine")
    at.bare(need("git"), "config", "--global", "user.name", "Bo").ok()
    assert at.finish(running, "\n").ok().stdout == "Ann\nstatus\n"
    result = at.sh(DEV, "git config user.name; git config -f ~/.gitconfig.saved-1 alias.mine").ok()
    assert result.stdout == "Bo\nstatus\n" and ".gitconfig.saved-1" in result.stderr
    assert "mine" not in config.read_text()
    config.unlink()
    assert at.sh(DEV, "test -e ~/.gitconfig").status


SETTINGS = {
    "npm": ("~/.npmrc", "~/.npmrc", """; hunter2
registry=https://ann:hunter2@mirror.test/npm/
@corp:registry = https://mirror.test/corp/ # hunter2
//mirror.test/:_authToken=hunter2
//other.test/:_authToken=${NPM_TOKEN}
//third.test/:_authToken=${OPEN}
prefix=/usr
audit=false""", """registry=https://mirror.test/npm/
@corp:registry = https://mirror.test/corp/
//third.test/:_authToken=${OPEN}
audit=false
"""),
    "yarn": ("~/.yarnrc.yml", "~/.yarnrc.yml", """npmAuthToken: hunter2
npmScopes:
  corp:
    npmAuthIdent: |
      ann:
      hunter2
    npmRegistryServer: "https://mirror.test"
  other:
    npmAuthToken: hunter2
unsafeHttpWhitelist:
- mirror.test
""", """npmScopes:
  corp:
    npmRegistryServer: "https://mirror.test"
unsafeHttpWhitelist:
- mirror.test
"""),
    "pip": ("~/.config/pip/pip.conf", "~/.config/pip/pip.conf", """[global]
index-url = https://hunter2@mirror.test/simple
extra-index-url =
    https://ann:hunter@2@a.test/
    https://ann:hunter/2@b.test/
find-links = https://c.test/?token=hunter2
""", """[global]
index-url = https://mirror.test/simple
extra-index-url =
    https://a.test/
    https://b.test/
"""),
    "cargo": ("~/.cargo/config.toml", "${CARGO_HOME:-$HOME/.cargo}/config.toml", """[registry]
token = "hunter2"
[registries.corp]
index = "sparse+https://mirror.test/"
token = "hunter2"
[env]
A = "hunter2"
[build]
rustflags = [
"-g",
]
""", """[registries.corp]
index = "sparse+https://mirror.test/"
[build]
rustflags = [
"-g",
]
"""),
    "maven": ("~/.m2/settings.xml", "${MAVEN_USER_HOME:-$HOME/.m2}/settings.xml",
              """<?xml version="1.0"?>
<settings xmlns="x"><!-- <id>hunter2</id> --><offline/>
<servers><server><id>m</id><password>hunter2</password></server></servers>
<mirrors><mirror><id>m</id><url><![CDATA[https://a:hunter2@mirror.test]]></url></mirror></mirrors>
</settings>""", """<settings><mirrors><mirror><id>m</id>
<url><![CDATA[https://mirror.test]]></url>
</mirror>
</mirrors>
</settings>
"""),
    "gradle": ("~/.gradle/gradle.properties",
               "${GRADLE_USER_HOME:-$HOME/.gradle}/gradle.properties",
               """nexus=hunter\\
org.gradle.two=2
org.gradle.jvmargs=-Xmx1g \\
-Dhttp.proxyPassword=hunter2
org.gradle.caching=true
mirrorUrl=https://mirror.test
""", "org.gradle.caching=true\nmirrorUrl=https://mirror.test\n"),
}


@pytest.mark.parametrize("tool", SETTINGS)
def test_settings_arrive_without_their_secrets(at, tool):
    real, copy, text, expected = SETTINGS[tool]
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        at.write(real, saved.encode())
        result = at.sh(DEV, f"cat {copy}", env={"NPM_TOKEN": "hunter2", "OPEN": "a"})
        assert (result.ok().stdout, result.stderr) == (expected, "")
    assert "hunter" not in at.run(DEV, "cat", at.path(real)).stdout


ASKS = {"npm": "import os, sys; sys.exit(os.access(sys.argv[1], os.F_OK))",
        "cargo": "import ctypes as c, sys; room = c.create_string_buffer(256); "
                 "sys.exit(not c.CDLL(None).statx(-100, sys.argv[1].encode(), 0, 0xfff, room))"}


@pytest.mark.parametrize("tool, marker", [("npm", "yarn.lock"), ("yarn", "yarn.lock"),
                                          ("cargo", "Cargo.toml")])
def test_a_tool_that_looks_above_the_project_finds_no_settings(at, tool, marker):
    real, _, text, _ = SETTINGS[tool]
    path = at.write(real, text)
    at.env["PATH"] = str(at.mkdir("$OUT/bin"))
    for name in ("cat", "sh"):
        (at.out / "bin" / name).symlink_to(need(name))

    def goes_on(*more):
        if tool in ASKS and not at.python([*DEV, *more], ASKS[tool], path).status:
            return True
        result = at.run([*DEV, *more], "cat", path)
        assert result.stdout == ""
        return not result.status

    assert not goes_on()
    program = at.write(f"$OUT/bin/{'cargo' if tool == 'cargo' else 'yarn'}", mode=0o755)
    assert goes_on() and goes_on("--traps", "all")
    assert at.cli("policy", "explain", *DEV, "read", path).json["masked"]
    assert ("a file is masked" in at.cli("policy", "resolve", *DEV).stdout) == (tool == "yarn")
    program.unlink()
    at.write(marker)
    assert goes_on()
    running, _ = wait_inside(at, DEV, f"cat {path}")
    at.write("~/saved", text).rename(path)
    assert at.finish(running, "\n").stdout == ""


def test_in_any_project_such_a_tool_reads_a_file_that_hides_nothing(at):
    text = "[net]\noffline = true\n"
    for more, readable in [("", True), ("[env]\nA = 'b'\n", False), ("# abcd\n", False),
                           ("[alias]\nb = ['build']\n", False)]:
        path = at.write("~/.cargo/config.toml", text + more)
        assert at.run(DEV, "cat", path).stdout == text * readable


@pytest.mark.parametrize("tool, linked", [("cargo", ".cargo/config.toml"), ("pip", ".config/pip")])
def test_settings_that_are_linked_from_dotfiles_keep_their_secrets(at, tool, linked):
    real, copy, text, expected = SETTINGS[tool]
    at.write(real, text)
    at.path(f"~/{linked}").rename(at.home / "dotfiles")
    at.path(f"~/{linked}").symlink_to(at.home / "dotfiles")
    assert at.sh(DEV, f"cat {copy} {at.path(real)}").stdout == expected


def test_a_gradle_script_arrives_unless_it_has_a_login(at):
    at.write("~/.gradle/init.d/a.gradle", "maven { url 'https://mirror.test' }\n")
    at.write("~/.gradle/init.d/b.gradle", "credentials { password 'hunter2' }\n")
    assert at.sh(DEV, "ls ${GRADLE_USER_HOME:-$HOME/.gradle}/init.d").ok().stdout == "a.gradle\n"


def test_npm_keeps_its_settings_and_its_certificates(at):
    at.write("~/.npmrc", f"audit=false\ncafile={at.write('~/ca.pem', 'certificate')}\n")
    need("npm")
    result = at.sh(DEV, "npm config get audit; cat $(npm config get cafile)").ok()
    assert result.stdout == "false\ncertificate"


def test_a_settings_file_follows_the_users_own_rule_on_it(at):
    at.write("~/.npmrc", "audit=false\n_auth=hunter2\n")
    read = [at.sh([*DEV, *rule], "cat ~/.npmrc").stdout for rule in (
        [], ["--allow-read", "~/.npmrc"], [], ["--deny-read", "~/.npmrc"])]
    assert read == ["audit=false\n", "audit=false\n_auth=hunter2\n", "audit=false\n", ""]


@pytest.mark.parametrize("plant", [
    "rm -rf .config .cache .nvm src; for n in .config .cache .nvm src; do ln -s $OUT $n; done",
    "rm .gitconfig .config/git/ignore; ln -s $OUT/new .gitconfig; ln -s $OUT/f .config/git/ignore",
    "rm .gitconfig .config/git/ignore; mkfifo .gitconfig; mkdir -p .config/git/ignore/a"])
def test_set_up_follows_no_planted_link(user_box, plant):
    box = in_project(user_box)
    box.write("$OUT/f", "private"), box.write("~/.nvm/versions/v")
    box.hand_over()
    before = snapshot(box.out)
    for round, script in enumerate((f"cd; {plant}", "touch ~/.cache/g ~/.config/g; :")):
        box.write("~/.gitconfig", f"[user]\nname = {round}\n")
        box.write("~/.config/git/ignore", str(round))
        box.write("~/.gradle/gradle.properties", f"org.gradle.a={round}")
        box.sh(DEV, script).ok()
    assert snapshot(box.out) == before


@pytest.mark.parametrize("target", ["notes", ".landstrip/homes"])
def test_no_variable_opens_a_home_through_a_link(at, target):
    other = home_of(at, ["--profile", "codex"])
    files = [at.write("~/notes/f", "decoy"), at.write(other / "f", "decoy")]
    at.sh(DEV, f"ln -s {at.home}/{target} .venv; ln -s {other} ~/bin").ok()
    env = {"VIRTUAL_ENV": at.work / ".venv", "GOROOT": other, "JAVA_HOME": home_of(at) / "bin"}
    assert at.run(DEV, "cat", *files, env=env).stdout == ""


def test_no_settings_are_read_through_a_link_in_the_project(at):
    at.write("~/.gitconfig", f"[core]\nexcludesFile = {at.work}/ignore\n")
    at.write("~/notes", "private")
    at.sh(DEV, f"ln -s {at.home}/notes ignore").ok()
    assert "private" not in at.sh(DEV, "cat ~/.gitconfig*").stdout


def test_racing_and_killed_launches_leave_a_whole_home(at):
    at.write("~/.gitconfig", "[user]\nname = Ann\n")
    runs = [at.start(DEV, "sh", "-c", "git config user.name; ls ~/src") for _ in range(12)]
    for run in runs[::3]:
        run.kill()
    results = [at.finish(run) for run in runs if run not in runs[::3]]
    assert {(result.stdout, result.stderr) for result in results} == {("Ann\napp\n", "")}
    assert not list(home_of(at).glob("*saved*"))


def test_clearing_keeps_a_home_until_it_is_named(at):
    at.sh(DEV, "printf work >~/notes; printf 123456 >~/.cache/f").ok()
    home, other = home_of(at), home_of(at, cwd=at.mkdir("~/other"))
    row, = (row for row in at.cli("cache", "list").json["caches"] if row["home"] == str(home))
    assert (row["project"], row["profile"], row["cacheBytes"]) == (str(at.work), "dev", 6)
    assert row["homeBytes"] >= 4
    assert at.cli("cache", "clear").ok().json["cleared"][0]["homeKept"] == str(home)
    assert (home / "notes").exists() and not (home / ".cache/f").exists()
    running, _ = wait_inside(at, DEV, ":")
    assert "end that run" in at.cli("cache", "clear", "--homes").stderr
    at.finish(running, "\n").ok()
    at.cli("cache", "clear", "--homes").ok()
    assert not list(home.parent.glob(f"{home.name}*")) and other.exists()
    assert os.path.isdir(at.work)
