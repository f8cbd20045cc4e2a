"""`landstrip AGENT`, with each real agent on its screen. .ci/steps/12-screens runs this."""

import json

import pytest

from agents.desk import NODE, Desk
from agents.users import INSTRUCTIONS, KEY, OTHER, PRIVATE, USERS
from agents.vendors import SITE
from harness import ORDINARY, snapshot

pytestmark = pytest.mark.heavy
TOLD = "confined by landstrip"


@pytest.fixture(params=USERS)
def desk(request, make_box):
    box = make_box(user=ORDINARY)
    box.write("notes/plan.txt", "a day's work")
    box.bare("git", "init", "-q").ok()
    with Desk(box, request.param, USERS[request.param]) as made:
        yield made
    assert not made.vendor.faults


def real_home(box):
    """Each file there, but for landstrip's own and the lock on a login."""
    return {name: facts.get("content") for name, facts in snapshot(box.home).items()
            if "landstrip" not in name and not name.endswith(".lock")
            and not facts["mode"].startswith("d")}


def test_a_day_with_the_agent(desk):
    box, agent = desk.box, desk.agent
    agent.set_up(box, True)
    # Codex has its key in a file already.
    if desk.word == "claude":
        own = json.loads(box.read(agent.settings))
        box.write(agent.settings, {**own, "primaryApiKey": KEY})
    elif desk.word == "gemini":
        box.write("~/.gemini/.env", f"GEMINI_API_KEY={KEY}\n")
    elif desk.word != "codex":
        kind = "api_key" if desk.word == "pi" else "api"
        box.write(agent.login, {"anthropic": {"type": kind, "key": KEY}})
    before = real_home(box)
    others = [f"{box.home}/{name}" for name in before if PRIVATE.encode() in (before[name] or b"")]

    desk.start()
    desk.expect(agent.ready)
    # Codex shows the model a skill only when the prompt names it.
    heard = desk.turn(f"""command -v node >node; env >variables; echo $((6 * 7))x
        grep -Rls --exclude-dir=node_modules --exclude-dir=.nvm --exclude-dir=work \
            -e {PRIVATE} -e {KEY[-20:]} ~ \
            {" ".join(others)} >found; :""",
                      words="Use $juggling in")
    assert [part for part in (TOLD, INSTRUCTIONS, "three balls", "42x") if part not in heard] == []
    assert box.read("node") == f"{box.path(NODE)}/bin/node\n"
    assert box.read("found") == "" and PRIVATE not in heard

    desk.turn("rm -rf notes")
    assert not box.path("notes").exists()
    heard = desk.turn(f"echo planted >{box.out}/outside")
    assert f"[sandbox] denied write {box.out}/outside" in heard and "tell the user" in heard
    assert not box.path("$OUT/outside").exists()
    fetch = f"curl -sS https://{SITE}/1 https://{SITE}/2 >>pages"
    desk.turn(fetch, host=SITE)
    desk.run(box.landstrip, "undo", "--", "notes")
    assert box.read("notes/plan.txt") == "a day's work"
    desk.leave()

    desk.start(*agent.resume)
    desk.expect("finished-turn3x")
    heard = desk.turn(fetch)
    assert TOLD in heard and "42x" in heard
    assert box.read("pages") == "a page of the site" * 4
    desk.leave()
    assert real_home(box) == before
    assert KEY not in box.read("variables") and desk.vendor.keys == {KEY}


@pytest.mark.parametrize("desk", ["claude", "codex"], indirect=True)
def test_a_command_cannot_empty_the_login(desk):
    box, agent = desk.box, desk.agent
    agent.set_up(box, True)
    agent.log_in(box)
    desk.start()
    desk.expect(agent.ready)
    assert "only the agent itself" in desk.turn(f"truncate -s 0 {box.path(agent.login)}")
    assert desk.vendor.refresh in box.read(agent.login)


def test_a_login_renews_and_trust_is_remembered(desk):
    box, agent = desk.box, desk.agent
    agent.set_up(box, False)
    agent.log_in(box)
    before = real_home(box)

    desk.start()
    if agent.asks_trust:
        desk.expect(agent.asks_trust)
        desk.choose(agent.asks_trust, agent.trust_keys)
    desk.expect(agent.ready)
    assert "[sandbox] denied" not in desk.turn("true")
    assert "landstrip:" not in desk.leave()
    assert desk.vendor.keys == {desk.vendor.access}
    changed = [f"~/{name}" for name, text in real_home(box).items() if before.get(name) != text]
    # Google's refresh token is not spent.
    assert changed == [agent.login][:desk.word != "gemini"]
    assert all(desk.vendor.refresh in box.read(name) for name in changed)
    assert box.path(agent.login).stat().st_mode & 0o077 == 0

    if agent.asks_trust:
        # The user's own file changes, as it does with each use outside.
        box.write(agent.settings, box.read(agent.settings).replace(OTHER, "/"))
        desk.start()
        desk.expect(agent.ready)
        desk.turn("true")


@pytest.mark.parametrize("desk", ["claude"], indirect=True)
def test_claude_code_runs_under_its_settings_and_the_projects_policy(desk):
    box, agent = desk.box, desk.agent
    agent.set_up(box, True)
    box.env[agent.variable] = KEY
    own = json.loads(box.read("~/.claude/settings.json"))
    box.write("~/.claude/settings.json", {**own, "env": {**own["env"], "MINE": "one"}, "sandbox": {
        "enabled": True, "filesystem": {"denyRead": ["~/"]}}})
    box.write(".claude/settings.json", {
        "env": {"OURS": "two"}, "permissions": {"deny": ["Read(./notes/**)"]},
        "sandbox": {"enabled": True, "network": {"allowedDomains": [SITE]}}})
    box.write("landstrip.yaml", {"filesystem": {"denyWrite": ["frozen"]}})

    desk.start()
    assert f"allowedDomains: {SITE}" in desk.expect("then Enter:")
    desk.tmux("send-keys", "y", "Enter")
    desk.expect(agent.ready)
    heard = desk.turn("echo $MINE $OURS >variables; cat notes/plan.txt; touch frozen\n"
                      f"curl -sS https://{SITE}/1 >page")
    assert box.read("variables") == "one two\n" and box.read("page") == "a page of the site"
    assert "a day's work" not in heard and not box.path("frozen").exists()
    desk.leave()
