"""A few lines of code around what a fact mentions."""

import re
from functools import lru_cache

from sla.core.screen import clean
from sla.keeper.evidence.code import defined_in
from sla.keeper.evidence.findings import CodeMatch
from sla.keeper.evidence.tree import Tree

_MAX_MATCHES = 6
_LINES = 8
_LINE_CHARACTERS = 200


class Excerpts:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._read = lru_cache(maxsize=64)(tree.read)
        # A whole file is redacted, since a few lines from the middle of a key do not look like one.
        self._read_clean = lru_cache(maxsize=64)(lambda path: clean(tree.read(path)))

    def _showable(self, matches: list[CodeMatch]) -> list[CodeMatch]:
        with_words = {each.path for each in matches if each.word}
        wanted = (each for each in dict.fromkeys(matches) if each.word or each.path not in with_words)
        return [each for each in wanted if self._tree.may_show(each.path)][:_MAX_MATCHES]

    def unredacted(self, matches: list[CodeMatch]) -> list[str]:
        """To be hashed, never shown."""
        return [_around(self._read(path), word) for path, word, _ in self._showable(matches)]

    def within(self, matches: list[CodeMatch], room: int) -> list[tuple[str, str]]:
        """`room` is in characters, paths included."""
        found = []
        for path, word, _ in self._showable(matches):
            name, lines = clean(path), _around(self._read_clean(path), word)
            if len(name) + len(lines) > room:
                lines = lines[: max(0, room - len(name))].rpartition("\n")[0]
            if lines and (name, lines) not in found:
                found.append((name, lines))
                room -= len(name) + len(lines)
        return found


def _around(text: str, word: str) -> str:
    start = 0
    if word:
        starts = []
        for match in re.finditer(rf"{re.escape(word)}(?!\w)", text):
            if not text[match.start() - 1 : match.start()].isalnum():
                starts.append(text.rfind("\n", 0, match.start()) + 1)
                if len(starts) == 20:
                    break
        defining = (at for at in starts if word in defined_in([text[at : at + 1_000].partition("\n")[0]]))
        start = next(defining, starts[0] if starts else 0)
    lines = text[start : start + 20_000].split("\n")[:_LINES]
    return "\n".join(line[:_LINE_CHARACTERS].rstrip() for line in lines).strip("\n")
