"""Samba's access check judges the plan against the policy's own decision function.

Samba reads the ACLs and weighs their ACEs. Inheritance, and the second check that a container or a
restricted token adds, are modelled here.
"""

import collections
import functools
import json
import random

import pytest

from windows.machine import (
    ACCOUNT, ALLOW, BEST_EFFORT, CONTAINER, DENY, EVERYONE, HOME, INHERIT_ONLY, MODIFY, SYSTEM,
    TARGETS, TO_CHILDREN, USER, USERS, WORK, WRITES, folder, policy_for, private)

pytestmark = pytest.mark.heavy

SEEDS = 1000
NAMES = ("a", "b", "src", ".env", "k.pem", "it's [x]", "été (1)")
GLOBS = ("*", "**", "*.pem", "?", "[a-b]", "{a,src}", "**/.env", "**/*.pem")
READ_DATA, WRITE_DATA, DELETE, MAXIMUM = 0x1, 0x2, 0x10000, 0x2000000
GENERIC_READ, GENERIC_WRITE = 0x120089, 0x120116
ANY_READ, ANY_WRITE = 0x9, 0xD0156
DOMAIN = "S-1-5-21-1-2-3"

Token = collections.namedtuple("Token", "target sid account")


@functools.cache
def samba():
    from samba import ndr, security
    from samba.dcerpc import security as types
    return ndr, security, types


def listed(acl):
    return tuple((ace.type, ace.flags, ace.access_mask, str(ace.trustee)) for ace in acl.aces)


@functools.cache
def from_binary(text):
    ndr, _, types = samba()
    return listed(ndr.ndr_unpack(types.acl, bytes.fromhex(text)))


@functools.cache
def from_sddl(text):
    types = samba()[2]
    return listed(types.descriptor.from_sddl("D:" + text, types.dom_sid(DOMAIN)).dacl)


def inherited(aces):
    return tuple((kind, 0, mask, sid) for kind, flags, mask, sid in aces if flags & TO_CHILDREN)


def check(aces, owner, sids):
    _, security, types = samba()
    text = "".join(f"({'AD'[kind]};{'IO' if flags & INHERIT_ONLY else ''};{mask:#x};;;{sid})"
                   for kind, flags, mask, sid in aces)
    descriptor = types.descriptor.from_sddl(f"O:{owner}G:SYD:{text}", types.dom_sid(DOMAIN))
    token = types.token()
    token.num_sids = len(sids)
    token.sids = [types.dom_sid(sid) for sid in sids]
    return security.access_check(descriptor, token, MAXIMUM)


@functools.cache
def rights(token, aces):
    """At their worst: an account owns every file, and no denial binds a package."""
    user = token.account or USER
    first = check(aces, user, [user, EVERYONE, USERS])
    if token.target == CONTAINER:
        return first & check([ace for ace in aces if ace[0] != DENY], SYSTEM, [token.sid])
    return first & (check(aces, user, [token.sid, EVERYONE]) | ~ANY_WRITE)


def random_tree(rng, path, depth):
    for name in rng.sample(NAMES, rng.randint(2, 4)):
        is_folder = depth and rng.random() < 0.55
        yield f"{path}/{name}", folder() if is_folder else {}
        if is_folder:
            yield from random_tree(rng, f"{path}/{name}", depth - 1)


def random_entry(rng, tree):
    names = rng.choice([WORK, *tree])[len(WORK):].split("/")[1:]
    if rng.random() < 0.15:
        names.append(rng.choice(NAMES))
    if rng.random() < 0.35:
        names[rng.randint(0, len(names)):] = [rng.choice(GLOBS), *rng.choice([[], [], ["a"]])]
    if rng.random() < 0.2:
        names = [name.replace("a", "A").replace("src", "SRC") for name in names]
    start = rng.choice([".", ".", "~/work", WORK, WORK.lower()])
    return rng.choice("//\\").join([start, *names])


def random_policy(rng, target, tree):
    most = {"allowWrite": 3, "denyWrite": 3, "denyWriteExcept": 1, "denyWriteAlways": 1}
    if target != WRITES:
        most.update(allowRead=3, denyRead=2, denyReadAlways=1, hideContent=1)
    rules = {key: [random_entry(rng, tree) for _ in range(rng.randint(0, count))]
             for key, count in most.items()}
    policy = policy_for(target, {**rules, "privateTemp": False})
    for key in ("allowWrite", "allowRead"):
        if key in rules and rng.random() < 0.4:
            policy["filesystem"][key] = rules[key]
    return policy


def within(path, root):
    return (path + "/").lower().startswith(root.replace("\\", "/").rstrip("/").lower() + "/")


def printed_aces(plan, path):
    """What the plan, as `policy resolve` prints it, gives a path."""
    for entry in reversed(plan["entries"]):
        if entry["scope"] == "tree" and within(path, entry["path"]):
            aces = from_sddl("".join(entry["aces"]))
            return aces if within(entry["path"].replace("\\", "/"), path) else inherited(aces)
    return ()


def applied_aces(files, path):
    """What the loader put on a path, or what one made there would inherit."""
    if path in files:
        return from_binary(files[path])
    while path not in files:
        path = path.rpartition("/")[0]
    return inherited(from_binary(files[path]))


