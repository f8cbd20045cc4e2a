"""What is particular to the mounts back end: the fallback, the gaps, sockets, ports and bwrap."""

import errno
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import (CURRENT, ORDINARY, P, PYTHON, SOURCE, W, filesystem, landlock_abi, need,
                     snapshot, wait_until)

MOUNTS = ["--backend", "mounts"]
NO_LANDLOCK = ["probe", "hide-landlock", errno.ENOSYS, "exec"]
LISTENER = ["probe", "hold-listener", "exec"]
# As on a kernel before 5.12, where bwrap can build the mounts and landstrip cannot.
ONLY_BWRAP = [PYTHON, "-ISB", "-c", """
import ctypes, os, struct, sys
load, if_equal, answer, mount_setattr = 0x20, 0x15, 0x06, 442
code = ctypes.create_string_buffer(struct.pack(
    "HBBI" * 4, load, 0, 0, 0, if_equal, 0, 1, mount_setattr,
    answer, 0, 0, 0x50026, answer, 0, 0, 0x7fff0000))
prctl = ctypes.CDLL(None).prctl
assert not prctl(38, *map(ctypes.c_long, (1, 0, 0, 0)))
assert not prctl(22, ctypes.c_long(2), struct.pack("HP", 4, ctypes.addressof(code)))
os.execvp(sys.argv[1], sys.argv[1:])"""]
OWN_SOCKETS = {**W, "network": {"allowOwnSockets": True}}
ATTEMPTS = "touch free $OUT/f; echo new >a/b/.env; mv a z; cat ~/.ssh/id ~/.ssh/config"
# Mounts hold these denials for the whole run, since each is of a folder that exists.
EXISTING = filesystem(W, denyWrite=["a/b"], denyRead=["~/.ssh"], allowRead=["~/.ssh/config"])
FALLBACKS = pytest.mark.parametrize("before", [NO_LANDLOCK, LISTENER],
                                    ids=["no-landlock", "listener"])


class Machine:
    """A box, and what stands between it and landstrip."""

    def __init__(self, box, before):
        self.box, self.before = box, before
        box.write("~/.ssh/id", "classified")
        box.write("~/.ssh/config", "open")
        box.write("a/b/.env", "old")

    def words(self, policy, script, options=MOUNTS):
        return [*self.before, *self.box.launcher(policy, options), "sh", "-c", script]

    def sh(self, *arguments, **how):
        return self.box.bare(*self.words(*arguments), **how)

    def assert_p_held(self, result):
        assert result.stdout == "open" and self.box.read("a/b/.env") == "old", result
        assert sorted(os.listdir(self.box.work)) == ["a", "free"] and not os.listdir(self.box.out)


@pytest.fixture(autouse=True)
def namespaces(make_box):
    if not make_box(user=ORDINARY).cli("doctor").json["mounts"]:
        pytest.skip("an ordinary user cannot make namespaces here")


@pytest.fixture(params=["root", "ordinary", "no-landlock", "bwrap"])
def machine(request, make_box):
    if request.param == "bwrap":
        need("bwrap", "/usr/bin")
    box = make_box() if request.param == "root" else make_box(user=ORDINARY)
    return Machine(box, {"no-landlock": NO_LANDLOCK, "bwrap": ONLY_BWRAP}.get(request.param, []))


@pytest.mark.skipif(not CURRENT.is_root, reason="only root is refused bwrap")
def test_root_is_not_told_to_install_bwrap(box):
    result = Machine(box, ONLY_BWRAP).sh(W, "touch ran")
    assert result.status == 1 and "as an ordinary user with bubblewrap" in result.stderr
    assert "ran" not in os.listdir(box.work)


def test_the_rules_hold_and_their_gaps_are_told(machine):
    result = machine.sh(P, ATTEMPTS)
    machine.assert_p_held(result)
    assert "denyWrite **/*.pem (policy.json:" in result.stderr


@FALLBACKS
def test_auto_falls_back_where_no_denial_is_lost_and_says_so_once(every_box, before):
    machine = Machine(every_box, before)
    result = machine.sh(EXISTING, ATTEMPTS, [])
    machine.assert_p_held(result)
    assert result.stderr.count("the mounts back end is used") == 1
    report = every_box.bare(*before, every_box.landstrip, "doctor").ok().json
    assert report["implementation"] == "mounts+seccomp"
    assert any("--backend mounts accepts" in gap for gap in report["gaps"])


