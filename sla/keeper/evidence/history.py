"""What git remembers: files and lines that went away, and what exists only on other branches."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from sla.keeper.evidence import git
from sla.keeper.evidence.tree import Tree, endings, parents

WORD = re.compile(r"\w+")
_LONG = 20
_NAME_BYTES = 20_000_000
_PATCH_BYTES = 16_000_000
_TRUNKS = ("main", "master", "trunk", "develop")
_OTHERS = ("--branches", "--remotes", "--not", "HEAD")
_CODE = ("--", ".", *(f":(exclude)*{end}" for end in (".lock", "-lock.*", ".sum", ".md", ".min.js", ".svg", ".map")))
_UNDER_WAY = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG")


class Commit(NamedTuple):
    hash: str
    time: int

    def __str__(self) -> str:
        return f"commit {self.hash[:7]}"


class Departure(NamedTuple):
    """`to` is empty for a deletion."""

    commit: Commit
    path: str
    to: str


class Hunk(NamedTuple):
    commit: Commit
    path: str
    removed: list[str]
    added: list[str]

    def replacement(self, word: str) -> str:
        """The word that took this one's place in a line that is otherwise the same."""
        for line in self.removed[:200]:
            pieces = re.split(rf"(?<!\w){re.escape(word)}(?!\w)", line.strip())
            if len(pieces) > 1:
                first, *rest = map(re.escape, pieces)
                pattern = re.compile(first + r"(\w+)" + r"(?:\1)".join(rest))
                found = {match[1] for new in self.added[:200] if (match := pattern.fullmatch(new.strip()))}
                if len(found) == 1 and word not in found:
                    return found.pop()
        return ""


class GitHistory:
    """Each property asks git once, when it is first needed."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.has_failed = False

    def _ask(self, *arguments: str) -> list[str]:
        if not self._tree.is_git:
            return []
        answer = git.ask(self._tree.root, *arguments)
        self.has_failed |= answer.has_failed
        return answer.text.splitlines()

    def _log(self, *arguments: str, limit: int, is_needed: bool = False) -> Iterator[tuple[Commit, str]]:
        answer = git.log(self._tree.root, *arguments, limit=limit) if self._length else git.Answer("", False)
        # Without a file's old text, as in a partial clone, there is less evidence but nothing false.
        self.has_failed |= answer.has_failed and is_needed
        pieces = re.split(r"(?:\A|(?<=[\n\0]))\x01([0-9a-f]{40,64}) (\d+)[\n\0]", answer.text)
        entries = list(zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True))
        for hash, time, body in entries[:-1] if answer.is_cut or answer.has_failed else entries:
            yield Commit(hash, int(time)), body.lstrip("\n")

    @cached_property
    def _length(self) -> int:
        return int("".join(self._ask("rev-list", "--count", f"-{_LONG}", "--ignore-missing", "HEAD", "--")) or 0)

    @property
    def is_long(self) -> bool:
        """Long enough that what it never held was probably never meant to be here."""
        return self._length >= _LONG

    @cached_property
    def is_under_way(self) -> bool:
        folders = self._ask("rev-parse", "--absolute-git-dir")
        return any(os.path.exists(os.path.join(folder, name)) for folder in folders for name in _UNDER_WAY)

    @cached_property
    def unmerged(self) -> set[str]:
        """Commits of the checked-out branch that the main line lacks. They may yet be thrown away."""
        locations = [f"refs/{location}/{name}" for location in ("heads", "remotes/*") for name in (*_TRUNKS, "HEAD")]
        trunks = self._ask("for-each-ref", "--format=%(objectname)", "--count=50", *locations) if self._length else []
        return set(self._ask("rev-list", "HEAD", "--not", *trunks, "--")) if trunks else set()

    @cached_property
    def _departures(self) -> dict[str, Departure]:
        found: dict[str, Departure] = {}
        options = ("-z", "--name-status", "-M", "-l2000", "--diff-filter=DR", "-5000", "HEAD", "--")
        for commit, body in self._log(*options, limit=_NAME_BYTES):
            fields = iter(body.split("\0"))
            for status in filter(None, fields):
                path = next(fields, "")
                found.setdefault(path, Departure(commit, path, next(fields, "") if status[0] == "R" else ""))
        return found

    @cached_property
    def _departures_by_name(self) -> dict[str, list[Departure]]:
        found = defaultdict(list)
        for path, departure in self._departures.items():
            if path not in self._tree.files:
                for name in {ending for each in (path, *parents(path)) for ending in endings(each)}:
                    found[name].append(departure)
        return found

    def departures(self, written: str) -> list[Departure]:
        """Of the file, or the files in the folder, that a path names from any parent. The newest is first."""
        return self._departures_by_name.get(written, [])

    def last_step(self, departure: Departure) -> Departure:
        for _ in range(50):
            if departure.to in self._tree.files or departure.to not in self._departures:
                break
            departure = self._departures[departure.to]
        return departure

    @cached_property
    def paths_on_branches(self) -> dict[str, Commit]:
        found: dict[str, Commit] = {}
        options = ("-z", "--name-only", "--no-renames", "--diff-filter=A", "-20000", *_OTHERS, "--")
        for commit, body in self._log(*options, limit=_NAME_BYTES, is_needed=True):
            for path in body.split("\0"):
                for each in (path, *parents(path)):
                    for ending in endings(each):
                        found.setdefault(ending, commit)
        return found

    def _hunks(self, *revisions: str) -> Iterator[Hunk]:
        for commit, body in self._log("-p", "-U0", "-M", "-2000", *revisions, *_CODE, limit=_PATCH_BYTES):
            for section in re.split(r"(?m)^diff --git ", body):
                head, *hunks = re.split(r"(?m)^@@ .*\n", section)
                names = re.findall(r"(?m)^(?:---|\+\+\+) (?!/dev/null)(.*?)\t?$", head)
                for hunk in hunks if names else ():
                    yield Hunk(commit, names[-1], _marked(hunk, "-"), _marked(hunk, "+"))

    @cached_property
    def hunks(self) -> list[Hunk]:
        return list(self._hunks("HEAD"))

    @cached_property
    def additions_on_branches(self) -> list[Hunk]:
        return [hunk for hunk in self._hunks(*_OTHERS) if hunk.added]

    @cached_property
    def removals_by_word(self) -> dict[str, list[Hunk]]:
        found: dict[str, list[Hunk]] = {}
        for hunk in self.hunks:
            for word in set(WORD.findall("\n".join(hunk.removed))):
                if len(hunks := found.setdefault(word, [])) < 40:
                    hunks.append(hunk)
        return found

    @cached_property
    def words_on_branches(self) -> dict[str, Commit]:
        found: dict[str, Commit] = {}
        for hunk in reversed(self.additions_on_branches):
            new = set(WORD.findall("\n".join(hunk.added))).difference(WORD.findall("\n".join(hunk.removed)))
            found.update(dict.fromkeys(new, hunk.commit))
        return found

    def is_in_flux(self, removed: Commit | None, added_on_branch: Commit | None) -> bool:
        """Whether another branch has what this one lacks. A branch that was squashed before the removal has no say."""
        if added_on_branch and not (removed and removed.time > added_on_branch.time):
            return True
        return bool(removed and removed.hash in self.unmerged)


def _marked(hunk: str, sign: str) -> list[str]:
    """To git, a file with only CR for line ends is one line."""
    lines = (line[1:].rstrip("\r") for line in hunk.split("\n") if line.startswith(sign))
    return [part for line in lines for part in line.split("\r") if len(part) < 1_000]
