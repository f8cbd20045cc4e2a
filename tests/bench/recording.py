"""What --record costs: against the size of the tree, and against the same run unrecorded."""

import os
import shutil
import statistics

from ground import Ground

LARGE_TREE = int(os.environ.get("BENCH_LARGE_TREE", 1_000_000))
FILES_A_FOLDER = 1000


def launcher(ground: Ground, policy: str, *options: str) -> list[str]:
    return [ground.landstrip, "run", "-p", str(ground.root / f"{policy}.json"), *options, "--"]


def forget(ground: Ground) -> None:
    shutil.rmtree(ground.home / ".local", ignore_errors=True)


def tree_growth(ground: Ground) -> str:
    times: dict[int, list[float]] = {100: [], LARGE_TREE: []}
    for size in times:
        ground.write_policy(f"tree{size}", {"filesystem": {"allowWrite": [f"tree{size}"]}})
        for i in range(size):
            folder = f"{ground.work}/tree{size}/{i // FILES_A_FOLDER}"
            if i % FILES_A_FOLDER == 0:
                os.makedirs(folder)
            os.mknod(f"{folder}/{i}")
    for _ in range(101):
        for size, seconds in times.items():
            command = ["sh", "-c", f"echo x >tree{size}/0/0"]
            seconds.append(ground.time(launcher(ground, f"tree{size}", "--record") + command)[0])
    for size in times:
        shutil.rmtree(ground.work / f"tree{size}")
    forget(ground)
    few, many = map(statistics.median, times.values())
    return (f"recording one changed file: {few * 1000:.1f} ms in a tree of 100, "
            f"{many / few:.2f} times that in a tree of {LARGE_TREE:,}")


def recording_cost(ground: Ground) -> str:
    """tar and rm are runs of their own, so that rm has to save each file."""
    policy = {"allowWrite": ["."]}
    ground.write_policy("plain", {"filesystem": policy})
    ground.write_policy("holed", {"filesystem": {**policy, "denyWrite": ["**/.env"]}})
    commands = [["tar", "xf", "tree.tar", "--one-top-level=x"], ["rm", "-r", "x"]]

    def turn(name: str, recorded: bool) -> list[float]:
        forget(ground)
        start = ([ground.landstrip, "dev", *["--no-record"] * (not recorded), "--"] if name == "dev"
                 else launcher(ground, name, *["--record"] * recorded))
        return [ground.time(start + each)[0] for each in commands]

    parts = []
    for name, label in (("plain", "with no denial"), ("holed", "under a glob denial"),
                        ("dev", "in landstrip dev")):
        turns = [turn(name, False) + turn(name, True) for _ in range(11)]
        tar, rm, tar_recorded, rm_recorded = map(statistics.median, zip(*turns))
        parts.append(f"{label}, tar x {tar_recorded / tar:.2f}, rm -r {rm_recorded / rm:.2f} and "
                     f"both {(tar_recorded + rm_recorded) / (tar + rm):.2f}")
    forget(ground)
    return "recorded, as a multiple of unrecorded: " + "; ".join(parts)


FIGURES = {"record-tree": tree_growth, "record": recording_cost}
