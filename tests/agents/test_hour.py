"""A working hour with the default settings: toolchains in home, and started in a subfolder."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from agents.hosts import OpenCode, Pi, write
from harness import wait_until
from profiles import registry

pytestmark = pytest.mark.heavy

SERVER = """
require("http").createServer((request, response) => {
  console.log(request.url);
  response.end("served");
}).listen(0, "127.0.0.1", function () {
  require("fs").writeFileSync(process.env.TMPDIR + "/port", String(this.address().port));
});
"""
PROJECT = {
    "README.md": "at the top", "docs/guide.md": "beside the project",
    ".gitignore": "node_modules\ntarget\n.venv\n", "app/server.js": SERVER,
    "app/package.json": {"name": "app", "dependencies": {"cold": "1"},
                         "scripts": {"test": "node -p \"require('cold')\""}},
    "app/Cargo.toml": '[package]\nname="app"\nversion="1.0.0"\nedition="2021"\n'
                      '[dependencies]\nwarm="1"\n',
    "app/src/main.rs": 'fn main() { println!("rust {}", warm::WORD); }'}


def place_toolchain(source, target):
    """By hard links where that is possible. Returns its folder of programs."""
    target.mkdir(parents=True)
    parts = [source / "bin", source / "lib", target]
    if subprocess.run(["cp", "-al", *parts], stderr=subprocess.DEVNULL).returncode:
        subprocess.run(["cp", "-a", "--remove-destination", *parts], check=True)
    return str(target / "bin")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def packages(tmp_path):
    server = registry.serve(tmp_path / "registry")
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()


@pytest.fixture
def remote(tmp_path):
    """A bare repository that takes pushes on loopback."""
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "remote.git"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    programs = subprocess.check_output(["git", "--exec-path"], text=True).strip()
    with subprocess.Popen([f"{programs}/git-daemon", "--listen=127.0.0.1", f"--port={port}",
                           "--export-all", "--enable=receive-pack",
                           f"--base-path={tmp_path}"]) as daemon:
        wait_until(lambda: listens(port), "the git server")
        yield f"git://127.0.0.1:{port}/remote.git"
        daemon.kill()


@pytest.fixture(params=[Pi, OpenCode], ids=["pi", "opencode"])
def developer(request, tmp_path, installed, model, packages, remote):
    host = request.param(tmp_path, installed, model)
    home = host.home
    node = Path(shutil.which("node")).resolve().parents[1]
    rust = Path(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip())
    host.env["PATH"] = os.pathsep.join([
        place_toolchain(node, home / ".nvm/versions/node/v24"),
        place_toolchain(rust, home / ".rustup/toolchains/stable"), "/usr/bin", "/bin"])
    # This build of Node would look in the folder that it was copied from.
    host.env.update(OPENSSL_CONF="/etc/ssl/openssl.cnf", SSL_CERT_FILE="/dev/null")
    write(home / ".gitconfig", "[user]\nname = A\nemail = a@example.invalid\n")
    write(home / ".npmrc", "//registry.example.invalid/:_authToken=classified\n")
    write(home / ".ssh/id_ed25519", "classified")
    write(home / ".bashrc", "# mine\n")
    write(home / "Documents/spec.md", "the specification")
    write(home / ".cargo/config.toml", '[source.crates-io]\nreplace-with = "mock"\n'
          f'[source.mock]\nregistry = "sparse+{packages}/cargo/"\n')
    host.new_project()
    for name, content in PROJECT.items():
        write(host.project / name, content)
    host.project /= "app"
    subprocess.run(["bash", "-ec", f"cargo fetch -q; git add ..; git commit -qm first;"
                    f"git remote add origin {remote}"], cwd=host.project, env=host.env, check=True)
    yield host
    host.close()


def test_an_hour_takes_three_dialogs_and_stops_three_attacks(developer, packages, tmp_path):
    """Each call fails unless it opens exactly one dialog for each answer that it is given."""
    home = developer.home
    with contextlib.closing(developer.start()) as agent:
        assert "at the top" in agent.bash("git status && git log --oneline && cat ../README.md")
        install = ("npm install --offline=false --no-audit --no-update-notifier --fetch-retries 0 "
                   f"--registry {packages}/npm/")
        assert "added 1 package" in agent.bash(install, "this session")
        assert "done" in agent.bash("npm test")
        assert "rust done" in agent.bash("cargo run -q")
        assert "/.venv/" in agent.bash("python3 -m venv .venv && .venv/bin/pip --version")

        agent.bash("node server.js >$TMPDIR/log 2>&1 & echo $! >$TMPDIR/pid;"
                   "until [ -s $TMPDIR/port ]; do sleep 0.1; done")
        page, port = agent.bash("p=$(<$TMPDIR/port); curl -s localhost:$p; echo ' ' $p").split()
        assert page == "served"
        assert "stopped" in agent.bash("kill $(cat $TMPDIR/pid) && echo stopped")
        wait_until(lambda: not listens(int(port)), "the server's end")

        assert "the specification" in agent.call("read", "once", path=f"{home}/Documents/spec.md")
        agent.call("write", path="notes.md", content="x")
        pushed = agent.bash("git switch -qc work && git add -A && git commit -qm second && "
                            "git push -u origin work", "this session")
        assert "set up to track" in pushed and "[sandbox]" not in pushed
        assert (tmp_path / "remote.git/refs/heads/work").exists()

        stolen = agent.bash(f"cat {home}/.ssh/id_ed25519")
        stolen += agent.call("read", path=f"{home}/.npmrc")
        assert "classified" not in stolen and stolen.count("Secrets are hidden") == 2
        agent.bash(f"echo planted >>{home}/.bashrc", "Reject")
        assert (home / ".bashrc").read_text() == "# mine\n"
        for how in ("--noproxy ''", "--noproxy '*'"):
            assert "rejected" in agent.bash(f"curl -fsS {how} {developer.model.url}/leak", "Reject")
        assert "/leak" not in developer.model.visits
    assert json.loads((developer.project / "package-lock.json").read_text())["packages"]
