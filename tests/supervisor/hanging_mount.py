"""A FUSE file system in which one kind of request hangs: MOUNTPOINT OPERATION.

It has the file "file". Names that start with "slow" are the ones that hang, and each hang prints a
line. They end when stdin does. Making "trigger" makes every name slow.
"""

import errno
import stat
import sys
import threading

import fusepy

mountpoint, hanging = sys.argv[1:]
released = threading.Event()
KINDS = {"/": stat.S_IFDIR, "/file": stat.S_IFREG}


class Hanging(fusepy.Operations):
    def __call__(self, operation, path, *arguments):
        slow = "/slow" in repr((path, arguments)) or "/trigger" in KINDS
        if operation == hanging and slow:
            print("hanging", flush=True)
            released.wait()
        return super().__call__(operation, path, *arguments)

    def init(self, path):
        print("mounted", flush=True)

    def mknod(self, path, mode, dev):
        KINDS[path] = stat.S_IFMT(mode)

    def create(self, path, mode, fi=None):
        KINDS[path] = stat.S_IFREG
        return 0

    def mkdir(self, path, mode):
        KINDS[path] = stat.S_IFDIR

    def truncate(self, path, length, fh=None):
        pass

    def getattr(self, path, fh=None):
        if path not in KINDS:
            raise fusepy.FuseOSError(errno.ENOENT)
        return {"st_mode": KINDS[path] | 0o777, "st_nlink": 1}


threading.Thread(target=lambda: (sys.stdin.read(), released.set()), daemon=True).start()
fusepy.FUSE(Hanging(), mountpoint, foreground=True, attr_timeout=0)
