"""Files and folders that were deleted or moved."""

import os
import posixpath
import re
from collections.abc import Iterator

from sla.keeper.evidence.findings import Clue, CodeMatch, Doubt, Finding
from sla.keeper.evidence.history import Departure
from sla.keeper.evidence.ignoring import is_usually_output
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.sentences import Sentence, Stance

_TOKEN = re.compile(r"(?:(?!\]\()[^\s`\"'“”‘’,;|=\u3000-\u303f\uff00-\uffef])+")
_EXTENSION = re.compile(r"\.[a-z][a-z\d]{0,9}$")
_SPACED = re.compile(r"[^\s.]*/[^\s./]+(?: [^\s./-][^\s.]*)+(?:\.[a-z\d]+|/)")
_OUTSIDE = re.compile(r"^(?:[~/@$%-]|\.\./|[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|io|dev|ai|app|co|test|local)/)|:|/\.\./")
_PLACEHOLDER = re.compile(
    r"[*?<>{}$…]|\.\.\.|NNN|YYYY|(?i:xxx|path/to|(?<![a-z])(?:foo|bar|baz|your|my[-_]?(?:feature|component|module|file))"
    r"(?![a-z]))|^[a-z]/[a-z](?:[./]|$)|(?:^|/)(?:X|N|NAME|[A-Za-z]+[-_]?[Nn]ame|My[A-Z]\w+)(?:[./]|$)"
)
_LOCATES = re.compile(r"\b(?:in|at|under|see|edit|read|follow|run|from|is|by|update)$")
_DESTINATION = re.compile(r"\b(?:put|save|write|store|keep|place|add|go|goes|belongs?)\b")
_RUNS = re.compile(r"(?:^|\b(?:python3?|node|bash|sh|tsx|ts-node|ruby|run|source|pytest|-r|-f) )$")


def check(project: ProjectFiles, sentence: Sentence) -> Iterator[Finding]:
    for start, written in _written(sentence):
        path = _relative(project, written)
        if not path or _OUTSIDE.search(path) or _PLACEHOLDER.search(path):
            continue
        stance = sentence.stance(start, start + len(written))
        finding = _look_up(project, written, path)
        if isinstance(finding, CodeMatch):
            yield finding
        elif stance is Stance.NONE:
            continue
        elif isinstance(finding, Clue):
            is_claimed = stance is Stance.CLAIM or (stance is Stance.PROTECTS and finding.now)
            yield finding if is_claimed else Doubt(finding.reason)
        elif finding:
            yield finding
        elif _looks_like_a_path(project, written, path):
            is_claimed = stance is Stance.CLAIM and _must_exist(project, sentence, start, path)
            yield from _never_seen(project, written, path, is_claimed)


def check_glob(project: ProjectFiles, glob: str) -> Iterator[Finding]:
    """A glob only says where a fact applies, so it is never enough to act on."""
    literal = re.split(r"[*?\[{]", glob)[0]
    path = _relative(project, glob if literal == glob else literal.rpartition("/")[0])
    finding = _look_up(project, path, path) if path and not _OUTSIDE.search(path) else None
    if isinstance(finding, Clue):
        yield Clue(glob, f"The fact applies to {glob}, but {finding.reason}")


def _written(sentence: Sentence) -> Iterator[tuple[int, str]]:
    text = sentence.text
    for match in re.finditer(r"([`\"])([^`\"]+)\1", text):
        if _SPACED.fullmatch(match[2]):
            yield match.start(2), match[2]
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    for match in _TOKEN.finditer(text.replace("**", "  ") if text.count("**") % 2 == 0 and "/**" not in text else text):
        word = re.sub(r"(?:::\w.*|:\d+(?:[:-]\d+)?|:\w+(?:\(\))?|#[\w-]+)\)?[.:]?$", "", match[0]).rstrip(".:!?")
        word = word.removeprefix("](").removeprefix("(") if word.count("/") == 0 or ")/" not in word else word
        word = word.lstrip("[") if "]" not in word else word
        word = word.rstrip(").") if word.count(")") > word.count("(") else word
        if len(word) < 300 and re.search(r"[/\\]|\.[a-z]|^[A-Z][a-z]+file$", word):
            yield match.start() + match[0].find(word), word


def _relative(project: ProjectFiles, written: str) -> str:
    path = written.replace("\\", "/")
    for root in project.roots:
        path = path.removeprefix(root.replace(os.sep, "/") + "/")
    return path.removeprefix("./").rstrip("/")


