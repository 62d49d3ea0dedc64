"""Commands in namespaces of their own, where loopback is the only network and mounts are private."""

import subprocess
import sys

import pytest

PROGRAM = [sys.executable, "-m", "weather_i2i_ros.cli.main"]
_UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
# SIOCSIFFLAGS with IFF_UP, as `ip link set lo up` does.
_LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
os.execvp(sys.argv[1], sys.argv[1:])
"""


def isolated(words, **options):
    start = [*_UNSHARE, sys.executable, "-c", _LOOPBACK_UP]
    if subprocess.run([*start, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow unprivileged namespaces")
    return subprocess.run([*start, *map(str, words)], capture_output=True, text=True, timeout=240, **options)
