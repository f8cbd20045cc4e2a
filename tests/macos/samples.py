"""Seeded policies, and paths that are likely to meet their rules."""

import json
import random
import re

PLACES = [
    ("/Users/me/work", "/Users/me"),
    ("/Users/me", "/Users/me"),
    ("/", "/var/root"),
    ('/a/it\'s "x" [1] (é)*', "/a"),
    ("/b/back\\slash$^|+{2}\n", "/Users/Zoë"),
]
TEMP = "/private/tmp/landstrip-x"
COMMON = ["a", "b", "c", "a.key"]
ODD = ["A", "ab", ".env", "é", "aé", "a b", 'q"', "b\\", "(a)", "a+", "^", "-", "]", "[a]", "a\nb",
       "docker.sock", "B.KEY"]
EXACT_GLOBS = ["*", "**", "**", "**", "*.key", "a*", "[ab]", "[a-c]*", "{a,c}", "{a,b/c}", "[]^-]",
               "*é", "[A-b]"]
INEXACT_GLOBS = ["?", "??", "a?", "[!a]", "[é]", "[!é]*"]
KEYS = {"allowWrite": 3, "denyWrite": 3, "denyWriteExcept": 1, "denyWriteAlways": 1,
        "allowRead": 4, "denyRead": 4, "denyReadAlways": 1, "hideContent": 2}
DEVICES = ["/dev", "/dev/null", "/dev/*"]


class Sampler:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.cwd, self.home = self.random.choice(PLACES)
        self.globs = self.random.choice([[], EXACT_GLOBS, EXACT_GLOBS, EXACT_GLOBS + INEXACT_GLOBS])
        self.entries = []

    def names(self, most):
        return [self.name() for _ in range(self.random.randint(0, most))]

    def name(self):
        return self.random.choice(COMMON if self.random.random() < 0.8 else ODD)

    def entry(self, globs):
        if self.random.random() < 0.03:
            return self.random.choice(DEVICES)
        names = [self.random.choice(globs) if globs and self.random.random() < 0.45 else name
                 for name in self.names(3) if "\n" not in name]
        self.entries.append(self.random.choice([".", ".", ".", "~", ""]) + "/" + "/".join(names))
        return self.entries[-1]

    def policy(self):
        files = {key: [self.entry(self.globs) for _ in range(self.random.randint(0, most))]
                 for key, most in KEYS.items() if most > 1 or self.random.random() < 0.4}
        network = {}
        if self.random.random() < 0.25:
            network["allowUnixSockets"] = [self.entry(EXACT_GLOBS), "./a/docker.sock"]
        if self.random.random() < 0.1:
            network[self.random.choice(["allowAllUnixSockets", "allowNetwork"])] = True
        return {"filesystem": files, "network": network}

    def path(self):
        anchor, *parts = self.random.choice(self.entries + ["./"]).split("/")
        names = {".": self.cwd, "~": self.home, "": ""}[anchor].split("/")
        for part in parts[:self.random.randint(1, 5)]:
            if part == "**":
                names += self.names(2)
            else:
                names.append(self.name() if re.search(r"[*?[{}]", part) else part)
        return "/" + "/".join(filter(None, names + self.names(2)))

    def sample(self, count):
        policy = self.policy()
        paths = {self.path() for _ in range(count)} | {"/", "/dev/null", TEMP + "/a", self.cwd}
        return {"policy": json.dumps(policy), "cwd": self.cwd, "home": self.home, "temp": TEMP,
                "paths": sorted(paths)}
