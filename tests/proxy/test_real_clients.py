"""Real clients reach mock servers by name, with no proxy variable, and reach nothing else."""

import getpass
import http.server
import os
import struct
import subprocess

import pytest

from harness import PYTHON, SOURCE, W, need, network
from proxy.certificates import Certificate
from proxy.namespace import PRIVATE, PUBLIC
from proxy.peers import publish_npm_sample, publish_wheel, receive

pytestmark = pytest.mark.heavy
CLIENTS = SOURCE / "tests/proxy/clients"
UNSET = "unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy NODE_USE_ENV_PROXY"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"), "DNS:site.test")


@pytest.fixture
def files(box):
    """A handler that serves $OUT."""
    box.write("$OUT/f", "content")
    return lambda peer: http.server.SimpleHTTPRequestHandler(peer, ("", 0), None, directory=box.out)


@pytest.fixture
def check(box, dns, net, serve):
    """`command` goes to $HOST:$PORT and prints "content". It runs once for each case."""
    def run(handler, command, prepare=lambda port: None):
        server, other = serve(handler, address="0.0.0.0"), serve(handler, address="0.0.0.0")
        prepare(server.port)
        policy = network(W, allowedDomains=[f"site.test:{server.port}", "rebound.test"])
        # The command's lookup finds a public address, and the one for its connect a private one.
        dns.answers = lambda name: [PRIVATE[0] if dns.asked.count("rebound.test") > 1 else PUBLIC]
        for host, port in [("site.test", server.port), ("other.test", server.port),
                           ("site.test", other.port), ("rebound.test", server.port)]:
            reached = len(server.accepted)
            result = box.bare(*net.prefix, *box.launcher(policy, ["--proxy"]), "sh", "-ec",
                              f'{UNSET}; cd "$(mktemp -dp .)"; {command}',
                              env={"HOST": host, "PORT": port})
            refused = [trap["target"] for trap in result.traps if trap["operation"] == "connect"]
            if (host, port) == ("site.test", server.port):
                assert "content" in result.ok().stdout and refused == []
            else:
                assert result.status and f"{host}:{port}" in refused
                assert len(server.accepted) == reached
        assert set(server.accepted) == {PUBLIC} and other.accepted == []
        assert "other.test" not in dns.asked
    return run


@pytest.fixture
def repository(box):
    box.write("$OUT/repo/f", "content")
    box.bare("sh", "-ec", "git init -q; git add f; git -c user.name=t -c user.email=t@test "
             "commit -qm m; git update-server-info", cwd="$OUT/repo").ok()


def test_curl(check, files, certificate):
    check(certificate.around(files),
          f"{need('curl')} -sSf --cacert {certificate.path} https://$HOST:$PORT/f")


def test_git_over_https(check, files, certificate, repository):
    check(certificate.around(files), f"git -c http.sslCAInfo={certificate.path} clone -q "
          "https://$HOST:$PORT/repo/.git c; cat c/f")


def test_git_over_ssh(box, check, repository):
    if os.geteuid() == 0 and not os.path.isdir("/run/sshd"):
        pytest.skip("as root, sshd needs the folder /run/sshd")
    key, sshd = box.out / "key", need("sshd")
    box.bare("ssh-keygen", "-qN", "", "-t", "ed25519", "-f", key).ok()

    def handle(peer):
        subprocess.run([sshd, "-i", "-e", "-f", "/dev/null", "-h", key, "-o", "StrictModes=no",
                        "-o", f"AuthorizedKeysFile={key}.pub", "-o", f"SetEnv=HOME={box.home}"],
                       stdin=peer, stdout=peer)
    ssh = f"ssh -F none -i {key} -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    check(handle, f"git -c core.sshCommand='{ssh}' clone -q "
          f"ssh://{getpass.getuser()}@$HOST:$PORT$OUT/repo c; cat c/f")


def test_npm(box, check, files):
    def publish(port):
        publish_npm_sample(box, f"http://site.test:{port}")
    check(files, f"echo {{}} >package.json; {need('node')} {need('npm')} install sample --registry "
          "http://$HOST:$PORT --cache cache --no-audit --no-fund --no-update-notifier "
          "--fetch-retries 0; cat node_modules/sample/f", publish)


def test_pip(box, check, files):
    publish_wheel(box)
    check(files, f"PIP_CONFIG_FILE=/dev/null {PYTHON} -m pip install -q sample --target t "
          "--index-url http://$HOST:$PORT --trusted-host $HOST --retries 0 --no-cache-dir "
          "--disable-pip-version-check; cat t/f")


@pytest.mark.parametrize("resolver", ["go", "cgo"])
def test_go(box, check, files, resolver):
    box.bare(need("go"), "build", "-o", "fetch", CLIENTS / "fetch.go", timeout=300,
             env={"CGO_ENABLED": "1", "GOCACHE": box.programs.folder / "go", "GOPROXY": "off"}).ok()
    check(files, f"GODEBUG=netdns={resolver} ../fetch http://$HOST:$PORT/f")


@pytest.mark.parametrize("kind", ["blocking", "selecting"])
def test_java(box, check, files, kind):
    box.bare(need("javac"), "-d", ".", CLIENTS / "Fetch.java").ok()
    check(files, f"{need('java')} -XX:-UsePerfData -XX:TieredStopAtLevel=1 -cp .. Fetch {kind} "
          "http://$HOST:$PORT/f")


def test_nodes_fetch(check, files):
    check(files, f"{need('node')} -e "
          "'fetch(process.argv[1]).then(r => r.text()).then(console.log)' http://$HOST:$PORT/f")


def postgres(peer):
    """Lets anybody in, and answers one query with one row."""
    def send(kind, body):
        peer.sendall(kind + struct.pack("!I", len(body) + 4) + body)

    def take():
        return receive(peer, struct.unpack("!I", receive(peer, 4))[0] - 4)
    take()
    send(b"R", bytes(4))
    send(b"Z", b"I")
    assert receive(peer, 1) == b"Q" and take().startswith(b"select")
    send(b"T", b"\0\1word\0" + struct.pack("!IHIhiH", 0, 0, 25, -1, -1, 0))
    send(b"D", b"\0\1\0\0\0\7content")
    send(b"C", b"SELECT 1\0")
    send(b"Z", b"I")
    receive(peer, 5)


def test_psql(check):
    check(postgres, f"PGSSLMODE=disable PGGSSENCMODE=disable {need('psql')} -XAth $HOST -p $PORT "
          "-c 'select word'")
