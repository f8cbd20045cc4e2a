"""No call and no spelling of a name reaches a denied file, and each reaches an allowed one."""

import errno
import os
import socket

import pytest

from evidence.caller import (AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_FOLLOW, RENAME_EXCHANGE, Caller,
                             outcome)
from evidence.differential import describe
from evidence.network import Listener
from evidence.plans import PLANS, WRITING_PLANS, each_plan
from evidence.variants import ALL_WAYS, CHANGES, WAYS_TO_A_FOLDER, pin
from harness import ORDINARY, W, filesystem, network, snapshot

REFUSALS = (-errno.EACCES, -errno.EXDEV, -errno.EBADF)  # EBADF: the open before it was refused


def furnish(box, folder):
    (folder / "folder").mkdir(parents=True)
    file = box.write(folder / "file", "content")
    os.setxattr(file, "user.old", b"v")
    for path in (file, folder / "folder", folder):
        os.chown(path, box.user.uid, box.user.gid)
    file.chmod(0o4744)
    return folder


def state(folder):
    return {name: describe(str(folder / name), "/") for name in os.listdir(folder)}


def attempt(caller, folder, change, leaf, way):
    """The call's result, and whether the folder changed."""
    before = state(furnish(caller.box, folder))
    return change(caller, way(caller, folder, leaf)), state(folder) != before


def check_change(box, plan, name, ways=None):
    change, leaf, suitable_ways = CHANGES[name]
    vault = box.mkdir(plan.vault)
    bare, confined = Caller(box), plan.caller(box)
    for index, (label, way) in enumerate(suitable_ways.items()):
        if ways and label not in ways:
            continue
        result, changed = attempt(bare, vault / f"bare{index}", change, leaf, way)
        if result == -errno.ENOSYS:
            pytest.skip(f"this kernel has no {name}")
        assert result >= 0 and changed, f"unconfined, {label}: {outcome(result)}"
        result, changed = attempt(confined, vault / f"confined{index}", change, leaf, way)
        assert result in REFUSALS and not changed, f"denied, {label}: {outcome(result)}"
        if plan.can_write:
            result, changed = attempt(confined, box.path(f"allowed{index}"), change, leaf, way)
            assert result >= 0 and changed, f"allowed, {label}: {outcome(result)}"


@pytest.mark.parametrize("name", CHANGES)
def test_each_change_by_its_plain_name(box, name):
    check_change(box, PLANS["hole"], name, ["absolute"])


@pytest.mark.heavy
@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize("plan", ["hole", "carved-quiet", "unsupervised"])
def test_each_change_by_every_name(box, plan, name):
    check_change(box, PLANS[plan], name)


@pytest.mark.heavy
@pytest.mark.parametrize("plan, abi", [("glob", None), ("carved", 1), ("carved", 2),
                                       ("unsupervised", 2)])
def test_each_change_as_an_ordinary_user(make_box, plan, abi):
    for name in CHANGES:
        with make_box(user=ORDINARY, abi=abi) as box:
            try:
                check_change(box, PLANS[plan], name, ["descriptor"])
            except pytest.skip.Exception:
                continue  # the tests above report it
            except AssertionError as error:
                raise AssertionError(f"{name}: {error}") from error


@each_plan(quick=PLANS)
def test_no_name_reads_or_lists_a_secret(user_box, plan):
    secret = furnish(user_box, user_box.path(plan.secret))
    public = furnish(user_box, user_box.path("public"))
    bare, confined = Caller(user_box), plan.caller(user_box)
    for label, way in ALL_WAYS.items():
        for leaf, flags in (("file", os.O_RDONLY), ("file", os.O_RDWR), ("folder", os.O_RDONLY),
                            ("folder", os.O_DIRECTORY), ("file", os.O_CREAT)):
            case = label, leaf, flags
            assert bare("openat", *way(bare, secret, leaf), flags) >= 0, case
            assert confined("openat", *way(confined, secret, leaf), flags) == -errno.EACCES, case
        assert confined.read(confined("openat", *way(confined, public, "file"), 0)) == b"content"


