"""The profile `ssh`, with the real git, ssh, ssh-agent and sshd."""

import getpass
import os
import socket
import subprocess

import pytest

from harness import PYTHON, need, wait_until

pytestmark = pytest.mark.heavy
SSH = ["--profile", "dev", "--profile", "ssh"]
# ssh takes its home from the passwd file.
AS_USER = 'mount --bind $OUT/passwd /etc/passwd; exec unshare --map-user=1000 --map-group=1 "$@"'
COMMIT = "git commit -qS --allow-empty -m signed"


@pytest.fixture
def inside(box, dns, net):
    """Runs a script as an ordinary user whose agent holds ~/.ssh/work."""
    box.work = box.env["WORK"] = box.mkdir("~/src/app")
    box.write("$OUT/passwd", f"me:x:1000:1000::{box.home}:/bin/sh\n")
    box.mkdir("~/.ssh")
    box.env["SSH_AUTH_SOCK"] = box.out / "agent"
    box.spawn(need("ssh-agent"), "-Da", box.out / "agent")
    wait_until((box.out / "agent").exists)
    box.bare("sh", "-ec", """ssh-keygen -qN '' -t ed25519 -f ~/.ssh/work; ssh-add -q ~/.ssh/work
        echo "me@test $(cat ~/.ssh/work.pub)" >~/.ssh/allowed_signers
        git config --global user.name me; git config --global user.email me@test
        git config --global gpg.format ssh; git config --global user.signingKey '~/.ssh/work.pub'
        git config --global gpg.ssh.allowedSignersFile '~/.ssh/allowed_signers'
        git init -qb main; git init -qb main --bare "$OUT/repo" """).ok()

    def run(script, *options, policy=SSH):
        return box.bare(*net.prefix, "unshare", "-m", "sh", "-ec", AS_USER, "sh",
                        *box.launcher(policy, ["--proxy", *options]), "sh", "-ec", script)
    return run


@pytest.fixture
def sshd(box, inside, serve):
    if os.geteuid() == 0 and not os.path.isdir("/run/sshd"):
        pytest.skip("as root, sshd needs the folder /run/sshd")
    key, program = box.out / "host", need("sshd")
    box.bare("ssh-keygen", "-qN", "", "-t", "ed25519", "-f", key).ok()
    box.write("~/.ssh/known_hosts", "[*.test]:* " + box.read("$OUT/host.pub"))

    def handle(peer):
        subprocess.run([program, "-i", "-e", "-f", "/dev/null", "-h", key, "-o", "StrictModes=no",
                        "-o", f"AuthorizedKeysFile={box.home}/.ssh/work.pub",
                        "-o", f"SetEnv=HOME={box.home}"], stdin=peer, stdout=peer)
    return serve(handle, address="0.0.0.0")


def into_dotfiles(box, *names):
    for name in names:
        box.path(f"~/.ssh/{name}").rename(box.mkdir("~/dotfiles") / name)
        box.path(f"~/.ssh/{name}").symlink_to(box.home / "dotfiles" / name)


@pytest.mark.parametrize("key", ["~/.ssh/work.pub", "~/.ssh/work"])
@pytest.mark.parametrize("options", [[], ["--allow-network"], ["--real-home"]], ids=str)
def test_a_commit_is_signed(box, inside, key, options):
    box.bare("git", "config", "--global", "user.signingKey", key).ok()
    assert not inside(f"{COMMIT}; git verify-commit HEAD", *options).ok().traps
    box.bare("git", "verify-commit", "HEAD").ok()


def test_the_agent_is_closed_until_the_profile_is_named(inside):
    assert inside("ssh-add -l", "--allow-env", "SSH_AUTH_SOCK", policy=SSH[:2]).status == 2


def test_an_empty_variable_names_no_agent(box, inside):
    box.env["SSH_AUTH_SOCK"] = ""
    assert "no SSH agent" in inside("true").ok().stderr


@pytest.mark.parametrize("linked", [False, True], ids=["plain", "in dotfiles"])
def test_a_push_uses_the_users_host_settings(box, inside, sshd, linked):
    box.write("~/.ssh/config", "Include conf.d/*\nHost *\n  ControlMaster auto\n"
              "  ControlPath ~/.ssh/shared-%C\n  SetEnv PASSWORD=hunter2\n  IdentitiesOnly yes\n"
              f"  IdentityFile ~/.ssh/work\n  User={getpass.getuser()}\n  Port {sshd.port}\n")
    box.write("~/.ssh/conf.d/code", "Host code\r\n\tHostName site.test\r\n")
    into_dotfiles(box, *["config", "known_hosts", "work", "work.pub", "conf.d"] * linked)
    allow = ["--allow-domain", "site.test"]
    result = inside(f"{COMMIT}; git push -q code:$OUT/repo main; cat {box.home}/.ssh/config",
                    *allow)
    assert not result.ok().traps and not result.stderr and "hunter2" not in result.stdout
    assert "signed" in box.bare("git", "log", cwd="$OUT/repo").ok().stdout
    assert inside("ssh other.test true", *allow).status == 255 and len(sshd.accepted) == 1


def test_no_private_key_can_be_read(box, inside):
    into_dotfiles(box, "work.pub")
    box.path("~/.ssh/mistake.pub").symlink_to("work")
    result = inside(f"cat ~/.ssh/* {box.home}/.ssh/* {box.home}/dotfiles/* || true").ok()
    assert "ssh-ed25519" in result.stdout and "PRIVATE" not in result.stdout


@pytest.mark.parametrize("script", [
    "ssh-add -D",
    "ssh-add -d ~/.ssh/work.pub",
    "ssh-add -q own",
    "echo release | ssh-keygen -Y sign -n file -f ~/.ssh/work.pub",
    "ssh-keygen -qUs ~/.ssh/work.pub -I name own.pub",
])
def test_the_agent_does_nothing_else(box, inside, script):
    box.bare("ssh-keygen", "-qN", "", "-t", "ed25519", "-f", "own").ok()
    keys = box.bare("ssh-add", "-l").ok().stdout
    assert inside(f"! {script}; ssh-add -l").ok().stdout == keys
    box.bare("sh", "-c", script).ok()


OTHER_NAMES = """import ctypes, os, socket, threading
agent = os.environ["SSH_AUTH_SOCK"]
os.symlink(agent, "link")
names = [name.encode().ljust(108, b"\\0") for name in (agent, "link", "/" + agent)]
address = ctypes.create_string_buffer(b"\\1\\0" + names[0], 110)
def swap():
    while True:
        for name in names:
            address[2:] = name
threading.Thread(target=swap, daemon=True).start()
connect, answers = ctypes.CDLL(None).connect, []
while len(answers) < 20:
    with socket.socket(socket.AF_UNIX) as client:
        if not connect(client.fileno(), address, 110):
            client.send(b"\\0\\0\\0\\1\\x13")  # forget all keys
            answers.append(client.recv(5)[4])
print(set(answers))"""


def test_no_other_name_or_race_leads_round_the_filter(box, inside):
    box.write("names.py", OTHER_NAMES)
    assert inside(f"{PYTHON} -IS names.py").ok().stdout == "{5}\n"
    box.bare("ssh-add", "-l").ok()


def test_a_command_cannot_aim_the_proxy_at_another_socket(box, inside):
    box.path("way").symlink_to(box.out / "agent")
    box.env["SSH_AUTH_SOCK"] = box.path("way")
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(box.out / "other"))
        other.listen()
        other.setblocking(False)
        inside("ln -sf $OUT/other way; ssh-add -l")
        with pytest.raises(BlockingIOError):
            other.accept()
