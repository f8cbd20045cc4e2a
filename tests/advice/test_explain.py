import json
import random
import socket

import pytest
from advice import generated
from advice.terminal import on_terminal
from harness import P, W, filesystem, network


def explain(box, policy, operation, what):
    source = policy if isinstance(policy, list) else ["-p", box.write("$ROOT/p.json", policy)]
    result = box.cli("policy", "explain", *source, operation, box.expand(what))
    assert result.status == (0 if result.json["allowed"] else 1), result
    assert result.stdout.count("\n") == 1
    return result.json


def edited(policy, answer):
    policy = json.loads(json.dumps(policy))
    assert answer["fix"]["edits"], answer
    for edit in answer["fix"]["edits"]:
        section, key = edit["key"].split(".")
        values = policy.setdefault(section, {})
        if edit["action"] == "set":
            values[key] = edit["value"]
        elif edit["action"] == "add":
            values.setdefault(key, []).append(edit["value"])
        else:
            values[key] = [entry for entry in values[key] if entry != edit["value"]]
    return policy


def assert_fix_turns(box, policy, operation, what, answer):
    after = explain(box, edited(policy, answer), operation, what)
    assert after["allowed"] != answer["allowed"], (policy, answer)


def test_a_denial_names_its_rule_what_it_beat_and_the_fix(box):
    answer = explain(box, P, "write", "certs/a.pem")
    line = box.read("$ROOT/p.json").split("\n").index('   "**/*.pem"') + 1
    assert answer["path"] == str(box.work / "certs/a.pem")
    assert (answer["allowed"], answer["reason"], answer["final"]) == (False, "deny_match", False)
    assert answer["rule"] == {"key": "denyWrite", "entry": "**/*.pem", "origin": f"p.json:{line}"}
    assert [(rule["key"], rule["entry"]) for rule in answer["beaten"]] == [("allowWrite", ".")]
    assert "supervisor" in answer["layer"]
    assert answer["fix"]["edits"] == [
        {"action": "add", "key": "filesystem.denyWriteExcept", "value": "./certs/a.pem"}]


LOCAL = network(allowLocalBinding=True)
DOMAINS = network(allowedDomains=["*.example.com"], deniedDomains=["bad.example.com"])


@pytest.mark.parametrize("policy, operation, what, reason, key", [
    (P, "write", "f", "allow_match", "allowWrite"),
    (P, "write", "$OUT/f", "allow_miss", None),
    (P, "write", "$OUT/a*b/$HOME/{x,y}", "allow_miss", None),
    (P, "write", "$OUT/[id]/[", "allow_miss", None),
    (P, "write", "$ROOT/p.json", "deny_match", "denyWriteAlways"),
    (P, "read", "f", "default", None),
    (P, "read", "~/.ssh/id", "deny_match", "denyRead"),
    (P, "read", "~/.ssh/config", "allow_match", "allowRead"),
    (filesystem(denyWrite=["a", "a/b"]), "write", "a/b/c", "deny_match", "denyWrite"),
    (filesystem(denyReadAlways=["a"]), "read", "a/b", "deny_match", "denyReadAlways"),
    (filesystem(denyRead=["/proc/self/maps"]), "read", "/proc/self/maps", "deny_match", "denyRead"),
    (W, "write", "/dev/ptmx", "allow_match", "allowWrite"),
    (W, "write", "/dev/shm/not-yet-made", "allow_match", "allowWrite"),
    ({}, "write", "/dev/ptmx", "allow_miss", None),
    ({}, "write", "/dev/null", "allow_match", "allowDevice"),
    ({}, "connect", "127.0.0.1:80", "allow_miss", None),
    ({}, "connect", "./s", "allow_miss", None),
    ({}, "connect", "@s", "allow_miss", None),
    (LOCAL, "connect", "[::1]:80", "allow_match", "allowLocalBinding"),
    (LOCAL, "bind", "localhost:0", "allow_match", "allowLocalBinding"),
    (LOCAL, "bind", "192.0.2.1:80", "allow_miss", None),
    (LOCAL, "bind", "0.0.0.0:80", "allow_match", "allowLocalBinding"),
    ({}, "bind", "[::]:80", "allow_miss", None),
    ({}, "bind", "@name", "allow_miss", None),
    (network(allowOwnSockets=True), "bind", "127.0.0.1:80", "allow_match", "allowOwnSockets"),
    (network(allowOwnSockets=True), "bind", "@name", "allow_match", "allowOwnSockets"),
    (network(W, allowOwnSockets=True), "bind", "./s", "allow_match", "allowOwnSockets"),
    (network(allowOwnSockets=True), "connect", "127.0.0.1:80", "allow_miss", None),
    (network(allowLocalPorts=[80]), "connect", "[::1]:80", "allow_match", "allowLocalPorts"),
    (network(LOCAL, allowNetwork=True), "bind", "127.0.0.1:80", "allow_match", "allowNetwork"),
    (network(httpProxyPort=81), "connect", "127.0.0.1:81", "allow_match", "httpProxyPort"),
    (network(httpProxyPort=81), "connect", "192.0.2.1:81", "allow_miss", None),
    (network(allowUnixSockets=["d"]), "bind", "d/s", "allow_match", "allowUnixSockets"),
    (network(allowAllUnixSockets=True), "connect", "d/s", "allow_match", "allowAllUnixSockets"),
    (DOMAINS, "connect", "WWW.example.com.:443", "allow_match", "allowedDomains"),
    (DOMAINS, "connect", "bad.example.com:443", "deny_match", "deniedDomains"),
    (DOMAINS, "connect", "example.org:443", "allow_miss", None),
])
def test_each_answer_comes_with_an_edit_that_turns_it(box, policy, operation, what, reason, key):
    answer = explain(box, policy, operation, what)
    assert (answer["reason"], (answer["rule"] or {}).get("key")) == (reason, key)
    assert_fix_turns(box, policy, operation, what, answer)


