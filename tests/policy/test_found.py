"""The files that a short form finds: the project's landstrip.yaml, and the user's own."""

import hashlib
import json
import os

import pytest

from advice.terminal import PROMPT, Terminal
from harness import SOURCE, filesystem, network

APPROVED = "~/.local/state/landstrip/approved"


def review(box, *options, **how):
    return box.cli("policy", "review", *options, **how).ok().json


def withheld(box, *options, **how):
    return [each["setting"] for each in review(box, *options, **how)["requests"]
            if not each["applies"]]


def approve(box, *options, **how):
    box.cli("policy", "review", "--approve", "all", *options, **how).ok()


def dev(box, script, **how):
    return box.cli("dev", "--no-record", "--", "sh", "-ec", script, **how)


def allows(box, *question, **how):
    return box.cli("policy", "explain", "--as", "dev", *question, **how).json["allowed"]


def meaning(box):
    resolved = box.cli("policy", "resolve", "--as", "dev").ok().json
    return resolved["settings"], {(rule["key"], rule["path"]) for rule in resolved["rules"]
                                  if rule["role"] == "policy"}


def test_denials_apply_at_once_and_openings_after_approval(user_box):
    box = user_box
    box.write("landstrip.yaml", filesystem(denyWrite=["frozen"], allowWrite=["$OUT"]))
    script = "touch free; touch frozen $OUT/f || true"
    assert "landstrip policy review" in dev(box, script).ok().stderr
    assert box.path("free").exists() and not box.path("frozen").exists()
    assert not box.path("$OUT/f").exists()
    approve(box)
    assert "policy review" not in dev(box, script).ok().stderr
    assert box.path("$OUT/f").exists() and not box.path("frozen").exists()
    box.cli("policy", "review", "--revoke", "all").ok()
    assert not allows(box, "write", box.out / "f")


def test_the_launch_asks_a_screenful_at_a_time_and_enter_approves_nothing(box):
    hosts = [f"h{number}.test" for number in range(16)]
    box.write("landstrip.yaml", {**filesystem(allowWrite=["$OUT", "\x1b[2J", "long/" * 500]),
                                 **network(allowedDomains=hosts)})
    launch = [box.landstrip, "dev", "--no-record", "--", "touch", box.out / "f"]
    person = Terminal(box, *launch)
    assert b"filesystem.allowWrite: %s" % bytes(box.out) in person.expect(PROMPT)
    person.type(b"\r")
    person.expect(PROMPT)
    person.type(b"n\r")
    assert person.finish() == 1 and len(withheld(box)) == 19 and b"\x1b[2J" not in person.shown

    person = Terminal(box, *launch)
    for shown, key in (b"h13.test", b"y"), (b"Scroll up to read it all.", b"n"):
        assert person.expect(PROMPT).split(b"\r\ny ")[0].endswith(shown)
        person.type(key + b"\r")
    assert person.finish() == 0 and len(withheld(box)) == 3


def test_a_file_that_is_named_is_trusted(box):
    box.write("landstrip.yaml", {**filesystem(allowWrite=["$OUT"]), "limits": {"timeout": "1h"}})
    result = box.cli("dev", "--no-record", "-p", "landstrip.yaml", "--", "touch", box.out / "f")
    assert "policy review" not in result.ok().stderr


def test_run_finds_nothing(box):
    box.write("landstrip.yaml", filesystem(denyWrite=["f"]))
    box.cli("run", "--profile", "dev", "--", "touch", "f").ok()


OPENINGS = [
    filesystem(allowWrite=["$OUT"]), filesystem(allowRead=["~/.ssh"]),
    filesystem(denyWriteExcept=["x"]), filesystem(guardFiles=["!.envrc"]),
    filesystem(guardFiles="\n  !.envrc\n"), filesystem(guardGit=False),
    filesystem(privateHome=False), filesystem(maskSecrets=False), filesystem(privateTemp=False),
    filesystem(homeNames=["claude-code"]), filesystem(allowGitFixtures=["."]),
    filesystem(homeSettings=[{"to": "a", "from": ["~/.netrc"]}]),
    network(allowNetwork=True), network(allowedDomains=["Example.com"]),
    network(allowLocalPorts=[5432]), network(httpProxyPort=8080),
    network(parentProxy={"http": "http://127.0.0.1:1"}),
    network(credentials=[{"variable": "A", "upstream": "https://a.test", "urlVariable": "B"}]),
    {"environment": {"set": {"A.b": "c=d"}}}, {"environment": {"setExpanded": {"A": "${home}"}}},
    {"environment": {"allow": ["*"]}}, {"limits": {"timeout": "1s"}},
    {"limits": {"maxProcesses": 2}}, {"ignoreViolations": {"*": ["/"]}},
    {"extends": "sandbox-runtime"}, {"windows": {"appContainerMode": "standard"}},
]


