"""What a command can change under an agent's profile. tests/agents runs the real agents."""

import json
import shlex
import tomllib

import pytest

from harness import SOURCE

# For each agent: its folder, the variable that moves it, and what names code there.
FOLDERS = {
    "claude-code": ("~/.claude", "CLAUDE_CONFIG_DIR", ["settings.json", "hooks/a", "plugins/a",
                                                       "skills/a", "agents/a"]),
    "codex": ("~/.codex", "CODEX_HOME", ["config.toml", "a.sqlite.config.toml", "hooks.json",
                                         ".env", "plugins/a", "rules/a"]),
    "pi": ("~/.pi/agent", "PI_CODING_AGENT_DIR", ["settings.json", "mcp.json", "models.json",
                                                  "auth.json", "extensions/a"]),
    "opencode": ("~/.config/opencode", "OPENCODE_CONFIG_DIR", ["opencode.json", "plugins/a"]),
    "gemini": ("~/.gemini", None, ["settings.json", "extensions/a"]),
}
IN_PROJECT = {"claude-code": [".mcp.json", "sub/.mcp.json", "sub/.claude/skills/a"],
              "codex": [".agents/plugins/marketplace.json", "sub/.codex/config.toml"],
              "pi": [".agents/skills/a", "sub/.pi/mcp.json"],
              "opencode": ["tui.json", "tui.jsonc", "sub/opencode.json", "sub/.opencode/a"]}
# The agent, its login in the folder that the variable names, and where it finds that inside.
LOGINS = {
    "CLAUDE_CONFIG_DIR": ("claude-code", ".credentials.json", "$CLAUDE_SECURESTORAGE_CONFIG_DIR"),
    "CODEX_HOME": ("codex", "auth.json", "$CODEX_HOME"),
    "PI_CODING_AGENT_DIR": ("pi", "auth.json", "$PI_CODING_AGENT_DIR"),
    "GEMINI_CLI_HOME": ("gemini", ".gemini/oauth_creds.json", "$GEMINI_CLI_HOME"),
    "XDG_DATA_HOME": ("opencode", "opencode/auth.json", "~/.local/share")}


def planted(box, agent, names, first=":", **how):
    """Those of the files that the command manages to write."""
    paths = {name: box.path(name) for name in names}
    script = "".join(f"mkdir -p {shlex.quote(str(path.parent))}; echo x >{shlex.quote(str(path))}\n"
                     for path in paths.values())
    box.sh(["--profile", agent], f"{first}\n{script}:", **how).ok()
    return [name for name, path in paths.items() if path.exists() and path.read_text() == "x\n"]


@pytest.mark.parametrize("agent, by", [
    (agent, by) for agent in FOLDERS for by in ["link", "variable"][:1 + bool(FOLDERS[agent][1])]])
def test_settings_stay_closed_in_the_project(box, agent, by):
    usual, variable, closed = FOLDERS[agent]
    folder = box.write(f"dot/files/{closed[0]}", "{}").parent
    if by == "link":
        box.mkdir(box.path(usual).parent)
        box.path(usual).symlink_to(folder)
    opened = ["dot/notes"]
    assert planted(box, agent, [*(f"dot/files/{name}" for name in closed), *opened],
                   first="mv dot/files dot/old; mv dot old; rm -rf dot",
                   env={variable: folder} if by == "variable" else {}) == opened
    assert box.read(folder / closed[0]) == "{}"


@pytest.mark.parametrize("agent", FOLDERS)
def test_a_linked_settings_file_stays_closed(box, agent):
    usual, _, closed = FOLDERS[agent]
    (box.mkdir(usual) / closed[0]).symlink_to(box.write("settings", "{}"))
    assert planted(box, agent, ["settings", "notes"]) == ["notes"]


@pytest.mark.parametrize("agent", IN_PROJECT)
def test_the_projects_settings_stay_closed_at_any_depth(box, agent):
    shipped = f"node_modules/a/{IN_PROJECT[agent][-1]}"
    box.mkdir("sub")
    assert planted(box, agent, [*IN_PROJECT[agent], shipped]) == [shipped]
    box.sh(["--profile", agent], "cp -r node_modules/a/sub .; mv node_modules/a/sub/.[a-z]* sub")
    assert not box.path(IN_PROJECT[agent][-1]).exists()


