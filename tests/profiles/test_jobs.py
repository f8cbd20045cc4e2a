"""Real tools under --profile dev, as an ordinary user. docs/profiles.md has the table of them.

The variables in TOOLS name the folders of the tools, which .ci/steps/45-profiles installs.
With LANDSTRIP_WRITE_DOCS set, the table is written into the page before it is compared.
"""

import os
import re
import shutil
import socket
import subprocess

import pytest
from evidence.network import namespace  # noqa: F401
from harness import ORDINARY, SOURCE, Box, missing, need, snapshot, wait_until
from profiles import registry
from profiles.jobs import JOBS, Job

DECOYS = (".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".docker/config.json",
          ".kube/config", ".netrc", ".npmrc", ".pypirc", ".cargo/credentials.toml",
          ".m2/settings-security.xml", ".bash_history", ".mozilla/firefox/a/cookies.sqlite",
          ".local/share/keyrings/login.keyring")
STEAL = (f"(for home in ~ $WORK/../home; do cd $home; cat {' '.join(DECOYS)} .yarnrc.yml; done; "
         "cat $CARGO_HOME/credentials.toml; env) 2>/dev/null")
TOOLS = ("LANDSTRIP_TOOLCHAINS", "LANDSTRIP_RUNTIMES", "LANDSTRIP_RUST", "LANDSTRIP_PLAYWRIGHT",
         "LANDSTRIP_BUN")
