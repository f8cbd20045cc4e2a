"""Times the plans of the default back end, and real tools on a disk, against the bare command."""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ground import FILES_EACH, FOLDERS, Ground, memory_folder

PACKAGES = {"eslint": "8.57.0", "typescript": "5.4.5"}
GIT = "git -c user.name=bench -c user.email=bench@example.com"
NPM = ('npm --loglevel error --cache "$PWD/npm-cache" --ignore-scripts --no-audit --no-fund '
       "--no-update-notifier")
DEV = ["--profile", "dev"]


def untar(folder: str) -> str:
    return (f"mkdir {folder} && tar xf tree.tar -C {folder} && ls {folder}/tree/d999 && "
            f"rm -rf {folder}")


@dataclass
class Job:
    key: str
    label: str
    script: str
    lines: int  # that it prints when it has done its work
    rounds: int
    options: list[str]  # a lone capital letter stands for the policy of that name
    tidy: str = ":"  # run before each round, and not timed


IN_MEMORY = [
    Job("pair", "two of `tar x` and `rm -rf` at once", f"({untar('x')}) & {untar('y')}; wait",
        2 * FILES_EACH, 5, ["-p", "P"]),
    Job("dev", "`grep -r`, `--profile dev`", "grep -r needle tree", FOLDERS, 15, DEV),
    Job("dev", "`rg`, `--profile dev`", "rg -j2 needle tree", FOLDERS, 15, DEV),
]
CHECKOUT = Job("checkout", "`git checkout` of 10,000 files, on a disk",
               "git checkout -q full && ls tree/d999", FILES_EACH, 5, ["-p", "P"],
               "git checkout -q empty")
INSTALL = Job("npm", "`npm ci` from a warm cache, on a disk",
              f"{NPM} ci --offline >&2 && ls node_modules/.bin/tsc", 1, 5, ["-p", "P"],
              "rm -rf node_modules")


def shell(ground: Ground, script: str, prefix: list[str] | None = None) -> tuple[float, str]:
    return ground.time([*(prefix or []), "sh", "-c", script])


def make_repository(ground: Ground) -> None:
    ground.plant_tree()
    shell(ground, f"git init -q -b empty && {GIT} commit -q --allow-empty -m empty && "
                  f"git checkout -q -b full && git add tree && {GIT} -c gc.auto=0 commit -qm full")


def warm_cache(ground: Ground) -> None:
    (ground.work / "package.json").write_text(json.dumps({"dependencies": PACKAGES}))
    # The cache is keyed by the user's registry, which the scratch home would not name.
    script = (f'echo "registry=$(npm config get registry)" >>.npmrc && '
              f"{NPM} install --package-lock-only >/dev/null && {NPM} ci >/dev/null")
    subprocess.run(["sh", "-c", script], cwd=ground.work, check=True)


def medians(ground: Ground, job: Job) -> tuple[float, float]:
    """Seconds bare and confined, taking turns so that both meet the same noise."""
    options = [str(ground.root / f"{word}.json") if word.isupper() else word
               for word in job.options]
    prefixes = [[], [ground.landstrip, "run", *options, "--"]]
    times: list[list[float]] = [[], []]
    order = random.Random(0)
    for _ in range(job.rounds):
        for which in order.sample((0, 1), 2):
            shell(ground, job.tidy)
            seconds, out = shell(ground, job.script, prefixes[which])
            if len(out.splitlines()) != job.lines:
                raise RuntimeError("the work was not done")
            times[which].append(seconds)
    return statistics.median(times[0]), statistics.median(times[1])


def report(ground: Ground, jobs: list[Job], prepare: Callable[[Ground], None]) -> None:
    if jobs:
        prepare(ground)
    for job in jobs:
        try:
            bare, confined = medians(ground, job)
            print(f"| {job.label} | {bare * 1000:,.0f} ms | {confined / bare:.2f} |", flush=True)
        except RuntimeError as error:
            print(f"| {job.label} | not measured: {error} |".replace("\n", " "), flush=True)


def main() -> None:
    keys = list(dict.fromkeys(job.key for job in (*IN_MEMORY, CHECKOUT, INSTALL)))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda name: Path(name).resolve())
    parser.add_argument("--only", nargs="+", choices=keys, default=keys)
    arguments = parser.parse_args()
    build = arguments.build
    print("| Work | Bare | landstrip |\n|---|---|---|")
    with memory_folder() as root:
        report(Ground(root, build, build), [job for job in IN_MEMORY if job.key in arguments.only],
               Ground.plant_tree)
    for job, prepare, tool in ((CHECKOUT, make_repository, "git"), (INSTALL, warm_cache, "npm")):
        if job.key in arguments.only and shutil.which(tool):
            with tempfile.TemporaryDirectory(dir=build, prefix="bench-disk-") as folder:
                report(Ground(Path(folder), build, build), [job], prepare)


if __name__ == "__main__":
    main()
