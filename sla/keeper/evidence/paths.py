"""Checks whether the files and folders that a fact names were deleted or moved."""

import os
import posixpath
import re
from collections.abc import Iterator

from sla.keeper.evidence.history import PathRemoval
from sla.keeper.evidence.ignore_rules import is_usually_output
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.results import CheckResult, Clue, CodeMatch, Doubt
from sla.keeper.evidence.sentences import Sentence, Stance

_TOKEN = re.compile(r"(?:(?!\]\()[^\s`\"'“”‘’,;|=\u3000-\u303f\uff00-\uffef])+")
_EXTENSION = re.compile(r"\.[a-z][a-z\d]{0,9}$")
_PATH_WITH_SPACES = re.compile(r"[^\s.]*/[^\s./]+(?: [^\s./-][^\s.]*)+(?:\.[a-z\d]+|/)")
# Absolute paths, URLs, variables and options.
_OUTSIDE = re.compile(r"^(?:[~/@$%-]|\.\./|[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|io|dev|ai|app|co|test|local)/)|:|/\.\./")
_PLACEHOLDER = re.compile(
    r"[*?<>{}$…]|\.\.\.|NNN|YYYY|(?i:xxx|path/to|(?<![a-z])(?:foo|bar|baz|your|my[-_]?(?:feature|component|module|file))"
    r"(?![a-z]))|^[a-z]/[a-z](?:[./]|$)|(?:^|/)(?:X|N|NAME|[A-Za-z]+[-_]?[Nn]ame|My[A-Z]\w+)(?:[./]|$)"
)
# These three match the text before a path: it says where something is, where something goes, or what to run.
_LOCATES = re.compile(r"\b(?:in|at|under|see|edit|read|follow|run|from|is|by|update)$")
_DESTINATION = re.compile(r"\b(?:put|save|write|store|keep|place|add|go|goes|belongs?)\b")
_RUNS = re.compile(r"(?:^|\b(?:python3?|node|bash|sh|tsx|ts-node|ruby|run|source|pytest|-r|-f) )$")
_ANCHOR = re.compile(r"(?:::\w.*|:\d+(?:[:-]\d+)?|:\w+(?:\(\))?|#[\w-]+)\)?[.:]?$")
_PATH_LIKE = re.compile(r"[/\\]|\.[a-z]|^[A-Z][a-z]+file$")
# Other things whose names contain slashes.
_NOT_A_FOLDER = re.compile(r"\bbranch|\bimport|\bprefix|\bbucket|\broute")


def check(project: ProjectFiles, sentence: Sentence) -> Iterator[CheckResult]:
    for start, written in _path_candidates(sentence.text):
        path = _relative(project, written)
        if not path or _OUTSIDE.search(path) or _PLACEHOLDER.search(path):
            continue
        stance = sentence.stance(start, start + len(written))
        result = _look_up(project, written, path)
        if isinstance(result, CodeMatch):
            yield result
        elif stance is Stance.MENTION:
            continue
        elif isinstance(result, Clue):
            # A rule against editing a file is out of date if the file has moved, but not if it was deleted.
            is_claimed = stance is Stance.CLAIM or (stance is Stance.PROTECTS and result.now)
            yield result if is_claimed else Doubt(result.reason)
        elif isinstance(result, Doubt):
            yield result
        elif _looks_like_a_path(project, written, path):
            is_claimed = stance is Stance.CLAIM and _must_exist(project, sentence, start, path)
            yield from _never_existed(project, written, path, is_claimed)


def check_glob(project: ProjectFiles, glob: str) -> Iterator[CheckResult]:
    """Checks one of a fact's `paths` globs. The clue is never proposable: a glob only says where the fact applies."""
    literal = re.split(r"[*?\[{]", glob)[0]
    if literal != glob:
        literal = literal.rpartition("/")[0]
    path = _relative(project, literal)
    if not path or _OUTSIDE.search(path):
        return
    result = _look_up(project, path, path)
    if isinstance(result, Clue):
        yield Clue(glob, f"The fact applies to {glob}, but {result.reason}")


def _path_candidates(text: str) -> Iterator[tuple[int, str]]:
    """Yields each word that may be a path, with its position."""
    for match in re.finditer(r"([`\"])([^`\"]+)\1", text):
        if _PATH_WITH_SPACES.fullmatch(match[2]):
            yield match.start(2), match[2]
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    if text.count("**") % 2 == 0 and "/**" not in text:
        text = text.replace("**", "  ")  # These are Markdown's bold marks, and not part of a glob.
    for match in _TOKEN.finditer(text):
        word = _without_punctuation(match[0])
        if len(word) < 300 and _PATH_LIKE.search(word):
            yield match.start() + match[0].find(word), word


def _without_punctuation(token: str) -> str:
    """Removes a line number or anchor, and brackets that are not part of the path, as those in `(auth)/[id]` are."""
    word = _ANCHOR.sub("", token).rstrip(".:!?")
    if ")/" not in word:
        word = word.removeprefix("](").removeprefix("(")
    if "]" not in word:
        word = word.lstrip("[")
    if word.count(")") > word.count("("):
        word = word.rstrip(").")
    return word


def _relative(project: ProjectFiles, written: str) -> str:
    path = written.replace("\\", "/")
    for root in project.roots:
        path = path.removeprefix(root.replace(os.sep, "/") + "/")
    return path.removeprefix("./").rstrip("/")