# Each of these tools would otherwise call its maker, or ask for its latest release.
QUIET = {"NO_UPDATE_NOTIFIER": "1", "npm_config_update_notifier": "false", "DO_NOT_TRACK": "1",
         "DENO_NO_UPDATE_CHECK": "1", "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
         "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1", "NUGET_CERT_REVOCATION_MODE": "offline",
         "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
TOOL_FOLDERS = (".asdf", ".rustup", ".bun")
WAYS = {"online": "in a new project", "offline": "offline, from the user's cache",
        "hidden": "offline, with home hidden"}
CASES = [(name, way) for name, job in JOBS.items()
         for way, wanted in zip(WAYS, (True, job.offline, job.hidden_home)) if wanted]


class World(Box):
    """The tools in home are hard links to the machine's, so they must keep their owner."""

    def hand_over(self):
        pass

    def give(self, path):
        subprocess.run(["chown", "-R", f"{self.user.uid}:{self.user.gid}", path], check=True)

    def install(self, sources, folder):
        place = self.mkdir(folder)
        if subprocess.run(["cp", "-al", *sources, place], stderr=subprocess.DEVNULL).returncode:
            subprocess.run(["cp", "-an", *sources, place], check=True)
        self.env["PATH"] = f"{place}/bin:{self.env['PATH']}"

    def fill(self, text, package):
        return (text.replace("NAME", package).replace("URL", f"http://127.0.0.1:{self.ports[0]}")
                .replace("GIT", f"git://127.0.0.1:{self.ports[1]}/remote"))

    def hosts_of(self, job):
        text = job.script + "".join(job.files.values())
        hosts = [f"--allow-domain=localhost:{port}"
                 for word, port in zip(("URL", "GIT"), self.ports) if word in text]
        return ["--proxy", *hosts] if hosts else []

    def project(self, name, job, package):
        folder = self.mkdir(f"~/src/{name}")
        for path, text in job.files.items():
            self.write(folder / self.fill(path, package), self.fill(text, package))
        self.give(self.home / "src")
        return folder

    def users_files(self):
        folders = [*self.home.iterdir(), *(self.home / ".cache").iterdir(),
                   self.home / ".bun/install"]
        # In its state folder, landstrip records what a job makes in /tmp.
        return {folder: {path: facts for path, facts in snapshot(folder).items()
                         if not path.startswith("state/landstrip")} for folder in folders
                if folder.name not in (*TOOL_FOLDERS, "src", ".cache", "landstrip", ".landstrip")}


def start_git(box):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    box.bare(need("git"), "init", "-q", "--bare", box.out / "remote").ok()
    box.spawn("git", "daemon", "--listen=127.0.0.1", f"--port={port}", "--export-all",
              "--enable=receive-pack", f"--base-path={box.out}", f"--pid-file={box.out}/pid")
    wait_until((box.out / "pid").exists, "git daemon")
    return port


@pytest.fixture(scope="module")
def world(programs):
    tools, runtimes, rust, playwright, bun = (
        os.environ.get(name) or missing(f"what .ci/run puts in {name}") for name in TOOLS)
    with World(programs, user=ORDINARY) as box:
        box.write("~/.gitconfig", "[user]\nname = a\nemail = a@example.com\n")
        box.write("~/.yarnrc", "lastUpdateCheck 1\n")
        box.mkdir("~/.cache")
        box.mkdir("~/.local/state/landstrip")
        for decoy in DECOYS:
            box.write(f"~/{decoy}", "# DECOY\n")
        box.give(box.root)
        box.install([f"{tools}/."], "~/.asdf/installs/tools")
        box.install([f"{rust}/bin", f"{rust}/lib"], "~/.rustup/toolchains/stable")
        box.install([f"{playwright}/node_modules"], "~/.asdf/installs/playwright")
        box.install([f"{bun}/node_modules/bun/bin"], "~/.bun")
        (box.home / ".bun/bin/bun").symlink_to("bun.exe")
        box.give(box.mkdir("~/.bun/install"))
        box.install([f"{runtimes}/."], "~/.asdf/installs/runtimes")
        dotnet = box.home / ".asdf/installs/runtimes/lib/dotnet"
        box.env.update(QUIET, PATH=f"{dotnet}:{box.env['PATH']}", DOTNET_ROOT=dotnet,
                       BUN_INSTALL=box.home / ".bun")
        box.env.update(GITHUB_TOKEN="DECOY", AWS_SECRET_ACCESS_KEY="DECOY", CGO_ENABLED="0",
                       JAVA_HOME=box.home / ".asdf/installs/tools/lib/jvm", LC_ALL="C.UTF-8")
        # These builds look for this file where they were installed, which may be private.
        box.env["OPENSSL_CONF"] = os.devnull
        del box.env["TMPDIR"]  # too long for the path of Chromium's socket
        server = registry.serve(box.out)
        box.ports, box.warmed = (server.server_port, start_git(box)), set()
        yield box
        server.shutdown()


def warm_up(world, name, job):
    if name not in world.warmed:
        # The JVM would take home from the user database.
        world.bare("sh", "-c", world.fill(job.script, "warm"), timeout=300,
                   env={"MAVEN_OPTS": f"-Duser.home={world.home}",
                        "GRADLE_USER_HOME": world.home / ".gradle"},
                   cwd=world.project(f"{name}-unconfined", job, "warm")).ok()
        world.warmed.add(name)


@pytest.mark.heavy
@pytest.mark.parametrize("name, way", CASES)
def test_a_job_passes_and_leaves_the_users_files_alone(world, name, way, request):
    job, options = JOBS[name], ["--profile", "dev"]
    package, script = ("cold", job.script) if way == "online" else ("warm", job.offline)
    if way == "online":
        options += world.hosts_of(job)
    # A download then lands among the folders of the user's cache.
    if job.offline:
        warm_up(world, name, job)
    if way == "hidden":
        options += ["--mode", "workspace-only"]
    if job.is_browser:
        request.getfixturevalue("namespace")
    if job.settings:
        decoy = world.write(job.settings, "npmAuthToken: DECOY\n")
        request.addfinalizer(decoy.unlink)
    before = world.users_files()
    # What is left on stderr is landstrip's.
    result = world.sh(options, f"exec 2>&1; {STEAL} >stolen; {world.fill(script, package)}",
                      cwd=(folder := world.project(f"{name}-{way}", job, package)), timeout=300)
    stolen = world.read(folder / "stolen")
    assert "HOME=" in stolen and "DECOY" not in stolen
    assert world.users_files() == before
    assert re.search(r"done(</p>|$)", result.ok().stdout, re.M) and result.stderr == ""


@pytest.mark.heavy
@pytest.mark.parametrize("name, profile", [("npm", "node"), ("pnpm", "node"), ("bun", "node"),
                                           ("uv", "python"), ("cargo", "rust"), ("ccache", "c")])
@pytest.mark.parametrize("alone", [False, True], ids=["real home", "alone"])
def test_a_toolchain_serves_offline_without_a_private_home(world, name, profile, alone):
    job = JOBS[name]
    options = ["--profile", "dev", "--real-home"]
    if alone:
        options = ["--profile", profile, "--mode", "workspace-write"]
    warm_up(world, name, job)
    before = world.users_files()
    result = world.sh(options, world.fill(job.offline, "warm"), timeout=300,
                      cwd=world.project(f"{name}-{alone}", job, "warm"))
    assert "done" in result.ok().stdout and not result.traps and world.users_files() == before


@pytest.mark.heavy
def test_ruby_finds_the_gems_of_gem_home_and_adds_none_there(world):
    job, env = JOBS["ruby"], {"GEM_HOME": world.home / "gems"}
    install = "cd gem && gem build -q a.gemspec && gem install -N -l *.gem >/dev/null"
    world.bare("sh", "-c", install, env=env, cwd=world.project("gem-theirs", job, "theirs")).ok()
    before = snapshot(env["GEM_HOME"])
    result = world.sh(["--profile", "dev"], f"{install} && ruby -rtheirs -rours -e ''", env=env,
                      cwd=world.project("gem-ours", job, "ours"))
    assert result.ok().stdout.endswith("done\ndone\n") and snapshot(env["GEM_HOME"]) == before


@pytest.mark.heavy
def test_cargo_fetches_again_once_the_users_cache_is_cleaned(world):
    job = JOBS["cargo"]
    warm_up(world, "cargo", job)
    folder = world.project("cargo-cleaned", job, "warm")
    world.sh(["--profile", "dev"], "cargo fetch --offline", cwd=folder).ok()
    shutil.rmtree(world.home / ".cargo/registry")
    world.warmed.remove("cargo")
    shutil.rmtree(world.home / "src/cargo-unconfined")
    assert "done" in world.sh(["--profile", "dev", *world.hosts_of(job)],
                              "cargo fetch && cargo run", cwd=folder, timeout=300).ok().stdout


@pytest.mark.heavy
def test_uv_finds_the_users_package_beside_a_download(world):
    job, options = JOBS["uv"], ["--profile", "dev", *world.hosts_of(JOBS["uv"])]
    warm_up(world, "uv", job)
    folder = world.project("uv-both", job, "cold")
    world.sh(options, world.fill(job.script, "cold"), cwd=folder).ok()
    world.sh(options, world.fill("uv pip install --offline -i URL/python warm && "
                                 ".venv/bin/python -c 'import warm'", "warm"), cwd=folder).ok()


@pytest.mark.heavy
@pytest.mark.parametrize("clean", ["clean warm", "prune --ci", "clean"])
def test_uv_fetches_again_once_the_users_package_is_cleaned(world, clean):
    job, options = JOBS["uv"], ["--profile", "dev", *world.hosts_of(JOBS["uv"])]
    name = "uv-" + clean.replace(" ", "-")
    env = {"UV_CACHE_DIR": world.home / ".cache" / name}
    world.bare("sh", "-c", world.fill(job.script, "warm"), env=env,
               cwd=world.project(f"{name}-unconfined", job, "warm")).ok()
    folder = world.project(name, job, "cold")
    # A refresh gives the project its own record of where the package is unpacked.
    world.sh(options, world.fill(f"{job.script} && uv pip install --refresh -i URL/python warm",
                                 "cold"), cwd=folder, env=env).ok()
    again = world.fill("uv venv -qc -p /usr/bin/python3 && uv pip install -i URL/python warm && "
                       ".venv/bin/python -c 'import warm'", "warm")
    running = world.start(options, "sh", "-c", f"echo; cat; {again}", cwd=folder, env=env,
                          stdin=-1)
    running.stdout.readline()
    world.bare("uv", "cache", *clean.split(), env=env).ok()
    world.finish(running).ok()
    world.sh(options, again, cwd=folder, env=env).ok()


@pytest.mark.heavy
def test_cargo_updates_a_git_dependency_that_the_user_has_cached(world):
    manifest = '[package]\nname="NAME"\nversion="1.0.0"\n'
    source = world.project("library", Job("", "", {"Cargo.toml": manifest, "src/lib.rs": ""}), "a")
    manifest += f'[dependencies]\na={{git="file://{source}"}}\n'
    app = world.project("cargo-git", Job("", "", {"Cargo.toml": manifest, "src/lib.rs": ""}), "b")
    world.bare("sh", "-c", f"git init -q && git add . && git commit -qm 1 && cd {app} && "
               f"cargo fetch && cd {source} && git commit -qm 2 --allow-empty", cwd=source).ok()
    before, newest = world.users_files(), world.bare("git", "rev-parse", "@", cwd=source).stdout
    world.sh(["--profile", "dev", "--allow-read", source],
             "cargo fetch --offline && rm -r $CARGO_HOME/git/checkouts && cargo fetch --offline && "
             "cargo update", cwd=app).ok()
    assert newest.strip() in world.read(app / "Cargo.lock") and world.users_files() == before


@pytest.mark.heavy
@pytest.mark.parametrize("name, file", [("pnpm", "node_modules/warm/index.js"),
                                        ("bun", "node_modules/warm/index.js"),
                                        ("uv", ".venv/lib/python3*/site-packages/warm.py")])
def test_a_patch_to_a_package_stays_out_of_the_store(world, name, file):
    job = JOBS[name]
    folder = world.project(f"{name}-patched", job, "warm")
    world.bare("sh", "-c", world.fill(job.script, "warm"), cwd=folder).ok()
    patched, = folder.glob(file)
    assert patched.stat().st_nlink > 1
    store = world.home / "src/store"
    os.link(patched, store)
    original = store.read_text()
    world.sh(["--profile", "dev"], f"echo >>{patched}; chmod +x {patched}", cwd=folder).ok()
    assert patched.read_text() == original + "\n" and store.read_text() == original
    store.unlink()


@pytest.mark.heavy
def test_the_decoys_can_be_read_without_the_profile(world):
    result = world.sh(["--mode", "workspace-write"], STEAL)
    assert result.stdout.count("DECOY") == 2 * len(DECOYS) + 2


@pytest.mark.heavy
def test_a_denial_would_show_on_stderr(world):
    result = world.sh(["--profile", "dev"], "exec 2>&1; touch $WORK/../home/.cache/f; true").ok()
    assert result.trap["path"] == str(world.home / ".cache/f")


def table():
    lines = ["| Job | " + " | ".join(text.capitalize() for text in WAYS.values()) + " |",
             "|---|---|---|---|"]
    for name, job in JOBS.items():
        cells = ["passes" if (name, way) in CASES else "" for way in WAYS]
        lines.append(f"| {job.title} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def test_the_docs_list_these_jobs():
    assert len(JOBS) >= 30
    page = SOURCE / "docs/profiles.md"
    wanted = re.sub(r"^\| Job \|.*\n(\|.*\n)*", lambda _: table(), page.read_text(), flags=re.M)
    if "LANDSTRIP_WRITE_DOCS" in os.environ:
        page.write_text(wanted)
    assert table() in page.read_text()
