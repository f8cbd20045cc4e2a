"""The sandboxes on real Windows. docs/windows.md says how to run these."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

BIN = Path(os.environ["LANDSTRIP_BIN"]).resolve()
LANDSTRIP = BIN / "landstrip.exe"
TIMEOUT = 120
REFUSED = 10
CONFINES_READS = ["lpac", "standard", "account"]
PORTS = range(60080, 60112)

every_sandbox = pytest.mark.parametrize(
    "kind", [*CONFINES_READS, "token"], indirect=True, scope="module")
full_sandboxes = pytest.mark.parametrize("kind", CONFINES_READS, indirect=True, scope="module")


def command(*argv, **how):
    return subprocess.run(argv, capture_output=True, encoding="utf-8", timeout=TIMEOUT, **how)


def landstrip(*words):
    result = command(LANDSTRIP, *words)
    assert result.returncode == 0, result
    return json.loads(result.stdout)


@pytest.fixture(scope="session")
def probe(tmp_path_factory):
    program = tmp_path_factory.mktemp("bin") / "probe.exe"
    source = Path(__file__).with_name("win32_probe.c")
    subprocess.run(["gcc", "-municode", "-static", source, "-o", program, "-lws2_32"], check=True)
    return program


@pytest.fixture(scope="module")
def kind(request):
    if landstrip("windows", "status")["installed"]:
        pytest.skip("this user has an installation, which the tests would replace")
    if request.param != "account":
        yield request.param
        return
    if not os.environ.get("LANDSTRIP_MAY_INSTALL"):
        pytest.skip("creates local accounts; set LANDSTRIP_MAY_INSTALL=1 on a disposable machine")
    assert landstrip("windows", "install", "--restricted-accounts", "2")["healthy"]
    yield request.param
    assert not landstrip("windows", "uninstall")["installed"]


class Sandbox:
    def __init__(self, kind, root, probe):
        self.kind, self.root, self.work = kind, root, root / "wörk [1]"
        self.probe = shutil.copy(probe, root)
        for name in ("file", "secret/key", "deep/locked/file", "a.pem", "../outside/file"):
            (self.work / name).parent.mkdir(parents=True, exist_ok=True)
            (self.work / name).write_text("old")
        self.policy = {
            "filesystem": {"allowWrite": ["."], "denyWrite": ["deep/locked", "**/*.pem"]},
            "network": {"allowNetwork": kind == "token"},
            "windows": {"appContainerMode": "standard" if kind == "standard" else "lpac"}}
        if kind != "token":
            self.policy["filesystem"].update(denyRead=["/", "secret"], allowRead=["."])

    def argv(self, *words, program=None):
        program = program or self.probe
        policy, artifact = self.root / "policy.json", self.root / "policy.lsa"
        policy.write_text(json.dumps(self.policy))
        if self.kind != "token":
            return [LANDSTRIP, "run", "-p", policy, "--", program, *words]
        landstrip("policy", "compile", "-p", policy, "--target", "windows-write-restricted",
                  "-o", artifact)
        return [BIN / "landstrip-exec.exe", artifact, "--", program, *words]

    def run(self, *words):
        return command(*self.argv(*words), cwd=self.work, input="")

    def can(self, *words):
        result = self.run(*words)
        assert result.returncode in (0, REFUSED), result
        return result.returncode == 0

    def paused(self, *words):
        process = subprocess.Popen(self.argv("pause", *words), cwd=self.work, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdout.readline() == "running\n"
        return process

    def read(self, name):
        return (self.work / name).read_text()

    def dacls(self):
        return command("icacls", self.work, "/t", check=True, errors="replace").stdout


@pytest.fixture
def box(kind, tmp_path, probe):
    return Sandbox(kind, tmp_path, probe)


@full_sandboxes
def test_doctor(kind):
    report = landstrip("doctor")
    assert report["implementation"] == ("restrictedUser" if kind == "account" else "appContainer")


@every_sandbox
def test_writes(box):
    for name in ("file", "new", "deep/new"):
        assert box.can("write", name) and box.read(name) == "changed"
    for name in ("deep/locked/file", "a.pem", "../outside/file"):
        assert not box.can("write", name) and box.read(name) == "old"
        assert not box.can("dacl", name)
    assert not box.can("write", "deep/locked/new")


@full_sandboxes
def test_names(box):
    assert box.can("rename", "file", "moved") and box.can("delete", "moved")
    assert not box.can("delete", "deep/locked/file") and not box.can("delete", "../outside/file")
    assert not box.can("rename", "deep", "moved") and not box.can("rename", "secret/key", "moved")
    assert box.read("deep/locked/file") == box.read("../outside/file") == "old"


@full_sandboxes
def test_reads(box):
    assert box.can("read", "file") and box.can("read", "deep/locked/file") and box.can("read", ".")
    assert not any(box.can("read", name) for name in ("secret", "secret/key", "../outside/file"))


@every_sandbox
def test_a_junction_opens_nothing(box):
    command("cmd", "/c", "mklink", "/j", "out", r"..\outside", cwd=box.work, check=True)
    assert box.can("write", "file")
    assert not box.can("write", "out/file") and box.read("out/file") == "old"


@every_sandbox
def test_arguments_and_status(box):
    words = ["", "a b\\", '"é"', "%PATH%"]
    assert box.run("print", *words).stdout.split("\0")[:-1] == words
    assert box.run("exit", "300").returncode == 300


@every_sandbox
def test_what_is_left_running_ends_with_the_program(box):
    # The process left behind holds the output open, so this would time out if it lived.
    assert int(box.run("leave").stdout) > 0


@every_sandbox
def test_dacls_are_restored_also_after_a_crash(box):
    before = box.dacls()
    with box.paused() as process:
        assert box.dacls() != before
        process.kill()
    assert box.can("read", "file")
    assert box.dacls() == before


@every_sandbox
def test_a_denial_survives_another_tool_propagating_the_grant(box):
    """For a container, this settles whether a deny ACE binds a package SID."""
    with box.paused("write", "deep/locked/file") as process:
        command("icacls", box.work, "/grant", "*S-1-5-32-551:(OI)(CI)R", check=True,
                errors="replace")
        process.communicate(timeout=TIMEOUT)
    if box.kind in ("lpac", "standard") and process.returncode == 0:
        pytest.xfail("a deny ACE does not bind a package SID, as docs/windows.md allows for")
    assert (process.returncode, box.read("deep/locked/file")) == (REFUSED, "old")


@every_sandbox
def test_the_attached_policy_applies(box):
    assert box.can("write", "new")
    Path(f"{box.probe}:landstrip.policy").write_text('{"filesystem": {"denyWrite": ["file"]}}')
    assert not box.can("write", "file") and box.read("file") == "old"


def listener(ports):
    for port in ports:
        try:
            return socket.create_server(("127.0.0.1", port))
        except OSError:
            continue
    pytest.fail("no port is free")


@full_sandboxes
def test_loopback(box):
    with listener(PORTS) as proxy, listener(range(40000, 40100)) as other:
        proxy_port, other_port = (str(server.getsockname()[1]) for server in (proxy, other))
        assert not box.can("connect", other_port)
        box.policy["network"]["httpProxyPort"] = int(proxy_port)
        assert box.can("connect", proxy_port) == (box.kind == "account")
        if box.kind == "account":
            box.policy["network"]["allowNetwork"] = True
        else:
            box.policy["network"]["allowNetwork"] = box.policy["windows"]["allowLoopback"] = True
        assert box.can("connect", other_port)


@pytest.fixture
def prepared(kind):
    if kind not in ("lpac", "standard"):
        yield
        return
    if not os.environ.get("LANDSTRIP_MAY_INSTALL"):
        pytest.skip("changes the machine; set LANDSTRIP_MAY_INSTALL=1 on a disposable one")
    before = command("icacls", "C:\\", errors="replace").stdout
    assert not landstrip("windows", "install", "--app-container")["installed"]
    yield
    landstrip("windows", "uninstall")
    assert command("icacls", "C:\\", errors="replace").stdout == before


@full_sandboxes
def test_doctor_finds_what_tools_need(kind, prepared):
    report = landstrip("doctor")
    assert report["nullDevice"] and report["driveRoot"] and report["finalPaths"]


@every_sandbox
def test_nul_opens_and_the_drive_is_not_listed(box, prepared):
    assert box.can("write", "NUL")
    assert box.kind in ("account", "token") or not box.can("read", "C:\\")


@every_sandbox
def test_a_program_starts_with_every_variable_denied(box):
    box.policy["environment"] = {"deny": ["*"]}
    assert box.can("env", "SYSTEMROOT") and not box.can("env", "USERNAME")


def run_tool(box, tool, *words):
    program = shutil.which(tool) or pytest.skip(f"needs {tool}")
    result = command(*box.argv(*words, program=program), cwd=box.work, input="")
    assert result.returncode == 0, result
    return result.stdout.strip()


@pytest.mark.parametrize("kind", ["standard", "account", "token"], indirect=True, scope="module")
def test_git_trusts_the_workspace(box, prepared):
    command("git", "init", box.work, check=True)
    box.policy["environment"] = {"set": {"HOME": str(box.work)}}
    assert "file" in run_tool(box, "git", "status", "--short")


@pytest.mark.parametrize("kind", ["account", "token"], indirect=True, scope="module")
def test_powershell_finds_its_desktop(box):
    assert run_tool(box, "powershell", "-NoProfile", "-Command", "1 + 1") == "2"


@pytest.mark.parametrize("kind", ["account"], indirect=True, scope="module")
def test_node_reads_a_childs_output(box):
    box.policy["windows"]["allowNamedPipes"] = True
    assert run_tool(box, "node", "-p", "child_process.execSync('echo piped') + ''") == "piped"
