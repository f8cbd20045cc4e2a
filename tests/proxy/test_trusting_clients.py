"""Real clients trust the run's authority with no setting, and still trust what they did before."""

import base64
import http.server
import json
import os

import pytest

from harness import PYTHON, SOURCE, W, missing, need, network
from proxy.certificates import Certificate
from proxy.namespace import PUBLIC
from proxy.peers import publish_npm_sample, publish_wheel

pytestmark = pytest.mark.heavy
CLIENTS = SOURCE / "tests/proxy/clients"
KEY = "sk-mock-0123456789-abcdefghij"
FETCH = ("'fetch(process.env.URL + \"/f\", {headers: {authorization: process.env.API_KEY}})"
         ".then(r => r.text()).then(console.log)'")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """The mock's own, which a client trusts only if the user has said so."""
    return Certificate(tmp_path_factory.mktemp("tls"), "DNS:api.test", "DNS:other.test")


@pytest.fixture
def check(box, dns, net, serve, certificate):
    """`command` prints "content" from $URL: an ended host, and then one that the user trusts."""
    if not box.cli("doctor").json["tls"]:
        pytest.skip("this build has no TLS, so it refuses credentials")
    logins = []
    box.write("$OUT/f", "content")

    class Files(http.server.SimpleHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            login = self.headers["Authorization"] or ""
            logins.append(base64.b64decode(login[6:]).decode() if "Basic" in login else login)
    server = serve(certificate.around(lambda peer: Files(peer, ("", 0), None, directory=box.out)),
                   address=PUBLIC)

    def run(command, own, prepare=lambda url: None, sends_key=True):
        """`own` is how the user makes this client trust the mock."""
        entry = {"variable": "API_KEY", "upstream": f"https://api.test:{server.port}"}
        policy = network(W, credentials=[entry], allowedDomains=["other.test"])
        # Only the proxy reads the first of these, so the client has no setting at all.
        for host, env in [("api.test", {"CODEX_CA_CERTIFICATE": certificate.path}),
                          ("other.test", own)]:
            url = f"https://{host}:{server.port}"
            prepare(url)
            logins.clear()
            result = box.bare(*net.prefix, *box.launcher(policy, ["--proxy"]), "sh", "-ec",
                              f'cd "$(mktemp -dp .)"; {command}', timeout=300,
                              env={"URL": url, "API_KEY": KEY, **env}).ok()
            assert "content" in result.stdout and KEY not in result.stdout + result.stderr
            assert (KEY in "".join(logins)) == (sends_key and host == "api.test")
    return run


@pytest.mark.parametrize("route", ["", "--noproxy '*'", '-x "socks5h${ALL_PROXY#http}"'])
def test_curl(check, certificate, route):
    check(f"{need('curl')} -sSf {route} -u me:$API_KEY $URL/f", {"SSL_CERT_FILE": certificate.path})


@pytest.mark.parametrize("setting", ["variable", "file"])
def test_git(box, check, certificate, setting):
    box.write("$OUT/repo/f", "content")
    box.bare("sh", "-ec", "git init -q; git add f; git -c user.name=t -c user.email=t@test "
             "commit -qm m; git update-server-info", cwd="$OUT/repo").ok()
    settings = box.write("$OUT/settings", f"[http]\nsslCAInfo = {certificate.path}\n")
    check('git -c http.extraHeader="Authorization: $API_KEY" clone -q $URL/repo/.git c; cat c/f',
          {"GIT_CONFIG_GLOBAL": settings} if setting == "file"
          else {"GIT_SSL_CAINFO": certificate.path})


def test_node(check, certificate):
    check(f"{need('node')} -e {FETCH}", {"NODE_EXTRA_CA_CERTS": certificate.path})


def test_bun(check, certificate):
    if not os.environ.get("LANDSTRIP_BUN"):
        pytest.skip("LANDSTRIP_BUN names no installation of Bun")
    check(f"{os.environ['LANDSTRIP_BUN']}/node_modules/.bin/bun -e {FETCH}",
          {"NODE_EXTRA_CA_CERTS": certificate.path})


@pytest.mark.parametrize("setting", ["variable", "file"])
def test_npm(box, check, certificate, setting):
    settings = box.write("$OUT/npmrc", f'\ufeffcafile="{certificate.path}"\r\n')
    check(f"echo {{}} >package.json; {need('node')} {need('npm')} install sample --registry $URL "
          "--${URL#https:}/:_authToken=$API_KEY --cache cache --no-audit --no-fund "
          "--no-update-notifier --fetch-retries 0; cat node_modules/sample/f",
          {"NPM_CONFIG_USERCONFIG": settings} if setting == "file"
          else {"npm_config_cafile": certificate.path}, lambda url: publish_npm_sample(box, url))


def test_python(check, certificate):
    check(f"{PYTHON} -c 'import os, urllib.request as u; print(u.urlopen(u.Request(os.environ"
          '["URL"] + "/f", headers={"Authorization": os.environ["API_KEY"]})).read())\'',
          {"SSL_CERT_FILE": certificate.path})


def test_requests(box, check, certificate):
    if box.bare(PYTHON, "-c", "import requests").status:
        missing("python3-requests")
    check(f"{PYTHON} -c 'import os, requests; print(requests.get(os.environ[\"URL\"] + \"/f\", "
          'auth=("me", os.environ["API_KEY"])).text)\'', {"REQUESTS_CA_BUNDLE": certificate.path})


@pytest.mark.parametrize("setting", ["variable", "file"])
def test_pip(box, check, certificate, setting):
    publish_wheel(box)
    settings = box.write("$OUT/pip.conf", f"[global]\ncert = {certificate.path}\n")
    check(f"{PYTHON} -m pip install -q sample --target t --retries 0 --no-cache-dir "
          "--index-url https://me:$API_KEY@${URL#https://} --disable-pip-version-check; cat t/f",
          {"PIP_CONFIG_FILE": settings} if setting == "file" else {"PIP_CERT": certificate.path})


def test_go(box, check, certificate):
    box.bare(need("go"), "build", "-o", "fetch", CLIENTS / "fetch.go", timeout=300,
             env={"CGO_ENABLED": "1", "GOCACHE": box.programs.folder / "go", "GOPROXY": "off"}).ok()
    check("../fetch https://me:$API_KEY@${URL#https://}/f", {"SSL_CERT_FILE": certificate.path})


def test_cargo(box, check, certificate):
    cargo = os.path.join(os.environ.get("LANDSTRIP_RUST", "/none"), "bin/cargo")
    if not os.path.exists(cargo):
        pytest.skip("LANDSTRIP_RUST names no Rust toolchain")
    box.write("$OUT/api/v1/crates", {"meta": {"total": 1}, "crates": [
        {"name": "content", "max_version": "1.0.0"}]})
    check(f"CARGO_HOME=$PWD CARGO_REGISTRIES_M_INDEX=sparse+$URL/ {cargo} search --registry m a",
          {"CARGO_HTTP_CAINFO": certificate.path}, sends_key=False,
          prepare=lambda url: box.write("$OUT/config.json", json.dumps({"dl": url, "api": url})))


@pytest.mark.parametrize("store", ["jdk", "JKS", "PKCS12"])
def test_java(box, check, certificate, store):
    box.bare(need("javac"), "-d", ".", CLIENTS / "Fetch.java").ok()
    path = box.mkdir("$OUT/jdk/lib/security") / "cacerts"
    box.bare(need("keytool"), "-importcert", "-noprompt", "-file", certificate.path, "-keystore",
             path, "-storepass", "secret", "-storetype", store.replace("jdk", "JKS")).ok()
    options = f"-Djavax.net.ssl.trustStore={path} -Djavax.net.ssl.trustStorePassword=secret"
    check(f"{need('java')} -XX:-UsePerfData -XX:TieredStopAtLevel=1 -cp .. Fetch selecting $URL/f",
          {"JAVA_HOME": box.out / "jdk"} if store == "jdk" else {"JAVA_TOOL_OPTIONS": options},
          sends_key=False)
    if store == "jdk":  # A store on the command line is opened as outside, with no password.
        check(f"{need('java')} -XX:-UsePerfData -XX:TieredStopAtLevel=1 -cp .. $OWN Fetch "
              "selecting $URL/f", {"OWN": f"-Djavax.net.ssl.trustStore={path}"}, sends_key=False)
