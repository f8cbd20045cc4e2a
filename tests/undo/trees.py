"""Exact pictures of trees."""

import os
import stat

from evidence.differential import inode_flags


def facts(path, link_counts):
    status = os.lstat(path)
    found = [stat.filemode(status.st_mode), status.st_uid, status.st_gid,
             link_counts and status.st_nlink, status.st_mtime_ns]
    if stat.S_ISLNK(status.st_mode):
        return [*found, os.readlink(path)]
    if stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
        return found
    found += [inode_flags(path), {name: os.getxattr(path, name) for name in os.listxattr(path)}]
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            found.append(file.read())
    return found


def picture(*roots, link_counts=True):
    """Everything but the times of access and change, with each file's first name for its inode."""
    found, paths, first_names = {}, sorted(map(str, roots)), {}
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