@pytest.mark.parametrize("policy", OPENINGS, ids=json.dumps)
def test_an_opening_changes_nothing_until_it_is_approved(box, policy):
    plain = meaning(box)
    box.write("landstrip.yaml", policy)
    assert len(withheld(box)) == 1 and meaning(box) == plain
    approve(box)
    assert not withheld(box) and meaning(box) != plain


def test_what_is_stricter_or_changes_nothing_is_not_asked_about(box):
    box.write("landstrip.yaml", {
        "extends": "dev", "program": "false", "enabled": False, "limits": {"killOnExit": True},
        "filesystem": {"guardFiles": ["Makefile"], "allowOwnTempFiles": True},
        "network": {"allowOwnSockets": False, "deniedDomains": ["a.test"]}})
    assert not withheld(box) and not allows(box, "write", "Makefile")
    assert meaning(box)[0]["network.allowOwnSockets"] is False
    box.cli("dev", "--no-record", env={"SHELL": "/bin/true"}).ok()


def test_an_approval_is_for_one_value_and_one_project(box):
    credential = {"variable": "A", "upstream": "https://a.test", "urlVariable": "B"}
    for folder in (".", "$OUT"):
        box.write(f"{folder}/landstrip.yaml", network(credentials=[credential]))
    (shown,) = review(box)["requests"]
    box.cli("policy", "review", "--approve", shown["id"]).ok()
    assert not withheld(box) and withheld(box, cwd="$OUT")
    box.write("landstrip.yaml", network(credentials=[{**credential, "upstream": "https://b.test"}]))
    box.cli("policy", "review", "--approve", shown["id"]).ok()
    assert withheld(box)


def test_an_approval_lapses_when_a_link_leads_elsewhere(box):
    box.write("landstrip.yaml", filesystem(allowRead=["link"]))
    box.path("link").symlink_to(box.out)
    assert withheld(box)[0]["leadsTo"] == str(box.out)
    approve(box)
    assert not withheld(box)
    box.path("link").unlink()
    box.path("link").symlink_to(box.mkdir("~/.ssh"))
    assert withheld(box)[0]["leadsTo"] == str(box.home / ".ssh")


def test_a_file_above_keeps_its_meaning_whatever_is_planted_below(box):
    box.write("landstrip.yaml", filesystem(denyRead=["secret", "**/*.{a,b}"],
                                           allowWrite=["../out"]))
    approve(box)
    dev(box, "mkdir -p sub/deep; git init -q sub; "
             "echo 'filesystem: {allowRead: [../secret]}' >sub/landstrip.yaml").ok()
    below = {"cwd": "sub/deep"}
    assert [each["value"] for each in withheld(box, **below)] == ["../secret"]
    assert not allows(box, "read", box.work / "secret", **below)
    assert not allows(box, "read", box.work / "x.a", **below)
    assert allows(box, "read", "secret", **below) and allows(box, "write", box.out / "f", **below)


def test_a_folder_that_everybody_can_write_is_passed_over(box):
    box.write("landstrip.yaml", filesystem(denyRead=["$OUT"]))
    box.mkdir("sub")
    assert not allows(box, "read", box.out, cwd="sub")
    box.work.chmod(0o1777)
    assert allows(box, "read", box.out, cwd="sub")


def test_the_entries_of_an_extended_file_are_judged_one_by_one(box):
    box.write("landstrip.yaml", {"extends": "ci/team.yaml"})
    box.write("ci/team.yaml", filesystem(denyRead=["a"], allowWrite=["$OUT"]))
    assert withheld(box) == [{"key": "filesystem.allowWrite", "value": str(box.out)}]
    assert not allows(box, "read", "a") and not allows(box, "write", "ci/team.yaml")


@pytest.mark.parametrize("name", ["../home/logins.json", "~/logins.json", "./link.json"])
def test_a_file_outside_the_project_is_not_read_unasked(box, name):
    box.path("link.json").symlink_to(box.write("~/logins.json", {"hunter2": 1}))
    box.write("landstrip.yaml", {"extends": name})
    assert withheld(box) == [
        {"key": "extends", "value": name, "leadsTo": str(box.home / "logins.json")}]
    approve(box)
    assert "hunter2" in box.cli("policy", "review").stderr


