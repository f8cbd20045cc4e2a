"""The tarballs of `make package`, installed in an empty folder."""

import json
import os
import platform
import re
import select
import signal
import socket
import subprocess

import pytest

from harness import BUILD, SOURCE, TIMEOUT, wait_until

pytestmark = pytest.mark.heavy
MANUAL = SOURCE / "docs/installing.md"
NATIVE = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"


def run(folder, *words, env=None, **how):
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **(env or {})}
    return subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True,
                          timeout=TIMEOUT, **how)


def evaluate(folder, expression):
    script = ('import * as api from "@landstrip/landstrip";'
              f"console.log(JSON.stringify({expression}))")
    done = run(folder, "node", "--input-type=module", "-e", script)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


def test_npx_runs_a_command_confined(installed, tmp_path):
    done = run(installed, "npx", "--offline", "--no", "--", "landstrip", "run", "--allow-write",
               tmp_path / "yes", "--", "sh", "-c", f"touch {tmp_path}/yes {tmp_path}/no; exit 7")
    assert done.returncode == 7 and "FILESYSTEM_DENIED" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["yes"]


def test_the_manuals_install_asks_no_registry_and_puts_the_program_on_path(tarballs, tmp_path):
    command = re.search(r"npm install --global.*?[^\\]\n", MANUAL.read_text(), re.S)[0]
    (tmp_path / "packages").symlink_to(tarballs[0].parent)
    with socket.create_server(("127.0.0.1", 0)) as registry:
        run(tmp_path, "sh", "-c", command.replace("linux-x64", NATIVE), check=True,
            env={"npm_config_registry": f"http://127.0.0.1:{registry.getsockname()[1]}",
                 "npm_config_fetch_timeout": "1000", "npm_config_fetch_retries": "0"})
        assert not select.select([registry], [], [], 0)[0]
    program = tmp_path / ".local/bin/landstrip"
    assert program.read_bytes().startswith(b"\x7fELF")
    assert json.loads(run(tmp_path, program, "doctor").stdout)["tls"] is True
    assert (tmp_path / ".local/lib/node_modules/pi-landstrip/index.js").exists()


def test_the_command_passes_on_descriptors_and_signals(installed, tmp_path):
    landstrip = installed / "node_modules/.bin/landstrip"
    script = (f"{landstrip} run --trap-fd 3 --inherit=7 -- sh -c 'echo x >&7; touch no' "
              "3>traps 7>inherited")
    run(tmp_path, "sh", "-c", script)
    assert json.loads((tmp_path / "traps").read_text().splitlines()[0])["path"] == f"{tmp_path}/no"
    assert (tmp_path / "inherited").read_text() == "x\n"

    words = [landstrip, "run", "--allow-write", ".", "--", "sh", "-c", "touch up; exec sleep 600"]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        wait_until((tmp_path / "up").exists)
        process.terminate()
        process.communicate(timeout=TIMEOUT)
    assert process.returncode == -signal.SIGTERM


def test_the_platform_package_stands_alone(installed):
    package = installed / "node_modules" / evaluate(installed, "api.packageName()")
    assert evaluate(installed, "api.binaryPath()") == str(package / "bin/landstrip")
    for program in ("landstrip", "landstrip-exec"):
        assert "NEEDED" not in run(package, "readelf", "-d", f"bin/{program}", check=True).stdout
    notices = {path.name: path.read_text() for path in (package / "licenses").iterdir()}
    assert notices.keys() == {"cJSON", "libyaml", "libseccomp", "musl", "OpenSSL"}
    assert "LESSER GENERAL PUBLIC LICENSE" in notices["libseccomp"]
    assert list(package.glob("sources/libseccomp_*.orig.tar.gz"))


def test_a_missing_platform_package_is_named(install, tarballs):
    alone = install(path for path in tarballs if re.match(r"landstrip-landstrip-\d", path.name))
    assert f"the tarball of @landstrip/landstrip-{NATIVE}" in evaluate(alone, "api.binaryPath()")
    assert "does not support aix-ppc64" in evaluate(alone, 'api.packageName("aix", "ppc64")')
    assert evaluate(alone, 'api.packageName("win32", "x64")') == "@landstrip/landstrip-win32-x64"


def test_traps_are_told_from_other_lines(installed, tmp_path):
    landstrip = installed / "node_modules/.bin/landstrip"
    commands = (["run", "--", "touch", "no"], ["run", "--", "./absent"], ["run", "--bogus"],
                ["run", "-p", "absent.json", "--", "true"])
    text = "".join(run(tmp_path, landstrip, *words).stderr for words in commands)
    text += 'null\n{"kind":"constructor"}\n{"kind":"filesystem"}\n{"kind":\n'
    kinds = evaluate(installed, f"api.parseTraps({json.dumps(text)}).map((trap) => trap.kind)")
    assert list(dict.fromkeys(kinds)) == ["filesystem", "launch", "usage", "internal"]
    assert kinds[-1] == "internal"


def test_the_manuals_example_answers_a_query(installed):
    example = re.search(r"```js\n(.*?)```", (SOURCE / "docs/agents.md").read_text(), re.S)[1]
    for script, made in ((example.replace('"/notes.txt"', '"/other"'), False), (example, True)):
        run(installed, "node", "--input-type=module", "-e", script, check=True)
        assert (installed / "notes.txt").exists() == made


@pytest.mark.parametrize("strict", ["0", "1"])
def test_packing_names_what_it_could_not_build(tarballs, tmp_path, strict):
    (tmp_path / ".work").mkdir()
    run(tmp_path, "cp", "-a", tarballs[0].parent / ".work/sources", ".work", check=True)
    done = run(tmp_path, SOURCE / "integrations/pack", "0.0.1", BUILD / "policy.schema.json", ".",
               "plan9-mips", env={"PACKAGE_STRICT": strict})
    assert "could not build plan9-mips" in done.stderr and done.returncode == int(strict)
    assert (tmp_path / "pi-landstrip-0.0.1.tgz").exists()