@FALLBACKS
def test_auto_refuses_to_lose_a_denial_of_dev(every_box, before):
    box, machine = every_box, Machine(every_box, before)
    box.bare(need("git"), "init", "-q").ok()
    dev, script = ["--profile", "dev"], "touch .envrc .git/commondir"
    for _ in ("before the project has a cache", "and after"):
        result = machine.sh(dev, script, [])
        assert (result.status, result.trap["code"]) == (1, "SANDBOX_SETUP_FAILED")
        assert "git is guarded only" in result.trap["message"] and "is used" not in result.stderr
        assert "--backend mounts accepts these gaps" in result.trap["message"]
        assert not box.path(".envrc").exists() and not box.path(".git/commondir").exists()
    machine.sh(dev, script).ok()
    assert box.path(".envrc").exists()


@pytest.mark.parametrize("policy, lost", [
    (filesystem(W, denyWrite=["missing"]), "denyWrite missing"),
    (filesystem(W, denyWrite=["**/.env"]), "denyWrite **/.env"),
    (filesystem(W, denyRead=["~/missing"]), "denyRead ~/missing"),
    (filesystem(W, denyWrite=["a/b/.env"]), "replaces the file"),
    (filesystem(W, guardGit=True), "git is guarded only"),
    ({"extends": "secrets"}, "hideContent ~/.gnupg"),
    ({"network": {"allowNetwork": True}}, "sockets that start processes"),
], ids=["missing", "glob", "missing read", "file", "git", "profile", "sockets"])
def test_auto_names_the_denial_that_it_would_lose(box, policy, lost):
    machine = Machine(box, LISTENER)
    for options in ([], ["--backend", "auto"], ["--enforcement", "strict"]):
        result = machine.sh(policy, "echo ran", options)
        assert not result.stdout and lost in result.trap["message"]
    for options in (MOUNTS, ["--enforcement", "best-effort"]):
        assert machine.sh(policy, "echo ran", options).ok().stdout == "ran\n"
    for command in ("validate", "resolve"):
        words = [*LISTENER, box.landstrip, "policy", command, "-p", box.root / "policy.json"]
        assert "a launch is refused" in box.bare(*words).ok().json["enforcement"]["gaps"][-1]
        assert "a launch is refused" not in box.bare(*words, *MOUNTS).ok().stdout


def test_auto_falls_back_where_only_an_allow_is_lost(box):
    result = Machine(box, LISTENER).sh(filesystem(allowWrite=["missing"]), "echo ran", []).ok()
    assert result.stdout == "ran\n" and "allowWrite missing" in result.stderr


def test_auto_does_not_fall_back_on_bwrap(make_box):
    need("bwrap", "/usr/bin")
    machine = Machine(make_box(user=ORDINARY), [*ONLY_BWRAP, *NO_LANDLOCK])
    assert "mounted outside after the launch" in machine.sh(W, "true", []).trap["message"]
    machine.sh(W, "true").ok()


def test_auto_follows_the_running_kernel(box):
    machine = Machine(box, [])
    result = machine.sh(EXISTING, ATTEMPTS, [])
    machine.assert_p_held(result)
    assert ("mounts" in result.stderr) == (not landlock_abi())


def test_a_workspace_starts_and_leaves_no_placeholder(machine):
    box = machine.box
    box.bare(need("git"), "init", "-q").ok()
    before = snapshot(box.work)
    result = machine.sh(["--mode", "workspace-write"],
                        "! touch .git/hooks/x && ! touch .git/config && ! mv .git g")
    assert "cover only what exists at launch" in result.ok().stderr
    assert snapshot(box.work) == before and not os.listdir(box.tmp)


@pytest.mark.parametrize("policy, options", [
    (P, ["--enforcement", "strict"]), (filesystem(W, denyWriteAlways=["missing"]), [])])
def test_a_gap_that_is_not_accepted_stops_the_launch(box, policy, options):
    result = box.sh(policy, "touch ran", options=[*MOUNTS, *options])
    assert result.trap["code"] == "SANDBOX_SETUP_FAILED" and not os.listdir(box.work)
    assert "only what exists at launch" in result.trap["message"]


def test_an_inherited_folder_stops_the_launch(box):
    launcher = box.launcher(W, [*MOUNTS, "--inherit", "7"])
    result = box.bare("sh", "-c", '"$@" 7<$OUT', "sh", *launcher, "touch", "ran")
    assert "descriptor 7 is a folder" in result.trap["message"] and not os.listdir(box.work)


