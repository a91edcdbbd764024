"""Takes short excerpts of the code that a fact mentions, for the model to read."""

import re
from functools import lru_cache

from sla.core.screen import clean
from sla.keeper.evidence.code import defined_in
from sla.keeper.evidence.results import CodeMatch
from sla.keeper.evidence.tree import FileTree

_MAX_MATCHES = 6
_LINES = 8
_LINE_CHARACTERS = 200


class Excerpts:
    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._read = lru_cache(maxsize=64)(tree.read)
        # A whole file is redacted, since a few lines from the middle of a key do not look like one.
        self._read_clean = lru_cache(maxsize=64)(lambda path: clean(tree.read(path)))

    def _showable(self, matches: list[CodeMatch]) -> list[CodeMatch]:
        """Leaves out files that may be secret, and the top of a file from which a particular word is shown."""
        files_with_words = {match.path for match in matches if match.word}
        wanted = [match for match in dict.fromkeys(matches) if match.word or match.path not in files_with_words]
        return [match for match in wanted if self._tree.may_show(match.path)][:_MAX_MATCHES]

    def unredacted(self, matches: list[CodeMatch]) -> list[str]:
        """Excerpts for a fingerprint. They may hold secrets, and must never be shown."""
        return [_excerpt(self._read(path), word) for path, word, _ in self._showable(matches)]

    def redacted(self, matches: list[CodeMatch], max_characters: int) -> list[tuple[str, str]]:
        """Returns paths with their excerpts. The paths count toward the limit too."""
        found = []
        room = max_characters
        for path, word, _ in self._showable(matches):
            name = clean(path)
            lines = _excerpt(self._read_clean(path), word)
            if len(name) + len(lines) > room:
                lines = lines[: max(0, room - len(name))].rpartition("\n")[0]
            if lines and (name, lines) not in found:
                found.append((name, lines))
                room -= len(name) + len(lines)
        return found


def _excerpt(text: str, word: str) -> str:
    start = _best_line(text, word) if word else 0
    lines = text[start : start + 20_000].split("\n")[:_LINES]
    return "\n".join(line[:_LINE_CHARACTERS].rstrip() for line in lines).strip("\n")


def _best_line(text: str, word: str) -> int:
    """The position of the line that defines the word, or else of the first line that has it, or else 0."""
    starts = []
    for match in re.finditer(rf"{re.escape(word)}(?!\w)", text):
        if not text[match.start() - 1 : match.start()].isalnum():
            starts.append(text.rfind("\n", 0, match.start()) + 1)
            if len(starts) == 20:
                break
    for start in starts:
        line = text[start : start + 1_000].partition("\n")[0]
        if word in defined_in([line]):
            return start
    return starts[0] if starts else 0
