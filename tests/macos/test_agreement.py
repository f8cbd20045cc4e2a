"""Profiles, read and run by Guile, against the decision function."""

import collections
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import W, filesystem, need, network
from macos.samples import TEMP, Sampler

pytestmark = pytest.mark.heavy

POLICIES = int(os.environ.get("LANDSTRIP_SAMPLES", 2000))
QUESTIONS = {
    "read": ("file-read-data", "FILE"), "write": ("file-write-data", "FILE"),
    "alter": ("file-write-mode", "FILE"), "link": ("file-link", "FILE"),
    "move": ("file-write-unlink", "DIRECTORY"), "create": ("file-write-create", "FILE"),
    "connect": ("network-outbound", "SOCKET"), "bind": ("network-bind", "SOCKET"),
    "make socket": ("file-write-create", "SOCKET"),
}


def quoted(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def scheme(report, questions):
    _, _, profile, *options, _ = report["arguments"]
    parameters = (f"({quoted(name)} . {quoted(value)})"
                  for name, value in (option.split("=", 1) for option in options[1::2]))
    asked = (f"({operation} {kind} {quoted(subject)})" for operation, kind, subject in questions)
    return f"({quoted(profile)} ({''.join(parameters)}) ({''.join(asked)}))"


@pytest.fixture
def judges(programs, tmp_path_factory):
    def output(*command, lines):
        env = {**os.environ, "LC_ALL": "C.UTF-8", "XDG_CACHE_HOME": tmp_path_factory.getbasetemp()}
        done = subprocess.run(command, input="\n".join(lines).encode(), env=env,
                              capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.splitlines()

    def judge(samples, questions_of, release="oldest"):
        """For each sample, the oracle's report and Guile's answers."""
        reports = list(map(json.loads, output(programs["tests/macos/seatbelt-oracle"],
                                              lines=map(json.dumps, samples))))
        assert [report for report in reports if "code" in report] == []
        answers = output(need("guile"), Path(__file__).with_name("evaluate.scm"), release,
                         lines=map(scheme, reports, map(questions_of, samples)))
        assert len(reports) == len(answers) == len(samples)
        return [(report, [bit == ord("1") for bit in bits])
                for report, bits in zip(reports, answers)]
    return judge


@pytest.fixture
def allowed(judges):
    def ask(policy, *questions, cwd="/w", **how):
        sample = {"policy": json.dumps(policy), "cwd": cwd, "home": "/h", "temp": TEMP, "paths": []}
        return judges([sample], lambda _: questions, **how)[0][1]
    return ask


def expectations(word, path):
    """What each answer must be. Where the profile may pin a folder, either answer will do."""
    renamable = "a" in word and "r" in word
    wanted = {"read": "r" in word, "write": "w" in word, "alter": "a" in word, "link": renamable,
              "connect": "c" in word, "bind": "b" in word, "create": "a" in word,
              "move": renamable and "D" not in word}
    pinnable = {"move", "create", "bind"} if "d" in word else set()
    return {name: value for name, value in wanted.items()
            if not (value and name in pinnable) and (path != "/" or name not in ("link", "move"))}


def with_own_sockets(word, path, sample):
    """Sockets in the private temp folder always work, which is no rule of the policy's."""
    if not sample.get("temp") or not (path + "/").startswith(sample["temp"] + "/"):
        return word
    return word + "c" + "b" * ("a" in word)


def excuse(gaps, name, path, answer):
    """The reported gap that covers a disagreement. Only the root's listing is ever too open."""
    if answer:
        return (path, name) == ("/", "read") and "root folder" in gaps and "root"
    if "printable ASCII" in gaps and not (path.isascii() and path.isprintable()):
        return "ascii"
    return "matches deeper" in gaps and name in ("read", "link", "move") and "nesting"


def test_seeded_policies_agree_apart_from_their_gaps(judges):
    samples = [Sampler(seed).sample(24) for seed in range(POLICIES)]
    results = judges(samples, lambda sample: [(*question, path) for path in sample["paths"]
                                              for question in QUESTIONS.values()])
    tally = collections.Counter()
    for sample, (report, answers) in zip(samples, results):
        bits, gaps = iter(answers), " ".join(report["gaps"])
        for path, word in zip(sample["paths"], report["verdicts"], strict=True):
            got = dict(zip(QUESTIONS, bits))
            got["bind"] &= got["make socket"]
            for name, wanted in expectations(with_own_sockets(word, path, sample), path).items():
                agrees = got[name] == wanted
                outcome = (name, wanted) if agrees else excuse(gaps, name, path, got[name])
                assert outcome, (name, path, word, sample, report["arguments"][2])
                tally[outcome] += 1
    print(f"{tally.total()} verdicts: {dict(tally)}")
    for name in QUESTIONS.keys() - {"make socket"}:
        assert min(tally[name, True], tally[name, False]) > POLICIES / 4, name
    assert tally["ascii"] + tally["nesting"] < tally.total() / 500


def test_no_path_becomes_syntax(allowed):
    names = ['x")) (allow default) (deny signal (literal "', "a\\", 'a\\"', "; x", "#|", "\x01\x7f"]
    policy = filesystem(allowWrite=["/o/" + name for name in names], denyRead=["**/" + names[0]])
    cwd = "/w/" + names[0][:30] + "\n"
    assert allowed(policy, *(("file-write-data", "FILE", "/o/" + name) for name in names),
                   ("file-write-data", "FILE", "/o/x"), ("mach-lookup", "NAME", "any"),
                   ("file-read-data", "FILE", f"{cwd}/{names[0]}"),
                   ("file-read-data", "FILE", f"{cwd}/x"),
                   cwd=cwd) == [True] * len(names) + [False, False, False, True]


def test_long_paths_are_joined_from_short_strings(allowed):
    folder = "/" + "/".join(['é"\\x' * 40] * 5)
    policy = filesystem(allowWrite=[folder], denyWrite=[folder + "/*.pem"])
    questions = [("file-write-data", "FILE", folder + name) for name in ("/a", "/a.PEM", "x")]
    assert allowed(policy, *questions) == [True, False, False]


def test_no_file_can_be_moved_to_a_shared_temp_folder(allowed):
    paths = ["/tmp/backup", "/private/tmp/backup", "/private/var/tmp/backup", f"{TEMP}/f"]
    assert allowed(filesystem(W, allowOwnTempFiles=True), *(
        ("file-write-create", "FILE", path) for path in paths)) == [False, False, False, True]


def test_what_leads_to_a_denied_path_keeps_its_name(allowed):
    policy = filesystem(W, denyWrite=[".git/hooks", "*/keys/*.pem"], denyRead=["a/secret"])
    moves = {"/w": False, "/w/.git": False, "/w/a": False, "/w/a/secret": False,
             "/w/x/keys": False, "/w/.git/objects": True, "/w/x/other": True}
    questions = [("file-write-unlink", "DIRECTORY", path) for path in moves]
    assert allowed(policy, *questions) == list(moves.values())
    assert allowed(policy, ("file-write-unlink", "FILE", "/w/x"), *(
        ("file-write-create", "DIRECTORY", path) for path in ("/w/.git", "/w/a"))) == [
            True, False, True]


@pytest.mark.parametrize("keys, opened", [
    ({}, ""),
    ({"httpProxyPort": 80, "socksProxyPort": 81}, "ab"),
    ({"allowLocalBinding": True}, "abcde"),
    ({"allowLocalPorts": [80]}, "ad"),
    ({"allowOwnSockets": True}, "abcde"),
    ({"allowAllUnixSockets": True}, "h"),
    ({"allowNetwork": True}, "abcdefghi"),
])
def test_network_switches(allowed, keys, opened):
    questions = [
        ("network-outbound", "tcp", "localhost:80"), ("network-outbound", "tcp", "localhost:81"),
        ("network-outbound", "tcp", "localhost:82"), ("network-outbound", "udp", "localhost:80"),
        ("network-bind", "tcp", "localhost:80"), ("network-outbound", "tcp", "other:80"),
        ("network-bind", "tcp", "other:80"), ("network-outbound", "SOCKET", "/o/socket"),
        ("mach-lookup", "NAME", "com.apple.trustd.agent"),
        ("network-outbound", "SOCKET", "/private/var/run/docker.sock")]
    answers = allowed(network(**keys), *questions)
    assert "".join(letter for letter, yes in zip("abcdefghij", answers) if yes) == opened


def test_the_ways_out_stay_closed_under_the_widest_policy(allowed):
    closed = [("mach-lookup", "com.apple.coreservices.launchservicesd"), ("lsopen", "any"),
              ("sysctl-read", "kern.procargs2"), ("signal", "others"), ("process-info*", "others"),
              ("file-write-xattr", "user.landstrip.policy"), ("file-ioctl", str(0x80017472)),
              ("file-read-data", "/dev/rdisk0"), ("system-fcntl", "80")]
    working = [("signal", "same-sandbox"), ("sysctl-read", "hw.ncpu"), ("process-exec", "/bin/sh"),
               ("file-ioctl", "/dev/ttys001"), ("file-write-data", "/dev/ptmx")]
    answers = allowed(network(filesystem(allowWrite=["/"]), allowNetwork=True),
                      *((operation, "NAME", subject) for operation, subject in closed + working),
                      release="newest")
    assert answers == [False] * len(closed) + [True] * len(working)


def test_a_name_that_the_oldest_release_lacks_is_unbound():
    def loads(rule):
        return subprocess.run(
            [need("guile"), "--no-auto-compile", Path(__file__).with_name("evaluate.scm")],
            input=f"({quoted(rule)} () ())".encode(), capture_output=True).returncode == 0

    assert loads("(deny file-ioctl (ioctl-command #x80017472))")
    assert not loads("(deny file-ioctl (ioctl-command TIOCSTI))")
    assert not loads("(deny system-fcntl)")


@pytest.mark.parametrize("policy, opened", [
    ({}, "a"),
    ({"enableWeakerNetworkIsolation": True}, "ab"),
    (network(allowMachLookup=["org.one"]), "ac"),
    (network(allowMachLookup=["org.one*"]), "acd"),
    (network(allowMachLookup=["com.apple.*"]), "ab"),
    (network(allowMachLookup=["*"]), "abcd"),
    (network(allowMachLookup=["com.apple.coreservices.launchservicesd", "com.*"]), "abe"),
    (network(allowMachLookup=['x")) (allow mach-lookup (global-name "org.one']), "a"),
])
def test_mach_services(allowed, policy, opened):
    names = ["com.apple.FSEvents", "com.apple.trustd.agent", "org.one", "org.one.more",
             "com.apple.coreservices.launchservicesd"]
    answers = allowed(policy, *(("mach-lookup", "NAME", name) for name in names))
    assert "".join(letter for letter, yes in zip("abcde", answers) if yes) == opened


def test_a_rule_that_is_split_keeps_every_path(allowed):
    paths = [f"/o/{'long' * 20}{number}" for number in range(500)]
    questions = [("file-write-data", "FILE", path) for path in [*paths, "/o/other"]]
    assert allowed(filesystem(allowWrite=paths), *questions) == [True] * 500 + [False]


def test_chromium_can_register_its_own_names_and_no_others(allowed):
    names = ["com.google.chrome.for.testing.MachPortRendezvousServer.596",
             "org.chromium.crashpad.child_port_handshake.596.1.ABC",
             "com.google.Chrome.apps.156F", "com.apple.pasteboard.1"]
    questions = [(act, "NAME", name) for act in ("mach-register", "mach-lookup") for name in names]
    assert allowed(network(allowOwnSockets=True), *questions) == [True, True, False, False] * 2
    assert not any(allowed(W, *questions))


@pytest.mark.parametrize("entries, opened", [
    ([], [False, False, True]), (["/dev"], [False, False, True]),
    (["/dev/ttys001"], [True, False, True]), (["/dev/ttys*"], [True, True, True])])
def test_another_terminal_is_read_only_if_an_entry_names_it(allowed, entries, opened):
    assert allowed(filesystem(W, allowRead=entries), *(
        ("file-read-data", "FILE", f"/dev/{name}") for name in ("ttys001", "ttys002", "tty")
    )) == opened
