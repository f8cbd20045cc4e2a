"""The extensions' shared core with the real binary, and no host: one Node.js serves every test."""

import json
import os
import subprocess

import pytest

from harness import BUILD, SOURCE

pytestmark = pytest.mark.heavy


class Refused(Exception):
    pass


class Core:
    def __init__(self, driver, home):
        self.driver = driver
        self.home = home
        self.project = home / "project"
        self.project.mkdir(parents=True)
        (home / "secret").write_text("hidden")
        self.start()

    def start(self, answer=None):
        self.dialogs = []
        self.step("start", self.home, self.project, answer)

    def step(self, *words):
        print(json.dumps(words, default=str), file=self.driver.stdin, flush=True)
        reply = json.loads(self.driver.stdout.readline())
        self.dialogs += reply["dialogs"]
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["value"]

    def shell(self, command):
        """Whether it succeeded, confined."""
        return self.step("shell", command)


@pytest.fixture(scope="module")
def driver():
    env = {"PATH": os.environ["PATH"], "LANDSTRIP_BINARY": str(BUILD / "landstrip")}
    with subprocess.Popen(["node", SOURCE / "tests/agents/core-driver.js"], env=env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


@pytest.fixture
def core(driver, tmp_path):
    return Core(driver, tmp_path.resolve() / "home")


@pytest.mark.parametrize("operation", ["read", "write"])
def test_a_tool_is_not_sent_to_the_lossy_spelling_of_a_path(core, operation):
    assert core.shell(r"mkdir $'\xff' é; ln -s $'\xff' odd; ln -s é fine; ln -s ~ $'\xef\xbf\xbd'")
    assert core.step("require", operation, core.project / "fine/x") == str(core.project / "é/x")
    for name in ["odd/secret", "\ud800/secret"]:
        with pytest.raises(Refused, match="not valid UTF-8"):
            core.step("require", operation, f"{core.project}/{name}")


def test_a_listing_omits_folders_that_cannot_be_judged(core):
    assert core.step("listable", core.project, "é/a\n\ufffd/b\nc") == ["é/a", "c"]
