"""Runs `sla` in a fork of a process that has imported it already, which is much faster than starting Python."""

import atexit
import os
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

from tests.support import handover
from tests.support.tools import REPO

PROGRAM = Path(sys.executable).with_name("sla")
SERVE = "import sys; sys.path.append(sys.argv[1]); from tests.support.forkserver import serve; serve(sys.argv[2])"
PTH_LINE = (
    f"import os; {handover.VARIABLE!r} in os.environ and "
    f"exec('from {handover.__name__} import hand_over; hand_over()')\n"
)


class ForkServer:
    def __init__(self, *python_options):
        self._folder = tempfile.TemporaryDirectory(prefix="sla-forks.")
        self.home = self._folder.name
        self.address = os.path.join(self.home, handover.mounts())
        self.process = subprocess.Popen(
            [sys.executable, *python_options, "-c", SERVE, REPO, self.address],
            cwd=REPO,
            env={"HOME": self.home, "LANG": handover.LOCALE},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self.process.stdout.readline() == b"ready\n", "sla cannot be imported"

    def run(self, argv, *, cwd, env, input, timeout, code=None, fault=None):
        """Like `subprocess.run`. It runs sla, or else the Python `code`. `fault` is for `faulty.break_at`."""
        with tempfile.TemporaryDirectory(dir=self.home) as folder:
            streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
            for stream, text in zip(streams, [input or "", "", ""], strict=True):
                stream.write_text(text, encoding="utf-8", errors="surrogateescape")
            paths = [str(stream) for stream in streams]
            request = handover.request(argv, cwd=str(cwd), env=env, streams=paths, code=code, fault=fault)
            status = self._wait_for(request, timeout)
            stdout, stderr = (stream.read_text(encoding="utf-8", errors="surrogateescape") for stream in streams[1:])
        if status is None:
            raise subprocess.TimeoutExpired(argv, timeout, stdout, stderr)
        return subprocess.CompletedProcess(argv, status, stdout, stderr)

    def _wait_for(self, request, timeout):
        """The exit code, or None if the command took too long."""
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
            connection.connect(self.address)
            connection.sendall(request)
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


servers = []


@cache
def server():
    """This test process's server for commands."""
    _install_handover()
    return _start("-P")


@cache
def hook_server():
    """Its Python starts as the launcher's does, so a hook that needs an installed library fails here too."""
    return _start("-I", "-S", "-X", "utf8")


def _start(*python_options):
    started = ForkServer(*python_options)
    atexit.register(started.close)
    servers.append(started)
    return started


def kill_group(pid):
    try:
        os.killpg(pid, signal.SIGKILL)
    except ProcessLookupError:
        pass


def _install_handover():
    """A detached process ignores PYTHONPATH, so only a file in the environment can reach it. It is idle elsewhere."""
    # Python reads these files by the alphabet, and an earlier one puts this checkout on the path.
    path = Path(sysconfig.get_path("purelib"), "zz_sla_tests.pth")
    if not path.exists() or path.read_text(encoding="utf-8") != PTH_LINE:
        path.write_text(PTH_LINE, encoding="utf-8")
