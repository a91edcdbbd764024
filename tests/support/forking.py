"""For a test that runs sla a hundred times: each run is a process of its own, but the imports are paid for once."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

FAULTY = Path(__file__).with_name("faulty.py")


class Forks:
    """Stands in for a sandbox's `sla` and `json`. `broken` is a way to break a run, and the change to break it at."""

    def __init__(self, server, folder):
        self._server, self._folder = server, folder

    def sla(self, *args, cwd=None, check=True, broken=("kill", 0)):
        __tracebackhide__ = True
        print(json.dumps([*map(str, [cwd or self._folder, *broken, *args])]), file=self._server.stdin, flush=True)
        reply = self._server.stdout.readline()
        assert reply, self._server.stderr.read()
        done = subprocess.CompletedProcess(args, *json.loads(reply))
        assert not (check and done.returncode), done
        return done

    def json(self, *args, **options):
        return json.loads(self.sla(*args, "--json", **options).stdout)


@contextmanager
def forking(box):
    with box.start(sys.executable, FAULTY) as server:
        yield Forks(server, box.project)
