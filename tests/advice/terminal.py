import os
import pty


def on_terminal(box, *arguments):
    """What landstrip prints when its standard output is a terminal."""
    master, slave = pty.openpty()
    with open(master, "rb", buffering=0) as screen:
        box.cli(*arguments, stdout=slave)
        os.write(slave, b"\0")
        os.close(slave)
        shown = b""
        while not shown.endswith(b"\0"):
            shown += screen.read(4096)
    return shown[:-1].decode().replace("\r\n", "\n")
