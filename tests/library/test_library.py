"""liblandstrip, as `make install` leaves it."""

import json
import os
import re
import shlex
import subprocess

import pytest
from harness import BUILD, P, SOURCE, W, filesystem, need

READ, WRITE, CONNECT = "1", "2", "3"
DENIED = "Permission denied"


def output_of(*argv, **how):
    result = subprocess.run([*map(str, argv)], capture_output=True, text=True, **how)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def configured(name):
    return re.search(rf"^{name} = ?(.*)", (BUILD / "Makefile").read_text(), re.M)[1]


class Installed:
    def __init__(self, root):
        self.root = root
        own = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
        output_of(need("make"), "-C", BUILD, "install", f"DESTDIR={root}", env=own)
        self.libdir = self.find("liblandstrip.a").parent
        self.env = {"LD_LIBRARY_PATH": self.libdir, "LANDSTRIP_EXEC": self.find("landstrip-exec")}
        self.driver = self.build(SOURCE / "tests/library/driver.c", "driver", "-pthread")

    def find(self, name):
        [path] = (path for path in self.root.rglob(name) if not path.is_dir())
        return path

    def build(self, source, name, *more, static=False):
        where = {"PKG_CONFIG_LIBDIR": str(self.libdir / "pkgconfig"),
                 "PKG_CONFIG_SYSROOT_DIR": str(self.root)}
        flags = output_of(need("pkg-config"), "--cflags", "--libs", *["--static"] * static,
                          "landstrip", env={**os.environ, **where})
        if static:
            flags = flags.replace("-llandstrip", "-l:liblandstrip.a")
        compiler = " ".join(map(configured, ("CC", "CFLAGS", "LDFLAGS")))
        output_of(*shlex.split(compiler), "-Wall", "-Wextra", "-Werror", source, *more,
                  *flags.split(), "-o", self.root / name)
        return self.root / name


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if "\nlibrary_DATA" in (BUILD / "Makefile").read_text():
        return Installed(tmp_path_factory.mktemp("installed"))
    return pytest.skip("this build has no library")


@pytest.fixture
def call(box, installed):
    """Runs steps of driver.c, and returns its lines. The library itself prints nothing."""
    def run(*steps, stderr="", env=None):
        words = [box.expand(word) for step in steps
                 for word in (["end"] if step == "end" else [*step, "", "", ""][:4])]
        result = box.bare(installed.driver, *words, env={**installed.env, **(env or {})}).ok()
        assert result.stderr == stderr
        return result.stdout.splitlines()
    return run


def text(policy):
    return ("text", "p.json", json.dumps(policy))


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_the_example_builds_against_the_installed_copy(box, installed, static):
    example = installed.build(SOURCE / "examples/library.c", "example", static=static)
    env = {**installed.env, **({"LD_LIBRARY_PATH": None} if static else {})}
    result = box.bare(example, "touch", "made", box.out / "outside", env=env)
    assert result.status == 1 and "../outside is denied" in result.stdout
    assert "left open: " in result.stdout
    assert (box.work / "made").exists() and not (box.out / "outside").exists()


def test_a_profile_is_a_layer(box, call):
    key = str(box.write("~/.ssh/id"))
    asks = ("decide", READ, key), ("decide", WRITE, "$WORK/f")
    assert call(*asks) == ["1", "0"]
    assert call(("profile", "dev"), *asks) == ["0", "0", "1"]
    assert 'no profile "devv"' in call(("profile", "devv"))[0]


def test_just_the_documented_functions_are_exported(installed):
    declared = set(re.findall(r"\b(landstrip_\w+)\(", installed.find("landstrip.h").read_text()))
    manual = installed.find("landstrip.3").read_text()
    assert set(re.findall(r"^\.Nm (landstrip_\w+)", manual, re.M)) == declared
    for table, name in (("-D", "liblandstrip.so"), ("-g", "liblandstrip.a")):
        listing = output_of(need("nm"), table, "--defined-only", installed.libdir / name)
        assert set(re.findall(r"^\w+ \w (\S+)", listing, re.M)) == declared


@pytest.mark.parametrize("compiler, language, standard", [
    ("cc", "c", "c99"), pytest.param("c++", "c++", "c++11", marks=pytest.mark.heavy)])
def test_the_header_is_standard(installed, compiler, language, standard):
    assert output_of(need(compiler), "-x", language, f"-std={standard}", "-pedantic-errors",
                     "-fsyntax-only", installed.find("landstrip.h")) == ""


def test_completions_are_installed_too(installed):
    for name in ("landstrip.bash", "_landstrip", "landstrip.fish"):
        assert installed.find(name).stat().st_size


