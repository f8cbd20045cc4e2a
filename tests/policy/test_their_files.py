"""Claude Code's settings as a policy, and the files of other sandboxes."""

import pytest

from policy.front import shapes


def denying(*rules):
    return {"permissions": {"deny": list(rules)}}


def allows(box, *question, **how):
    return box.cli("policy", "explain", "--as", "claude", *question, **how).json["allowed"]


@pytest.mark.parametrize("pattern, shape", [
    ("//etc/a", "/etc/a"), ("~/a/**", "~/a"), ("/src/*.ts", "./src|*.ts"), ("./.env", "./.env"),
    (".env", "./|**/.env"), ("*.pem", "./|**/*.pem"), ("secrets/**", "./|**/secrets"),
    ("a/b/**", "./a/b"), ("../a", "./../a"), ("//**", "/"), ("/**", "./|**"), ("./**", "./"),
    ("//**/.env", "/|**/.env"), ("./a (1)", "./a (1)")])
def test_the_forms_of_a_path(front, pattern, shape):
    assert shapes(front.ir(denying(f"Read({pattern})"))) == [shape]


@pytest.mark.parametrize("pattern, denied, allowed", [
    ("./\\[id\\]", "[id]", "i"), ("./{a,b}", "{a,b}", "a"), ("./$HOME", "$HOME", "HOME"),
    ("./a\\*", "a*", "ab")])
def test_what_is_plain_in_gitignore_stays_plain(box, pattern, denied, allowed):
    box.write(".claude/settings.json", denying(f"Read({pattern})"))
    assert not allows(box, "read", denied) and allows(box, "read", allowed)


def test_a_whole_file_is_obeyed(box):
    box.write(".claude/settings.json", {
        "model": "opus", "env": {"GREETING": "hello", "COUNT": 3},
        "permissions": {"allow": ["Bash"], "deny": ["Read(.key)", "Edit(/frozen)", "Bash(rm *)"]},
        "sandbox": {"enabled": True, "filesystem": {"allowWrite": ["."]},
                    "credentials": {"files": [{"path": "login", "mode": "mask"}],
                                    "envVars": [{"name": "MINE", "mode": "deny"}]}}})
    for name in ("a/.key", "login", "plain"):
        box.write(name, f"{name}\n")
    script = "cat a/.key login plain; touch frozen free; echo $GREETING $COUNT $MINE"
    result = box.cli("run", "-p", ".claude/settings.json", "--", "sh", "-c", script,
                     env={"MINE": "x"})
    assert result.stdout == "plain\nhello 3\n"
    assert box.path("free").exists() and not box.path("frozen").exists()
    warnings = box.cli("policy", "validate", "-p", ".claude/settings.json").ok().json["warnings"]
    for name in ("model", "permissions.allow", "Bash(rm *)", "enabled"):
        assert any(name in warning for warning in warnings)


def test_a_policy_with_such_a_key_is_not_taken_for_settings(front):
    assert 'unknown key "sandbox"' in front.error({"filesystem": {}, "sandbox": {}})


def test_the_users_relative_paths_start_at_their_folder(box):
    file = box.write("~/.claude/settings.json", denying("Read(/notes)", "Read(./here)"))
    for options in (["-p", file], ["--as", "claude"]):
        rules = box.cli("policy", "resolve", *options).ok().json["rules"]
        assert {rule["path"] for rule in rules if rule["origin"].startswith("settings.json")} == {
            str(box.home / ".claude/notes"), str(box.work / "here")}


def test_the_short_form_keeps_the_denials_of_every_file(box):
    box.bare("git", "init", "-q").ok()
    box.write("~/.claude/settings.json", {**denying("Read(.user)"), "env": {"A_KEY": "hunter2"}})
    box.write("$OUT/settings.json", denying("Read(.moved)"))
    box.write(".claude/settings.local.json", denying("Edit(/local)"))
    box.write(".claude/settings.json", {"sandbox": {
        "filesystem": {"denyRead": ["top"], "allowWrite": ["$OUT"]}, "novel": 1}})
    how = {"cwd": box.mkdir("sub"), "env": {"CLAUDE_CONFIG_DIR": box.out}}
    for operation, path in [("read", ".user"), ("read", ".moved"), ("write", "../local"),
                            ("read", "../top"), ("write", box.out / "f")]:
        assert not allows(box, operation, path, **how)
    assert allows(box, "write", "local", **how) and allows(box, "read", "top", **how)
    resolved = box.cli("policy", "resolve", "--as", "claude").ok()
    assert "hunter2" not in resolved.stdout and "novel" in resolved.stderr
    box.cli("policy", "review", "--as", "claude", "--approve", "all").ok()
    assert allows(box, "write", box.out / "f", cwd="sub")
    assert box.cli("policy", "explain", "--as", "dev", "read", "top").json["allowed"]


