"""A run against the fake machine: the order of its steps, and their undoing."""

import pytest

from windows.machine import (
    ACCOUNT, ALL_PACKAGES, ALLOW, BEST_EFFORT, CONTAINER, DENY, EVERYONE, FULL, HOME, INHERITED,
    MODIFY, READ, STATE, STRICT, TARGETS, TO_CHILDREN, USER, USERS, WORK, WRITES, aces_of, acl,
    calls, folder, policy_for, private)

TREE = {
    f"{WORK}/src": folder(),
    f"{WORK}/src/main.c": {},
    f"{WORK}/.git": folder(),
    f"{WORK}/.git/hooks": folder(),
    f"{WORK}/.git/hooks/pre-commit": {},
    f"{HOME}/other": folder(),
    f"{HOME}/other/file": {},
}
each_target = pytest.mark.parametrize("target", TARGETS)


def busy_policy(target):
    more = {"windows": {"allowLoopback": True}} if target == CONTAINER else {}
    return policy_for(target, {"denyWrite": [".git/hooks"]}, **more)


def ours(reply, path, kind=ALLOW):
    """The rights that the run's ACEs gave or denied on an object while the program ran."""
    rights = 0
    for ace_kind, flags, mask, sid in aces_of(reply["during"]["files"][path]):
        if (ace_kind, sid) == (kind, reply["child"]["sid"]) and not flags & 0x8:
            rights |= mask
    return rights


@each_target
def test_a_run_leaves_the_machine_as_it_was(machine, target):
    before = machine.reset(target, TREE)
    reply = machine.run(target, busy_policy(target))
    assert (reply["status"], reply["warnings"]) == (7, "")
    assert ours(reply, f"{WORK}/src/main.c") & 0x2
    assert not ours(reply, f"{WORK}/.git/hooks/pre-commit") & 0x10002
    assert reply["during"]["files"][f"{HOME}/other"] == before["files"][f"{HOME}/other"]
    assert machine.snapshot() == before


@each_target
def test_files_made_by_the_program_lose_its_aces_too(machine, target):
    machine.reset(target, TREE)
    made = f"{WORK}/src/made"
    reply = machine.run(target, creates=[made])
    assert ours(reply, made) & 0x2
    files = machine.snapshot()["files"]
    # An account owns what it makes, so the user needs an ACE to change that file's DACL.
    controller = [(ALLOW, INHERITED, 0x160081, USER)] if target == ACCOUNT else []
    assert aces_of(files[made]) == controller + aces_of(files[f"{WORK}/src/main.c"])


@each_target
def test_the_program_is_checked_before_it_runs_and_gone_before_the_undoing(machine, target):
    machine.reset(target, TREE)
    names = calls(machine.run(target, busy_policy(target)))
    start, end = names.index("make_job"), names.index("discard")
    window = [name for name in names[start:end] if name != "open"]
    checks = window.count("read_acl")
    assert checks >= 3
    assert window == ["make_job", "spawn", "join_job", "inspect", *["read_acl"] * checks,
                      "release", "resume", "wait", "end_job"]
    assert names[end + 1] == "lock"
    assert names[-2:] == ["release_and_remove", "release"]


def test_each_change_is_journalled_first_and_undone_in_reverse(machine):
    machine.reset(CONTAINER, TREE)
    reply = machine.run(CONTAINER, busy_policy(CONTAINER))
    keys = {"make_folder": "temp", "create_profile": "profile", "exempt": "loopback"}
    noted = None
    for call, subject in reply["calls"][:calls(reply).index("spawn")]:
        if call == "append":
            noted = subject.split(" ", 1)
        elif call == "write_acl":
            assert subject == noted[1] or (noted[0] == "tree" and subject.startswith(noted[1]))
        elif call in keys:
            assert noted[0] == keys[call]
    later = calls(reply, "write_acl", "unexempt", "remove_profile", "remove_tree")
    assert later[-4:] == ["write_acl", "unexempt", "remove_profile", "remove_tree"]


@each_target
def test_a_failure_at_any_step_runs_nothing_unconfined_and_is_rolled_back(machine, target):
    before = machine.reset(target, TREE)
    clean = machine.run(target, busy_policy(target))
    names = calls(clean)
    for index, name in enumerate(names):
        if name.startswith("release") or name == "discard":
            continue
        machine.reset(target, TREE)
        reply = machine.run(target, busy_policy(target), fail=index)
        if index <= names.index("resume"):
            assert (reply["code"], "during" in reply) == ("SANDBOX_SETUP_FAILED", False), name
        elif name == "wait":
            assert reply["code"] == "SUPERVISE_FAILED"
        else:
            assert reply["status"] == 7
            assert "the next run will finish cleaning up" in reply["warnings"], name
            assert any(path.endswith(".journal") for path in machine.snapshot()["files"])
            assert machine.run(target)["ok"]
        assert machine.snapshot() == before, (index, name)


