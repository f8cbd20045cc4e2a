"""doctor's report for a person, and the checks of --full."""

import json
import os
import pty
import shutil

import pytest


def on_terminal(box, *words):
    ours, theirs = pty.openpty()
    try:
        status = box.cli("doctor", *words, stdout=theirs).status
        return status, os.read(ours, 1 << 16).decode()
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("abi", [1, 4])
def test_an_old_landlock_lacks_nothing(make_box, abi):
    status, text = on_terminal(make_box(abi=abi))
    assert status == 0 and "\nWorks " in text and f"landlockAbi={abi}" in text
    assert "signalScoping=true" in text and "Landlock" not in text


def test_a_lack_comes_with_its_cost_and_its_remedy(make_box):
    status, text = on_terminal(make_box(abi=0), "--backend", "landlock")
    labels = [line[:9].strip() for line in text.splitlines()[2:] if line[:9].strip()]
    assert status == 1 and labels[:5] == ["FAILED", "Found", "Lacks", "Cost", "To do"]
    assert "Linux 5.13" in text and max(map(len, text.splitlines())) <= 80


def test_json_can_be_asked_for_on_a_terminal(box):
    assert json.loads(on_terminal(box, "--json")[1]) == box.cli("doctor").ok().json


@pytest.fixture
def tools(box):
    """A PATH with the basic commands alone, since real toolchains are slow."""
    folder = box.mkdir("~/bin")
    for name in "bash cat git grep id ln ls mkdir mv rm uname".split():
        (folder / name).symlink_to(shutil.which(name))
    return folder


def test_every_check_passes_and_nothing_is_left(box, tools):
    result = box.cli("doctor", "--full", "--json", env={"PATH": tools})
    checks = result.ok().json["checks"]
    others = [check for check in checks if check["outcome"] != "ok"]
    assert len(checks) - len(others) >= 12
    assert all(check["details"][0].endswith(" is not installed") for check in others), others
    assert os.listdir(box.tmp) == [] and os.listdir(box.home) == ["bin"]


def test_a_failure_is_shown_with_no_name_or_secret_and_a_broken_tool_is_skipped(box, tools):
    box.write(tools / "npm", f"""#!/bin/sh
              echo "by Ada.Lovelace in $PWD from {box.home}/bin with [$MY_KEY]\033"
              echo >../outside/file""", 0o755)
    box.write(tools / "cargo", "#!/bin/sh\nexit 3\n", 0o755)
    result = box.cli("doctor", "--full", env={"PATH": tools, "USER": "ada.lovelace", "MY_KEY": "k"})
    assert result.status == 1 and result.stdout.endswith(" 1 failed.\n")
    assert "FAILED    npm test runs" in result.stdout and "skipped   Cargo" in result.stdout
    assert "by <USER> in <scratch>/home/work from <HOME>/bin with []" in result.stdout
    assert str(box.root) not in result.stdout and "\033" not in result.stdout
