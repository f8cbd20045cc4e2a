"""Times file work under each plan of the default back end, against the bare command."""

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

from ground import FILES_EACH, FOLDERS, SECRET, Ground, memory_folder, row

PACKAGES = {"eslint": "8.57.0", "typescript": "5.4.5"}
GIT = "git -c user.name=bench -c user.email=bench@example.com"
NPM = ('npm --loglevel error --cache "$PWD/npm-cache" --ignore-scripts --no-audit --no-fund '
       "--no-update-notifier")
BARE, MASKED = "Bare", "the same, with a masked `.env`"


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
    tidy: str = ":"  # run before each round, and not timed


IN_MEMORY = [
    Job("grep", "`grep -r`", "grep -r needle tree", FOLDERS, 15),
    Job("rg", "`rg`, two threads", "rg -j2 needle tree", FOLDERS, 15),
    Job("tar", "`tar x` and `rm -rf`", untar("x"), FILES_EACH, 7),
    Job("pair", "two of those at once", f"({untar('x')}) & {untar('y')}; wait", 2 * FILES_EACH, 3),
]
CHECKOUT = Job("checkout", "`git checkout`, on a disk", "git checkout -q full && ls tree/d999",
               FILES_EACH, 3, "git checkout -q empty")
INSTALL = Job("npm", "`npm ci` from a warm cache, on a disk",
              f"{NPM} ci --offline >&2 && ls node_modules/.bin/tsc", 1, 3, "rm -rf node_modules")


def ways(ground: Ground, baseline: Path | None) -> dict[str, list[str]]:
    """What goes before the command, for each column."""
    profile = [ground.landstrip, "run", "--profile", "dev", "--"]
    policy = ["run", "-p", str(ground.root / "P.json")]
    return {BARE: [], "`landstrip dev`": [ground.landstrip, "dev", "--"],
            "`run --profile dev`": profile, MASKED: profile,
            "`run -p P`": [ground.landstrip, *policy, "--"],
            "the same, with `--traps all`": [ground.landstrip, *policy, "--traps", "all", "--"],
            **({"the baseline under P": [str(baseline), *policy, "--"]} if baseline else {})}


def shell(ground: Ground, script: str, prefix: list[str] | None = None) -> tuple[float, str]:
    return ground.time([*(prefix or []), "sh", "-c", script])


def make_repository(ground: Ground) -> None:
    ground.plant_tree()
    shell(ground, f"{GIT} commit -q --allow-empty -m empty && "
                  f"git checkout -q -b full && git add tree && {GIT} -c gc.auto=0 commit -qm full")


def warm_cache(ground: Ground) -> None:
    (ground.work / "package.json").write_text(json.dumps({"dependencies": PACKAGES}))
    # The cache is keyed by the user's registry, which the scratch home would not name.
    script = (f'echo "registry=$(npm config get registry)" >>.npmrc && '
              f"{NPM} install --package-lock-only >/dev/null && {NPM} ci >/dev/null")
    subprocess.run(["sh", "-c", script], cwd=ground.work, check=True)


def medians(ground: Ground, job: Job, prefixes: dict[str, list[str]]) -> dict[str, float]:
    """Seconds for each way, taking turns so that all meet the same noise."""
    times: dict[str, list[float]] = {name: [] for name in prefixes}
    order = random.Random(0)
    for _ in range(job.rounds):
        for name in order.sample(list(prefixes), len(prefixes)):
            shell(ground, job.tidy)
            if name == MASKED:
                (ground.work / ".env").write_text(f"GITHUB_TOKEN={SECRET}\n")
            seconds, out = shell(ground, job.script, prefixes[name])
            (ground.work / ".env").unlink(missing_ok=True)
            if len(out.splitlines()) != job.lines:
                raise RuntimeError("the work was not done")
            times[name].append(seconds)
    return {name: statistics.median(values) for name, values in times.items()}


def report(ground: Ground, jobs: list[Job], prepare: Callable[[Ground], None],
           baseline: Path | None) -> None:
    if jobs:
        shell(ground, "git init -q -b empty")
        prepare(ground)
    for job in jobs:
        try:
            times = medians(ground, job, ways(ground, baseline))
            bare = times.pop(BARE)
            row(job.label, [f"{bare * 1000:,.0f} ms", *(f"{t / bare:.2f}" for t in times.values())])
        except RuntimeError as error:
            row(job.label, [f"not measured: {error}".replace("\n", " ")])


def main() -> None:
    keys = [job.key for job in (*IN_MEMORY, CHECKOUT, INSTALL)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda name: Path(name).resolve())
    parser.add_argument("--only", nargs="+", choices=keys, default=keys)
    parser.add_argument("--baseline", type=lambda name: Path(name).resolve(),
                        help="another build's landstrip, which gets a column")
    arguments = parser.parse_args()
    build, baseline = arguments.build, arguments.baseline
    with memory_folder() as root:
        ground = Ground(root, build, build)
        row("Work", ways(ground, baseline))
        row("---", ("---" for _ in ways(ground, baseline)))
        report(ground, [job for job in IN_MEMORY if job.key in arguments.only], Ground.plant_tree,
               baseline)
    for job, prepare, tool in ((CHECKOUT, make_repository, "git"), (INSTALL, warm_cache, "npm")):
        if job.key in arguments.only and shutil.which(tool):
            with tempfile.TemporaryDirectory(dir=build, prefix="bench-disk-") as folder:
                report(Ground(Path(folder), build, build), [job], prepare, baseline)


if __name__ == "__main__":
    main()
