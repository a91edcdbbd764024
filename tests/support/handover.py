"""Hands a process that sla has detached, such as a drain, over to the fork server before it imports sla.

Python imports this as it starts in a sandbox, through the `.pth` file that `forking.py` writes. So it imports nothing
slow. The process stays, with the locks that it inherited, until its fork has ended.
"""

import _socket
import marshal
import os
import sys

# It holds the server's address. Without it, every detached process is a real one.
VARIABLE = "TEST_FORK_SERVER"
LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
# Python or the dynamic linker reads these as a process starts, so a fork would ignore them.
STARTUP_VARIABLES = ("PYTHON", "LC_", "LD_", "LOCPATH")


def can_fork(env):
    names = set(env) - {"PYTHON_KEYRING_BACKEND"}
    return env.get("LANG") == LOCALE and not any(name.startswith(STARTUP_VARIABLES) for name in names)


def request(argv, *, cwd, env, streams, code=None, fault=None):
    """The bytes that ask the server for a process. `streams` are the paths of its stdin, stdout and stderr."""
    umask = os.umask(0o022)
    os.umask(umask)
    process = {"argv": argv, "cwd": cwd, "env": env, "streams": streams, "umask": umask}
    return marshal.dumps({**process, "code": code, "fault": fault})


def mounts():
    """A name for this process's view of the file system. A fork has the server's view."""
    try:
        return os.readlink("/proc/self/ns/mnt")
    except OSError:
        return "unknown"


def _is_detached_sla():
    arguments = sys.argv[1:]
    if sys.orig_argv[-len(arguments) - 2 :] != ["-m", "sla", *arguments] or not sys.flags.ignore_environment:
        return False
    null = os.stat(os.devnull)
    return os.path.samestat(os.fstat(1), null) and os.path.samestat(os.fstat(2), null)


def hand_over():
    """Returns only if this process has to do its work itself."""
    if not (_is_detached_sla() and can_fork(os.environ)):
        return
    address = os.environ[VARIABLE]
    if os.path.basename(address) != mounts():
        return
    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect(address)
    argv = ["sla", *sys.argv[1:]]
    connection.sendall(request(argv, cwd=os.getcwd(), env=dict(os.environ), streams=[os.devnull] * 3))
    with open(connection.fileno(), "rb") as replies:
        _pid, status = map(int, replies)
        os._exit(status)