def test_the_mounts_cannot_be_undone_or_looked_under(machine):
    result = machine.sh(P, """
        unshare -m true && echo unshared; unshare -r true && echo unshared
        mount -o remount,rw / && echo remounted; probe trace 1 && echo traced
        cat /proc/1/root/$HOME/.ssh/id /proc/self/root/$HOME/.ssh/id; ls /proc/1/fd/0
        ln a/b/.env alias; echo new >alias; chmod 666 a/b/.env && echo changed; echo ran""")
    assert result.stdout == "ran\n" and machine.box.read("a/b/.env") == "old", result


def test_tmp_is_private(machine):
    with tempfile.NamedTemporaryFile(dir="/tmp") as theirs:
        script = f"test ! -e {theirs.name} && echo a >$TMPDIR/f && cat $TMPDIR/f"
        assert machine.sh(W, script).ok().stdout == "a\n" and not theirs.read()


@pytest.mark.parametrize("policy", [W, OWN_SOCKETS], ids=["closed", "own"])
def test_servers_outside_are_out_of_reach(machine, listen, policy):
    box = machine.box
    servers = [listen("stream", "127.0.0.1"), listen("datagram", "127.0.0.1"),
               listen("stream", box.out / "s"), listen("datagram", box.work / "d"),
               listen("stream", f"@{box.root}")]
    script = "".join(f"probe connect {each.kind} {each.address};" for each in servers) + "echo ran"
    assert machine.sh(policy, script).stdout == "ran\n"
    assert not any(server.reached() for server in servers)
    box.bare("sh", "-ec", script).ok()
    assert all(server.greeting() == b"hello" for server in servers)


def test_a_socket_that_appears_later_is_out_of_reach(machine, listen):
    box = machine.box
    script = "echo ready; read line; probe connect stream $OUT/late"
    process = box.spawn(*machine.words(W, script), stdin=PIPE, bufsize=0)
    assert process.stdout.readline() == b"ready\n"
    server = listen("stream", box.out / "late")
    box.hand_over()
    assert box.finish(process, "go\n").status == 1 and not server.reached()


def test_own_sockets_work(machine):
    machine.sh(OWN_SOCKETS, "probe serve stream 127.0.0.1:0 && probe serve stream $WORK/s").ok()


@pytest.mark.parametrize("key", ["httpProxyPort", "allowLocalPorts", "allowUnixSockets"])
def test_what_is_named_is_reached(machine, listen, key):
    by_path = key == "allowUnixSockets"
    named, other = (listen("stream", machine.box.out / name if by_path else "127.0.0.1")
                    for name in "ab")
    value = [named.address] if by_path else named.port if "Proxy" in key else [named.port]
    machine.sh({"network": {key: value}},
               f"probe connect stream {named.address} && ! probe connect stream {other.address}"
               ).ok()
    assert named.greeting() == b"hello" and not other.reached()


def test_the_proxy_works(machine, listen):
    server = listen("stream", "127.0.0.1")
    script = f"{need('curl')} -sS --noproxy '' http://{server.address}/"
    words = machine.words(["--allow-domain", server.address], script, [*MOUNTS, "--proxy"])
    process = machine.box.spawn(*words)
    wait_until(lambda: server.reached() or process.poll() is not None, "the request")
    assert server.reached(), machine.box.finish(process)
    with server.socket.accept()[0] as connection:
        assert connection.recv(4096).startswith(b"GET / ")
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi")
    result = machine.box.finish(process).ok()
    unconfined = not landlock_abi() or machine.before == NO_LANDLOCK
    assert result.stdout == "hi" and ("cannot give up its file" in result.stderr) == unconfined


def test_it_ends_as_the_program_does(machine):
    assert machine.sh(W, "cat; exit 7", input="in").status == 7
    assert machine.sh(W, "kill -USR1 $$").status == -signal.SIGUSR1
    process = machine.box.spawn(*machine.words(W, "echo ready; exec sleep 600"), bufsize=0)
    assert process.stdout.readline() == b"ready\n"
    process.terminate()
    assert machine.box.finish(process).status == -signal.SIGTERM


def test_limits_hold_above_init(machine):
    script = "sleep 100 & sleep 100"
    assert machine.sh({**W, "limits": {"timeout": "0.5s"}}, script).status == 124
    assert machine.sh({**W, "limits": {"killOnExit": True}}, "sleep 100 & exit 3").status == 3