def test_a_path_is_judged_where_it_really_is(box):
    (box.work / "link").symlink_to(box.out)
    answer = explain(box, W, "write", "link/f")
    assert (answer["allowed"], answer["path"]) == (False, str(box.out / "f"))


def test_a_switch_is_traced_to_the_file_that_set_it(box):
    files = ["-p", box.write("one.json", LOCAL), "-p", box.write("two.json", W)]
    assert explain(box, files, "bind", "127.0.0.1:80")["rule"]["origin"] == "one.json"
    flagged = explain(box, [*files, "--allow-network"], "bind", "0.0.0.0:80")
    assert flagged["rule"]["origin"] == "--allow-network"


def test_built_in_answers_offer_no_edit(box):
    box.mkdir(".git")
    for policy, operation, what, allowed in [
        (["--mode", "workspace-write"], "write", ".git/hooks/x", False),
        (["--mode", "danger-full-access"], "write", "$OUT/f", True),
        ([], "write", "/dev/stdout", True),
        ([], "read", "/proc/1/environ", False),
        (network(allowNetwork=True), "connect", "d/docker.sock", False),
        ([], "connect", "127.0.0.1:2375", False),
    ]:
        answer = explain(box, policy, operation, what)
        assert (answer["allowed"], answer["fix"]["edits"]) == (allowed, [])
        assert answer["fix"]["summary"]


def test_a_terminal_gets_words_with_controls_spelled_out(box):
    shown = on_terminal(box, "policy", "explain", "--allow-write", ".", "--deny-write", "d",
                        "write", "d/\x1b[2J")
    assert shown.startswith(f"denied: write {box.work}/d/\\x1b[2J\n")
    assert "denyWrite d (--deny-write)" in shown and "allowWrite . (--allow-write)" in shown
    assert 'remove "d" from filesystem.denyWrite' in shown


@pytest.mark.parametrize("words", [
    ["write"], ["delete", "f"], ["read", ""], ["connect", "host:99999"], ["bind", "example.com:80"],
    ["connect", "https://example.com/"]])
def test_a_bad_question_is_a_usage_error(box, words):
    result = box.cli("policy", "explain", *words)
    assert (result.status, result.stdout, result.trap["code"]) == (2, "", "USAGE_ERROR")


@pytest.mark.parametrize("host", ["*.example.com:443", "a b:443", "127.1:80"])
def test_a_host_that_the_proxy_could_not_read_is_a_usage_error(box, host):
    assert box.cli("policy", "explain", "connect", host).trap["code"] == "USAGE_ERROR"


TRY_FILES = """
import os, sys
for word in sys.argv[1:]:
    operation, path = word.split(":", 1)
    try:
        if os.path.isdir(path):
            os.listdir(path) if operation == "read" else os.utime(path)
        else:
            open(path, "rb" if operation == "read" else "ab").close()
        print("allowed")
    except PermissionError:
        print("denied")
"""


@pytest.mark.parametrize("seed", range(16))
def test_explain_agrees_with_run_on_generated_cases(box, seed):
    rng = random.Random(seed)
    policy = {"filesystem": generated.rules_of(rng)}
    cases = []
    for number, names in enumerate(rng.sample(generated.paths(3)[43:], 12)):
        path = box.write("/".join(names))
        if number % 4 == 1:
            path = path.parent
        elif number % 4 == 2:
            (box.out / str(number)).symlink_to(path)
            path = box.out / str(number)
        cases += [("read", str(path)), ("write", str(path))]
    cases += [("write", str(box.mkdir(name) / "new.k")) for name in ("a", "b/a")]

    answers = [explain(box, policy, *case) for case in cases]
    ran = box.python(policy, TRY_FILES, *map(":".join, cases)).ok().stdout.split()
    said = ["allowed" if answer["allowed"] else "denied" for answer in answers]
    assert dict(zip(cases, said)) == dict(zip(cases, ran)), policy
    for case, answer in rng.sample(list(zip(cases, answers)), 4):
        assert_fix_turns(box, policy, *case, answer)


