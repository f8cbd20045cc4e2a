"""The restricted users: installing them, leasing them, and what happens when they are damaged."""

import re

import pytest

from windows.machine import ACCOUNT, STATE, calls, policy_for

SMALL = ("--restricted-accounts", "2", "--unrestricted-accounts=1")
OPEN = policy_for(ACCOUNT, network={"allowNetwork": True})


def report(machine):
    reply = machine.do("status")
    assert reply["chosen"] == reply["report"]["installed"]
    return reply["report"]


def test_install_and_uninstall(machine):
    before = machine.snapshot()
    assert report(machine) == {"active": "appContainer", "installed": False, "healthy": True}
    assert machine.install()["ok"]
    status = report(machine)
    assert re.fullmatch(r"C:\\Program Files\\landstrip-runner-\w{8}\.exe", status.pop("runner"))
    assert status == {
        "active": "restrictedUser", "installed": True, "healthy": True, "version": 1,
        "complete": True, "restrictedAccounts": 8, "unrestrictedAccounts": 2,
        "proxyPortLow": 60080, "proxyPortHigh": 60111,
        "runnerHealthy": True, "accountsHealthy": True, "filtersHealthy": True}
    passwords = machine.snapshot()["passwords"]
    assert len(set(passwords.values())) == 10
    assert all(re.fullmatch(r"ls_[0-9a-f]{8}_[ru]0\d", name) for name in passwords)
    assert machine.do("uninstall")["ok"]
    assert machine.snapshot() == before


def test_only_restricted_accounts_are_filtered_and_a_new_install_replaces_the_old(machine):
    machine.install("--restricted-accounts=64", "--unrestricted-accounts=64")
    assert machine.install(*SMALL, "--proxy-port-range", "9000-9064")["ok"]
    state = machine.snapshot()
    assert len(state["accounts"]) == 3
    assert sorted(state["filters"].values()) == sorted(
        f"{sid} {layer} v{version} {action}"
        for name, sid in state["accounts"].items() if "_r" in name
        for version in (4, 6)
        for layer, action in (("connect", "permit 9000-9064"), ("connect", "block"),
                              ("listen", "block"), ("accept", "block")))


@pytest.mark.parametrize("words", [
    "--restricted-accounts 0", "--restricted-accounts 65", "--restricted-accounts",
    "--restricted-accounts=+1", "--unrestricted-accounts -1", "--unrestricted-accounts 4294967297",
    "--proxy-port-range 80", "--proxy-port-range 0-5", "--proxy-port-range 9-8",
    "--proxy-port-range 9000-9065", "--proxy-port-range 65535-65536", "--accounts 2", "now",
])
def test_bad_options_change_nothing(machine, words):
    reply = machine.install(*words.split())
    assert (reply["code"], reply["calls"]) == ("USAGE_ERROR", [])
    assert reply["message"].startswith(re.split("[ =]", words)[0])


def test_an_install_that_fails_at_any_step_leaves_nothing(machine):
    before = machine.snapshot()
    for index, name in enumerate(calls(machine.install(*SMALL))[:-1]):
        machine.reset()
        assert "injected" in machine.install(*SMALL, fail=index)["message"] or name in (
            "open", "list")
        assert machine.snapshot() == before, name


@pytest.mark.parametrize("command, mishap", [
    ("install", "crash"), ("uninstall", "crash"), ("uninstall", "fail")])
def test_half_an_installation_fails_closed_and_can_be_removed(machine, command, mishap):
    def attempt(**how):
        machine.reset(ACCOUNT)
        return machine.do(command, words=SMALL, **how)

    before = machine.snapshot()
    halves = 0
    for index in range(len(attempt()["calls"])):
        attempt(**{mishap: index})
        state, status = machine.snapshot(), report(machine)
        whole = status["installed"] and status["healthy"]
        halves += not status["healthy"]
        assert status["installed"] or state == before
        assert machine.run(ACCOUNT)["ok"] == whole
        assert not whole or (len(state["accounts"]), len(state["filters"])) == (3, 16)
        assert machine.do("uninstall")["ok"]
        assert machine.snapshot() == before, index
    assert halves >= 5


def damages(state):
    runner = next(path for path in state["files"] if "runner" in path)
    first = next(iter(state["accounts"]))
    return {
        "runnerHealthy": {"files": {runner: {"removed": True}}},
        "accountsHealthy": {"objects": {"accounts": {**state["accounts"], first: "S-1-5-21-9"}}},
        "filtersHealthy": {"objects": {"filters": dict(list(state["filters"].items())[:-1])}},
        "complete": {"files": {f"{STATE}/installation": {"content": b"restric".hex()}}},
    }


@pytest.mark.parametrize("part", ["runnerHealthy", "accountsHealthy", "filtersHealthy", "complete"])
def test_an_unhealthy_installation_runs_nothing(machine, part):
    before = machine.snapshot()
    machine.do("alter", **damages(machine.reset(ACCOUNT))[part])
    status = report(machine)
    assert (status["active"], status["healthy"], status[part]) == ("restrictedUser", False, False)
    reply = machine.run(ACCOUNT)
    assert "not healthy" in reply["message"]
    assert not calls(reply, "write_acl", "spawn")
    assert machine.do("uninstall")["ok"]
    assert machine.snapshot() == before


def test_state_that_cannot_be_read_still_selects_the_restricted_users(machine):
    assert machine.do("status", fail=0)["chosen"] and machine.do("status", fail=1)["chosen"]
    assert not machine.do("status")["chosen"]


def test_each_run_leases_an_account_of_its_own(machine):
    installed = machine.reset(ACCOUNT)
    runs = [machine.run(ACCOUNT, policy, quirk="keeps running") for policy in (None, OPEN, None)]
    assert [run["child"]["account"][-3:] for run in runs] == ["r00", "u00", "r01"]
    for child in (run["child"] for run in runs):
        assert child["accountSid"] == installed["accounts"][child["account"]]
    assert "no restricted account is free" in machine.run(ACCOUNT)["message"]
    assert "no unrestricted account is free" in machine.run(ACCOUNT, OPEN)["message"]

    assert "is in use" in machine.do("uninstall")["message"]
    assert report(machine)["healthy"]
    for run in runs:
        machine.do("kill", process=run["process"])
    assert machine.run(ACCOUNT)["child"]["account"].endswith("r00")
    assert machine.snapshot() == installed


def test_an_account_whose_old_grants_remain_is_not_leased(machine):
    def crashed():
        machine.reset(ACCOUNT)
        machine.do("kill", process=machine.run(ACCOUNT, quirk="keeps running")["process"])

    crashed()
    undoing = calls(machine.run(ACCOUNT)).index("write_acl")
    crashed()
    reply = machine.run(ACCOUNT, fail=undoing)
    assert reply["child"]["account"].endswith("r01")
    assert "not yet undone" in reply["warnings"]


@pytest.mark.parametrize("key", ["httpProxyPort", "socksProxyPort"])
def test_proxy_ports_must_be_in_the_installed_range(machine, key):
    machine.reset(ACCOUNT)
    codes = [machine.run(ACCOUNT, policy_for(ACCOUNT, network={key: port})).get("code")
             for port in (60079, 60080, 60111, 60112)]
    assert codes == ["POLICY_INVALID_PORT", None, None, "POLICY_INVALID_PORT"]
