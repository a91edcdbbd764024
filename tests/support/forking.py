"""Runs `sla` in a fork of a process that has imported it already, which is much faster than starting Python."""

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.support.tools import REPO

PROGRAM = Path(sys.executable).with_name("sla")
LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
# Python or the dynamic linker reads these as a process starts, so a fork would ignore them.
STARTUP_VARIABLES = ("PYTHON", "LC_", "LD_", "LOCPATH")


def can_fork(env):
    return env.get("LANG") == LOCALE and not any(name.startswith(STARTUP_VARIABLES) for name in env)


class ForkServer:
    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="sla-forks.")
        self.home = self._folder.name
        self.address = os.path.join(self.home, "socket")
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tests.support.forkserver", self.address],
            cwd=REPO,
            env={"HOME": self.home, "LANG": LOCALE},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self.process.stdout.readline() == b"ready\n", "sla cannot be imported"

    def run(self, argv, *, cwd, env, input, timeout, fault):
        """Like `subprocess.run`. `fault` is the arguments of `faulty.break_at`, or None."""
        with tempfile.TemporaryDirectory(dir=self.home) as folder:
            streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
            for stream, text in zip(streams, [input or "", "", ""], strict=True):
                stream.write_text(text, encoding="utf-8", errors="surrogateescape")
            request = {"argv": argv, "cwd": str(cwd), "env": env, "umask": _umask(), "fault": fault}
            code = self._wait_for({**request, "streams": [str(stream) for stream in streams]}, timeout)
            stdout, stderr = (stream.read_text(encoding="utf-8", errors="surrogateescape") for stream in streams[1:])
        if code is None:
            raise subprocess.TimeoutExpired(argv, timeout, stdout, stderr)
        return subprocess.CompletedProcess(argv, code, stdout, stderr)

    def _wait_for(self, request, timeout):
        """The exit code, or None if the command took too long."""
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
            connection.connect(self.address)
            connection.sendall(json.dumps(request).encode() + b"\n")
            pid = int(replies.readline())
            connection.settimeout(timeout)
            try:
                return int(replies.readline())
            except TimeoutError:
                kill_group(pid)
                return None
            except BaseException:
                kill_group(pid)  # Ctrl-C does not reach another session.
                raise

    def close(self):
        self.process.terminate()
        self.process.communicate()
        self._folder.cleanup()


@cache
def server():
    """The one server of this test process."""
    started = ForkServer()
    atexit.register(started.close)
    return started


def kill_group(pid):
    try:
        os.killpg(pid, signal.SIGKILL)
    except ProcessLookupError:
        pass


def _umask():
    mask = os.umask(0o022)
    os.umask(mask)
    return mask
