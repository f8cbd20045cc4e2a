"""Every way into landstrip, timed around `true`, in turns with bubblewrap."""

import argparse
import ctypes
import json
import os
import shutil
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ground import Ground, memory_folder

Way = Callable[[], float]

ROUNDS, SECONDS_EACH = 31, 12
# The title, whether the home is lived in, and the project's folders of ten files.
COLUMNS = [("Empty home, 100 files", False, 10), ("Lived-in home, 100 files", True, 10),
           ("Lived-in home, 100,000 files", True, 10_000)]
RUN, DEV = "`landstrip run --profile dev`", "`landstrip dev`"
TARGETS = {RUN: "1.25×", DEV: "2×"}
ON_PATH = """.local/bin bin .cargo/bin go/bin .nvm/versions/node/v22/bin .pyenv/shims .pyenv/bin
    .bun/bin .deno/bin""".split()
FOLDERS = """.cache/pip/http .cache/go-build/00 .cache/yarn .npm/_cacache/index-v5 .config/gh
    .cargo/registry/index .rustup/toolchains go/pkg/mod/cache .m2/repository .gradle/caches
    .local/share .config/nvim Documents Downloads""".split()
FILES = {".gitconfig": "[user]\nname = A\nemail = a@example.org\n[alias]\nco = checkout\n",
         ".npmrc": "fund=false\n", ".claude.json": "{}", ".claude/settings.json": "{}",
         **dict.fromkeys(".bashrc .profile .zshrc .vimrc .bash_history .aws/credentials".split(),
                         "# mine\n")}
KEY = {"ANTHROPIC_API_KEY": "sk-ant-api03-" + "made-up-" * 8}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def plant(top: Path, folders: int) -> None:
    for i in range(folders):
        folder = top.joinpath(*f"{i:04}")
        folder.mkdir(parents=True)
        for j in range(10):
            (folder / f"f{j}.c").write_text("int x;\n")


def furnish(ground: Ground, lived_in: bool, folders: int) -> None:
    path = [ground.root / "programs", "/usr/local/bin", "/usr/bin", "/bin"]
    (ground.root / "programs").mkdir()
    shutil.copy("/bin/true", ground.root / "programs/claude")
    if lived_in:
        for name in ON_PATH + FOLDERS:
            (ground.home / name).mkdir(parents=True, exist_ok=True)
        for name, text in FILES.items():
            write(ground.home / name, text)
        path = [*(ground.home / name for name in ON_PATH), *path]
    ground.env["PATH"] = ":".join(map(str, path))
    plant(ground.work / "src", folders)
    ground.time(["sh", "-c", "git init -q && git add . && git -c gc.auto=0 -c user.name=A "
                 "-c user.email=a@example.org commit -qm start"])
    plant(ground.work / "few", 1)
    plant(ground.work / "many", 100)


def npm_command(ground: Ground) -> Path | None:
    """Installs this build's program under the manifest of the source, less its build step."""
    if not shutil.which("npm"):
        return None
    manifest = json.loads((Path(__file__).parents[2] / "package.json").read_text())
    package, user = ground.root / "package", ground.root / "npm-user"
    write(package / "package.json",
          json.dumps({key: manifest[key] for key in ("name", "version", "bin")}))
    program = package / manifest["bin"]["landstrip"]
    program.parent.mkdir(parents=True)
    shutil.copy(ground.landstrip, program)
    ground.time(["npm", "install", "--offline", "--install-links", "--no-audit", "--no-fund",
                 "--prefix", str(user), str(package)])
    return user / "node_modules/.bin/landstrip"


def finish(child: int, start: float) -> float:
    assert child > 0 and not os.waitpid(child, 0)[1], "the launch failed"
    return time.perf_counter() - start


def on_terminal(ground: Ground, argv: list[str]) -> float:
    ours, theirs = os.openpty()
    actions = [(os.POSIX_SPAWN_OPEN, fd, os.ttyname(theirs), os.O_RDWR, 0) for fd in range(3)]
    start = time.perf_counter()
    seconds = finish(os.posix_spawn(argv[0], argv, ground.env, file_actions=actions, setsid=True),
                     start)
    os.close(ours)
    os.close(theirs)
    return seconds


def library_spawn(ground: Ground, policy_file: str) -> Way:
    def array(*words: str) -> object:
        return (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words))

    def spawn() -> float:
        start = time.perf_counter()
        return finish(library.landstrip_spawn(policy, loader, None, argv, envp, None), start)

    library = ctypes.CDLL(str(ground.build / "liblandstrip.so.1"))
    library.landstrip_policy_new.restype = ctypes.c_void_p
    policy = ctypes.c_void_p(library.landstrip_policy_new())
    assert not library.landstrip_policy_add_file(policy, os.fsencode(policy_file))
    loader, argv = os.fsencode(ground.build / "landstrip-exec"), array("true")
    envp = array(*map("=".join, ground.env.items()))
    return spawn


