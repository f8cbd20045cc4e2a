"""`landstrip AGENT` and `landstrip dev`, as an ordinary user. tests/proxy has their questions."""
import re
import termios
from collections.abc import Callable
from pathlib import Path

import pytest
from advice.terminal import QUESTION, Terminal
from harness import CURRENT, ORDINARY, need, wait_until
from harness.box import Box
from profiles import registry

SHOW = '#!/bin/sh\nprintf "<%s>" "$LANDSTRIP" "$@"\n'
MARK = b"(landstrip) "


@pytest.fixture
def box(make_box: Callable[..., Box]) -> Box:
    box = make_box(user=ORDINARY)
    box.env["PATH"] = f"{box.home}/.local/bin:{box.env['PATH']}"
    return box


def agent(box: Box, name: str, script: str = SHOW) -> None:
    box.write(f"~/.local/bin/{name}", script, 0o755)


@pytest.mark.parametrize("word, program", [
    ("claude", "claude"), ("claude-code", "claude"), ("codex", "codex"), ("gemini", "gemini"),
    ("opencode", "opencode"), ("pi", "pi")])
def test_every_word_after_the_name_is_the_agents(box: Box, word: str, program: str) -> None:
    agent(box, program)
    words = ["--help", "-p", "two words", "", "--", "--allow-network", "-V"]
    shown = box.cli(word, *words).ok().stdout
    assert shown.startswith(f"<{word}>") and shown.endswith("".join(f"<{w}>" for w in words))


def test_options_come_before_the_name(box: Box) -> None:
    agent(box, "claude", '#!/bin/sh\necho x >"$OUT/$NAME"\n')
    refused = box.cli("claude", "--allow-write", box.out, env={"NAME": "a"})
    assert f"denied write {box.out}/a" in refused.stderr and not refused.traps
    box.cli("--allow-write", box.out, "claude", env={"NAME": "b"}).ok()
    box.cli("dev", "--allow-write", box.out, "--", "claude", env={"NAME": "c"}).ok()
    assert sorted(path.name for path in box.out.iterdir()) == ["b", "c"]


def test_streams_and_the_status_pass_with_no_terminal(box: Box) -> None:
    agent(box, "claude", "#!/bin/sh\ntr a-z A-Z; exit 7\n")
    result = box.cli("claude", "-p", input="piped\n")
    assert (result.status, result.stdout, result.stderr) == (7, "PIPED\n", "")


def test_it_records_unless_told_not_to(box: Box) -> None:
    box.write("notes", "kept")
    box.cli("dev", "--no-record", "--", "touch", "other").ok()
    assert box.cli("runs").ok().json["runs"] == []
    box.cli("dev", "--", "rm", "notes").ok()
    box.cli("undo").ok()
    assert box.read("notes") == "kept"


def test_a_back_end_that_cannot_record_or_ask_still_runs(box: Box) -> None:
    if box.cli("run", "--backend", "mounts", "--", "true").status:
        pytest.skip("this system has no mounts back end")
    person = Terminal(box, box.landstrip, "dev", "--backend", "mounts", "--", "touch", "made")
    assert person.finish() == 0 and box.path("made").exists()
    assert box.cli("dev", "--backend", "mounts", "--record", "--", "true").status == 1


@pytest.mark.parametrize("folder, installed, part", [
    ("~/.npm-global/bin", "~/.npm-global/lib/node_modules/a/cli", "../b/part"),
    ("~/.nvm/versions/node/v1/bin", "~/.nvm/versions/node/v1/lib/node_modules/a/cli", "../b/part"),
    ("~/.bun/bin", "~/.bun/install/global/node_modules/@a/a/cli", "../../b/part"),
    ("~/.local/bin", "~/.config/yarn/global/node_modules/a/cli", "../b/part"),
    ("~/agents/node_modules/.bin", "~/agents/node_modules/a/cli", "../b/part"),
    ("~/.local/bin", "~/.local/share/claude/versions/1", "part"),
    ("~/bin", "~/venvs/a/bin/cli", "../pyvenv.cfg")])
def test_the_program_runs_wherever_it_is_installed(box: Box, folder: str, installed: str,
                                                   part: str) -> None:
    secrets = " ".join(str(box.write(name, "x")) for name in ("~/agents/.env", "~/venvs/notes"))
    script = f'#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/{part}" {secrets}\n'
    program = box.write(installed, script, 0o755)
    box.write((program.parent / part).resolve(), "loaded")
    (box.mkdir(folder) / "claude").symlink_to(program)
    result = box.cli("claude", env={"PATH": f"{box.path(folder)}:{box.env['PATH']}"})
    assert result.stdout == "loaded"


