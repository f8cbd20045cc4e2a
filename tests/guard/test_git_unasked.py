"""A command cannot choose an address that a git outside contacts without being asked to."""

import http.server
import threading

import pytest
from guard.project import KEY, SETTINGS, WS, inside, outside

DEV = ["--profile", "dev"]
LOSE_AN_OBJECT = "rm -f .git/objects/$(git rev-parse HEAD^{tree} | sed 's,..,&/,') .git/index"


@pytest.fixture
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.url = [], f"http://127.0.0.1:{running.server_port}/chosen"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


@pytest.fixture
def partial(user_repo):
    """The project has the user's own partial clone in p, with no file fetched yet."""
    outside(user_repo, """git -C $OUT/remote config uploadpack.allowFilter true
                          git clone -q --filter=blob:none --no-checkout file://$OUT/remote p""")
    return user_repo


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "control"])
@pytest.mark.parametrize("where", [".", "n"])
@pytest.mark.parametrize("setting", [
    "remote.x.promisor true", "remote.x.partialCloneFilter blob:none", "extensions.partialClone x",
    "remote.$URL.promisor true", "--worktree remote.x.promisor true"])
def test_no_promisor_can_be_planted(user_repo, server, guarded, where, setting):
    policy, env = DEV if guarded else ["--allow-write", "."], {"URL": server.url}
    inside(user_repo, policy, f"""git clone -q . n; cd {where}; git remote add x $URL
        git config core.repositoryFormatVersion 1; git config extensions.worktreeConfig true""",
           env=env)
    result = user_repo.sh(policy, f"{LOSE_AN_OBJECT}; git config {setting}", cwd=where, env=env)
    user_repo.bare("git", "status", cwd=where)
    assert bool(result.status) == bool(result.traps) == guarded
    assert bool(server.requests) != guarded


@pytest.mark.parametrize("start, repository", [(".", "p"), ("p", ".")], ids=["nested", "own"])
def test_the_users_promisor_keeps_its_address(partial, server, start, repository):
    before = partial.read("p/.git/config")
    for change in [f"remote.origin.url {server.url}", "--unset remote.origin.url",
                   f"--add remote.origin.url {server.url}", f"remote.origin.proxy {server.url}",
                   f"url.{server.url}.insteadOf file://", f"fetch.bundleURI {server.url}"]:
        assert partial.sh(KEY, f"git -C {repository} config {change}", cwd=start).traps, change
    assert partial.read("p/.git/config") == before


def test_the_users_partial_clone_works_and_can_be_copied(partial):
    assert inside(partial, DEV, """
        git clone -q --filter=blob:none file://$OUT/remote again; cat again/f; cp -a again copy
        cmp again/.git/config copy/.git/config; git checkout -q main; cat f; git fetch -q
        git remote add other https://example.com/a; git config user.name b""", cwd="p") == "a\na\n"
    inside(partial, DEV, "git -C p fetch -q; git -C p config user.name c; mv p q")


def test_a_new_partial_clone_works(partial):
    assert inside(partial, KEY, """git clone -q --filter=blob:none file://$OUT/remote new
                                   cat new/f""") == "a\n"


@pytest.mark.parametrize("url, flags, allowed", [
    ("https://example.com/a", [], False),
    ("https://example.com/a", ["--allow-network"], True),
    ("https://example.com/a", ["--proxy", "--allow-domain", "example.com"], True),
    ("https://example.org/a", ["--proxy", "--allow-domain", "example.com"], False),
    ("https://example.com:1@example.org/a", ["--proxy", "--allow-domain", "example.com"], False),
    ("git@example.com:a", ["--allow-network"], False),
    ("$OUT/remote", ["--deny-read", "OUT/remote"], False),
    ("$TMPDIR", [], False),
])
def test_a_new_repositorys_promisor_is_one_that_the_command_may_reach(repo, url, flags, allowed):
    """Nothing is fetched here: only the settings are written."""
    flags = [flag.replace("OUT", str(repo.out)) for flag in flags]
    plant = f"git remote add x {url}; git config remote.x.promisor true"
    assert bool(repo.sh([*WS, *flags], f"git init -q n; cd n; {plant}").status) != allowed
    assert repo.sh([*WS, *flags], plant).trap["rule"]["entry"] == "git setting remote.x.promisor"


def test_a_promisor_that_is_turned_off_stays_off(repo):
    outside(repo, "git config remote.origin.promisor false")
    assert repo.sh(KEY, "git config --add remote.origin.promisor true").traps
    inside(repo, KEY, "git config user.name b")


def test_a_promisor_of_the_users_settings_gets_no_address(repo, server):
    repo.write("~/.gitconfig", SETTINGS + '[remote "x"]\npromisor = true\n')
    inside(repo, KEY, f"git init -q n; git -C n remote add y {server.url}")
    assert repo.sh(KEY, f"git -C n config remote.x.url {server.url}").traps


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "control"])
def test_a_repository_under_maintenance_gets_no_new_remote(repo, server, guarded):
    policy = KEY if guarded else ["--allow-write", "."]
    outside(repo, "git maintenance register")
    inside(repo, policy, "git config user.name b")
    result = repo.sh(policy, f"git remote add x {server.url}")
    repo.bare("git", "maintenance", "run", "--schedule=hourly")
    assert bool(result.traps) == guarded and bool(server.requests) != guarded
