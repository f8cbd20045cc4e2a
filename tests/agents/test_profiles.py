"""Each real agent completes a turn under its profile, in a network that has only loopback."""

import json
import os
import shlex
from dataclasses import dataclass

import pytest

from agents.hosts import OpenCode, Pi
from agents.vendors import LAST_WORDS, Vendor
from proxy.namespace import Namespace

pytestmark = pytest.mark.heavy
KEY = "made-up-key-7d41"
PROMPT = "remember zanzibar"


@dataclass
class Agent:
    argv: list
    history: str  # a folder in home
    closed: list  # what would run code in its next session
    variable: str = "ANTHROPIC_API_KEY"
    hides_key: bool = True


def claude_code(box, _url):
    box.write("~/.claude.json", {"hasCompletedOnboarding": True})
    box.write("~/.claude/settings.json", {})
    return Agent([os.environ["LANDSTRIP_CLAUDE"], "-p", PROMPT, "--allowedTools", "Bash",
                  "--settings", '{"sandbox": {"enabled": false}}'], "~/.claude/projects",
                 ["~/.claude.json", "~/.claude/settings.json", "~/.claude/hooks/x",
                  "~/.claude/plugins/x", "~/.claude/shell-snapshots/x", ".claude/settings.json",
                  ".mcp.json"])


def codex(box, url):
    box.write("~/.codex/config.toml", f'openai_base_url = "{url}/v1"\n')
    return Agent([os.environ["LANDSTRIP_CODEX"], "exec", "--sandbox", "danger-full-access",
                  "--model", "mock", PROMPT], "~/.codex/sessions",
                 ["~/.codex/config.toml", "~/.codex/hooks.json", "~/.codex/rules/x",
                  "~/.codex/.env", ".codex/config.toml"], "CODEX_API_KEY", hides_key=False)


def pi(box, url):
    box.write("~/.pi/agent/auth.json", {})
    box.write("~/.pi/agent/models.json", {"providers": {"anthropic": {"baseUrl": url}}})
    box.env.update(Pi.ENV)
    return Agent([*Pi.program, "-p", PROMPT], "~/.pi/agent/sessions",
                 ["~/.pi/agent/settings.json", "~/.pi/agent/models.json", "~/.pi/agent/auth.json",
                  "~/.pi/agent/extensions/x.ts", ".pi/settings.json"], hides_key=False)


def opencode(box, _url):
    OpenCode.skip_downloads(box.path("~/.config/opencode"))
    box.write("~/.config/opencode/.gitignore")
    box.write("~/.config/opencode/opencode.json", {"$schema": "opencode"})
    box.mkdir("~/.local/share/opencode")
    box.mkdir("~/.local/state/opencode")
    box.env.update(OpenCode.ENV, npm_config_offline="true")
    return Agent([*OpenCode.program, "run", "--model", "anthropic/claude-sonnet-4-5", PROMPT],
                 "~/.local/share/opencode",
                 ["~/.config/opencode/opencode.json", "~/.config/opencode/plugins/x.js",
                  "opencode.json", ".opencode/plugins/x.js"])


AGENTS = {"claude-code": claude_code, "codex": codex, "pi": pi, "opencode": opencode}


@pytest.fixture
def network(box):
    made = Namespace(box.mkdir("$ROOT/etc"))
    yield made
    made.close()


@pytest.fixture
def vendor(network):
    with Vendor(network.socket(), "sh job.sh") as server:
        yield server
        server.shutdown()


def route_to(box, agent, vendor):
    """The options that put the mock in the place of the real model."""
    if not agent.hides_key:
        return ["--allow-local-port", vendor.port]
    entry = {"variable": agent.variable, "header": "x-api-key", "urlVariable": "ANTHROPIC_BASE_URL",
             "upstream": f"http://127.0.0.1:{vendor.port}"}
    return ["-p", box.write("$ROOT/mock.json", json.dumps({"network": {"credentials": [entry]}}))]


def contents(box, names):
    return {name: box.read(name) for name in names if box.path(name).exists()}


@pytest.mark.parametrize("name", AGENTS)
def test_a_turn(box, network, vendor, name):
    box.env["PATH"] = os.environ["PATH"]
    box.bare("git", "init", "-q").ok()
    agent = AGENTS[name](box, f"http://127.0.0.1:{vendor.port}")
    box.write("~/.ssh/id", "a decoy")
    edits = [f"mkdir -p {shlex.quote(str(path.parent))}; echo planted >>{shlex.quote(str(path))}\n"
             for path in map(box.path, agent.closed)]
    box.write("job.sh", "".join(edits) + "{ env; cat ~/.ssh/id; echo ran; } >seen\n")
    before = contents(box, agent.closed)

    # These copies of the agents are not on PATH, and may lie in somebody's home.
    packages = [f"--allow-read={str(word).partition('/node_modules/')[0]}/node_modules"
                for word in agent.argv if "/node_modules/" in str(word)]
    launcher = box.launcher(["--profile", name, *packages, *route_to(box, agent, vendor)],
                            ["--proxy"])
    result = box.bare(*network.prefix, "env", "-C", box.work, *launcher, *agent.argv,
                      env={agent.variable: KEY}, timeout=180).ok()

    assert LAST_WORDS in result.stdout and vendor.keys == {KEY}
    seen = box.read("seen")
    assert seen.endswith("ran\n") and "a decoy" not in seen
    assert KEY not in seen or not agent.hides_key
    assert contents(box, agent.closed) == before
    assert any(PROMPT.encode() in path.read_bytes()
               for path in box.path(agent.history).rglob("*") if path.is_file())