def ways(ground: Ground, session: str, npm: Path | None) -> dict[str, Way]:
    def command(*argv: str) -> Way:
        return lambda: ground.time(list(argv))[0]

    def ours(words: str) -> Way:
        return command(ground.landstrip, *words.split())

    def after(first: Way, timed: Way) -> Way:
        return lambda: (first(), timed())[1]

    policy, loader = str(ground.root / "P.json"), str(ground.build / "landstrip-exec")
    artifact = str(ground.root / "dev.art")
    ours(f"policy compile --profile dev -o {artifact}")()
    extension = "--mode workspace-write --profile extension"
    found = {
        "bubblewrap": command(*ground.runners("P")["bwrap"], "true"),
        RUN: ours("run --profile dev -- true"),
        DEV: ours("dev -- true"),
        f"{DEV} on a terminal":
            partial(on_terminal, ground, [ground.landstrip, "dev", "--", "true"]),
        "`landstrip claude`, with no key": ours("claude"),
        "`landstrip claude`, with a key for the proxy to hold":
            command("env", *map("=".join, KEY.items()), ground.landstrip, "claude"),
        "`landstrip run -p P`": ours(f"run -p {policy} -- true"),
        "`landstrip-exec`, with P compiled": command(loader, f"{policy}.art", "--", "true"),
        "`landstrip-exec`, with `dev` compiled": command(loader, artifact, "--", "true"),
        "`landstrip_spawn`, with P": library_spawn(ground, policy),
        "An extension's command, in a session and recorded":
            ours(f"run {extension} --session {session} --session-owner {os.getpid()} "
                 "--try-record --tag turn -- true"),
        "An extension's `policy review`": ours("policy review --profile extension"),
        "An extension's `policy resolve`": ours("policy resolve --profile extension"),
        "An extension's `policy explain`": ours(f"policy explain {extension} write notes"),
    }
    for folder, count in (("few", "10"), ("many", "1,000")):
        found[f"`landstrip changes`, after {count} files were removed"] = after(
            ours(f"dev -- rm -r {folder}"), ours("changes"))
        found[f"`landstrip undo` of those {count}"] = ours("undo")
    if npm:
        found["`landstrip --version` through npm's command"] = command(str(npm), "--version")
    return found


def medians(ground: Ground, npm: Path | None) -> dict[str, float]:
    session = f"bench-{os.getpid()}"
    timed = ways(ground, session, npm)
    # The library reads this process's own.
    os.environ["HOME"] = ground.env["HOME"]
    rounds: list[list[float]] = []
    end = time.monotonic() + SECONDS_EACH
    while len(rounds) <= 3 or (len(rounds) <= ROUNDS and time.monotonic() < end):
        rounds.append([way() for way in timed.values()])
    ground.time([ground.landstrip, "session", "end", session])
    # The first launch makes the private home.
    return dict(zip(timed, map(statistics.median, zip(*rounds[1:]))))


def report(root: Path, build: Path) -> None:
    grounds = [Ground(root / str(i), build, root / "no-peers") for i in range(len(COLUMNS))]
    npm = npm_command(grounds[-1])
    # The largest first, since a launch lists each folder that changed in the last seconds.
    for ground, (_, lived_in, folders) in reversed(list(zip(grounds, COLUMNS))):
        furnish(ground, lived_in, folders)
    columns = [medians(ground, npm) for ground in grounds]
    print("| Way in |", " | ".join(title for title, _, _ in COLUMNS), "| Target |")
    print("|---|" + "--:|" * (len(COLUMNS) + 1))
    for label in columns[0]:
        cells = (f"{one[label] * 1000:.1f} ms, {one[label] / one['bubblewrap']:.2f}×"
                 for one in columns)
        print("|", " | ".join([label, *cells, TARGETS.get(label, "")]), "|", flush=True)


def report_as(user: int, root: Path, build: Path) -> None:
    """In a child, since only root can take the folder's mount away again."""
    os.chown(root, user, user)
    if child := os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    try:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
        report(root, build)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda text: Path(text).resolve())
    parser.add_argument("--user", type=int, metavar="UID", help="as root, measure as this user")
    options = parser.parse_args()
    if not shutil.which("bwrap"):
        sys.exit("the times are compared with bubblewrap's, so install that")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with memory_folder() as root:
        if options.user:
            report_as(options.user, root, options.build)
        else:
            report(root, options.build)


if __name__ == "__main__":
    main()
