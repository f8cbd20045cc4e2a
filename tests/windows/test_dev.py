"""The README's first command, on the fake machine."""

import pytest

from windows.machine import (ACCOUNT, BEST_EFFORT, CONTAINER, HOME, WORK, calls, folder)

PNPM = f"{HOME}/AppData/Local/pnpm"
NPM = "C:/Program Files/nodejs/npm.cmd"
ENVIRONMENT = [f"PATH=C:\\Program Files\\nodejs;{PNPM}", f"PNPM_HOME={PNPM}"]
CACHES = [f"{HOME}/{name}" for name in (
    ".cargo/registry", ".m2/repository", ".gradle/caches/modules-2", ".gradle/caches/transforms-4",
    "go/pkg/mod", ".npm/_cacache")] + [f"{PNPM}/store"]


def disk(cached):
    paths = [f"{WORK}/package.json", f"{HOME}/.ssh/id_rsa", f"{HOME}/.rustup/settings.toml",
             f"{PNPM}/pnpm.exe", NPM]
    files = {}
    for path in paths + [f"{cache}/{number}" for cache in CACHES for number in range(cached)]:
        names = path.split("/")
        for depth in range(4 if path.startswith(HOME) else 3, len(names)):
            files["/".join(names[:depth])] = folder()
        files[path] = {}
    return files


def npm_test(machine, target=ACCOUNT, cached=1, policy=None, **how):
    before = machine.reset(target, disk(cached))
    reply = machine.run(target, policy or {"filesystem": {}}, profile="dev", argv=[NPM, "test"],
                        environment=ENVIRONMENT, **how)
    assert machine.snapshot() == before
    return reply


def changed(reply):
    return {path for call, path in reply["calls"] if call == "write_acl"}


def test_a_restricted_user_runs_it_quietly_in_a_home_of_its_own(machine):
    reply = npm_test(machine)
    assert (reply.get("message"), reply["warnings"]) == (None, "")
    assert reply["child"]["namedPipes"]
    seen = dict(entry.replace("\\", "/").split("=", 1) for entry in reply["child"]["environment"])
    assert seen["HOME"] == seen["USERPROFILE"] and seen["HOME"].startswith(f"{HOME}/.landstrip/")
    assert seen["LOCALAPPDATA"] == seen["HOME"] + "/AppData/Local"
    assert seen["RUSTUP_HOME"] == f"{HOME}/.rustup"
    assert {f"{WORK}/package.json", f"{PNPM}/pnpm.exe"} <= changed(reply)
    assert f"{HOME}/.ssh/id_rsa" not in changed(reply)


def test_its_cost_does_not_grow_with_the_users_caches(machine):
    assert calls(npm_test(machine, cached=1)) == calls(npm_test(machine, cached=40))


@pytest.mark.parametrize("entry", ["~/.m2/repository", "~/.m2"])
def test_a_cache_that_the_policy_itself_names_is_granted(machine, entry):
    reply = npm_test(machine, policy={"filesystem": {"allowRead": [entry]}})
    assert [cache for cache in CACHES if f"{cache}/0" in changed(reply)] == [CACHES[1]]


def test_an_app_container_refuses_with_the_remedy(machine):
    reply = npm_test(machine, CONTAINER)
    assert "landstrip windows install" in reply["message"] and not changed(reply)
    assert npm_test(machine, CONTAINER, enforcement=BEST_EFFORT)["ok"]
    assert npm_test(machine, CONTAINER, policy={"windows": {"allowNamedPipes": False}})["ok"]
