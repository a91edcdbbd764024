"""What an adapter declares so that sla can put one prompt to its agent. `sla.llm` does the running."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from sla.agents.splice import formats
from sla.agents.splice.formats import Format
from sla.core.errors import ParseError, SlaError
from sla.core.workspace import Workspace
from sla.runtime import files, paths

# Stands in for an agent's own system prompt, which is long and asks for coding.
SYSTEM_PROMPT = "You have no tools. Do what the message asks, and reply with JSON alone."


class UnfitError(SlaError):
    """The program that was found cannot be given any prompt."""


@dataclass(frozen=True)
class Output:
    """What a program printed. `code` is None when sla ended it, and negative when a signal did."""

    stdout: str
    stderr: str
    code: int | None

    @property
    def complaint(self) -> str:
        ending = f"killed by signal {-self.code}" if self.code and self.code < 0 else f"exit code {self.code}"
        return self.stderr.strip() or f"{ending}, with no reason given"

    def records(self) -> list[dict[str, Any]]:
        """The JSON objects printed one to a line, or in an array on one line."""
        found: list[Any] = []
        for line in self.stdout.split("\n"):
            if line.startswith(("{", "[")):
                value = loads(line)
                found += value if isinstance(value, list) else [value]
        return [record for record in found if isinstance(record, dict)]


@dataclass(frozen=True)
class Answer:
    """The model's words, or else the agent's `error` with its HTTP status. Tokens are 0 where none are reported."""

    text: str = ""
    error: str = ""
    status: int = 0
    tokens_in: int = 0
    tokens_out: int = 0


@dataclass(frozen=True)
class Surroundings:
    """What decides the login. `used_here` says that the user has run this very agent in the project."""

    workspace: Workspace
    project: Path
    environment: Mapping[str, str]
    used_here: bool

    @property
    def home(self) -> Path:
        return Path(self.environment.get("USERPROFILE" if os.name == "nt" else "HOME") or paths.user_home())

    def moved_by(self, variable: str, default: str) -> Path:
        return self.home / os.path.expanduser(self.environment.get(variable) or default)


class RunProgram(Protocol):
    def __call__(
        self,
        *arguments: str,
        stdin: str = "",
        variables: Mapping[str, str] | None = None,
        give_up: Callable[[Output], bool] | None = None,
    ) -> Output:
        """Run the agent's program in the job's folder. It is ended as soon as `give_up` holds for its output so far."""


@dataclass(frozen=True)
class Job:
    """`folder` is empty, and `scratch` is for files that the program is given. Both are private, and are removed."""

    prompt: str
    around: Surroundings
    folder: Path
    scratch: Path
    program: str
    run: RunProgram
    # For what is worth asking the program only once.
    notes: dict[str, Any] = field(default_factory=dict)
    # The cheap models that have been tried for this prompt, and that the login does not have.
    refused: list[str] = field(default_factory=list)

    def file(self, name: str, text: str) -> str:
        (self.scratch / name).write_bytes(text.encode("utf-8", "replace"))
        return str(self.scratch / name)

    def borrow(self, folder: str, *originals: Path) -> None:
        """Copy those that exist into this folder of the scratch, for a program that is given a home of its own."""
        for original in filter(Path.is_file, originals):
            files.replace(str(self.scratch / folder / original.name), original.read_bytes())


def _no_leftovers(around: Surroundings, folder: Path) -> list[str]:
    return []


@dataclass(frozen=True)
class Headless:
    programs: tuple[str, ...]
    # Takes a model's name, or "" for the agent's usual one.
    ask: Callable[[Job, str], Answer]
    # The name of the cheap model, or "" where the agent offers none; and a phrase for it, found without a run.
    # It is an alias that the agent keeps current, or comes from the agent's own list. After a refusal it is asked for
    # again, and may name another.
    cheap_model: Callable[[Job], str]
    cheap_phrase: str
    login: Callable[[Surroundings], str]
    how_to_log_in: str
    # What the agent sets for its hooks and commands, beyond its dialect's variables.
    marks: tuple[str, ...] = ()
    # Glob patterns for what a run in this folder leaves elsewhere.
    leftovers: Callable[[Surroundings, Path], list[str]] = _no_leftovers
    # How the phrases of `login` start that stand for a subscription, on which a call costs nothing extra.
    subscriptions: tuple[str, ...] = ()


def key_in(environment: Mapping[str, str], *names: str) -> str:
    """The phrase for the first of these variables that is set, if any."""
    return next((f"the API key in {name}" for name in names if environment.get(name)), "")


def settings(path: Path, format: Format) -> dict[str, Any]:
    """A config that does not parse is the agent's to complain about."""
    try:
        return formats.parse(files.read_text(str(path)), format) if path.is_file() else {}
    except (ParseError, OSError):
        return {}


def loads(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def dig(value: Any, *keys: str) -> Any:
    """An agent's formats drift, so a missing or odd level is None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def total(holder: Any, *keys: str) -> int:
    return sum(number for key in keys if type(number := dig(holder, key)) is int and number > 0)
