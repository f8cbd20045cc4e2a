"""Reads which tests passed from what a test runner printed or wrote."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

# Each matches a passed `test`, or the `heading` of those that follow. The descriptions of prove's
# and tape's assertions hold ports and temp names, so those are told apart by their order.
LINES = {
    "automake": r"^PASS: (?P<test>.+)",
    "cargo": r"^ +Running (?P<heading>.+) \(|^test (?P<test>.+) \.\.\. ok$",
    "go": r"^ *--- PASS: (?P<test>\S+)",
    "minitest": r"^(?P<test>\S+#.+?) = (?:.*\n)??.*\d s = \.$",
    "node-tap": r"^# Subtest: (?P<heading>.+)|^    ok \d+ - (?P<test>.+) # time=",
    "prove": r"^(?P<heading>\S+\.t) \.\.|^ok (?P<test>\d+)\b(?!.*# (?i:skip))",
    "tape": r"^# (?P<heading>.+)|^(?P<test>ok) \d+\b(?!.*# SKIP)",
}
# Some tests are named after the temp folder, or after what RSpec prints of an object.
VARYING = r"/home/user/\.landstrip/homes/landstrip-\w+|/tmp\b|#<.*|\(\{:.*"


def in_lines(pattern: str, output: str) -> list[str]:
    heading, names = "", []
    for match in re.finditer(pattern, output, re.MULTILINE):
        if match["test"]:
            names.append(f"{heading} {match['test']}".strip())
        else:
            heading = match["heading"]
    return names


def in_junit(tree: Path) -> list[str]:
    return [f"{case.get('classname', '')} {case.get('name')}".strip()
            for path in [*tree.glob("*.junit.xml"), *tree.glob("TEST-*.xml")] if path.stat().st_size
            for case in ElementTree.parse(path).iter("testcase")
            if not any(child.tag in ("error", "failure", "skipped") for child in case)]


def passed_tests(reader: str, output: str, tree: Path) -> list[str]:
    """A name that repeats gets a number."""
    names = in_junit(tree) if reader == "junit" else in_lines(LINES[reader], output)
    counts = Counter(re.sub(VARYING, "...", name) for name in names)
    return sorted(name + (f" ({i + 1})" if i else "")
                  for name, count in counts.items() for i in range(count))
