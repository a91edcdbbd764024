"""Checks whether the ports that a fact names are still the ones that the project's code and config set."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from sla.keeper.evidence.code import Port, ports_in, split_words
from sla.keeper.evidence.history import Hunk
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.results import CheckResult, Clue, CodeMatch, Doubt
from sla.keeper.evidence.sentences import Sentence, Stance, word_set

_MENTION = re.compile(
    r"(?i)(?:(?:\b|_)port(?: is| to| number|:| ?=)? ?`?|(?:localhost|127\.0\.0\.1|0\.0\.0\.0|(?<![^\s`(])):"
    r"|\b(?:listens?|listening|serves|served) on `?)(\d{2,5})(?!\w|[.,]\d)"
)
# Words that suggest a port on another machine, which the project does not set.
_REMOTE = re.compile(
    r"\b(?:staging|prod|production|tunnel\w*|bastion|ssh|vpn|forward\w*|remote|firewall|my|defaults?)\b"
)
_ANY_SERVICE = word_set("server service app application backend dev development local http")
_FILLER = word_set(
    "the a an is are on at in of to for and it its our this we when with by as port ports localhost locally listens "
    "listen listening runs run running serves served starts open use uses up default always now src main const env "
    "number"
)
_SYNONYMS = {"database": "db", "postgres": "db", "postgresql": "db", "mysql": "db", "frontend": "web", "ui": "web"}
# A tool on its own default port needs no line in the project.
_DEFAULT_PORTS = {
    "3000": ("next", "rails", "nuxt"),
    "4200": ("angular",),
    "5000": ("flask",),
    "5173": ("vite",),
    "6006": ("storybook",),
    "8000": ("django", "uvicorn", "mkdocs"),
    "9229": ("inspect",),
}


class PortCheck:
    def __init__(self, project: ProjectFiles) -> None:
        self._project = project

    @cached_property
    def _by_number(self) -> dict[str, Port]:
        tree = self._project.tree
        # These files are usually ignored and never shown, but a port that is overridden in them confirms a fact.
        private = [port for name in (".env", ".env.local") for port in ports_in(name, tree.read(name))]
        return {port.number: port for port in reversed([*self._project.code.ports, *private])}

    @cached_property
    def _container_ports(self) -> set[str]:
        return {port.inner for port in self._project.code.ports}

    @cached_property
    def _by_topic(self) -> dict[str, list[Port]]:
        found = defaultdict(list)
        for port in self._project.code.ports:
            for topic in _topics(port.topics):
                found[topic].append(port)
        return found

    def check(self, sentence: Sentence) -> Iterator[CheckResult]:
        for match in _MENTION.finditer(sentence.text):
            number = match[1]
            if number in self._by_number:
                yield CodeMatch(self._by_number[number].path, number)
                continue
            stance = sentence.stance(*match.span())
            if stance in (Stance.CLAIM, Stance.UNSURE):
                is_in_container = number in self._container_ports and not re.search(
                    r"local|127\.0|\bhost", sentence.text
                )
                is_remote = _REMOTE.search(sentence.prose.replace("by default", ""))
                is_claim = stance is Stance.CLAIM and not is_in_container and not is_remote
                yield from self._missing(sentence, number, is_claim)

    def _missing(self, sentence: Sentence, number: str, is_claim: bool) -> Iterator[CheckResult]:
        code = self._project.code
        history = self._project.history
        hunk, port = self._follow_changes(number)
        if history.differs_between_branches(hunk.commit if hunk else None, history.words_on_branches.get(number)):
            yield Doubt(f"Port {number} is not set in this checkout, but is on another branch.")
            return

        topics = _topics(frozenset(split_words(sentence.text)))
        # The words that may say which service the sentence is about, and the ports that are set near those words.
        service_words = topics - _ANY_SERVICE
        candidates = [each for word in sorted(service_words) for each in self._by_topic.get(word, [])[:20]]
        if hunk and port:
            reason = f"Port {number} was changed to {port.number} in {hunk.path}, in {hunk.commit}."
            is_same_service = not service_words or any(each.number == port.number for each in candidates)
            clue = Clue(number, reason, is_same_service and number not in code.words, port.number)
        else:
            is_a_default = any(tool in code.words for tool in _DEFAULT_PORTS.get(number, ()))
            port = max(candidates, key=lambda each: len(topics & _topics(each.topics)), default=None)
            if code.ports and not service_words and not is_a_default:
                port = code.ports[0]
            clue = Clue(number, f"Nothing sets port {number}.")
            if port:
                clue = Clue(number, f"Nothing sets port {number}; {port.path} has {port.number}.")
        yield clue if port and is_claim and code.is_complete else Doubt(clue.reason)
        if port:
            yield CodeMatch(port.path, port.number)

    def _follow_changes(self, number: str) -> tuple[Hunk | None, Port | None]:
        """Follows up to five changes of a port. Returns the last change, and the port that is set now."""
        for _ in range(5):
            hunk, number = self._latest_change(number)
            if not hunk:
                break
            if number in self._by_number:
                return hunk, self._by_number[number]
        return None, None

    def _latest_change(self, number: str) -> tuple[Hunk | None, str]:
        """The latest hunk that replaced this port with another, and that other port."""
        for hunk in self._project.history.removals_by_word.get(number, []):
            old = _numbers_in(hunk.removed)
            new = _numbers_in(hunk.added)
            if number in old and number not in new and len(old) == len(new):
                return hunk, new[old.index(number)]
        return None, ""


def _numbers_in(lines: list[str]) -> list[str]:
    return [port.number for port in ports_in("", "\n".join(lines))]


def _topics(words: frozenset[str]) -> set[str]:
    return {_SYNONYMS.get(word, word) for word in words - _FILLER if len(word) > 1}
