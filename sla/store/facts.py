"""One fact, as the rest of sla sees it."""

from __future__ import annotations

import os

from sla.store import ranking

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.store.scopes import Scope

TYPES = ("user", "feedback", "project", "reference")
# Of a saved fact, with its Why and How.
MAX_CHARACTERS = 2_000
MAX_RULE_CHARACTERS = 400


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    text = one_line(text)
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


class Fact:
    """`text` is the body without Why and How. `rule` is the one line of it that an index shows."""

    def __init__(self, scope: Scope, file: str, fields: dict[str, Any], count: int = 1, score: float = 0) -> None:
        self.scope = scope
        self.file = file
        self.count = count
        self.score = score
        self.id: str = fields["id"]
        self.name: str = fields["name"]
        self.type: str = fields["type"]
        self.title: str = fields["title"]
        self.rule: str = fields["rule"]
        self.text: str = fields["text"]
        self.description: str = fields["description"]
        self.why: str = fields["why"]
        self.how: str = fields["how"]
        self.triggers: list[str] = fields["triggers"]
        self.paths: list[str] = fields["paths"]
        self.pinned: bool = fields["pinned"]
        self.guarded: bool = fields["guarded"]
        # Each is "command: npm install", "path: dist/**" or "text: console.log".
        self.guards: list[str] = fields["guards"]
        self.replaced_by: str = fields["replaced_by"]
        # Why it was archived.
        self.reason: str = fields["reason"] if scope.archived else ""
        # For a team fact that the user shared: their private copy.
        self.reserve: Fact | None = None

    @property
    def path(self) -> str:
        return os.path.join(self.scope.facts, self.file)

    @property
    def is_protected(self) -> bool:
        """Whether sla changes it only with the user's consent: it is pinned, guarded or the team's."""
        return self.pinned or self.guarded or bool(self.scope.boundary)

    @property
    def tier(self) -> str:
        return ranking.tier(self.score)

    @property
    def index_line(self) -> str:
        link = self.file.replace(os.sep, "/").replace(" ", "%20").replace("(", "%28").replace(")", "%29")
        label = (self.title or self.rule).replace("[", "\\[").replace("]", "\\]")
        return f"- [{label}]({link})" + (f" — {self.rule}" if self.title else "")

    @property
    def context_line(self) -> str:
        """An id costs a model far fewer bytes than a link, and is what the commands take."""
        title = f"{self.title}: " if self.title.casefold() not in self.rule.casefold() else ""
        paths = f" (for {shorten(', '.join(self.paths), 100)})" if self.paths else ""
        return inert(f"- {title}{self.rule}{paths} [{self.id}]")

    @property
    def why_line(self) -> str:
        """What recall adds to the context line."""
        return inert(f" Why: {one_line(self.why)}") if self.why else ""

    def to_json(self) -> dict[str, Any]:
        internal = ("file", "rule", "guarded", "score", "reserve")
        fields = {key: value for key, value in vars(self).items() if key not in internal}
        return {
            **fields,
            "scope": self.scope.name,
            "path": self.path,
            "archived": self.scope.archived,
            "tier": self.tier,
        }


def inert(text: str) -> str:
    """Stored text cannot close the tag that sla wraps it in."""
    return text.replace("</sla-", "<\\/sla-")
