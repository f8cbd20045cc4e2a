"""What the collector tells the model, the person at the end of a short form, and CI."""

import json
import os
import pty
import signal
import socket
import subprocess
import time
import tty
from typing import Any

import pytest

from advice.terminal import Terminal
from behaviour.test_reports import shown
from harness import PYTHON, SOURCE, W, filesystem, need
from harness.box import Box, Result

NOTES = "cat </dev/landstrip/notes"
REPORT = ["--report", "out/receipt.json"]


@pytest.fixture(autouse=True)
def folder(box: Box) -> None:
    box.mkdir("out")


def dev(box: Box, script: str, *options: str, **how: Any) -> Result:
    return box.cli("dev", *options, "--", "sh", "-c", "exec 2>/dev/null; " + script, **how)


def receipt(box: Box) -> Any:
    return json.loads(box.read("out/receipt.json"))


def test_each_denial_is_in_the_very_next_notes_and_no_later_ones(box: Box) -> None:
    script = f"for n in $(seq 100); do true >$OUT/f$n; {NOTES} | head -1; {NOTES}; done"
    lines = dev(box, script).ok().stdout.splitlines()
    assert lines == [f"[sandbox] denied write {box.out}/f{n}: no rule allows it; to allow it, "
                     "add it to filesystem.allowWrite, or use --allow-write" for n in range(1, 101)]


@pytest.mark.parametrize("event", ["PostToolUse", "PostToolUseFailure", "AfterTool"])
def test_a_hook_gets_json_or_nothing(box: Box, event: str) -> None:
    hook = f"cat </dev/landstrip/{event}"
    told = dev(box, f"{hook}; true >\"$OUT/\"'\"\n\x1b[2J'; {hook}; {hook}").ok()
    output = told.json["hookSpecificOutput"]
    denial, advice = output["additionalContext"].splitlines()
    assert output["hookEventName"] == event and f"denied write {box.out}/\"" in denial
    assert "Only the user" in advice and "root" not in advice and "sudo" not in advice
    assert "\x1b" not in denial + told.stderr and told.stderr.count("\n") == 1


def test_a_plain_run_has_no_notes(box: Box) -> None:
    assert box.sh(W, NOTES, options=["--traps", "all"]).status


def test_the_notes_take_nothing_from_the_person_or_the_receipt(box: Box) -> None:
    script = (f"true >$OUT/f; {NOTES} >/dev/null; "
              "printf 'write\\0/forged\\0x\\0y\\0' >/dev/landstrip/notes; ls /proc/self/fd")
    result = dev(box, script, *REPORT).ok()
    assert result.stdout.split() == ["0", "1", "2", "3"]
    assert result.stderr.startswith(f"landstrip: denied write {box.out}/f: ")
    assert [denial["target"] for denial in receipt(box)["denials"]] == [f"{box.out}/f"]


def test_a_quiet_run_ends_with_no_line(box: Box) -> None:
    assert dev(box, "echo >new; mkdir gone; rmdir gone; exit 3").stderr == ""


def test_refused_reads_are_named_even_after_a_success(box: Box) -> None:
    names = [str(box.write(f"~/notes{n:02}")) for n in range(12)]
    line, = dev(box, f"cat {' '.join(names)}; true").ok().stderr.splitlines()
    assert line.startswith(f"landstrip: denied read {', '.join(names[:10])}, and 2 more: ")
    assert line.endswith("use --allow-read")
    assert dev(box, f"cat {names[0]}", "--allow-read", names[0]).ok().stderr == ""


def test_a_known_probe_is_told_to_nobody(box: Box) -> None:
    policy = box.write("$ROOT/p.json", {"ignoreViolations": {"*": ["~/probe"]}})
    result = dev(box, f"cat {box.write('~/probe')} || {NOTES}", "-p", str(policy), *REPORT).ok()
    assert (result.stdout, result.stderr, receipt(box)["denials"]) == ("", "", [])


def test_a_front_that_asks_collects_too(box: Box) -> None:
    script = f"exec 2>/dev/null; rm {box.write('draft')}; true >$OUT/f; {NOTES} >told"
    person = Terminal(box, box.landstrip, "dev", *REPORT, "--", "sh", "-c", script)
    assert person.finish() == 0 and b"landstrip: removed draft, which git" in person.shown
    assert f"{box.out}/f" in box.read("told")
    assert (len(receipt(box)["denials"]), len(receipt(box)["written"])) == (1, 2)


