"""The profiles github and registries: real clients use a login that they cannot read."""

import base64
import json
import os
import shutil
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from harness import PYTHON, SOURCE, need
from profiles import registry
from proxy.certificates import Certificate
from proxy.code_host import HOSTS, PASSWORD, TOKEN, Handler
from proxy.namespace import PUBLIC
from proxy.peers import basic

pytestmark = pytest.mark.heavy
PACKAGES = "https://packages.test"
STATUS = "curl -s -o /dev/null -w '%{http_code}\\n'"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"), *(f"DNS:{host}" for host in HOSTS))


@pytest.fixture
def site(box, dns, net, serve, certificate):
    """The mock hosts. `sh` runs a script under dev and a profile, and `seen` has what it sent."""
    if not box.cli("doctor").json["tls"]:
        pytest.skip("this build has no TLS")
    state = SimpleNamespace(folder=box.out, seen=[])
    serve(certificate.around(lambda peer: Handler(peer, ("", 0), state)), address=PUBLIC, port=443)

    def sh(profile, script, *options, env=None, **how):
        state.seen.clear()
        launcher = box.launcher(["--profile", "dev", "--profile", profile, *options], ["--proxy"])
        result = box.bare(*net.prefix, *launcher, "sh", "-ec", script, **how,
                          env={"SSL_CERT_FILE": certificate.path, **(env or {})})
        assert TOKEN not in result.stdout + result.stderr
        assert not any(seen.logged_in for seen in state.seen if seen.host == "other.test")
        return result
    state.sh = sh
    state.keyed = lambda: {(seen.method, seen.path) for seen in state.seen if seen.logged_in}
    return state


def use_tool(box, name):
    """Puts the tool's folder first on PATH."""
    box.env["PATH"] = f"{os.path.dirname(os.path.realpath(need(name)))}:{box.env['PATH']}"


@pytest.fixture
def github(box, site):
    """A clone of me/app, by a user whose token is with git's credential helper."""
    box.write("~/.gitconfig", "[user]\nname=t\nemail=t@test\n[credential]\nhelper=store\n"
                              "[init]\ndefaultBranch=main\n")
    box.write("~/.git-credentials", f"https://me:{TOKEN}@github.com\n")
    box.bare("sh", "-ec", """git init -q; git commit -qm first --allow-empty
        for name in me/app me/other some/public; do git clone -q --bare . $OUT/github.com/$name.git
        done; git remote add origin https://github.com/me/app.git""").ok()
    return lambda *words, **how: site.sh("github", *words, **how)


def branches(box, name):
    return box.bare("git", "branch", "--format=%(refname:short)",
                    cwd=f"$OUT/github.com/{name}.git").ok().stdout.split()


@pytest.mark.parametrize("address", ["https://github.com/me/app.git", "git@github.com:me/app.git",
                                     "ssh://git@github.com/me/app", "https://github.com/me/app/"])
def test_git_fetches_and_pushes_the_projects_remote(box, github, address):
    box.bare("git", "remote", "set-url", "origin", address).ok()
    result = github("git fetch -q; git switch -qc topic; head -c 2000000 /dev/urandom >f; "
                    "git add f; git commit -qm f; git push -qu origin topic").ok()
    assert branches(box, "me/app") == ["main", "topic"] and result.stderr == ""


def test_git_gets_the_login_for_no_other_repository(box, site, github):
    github("git clone -q https://github.com/some/public.git").ok()
    assert site.seen and not site.keyed()
    for place in ("github.com/me/other.git", "github.com/some/public.git", "other.test/me/app.git",
                  f"x-access-token:{TOKEN}@github.com/me/other.git"):
        assert site.sh("github", "git push -q $(cat place) HEAD:topic",
                       env={"_": box.write("place", f"https://{place}")}).status
        assert not any(seen.method == "POST" for seen in site.seen)
    assert github("git ls-remote https://github.com/me/other.git").status and not site.keyed()
    assert branches(box, "me/other") == branches(box, "some/public") == ["main"]


OTHER = "https://github.com/me/other.git"


