"""Both programs are hardened: by their ELF headers and symbols, and as they run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, W, need

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files")
each_program = pytest.mark.parametrize("name", ["landstrip", "landstrip-exec"])


def readelf(option, name):
    return subprocess.check_output([need("readelf"), "-W", option, BUILD / name], text=True)


def relro_of(name):
    found = re.search(r"GNU_RELRO +\S+ (\S+) \S+ \S+ (\S+)", readelf("-l", name))
    assert found
    return int(found[1], 16), int(found[1], 16) + int(found[2], 16)


@each_program
def test_the_headers_ask_for_every_protection(name):
    assert re.search(r"Type: +DYN", readelf("-h", name))
    assert re.search(r"GNU_STACK .* RW +0x", readelf("-l", name))
    dynamic = readelf("-d", name)
    assert "BIND_NOW" in dynamic and "TEXTREL" not in dynamic
    start, end = relro_of(name)
    assert start < end


@each_program
def test_our_own_functions_check_their_stack(name):
    """The C library alone would put the symbol into a static program."""
    code = subprocess.check_output(
        [need("objdump"), "--disassemble=posix_place", BUILD / name], text=True)
    assert "<__stack_chk_fail" in code


@each_program
def test_the_c_library_checks_sizes(name):
    if "libc.so.6" not in readelf("-d", name):
        pytest.skip("musl has no checked functions")
    symbols = readelf("--dyn-syms", name)
    flags = re.search(r"^CFLAGS = (.*)", (BUILD / "Makefile").read_text(), re.M)[1]
    if re.search("__[a-z]*san_", symbols) or not re.search("-O[1-3sg]", flags):
        pytest.skip("FORTIFY needs an optimised build without a sanitizer")
    assert "__longjmp_chk" in symbols


@pytest.mark.parametrize("name, way", [("landstrip", "policy"), ("landstrip-exec", "loader")])
def test_the_relocated_tables_are_read_only_in_the_running_program(make_box, name, way):
    box = make_box(way=way)
    argv = [*map(str, box.launcher(W)), "sh", "-c", "echo; read line"]
    with subprocess.Popen(argv, cwd=box.work, env=box.env, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as front:
        assert front.stdout.readline() == b"\n"
        maps = Path(f"/proc/{front.pid}/maps").read_text()
    ranges = [(int(low, 16), int(high, 16), rights) for low, high, rights
              in re.findall(rf"^(\w+)-(\w+) (\S+) .*/{name}$", maps, re.M)]
    address = ranges[0][0] + relro_of(name)[0]
    assert [rights for low, high, rights in ranges if low <= address < high] == ["r--p"]
