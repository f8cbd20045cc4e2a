"""`run --ask` on a real pty, as an ordinary user."""
import contextlib
import http.server
import os
import random
import shutil
import signal
import socket
import string
import termios
import threading
import time

import pytest
from advice.terminal import PROMPT, QUESTION, Terminal
from harness import ORDINARY, PYTHON


@pytest.fixture
def box(make_box):
    box = make_box(user=ORDINARY)
    if box.backend == "mounts":
        pytest.skip("the mounts back end has no queries")
    return box


@pytest.fixture
def lasting(box):
    """A scratch folder whose name, unlike the box's, never looks made up, so it can be saved."""
    folder = box.root.parent.parent / "-".join(random.choices(string.ascii_lowercase, k=10))
    folder.mkdir()
    os.chown(folder, box.user.uid, -1)
    yield folder
    shutil.rmtree(folder)


def ask(box, script, *options, **how):
    options = options or ("--allow-write", ".")
    return Terminal(box, box.landstrip, "run", "--ask", *options, "--", "/bin/sh", "-c", script,
                    env={"OUT": box.out, "PYTHON": PYTHON}, **how)


def test_the_front_keeps_no_secret_variable(box):
    person = Terminal(box, box.landstrip, "run", "--ask", "--profile", "secrets", "--",
                      "touch", "f", env={"A_TOKEN": "Zq7"})
    person.expect(PROMPT)
    with open(f"/proc/{person.process.pid}/environ", "rb") as shown:
        assert b"Zq7" not in shown.read()
    person.type(b"n\r")
    assert person.finish() == 1


def test_once_this_run_and_reject(box):
    person = ask(box, 'for f in a a a b b; do echo x >>"$OUT/$f"; done; exit 7')
    assert "save" not in person.answer(b"o")
    assert f"{box.out}/a" in person.answer(b"r")
    assert f"{box.out}/b" in person.answer(b"n")
    assert person.finish() == 7 and person.shown.count(QUESTION) == 3
    assert box.read("$OUT/a") == "x\n" * 3 and not (box.out / "b").exists()


def test_a_folder_settles_what_waits_but_not_a_secret_in_it(box):
    for name in ("a", "b", "c", "key"):
        box.write(f"~/docs/{name}", f"<{name}>")
    person = ask(box, "cd ~/docs; cat a & cat b & cat c; wait; cat key; cat ~/docs/key",
                 "--deny-read", "~", "--deny-read", "~/docs/key")
    assert f"all of {box.home}/docs" in person.answer(b"f")
    assert "all of" not in person.answer(b"x")
    person.finish()
    assert person.shown.count(QUESTION) == 2 and b"<key>" not in person.shown
    assert all(text in person.shown for text in (b"<a>", b"<b>", b"<c>"))


@pytest.mark.parametrize("name, before, after", [
    ("p.json", '{\n  // why\n  "filesystem": {\n    "allowWrite": [ // é\n      "."\n    ]\n  }\n}',
     '{\n  // why\n  "filesystem": {\n    "allowWrite": [ // é\n      "@",'
     '\n      "."\n    ]\n  }\n}'),
    ("p.json", "\ufeff{}", '\ufeff{"filesystem": {"allowWrite": ["@"]}}'),
    ("p.yaml", "# why\r\nfilesystem:\r\n  allowWrite:\r\n  # here\r\n  - .\r\n",
     '# why\r\nfilesystem:\r\n  allowWrite:\r\n  - "@"\r\n  # here\r\n  - .\r\n'),
    ("p.yaml", "network: {}", 'network: {}\nfilesystem:\n  allowWrite:\n    - "@"\n'),
    ("p.yaml", "filesystem:\n  allowWrite: &both\n    - .\n  allowRead: *both\n", None),
], ids=["comments", "empty", "crlf", "section", "alias"])
def test_saving_only_inserts_the_entry(box, lasting, name, before, after):
    policy, script = box.write(name, before, 0o640), f'echo x >"{lasting}/a"'
    person = ask(box, script, "-p", name)
    person.answer(b"s")
    assert person.finish() == 0
    assert box.read(name) == (after or before).replace("@", f"{lasting}/a")
    assert policy.stat().st_mode & 0o777 == 0o640
    assert (f'add "{lasting}/a" to filesystem.allowWrite'.encode() in person.shown) == (not after)
    assert (box.sh(policy, script).status == 0) == bool(after)


def listener_on_a_lasting_port():
    while True:
        with contextlib.suppress(OSError):
            return socket.create_server(("127.0.0.1", random.randrange(20000, 32768)))


