"""What a command writes in git's folder is installed, or the command fails and nothing is lost."""

import pytest
from guard.project import WS, inside, outside
from harness import PYTHON

COPIES = {
    "cp -a": "cp -a r c",
    "cp -r": "cp -r r c",
    "one file": "git init -q c; rm c/.git/config; cp r/.git/config c/.git/config",
    "tar": "mkdir c; tar c -C r . | tar x -C c",
    "python": f"{PYTHON} -c 'import shutil; shutil.copytree(\"r\", \"c\")'",
}
ORDINARY = """git clone -q . r; cd r; git config branch.main.vscode-merge-base origin/main
    git config alias.co checkout; git config core.fsmonitor false
    git config branch.main.pushRemote fork; git submodule -q add $OUT/remote s"""


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_has_its_config(user_repo, copy):
    outside(user_repo, ORDINARY)
    before = user_repo.read("r/.git/config")
    inside(user_repo, ["--profile", "dev"], f"{COPIES[copy]} && rm -rf r")
    assert user_repo.read("c/.git/config") == before
    if copy != "one file":
        assert outside(user_repo, "git -C c/s rev-parse --show-toplevel").endswith("/c/s\n")


@pytest.mark.parametrize("harm", ["git config core.pager x", "echo a >.git/hooks/update"])
@pytest.mark.parametrize("copy", [name for name in COPIES if name != "one file"])
def test_a_copy_that_is_refused_fails_and_the_original_stays(user_repo, copy, harm):
    outside(user_repo, f"git clone -q . r; cd r; {harm}")
    result = user_repo.sh(WS, f"{COPIES[copy]} && rm -rf r")
    assert result.status and result.traps and user_repo.path("r/.git/config").exists()


def test_a_move_works_or_leaves_the_original(user_repo):
    make = "git clone -q . $TMPDIR/r; git -C $TMPDIR/r config core.pager x"
    result = user_repo.sh(WS, f"{make}; mv $TMPDIR/r c || git -C $TMPDIR/r config core.pager")
    assert result.stdout == "x\n" and result.trap["git_setting"]["key"] == "core.pager"
    inside(user_repo, [*WS, "--allow-git-setting", "core.pager"], f"{make}; mv $TMPDIR/r d")
    assert inside(user_repo, WS, "mv d e; git -C e config core.pager") == "x\n"


def test_what_is_refused_late_is_kept_and_fails_the_run(user_repo):
    text = "[core]\npager = x\n"
    user_repo.write("a", text)
    result = user_repo.sh(WS, "git init -q n; rm n/.git/config; cat a >n/.git/config; rm a",
                          options=["--trap-format", "text"])
    assert result.status == 1 and "is kept as" in result.stderr
    assert user_repo.read("n/.git/config.refused") == text
    assert not user_repo.path("n/.git/config").exists()
    result = user_repo.sh(WS, f"printf '{text}' >n/.git/config; echo a >next || echo failed")
    assert result.stdout == "failed\n" and user_repo.read("n/.git/config.1.refused") == text


READ_BACK = """
import os
os.makedirs("m/.git")
for n in range(50):
    with open("m/.git/config", "w") as file:
        file.write(f"[user]\\nname={n}\\n")
        if n % 2:
            file.flush()
            assert open("m/.git/config").read().endswith(f"={n}\\n")
    for _ in range(60):
        assert open("m/.git/config").read().endswith(f"={n}\\n")
    os.unlink("m/.git/config")
"""


def test_a_file_is_read_back_at_once(user_repo):
    user_repo.python(WS, READ_BACK).ok()


THREADS = """
import os, threading
def next_thread():
    thread = threading.Thread()
    thread.start(), thread.join()
    return thread.native_id
def cost():
    first = next_thread()
    for _ in range(300):
        os.mkdir("d"), os.rmdir("d")
    return next_thread() - first
os.makedirs("m/.git")
with open("m/.git/config", "w") as file:
    file.write("[user]\\n"), file.flush()
    print(min(abs(cost()) for _ in range(5)))
"""


def test_an_open_draft_starts_no_thread_for_each_call(repo):
    assert int(repo.python(WS, THREADS).ok().stdout) < 300


def test_adoption_replaces_a_file_only_if_it_must_and_undo_knows(user_repo):
    outside(user_repo, """
        for d in a b c; do mkdir -p $d/refs $d/hooks; echo '[user]' >$d/config; done
        touch b/hooks/update; ln b/config b.link; ln c/config c.link""")

    def inodes():
        return [user_repo.path(f"{name}/config").stat().st_ino for name in "abc"]
    before = inodes()
    user_repo.sh(WS, "mkdir a/objects b/objects c/objects", options=["--record"])
    assert [old == new for old, new in zip(before, inodes())] == [True, True, False]
    user_repo.cli("undo").ok()
    assert not user_repo.path("c/objects").exists()
    assert user_repo.path("c/config").samefile(user_repo.path("c.link"))
