"""Checks whether the functions, classes, constants and variables that a fact names were renamed or removed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from sla.keeper.evidence.code import NOT_CODE, defined_in, split_words
from sla.keeper.evidence.history import Hunk
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.results import CheckResult, Clue, CodeMatch, Doubt
from sla.keeper.evidence.sentences import Sentence, Stance, word_set

_NAME = re.compile(
    r"(?<![\w/\\.@<{-])(?P<owner>(?:\w+(?:\.|::|#))*)(?P<name>[A-Za-z_]\w{2,80})(?![\w/\\*>}-]|\.\w|::)(?P<call>\()?",
    re.A,
)
# A name of several words, such as camelCase or snake_case.
_COMPOUND = re.compile(r"[a-z\d][A-Z]|[A-Za-z\d]_[A-Za-z\d]|[A-Z]{2}[a-z]{2}")
# Words that suggest that a name is the project's own, and words that suggest that it is not.
_OURS = re.compile(
    r"\b(?:our|helper|constant|class|struct|wrapper|defined|implemented|lives|goes through|go through)\b"
)
_THEIRS = re.compile(
    r"\b(?:prefer|built-?in|standard|stdlib|native|library|package|crate|browser|shell|ci|secret|dashboard|column|table"
    r"|export)\b"
)
_COMMON = word_set(
    "get set use is has to from on with for of by new create make add run read write load parse all id name type "
    "data value error node env url api key path file list map string test config default max min base async sync "
    "home"
)


class SymbolCheck:
    def __init__(self, project: ProjectFiles) -> None:
        self._project = project

    def check(self, sentence: Sentence) -> Iterator[CheckResult]:
        for match in _NAME.finditer(sentence.text):
            name = match["name"]
            is_quoted = sentence.is_quoted(match.start())
            is_call = sentence.text.startswith("()", match.end("name")) or (is_quoted and match["call"])
            is_class = is_quoted and re.fullmatch(r"[A-Z][a-z]+", name) and f"`{name}`" in sentence.text
            if not (is_call or is_class or _COMPOUND.search(name)):
                continue
            code = self._project.code
            path = code.definitions.get(name) or code.words.get(name) or self._project.tree.find(name)
            if path:
                yield CodeMatch(path, name)
                continue
            stance = sentence.stance(*match.span())
            if stance is not Stance.MENTION:
                # An unquoted word such as "GitHub" may be no code at all.
                is_code = bool(is_quoted or is_call or "_" in name)
                yield from self._missing(sentence, match, stance, is_code)

    def _missing(
        self, sentence: Sentence, match: re.Match[str], stance: Stance, is_code: bool
    ) -> Iterator[CheckResult]:
        name = match["name"]
        code = self._project.code
        history = self._project.history
        hunks = history.removals_by_word.get(name, [])
        clue, hunk = self._from_history(name, hunks)
        if not clue and not is_code:
            return
        if history.differs_between_branches(hunk.commit if hunk else None, history.words_on_branches.get(name)):
            yield Doubt(f"{name} is not in this checkout, but is on another branch.")
            return

        if clue:
            similar = clue.now
            is_ours = True
        else:
            similar = self._similar_definition(name)
            clue = Clue(name, f"{name} is nowhere in the code.")
            if similar:
                clue = Clue(name, f"{name} is nowhere in the code; there is a {similar}.")
            is_ours = not history.is_long and not hunks and self._is_described_as_ours(sentence, match, similar)
        is_claimed = stance is Stance.CLAIM and code.is_complete and is_ours and not self._has_unknown_owner(match)
        yield clue if is_claimed else Doubt(clue.reason)
        if similar:
            yield CodeMatch(code.definitions.get(similar) or code.words[similar], similar)

    def _has_unknown_owner(self, match: re.Match[str]) -> bool:
        """Whether the name is a member of something that the project does not define, as in `os.getcwd`."""
        owner = re.split(r"\W", match["owner"])[0]
        if owner in ("", "self", "this"):
            return False
        return owner not in self._project.code.definitions and not self._project.tree.find(owner)

    def _from_history(self, name: str, hunks: list[Hunk]) -> tuple[Clue | None, Hunk | None]:
        """Looks for the removal of the name's definition. A removed call shows nothing: it may be a library's."""
        code = self._project.code
        for hunk in hunks:
            was_defined = name in defined_in(hunk.removed)
            new = hunk.replacement(name) if was_defined or name.isupper() else ""
            if new in code.words:
                # The first lines of unrelated definitions can differ only in name, so the whole hunk is compared.
                is_proposable = was_defined and _only_renames(hunk, name, new)
                reason = f"{name} was renamed to {new} in {hunk.path}, in {hunk.commit}."
                return Clue(name, reason, is_proposable, new), hunk
            if was_defined:
                return Clue(name, f"{name} was removed from {hunk.path} in {hunk.commit}."), hunk
        return None, None

    def _is_described_as_ours(self, sentence: Sentence, match: re.Match[str], similar: str) -> bool:
        """Whether the wording suggests that the project itself defines the name."""
        tree = self._project.tree
        if _THEIRS.search(sentence.prose) or sentence.is_about_creating(match.start()) or tree.has_opaque_folders:
            return False
        named = (tree.find(path) for path in re.findall(r"[\w/.-]+\.\w+", sentence.text))
        names_a_code_file = any(path in tree.files and not NOT_CODE.search(path) for path in named if path)
        if names_a_code_file and re.search(r"\b(?:in|from) _|\b(?:defines|exports|has)\b", sentence.prose):
            return True
        is_imported = re.search(r"\bfrom [_@]", sentence.prose)
        return bool(similar or match["owner"] or _OURS.search(sentence.prose)) and not is_imported

    @cached_property
    def _definitions_by_word(self) -> dict[tuple[str, str], list[str]]:
        """The project's compound names, by their naming style and each uncommon word in them."""
        found = defaultdict(list)
        for name in self._project.code.definitions:
            if _COMPOUND.search(name):
                for word in set(split_words(name)) - _COMMON:
                    found[_naming_style(name), word].append(name)
        return found

    def _similar_definition(self, name: str) -> str:
        """A defined name in the same style that shares at least half of this name's words, or an empty string."""
        words = set(split_words(name))
        candidates = set()
        for word in words:
            candidates.update(self._definitions_by_word.get((_naming_style(name), word), [])[:20])
        shared = {candidate: len(words.intersection(split_words(candidate))) for candidate in sorted(candidates)}
        best = max(shared, key=lambda candidate: shared[candidate], default="")
        if best and 2 * shared[best] >= len(words):
            return best
        return ""


def _naming_style(name: str) -> str:
    if name.isupper():
        return "constant"
    if name[0].isupper():
        return "class"
    return "function"


def _only_renames(hunk: Hunk, old: str, new: str) -> bool:
    return [re.sub(rf"\b{old}\b", new, line) for line in hunk.removed] == hunk.added
