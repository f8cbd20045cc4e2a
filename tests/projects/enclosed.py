"""Runs one project once. This is the first process of new PID, mount and network namespaces, so
what the tests leave running or on disk ends with it.

Usage: enclosed.py TREE READER LOG LANDSTRIP COMMAND...
"""

import json
import os
import pwd
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from results import passed_tests

UID, HOME, PATIENCE = 61000, Path("/home/user"), 300
PROJECT = HOME / "project"
ENV = {"PATH": "/mnt/bin:/usr/bin:/bin:/usr/sbin:/sbin", "HOME": str(HOME), "USER": "user",
       "LOGNAME": "user", "SHELL": "/bin/bash", "LANG": "C.UTF-8", "TERM": "dumb"}
AS_USER = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups",
           "env", "--default-signal"]
# The tree and the program are copied first, since they may lie in a folder that is then covered.
FURNISH = f"""
mount -t tmpfs -o mode=755 scratch /mnt
mkdir -p /mnt/bin /mnt{HOME}
cp -a "$1" /mnt{PROJECT}
cp "$2" /mnt/bin/landstrip
touch /mnt/stdout /mnt/stderr
chown -R {UID}:{UID} /mnt{HOME} /mnt/std*
{{ cat /etc/passwd; echo user:x:{UID}:{UID}::{HOME}:/bin/bash; }} >/mnt/passwd
{{ cat /etc/group; echo user:x:{UID}:; }} >/mnt/group
for name in /home /etc/passwd /etc/group; do mount --bind "/mnt/${{name##*/}}" $name; done
for name in /tmp /var/tmp /dev/shm; do mount -t tmpfs scratch $name; done
mount -t devpts -o newinstance,ptmxmode=666,gid=5,mode=620 scratch /dev/pts
ip link set lo up
"""


def main(tree: str, reader: str, log: str, landstrip: str, *command: str) -> None:
    assert os.getpid() == 1 and UID not in (user.pw_uid for user in pwd.getpwall())
    with open(log, "w") as kept:
        subprocess.run(["sh", "-ec", FURNISH, "-", tree, landstrip], check=True)
        os.chdir(PROJECT)
        subprocess.run([*AS_USER, "git", "update-index", "-q", "--refresh"], env=ENV, check=True)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(PATIENCE)
        with open("/mnt/stdout", "a") as out, open("/mnt/stderr", "a") as err:
            start = time.perf_counter()
            child = subprocess.Popen([*AS_USER, *command], env=ENV, stdin=subprocess.DEVNULL,
                                     stdout=out, stderr=err, start_new_session=True)
            try:
                while os.wait()[0] != child.pid:  # Orphans come here too.
                    pass
            except KeyboardInterrupt:
                print(f"{tree}: stopped before its end", file=sys.stderr)
            seconds = time.perf_counter() - start
        output, errors = (Path("/mnt", name).read_text(errors="replace")
                          for name in ("stdout", "stderr"))
        kept.write(f"{output}\n--- stderr\n{errors}")
    json.dump({"seconds": seconds, "passed": passed_tests(reader, output, PROJECT),
               "lines": re.findall(r"landstrip: .*", output + errors)}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
