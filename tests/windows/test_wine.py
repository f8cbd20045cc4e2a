"""The Windows programs under Wine, which has no sandbox to offer: so they must refuse to run."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from artifact.layout import alter
from harness import SOURCE, TIMEOUT, Result, need
from proxy.peers import Loopback, Proxy, Server, echoes
from windows.machine import CONTAINER, TARGETS, WRITES, policy_for

pytestmark = pytest.mark.heavy

BUILD = Path(os.environ.get("LANDSTRIP_WINDOWS_BUILD", SOURCE / "build-win32-x64"))
UNCONFINED = ("run", "--mode", "danger-full-access")
WORK = "C:/it's wörk [1]"


class Wine:
    def __init__(self, prefix):
        self.drive = prefix / "drive_c"
        self.work = self.drive / WORK[3:]
        self.env = {"PATH": os.environ["PATH"], "HOME": str(prefix), "WINEPREFIX": str(prefix),
                    "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml=;winedbg.exe=d",
                    "LC_ALL": "C.UTF-8"}

    def tool(self, *argv):
        """For Wine's own programs, whose children would hold a pipe open."""
        subprocess.run(argv, env=self.env, check=True, timeout=5 * TIMEOUT, cwd="/",
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)

    def run(self, program, *words, input=b"", env=None):
        done = subprocess.run(["wine", self.drive / "bin" / program, *words], cwd=self.work,
                              env={**self.env, **(env or {})}, input=input, capture_output=True,
                              timeout=TIMEOUT)
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    def landstrip(self, *words, **how):
        return self.run("landstrip.exe", *words, **how)

    def policy(self, policy):
        (self.work / "pölicy.json").write_text(json.dumps(policy))
        return "-p", "pölicy.json"

    def leftovers(self):
        return [*self.drive.glob("users/*/AppData/Local/landstrip/*.journal"),
                *self.drive.glob("users/**/Temp/landstrip*")]


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    need("wine")
    prefix = tmp_path_factory.mktemp("wine")
    wine = Wine(prefix)
    wine.tool("wineserver", "--persistent")
    try:
        wine.tool("wineboot", "--init")
        (wine.drive / "bin").mkdir()
        for name in ("landstrip", "landstrip-exec", "tests/windows/probe",
                     "tests/windows/win32-calls"):
            shutil.copy(BUILD / f"{name}.exe", wine.drive / "bin")
        yield wine
    finally:
        # The server of this prefix alone.
        wine.tool("wineserver", "--kill")
        wine.tool("wineserver", "--wait")
        shutil.rmtree(prefix)


@pytest.fixture
def wine(booted):
    shutil.rmtree(booted.work, ignore_errors=True)
    booted.work.mkdir()
    return booted


@pytest.mark.parametrize("case", ["journal", "walking", "dacl", "sealing", "job", "descriptor"])
def test_the_real_calls(wine, case):
    wine.run("win32-calls.exe", case, r"C:\bin\probe.exe").ok()


@pytest.mark.parametrize("target", TARGETS)
def test_validate(wine, target):
    words = "policy", "validate", "--target", target
    result = wine.landstrip(*words, *wine.policy(policy_for(target))).ok()
    assert result.json["valid"] and "\r" not in result.stdout
    refused = wine.landstrip(*words)
    assert (refused.status, refused.json["valid"]) == (1, False)


def test_resolve_looks_at_the_disk(wine):
    (wine.work / "sub").mkdir()
    (wine.work / "sub/Ké.PEM").touch()
    (wine.drive / "tools").mkdir(exist_ok=True)
    policy = policy_for(CONTAINER, {"denyWrite": ["**\\*.pem"], "allowRead": ["\\tools", "none"]})
    resolved = wine.landstrip("policy", "resolve", *wine.policy(policy)).ok().json
    plan = resolved["compiled"]
    assert (resolved["target"], resolved["writeRoots"]) == ("windows", [WORK])
    assert [entry["path"].replace("\\", "/") for entry in plan["entries"]] == [
        "C:/", WORK, f"{WORK}/pölicy.json", f"{WORK}/sub/Ké.PEM", "C:/tools"]
    assert [item["rule"]["entry"] for item in plan["unenforced"]] == ["**\\*.pem"]


def test_the_git_protections_reach_a_folder_with_accents(wine):
    module = wine.work / ".git/modules/é"
    for git in (wine.work / ".git", module):
        for name in ("hooks", "objects", "refs"):
            (git / name).mkdir(parents=True)
        (git / "HEAD").write_text("ref: refs/heads/main\n")
    plan = wine.landstrip("policy", "resolve", "--mode", "workspace-only").ok().json["compiled"]
    denied = [entry["path"].replace("\\", "/") for entry in plan["entries"]
              if ";0xd0156;" in entry["aces"][0]]
    assert denied == [f"{WORK}/.git/hooks", f"{WORK}/.git/modules/é/hooks"]


