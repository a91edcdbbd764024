"""Reads the scripts, targets and programs that a project's build files define now, and those that were removed."""

import json
import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from sla.keeper.evidence.history import Commit, Hunk
from sla.keeper.evidence.project import ProjectFiles


def _json_keys(text: str) -> list[str]:
    return re.findall(r'"([^"\n]+)"\s*:\s*"', text)


def _package_scripts(text: str) -> list[str]:
    try:
        return list(json.loads(text).get("scripts") or ())
    except (ValueError, AttributeError, TypeError, RecursionError):
        return _json_keys(text)


def _make_targets(text: str) -> list[str]:
    rules = re.findall(r"(?m)^(?!\t)([^:=#\n]+):(?!:?=)", text.replace("\\\n", " "))
    return [name for rule in rules for name in rule.split()]


def _just_recipes(text: str) -> list[str]:
    names = re.findall(r"(?m)^(?:alias +([\w-]+)|mod\?? +([\w-]+)|@?([\w-]+)(?: [^:\n]*)?:(?!=))", text)
    return ["".join(name) for name in names]


def _cargo_names(text: str) -> list[str]:
    return re.findall(r"""(?m)^\s*name\s*=\s*["']([\w-]+)""", text)


def _entry_points(text: str) -> list[str]:
    return re.findall(r"""(?m)^\s*"?([\w-]+)"?\s*=\s*["'][\w.]+:[\w.]+["']""", text)


class ManifestKind(NamedTuple):
    """One kind of build file, such as package.json."""

    noun: str  # What this kind of file defines, for messages.
    usual_file: str  # The file's name, for messages.
    file_pattern: str
    read_names: Callable[[str], list[str]]


SCRIPT = ManifestKind("script", "package.json", r"package\.json", _package_scripts)
TARGET = ManifestKind("target", "Makefile", r"(?:GNU)?[Mm]akefile(?:\.\w+)?|.*\.(?:mk|make|mak)", _make_targets)
RECIPE = ManifestKind("recipe", "justfile", r"\.?[Jj]ustfile|.*\.just", _just_recipes)
CRATE = ManifestKind("crate or program", "Cargo.toml", r"Cargo\.toml", _cargo_names)
ENTRY_POINT = ManifestKind("script", "pyproject.toml", r"pyproject\.toml", _entry_points)


class Manifests:
    """All build files of one kind, in every folder, because a fact seldom says in which package its command runs."""

    def __init__(self, project: ProjectFiles, kind: ManifestKind) -> None:
        self._project = project
        self._kind = kind
        self.texts = {path: project.tree.read(path) for path in project.tree.named(kind.file_pattern)}
        # The file that defines each name. Of several, the one nearest to the root wins.
        self.names = {name: path for path, text in reversed(self.texts.items()) for name in kind.read_names(text)}

    @cached_property
    def words(self) -> set[str]:
        return {word for text in self.texts.values() for word in re.findall(r"[\w-]+", text)}

    @cached_property
    def dependencies(self) -> set[str]:
        """Names that may be installed programs: those that scripts call, and each word of a dependency's name."""
        text = "\n".join(self.texts.values())
        packages = " ".join(re.findall(r'"([^"\n]+)"\s*:\s*"(?:[\^~<>=*\d]|latest|\w+:)', text))
        programs = re.findall(r'(?::\s*"|&& )([\w-]+)', text)
        return {*re.findall(r"\w+", packages), *re.findall(r"[\w-]+", packages), *programs} - {"test"}

    @cached_property
    def _patterns(self) -> list[list[str]]:
        """For each make target with a `%` or a variable in its name, the literal parts of that name."""
        if self._kind is not TARGET:
            return []
        return [re.split(r"%|\$.*", name) for name in self.names if re.search(r"[%$]", name) and "/" not in name]

    @cached_property
    def _is_partial(self) -> bool:
        """Whether some definitions are out of sight, in a file that is missing, unreadable or generated."""
        tree = self._project.tree
        included = re.findall(r"(?m)^[-s]?(?:include|import\??) +['\"]?([^\s'\"]+)", "\n".join(self.texts.values()))
        is_unread = any(tree.find(name) not in self.texts for name in included if ".env" not in name)
        is_generated = self._kind is TARGET and tree.named(r"CMakeLists\.txt|configure(?:\.ac)?")
        return bool(is_unread or is_generated or not all(self.texts.values()))

    def may_define(self, name: str) -> bool:
        """Whether a pattern rule, a variable or a file that cannot be read may define the name."""
        if self._is_partial:
            return True
        if self._kind is TARGET and ("%" in self.names or ".DEFAULT" in self.names):
            return True
        for parts in self._patterns:
            matches = name.startswith(parts[0]) and name.endswith(parts[-1])
            # A target that is only a variable matches anything, so the name must also occur in the file.
            if matches and (any(parts) or name in self.words):
                return True
        return False

    def _names_in(self, hunk: Hunk, lines: list[str]) -> set[str]:
        if not re.fullmatch(self._kind.file_pattern, hunk.path.rpartition("/")[2]):
            return set()
        return set(self._kind.read_names("\n".join(lines)))

    def _names_added(self, hunk: Hunk) -> set[str]:
        return self._names_in(hunk, hunk.added) - self._names_in(hunk, hunk.removed)

    @cached_property
    def removals(self) -> dict[str, Hunk]:
        """For each name, the latest hunk that removed or changed its line."""
        hunks = reversed(self._project.history.hunks)
        return {name: hunk for hunk in hunks for name in self._names_in(hunk, hunk.removed)}

    @cached_property
    def on_branches(self) -> dict[str, Commit]:
        """For each name that was added on another branch, the latest commit that did so."""
        hunks = reversed(self._project.history.additions_on_branches)
        return {name: hunk.commit for hunk in hunks for name in self._names_added(hunk)}

    def successors(self, hunk: Hunk) -> list[str]:
        """The names that this hunk added, and that are still defined."""
        return sorted(self._names_added(hunk) & self.names.keys())

    @cached_property
    def _changes_with_successors(self) -> set[tuple[Commit, str]]:
        hunks = self._project.history.hunks
        return {(hunk.commit, hunk.path) for hunk in hunks if self.successors(hunk)}

    def commit_adds_names(self, hunk: Hunk) -> bool:
        """Whether the hunk's commit added a name that is still defined, anywhere in the same file."""
        return (hunk.commit, hunk.path) in self._changes_with_successors
