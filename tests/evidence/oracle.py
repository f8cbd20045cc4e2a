"""What a policy means, said as plainly as possible and sharing nothing with the product.

Every question is answered by trying each entry on each ancestor of the path.
"""

import functools
import re

KEYS = ("allowWrite", "denyWrite", "denyWriteExcept", "denyWriteAlways",
        "allowRead", "denyRead", "denyReadAlways", "hideContent")
DENIALS = ("denyWrite", "denyWriteAlways", "denyRead", "denyReadAlways", "hideContent")
GLOB_TOKEN = re.compile(r"\[[^]]+\]|\{[^}]+\}|.")


def token_expression(token):
    if token == "*":
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if token.startswith("[!"):
        return "[^/" + token[2:]
    if token.startswith("["):
        return token
    if token.startswith("{"):
        return "(?:" + "|".join(map(re.escape, token[1:-1].split(","))) + ")"
    return re.escape(token)


def name_expression(name):
    if name == "**":
        return "(?:/[^/]+)*"
    return "/" + "".join(map(token_expression, GLOB_TOKEN.findall(name)))


def lineage(path):
    """/a/b gives /a and /a/b."""
    names = path.split("/")
    return ["/".join(names[:end]) for end in range(2, len(names) + 1)]


class Entry:
    def __init__(self, text, cwd, home):
        if text.startswith("~"):
            base, rest = home, text[1:]
        else:
            base, rest = ("" if text.startswith("/") else cwd), text
        names = [name for name in rest.split("/") if name not in ("", ".")]
        self.path = "/".join([base, *names])
        self.concrete = not re.search(r"[*?[{]", rest)
        # An entry also matches its own spelling, which a class or a choice would not.
        self.names_a_path = self.concrete or bool(re.search(r"[{[]", rest))
        choice = re.search(r"\{([^}]+)\}", rest)
        self.choices = [Entry(text.replace(choice[0], each, 1), cwd, home)
                        for each in choice[1].split(",")] if choice else []
        self.stem = re.split(r"/[^/]*[*?[{]", self.path)[0]
        self.expression = re.compile(re.escape(base) + "".join(map(name_expression, names)))
        self.depth = functools.lru_cache(maxsize=None)(self.deepest_match)

    def deepest_match(self, path):
        """How many names of the path the entry matches at most; 0 if it does not cover it."""
        return max((depth for depth, ancestor in enumerate(lineage(path), 1)
                    if ancestor == self.path or self.expression.fullmatch(ancestor)), default=0)

    def may_lie_beneath(self, folder):
        inside_stem = not self.concrete and (folder + "/").startswith(self.stem + "/")
        return inside_stem or self.path.startswith(folder + "/")


class Oracle:
    def __init__(self, filesystem, cwd, home):
        self.entries = {key: [Entry(text, cwd, home) for text in filesystem.get(key, [])]
                        for key in KEYS}
        self.state = home + "/.landstrip"  # every policy denies writing some of this

    def of(self, *keys):
        return [entry for key in keys for entry in self.entries[key]]

    def covering(self, key, path):
        return [entry for entry in self.entries[key] if entry.depth(path)]

    def write_denied_by_rule(self, path):
        denials = self.covering("denyWrite", path)
        if self.covering("denyWriteExcept", path):
            denials = [entry for entry in denials if entry.concrete]
        return bool(denials or self.covering("denyWriteAlways", path))

    def can_write(self, path):
        return bool(self.covering("allowWrite", path)) and not self.write_denied_by_rule(path)

    def leads_to_a_root(self, folder):
        """An allowed path that is missing can be created, and so can the folders above it."""
        return not self.write_denied_by_rule(folder) and any(
            entry.names_a_path and entry.path.startswith(folder + "/")
            and self.can_write(entry.path)
            for written in self.of("allowWrite") for entry in (written, *written.choices))

    def can_read(self, path, denials=("denyRead", "hideContent")):
        if self.covering("denyReadAlways", path):
            return False
        # Deepest first, then concrete before glob; allow wins among paths, deny among globs.
        ranked = [(entry.depth(path), entry.concrete, allows == entry.concrete, allows)
                  for key, allows in (("allowRead", True), *((key, False) for key in denials))
                  for entry in self.covering(key, path)]
        return max(ranked)[-1] if ranked else True

    def can_list(self, path):
        return self.can_read(path, ["denyRead"])

    def allows(self, operation, path):
        return self.can_read(path) if operation == "read" else self.can_write(path)

    def never_asks(self, operation, path):
        key = "denyReadAlways" if operation == "read" else "denyWriteAlways"
        return bool(self.covering(key, path))

    def readability(self, path):
        """Never, if a host says so, or freely."""
        return (not self.never_asks("read", path)) + self.can_read(path)

    def verdicts(self, path):
        return self.can_read(path), self.can_write(path), self.can_list(path)

    def concrete_denials_beneath(self, folder):
        """An entry also matches its own spelling, so `a/[bc]` counts."""
        paths = [self.state, *(entry.path for entry in self.of(*DENIALS))]
        return [path for path in paths if "*" not in path and path.startswith(folder + "/")]

    def read_denial_may_lie_beneath(self, folder):
        return any(entry.may_lie_beneath(folder)
                   for entry in self.of("denyRead", "denyReadAlways"))

    def matches(self, path):
        """Which entries cover the path, and how far above it each of them matched.

        Braces stand for several entries, so there the names that matched count too.
        """
        length = path.count("/")
        return [entry.depth(path) and (length - entry.depth(path), "{" in entry.path and path)
                for entry in self.of(*KEYS)]