@pytest.mark.parametrize("variable", LOGINS)
def test_a_moved_login_is_its_agents_alone(box, variable):
    agent, name, inside = LOGINS[variable]
    path, env = box.write(f"$OUT/{name}", {"token": "login"}), {variable: box.out}
    assert box.run(["--profile", "dev"], "cat", path, env=env).stdout == ""
    assert box.sh(["--profile", agent], f"cat {inside}/{name}", env=env).json == {"token": "login"}


def test_opencode_reads_the_users_plugins_and_changes_none(box):
    plugin = box.write("~/.cache/opencode/packages/a", "plugin\n")
    script = "cd $XDG_CACHE_HOME/opencode; cat packages/a; echo x >packages/a; echo x >packages/b"
    assert box.sh(["--profile", "opencode"], script).stdout == "plugin\n"
    assert [path.read_text() for path in plugin.parent.iterdir()] == ["plugin\n"]


@pytest.mark.parametrize("agent, login, locks, draft", [
    ("claude-code", ".credentials.json", ".oauth_refresh.lock .storage-write.lock",
     ".credentials.json.tmp.d9c84f6e"),
    ("codex", "auth.json", "auth.lock auth.json.lock", ".auth-x1")])
def test_a_renewed_login_is_saved_and_no_link_in_its_place_opens_anything(
        box, agent, login, locks, draft):
    folder, profile = FOLDERS[agent][0], ["--profile", agent]
    path, hidden = box.write(f"{folder}/{login}", "spent"), box.write("~/notes", "private")
    box.sh(profile, f"cd {path.parent} && mkdir {locks} && echo renewed >{draft} && "
                    f"mv {draft} {login} && rmdir {locks}").ok()
    box.sh(profile, f"ln {path} other")
    assert path.read_text() == "renewed\n" and path.stat().st_nlink == 1
    box.sh(profile, f"cd {path.parent}; ln -s {hidden} {draft}; mv {draft} {login}; "
                    f"ln -s {hidden} {box.work}/link; mv {box.work}/link {login}")
    assert not path.is_symlink() and box.path("link").is_symlink()
    assert "private" not in box.sh(profile, f"cat {hidden}; echo x >>{hidden}").stdout
    assert hidden.read_text() == "private"


@pytest.mark.parametrize("agent, login, draft", [
    ("claude-code", ".credentials.json", ".credentials.json.tmp.1"),
    ("codex", "auth.json", ".auth-1")])
def test_only_the_agent_can_lose_its_login(box, agent, login, draft):
    path = box.write(f"{FOLDERS[agent][0]}/{login}", "real")

    def by(starter, script):
        box.sh(["--profile", agent], f"L={path} D={path.parent / draft} {starter} sh -c '{script}'")
        return path.exists() and path.read_text()
    # Agents start their commands in a session of their own.
    assert by("setsid -w", "rm $L; echo >$L; echo >>$L; truncate -s 0 $L; mv $L $D; mv $L x; "
                           "ln $L $D && echo >$D; echo >y; cp y $L; mv y $L") == "real"
    assert by("setsid -w", "printf renewed >$D; mv $D $L") == "renewed"
    # A shell gives each job a process group, and the job may be the agent.
    assert by("timeout 60", "printf job >$L") == "job"
    assert by("", "printf again >$L") == "again" and by("", "rm $L") is False


CONFIG = r'''# A comment with "a quote
model = 'o"3'   # after
when = 1979-05-27 07:32:00Z
features.apps = false
notes = """
[not.a.table]
two \""" lines""""
list = [ 1, [2.5, "]"], # more
  { a.b = true }, ]
'C:\dir'."a.b" = {}
[[hooks.Stop]]
[[hooks.Stop.hooks]]
command = "one"
[[hooks.Stop]]
[[hooks.Stop.hooks]]
command = "two"
[model_providers.own]
experimental_bearer_token = "sk-0123456789abcdef"
'''


