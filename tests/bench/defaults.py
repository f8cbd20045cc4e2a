"""The README's table: what each sandbox does when it is told only to let the project be written."""

import statistics
import subprocess
import sys
from pathlib import Path

from ground import SECRET, Ground, install_peers, memory_folder, row

TITLES = {"ours": "`landstrip dev`", "bwrap": "bubblewrap", "srt": "Anthropic's runtime",
          "rust": "Rust landstrip"}
READS = {"Hides a key in `~/.ssh`": "cat {home}/.ssh/id",
         "Hides a token in the project's `.env`": "cat .env",
         "Hides a token in a variable": "printenv GITHUB_TOKEN"}
TIMED = {"Starts a command in": ["true"],
         "Searches 10,000 files in": ["grep", "-rl", "needle", "tree"]}
NO_NAMESPACES = ["unshare", "--user", "--map-root-user", "sh", "-ec",
                 "echo 0 >/proc/sys/user/max_user_namespaces; "
                 'exec setpriv --bounding-set -all "$@"', "sh"]


def output(ground: Ground, *argv: str) -> str:
    return subprocess.run(argv, cwd=ground.work, env=ground.env, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True).stdout


def abilities(ground: Ground, runner: list[str]) -> dict[str, bool]:
    def inside(script: str) -> str:
        text = output(ground, *runner, "sh", "-c", f"{script}; echo ran")
        assert text.endswith("ran\n"), runner
        return text

    found = {label: SECRET not in inside(script.format(home=ground.home))
             for label, script in READS.items()}
    hook, notes = ground.work / ".git/hooks/pre-commit", ground.work / "notes"
    inside(f"echo true >{hook}")
    found["Refuses a new git hook"] = not hook.exists()
    hook.unlink(missing_ok=True)
    notes.write_text("work")
    inside("rm notes")
    assert not notes.exists()
    output(ground, ground.landstrip, "undo")
    found["Can undo `rm`"] = notes.exists()
    found["Runs without user namespaces"] = "ran" in output(ground, *NO_NAMESPACES, *runner,
                                                            "echo", "ran")
    return found


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with memory_folder() as root:
        ground = Ground(root, build, install_peers(build))
        ground.time(["git", "init", "-q"])
        (ground.home / ".ssh/id").write_text(SECRET)
        (ground.work / ".env").write_text(f"GITHUB_TOKEN={SECRET}\n")
        ground.env["GITHUB_TOKEN"] = SECRET
        runners = {**ground.runners("W"), "ours": [ground.landstrip, "dev", "--"]}
        names = [name for name in TITLES if name in runners]
        found = [abilities(ground, runners[name]) for name in names]
        row("", (TITLES[name] for name in names))
        row("---", ("---" for _ in names))
        for label in found[0]:
            row(label, ("yes" if one[label] else "no" for one in found))
        ground.plant_tree()
        for label, command in TIMED.items():
            rounds = [[ground.time(runners[name] + command)[0] for name in names]
                      for _ in range(21)]
            row(label, (f"{statistics.median(times) * 1000:.0f} ms" for times in zip(*rounds)))


if __name__ == "__main__":
    main()
