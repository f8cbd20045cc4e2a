"""Figures about landstrip alone: growth with the policy's size, memory, and calls trapped."""

import hashlib
import os
import re
import shutil
import statistics

from ground import Ground
from works import GREP, UNTAR

GLOBS = ["**/*.x{}", "**/name{}", "**/pre{}-*", "src/*/gen{}/**"]


def sized_policy(ground: Ground, rules: int) -> str:
    """One write root and denials, a tenth of them globs."""
    denied = [GLOBS[i // 10 % len(GLOBS)].format(i) if i % 10 == 0 else f"tree/d{i % 1000}/no{i}"
              for i in range(rules - 1)]
    return ground.write_policy(f"n{rules}",
                               {"filesystem": {"allowWrite": ["."], "denyWrite": denied}})


def call_cost(ground: Ground) -> str:
    program = [str(ground.build / "tests/bench/calls"), "tree/d1/f1.txt"]
    runs = [[ground.landstrip, "run", "-p", sized_policy(ground, n), "--", *program]
            for n in (10, 10_000)]
    turns = [[float(ground.time(run)[1]) for run in runs] for _ in range(9)]
    few, many = (statistics.median(column) for column in zip(*turns))
    return (f"a mediated call: {few / 1000:.1f} us at 10 rules, "
            f"{many / few:.2f} times that at 10,000")


def compile_growth(ground: Ground) -> str:
    runs = [[ground.landstrip, "policy", "compile", "-p", sized_policy(ground, n), "-o", "n.art"]
            for n in (1000, 10_000)]
    turns = [[ground.time(run)[0] for run in runs] for _ in range(15)]
    few, many = (statistics.median(column) for column in zip(*turns))
    return f"compiling: {few * 1000:.1f} ms at 1,000 rules, {many / few:.1f} times that at 10,000"


def peak_memory(ground: Ground) -> str:
    # The command's parent is the supervisor.
    command = ["sh", "-c", UNTAR + " && grep VmHWM /proc/$PPID/status"]
    out = ground.time(ground.runners("P")["ours"] + command)[1]
    return f"the supervisor's peak memory after tar and rm: {int(out.split()[-2]) / 1024:.1f} MiB"


def trapped_opens(ground: Ground) -> tuple[int, int]:
    """How many opens of folders, and of anything else, strace sees the supervisor receive."""
    log = ground.root / "strace"
    ground.time(["strace", "-f", "-v", "-e", "trace=ioctl", "-o", str(log),
                 *ground.runners("P")["ours"], *GREP])
    received = re.findall(r"nr=__NR_openat,.*?args=\[[^,]+, [^,]+, (\w+),", log.read_text())
    folders = sum(bool(int(flags, 0) & os.O_DIRECTORY) for flags in received)
    return folders, len(received) - folders


def trap_count(ground: Ground) -> str:
    return "grep -r: the supervisor received {} folder opens and {} file opens".format(
        *trapped_opens(ground))


def first_launch(ground: Ground, files: int = 200_000) -> str:
    """Beside an npm cache in which, as in a real one, most files have a folder of their own."""
    times = []
    for count in (1, files):
        home = ground.root / f"home{count}"
        for number in range(count):
            name = hashlib.sha256(str(number).encode()).hexdigest()
            folder = home.joinpath(".npm/_cacache", ("content-v2/sha512", "index-v5")[number % 2],
                                   name[:2], name[2:4])
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name[4:]).touch()
        turns = []
        for turn in range(9):
            project = home / f"project{turn}"
            project.mkdir()
            (project / "package.json").touch()
            turns.append(ground.time([
                "env", "-C", str(project), f"HOME={home}", ground.landstrip, "run", "--profile",
                "dev", "--", "sh", "-c", "test -d $npm_config_cache/_cacache/content-v2"])[0])
        times.append(statistics.median(turns))
        shutil.rmtree(home)
    return (f"a project's first launch: {times[1] * 1000:.0f} ms beside {files:,} cached files, "
            f"{times[1] / times[0]:.2f} times that beside one")


FIGURES = {"calls": call_cost, "compile": compile_growth, "memory": peak_memory,
           "count": trap_count, "cache": first_launch}