TRY_SOCKET = """
import socket, sys
operation, what = sys.argv[1:]
host, _, port = what.partition(":")
try:
    with socket.socket(socket.AF_INET if port else socket.AF_UNIX) as end:
        getattr(end, operation)((host, int(port)) if port else what)
except PermissionError:
    sys.exit(1)
"""


@pytest.mark.parametrize("keys", [
    {}, {"allowLocalBinding": True}, {"allowNetwork": True}, {"httpProxyPort": None},
    {"allowAllUnixSockets": True}, {"allowUnixSockets": ["$OUT"]}], ids=lambda keys: "".join(keys))
def test_explain_agrees_with_run_on_sockets(box, keys):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(box.out / "s"))
        unix.listen()
        port = tcp.getsockname()[1]
        policy = network(W, **{key: value or port for key, value in keys.items()})
        for case in [("connect", f"127.0.0.1:{port}"), ("bind", "127.0.0.1:0"),
                     ("connect", f"{box.out}/s"), ("bind", f"{box.out}/t"), ("bind", "./t")]:
            allowed = explain(box, policy, *case)["allowed"]
            result = box.python(policy, TRY_SOCKET, *case)
            assert "Traceback" not in result.stderr and allowed == (result.status == 0), case


HOME_HIDDEN = filesystem(denyRead=["~"], hideContent=["~/.ssh"], allowWrite=["."],
                         denyWrite=["**/.env", "fixed"], denyWriteAlways=["~/never"])


@pytest.mark.parametrize("operation, what, folder, throwaway", [
    ("read", "~/notes/a[1].md", "notes", False), ("read", "~/repo/src/deep/a.c", "repo", False),
    ("write", "~/repo/src/a.c", "repo/src", False), ("read", "~/a.md", None, False),
    ("read", "~/.config/a", None, False), ("read", "~/.ssh/old/key", None, False),
    ("write", "sub/.env", None, False), ("write", "~/notes/sedAb3dEf", "notes", True),
    ("write", "~/notes/report-2024.md", "notes", False), ("write", "/tmp/tmp.Xk3aB9", None, True)])
def test_a_denied_path_comes_with_what_a_dialog_may_offer(box, operation, what, folder, throwaway):
    box.write("$ROOT/home/repo/.git/HEAD", "")
    box.write("$ROOT/home/notes/report-2024.md", "")
    answer = explain(box, HOME_HIDDEN, operation, what)
    offer = answer["offer"]
    # The scratch folder's own name is made up, and sometimes looks it.
    scratch = explain(box, HOME_HIDDEN, "write", "~/plain")["offer"]["exact"]["throwaway"]
    throwaway = throwaway or scratch
    assert (offer["exact"]["covers"], offer["exact"]["throwaway"]) == (answer["path"], throwaway)
    assert offer.get("folder", {}).get("covers") == (folder and box.expand(f"$ROOT/home/{folder}"))
    for grant in offer.values():
        assert explain(box, edited(HOME_HIDDEN, {"fix": grant}), operation, what)["allowed"]


@pytest.mark.parametrize("path, throwaway", [
    ("/srv/notes/a.md", False), ("/srv/notes/sedAb3dEf", True), ("/tmp/notes/a.md", False),
    ("/tmp/tmp.Xk3aB9/a.md", True)])
def test_an_offer_for_a_made_up_name_is_not_to_be_saved(box, path, throwaway):
    assert explain(box, W, "write", path)["offer"]["exact"]["throwaway"] == throwaway


@pytest.mark.parametrize("operation, what", [
    ("write", "~/never"), ("write", "fixed"), ("write", "allowed"), ("bind", "127.0.0.1:80"),
    ("connect", "@abstract"), ("read", "~/\ufffd")])
def test_nothing_is_offered_where_no_added_entry_would_do(box, operation, what):
    assert explain(box, HOME_HIDDEN, operation, what)["offer"] == {}


@pytest.mark.parametrize("what, exact, throwaway", [
    ("example.com:443", "example.com:443", False), ("127.0.0.1:5432", 5432, False),
    ("127.0.0.1:41234", 41234, True), ("192.0.2.1:443", None, False)])
def test_a_connection_is_offered_for_its_one_port(box, what, exact, throwaway):
    offer = explain(box, W, "connect", what)["offer"]
    assert offer["proxied"] == {"covers": what, "throwaway": throwaway, "edits": [
        {"action": "add", "key": "network.allowedDomains", "value": what}]}
    assert (offer["exact"]["edits"][0]["value"] if "exact" in offer else None) == exact
