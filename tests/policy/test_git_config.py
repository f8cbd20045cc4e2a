"""Our reader of git's config against git's own, on generated texts and on mutations of them.

GIT_CONFIG_TRIALS sets how many of each are tried. The fuzzer's corpus is tried too, if it is there.
"""

import os
import random
import subprocess

import pytest
from harness import need
from harness.programs import BUILD, SOURCE

TRIALS = int(os.environ.get("GIT_CONFIG_TRIALS", 150))
HEADERS = [b"[core]", b"[CoRe]", b"[a.B]", b'[a "B c"]', b'[a\t"\\"\\q]"]', b'[ "x"]', b'[a ""]']
NAMES = [b"hooksPath", b"k-1", b"K"]
PIECES = [b"a", b" ", b"\t", b"\r", b'"q #; "', b'""', b"\\n", b"\\t", b"\\b", b'\\"', b"\\\\",
          b"\\\n", b"\\\r\n", b"\xc3\xa9", b"\xff", b"=", b"[x]", b"\x0b", b"\x0c"]
ENDS = [b"\n", b"\r\n", b" # c\\\n", b';"\n', b"\n\n  "]
NOISE = [*b'[]"\\\n\r\t =#;.-_1a\xef', 0x0b]


def generated(dice):
    text = dice.choice([b"", b"", b"\xef\xbb\xbf"])
    for _ in range(dice.randint(1, 4)):
        text += dice.choice(HEADERS) + dice.choice([b"", b" ", *ENDS])
        for _ in range(dice.randint(0, 3)):
            value = dice.choice([b"=", b" = "])
            value += b"".join(dice.choices(PIECES, k=dice.randrange(6)))
            text += dice.choice(NAMES) + dice.choice([value + dice.choice(ENDS)] * 4 + [b" \n"])
    return text


def mutated(dice):
    text = bytearray(generated(dice))
    for _ in range(dice.randint(1, 2)):
        at = dice.randrange(len(text) + 1)
        text[at:at + dice.randint(0, 1)] = dice.choices(NOISE, k=dice.randint(0, 1))
    return bytes(text[:dice.choice([len(text), dice.randint(0, len(text))])])


def listing(*argv):
    done = subprocess.run(argv, capture_output=True, env={"PATH": os.environ["PATH"]}, cwd="/")
    # Before 2.45, git turns each unquoted blank inside a value into a space.
    return done.returncode == 0, done.stdout.replace(b"\t", b" ").replace(b"\r", b" ")


def compare(path, *options):
    ours = listing(BUILD / "tests/policy/list-git-config", path, *options)
    theirs = listing(need("git"), "config", "--list", "--null", "--file", path, *options)
    assert ours == theirs, path.read_bytes()
    return ours[0]


@pytest.mark.parametrize("make", [generated, mutated])
def test_we_read_what_git_reads(tmp_path, make):
    dice, accepted = random.Random(make.__name__), 0
    for _ in range(TRIALS):
        (tmp_path / "config").write_bytes(make(dice))
        accepted += compare(tmp_path / "config")
    assert accepted == TRIALS if make is generated else TRIALS / 10 < accepted < TRIALS


def test_we_read_the_fuzzers_inputs_as_git_does():
    paths = [*SOURCE.glob("tests/fuzz/seeds/git_config/*"),
             *BUILD.glob("fuzz/corpus/git_config*/*")]
    assert sum(compare(path) for path in paths if b"\0" not in path.read_bytes())


def test_includes_are_relative_to_the_file_that_names_them(tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "config").write_text("[a]b=1\n[include]path=d/one\npath=missing\n[a]b=4\n")
    (tmp_path / "d/one").write_text("[a]b=2\n[Include] Path = two\n")
    (tmp_path / "d/two").write_text("[a]b=3\n")
    assert compare(tmp_path / "config", "--includes")


def test_a_nul_is_refused(tmp_path):
    (tmp_path / "config").write_bytes(b"#\0\n[core]fsmonitor=x\n")
    assert listing(BUILD / "tests/policy/list-git-config", tmp_path / "config") == (False, b"")