def test_it_reports_what_the_system_has(box, call):
    ask = "import ctypes; print(max(0, ctypes.CDLL(None).syscall(444, None, 0, 1)))"
    abi = box.python(["--mode", "danger-full-access"], ask).ok().stdout.strip()
    assert call(["abi"], ["has-seatbelt"]) == [abi, "0"]


def test_decisions_follow_links_and_later_layers(box, call):
    (box.work / "link").symlink_to(box.home / ".ssh/id")
    assert call(
        ("decide", WRITE, "f"), text(P), ("decide", WRITE, "f"), ("decide", WRITE, "a/.env"),
        ("decide", READ, "link"), ("decide", CONNECT, "s"),
        ("text", "more.yaml", "network: {allowUnixSockets: [s]}"), ("decide", CONNECT, "s"),
        ("list", "filesystem.denyWrite", "f"), ("decide", WRITE, "f"),
    ) == list("0010000100")


def test_it_compiles_what_the_command_line_does(box, call):
    assert call(("mode", "workspace-only"), text(P), ("compile", "made.lsa")) == list("000")
    box.write("p.json", json.dumps(P))
    box.cli("policy", "compile", "--mode", "workspace-only", "-p", "p.json",
            "-o", "made.lsa", "--check").ok()


@pytest.mark.parametrize("layer, start", [
    (text({"filesystem": {"denyWrtie": []}}), "POLICY_PARSE_FAILED p.json"),
    (("list", "filesystem.denyRead", ""), "POLICY_EMPTY_PATH"),
    (("list", "denyRead", "f"), "USAGE_ERROR"),
    (("mode", "danger-full-access"), "USAGE_ERROR"),
])
def test_a_failed_layer_spoils_the_policy(box, call, layer, start):
    lines = call(text(W), layer, text(W), ("decide", READ, "f"),
                 ("spawn", "sh", "touch f"), ["confine"])
    assert lines[1].startswith(start) and lines[1:] == [lines[1]] * 5
    assert not (box.work / "f").exists()


def test_a_bad_question_does_not(call):
    bad, good = call(("decide", "9", "f"), ("decide", READ, "f"))
    assert bad.startswith("USAGE_ERROR") and good == "1"


def test_running_out_of_memory_is_a_failure_like_any_other(call):
    if "-fsanitize" in configured("CFLAGS") + configured("CC"):
        pytest.skip("a sanitizer cannot run in a limited address space")
    assert call(["exhaust"], ("decide", READ, "f")) == ["INTERNAL_ERROR out of memory"] * 2


def test_a_spawned_child_gets_the_whole_policy_and_only_its_streams(box, call):
    script = "echo $GIVEN; ls /proc/$$/fd; touch f .env 2>/dev/null; exit 3"
    lines = call(text(filesystem(W, denyWrite=["**/.env"])),
                 ("spawn", "sh", script), ("write", "$OUT/parent"), stderr="given\n0\n1\n2\n")
    assert f"{box.work}/.env" in lines[1] and lines[-2:] == ["3", "ok"]
    assert (box.work / "f").exists() and not (box.work / ".env").exists()


def test_a_spawned_child_gets_no_secret_of_the_project(box, call):
    box.write(".env", "A_TOKEN=Zq7\n")
    assert call(text(filesystem(W, maskSecrets=True)), ("spawn", "sh", "cat .env >seen"))[-1] == "0"
    assert re.fullmatch("A_TOKEN=[0-9a-f]{3}\n", box.read("seen"))


def test_a_confined_process_cannot_read_a_masked_file(box, call):
    box.write("d/.env", "A_TOKEN=Zq7\n")
    box.write("d/plain")
    lines = call(text(filesystem(maskSecrets=True)), ("confine",),
                 ("read", "d/.env"), ("read", "d/plain"))
    assert lines[-2:] == [DENIED, "ok"]


def test_a_spawned_program_keeps_its_attached_policy(box, call):
    tool = box.write("tool", "#!/bin/sh\ntouch f g\n", 0o755)
    try:
        os.setxattr(tool, "user.landstrip.policy", json.dumps(filesystem(denyWrite=["g"])).encode())
    except OSError:
        pytest.skip("the scratch folder has no user xattrs")
    assert call(text(W), ("spawn", str(tool)))[-1] == "1"
    assert (box.work / "f").exists() and not (box.work / "g").exists()


def test_a_missing_loader_is_reported(call):
    [line] = call(("spawn", "sh", "true"), env={"LANDSTRIP_EXEC": "/missing"})
    assert line.startswith("LAUNCH_FAILED cannot run /missing")


