"""Functions, classes, constants and variables that were renamed or removed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from sla.keeper.evidence.code import NOT_CODE, defined_in, parts_of
from sla.keeper.evidence.findings import Clue, CodeMatch, Doubt, Finding
from sla.keeper.evidence.history import Hunk
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.sentences import Sentence, Stance, word_set

_NAME = re.compile(
    r"(?<![\w/\\.@<{-])(?P<owner>(?:\w+(?:\.|::|#))*)(?P<name>[A-Za-z_]\w{2,80})(?![\w/\\*>}-]|\.\w|::)(?P<call>\()?",
    re.A,
)
_COMPOUND = re.compile(r"[a-z\d][A-Z]|[A-Za-z\d]_[A-Za-z\d]|[A-Z]{2}[a-z]{2}")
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


class Symbols:
    def __init__(self, project: ProjectFiles) -> None:
        self._project = project

    def check(self, sentence: Sentence) -> Iterator[Finding]:
        for match in _NAME.finditer(sentence.text):
            name, is_quoted = match["name"], sentence.is_quoted(match.start())
            is_call = sentence.text.startswith("()", match.end("name")) or (is_quoted and match["call"])
            is_class = is_quoted and re.fullmatch(r"[A-Z][a-z]+", name) and f"`{name}`" in sentence.text
            if not (is_call or is_class or _COMPOUND.search(name)):
                continue
            code = self._project.code
            if path := code.definitions.get(name) or code.words.get(name) or self._project.tree.find(name):
                yield CodeMatch(path, name)
            elif (stance := sentence.stance(*match.span())) is not Stance.NONE:
                yield from self._missing(sentence, match, stance, is_code=bool(is_quoted or is_call or "_" in name))

    def _missing(self, sentence: Sentence, match: re.Match[str], stance: Stance, is_code: bool) -> Iterator[Finding]:
        name, code, history = match["name"], self._project.code, self._project.history
        hunks = history.removals_by_word.get(name, [])
        clue, hunk = self._from_history(name, hunks)
        if not (clue or is_code):
            return
        if history.is_in_flux(hunk.commit if hunk else None, history.words_on_branches.get(name)):
            yield Doubt(f"{name} is not in this checkout, but is on another branch.")
            return
        relative = clue.now if clue else self._relative(name)
        if not clue:
            clue = Clue(name, f"{name} is nowhere in the code" + (f"; there is a {relative}." if relative else "."))
        is_ours = hunk or (not history.is_long and not hunks and self._is_ours(sentence, match, relative))
        owner = re.split(r"\W", match["owner"])[0]
        is_theirs = (
            owner
            and owner not in ("self", "this")
            and not (owner in code.definitions or self._project.tree.find(owner))
        )
        is_claimed = stance is Stance.CLAIM and code.is_whole and is_ours and not is_theirs
        yield clue if is_claimed else Doubt(clue.reason)
        if relative:
            yield CodeMatch(code.definitions.get(relative) or code.words[relative], relative)

    def _from_history(self, name: str, hunks: list[Hunk]) -> tuple[Clue | None, Hunk | None]:
        """Only the loss of a definition counts: a library's function lives on when its last call goes."""
        code = self._project.code
        for hunk in hunks:
            is_defined = name in defined_in(hunk.removed)
            new = hunk.replacement(name) if is_defined or name.isupper() else ""
            if new in code.words:
                # Two short definitions can differ in name alone by chance, but then their bodies differ too.
                is_proposable = is_defined and len(hunk.removed) == len(hunk.added) and _differ_only_in(hunk, name, new)
                return Clue(
                    name, f"{name} was renamed to {new} in {hunk.path}, in {hunk.commit}.", is_proposable, new
                ), hunk
            if is_defined:
                return Clue(name, f"{name} was removed from {hunk.path} in {hunk.commit}."), hunk
        return None, None

    def _is_ours(self, sentence: Sentence, match: re.Match[str], relative: str) -> bool:
        tree = self._project.tree
        if _THEIRS.search(sentence.prose) or sentence.tells_of_making(match.start()) or tree.has_sealed_folders:
            return False
        named = (tree.find(path) for path in re.findall(r"[\w/.-]+\.\w+", sentence.text))
        is_placed = any(path in tree.files and not NOT_CODE.search(path) for path in named if path)
        if is_placed and re.search(r"\b(?:in|from) _|\b(?:defines|exports|has)\b", sentence.prose):
            return True
        is_imported = re.search(r"\bfrom [_@]", sentence.prose)
        return bool(relative or match["owner"] or _OURS.search(sentence.prose)) and not is_imported

    @cached_property
    def _by_part(self) -> dict[tuple[str, str], list[str]]:
        found = defaultdict(list)
        for name in self._project.code.definitions:
            for part in set(parts_of(name)) - _COMMON if _COMPOUND.search(name) else ():
                found[_style(name), part].append(name)
        return found

    def _relative(self, name: str) -> str:
        """A definition in the same style that shares half of the name's words."""
        parts = set(parts_of(name))
        candidates = sorted({each for part in parts for each in self._by_part.get((_style(name), part), [])[:20]})
        shared = {each: len(parts.intersection(parts_of(each))) for each in candidates}
        best = max(shared, key=shared.__getitem__, default="")
        return best if best and 2 * shared[best] >= len(parts) else ""


def _style(name: str) -> str:
    return "constant" if name.isupper() else "class" if name[0].isupper() else "function"


def _differ_only_in(hunk: Hunk, old: str, new: str) -> bool:
    return [re.sub(rf"\b{old}\b", new, line) for line in hunk.removed] == hunk.added
