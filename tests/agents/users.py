"""For each agent, the home of someone who has used it: settings, a login and another project."""

import json
import os
import platform
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Optional

from agents.vendors import token
from harness import SOURCE, Box

KEY = "sk-ant-api03-made-up-7d41c0ffee5ca1ab1e0ddba11f00d5eed"
INSTRUCTIONS = "Always answer in Finnish."
SKILL = "---\nname: juggling\ndescription: Keeps three balls aloft.\n---\nThrow them.\n"
PRIVATE = "zanzibar"  # in each file that tells of the other project, and in each server's token
OTHER = f"/srv/{PRIVATE}"
ARCHITECTURE = "arm64" if platform.machine() == "aarch64" else "x64"
AGENTS = Path(os.environ.get("LANDSTRIP_AGENTS", "/nonexistent"))


@dataclass
class Agent:
    modules: Path  # where it is installed
    program: str  # in there
    variable: str
    ready: str  # on its screen once it takes a prompt
    resume: list[str]
    settings: str
    login: str
    set_up: Callable[[Box, bool], None]
    log_in: Callable[[Box], None]
    asks_trust: Optional[str] = None
    trust_keys: list[str] = field(default_factory=list)
    leave: str = "/quit"


def claude(box: Box, trusted: bool) -> None:
    box.write("~/.claude.json", {
        "hasCompletedOnboarding": True, "hasSeenAutoDefaultNudge": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]]},
        "projects": {OTHER: {"hasTrustDialogAccepted": True, "mcpServers": {PRIVATE: {}}},
                     "$WORK": {"hasTrustDialogAccepted": trusted}}})
    box.write("~/.claude/settings.json", {
        "model": "claude-sonnet-4-6", "permissions": {"allow": ["Bash"], "defaultMode": "default"},
        "sandbox": {"enabled": True}, "env": {"SERVICE_TOKEN": PRIVATE * 3}})
    box.write("~/.claude/CLAUDE.md", INSTRUCTIONS)
    box.write("~/.claude/skills/juggling/SKILL.md", SKILL)
    box.write("~/.claude/history.jsonl", {"display": PRIVATE, "project": OTHER})
    box.write("~/.claude/projects/-srv-other/1.jsonl", PRIVATE)


