"""Each folder uses only what the table in docs/architecture.md says that it may."""

import graphlib
import re
import subprocess
from collections import defaultdict

import pytest

from harness import BUILD, SOURCE, need

LIBRARIES = {"cJSON.h": "cJSON", "yaml.h": "libyaml", "seccomp.h": "libseccomp"}
SUPERVISOR = "broker/supervisor/"
ROOMS = ["core", "reports", "files", "git", "network", "processes"]
TOP = {"core/events", "core/pool", "core/dispatch"}


def read_table():
    page = (SOURCE / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `(\w+/)` \|.*\| (.*) \|$", page, re.M)
    return {folder: [folder, *re.findall(r"[\w/.]+", uses)] for folder, uses in rows}


MAY_USE = read_table()
SOURCES = sorted(str(path.relative_to(SOURCE)) for folder in MAY_USE
                 for path in (SOURCE / folder).rglob("*")
                 if path.suffix in (".c", ".h", ".re", ".y"))


def may_use(user, used):
    return any(used == allowed or allowed.endswith("/") and used.startswith(allowed)
               for allowed in MAY_USE[user.split("/")[0] + "/"])


def includes(name):
    found = re.findall(r'^\s*#\s*include (["<])(.*?)[">]', (SOURCE / name).read_text(), re.M)
    return [used if mark == '"' else LIBRARIES[used] for mark, used in found
            if mark == '"' or used in LIBRARIES]


def module(name):
    return name.rsplit(".", 1)[0]


@pytest.fixture(scope="module")
def links():
    """Pairs of source files, where the first one's object needs a symbol of the second's."""
    objects = {str(BUILD / f"{module(name)}.o"): name for name in SOURCES
               if not name.endswith(".h") and (BUILD / f"{module(name)}.o").exists()}
    listing = subprocess.check_output([need("nm"), "-APg", *objects], text=True)
    symbols = [(objects[file], name, kind)
               for file, name, kind in re.findall(r"^(.*?): (\w+) (\w)", listing, re.M)]
    homes = defaultdict(list)
    for file, name, kind in symbols:
        if kind != "U":
            homes[name].append(file)
    return {(file, home) for file, name, kind in symbols if kind == "U" for home in homes[name]}


@pytest.fixture(scope="module")
def uses(links):
    return [*links, *((name, used) for name in SOURCES for used in includes(name))]


def test_the_table_has_every_folder_of_c_sources():
    folders = {f"{path.parent.name}/" for path in SOURCE.glob("*/*.[ch]")} - {"examples/"}
    assert set(MAY_USE) >= {name for name in folders if not name.startswith("build")}
    assert len(SOURCES) > 200


def test_includes_go_only_where_the_table_allows():
    assert [(name, used) for name in SOURCES for used in includes(name)
            if not may_use(name, used)] == []


def test_symbols_come_only_from_where_the_table_allows(links):
    assert len(links) > 500
    assert [(user, used) for user, used in links
            if not may_use(user, used) and not may_use(user, module(used) + ".h")] == []


def test_the_supervisors_modules_call_each_other_one_way(uses):
    graph = defaultdict(set)
    for user, used in uses:
        if user.startswith(SUPERVISOR) and module(user) != module(used):
            graph[module(user)].add(module(used))
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 20


def room_of(name):
    """Its place among the supervisor's rooms, each of which may use only those before it."""
    room, file = module(name).split("/")[2:]
    return len(ROOMS) if f"{room}/{file}" in TOP else ROOMS.index(room)


def test_every_file_of_the_supervisor_is_in_a_room():
    inside = [name.split("/")[2:-1] for name in SOURCES if name.startswith(SUPERVISOR)]
    assert {"/".join(folders) for folders in inside} == set(ROOMS)


def test_a_room_uses_only_those_below_it(uses):
    assert {(module(user), used.split("/")[2]) for user, used in uses
            if user.startswith(SUPERVISOR) and used.startswith(SUPERVISOR)
            and room_of(used) > room_of(user)} == {(SUPERVISOR + "files/perform", "git")}


def test_the_journal_is_written_and_read_in_one_folder(uses):
    assert {user.rsplit("/", 1)[0] for user, used in uses if used == "project/journal/format.h"} \
        <= {"project/journal"}
    assert [(user, used) for user, used in uses if user.startswith("project/journal/")
            and used.startswith("project/undo/")] == []


def test_the_command_line_starts_no_process():
    objects = [path for name in SOURCES if name.startswith("cli/") and name.endswith(".c")
               if (path := BUILD / f"{module(name)}.o").exists()]
    needed = subprocess.check_output([need("nm"), "-uj", *objects], text=True).split()
    assert len(objects) > 10
    assert {"fork", "vfork", "clone", "posix_spawn", "waitpid", "waitid"}.isdisjoint(needed)
