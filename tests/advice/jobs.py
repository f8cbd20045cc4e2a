"""Small offline jobs. Each sets up a box, and returns a script that prints "done"."""

import os
import subprocess

import pytest
from harness import PYTHON, need


def _put_on_path(box, program):
    box.env["PATH"] = f"{os.path.dirname(program)}:{box.env['PATH']}"


def make(box):
    need("make"), need("cc")
    box.write("src/main.c", '#include <stdio.h>\nint main(void) { puts("done"); }\n')
    box.write("Makefile", "test: app\n\t@./app\napp: obj/main.o\n\tcc -o $@ $<\n"
                          "obj/main.o: src/main.c\n\tmkdir -p obj && cc -c -o $@ $<\n")
    return "make -s test"


def npm(box):
    _put_on_path(box, need("npm"))
    box.write("dep/package.json", {"name": "dep", "version": "1.0.0"})
    box.write("dep/index.js", "module.exports = 'done'")
    box.write("package.json", {"name": "app", "version": "1.0.0", "scripts": {
        "postinstall": "node -p \"require('dep')\""}, "dependencies": {"dep": "file:dep"}})
    return ("npm install --offline --no-audit --no-fund --no-update-notifier --install-links "
            "--foreground-scripts")


def python(box):
    box.write("app/__init__.py", "WORD = 'done'\n")
    box.write("test_app.py", """
import multiprocessing, tempfile, unittest, app
class Test(unittest.TestCase):
    def test_all(self):
        with tempfile.TemporaryDirectory() as folder, multiprocessing.Pool(1) as pool:
            open(folder + "/f", "w").close()
            print(*pool.map(str, [app.WORD]))
""")
    return f"{PYTHON} -m venv --without-pip .venv && .venv/bin/python -m unittest -q"


def cargo(box):
    # The toolchain's own programs, since rustup's proxies look for it in the real home.
    root = subprocess.run([need("rustc"), "--print", "sysroot"], capture_output=True, text=True,
                          check=True).stdout.strip()
    _put_on_path(box, f"{root}/bin/cargo")
    need("cargo", box.env["PATH"])
    box.mkdir("~/.cargo")
    box.write("Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n')
    box.write("src/main.rs", 'fn main() { println!("done"); }\n')
    return "cargo run --offline --quiet"


ALL = {job.__name__: job for job in (make, npm, python, cargo)}
CASES = [pytest.param(name, marks=[pytest.mark.heavy] * (name in ("npm", "cargo"))) for name in ALL]
