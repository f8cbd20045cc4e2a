"""These tests need what .ci/steps/60-agents sets up: the tarballs, Pi and OpenCode."""

import contextlib
import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from agents.hosts import OpenCode, Pi
from agents.model import Model
from harness import BUILD, MACHINE


@pytest.fixture(scope="session")
def tarballs():
    folder = Path(os.environ.get("LANDSTRIP_PACKAGES", BUILD / "packages"))
    found = sorted(folder.glob("*.tgz"))
    assert found, f"{folder} has no tarballs; run make package"
    native = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"
    return [path for path in found if native in path.name or "64-" not in path.name]


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Installs tarballs in an empty folder, with no registry and an empty cache."""
    def into_new_folder(files):
        folder = tmp_path_factory.mktemp("installed")
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("npm"))}
        subprocess.run(["npm", "install", "--offline", "--prefix", folder, *files], env=env,
                       check=True)
        return folder
    return into_new_folder


@pytest.fixture(scope="session")
def installed(install, tarballs):
    return install(tarballs)


@pytest.fixture(scope="session")
def model():
    with Model() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def homes(tmp_path_factory, install, installed, tarballs, model, programs):
    made, env = {}, MACHINE.env(programs)
    if not MACHINE.is_real:
        installed = install(tarballs)
        shutil.copyfile(MACHINE.landstrip(programs),
                        next(installed.glob("node_modules/@landstrip/*/bin/landstrip")))

    def home_of(name):
        if name not in made:
            kind = {"pi": Pi, "opencode": OpenCode}[name]
            made[name] = kind(tmp_path_factory.mktemp(name), installed, model, env)
        return made[name]
    yield home_of
    for host in made.values():
        host.close()


@pytest.fixture(params=["pi", "opencode"])
def host(request, homes):
    """A host with a fresh project and no sandbox.json."""
    host = homes(request.param)
    host.new_project()
    return host


@pytest.fixture
def agent(host):
    with contextlib.closing(host.start()) as session:
        yield session
