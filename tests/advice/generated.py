"""Random policies over a small world of names, and a plain model of what they mean."""

import fnmatch
import functools
import itertools

NAMES = ["a", "b", "ab", "a.k", ".e", "q"]
WILDCARDS = ["*", "a*", "*b", "?", "*.k", "[ab]", "[!a]*", "**"]
WRITE_KEYS = ["allowWrite", "allowWrite", "denyWrite", "denyWrite", "denyWriteExcept",
              "denyWriteAlways"]
READ_KEYS = ["allowRead", "allowRead", "denyRead", "denyRead", "denyReadAlways"]
NEVER, DENIED, ALLOWED = range(3)
LEVELS = {"always denied": NEVER, "denied": DENIED, "allowed": ALLOWED}


def entry(rng):
    names = [rng.choice(WILDCARDS if rng.random() < 0.35 else NAMES[:-1])
             for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3]))]
    # "x/**" would leave open whether x itself is meant, which is not what is tested here.
    if names[-1:] == ["**"]:
        names.append("a")
    return "/".join([".", *names])


def add_rule(rng, rules):
    rules.setdefault(rng.choice(WRITE_KEYS + READ_KEYS), []).append(entry(rng))


def rules_of(rng):
    rules = {"allowWrite": ["."]} if rng.random() < 0.6 else {}
    for _ in range(rng.randint(1, 7)):
        add_rule(rng, rules)
    return rules


def mutated(rng, rules):
    changed = {key: rng.sample(entries, len(entries)) for key, entries in rules.items()}
    for _ in range(rng.randint(1, 2)):
        entries = changed[rng.choice(sorted(changed))]
        if entries and rng.random() < 0.5:
            entries.pop()
        else:
            add_rule(rng, changed)
    return changed


def paths(depth):
    """Every path in the world, as a tuple of names beneath the starting directory."""
    return [names for size in range(depth + 1) for names in itertools.product(NAMES, repeat=size)]


@functools.cache
def matches(pattern, names):
    if not pattern:
        return not names
    if pattern[0] == "**":
        return any(matches(pattern[1:], names[skip:]) for skip in range(len(names) + 1))
    return (bool(names) and fnmatch.fnmatchcase(names[0], pattern[0])
            and matches(pattern[1:], names[1:]))


@functools.cache
def hits(text, names):
    """(depth, concrete) for each way in which an entry covers a path."""
    pattern = tuple(text.split("/")[1:])
    found = [(depth, not set(text) & set("*?[")) for depth in range(len(names) + 1)
             if matches(pattern, names[:depth])]
    if "[" in text and names[:len(pattern)] == pattern:
        found.append((len(pattern), True))
    return found


def level(rules, operation, names):
    def covering(key):
        return [hit for text in rules.get(key, ()) for hit in hits(text, names)]

    if covering(f"deny{operation.title()}Always"):
        return NEVER
    if operation == "write":
        excepted = covering("denyWriteExcept")
        denied = any(concrete or not excepted for _, concrete in covering("denyWrite"))
        return ALLOWED if covering("allowWrite") and not denied else DENIED
    ranked = [(depth, concrete, concrete, ALLOWED) for depth, concrete in covering("allowRead")]
    ranked += [(depth, concrete, not concrete, DENIED) for depth, concrete in covering("denyRead")]
    return max(ranked)[-1] if ranked else ALLOWED
