"""Times landstrip against the bare command and other sandboxes, all in one run."""

import argparse
import os
import platform
import shutil
from pathlib import Path

import chart
import recording
import scaling
from ground import Ground, build_static, install_peers, memory_folder
from works import WORKS, measure

FIGURES = {**scaling.FIGURES, **recording.FIGURES}


def parse_arguments() -> argparse.Namespace:
    keys = list(dict.fromkeys(work.key for work in WORKS)) + list(FIGURES)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("source", type=Path)
    parser.add_argument("--only", nargs="+", choices=keys, default=keys)
    parser.add_argument("--chart", type=lambda name: Path(name).resolve(), help="an SVG to write")
    return parser.parse_args()


def row(label: str, times: dict[str, float]) -> str:
    cells = [f"{times[name] / times['bare']:.2f}" if name in times else "-"
             for name in chart.SERIES]
    speed = times["rust"] / times["ours"] if "rust" in times else None
    versus = f"{1 / speed:.2f} (speed {speed:.1f}x)" if speed else "-"
    return f"| {label} | {times['bare'] * 1000:,.2f} ms | {' | '.join(cells)} | {versus} |"


def main() -> None:
    arguments = parse_arguments()
    modules = install_peers(arguments.build)
    if "launch" in arguments.only:
        build_static(arguments.build, arguments.source)
    print(f"Linux {platform.release()}, {os.cpu_count()} cores, uid {os.getuid()}; "
          "medians, as multiples of the bare command\n")
    print(f"| Work | Bare | {' | '.join(title for title, _ in chart.SERIES.values())} "
          "| Ours / Rust |\n" + "|---" * 7 + "|")
    with memory_folder() as root:
        ground = Ground(root, arguments.build, modules)
        ground.plant_tree()
        rows = {}
        for work in (work for work in WORKS if work.key in arguments.only):
            if not (shutil.which(arguments.build / work.program) and shutil.which(work.command[0])):
                print(f"| {work.label} | not measured: needs {work.program}, {work.command[0]} |")
                continue
            rows[work.label] = measure(ground, work)
            print(row(work.label, rows[work.label]), flush=True)
        print()
        for key in filter(arguments.only.__contains__, FIGURES):
            print("-", FIGURES[key](ground), flush=True)
    if arguments.chart:
        arguments.chart.write_text(chart.draw(rows))


if __name__ == "__main__":
    main()
