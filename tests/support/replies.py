"""What a test can have the model answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Say:
    """Answer in words. `tokens` is how full the reply claims the context to be."""

    text: str
    tokens: int = 10


@dataclass(frozen=True)
class Run:
    """Ask for a shell command, in whatever way the agent offers."""

    command: str
    tokens: int = 10


@dataclass(frozen=True)
class Tool:
    """Call one of the agent's tools by its own name. Some of Codex's take plain text."""

    name: str
    arguments: dict | str
    tokens: int = 10


@dataclass(frozen=True)
class Fail:
    """Answer with an HTTP error."""

    status: int
    message: str = "The request was rejected."


@dataclass(frozen=True)
class Hang:
    """Never answer."""
