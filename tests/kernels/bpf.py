"""An interpreter for seccomp's classic BPF, and system call numbers from the kernel's headers."""

import operator
import re
import struct
import subprocess

LOAD, AND, JUMP, RETURN = 0x20, 0x54, 0x05, 0x06
BRANCHES = {0x15: operator.eq, 0x25: operator.gt, 0x35: operator.ge, 0x45: operator.and_}
AUDIT_ARCH = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7, "i386": 0x40000003, "arm": 0x40000028}

HEADERS = {
    "x86_64": ["-include", "asm/unistd_64.h"],
    # What arch/arm64 asks of the generic table.
    "aarch64": ["-D__ARCH_WANT_RENAMEAT", "-D__ARCH_WANT_NEW_STAT", "-D__ARCH_WANT_SET_GET_RLIMIT",
                "-D__ARCH_WANT_SYS_CLONE3", "-include", "asm-generic/unistd.h"],
}
# The same everywhere, and newer than some headers.
RECENT = {"fchmodat2": 452, "setxattrat": 463, "getxattrat": 464, "removexattrat": 466,
          "open_tree_attr": 467, "file_setattr": 469}


def decode(raw):
    return list(struct.iter_unpack("<HBBI", raw))


def evaluate(program, architecture, number, arguments=()):
    data = struct.pack("<IIQ6Q", number, AUDIT_ARCH[architecture], 0, *[*arguments, *[0] * 6][:6])
    at = accumulator = 0
    while True:
        code, if_true, if_false, k = program[at]
        at += 1
        if code == RETURN:
            return k
        if code == LOAD:
            accumulator, = struct.unpack_from("<I", data, k)
        elif code == AND:
            accumulator &= k
        elif code == JUMP:
            at += k
        else:
            at += if_true if BRANCHES[code](accumulator, k) else if_false


def syscall_numbers(architecture):
    """None if this machine lacks the header."""
    result = subprocess.run(["cc", "-E", "-dM", *HEADERS[architecture], "-x", "c", "/dev/null"],
                            capture_output=True, text=True, check=False)
    macros = dict(re.findall(r"#define (__NR\w+) (\w+)", result.stdout))
    values = {name[5:]: macros.get(value, value) for name, value in macros.items()
              if name.startswith("__NR_") and name != "__NR_syscalls"}
    numbers = {name: int(value) for name, value in values.items() if value.isdigit()}
    return {**numbers, **RECENT} if result.returncode == 0 else None
