"""Imports sla once, then forks a process for each command: `python -m tests.support.forkserver SOCKET`.

A connection brings one line of JSON that describes the process, and gets back its id and then its exit code.
"""

import gc
import importlib
import json
import os
import pkgutil
import socketserver
import sys
import time
import traceback

import sla.adapters

from sla.cli import main
from tests.support import faulty

# sla imports these only where it needs them, so importing its modules does not load them.
LAZY_LIBRARIES = ("jinja2", "tomlkit", "tomllib", "yaml")


def preload():
    for name in LAZY_LIBRARIES:
        importlib.import_module(name)
    for path, prefix in ((sla.__path__[:1], "sla."), (sla.adapters.__path__, "sla.adapters.")):
        for module in pkgutil.walk_packages(path, prefix):
            if module.name != "sla.__main__":
                importlib.import_module(module.name)
    # Otherwise the first collection in each fork would copy every page that holds an object.
    gc.freeze()


def set_up_process(request):
    """Give this process what a new one would have been started with."""
    os.setsid()
    for descriptor, path in enumerate(request["streams"]):
        opened = os.open(path, os.O_WRONLY | os.O_APPEND if descriptor else os.O_RDONLY)
        os.dup2(opened, descriptor)
        os.close(opened)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    sys.argv[:] = request["argv"]
    if request["fault"]:
        faulty.break_at(*request["fault"])


def run_command(request):
    code = 1
    try:
        set_up_process(request)
        main()
    except SystemExit as end:
        code = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        """The command runs in a second fork, since only a parent can tell that a process was killed."""
        request = json.loads(self.rfile.readline())
        self.server.socket.close()
        pid = os.fork()
        if pid == 0:
            os.close(self.connection.detach())
            run_command(request)
        self.wfile.write(b"%d\n" % pid)
        _, status = os.waitpid(pid, 0)
        self.wfile.write(b"%d\n" % os.waitstatus_to_exitcode(status))


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    request_queue_size = 128

    def service_actions(self):
        super().service_actions()
        # A test run that was killed cannot stop its server.
        if os.getppid() != self.parent:
            sys.exit()


if __name__ == "__main__":
    preload()
    server = Server(sys.argv[1], Handler)
    server.parent = os.getppid()
    print("ready", flush=True)
    server.serve_forever()