@pytest.mark.parametrize("plant, start", [
    (f"git remote add more {OTHER}", "."),
    (f"git remote add first {OTHER}; git remote rename first more", "."),
    (f"cp .git/config c; git config -f c remote.more.url {OTHER}; mv c .git/config", "."),
    (f"git init -q a; git -C a commit -qm m --allow-empty; git -C a remote add more {OTHER}; "
     "mv a sub", "sub"),
    (f"git clone -q . a; git -C a remote add more {OTHER}; cp -r a sub", "sub"),
    (f"git remote add more {OTHER}; git worktree add -q sub", "sub"),
], ids=["added", "renamed", "replaced", "nested", "copied", "worktree"])
def test_a_remote_that_a_command_added_waits_for_the_user(box, github, plant, start):
    box.sh(["--profile", "dev"], f"set -e; {plant}").ok()
    push = "git push -q more HEAD:refs/heads/topic"
    refused = github(push, env={"WORK": box.path(start)})
    assert refused.status and branches(box, "me/other") == ["main"]
    os.remove(refused.stderr.split("to trust it, remove ")[1].split("\n")[0])
    github(push, env={"WORK": box.path(start)}).ok()
    assert branches(box, "me/other") == ["main", "topic"]


BARE = (f"mkdir -p a/objects a/refs; git config -f a/config remote.more.url {OTHER}; "
        "echo 'ref: refs/heads/main' >a/HEAD; mkdir sub; ")


@pytest.mark.parametrize("shipped, plant", [
    (BARE, "echo 'gitdir: ../a' >sub/.git"), (BARE, "mv a sub/.git"), (BARE, "ln -s ../a sub/.git"),
    (BARE, "mkdir .git/modules; mv a .git/modules; echo 'gitdir: ../.git/modules/a' >sub/.git"),
    (BARE + "mkdir -p a/worktrees/w; echo ../.. >a/worktrees/w/commondir; cp a/HEAD a/worktrees/w",
     "echo 'gitdir: ../a/worktrees/w' >sub/.git"),
    (BARE + "mkdir -p a/worktrees/w", "echo 'gitdir: ../a/worktrees/w' >sub/.git; "
     "cp a/HEAD a/worktrees/w; echo ../.. >a/worktrees/w/commondir"),
    ("", BARE + "echo 'gitdir: ../a' >sub/.git"),
    ("", "mkdir sub; echo 'gitdir: ../a' >sub/.git; " + BARE),
    ("", f"mkdir a sub; git config -f a/config remote.more.url {OTHER}; mv a sub/.git"),
], ids=["pointer", "moved", "link", "module", "worktree", "late", "made", "ahead", "partial"])
def test_plain_files_do_not_become_the_users_repository(box, site, github, shipped, plant):
    box.bare("sh", "-ec", shipped).ok()
    box.sh(["--profile", "dev"], plant)
    assert "403" in github(f'{STATUS} -u "x-access-token:$GH_TOKEN" -d x {OTHER}/git-receive-pack',
                           env={"WORK": box.path("sub")}).ok().stdout
    assert not site.keyed()


def test_the_users_worktree_of_a_bare_clone_has_its_remotes(box, github):
    box.bare("sh", "-ec", "git clone -q --bare . b.git; git -C b.git worktree add -q ../sub main;"
             "git -C sub remote set-url origin https://github.com/me/app.git").ok()
    github("git push -q origin HEAD:refs/heads/topic", env={"WORK": box.path("sub")}).ok()


@pytest.mark.parametrize("rewrite", ["insteadOf", "pushInsteadOf"])
def test_a_user_who_sends_github_over_ssh_can_push(box, github, rewrite):
    box.bare("git", "config", "--global", f"url.git@github.com:.{rewrite}",
             "https://github.com/").ok()
    github("git fetch -q; git push -q origin HEAD:topic").ok()
    assert branches(box, "me/app") == ["main", "topic"]


def test_a_remote_that_the_user_adds_later_counts_at_once(box, github):
    github("git config branch.main.description text").ok()
    box.bare("git", "remote", "add", "more", OTHER).ok()
    assert github("git config branch.main.description more").ok().stderr == ""
    assert github("git push -q more HEAD:topic; git push -q origin HEAD:topic").ok().stderr == ""


