"""Exact pictures of trees."""

import os

from evidence.differential import facts_of


def facts(path, link_counts):
    mode, owner, group, links, *rest = facts_of(path)
    return [mode, owner, group, link_counts and links, *rest]


def picture(*roots, link_counts=True):
    """Everything but the times of access and change, with each file's first name for its inode."""
    found, paths, first_names = {}, sorted(filter(os.path.lexists, map(str, roots))), {}
    while paths:
        path = paths.pop()
        try:
            found[path] = [*facts(path, link_counts),
                           first_names.setdefault(os.lstat(path).st_ino, path)]
            if found[path][0].startswith("d"):
                paths += [f"{path}/{name}" for name in sorted(os.listdir(path))]
        except PermissionError:
            found[path] = "closed"
    return found


def differences(one, other):
    return {path: (one.get(path), other.get(path)) for path in sorted({*one, *other})
            if one.get(path) != other.get(path)}
