"""The jobs that are timed, each with a check that it did its work."""

import os
import random
import shutil
import socket
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from ground import FILES_EACH, FOLDERS, Ground

UNTAR = "mkdir x && tar xf tree.tar -C x && ls x/tree/d999 && rm -rf x"
MOUNTS = ["--backend", "mounts"]
GREP = ["grep", "-r", "needle", "tree"]
# srt starts Node for each command, so it gets fewer turns.
MOST_SRT_ROUNDS = 5


def lines(count: int) -> Callable[[Ground, str], bool]:
    return lambda ground, out: len(out.splitlines()) == count


def untarred(ground: Ground, out: str) -> bool:
    return len(out.splitlines()) == FILES_EACH and not (ground.work / "x").exists()


@dataclass
class Work:
    key: str
    label: str
    command: list[str]
    rounds: int
    done: Callable[[Ground, str], bool]
    policy: str = "P"
    program: str = "landstrip"
    query_socket: bool = False
    our_flags: list[str] = field(default_factory=list)


WORKS = [
    Work("launch", "launch true, landstrip-exec", ["true"], 1000, lines(0),
         program="landstrip-exec"),
    Work("launch", "from JSON, static build", ["true"], 1000, lines(0),
         program="bench-static/bin/landstrip"),
    Work("launch", "from JSON, default build", ["true"], 1000, lines(0)),
    Work("grep", "grep -r", GREP, 15, lines(FOLDERS)),
    Work("rg", "rg, two threads", ["rg", "-j2", "needle", "tree"], 15, lines(FOLDERS)),
    Work("query", "grep -r, query socket", GREP, 15, lines(FOLDERS), query_socket=True),
    Work("query", "the same, --traps writes", GREP, 15, lines(FOLDERS), query_socket=True,
         our_flags=["--traps", "writes"]),
    Work("tar", "tar x and rm -rf", ["sh", "-c", UNTAR], 9, untarred),
    Work("tar", "the same, no holes", ["sh", "-c", UNTAR], 9, untarred, policy="W"),
    Work("mounts", "tar x and rm -rf, mounts", ["sh", "-c", UNTAR], 15, untarred, policy="W",
         our_flags=MOUNTS),
    Work("mounts", "launch true, mounts", ["true"], 1000, lines(0), policy="W",
         program="landstrip-exec", our_flags=MOUNTS),
]


def prefixes(ground: Ground, work: Work) -> dict[str, list[str]]:
    runners = ground.runners(work.policy)
    runners["ours"][0] = str(ground.build / work.program)
    if work.program == "landstrip-exec":
        runners["ours"][1:-1] = [str(ground.root / f"{work.policy}.json.art")]
    if work.query_socket:
        runners = {name: runners[name] for name in ("bare", "ours", "rust") if name in runners}
        for name in runners.keys() - {"bare"}:
            runners[name][-1:-1] = ["--trap", "3"]
    runners["ours"][-1:-1] = work.our_flags
    return runners


def drop_from_cache(program: str) -> None:
    """As the linker leaves it in the page cache, a program starts 3% slower than if read anew."""
    with open(shutil.which(program) or program, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def time_once(ground: Ground, work: Work, prefix: list[str]) -> float:
    host, theirs = socket.socketpair()
    with host, theirs:
        fd3 = theirs.fileno() if work.query_socket else None
        seconds, out = ground.time(prefix + work.command, fd3)
    if not work.done(ground, out):
        raise RuntimeError("the work was not done")
    return seconds


def measure(ground: Ground, work: Work) -> dict[str, float]:
    """Median seconds by sandbox, taking turns so that all meet the same noise."""
    runners = prefixes(ground, work)
    times: dict[str, list[float]] = {name: [] for name in runners}
    for prefix in filter(None, runners.values()):
        drop_from_cache(prefix[0])
    # In a fixed order, the same one would always meet the clean-up that bubblewrap leaves behind.
    order = random.Random(0)
    for turn in range(work.rounds):
        for name in order.sample(list(times), len(times)):
            if name == "srt" and turn >= MOST_SRT_ROUNDS:
                continue
            try:
                times[name].append(time_once(ground, work, runners[name]))
            except RuntimeError as error:
                if name in ("bare", "ours"):
                    raise
                print(f"{work.label}: {name} failed and is left out: {error}", file=sys.stderr)
                shutil.rmtree(ground.work / "x", ignore_errors=True)
                del times[name]
    return {name: statistics.median(values) for name, values in times.items()}