@pytest.mark.parametrize("make, cause", [
    (os.mkfifo, "regular file"), (lambda path: path.symlink_to("/dev/zero"), "regular file"),
    (lambda path: path.symlink_to("gone"), "regular file"),
    (lambda path: path.write_text("filesystem: {denyRaed: [a]}"), "denyRead"),
    (lambda path: path.write_text("claudeSettings: [~/a]"), "for a profile"),
    (lambda path: path.write_text(json.dumps(network(allowLocalPorts=[*range(1, 1002)]))),
     "1,000 entries"),
    (lambda path: path.write_text("filesystem: {allowWrite: ['~/%s']}" % ("a**" * 12)),
     "1,000 entries")])
def test_a_file_that_cannot_be_obeyed_stops_the_launch(box, make, cause):
    make(box.path("landstrip.yaml"))
    assert cause in dev(box, "touch ran").stderr and not box.path("ran").exists()


def test_the_users_own_files_need_no_approval(box):
    box.write("~/.landstrip/policies/all.yaml", network(allowedDomains=["all.test"]))
    box.write("landstrip.yaml", network(allowLocalBinding=False))
    box.write(review(box)["ownPolicy"], network(allowedDomains=["here.test"],
                                                allowLocalBinding=True))
    assert allows(box, "connect", "all.test:443") and allows(box, "connect", "here.test:443")
    assert meaning(box)[0]["network.allowLocalBinding"] is True
    assert allows(box, "connect", "all.test:443", cwd="$OUT")
    assert not allows(box, "connect", "here.test:443", cwd="$OUT")


@pytest.mark.parametrize("folder", [
    APPROVED, "~/.landstrip/policies", "~/.landstrip/profiles", "$OUT/landstrip/approved"])
@pytest.mark.parametrize("exists", [False, True])
def test_no_command_writes_what_a_later_launch_trusts(box, folder, exists):
    path = box.mkdir(folder) if exists else box.path(folder)
    policy = filesystem(allowWrite=["~/.local", "~/.landstrip", "$OUT"])
    box.mkdir(path.parent)
    box.sh(policy, f"touch {path.parent}/free; mkdir -p {path}; touch {path}/planted",
           env={"XDG_STATE_HOME": box.out})
    assert (path.parent / "free").exists() and not (path / "planted").exists()


def test_a_command_cannot_approve_or_change_the_projects_file(box):
    box.write("landstrip.yaml", filesystem(denyRead=["a"], allowWrite=["$OUT"]))
    before = box.read("landstrip.yaml")
    dev(box, f"HOME={box.home} {box.landstrip} policy review --approve all || true; "
             "echo {} >landstrip.yaml || rm landstrip.yaml || true").ok()
    assert withheld(box) and box.read("landstrip.yaml") == before


def test_a_released_record_opens_whole_and_keeps_its_entries(box):
    def released(name):
        text = (SOURCE / "tests/agents/released" / name).read_text()
        return text.replace("/tmp/home/project", str(box.work)).replace("/tmp/home", str(box.home))

    box.path("link").symlink_to(box.mkdir("~/cache"))
    file = box.write(".pi/sandbox.json", released("sandbox.json"))
    name = hashlib.sha256(bytes(box.work)).hexdigest()
    record = box.write(f"{APPROVED}/{name}.json", released("approved.json"))
    record.parent.chmod(0o700)
    options = ["--profile", "extension", "--project-file", file]
    approved = json.loads(released("approved.json"))["approved"]
    applied = [each["setting"] for each in review(box, *options)["requests"] if each["applies"]]
    assert sorted(applied, key=str) == sorted(approved, key=str)

    box.write("landstrip.yaml", network(allowLocalPorts=[80]))
    approve(box)
    added = {"key": "network.allowLocalPorts", "value": 80}
    assert json.loads(record.read_text()) == {
        "version": 1, "project": str(box.work), "approved": [*approved, added]}
    box.write(record, {"version": 2, "approved": []})
    assert "later release" in dev(box, "true").stderr


@pytest.mark.parametrize("denial", [
    {"denyRead": ["~/.ssh/id"]}, {"hideContent": ["~/.ssh/*"]}, {"denyReadAlways": ["~/.ssh"]}],
    ids=json.dumps)
def test_a_denial_does_not_uncover_a_linked_key(box, denial):
    (box.mkdir("~/.ssh") / "id").symlink_to(box.write("$OUT/key", "hunter2"))
    box.write("landstrip.yaml", filesystem(**denial))
    assert dev(box, f"cat {box.out}/key || true").ok().stdout == ""


def test_a_denial_does_not_let_a_variable_open_a_secret(box):
    key = box.write("~/.ssh/id", "hunter2")
    box.write("landstrip.yaml", filesystem(hideContent=["~/**"]))
    assert not allows(box, "read", key, env={"SSL_CERT_FILE": key})


