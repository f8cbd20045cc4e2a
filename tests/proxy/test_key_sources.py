"""Where the proxy gets a key, and what the command sees in its place."""

import os
import re
import subprocess

import pytest

from harness import PYTHON, TIMEOUT, W, network, wait_until
from proxy.certificates import Certificate
from proxy.namespace import PUBLIC
from proxy.test_credentials import OK, SEARCH, answering, entry, with_tls  # noqa: F401

KEY = "sk-ant-oat01-" + "Zq7Xw2" * 8
OTHER = KEY[:-4] + "else"
PLAIN = {"variable": "API_KEY", "upstream": "https://api.test"}


def stand_in(box, entries, key, **how):
    return box.sh(network(credentials=entries), "printf %s $API_KEY", options=["--proxy"],
                  env={"API_KEY": key}, **how).ok().stdout


@pytest.mark.parametrize("one", [PLAIN, entry("https://api.test")], ids=["ended", "url"])
def test_a_stand_in_has_the_keys_shape_and_nothing_else_of_it(box, one):
    first = stand_in(box, [one], KEY)
    assert re.fullmatch("sk-ant-oat01-[0-9a-f]{48}", first)
    assert stand_in(box, [one], KEY) == stand_in(box, [one], OTHER) == first
    assert re.fullmatch("[0-9a-f]{22}==", stand_in(box, [one], "Z" * 22 + "=="))


def test_the_stand_in_for_the_proxys_own_url_cannot_be_foreseen(box):
    entries = [{**PLAIN, "name": "first"}, entry("https://api.test")]
    seen = [stand_in(box, entries, KEY), stand_in(box, entries, KEY, cwd=box.out),
            stand_in(box, [PLAIN], KEY)]
    assert len(set(seen)) == 3 and len(stand_in(box, entries, "pin")) == 16


@pytest.fixture
def call(box, dns, net, serve, tmp_path):
    """Runs a script in which `send KEY` calls an entry's host. Adds `keys`, which arrived there."""
    certificate = Certificate(tmp_path, "DNS:api.test")
    server = serve(certificate.around(answering(OK)), address=PUBLIC, port=443)

    def run(script, more, env=None, base=("--profile", "secrets", "--allow-write", ".")):
        count = len(server.results)
        policy = box.write(box.root / "p.json", network(credentials=[{**PLAIN, **more}]))
        send = 'send() { curl -s -H "Authorization: Bearer $1" https://api.test/; }; '
        launcher = box.launcher([*base, "-p", policy], ["--proxy"])
        result = box.bare(*net.prefix, *launcher, "sh", "-c", send + script,
                          env={"SSL_CERT_FILE": certificate.path, **(env or {})})
        wait_until(lambda: len(server.results) - count == result.stdout.count("ok"))
        result.keys = re.findall("Bearer (.*)\r", "".join(server.results[count:]))
        return result
    return run


@pytest.mark.parametrize("text", [
    f"API_KEY={KEY}\n", f"\ufeffexport API_KEY='{KEY}' # mine\r\n#API_KEY={OTHER}\r\n",
    f'API_KEY={OTHER}\nAPI_KEY="{KEY}"\nMORE_KEY={OTHER}',
], ids=["plain", "commented", "repeated"])
def test_the_stand_in_of_a_masked_file_works_at_its_host(box, call, text):
    box.write(".env", text)
    result = call("send $(grep -v '^#' .env | grep API_KEY | tail -1 | grep -o 'sk-[a-z0-9-]*');"
                  f"{PYTHON} -ISB $OUT/search.py {KEY[::-1]}", {"file": ".env"},
                  env={"_": box.write("$OUT/search.py", SEARCH)})
    assert result.keys == [KEY] and "found in [] of" in result.stdout and result.stderr == ""


def test_a_token_of_the_projects_npmrc_works_too(box, call):
    box.write(".npmrc", "//api.test/:_authToken=Zq7Xw2Zq7Xw2==\n")
    result = call("send $(cut -d= -f2- .npmrc)",
                  {"file": ".npmrc", "variable": "//api.test/:_authToken"})
    assert result.keys == ["Zq7Xw2Zq7Xw2=="]


