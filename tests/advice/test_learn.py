import json
import os
import shutil
import signal
import socket

import pytest
from advice import jobs
from harness import ORDINARY, PYTHON, TIMEOUT, filesystem, need, wait_until

PROJECT = {"extends": ["project"]}


def learn(box, script, *policy, **how):
    return box.cli("policy", "learn", *policy, "-o", box.root / "learned.json", "--",
                   "/bin/sh", "-c", script, **how)


def learned(box):
    return json.loads(box.read("$ROOT/learned.json"))


def learn_and_replay(box, script, *policy, **how):
    """Learns, puts the folders back as they were, and runs the script under what was learned."""
    folders = (box.work, box.home, box.out)
    for folder in folders:
        shutil.copytree(folder, f"{folder}.before", symlinks=True)
    first = learn(box, script, *policy, **how).ok()
    for folder in folders:
        shutil.rmtree(folder)
        os.rename(f"{folder}.before", folder)
    second = box.sh(box.root / "learned.json", script, **how).ok()
    assert second.traps == []
    return first, second


def rule_count(policy):
    values = [value for name, section in policy.items() if name != "extends"
              for value in section.values()]
    return sum(len(value) if isinstance(value, list) else 1 for value in values)


@pytest.mark.parametrize("job", jobs.CASES)
def test_a_real_job_passes_under_a_short_learned_policy(box, job):
    first, second = learn_and_replay(box, jobs.ALL[job](box))
    assert "done" in first.stdout and "done" in second.stdout
    policy = learned(box)
    assert policy.pop("extends", None) == {"make": ["project"], "python": None}.get(job, ["dev"])
    assert rule_count(policy) <= 15 and set(policy) <= {"filesystem"}
    assert all(entry.startswith(("./", "~/."))
               for entry in policy.get("filesystem", {}).get("allowWrite", [])), policy
    assert box.sh(box.root / "learned.json", "touch ~/other").status == 1


@pytest.mark.parametrize("script, entries", [
    ("true", None),
    ("echo a >.envrc", ["."]),
    ("mkdir -p build/a/b && touch build/a/b/f src/g", ["./build", "./src/g"]),
    ("touch src/a src/b src/c src/d", ["./src"]),
    ("touch ~/.toolrc", ["~/.toolrc"]),
    ("mkdir ~/.cache/tool && touch ~/.cache/tool/f", ["~/.cache/tool"]),
    ("cd ~/.cache && touch a b c d", ["~/.cache/a", "~/.cache/b", "~/.cache/c", "~/.cache/d"]),
    ("rm $(mktemp)", ["/dev/null"]),
    ("rm -r $(mktemp -d) && touch .mcp.json", ["."]),
    ("rm $(mktemp src/XXXXXXXXXX)", ["./src"]),
    ("mv $(mktemp ~/.tool.XXXXXXXXXX) ~/.tool", ["~/.tool", "~/.tool.*"]),
    ("ln src/old src/new", ["./src/new", "./src/old"]),
    ("touch ~/.claude.json.$$ && mv ~/.claude.json.$$ ~/.claude.json",
     ["~/.claude.json", "~/.claude.json.*"]),
    ("touch $OUT/f", ["$OUT/f"]),
    ("mkdir 'a*' '[id]' '$HOME'", ["./[$]HOME", "./[id]", "./a[*]"]),
    ("touch ~/a\u00a0 ~/'b*\u200b'", ["~/a\u00a0/", "~/b[*]\u200b/"]),
    ("touch \"src/$(printf 'a\\377')\"", ["./src/a?"]),
    (f"{PYTHON} -ISB -c 'import os; os.openpty()'", ["/dev/null"]),
])
def test_paths_become_the_entries_that_a_person_would_write(box, script, entries):
    box.write("src/old"), box.mkdir("~/.cache")
    learn_and_replay(box, script)
    assert learned(box) == (filesystem(allowWrite=[*map(box.expand, entries)]) if entries else {})
    assert os.listdir(box.tmp) == []


def test_an_ordinary_user_can_learn_too(make_box):
    box = make_box(user=ORDINARY)
    learn_and_replay(box, jobs.make(box))
    assert learned(box) == PROJECT


