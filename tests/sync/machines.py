"""Several homes around one real git remote. sla runs in this process, since these tests run it hundreds of times."""

import json
import os
import subprocess
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner

from sla.cli import sla
from sla.core.errors import SlaError
from sla.sync.mirror import BRANCH
from tests.support.product import read, write

PASSPHRASE = "walnut ferry oboe granite"
ORIGIN = "https://code.example.com/acme/storefront.git"
# Never the keychain of whoever runs the tests.
NO_KEYCHAIN = {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}


class Fleet:
    def __init__(self, box):
        self.box, self.remote = box, box.root / "vault.git"
        self._variables = mock.patch.dict(os.environ, {**box.env, **NO_KEYCHAIN}, clear=True)

    def __enter__(self):
        self._variables.start()
        self.box.git("init", "--quiet", "--bare", self.remote)
        return self

    def __exit__(self, *error):
        self._variables.stop()

    def machine(self, name, *, origin=ORIGIN, set_up=True):
        made = Machine(self, name)
        made.project = made.enrol(f"shop-on-{name}", origin)
        if set_up:
            made.set_up()
        return made

    def git(self, *arguments, given=b""):
        command = ["git", f"--git-dir={self.remote}", *arguments]
        return subprocess.run(command, input=given, capture_output=True, check=True).stdout

    @property
    def head(self):
        return self.git("rev-parse", BRANCH).decode().strip()

    def blobs(self):
        paths = self.git("ls-tree", "-r", "--name-only", BRANCH).decode().split()
        return {path: self.git("cat-file", "blob", f"{BRANCH}:{path}") for path in paths}

    def replace_files(self, blobs):
        """As someone with a clone and no key could."""
        stream = f"commit {BRANCH}\ncommitter x <x@example.com> 1 +0000\ndata 0\nfrom {self.head}\ndeleteall\n".encode()
        for path, data in blobs.items():
            stream += b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data)
        self.git("fast-import", "--quiet", given=stream)


class Machine:
    def __init__(self, fleet, name):
        self.fleet, self.home = fleet, fleet.box.root / f"home of {name}"
        self.home.mkdir()
        self.profile = self.home / ".sla/profiles/default"
        self.project = self.home

    def enrol(self, name, origin):
        folder = self.fleet.box.repo(name)
        if origin:
            self.fleet.box.git("remote", "add", "origin", origin, cwd=folder)
        self.sla("init", "--yes", "--no-schedule", "--no-review", "--agent=claude-code", cwd=folder)
        return folder

    def sla(self, *arguments, cwd=None, input=None, **env):
        os.chdir(cwd or self.project)
        variables = {"HOME": str(self.home), **env}
        done = CliRunner().invoke(sla, [*map(str, arguments)], input=input, env=variables, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    def json(self, *arguments, **options):
        return json.loads(self.sla(*arguments, "--json", **options))

    def fails(self, *arguments, **options):
        with pytest.raises(SlaError) as caught:
            self.sla(*arguments, **options)
        return str(caught.value)

    def process(self, *argv, **options):
        """For where a process of its own is the point."""
        env = {"HOME": self.home, **NO_KEYCHAIN, **options.pop("env", {})}
        return self.fleet.box.run(*argv, cwd=self.project, env=env, **options)

    def set_up(self, *arguments, remote=None):
        return self.json("sync", "setup", remote or self.fleet.remote, *arguments, SLA_PASSPHRASE=PASSPHRASE)

    def sync(self, *arguments, **options):
        return self.json("sync", *arguments, **options)

    def remember(self, text, *arguments, **options):
        return self.json("remember", text, *arguments, **options)["id"]

    def facts(self, *arguments, **options):
        return {fact["id"]: fact for fact in self.json("list", *arguments, **options)}

    def texts(self, *arguments, **options):
        return sorted(fact["text"] for fact in self.json("list", *arguments, **options))

    def edit(self, id, old, new):
        path = Path(self.facts()[id]["path"])
        assert old in read(path)
        write(path, read(path).replace(old, new))

    @property
    def scope(self):
        return Path(self.json("status")["scopes"][0]["path"])

    def store(self):
        """Every file of the project's scope that is synced."""
        scope = self.scope
        found = (path for path in scope.rglob("*") if path.is_file() and path.name != "MEMORY.md")
        return {str(path.relative_to(scope)): path.read_bytes() for path in found if path.parent.name != "synced"}


def converge(*machines):
    for machine in (*machines, *machines[:-1]):
        machine.sync()
