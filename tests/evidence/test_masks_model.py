"""Random calls, made confined and unconfined, against a plain model of a masked file.

A call may be refused only if it names the file or a folder above it. Any other must act as it does
outside. No read may give the secret, and no call may lose it or give it another name.
Appending to it and setting its times must work. So must a new mode, unless that lets more users
read or write it, or stops its owner from reading it.
"""

import errno
import os
import random

import pytest
from evidence.caller import AT_FDCWD, Caller, outcome

POLICY = {"filesystem": {"allowWrite": ["."], "maskSecrets": True}}
NAMES = ["d", "d/.env", "d/.env", "d/a", "a", "b", "a/.env", "b/a"]
REAL = "A_TOKEN=Zq7Zq7\n"
FLAGS = [os.O_RDONLY, os.O_RDONLY, os.O_RDWR, os.O_WRONLY | os.O_CREAT, os.O_RDONLY | os.O_TRUNC,
         os.O_WRONLY | os.O_APPEND, os.O_RDWR | os.O_APPEND, os.O_CREAT | os.O_EXCL]
MODES = [0o700, 0o711, 0o755, 0o740, 0o702, 0o300]


def is_allowed(call, mode):
    """What the manual says of a call on the masked file itself, or None if it depends on more."""
    if call[0] == "fchmodat":
        return bool(call[3] & 0o400) and not call[3] & 0o066 & ~mode
    if call[0] == "utimensat" or (call[0] == "openat" and call[3] & os.O_APPEND):
        return True
    return None


def random_call(dice):
    one, two = dice.choice(NAMES), dice.choice(NAMES)
    return dice.choice([
        *[(("openat", AT_FDCWD, one, dice.choice(FLAGS), 0o644), [one])] * 4,
        *[(("renameat2", AT_FDCWD, one, AT_FDCWD, two, dice.choice([0, 0, 1, 2])), [one, two])] * 2,
        (("mkdirat", AT_FDCWD, one, 0o755), [one]),
        (("linkat", AT_FDCWD, one, AT_FDCWD, two, dice.choice([0, 0x400])), [one, two]),
        (("symlinkat", two, AT_FDCWD, one), [one]),
        (("truncate", one, 0), [one]),
        (("fchmodat", AT_FDCWD, "d/.env", dice.choice(MODES)), ["d/.env"]),
        (("fchmodat", AT_FDCWD, one, dice.choice(MODES[:-1])), [one]),
        (("utimensat", AT_FDCWD, one, 0, 0), [one]),
        *[(("unlinkat", AT_FDCWD, one, dice.choice([0, 0x200])), [one])] * 2])


@pytest.mark.parametrize("seed", range(3))
def test_only_the_masked_file_differs(make_box, seed):
    dice, refused, masked = random.Random(seed), 0, 0
    with make_box() as bare_box, make_box() as box:
        real = box.write("d/.env", REAL)
        bare_box.write("d/.env", REAL)
        bare, confined = Caller(bare_box), Caller(box, POLICY, ["--traps", "none"])
        for _ in range(400):
            call, names = random_call(dice)
            concerned = any(real.is_relative_to(os.path.realpath(box.path(name))) for name in names)
            allowed = is_allowed(call, real.stat().st_mode)
            result = confined(*call)
            if allowed is not None and os.path.realpath(box.path(names[0])) == str(real):
                assert (result >= 0) == allowed, (call, outcome(result))
            if -result in (errno.EACCES, errno.EXDEV):
                assert concerned, call
                refused += 1
                continue
            twin = bare(*call)
            assert min(result, 0) == min(twin, 0), (call, outcome(result), outcome(twin))
            if call[0] == "openat" and result >= 0:
                copy = confined("openat", AT_FDCWD, "seen", os.O_WRONLY | os.O_CREAT | os.O_TRUNC,
                                0o644)
                confined("sendfile", copy, result, 0, 99)
                confined("close", copy), confined("close", result), bare("close", twin)
                assert "Zq7" not in box.read("seen"), call
                masked += box.read("seen").startswith("A_TOKEN=")
            assert real.read_text() == REAL and real.stat().st_nlink == 1, call
        assert refused and masked
        confined.close().ok(), bare.close().ok()
