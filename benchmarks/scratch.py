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
    def __init__(self, *agents: str, folder: Path | None = None) -> None:
        """A `folder` is kept afterwards, and is used as it is if an earlier run set it up."""
        if folder is None:
            self._temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            folder = Path(self._temporary.name)
        self.home, self.project = folder / "home", folder / "project"
        self.env = {"HOME": str(self.home), "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.is_new = not self.home.exists()
        if self.is_new:
            self.home.mkdir(parents=True)
            self.project.mkdir()
            self.run("git", "init", "--quiet")
            self.init(*agents)

    def init(self, *agents: str) -> None:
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