@each_target
def test_the_next_run_undoes_a_crash_at_any_step(machine, target):
    before = machine.reset(target, TREE)
    names = calls(machine.run(target, busy_policy(target)))
    dirty = 0
    for index in range(len(names)):
        machine.reset(target, TREE)
        assert "ok" not in machine.run(target, busy_policy(target), crash=index)
        dirty += machine.snapshot() != before
        # Of another kind and in another folder, so that only the journal can lead it there.
        elsewhere = {"filesystem": {"allowWrite": ["~/other"]}, "network": {"allowNetwork": True}}
        reply = machine.run(WRITES, elsewhere)
        assert (reply["ok"], reply["warnings"]) == (True, "")
        assert machine.snapshot() == before, (index, names[index])
    assert dirty > len(names) * 0.8


def test_a_crash_during_recovery_is_recovered_from(machine):
    def crashed():
        before = machine.reset(CONTAINER, TREE)
        running = machine.run(CONTAINER, busy_policy(CONTAINER), quirk="keeps running")
        machine.do("kill", process=running["process"])
        return before

    crashed()
    for index in range(calls(machine.run(WRITES)).index("release_and_remove") + 1):
        before = crashed()
        machine.run(WRITES, crash=index)
        assert machine.run(WRITES)["ok"]
        assert machine.snapshot() == before, index


@each_target
def test_runs_side_by_side_keep_to_their_own_aces(machine, target):
    before = machine.reset(target, TREE)
    first = machine.run(target, busy_policy(target), quirk="keeps running")
    second = machine.run(target)
    hook = f"{WORK}/.git/hooks/pre-commit"
    assert ours(second, hook) & 0x2
    assert not ours({**second, "child": first["child"]}, hook) & 0x2
    assert machine.snapshot() == first["during"]
    machine.do("kill", process=first["process"])
    machine.run(target)
    assert machine.snapshot() == before


@pytest.mark.parametrize("target, quirk, complaint", [
    (CONTAINER, "unconfined", "not in its AppContainer"),
    (CONTAINER, "other package", "not in its AppContainer"),
    (CONTAINER, "closed token", "read the program's token"),
    (WRITES, "closed token", "read the program's token"),
    (CONTAINER, "no LPAC", "less privileged"),
    (CONTAINER, "more capabilities", "capability"),
    (CONTAINER, "other profile", "not the planned"),
    (ACCOUNT, "unconfined", "not running as its account"),
    (WRITES, "unconfined", "restricted token"),
    *((target, "drops ACEs", "did not read back") for target in TARGETS),
])
def test_what_windows_did_not_do_stops_the_run(machine, target, quirk, complaint):
    before = machine.reset(target, TREE)
    reply = machine.run(target, quirk=quirk)
    assert (reply["code"], calls(reply, "resume")) == ("SANDBOX_SETUP_FAILED", [])
    assert complaint in reply["message"]
    assert calls(reply, "spawn") == ["spawn"] * len(calls(reply, "discard"))
    assert machine.snapshot() == before


@each_target
def test_a_denial_removed_before_the_start_stops_the_run(machine, target):
    machine.reset(target, TREE)
    reply = machine.run(target, busy_policy(target), resets=f"{WORK}/.git/hooks")
    assert "hooks did not read back" in reply["message"]
    assert "during" not in reply


def test_a_program_that_windows_cannot_load_is_a_launch_failure(machine):
    before = machine.snapshot()
    assert machine.run(CONTAINER, quirk="bad program")["code"] == "LAUNCH_FAILED"
    assert machine.snapshot() == before


def test_other_aces_keep_their_place_and_the_order_stays_canonical(machine):
    explicit = [(DENY, 0, 0x2, "S-1-5-21-9-9-9-9"), (9, 0, READ, EVERYONE), (ALLOW, 0, READ, USERS)]
    before = machine.reset(files={f"{WORK}/f": {"acl": private(*explicit)}})
    reply = machine.run(CONTAINER, policy_for(CONTAINER, {"denyWrite": ["f"]}))
    sid = reply["child"]["sid"]
    assert aces_of(reply["during"]["files"][f"{WORK}/f"]) == [
        (DENY, 0, 0xD0156, sid), *explicit, (ALLOW, 0, READ, sid), *aces_of(private())]
    assert machine.snapshot() == before


def test_a_malformed_or_full_dacl_is_left_alone(machine):
    full = acl(*[(ALLOW, 0, FULL, USER)] * 1820)
    for dacl in (private()[:-8], full):
        before = machine.reset(files={f"{WORK}/f": {"acl": dacl}})
        assert f"change the DACL of {WORK}/f" in machine.run(CONTAINER)["message"]
        assert machine.snapshot() == before


