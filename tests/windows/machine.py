"""Drives fake-windows, which runs the loader against a Windows machine in memory."""

import json
import os
import struct
import subprocess
import tempfile

from harness import BUILD, TIMEOUT

CONTAINER, ACCOUNT, WRITES = TARGETS = (
    "windows", "windows-restricted-user", "windows-write-restricted")
DEFAULT, STRICT, BEST_EFFORT = range(3)

USER, SYSTEM = "S-1-5-21-1-2-3-1001", "S-1-5-18"
EVERYONE, USERS, ALL_PACKAGES = "S-1-1-0", "S-1-5-32-545", "S-1-15-2-1"
ALLOW, DENY = 0, 1
TO_CHILDREN, INHERIT_ONLY, INHERITED = 0x3, 0x8, 0x10
FULL, MODIFY, READ = 0x1F01FF, 0x1301BF, 0x1200A9

HOME = "C:/Users/me"
WORK, STATE = f"{HOME}/work", f"{HOME}/AppData/landstrip"
PROGRAM = "C:/Windows/tool.exe"


def acl(*aces):
    """The hex of a binary ACL of (type, flags, mask, SID)."""
    body = b""
    for kind, flags, mask, sid in aces:
        authority, *parts = map(int, sid.split("-")[2:])
        binary = struct.pack(f"<BB5xB{len(parts)}I", 1, len(parts), authority, *parts)
        body += struct.pack("<BBHI", kind, flags, 8 + len(binary), mask) + binary
    return (struct.pack("<BxHH2x", 2, 8 + len(body), len(aces)) + body).hex()


def aces_of(text):
    data, aces = bytes.fromhex(text)[8:], []
    while data:
        kind, flags, size, mask, count, authority = struct.unpack_from("<BBHIxB5xB", data)
        parts = struct.unpack_from(f"<{count}I", data, 16)
        aces.append((kind, flags, mask, "-".join(map(str, ("S-1", authority, *parts)))))
        data = data[size:]
    return aces


def private(*more):
    return acl(*more, *((ALLOW, TO_CHILDREN | INHERITED, FULL, sid) for sid in (SYSTEM, USER)))


def folder(**how):
    return {"folder": True, **how}


SYSTEM_ACL = acl(*((ALLOW, TO_CHILDREN, READ, sid) for sid in (USERS, ALL_PACKAGES, "S-1-15-2-2")))
BASE = {
    "C:": folder(acl=acl((ALLOW, TO_CHILDREN, READ, USERS)), locked=True),
    "C:/Windows": folder(acl=SYSTEM_ACL, locked=True),
    PROGRAM: {"locked": True},
    "C:/Program Files": folder(acl=SYSTEM_ACL, locked=True),
    "C:/Temp": folder(acl=private()),
    "C:/Users": folder(locked=True),
    HOME: folder(acl=private()),
    f"{HOME}/AppData": folder(),
    STATE: folder(),
    f"{STATE}/lock": {},
    WORK: folder(),
}


def policy_for(target, filesystem=None, **sections):
    """A policy that the target accepts, under which the starting directory is writable."""
    base = {"allowWrite": ["."]}
    if target == WRITES:
        sections = {"network": {"allowNetwork": True}, **sections}
    else:
        base.update(denyRead=["/"], allowRead=["."])
    for key, entries in (filesystem or {}).items():
        base[key] = base[key] + entries if key in base else entries
    return {"filesystem": base, **sections}


def calls(reply, *names):
    return [call for call, _ in reply["calls"] if not names or call in names]


class Machine:
    def __init__(self):
        self.errors = tempfile.TemporaryFile()
        self.seen = 0
        # A crash is a jump out of the loader, past whatever it would have freed.
        options = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
        self.process = subprocess.Popen(
            [BUILD / "tests/windows/fake-windows"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=self.errors, encoding="utf-8", env={**os.environ, "ASAN_OPTIONS": options})

    def close(self):
        self.process.communicate(timeout=TIMEOUT)
        self.errors.close()
        assert self.process.returncode == 0

    def do(self, command, **arguments):
        print(json.dumps({"do": command, **arguments}), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        errors = os.pread(self.errors.fileno(), 1 << 20, self.seen)
        self.seen += len(errors)
        assert line, errors.decode()
        reply = {**json.loads(line), "warnings": errors.decode()}
        assert reply.get("handles", 0) == 0, "the loader left something open"
        return reply

    def reset(self, target=CONTAINER, files=None):
        """Starts afresh, ready for the target, and returns what the machine then holds."""
        self.do("reset", files={**BASE, **(files or {})})
        if target == ACCOUNT:
            assert self.install("--restricted-accounts=2", "--unrestricted-accounts=1")["ok"]
        return self.snapshot()

    def snapshot(self):
        return self.do("snapshot")["machine"]

    def install(self, *words, **how):
        return self.do("install", words=words, **how)

    def run(self, target, policy=None, **how):
        how = {"argv": [PROGRAM], "enforcement": DEFAULT, **how}
        return self.do("run", target=target, policy=json.dumps(policy or policy_for(target)), **how)

    def plan(self, target, policy, probes=()):
        return self.do("plan", target=target, policy=json.dumps(policy), probes=list(probes))
