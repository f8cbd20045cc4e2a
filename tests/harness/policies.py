"""Policies that many tests share."""

# The manual's first example.
P = {
    "filesystem": {
        "allowWrite": ["."],
        "denyWrite": ["**/.env", "**/*.pem"],
        "denyRead": ["~/.ssh"],
        "allowRead": ["~/.ssh/config"],
    }
}
W = {"filesystem": {"allowWrite": ["."]}}


def filesystem(base=None, **keys):
    """A copy of `base` with these filesystem keys set: filesystem(W, denyRead=["secret"])."""
    return _with_section(base or {}, "filesystem", keys)


def network(base=None, **keys):
    """A copy of `base` with these network keys set."""
    return _with_section(base or {}, "network", keys)


def _with_section(base, section, keys):
    return {**base, section: {**base.get(section, {}), **keys}}