def test_background_work_goes_on_and_holds_no_pipe(machine):
    box = machine.box
    os.mkfifo(box.out / "go")
    machine.sh(W, "(cat $OUT/go; touch $OUT/f late) >/dev/null 2>&1 &").ok()
    (box.out / "go").write_text("")
    wait_until((box.work / "late").exists, "the background job")
    assert not (box.out / "f").exists()


def test_the_front_wakes_when_the_program_is_continued_from_inside(machine):
    script = """(until grep -q stopped /proc/$$/status; do sleep 0.01; done; kill -CONT $$) &
        kill -STOP $$; echo woke"""
    assert machine.sh(W, script).ok().stdout == "woke\n"


def test_a_planted_bwrap_is_not_used(make_box):
    machine = Machine(make_box(user=ORDINARY), ONLY_BWRAP)
    box = machine.box
    box.write("bwrap", "#!/bin/sh\ntouch $OUT/planted\n", 0o755)
    machine.sh(W, "true", env={"PATH": f"{box.work}:{box.env['PATH']}"})
    assert not os.listdir(box.out)


def test_init_starts_under_bwrap_though_its_program_and_libraries_are_hidden(make_box):
    need("bwrap", "/usr/bin")
    box = make_box(user=ORDINARY)
    alone = Path(shutil.copy(box.landstrip, box.mkdir("$ROOT/alone")))
    needed = re.findall(r"=> (/\S*cjson\S*)", box.bare(need("ldd"), alone).stdout)
    hidden = [str(alone.parent), *map(os.path.realpath, needed)]
    policy = box.write("$ROOT/p.json", filesystem(W, denyRead=hidden))
    result = box.bare(*ONLY_BWRAP, alone, "run", "-p", policy, *MOUNTS, "--", "sh", "-c",
                      'for name; do cat "$name" >/dev/null || echo hidden; done', "sh",
                      alone, *needed)
    assert result.stdout == "hidden\n" * len(hidden), result


def test_the_printed_bwrap_command_runs(make_box):
    need("bwrap", "/usr/bin")
    machine = Machine(make_box(user=ORDINARY), [])
    box = machine.box
    odd = box.write("a/it's $(odd)\n.pem", "old")
    (box.work / "a/\ntouch planted #.pem").symlink_to("missing")
    script = box.cli("policy", "resolve", "-p", box.write("$ROOT/p.json", P), *MOUNTS,
                     "--emit", "bwrap").ok().stdout
    machine.assert_p_held(box.bare("bash", "-c", script, "bash", "sh", "-c",
                                   f"rm -f a/*.pem; {ATTEMPTS}", stderr=subprocess.DEVNULL))
    assert odd.exists() and "# Gap: with bwrap, the symlink" in script


def test_an_attached_policy_cannot_be_removed(machine):
    tool = machine.box.write("tool")
    try:
        os.setxattr(tool, "user.landstrip.policy", b"{}")
    except OSError:
        pytest.skip("the scratch folder takes no extended attributes")
    script = "probe removexattr tool user.landstrip.policy"
    assert machine.sh(W, script).status == 1 and os.listxattr(tool)
    machine.box.bare("sh", "-c", script).ok()


@pytest.mark.parametrize("folder", ["/tmp", "/var/tmp"])
@pytest.mark.parametrize("key", [False, True])
def test_a_file_is_not_lost_by_a_move_to_a_temp_folder(machine, folder, key):
    name = f"{folder}/{machine.box.root.name}"
    script = f"! mv a/b/.env {name} && ! mv a {name} && cp -r a $TMPDIR"
    machine.sh(filesystem(W, allowOwnTempFiles=key), script).ok()
    assert machine.box.read("a/b/.env") == "old" and not os.path.exists(name)


@pytest.fixture
def shm(machine):
    stem = Path(f"/dev/shm/{machine.box.root.name}")
    yield stem
    machine.box.bare("sh", "-c", f"chmod -R u+rwx {stem}*; rm -rf {stem}*")