def test_home_is_never_proposed_even_as_the_starting_directory(box):
    result = learn(box, "touch a b c d e . Zx81kQp0Lm && rm Zx81kQp0Lm", cwd=box.home).ok()
    entries = learned(box)["filesystem"]["allowWrite"]
    assert {f"~/{name}" for name in "abcde"} == set(entries)
    assert f"shared folder covers it: {box.home}\n" in result.stderr


def test_many_scattered_files_still_make_a_short_policy(box):
    names = [f"~/data/{a}/{b}/f" for a in "abc" for b in "abc"] + [f"d{n}/f" for n in range(20)]
    for name in names:
        box.write(name)
    learn_and_replay(box, "touch " + " ".join(names))
    assert rule_count(learned(box)) <= 8


def test_it_says_first_that_the_command_is_not_confined(box):
    lines = learn(box, "echo started >&2").ok().stderr.splitlines()
    assert "not confined" in lines[0] and lines[1] == "started"


def test_explicit_denials_hold_and_are_kept(box):
    box.write("~/secret", "hidden")
    given = {**filesystem(denyWrite=["**/.env", "$OUT/100%"], denyRead=["~/secret"]),
             "network": {"httpProxyPort": 81}, "environment": {"set": {"A": "b=c"}}}
    result = learn(box, "touch .env; cat ~/secret; echo $A >f", "-p", box.write("p.json", given))
    assert not (box.work / ".env").exists() and "hidden" not in result.stdout
    assert box.read("f") == "b=c\n"
    assert f"denies it: write {box.work}/.env" in result.stderr
    assert learned(box) == {**json.loads(box.read("p.json")), **PROJECT}


def test_reads_beyond_workspace_only_are_learned(box):
    box.write("~/.toolrc", "setting"), box.write("~/other", "hidden")
    _, second = learn_and_replay(box, "cat ~/.toolrc | tee $(mktemp)", "--mode", "workspace-only")
    assert second.stdout == "setting"
    assert box.sh(box.root / "learned.json", "cat ~/other").stdout == ""


def test_the_file_protects_git_as_the_mode_did(box):
    box.bare(need("git"), "init", "-q").ok()
    learn(box, "true", "--mode", "workspace-write").ok()
    assert rule_count(learned(box)) <= 15
    box.cli("policy", "compile", "--mode", "workspace-write", "-o", "mode.lsa").ok()
    changes = box.cli("policy", "diff", "mode.lsa", box.root / "learned.json").ok().json
    assert changes == {"widened": [], "narrowed": []}


def test_sockets_get_the_narrowest_key(box):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(box.root / "s"))
        unix.listen()
        box.write("job.py", f"import socket\nsocket.create_connection({tcp.getsockname()})\n"
                            f"socket.socket(socket.AF_UNIX).connect('{box.root}/s')\n")
        learn_and_replay(box, f"{PYTHON} -ISB job.py")
        port = tcp.getsockname()[1]
    assert learned(box) == {
        "network": {"allowLocalPorts": [port], "allowUnixSockets": [f"{box.root}/s"]}}


def test_a_failing_command_gives_its_status_and_a_warning(box):
    result = learn(box, "touch f; exit 7")
    assert result.status == 7 and "the command failed" in result.stderr
    assert learned(box) == PROJECT


def test_a_signal_reaches_the_command(box):
    process = box.spawn(box.landstrip, "policy", "learn", "-o", box.root / "learned.json", "--",
                        "/bin/sh", "-c", f"touch f; exec sleep {TIMEOUT}")
    wait_until((box.work / "f").exists)
    process.send_signal(signal.SIGTERM)
    assert box.finish(process).status == 128 + signal.SIGTERM
    assert learned(box) == PROJECT


def test_a_yaml_name_gets_a_file_that_reads_as_yaml(box):
    box.cli("policy", "learn", "-o", "p.yaml", "--", "touch", "f").ok()
    box.run(box.work / "p.yaml", "touch", "g").ok()


@pytest.mark.parametrize("words, status, code", [
    (["--", "touch", "ran"], 2, "USAGE_ERROR"),
    (["-o", "missing/p.json", "--", "touch", "ran"], 1, "POLICY_IO_FAILED"),
    (["-o", "kept.json", "--", "./missing"], 1, "LAUNCH_FAILED"),
    (["-o", "kept.json", "--", "./broken"], 1, "LAUNCH_FAILED"),
])
def test_a_bad_start_runs_nothing_and_loses_nothing(box, words, status, code):
    box.write("kept.json", "{}"), box.write("broken", "#!/missing\n", 0o755)
    result = box.cli("policy", "learn", *words)
    assert (result.status, result.trap["code"]) == (status, code)
    assert box.read("kept.json") == "{}" and not (box.work / "ran").exists()