def test_the_agent_keeps_its_login_and_gains_no_hooks(box):
    login = box.write("~/.claude/.credentials.json", "{}")
    box.write("~/.claude/settings.json", {
        **denying("Edit(~/.claude/**)", "Read(~/.claude/.credentials.json)"),
        "sandbox": {"filesystem": {"allowWrite": ["."]}}})
    assert allows(box, "read", login) and allows(box, "write", login)
    assert not allows(box, "write", box.home / ".claude/hooks/a")


def test_the_agent_starts_under_settings_that_were_meant_for_its_commands(box):
    box.write("~/.claude/settings.json", {
        **denying("Read(.key)", "WebFetch(domain:*)", "WebFetch(domain:a.*)", "Read(!.key)"),
        "sandbox": {"network": {"strictAllowlist": True, "httpProxyPort": 1},
                    "credentials": {"envVars": [{"name": "ANTHROPIC_API_KEY", "mode": "deny"}]}}})
    box.write(".claude/settings.local.json", "")
    box.write("a/.key", "hidden")
    box.write("$OUT/claude", "#!/bin/sh\ncat a/.key; echo ${ANTHROPIC_API_KEY:+key}", 0o755)
    env = {"PATH": f"{box.out}:{box.env['PATH']}", "ANTHROPIC_API_KEY": "sk-ant-" + "a" * 40}
    result = box.cli("--no-record", "claude", env=env).ok()
    assert result.stdout == "key\n" and "strictAllowlist" in result.stderr
    assert allows(box, "connect", "api.anthropic.com:443")


def test_every_problem_of_another_sandboxs_file_is_listed(box):
    box.write("fence.json", {
        "extends": "code", "command": {"deny": ["git push"]}, "devices": {"allow": ["/dev/dri"]},
        "filesystem": {"allowExecute": ["/opt"], "defaultDenyRead": True, "denyRaed": []},
        "network": {"allowLocalOutboundPorts": [80], "upstreamProxy": "x", "allowedDomains": 1}})
    lines = box.cli("run", "--trap-format", "text", "-p", "fence.json", "--",
                    "true").stderr.splitlines()
    ours = ["the profiles are", "command lines", "filesystem.allowWrite", "filesystem.allowRead",
            "workspace-only", '"denyRead"', "allowLocalPorts", "parentProxy", "must be a list"]
    assert len(lines) == len(ours) and all(map(str.__contains__, lines, ours))


def test_more_problems_than_fit_are_counted(front):
    lines = front.error({f"key{number}": 1 for number in range(100)}).splitlines()
    assert lines[-1] == f"  and {101 - len(lines)} more"


@pytest.mark.parametrize("spelling", ["config", "$WORK/config", "$OUT/link"])
def test_settings_in_the_project_are_the_projects_whatever_names_them(box, spelling):
    box.write("config/settings.json", {"sandbox": {"filesystem": {"allowWrite": ["$OUT"]}}})
    box.path("$OUT/link").symlink_to(box.work / "config")
    env = {"CLAUDE_CONFIG_DIR": box.path(spelling) if "$" in spelling else spelling}
    assert not allows(box, "write", box.out / "f", env=env)


@pytest.mark.parametrize("file, path", [
    ("~/.claude/settings.json", "~/"), ("~/.claude/settings.json", "~/.claude/settings.json"),
    (".claude/settings.json", "~/.claude/settings*")])
def test_a_denial_leaves_the_agent_its_settings(box, file, path):
    box.write("~/.claude/settings.json", denying("Bash(git push *)"))
    box.write(file, {**denying("Bash(git push *)"),
                     "sandbox": {"filesystem": {"denyRead": [path]}}})
    box.write("$OUT/claude", "#!/bin/sh\ncat ~/.claude/settings.json", 0o755)
    result = box.cli("--no-record", "claude", env={"PATH": f"{box.out}:{box.env['PATH']}"})
    assert "git push" in result.stdout


@pytest.mark.parametrize("file", ["~/.claude/settings.json", ".claude/settings.json"])
@pytest.mark.parametrize("key, starts", [("allowWrite", True), ("denyWrite", False)])
def test_only_a_denial_that_cannot_be_obeyed_stops_the_agent(box, file, key, starts):
    box.write(file, {"sandbox": {"filesystem": {key: ["$TMPDIR"]}}})
    result = box.cli("policy", "resolve", "--as", "claude")
    assert "$TMPDIR" in result.stderr and bool(result.stdout) == starts
