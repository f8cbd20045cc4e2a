"""Builds and tests public projects with no sandbox and under `landstrip dev`, and prints a table.

It needs root on Debian 12, and installs the packages that projects.toml names. It fails if a test
that passes with no sandbox is lost, unless projects.toml says what the policy forbids it.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from catalogue import HERE, Project, fetch, install_packages, read_projects

DEV = ["landstrip", "dev", "--"]
# For each way, the program of the build that is `landstrip`, and what goes before the command.
WAYS: dict[str, tuple[str, list[str]]] = {
    "bare": ("landstrip", []),
    "abi4": ("tests/landstrip-capped", ["LANDSTRIP_TEST_ABI=4", *DEV]),
    "uncapped": ("landstrip", DEV),
    # This one leaves reads to the kernel and records nothing, which shows what those two cost.
    "profile": ("landstrip", ["landstrip", "run", "--profile", "dev", "--"]),
}
CONFINED = ["abi4", "uncapped", "profile"]


@dataclass
class Run:
    seconds: float
    passed: list[str]
    lines: list[str]


def run_once(project: Project, tree: Path, way: str, build: Path, log: Path) -> Run:
    program, prefix = WAYS[way]
    argv: list[str | Path] = [
        "unshare", "--net", "--pid", "--mount-proc", "--kill-child", sys.executable, "-B",
        HERE / "enclosed.py", tree, project.results, log, build / program,
        *prefix, "sh", "-c", f"{project.shell}\n{project.run}"]
    return Run(**json.loads(subprocess.run(argv, check=True, stdout=subprocess.PIPE).stdout))


def measure(project: Project, tree: Path, options: argparse.Namespace) -> None:
    """The ways take turns, and each round starts with another."""
    runs: dict[str, list[Run]] = {way: [] for way in options.ways}
    for turn in range(options.rounds):
        first = turn % len(options.ways)
        for way in options.ways[first:] + options.ways[:first]:
            log = options.results / f"{project.name}.{way}.{turn}.log"
            run = run_once(project, tree, way, options.build.resolve(), log)
            print(f"{project.name}, {way}: {len(run.passed)} passed in {run.seconds:.1f} s, "
                  f"{len(run.lines)} lines", file=sys.stderr)
            runs[way].append(run)
    for way, done in runs.items():
        (options.results / f"{project.name}.{way}.json").write_text(json.dumps(done, default=vars))


def recall(project: Project, way: str, results: Path) -> list[Run]:
    path = results / f"{project.name}.{way}.json"
    return [Run(**run) for run in json.loads(path.read_text())] if path.exists() else []


def always_passed(runs: list[Run]) -> set[str]:
    return set.intersection(*(set(run.passed) for run in runs))


def report(projects: list[Project], versions: dict[str, str], results: Path) -> bool:
    """Prints the table and the lost tests, and says whether each of those has its reason."""
    print("| Project | Language | Tests passed bare | Kept at ABI 4 | Kept uncapped "
          "| Lines printed | Bare, seconds | Ratio at ABI 4 | Ratio uncapped "
          "| Ratio of `run --profile dev` |\n|---|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    counts, ratios, notes, good = [], [], [], True
    for project in projects:
        bare, *confined = (recall(project, way, results) for way in ["bare", *CONFINED])
        if not (bare and always_passed(bare) and all(confined)):
            notes.append(f"{project.name}: NO RESULT, since a way has not run or no test passed")
            good = False
            continue
        tests, seconds = always_passed(bare), median(run.seconds for run in bare)
        lost = {way: tests - always_passed(runs) for way, runs in zip(CONFINED, confined)}
        for name in sorted(set.union(*lost.values())):
            ways = ", ".join(way for way in CONFINED if name in lost[way])
            notes.append(f"{project.name}, `{name}` ({ways}): "
                         + project.forbidden.get(name, "LOST WITH NO REASON"))
            good &= name in project.forbidden
        counts.append([len(tests), len(tests - lost["abi4"]), len(tests - lost["uncapped"]),
                       max(len(run.lines) for runs in confined for run in runs)])
        ratios.append([median(run.seconds for run in runs) / seconds for runs in confined])
        print_row(f"{project.name} {versions[project.name]}", project.language, counts[-1],
                  f"{seconds:.1f}", ratios[-1])
    print_row(f"All {len(counts)}, with the geometric mean", "", list(map(sum, zip(*counts))), "",
              list(map(geometric_mean, zip(*ratios))))
    print("".join(f"\n- {note}" for note in notes))
    return good


def print_row(name: str, language: str, counts: list[int], time: str, ratios: list[float]) -> None:
    cells = [name, language, *(f"{n:,}" for n in counts), time, *(f"{r:.2f}" for r in ratios)]
    print(f"| {' | '.join(cells)} |")


def main() -> int:
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder, with the test programs made")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these projects or languages")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--rounds", type=int, default=1, help="0 fetches, and prints kept results")
    parser.add_argument("--cache", type=Path, default=home / "landstrip-projects")
    parser.add_argument("--results", type=Path, help="for JSON and logs; CACHE/results by default")
    options = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("making the namespaces needs root; the projects run as an ordinary user")
    projects = read_projects()
    if options.only:
        if unknown := set(options.only).difference(*((p.name, p.language) for p in projects)):
            parser.error(f"no such project or language: {', '.join(unknown)}")
        projects = [p for p in projects if p.name in options.only or p.language in options.only]
    options.results = options.results or options.cache / "results"
    options.results.mkdir(parents=True, exist_ok=True)
    install_packages(projects)
    versions = {}
    for project in projects:
        tree, versions[project.name] = fetch(project, options.cache.resolve())
        if options.rounds:
            measure(project, tree, options)
    return 0 if report(projects, versions, options.results) else 1


if __name__ == "__main__":
    sys.exit(main())
