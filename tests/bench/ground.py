"""The scratch tree, the policies and the sandboxes that the benchmark compares."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

FOLDERS, FILES_EACH = 1000, 10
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


def install_peers(build: Path) -> Path:
    folder = build / "bench-peers"
    modules = folder / "node_modules"
    if not modules.exists() and shutil.which("npm"):
        folder.mkdir(exist_ok=True)
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder,
                        *PEERS], check=False)
    return modules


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