@pytest.mark.parametrize("target", TARGETS)
def test_an_artifact_is_the_same_from_either_host(wine, box, target):
    words = "policy", "compile", *wine.policy(policy_for(target)), "--target", target, "-o"
    wine.landstrip(*words, "there").ok()
    box.cli(*words, "here", cwd=wine.work).ok()
    assert (wine.work / "there").read_bytes() == (wine.work / "here").read_bytes()


@pytest.mark.parametrize("target, policy, complaint", [
    (CONTAINER, policy_for(CONTAINER), "cannot create an AppContainer profile"),
    (WRITES, policy_for(WRITES), "did not read back"),
    (WRITES, {"network": {"allowNetwork": True}}, "does not have a restricted token"),
])
@pytest.mark.parametrize("loader", [
    ("landstrip.exe", "run", "--artifact"), ("landstrip-exec.exe",)])
def test_a_child_that_wine_has_not_confined_never_runs(wine, loader, target, policy, complaint):
    program = "--", r"C:\bin\probe", "write", "made"
    wine.landstrip("policy", "compile", *wine.policy(policy), "--target", target, "-o", "a").ok()
    result = wine.run(*loader, "a", *program)
    assert (result.status, result.trap["code"]) == (1, "SANDBOX_SETUP_FAILED")
    assert complaint in result.trap["message"] and "warning" not in result.stderr
    assert not (wine.work / "made").exists() and not wine.leftovers()
    wine.landstrip(*UNCONFINED, *program).ok()
    assert (wine.work / "made").exists()


def test_the_runner_checks_its_child_too(wine):
    words = {"account": "S-1-5-21-0-0-0-1000", "restrict": "S-1-5-21-1-2-3-4", "cwd": WORK,
             "application": r"C:\bin\probe.exe", "line": "probe write made", "protocol": "1"}
    request = "".join(f"{key}\0{value}\0" for key, value in words.items()).encode()
    for sent, complaint in ((request, "restricted token"), (request[:-1], "does not understand")):
        assert complaint in wine.landstrip("windows", "runner", input=sent).trap["message"]
    assert not (wine.work / "made").exists()


def test_doctor_says_that_nothing_is_confined(wine):
    result = wine.landstrip("doctor")
    assert (result.status, result.json["ok"]) == (1, False)
    assert (result.json["platform"], result.json["implementation"]) == ("windows", "appContainer")
    assert not wine.leftovers()


def test_no_installation_comes_of_calls_that_do_nothing(wine):
    assert wine.landstrip("windows", "install").trap["code"] == "SANDBOX_SETUP_FAILED"
    assert wine.landstrip("windows", "status").ok().json == {
        "active": "appContainer", "installed": False, "healthy": True}
    for words in ((), ("status", "now"), ("install", "--restricted-accounts", "0")):
        assert wine.landstrip("windows", *words).status == 2


def test_a_damaged_installation_is_not_fallen_back_from(wine):
    wine.landstrip("windows", "status").ok()
    state = next(wine.drive.glob("users/*/AppData/Local/landstrip")) / "installation"
    state.write_text("damaged")
    try:
        status = wine.landstrip("windows", "status")
        run = wine.landstrip("run", *wine.policy(policy_for(CONTAINER)), "--", r"C:\bin\probe")
    finally:
        state.unlink()
    assert (status.status, status.json["active"]) == (1, "restrictedUser")
    assert (run.trap["mechanism"], "not healthy" in run.trap["message"]) == ("restrictedUser", True)


def test_arguments_status_and_environment_arrive(wine):
    words = ["", "a b", 'say "hi"', "end\\", "a b\\", '\\"', "é\t😀", "%PATH%&|", "*", "a\nb"]
    probe = *UNCONFINED, "--", r"C:\bin\probe"
    assert wine.landstrip(*probe, "print", *words).ok().stdout.split("\0")[:-1] == words
    assert wine.landstrip(*probe, "exit", "42").status == 42
    assert wine.landstrip(*probe, "env", "NAME", env={"NAME": "é"}).stdout == "é\0"


def test_programs_are_found_by_pathext_and_not_in_the_starting_directory(wine):
    (wine.work / "tool").write_text("#!/bin/sh\n")
    (wine.work / "tool.cmd").write_text("@C:\\bin\\probe print %*\r\n")
    words = *UNCONFINED, "--", "tool", "a b", "x&echo>made"
    assert wine.landstrip(*words).trap["errno"] == "ENOENT"
    found = wine.landstrip(*words, env={"WINEPATH": WORK.replace("/", "\\")}).ok()
    assert found.stdout.split("\0")[:-1] == ["a b", "x&echo>made"]
    assert not (wine.work / "made").exists()


