"""What the loader adds to the environment, and what it never takes from it."""

import pytest

from windows.machine import ACCOUNT, CONTAINER, HOME, TARGETS, WORK, policy_for

each_target = pytest.mark.parametrize("target", TARGETS)


def variables(machine, target, given, files=None, **keys):
    machine.reset(target)
    reply = machine.run(target, policy_for(target, files, **keys), environment=given)
    return dict(entry.split("=", 1) for entry in reply["child"]["environment"])


@each_target
def test_what_windows_needs_to_start_a_program_is_never_dropped(machine, target):
    seen = variables(machine, target, ["SystemRoot=a", "LOCALAPPDATA=b", "OTHER=c"],
                     environment={"deny": ["*"]})
    assert (seen["SystemRoot"], seen["LOCALAPPDATA"], seen.get("OTHER")) == ("a", "b", None)


@each_target
def test_git_is_set_up_for_a_restricted_token_and_keeps_the_callers_settings(machine, target):
    seen = variables(machine, target,
                     ["GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=a.b", "GIT_CONFIG_VALUE_0=c"])
    settings = [(seen[f"GIT_CONFIG_KEY_{number}"], seen[f"GIT_CONFIG_VALUE_{number}"])
                for number in range(int(seen["GIT_CONFIG_COUNT"]))]
    assert settings == [("a.b", "c")] + ([] if target == CONTAINER else [
        ("safe.directory", WORK), ("safe.directory", WORK + "/*"),
        ("http.sslBackend", "openssl")])


def test_of_the_folders_above_only_the_policys_roots_are_trusted(machine):
    seen = variables(machine, ACCOUNT, [], files={"allowRead": ["~", "C:/"]})
    assert sorted(value for name, value in seen.items() if name.startswith("GIT_CONFIG_VALUE")) \
        == [HOME, WORK, WORK + "/*", "openssl"]