def test_a_brief_command_shows_a_denial_once(box: Box) -> None:
    start = time.monotonic()
    person = Terminal(box, box.landstrip, "dev", "--", "touch", f"{box.out}/f")
    assert person.finish() == 1
    times = person.shown.count(b"landstrip: denied write")
    assert times == 1 or (times == 2 and time.monotonic() - start >= 5)


def test_the_model_hears_that_the_user_said_no(box: Box) -> None:
    script = f"{need('curl')} -s http://a.test; {NOTES} >told"
    person = Terminal(box, box.landstrip, "dev", "--", "sh", "-c", script)
    person.answer(b"n")
    assert person.finish() == 0
    assert box.read("told").startswith("[sandbox] denied connect a.test:80: the user rejected it\n")


@pytest.mark.parametrize("host, profile", [
    ("npm.corp.test", "registries"), ("pip.corp.test", "registries"), ("corp.test", None),
    ("github.com", "github"), ("notgithub.com", None)])
def test_a_refused_host_names_its_profile(box: Box, host: str, profile: str | None) -> None:
    box.write("~/.npmrc", "registry=https://npm.corp.test/\n//npm.corp.test/:_authToken=hunter2\n")
    box.write("~/.config/pip/pip.conf", "[global]\nindex-url = https://pip.corp.test/simple\n")
    told = dev(box, f"{need('curl')} -s https://{host}").stderr
    assert told.endswith(f"add --profile {profile}\n" if profile else "--allow-domain\n")


def test_a_full_screen_program_is_never_written_over(box: Box) -> None:
    master, slave = pty.openpty()
    os.fchmod(slave, 0o666)
    tty.setraw(slave)
    script = "exec 2>/dev/null; for n in 1 2 3; do true >$OUT/f$n; done; echo ready; read _"
    process = box.spawn(box.landstrip, "dev", "--", "sh", "-c", script, stdin=subprocess.PIPE,
                        stderr=slave)
    assert process.stdout.readline() == b"ready\n"
    assert shown(master, slave) == "<end>"
    box.finish(process, "\n").ok()
    line, end = shown(master, slave).splitlines()
    assert line.startswith(f"landstrip: denied write {box.out}/f1, {box.out}/f2, {box.out}/f3: ")
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize("path, profile", [
    ("~/.ssh/id_ed25519", "ssh"), ("~/.config/gh/hosts.yml", "github"),
    ("~/.m2/settings.xml", "registries"), ("~/.sshrc-notes", None)])
def test_a_refused_login_names_its_profile(box: Box, path: str, profile: str | None) -> None:
    told = dev(box, f"cat {box.write(path)}").stderr
    assert told.endswith(f"add --profile {profile}\n" if profile else "--allow-read\n")
    if profile == "ssh":
        assert "--profile" not in dev(box, f"cat {box.path(path)}", "--profile", "ssh").stderr


@pytest.mark.parametrize("others", [[], ["--allow-unix-socket", "other"]])
@pytest.mark.parametrize("name, runs", [("docker.sock", True), ("tmux-0/default", True),
                                        ("db.sock", False)])
def test_no_advice_opens_a_socket_that_runs_commands(box: Box, name: str, runs: bool,
                                                     others: list[str]) -> None:
    box.mkdir("$OUT/tmux-0")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{box.out}/{name}")
        server.listen()
        code = f"import socket; socket.socket(1).connect('{box.out}/{name}')"
        told = box.python(["--allow-write", ".", *others], code,
                          options=["--trap-format", "text"]).stderr
        assert ("runs commands outside" in told, "allowUnixSockets" in told) == (runs, not runs)
        answer = box.cli("policy", "explain", *others, "connect", f"{box.out}/{name}").json
        assert (answer["final"], bool(answer["fix"]["edits"])) == (runs, not runs)
        box.cli("policy", "learn", *others, "-o", "p.json", "--", PYTHON, "-ISBc", code)
        assert (name in box.read("p.json")) == (not runs)