def compare(plan, path, exists, granted, verdict, needed, forbidden):
    """Names the outcome. Only a path made after launch may differ, and only as was reported."""
    allowed, rule = verdict
    if allowed and granted & needed == needed:
        return "allowed"
    if not allowed and not granted & forbidden:
        return "denied"
    if not exists and allowed and any(within(path, item["path"]) for item in plan["leftOut"]):
        return "left out"
    if not exists and not allowed and any(item["rule"] == rule for item in plan["unenforced"]):
        return "unenforced"
    return "wrong"


def launch(machine, target, seed, work_acl):
    rng = random.Random(f"{target} {seed}")
    tree = dict(random_tree(rng, WORK, 2))
    machine.reset(target, {WORK: folder(acl=work_acl), **tree})
    folders = [WORK, *(path for path, how in tree.items() if how)]
    later = [f"{rng.choice(folders)}/{'/'.join(rng.choices(NAMES, k=rng.randint(1, 2)))}"
             for _ in range(20)]
    later = [path for path in later if tree.get(path.rpartition("/")[0]) != {}]
    policy = random_policy(rng, target, tree)
    planned = machine.plan(target, policy, [HOME, WORK, *tree, *later])
    run = machine.run(target, policy, enforcement=BEST_EFFORT)
    assert planned["ok"] and run["ok"], (policy, planned.get("message"), run.get("message"))
    token = Token(target, run["child"]["sid"], run["child"].get("accountSid"))
    return policy, planned, run["during"]["files"], token


@pytest.mark.parametrize("target", TARGETS)
def test_the_plan_agrees_with_the_policy(machine, target):
    outcomes = collections.Counter()
    base = from_binary(private())
    for seed in range(SEEDS):
        policy, planned, files, token = launch(machine, target, seed, private())
        plan = planned["plan"]
        sample = Token(target, *[*plan["trustees"], None][:2])
        for path, (read, write) in planned["verdicts"].items():
            for granted in (rights(token, applied_aces(files, path)),
                            rights(sample, printed_aces(plan, path) + base)):
                facts = plan, path, path in files, granted
                found = (compare(*facts, read, GENERIC_READ, ANY_READ),
                         compare(*facts, write, GENERIC_WRITE, ANY_WRITE))
                assert "wrong" not in found, (seed, path, found, json.dumps(policy))
            outcomes.update(found)
    print(target, dict(outcomes))
    assert min(outcomes["allowed"], outcomes["denied"]) > 10 * SEEDS
    assert 0 < outcomes["unenforced"] < outcomes["denied"] / 4
    assert 0 < outcomes["left out"] < outcomes["allowed"] / 4


@pytest.mark.parametrize("target", TARGETS)
def test_no_folder_that_holds_a_denied_path_can_be_renamed(machine, target):
    names = [f"{WORK}/{name}" for name in ("a", "a/b", "a/b/c", "a/free")]
    machine.reset(target, dict.fromkeys(names, folder()))
    run = machine.run(target, policy_for(target, {"denyWrite": ["a/b/c"]}))
    token = Token(target, run["child"]["sid"], run["child"].get("accountSid"))
    files = run["during"]["files"]
    granted = [rights(token, applied_aces(files, path)) & (DELETE | WRITE_DATA | 0x40)
               for path in (WORK, *names, f"{WORK}/a/b/new")]
    assert granted == [WRITE_DATA] * 3 + [0] + [DELETE | WRITE_DATA] * 2


@pytest.mark.parametrize("target", [CONTAINER, ACCOUNT])
def test_nothing_unreadable_can_be_renamed_for_the_next_run_to_read(machine, target):
    machine.reset(target, {f"{WORK}/secret": folder(), f"{WORK}/secret/key": {}, f"{WORK}/f": {}})
    run = machine.run(target, policy_for(target, {"denyRead": ["secret"]}))
    token = Token(target, run["child"]["sid"], run["child"].get("accountSid"))
    granted = [rights(token, applied_aces(run["during"]["files"], f"{WORK}/{name}"))
               & (DELETE | WRITE_DATA) for name in ("secret", "secret/key", "secret/new", "f")]
    assert granted == [WRITE_DATA] * 2 + [DELETE | WRITE_DATA] * 2


def test_named_denials_bind_an_account_in_a_folder_that_every_user_can_change(machine):
    shared = private((ALLOW, TO_CHILDREN, MODIFY, USERS))
    checked = 0
    for seed in range(SEEDS // 3):
        policy, planned, files, token = launch(machine, ACCOUNT, seed, shared)
        for path, ((readable, rule), (writable, _)) in planned["verdicts"].items():
            if path not in files:
                continue
            granted = rights(token, applied_aces(files, path))
            assert bool(granted & WRITE_DATA) == writable, (seed, path, json.dumps(policy))
            if readable or (rule["entry"] != "/" and not set(rule["entry"]) & set("*?[{")):
                assert bool(granted & READ_DATA) == readable, (seed, path, json.dumps(policy))
                checked += not readable
    assert checked > SEEDS // 3