def test_a_process_number_is_not_learned(box):
    learn_and_replay(box, "echo 51 >/proc/self/coredump_filter")
    assert learned(box) == {"filesystem": {"allowWrite": ["/proc/*/coredump_filter"]}}


def test_a_socket_in_the_temp_folder_opens_no_other(box):
    box.write("serve.py", "import os, socket\n"
              "path = os.environ['TMPDIR'] + '/ipc'\n"
              "server = socket.create_server(path, family=socket.AF_UNIX)\n"
              "socket.socket(socket.AF_UNIX).connect(path)\n")
    learn_and_replay(box, f"{PYTHON} -ISB serve.py")
    assert learned(box) == {"filesystem": {"allowWrite": ["/dev/null"]}}


def test_a_profile_is_proposed_before_paths(box):
    need("ccache")
    box.write("a.c", "int a;")
    learn_and_replay(box, "ccache cc -c a.c")
    assert learned(box) == {"extends": ["dev"]}


NPM_LIKE = "mkdir ${npm_config_cache:-~/.npm}; touch f"


@pytest.mark.parametrize("script, options, extends", [
    ("touch f", [], ["project"]),
    ("touch f && git add f && git -c user.name=a -c user.email=a@b commit -qm m", [], ["project"]),
    ("touch f .git/hooks/pre-commit", [], None),
    ("touch f && git config core.hooksPath h", [], None),
    ("touch f", ["--deny-read", "."], None),
    (NPM_LIKE, [], ["dev"]),
    (f"{NPM_LIKE}; ls ~/.ssh", [], ["dev"]),
    (f"{NPM_LIKE}; cat ~/.ssh/id", [], ["project", "node"]),
    (f"{NPM_LIKE}; cat ~/.ssh/id", ["--mode", "read-only"], ["project", "node"]),
    (f"{NPM_LIKE}; ! cat ~/.ssh/id 2>/dev/null", ["--deny-read", "~/.ssh"], ["dev"]),
    (NPM_LIKE, ["--deny-read", "~/.cargo"], ["project", "node"]),
    (f"{NPM_LIKE} .envrc", [], ["node"]),
])
def test_project_and_dev_are_proposed_only_where_they_fit(box, script, options, extends):
    box.bare(need("git"), "init", "-q").ok()
    box.write("~/.ssh/id", "key")
    first, second = learn_and_replay(box, script, *options)
    assert learned(box).get("extends") == extends and first.stdout == second.stdout


@pytest.mark.parametrize("name, private", [(".gitconfig", True), ("notes", False)])
def test_dev_keeps_its_private_home_unless_the_command_reads_the_real_one(box, name, private):
    box.write(f"~/{name}", "[user]\nname = a\n")
    learn_and_replay(box, f"{NPM_LIKE}; cat ~/{name}")
    assert learned(box)["extends"] == ["dev"]
    assert learned(box).get("filesystem", {}).get("privateHome", True) == private


def test_dev_comes_with_the_names_of_the_variables_that_it_drops(box):
    said = learn(box, NPM_LIKE, env={"MY_TOKEN": "value"}).ok().stderr
    assert "environment.allow: MY_TOKEN\n" in said


def test_a_profile_is_proposed_for_a_hidden_toolchain(box):
    box.write("~/.nvm/alias/default", "22")
    learn_and_replay(box, "cat ~/.nvm/alias/default", "--mode", "workspace-only")
    assert learned(box)["extends"] == ["node"] and ".nvm" not in json.dumps(learned(box))


def test_a_given_profile_stays_a_name(box):
    box.write("given.yaml", "extends: dev\nfilesystem: {guardGit: false}\n"
              "ignoreViolations: {a: [/no, /never]}\n")
    script = f"touch f {box.home}/.toolrc; mkdir {box.home}/__pycache__; true"
    learn_and_replay(box, script, "-p", "given.yaml")
    assert learned(box) == {"extends": ["dev"], "ignoreViolations": {"a": ["/no", "/never"]},
                            "filesystem": {"allowWrite": ["~/.toolrc"], "guardGit": False}}
