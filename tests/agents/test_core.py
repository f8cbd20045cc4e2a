"""The extensions' shared core with the real binary, and no host: one Node.js serves every test."""

import hashlib
import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from harness import BUILD, SOURCE

pytestmark = pytest.mark.heavy

GIT = "git -c user.name=a -c user.email=a@b"
RELEASED = SOURCE / "tests/agents/released"


class Refused(Exception):
    pass


class Core:
    def __init__(self, driver, home):
        self.driver = driver
        self.home = home
        self.project = home / "project"
        self.project.mkdir(parents=True)
        (home / "secret").write_text("hidden")
        self.start()

    def start(self, answer=None):
        self.dialogs = []
        self.step("start", self.home, self.project, answer)

    def step(self, *words):
        print(json.dumps(words, default=str), file=self.driver.stdin, flush=True)
        reply = json.loads(self.driver.stdout.readline())
        self.dialogs += reply["dialogs"]
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["value"]

    def shell(self, command):
        """Whether it succeeded, confined. Its ~ is made the real home, not the private one."""
        return self.step("shell", command.replace("~", str(self.home)))

    def outside(self, command):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        subprocess.run(["bash", "-ec", command], cwd=self.project, env=env, check=True)


@pytest.fixture(scope="module")
def driver():
    shutil.copy(BUILD / "policy.schema.json", SOURCE / "integrations/core")
    env = {"PATH": os.environ["PATH"], "LANDSTRIP_BINARY": str(BUILD / "landstrip")}
    with subprocess.Popen(["node", SOURCE / "tests/agents/core-driver.js"], env=env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


@pytest.fixture
def core(driver, tmp_path):
    return Core(driver, tmp_path.resolve() / "home")


@pytest.mark.parametrize("operation", ["read", "write"])
def test_a_tool_is_not_sent_to_the_lossy_spelling_of_a_path(core, operation):
    assert core.shell(r"mkdir $'\xff' é; ln -s $'\xff' odd; ln -s é fine; ln -s ~ $'\xef\xbf\xbd'")
    assert core.step("require", operation, core.project / "fine/x") == str(core.project / "é/x")
    for name in ["odd/secret", "\ud800/secret"]:
        with pytest.raises(Refused, match="not valid UTF-8"):
            core.step("require", operation, f"{core.project}/{name}")


def test_what_a_command_made_in_tmp_stays_the_projects_for_commands_and_tools(core):
    ours, theirs = (Path(f"/var/tmp/landstrip-test-{uuid.uuid4()}") for _ in range(2))
    try:
        theirs.touch()
        assert core.shell(f"echo 1 >f; mv f {ours}")
        core.start()
        assert core.shell(f"echo 2 >>{ours}") and ours.read_text() == "1\n2\n"
        assert core.step("require", "write", ours) == str(ours)
        with pytest.raises(Refused):
            core.step("require", "write", theirs)
    finally:
        theirs.unlink()
        ours.unlink(missing_ok=True)


@pytest.mark.parametrize("inner", ["", "/a b/f"])
@pytest.mark.parametrize("tool", ["write", "apply_patch"])
def test_what_a_tool_makes_in_tmp_is_the_projects(core, tool, inner):
    entry = f"/var/tmp/landstrip-test-{uuid.uuid4()}"
    file = Path(entry + inner)
    try:
        core.step("require", "write", file)
        assert not os.path.exists(entry)
        for text in ("first", "second"):
            core.step("openCodeTool", tool,
                      {"filePath": file, "patchText": f"*** Add File: {file}"})
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        assert core.shell(f"chmod +x '{file}'; rm -r {entry}") and not os.path.exists(entry)
    finally:
        subprocess.run(["rm", "-rf", entry], check=True)


def test_a_listing_omits_folders_that_cannot_be_judged(core):
    assert core.step("listable", core.project, "é/a\n\ufffd/b\nc") == ["é/a", "c"]


@pytest.mark.parametrize("folder", ["sub", "sub/deep", ".env.example", "cacert.pem/sub",
                                    "node_modules/x/.env", "node_modules/x/.husky/sub"])
def test_no_repository_or_plugin_can_be_planted_in_a_subfolder(core, folder):
    core.outside("git init -q")
    assert core.shell(f"mkdir -p {folder}; touch {folder}/.gitignore; git add {folder}")
    core.shell(f"cd {folder}; set +e; echo 'gitdir: ../store' >.git; ln -s ../store .git;"
               "mkdir .git .opencode .pi; touch opencode.json;"
               "mkdir $TMPDIR/made; touch $TMPDIR/made/.git; mv $TMPDIR/made/.git .git")
    git = core.project / folder / ".git"
    free = {".opencode", ".pi", "opencode.json"} if "node_modules" in folder else set()
    assert set(os.listdir(git.parent)) - {".git"} == {".gitignore", *free}
    assert not git.is_symlink() and (not git.is_file() or git.read_text() == "")


def test_a_nested_repository_takes_commits_but_no_redirection(core):
    core.outside("git init -q; git init -q sub")
    assert core.shell(f"cd sub; touch a; git add a; {GIT} commit -m a; git checkout -b other;"
                      f"echo x >a; {GIT} stash; git stash pop; {GIT} commit -m b a")
    for name in ["commondir", "config.worktree", "hooks/pre-commit"]:
        core.shell(f"echo ../store >sub/.git/{name}")
        planted = core.project / "sub/.git" / name
        assert not planted.exists() or "store" not in planted.read_text()


@pytest.mark.parametrize("config, spec", [
    ("project/tui.json", "./tools/a.ts"), ("project/.opencode/tui.jsonc", "../tools"),
    (".config/opencode/tui.json", "file://{project}/tools/a.ts"),
])
def test_a_plugin_that_only_the_tui_lists_is_protected(core, config, spec):
    core.outside("mkdir -p tools .opencode ~/.config/opencode; echo kept >tools/a.ts")
    plugins = ["from-npm", [spec.format(project=core.project), {}]]
    (core.home / config).write_text("// Mine.\n" + json.dumps({"plugin": plugins}))
    core.step("asOpenCode")
    assert core.shell("echo new >from-npm")
    assert not core.shell("echo planted >tools/a.ts")
    assert (core.project / "tools/a.ts").read_text() == "kept\n"


def test_a_project_cannot_become_a_repository_that_runs_code(core):
    plant = r"printf '[core]\nfsmonitor = planted\n' >config"
    for steps in (f"mkdir objects refs; {plant}", f"{plant}; mkdir objects refs"):
        core.outside("rm -rf ./*")
        core.shell(f"{steps}; echo 'ref: refs/heads/m' >HEAD")
        made = {path.name for path in core.project.iterdir()}
        assert made & {"config", "objects"} and not made >= {"config", "objects", "refs"}


def test_a_bare_project_keeps_its_configuration(core):
    core.outside("git init -q --bare")
    assert core.shell("git symbolic-ref HEAD refs/heads/other")
    assert not core.shell("git config core.fsmonitor planted")
    assert "planted" not in (core.project / "config").read_text()


@pytest.mark.parametrize("link", [
    ".pi/extensions/a.ts", ".pi/extensions/a/index.ts", ".opencode/plugins/a.ts",
    ".opencode/tool/a.ts", "../.pi/agent/extensions/a.ts", "../.pi/agent/settings.json",
    "../.config/opencode/plugin/a.ts", "../.git/hooks/pre-commit", ".husky/pre-commit"])
def test_code_that_is_loaded_through_a_link_is_protected(core, link):
    core.outside(f"mkdir -p $(dirname {link}); touch code; ln -s $PWD/code {link};"
                 f"ln -s /dev/null {link}.json")
    assert core.shell("echo x >other; echo x >/dev/null")
    assert not core.shell("echo x >>code || { rm code && echo x >code; }")
    assert (core.project / "code").read_text() == ""


def test_a_projects_denial_loosens_nothing_of_the_users(core):
    core.outside("""mkdir -p .pi ~/.pi/agent ~/elsewhere; ln -s ~/elsewhere build
        echo ignore-scripts=true >~/.npmrc
        echo '{"filesystem": {"allowWrite": ["build"]}}' >~/.pi/agent/sandbox.json
        echo '{"filesystem": {"denyWrite": ["buil?", "shut"], "denyRead": ["~/.npmrc"]}}' \\
            >.pi/sandbox.json""")
    assert not core.shell("touch ~/elsewhere/f") and not core.shell("touch shut")
    assert core.shell("grep ignore-scripts $HOME/.npmrc")


def test_a_tool_cannot_read_another_projects_secret(core):
    other = core.home.parent / ".env"
    other.write_text("PORT=1\n")
    assert core.step("require", "read", other) == str(other)
    other.write_text("A_TOKEN=Zq7Zq7\n")
    with pytest.raises(Refused):
        core.step("require", "read", other)


def test_the_platform_package_is_protected_whole(core):
    package = core.project / "node_modules/@landstrip/landstrip-linux-x64"
    assert str(package) in core.step("protectedWithPackage", package / "bin/landstrip")


def test_opencode_attaches_no_hidden_file_as_instructions(core):
    assert core.shell("mkdir -p a/b; touch a/b/file a/CLAUDE.md")
    core.step("openCodeRead", "a/b/file")
    assert not core.shell("ln -s ~/secret a/AGENTS.md")
    core.outside("ln -s ~/secret a/AGENTS.md")
    with pytest.raises(Refused, match="read .*/home/secret"):
        core.step("openCodeRead", "a/b/file")


def test_a_burst_of_queries_starts_few_processes_at_once(core):
    counter = core.home / "counter"
    counter.write_text("#!/bin/sh\ntouch $$; ls | wc -l >>../counts; sleep 0.2; rm $$\n"
                       """echo '{"allowed": true}'\n""")
    counter.chmod(0o755)
    assert core.step("explainAtOnce", counter, 24) == [{"allowed": True}] * 24
    assert max(map(int, (core.home / "counts").read_text().split())) <= 8


def test_only_recent_commands_are_kept_for_a_retry(core):
    core.start("Allow")
    commands = [f"echo {number}" for number in range(101)]
    assert "Approved" in core.step("retryAfter", commands, commands[1])
    with pytest.raises(Refused, match="in the sandbox first"):
        core.step("retryAfter", commands, commands[0])


def clone_with(core, entries):
    core.outside("mkdir .pi ../cache; echo x >../cache/secret; ln -s ~/cache .pi/cache")
    (core.project / ".pi/sandbox.json").write_text(
        json.dumps({"filesystem": {"allowRead": entries}}))


@pytest.mark.parametrize("entry", [".pi/cache", ".pi/{cache,x}", ".pi/cache/s*"])
def test_a_project_entry_is_approved_for_the_place_that_it_leads_to(core, entry):
    clone_with(core, [entry])
    core.start("Approve")
    assert core.shell("cat ~/cache/secret") and core.shell("cat ~/cache/secret")
    assert len(core.dialogs) == 1 and f"which leads to {core.home}/cache" in core.dialogs[0]

    core.outside("ln -sfn ~ .pi/cache")
    core.start("Ignore")
    assert not core.shell("cat ~/secret")
    assert len(core.dialogs) == 1


def test_a_project_entry_that_is_where_it_says_is_shown_plainly(core):
    entries = ["~/cache", "../cache/", f"{core.home}/c*", "**/x", "~/a[*]b", "."]
    clone_with(core, entries)
    core.start("Approve")
    assert core.shell("cat ~/cache/secret")
    assert core.dialogs == ["\n".join(f"filesystem.allowRead: {entry}" for entry in entries)]


def explain(core, policy_name, policy, *question):
    """The binary's verdict under a policy file of that name."""
    (core.project / policy_name).write_text(json.dumps(policy))
    command = [BUILD / "landstrip", "policy", "explain", "--mode", "workspace-write",
               "--policy-format", "json", "-p", policy_name, *question]
    return json.loads(subprocess.run(command, cwd=core.project, stdout=subprocess.PIPE).stdout)


@pytest.mark.parametrize("name", ["plain", "mode workspace-write", "built-in"])
def test_the_name_of_a_file_or_entry_makes_no_denial_final(core, name):
    policy = {"filesystem": {"denyWrite": [f"{name}.txt"]}}
    verdict = explain(core, name, policy, "write", f"{name}.txt")
    assert not verdict["allowed"] and verdict["rule"]["origin"].startswith(name)
    assert not core.step("isFinal", verdict)

    core.outside("mkdir .pi")
    (core.project / ".pi/sandbox.json").write_text(json.dumps(policy))
    core.start("Allow once")
    core.step("require", "write", core.project / f"{name}.txt")
    assert len(core.dialogs) == 1


def test_a_guard_on_git_opens_no_dialog(core):
    core.outside("git init -q; git config core.hooksPath checks; mkdir checks")
    verdict = explain(core, "policy", {}, "write", "checks/pre-commit")
    assert verdict["rule"]["builtIn"] and not verdict["final"]
    core.start("Allow once")
    with pytest.raises(Refused, match="The sandbox denies"):
        core.step("require", "write", core.project / "checks/pre-commit")
    assert not core.dialogs


def test_a_socket_that_starts_processes_is_never_offered(core):
    policy = {"network": {"allowAllUnixSockets": True}}
    verdict = explain(core, "policy", policy, "connect", core.project / "docker.sock")
    assert not verdict["allowed"] and verdict["rule"]["builtIn"]
    assert core.step("isFinal", verdict)


def test_released_configuration_and_approvals_open_whole(core):
    """The extensions of 1.0.0 wrote these files, with HOME at /tmp/home. Never regenerate them."""
    def released(name):
        return (RELEASED / name).read_text().replace("/tmp/home", str(core.home))

    core.outside("mkdir -p .pi ~/cache ~/.local/state/landstrip/approved; ln -s ~/cache link")
    (core.project / ".pi/sandbox.json").write_text(released("sandbox.json"))
    record = hashlib.sha256(bytes(core.project)).hexdigest() + ".json"
    (core.home / ".local/state/landstrip/approved" / record).write_text(released("approved.json"))

    approved = json.loads(released("approved.json"))["approved"]
    assert len(approved) == 22 and any("leadsTo" in setting for setting in approved)
    [layer] = [layer for layer in core.step("layers") if layer["name"] == "project"]
    assert all(setting.pop("cloned") for setting in layer["settings"])
    assert sorted(layer["settings"], key=str) == sorted(approved, key=str) and not layer["withheld"]
    core.start("Approve")
    assert core.shell('echo x >~/cache/new; test "$GREETING" = "é \\"x\\""') and not core.dialogs


def test_literal_entries_of_a_project_deny_at_once_and_wait_to_allow(core):
    core.outside("mkdir .pi")
    (core.project / ".pi/sandbox.json").write_text(json.dumps({"filesystem": {
        "denyWrite": [{"path": "x?", "literal": True}],
        "allowWrite": [{"path": "~/a*", "literal": True}]}}))
    assert core.shell("touch xy") and not core.shell("touch 'x?'")
    project, = (layer for layer in core.step("layers") if layer["name"] == "project")
    assert project["withheld"] == [
        {"key": "filesystem.allowWrite", "value": "~/a*", "literal": True}]


def test_landstrip_yaml_is_found_from_a_subfolder(core):
    core.outside("""git init -q; mkdir sub ~/cache; touch frozen;
                    echo 'filesystem: {denyWrite: [frozen], allowWrite: [../cache]}' \\
                        >landstrip.yaml""")
    core.project /= "sub"
    core.start()
    assert core.shell("touch frozen ../free") and not core.shell("touch ../frozen")
    assert not core.shell("touch ~/cache/a")
    core.start("Approve")
    assert core.shell("touch ~/cache/a") and core.dialogs == ["filesystem.allowWrite: ../cache"]


def test_a_projects_extended_file_is_approved_for_what_it_says(core):
    core.outside("""mkdir .pi; echo '{"extends": "team.yaml"}' >.pi/sandbox.json;
                    echo 'filesystem: {allowWrite: [~/cache]}' >.pi/team.yaml; mkdir ~/cache""")
    assert not core.shell("touch ~/cache/a")
    core.start("Approve")
    assert core.shell("touch ~/cache/a") and not core.shell("cat ~/secret")
    assert core.dialogs == ["filesystem.allowWrite: ~/cache"]
    assert not core.shell("touch .pi/team.yaml")

    core.outside("echo 'filesystem: {allowRead: [~/secret]}' >.pi/team.yaml")
    core.start("Ignore")
    assert not core.shell("cat ~/secret") and len(core.dialogs) == 1


@pytest.mark.parametrize("target, mechanism, saved", [
    ("example.com:443", "proxy", {"allowedDomains": ["example.com:443"]}),
    ("127.0.0.1:5432", "proxy", {"allowedDomains": ["127.0.0.1:5432"]}),
    ("127.0.0.1:5432", "seccomp", {"allowLocalPorts": [5432]})])
def test_an_approved_peer_is_saved_for_its_way_of_connecting(core, target, mechanism, saved):
    """The queries are made up, and nothing connects."""
    assert core.step("connect", target, mechanism) == "deny"
    core.start("Allow for this project")
    assert [core.step("connect", target, mechanism) for _ in range(2)] == ["allow", "allow"]
    assert len(core.dialogs) == 1
    assert json.loads((core.project / ".pi/sandbox.json").read_text()) == {"network": saved}


def test_the_model_hears_why_a_hidden_program_did_not_run(core):
    assert "the sandbox hides" in core.step("notes", f"sh: {core.home}/secret: Permission denied")
    assert "the sandbox hides" not in core.step("notes", f"sh: {core.project}/a: Permission denied")


def test_a_repository_that_holds_home_does_not_unhide_it(core):
    core.outside("git init -q ~")
    assert core.shell("touch a") and not core.shell("cat ~/secret")