def _look_up(project: ProjectFiles, written: str, path: str) -> CheckResult | None:
    """Returns None if the path is neither in the project nor in its history."""
    tree = project.tree
    history = project.history
    if path in tree.files or any(os.path.lexists(os.path.join(root, path)) for root in project.roots):
        return CodeMatch(path)
    found = tree.find(path) or tree.find(path.removeprefix(os.path.basename(tree.root) + "/"))
    if found and "/" not in path:
        return CodeMatch(found)
    removals = history.removals_of(path)
    # A path that matches the end of an existing path is accepted, unless git saw exactly this path being moved.
    if found and not any(removal.path == path and removal.to for removal in removals[:50]):
        return CodeMatch(found)
    if tree.is_in_opaque_folder(path) or tree.ignore_rules.may_cover(path):
        return CodeMatch("")
    removed_in = removals[0].commit if removals else None
    if history.differs_between_branches(removed_in, history.paths_on_branches.get(path)):
        return Doubt(f"{path} is not in this checkout, but is on another branch.")
    if path in tree.uncommitted_deletions:
        return Clue(written, f"{path} was deleted, though that is not committed yet.")
    if removals:
        return _moved_or_deleted(project, written, path, removals)
    return None


def _moved_or_deleted(project: ProjectFiles, written: str, path: str, removals: list[PathRemoval]) -> Clue:
    """`removals` are those of the file, or of each file in the folder."""
    tree = project.tree
    history = project.history
    # Whether the fact gives the path from the project's root. A shorter form may mean a file that was never here.
    is_full_path = True
    # Where the path is now according to each moved file. An empty string stands for an unclear move.
    destinations = set()
    last = history.follow_moves(removals[0])
    for removal in removals[:200]:
        above, _, below = f"/{removal.path}/".partition(f"/{path}/")
        if above:
            is_full_path = False
        move = history.follow_moves(removal)
        if not move.to:
            continue
        last = move
        tail = f"/{below}".rstrip("/")
        is_clear = move.to in tree.files and move.to.endswith(tail) and move.commit.hash not in history.unmerged
        destinations.add(move.to.removesuffix(tail) if is_clear else "")

    if len(destinations) == 1 and "" not in destinations:
        destination = destinations.pop()
        # Git takes any two empty files for a rename.
        is_empty_file = destination in tree.files and not tree.read(destination).strip()
        is_proposable = is_full_path and path in written and not is_empty_file
        reason = f"{path} was moved to {destination} in {last.commit}."
        return Clue(written, reason, is_proposable, _written_alike(written, path, destination))
    if last.to:
        return Clue(written, f"{path} is gone: {last.path} was moved to {last.to} in {last.commit}.")
    similar = tree.find(posixpath.splitext(posixpath.basename(path))[0])
    if similar:
        return Clue(written, f"{path} was deleted in {last.commit}; there is a {similar}.")
    is_proposable = is_full_path and last.commit.hash not in history.unmerged
    return Clue(written, f"{path} was deleted in {last.commit}.", is_proposable)


def _written_alike(written: str, old_path: str, new_path: str) -> str:
    """The new path, with the prefix or the final slash that the fact gave the old one."""
    if written.startswith(("./", "/")):
        return written.replace(old_path, new_path)
    if written.endswith("/"):
        return new_path + "/"
    return new_path


def _looks_like_a_path(project: ProjectFiles, written: str, path: str) -> bool:
    """Rules out words such as `and/or`, `feat/login`, `Node.js` and `os.path`."""
    if written.endswith("/"):
        return True
    extension = _EXTENSION.search(path)
    if "/" in path:
        return bool(extension or project.tree.find(posixpath.dirname(path)))
    if not extension or re.fullmatch(r"[A-Z]\w+\.js", path):
        return False
    return _is_usual_extension(project, extension[0])


def _is_usual_extension(project: ProjectFiles, extension: str) -> bool:
    return extension in project.tree.extensions or extension in (".sh", ".md")


def _must_exist(project: ProjectFiles, sentence: Sentence, start: int, path: str) -> bool:
    """Whether the wording says that this path exists. It is used only where the history is too short to tell."""
    if project.history.is_long or sentence.is_about_creating(start) or is_usually_output(path):
        return False
    for opening, end in sentence.quoted:
        if opening <= start < end and not _RUNS.search(sentence.text[opening:start]):
            return False  # A command's argument may be the file that it writes.

    tree = project.tree
    before = sentence.before(start)
    after = sentence.text[start + len(path) :]
    is_location = bool(_LOCATES.search(before)) or sentence.text[:start].rstrip("` ").endswith(":")
    is_destination = bool(_DESTINATION.search(before))
    top_folder = path.partition("/")[0]
    extension = _EXTENSION.search(path)

    if not extension:
        may_be_created = is_destination and ("/" not in path or tree.find(posixpath.dirname(path)))
        is_folder = (after.startswith("/") and "/" in path) or (tree.find(top_folder) and sentence.is_quoted(start))
        return bool(is_folder) and is_location and not may_be_created and not _NOT_A_FOLDER.search(sentence.prose)
    if "/" not in path:
        names_a_kind_of_file = re.match(r"`? (?:files|modules)\b", after)
        is_file_name = sentence.is_quoted(start) or extension[0] in (".md", ".sh")
        return is_file_name and is_location and not names_a_kind_of_file and not is_destination
    if tree.find(top_folder):
        return True
    # A path such as `lodash/fp.js` starts with the name of a package that the code imports.
    is_imported = extension[0] in (".js", ".mjs", ".css", ".h", ".hpp") and top_folder in project.code.words
    return _is_usual_extension(project, extension[0]) and not is_imported and "." not in top_folder


def _never_existed(project: ProjectFiles, written: str, path: str, is_claimed: bool) -> Iterator[CheckResult]:
    similar = project.tree.find(posixpath.basename(path))
    reason = f"{path} is not in the project."
    if similar:
        reason = f"{path} is not in the project; there is a {similar}."
    yield Clue(written, reason) if is_claimed else Doubt(reason)
    if similar:
        yield CodeMatch(similar, is_substitute=True)