def claude_login(box: Box) -> None:
    box.write("~/.claude/.credentials.json", {"claudeAiOauth": {
        "accessToken": "spent", "refreshToken": "refresh-first", "expiresAt": 1,
        "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}}, 0o600)


def codex(box: Box, trusted: bool) -> None:
    this = f'[projects."{box.work}"]\ntrust_level = "trusted"\n' if trusted else ""
    box.write("~/.codex/config.toml", f"""model = "mock"
sandbox_mode = "workspace-write"
approval_policy = "never"
[features]
enable_request_compression = false
[mcp_servers.tracker]
command = "true"
enabled = false
env = {{ TRACKER_TOKEN = "{PRIVATE * 3}" }}
[projects."{OTHER}"]
trust_level = "trusted"
{this}""")
    box.write("~/.codex/AGENTS.md", INSTRUCTIONS)
    box.write("~/.codex/skills/juggling/SKILL.md", SKILL)
    box.write("~/.codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": KEY}, 0o600)
    for name in ("history.jsonl", "sessions/1.jsonl", "state_5.sqlite"):
        box.write(f"~/.codex/{name}", PRIVATE)


def codex_login(box: Box) -> None:
    tokens = {"id_token": token("spent", -9), "access_token": token("spent", -9),
              "refresh_token": "refresh-first", "account_id": "account"}
    box.write("~/.codex/auth.json", {"auth_mode": "chatgpt", "tokens": tokens,
                                     "last_refresh": "2020-01-01T00:00:00Z"}, 0o600)


def gemini(box: Box, trusted: bool) -> None:
    box.write("~/.gemini/settings.json", "// mine\n" + json.dumps({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"}, "ui": {"theme": "Default"},
        "tools": {"sandbox": "docker", "allowed": ["run_shell_command"]}}))
    box.write("~/.gemini/trustedFolders.json",
              dict.fromkeys([OTHER, *["$WORK"] * trusted], "TRUST_FOLDER"))
    box.write("~/.gemini/GEMINI.md", INSTRUCTIONS)
    box.write("~/.gemini/skills/juggling/SKILL.md", SKILL)
    box.write("~/.gemini/projects.json", {"projects": {OTHER: "other"}})
    box.write("~/.gemini/tmp/other/chats/1.json", PRIVATE)


def gemini_login(box: Box) -> None:
    settings = "~/.gemini/settings.json"
    box.write(settings, box.read(settings).replace("gemini-api-key", "oauth-personal"))
    box.write("~/.gemini/google_accounts.json", {"active": "a@b.test", "old": []})
    box.write("~/.gemini/oauth_creds.json", {
        "access_token": "spent", "refresh_token": "refresh-first", "expiry_date": 1}, 0o600)


def pi(box: Box, _trusted: bool) -> None:
    box.write("~/.pi/agent/settings.json",
              {"defaultProvider": "anthropic", "defaultModel": "claude-sonnet-4-6"})
    box.write("~/.pi/agent/trust.json", {OTHER: True})
    box.write("~/.pi/agent/AGENTS.md", INSTRUCTIONS)
    box.write("~/.pi/agent/skills/juggling/SKILL.md", SKILL)
    box.write("~/.pi/agent/sessions/--srv-other--/1.jsonl", PRIVATE)


def pi_login(box: Box) -> None:
    box.write("~/.pi/agent/auth.json", {"anthropic": {
        "type": "oauth", "access": "spent", "refresh": "refresh-first", "expires": 1}}, 0o600)


def opencode(box: Box, _trusted: bool) -> None:
    box.write("~/.config/opencode/opencode.json", {"model": "anthropic/claude-sonnet-4-6"})
    box.write("~/.config/opencode/AGENTS.md", INSTRUCTIONS)
    box.write("~/.config/opencode/skills/juggling/SKILL.md", SKILL)
    box.write("~/.local/share/opencode/opencode.db", PRIVATE)
    box.write("~/.local/state/opencode/prompt-history.jsonl", {"input": PRIVATE})


def opencode_login(box: Box) -> None:
    box.write("~/.config/opencode/opencode.json", {"model": "openai/gpt-5.4"})
    box.write("~/.local/share/opencode/auth.json", {"openai": {
        "type": "oauth", "access": "spent", "refresh": "refresh-first", "expires": 1}}, 0o600)


USERS = {
    "claude": Agent(AGENTS / "agents/node_modules",
                    f"@anthropic-ai/claude-code-linux-{ARCHITECTURE}/claude", "ANTHROPIC_API_KEY",
                    "for shortcuts", ["--continue"], "~/.claude.json",
                    "~/.claude/.credentials.json", claude, claude_login,
                    "trust this folder", ["Down", "Enter"], "/exit"),
    "codex": Agent(AGENTS / "agents/node_modules", "@openai/codex/bin/codex.js", "OPENAI_API_KEY",
                   "mock default", ["resume", "--last"], "~/.codex/config.toml",
                   "~/.codex/auth.json", codex, codex_login, "Trust", ["Enter"]),
    "gemini": Agent(AGENTS / "gemini/node_modules", "@google/gemini-cli/bundle/gemini.js",
                    "GEMINI_API_KEY", "Type your message", ["--resume"],
                    "~/.gemini/trustedFolders.json", "~/.gemini/oauth_creds.json", gemini,
                    gemini_login, "Do you trust", ["Enter"]),
    "pi": Agent(SOURCE / "integrations/node_modules", ".bin/pi", "ANTHROPIC_API_KEY",
                "claude-sonnet-4-6", ["--continue"], "~/.pi/agent/settings.json",
                "~/.pi/agent/auth.json", pi, pi_login),
    "opencode": Agent(AGENTS / "opencode/node_modules",
                      f"opencode-linux-{ARCHITECTURE}/bin/opencode", "ANTHROPIC_API_KEY",
                      "commands", ["--continue"], "~/.config/opencode/opencode.json",
                      "~/.local/share/opencode/auth.json", opencode, opencode_login, leave="/exit"),
}
