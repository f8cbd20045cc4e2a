"""Rules about home, and folders that change while a command runs."""

from subprocess import PIPE

import pytest

from harness import P, filesystem


@pytest.mark.portable
def test_home_is_never_a_pattern(every_box):
    box = every_box
    home, lookalike = box.mkdir("$OUT/h[12]*"), box.mkdir("$OUT/h1")
    box.run(filesystem(allowWrite=["~/*.log"]), "touch", home / "a.log", lookalike / "a.log",
            env={"HOME": home})
    assert (home / "a.log").exists() and not (lookalike / "a.log").exists()


def run_while_adding(box, script, name, options=()):
    """Makes a file from outside, after the launch and before the script."""
    process = box.start(P, "sh", "-c", f"echo; read line; {script}", options=options,
                        stdin=PIPE, bufsize=0)
    process.stdout.readline()
    box.write(name, "added")
    return box.finish(process, "go\n")


@pytest.mark.parametrize("traps", ["writes", "all"])
def test_a_denied_folder_that_appears_during_the_run_is_denied(every_box, traps):
    result = run_while_adding(every_box, "cat ~/.ssh/id", "~/.ssh/id", ["--traps", traps])
    assert not result.stdout and "Permission denied" in result.stderr


def test_traps_all_lifts_the_limits_of_folders_above_a_denial(every_box):
    every_box.write("~/.ssh/id", "classified")
    result = run_while_adding(every_box, "cat ~/new && probe open ~ O_RDONLY", "~/new",
                              ["--traps", "all"])
    assert result.ok().stdout == "added"
