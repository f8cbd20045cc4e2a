"""`net` is where a test's proxy and servers live. A box's environment has no proxy variables."""

import contextlib
import subprocess

import pytest

from harness import need, network
from proxy.namespace import UNSHARE, Namespace, Resolver
from proxy.peers import Loopback, Proxy, Server


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture(scope="session")
def namespace(tmp_path_factory):
    for tool in ("unshare", "nsenter", "ip"):
        need(tool)
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this system gives no user namespaces")
    with contextlib.closing(Namespace(tmp_path_factory.mktemp("etc"))) as made:
        yield made


@pytest.fixture
def dns(namespace, cleanup):
    return cleanup(Resolver(namespace))


@pytest.fixture
def net(request):
    """The namespace for a test that asks for `dns`, so that no name is resolved anywhere else."""
    return request.getfixturevalue("namespace") if "dns" in request.fixturenames else Loopback()


@pytest.fixture
def serve(net, cleanup):
    return lambda *handler, **where: cleanup(Server(net, *handler, **where))


@pytest.fixture
def start_proxy(box, net, cleanup):
    def start(*allowed, listen=False, env=None, **keys):
        keys = {"allowedDomains": allowed, **keys}
        policy = box.write(box.root / "proxy.json", network(**keys))
        process = box.spawn(*net.prefix, box.landstrip, "proxy", "-p", policy, env=env, bufsize=0,
                            stdin=subprocess.PIPE if listen else subprocess.DEVNULL)
        return cleanup(Proxy(process, net))
    return start
