"""The scratch tree, the policies and the sandboxes that the benchmark compares."""

import contextlib
import ctypes
import json
import os
import platform
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

FOLDERS, FILES_EACH = 1000, 10
SECRET = "ghp_" + "s3cret" * 6
CLONE_NEWNS = 0x20000
PEERS = ["@landstrip/landstrip-linux-x64@0.19.2", "@anthropic-ai/sandbox-runtime@0.0.78"]
POLICIES = {
    "P": {
        "allowWrite": [".", "/dev/null"],
        "denyWrite": ["**/.env", "**/*.pem"],
        "denyRead": ["~/.ssh"],
        "allowRead": ["~/.ssh/config"],
    },
    "W": {"allowWrite": [".", "/dev/null"], "denyWrite": [], "denyRead": []},
}


def row(label: str, cells: Iterable[str]) -> None:
    print("|", " | ".join([label, *cells]), "|", flush=True)


def install_peers(build: Path) -> Path:
    folder = build / "bench-peers"
    modules = folder / "node_modules"
    if not modules.exists() and shutil.which("npm"):
        folder.mkdir(exist_ok=True)
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder,
                        *PEERS], check=False)
    return modules


def build_static(build: Path, source: Path) -> None:
    """The static program of the npm package, which is how the Rust landstrip ships too."""
    target = "linux-x64" if platform.machine() == "x86_64" else "linux-arm64"
    env = {**os.environ, "CROSS_BUILD": str(build / "bench-static/objects"), "MAKEFLAGS": "-j2"}
    subprocess.run([source / "integrations/cross-build", target, build / "bench-static"],
                   env=env, check=False)


@contextlib.contextmanager
def memory_folder() -> Iterator[Path]:
    """A folder on tmpfs, outside /dev if one can be had, because srt replaces /dev."""
    private = ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0
    parent = "/run" if private else os.environ.get("XDG_RUNTIME_DIR", "/dev/shm")
    with tempfile.TemporaryDirectory(dir=parent, prefix="landstrip-bench-") as root:
        if private:
            subprocess.run(["mount", "--make-rprivate", "/"], check=True)
            subprocess.run(["mount", "-t", "tmpfs", "bench", root], check=True)
        try:
            yield Path(root)
        finally:
            os.chdir("/")
            if private:
                subprocess.run(["umount", "--lazy", root], check=True)


class Ground:
    def __init__(self, root: Path, build: Path, modules: Path):
        self.root, self.build, self.modules = root, build, modules
        self.work, self.home = root / "work", root / "home"
        self.landstrip = str(build / "landstrip")
        for folder in (self.work, self.home / ".ssh", root / "tmp"):
            folder.mkdir(parents=True)
        (self.home / ".ssh/config").write_text("Host *\n")
        (self.home / ".ssh/id").write_text("key\n")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home),
                    "TMPDIR": str(root / "tmp"), "LC_ALL": "C"}
        for name, rules in POLICIES.items():
            network = {"allowedDomains": [], "deniedDomains": []}
            policy = self.write_policy(name, {"filesystem": rules})
            self.write_policy(f"srt-{name}", {"filesystem": rules, "network": network})
            self.time([self.landstrip, "policy", "compile", "-p", policy, "-o", f"{policy}.art"])

    def write_policy(self, name: str, policy: object) -> str:
        path = self.root / f"{name}.json"
        path.write_text(json.dumps(policy))
        return str(path)

    def plant_tree(self, folders: int = FOLDERS) -> None:
        for i in range(folders):
            folder = self.work / "tree" / f"d{i}"
            folder.mkdir(parents=True)
            for j in range(FILES_EACH):
                (folder / f"f{j}.txt").write_text("hay\n" * 20 + ("needle\n" if j == 0 else ""))
        self.time(["tar", "cf", "tree.tar", "tree"])

    def runners(self, name: str) -> dict[str, list[str]]:
        """What goes before the command, for each sandbox that is installed."""
        policy, work = str(self.root / f"{name}.json"), str(self.work)
        rust = self.modules / "@landstrip/landstrip-linux-x64/bin/landstrip"
        srt = self.modules / ".bin/srt"
        found = {"bare": [], "ours": [self.landstrip, "run", "-p", policy, "--"]}
        if rust.exists():
            rust.chmod(0o755)
            found["rust"] = [str(rust), "run", "-p", policy, "--"]
        if shutil.which("bwrap"):
            ssh = self.home / ".ssh"
            hide = ["--tmpfs", str(ssh), "--ro-bind", f"{ssh}/config", f"{ssh}/config"]
            found["bwrap"] = [
                "bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
                "--bind", work, work, "--bind", self.env["TMPDIR"], self.env["TMPDIR"],
                *(hide if name == "P" else []), "--unshare-net", "--unshare-pid", "--"]
        if srt.exists() and all(map(shutil.which, ("bwrap", "socat", "rg"))):
            found["srt"] = [str(srt), "--settings", str(self.root / f"srt-{name}.json"), "--"]
        return found

    def time(self, argv: list[str], fd3: int | None = None) -> tuple[float, str]:
        """Runs a command in the work folder; gives its seconds and its output."""
        program = shutil.which(argv[0])
        assert program, f"{argv[0]} is not installed"
        os.chdir(self.work)
        with open(self.root / "out", "w+") as out, open(self.root / "err", "w+") as err:
            actions = [(os.POSIX_SPAWN_DUP2, out.fileno(), 1),
                       (os.POSIX_SPAWN_DUP2, err.fileno(), 2)]
            if fd3 is not None:
                actions.append((os.POSIX_SPAWN_DUP2, fd3, 3))
            start = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(program, argv, self.env, file_actions=actions), 0)
            seconds = time.perf_counter() - start
        if status:
            raise RuntimeError(f"status {status}: {(self.root / 'err').read_text()[-400:]}")
        return seconds, (self.root / "out").read_text()