@pytest.mark.parametrize("script, state, status", [
    ("exit 0", "exited", 0), ("exit 7", "exited", 7), ("kill -9 $$", "killed", 137)])
def test_a_receipt_comes_however_the_run_ends(box: Box, script: str, state: str,
                                              status: int) -> None:
    result = box.sh(W, f"touch $OUT/f $OUT/f; {script}", options=REPORT)
    assert result.status == (-9 if state == "killed" else status)
    told = receipt(box)
    assert (told["version"], told["state"], told["status"]) == (1, state, status)
    assert [(each["operation"], each["target"], each["count"], os.path.basename(each["program"]))
            for each in told["denials"]] == [("write", f"{box.out}/f", 2, "touch")]


@pytest.mark.parametrize("number, state", [(signal.SIGTERM, "killed"), (signal.SIGKILL, "running")])
def test_a_signal_leaves_no_earlier_receipt(box: Box, number: int, state: str) -> None:
    box.run(W, "true", options=REPORT).ok()
    process = box.start(W, "sh", "-c", "echo ready; exec sleep 600", options=REPORT)
    assert process.stdout.readline() == b"ready\n"
    process.send_signal(number)
    assert box.finish(process).status == -number and receipt(box)["state"] == state


def test_a_limit_leaves_a_whole_receipt(box: Box) -> None:
    # A slow machine may need longer to get as far as the sleep.
    for seconds in (1, 5, 25):
        result = box.sh(W, "touch $OUT/f; echo x >>made; echo ready; sleep 600",
                        options=[*REPORT, "--timeout", f"{seconds}s"])
        if result.stdout:
            break
    told = receipt(box)
    assert result.status == told["status"] == 124 and told["denials"][0]["target"] == f"{box.out}/f"
    assert [each["path"] for each in told["written"]] == [f"{box.work}/made"]


def test_a_launch_that_fails_says_so(box: Box) -> None:
    box.write("broken", "#!/nowhere\n", 0o755)
    assert box.run(W, "./broken", options=REPORT).status
    assert receipt(box)["state"] == "failed" and "broken" in receipt(box)["failure"]


@pytest.mark.parametrize("options", [
    ["--report", "out"], ["--report", "missing/r.json"], ["--report", "link"], ["--report", ""],
    ["--report", "kept"],
    [*REPORT, "--traps", "none"], [*REPORT, "--backend", "mounts"]])
def test_a_receipt_that_cannot_be_had_runs_nothing(box: Box, options: list[str]) -> None:
    box.path("link").symlink_to(box.write("kept", "mine"))
    assert box.run(W, "touch", "ran", options=options).status
    assert not box.path("ran").exists() and box.read("kept") == "mine"


def test_a_receipt_follows_no_link_that_an_earlier_command_made(box: Box) -> None:
    box.sh(W, "ln -s $OUT reports").ok()
    result = box.run(W, "touch", "ran", options=["--report", "reports/r.json"])
    assert result.status and "is not followed through the symlink" in result.stderr
    assert not box.path("$OUT/r.json").exists() and not box.path("ran").exists()


def test_a_receipt_holds_no_argument(box: Box) -> None:
    box.run(W, "true", "--password", "hunter2", options=REPORT).ok()
    assert "hunter2" not in box.read("out/receipt.json")
    assert os.path.basename(receipt(box)["program"]) == "true"


@pytest.mark.parametrize("options", [[], ["--traps", "all"]])
def test_a_receipt_lists_reads_only_if_asked_to(box: Box, options: list[str]) -> None:
    secret = str(box.write("$OUT/secret"))
    box.run(filesystem(allowWrite=["."], denyRead=[secret]), "cat", secret,
            options=REPORT + options)
    assert receipt(box)["readsListed"] == len(receipt(box)["denials"]) == bool(options)


def test_the_command_cannot_change_its_receipt(user_box: Box) -> None:
    box = user_box
    box.mkdir("out")
    box.path("way").symlink_to("out")
    os.link(box.write("out/receipt.json", ""), box.path("twin"))
    refused = ["true >way/receipt.json", "rm out/receipt.json", "mv out moved", "rm -r out",
               "rm way", "ln out/receipt.json other", "mv new out/receipt.json",
               "chmod 0 out/receipt.json"]
    allowed = ["true >out/beside", "echo forged >twin", "chmod 0 out"]
    script = "echo >new; " + "; ".join(f"{each}; echo $?" for each in refused + allowed)
    result = box.sh(filesystem(allowWrite=[".", "out/receipt.json"]), script,
                    options=["--report", "way/receipt.json"]).ok()
    box.path("out").chmod(0o755)
    assert [status == "0" for status in result.stdout.split()] == [False] * 8 + [True] * 3
    assert receipt(box)["state"] == "exited" and box.read("twin") == "forged\n"


