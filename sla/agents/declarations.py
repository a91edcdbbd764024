"""What an adapter declares. It says what should be true and writes nothing: `sla.install` does the rest."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from sla.agents.splice import Block, Edit, JsonItem
from sla.agents.splice.formats import Format
from sla.core import git, programs
from sla.core.workspace import Workspace
from sla.runtime import agent_files, paths

# The only commands that a model may run unasked.
MODEL_COMMANDS = ("remember", "recall", "show", "context", "skill show")
# Seconds. The hook ends itself long before.
HOOK_TIMEOUT = 10

Capability = Literal["context", "recall", "saving", "review", "history", "skills", "guards"]


@dataclass(frozen=True)
class Insert:
    path: Path
    format: Format
    edit: Edit
    purpose: str
    mode: int = 0o666


@dataclass(frozen=True)
class View:
    """A file that sla keeps filled with the standing context. With a budget of 0 it exists and stays empty."""

    path: Path
    header: str = ""
    budget: int | None = None
    saving: Literal["command", "marker"] = "command"
    self_ignoring: bool = False


@dataclass(frozen=True)
class Feed:
    """A history file to follow, and the file that confirms which of its lines a person typed."""

    path: Path
    typed: Path


@dataclass(frozen=True)
class Notes:
    """A folder in which the agent's model keeps a memory of its own. What it adds there is imported."""

    path: Path


@dataclass(frozen=True)
class Reads:
    """An instruction file that the agent loads here, where only its config can tell."""

    path: Path


Want = Insert | View | Feed | Notes | Reads


@dataclass(frozen=True)
class SkillFolders:
    """Where the agent looks for skills, best first: below a checkout, and for the user, given its config folder.

    `merges` means that it lists a name once, however many of its folders have it.
    """

    project: tuple[str, ...]
    home: Callable[[Path], list[Path]]
    follows_links: bool = True
    merges: bool = False


@dataclass(frozen=True)
class Probe:
    """A hook call as the agent would make it. With `delivers`, the standing context must come of it.

    On POSIX the command goes to `shell -c`, with the payload on a pipe, or appended to it as a `here_document`.
    It runs with these `variables` added, in the project unless a `folder` is given.
    """

    event: str
    command: str
    payload: dict[str, Any] = field(default_factory=dict)
    delivers: bool = False
    shell: str = "sh"
    here_document: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None


@dataclass(frozen=True)
class Finding:
    """A "warn" costs something but learning works. After a "fail" it does not."""

    level: Literal["ok", "warn", "fail"]
    message: str
    fix: str = ""


@dataclass(frozen=True)
class Site:
    """Where an adapter is being wired.

    `original` gives a file's text without sla's recorded edits, and `settings` its parsed top level.
    `is_slas` says whether sla made a file, or would. `by_init` is true while `sla init` wires this very checkout.
    `taken_views` are the context files that the project's older checkouts use.
    """

    workspace: Workspace
    root: Path
    git_dir: str
    project_id: str
    is_global: bool
    by_init: bool
    original: Callable[[Path, Format], str | None]
    settings: Callable[[Path, Format], dict[str, Any]]
    is_slas: Callable[[Path], bool]
    taken_views: frozenset[str] = frozenset()

    @property
    def home(self) -> Path:
        return Path(paths.user_home())

    def tracks(self, path: Path) -> bool:
        return bool(self.git_dir) and git.is_tracked(str(path))

    def kept_out_of_git(self, path: Path) -> list[Insert]:
        if not self.git_dir:
            return []
        # Anchored, so that it hides nothing else of the same name.
        line = "/" + path.relative_to(self.root).as_posix()
        return [
            Insert(
                Path(self.git_dir, "info", "exclude"), "text", Block(line, label=line), f"keep {line[1:]} out of git"
            )
        ]


def _nothing(site: Site) -> list[Any]:
    return []


@dataclass(frozen=True)
class Adapter:
    title: str
    programs: tuple[str, ...]
    # The agent's user-level config folder, wherever its own variables have moved it.
    folder: Callable[[], Path]
    # Every config that the agent reads here. If one does not parse, nothing is written.
    configs: Callable[[Site], list[tuple[Path, Format]]]
    # Wired once per user.
    user: Callable[[Site], list[Insert]]
    probes: Callable[[Site], list[Probe]]
    # Wired in each checkout of an enrolled project when the agent first runs there.
    checkout: Callable[[Site], Sequence[Want]] = _nothing
    # Wired in a checkout only by `sla init`, because these are edits to the user's own files.
    checkout_by_init: Callable[[Site], list[Insert]] = _nothing
    next_steps: Callable[[Site], list[str]] = _nothing
    diagnose: Callable[[Site], Iterable[Finding]] = _nothing
    # Where its instruction files are in a project, as globs, and what of the user's own is worth importing.
    instruction_names: tuple[str, ...] = ()
    personal_files: Callable[[], list[Path]] = list
    # For an agent that cuts a project's instruction files short: what a team can do about it, as a phrase.
    how_to_read_more: str = ""
    runs_commands: bool = True
    skills: SkillFolders | None = None
    # The version of the real agent that the tests run. Empty if the adapter has never been run against it.
    tested_with: str = ""
    # A few words on each capability that works only in part. Which ones work at all is `sla.agents.capabilities`.
    limits: dict[Capability, str] = field(default_factory=dict)

    def is_detected(self) -> bool:
        return any(map(programs.find, self.programs)) or self.folder().is_dir()


def moved_by(variable: str, default: str) -> Path:
    return Path(agent_files.moved_by(variable, default))


def posix_hook_command(agent: str, event: str) -> str:
    """The same bytes on every machine and after every upgrade. It needs no PATH and is silent where sla is absent."""
    return f'"${{SLA_HOME:-$HOME/.sla}}/hook" {agent} {event} 2>/dev/null || true'


def hook_command(agent: str, event: str) -> str:
    if os.name != "nt":
        return posix_hook_command(agent, event)
    # With no inner quotes it means the same to PowerShell and to cmd, and `cd` takes a path with spaces unquoted.
    enter = r"(cd /d %SLA_HOME% || cd /d %USERPROFILE%\.sla) 2>nul"
    return rf'cmd /d /c "set SLA_CWD=%CD%& {enter} && .\hook.cmd {agent} {event} 2>nul & exit 0"'


def user_shell() -> str:
    return os.environ.get("SHELL") or "sh"


def grouped_hook(path: Path, event: str, command: str, timeout: int = HOOK_TIMEOUT) -> Insert:
    """An entry in the `hooks` format that several agents share."""
    group = {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}
    return Insert(path, "json", JsonItem(["hooks", event], group, signature=command), "hooks")


def asset(module_file: str, name: str) -> str:
    return Path(module_file).with_name(name).read_text(encoding="utf-8")
