"""Secrets in the project are masked, and secret variables are withheld."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness import PYTHON, need

DEV = ["--profile", "dev"]
REAL = "PORT=3000\nA_SECRET_KEY=Zq7Zq7Zq7Zq7\nNAME=app\n"
LOGIN = "https://me:Zq7Zq7Zq7@example.com/x.git"

# What is between the marks must be masked, and all else must be left alone.
LINES = """\
PORT=3000
export API_KEY=«Zq7»
DB_PASSWORD = "«Zq7 \\" #Zq7»" # a comment
DB_PASS='«123456»'
SESSION_SECRET=«Zq7#Zq7» # note
JWT_SECRET="«Zq7»
«Zq7»"
STRIPE=sk_live_«Zq7Zq7Zq7Zq7Zq7Zq7»
OTHER=ghp_«Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7»
APP_KEY=base64:«Zq7Zq7Zq7Zq»=
DATABASE_URL=postgres://app:«Zq7@Zq7»@db:5432/app?sslmode=require
REDIS_URL=redis://:«Zq7/Zq7»@cache
JDBC=jdbc:mysql://db/app?user=app&password=«Zq7»&ssl=true
SENTRY_DSN=https://«Zq7Zq7Zq7Zq7Zq7Zq7»@example.com/1
SLACK_WEBHOOK_URL=https://example.com/«Zq7/Zq7»
ACCOUNT={"client_secret": "«Zq7»", "id": "seven"}
PEM=-----BEGIN PRIVATE KEY-----
«Zq7Zq7»
-----END PRIVATE KEY-----
# OLD_TOKEN=«Zq7»
# the old one was mysql://root:«Zq7»@db
UNCLOSED="quote
AFTER_TOKEN: «Zq7»
MAX_THINKING_TOKENS=31999
TOKENIZERS_PARALLELISM=false
TOKEN_URL=https://example.com:8443/@me/token
PRIVATE_KEY_PATH=./key.pem
STRIPE_PUBLISHABLE_KEY=pk_live_1
REFERRED_TOKEN=${OTHER}
EMPTY_SECRET=
JWT_ALGO=HS256
JWT_EXPIRE=30 days
TOKEN_VALIDITY_MS=86400000
MAX_TOKENS_PER_DAY=10_000_000
TOKEN_PRICE=0.002
API_KEY_HEADER=X-API-Key
SMTP_AUTH=login
SSL_KEY=certs/key.pem
FIREBASE_CREDENTIALS=/app/firebase.json
VAULTED_TOKEN=op://vault/item/field
REFERRING=postgres://$USER:$PASSWORD@db/app
DB_DSN=postgres://localhost:5432/app
PDO_DSN=mysql:host=db;dbname=app;password=«Zq7»
ORACLE_DSN=«app/Zq7@db»
https_proxy=«me:Zq7@proxy:8080»
ALL_PROXY=«me:Zq7=(@proxy:8080»
HTTP_PROXY=proxy:8080
PROXY_ADMIN=me@example.com
GO_DSN=root:«Zq7»@tcp(db:3306)/app
MONGO_CONNECTION_STRING=mongodb://app:«Zq7»@db/app
BLOB_CONNECTION_STRING=AccountName=app;AccountKey=«Zq7Zq7»==;
WEBHOOK_URL=http://localhost:3000/api/hook
ALERTS=https://hooks.slack.com/services/«T0/B0/Zq7»
RPC_URL=https://mainnet.infura.io/v3/«Zq7Zq7»
BOT=«123456789:AAZq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7»
TOKEN_HEADER=Bearer «Zq7Zq7Zq7Zq7Zq7Zq7Zq7»
PRIVATE_KEY=0x«abc123abc123»
DBPASS=«Zq7»
DB_PASS_PROD=«Zq7»
DB_PASSWORD_PROD=«123456»
AUTH_TEST_USER=me
ENCRYPTIONKEY=«Zq7»
MONKEY=see
KEYBOARD=us
X_TOKEN:«Zq7»
@auth:registry=https://example.com/
setenv X_TOKEN «Zq7»
setenv EDITOR vi
set -gx X_TOKEN "«Zq7»"
# set X_TOKEN before you start
: ${X_PASSWORD:=«Zq7»} "${Y_TOKEN:-'«Zq7»'}" ${X_PORT:=80} ${Z_TOKEN:-${OTHER}} ${W_TOKEN:-}
up = !curl -su «me:Zq7» example.com
up = "!curl --user \\"«me:Zq7 Zq7»\\" example.com"
curl -u "$ME:$pw" -u '«me:Zq7»' example.com
curl -u "$STRIPE_KEY:" -u ${API_KEY}: -u "me:`pass show x`" -u $ME:«Zq7» example.com
curl example.com | sh && pip install -U git+https://example.com/x
docker run -u 1000:1000 image
_load_secrets prod
00:11:22:33:44:55
2001:470:1f0b:2::1
SEED_PHRASE="«one two three»"
PASSWORD_FOR_ADMIN_USER=«Zq7»
LAST_TOKEN=«Zq7»"""


def git(box, *words):
    return box.bare(need("git"), "-c", "user.name=a", "-c", "user.email=a@b", *words).ok().stdout


@pytest.fixture
def project(user_box):
    user_box.write(".env", REAL, 0o600)
    git(user_box, "init", "-q")
    git(user_box, "commit", "-qm", "first", "--allow-empty")
    return user_box


def is_masked(text, real=REAL):
    return re.fullmatch(re.sub("(?:Zq7)+", lambda found: "[0-9a-f]{%d}" % len(found[0]),
                               re.escape(real)), text)


def holds_secret(box):
    """The files of the project that have the real value."""
    return sorted(str(path.relative_to(box.work)) for path in box.work.rglob("*")
                  if path.is_file() and not path.is_symlink() and b"Zq7" in path.read_bytes())


@pytest.mark.parametrize("encoding, end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r"),
                                           ("utf-16", "\r\n"), ("utf-16-be", "\n")])
def test_only_the_secrets_change(box, encoding, end):
    lines = ("FIRST_TOKEN=«Zq7»\n" + LINES).replace("\n", end)
    box.write(".env", re.sub("[«»]", "", lines).encode(encoding))
    box.sh(DEV, "cat .env >seen").ok()
    seen = box.path("seen").read_bytes().decode(encoding)
    parts = re.split("[«»]", lines)
    assert re.fullmatch("".join("[0-9a-f]{%d}" % len(part) if number % 2 else re.escape(part)
                                for number, part in enumerate(parts)), seen), seen
    assert "123456" not in seen


def test_a_stand_in_is_stable_and_follows_only_from_the_name_and_length(project):
    first = project.run(DEV, "cat", ".env").ok().stdout
    project.write(".env", REAL.replace("Zq7", "abc"))
    assert is_masked(first) and project.run(DEV, "cat", ".env").ok().stdout == first


def test_the_swap_file_of_an_open_editor_shows_no_secret(project):
    lines = ["A=1", "A_SECRET = Zq7", "DB_PASS=a&Zq7", 'PEM="-----BEGIN PRIVATE KEY-----',
             "Zq7", '"']
    project.write(".env.swp", "b0VIM 9.0".ljust(12000, "\0") + "\0".join(reversed(lines)) + "\0")
    seen = project.run(DEV, "cat", ".env.swp").ok().stdout
    assert seen.startswith("b0VIM 9.0") and "Zq7" not in seen


LOGINS = {
    ".netrc": "# machine old login me password Zq7\nmachine a login me password Zq7 port 1\n"
              'machine b\n\tlogin me\n\tpassword Zq7Zq7\ndefault login me password "Zq7"\n',
    "a/.netrc": "machine a\n# mine\npassword\nZq7\n",
    ".pgpass": "db:5432:app:me:Zq7\n*:*:*:me:Zq7\n#\\:\\:1:5432:my db:me:Zq7\n",
    ".git-credentials": LOGIN + "\n",
    ".yarnrc": '"//a.example/:_authToken" "Zq7"\n//b.example/:_authToken Zq7\nemail me@a\n',
    ".env": "# the default password is long\n# password reset\nmachine = a\npassword_hint me\n",
}


def test_files_of_logins(project):
    for name, text in LOGINS.items():
        project.write(name, text)
    seen = project.run(DEV, "cat", *LOGINS).ok().stdout
    assert is_masked(seen, "".join(LOGINS.values())), seen


@pytest.mark.parametrize("name", ["..env.un~", "..envrc.un~", ".prod.env.un~"])
def test_the_undo_file_of_an_editor_shows_no_secret(project, name):
    project.write(name, b"Vim\x9fUnDo\xe5\0\2Zq7" + bytes(500) + b"\x03Zq7\0\x0bA_TOKEN=Zq7")
    project.sh(DEV, f"grep -q UnDo {name} && ! grep -q Zq7 {name}").ok()


def test_which_files(project):
    masked = [".env.local", "a/b/.env.production", "a/.npmrc", "settings/real", ".envrc",
              "prod.env", ".env-local", ".dev.vars", ".flaskenv", ".pypirc", ".yarnrc.yml",
              ".env_prod", ".envrc.local", ".dev.vars.staging", ".npmrc.bak", ".envrc~", "#.env#",
              ".env copy", "prod.env~", "prod.env.bak", ".prod.env.swp", "apps/vendor/.env",
              ".env2", ".env.baseline", "env.local", ".secrets", ".secrets.toml", ".yarnrc"]
    plain = ["node_modules/x/.env", ".env.example", ".env.test", "env", "example.env",
             ".env-local.sample", ".env_example", ".envrc.example", "vite.env.ts", ".envoy",
             "apps/vendor/x/.env", "env.js", "env.py", "env.d.ts", "env.local.ts",
             ".secrets.baseline", ".secrets.example.toml", "fixtures/.netrc"]
    for name in masked + plain:
        project.write(name, f"{REAL}#{name}\n")
    project.path("a/.env").symlink_to("../settings/real")
    git(project, "add", ".env.test")
    project.write(".env.test", REAL + "EDITED=1\n")
    shown = project.run(DEV, "grep", "-l", "Zq7", *masked, *plain).stdout.splitlines()
    assert shown == plain
    assert is_masked(project.run(DEV, "cat", "../.env", cwd="a").ok().stdout)
    assert project.sh(DEV, "rm a/.env").status


def test_a_token_in_a_tracked_file_is_masked_unless_git_has_it(project):
    git(project, "add", ".env")
    project.write(".env", REAL + "A=ghp_" + "Xy9" * 12 + "\n")
    assert "Xy9" not in project.run(DEV, "cat", ".env").ok().stdout
    git(project, "add", ".env")
    assert "Xy9" in project.run(DEV, "cat", ".env").ok().stdout


def test_no_padding_takes_the_mask_off_a_tracked_token(project):
    git(project, "add", ".env")
    project.write(".env", REAL + "A=ghp_" + "Xy9" * 12 + "\n")
    project.sh(DEV, "yes '#' | head -c 1100000 >>.env").ok()
    assert "Xy9" not in project.run(DEV, "cat", ".env").stdout


@pytest.mark.parametrize("name", ["docker/dev.env", ".envrc"])
def test_a_tracked_file_that_the_user_has_edited_can_be_committed(project, name):
    project.write(name, REAL)
    git(project, "add", name)
    project.write(name, REAL + "X=1\n")
    assert dev(project, f"git add {name} && cat {name}").ok().stdout == REAL + "X=1\n"


def test_the_fixtures_of_an_unpacked_archive_are_as_written(user_box):
    plain = ["tests/a.env", "x/testdata/.envrc", user_box.out / "lib/fixtures/a.env"]
    for name in [*plain, "prod.env", "tests/.env"]:
        user_box.write(str(name), REAL)
    assert dev(user_box, "cat " + " ".join(map(str, plain))).ok().stdout == REAL * len(plain)
    assert is_masked(dev(user_box, "cat prod.env tests/.env").ok().stdout, REAL * 2)


def test_an_untracked_file_among_tests_keeps_its_mask_without_the_index(project):
    project.write("tests/live.env", REAL)
    for _ in range(2):
        assert is_masked(dev(project, "cat tests/live.env").ok().stdout)
        project.path(".git/index").unlink(missing_ok=True)


def test_a_binary_file_is_no_env_file_and_none_can_be_made_one(project):
    project.write("sky.env", "").write_bytes(b"\x86\x16\n" + REAL.encode() * 30000)
    project.write("prod.env", REAL)
    dev(project, "cp sky.env copy.env; sed -i '1i\\\x01' prod.env; ln -s later.env AGENTS.md")
    assert project.path("copy.env").read_bytes() == project.path("sky.env").read_bytes()
    dev(project, "cmp sky.env copy.env && rm copy.env").ok()
    assert project.read("prod.env") == REAL and not project.path("AGENTS.md").is_symlink()


def dev(box, script, *more):
    return box.cli("dev", *more, "--", "sh", "-c", script)


PIP = "[global]\nindex-url = https://me:Zq7Zq7Zq7@example.com/simple\n"


def test_a_secret_outside_the_project_is_masked(user_box):
    box = user_box
    files = {"other/.env": REAL, "other/a/prod.env": REAL, "etc/pip.conf": PIP,
             "etc/npmrc": "registry=https://example.com/\n//example.com/:_authToken=Zq7Zq7\n",
             "other/.git/config": f"[remote \"a\"]\nurl = {LOGIN}\n"}
    for name, text in files.items():
        box.write(f"$OUT/{name}", text)
    seen = dev(box, f"cd $OUT; cat {' '.join(files)}").ok().stdout
    assert is_masked(seen, "".join(files.values()))
    dev(box, "ln $OUT/other/.env a; cp -r $OUT/other b; ln -s $OUT/other/.env AGENTS.md")
    assert holds_secret(box) == [] and not box.path("AGENTS.md").is_symlink()
    assert box.cli("policy", "explain", "--profile", "extension", "read",
                   box.out / "other/.env").json["masked"]
    assert dev(box, "cat $OUT/etc/pip.conf", "--allow-read", box.out / "etc/pip.conf").stdout == PIP


def test_what_is_no_secret_outside_the_project_stays_as_written(user_box):
    box = user_box
    plain = [box.write(name, REAL) for name in (
        "$OUT/other/.env.test", "$OUT/node_modules/a/.env", "~/go/pkg/mod/a/.env")]
    git(box, "init", "-q", box.out / "other")
    git(box, "-C", box.out / "other", "add", ".")
    box.write("pip.conf", PIP)
    assert dev(box, "cat " + " ".join(map(str, plain))).ok().stdout == REAL * len(plain)
    assert dev(box, """set -e; own=$(mktemp -d -p /var/tmp); trap 'rm -r $own' EXIT
        for d in $TMPDIR ~ ~/.cache $own; do
            cp pip.conf $d; echo A_TOKEN=mine >$d/.env; cat $d/pip.conf $d/.env
        done""").ok().stdout == (PIP + "A_TOKEN=mine\n") * 4


def test_a_writable_folder_outside_the_project_keeps_its_secret(user_box):
    box, real = user_box, user_box.write("$OUT/other/.env", REAL)
    more = ["--allow-write", box.out]
    seen = dev(box, """cd $OUT/other; ln .env a; mv .env b; rm .env; echo >.env
        sed -i s/3000/4000/ .env; cd ..; mv other node_modules; mv other $TMPDIR
        grep -r A_SECRET . $TMPDIR""", *more).stdout
    assert "A_SECRET" in seen and "Zq7" not in seen
    assert real.read_text() == REAL.replace("3000", "4000")
    assert "Zq7" not in box.cli("changes", "--diff").ok().stdout
    box.cli("undo").ok()
    assert real.read_text() == REAL
    assert "Zq7" not in dev(box, "grep -r A_SECRET $OUT", *more).stdout


def test_a_login_of_the_machine_is_masked_where_reads_would_stay_in_the_kernel(box):
    if box.bare("unshare", "-rm", "true").status:
        pytest.skip("this user cannot make namespaces here")
    box.write("$OUT/etc/pip.conf", PIP)
    seen = box.bare("unshare", "-rm", "sh", "-ec", 'mount --bind $OUT/etc /etc; exec "$@"', "sh",
                    *box.launcher(DEV), "cat", "/etc/pip.conf").ok().stdout
    assert is_masked(seen, PIP)


@pytest.mark.parametrize("script", [
    "echo A_TOKEN=mine >.env", "echo A_TOKEN=mine >t; cp -p t .env",
    "echo A_TOKEN=mine >t; mv t .env",
    "echo A_TOKEN=x >.env; sed -i s/x/mine/ .env", "touch .env; echo A_TOKEN=mine >>.env",
    "mkdir ../new; echo A_TOKEN=mine >../new/.env; cd ..; rmdir d; mv new d; cd d",
])
@pytest.mark.parametrize("beside_a_mask", [False, True])
def test_a_file_that_commands_make_is_theirs(box, script, beside_a_mask):
    if beside_a_mask:
        box.write(".env", REAL)
    assert box.sh(DEV, f"mkdir d; cd d; {script}; cat .env").ok().stdout == "A_TOKEN=mine\n"
    assert box.sh(DEV, "cat d/.env && mv d e && mv e/.env e/.env.a").ok().stdout == "A_TOKEN=mine\n"
    box.sh(DEV, "cp e/.env.a .env.b && rm .env.b").ok()
    with box.path("e/.env.a").open("a") as file:
        file.write(REAL)
    assert "Zq7" not in box.sh(DEV, "cat e/.env.a").ok().stdout


def test_the_notes_need_no_private_home(user_box):
    policy = [*DEV, "--real-home"]
    user_box.sh(policy, "umask 077; echo A_TOKEN=mine >.env; ln -s notes AGENTS.md").ok()
    assert user_box.sh(policy, "cat .env && rm .env").ok().stdout == "A_TOKEN=mine\n"


@pytest.mark.parametrize("saved", ["in place", "by a rename"])
@pytest.mark.parametrize("there, first, name", [
    (".env", ":", ".env"), (".env", "exec 3<.env", ".env"), (".env", "mkdir a", "a/.env.local"),
    (".env", "mkdir -p a/vendor", "a/vendor/.env"),
    (".env", ":", ".npmrc"), (".env.local", "echo B_TOKEN=mine >.env", ".env"),
    (".env.local", "echo PORT=1 >.env; git add .env", ".env"),
])
def test_a_secret_that_the_user_adds_during_a_run(user_box, there, first, name, saved):
    box = user_box
    git(box, "init", "-q")
    box.write(there, "PORT=1\n")
    run = box.start(DEV, "sh", "-c", f"""{first}; echo; read x; cat {name}; cat <&3 >&2
        mv {name} x; ln {name} y; mv a node_modules; rm {name}; echo >{name}
        sed -i s/3000/4000/ {name}; echo X=1 >>{name}""", stdin=-1)
    run.stdout.readline()
    if saved == "in place":
        box.write(name, REAL)
    else:
        box.write("draft", REAL).rename(box.path(name))
    result = box.finish(run, "\n")
    assert is_masked(result.stdout) and "Zq7" not in result.stderr
    assert box.read(name) == REAL.replace("3000", "4000") + "X=1\n" and holds_secret(box) == [name]
    assert "Zq7" not in box.run(DEV, "cat", name).ok().stdout


SWAPPED_OPENS = """import ctypes, os, sys, threading
libc, name, seen = ctypes.CDLL(None), ctypes.create_string_buffer(b"text"), set()
def swap():
    while True:
        ctypes.memmove(name, b".env", 4), ctypes.memmove(name, b"text", 4)
print(flush=True), sys.stdin.readline()
sys.setswitchinterval(1e-5)
threading.Thread(target=swap, daemon=True).start()
for flags in (os.O_RDONLY, os.O_RDWR) * 1000:
    if (fd := libc.open(name, flags)) >= 0:
        seen.add(os.read(fd, 1000)), os.close(fd)
print(seen, open(".env").read(), flush=True)
os._exit(0)"""


@pytest.mark.parametrize("made", ["new", "edited"])
@pytest.mark.parametrize("words", [
    ["dev"], ["run", "--profile", "extension", "--traps", "all"],
    ["run", "--profile", "claude-code"],
    ["run", "--profile", "secrets", "--allow-write", ".", "--traps", "all"]], ids=" ".join)
def test_no_racing_thread_reads_a_first_secret_where_reads_are_reported(box, words, made):
    box.write("text", "plain")
    if made == "edited":
        box.write(".env", "PORT=1\n")
    run = box.spawn(box.landstrip, *words, "--", PYTHON, "-c", SWAPPED_OPENS, stdin=-1)
    run.stdout.readline()
    box.write(".env", REAL)
    seen = box.finish(run, "\n").ok().stdout
    assert "A_SECRET_KEY" in seen and "Zq7" not in seen and box.read(".env") == REAL


@pytest.mark.parametrize("profile", ["dev", "claude-code", "codex", "gemini", "opencode", "pi"])
def test_the_agents_profiles_await_a_first_secret(box, profile):
    plan = box.cli("policy", "resolve", "--profile", profile).ok().stdout
    assert ("a .env may get a secret" in plan) == (profile != "dev")


@pytest.mark.parametrize("more", [["--allow-read", ".env"], ["--allow-env", "A_SECRET_KEY"]])
def test_a_run_that_sees_the_secret_does_not_make_it_its_own(project, more):
    project.write("api/.env", REAL)
    project.sh([*DEV, *more], "touch .env; sed -i s/3000/3000/ .env; cp .env .env.b; "
                              "cat .env.b >.env; mv .env .env.c; mv .env.c .env").ok()
    assert is_masked(project.run(DEV, "cat", ".env").ok().stdout)


def test_a_copy_has_the_stand_ins(project):
    project.write("api/.env", REAL)
    project.sh(DEV, "set -e; cp .env a; cp -a api b; install .env c; tar cf - .env | tar xOf - >d"
                    "; cp -r . $TMPDIR/all").ok()
    assert all(is_masked(project.read(name)) for name in ("a", "b/.env", "c", "d"))
    project.sh(DEV, "rm -r b").ok()


def test_a_masked_file_shows_its_attributes(project):
    os.setxattr(project.path(".env"), "user.synced", b"yes")
    script = "import os; print(os.getxattr('.env', 'user.synced'))"
    assert project.python(DEV, script).ok().stdout == "b'yes'\n"


def test_hidden_settings_that_read_as_empty_show_no_attribute(project):
    settings = project.write("~/.cargo/config.toml", 'token = "Zq7"\n')
    os.setxattr(settings, "user.origin", b"Zq7")
    script = "import os, sys; print(os.getxattr(*sys.argv[1:]))"
    result = project.python(DEV, script, settings, "user.origin", options=["--traps", "all"])
    assert "Zq7" not in result.stdout and "PermissionError" in result.stderr
    assert project.run(DEV, "cat", settings, options=["--traps", "all"]).ok().stdout == ""


@pytest.mark.parametrize("words", ["add -A", "stash -u", "update-index --add .env",
                                   "add -N .env && git commit -am x"])
def test_git_stores_no_stand_in(project, words):
    result = project.sh(DEV, f"git config user.name a; git config user.email a@b; git {words}")
    assert result.status and ".gitignore" in result.stderr
    assert "A_SECRET" not in git(project, "cat-file", "--batch-all-objects", "--batch")
    assert project.read(".env") == REAL
    project.sh(DEV, "git reset -q && echo .env >.gitignore && git add -A && git commit -qm x").ok()


def test_reads_cost_nothing_more_without_a_secret(box):
    def is_trapped():
        return "a file is masked" in box.cli("policy", "resolve", *DEV).ok().stdout
    box.write(".env", "PORT=3000\n")
    box.write(".npmrc", "//example.com/:_authToken=${NPM_TOKEN}\n")
    git(box, "init", "-q")
    git(box, "add", ".env")
    git(box, "remote", "add", "origin", "https://me@example.com/x.git")
    git(box, "config", "user.signingKey", "0123456789ABCDEF")
    assert not is_trapped()
    box.write(".env.local", REAL)
    assert is_trapped()


def test_a_folder_that_is_made_anew_outside_can_be_listed(user_box):
    box = user_box
    box.mkdir("~/cache"), box.mkdir("~/secret")
    policy = {"filesystem": {"allowWrite": ["."], "denyRead": ["~/secret"], "maskSecrets": True,
                             "maskNewSecrets": True}}
    run = box.start(policy, "sh", "-c", "echo; read go; ls ~/cache", stdin=subprocess.PIPE)
    run.stdout.readline()
    box.bare("sh", "-c", "rmdir ~/cache && mkdir -p ~/cache/new").ok()
    assert box.finish(run, "\n").ok().stdout == "new\n"


def test_reopening(project):
    project.write(".env", REAL + "B_TOKEN=shown\n")
    seen = project.run([*DEV, "--allow-env", "B_TOKEN"], "cat", ".env").ok().stdout
    assert is_masked(seen, REAL + "B_TOKEN=shown\n")
    assert "Zq7" not in project.run([*DEV, "--allow-read", "."], "cat", ".env").ok().stdout
    assert "Zq7" in project.sh([*DEV, "--allow-read", ".env"], "cat .env && rm .env").ok().stdout


def test_explain_and_the_denial_name_the_mask(project):
    answer = project.cli("policy", "explain", *DEV, "read", ".env").json
    assert answer["masked"] and not answer["allowed"]
    assert answer["fix"]["edits"][0]["key"] == "filesystem.allowRead"
    assert project.sh(DEV, "rm .env").trap["rule"]["origin"] == "filesystem.maskSecrets"


@pytest.mark.parametrize("script", [
    "mv .env x", "rm .env", "ln .env x", "echo >.env", "truncate -s 12 .env", "exec 3<>.env",
    "cat .env >t; cat t >.env", "echo PORT=1 >t; mv t .env", "sed -i /SECRET/d .env",
    "sed -i s/A_SECRET_KEY/PLAIN/ .env", "sed -i 's/^PORT=.*/B_TOKEN=\"/; s/^NAME.*/\"/' .env",
    "ln -s x t; mv t .env", "mv api x", "rm -r api", "git stash -u", "git clean -fdx",
    "chmod 0 .env", "chmod 200 .env", "chmod 640 .env", "chmod 602 .env", "chmod 4700 .env",
])
def test_the_real_file_stays(project, script):
    project.write("api/.env", REAL)
    assert project.sh(DEV, script).status
    assert project.read(".env") == project.read("api/.env") == REAL
    assert holds_secret(project) == [".env", "api/.env"]


@pytest.mark.parametrize("options", [[], ["--record"]])
def test_edits_keep_the_secret(project, options):
    script = "cat .env >t && mv t .env && sed -i s/3000/4000/ .env && echo X=1 >>.env && cat .env"
    edited = REAL.replace("3000", "4000") + "X=1\n"
    assert is_masked(project.sh(DEV, script, options=options).ok().stdout, edited)
    assert project.read(".env") == edited and holds_secret(project) == [".env"]
    assert project.path(".env").stat().st_mode & 0o777 == 0o600
    if options:
        patch = project.cli("changes", "--diff").ok().stdout
        assert "+PORT=4000" in patch and "Zq7" not in patch
        assert "Zq7" not in project.sh(DEV, f"grep -r Zq7 {project.home}/.local").stdout
        project.cli("undo").ok()
        assert project.read(".env") == REAL


def test_the_mode_and_times_can_be_set_and_undone(project):
    real = project.path(".env")
    real.chmod(0o644)
    os.utime(real, (5, 5))
    result = dev(project, "touch .env && chmod +x .env && chmod 600 .env && cat .env").ok()
    assert is_masked(result.stdout) and "denied" not in result.stderr
    assert real.stat().st_mode & 0o777 == 0o600 and real.stat().st_mtime > 5
    assert "Zq7" not in project.cli("changes", "--diff").ok().stdout
    project.cli("undo").ok()
    assert real.stat().st_mode & 0o777 == 0o644 and real.read_text() == REAL
    dev(project, "chmod 600 .env && touch -d @7 .env && echo X=1 >>.env").ok()
    patch = project.cli("changes", "--diff").ok().stdout
    assert "+X=1" in patch and "Zq7" not in patch


def test_every_name_leads_to_the_same_rule_for_modes_and_appends(project):
    seen = project.python(DEV, """if 1:
        import contextlib, mmap, os
        os.symlink(".env", "link")
        place, here = os.open(".env", os.O_PATH), os.open(".", 0)
        for name in (".env", "link", f"/proc/self/fd/{place}", f"/proc/self/fd/{here}/.env"):
            os.chmod(name, 0o700, dir_fd=here)
            os.utime(name, (5, 5), dir_fd=here)
            assert (os.stat(".env").st_mode & 0o777, os.stat(".env").st_mtime) == (0o700, 5)
            os.chmod(name, 0o600, dir_fd=here)
            fd = os.open(name, os.O_RDWR | os.O_APPEND, dir_fd=here)
            print(os.read(fd, 99).decode(), end="|")
            mmap.mmap(fd, 0)[:4] = b"GONE"
            for target in (name, fd):
                with contextlib.suppress(PermissionError):
                    os.chmod(target, 0o644)
            assert os.stat(".env").st_mode & 0o777 == 0o600""").ok().stdout
    assert seen.count("|") == 4 and all(map(is_masked, seen.split("|")[:4]))
    assert project.read(".env") == REAL


@pytest.mark.parametrize("options, name", [(["--deny-write", "api"], "api/.env"),
                                           (["--allow-read", "~/other"], "~/other/.env")])
def test_a_mask_lets_nothing_be_written_that_the_policy_does_not(project, options, name):
    real = project.write(name, REAL)
    before = real.stat()
    tried = project.sh(DEV + options, f"""chmod 600 {real}; touch {real}; cat {real}
        {PYTHON} -c 'open("{real}", "a+").write("X=1")'""")
    assert is_masked(tried.stdout) and real.read_text() == REAL
    assert (real.stat().st_mode, real.stat().st_mtime) == (before.st_mode, before.st_mtime)


def test_a_name_that_is_swapped_under_the_call(project):
    project.write("plain", "PORT=1\n", 0o600)
    project.python(DEV, """if 1:
        import contextlib, itertools, os
        if not (child := os.fork()):
            for target in itertools.cycle([".env", "plain"]):
                os.symlink(target, "next")
                os.rename("next", "link")
        try:
            for _ in range(1000):
                with contextlib.suppress(OSError):
                    os.chmod("link", 0o666)
                with contextlib.suppress(OSError), open("link", "ab+") as file:
                    assert b"Zq7" not in os.pread(file.fileno(), 99, 0)
        finally:
            os.kill(child, 9)""").ok()
    assert project.path(".env").stat().st_mode & 0o777 == 0o600


def test_no_edit_makes_it_a_program(project):
    """The kernel would load the real text."""
    edit = project.sh(DEV, "(cat /bin/true; echo; cat .env) >new; mv new .env")
    assert edit.status and project.read(".env") == REAL


def test_many_appends_each_under_a_lock(project):
    project.python(DEV, """if 1:
        import fcntl
        for _ in range(40):
            with open(".env", "a") as file:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                open("other", "w").close()
                file.write("X=1\\n")""").ok()
    assert project.read(".env") == REAL + "X=1\n" * 40


def test_a_descriptor_for_appending_reaches_nothing_else(project):
    project.write(".env", REAL.rstrip())
    project.python(DEV, """if 1:
        import fcntl, os
        fd = os.open(".env", os.O_WRONLY | os.O_APPEND)
        fcntl.fcntl(fd, fcntl.F_SETFL, 0)
        os.ftruncate(fd, 0)
        assert not open(f"/proc/self/fd/{fd}").read()
        os.pwrite(fd, b"X=1\\n", 0)""").ok()
    assert project.read(".env") == REAL + "X=1\n"


@pytest.mark.parametrize("real, added", [(REAL, "X=1\n"), (REAL[:-1], "X=1\n"),
                                         (REAL[:-1], "\nX=1\n")])
def test_a_file_that_is_open_to_read_and_append(project, real, added):
    project.write(".env", real)
    seen = dev(project, f"""{PYTHON} -c 'if 1:
        import sys
        with open(".env", "a+") as file:
            file.seek(0)
            print(file.read(), end="")
            try:
                file.truncate(0)
                sys.exit(1)
            except PermissionError:
                file.write(sys.argv[1])' '{added}'""").ok().stdout
    assert is_masked(seen, real) and project.read(".env") == REAL + "X=1\n"
    project.cli("undo").ok()
    assert project.read(".env") == real


def test_no_race_appends_to_the_line_of_a_secret(project):
    """With ".json" after it, a value passes for the name of a file."""
    names = [f".env.{number}" for number in range(200)]
    for name in names:
        project.write(name, "A_TOKEN=Zq7")
    project.python(DEV, """if 1:
        import mmap, os, sys, time
        for name in sys.argv[1:]:
            fd = os.open(name, os.O_RDWR | os.O_APPEND)
            os.write(fd, b"\\njson")
            text = mmap.mmap(fd, 0)
            if not (child := os.fork()):
                while True:
                    text[11] = ord("."); text[11] = ord("\\n")
            time.sleep(0.002)
            os.close(os.open(name, os.O_RDONLY))
            os.kill(child, 9), os.wait(), text.close(), os.close(fd)""", *names).ok()
    assert all(project.read(name).startswith("A_TOKEN=Zq7\n") for name in names)


def test_every_name_gives_the_masked_text(project):
    seen = project.python(DEV, """if 1:
        import mmap, os
        os.symlink(".env", "link")
        fd, place, here = os.open(".env", 0), os.open(".env", os.O_PATH), os.open(".", 0)
        print(mmap.mmap(fd, 0, prot=mmap.PROT_READ)[:].decode(), end="|")
        for name in ("link", f"/proc/self/fd/{fd}", f"/proc/self/fd/{place}",
                     "/proc/self/cwd/.env", f"/proc/self/fd/{here}/.git/../.env"):
            print(open(name).read(), end="|")
        os.close(0)
        print(os.read(os.open(".env", os.O_CREAT), 99).decode(), end="")""").ok().stdout
    assert len(seen.split("|")) == 7 and all(map(is_masked, seen.split("|")))


@pytest.mark.parametrize("before, after", [
    ("git add -N api/.env", ":"),
    ("git update-index --add --cacheinfo 100644,$(git hash-object -w --stdin <api/.env),api/.env"
     " && git -c user.name=a -c user.email=a@b commit -qm x", ":"),
    ("cd api && git init -q && git add -N .env", ":"),
    ("chmod 0 api", "chmod 755 api"), ("chmod 111 api", ":"), ("chmod 444 api", "chmod 755 api"),
    ("head -c 2000000 /dev/zero >>api/.env", ":"),
])
def test_no_run_unmasks_it_for_the_next(project, before, after):
    project.write("api/.env", REAL)
    project.sh(DEV, before).ok()
    assert "Zq7" not in project.sh(DEV, f"{after}; cat api/.env").stdout


def test_a_large_project_is_remembered_and_its_changes_are_seen(box):
    for number in range(300):
        box.mkdir(f"{number}/deep/er")
    box.write("7/deep/.env", REAL)
    time.sleep(4)  # A folder that has just changed is not remembered.
    for _ in range(2):
        assert is_masked(box.run(DEV, "cat", "7/deep/.env").ok().stdout)
    memo, = box.home.glob(".landstrip/homes/.masks/walk-*")
    assert b"+.env" in memo.read_bytes()
    box.write("9/deep/er/new/.env", REAL)
    assert is_masked(box.run(DEV, "cat", "9/deep/er/new/.env").ok().stdout)
    assert box.sh(DEV, f"echo >{memo}").status


def test_the_user_can_track_it(project):
    project.sh(DEV, ":").ok()
    git(project, "add", ".env")
    assert project.run(DEV, "cat", ".env").ok().stdout == REAL


@pytest.mark.parametrize("plant", [": >.env.new; ln .env.new keep",
                                   ": >keep; ln keep a; mv a .env.new"])
def test_a_hard_link_that_waited_for_a_secret_is_masked_too(project, plant):
    project.sh(DEV, plant).ok()
    with project.path(".env.new").open("a") as saved_in_place:
        saved_in_place.write(REAL)
    assert is_masked(project.run(DEV, "cat", "keep").ok().stdout)
    tried = project.sh(DEV, """cat <>keep; chmod 644 keep; echo >>keep; ln keep b; mv keep c
        cp keep d; cat keep b c d""")
    assert "PORT" in tried.stdout and "Zq7" not in tried.stdout
    assert project.read(".env.new") == REAL


def test_no_edit_parts_a_masked_file_from_its_hard_link(project):
    os.link(project.path(".env"), project.path("keep"))
    edit = project.sh(DEV, "sed -i s/3000/3001/ .env")
    assert is_masked(project.run(DEV, "cat", "keep").ok().stdout) and "hard link" in edit.stderr


def test_an_append_reaches_no_hard_link_outside(project):
    os.link(project.path(".env"), project.mkdir("~/other") / ".env")
    edit = project.sh(DEV, "echo A=1 >>.env; chmod 700 .env")
    assert project.path(".env").stat().st_mode & 0o777 == 0o600
    assert project.read("~/other/.env") == REAL and "hard link" in edit.stderr


def test_the_refusal_of_a_linked_config_names_the_link(project):
    git(project, "remote", "add", "origin", LOGIN)
    os.link(project.path(".git/config"), project.path("keep"))
    assert "hard link" in project.run(DEV, "git", "config", "user.name", "b").stderr
    assert "a masked file" in project.sh(DEV, "rm keep").stderr


def test_a_hidden_hard_link_stays_hidden(project):
    link = project.mkdir("~/other") / "keep"
    os.link(project.path(".env"), link)
    assert "Permission denied" in project.run(DEV, "cat", link).stderr


def test_a_new_file_is_not_taken_for_a_hard_link_that_is_gone(project):
    os.link(project.path(".env"), project.path("keep"))
    run = project.start(DEV, "sh", "-c", "echo; read go; for f in new*; do echo >>$f || exit; done",
                        stdin=subprocess.PIPE)
    run.stdout.readline()
    project.bare("sh", "-c", "rm keep .env && touch $(seq -f new%g 50)").ok()
    project.finish(run, "\n").ok()


def test_a_planted_link_opens_nothing(project):
    project.write("~/notes", "A_TOKEN=Zq7\nhidden\n")
    project.sh(DEV, f"ln -s {project.home}/notes .env.local").ok()
    assert not project.sh(DEV, "cat .env.local").stdout


def test_a_hidden_file_cannot_be_read_under_a_masked_name(project):
    git(project, "init", "-q", "inner")
    git(project, "-C", "inner", "remote", "add", "origin", LOGIN)
    project.write("hidden", "[user]\nname = private\n")
    policy = {"extends": ["dev"], "filesystem": {"denyReadAlways": ["hidden"]}}
    result = project.sh(policy, "c=inner/.git/config; rm $c; ln hidden $c; mv hidden $c; cat $c")
    assert "private" not in result.stdout and project.path("hidden").exists()


@pytest.mark.parametrize("more", [{}, {"allowGitConfig": True}])
def test_git_changes_its_config_and_keeps_the_login(project, more):
    git(project, "remote", "add", "origin", LOGIN)
    git(project, "config", "http.https://example.com/.extraheader", "AUTHORIZATION: basic Zq7Zq7")
    policy = {"extends": ["dev"], "filesystem": more}
    seen = project.sh(policy, "git config user.name b && git config -l && git status").ok().stdout
    assert "user.name=b" in seen and "example.com/x.git" in seen and "Zq7" not in seen
    outside = git(project, "config", "-l", "--local")
    assert "user.name=b" in outside and LOGIN in outside and "basic Zq7Zq7" in outside
    for script in ("git remote remove origin", "mv .git/config x", "mv .git x", ": >.git/config"):
        assert project.sh(policy, script).status
    assert git(project, "config", "-l", "--local") == outside
    assert holds_secret(project) == [".env", ".git/config"]


def test_no_race_within_a_run_or_between_two_shows_the_secret(project):
    git(project, "remote", "add", "origin", LOGIN)
    reader = project.start(DEV, PYTHON, "-c", """if 1:
        import os, sys, threading
        def flip():
            while not os.path.exists("done"):
                for target in (".env", "plain"):
                    os.symlink(target, "new"), os.rename("new", "link")
        open("plain", "w").close()
        threading.Thread(target=flip).start()
        print(flush=True)
        seen = set()
        while not os.path.exists("done"):
            for name in ["link"] + [f"{d}/{n}" for d in (".", ".git") for n in os.listdir(d)
                                    if n.startswith((".", "config"))]:
                try:
                    seen.add(open(name, "rb").read())
                except OSError:
                    pass
        print(seen)""")
    reader.stdout.readline()
    project.sh(DEV, """trap ': >done' EXIT; set -e
        for i in $(seq 40); do
            sed -i s/^PORT=.*/PORT=$i/ .env; git config user.name $i
        done""").ok()
    seen = project.finish(reader).ok().stdout
    assert "A_SECRET_KEY" in seen and "Zq7" not in seen
    assert project.read(".env") == REAL.replace("3000", "40")


def test_a_git_that_is_taken_back_keeps_the_login(project):
    """Git has changed its config by the time that it is refused the file."""
    git(project, "remote", "add", "origin", LOGIN)
    project.write("$OUT/f")
    for words in (["init", "-q"], ["add", "f"], ["commit", "-qm", "first"]):
        git(project, "-C", project.out, *words)
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", project.out, "sub")
    git(project, "commit", "-qm", "second")
    git(project, "submodule", "deinit", "sub")
    before = project.read(".git/config")
    result = project.sh([*DEV, "--deny-write", "sub/f"], "git submodule update --init")
    assert result.status and "registered" in result.stderr and "GIT_PUT_BACK" in result.stderr
    assert project.read(".git/config") == before
    assert holds_secret(project) == [".env", ".git/config"]


def test_the_login_in_an_alias_is_hidden(project):
    for where in ("--global", "--local"):
        git(project, "config", where, "alias.up", "!curl -u me:Zq7 example.com")
    seen = dev(project, "git config -l").ok().stdout
    assert "alias.up" in seen and "Zq7" not in seen


def test_mounts_shows_the_masked_text(project):
    git(project, "remote", "add", "origin", LOGIN)
    options = ["--backend", "mounts"]
    if project.sh(["--allow-write", "."], ":", options=options).status:
        pytest.skip("this user cannot make namespaces here")
    assert is_masked(project.sh(DEV, "git status >&2 && cat .env", options=options).ok().stdout)
    assert project.sh(DEV, "echo >.env || rm .env", options=options).status
    assert project.read(".env") == REAL


def test_without_a_supervisor_the_launch_says_why_git_fails(project):
    git(project, "remote", "add", "origin", LOGIN)
    result = project.bare("probe", "hold-listener", "exec", project.landstrip, "run", "--profile",
                          "secrets", "--backend", "landlock", "--", "cat", ".env", ".git/config")
    assert "persist-credentials" in result.stderr and not result.stdout, result.stderr


@pytest.mark.parametrize("target", ["macos", "windows"])
def test_other_systems_name_the_gap(project, target):
    assert "hidden, not masked" in project.cli("policy", "resolve", *DEV, "--target",
                                               target).stdout


def test_macos_names_the_shared_memory_that_it_leaves_open(box):
    def named(*flags):
        return "semaphores" in box.cli("policy", "resolve", "--target", "macos", *flags).stdout
    assert named("--allow-write", ".") and not named()


def environments():
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            yield path.read_bytes()


def test_variables(box):
    dropped = {name: "Zq7Zq7" for name in (
        "GITHUB_TOKEN", "npm_config__authToken", "AWS_ACCESS_KEY_ID", "PGPASSWORD", "MYSQL_PWD",
        "DOCKER_AUTH_CONFIG", "BUNDLE_GEMS__EXAMPLE__COM", "AZURE_STORAGE_CONNECTION_STRING")}
    dropped.update(PLAIN="ghp_" + "Zq7" * 12, ARMOURED="-----BEGIN EC PRIVATE KEY-----\nZq7")
    masked = {"DATABASE_URL": "postgres://app:Zq7Zq7@db/app", "GIT_CONFIG_VALUE_0": "Bearer Zq7",
              "MAVEN_ARGS": "-Dx=1 -Drepo.password=Zq7",
              "GIT_CONFIG_KEY_1": "url.https://x:Zq7@example.com/.insteadOf"}
    kept = {"MAX_THINKING_TOKENS": "31999", "TOKENIZERS_PARALLELISM": "false", "MY_TOKEN": "mine",
            "GIT_CONFIG_COUNT": "2", "GIT_CONFIG_KEY_0": "http.extraHeader",
            "GIT_CONFIG_VALUE_1": "git@example.com:", "LS_COLORS": "*.key=00:*.pem=01;35:",
            "GIT_AUTHOR_NAME": "Pat", "BUNDLE_BUILD__PG": "--with-x"}
    env = {**dropped, **masked, **kept}
    policy = [*DEV, "--allow-env", "MY_TOKEN"]
    listed = box.run(policy, "env", "-0", env=env).ok().stdout
    seen = dict(entry.split("=", 1) for entry in listed.split("\0") if entry)
    assert not dropped.keys() & seen.keys() and kept.items() <= seen.items()
    assert all(is_masked(seen[name], value) for name, value in masked.items())
    box.run(DEV, "git", "config", "-l", env=env).ok()

    # The command cannot read these, but nor do they hold anything.
    env["MARK"] = str(box.work)
    front = box.start(policy, "sh", "-c", "echo; read x", env=env, stdin=-1, options=["--proxy"])
    front.stdout.readline()
    shown = [text for text in environments() if f"MARK={box.work}".encode() in text]
    assert shown and not any(b"Zq7" in text for text in shown)
    box.finish(front, "\n").ok()


# Each script makes $L lead to $TO, and its last command is the one that counts.
LINKS = {
    "directly": "ln -s $TO $L",
    "renamed": "ln -s $TO l; mv l $L",
    "hard link": "ln -s $TO l; ln -P l $L",
    "chain": "ln -s $TO l; ln -s l $L",
    "chain made later": "ln -s l $L; ln -s $TO l",
    "file replaced later": ": >l; ln -s l $L; ln -sf $TO l",
    "folder replaced later": "mkdir d; ln -s d/${TO##*/} $L; rmdir d; ln -s ${TO%/*} d",
    "folder moved in later": "ln -s d/l $L; mkdir e; ln -s $TO e/l; mv e d",
    "its folder moved": "mkdir -p a/b; ln -s $TO l; ln -s ../l a/b/$L; mv a/b b",
}


@pytest.mark.parametrize("script", LINKS.values(), ids=LINKS)
@pytest.mark.parametrize("secret, name", [("~/.ssh/id", "AGENTS.md"), (".git/config", "CLAUDE.md")])
def test_no_instructions_lead_to_a_secret(box, script, secret, name):
    *first, last = script.split("; ")
    result = box.sh(DEV, f"set -e; L={name} TO={box.write(secret, REAL)}; "
                    + "; ".join([*first, "echo ready", last]))
    assert result.status and result.stdout == "ready\n"
    assert not any(path.exists() and "Zq7" in path.read_text() for path in box.work.rglob(name))
    notes = box.write(".docs/notes", "brief")
    box.sh(DEV, f"set -e; L={name} TO={notes}; rm -rf ./*; {script}").ok()
    assert [path.read_text() for path in box.work.rglob(name)] == ["brief"]


@pytest.mark.parametrize("name", ["AGENTS.md.real", "l"])
def test_nor_can_another_run_divert_them(project, name):
    earlier = project.start(DEV, "sh", "-c", f"echo; read x; ln -s .env {name}", stdin=-1)
    earlier.stdout.readline()
    project.sh(DEV, "mkdir a; ln -s ../l a/GEMINI.md").ok()
    project.path("AGENTS.md").symlink_to("AGENTS.md.real")
    assert project.finish(earlier, "\n").status
    assert project.sh(DEV, "ln -s .env l").status
    assert project.sh(DEV, "ln -s .env.later CLAUDE.md").status
    project.sh(DEV, "ln -s AGENTS.md CLAUDE.md; ln -s .env other").ok()


def test_two_racing_links_cannot_divert_them(project):
    project.python(DEV, """if 1:
        import os, threading
        def link(target, name):
            gate.wait()
            try:
                os.symlink(target, name)
            except PermissionError:
                pass
        for i in range(60):
            os.mkdir(str(i))
            gate = threading.Barrier(2)
            both = [threading.Thread(target=link, args=each)
                    for each in (("l", f"{i}/AGENTS.md"), ("../.env", f"{i}/l"))]
            [each.start() for each in both], [each.join() for each in both]""").ok()
    assert not any(path.exists() for path in project.work.glob("*/AGENTS.md"))


@pytest.mark.parametrize("policy", [["--profile", "secrets"], [*DEV, "--real-home"]])
def test_the_real_home_keeps_its_secrets_under_other_names(user_box, policy):
    box = user_box
    hidden = [box.write(name, "Zq7") for name in (
        "~/dotfiles/id", "~/dotfiles/gpg/key", "~/.bashrc", "~/.claude.json.backup.17",
        "~/.gemini/.env", "$OUT/config/gcloud/db", "$OUT/kube1", "$OUT/kube2", "$OUT/npmrc",
        "$OUT/run/containers/auth.json")]
    shown = [box.write(name, "plain") for name in ("~/dotfiles/vimrc", "~/notes.backup", "here")]
    (box.mkdir("~/.ssh/keys") / "id").symlink_to("../../dotfiles/id")
    (box.mkdir("~/.gnupg") / "private").symlink_to("../dotfiles/gpg")
    box.path("~/.ssh/project").symlink_to(box.work)
    env = {"XDG_CONFIG_HOME": box.out / "config", "XDG_RUNTIME_DIR": box.out / "run",
           "KUBECONFIG": f"{box.out}/kube1:{box.out}/kube2", "NPM_CONFIG_USERCONFIG": hidden[-2]}
    result = box.run(policy, "cat", box.path("~/.ssh/keys/id"), *hidden, *shown, env=env)
    assert result.stdout == "plain" * len(shown)
    assert box.run([*policy, "--allow-read", "~/.ssh"], "cat", hidden[0]).ok().stdout == "Zq7"


def test_each_entry_follows_the_variable_that_moves_it(box):
    entries = re.findall(r"- (.*)", box.cli("profile", "show", "secrets").ok().stdout)
    for folder, name in ((".config", "CONFIG"), (".local/share", "DATA"), (".cache", "CACHE")):
        moved = {entry.replace(f"~/{folder}", "${env:XDG_%s_HOME}" % name) for entry in entries}
        assert moved <= set(entries)