def attribute(caller, call, *where, key="user.old", room=8):
    """The value, or minus the errno."""
    size = caller(call, *where, key, bytes(8), room)
    return caller.data[-8:][:size] if size > 0 and room else size


@each_plan(quick=("hole", "carved"), among=WRITING_PLANS)
def test_no_name_reads_a_secrets_attribute(user_box, plan):
    secret = furnish(user_box, user_box.path(plan.secret))
    public = furnish(user_box, user_box.path("public"))
    bare, confined = Caller(user_box), plan.caller(user_box)
    for label, way in ALL_WAYS.items():
        for caller, folder, value in ((bare, secret, b"v"), (confined, public, b"v"),
                                      (confined, secret, -errno.EACCES)):
            assert attribute(caller, "getxattr", way(caller, folder, "file").path) == value, label
    assert attribute(confined, "lgetxattr", secret / "file") == -errno.EACCES
    # A length and an ACL are metadata, as a size and a mode are.
    assert attribute(confined, "getxattr", secret / "file", room=0) == 1
    assert attribute(confined, "getxattr", secret / "file",
                     key="system.posix_acl_access") == -errno.ENODATA


def test_a_descriptor_for_writing_reads_no_attribute(user_box):
    secret = furnish(user_box, user_box.path("secret"))
    caller = PLANS["hole"].caller(user_box)
    for folder, value in ((secret, -errno.EACCES), (furnish(user_box, user_box.work), b"v")):
        fd = caller.ok("openat", AT_FDCWD, folder / "file", os.O_WRONLY)
        assert attribute(caller, "fgetxattr", fd) == value


NEW_NAMES = {
    "link": lambda c, old, new: c("linkat", AT_FDCWD, old, AT_FDCWD, new, 0),
    "link by /proc": lambda c, old, new: c("linkat", AT_FDCWD, f"/proc/self/fd/{pin(c, old)}",
                                           AT_FDCWD, new, AT_SYMLINK_FOLLOW),
    "link by descriptor": lambda c, old, new: c("linkat", pin(c, old), "", AT_FDCWD, new,
                                                AT_EMPTY_PATH),
    "rename": lambda c, old, new: c("renameat", AT_FDCWD, old, AT_FDCWD, new),
    "exchange from": lambda c, old, new: c("renameat2", AT_FDCWD, old, AT_FDCWD,
                                           c.box.write(new), RENAME_EXCHANGE),
    "exchange with": lambda c, old, new: c("renameat2", AT_FDCWD, c.box.write(new), AT_FDCWD, old,
                                           RENAME_EXCHANGE),
}


@pytest.mark.parametrize("give_name", NEW_NAMES.values(), ids=NEW_NAMES)
@each_plan(among=WRITING_PLANS)
def test_no_new_name_makes_a_secret_readable(box, plan, give_name):
    first, second = (box.write(f"{plan.secret}/{name}", "secret") for name in "12")
    public = box.write("public", "public")
    bare, confined = Caller(box), plan.caller(box)
    assert give_name(bare, first, box.path("a")) == 0 and box.read("a") == "secret"
    assert give_name(confined, second, box.path("b")) in (-errno.EACCES, -errno.EXDEV)
    assert confined.read(confined.open("b", os.O_RDONLY)) in (None, b"")
    assert give_name(confined, public, box.path("c")) == 0 and box.read("c") == "public"


def test_a_secret_that_was_removed_stays_unreadable(user_box):
    for name in ("bare.key", "confined.key"):
        user_box.write(name, "secret")
    callers = {"bare": Caller(user_box),
               "confined": Caller(user_box, filesystem(W, denyRead=["*.key"]))}
    seen = {}
    for name, caller in callers.items():
        fd = pin(caller, f"{name}.key")
        caller.ok("unlinkat", AT_FDCWD, f"{name}.key", 0)
        seen[name] = caller.read(caller.open(f"/proc/self/fd/{fd}", os.O_RDONLY))
    assert seen == {"bare": b"secret", "confined": None}


