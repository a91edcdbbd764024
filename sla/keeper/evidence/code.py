"""Indexes the words, definitions and ports in a project's code, reading each file once."""

import re
from typing import NamedTuple

from sla.keeper.evidence.history import WORD
from sla.keeper.evidence.tree import MAX_FILE_BYTES, FileTree

_MAX_CHARACTERS = 400_000_000
# Documents are left out because they still mention old names, as a changelog does.
NOT_CODE = re.compile(
    r"(?i)\.(?:mdx?|mdc|rst|txt|adoc|lock|sum|map|min\.js|svg|png|jpe?g|gif|ico|webp|pdf|zip|gz|woff2?|mp[34]|csv|jsonl)$"
    r"|-lock\.\w+$|(?:^|/)(?:changelog|changes|history|news)$"
)
DEFINITION = re.compile(
    r"\b(?:def|class|function\*?|func(?: \([^)\n]*\))?|fn|fun|struct|enum|trait|interface|type|const|let|var|static)"
    r" +(\w+)|^[ \t]*([A-Z][A-Z\d_]+)(?:: [\w\[\]]+)? *=|^[ \t]+(?:(?:async|public|private) )*(\w+)\([^()\n]*\).*\{$",
    re.MULTILINE,
)
_PORT_HINT = re.compile(r"PORT|Port|\bport|_port|[lL]isten|EXPOSE|localhost|\.0\.[01]:|-p |[\"']:\d")
_PORT = re.compile(
    r"(?:(?:(?<![A-Za-z])(?:port|PORT)|Port|\b[lL]isten|EXPOSE)[sS]?\b[^\n\d]{0,60}"
    r"| -p[ =]?|(?:localhost|\.0\.[01]|[\"']):"
    r"|^[ \t]*- [\"']?(?=\d+:\d))(?P<outer>\d{2,5})(?::(?P<inner>\d{2,5}))?(?!\w|\.\d)",
    re.MULTILINE,
)


class Port(NamedTuple):
    """A port that a file sets."""

    number: str
    inner: str  # For a container's port mapping, the port inside the container.
    path: str
    topics: frozenset[str]  # The words around it, which may name its service.


class CodeIndex:
    """`words` and `definitions` give the first file that has each name. `is_complete` says if all code was read."""

    def __init__(self, tree: FileTree) -> None:
        self.words: dict[str, str] = {}
        self.definitions: dict[str, str] = {}
        self.ports: list[Port] = []
        self.is_complete = not tree.not_checked_out
        room = _MAX_CHARACTERS
        for path in tree.ordered:
            if NOT_CODE.search(path):
                continue
            text = tree.read(path)
            self._add(path, text)
            is_data = path.endswith((".json", ".xml", ".sql"))
            if len(text) >= MAX_FILE_BYTES and not is_data:
                self.is_complete = False
            room -= len(text)
            if room <= 0:
                self.is_complete = False
                break
        if tree.has_unreadable:
            self.is_complete = False

    def _add(self, path: str, text: str) -> None:
        for word in set(WORD.findall(text)):
            self.words.setdefault(word, path)
        text = "\n".join(line for line in text.split("\n") if len(line) < 1_000)
        for match in DEFINITION.finditer(text):
            self.definitions.setdefault(match[match.lastindex or 0], path)
        if _PORT_HINT.search(text):
            self.ports += ports_in(path, text)


def ports_in(path: str, text: str) -> list[Port]:
    found = []
    for match in list(_PORT.finditer(text))[:100]:
        *above, line = text[max(0, match.start() - 1_000) : match.end()].split("\n")
        if not line.lstrip().startswith(("#", "//")):
            around = " ".join([path.rpartition(".")[0], line, *_enclosing_lines(above, line)])
            found.append(Port(match["outer"], match["inner"] or "", path, frozenset(split_words(around))))
    return found


def _enclosing_lines(above: list[str], line: str) -> list[str]:
    """The lines that enclose this one, such as the name of a Compose service, and that service's image."""
    found: list[str] = []
    depth = len(line) - len(line.lstrip())
    for each in reversed(above):
        indent = len(each) - len(each.lstrip())
        if each.strip() and indent < depth:
            found.append(each)
            depth = indent
        elif each.lstrip().startswith("image:") and len(found) < 2:
            found.append(each)
        elif each.startswith("["):
            return [*found, each]
    return found


def split_words(text: str) -> list[str]:
    """The words in lower case, with camelCase and snake_case names split up."""
    return [part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)]


def defined_in(lines: list[str]) -> set[str]:
    return {match[match.lastindex or 0] for match in DEFINITION.finditer("\n".join(lines))}
