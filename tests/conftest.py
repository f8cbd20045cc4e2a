"""Fixtures for every test. Each box is a harness.Box, removed afterwards.

box        as whoever runs the tests, from the policy
user_box   as root, and as an ordinary user
way_box    from the policy, with --artifact, and through landstrip-exec
every_box  every user with every way
make_box   make_box(user=ORDINARY, way="loader", abi=3, docker=True), for anything else

`listen` starts a server to aim at, and `programs` holds copies of what was built.
"""

import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "behaviour.listeners", "behaviour.transcript")

from behaviour.listeners import Listener  # noqa: E402
from harness import BUILD, CURRENT, MACHINE, ORDINARY, WAYS, Box, Programs  # noqa: E402
from mounts.differences import difference_of  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--users", default="root,user", help="which of root,user to run as")
    parser.addoption("--ways", default=",".join(WAYS), help=f"which of {','.join(WAYS)} to use")
    parser.addoption("--once", action="store_true",
                     help="run each test once, taking the users and ways in turn")
    parser.addoption("--abi", type=int, help="cap the Landlock ABI")
    parser.addoption("--docker", action="store_true", help="put landstrip under Docker's filter")
    parser.addoption("--backend", choices=("landlock", "mounts"), help="the back end to launch on")


def pytest_configure(config):
    MACHINE.abi, MACHINE.docker = config.option.abi, config.option.docker
    # Commands inherit the signals that nohup or a shell's & ignores, and tests send those.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) == signal.SIG_IGN:
            # A handler keeps us as deaf as we were asked to be, and exec does not pass it on.
            signal.signal(number, lambda *_: None)


def pytest_generate_tests(metafunc):
    for fixture, option in (("user", "users"), ("way", "ways")):
        if fixture in metafunc.fixturenames and not _parametrised(metafunc, fixture):
            values = metafunc.config.getoption(option).split(",")
            metafunc.parametrize(fixture, values, indirect=True)


def _parametrised(metafunc, name):
    marks = metafunc.definition.iter_markers("parametrize")
    return any(name in str(mark.args[0]).replace(",", " ").split() for mark in marks)


def pytest_collection_modifyitems(config, items):
    # Some tests choose their own users and ways.
    unwanted = {"root", "user", *WAYS} - {*config.option.users.split(","),
                                          *config.option.ways.split(",")}
    items[:] = [item for item in items if unwanted.isdisjoint(_variant(item))]
    if not MACHINE.is_real:
        # The loader has no test build, and a test that names an ABI would only be repeated.
        items[:] = [item for item in items
                    if "loader" not in _variant(item) and not _parameters(item).get("abi")]
    if config.option.once:
        items[:] = _one_variant_of_each(items)
    for item in items if config.option.backend == "mounts" else ():
        if reason := difference_of(item.nodeid):
            item.add_marker(pytest.mark.xfail(reason=f"with mounts, {reason}", strict=True))


def _parameters(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def _variant(item):
    return [str(_parameters(item).get(name)) for name in ("user", "way")]


def _one_variant_of_each(items):
    tests = {}
    for item in items:
        others = [id(value) for name, value in _parameters(item).items()
                  if name not in ("user", "way")]
        tests.setdefault((item.path, item.originalname, *others), []).append(item)
    return [variants[turn % len(variants)] for turn, variants in enumerate(tests.values())]


def pytest_terminal_summary(terminalreporter, config):
    """Adds this run's counts to the file from which .ci/run makes its closing line."""
    if "LANDSTRIP_COUNTS" not in os.environ or hasattr(config, "workerinput"):
        return
    kinds = (("passed",), ("failed", "error"), ("skipped", "xfailed"))
    counts = [sum(len(terminalreporter.stats.get(name, ())) for name in kind) for kind in kinds]
    with open(os.environ["LANDSTRIP_COUNTS"], "a") as file:
        print(*counts, file=file)


@pytest.fixture(scope="session")
def programs():
    os.umask(0o022)
    # Not $TMPDIR, which may be private to this user, or too long for a socket's path.
    scratch = Path(tempfile.mkdtemp(prefix="ls", dir=os.environ.get("LANDSTRIP_SCRATCH", "/tmp")))
    scratch.chmod(0o755)
    (scratch / "bin").mkdir()
    staged = Programs(scratch.resolve() / "bin")
    if (BUILD / "tests/probe").exists():
        staged["tests/probe"]
    yield staged
    shutil.rmtree(scratch, ignore_errors=True)


@pytest.fixture
def user(request):
    if request.param == "user":
        return ORDINARY
    return CURRENT if CURRENT.is_root else pytest.skip("the tests are not run as root")


@pytest.fixture
def way(request):
    return request.param


@pytest.fixture
def make_box(programs, pytestconfig):
    with contextlib.ExitStack() as boxes:
        defaults = {"backend": pytestconfig.option.backend}
        yield lambda **how: boxes.enter_context(Box(programs, **{**defaults, **how}))


@pytest.fixture
def box(make_box):
    return make_box()


@pytest.fixture
def user_box(make_box, user):
    return make_box(user=user)


@pytest.fixture
def way_box(make_box, way):
    return make_box(way=way)


@pytest.fixture
def every_box(make_box, user, way):
    return make_box(user=user, way=way)


@pytest.fixture
def listen():
    """listen(kind, where, port=0) starts a Listener."""
    listeners = []

    def start(*arguments):
        listeners.append(Listener(*arguments))
        return listeners[-1]

    yield start
    for listener in listeners:
        listener.socket.close()
