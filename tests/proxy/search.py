"""Run as a confined command: prints each place where it can read a key, and how many it read.

The argument is the key backwards, so that the command line is not such a place. Only the
processes and folders of the test's own launch are searched: those that name $WORK's parent.
"""

import os
import sys

KEY = os.fsencode(sys.argv[1][::-1])
ROOT = os.path.dirname(os.getcwd())


def read(path, start=0, size=-1):
    try:
        with open(path, "rb", 0) as file:
            if start:
                file.seek(start)
            return file.read(size) or b""
    except (OSError, OverflowError, ValueError):
        return b""


def ours(pid):
    return os.fsencode(ROOT) in read(f"/proc/{pid}/cmdline") + read(f"/proc/{pid}/environ")


def memory(pid):
    for line in read(f"/proc/{pid}/maps").splitlines():
        start, end = (int(word, 16) for word in line.split()[0].split(b"-"))
        if line.split()[1].startswith(b"rw") and end - start < 1 << 26:
            yield f"/proc/{pid}/mem", read(f"/proc/{pid}/mem", start, end - start)


def places():
    for pid in filter(ours, filter(str.isdigit, os.listdir("/proc"))):
        if int(pid) != os.getpid():
            for name in ("environ", "cmdline", f"task/{pid}/environ"):
                yield f"/proc/{pid}/{name}", read(f"/proc/{pid}/{name}")
            yield from memory(pid)
    yield "environment", read("/proc/self/environ")
    for folder, _, files in os.walk(ROOT):
        for path in filter(os.path.isfile, (os.path.join(folder, name) for name in files)):
            yield path, read(path)


searched = [(name, KEY in content) for name, content in places() if content]
print("found in", sorted({name for name, found in searched if found}), "of", len(searched))
