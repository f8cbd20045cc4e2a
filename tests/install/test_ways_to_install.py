"""Each way to install gives a landstrip that confines a command outside the checkout."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import BUILD, ORDINARY, SOURCE, need, need_module

VERSION = re.search(r"AC_INIT\(\[landstrip\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())[1]
# Optimising would only make each of these builds slower.
ENV = {**{name: value for name, value in os.environ.items() if not name.startswith("MAKE")},
       "CFLAGS": "-O0"}
SCRIPT = 'touch inside; touch "$OUT/outside" || echo denied'


def call(*argv, env=None, **how):
    result = subprocess.run([*map(str, argv)], env={**ENV, **(env or {})}, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **how)
    assert result.returncode == 0, result.stdout[-4000:]
    return result.stdout


def assert_confined(box, result):
    assert result.ok().stdout == "denied\n"
    assert box.path("inside").exists() and os.listdir(box.out) == []


def assert_confines(box, landstrip):
    path = f"{box.env['PATH']}:{os.environ['PATH']}"
    assert_confined(box, box.bare(landstrip, "run", "--profile", "dev", "--", "sh", "-c", SCRIPT,
                                  env={"PATH": path}))


@pytest.fixture
def box(make_box):
    return make_box(user=ORDINARY)


def test_the_manifest_agrees_with_the_others():
    manifest = json.loads((SOURCE / "package.json").read_text())
    tools = json.loads((SOURCE / "integrations/package.json").read_text())["dependencies"]
    packed = json.loads((SOURCE / "integrations/npm/manifest.json").read_text())
    assert (manifest["name"], manifest["version"]) == (packed["name"], VERSION)
    assert manifest["dependencies"].items() <= tools.items()


def source_tarball(folder):
    # Under a name of its own, so that this can run beside distcheck.
    call("make", "-s", "-C", BUILD, "dist", "distdir=landstrip-for-npm")
    return shutil.move(BUILD / "landstrip-for-npm.tar.gz", folder)


def git_url(folder):
    listed = call("git", "ls-files", "-co", "--exclude-standard", cwd=SOURCE).splitlines()
    for name in filter(lambda name: (SOURCE / name).exists(), listed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCE / name, folder / name)
    call("sh", "-c", "git init -q && git add -A && git -c user.name=t -c user.email=t@example.org "
         "commit -qm source", cwd=folder)
    return f"git+file://{folder}"


@pytest.mark.heavy
@pytest.mark.parametrize("source", [source_tarball, git_url])
def test_npm_builds_it_from_the_source(box, tmp_path, source):
    project = box.write("$ROOT/project/package.json", {}).parent
    call(need("npm"), "install", "--no-audit", "--no-fund", "--prefer-offline", source(tmp_path),
         cwd=project)
    program = call("node", "--input-type=module", "-e",
                   'import {binaryPath} from "@landstrip/landstrip"; console.log(binaryPath())',
                   cwd=project).strip()
    assert program.startswith(str(project)) and os.access(program + "-exec", os.X_OK)
    assert_confines(box, project / "node_modules/.bin/landstrip")


@pytest.mark.heavy
def test_the_debian_package(box, tmp_path):
    call("make", "-s", "-C", BUILD, "deb", f"PACKAGE_DIR={tmp_path}")
    [package] = tmp_path.glob("*.deb")
    assert "libcjson1" in call(need("dpkg-deb"), "--field", package, "Depends")
    root = box.write("$ROOT/system/var/lib/dpkg/status").parents[3]
    box.write(root / "etc/apparmor.d/abi/4.0")
    profile = root / "etc/apparmor.d/landstrip"
    dpkg = ["dpkg", f"--root={root}", f"--log={tmp_path}/log",
            "--force-depends,not-root,script-chrootless,bad-path"]

    call(*dpkg, "--install", package)
    assert "userns," in (root / os.readlink(profile).lstrip("/")).read_text()
    for name in ("man/man1/landstrip.1.gz", "man/man5/landstrip-policy.5.gz",
                 "bash-completion/completions/landstrip.bash", "zsh/vendor-completions/_landstrip",
                 "fish/vendor_completions.d/landstrip.fish"):
        assert (root / "usr/share" / name).is_file()
    assert_confines(box, root / "usr/bin/landstrip")
    call(*dpkg, "--remove", "landstrip")
    assert not profile.is_symlink() and not (root / "usr/bin/landstrip").exists()


@pytest.mark.heavy
def test_the_github_action(box):
    """Takes the action's steps as a runner would. No runner of GitHub's is involved."""
    action = need_module("yaml").safe_load((SOURCE / "action.yml").read_text())
    inputs = {name: described["default"] for name, described in action["inputs"].items()}
    inputs["run"] = SCRIPT
    runner = {"GITHUB_ACTION_PATH": str(SOURCE), "RUNNER_TEMP": str(box.mkdir("$ROOT/runner")),
              "GITHUB_PATH": str(box.root / "path"), "GITHUB_OUTPUT": str(box.root / "output"),
              "GITHUB_STEP_SUMMARY": str(box.root / "summary")}
    install, run, summary = action["runs"]["steps"]

    assert '"ok":true' in call("bash", "-ec", install["run"], env=runner)
    assert call("bash", "-ec", install["run"], env=runner) == ""
    assert box.read("$ROOT/path") == f"{box.root}/runner/landstrip/bin\n"
    given = {name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", value)[1]]
             for name, value in run["env"].items()}
    # The ordinary user may be unable to enter the checkout.
    shutil.copytree(SOURCE / "integrations/action", box.root / "action/integrations/action")
    env = {**runner, **given, "GITHUB_ACTION_PATH": box.root / "action"}

    def run_step():
        result = box.bare("bash", "-ec", run["run"], env=env).ok()
        assert re.match(r"::stop-commands::[0-9a-f]{32}\n", result.stdout) and not result.stderr
        assert "denied" in result.stdout.splitlines()
        assert box.path("inside").exists() and os.listdir(box.out) == []

    run_step()
    env["LANDSTRIP_RECEIPT"] = box.read("$ROOT/output").removeprefix("receipt=").strip()
    box.bare("bash", "-ec", summary["run"], env=env).ok()
    assert "/outside`" in box.read("$ROOT/summary")
    # No receipt can be had here, and the script runs all the same.
    box.path("inside").unlink()
    env["LANDSTRIP_OPTIONS"] += " --traps none"
    run_step()
    assert box.read("$ROOT/output").count("receipt=") == 1