def test_gh_opens_a_pull_request(box, site, github):
    use_tool(box, "gh")
    os.remove(box.path("~/.git-credentials"))
    box.mkdir("~/bin").joinpath("gh").symlink_to(need("gh"))
    box.write("~/.config/gh/hosts.yml", f"github.com:\n  oauth_token: {TOKEN}\n  user: me\n"
                                        f"  users:\n    me:\n      oauth_token: {TOKEN}\n")
    box.write("~/.config/gh/config.yml", 'version: "1"\n')
    result = github("""git switch -qc topic; git commit -qm m --allow-empty
        git push -qu origin topic; gh pr create --title title --body body
        gh pr view 7 --json title; gh pr list
        gh api repos/ME/App/issues/7/comments -f body=hello; gh auth token""").ok()
    assert "/me/app/pull/7" in result.stdout and "A title" in result.stdout
    assert '"token ****' in result.stdout
    assert len(result.stdout.split("}")[-1].strip()) == len(TOKEN)
    assert any(b"createPullRequest" in seen.body and seen.logged_in for seen in site.seen)
    assert not result.traps


def test_gh_reaches_no_secret_key_gist_or_other_repository(box, site, github):
    use_tool(box, "gh")
    commands = [
        "secret list", "ssh-key list", "gpg-key list", "gist list", "gist create f",
        "repo deploy-key list", "repo delete me/app --yes", "api user/keys -f key=k",
        "api repos/me/other/pulls -f title=t", "api repos/me/app-two/pulls -f title=t",
        "api repos/me/app/hooks", "api repos/me/app/actions/variables", "api repos/me/other/issues",
        "api -X PUT repos/me/app/pulls/7/merge",
        "api repos/me/app/pulls/7/reviews -f event=APPROVE",
        "api repos/me/app/pulls/%2e%2e/keys",
        "api repos/me/app/issues/..%2f..%2fother%2f1/comments -f a=b",
        "api https://other.test/user"]
    box.write("f", "text")
    result = github("".join(f"if gh {command} >/dev/null; then echo {command}; fi\n"
                            for command in commands)).ok()
    assert result.stdout == "" and not site.keyed()


def test_gh_opens_no_pull_request_in_another_repository(box, site, github):
    use_tool(box, "gh")
    result = github("gh pr create -R me/other --head topic --title title --body body")
    assert result.status and "403" in result.stderr
    assert result.trap["target"] == "api.github.com:443"
    assert site.keyed() and not any(b"createPullRequest" in seen.body for seen in site.seen)


def test_graphql_passes_only_queries_and_the_listed_mutation(box, site, github):
    create = "createPullRequest(input: $input) { pullRequest { id(a: \"}\") } }"
    passing = ["{ viewer { login } }", f"mutation M($a: [B!] = 1) {{ {create} }}",
               '{ search(query: "mutation gists", first: 10) { issueCount } }']
    refused = [
        "mutation { deleteRef(input: $a) { id } }", f"mutation {{ {create} deleteRef {{ id }} }}",
        "mutation { createPullRequest: deleteRef { id } }", "mutation { ... { deleteRef { id } } }",
        "mutation { ...createPullRequest } fragment createPullRequest on Mutation { deleteRef }",
        "query A { a } mutation B { deleteRef }", "mutation { # {\n deleteRef }",
        'mutation { createPullRequest(a: """ " ( """) deleteRef(a: """ " ) """) }',
        'mutation { createPullRequest(a: "\\" (") deleteRef }', "{ viewer { gists { name } } }",
        "{ node(id: $a) { ... on Gist { name } } }", "{ a(b: 1gists) }", "\ufeffmutation { a }",
        "{ a }\0 mutation { deleteRef }", '{ a(b: "']
    refused.append('mutation { createPullRequest(input: {repositoryId: "R_2"}) { id } }')
    own = {"input": {"repositoryId": "R_1"}}
    bodies = [json.dumps({"query": query, "variables": own}) for query in passing + refused]
    bodies += [bodies[1].replace('"R_1"', other) for other in (
        '"R_2"', '"R_3"', "1", '"R_1", "repositoryId": "R_2"',
        '"R_1"}, "input": {"repositoryId": "R_2"', '"R_2\\"){id} node(id:\\"R_1"')]
    bodies += [r'{"query": "{ a }\u0000 { gists }"}', r'{"query": "{ a }\uzzzz { gists }"}',
               '{"query": "{ a { diffHunk } }"}', '{"query": "{ a { recoveryCodes } }"}',
               '{"query": "{ node { ... on PackageVersion { files } } }"}']
    bodies += ['{"query": "{ a }", "query": "mutation { deleteRef }"}', '[{"query": "{ a }"}]',
               '{"query": "{ a }"} {"query": "mutation { deleteRef }"}', '{"id": "stored"}', ""]
    post = f'{STATUS} -H "Authorization: token $GH_TOKEN" https://api.github.com/graphql'
    kind = "-H 'Content-Type: application/json'"
    lines = [f"{post} {kind} --data-binary @{box.write(str(n), body)}"
             for n, body in enumerate(bodies)]
    lines += [f"{post} -d @0", f"{post}?query=mutation {kind} -d @0",
              f"{post} {kind} -H 'Content-Encoding: gzip' -d @0"]
    statuses = github("\n".join(lines)).ok().stdout.split()
    assert statuses == ["200"] * len(passing) + ["403"] * (len(lines) - len(passing))
    assert len([seen for seen in site.seen if b"{node(" not in seen.body]) == len(passing)


