"""Runs the front end alone, through show-ir, which also checks the embedded policy each time."""

import json

ANCHORS = {"root": "/", "cwd": "./", "home": "~/"}


class Front:
    def __init__(self, box):
        self.box = box
        self.program = box.programs["tests/policy/show-ir"]

    def run(self, *words, target="linux"):
        result = self.box.bare(self.program, target, *words)
        assert result.status in (0, 1), result
        return result.json

    def file(self, content, name="p.json"):
        """The words that add a layer. A dict is written as JSON."""
        if isinstance(content, dict):
            content = json.dumps(content, indent=1)
        self.box.write(name, content)
        return "file", name

    def ir(self, content, name="p.json", **how):
        ir = self.run(*self.file(content, name), **how)
        assert "rules" in ir, ir
        return ir

    def error(self, content, name="p.json", code="PARSE_FAILED", **how):
        """The message of a refusal, which must name the file."""
        trap = self.run(*self.file(content, name), **how)
        assert trap.get("code") == "POLICY_" + code, trap
        assert name in trap["message"]
        return trap["message"]


def denying(*entries):
    return {"filesystem": {"denyRead": list(entries)}}


def texts(ir, kind="denyRead"):
    """The entries that gave rules of this kind, in order."""
    return list(dict.fromkeys(rule["text"] for rule in ir["rules"] if rule["kind"] == kind))


def shapes(ir):
    """Each rule as "./path", "./path|pattern", or "./path|" if it only ranks as a glob."""
    return [ANCHORS[rule["anchor"]] + rule["path"] + "|" * rule["glob"] + (rule["pattern"] or "")
            for rule in ir["rules"]]
