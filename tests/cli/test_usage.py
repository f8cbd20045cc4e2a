"""Help, and command lines that are wrong."""

import os
import re
import shlex

import pytest

from harness import SOURCE, W

COMMANDS = ["run", "policy", "policy validate", "policy resolve", "policy compile",
            "policy explain", "policy diff", "policy learn", "proxy", "doctor"]
FLAG = r"(?<![\w-])--[a-z][a-z-]+"

MISTAKES = {
    "": "name a command",
    "policy": "validate, resolve",
    "rnu -- touch ran": "unknown command 'rnu'",
    "help rnu": "unknown command 'rnu'",
    "validate": "unknown command",
    "windows status": "only Windows",
    "run": "after --",
    "run --": "after --",
    "run touch ran": "unexpected 'touch'",
    "run --allow-wirte . -- touch ran": "unknown option '--allow-wirte'",
    "run --allow-w . -- touch ran": "unknown option",
    "run -p -- touch ran": "-p needs a value",
    "run --allow-write --deny-read=x -- touch ran": "--allow-write needs a value",
    "run --allow-network=no -- touch ran": "takes no value",
    "run --mode sandbox -- touch ran": "read-only|workspace-write",
    "run --mode read-only --mode workspace-write -- touch ran": "given twice",
    "run --cache-dir= -- touch ran": "empty",
    "run --target macos -- touch ran": "does not apply",
    "run --traps some -- touch ran": "none|writes|all",
    "run --enforcement lax -- touch ran": "strict|default|best-effort",
    "run -p - -- touch ran": "--policy-format",
    "run -p - -p - --policy-format json -- touch ran": "only one",
    "run --trap-fd 2 -- touch ran": "3 or higher",
    "run --trap-fd 3x -- touch ran": "3 or higher",
    "run --trap-fd 4294967299 -- touch ran": "3 or higher",
    "run --trap 77 -- touch ran": "not open",
    "run --inherit 77 -- touch ran": "not open",
    "run --inherit , -- touch ran": "3 or higher",
    "run --artifact a --deny-read x -- touch ran": "whole policy",
    "run --artifact a --mode danger-full-access -- touch ran": "whole policy",
    "run --artifact a --cache-dir c -- touch ran": "compiled already",
    "run --mode danger-full-access --deny-write ran -- touch ran": "no sandbox",
    "policy validate policy.json": "after -p",
    "policy validate --target plan9": "linux|macos",
    "policy resolve --emit sbpl": "landlock or bpf",
    "policy compile": "either -o",
    "policy compile -o a --cache-dir c": "either -o",
    "policy compile --check --cache-dir c": "--check needs",
    "policy compile -o -": "needs a file",
    "policy compile --mode danger-full-access -o a": "no policy",
    "policy diff one": "two arguments",
    "doctor now": "unexpected 'now'",
}


def assert_usage_error(result, words):
    assert (result.status, result.stdout) == (2, ""), result
    assert list(result.trap) == ["kind", "code", "message"]
    assert (result.trap["kind"], result.trap["code"]) == ("usage", "USAGE_ERROR")
    assert words in result.trap["message"]
    assert "\nUsage: landstrip" in result.trap["message"]


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_named_and_nothing_happens(box, line):
    assert_usage_error(box.cli(*shlex.split(line)), MISTAKES[line])
    assert not os.listdir(box.work)


@pytest.mark.parametrize("line, words", [
    ("", "no artifact"), ("-- true", "no artifact"), ("a", "after --"),
    ("a true", "unexpected 'true'"), ("a -p b -- true", "unknown option '-p'"),
    ("a --trap-fd 1 -- true", "3 or higher"),
])
def test_the_loader_names_mistakes(box, line, words):
    assert_usage_error(box.bare(box.programs.loader, *line.split()), words)


def test_a_huge_word_leaves_room_for_the_usage_line(box):
    assert_usage_error(box.cli("run", "--" + "\x01" * 50000), "unknown option")


def test_a_quoted_word_cannot_drive_the_terminal(box):
    result = box.cli("run", "--trap-format", "text", "--\x1b[2J\nUsage: x")
    assert result.stderr.startswith("landstrip: unknown option '--\\x1b[2J\\x0aUsage: x'\n")


@pytest.mark.parametrize("words", [["-p", "p.json"], ["-pp.json"], ["-p=p.json"],
                                   ["--policy", "p.json"], ["--policy=p.json"]])
def test_each_spelling_of_an_option(box, words):
    box.write("p.json", W)
    assert box.cli("policy", "resolve", *words).ok().json["writeRoots"] == [str(box.work)]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_is_the_same_every_way_and_has_examples(box, command):
    words = command.split()
    text = box.cli("help", *words).ok().stdout
    assert box.cli(*words, "--help").ok().stdout == box.cli(*words, "-h").ok().stdout == text
    assert f"Usage: landstrip {command}" in text
    assert "Examples:\n  landstrip" in text
    assert max(map(len, text.splitlines())) <= 90


def test_the_manual_has_every_command_and_flag(box):
    def spelled_out(page):
        return (SOURCE / "man" / page).read_text().replace("Fl -", "--")

    manual = spelled_out("landstrip.1")
    for command in COMMANDS:
        assert f"Cm {command}" in manual
        flags = re.findall(FLAG, box.cli("help", *command.split()).ok().stdout)
        assert set(flags) <= set(re.findall(FLAG, manual))
    flags = re.findall(FLAG, box.bare(box.programs.loader, "--help").ok().stdout)
    assert set(flags) <= set(re.findall(FLAG, spelled_out("landstrip-exec.1")))


def test_both_programs_give_the_same_version(box):
    version = re.fullmatch(r"landstrip (\d+\.\d+\.\d+)\n", box.cli("--version").ok().stdout)[1]
    assert box.cli("run", "-V").ok().stdout == f"landstrip {version}\n"
    assert box.bare(box.programs.loader, "-V").ok().stdout == f"landstrip-exec {version}\n"
