"""base/format.h, which takes the place of printf in both programs."""

import re

from harness import SOURCE

STRING = r'"(?:[^"\\\n]|\\.)*"'
KNOWN = r'%-?0?(?:\d*|\*)(?:(?:\.(?:\d+|\*))?s|c|%|p|(?:l|ll)?[duoxX]|z[uxo]|"$)'


def test_it_agrees_with_the_c_library(box):
    assert box.bare(box.programs["tests/artifact/format"]).ok().stdout == ""


def test_the_product_asks_for_no_other_conversion():
    """The compiler checks these formats as printf's, and so would let one by."""
    code = "".join(path.read_text() for folder in SOURCE.glob("*/part.am")
                   for path in folder.parent.rglob("*.[ch]") if folder.parent.name != "tests")
    takers = {*re.findall(r"(\w+)\([^()]*\)\s+PRINTF_LIKE", code),
              *re.findall(r"PRINTF_LIKE\(\d, \d\)[\w\s*]*?(\w+)\(", code)}
    calls = re.findall(rf"""\b(?:{"|".join(takers)})\(((?:{STRING}|'\\?.'|[^;"])*);""", code)
    texts = [text for call in calls for text in re.findall(STRING, call)]
    assert len(texts) > 800
    assert [text for text in texts if "%" in re.sub(KNOWN, "", text)] == []
