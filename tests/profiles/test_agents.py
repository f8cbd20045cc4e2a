"""What a command can change under an agent's profile. tests/agents runs the real agents."""

import shlex

import pytest

# For each agent: its folder, the variable that moves it, what names code there, and its history.
FOLDERS = {
    "claude-code": ("~/.claude", "CLAUDE_CONFIG_DIR", ["settings.json", "hooks/a", "plugins/a",
                                                       "skills/a", "agents/a"], "projects/a"),
    "codex": ("~/.codex", "CODEX_HOME", ["config.toml", "a.sqlite.config.toml", "hooks.json",
                                         ".env", "plugins/a", "rules/a"], "sessions/a"),
    "pi": ("~/.pi/agent", "PI_CODING_AGENT_DIR", ["settings.json", "mcp.json", "models.json",
                                                  "auth.json", "extensions/a"], "sessions/a"),
    "opencode": ("~/.config/opencode", "OPENCODE_CONFIG_DIR", ["opencode.json", "plugins/a"], None),
}
IN_PROJECT = {"claude-code": [".mcp.json", "sub/.mcp.json", "sub/.claude/skills/a"],
              "codex": [".agents/plugins/marketplace.json", "sub/.codex/config.toml"],
              "pi": [".agents/skills/a", "sub/.pi/mcp.json"],
              "opencode": ["tui.json", "tui.jsonc", "sub/opencode.json", "sub/.opencode/a"]}
LOGINS = {"CLAUDE_CONFIG_DIR": ("claude-code", ".credentials.json"),
          "CODEX_HOME": ("codex", "auth.json"), "PI_CODING_AGENT_DIR": ("pi", "auth.json"),
          "XDG_DATA_HOME": ("opencode", "opencode/mcp-auth.json")}


def planted(box, agent, names, first=":", **how):
    """Those of the files that the command manages to write."""
    paths = {name: box.path(name) for name in names}
    script = "".join(f"mkdir -p {shlex.quote(str(path.parent))}; echo x >{shlex.quote(str(path))}\n"
                     for path in paths.values())
    box.sh(["--profile", agent], f"{first}\n{script}:", **how).ok()
    return [name for name, path in paths.items() if path.exists() and path.read_text() == "x\n"]


@pytest.mark.parametrize("agent", FOLDERS)
@pytest.mark.parametrize("by", ["link", "variable"])
def test_settings_stay_closed_in_the_project(box, agent, by):
    usual, variable, closed, history = FOLDERS[agent]
    folder = box.write(f"dot/files/{closed[0]}", "{}").parent
    if by == "link":
        box.mkdir(box.path(usual).parent)
        box.path(usual).symlink_to(folder)
    opened = ["dot/notes", *([f"dot/files/{history}"] if history else [])]
    assert planted(box, agent, [*(f"dot/files/{name}" for name in closed), *opened],
                   first="mv dot/files dot/old; mv dot old; rm -rf dot",
                   env={variable: folder} if by == "variable" else {}) == opened
    assert box.read(folder / closed[0]) == "{}"


@pytest.mark.parametrize("agent", FOLDERS)
def test_a_linked_settings_file_stays_closed(box, agent):
    usual, _, closed, _ = FOLDERS[agent]
    (box.mkdir(usual) / closed[0]).symlink_to(box.write("settings", "{}"))
    assert planted(box, agent, ["settings", "notes"]) == ["notes"]


@pytest.mark.parametrize("agent", [name for name in FOLDERS if FOLDERS[name][3]])
def test_history_follows_the_variable(box, agent):
    _, variable, closed, history = FOLDERS[agent]
    names = [f"$OUT/{name}" for name in (*closed, "other", history)]
    assert planted(box, agent, names, env={variable: box.out}) == names[-1:]


@pytest.mark.parametrize("agent", IN_PROJECT)
def test_the_projects_settings_stay_closed_at_any_depth(box, agent):
    shipped = f"node_modules/a/{IN_PROJECT[agent][-1]}"
    box.mkdir("sub")
    assert planted(box, agent, [*IN_PROJECT[agent], shipped]) == [shipped]
    box.sh(["--profile", agent], "cp -r node_modules/a/sub .; mv node_modules/a/sub/.[a-z]* sub")
    assert not box.path(IN_PROJECT[agent][-1]).exists()


@pytest.mark.parametrize("variable", LOGINS)
def test_a_moved_login_is_its_agents_alone(box, variable):
    agent, name = LOGINS[variable]
    path = box.write(f"$OUT/{name}", "login")
    assert [box.run(["--profile", profile], "cat", path, env={variable: box.out}).stdout
            for profile in ("dev", agent)] == ["", "login"]


@pytest.mark.parametrize("data, state, env", [
    ("~/.local/share", "~/.local/state", []),
    ("$OUT", "$OUT", ["XDG_DATA_HOME", "XDG_STATE_HOME"])])
def test_opencode_has_a_database_of_its_own(box, data, state, env):
    box.mkdir(f"{data}/opencode"), box.mkdir(f"{state}/opencode")
    opened = [f"{data}/opencode/landstrip.db-wal", f"{state}/opencode/model.json"]
    names = [f"{data}/opencode/opencode.db", f"{state}/opencode/kv.json", *opened]
    assert planted(box, "opencode", names, env=dict.fromkeys(env, box.out)) == opened


def test_opencode_reads_the_users_plugins_and_adds_none(box):
    box.write("~/.cache/opencode/packages/a", "plugin\n")
    script = ("cd $XDG_CACHE_HOME; mv opencode old; cd opencode; rm packages; mkdir packages; "
              "echo x >packages/a; echo x >packages/b; cat packages/*")
    for _ in ("when the cache is filled", "and after"):
        assert box.sh(["--profile", "opencode"], script).stdout == "plugin\n"


@pytest.mark.parametrize("agent, login, locks, draft", [
    ("claude-code", ".credentials.json", ".oauth_refresh.lock .storage-write.lock",
     ".credentials.json.tmp.d9c84f6e"),
    ("codex", "auth.json", "auth.lock auth.json.lock", ".auth-x1")])
def test_a_renewed_login_is_saved_and_no_link_in_its_place_opens_anything(
        box, agent, login, locks, draft):
    folder, profile = FOLDERS[agent][0], ["--profile", agent]
    path, hidden = box.write(f"{folder}/{login}", "spent"), box.write("~/notes", "private")
    box.sh(profile, f"cd {folder} && mkdir {locks} && echo renewed >{draft} && "
                    f"mv {draft} {login} && rmdir {locks}").ok()
    assert path.read_text() == "renewed\n"
    box.sh(profile, f"cd {folder}; ln -s {hidden} {draft}; mv {draft} {login}")
    assert "private" not in box.sh(profile, f"cat {hidden}; echo x >>{hidden}").stdout
    assert hidden.read_text() == "private"