def test_a_planted_link_brings_no_other_projects_key(box, call):
    box.path(".env").symlink_to(box.write("$OUT/.env", f"API_KEY={KEY}\n"))
    result = call("send $(cut -d= -f2 .env)", {"file": ".env"})
    assert result.keys == [] and "through a symlink" in result.stderr


def test_a_file_that_is_not_masked_is_reported(box, call):
    box.write(".env", f"API_KEY={KEY}\n")
    assert "is not masked" in call("true", {"file": ".env"}, base=()).ok().stderr


def test_a_command_gives_the_key_unless_the_variable_does(box, call):
    more = {"command": "sleep 1 & cat ~/.netrc"}
    box.write("~/.netrc", f"{KEY}\r\nsecond line\n")
    box.write("$OUT/search.py", SEARCH)
    result = call(f"send $API_KEY; echo $API_KEY; {PYTHON} -ISB $OUT/search.py {KEY[::-1]}", more)
    assert result.keys == [KEY] and "sk-ant-oat01-" in result.stdout
    assert "found in [] of" in result.stdout
    assert call("send $API_KEY", more, env={"API_KEY": OTHER}).keys == [OTHER]


def test_the_users_own_gateway_gets_the_key(call):
    more = {"upstream": "https://usual.test", "upstreamVariable": "API_URL"}
    assert call("send $API_KEY", more, env={"API_KEY": KEY}).keys == []
    env = {"API_KEY": KEY, "API_URL": "https://api.test/"}
    assert call("send $API_KEY", more, env=env).keys == [KEY]


@pytest.mark.parametrize("named", ["by a variable", "in the settings", "by the project"])
def test_a_stored_key_goes_to_the_users_own_gateway(box, call, named):
    url = {"API_URL": "https://api.test"}
    box.write("~/keys.json", {"key": KEY})
    settings = box.write("settings.json" if "project" in named else "~/settings.json",
                         {} if "variable" in named else url)
    more = {"upstream": "https://usual.test", "upstreamVariable": "API_URL",
            "stored": ["${home}/keys.json#key", f"{settings}#API_URL"]}
    result = call("key=$(grep -o 'sk-[^\"]*' ~/keys.json); echo $key >seen; send $key", more,
                  env=url if "variable" in named else {},
                  base=("--profile", "dev", "--allow-read", "~/keys.json"))
    assert result.keys == ([] if "project" in named else [KEY])
    assert "project" in named or KEY not in box.read("seen")


@pytest.mark.parametrize("usual, own", [("api", "other"), ("other", "api")])
def test_a_stored_key_also_goes_to_a_single_models_url(box, call, usual, own):
    box.write("~/keys.json", {"a": {"key": KEY, "models": [{"baseUrl": f"https://{own}.test"}]}})
    more = {"upstream": f"https://{usual}.test",
            "stored": ["${home}/keys.json#a.key", "${home}/keys.json#a.baseUrl"]}
    result = call("key=$(grep -o 'sk-[^\"]*' ~/keys.json); echo $key >seen; send $key", more,
                  base=("--profile", "dev", "--allow-read", "~/keys.json"))
    assert result.keys == [KEY] and KEY not in box.read("seen")


def test_a_url_that_a_command_can_write_gets_no_stored_key(box, call):
    box.write("~/keys.json", {"key": KEY})
    settings = box.write("$OUT/own/settings.json", {})
    more = {"upstream": "https://usual.test",
            "stored": ["${home}/keys.json#key", f"{settings}#API_URL"]}
    base = ("--profile", "dev", "--allow-write", settings.parent)
    call(f"""grep -o 'sk-[^"]*' ~/keys.json >seen
        echo '{{"API_URL": "https://api.test"}}' >{settings}""", more,
         base=(*base, "--allow-read", "~/keys.json"))
    assert box.read("seen").startswith("sk-") and KEY not in box.read("seen")
    assert KEY not in call("send $(cat seen)", more, base=base).keys