def _look_up(project: ProjectFiles, written: str, path: str) -> Finding | None:
    """None when neither the project nor its history knows the path."""
    tree, history = project.tree, project.history
    if path in tree.files or any(os.path.lexists(os.path.join(root, path)) for root in project.roots):
        return CodeMatch(path)
    found = tree.find(path) or tree.find(path.removeprefix(os.path.basename(tree.root) + "/"))
    if found and "/" not in path:
        return CodeMatch(found)
    departures = history.departures(path)
    # A path that is still the ending of another is right, unless git saw this very one move.
    if found and not any(each.path == path and each.to for each in departures[:50]):
        return CodeMatch(found)
    if tree.is_sealed(path) or tree.ignoring.may_cover(path):
        return CodeMatch("")
    if history.is_in_flux(departures[0].commit if departures else None, history.paths_on_branches.get(path)):
        return Doubt(f"{path} is not in this checkout, but is on another branch.")
    if path in tree.uncommitted_deletions:
        return Clue(written, f"{path} was deleted, though that is not committed yet.")
    return _departed(project, written, path, departures) if departures else None


def _departed(project: ProjectFiles, written: str, path: str, departures: list[Departure]) -> Clue:
    tree, history = project.tree, project.history
    origins, locations, last = set(), set(), history.last_step(departures[0])
    for departure in departures[:200]:
        above, _, below = f"/{departure.path}/".partition(f"/{path}/")
        origins.add(above)
        step, tail = history.last_step(departure), f"/{below}".rstrip("/")
        if step.to:
            last = step
            is_whole = step.to in tree.files and step.to.endswith(tail) and step.commit.hash not in history.unmerged
            locations.add(step.to.removesuffix(tail) if is_whole else "")
    if len(locations) == 1 and (location := locations.pop()):
        now = (
            written.replace(path, location)
            if written.startswith(("./", "/"))
            else location + "/" * written.endswith("/")
        )
        # A short name may be of a file that the project never held, and an empty file resembles any other.
        is_proposable = (
            origins == {""} and path in written and (location not in tree.files or bool(tree.read(location).strip()))
        )
        return Clue(written, f"{path} was moved to {location} in {last.commit}.", is_proposable, now)
    if last.to:
        return Clue(written, f"{path} is gone: {last.path} was moved to {last.to} in {last.commit}.")
    namesake = tree.find(posixpath.splitext(posixpath.basename(path))[0])
    reason = f"{path} was deleted in {last.commit}" + (f"; there is a {namesake}." if namesake else ".")
    return Clue(written, reason, origins == {""} and not namesake and last.commit.hash not in history.unmerged)


def _looks_like_a_path(project: ProjectFiles, written: str, path: str) -> bool:
    """As `and/or`, `feat/login`, `Node.js` and `os.path` do not."""
    extension = _EXTENSION.search(path)
    if "/" not in path:
        is_known = extension and (extension[0] in project.tree.extensions or extension[0] in (".sh", ".md"))
        return written.endswith("/") or bool(is_known and not re.fullmatch(r"[A-Z]\w+\.js", path))
    return bool(extension or written.endswith("/") or project.tree.find(posixpath.dirname(path)))


def _must_exist(project: ProjectFiles, sentence: Sentence, start: int, path: str) -> bool:
    """With no history to go by, only the wording can tell."""
    tree, before = project.tree, sentence.before(start)
    if project.history.is_long or sentence.tells_of_making(start) or is_usually_output(path):
        return False
    for opening, end in sentence.quoted:
        if opening <= start < end and not _RUNS.search(sentence.text[opening:start]):
            return False  # A command's argument may be what it writes.
    is_located = bool(_LOCATES.search(before)) or sentence.text[:start].rstrip("` ").endswith(":")
    top, slash, _ = path.partition("/")
    if not (extension := _EXTENSION.search(path)):
        is_next_to_be_made = _DESTINATION.search(before) and ("/" not in path or tree.find(posixpath.dirname(path)))
        ends_in_slash = sentence.text.startswith("/", start + len(path))
        is_folder = (ends_in_slash and slash) or (tree.find(top) and sentence.is_quoted(start))
        is_another_name = re.search(r"\bbranch|\bimport|\bprefix|\bbucket|\broute", sentence.prose)
        return bool(is_folder and is_located and not (is_another_name or is_next_to_be_made))
    if not slash:
        is_a_kind = re.match(r"`? (?:files|modules)\b", sentence.text[start + len(path) :])
        is_marked = sentence.is_quoted(start) or extension[0] in (".md", ".sh")
        return is_marked and is_located and not (is_a_kind or _DESTINATION.search(before))
    if tree.find(top):
        return True
    # `lodash/fp.js` starts with a name that the code imports.
    is_imported = extension[0] in (".js", ".mjs", ".css", ".h", ".hpp") and top in project.code.words
    return extension[0] in {*tree.extensions, ".sh", ".md"} and not (is_imported or "." in top)


def _never_seen(project: ProjectFiles, written: str, path: str, is_claimed: bool) -> Iterator[Finding]:
    namesake = project.tree.find(posixpath.basename(path))
    reason = f"{path} is not in the project" + (f"; there is a {namesake}." if namesake else ".")
    yield Clue(written, reason) if is_claimed else Doubt(reason)
    if namesake:
        yield CodeMatch(namesake, is_instead=True)
