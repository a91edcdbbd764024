"""The scripts, targets and programs that a project's build files define, now and in the past."""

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


class Kind(NamedTuple):
    noun: str
    home: str
    files: str
    read: Callable[[str], list[str]]


SCRIPT = Kind("script", "package.json", r"package\.json", _package_scripts)
TARGET = Kind("target", "Makefile", r"(?:GNU)?[Mm]akefile(?:\.\w+)?|.*\.(?:mk|make|mak)", _make_targets)
RECIPE = Kind("recipe", "justfile", r"\.?[Jj]ustfile|.*\.just", _just_recipes)
CRATE = Kind("crate or program", "Cargo.toml", r"Cargo\.toml", _cargo_names)
ENTRY_POINT = Kind("script", "pyproject.toml", r"pyproject\.toml", _entry_points)


class Manifests:
    """All files of one kind, at any depth: a fact seldom says in which package its command runs."""

    def __init__(self, project: ProjectFiles, kind: Kind) -> None:
        self._project, self._kind = project, kind
        self.texts = {path: project.tree.read(path) for path in project.tree.named(kind.files)}
        self.names = {name: path for path, text in reversed(self.texts.items()) for name in kind.read(text)}

    @cached_property
    def words(self) -> set[str]:
        return {word for text in self.texts.values() for word in re.findall(r"[\w-]+", text)}

    @cached_property
    def dependencies(self) -> set[str]:
        """With the programs that scripts call, and each word of a name: `@playwright/test` brings `playwright`."""
        text = "\n".join(self.texts.values())
        packages = " ".join(re.findall(r'"([^"\n]+)"\s*:\s*"(?:[\^~<>=*\d]|latest|\w+:)', text))
        programs = re.findall(r'(?::\s*"|&& )([\w-]+)', text)
        return {*re.findall(r"\w+", packages), *re.findall(r"[\w-]+", packages), *programs} - {"test"}

    @cached_property
    def _patterns(self) -> list[list[str]]:
        computed = (name for name in self.names if re.search(r"[%$]", name)) if self._kind is TARGET else ()
        return [re.split(r"%|\$.*", name) for name in computed if "/" not in name]

    @cached_property
    def _is_partial(self) -> bool:
        tree = self._project.tree
        included = re.findall(r"(?m)^[-s]?(?:include|import\??) +['\"]?([^\s'\"]+)", "\n".join(self.texts.values()))
        is_unread = any(tree.find(name) not in self.texts for name in included if ".env" not in name)
        is_generated = self._kind is TARGET and tree.named(r"CMakeLists\.txt|configure(?:\.ac)?")
        return bool(is_unread or is_generated or not all(self.texts.values()))

    def may_define(self, name: str) -> bool:
        """Through a pattern rule, a variable or a file that cannot be read."""
        is_computed = any(
            name.startswith(parts[0]) and name.endswith(parts[-1]) and (any(parts) or name in self.words)
            for parts in self._patterns
        )
        return (
            is_computed or self._is_partial or (self._kind is TARGET and not {"%", ".DEFAULT"}.isdisjoint(self.names))
        )

    def _names_in(self, hunk: Hunk, lines: list[str]) -> set[str]:
        is_manifest = re.fullmatch(self._kind.files, hunk.path.rpartition("/")[2])
        return set(self._kind.read("\n".join(lines))) if is_manifest else set()

    @cached_property
    def removals(self) -> dict[str, Hunk]:
        hunks = reversed(self._project.history.hunks)
        return {name: hunk for hunk in hunks for name in self._names_in(hunk, hunk.removed)}

    @cached_property
    def on_branches(self) -> dict[str, Commit]:
        return {
            name: hunk.commit
            for hunk in reversed(self._project.history.additions_on_branches)
            for name in self._names_in(hunk, hunk.added) - self._names_in(hunk, hunk.removed)
        }

    def successors(self, hunk: Hunk) -> list[str]:
        """The names that came in as this hunk's went out."""
        new = self._names_in(hunk, hunk.added) - self._names_in(hunk, hunk.removed)
        return sorted(new & self.names.keys())

    @cached_property
    def _growth(self) -> set[tuple[Commit, str]]:
        hunks = self._project.history.hunks
        return {(hunk.commit, hunk.path) for hunk in hunks if self.successors(hunk)}

    def has_grown(self, hunk: Hunk) -> bool:
        return (hunk.commit, hunk.path) in self._growth