def test_a_link_that_a_command_could_plant_opens_no_packages(box: Box) -> None:
    secret = box.write("~/other/node_modules/b/part", "secret")
    program = box.write("~/other/node_modules/a/cli", f"#!/bin/sh\ncat {secret}\n", 0o755)
    (box.mkdir("bin") / "claude").symlink_to(program)
    (box.mkdir("node_modules") / ".bin").symlink_to(box.mkdir("~/other/node_modules/.bin"))
    path = f"{box.work}/bin:{box.work}/node_modules/.bin:{box.env['PATH']}"
    result = box.cli("claude", env={"PATH": path})
    assert result.status and not result.stdout


@pytest.mark.parametrize("folder", [
    "{work}/.venv/bin", "{work}/node_modules/.bin", "{home}/alias/bin", "bin", ".", ""])
def test_an_agent_that_a_command_planted_is_not_run(box: Box, folder: str) -> None:
    (box.home / "alias").symlink_to(box.work)
    folder = folder.format(work=box.work, home=box.home)
    planted = box.write(box.work / folder / "claude", "#!/bin/sh\necho planted\n", 0o755)
    path = {"PATH": f"{folder}:{box.home}/.local/bin:/usr/bin:/bin"}
    refused = box.cli("claude", env=path)
    assert refused.status and not refused.stdout and "is in the project" in refused.stderr
    agent(box, "claude")
    assert box.cli("claude", env=path).ok().stdout.startswith("<claude>")
    assert box.cli("dev", "--", "claude", env=path).ok().stdout == "planted\n"
    box.write("~/.landstrip/profiles/claude.yaml", f"program: {planted.resolve()}")
    assert box.cli("claude", env=path).ok().stdout == "planted\n"


def test_a_new_file_that_hides_a_program_on_path_is_named(box: Box) -> None:
    path = {"PATH": f"{box.mkdir('.venv/bin')}:{box.env['PATH']}"}
    result = box.cli("dev", "--", "touch", ".venv/bin/ls", ".venv/bin/novel", "cat", env=path)
    assert "wrote .venv/bin/ls, which other programs run later" in result.ok().stderr


def test_a_planted_pyvenv_cfg_does_not_open_its_project(box: Box) -> None:
    secrets = [box.write(f"~/other/{name}", "secret") for name in ("notes", "deploy/notes")]
    box.write("~/other/pyvenv.cfg")
    box.path("~/other/lib").symlink_to("deploy")
    program = box.write("~/other/bin/tool", '#!/bin/sh\necho ran; cat "$@"\n', 0o755)
    (box.mkdir("~/.local/bin") / "tool").symlink_to(program)
    assert box.cli("dev", "--", "tool", *secrets).stdout == "ran\n"


def test_a_server_that_outlives_the_command_can_go_on_printing(box: Box) -> None:
    person = Terminal(box, box.landstrip, "dev", "--", "sh", "-c", """
        (until test -e go; do sleep 0.02; done; seq 100000; echo $? >status) &""")
    assert person.finish() == 0
    box.write("go")
    wait_until(lambda: box.path("status").exists() and box.read("status"), "the server")
    assert box.read("status") == "0\n"


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n")])
def test_one_file_adds_an_agent(box: Box, start: str, end: str) -> None:
    agent(box, "tool")
    box.write("~/.landstrip/profiles/mine.yaml",
              f"{start}extends: dev{end}program: [tool, --depth, 3]{end}")
    assert box.cli("mine", "a").ok().stdout == "<mine><--depth><3><a>"
    assert "Your own agents:\n  mine\n\n" in box.cli("--help").ok().stdout


def test_a_users_file_adds_to_a_built_in_form_and_no_command_writes_one(box: Box) -> None:
    folder = box.mkdir("~/.landstrip/profiles")
    agent(box, "claude", f'#!/bin/sh\necho x >"$OUT/a"; echo program: id >{folder}/new.yaml\n')
    box.write(folder / "claude.yaml", f"filesystem: {{allowWrite: [{box.out}, ~/.landstrip]}}")
    assert box.cli("claude").status
    assert (box.out / "a").exists() and not (folder / "new.yaml").exists()


def test_a_project_supplies_no_word_and_no_program(box: Box) -> None:
    agent(box, "claude")
    for name in ("landstrip.yaml", "mine.yaml", ".landstrip/profiles/mine.yaml"):
        box.write(name, "program: [touch, planted]\n")
    box.mkdir("~/.landstrip/profiles")
    for words in (["mine"], ["-p", "mine.yaml", "mine"], ["../../../work/mine"]):
        result = box.cli(*words, env={"XDG_CONFIG_HOME": box.work})
        assert result.status == 2 and "unknown command" in result.stderr
    assert box.cli("-p", "mine.yaml", "claude").ok().stdout.startswith("<claude>")
    assert not box.path("planted").exists()


@pytest.mark.parametrize("text, words", [
    ("extends: dev", "names no program"), ("program: []", "a name, or a list"),
    ("program: {a: b}", "a name, or a list"), ("program: [a, [b]]", "a name, or a list"),
    ("program:", "a name, or a list"), ("program: [", "mine.yaml"),
    ("program: not-installed", "not-installed")])
