"""An enrolled project in a throwaway home, for measuring the installed `sla` that is beside this Python."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
# For `tests.support`. Appended, so that it is still the installed sla that is measured.
sys.path.append(str(ROOT))


def rows(name: str) -> list[dict]:
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


class Scratch:
    def __init__(self, *agents: str) -> None:
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.home, self.project = Path(self._folder.name, "home"), Path(self._folder.name, "project")
        self.home.mkdir()
        self.project.mkdir()
        self.env = {"HOME": str(self.home), "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.run("git", "init", "--quiet")
        # This PATH holds the real crontab, which belongs to the real user whatever HOME says.
        self.run("sla", "init", "--yes", "--no-schedule", "--no-review", *(f"--agent={agent}" for agent in agents))

    @property
    def facts(self) -> Path:
        return next(self.home.glob(".sla/profiles/default/projects/*/memory"))

    def run(self, *argv: object, input: str = "", check: bool = True) -> subprocess.CompletedProcess:
        words = [str(word) for word in argv]
        options = {"cwd": self.project, "env": self.env, "capture_output": True, "encoding": "utf-8"}
        return subprocess.run(words, input=input, check=check, **options)

    def json(self, *arguments: object) -> list | dict:
        return json.loads(self.run("sla", *arguments, "--json").stdout)

    def hook(self, agent: str, event: str, **payload: object) -> str:
        text = json.dumps({"cwd": str(self.project), **payload})
        return self.run(self.home / ".sla" / "hook", agent, event, input=text).stdout