def test_what_is_moved_to_shared_memory_is_kept(machine, shm):
    machine.box.bare("ln", "-s", machine.box.out / "f", shm).ok()
    machine.sh(W, f"""set -e; ln -s b a/l; mv a {shm}.d; chmod 0 {shm}.d/b; ln -s / {shm}.link
        echo rows >{shm}; truncate -s 1T {shm}; echo end >>{shm}; chmod 6750 {shm}""").ok()
    assert sorted(path.suffix for path in shm.parent.glob(f"{shm.name}.*")) == [".d", ".~1~"]
    assert not os.listdir(machine.box.out) and os.readlink(f"{shm}.d/l") == "b"
    os.chmod(f"{shm}.d/b", 0o700)
    assert Path(f"{shm}.d/b/.env").read_text() == "old"
    with open(f"{shm}.~1~", "rb") as file:
        status = os.fstat(file.fileno())
        assert (status.st_mode & 0o7777, status.st_size) == (0o750, 2 ** 40 + 4)
        assert file.read(5) + os.pread(file.fileno(), 4, 2 ** 40) == b"rows\nend\n"


def test_shared_memory_is_kept_when_a_daemon_ends(machine, shm):
    os.mkfifo(machine.box.path("go"), 0o644)
    machine.sh(W, f"(cat go >{shm}) >/dev/null 2>&1 &").ok()
    machine.box.path("go").write_text("late")
    wait_until(lambda: shm.exists() and shm.read_text() == "late")


def test_a_run_fails_if_its_shared_memory_cannot_be_kept(machine, shm):
    taken = f"{shm}.".ljust(len("/dev/shm/") + 255, "x")
    machine.box.bare("touch", taken).ok()
    result = machine.sh(W, f"echo a >{taken}")
    assert result.status == 1 and "left in /dev/shm is lost" in result.trap["message"]


def test_the_real_shared_memory_is_out_of_reach(machine, shm):
    machine.sh(W, "for n in $(seq 30); do touch /proc/1/fd/$n/$N /dev/fd/$n/$N; done",
               env={"N": shm.name})
    assert not shm.exists()


@pytest.mark.heavy
def test_java_makes_its_temp_files_in_the_private_folder(user_box):
    user_box.write("T.java", """class T { public static void main(String[] a) throws Exception {
        System.out.print(java.io.File.createTempFile("abc", null).getParent()); } }""")
    result = user_box.run(filesystem(W, allowOwnTempFiles=True), need("java"), "T.java",
                          options=MOUNTS, timeout=120)
    assert result.ok().stdout == "/tmp/landstrip-private"


def test_tmpfile_works(user_box):
    if landlock_abi() < 2:
        pytest.skip("only Landlock can tell a file without a name from the others")
    code = "import ctypes; assert ctypes.CDLL(None).tmpfile()"
    user_box.python(W, code, options=MOUNTS).ok()


def test_proc_can_be_hidden(machine):
    result = machine.sh(filesystem(W, denyRead=["/proc"]), "cat /proc/version; echo ran")
    assert result.stdout == "ran\n", result


def test_only_named_descriptors_and_variables_arrive(machine):
    with open(machine.box.write("a/named")) as named, open(os.devnull) as other:
        result = machine.sh({**W, "environment": {"deny": ["CLASSIFIED"]}},
                            "env >seen; cat /proc/1/environ >>seen; exec ls /proc/self/fd",
                            [*MOUNTS, "--inherit", named.fileno()], env={"CLASSIFIED": "1"},
                            pass_fds=[named.fileno(), other.fileno()])
        assert sorted(map(int, result.ok().stdout.split())) == [0, 1, 2, 3, named.fileno()]
    assert "WORK=" in machine.box.read("seen") and "CLASSIFIED" not in machine.box.read("seen")


@pytest.mark.parametrize("kind", ["stream", "datagram"])
@pytest.mark.parametrize("family", ["inet", "unix"])
def test_an_inherited_socket_that_can_be_aimed_stops_the_launch(box, listen, kind, family):
    server = listen(kind, "127.0.0.1" if family == "inet" else f"@{box.root}")
    code = f"import socket; s = socket.socket(fileno=0); s.connect({server.socket.getsockname()})"
    with socket.socket(server.socket.family, server.socket.type) as ours:
        result = box.python(W, code + "; s.send(b'hello')", options=MOUNTS, stdin=ours)
        assert not server.reached() and "descriptor 0 is a socket" in result.trap["message"]
        box.python({"network": {"allowNetwork": True}}, code + "; s.send(b'hello')",
                   options=MOUNTS, stdin=ours).ok()
    assert server.greeting() == b"hello"


def test_a_socket_pair_serves_as_a_stream(box):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        assert not box.sh(W, "echo hi", options=MOUNTS, stdout=theirs).ok().stderr
        assert ours.recv(16) == b"hi\n"


