"""Checks whether facts are out of date, by comparing them with the project's files and git history.

It uses no model and writes nothing. Each check looks for one kind of name in a fact's sentences: `paths`, `commands`,
`package_managers`, `symbols`, `ports` and `deadlines`. `verdict` combines their results for each fact.
"""

import os
from typing import Self

from sla.keeper.evidence import paths, verdict
from sla.keeper.evidence.commands import CommandCheck
from sla.keeper.evidence.excerpts import Excerpts
from sla.keeper.evidence.package_managers import PackageManagerCheck
from sla.keeper.evidence.ports import PortCheck
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.results import CheckResult, Clue, CodeMatch, Doubt, Examination
from sla.keeper.evidence.sentences import Sentence, sentences_of
from sla.keeper.evidence.symbols import SymbolCheck
from sla.keeper.evidence.tree import FileTree
from sla.store.facts import Fact

__all__ = ["Clue", "Examination", "FactChecker", "examine_without_project"]

_MAX_GLOBS = 20


class FactChecker:
    """Checks facts against one project."""

    def __init__(self, project: ProjectFiles) -> None:
        self._project = project
        self._checks = (CommandCheck(project), PackageManagerCheck(project), SymbolCheck(project), PortCheck(project))
        self._excerpts = Excerpts(project.tree)

    @classmethod
    def of(cls, roots: list[str]) -> Self | None:
        """`roots` are the project's checkouts, the main one first. Returns None if all are missing or unmounted."""
        present = [os.path.realpath(root) for root in roots if os.path.isdir(root)]
        for root in present:
            tree = FileTree(root)
            if not tree.is_empty:
                return cls(ProjectFiles(tree, [other for other in present if other != root]))
        return None

    def examine(self, facts: list[Fact]) -> dict[str, Examination]:
        """Returns what the checks found, by the fact's id."""
        checked = []
        all_results = []
        for fact in facts:
            sentences = sentences_of(fact)
            results = self._check(fact, sentences)
            checked.append((fact, sentences, results))
            all_results += results

        caveat = self._project.why_unreliable
        if not caveat and self._seems_another_project(all_results):
            caveat = "the folder may hold another project now"

        examinations = {}
        for fact, sentences, results in checked:
            code = self._excerpts.unredacted(_matches(results))
            if caveat:
                results = [_weakened(result, caveat) for result in results]
            results = verdict.limit_proposals(fact, sentences, results) + verdict.passed_deadlines(fact, sentences)
            examinations[fact.id] = verdict.examination(results, code)
        return examinations

    def excerpts(self, fact: Fact, max_characters: int) -> list[tuple[str, str]]:
        """The files that hold what the fact mentions, each as its path and a few redacted lines."""
        results = self._check(fact, sentences_of(fact))
        return self._excerpts.redacted(_matches(results), max_characters)

    def _check(self, fact: Fact, sentences: list[Sentence]) -> list[CheckResult]:
        results: list[CheckResult] = []
        for glob in fact.paths[:_MAX_GLOBS]:
            results += paths.check_glob(self._project, glob)
        for sentence in sentences:
            results += paths.check(self._project, sentence)
            for check in self._checks:
                results += check.check(sentence)
        return results

    def _seems_another_project(self, results: list[CheckResult]) -> bool:
        """Whether no named file exists, and files are missing from three or more folders that git has never seen."""
        top_folders = set()
        for result in results:
            if isinstance(result, Clue) and "/" in result.subject:
                top_folders.add(result.subject.removeprefix("./").partition("/")[0])
        tree = self._project.tree
        history = self._project.history
        has_known_folder = any(tree.find(folder) or history.removals_of(folder) for folder in top_folders)
        has_named_file = any(match.path and not match.word for match in _matches(results))
        return len(top_folders) >= 3 and not has_known_folder and not has_named_file


def examine_without_project(facts: list[Fact]) -> dict[str, Examination]:
    """Checks facts that belong to no project. Only their deadlines can be checked."""
    return {fact.id: verdict.examination(verdict.passed_deadlines(fact, sentences_of(fact)), []) for fact in facts}


def _matches(results: list[CheckResult]) -> list[CodeMatch]:
    return [result for result in results if isinstance(result, CodeMatch)]


def _weakened(result: CheckResult, caveat: str) -> CheckResult:
    if isinstance(result, Clue):
        return Doubt(f"{result.reason.removesuffix('.')}, but {caveat}.")
    return result
