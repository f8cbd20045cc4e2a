"""Finding a program, and quoting for it. test_wine.py has the quoting read back."""

import pytest

from windows.machine import CONTAINER, WORK

SHELL = r"C:\Windows\cmd.exe /d /e:on /v:off /s /c "


def line(machine, *argv):
    reply = machine.run(CONTAINER, argv=argv)
    return reply["child"]["line"] if reply["ok"] else reply["code"]


@pytest.mark.parametrize("argument, quoted", [
    ("plain", "plain"), ("", '""'), ("a b", '"a b"'), ("a\\b\\", "a\\b\\"),
    ('say "hi"', r'"say \"hi\""'), ("a b\\", r'"a b\\"'), ('\\"', r'"\\\""'),
    ("é\t%PATH%&", '"é\t%PATH%&"'),
])
def test_an_argument_stays_one_argument(machine, argument, quoted):
    assert line(machine, "C:/a b/t.exe", argument) == rf'"C:\a b\t.exe" {quoted}'


@pytest.mark.parametrize("argument, quoted", [
    ("--flag", "--flag"), ("", '""'), ("a&b", '"a&b"'), ('"&calc', '"""&calc"'), ("a=b", '"a=b"'),
    ("%PATH%", '"%%cd:~,%PATH%%cd:~,%"'), ("a b\\", r'"a b\\"'), ("é", '"é"'),
])
def test_an_argument_of_a_batch_file_is_never_a_command(machine, argument, quoted):
    assert line(machine, "C:/x/npm.cmd", argument) == SHELL + rf'""C:\x\npm.cmd" {quoted}"'


@pytest.mark.parametrize("name", ["a.bat", "a.CMD", "a.bat . "])
def test_a_batch_file_takes_no_line_break(machine, name):
    assert line(machine, f"{WORK}/{name}", "a\nb") == "LAUNCH_FAILED"
    assert line(machine, f"{WORK}/a.exe", "a\nb").endswith('"a\nb"')


@pytest.mark.parametrize("program, longest", [("C:/t.exe", 32766), ("C:/t.cmd", 8191)])
def test_a_line_that_windows_would_not_take_is_refused(machine, program, longest):
    count = longest - len(line(machine, program, "é")) + 1
    assert len(line(machine, program, "é" * count)) == longest
    assert line(machine, program, "é" * (count + 1)) == "LAUNCH_FAILED"


@pytest.mark.parametrize("name, path, pathext, candidates", [
    ("npm", r'C:\a\;;"C:\b;c"', ".EXE;.CMD",
     ["C:/a/npm.EXE", "C:/a/npm.CMD", "C:/b;c/npm.EXE", "C:/b;c/npm.CMD"]),
    ("py3.12", "C:\\", ".EXE", ["C:/py3.12", "C:/py3.12.EXE"]),
    (r".\t", r"C:\a", None, ["./t.COM", "./t.EXE", "./t.BAT", "./t.CMD"]),
    ("t", None, None, []),
    ("", r"C:\a", None, []),
])
def test_programs_are_found_by_path_and_pathext(machine, name, path, pathext, candidates):
    reply = machine.do("candidates", name=name, path=path, pathext=pathext)
    assert reply["candidates"] == candidates