def test_the_attached_policy_is_read(wine):
    shutil.copy(wine.drive / "bin/probe.exe", wine.work)
    words = "policy", "resolve", *wine.policy(policy_for(CONTAINER)), "--tool", r".\probe"
    assert wine.landstrip(*words).ok().json["writeRoots"] == [WORK]
    # Wine keeps a stream as a file with the whole name.
    stream = wine.work / "probe.exe:landstrip.policy"
    stream.write_text('{"filesystem": {"allowWrite": ["C:/more"]}}')
    assert wine.landstrip(*words).ok().json["writeRoots"] == [WORK, "C:/more"]
    stream.unlink()
    stream.mkdir()
    assert wine.landstrip(*words).trap["code"] == "POLICY_IO_FAILED"


def test_the_cache_folder(wine):
    words = "policy", "compile", *wine.policy(policy_for(CONTAINER)), "--cache-dir", "deep\\cäche"
    entry = wine.work / wine.landstrip(*words).ok().json["path"].replace("\\", "/")
    good = entry.read_bytes()
    entry.write_bytes(b"damaged")
    wine.landstrip(*words).ok()
    assert [path.read_bytes() for path in entry.parent.iterdir()] == [good]
    entry.parent.chmod(0o777)
    assert "other users" in wine.landstrip(*words).trap["message"]
    assert wine.landstrip(*words[:4], "-o", "PÖLICY.json").status == 2


def test_the_loader_hands_over(wine):
    wine.landstrip("policy", "compile", *wine.policy(policy_for(CONTAINER)), "-o", "ö a").ok()
    alter(wine.work / "ö a", revision=0)
    result = wine.run("landstrip-exec.exe", "ö a", "--debug", "--", r"C:\bin\probe")
    assert "compiling the policy that it holds" in result.stderr
    assert "AppContainer profile" in result.trap["message"]


def test_the_proxy_serves_and_refuses(wine):
    argv = ["wine", wine.drive / "bin/landstrip.exe", "proxy", "--allow-domain"]
    with contextlib.closing(Server(Loopback())) as server, subprocess.Popen(
            [*argv, server.target], cwd=wine.work, env=wine.env, bufsize=0, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        proxy = Proxy(process, Loopback())
        assert echoes(proxy.tunnel(server.target))
        assert echoes(proxy.socks("127.0.0.1", server.port)[1])
        client = proxy.ask("127.0.0.1:1")
        proxy.answer(proxy.lines.next(), "deny")
        assert b" 403 " in client.recv(100)
        proxy.close()
    assert process.returncode == 0


def test_a_launch_starts_its_proxy_first(wine):
    words = "run", "--proxy", *wine.policy(policy_for(CONTAINER)), "--", r"C:\bin\probe.exe"
    assert "all_proxy names no proxy" in wine.landstrip(*words, env={"all_proxy": "ftp://x"}).stderr
    assert "cannot create an AppContainer profile" in wine.landstrip(*words).stderr


def test_doctors_child_finds_every_ability_when_nothing_confines_it(wine):
    assert wine.landstrip("windows", "probe").status == 64 + 0b11111


def test_dev_gives_git_an_identity_and_names_the_remedy(wine):
    home = wine.drive / "someone"
    home.mkdir()
    (home / ".gitconfig").write_bytes(b"[user]\r\n\tname = Ada\r\n[credential]\r\nhelper = x\r\n")
    (wine.work / "dev.cmd").write_text(
        "@set USERPROFILE=C:\\someone\n@C:\\bin\\landstrip run --profile dev -- cmd /c exit\n")
    assert "landstrip windows install" in wine.landstrip(*UNCONFINED, "--", ".\\dev").stderr
    [copy] = home.glob(".landstrip/homes/*/.gitconfig")
    assert "Ada" in copy.read_text() and "helper" not in copy.read_text()
    assert (copy.parent / "AppData/Roaming/npm").is_dir() and not wine.leftovers()


def test_the_full_doctor_runs_each_command_and_sees_each_launch_refused(wine):
    result = wine.landstrip("doctor", "--full", "--json")
    release, *checks = result.json["checks"]
    assert result.status == 1 and "Windows" in release["details"][0]
    assert "ok" not in [check["outcome"] for check in checks]
    failures = [check["details"] for check in checks if check["outcome"] == "failed"]
    assert len(failures) >= 5 and all(lines[0].startswith("exit status 1") for lines in failures)
    assert "\\users\\" not in result.stdout.lower() and not wine.leftovers()
