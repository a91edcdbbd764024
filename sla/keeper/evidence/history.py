"""Reads from git which files and lines were removed or renamed, and what exists only on other branches."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from sla.keeper.evidence import git
from sla.keeper.evidence.tree import FileTree, parents, path_suffixes

WORD = re.compile(r"\w+")
_LONG_HISTORY = 20
_NAME_BYTES = 20_000_000
_PATCH_BYTES = 16_000_000
_TRUNKS = ("main", "master", "trunk", "develop")
_OTHER_BRANCHES = ("--branches", "--remotes", "--not", "HEAD")
_CODE_PATHSPEC = (
    "--",
    ".",
    *(f":(exclude)*{end}" for end in (".lock", "-lock.*", ".sum", ".md", ".min.js", ".svg", ".map")),
)
_OPERATION_MARKERS = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG")


class Commit(NamedTuple):
    hash: str
    time: int

    def __str__(self) -> str:
        return f"commit {self.hash[:7]}"


class PathRemoval(NamedTuple):
    """A file that a commit moved or deleted. `to` is its new path, and empty for a deletion."""

    commit: Commit
    path: str
    to: str


class Hunk(NamedTuple):
    commit: Commit
    path: str
    removed: list[str]
    added: list[str]

    def replacement(self, word: str) -> str:
        """The word that replaced this one in an otherwise unchanged line, or an empty string."""
        for line in self.removed[:200]:
            pieces = re.split(rf"(?<!\w){re.escape(word)}(?!\w)", line.strip())
            if len(pieces) > 1:
                first, *rest = map(re.escape, pieces)
                pattern = re.compile(first + r"(\w+)" + r"(?:\1)".join(rest))
                matches = [pattern.fullmatch(new.strip()) for new in self.added[:200]]
                found = {match[1] for match in matches if match}
                if len(found) == 1 and word not in found:
                    return found.pop()
        return ""


class GitHistory:
    """The history of one checkout. Each property runs git once, when it is first used."""

    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self.has_failed = False

    def _ask(self, *arguments: str) -> list[str]:
        if not self._tree.is_git:
            return []
        output = git.ask(self._tree.root, *arguments)
        self.has_failed |= output.has_failed
        return output.text.splitlines()

    def _log(self, *arguments: str, limit: int, is_needed: bool = False) -> Iterator[tuple[Commit, str]]:
        """Yields each commit with its part of the log. `limit` is in bytes."""
        if not self._commit_count:
            return
        output = git.log(self._tree.root, *arguments, limit=limit)
        # Most failures, such as missing old files in a partial clone, give less evidence but nothing false.
        if output.has_failed and is_needed:
            self.has_failed = True
        pieces = re.split(r"(?:\A|(?<=[\n\0]))\x01([0-9a-f]{40,64}) (\d+)[\n\0]", output.text)
        entries = list(zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True))
        if output.is_cut or output.has_failed:
            entries = entries[:-1]  # The last one may be incomplete.
        for hash, time, body in entries:
            yield Commit(hash, int(time)), body.lstrip("\n")

    @cached_property
    def _commit_count(self) -> int:
        """Counts no further than `_LONG_HISTORY`."""
        lines = self._ask("rev-list", "--count", f"-{_LONG_HISTORY}", "--ignore-missing", "HEAD", "--")
        return int("".join(lines) or 0)

    @property
    def is_long(self) -> bool:
        """Whether the history is so long that a name that it never had probably belongs to another project."""
        return self._commit_count >= _LONG_HISTORY

    @cached_property
    def has_unfinished_operation(self) -> bool:
        """Whether a rebase, merge, cherry-pick, revert or bisection is in progress."""
        folders = self._ask("rev-parse", "--absolute-git-dir")
        return any(os.path.exists(os.path.join(folder, name)) for folder in folders for name in _OPERATION_MARKERS)

    @cached_property
    def unmerged(self) -> set[str]:
        """The commits of the checked-out branch that are not on the main branch. They may still be discarded."""
        if not self._commit_count:
            return set()
        refs = [f"refs/{place}/{name}" for place in ("heads", "remotes/*") for name in (*_TRUNKS, "HEAD")]
        trunks = self._ask("for-each-ref", "--format=%(objectname)", "--count=50", *refs)
        if not trunks:
            return set()
        return set(self._ask("rev-list", "HEAD", "--not", *trunks, "--"))

    @cached_property
    def _removals(self) -> dict[str, PathRemoval]:
        """The latest removal of each path."""
        found: dict[str, PathRemoval] = {}
        options = ("-z", "--name-status", "-M", "-l2000", "--diff-filter=DR", "-5000", "HEAD", "--")
        for commit, body in self._log(*options, limit=_NAME_BYTES):
            fields = iter(body.split("\0"))
            for status in filter(None, fields):
                path = next(fields, "")
                new_path = next(fields, "") if status[0] == "R" else ""
                found.setdefault(path, PathRemoval(commit, path, new_path))
        return found

    @cached_property
    def _removals_by_suffix(self) -> dict[str, list[PathRemoval]]:
        found = defaultdict(list)
        for path, removal in self._removals.items():
            if path not in self._tree.files:
                for name in _names_for(path):
                    found[name].append(removal)
        return found

    def removals_of(self, written: str) -> list[PathRemoval]:
        """The removals of this file, or of the files in this folder, newest first. Leading folders may be omitted."""
        return self._removals_by_suffix.get(written, [])

    def follow_moves(self, removal: PathRemoval) -> PathRemoval:
        """If the file was moved several times, returns its last move or its deletion."""
        for _ in range(50):
            if removal.to in self._tree.files or removal.to not in self._removals:
                break
            removal = self._removals[removal.to]
        return removal

    @cached_property
    def paths_on_branches(self) -> dict[str, Commit]:
        """The files and folders that were added on other branches, with the latest commit that did so."""
        found: dict[str, Commit] = {}
        options = ("-z", "--name-only", "--no-renames", "--diff-filter=A", "-20000", *_OTHER_BRANCHES, "--")
        for commit, body in self._log(*options, limit=_NAME_BYTES, is_needed=True):
            for path in body.split("\0"):
                for name in _names_for(path):
                    found.setdefault(name, commit)
        return found

    def _hunks(self, *revisions: str) -> Iterator[Hunk]:
        for commit, body in self._log("-p", "-U0", "-M", "-2000", *revisions, *_CODE_PATHSPEC, limit=_PATCH_BYTES):
            for section in re.split(r"(?m)^diff --git ", body):
                head, *hunks = re.split(r"(?m)^@@ .*\n", section)
                names = re.findall(r"(?m)^(?:---|\+\+\+) (?!/dev/null)(.*?)\t?$", head)
                if not names:
                    continue
                for hunk in hunks:
                    yield Hunk(commit, names[-1], _lines_marked(hunk, "-"), _lines_marked(hunk, "+"))

    @cached_property
    def hunks(self) -> list[Hunk]:
        """The changes to code in the recent history, newest first."""
        return list(self._hunks("HEAD"))

    @cached_property
    def additions_on_branches(self) -> list[Hunk]:
        return [hunk for hunk in self._hunks(*_OTHER_BRANCHES) if hunk.added]

    @cached_property
    def removals_by_word(self) -> dict[str, list[Hunk]]:
        """For each word, the latest hunks that removed a line with it."""
        found: dict[str, list[Hunk]] = {}
        for hunk in self.hunks:
            for word in set(WORD.findall("\n".join(hunk.removed))):
                hunks = found.setdefault(word, [])
                if len(hunks) < 40:
                    hunks.append(hunk)
        return found

    @cached_property
    def words_on_branches(self) -> dict[str, Commit]:
        """The words that were added on other branches, with the latest commit that did so."""
        found: dict[str, Commit] = {}
        for hunk in reversed(self.additions_on_branches):
            new = set(WORD.findall("\n".join(hunk.added))).difference(WORD.findall("\n".join(hunk.removed)))
            found.update(dict.fromkeys(new, hunk.commit))
        return found

    def differs_between_branches(self, removed: Commit | None, added_on_branch: Commit | None) -> bool:
        """Whether something that is missing here still exists on another branch.

        An addition that is older than the removal does not count, because its branch was probably squash-merged.
        """
        if added_on_branch and not (removed and removed.time > added_on_branch.time):
            return True
        return bool(removed and removed.hash in self.unmerged)


def _names_for(path: str) -> set[str]:
    """Every way to name the file or one of its folders, with any number of leading folders omitted."""
    return {suffix for each in (path, *parents(path)) for suffix in path_suffixes(each)}


def _lines_marked(hunk: str, sign: str) -> list[str]:
    """The hunk's lines that start with this sign. They are also split at CR, which git does not take for a line end."""
    lines = (line[1:].rstrip("\r") for line in hunk.split("\n") if line.startswith(sign))
    return [part for line in lines for part in line.split("\r") if len(part) < 1_000]