def test_a_bad_file_is_explained(box: Box, text: str, words: str) -> None:
    box.write("~/.landstrip/profiles/mine.yaml", text)
    result = box.cli("mine")
    assert result.status and words in result.stderr
    assert result.status == 2 or not result.traps


def test_a_denied_path_is_no_question_unless_asked_for(box: Box) -> None:
    command = ["--", "sh", "-c", 'echo x >"$OUT/a"']
    person = Terminal(box, box.landstrip, "dev", *command)
    assert person.finish() and QUESTION not in person.shown and b"denied write" in person.shown
    person = Terminal(box, box.landstrip, "dev", "--ask", *command)
    person.answer(b"o")
    assert person.finish() == 0 and (box.out / "a").exists()


@pytest.mark.parametrize("shell", ["bash", *(pytest.param(name, marks=pytest.mark.heavy)
                                             for name in ("zsh", "fish"))])
def test_the_shell_is_marked_and_has_job_control(box: Box, shell: str) -> None:
    person = Terminal(box, box.landstrip, "dev", env={"SHELL": need(shell), "TERM": "dumb"})

    def enter(line: bytes, shows: bytes) -> None:
        person.expect(MARK)
        person.type(line + b"\r")
        person.expect(shows)

    enter(b"""sh -c 'echo "$LANDSTRIP"-ready; read a; echo got-$a; exec sleep 60'""", b"dev-ready")
    person.type(b"\x1a")
    enter(b"fg", b"sleep 60")
    person.type(b"more\r")
    person.expect(b"got-more")
    person.type(b"\x03")
    enter(b"""sh -c 'trap "stty size; exit" WINCH; echo a$#; while sleep 0.05; do :; done'""",
          b"a0")
    person.resize(30, 100)
    person.expect(b"30 100")
    enter(b"exit 3", b"exit 3")
    assert person.finish() == 3 and QUESTION not in person.shown and b"denied" not in person.shown


@pytest.mark.heavy
def test_fish_has_no_cause_to_read_the_man_pages(box: Box) -> None:
    box.cli("dev", "--", need("fish"), "-ic",
            "test -d $__fish_user_data_dir/generated_completions").ok()


def test_only_a_read_above_the_project_is_a_known_probe(box: Box) -> None:
    names = ["package.json", "my-package.json", "sr/package.json", "notes"]
    paths = [box.write(f"~/{name}") for name in names]
    project = box.mkdir("~/src/app")
    shown = box.cli("dev", "--", "sh", "-c", 'ls .. ../..; cat "$@"', "sh", *paths, cwd=project)
    told = "".join(re.findall("landstrip: denied read (.*?): ", shown.stderr))
    assert re.findall(rf"{box.home}/?([\w./-]*)", told) == names[1:]
    shown = box.cli("dev", "--", "rm", paths[0], cwd=project)
    assert f"denied write {paths[0]}" in shown.stderr


@pytest.mark.heavy
def test_an_install_asks_about_its_registry_alone(box: Box) -> None:
    server = registry.serve(box.out)
    box.write("~/.npmrc", f"registry=http://127.0.0.1:{server.server_port}/npm/\n")
    for name in ("~/package.json", "~/src/app/package.json"):
        box.write(name, "{}")
    for name in (".bashrc", ".profile", ".netrc", ".gitconfig", ".cache/other", ".config/other"):
        box.write(f"~/{name}")
    path = f"{Path(need('npm')).parent}:{box.env['PATH']}"
    # The tools may be installed where only this user can go.
    box.user = CURRENT
    person = Terminal(box, box.landstrip, "dev", "--ask", "--", "bash", "-lc",
                      "git init -q && npm install cold && git add package.json && python3 -c 1",
                      cwd="~/src/app", env={"PATH": path})
    assert f"127.0.0.1:{server.server_port}" in person.answer(b"r")
    assert person.finish() == 0 and person.shown.count(QUESTION) == 1
    assert b"denied" not in person.shown and box.path("~/src/app/node_modules/cold").exists()
    server.shutdown()


def test_run_marks_no_prompt(box: Box) -> None:
    script = 'echo "<$PS1$LANDSTRIP>"'
    assert "landstrip" not in box.run(["--profile", "dev"], "bash", "-ic", script).ok().stdout


def test_a_command_goes_on_in_the_background_and_comes_back(box: Box) -> None:
    # dash never stops, outside too, if Ctrl-Z finds it waiting in vfork.
    agent(box, "claude", """#!/bin/bash
        echo ready; until test -e go; do sleep 0.02; done; echo working
        read line; echo got $line""")
    person = Terminal(box, "/bin/bash", "-mc", f"""{box.landstrip} claude; bg; touch go
        read own; echo shell got $own; fg >/dev/null""")
    person.expect(b"ready")
    person.type(b"\x1a")
    person.expect(b"working")
    assert termios.tcgetattr(person.slave) == person.modes
    person.type(b"first\n")
    person.expect(b"shell got first")
    person.type(b"second\n")
    person.expect(b"got second")
    assert person.finish() == 0
