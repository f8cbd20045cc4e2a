"""inotify tells a command of each change as it does outside."""

import pytest

from harness import PYTHON, W, network

# Every event but those of reading, since the supervisor reads what it judges or saves.
WATCH = """
import ctypes, os, shutil, socket, struct
libc, CHANGES, watched = ctypes.CDLL(None), 0xFCE, {}
events = libc.inotify_init1(os.O_NONBLOCK)
def watch(path):
    watched[libc.inotify_add_watch(events, path.encode(), CHANGES)] = path
def write(path, mode="w"):
    with open(path, mode) as file:
        file.write("new")
def serve(path):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path), server.listen()
for folder, _, files in os.walk("."):
    watch(folder), [watch(f"{folder}/{name}") for name in files]
for step in '''write("new"), watch("new"), write("new"), os.unlink("new")
write("a"), write("b", "a"), os.chmod("b", 0o600)
os.unlink("a")
os.rename("b", "moved"), os.rename("moved", "c")
os.unlink("d")
os.rmdir("empty")
os.rename("tree", "wood"), shutil.rmtree("wood")
os.mkdir("made"), watch("made"), write("made/f"), watch("made/f"), shutil.rmtree("made")
os.mkdir("run"), watch("run"), serve("run/s"), shutil.rmtree("run")
os.symlink("c", "link"), os.unlink("link")'''.splitlines():
    exec(step)
    data = os.read(events, 65536)
    while data:
        number, mask, _, size = struct.unpack_from("iIII", data)
        print(step, watched[number], data[16:16 + size].rstrip(bytes(1)), hex(mask))
        data = data[16 + size:]
"""
FILES = "a", "b", "c", "d", "tree/deep/f"


@pytest.mark.parametrize("options", [[], ["--record"]], ids=["plain", "recorded"])
def test_a_watcher_gets_the_events_that_it_gets_outside(user_box, options):
    box = user_box
    for top in "$WORK", "$OUT":
        box.mkdir(f"{top}/empty")
        for name in FILES:
            box.write(f"{top}/{name}", name)
    box.hand_over()
    bare = box.bare(PYTHON, "-ISBc", WATCH, cwd=box.out).ok().stdout.splitlines()
    assert "os.unlink(\"d\") ./d b'' 0x400" in bare
    confined = box.run(network(W, allowOwnSockets=True), PYTHON, "-ISBc", WATCH, options=options)
    assert confined.ok().stdout.splitlines() == bare
    if options:
        box.cli("undo").ok()
        assert tuple(box.read(name) for name in FILES) == FILES