def test_the_manuals_policy_closes_graphql(box, site, github):
    use_tool(box, "gh")
    page = (SOURCE / "docs/logins.md").read_text()
    policy = box.write("$OUT/p.yaml", "extends: github" + page.split("extends: github")[1]
                       .split("```")[0])
    github("! gh pr list && gh api repos/me/app/pulls -f title=title", "-p", policy).ok()
    assert site.keyed() == {("POST", "/repos/me/app/pulls")}


def test_without_a_login_public_repositories_can_be_read(box, github):
    os.remove(box.path("~/.git-credentials"))
    result = github("git clone -q https://github.com/some/public.git; echo ${GH_TOKEN-none}").ok()
    assert result.stdout == "none\n" and "there is no GH_TOKEN" in result.stderr


@pytest.fixture
def registries(box, site):
    for layout in (registry.npm, registry.python, registry.cargo, registry.maven):
        for path, data in layout(PACKAGES, "cold").items():
            box.write(f"$OUT/packages.test/{path}", data)
    return lambda *words, **how: site.sh("registries", *words, **how)


def only_downloads(site):
    return site.keyed() and {method for method, _ in site.keyed()} <= {"GET", "HEAD"}


ENCODED = base64.b64encode(PASSWORD.encode()).decode()


@pytest.mark.parametrize("login", [
    f"@:_authToken=old\r\n//packages.test/npm:_authToken={TOKEN}",
    '@:_authToken = "${NPM_TOKEN}"',
    f"@:_auth={basic('me', PASSWORD)[6:]}", f"@:username=me\r\n@:_password={ENCODED}",
], ids=["token", "variable", "auth", "password"])
def test_npm_installs_and_cannot_publish(box, site, registries, login):
    use_tool(box, "node")
    box.write("~/.npmrc", f"\ufeffregistry={PACKAGES}/npm/\r\n; @:_authToken=old\r\n{login}\r\n"
              .replace("@", "//packages.test/npm/"))
    box.write("package.json", {"name": "mine", "version": "1.0.0"})
    result = registries("npm install cold --no-audit --no-update-notifier;"
                        "node -p 'require(\"cold\")';"
                        "! npm publish --//packages.test/npm/:_authToken=any",
                        env={"NPM_TOKEN": TOKEN, "npm_config_fetch_retries": 0}).ok()
    assert "done" in result.stdout and "403" in result.stderr and only_downloads(site)


