"""A private X server."""

import os
import subprocess

_SERVERS = []


def xvfb():
    """Start Xvfb and return its display's name. It ends by itself when its last client has gone."""
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", "1920x1080x24", "-nolisten", "tcp", "-terminate"]
    _SERVERS.append(subprocess.Popen(command, pass_fds=[write], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    os.close(write)
    with open(read) as numbers:
        return f":{int(numbers.readline())}"