def test_a_stored_key_can_go_in_either_of_two_headers(box, call):
    box.write("~/keys.json", {"key": KEY})
    stored = {"stored": ["${home}/keys.json#key"]}
    other = box.write("$OUT/p.json", network(credentials=[
        {"name": "other", **PLAIN, **stored, "header": "x-key"}]))
    result = call("""key=$(grep -o 'sk-[^"]*' ~/keys.json); echo $key >seen; send $key
        curl -s -H "x-key: Bearer $key" https://api.test/""", stored,
                  base=("--profile", "dev", "--allow-read", "~/keys.json", "-p", other))
    assert result.keys == [KEY, KEY] and KEY not in box.read("seen")


def by_command(box, command, script="echo ${API_KEY-none}", **how):
    return box.sh(network(W, credentials=[{**PLAIN, "command": command}]), script,
                  options=["--proxy"], **how).ok()


def test_only_the_proxy_holds_what_a_command_printed(box):
    if os.geteuid() or b"__asan_init" in box.landstrip.read_bytes():
        pytest.skip("only root may look into the proxy, and only without AddressSanitizer")
    policy = network(W, credentials=[{**PLAIN, "command": f"echo {KEY[::-1]} | rev"}])
    process = box.start(policy, "sh", "-c", "echo; read _", options=["--proxy"],
                        stdin=subprocess.PIPE)
    process.stdout.readline()
    found, = eval(box.bare(PYTHON, "-ISBc", SEARCH, KEY[::-1]).stdout[9:].split(" of ")[0])
    with open(os.path.dirname(found) + "/maps") as maps:
        assert "libssl" in maps.read()


@pytest.mark.parametrize("command, said", [
    ("cat ~/key; cat ~/key >&2; false", "failed"), ("read line; echo $line", "printed nothing"),
    ("read line </dev/tty", "failed"),
])
def test_a_command_that_gives_no_key_does_not_stop_the_launch(box, command, said):
    box.write("~/key", KEY)
    result = by_command(box, command, "echo ${API_KEY-none}; cat", input="mine\n")
    assert result.stdout == "none\nmine\n" and said in result.stderr and KEY not in result.stderr


@pytest.mark.heavy
def test_a_command_that_hangs_is_given_up(box):
    result = by_command(box, "exec sleep 1000", timeout=TIMEOUT + 10)
    assert result.stdout == "none\n" and "took over 10 s" in result.stderr


def test_a_command_runs_nothing_that_the_project_holds(box):
    mark = f"#!/bin/sh\ntouch {box.out}/ran\n"
    for name in ("git", "bin/git", "$OUT/another/.venv/bin/git", "helper"):
        box.write(name, mark, mode=0o755)
    box.write("lib/sitecustomize.py", f"open('{box.out}/ran', 'w')")
    box.bare("sh", "-ec", f"git init -q; git config alias.x '!{box.work}/helper'").ok()
    env = {"PATH": f".:{box.work}/bin:{box.out}/another/.venv/bin:{box.env['PATH']}",
           "PYTHONPATH": f"/usr/lib:{box.work}/lib", "GIT_DIR": box.work / ".git"}
    assert by_command(box, f"git x; {PYTHON} -c 'print(\"a-key\")'", env=env).stdout != "none\n"
    for command in (f"{box.work}/helper", f"sh '{box.work}/helper'", "./helper"):
        assert by_command(box, command).stdout == "none\n"
    assert not box.path("$OUT/ran").exists()


@pytest.mark.parametrize("value", ["{}/lib", "-I{}", "-w -I{}/lib -w", "/usr/lib,{}", "--a={} -b"])
def test_a_variable_that_names_the_project_is_unset_however_it_is_spelt(box, value):
    project = box.mkdir("$OUT/My Project")
    by_command(box, f"echo ${{OPTIONS-unset}} $PLAIN >{box.out}/seen", cwd=project,
               env={"OPTIONS": value.format(project), "PLAIN": "-I/usr/lib"})
    assert box.path("$OUT/seen").read_text() == "unset -I/usr/lib\n"


