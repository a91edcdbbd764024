"""Changes that wait for the user's decision. Each is a file that a person can read: its facts, then its diff."""

import os
import re
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.proposals.edits import FileEdit, diff, unpacked
from sla.runtime import files, ids, paths

VERSION = 1
STATUSES = ("proposed", "accepted", "deferred", "rejected", "applied", "evaluating", "closed")
OPEN = ("proposed", "deferred")
# The kind of those that `sla improve` files.
IMPROVEMENT = "improvement"

__all__ = ["Decision", "Evidence", "FileEdit", "Proposal"]


@dataclass(frozen=True)
class Evidence:
    """`id` names the occasion, such as a conversation or an inbox item."""

    id: str
    quote: str = ""
    agent: str = ""
    time: str = ""
    note: str = ""


@dataclass(frozen=True)
class Decision:
    status: str
    time: str
    reason: str = ""


@dataclass
class Proposal:
    """It holds one rule (`save`), a new skill (`name` and `files`), or edits, whose bytes are in a file beside it."""

    id: str
    kind: str
    status: str = "proposed"
    title: str = ""
    target: str = ""
    reason: str = ""  # Why the user is asked.
    benefit: str = ""
    verify: str = ""
    news: str = ""  # What is new since the idea was rejected.
    evidence: list[Evidence] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    until: str = ""  # When a deferred one comes back.
    created: str = ""
    project: str = ""
    scope: str = ""
    anywhere: bool = False
    key: str = ""
    save: dict[str, Any] = field(default_factory=dict)
    source: dict[str, str] = field(default_factory=dict)
    ask_target: bool = False  # The target is a suggestion, which the user must confirm.
    base: str = ""  # The hash of a rule's file when the rule was proposed, or after it was applied.
    name: str = ""
    events: list[dict[str, Any]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    diff: str = ""

    @property
    def path(self) -> str:
        return path_of(self.id)

    @property
    def edits_path(self) -> str:
        return self.path.removesuffix(".md") + ".edits"

    @property
    def text(self) -> str:
        return str(self.save.get("text", self.title))

    @property
    def is_waiting(self) -> bool:
        return self.status == "proposed" or (self.status == "deferred" and self.until <= ids.timestamp())

    def edits(self) -> list[FileEdit]:
        try:
            return [] if self.save or self.files else unpacked(files.read(self.edits_path) or b"")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise SlaError(f"{self.edits_path} is missing or damaged. Reject proposal {self.id}.") from error

    def render(self) -> str:
        stored = {"v": VERSION, **asdict(self)}
        del stored["files"], stored["diff"]
        stored["idea"] = stored.pop("key")  # What follows the word "key" may be taken for a secret.
        shown = [diff(f"{self.name}/{file}", None, text.encode()) for file, text in self.files.items()] or [self.diff]
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`+", "".join(shown) + "`")))
        part = "the lines that start with + are" if self.files else "`save` above is" if self.save else ""
        advice = f"If you edit this file, {part} what counts." if part else "Edits to this diff are not applied."
        blocks = "".join(f"{fence}diff\n{each}\n{fence}\n\n" for each in shown)
        return f"---\n{_dumped(stored)}---\n\n{blocks}Decide with `sla proposals`. {advice}\n"

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "text": self.text, "path": self.path}


def _dumped(stored: dict[str, Any]) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def represent_str(self, data: str) -> yaml.ScalarNode:
            return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)

    Dumper.add_representer(str, Dumper.represent_str)
    for name in ("evidence", "decisions"):
        stored[name] = [{key: value for key, value in each.items() if value or key == "id"} for each in stored[name]]
    filled = {key: value for key, value in stored.items() if value}
    return yaml.dump(filled, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=10_000)


def path_of(id: str) -> str:
    return paths.profile("proposals", f"{id}.md")


def parse(data: bytes) -> Proposal | None:
    import yaml

    try:
        head, _, body = files.decode(data).replace("\r\n", "\n").partition("\n---\n")
        # Without types, so that a time or a `no` that a person typed stays text.
        stored = yaml.load(head + "\n", getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        del stored["v"]
        stored["key"] = stored.pop("idea", "")
        stored["evidence"] = [Evidence(**each) for each in stored.get("evidence", [])]
        stored["decisions"] = [Decision(**each) for each in stored.get("decisions", [])]
        for holder, flag in ((stored, "anywhere"), (stored, "ask_target"), (stored.get("save", {}), "style")):
            if flag in holder:
                holder[flag] = holder[flag] == "true"
        found, blank = Proposal(**stored), Proposal("", "")
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError):
        return None
    texts = [value for each in (*found.evidence, *found.decisions) for value in vars(each).values()]
    is_sound = all(type(getattr(found, f.name)) is type(getattr(blank, f.name)) for f in fields(found))
    if not (is_sound and found.status in STATUSES and all(isinstance(text, str) for text in texts)):
        return None
    blocks = [block for _, block in re.findall(r"(?ms)^(`{3,})diff\n(.*?)\n\1$", body)]
    found.diff = "\n".join(blocks)
    found.files = dict(_file_in(block) for block in blocks if found.name)
    return found


def _file_in(block: str) -> tuple[str, str]:
    lines = block.split("\n")
    return "".join(lines[1:2]).partition("/")[2], "".join(line.removeprefix("+") + "\n" for line in lines[3:])


def _load(path: str) -> Proposal | None:
    found = parse(files.read(path) or b"") if os.path.isfile(path) else None
    return found if found and found.path == path else None


def proposal_files() -> list[str]:
    folder = paths.profile("proposals")
    return [os.path.join(folder, name) for name in files.names(folder, ".md")]


def unreadable() -> list[str]:
    return [path for path in proposal_files() if not _load(path)]


def everything() -> list[Proposal]:
    """Of every project, oldest first."""
    return _in_order(proposal_files())


def _in_order(named: list[str]) -> list[Proposal]:
    found = filter(None, map(_load, named))
    return sorted(found, key=lambda proposal: (proposal.created, bool(proposal.news), proposal.status in OPEN))


def with_key(key: str) -> list[Proposal]:
    """The ledger asks this for each of its entries, so only the files that can have the key are parsed."""
    key = stored_key(key)
    word = max(re.findall("[A-Za-z0-9]+", key), key=len, default="")
    likely = [
        p for p in proposal_files() if os.path.isfile(p) and word in files.decode(files.read(p) or b"", "replace")
    ]
    return [each for each in _in_order(likely) if each.key == key]


def stored_key(key: str) -> str:
    """A key that redaction or YAML could alter is kept as a digest."""
    from sla.core.screen import clean

    return key if clean(key) == key and key.isprintable() else ids.digest(key, 16)


def _is_for(location: Location, proposal: Proposal) -> bool:
    return proposal.anywhere or proposal.project == (location.project.id if location.project else "")


def at(location: Location, *, decided_too: bool = False) -> list[Proposal]:
    """Those that wait in this project, or in every project, oldest first."""
    return [each for each in everything() if _is_for(location, each) and (decided_too or each.is_waiting)]


def find(location: Location, id: str) -> Proposal:
    path = path_of(id) if id.isascii() and id.isalnum() else ""
    found = _load(path)
    if found and _is_for(location, found):
        return found
    if not found and os.path.exists(path):
        raise SlaError(f"{path} is not a readable proposal. Correct or delete it.")
    raise SlaError(f"There is no proposal {id!r} for this project. `sla proposals` shows the ids.")