def test_a_flood_is_bounded_and_crowds_out_no_other_kind(box: Box) -> None:
    secret = box.write("$OUT/secret")
    script = f"exec 2>/dev/null; for n in $(seq 2100); do true >$OUT/f$n; done; cat {secret}"
    box.sh(filesystem(allowWrite=["."], denyRead=[str(secret)]), script,
           options=[*REPORT, "--traps", "all"])
    told = receipt(box)
    assert (len(told["denials"]), told["denialsOmitted"]) == (2001, 100)
    assert told["denials"][-1]["target"] == str(secret)


def test_the_loader_hands_a_receipt_over(make_box: Any) -> None:
    box = make_box(way="loader")
    box.sh(W, "touch $OUT/f", options=["--report", "r.json"])
    assert json.loads(box.read("r.json"))["denials"][0]["target"] == f"{box.out}/f"


def test_a_name_stays_text_in_the_summary_of_a_job(box: Box) -> None:
    name = "`a|b`<img src=x>[c](d)*e*\n::error::f@g"
    box.run(W, "touch", f"{box.out}/{name}", options=REPORT)
    program = (SOURCE / "integrations/action/summary.jq").read_text()
    summary = box.bare(need("jq"), "-r", program, "out/receipt.json").ok().stdout
    row, = [line for line in summary.splitlines() if "img src" in line]
    assert "status 1." in summary and row.count("|") == 4 and "error" in row
    # Outside the code spans there is only the table. Within them, the runner's masks still match.
    assert set("".join(row.split("`")[::2])) == set("| ") and "?::error::f@g" in row


def test_what_git_cannot_bring_back_comes_with_the_command_that_can(box: Box) -> None:
    box.write("tracked", "a")
    box.bare("sh", "-c", "git init -q && git add tracked").ok()
    names = ["drafts/one", "drafts/two", "it's $(mine)\x1b"]
    for name in names:
        box.write(name, name)
    lines = dev(box, "rm -r tracked drafts it*").ok().stderr.splitlines()
    assert len(lines) == 2 and not any("tracked" in line or "\x1b" in line for line in lines)
    assert any("removed drafts, with 2 files that git cannot bring back" in line for line in lines)
    for line in lines:
        command = line.split("this can: landstrip ")[1]
        box.bare(need("bash"), "-c", f'"$0" {command}', box.landstrip).ok()
    assert [box.read(name) for name in names] == names


def test_files_that_run_later_are_named(box: Box) -> None:
    script = ("mkdir -p new/.vscode node_modules/p/.vscode .github/workflows; touch new/.envrc "
              "new/plain new/.vscode/tasks.json node_modules/p/.vscode/x .github/workflows/ci.yml")
    box.mkdir(".github")
    assert dev(box, script).ok().stderr == (
        "landstrip: wrote .github/workflows/ci.yml, new/.envrc, new/.vscode/tasks.json, "
        "which other programs run later, outside the sandbox\n")


@pytest.mark.parametrize("end", ["true", "kill -9 $$"])
def test_a_receipt_lists_what_was_written(box: Box, end: str) -> None:
    for name in ("edited", "old/a", "old/b", "read"):
        box.write(name, "x")
    script = ("echo y >>edited; rm -r old; mkdir -p new/deep; touch new/deep/f new-file; "
              f"cat read; touch gone $TMPDIR/t; rm gone; {end}")
    box.sh(W, script, options=REPORT)
    told = receipt(box)
    assert [(os.path.relpath(each["path"], box.work), each["change"], each["beneath"])
            for each in told["written"]] == [
        ("edited", "changed", 0), ("new", "created", 2), ("new-file", "created", 0),
        ("old", "removed", 2)]
    assert (told["writtenOmitted"], told["writtenIsPartial"]) == (0, False)
