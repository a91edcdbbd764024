"""The types and helpers with which an adapter makes one model call through its agent. `sla.llm` runs the call."""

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

# This replaces an agent's own system prompt, which is long and is about coding.
SYSTEM_PROMPT = "You have no tools. Do what the message asks, and reply with JSON alone."


class UnsafeProgramError(SlaError):
    """The program that was found cannot safely be given a prompt."""


@dataclass(frozen=True)
class Output:
    """What a program printed. `code` is None when sla ended it, and negative when a signal did."""

    stdout: str
    stderr: str
    code: int | None

    @property
    def complaint(self) -> str:
        """The program's error message, or else how it ended."""
        if self.stderr.strip():
            return self.stderr.strip()
        if self.code is not None and self.code < 0:
            return f"killed by signal {-self.code}, with no reason given"
        return f"exit code {self.code}, with no reason given"

    def records(self) -> list[dict[str, Any]]:
        """Return the JSON objects that were printed one to a line, or as an array on one line."""
        found: list[Any] = []
        for line in self.stdout.split("\n"):
            if line.startswith("{"):
                found.append(parse_json(line))
            elif line.startswith("["):
                found += parse_json(line) or []
        return [record for record in found if isinstance(record, dict)]

    def last_record(self, kind: str) -> dict[str, Any] | None:
        """Return the last JSON object that has this `type`."""
        return next((record for record in reversed(self.records()) if record.get("type") == kind), None)


@dataclass(frozen=True)
class Answer:
    """The model's reply, or the agent's `error` with its HTTP status. Token counts are 0 if the agent gives none."""

    text: str = ""
    error: str = ""
    status: int = 0
    tokens_in: int = 0
    tokens_out: int = 0


@dataclass(frozen=True)
class CallContext:
    """The project and the environment variables of a model call, which decide the login that it uses.

    `used_here` says that the user has run this agent in the project.
    """

    workspace: Workspace
    project: Path
    environment: Mapping[str, str]
    used_here: bool

    @property
    def home(self) -> Path:
        return Path(self.environment.get("USERPROFILE" if os.name == "nt" else "HOME") or paths.user_home())

    def env_path(self, variable: str, default: str) -> Path:
        """Return the path in this variable, or else the default below the home folder."""
        return self.home / os.path.expanduser(self.environment.get(variable) or default)


class RunProgram(Protocol):
    def __call__(
        self,
        *arguments: str,
        stdin: str = "",
        variables: Mapping[str, str] | None = None,
        give_up: Callable[[Output], bool] | None = None,
    ) -> Output:
        """Run the agent's program in the job's folder. It is stopped once `give_up` is true of its output so far."""


@dataclass(frozen=True)
class Job:
    """One model call. It runs in the empty `folder`, and `scratch` holds its files. Both are private and temporary."""

    prompt: str
    context: CallContext
    folder: Path
    scratch: Path
    program: str
    run: RunProgram
    # A cache for answers from the program, such as its list of models.
    notes: dict[str, Any] = field(default_factory=dict)
    # The cheap models that were tried for this prompt and are not available to the login.
    refused: list[str] = field(default_factory=list)

    def file(self, name: str, text: str) -> str:
        """Write a file in `scratch`, and return its path."""
        (self.scratch / name).write_bytes(text.encode("utf-8", "replace"))
        return str(self.scratch / name)

    def copy_to_scratch(self, folder: str, *originals: Path) -> None:
        """Copy those of the files that exist into a folder of `scratch`, which the program can use as its home."""
        for original in filter(Path.is_file, originals):
            files.replace(str(self.scratch / folder / original.name), original.read_bytes())


def _no_leftovers(context: CallContext, folder: Path) -> list[str]:
    return []


@dataclass(frozen=True)
class Headless:
    """How to run an agent for one prompt, with no tools and no user."""

    programs: tuple[str, ...]
    # Makes the call with the named model, or with the agent's usual one if the name is empty.
    ask: Callable[[Job, str], Answer]
    # Returns a cheap model, or "" if the agent has none. The name should be an alias that the agent keeps current, or
    # come from the agent's own list. It is called again after a refusal, and may then name another.
    cheap_model: Callable[[Job], str]
    # Describes that model to the user, without running the agent.
    cheap_phrase: str
    # Describes the login that a call would use.
    login: Callable[[CallContext], str]
    how_to_log_in: str
    # The variables that the agent sets for its hooks and commands, beyond those that `hooks.py` lists.
    child_variables: tuple[str, ...] = ()
    # Returns globs for the files that a run in this folder leaves elsewhere, so that sla can remove them.
    leftovers: Callable[[CallContext, Path], list[str]] = _no_leftovers
    # A login whose description starts with one of these is a subscription, on which a call costs nothing extra.
    subscriptions: tuple[str, ...] = ()


def model_option(model: str) -> list[str]:
    """Return the arguments that choose the model. There are none for the agent's usual one."""
    return ["--model", model] if model else []


def describe_api_key(environment: Mapping[str, str], *names: str) -> str:
    """Return "the API key in NAME" for the first of these variables that is set, or "" if none is."""
    for name in names:
        if environment.get(name):
            return f"the API key in {name}"
    return ""


def read_config(path: Path, format: Format) -> dict[str, Any]:
    """Parse an agent's config file. One that is missing or invalid counts as empty, and the agent reports it."""
    try:
        return formats.parse(files.read_text(str(path)), format) if path.is_file() else {}
    except (ParseError, OSError):
        return {}


def parse_json(text: str) -> Any:
    """Parse JSON, or return None if it is invalid."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def dig(value: Any, *keys: str) -> Any:
    """Follow the keys through nested objects. Return None if a level is missing, since agents' formats change."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def sum_counts(holder: Any, *keys: str) -> int:
    """Add up the counts under these keys, ignoring anything that is not a positive integer."""
    values = [dig(holder, key) for key in keys]
    return sum(value for value in values if type(value) is int and value > 0)
