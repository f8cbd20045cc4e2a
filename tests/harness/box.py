"""A scratch world for one test, and the ways to run landstrip in it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from .machine import MACHINE, Machine
from .support import TIMEOUT
from .users import CURRENT

WAYS = ("policy", "artifact", "loader")
# The system's Python: the one that runs the tests may live where other users cannot go.
PYTHON = "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else sys.executable
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin"
INHERITED = ("ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS", "GCOV_PREFIX")
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|\.[chy]:\d+:\d+: runtime error:")


def parse_traps(text):
    """The trap records in some output. One may follow a line that the program left unfinished."""
    return [json.loads(record) for record in re.findall(r'\{"kind":.*', text)]


@dataclass
class Result:
    status: int  # minus the signal's number, if one ended it
    stdout: str
    stderr: str

    @property
    def traps(self):
        return parse_traps(self.stderr)

    @property
    def trap(self):
        """The only record on stderr."""
        assert len(self.traps) == 1, self
        return self.traps[0]

    @property
    def json(self):
        return json.loads(self.stdout)

    def ok(self):
        """Asserts status 0, and returns self."""
        assert self.status == 0, self
        return self

    def __repr__(self):
        return f"status {self.status}\n--- stdout\n{self.stdout}\n--- stderr\n{self.stderr}"


class Box:
    """Sibling folders: `work` (the starting directory), `home`, `out` and `tmp`.

    Commands see them as $WORK, $HOME, $OUT and $TMPDIR. Whatever the test has made under `root`
    is given to the box's user before each launch. `probe` (tests/behaviour/probe) is on PATH.

    The methods that launch take `env` (added to self.env; None drops a name), `cwd`, and any
    argument of subprocess.Popen. Those that also wait take `input` and `timeout`. Those with a
    policy take `options`, the RUN options.
    """

    def __init__(self, programs, user=CURRENT, way="policy", abi=None, docker=False, backend=None):
        self.programs, self.user, self.way, self.backend = programs, user, way, backend
        self.abi = MACHINE.abi if abi is None else abi
        self.machine = Machine(self.abi, docker or MACHINE.docker)
        # Short, so that the paths of Unix sockets fit.
        self.root = Path(tempfile.mkdtemp(prefix="box", dir=programs.folder.parent))
        self.root.chmod(0o755)
        folders = [self.root / name for name in ("work", "home", "out", "tmp")]
        self.work, self.home, self.out, self.tmp = folders
        for folder in folders:
            folder.mkdir()
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.env.update(PATH=f"{SYSTEM_PATH}:{programs.folder}", LC_ALL="C", WORK=self.work,
                        HOME=self.home, OUT=self.out, TMPDIR=self.tmp)
        self.env.update(self.machine.env(programs))
        self._started = []

    @property
    def landstrip(self):
        return self.machine.landstrip(self.programs)

    def expand(self, text):
        """Spells out $WORK, $OUT and $ROOT. ($HOME stays: policies have ~ for it.)"""
        for name in ("work", "out", "root"):
            text = text.replace("$" + name.upper(), str(getattr(self, name)))
        return text

    def path(self, name):
        """Where "f", "~/f" or "$OUT/f" is."""
        name = self.expand(str(name))
        return self.home / name[2:] if name.startswith("~/") else self.work / name

    def mkdir(self, name):
        path = self.path(name)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name, content="", mode=0o644):
        """Makes a file and the folders above it. A dict is written as JSON, expanded."""
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = self.expand(json.dumps(content, indent=1, default=str))
        path.write_bytes(content if isinstance(content, bytes) else os.fsencode(content))
        path.chmod(mode)
        return path

    def read(self, name):
        return os.fsdecode(self.path(name).read_bytes())

    def need_own_sockets(self):
        if '"ownSockets":false' in self.cli("doctor").stdout.replace(" ", ""):
            pytest.skip("this kernel lacks the sock_diag modules")

    def launcher(self, policy, options=()):
        """The words up to and including "--" that confine a program in this box's way.

        `policy` is a dict, the path of a policy file, or a list of POLICY options.
        """
        if isinstance(policy, dict):
            policy = self.write(self.root / "policy.json", policy)
        source = list(policy) if isinstance(policy, (list, tuple)) else ["-p", policy]
        if self.backend:
            options = ["--backend", self.backend, *options]
        if self.way == "policy":
            return [self.landstrip, "run", *source, *options, "--"]
        artifact = self.root / "policy.artifact"
        self.cli("policy", "compile", *source, "-o", artifact).ok()
        return [*self.artifact_launcher(artifact), *options, "--"]

    def artifact_launcher(self, artifact):
        if self.way == "loader":
            return [self.programs.loader, artifact]
        return [self.landstrip, "run", "--artifact", artifact]

    def run(self, policy, *argv, options=(), **how):
        """Runs a program confined, and waits."""
        return self.bare(*self.launcher(policy, options), *argv, **how)

    def sh(self, policy, script, **how):
        return self.run(policy, "/bin/sh", "-c", script, **how)

    def python(self, policy, code, *arguments, **how):
        return self.run(policy, PYTHON, "-ISB", "-c", code, *arguments, **how)

    def start(self, policy, *argv, options=(), **how):
        """Starts a program confined; see finish()."""
        return self.spawn(*self.launcher(policy, options), *argv, **how)

    def cli(self, *arguments, **how):
        """Runs landstrip with just these arguments."""
        return self.bare(self.landstrip, *arguments, **how)

    def bare(self, *argv, input=None, timeout=TIMEOUT, **how):
        """Runs a command as it is, and waits."""
        if input is not None:
            how["stdin"] = subprocess.PIPE
        return self.finish(self.spawn(*argv, **how), input, timeout)

    def spawn(self, *argv, env=None, cwd=".", **how):
        """Starts a command in a session of its own, with binary pipes for its output."""
        self.hand_over()
        merged = {**self.env, **(env or {})}
        how = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               "start_new_session": True, **self.user.popen_arguments(), **how}
        process = subprocess.Popen(
            [_word(word) for word in argv], cwd=self.path(cwd),
            env={name: _word(value) for name, value in merged.items() if value is not None}, **how)
        self._started.append(process)
        return process

    def finish(self, process, input=None, timeout=TIMEOUT):
        """Waits for a process and for the end of its output."""
        data = os.fsencode(input) if isinstance(input, str) else input
        stdout, stderr = process.communicate(data, timeout)
        result = Result(process.returncode, os.fsdecode(stdout or b""), os.fsdecode(stderr or b""))
        # pytest shows this when a test fails; it cuts short what an assertion carries.
        print(f"$ {process.args!a:.1000}\nstatus {result.status}", *map(_ending, (stdout, stderr)),
              sep="\n")
        assert not SANITIZER_REPORT.search(result.stderr), result
        return result

    def hand_over(self):
        if self.user == CURRENT:
            return
        for parent, folders, files in os.walk(self.root):
            for path in [parent, *(os.path.join(parent, name) for name in folders + files)]:
                _give(path, self.user)

    def close(self):
        for process in self._started:
            _stop(process)
        shutil.rmtree(self.root, ignore_errors=True)
        if self.root.exists():
            subprocess.run(["chmod", "-R", "u+rwx", self.root], check=False)
            shutil.rmtree(self.root, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def _ending(output):
    return (output or b"")[-3000:].decode(errors="backslashreplace")


def _word(word):
    return word if isinstance(word, bytes) else str(word)


def _give(path, user):
    try:
        if os.lstat(path).st_uid == CURRENT.uid:
            os.lchown(path, user.uid, user.gid)
    except FileNotFoundError:
        pass  # a command that is still running removed it


def _stop(process):
    # Once a process is reaped its number may be someone else's, so only a live one is killed.
    if process.poll() is None:
        try:
            os.killpg(process.pid, signal.SIGKILL)
        except ProcessLookupError:
            process.kill()
        process.wait()
    for pipe in (process.stdin, process.stdout, process.stderr):
        if pipe:
            pipe.close()
