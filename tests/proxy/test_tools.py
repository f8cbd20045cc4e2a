"""Real clients under `run --proxy`, against servers on loopback."""

import functools
import http.server
import ssl
import threading

import pytest

from harness import W, need, network
from proxy.peers import LOOPBACK, publish_npm_sample

SCHEMES = ["http", "https"]


@pytest.fixture
def site(box, request):
    """Serves $OUT, and gives its URL. For https, $OUT/cert is the certificate to trust."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=box.out)
    with http.server.ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        if request.param == "https":
            box.bare(need("openssl"), "req", "-x509", "-nodes", "-subj", "/CN=test",
                     "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                     "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost",
                     "-keyout", "key", "-out", "cert", cwd="$OUT").ok()
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(box.out / "cert", box.out / "key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
            box.env.update(dict.fromkeys(
                ["CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "npm_config_cafile"], box.out / "cert"))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"{request.param}://{LOOPBACK}:{server.server_port}"
        server.shutdown()


def fails_unlisted_then_works(box, site, script, made):
    target = site.split("//")[1]
    denied = box.sh(W, script, options=["--proxy"])
    assert denied.status != 0 and not box.path(made).exists()
    assert [trap["target"] for trap in denied.traps if trap["mechanism"] == "proxy"] == [target]
    box.sh(network(W, allowedDomains=[target]), script, options=["--proxy"]).ok()
    assert box.read(made) == "content"


@pytest.mark.parametrize("site", SCHEMES, indirect=True)
@pytest.mark.parametrize("option", ["", '--proxy "socks5h${ALL_PROXY#http}"'], ids=["env", "socks"])
def test_curl(box, site, option):
    box.write("$OUT/f", "content")
    fails_unlisted_then_works(box, site, f"{need('curl')} -sSf {option} -o f {site}/f", "f")


@pytest.mark.parametrize("site", SCHEMES, indirect=True)
def test_git(box, site):
    git = need("git")
    box.write("$OUT/repo/f", "content")
    box.bare("sh", "-ec", f"{git} init -q; {git} add f; {git} -c user.name=t -c user.email=t@test "
             f"commit -qm m; {git} update-server-info", cwd="$OUT/repo").ok()
    fails_unlisted_then_works(box, site, f"{git} clone -q {site}/repo/.git clone", "clone/f")


@pytest.mark.heavy
@pytest.mark.parametrize("site", SCHEMES, indirect=True)
def test_npm(box, site):
    publish_npm_sample(box, site)
    box.write("package.json", "{}")
    script = (f"{need('node')} {need('npm')} install sample --registry {site} --cache cache "
              "--no-audit --no-fund --no-update-notifier --fetch-retries 0")
    fails_unlisted_then_works(box, site, script, "node_modules/sample/f")