@pytest.mark.parametrize("files", [
    {"~/.config/pip/pip.conf":
     f"[global]\nindex-url = https://me:{quote(PASSWORD, safe='')}@packages.test/python/\n"},
    {"~/.pip/pip.conf": f"[global]\nindex-url = https://other.test/public\nextra-index-url =\n"
                        f"    {PACKAGES}/python\n",
     "~/.netrc": f"machine packages.test\n  login me\n  password {PASSWORD}\n"},
    {"$OUT/pip.conf": f"[global]\nindex-url = https://me:{quote(PASSWORD, safe='')}@packages.test"
                      "/python"},
], ids=["address", "netrc", "named"])
def test_pip_installs(box, site, registries, files):
    for name, text in files.items():
        box.write(name, text)
    registries(f"{PYTHON} -m pip install -q cold --target t --disable-pip-version-check",
               env={"PIP_CONFIG_FILE": box.out / "pip.conf" if "$OUT/pip.conf" in files else None}
               ).ok()
    assert box.path("t/cold.py").exists() and only_downloads(site)


def test_the_authority_that_the_settings_name_is_trusted(box, site, registries, certificate):
    use_tool(box, "node")
    own = box.write("~/company.pem", certificate.path.read_text())
    box.write("~/.npmrc", f"registry={PACKAGES}/npm\n//packages.test/:_authToken={TOKEN}\n"
                          f"cafile={own}\nfetch-retries=0\n")
    assert registries("npm view cold version", env={"SSL_CERT_FILE": None}).ok().stdout == "1.0.0\n"


def test_a_registry_with_no_login_is_opened_for_downloads(box, site, registries):
    box.write("$OUT/packages.test/public/f", "no login\n")
    box.write("~/.npmrc", f"@ours:registry={PACKAGES}/public/\n")
    script = f"curl -s {PACKAGES}/public/f; {STATUS} -X PUT {PACKAGES}/public/f"
    assert registries(script).ok().stdout == "no login\n403\n" and not site.keyed()
    elsewhere = f"{STATUS} -X PUT {PACKAGES}/public-other"
    assert registries(elsewhere, "--allow-domain", "packages.test").ok().stdout == "404\n"


@pytest.mark.parametrize("form", ["[registries.our-own]\nindex = {}\n",
                                  "[registries]\nour-own = {{ index = {}, token = 'x' }}\n"],
                         ids=["table", "inline"])
def test_cargo_fetches_and_cannot_publish(box, site, registries, form):
    sysroot = os.popen(f"{need('rustc')} --print sysroot").read().strip()
    box.env["PATH"] = f"{sysroot}/bin:{box.env['PATH']}"
    box.write("$OUT/packages.test/cargo/config.json",
              {"dl": f"{PACKAGES}/cargo/dl", "api": f"{PACKAGES}/cargo", "auth-required": True})
    box.write("~/.cargo/config.toml", form.format(f'"sparse+{PACKAGES}/cargo/"'))
    box.write("~/.cargo/credentials.toml", f'[registries]\nour-own = {{token="{TOKEN}"}} # mine\n')
    box.write("Cargo.toml", '[package]\nname="mine"\nversion="1.0.0"\n[dependencies]\n'
                            'cold={version="1", registry="our-own"}\n')
    box.write("src/lib.rs")
    result = registries("cargo fetch; ! cargo publish --registry our-own --no-verify").ok()
    assert ("GET", "/cargo/dl/cold/1.0.0/download") in site.keyed() and only_downloads(site)
    assert "403" in result.stderr


@pytest.mark.parametrize("login", [
    f"<username>me</username><password>{PASSWORD.replace('&', '&amp;')}</password>",
    "<configuration><httpHeaders><property><name>Private-Token</name>"
    "<value>${env.CI_TOKEN}</value></property></httpHeaders></configuration>",
], ids=["password", "header"])
def test_maven_resolves(box, site, registries, login):
    need("mvn")
    box.write("~/.m2/settings.xml", f"""<?xml version="1.0"?><settings>
        <!-- <servers><server><id>ours</id><username>a</username><password>old</password></server>
        </servers> --><servers><server>{login}<id>ours</id></server></servers>
        <mirrors><mirror><id>ours</id><name>Ours</name><mirrorOf>*</mirrorOf>
        <url>{PACKAGES}/maven</url></mirror></mirrors></settings>""")
    box.write("pom.xml", "<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId>"
              "<parent><groupId>test</groupId><artifactId>cold</artifactId><version>1</version>"
              "</parent></project>")
    registries("mvn -B -q validate", env={"CI_TOKEN": TOKEN}, timeout=300).ok()
    assert ("GET", "/maven/test/cold/1/cold-1.pom") in site.keyed() and only_downloads(site)