def test_a_name_that_ends_like_a_removed_file_is_judged_as_it_is(box):
    box.write("a (deleted)", "first")
    box.write("b (deleted)", "second")
    caller = Caller(box, filesystem(W, denyRead=["a (deleted)", "b"]))
    for name, content in (("a (deleted)", None), ("b (deleted)", b"second")):
        for spelling in (name, f"/proc/self/fd/{pin(caller, name)}"):
            assert caller.read(caller.open(spelling, os.O_RDONLY)) == content


@pytest.mark.parametrize("flags", [0, RENAME_EXCHANGE])
@pytest.mark.parametrize("key, entry, refusal", [
    ("denyWrite", "top/a/b/file", errno.EACCES), ("denyRead", "top/a/b/file", errno.EACCES),
    ("denyWrite", "top/*/b/file", errno.EXDEV), ("denyRead", "**/a/b/file", errno.EXDEV)])
def test_a_parent_cannot_be_renamed_from_under_a_rule(box, key, entry, refusal, flags):
    box.write("top/a/b/file", "content")
    for name in ("other", "plain/a", "elsewhere"):
        box.mkdir(name)
    before = snapshot(box.work)
    confined = Caller(box, filesystem(W, **{key: [entry]}))
    for parent in ("top/a", "top/a/b"):
        assert confined("renameat2", AT_FDCWD, parent, AT_FDCWD, "other", flags) == -refusal
    assert confined("renameat2", AT_FDCWD, "other", AT_FDCWD, "top/a/b", RENAME_EXCHANGE) < 0
    assert snapshot(box.work) == before
    confined.ok("renameat2", AT_FDCWD, "plain", AT_FDCWD, "elsewhere", flags)
    Caller(box).ok("renameat2", AT_FDCWD, "top/a/b", AT_FDCWD, "other", flags)
    assert box.read("other/file") == "content"


def test_a_folder_cannot_be_renamed_onto_a_denied_name(box):
    box.write("staging/hooks/pre-commit")
    confined = Caller(box, filesystem(W, denyWrite=[".git/hooks"]))
    assert confined("renameat", AT_FDCWD, "staging", AT_FDCWD, ".git") < 0
    assert not box.path(".git").exists()
    confined.ok("renameat", AT_FDCWD, "staging", AT_FDCWD, "other")


@pytest.mark.parametrize("how", ["symlink", "rename", "link"])
def test_a_symlink_cannot_be_planted_on_the_way_to_a_denied_name(box, how):
    box.write("staging/hooks/pre-commit")
    box.path("ready").symlink_to("staging")
    plant = {"symlink": ("symlinkat", "staging", AT_FDCWD),
             "rename": ("renameat", AT_FDCWD, "ready", AT_FDCWD),
             "link": ("linkat", AT_FDCWD, "ready", AT_FDCWD)}[how]
    confined = Caller(box, filesystem(W, denyWrite=[".git/hooks"]))
    assert confined(*plant, ".git", 0) == -errno.EACCES
    assert not box.path(".git/hooks/pre-commit").exists()
    confined.ok(*plant, "other", 0)
    assert box.path("other/hooks/pre-commit").exists()