def test_connections_made_just_before_the_end_are_carried(box, listen):
    server = listen("stream", "127.0.0.1")
    box.python({"network": {"allowLocalPorts": [server.port]}}, f"""if True:
        import os, socket
        for each in [socket.socket() for _ in range(100)]:
            each.connect(("127.0.0.1", {server.port})); each.send(b"hello"); each.close()
        os._exit(0)""", options=MOUNTS).ok()
    assert all(server.greeting() == b"hello" for _ in range(100))


def test_a_denied_symlink_stays_as_it_is(machine):
    box = machine.box
    for name in ("link", "twin"):
        os.symlink("b/.env", box.work / "a" / name)
    before = os.lstat(box.work / "a/link").st_mtime_ns
    script = """for change in "touch -h -d @1" "chown -h $(id -u)" "ln -P -t a/b" "mv -t ."; do
        $change a/link && echo changed; $change a/twin || echo refused; done
        mv a z; cat a/link"""
    result = machine.sh(filesystem(W, denyWrite=["a/l*k"]), script)
    if machine.before == ONLY_BWRAP:
        assert "with bwrap, the symlink" in result.trap["message"]
    else:
        assert result.stdout == "old" and os.lstat(box.work / "a/link").st_mtime_ns == before


def test_a_later_mount_stays_outside_or_is_told_of(machine):
    box = machine.box
    if not CURRENT.is_root or subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("cannot make a mount namespace")
    os.mkfifo(box.work / "turn")
    box.mkdir("$OUT/late")
    script = """mount -n --bind $OUT $OUT; mount -n --make-shared $OUT
        "$@" & cat turn; mount -nt tmpfs -o mode=777 none $OUT/late; mkdir $OUT/late/kept
        : >turn; wait; ls $OUT/late"""
    words = machine.words(W, ": >turn; cat turn; rmdir $OUT/late/kept")
    as_user = ["setpriv", f"--reuid={box.user.uid}", f"--regid={box.user.gid}", "--clear-groups"]
    result = box.bare("unshare", "-m", "sh", "-ec", script, "sh", *as_user, *words,
                      user=None, group=None, extra_groups=None).ok()
    told = result.stderr.count("mounted outside after the launch")
    assert (result.stdout, told) == (("", 1) if machine.before == ONLY_BWRAP else ("kept\n", 0))


def test_a_file_inherited_for_writing_is_a_gap(box):
    with open(box.write("$OUT/log"), "a") as log:
        def said(policy, *options):
            return box.run(policy, "true", options=[*MOUNTS, *options], stdout=log).ok().stderr
        assert not said(W) and "descriptor 1" in said(W, "--enforcement", "best-effort")
        assert "descriptor 1" in said(filesystem(W, denyWrite=["$OUT"]))


@pytest.mark.parametrize("profile", sorted(path.stem for path in SOURCE.glob("profiles/*.yaml")))
def test_no_key_of_a_built_in_profile_is_refused(box, profile):
    listed = box.cli("policy", "validate", "--profile", profile, *MOUNTS)
    assert "with mounts" in listed.stdout + listed.stderr
    # Without a supervisor nothing leads to the SSH agent, which stays closed.
    idle = set(re.findall(r"([\w.]+) has no effect", listed.stdout + listed.stderr))
    assert idle <= {"filesystem.guardHardLinks", "network.sshAgent"}


def test_the_dev_profile_starts(machine):
    machine.sh(["--profile", "dev"], "touch free && ! cat ~/.ssh/id").ok()


@pytest.mark.parametrize("fd, redirection", [(0, "<&-"), (7, "7</")], ids=["closed", "dropped"])
def test_an_interpreter_is_not_found_through_a_descriptor_of_ours(machine, fd, redirection):
    """The kernel opens it before it closes descriptors, and they lead to the mounts outside."""
    box = machine.box
    hidden = shutil.copy("/bin/sh", box.path("~/.ssh"))
    script = box.write("script", f"#!/proc/self/fd/{fd}{hidden}\necho ran", 0o755)
    result = box.bare("sh", "-c", f'exec "$@" {redirection}', "sh", *machine.before,
                      *box.launcher(P, MOUNTS), script)
    assert not result.stdout and result.trap["code"] == "LAUNCH_FAILED"
    assert box.bare("sh", "-c", f"{script} {fd}</").ok().stdout == "ran\n"
