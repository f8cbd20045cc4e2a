"""Small helpers for waiting, skipping and checking effects on disk."""

import ctypes
import importlib.util
import os
import shutil
import stat
import time

import pytest

# Generous, since it only decides how soon a broken test gives up.
TIMEOUT = float(os.environ.get("LANDSTRIP_TEST_TIMEOUT", 60))


def wait_until(condition, what="a condition"):
    """Polls until condition() is true, and returns its value."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.005)
    return value


def missing(tool):
    """Skips the test, except in CI, where a step that lacks a tool must not pass by skipping."""
    stop = pytest.fail if "LANDSTRIP_CI" in os.environ else pytest.skip
    stop(f"{tool} is not installed")


def need(tool, path=None):
    """The path of a tool."""
    return shutil.which(tool, path=path) or missing(tool)


def need_module(name):
    return importlib.import_module(name) if importlib.util.find_spec(name) else missing(name)


def snapshot(folder):
    """All that a write could change at or beneath a folder, by relative path."""
    paths = [folder]
    for parent, folders, files in os.walk(folder):
        paths += [os.path.join(parent, name) for name in folders + files]
    return {os.path.relpath(path, folder): _describe(path) for path in paths}


def _describe(path):
    status = os.lstat(path)
    facts = {"mode": stat.filemode(status.st_mode), "owner": (status.st_uid, status.st_gid),
             "links": status.st_nlink, "modified": status.st_mtime_ns}
    if stat.S_ISLNK(status.st_mode):
        return {**facts, "target": os.readlink(path)}
    if not os.access(path, os.R_OK):
        return facts
    if hasattr(os, "listxattr"):
        facts["xattrs"] = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            facts["content"] = file.read()
    return facts


def landlock_abi(cap=None):
    """The kernel's Landlock ABI, or `cap` if that is lower."""
    create_ruleset, version = 444, 1
    abi = max(ctypes.CDLL(None).syscall(create_ruleset, None, ctypes.c_size_t(0), version), 0)
    return abi if cap is None else min(abi, cap)
