"""JSON and YAML as people save them, and the mistakes that they make."""

import codecs

import pytest

from policy.front import texts

ENTRIES = ["~/.ssh", "é😀 //x /*y*/ #z,]"]
JSON = '{\n"filesystem": {\n"denyRead": [\n"%s",\n"%s"\n]\n}\n}\n' % tuple(ENTRIES)
YAML = '# a\n\nfilesystem:\n  denyRead: [%s,\n    "%s"]\n' % tuple(ENTRIES)


@pytest.mark.parametrize("name, text", [("p.json", JSON), ("p.YML", YAML)], ids=["json", "yaml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_encodings_and_line_ends_change_nothing(front, name, text, encoding):
    first = "" if encoding == "utf-8" else "\ufeff"
    for mark, line_end in [(first, "\n"), ("\ufeff", "\r\n"), ("\ufeff", "\r")]:
        ir = front.ir((mark + text.replace("\n", line_end)).encode(encoding), name)
        assert [(rule["text"], rule["line"]) for rule in ir["rules"]][:2] == \
            [(ENTRIES[0], 4), (ENTRIES[1], 5)]


@pytest.mark.parametrize("name, text", [("p.json", JSON), ("p.YML", YAML)], ids=["json", "yaml"])
@pytest.mark.parametrize("encoding, mark", [
    ("utf-16-le", ""), ("utf-16-be", ""), ("utf-32-le", ""), ("utf-32-be", ""),
    ("utf-32-le", "\ufeff"), ("utf-32-be", "\ufeff")])
def test_other_encodings_are_named_and_refused(front, name, text, encoding, mark):
    message = front.error((mark + text).encode(encoding), name)
    assert "UTF-32 or in UTF-16 without a byte order mark" in message
    assert "save the file as UTF-8" in message


@pytest.mark.parametrize("shift", ["", " "])
def test_a_long_utf16_file_is_read_whole(front, shift):
    """The reader takes it in pieces, and some of these pairs straddle two."""
    entries = [f"{number}" + "😀" * 50 for number in range(1000)]
    text = shift + '{"filesystem": {"denyRead": ["%s"]}}' % '","'.join(entries)
    assert texts(front.ir(text.encode("utf-16"))) == entries


def test_a_json_string_may_hold_what_yaml_forbids(front):
    entry = "a\x7f\x90b"
    assert texts(front.ir(('{"filesystem": {"denyRead": ["%s"]}}' % entry).encode())) == [entry]


def test_comments_and_trailing_commas_change_nothing(front):
    ir = front.ir('''// "a
        {"filesystem": /* , * / "
        **/ {"denyRead":\u00a0["a", # b
            "\\u0062\\ud83d\\ude00\\\\u0000", /* last */ ],},} // end''')
    assert [(rule["text"], rule["line"]) for rule in ir["rules"]] == [("a", 3), ("b😀\\u0000", 4)]


@pytest.mark.parametrize("text, expected", [
    ("", "p.json: the document is empty"),
    (" // nothing\n", "the document is empty"),
    ("null", ":1:1: the policy is null"),
    ("[]", "the policy is a list"),
    ("{} {}", ":1:4: there is text after the end"),
    ("{},", ":1:3: there is text after the end"),
    ("{}\n}", ":2:1: there is text after the end"),
    ("]", "closes nothing"),
    ('{"a": [\n', ":1:7: the file ends before this is closed; add the missing ]"),
    ('{\n"a": [1\n}', ":3:1: what opens on line 2 is still open"),
    ('{"é": 1\n "b": 2}', ":2:2: a comma or a colon is missing"),
    ("{,}", ':1:2: nothing comes before this ","'),
    ('{"a": [1,,]}', ':1:10: nothing comes before this ","'),
    ('{"a", 1}', ":1:5: this is not valid JSON"),
    ('{"a":}', "this is not valid JSON"),
    ("{'a': 1}", ":1:2: JSON strings take straight double quotes"),
    ("{“a”: 1}", "straight double quotes"),
    ("filesystem:\n", "--policy-format yaml"),
    ('{"a": True}', ":1:7: this is not JSON"),
    ('{"a": 010}', ":1:7: this is not JSON"),
    ('{"é": "C:\\Users"}', ":1:10: this is not a JSON escape"),
    ('{"a": "\\u00zz"}', "not a JSON escape"),
    ('{"a": "\\ud800"}', "half of a surrogate pair"),
    ('{"a": "b\\u0000c"}', ":1:9: a NUL"),
    ('{"network\\u0000x": {}}', "a NUL"),
    ('{}\n\0{"a"', ":2:1: a NUL"),
    ('{"a": "b\tc"}', "raw control character"),
    ('{"a": "b\n}', ":1:7: this string does not end"),
    ("{} /* a", ":1:4: this comment never ends"),
    ("```json\n{}\n```", "Markdown code fence"),
    ("{;}", "no place for this character"),
    (b'{\n"caf\xe9": 1}', ":2:5: this is not Unicode text"),
    (codecs.BOM_UTF16_LE, "the document is empty"),
    (b"\xff{}", ":1:1: this is not Unicode text"),
    (codecs.BOM_UTF16_LE + b"{\0}\0\n", "not Unicode text"),
    (codecs.BOM_UTF16_LE + b"{\0\0\xd8}\0", ":1:2: this is not Unicode text"),
    ('{"filesystem": {"denyRead": ["a"],\n"deny\\u0052ead": []}}',
     ':2:1: duplicate key "denyRead", first given on line 1; merge'),
    ('{"shell": {"a": 1, "a": 2}}', 'duplicate key "a"'),
])
def test_json_mistakes(front, text, expected):
    assert expected in front.error(text)


@pytest.mark.parametrize("value, expected", [
    ("\n  - a\n  - 2024\n  - no\n  - 1.10\n  - '~'\n  - !!str null", "a 2024 no 1.10 ~ null"),
    (" |\n    a\n\n      b  \n", "a b"),
    (" a", "a"),
    (" >-\n    a\n", "a"),
    (" [&x a, *x, &x b, *x]", "a b"),
    (" null", ""),
    ("", ""),
    (" [a]\n...\n---\n", "a"),
])
def test_yaml_lists(front, value, expected):
    assert texts(front.ir("filesystem:\n  denyRead:" + value, "p.yaml")) == expected.split()


def test_entries_of_a_yaml_block_have_their_own_lines(front):
    ir = front.ir("filesystem:\n  denyRead: |\n    a\n\n    b\n", "p.yaml")
    assert [rule["line"] for rule in ir["rules"]] == [3, 5]


def test_yaml_merge_keys_prefer_own_keys_and_then_earlier_ones(front):
    ir = front.ir("""
        filesystem:
          <<: [{denyRead: [lost], denyWrite: &keys [a]}, {denyWrite: [lost], allowRead: *keys}]
          denyRead: [own]
    """, "p.yaml")
    assert [(rule["kind"], rule["text"]) for rule in ir["rules"]] == \
        [("denyWrite", "a"), ("allowRead", "a"), ("denyRead", "own")]


def test_yaml_scalars(front):
    ir = front.ir("""
        network: {allowNetwork: Yes, allowLocalBinding: off, httpProxyPort: 8080}
        environment: {set: {CI: true, V: 1.10, GONE: null}}
    """, "p.yaml")
    assert (ir["allowNetwork"], ir["allowLocalBinding"], ir["httpProxyPort"]) == (1, 0, 8080)
    assert ir["set"] == ["CI=true", "V=1.10"]
    for port in ("0100", "0x50", "80.5", "-1", "99999999999999999999999"):
        assert port in front.error("network: {httpProxyPort: %s}" % port, "p.yaml", "INVALID_PORT")


@pytest.mark.parametrize("value, expected", [
    ("\n  - ~", ':3:5: a bare ~ in filesystem.denyRead is null in YAML; write "~"'),
    (" [a, ~]", "a bare ~"),
    ("\n  - a\n  -\n", "an entry of filesystem.denyRead is null"),
    ("\n  - **/.env", "put a glob that starts with * in quotes"),
    ("\n  - *rc", "put a glob that starts with * in quotes"),
    ("\n  - [ab]", "is a list; it must be a string, so put it in quotes"),
    ("\n  - {a,b}", "is an object; it must be a string"),
    ("\n  - !keep", 'the YAML tag "!keep"'),
    ("\n    ~/.ssh\n    ~/.aws", 'into the one entry "~/.ssh ~/.aws"'),
    (" >\n    a\n    b\n", 'into the one entry "a b'),
    ("\n  - a\n    - b", 'into the one entry "a - b"'),
    (' ["a\\0b"]', "a NUL"),
    (' ["C:\\Users"]', "single quotes"),
    (" [a\x01]", ":2:15: this is not valid YAML"),
    ("\n\t- a", ":3:1: this is not valid YAML"),
    (" [a]\n  allowRead:\u00a0[b]\n  denyWrite: []", "line 3 has a no-break space"),
    (" [a]\n  allowRead:b\n  denyWrite: []", ":3:3: this is not valid YAML"),
    ("\n  - “~/.ssh”", "curly quote"),
    ("\n  - ~/.ssh\u00a0", "invisible character"),
    (" &a [*a]", 'no finished anchor is named "a"'),
    (" [a]\n  denyRead: [b]", ':3:3: duplicate key "denyRead"'),
    (" [a]\n  <<: a", "<< merges objects"),
    (" [a]\n  [b]: c", "a key cannot be a list"),
    (" [a]\n---\nnetwork: {}", ":4:1: a second YAML document"),
])
def test_yaml_mistakes(front, value, expected):
    assert expected in front.error("filesystem:\n  denyRead:" + value, "p.yaml")


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n...\n"])
def test_empty_yaml(front, text):
    assert "the document is empty" in front.error(text, "p.yaml")


@pytest.mark.parametrize("value, expected", [("~", "null in YAML"), ("''", "an empty string")])
def test_a_list_that_may_have_been_meant_to_hold_something_warns(front, value, expected):
    ir = front.ir("filesystem:\n  denyRead: " + value, "p.yaml")
    assert ir["rules"] == []
    assert expected in ir["warnings"][0]


@pytest.mark.parametrize("name", ["missing.json", "."])
def test_unreadable_files(front, name):
    trap = front.run("file", name)
    assert trap["code"] == "POLICY_IO_FAILED"
    assert f"policy {name}:" in trap["message"]
