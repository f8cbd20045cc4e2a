import subprocess

import pytest


@pytest.fixture
def project(user_box):
    for name in ("a", "b", "src/c", "src/deep/d", "docs/e"):
        user_box.write(name, "".join(f"{name} {line}\n" for line in range(30)))
    user_box.path("link").symlink_to("a")
    user_box.hand_over()
    return user_box


@pytest.fixture
def mount(user_box):
    """mount(folder, options) puts a file system of its own at a scratch folder."""
    mounted = []

    def mount_at(folder, options="size=64m"):
        words = ["mount", "-t", "tmpfs", "-o", f"mode=755,{options}", "scratch", folder]
        if subprocess.run(words, capture_output=True, check=False).returncode:
            pytest.skip("this user cannot mount a file system")
        mounted.append(folder)

    yield mount_at
    for folder in reversed(mounted):
        subprocess.run(["umount", "-l", folder], check=True)