def test_confining_a_thread_leaves_the_others_alone(box, call):
    box.write("~/secret"), box.write("~/plain")
    _, left_open, *results = call(
        text(filesystem(W, denyRead=["~/secret"])), ["thread"], ["confine"],
        ("write", "f"), ("write", "$OUT/f"), ("read", "../home/plain"), ("read", "../home/secret"),
        ["socket"], "end", ("write", "$OUT/g"), ["socket"])
    assert results == ["ok", DENIED, "ok", DENIED, DENIED, "ok", "ok"]
    assert "threads" in left_open and "mode" in left_open
    assert os.listdir(box.out) == ["g"]


@pytest.mark.parametrize("section, key, value", [
    ("environment", "setExpanded", {"A": "${home}"}), ("environment", "set", {"A": "b"}),
    ("environment", "deny", ["A"]), ("limits", "timeout", 5), ("limits", "killOnExit", True)])
def test_confining_a_thread_names_each_key_that_it_does_not_apply(call, section, key, value):
    assert f"{section}.{key} has no effect" in call(text({section: {key: value}}), ["confine"])[1]
    assert "has no effect" not in call(text({}), ["confine"])[1]


def test_the_shortcut_grants_the_toolchain_and_literal_paths(box, call):
    for name in ("$OUT/run[1]/f", "$OUT/run1/f", "~/read/f", "~/written/f", "~/other", "here"):
        box.write(name)
    probes = {("write", "$OUT/run[1]/f"): "ok", ("read", "$OUT/run[1]/f"): "ok",
              ("read", "$OUT/run1/f"): DENIED, ("read", "/etc/passwd"): "ok",
              ("read", "../home/read/f"): "ok", ("write", "../home/read/f"): DENIED,
              ("write", "../home/written/g"): "ok", ("read", "../home/written/f"): "ok",
              ("read", "../home/other"): DENIED, ("read", "here"): DENIED}
    lines = call(("confine-to", "$OUT/run[1]", "../home/read", "$ROOT/home/written/"), *probes)
    assert dict(zip(probes, lines[1:])) == probes


@pytest.mark.parametrize("keys", [{"allowWrite": ["."], "denyWrite": ["**/.env"]},
                                  {"allowWrite": ["."], "denyRead": ["secret"]},
                                  {"denyRead": ["**/*.key"]}])
def test_a_policy_with_holes_is_refused_and_changes_nothing(call, keys):
    _, refusal, after = call(text(filesystem(**keys)), ["confine"], ("write", "$OUT/f"))
    assert refusal.startswith("SANDBOX_SETUP_FAILED") and after == "ok"


def test_a_missing_store_is_named_as_open_and_an_existing_one_is_a_hole(box, call):
    box.mkdir("~/.local")
    steps = text(filesystem(allowWrite=["~/.local"])), ["confine"], ("write", "$OUT/f")
    lines = call(*steps)
    assert "store of recorded runs" in "".join(lines) and lines[-1] != "ok"
    box.mkdir("~/.local/state/landstrip/runs")
    assert call(*steps)[1].startswith("SANDBOX_SETUP_FAILED")


def test_seatbelt_arguments_hold_the_profile_for_this_place(box, call):
    words = call(text(P), ["seatbelt"])[1].split("\t")[:-1]
    assert (words[0], words[-1]) == ("/usr/bin/sandbox-exec", "--")
    assert "(deny default" in words[words.index("-p") + 1]
    assert any(str(box.work) in word for word in words)


def test_seatbelt_arguments_refuse_a_limit(call):
    refusal = call(text({"limits": {"timeout": 5}}), ["seatbelt"])[1]
    assert "SANDBOX_SETUP_FAILED" in refusal and "limits.timeout" in refusal


def test_the_header_has_this_releases_version(call):
    version = configured("VERSION")
    major, minor, patch = map(int, version.split("."))
    assert call(("version",)) == [f"{version} {major * 10000 + minor * 100 + patch}"]


def test_a_policy_file_is_read_and_protected(box, call, installed):
    policy = box.write("p[1].yaml", "filesystem: {allowWrite: [.]}")
    script = "exec 2>/dev/null; touch made; echo more >>'p[1].yaml'; true"
    assert call(("file", policy.name), ("decide", WRITE, "made"), ("decide", WRITE, policy.name)) \
        == ["0", "1", "0"]
    steps = ["file", policy.name, "", "", "spawn", "sh", script, ""]
    box.bare(installed.driver, *steps, env=installed.env).ok()
    assert box.path("made").exists() and "more" not in policy.read_text()


def test_a_missing_policy_file_breaks_the_policy(call):
    failed, later = call(("file", "missing.json"), ("decide", READ, "a"))
    assert failed == later and failed.startswith("POLICY_IO_FAILED")
