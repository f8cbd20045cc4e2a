"""Which requests pass the proxy, and with which key: against a model of the manual's rules."""

import random
import re
from urllib.parse import unquote

import pytest

from proxy.conftest import cleanup, net, serve, start_proxy  # noqa: F401
from proxy.peers import status_of
from proxy.test_credentials import OK, answering, keyed, with_tls  # noqa: F401

METHODS = ["GET", "POST", "PUT", "DELETE"]
NAMES = ["a", "b", "ab"]
ODD_NAMES = ["A", "a.b", "", ".", "..", "..;", "%2e%2e", "%252e%252E", "%61", "a%2fb", "a;b",
             "a\\b", "a\\..", "%00", "%c0%ae", "%", "*"]


def covers(prefix: str, path: str) -> bool:
    """landstrip-policy(5), "methods, paths"."""
    names = [r"(?!\.(/|$))[^/%;\\]+" if name == "*" else re.escape(name)
             for name in prefix.rstrip("?").split("/")]
    return bool(re.fullmatch("/".join(names) + ("" if prefix[-1] == "?" else "(/.*)?"), path))


def is_ambiguous(path: str) -> bool:
    """docs/proxy.md, "Which requests pass"."""
    while path != (decoded := unquote(path, "latin-1")):
        path = decoded
    return bool(re.search(r"[^ -~]|%|[/\\]\.\.", path))


def permits(methods: list[str], paths: list[str], method: str, target: str) -> bool:
    path = target.partition("?")[0]
    return (not methods or method in methods) and (
        not paths or any(covers(prefix, path) for prefix in paths) and not is_ambiguous(path))


def some_prefix(dice: random.Random) -> str:
    names = dice.choices([*NAMES, "*"], k=dice.randint(1, 3))
    return "/" + "/".join(names) + ("?" if names[-1] == "*" else dice.choice(["", "?"]))


def some_target(dice: random.Random, paths: list[str]) -> str:
    """Most are near a prefix, where a mistake would be."""
    names = dice.choice(paths or ["/a"]).rstrip("?").replace("*", "b").split("/")[1:]
    for _ in range(dice.randint(0, 2)):
        at = dice.randint(0, len(names))
        names[at:at + dice.randint(0, 1)] = [dice.choice(NAMES + ODD_NAMES)]
    return "/" + "/".join(names) + dice.choice(["", "", "?", "?a=/../%"])


@pytest.mark.parametrize("seed", range(8))
def test_methods_and_paths_follow_the_model(keyed, serve, seed):  # noqa: F811
    dice, server = random.Random(seed), serve(answering(OK))
    methods = dice.sample(METHODS, seed % 4)
    paths = [some_prefix(dice) for _ in range(dice.randint(1, 3) if seed != 1 else 0)]
    limits = {name: value for name, value in (("methods", methods), ("paths", paths)) if value}
    proxy = keyed(f"http://127.0.0.1:{server.port}", **limits)
    verdicts = set()
    for _ in range(120):
        method, target = dice.choice([*METHODS, *methods * 3, "get"]), some_target(dice, paths)
        expected = permits(methods, paths, method, target)
        verdicts.add(expected)
        assert status_of(proxy.call(f"{method} {target}")) == (200 if expected else 403), (
            methods, paths, method, target)
    assert verdicts == {True, False}
