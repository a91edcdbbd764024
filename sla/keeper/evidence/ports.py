"""A service that listens on another port now."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from sla.keeper.evidence.code import Port, parts_of, ports_in
from sla.keeper.evidence.findings import Clue, CodeMatch, Doubt, Finding
from sla.keeper.evidence.history import Hunk
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.sentences import Sentence, Stance, word_set

_MENTION = re.compile(
    r"(?i)(?:(?:\b|_)port(?: is| to| number|:| ?=)? ?`?|(?:localhost|127\.0\.0\.1|0\.0\.0\.0|(?<![^\s`(])):"
    r"|\b(?:listens?|listening|serves|served) on `?)(\d{2,5})(?!\w|[.,]\d)"
)
_REMOTE = re.compile(
    r"\b(?:staging|prod|production|tunnel\w*|bastion|ssh|vpn|forward\w*|remote|firewall|my|defaults?)\b"
)
_ANY_SERVICE = word_set("server service app application backend dev development local http")
_FILLER = word_set(
    "the a an is are on at in of to for and it its our this we when with by as port ports localhost locally listens "
    "listen listening runs run running serves served starts open use uses up default always now src main const env "
    "number"
)
_SAME = {"database": "db", "postgres": "db", "postgresql": "db", "mysql": "db", "frontend": "web", "ui": "web"}
# A tool on its own default port needs no line in the project.
_DEFAULTS = {
    "3000": ("next", "rails", "nuxt"),
    "4200": ("angular",),
    "5000": ("flask",),
    "5173": ("vite",),
    "6006": ("storybook",),
    "8000": ("django", "uvicorn", "mkdocs"),
    "9229": ("inspect",),
}


class Ports:
    def __init__(self, project: ProjectFiles) -> None:
        self._project = project

    @cached_property
    def _by_number(self) -> dict[str, Port]:
        tree = self._project.tree
        # The user's own overrides make a fact true, so they are read, but for this alone.
        private = [port for name in (".env", ".env.local") for port in ports_in(name, tree.read(name))]
        return {port.number: port for port in reversed([*self._project.code.ports, *private])}

    @cached_property
    def _inner(self) -> set[str]:
        return {port.inner for port in self._project.code.ports}

    @cached_property
    def _by_topic(self) -> dict[str, list[Port]]:
        found = defaultdict(list)
        for port in self._project.code.ports:
            for topic in _topics(port.topics):
                found[topic].append(port)
        return found

    def check(self, sentence: Sentence) -> Iterator[Finding]:
        for match in _MENTION.finditer(sentence.text):
            number = match[1]
            if port := self._by_number.get(number):
                yield CodeMatch(port.path, number)
            elif (stance := sentence.stance(*match.span())) in (Stance.CLAIM, Stance.UNSURE):
                is_inside = number in self._inner and not re.search(r"local|127\.0|\bhost", sentence.text)
                is_local = not (is_inside or _REMOTE.search(sentence.prose.replace("by default", "")))
                yield from self._missing(sentence, number, stance is Stance.CLAIM and is_local)

    def _missing(self, sentence: Sentence, number: str, is_claim: bool) -> Iterator[Finding]:
        code, history = self._project.code, self._project.history
        topics = _topics(frozenset(parts_of(sentence.text)))
        own = topics - _ANY_SERVICE
        candidates = [port for topic in sorted(own) for port in self._by_topic.get(topic, [])[:20]]
        named = max(candidates, key=lambda port: len(topics & _topics(port.topics)), default=None)
        hunk, port = self._changed(number)
        if history.is_in_flux(hunk.commit if hunk else None, history.words_on_branches.get(number)):
            yield Doubt(f"Port {number} is not set in this checkout, but is on another branch.")
            return
        if hunk and port:
            reason = f"Port {number} was changed to {port.number} in {hunk.path}, in {hunk.commit}."
            is_same_service = not own or any(each.number == port.number for each in candidates)
            clue = Clue(number, reason, is_same_service and number not in code.words, port.number)
        else:
            is_default = any(tool in code.words for tool in _DEFAULTS.get(number, ()))
            port = named or (code.ports[0] if code.ports and not own and not is_default else None)
            clue = Clue(number, f"Nothing sets port {number}" + (f"; {port.path} has {port.number}." if port else "."))
        yield clue if port and is_claim and code.is_whole else Doubt(clue.reason)
        if port:
            yield CodeMatch(port.path, port.number)

    def _changed(self, number: str) -> tuple[Hunk | None, Port | None]:
        """Follows a port through each change to the one that is set now."""
        for _ in range(5):
            steps = (
                (hunk, _successor(hunk, number)) for hunk in self._project.history.removals_by_word.get(number, [])
            )
            hunk, number = next(((hunk, new) for hunk, new in steps if new), (None, ""))
            if not hunk or number in self._by_number:
                return hunk, self._by_number.get(number)
        return None, None


def _successor(hunk: Hunk, number: str) -> str:
    old, new = ([port.number for port in ports_in("", "\n".join(lines))] for lines in (hunk.removed, hunk.added))
    return new[old.index(number)] if number in old and number not in new and len(old) == len(new) else ""


def _topics(words: frozenset[str]) -> set[str]:
    return {_SAME.get(word, word) for word in words - _FILLER if len(word) > 1}
