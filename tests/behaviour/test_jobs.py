"""Real tools at work under the manual's first policy."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import CURRENT, PYTHON, SOURCE, P, filesystem, need

GIT = "git -c user.name=n -c user.email=e"
MAKEFILE = "hello: hello.o\nhello.o: hello.c\n\t$(CC) -c -o $@ $<\n"
NODE_JOB = """
const fs = require("fs"), path = require("path");
const temp = fs.mkdtempSync(path.join(require("os").tmpdir(), "job"));
fs.writeFileSync(path.join(temp, "f"), "a");
fs.promises.cp(temp, "copy", { recursive: true }).then(async () => {
    console.log(require("child_process").execSync("cat copy/f").toString());
    await fs.promises.writeFile(".env", "").catch((error) => console.log(error.code));
});
"""
LONG = 900


def test_make_with_gcc(every_box):
    need("make"), need("cc")
    every_box.write("Makefile", MAKEFILE)
    every_box.write("hello.c", 'int puts(const char *); int main(void) { puts("hi"); }\n')
    result = every_box.sh(P, "make -s && ./hello").ok()
    assert (result.stdout, result.traps) == ("hi\n", [])


def test_python_multiprocessing(every_box):
    code = "import multiprocessing; print(multiprocessing.Pool(2).map(abs, [-1]))"
    result = every_box.python(P, code).ok()
    assert (result.stdout, result.traps) == ("[1]\n", [])


def test_node(every_box):
    node = need("node", every_box.env["PATH"])
    assert every_box.run(P, node, "-e", NODE_JOB).ok().stdout == "a\nEACCES\n"
    assert os.listdir(every_box.work) == ["copy"]


def test_a_commit_in_a_linked_worktree(every_box):
    box = every_box
    need("git")
    box.bare("sh", "-ec", f"""git init -q; {GIT} commit -q --allow-empty -m first
        git worktree add -q $WORK""", cwd="$OUT").ok()
    mode = ["--mode", "workspace-write"]
    box.sh(mode, f"echo a >f; git add . && {GIT} commit -qm m").ok()
    assert box.bare("git", "log", "--format=%s").stdout == "m\nfirst\n"
    assert box.sh(mode, "touch $OUT/.git/hooks/pre-commit").status != 0
    assert not (box.out / ".git/hooks/pre-commit").exists()


@pytest.mark.heavy
def test_a_virtual_environment_needs_an_exception(user_box):
    box, venv = user_box, [PYTHON, "-B", "-m", "venv"]
    result = box.run(P, *venv, "v", timeout=LONG)
    denied = [trap for trap in result.traps if trap.get("path", "").endswith("/cacert.pem")]
    assert result.status != 0 and denied[0]["rule"]["entry"] == "**/*.pem", result
    box.run(filesystem(P, denyWriteExcept=["**/cacert.pem"]), *venv, "w", timeout=LONG).ok()
    assert list(box.work.glob("w/**/cacert.pem"))


def rust_toolchain(box):
    """A folder with cargo and rustc that the box's user can reach. rustup's is private."""
    if shutil.which("cargo", path=box.env["PATH"]):
        return "/usr/bin"
    sysroot = Path(subprocess.getoutput(f"{need('rustc')} --print sysroot"))
    if box.user == CURRENT:
        return sysroot / "bin"
    # Beside the box, not in it: linked files must not change hands.
    copy = box.programs.folder / "rust"
    for part in ("bin", "lib"):
        shutil.copytree(sysroot / part, copy / part, copy_function=link_or_copy, dirs_exist_ok=True)
    return copy / "bin"


def link_or_copy(source, destination):
    try:
        os.link(source, destination)
    except FileExistsError:
        pass
    except OSError:
        shutil.copy(source, destination)


@pytest.mark.heavy
def test_cargo(user_box):
    box = user_box
    box.env["PATH"] += f":{rust_toolchain(box)}"
    box.write("Cargo.toml", '[package]\nname = "job"\nversion = "0.1.0"\nedition = "2021"\n')
    box.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n")
    assert "1 passed" in box.run(P, "cargo", "test", "--offline", timeout=LONG).ok().stdout


@pytest.mark.heavy
@pytest.mark.parametrize("user", ["user"], indirect=True)
def test_this_project_builds_and_commits(user_box):
    box = user_box
    left_out = shutil.ignore_patterns(".git", "build", "build-*", "node_modules", "autom4te.cache")
    shutil.copytree(SOURCE, box.work, ignore=left_out, dirs_exist_ok=True)
    result = box.sh(P, f"""set -e; mkdir build; cd build
        ../configure -q --disable-dependency-tracking CFLAGS=-O0; make -s; cd ..
        git init -q; git add .; {GIT} commit -qm built""", timeout=LONG).ok()
    assert box.bare("git", "log", "--format=%s").stdout == "built\n", result
    assert box.bare("build/landstrip", "doctor").json["ok"]
