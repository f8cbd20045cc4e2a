"""The envelope as landstrip-artifact(5) gives it, for tests that alter artifacts."""

import hashlib
import struct
from dataclasses import dataclass, replace

MAGIC = b"\x89LSA\r\n\x1a\n"
CHECKSUM_SIZE = 32


def block(data):
    return struct.pack("<I", len(data)) + data


def string(text):
    return block(text.encode() + b"\0")


def _take_string(data):
    (size,) = struct.unpack_from("<I", data)
    return data[4:4 + size - 1].decode(), data[4 + size:]


@dataclass
class Artifact:
    format: int
    revision: int
    target: int
    architecture: str
    policy: str
    body: bytes

    @classmethod
    def read(cls, path):
        data = path.read_bytes()
        content, checksum = data[:-CHECKSUM_SIZE], data[-CHECKSUM_SIZE:]
        assert content.startswith(MAGIC) and hashlib.sha256(content).digest() == checksum
        numbers = struct.unpack_from("<III", content, len(MAGIC))
        architecture, rest = _take_string(content[len(MAGIC) + 12:])
        return cls(*numbers, architecture, *_take_string(rest))

    def to_bytes(self):
        content = (MAGIC + struct.pack("<III", self.format, self.revision, self.target)
                   + string(self.architecture) + string(self.policy) + self.body)
        return content + hashlib.sha256(content).digest()


def alter(path, **changes):
    """Rewrites fields of an artifact, with a checksum to match."""
    path.write_bytes(replace(Artifact.read(path), **changes).to_bytes())
    return path


def compile_policy(box, policy, name="$ROOT/a.lsa", **how):
    """Compiles a dict or a list of POLICY options, and returns the artifact's path."""
    options = policy if isinstance(policy, list) else ["-p", box.write("$ROOT/p.json", policy)]
    box.cli("policy", "compile", *options, "-o", box.path(name), **how).ok()
    return box.path(name)


def run_artifact(box, artifact, script, options=(), **how):
    return box.bare(*box.artifact_launcher(artifact), *options, "--", "sh", "-c", script, **how)
