"""All that a run will send to its workers, frozen when it starts."""

from dataclasses import dataclass, field

from sla.runtime import ids


@dataclass
class Passage:
    """`speaker` is user, script, agent, tool or failed. `mark` notes it as read."""

    speaker: str
    time: float
    text: str
    mark: str


@dataclass
class Window:
    """The unread part of a conversation that fits this run. `original` is the conversation that it is a fork of."""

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
class Call:
    """One worker's prompt. `projects` are all that it quotes, and `circle` is a position in the snapshot's."""

    id: str
    circle: int
    projects: list[str]
    prompt: str
    windows: list[Window] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    trials: list[str] = field(default_factory=list)


@dataclass
class Snapshot:
    """`priorities` is the user's file as it was. `floors` are for the projects that this is the first run of."""

    priorities: str
    roots: dict[str, str]
    circles: list[list[str]]
    floors: dict[str, float]
    calls: list[Call]


def conversation_key(agent: str, conversation: str) -> str:
    return ids.digest(f"{agent}\n{conversation}", 12)