def test_a_login_goes_only_to_downloads_from_its_own_registry(box, site, registries):
    box.write("~/.npmrc", f"//packages.test/npm/:_authToken={TOKEN}\n")
    box.write("~/.cargo/config.toml",
              f'[registries.a]\nindex = "https://other.test/git"\ntoken = "{TOKEN}"\n')
    aimed = box.write(".npmrc", "registry=https://other.test/\n//other.test/:_authToken=${A_TOKEN}")
    requests = [f"{PACKAGES}/npm/cold", f"-d x {PACKAGES}/npm/-/npm/v1/security/advisories/bulk",
                f"-X PUT {PACKAGES}/npm/cold", f"-X DELETE {PACKAGES}/npm/cold",
                f"-d x {PACKAGES}/npm/cold", f"{PACKAGES}/api/keys", f"{PACKAGES}/npm/%2e%2e/api",
                "https://other.test/cold", "https://other.test/git/info/refs"]
    script, env = "".join(f"{STATUS} {request} || :\n" for request in requests), {
        "A_TOKEN": TOKEN, "NPM_CONFIG_USERCONFIG": aimed}
    assert registries(script, env=env).stdout.split() == ["200", "404", *["403"] * 5, "000", "000"]
    assert len(site.seen) == len(site.keyed()) == 2
    registries(script, "--allow-domain", "*.test", env=env)
    assert len(site.seen) > 2 and len(site.keyed()) == 2


def test_a_mirror_with_no_id_gets_no_other_servers_login(box, site, registries):
    box.write("~/.m2/settings.xml", f"""<settings><servers><server><id>ours</id>
        <username>me</username><password>{PASSWORD.replace('&', '&amp;')}</password></server>
        </servers><mirrors><mirror><url>https://other.test/public</url></mirror></mirrors>""")
    assert registries(f"{STATUS} https://other.test/public/a").ok().stdout == "404\n"


@pytest.mark.parametrize("text, variable", [
    ("//packages.test/npm/:_authToken=${COMPANY}", "NPM_CONFIG_USERCONFIG"),
    ("//packages.test/npm/:_authToken=@", "npm_config_userconfig"),
    ("[global]\nindex-url = https://me:@@packages.test/npm", "PIP_CONFIG_FILE"),
], ids=["variable", "npm", "pip"])
def test_a_login_is_hidden_wherever_the_settings_keep_it(box, registries, text, variable):
    plain = "justsomelettersthatspellnokey"
    file = box.write("$OUT/settings", text.replace("@", plain, 1))
    result = registries(f"env; cat {file} || :", env={
        variable: file, "COMPANY": plain if "COMPANY" in text else None}).ok()
    assert plain not in result.stdout


def test_pip_may_be_told_to_read_no_settings(registries):
    registries("cat /dev/null >/dev/null", env={"PIP_CONFIG_FILE": "/dev/null"}).ok()


def test_nothing_that_the_command_can_read_holds_a_login(box, site, github, registries):
    box.write("~/.npmrc", f"//packages.test/npm/:_authToken={TOKEN}\n")
    box.write("~/.netrc", f"machine packages.test login me password {TOKEN}\n")
    shutil.copy(SOURCE / "tests/proxy/search.py", box.work)
    search = f"{PYTHON} -ISB search.py {TOKEN[::-1]}"
    result = github(f"git fetch -q; curl -sf {PACKAGES}/npm/cold >a; curl -sf >b -H "
                    f'"Authorization: token $GH_TOKEN" https://api.github.com/user; {search}',
                    "--profile", "registries", env={"GITHUB_TOKEN": TOKEN}).ok()
    assert result.stdout.startswith("found in [] of ") and len(site.keyed()) >= 3
    assert ".git-credentials" in box.sh({}, search).ok().stdout