def test_the_question_says_what_would_be_saved(box, lasting):
    box.write("p.json", "{}")
    server = listener_on_a_lasting_port()
    port = server.getsockname()[1]
    person = ask(box, f"mkdir {lasting}/new; bash -c ': </dev/tcp/127.0.0.1/{port}'",
                 "-p", "p.json")
    question = person.answer(b"s")
    assert "this run, with anything beneath it" in question
    assert "save it under filesystem.allowWrite in p.json" in question
    assert f"save {port} under network.allowLocalPorts in p.json" in person.answer(b"n")
    person.finish()
    server.close()
    assert box.read("p.json") == f'{{"filesystem": {{"allowWrite": ["{lasting}/new"]}}}}'


def test_long_names_stay_on_the_screen_and_are_not_saved_unseen(box, lasting):
    folder = lasting / ("long " * 50)
    folder.mkdir()
    os.chown(folder, box.user.uid, -1)
    box.write("p.json", "{}")
    program = shutil.copy("/bin/sh", folder)
    person = ask(box, f"'{program}' -c 'echo x >\"{folder}/a\"'", "-p", "p.json")
    person.expect(QUESTION)
    question = person.answer(b"n")
    person.finish()
    assert "[...]" in question and "save" not in question
    (line,) = [line for line in question.split("\r\n") if line.startswith("Program:")]
    assert len(line) <= 80


@pytest.mark.parametrize("redirection, mode, told, status", [
    ("| cat", "default", True, 0), ("| cat", "strict", True, 1), (">log", "default", False, 0)])
def test_a_pipe_that_could_draw_over_a_question_is_a_named_gap(box, redirection, mode, told,
                                                               status):
    person = Terminal(box, "/bin/bash", "-o", "pipefail", "-c",
                      f"{box.landstrip} run --ask --enforcement {mode} -- true {redirection}")
    assert person.finish() == status and (b"over a question" in person.shown) == told


def test_a_domain_is_asked_about_and_a_chosen_port_is_not_saved(box):
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=server.handle_request, daemon=True).start()
    box.write("p.json", "{}")
    box.write("get.py", f"""if True:
        import base64, os, socket, urllib.parse
        url = urllib.parse.urlsplit(os.environ["HTTP_PROXY"])
        login = base64.b64encode(f"{{url.username}}:{{url.password}}".encode())
        proxy = socket.create_connection((url.hostname, url.port))
        proxy.sendall(b"CONNECT localhost:{server.server_port} HTTP/1.1\\r\\n"
                      b"Proxy-Authorization: Basic " + login + b"\\r\\n\\r\\n")
        print("got", proxy.recv(12).decode())""")
    with server:
        person = ask(box, '"$PYTHON" get.py', "-p", "p.json", "--proxy")
        question = person.answer(b"r")
        assert person.finish() == 0 and b"got HTTP/1.1 200" in person.shown
    assert f"localhost:{server.server_port}" in question and "save" not in question


def test_early_keys_and_the_terminals_replies_do_not_answer(box):
    person = ask(box, 'echo x >"$OUT/a"; read line; echo "read <$line>"')
    person.expect(QUESTION)
    person.type(b"\033]lo\r")
    person.expect(PROMPT)
    person.type(b"\033]l\ro\r")
    person.answer(b"n")
    person.expect(b"\033[?1049l")
    person.expect(b"denied")
    person.type(b"later\r")
    person.finish()
    assert b"read <later>" in person.shown and not (box.out / "a").exists()


def test_keys_typed_before_the_terminal_shows_the_question_do_not_answer(box):
    person = ask(box, 'echo x >"$OUT/a"')
    person.lags = True
    person.expect(QUESTION)
    person.type(b"\033[1;1R" * 8)
    time.sleep(1)
    assert PROMPT not in person.read()
    person.type(b"o\r")
    person.lags = False
    person.answer(b"n")
    assert person.finish() != 0 and not (box.out / "a").exists()


def test_someone_who_keeps_typing_approves_nothing(box):
    person = ask(box, 'echo ready; read line; echo x >"$OUT/a"')
    person.expect(b"ready")
    while QUESTION not in person.read():
        person.type(b"o\r")
        time.sleep(0.002)
    person.type(b"o\r")
    person.answer(b"n")
    assert person.finish() != 0 and not (box.out / "a").exists()


def test_the_command_cannot_reach_the_terminal_or_draw_over_a_question(box):
    person = ask(box, """read real; (: <"$real") || echo no-read; (: >"$real") || echo no-write
        ln -s "$real" link; (: <link) || echo no-link
        (while :; do echo noise >/dev/tty; sleep 0.02; done) &
        echo x >"$OUT/$(printf 'a\\033[2Jb\\nc')"; kill $!""",
                 "--allow-write", ".", "--allow-write", "/dev", "--allow-read", "/dev/pts")
    person.type(person.name.encode() + b"\n")
    before = person.expect(QUESTION)
    question = person.answer(b"o")
    during = question.encode() + person.expect(b"\033[?1049l")
    assert person.finish() == 0 and b"noise" in person.shown and b"noise" not in during
    assert all(word in before for word in (b"no-read", b"no-write", b"no-link"))
    assert "\033[2J" not in question and "b\r\nc" not in question and "\nc" not in question