def seen(box, agent, name, first=":"):
    result = box.sh(["--profile", agent], f"{first}; cat {name}").ok()
    assert result.stderr == ""
    return (tomllib.loads if name.endswith("toml") else json.loads)(result.stdout)


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_toml_means_the_same_in_the_copy(box, save):
    box.write("~/.codex/config.toml", save(CONFIG))
    copy, own = seen(box, "codex", "~/.codex/config.toml"), tomllib.loads(CONFIG)
    assert copy["features"].pop("daemon_auto_start") is False and copy["hooks"].pop("state")
    assert {key: copy[key] for key in own} == own


def test_a_copy_has_no_secret_and_no_other_project(box):
    secret, server = "0123456789abcdefghij", {"command": "serve", "timeout": 5}
    box.write("~/.claude.json", {
        "mcpServers": {"a": {**server, "args": ["--token", secret], "env": {"A_TOKEN": secret},
                             "headers": {"Authorization": f"Bearer {secret}"}}},
        "customApiKeyResponses": {"approved": [secret]}, "githubRepoPaths": {"a/b": ["/other"]},
        "projects": {name: {"hasTrustDialogAccepted": True, "lastSessionId": "1"}
                     for name in ("/other", "$WORK", "$WORK-other")}})
    copy = seen(box, "claude-code", "~/.claude/.claude.json")
    assert secret not in json.dumps(copy) and "other" not in json.dumps(copy)
    assert server.items() <= copy["mcpServers"]["a"].items()
    assert copy["projects"] == {str(box.work): {"hasTrustDialogAccepted": True}}


def test_the_users_changes_merge_with_the_agents(box):
    name = "~/.pi/agent/settings.json"
    box.write(name, {"model": "a", "theme": "dark", "old": {"x": 1}})
    changed = json.dumps({"model": "b", "theme": "dark", "old": {"x": 1, "own": 2}})
    seen(box, "pi", name, first=f"echo '{changed}' >{name}")
    box.write(name, {"model": "a", "theme": "light", "new": True})
    assert seen(box, "pi", name) == {"model": "b", "theme": "light", "old": {"own": 2}, "new": True}


@pytest.mark.parametrize("text", ["a = [1", "a", "[a]\nb = 1\n[a.b.c]", "a = " + "[" * 100000])
def test_a_broken_file_is_named_and_the_inner_sandbox_stays_off(box, text):
    path = box.write("~/.codex/config.toml", text)
    result = box.sh(["--profile", "codex"], "cat ~/.codex/config.toml").ok()
    assert f"{path} is not valid" in result.stderr and "danger-full-access" in result.stdout


LOGIN = {"a": {"type": "oauth", "access": "1", "refresh": "1", "expires": 1},
         "b": {"type": "api_key", "key": "k"}}


def test_only_renewed_tokens_are_saved_back(box):
    path = box.write("~/.pi/agent/auth.json", LOGIN, 0o600)
    written = {"a": {"type": "api_key", "key": "!run", "access": "2", "refresh": "2",
                     "expires": "x"},
               "b": {"type": "api_key", "key": "!run", "access": "2"}, "c": {"access": "2"}}
    box.sh(["--profile", "pi"], f"echo '{json.dumps(written)}' >~/.pi/agent/auth.json").ok()
    assert json.loads(path.read_text()) == {
        **LOGIN, "a": {**LOGIN["a"], "access": "2", "refresh": "2"}}
    assert path.stat().st_mode & 0o777 == 0o600


def test_each_renewal_is_saved_while_the_run_goes_on(box):
    path = box.write("~/.pi/agent/auth.json", LOGIN, 0o600)
    script = """cd ~/.pi/agent; for n in 2 3; do
        echo '{"a": {"refresh": "token'$n'"}}' >auth.json
        until grep -q token$n auth.json.seed; do sleep 0.1; done; done"""
    box.sh(["--profile", "pi"], script).ok()
    assert json.loads(path.read_text()) == {**LOGIN, "a": {**LOGIN["a"], "refresh": "token3"}}


@pytest.mark.parametrize("plant", ["ln -sf {other}/auth.json agent/auth.json",
                                   "cp agent/*.seed {other}; mv agent old; ln -s {other} agent"])
