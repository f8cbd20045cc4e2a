"""Runs a command under landstrip and asks before each denied call."""
import json
import socket
import subprocess
import sys

ours, theirs = socket.socketpair()
fd = theirs.fileno()
run = ["landstrip", "run", "--trap-fd", str(fd), "--", *sys.argv[1:]]
child = subprocess.Popen(run, stdin=subprocess.DEVNULL, pass_fds=[fd])
theirs.close()
for line in ours.makefile(encoding="utf-8"):
    trap = json.loads(line)
    if trap.get("state") != "query":
        continue
    what = trap.get("path") or trap["target"]
    reply = input(f"{trap['operation']} {what!r}? [y/N] ")
    answer = {"query_id": trap["query_id"], "action": "allow" if reply == "y" else "deny"}
    ours.sendall(json.dumps(answer).encode() + b"\n")
sys.exit(child.wait())