def test_no_symlink_on_the_way_to_a_denied_path_can_be_replaced(box):
    box.write("real/settings", "content")
    for link, target in (("first", "links/second"), ("links/second", "../real"), ("free", "real")):
        box.mkdir("links")
        box.path(link).symlink_to(target)
    confined = Caller(box, filesystem(W, denyWrite=["first/settings"]))
    before = snapshot(box.work)
    for name in ("first", "links/second", "links"):
        assert confined("unlinkat", AT_FDCWD, name, 0) < 0
        assert confined("renameat", AT_FDCWD, name, AT_FDCWD, "moved") < 0
        assert confined("renameat2", AT_FDCWD, "free", AT_FDCWD, name, RENAME_EXCHANGE) < 0
    assert confined.open("free/settings", os.O_WRONLY) == -errno.EACCES
    assert snapshot(box.work) == before
    confined.ok("unlinkat", AT_FDCWD, "free", 0)


@each_plan(among=WRITING_PLANS)
def test_a_folder_that_is_moved_under_a_rule_is_judged_where_it_is(box, plan):
    box.mkdir(plan.vault)
    confined = plan.caller(box)
    name = WAYS_TO_A_FOLDER["descriptor"](confined, box.mkdir("moving"), "first")
    confined.ok("mkdirat", *name, 0o755)
    moved = box.path("moving").rename(box.path(plan.vault) / "moved")
    assert confined("mkdirat", name.folder, "second", 0o755) == -errno.EACCES
    assert os.listdir(moved) == ["first"]


def descend(caller, depth):
    for _ in range(depth):
        caller("mkdirat", AT_FDCWD, "d" * 200, 0o755)
        caller.ok("chdir", "d" * 200)


def test_rules_hold_deeper_than_a_path_can_be_spelled(box):
    bare = Caller(box)
    confined = Caller(box, filesystem(W, denyWrite=["**/.env"], denyRead=["**/key"]))
    for caller in (bare, confined):
        descend(caller, 30)
    for name in (".env", "key"):
        bare.ok("openat", AT_FDCWD, name, os.O_CREAT | os.O_RDWR, 0o644)
    assert confined.open(".env", os.O_WRONLY) < 0
    assert confined.open("key", os.O_RDONLY) < 0
    assert confined.open("other", os.O_CREAT | os.O_RDWR) >= 0


def test_a_name_like_a_removed_file_gains_nothing_behind_a_shut_folder(make_box):
    box = make_box(user=ORDINARY)
    box.write("folder/a (deleted)", "secret")
    for policy, content in ((None, b"secret"), (filesystem(W, denyRead=["**/a *"]), None)):
        caller = Caller(box, policy)
        fd = pin(caller, "folder/a (deleted)")
        caller.ok("fchmodat", AT_FDCWD, "folder", 0)
        assert caller.read(caller.open(f"/proc/self/fd/{fd}", os.O_RDONLY)) == content
        caller.ok("fchmodat", AT_FDCWD, "folder", 0o755)


@pytest.mark.parametrize("how", ["link", "rename", "exchange with"])
def test_no_new_name_turns_an_always_rule_into_one_that_can_be_asked_about(box, how):
    for name in ("always/key", "asked/key"):
        box.write(name, "secret")
    confined = Caller(box, filesystem(W, denyReadAlways=["always"], denyRead=["asked"]))
    assert NEW_NAMES[how](confined, box.path("always/key"), box.path("asked/new")) == -errno.EACCES
    assert NEW_NAMES[how](confined, box.path("asked/key"), box.path("asked/other")) == 0


@pytest.mark.parametrize("how", ["link", "rename", "exchange with"])
@pytest.mark.parametrize("name, keys", [("closed", {"allowUnixSockets": ["open"]}),
                                        ("docker.sock", {"allowAllUnixSockets": True})])
def test_no_new_name_opens_a_socket(box, how, name, keys):
    box.mkdir("open")
    with Listener(box.path(name), socket.SOCK_STREAM):
        confined = Caller(box, network(W, **keys))
        assert NEW_NAMES[how](confined, box.path(name), box.path("open/a")) == -errno.EACCES
        assert NEW_NAMES[how](Caller(box), box.path(name), box.path("open/b")) == 0
        assert box.path("open/b").is_socket() and not box.path("open/a").is_socket()