def test_a_link_in_a_root_is_not_followed(machine):
    before = machine.reset(files={**TREE, f"{WORK}/out": {"link": f"{HOME}/other"}})
    reply = machine.run(CONTAINER)
    assert ours(reply, f"{WORK}/out") == MODIFY
    for path in (f"{HOME}/other", f"{HOME}/other/file"):
        assert reply["during"]["files"][path] == before["files"][path]


def test_a_denial_holds_by_any_spelling(machine):
    machine.reset(files={**TREE, f"{WORK}/GIT~1": {"link": f"{WORK}/.git", "fixed": True}})
    for spelling in ("GIT~1/hooks", ".GIT\\Hooks", "c:\\users\\ME\\work\\.git\\hooks\\"):
        reply = machine.run(CONTAINER, policy_for(CONTAINER, {"denyWrite": [spelling]}))
        assert ours(reply, f"{WORK}/.git/hooks/pre-commit") == READ
        assert ours(reply, f"{WORK}/.git") == MODIFY & ~0x10000
        assert ours(reply, f"{WORK}/src") == MODIFY


@pytest.mark.parametrize("denied", ["a", "b"])
def test_hard_links_get_the_stricter_verdict(machine, denied):
    before = machine.reset(files={
        f"{WORK}/a": folder(), f"{WORK}/a/f": {}, f"{WORK}/a/g": {},
        f"{WORK}/b": folder(), f"{WORK}/b/f": {"sameAs": f"{WORK}/a/f"}, f"{WORK}/b/g": {}})
    allowed = "b" if denied == "a" else "a"
    reply = machine.run(CONTAINER, {"filesystem": {
        "denyRead": ["/"], "allowRead": ["."], "allowWrite": [allowed], "denyWrite": [denied]}})
    assert (ours(reply, f"{WORK}/a/f"), ours(reply, f"{WORK}/{allowed}/g")) == (READ, MODIFY)
    assert machine.snapshot() == before


def test_a_root_that_cannot_be_changed_is_left_out(machine):
    machine.reset(files={f"{HOME}/theirs": folder(locked=True), f"{HOME}/theirs/f": {}})
    reply = machine.run(CONTAINER, policy_for(CONTAINER, {"allowRead": ["C:/Windows", "~/theirs"]}))
    assert reply["ok"]
    assert reply["warnings"].splitlines() == [
        f"landstrip: warning: {HOME}/theirs is left out: its DACL cannot be changed"]
    assert ["list", "C:/Windows"] not in reply["calls"]


@pytest.mark.parametrize("target, dacl, locked", [
    (CONTAINER, private((ALLOW, TO_CHILDREN, READ, "S-1-15-2-2")), False),
    (CONTAINER, private((ALLOW, TO_CHILDREN | 0x8, 0x80000000, "S-1-15-2-2")), False),
    (ACCOUNT, private((ALLOW, TO_CHILDREN, READ, USERS)), True),
    (ACCOUNT, "", False),
], ids=["all packages", "generic", "locked", "no DACL"])
@pytest.mark.parametrize("path", [f"{WORK}/secret", "C:/secret"])
def test_a_denial_that_the_dacl_defeats_is_refused(machine, target, dacl, locked, path):
    before = machine.reset(target, {path: folder(acl=dacl, **{"locked": True} if locked else {})})
    policy = policy_for(target, {"denyRead": [path]})
    reply = machine.run(target, policy)
    assert f"{path} cannot be denied" in reply["message"]
    assert not calls(reply, "spawn")
    assert machine.snapshot() == before
    reply = machine.run(target, policy, enforcement=BEST_EFFORT)
    assert reply["ok"] and f"{path} cannot be denied" in reply["warnings"]


def test_a_group_s_right_to_write_defeats_no_denial_for_an_account(machine):
    for group, runs in ((USERS, True), (EVERYONE, False)):
        tools = folder(acl=acl((ALLOW, TO_CHILDREN, MODIFY, group)), locked=True)
        machine.reset(ACCOUNT, {"C:/tools": tools})
        assert machine.run(ACCOUNT, policy_for(ACCOUNT, {"denyWrite": ["C:/tools"]}))["ok"] == runs


def test_a_temp_folder_that_is_closed_to_us_does_not_use_up_the_account(machine):
    machine.reset(ACCOUNT)
    assert "only an administrator" in machine.run(ACCOUNT, quirk="closed temp")["warnings"]
    assert machine.run(ACCOUNT)["child"]["account"].endswith("r00")