def test_a_full_screen_program_repaints_and_follows_the_size(box):
    person = ask(box, """trap 'echo "size $(stty size)"' WINCH; printf '\\033[?1049h'
        echo x >"$OUT/a"; while :; do sleep 0.02; done""")
    person.answer(b"o")
    person.expect(b"size 24 80")
    assert b"\033[?1049l" not in person.shown
    person.resize(30, 100)
    person.expect(b"size 30 100")
    person.type(b"\x03")
    assert person.finish() == -signal.SIGINT


def test_a_question_sets_the_terminals_modes_and_gives_them_back(box):
    person = ask(box, """printf '\\033[?1049h\\033[?1002;1006;1004h\\033[?25l\\033[>1u'
        echo x >"$OUT/a"; echo after""")
    person.expect(b"\033[>1u")
    shown = person.expect(PROMPT)
    assert all(mode in shown for mode in (b"[>0u", b"?1002l", b"?1004l", b"?25h", b"?2004h"))
    for keys in (b"\r", b"\033[200~o\r\033[201~", b"\033[I"):
        person.type(keys)
        person.expect(PROMPT)
    person.type(b"n\r")
    shown = person.expect(b"after")
    assert all(mode in shown for mode in (b"[<u", b"?1002h", b"?1004h", b"?25l", b"?2004l"))
    assert b"?1000h" not in shown and b"?1003h" not in shown
    assert person.finish() == 0 and not (box.out / "a").exists()


@pytest.mark.parametrize("keys", [b"\x03", b"\033[27;5;99~", b"\033[99;5u"])
def test_ctrl_c_in_a_question_interrupts_the_command(box, keys):
    person = ask(box, 'echo x >"$OUT/a"; exec sleep 60')
    person.expect(PROMPT)
    person.type(keys)
    assert person.finish() == -signal.SIGINT and not (box.out / "a").exists()


def test_probes_are_denied_with_no_question(box):
    probes = ["~/.toolrc", "~/.config/tool/rc", "~/package.json", "~/src/.ignore", "~/a/noise"]
    for name in [*probes, "~/a/package.json"]:
        box.write(name, f"<{name}>")
    project = box.mkdir("~/src/app")
    box.write("p.json", {"extends": "dev", "ignoreViolations": {"*": ["~/a/noise"]}})
    paths = [box.path(name) for name in [*probes, "~/a/missing", "~/a/package.json"]]
    person = Terminal(box, box.landstrip, "run", "--ask", "-p", box.path("p.json"), "--", "sh",
                      "-c", 'ls .. ../..; echo >"$5"; cat "$@"', "sh", *paths, cwd=project)
    assert "a/package.json" in person.answer(b"o")
    person.finish()
    assert person.shown.count(QUESTION) == 1 and person.shown.count(b"<~/") == 1


def test_redirected_streams_stay_and_signals_are_passed_on(box):
    with open(box.write("in", "data\n")) as source, open(box.write("log"), "w") as log:
        person = ask(box, "cat; test -t 2 && echo ready >/dev/tty; exec sleep 60",
                     stdin=source, stdout=log)
    person.expect(b"ready")
    person.process.terminate()
    assert person.finish() == -signal.SIGTERM and box.read("log") == "data\n"


def test_ctrl_z_gives_the_shell_its_terminal_back(box):
    run = f"{box.landstrip} run --ask -- sh -c 'echo ready; read line; echo got $line'"
    person = Terminal(box, "/bin/bash", "-mc", f"{run}; echo stopped $?; read go; fg >/dev/null")
    person.expect(b"ready")
    person.type(b"\x1a")
    person.expect(b"stopped 148")
    assert termios.tcgetattr(person.slave) == person.modes
    person.type(b"\nmore\n")
    person.expect(b"got more")
    assert person.finish() == 0


def test_with_no_terminal_it_denies_and_says_so_once(box):
    result = box.cli("run", "--ask", "--", "/bin/sh", "-c", f"touch {box.out}/a {box.out}/b")
    assert result.status == 1 and result.stderr.count("no terminal") == 1
    assert not os.listdir(box.out)


@pytest.mark.parametrize("options, status, words", [
    (["--trap-fd", "3"], 2, "--trap-fd"),
    (["--traps", "none"], 2, "--traps none"),
    (["--mode", "danger-full-access"], 2, "no sandbox"),
    (["--backend", "mounts"], 1, "mounts back end"),
])
def test_refusals(box, options, status, words):
    result = box.cli("run", "--ask", *options, "--", "true")
    assert result.status == status and words in result.stderr
