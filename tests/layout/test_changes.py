"""Every change to a file goes through change_perform, which alone runs its steps."""

import re
import subprocess

import pytest

from harness import BUILD, SOURCE, need

ROOMS = "broker/supervisor"
MODULES = {f"{path.parent.name}/{path.stem}" for path in (SOURCE / ROOMS).glob("*/*.c")}
HANDLERS = {"files/metadata", "files/moves", "files/names", "files/open", "network/sockets"}
WRITING_CALLS = re.compile(
    r"(mkdirat|mknodat|symlinkat|linkat|unlinkat|renameat2?|rename_to_vacant|f?truncate|fchmod(at)?"
    r"|fchownat|f?(set|remove)xattr)(64)?")


@pytest.fixture(scope="module")
def symbols():
    """For each of the supervisor's modules, what it defines and what it needs."""
    def listed(module, option):
        return set(subprocess.check_output(
            [need("nm"), "-gj", option, BUILD / ROOMS / f"{module}.o"], text=True).split())
    return {module: (listed(module, "--defined-only"), listed(module, "-u")) for module in MODULES}


def users(symbols, wanted):
    return {module for module, (_, needs) in symbols.items() if any(map(wanted, needs))}


def test_the_handlers_describe_their_changes(symbols):
    assert users(symbols, "change_perform".__eq__) == HANDLERS | {"git/put_back"}


@pytest.mark.parametrize("step", ["git_prepare", "git_guard", "own_files_before", "own_files_after",
                                  "temp_links_after"])
def test_a_step_is_run_from_one_place(symbols, step):
    assert users(symbols, step.__eq__) == {"files/perform"}


def test_no_handler_calls_the_guard_of_git(symbols):
    guard = {name for module in MODULES if module.startswith("git/") for name in symbols[module][0]}
    between_calls = {"git_settle_drafts", "git_expect_query", "git_stop_if_refused"}
    outside = {module for module in users(symbols, (guard - between_calls).__contains__)
               if not module.startswith("git/")}
    assert outside == {"files/perform"}


def test_no_handler_calls_the_journal():
    """The journal is reached through a table, which no symbol shows but which needs its header."""
    assert {module for module in MODULES
            if "/recorder.h" in (SOURCE / ROOMS / f"{module}.c").read_text()} == {
        "files/perform", "core/request", "files/copies", "git/install"}
    assert [path for path in (SOURCE / ROOMS).rglob("*.h")
            if "/recorder.h\"" in path.read_text()] == []


def test_a_new_module_that_changes_files_is_noticed(symbols):
    """The others change only what the supervisor keeps for itself, or belong to a step."""
    assert users(symbols, WRITING_CALLS.fullmatch) - HANDLERS == {
        "files/perform", "files/own_files", "files/temp_links", "git/drafts", "git/install",
        "git/put_back", "files/temp_owners", "core/temp_acl", "files/hard_links",
        "files/spares", "files/copies", "files/masked", "files/late_masks", "files/agent_links"}