def test_all_packages_counts_only_for_the_standard_container(machine):
    machine.reset(files={"C:/secret": folder(acl=private((ALLOW, 0, READ, ALL_PACKAGES)))})
    for mode, runs in (("lpac", True), ("standard", False)):
        policy = policy_for(CONTAINER, {"denyRead": ["C:/secret"]},
                            windows={"appContainerMode": mode})
        assert machine.run(CONTAINER, policy)["ok"] == runs


def test_a_denial_outside_the_roots_is_set_only_where_it_is_needed(machine):
    shared = private((ALLOW, TO_CHILDREN | INHERITED, MODIFY, USERS))
    before = machine.reset(ACCOUNT, {**TREE, "C:/shared": folder(acl=shared), "C:/shared/key": {}})
    reply = machine.run(ACCOUNT, policy_for(ACCOUNT, {"denyRead": ["C:/shared", "~/other"]}))
    assert ours(reply, "C:/shared/key", DENY) == 0x9
    assert ["list", f"{HOME}/other"] not in reply["calls"]
    assert machine.snapshot() == before


def test_the_journals_and_the_program_are_never_writable(machine):
    machine.reset(files={f"{WORK}/tool.exe": {}, f"{WORK}/data": {}})
    reply = machine.run(CONTAINER, policy_for(CONTAINER, {"allowWrite": ["~"]}),
                        argv=[f"{WORK}/tool.exe"])
    assert ours(reply, f"{WORK}/data") & 0x2
    assert not (ours(reply, STATE) | ours(reply, f"{WORK}/tool.exe")) & 0x10002
    assert not ours(reply, f"{HOME}/AppData") & 0x10000


def test_a_damaged_journal_removes_nothing_else(machine):
    def journal(*words):
        return {"content": "".join(f"{word}\0" for word in words).encode().hex()}

    before = machine.reset(files=TREE)
    machine.do("alter", files={
        f"{STATE}/landstrip.1.journal": journal("run", "landstrip.1", "temp", WORK),
        f"{STATE}/landstrip.2.journal": journal("run", "other", "temp", f"{HOME}/other")})
    reply = machine.run(CONTAINER)
    assert reply["ok"] and "landstrip.2.journal" in reply["warnings"]
    assert set(machine.snapshot()["files"]) == {*before["files"], f"{STATE}/landstrip.2.journal"}


@pytest.mark.parametrize("rules, default_runs", [
    ({"denyWrite": ["**/*.c"]}, True),
    ({"denyWrite": ["later"]}, True),
    ({"denyRead": ["**/*.c"]}, False),
])
def test_enforcement_modes_decide_about_gaps(machine, rules, default_runs):
    machine.reset(files=TREE)
    policy = policy_for(CONTAINER, rules)
    assert machine.run(CONTAINER, enforcement=STRICT)["ok"]
    refused = machine.run(CONTAINER, policy, enforcement=STRICT)
    assert (refused["code"], calls(refused, "write_acl")) == ("SANDBOX_SETUP_FAILED", [])
    assert machine.run(CONTAINER, policy)["ok"] == default_runs
    reply = machine.run(CONTAINER, policy, enforcement=BEST_EFFORT)
    assert reply["ok"] and next(iter(rules)) in reply["warnings"]


def test_a_blocked_proxy_port_and_a_whole_drive_are_warned_of(machine):
    policy = policy_for(CONTAINER, {"allowRead": ["C:/"]}, network={"httpProxyPort": 8080})
    reply = machine.run(CONTAINER, policy)
    assert "proxy ports stay blocked" in reply["warnings"]
    assert "not a whole drive" in reply["warnings"]
    assert (reply["during"]["exemptions"], ours(reply, f"{HOME}/AppData")) == ({}, 0)


@each_target
def test_the_environment_is_filtered_and_names_a_private_temp_folder(machine, target):
    machine.reset(target)
    policy = policy_for(target, environment={"deny": ["*_TOKEN"], "set": {"MODE": "é"}})
    reply = machine.run(target, policy, environment=["Temp=C:\\Temp", "npm_token=x", "Path=C:\\"])
    variables = dict(entry.split("=") for entry in reply["child"]["environment"])
    temp = variables["TEMP"]
    variables = {name: value for name, value in variables.items() if not name.startswith("GIT_")}
    assert variables == {"TEMP": temp, "TMP": temp, "TMPDIR": temp, "Path": "C:\\", "MODE": "é",
                         "TMPPREFIX": temp + "/zsh"}
    assert ours(reply, temp.replace("\\", "/")) & 0x2
    assert not ours(reply, "C:/Temp") & 0x3


@pytest.mark.parametrize("asked", [False, True])
def test_the_runner_opens_named_pipes_only_if_asked(machine, asked):
    machine.reset(ACCOUNT)
    reply = machine.run(ACCOUNT, policy_for(ACCOUNT, windows={"allowNamedPipes": asked}))
    assert reply["child"]["namedPipes"] == asked