def test_a_denial_does_not_vouch_for_a_link(box):
    box.write("~/.landstrip/policies/all.yaml", filesystem(allowWrite=["build"]))
    box.path("build").symlink_to(box.out)
    box.write("landstrip.yaml", filesystem(denyWrite=["buil?"]))
    dev(box, f"touch {box.out}/f || true").ok()
    assert not box.path("$OUT/f").exists()


@pytest.mark.parametrize("name", ["more.yaml", "profile dev.yaml"])
@pytest.mark.parametrize("denied", ["~/.*", "~/.npmrc"])
def test_only_the_user_can_keep_their_settings_out(box, name, denied):
    box.write("~/.npmrc", "ignore-scripts=true\n")
    box.write("landstrip.yaml", {"extends": name})
    box.write(name, filesystem(denyRead=[denied]))
    assert dev(box, "cat ~/.npmrc").stdout == "ignore-scripts=true\n"
    box.write(review(box)["ownPolicy"], filesystem(denyRead=["~/.npmrc"]))
    assert "ignore-scripts" not in dev(box, "cat ~/.npmrc").stdout


def test_a_denial_does_not_let_a_secret_be_destroyed(user_box):
    box, text = user_box, "API_KEY=sk-ant-" + "a1B2" * 10 + "\n"
    box.write(".env", text)
    box.write("landstrip.yaml", filesystem(denyRead=[".env"]))
    assert box.cli("dev", "--", "sh", "-c", "cat .env; echo >.env; rm .env").stdout == ""
    assert box.read(".env") == text


def test_an_approved_link_opens_the_place_that_was_shown(box):
    box.write("landstrip.yaml", filesystem(allowWrite=["link"]))
    box.path("link").symlink_to(box.out)
    approve(box)
    assert dev(box, "touch link/f").ok().stderr == ""


def test_a_clone_cannot_bring_its_own_approvals(box):
    box.write("landstrip.yaml", filesystem(allowWrite=["$OUT"]))
    approve(box, env={"XDG_STATE_HOME": box.out})
    box.path("$OUT/landstrip").rename(box.path("landstrip"))
    assert withheld(box, env={"XDG_STATE_HOME": box.work})


def test_the_users_policy_outlasts_a_repository_planted_above(box):
    below = {"cwd": box.mkdir("sub")}
    box.write(review(box, **below)["ownPolicy"], filesystem(denyRead=["$OUT"]))
    dev(box, "git init -q").ok()
    assert not allows(box, "read", box.out, **below)
    box.write(review(box)["ownPolicy"], filesystem(denyRead=["top"]))
    assert not allows(box, "read", "../top", **below)


def test_the_question_says_what_a_profile_does(box):
    box.write("landstrip.yaml", {"extends": "github"})
    person = Terminal(box, box.landstrip, "dev", "--no-record", "--", "true")
    about = (SOURCE / "profiles/github.yaml").read_bytes()[2:].splitlines()[0]
    assert about in person.expect(PROMPT)
    person.type(b"n\r")
    assert person.finish() == 0


def test_a_link_out_of_the_project_is_not_read_unasked(box):
    box.path("landstrip.yaml").symlink_to(box.write("~/other.json", {
        "env": {"A": "hunter2"}, "permissions": {}}))
    assert "hunter2" not in json.dumps(review(box))
    approve(box)
    assert withheld(box) == [{"key": "environment.set.A", "value": "hunter2"}]


def test_revoking_all_covers_what_another_branch_asks_for(box):
    box.write("landstrip.yaml", filesystem(allowWrite=["$OUT"]))
    approve(box)
    box.path("landstrip.yaml").rename(box.path("aside"))
    box.cli("policy", "review", "--revoke", "all").ok()
    box.path("aside").rename(box.path("landstrip.yaml"))
    assert withheld(box)


def test_a_record_with_a_fingerprint_opens_and_keeps_it(box):
    """The fingerprint covers the table of keys too, so it is for one release."""
    old = {"key": "extends", "value": "./team.json", "base": str(box.work),
           "leadsTo": "a policy with the fingerprint abc"}
    record = box.write(f"{APPROVED}/{hashlib.sha256(bytes(box.work)).hexdigest()}.json",
                       {"version": 1, "project": str(box.work), "approved": [old]})
    record.parent.chmod(0o700)
    box.write("landstrip.yaml", {"extends": "./team.json"})
    box.write("team.json", filesystem(denyRead=["a"], allowWrite=["$OUT"]))
    assert withheld(box) and not allows(box, "read", "a")
    approve(box)
    assert not withheld(box) and json.loads(record.read_text())["approved"][0] == old
