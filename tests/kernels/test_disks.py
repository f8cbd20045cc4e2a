"""Finding the raw disks, in a /dev of the test's own where they are names for the zero device."""

import pytest

from harness import CURRENT, W, filesystem, need

pytestmark = pytest.mark.skipif(not CURRENT.is_root, reason="the tests are not run as root")
USER, GROUP = 54321, 54322
POLICY = filesystem(W, denyRead=["~/secret"])
READ = "sh", "-c", "cd /dev; for name in mtd0 mtd1 other; do true <$name && echo $name; done"


def as_user_with_dev(box, setup):
    """A command prefix. The user is in one more group, which is not the usual `disk`."""
    prefix = ["unshare", "-m", "sh", "-ec",
              f'mount -nt tmpfs -o mode=755 mock /dev; cd /dev; mknod -m 666 null c 1 3; {setup}\n'
              'cd "$OLDPWD"; exec "$@"', "sh",
              need("setpriv"), f"--reuid={USER}", f"--regid={USER}", f"--groups={GROUP}"]
    trial = "mount -nt tmpfs mock /dev; mknod /dev/null c 1 3"
    if box.bare("unshare", "-m", "sh", "-ec", trial).status:
        pytest.skip("cannot make a mount namespace with devices")
    box.launcher(POLICY)
    box.bare("chmod", "-R", "a+rwX", box.root).ok()
    if box.bare(*prefix, box.programs.loader, "--version").status:
        pytest.skip("another user cannot reach the programs")
    return prefix


@pytest.mark.parametrize("access", [f"chgrp {GROUP} mtd0", f"chown {USER} mtd0", "chmod o+r mtd0"])
def test_a_disk_is_denied_however_the_user_came_to_have_it(box, access):
    user = as_user_with_dev(box, "mknod -m 660 mtd0 c 1 5; mknod -m 660 mtd1 c 1 5; "
                                 f"mknod -m 666 other c 1 5; {access}")
    assert box.bare(*user, *READ).stdout.split() == ["mtd0", "other"]
    assert box.bare(*user, *box.launcher(POLICY), *READ).stdout.split() == ["other"]


def test_a_dev_that_cannot_be_listed_stops_the_launch(box):
    user = as_user_with_dev(box, "mknod -m 666 mtd0 c 1 5; chmod 711 .")
    assert box.bare(*user, *READ).stdout.split() == ["mtd0"]
    result = box.bare(*user, *box.launcher(POLICY), *READ)
    assert (result.status, result.stdout, result.trap["code"]) == (1, "", "SANDBOX_SETUP_FAILED")
    assert "cannot list /dev" in result.trap["message"]


def failing(box, call, path, error):
    return [need("strace"), "-o", box.out / "trace", "-P", path,
            "-e", f"inject={call}:error={error}"]


def test_a_listing_of_dev_that_breaks_off_stops_the_launch(box):
    result = box.bare(*failing(box, "getdents64", "/dev", "EIO"), *box.launcher(W), "echo", "ran")
    assert (result.stdout, result.trap["code"]) == ("", "SANDBOX_SETUP_FAILED")


def test_a_missing_dev_holds_no_disk(box):
    missing = failing(box, "open,openat", "/dev", "ENOENT")
    assert box.bare(*missing, *box.launcher(W), "echo", "ran").stdout == "ran\n"


def test_a_folder_whose_listing_breaks_off_is_left_to_the_supervisor(box):
    secret, plain = box.write("$OUT/secret", "a\n"), box.write("$OUT/plain", "b\n")
    launcher = box.launcher(filesystem(W, denyRead=[str(secret)]))
    result = box.bare(*failing(box, "getdents64", box.out, "EIO"), *launcher, "cat", secret, plain)
    assert result.stdout == "b\n"
