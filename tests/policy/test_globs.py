"""Paths and globs, from their spelling to rules."""

import itertools
import random
import re

import pytest

from policy.front import denying, shapes


@pytest.mark.parametrize("entry, expected", [
    (".", "./"), ("/", "/"), ("~", "~/"), ("~//a/./b/", "~/a/b"), ("//a", "/a"),
    ("../a/..", "./../a/.."), ("./~a", "./~a"), ("a/~", "./a/~"), ("a\\b", "./a\\b"),
    ("./$HOME", "./$HOME"), ("a/$id.tsx", "./a/$id.tsx"), ("C:/a", "./C:/a"),
    ("./“a\u200b/", "./“a\u200b"),
    ("**/.env", "./|**/.env"), ("/a/b*/./c//d/", "/a|b*/c/d"), ("~/a/**", "~/a|**"),
    ("../*", "./..|*"), ("./~a/*", "./~a|*"), ("/*", "/|*"),
    ("**.pem", "./|**/*.pem"), ("a***", "./|a*/**"), ("**a**", "./|**/*a*/**"),
    ("a**b", "./|a*b ./|a*/**/*b"),
    ("app/[id]", "./app|[id] ./app/[id]"), ("[^a]", "./|[!a] ./[^a]"), ("[]]", "./|[]] ./[]]"),
    ("[{,}]", "./|[{,}] ./[{,}]"), ("[user-id]", "./|[user-id] ./[user-id]"),
    ("a[b", "./a[b"), ("[a/b]", "./[a/b]"), ("[!]", "./[!]"), ("*[", "./|*[[]"),
    ("{a}", "./{a}"), ("{{a}}/*", "./{{a}}|*"), ("a,b}", "./a,b}"), ("{a,b", "./{a,b"),
    ("{a,b/*}", "./a| ./b|* ./{a,b/*}"), ("a{,{b,c}}", "./a| ./ab| ./ac| ./a{,{b,c}}"),
    ("{~,/b}/c", "~/c| /b/c| ./{~,/b}/c"), ("~{/a,}", "~/a| ~/|"),
    ("{x{a,b}}", "./{xa}| ./{xb}| ./{x{a,b}}"),
])
def test_lowering(front, entry, expected):
    assert shapes(front.ir(denying(entry))) == expected.split()


@pytest.mark.parametrize("entry, expected", [
    ("c:\\a\\b\\", "/C:/a/b"), ("C:/", "/C:"), ("\\\\?\\D:\\a", "/D:/a"), ("~\\a", "~/a"),
    ("C:\\**\\*.pem", "/C:|**/*.pem"), ("a\\[id]", "./a|[id] ./a/[id]"), ("/home", "/home"),
    ("{C,D}:\\a", "/C:/a| /D:/a|"), ("*.{a,b}", "./|*.a ./|*.b"),
    ("C:\\$Recycle.Bin", "/C:/$Recycle.Bin"),
])
def test_lowering_for_windows(front, entry, expected):
    assert shapes(front.ir(denying(entry), target="windows")) == expected.split()


@pytest.mark.parametrize("target, entry, expected", [
    *[("linux", entry, "has a variable") for entry in (
        "$HOME/.ssh", "${HOME}", "$(pwd)/a", "%APPDATA%\\a", "/home/$USER/.ssh", "/a/x${B}",
        "{a,$HOME}/b")],
    *[("linux", entry, "starts with ~name") for entry in ("~root/a", "~*", "{a,~b}", "~\\a")],
    ("linux", "*/../a", ".. after a wildcard"), ("linux", "**/.{.,a}", ".. after a wildcard"),
    ("linux", "*.{pem,key", "never closes a {"), ("linux", "a[[:digit:]]", "named class"),
    ("windows", "C:a", "relative to a drive"), ("windows", "\\\\host\\share", "network"),
    ("windows", "C:\temp", "control character"),
])
def test_refusals(front, target, entry, expected):
    message = front.error(denying(entry), target=target)
    assert message.startswith("p.json:4:4: filesystem.denyRead entry ") and expected in message


@pytest.mark.parametrize("entry", ["", " ", "{a,}"])
def test_empty_paths(front, entry):
    assert "empty path" in front.error(denying(entry), code="EMPTY_PATH")


def test_an_unclosed_bracket_warns(front):
    assert "never closes a [" in front.ir(denying("id_[a-z"))["warnings"][0]


def expand(entry):
    match = re.search(r"\{([^{}]*)\}", entry)
    if not match:
        return {entry}
    return {text for option in match[1].split(",")
            for text in expand(entry[:match.start()] + option + entry[match.end():])}


def to_regex(glob):
    """Matches "/name/name/" if the glob covers it. Whole "**" names may match nothing."""
    forms = {"*": "[^/]*", "?": "[^/]", "[!a]": "[^/a]"}
    regex = "/"
    for name in filter(None, re.sub(r"\*\*+", "**", glob).split("/")):
        tokens = re.findall(r"\*\*|\[.*?\]|.", name)
        regex += "(?:[^/]+/)*" if name == "**" else \
            "(?!/|$)" + "".join({**forms, "**": ".*"}.get(t, t) for t in tokens) + "(?<!/)/"
    return regex


def random_glob(rng, depth=0):
    pieces = ["a", "b", "/", "*", "**", "?", "[ab]", "[!a]"]
    return "".join(
        "{%s}" % ",".join(random_glob(rng, depth + 1) for _ in range(2))
        if depth < 2 and rng.random() < 0.15 else rng.choice(pieces)
        for _ in range(rng.randint(0 if depth else 1, 4)))


def test_rules_cover_what_their_entry_does(front):
    rng = random.Random(1)
    paths = ["/r/" + "".join(name + "/" for name in names) for count in range(4)
             for names in itertools.product(["a", "b", "ab", "ba"], repeat=count)]
    entries = {"r/" + random_glob(rng) for _ in range(400)}
    lowered = {entry: [] for entry in entries}
    for rule in front.ir(denying(*sorted(entries)))["rules"]:
        if rule["glob"] or not re.search(r"[{\[]", rule["path"]):
            assert not re.search(r"[^/]\*\*|\*\*[^/]|[{}]", rule["pattern"] or "")
            lowered[rule["text"]].append(rule["path"] + "/" + (rule["pattern"] or ""))

    def covered(globs):
        return list(filter(re.compile("|".join(map(to_regex, globs))).match, paths))

    for entry in entries:
        assert covered(lowered[entry]) == covered(expand(entry)), entry
