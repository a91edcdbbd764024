"""The types that make up a run's snapshot: everything that it will send to its workers, frozen when it starts."""

from dataclasses import dataclass, field

from sla.core import typed_json
from sla.runtime import ids


@dataclass
class Passage:
    """One message. `speaker` is user, script, agent, tool or failed. `mark` is stored once it has been read."""

    speaker: str
    time: float
    text: str
    mark: str


@dataclass
class Window:
    """The unread part of a conversation that fits this run. `original` is the conversation it was forked from."""

    project: str
    agent: str
    conversation: str
    original: str
    passages: list[Passage]
    is_continued: bool = False
    has_more: bool = False

    @property
    def key(self) -> str:
        return conversation_key(self.agent, self.conversation)

    @property
    def size(self) -> int:
        return sum(len(passage.text) for passage in self.passages)


@dataclass
class Part:
    """A file of the setup, or a piece of a long one. One that is not `is_new` is shown only as context."""

    project: str
    path: str
    name: str
    number: int
    head: str
    text: str
    mark: str
    is_read_only: bool
    is_new: bool = True

    @property
    def key(self) -> str:
        return ids.digest(f"{self.path}\n{self.number}", 12)

    @property
    def size(self) -> int:
        return len(self.head) + len(self.text)


@dataclass
class WorkerCall:
    """One worker's prompt, and what it shows. `projects` are those it quotes. `group` is an index into the groups."""

    id: str
    group: int = field(metadata=typed_json.stored_as("circle"))
    projects: list[str]
    prompt: str
    windows: list[Window] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    trials: list[str] = field(default_factory=list)

    @property
    def project(self) -> str:
        """The project whose conversations the call reads, or an empty string for an audit."""
        return self.windows[0].project if self.windows else ""

    @property
    def agent(self) -> str:
        """The agent of the call's first conversation, or an empty string for an audit."""
        return self.windows[0].agent if self.windows else ""


@dataclass
class RunSnapshot:
    """The user's priorities, each project's folder, the groups of project ids, and the workers' calls.

    `floors` has, for each project, the time before which its conversations are not read.
    """

    priorities: str
    roots: dict[str, str]
    groups: list[list[str]] = field(metadata=typed_json.stored_as("circles"))
    floors: dict[str, float]
    calls: list[WorkerCall]


def conversation_key(agent: str, conversation: str) -> str:
    return ids.digest(f"{agent}\n{conversation}", 12)