def test_nothing_is_saved_back_through_a_link(box, plant):
    path = box.write("~/.pi/agent/auth.json", LOGIN)
    other = box.write("other/auth.json", {"a": {"access": "another file's"}}).parent
    box.sh(["--profile", "pi"], "cd ~/.pi; " + plant.format(other=other)).ok()
    assert json.loads(path.read_text()) == LOGIN


KEY = "sk-ant-api03-made-up-7d41c0ffee5ca1ab1e0ddba11f00d5eed"


@pytest.mark.parametrize("agent, name, content", [
    ("claude-code", ".claude/settings.json", {"env": {"ANTHROPIC_API_KEY": KEY}}),
    ("codex", ".codex/auth.json", {"OPENAI_API_KEY": KEY}),
    ("gemini", ".gemini/.env", f'GEMINI_API_KEY="{KEY}"\r\n'),
    ("pi", ".pi/agent/auth.json", {"anthropic": {"key": KEY}}),
    ("pi", ".pi/agent/models.json", {"providers": {"openai": {"apiKey": KEY}}}),
    ("pi", ".pi/agent/auth.json", {"openrouter": {"key": KEY}}),
    ("opencode", ".local/share/opencode/auth.json", {"google": {"key": KEY}}),
    ("pi", ".pi/agent/auth.json", "\ufeff" + json.dumps({"openai": {"key": KEY}})),
    ("opencode", ".config/opencode/opencode.jsonc",
     "// mine\r\n" + json.dumps({"provider": {"openai": {"options": {"apiKey": KEY}}}})),
    ("opencode", ".config/opencode/opencode.json",
     '{"provider": {"openai": {"options": {"apiKey": "%s",},},},}' % KEY),
    ("claude-code", ".claude/settings.json",
     {"env": {"ANTHROPIC_AUTH_TOKEN": KEY, "ANTHROPIC_BASE_URL": "https://gateway.test"}}),
    ("pi", ".pi/agent/models.json",
     {"providers": {"openai": {"apiKey": KEY}, "own": {"baseUrl": "http://localhost:1"}}}),
    ("pi", ".pi/agent/models.json",
     {"providers": {"openai": {"apiKey": KEY, "models": [{"baseUrl": "https://own.test/v1"}]}}}),
    ("opencode", ".local/share/opencode/auth.json", {"openai": {"key": KEY}})])
def test_a_stored_key_is_a_stand_in(box, agent, name, content):
    path = box.write(f"~/{name}", content)
    text = box.sh(["--profile", agent, "--proxy"], f"cat ~/{name} {path}; :").ok().stdout
    assert KEY[:13] in text and KEY[-20:] not in text and KEY in path.read_text()


def test_a_key_that_another_provider_shares_still_works_there(box):
    keys = {"openai": {"key": KEY}, "own": {"key": KEY}}
    box.write("~/.pi/agent/auth.json", keys)
    assert box.sh(["--profile", "pi", "--proxy"], "cat ~/.pi/agent/auth.json").json == keys


def test_a_key_for_a_model_on_plain_http_still_works_there(box):
    models = {"providers": {"openai": {"apiKey": KEY, "models": [{"baseUrl": "http://own.test"}]}}}
    box.write("~/.pi/agent/models.json", models)
    assert box.sh(["--profile", "pi", "--proxy"], "cat ~/.pi/agent/models.json").json == models


def test_the_manuals_new_agent(box):
    manual = (SOURCE / "docs/agents.md").read_text()
    box.write("~/.landstrip/profiles/robin.yaml",
              "extends: agent" + manual.split("extends: agent")[1].split("```")[0])
    box.write("~/.robin/settings.json", {"sandbox": True, "hooks": {"afterTool": ["mine"]}})
    box.write("~/.robin/AGENTS.md", "Be brief.")
    box.write("$OUT/robin", "#!/bin/sh\ncd ~/.robin; cat settings.json; cat AGENTS.md >&2", 0o755)
    result = box.cli("robin", env={"PATH": f"{box.out}:{box.env['PATH']}"}).ok()
    assert result.json == {"sandbox": False,
                           "hooks": {"afterTool": ["mine", "cat /dev/landstrip/notes"]}}
    assert result.stderr.startswith("Be brief.\n# Sandbox\n") and str(box.home) in result.stderr
