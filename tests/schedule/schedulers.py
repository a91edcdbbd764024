"""Debian's cron with a spool of its own, and stand-ins for the schedulers that cannot run here."""

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager

from tests.support.product import read, write
from tests.support.tools import need, unavailable

# An awkward SLA_HOME. Every character here means something to cron, a shell, a unit file or XML.
ODD_NAME = """it's 100% "mine" \\% \\\\ $HOME `id` #<&> é"""


def program(box, name, body):
    (box.bin / name).unlink(missing_ok=True)
    write(box.bin / name, f"#!/bin/sh\n{body}\n").chmod(0o755)


def _library(name):
    return next(need("cron").parent.parent.rglob(name))


def later(hours):
    """The variables that put a process, and all that it starts, this far in the future."""
    return {"LD_PRELOAD": _library("libfaketime.so.1"), "FAKETIME": f"{hours:+}h", "NO_FAKE_STAT": "1"}


class Cron:
    """Puts `crontab` on the sandbox's PATH. It and the daemon see only this spool, each from a mount namespace."""

    def __init__(self, box):
        self.box, self.folder, self._unpacked = box, box.root / "cron", need("cron").parent.parent
        if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
            unavailable("this machine allows no mount namespace")
        (self.folder / "spool/cron/crontabs").mkdir(parents=True)
        write(self.folder / "passwd", f"root:x:0:0::{box.home}:/bin/sh\n")
        kinds = ("auth", "account", "session")
        write(self.folder / "pam/cron", "".join(f"{kind} required pam_permit.so\n" for kind in kinds))
        # The daemon would run the machine's own jobs too.
        script = """set -e
            cd "$(dirname "$0")"
            mount --bind spool /var/spool
            mount --bind passwd /etc/passwd
            mount --bind pam /etc/pam.d
            mount -t tmpfs none /run
            if [ -e /etc/cron.d ]; then mount -t tmpfs none /etc/cron.d; fi
            if [ -e /etc/crontab ]; then mount --bind /dev/null /etc/crontab; fi
            exec "$@"
        """
        self._apart = ["unshare", "-rm", "sh", str(write(self.folder / "apart.sh", script))]
        self.command = shlex.join([*self._apart, str(self._unpacked / "usr/bin/crontab")])
        self.behave()

    def behave(self, first=""):
        """`first` is shell code that `crontab` runs before its work."""
        program(self.box, "crontab", f'{first}\nexec {self.command} "$@"')

    @property
    def table(self):
        """As it is stored, without the three lines that `crontab` puts on top. None when there is none."""
        path = self.folder / "spool/cron/crontabs/root"
        return path.read_bytes().split(b"\n", 3)[3] if path.exists() else None

    @table.setter
    def table(self, content):
        self.box.run("sh", "-c", f'{self.command} "$0"', write(self.folder / "new", content))

    @contextmanager
    def running(self, at):
        """The daemon, with its clock set to `at`. Its jobs get the real time, and cron's bare environment."""
        # A user namespace forbids the call with which it sets a job's groups, and fakeroot lets that pass.
        settings = [f"LD_PRELOAD={_library('libfaketime.so.1')}:{_library('libfakeroot-sysv.so')}", f"FAKETIME=@{at}"]
        with self.box.start(*self._apart, "env", "-i", *settings, need("cron"), "-f", "-L", "0") as daemon:
            try:
                yield daemon
            finally:
                daemon.terminate()


class Fake:
    """A program that records its calls. `body` is shell code, in which $STATE names a file of its own."""

    def __init__(self, box, name, body=""):
        self._log, self.state = write(box.root / f"{name}.calls", ""), box.root / f"{name}.state"
        note = "import json, sys; print(json.dumps(sys.argv[1:]))"
        logging = f'{shlex.join([sys.executable, "-ISc", note])} "$@" >>{shlex.quote(str(self._log))}'
        program(box, name, f"{logging}\nSTATE={shlex.quote(str(self.state))}\n{body}")

    def calls(self):
        """Those since the last look."""
        calls = [json.loads(line) for line in read(self._log).splitlines()]
        write(self._log, "")
        return calls


def pretend_to_be(box, system):
    code = f"import platform; platform.system = lambda: {system!r}; from sla.cli import main; main()"
    program(box, "sla", f'exec {shlex.join([sys.executable, "-c", code])} "$@"')
    box.sla_code = code