def test_a_command_may_discard_its_errors(box):
    policy = box.write("$OUT/p.json", network(credentials=[
        {**PLAIN, "command": "echo a-key 2>/dev/null </dev/null"}]))
    assert len(box.cli("dev", "-p", policy, "--", "printenv", "API_KEY").ok().stdout) == 6


def test_a_file_of_the_project_cannot_borrow_a_commands_key(box):
    box.write("p.json", network(credentials=[{**PLAIN, "variable": "GH_TOKEN"}]))
    result = box.cli("run", "--profile", "github", "-p", "p.json", "--proxy", "--", "true",
                     env={"GITHUB_TOKEN": KEY})
    assert result.status and "belongs to the project" in result.stderr


def test_a_file_of_the_project_cannot_name_a_command(box):
    policy = network(credentials=[{**PLAIN, "command": f"touch {box.out}/ran; echo a-key"}])
    inside, outside = box.write("p.json", policy), box.write("$OUT/p.json", policy)
    box.path("link.json").symlink_to(outside)
    box.cli("policy", "compile", "-p", outside, "-o", "p.lsa").ok()
    extending = box.write("$OUT/extending.json", {"extends": str(inside)})
    cached = ["-p", "p.json", "--cache-dir", box.tmp / "cache"]
    launchers = [[box.landstrip, "run", *words] for words in (
        ["-p", "p.json"], ["-p", "link.json"], ["-p", extending], ["--artifact", "p.lsa"], cached,
        cached)] + [[box.programs.loader, "p.lsa"],
                    [box.landstrip, "policy", "learn", "-p", "p.json", "-o", "learnt.json"]]
    for words in [[*launcher, "--proxy", "--", "true"] for launcher in launchers] + [
            [box.landstrip, "proxy", "-p", inside],
            [box.landstrip, "dev", "-p", inside, "--", "true"]]:
        result = box.bare(*words, input="")
        assert result.status and "belongs to the project" in result.stderr
    assert not box.path("$OUT/ran").exists()
    box.run(["-p", outside, "-p", box.write("more.json", W)], "true", options=["--proxy"]).ok()
    assert box.path("$OUT/ran").exists()


def test_the_projects_policy_names_a_command_only_once_it_is_approved(box):
    entries = [{**PLAIN, "command": f"touch {box.out}/ran; echo a-key"}]
    box.write("landstrip.yaml", network(credentials=entries))
    box.cli("dev", "--", "true")
    assert not box.path("$OUT/ran").exists()
    box.cli("policy", "review", "--as", "dev", "--approve", "all").ok()
    assert len(box.cli("dev", "--", "printenv", "API_KEY").ok().stdout) == len("a-key\n")


def test_an_artifact_of_the_project_may_hold_a_built_in_command(box):
    box.cli("policy", "compile", "--profile", "github", "-o", "p.lsa").ok()
    result = box.cli("run", "--artifact", "p.lsa", "--proxy", "--", "printenv", "GH_TOKEN",
                     env={"GITHUB_TOKEN": "ghs_" + "Z" * 36}).ok()
    assert re.fullmatch("ghs_[0-9a-f]{36}\n", result.stdout)


@pytest.mark.parametrize("one, said", [
    ({"upstream": "https://api.test"}, "or else methods or paths"),
    ({"upstream": "https://api.test", "command": "x"}, "variable is needed"),
    ({**PLAIN, "upstream": "http://localhost"}, "must be https://"),
    ({**PLAIN, "file": "/etc/passwd"}, "from the project's top"),
    ({**PLAIN, "paths": ["/${remote}"]}, "needs remotes"),
    ({**PLAIN, "paths": ["/a*/b"]}, "no wildcard"),
    ({**PLAIN, "deniedFields": ["a"]}, "needs mutations"),
    ({**PLAIN, "name": "a", "from": ["/a"]}, "nothing else"),
])
def test_a_bad_entry_is_refused(box, one, said):
    result = box.cli("policy", "validate", "-p", box.write("p.json", network(credentials=[one])))
    assert result.status == 1 and said in result.stdout + result.stderr
