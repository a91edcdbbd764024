"""Checks facts against the project as it is now and against its history, with no model. It writes nothing."""

import os
from typing import Self

from sla.keeper.evidence import paths, verdict
from sla.keeper.evidence.commands import Commands
from sla.keeper.evidence.excerpts import Excerpts
from sla.keeper.evidence.findings import Clue, CodeMatch, Doubt, Examination, Finding
from sla.keeper.evidence.managers import Managers
from sla.keeper.evidence.ports import Ports
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.sentences import Sentence, sentences_of
from sla.keeper.evidence.symbols import Symbols
from sla.keeper.evidence.tree import Tree
from sla.store.facts import Fact

__all__ = ["Clue", "Examination", "Survey", "examine_alone"]


class Survey:
    def __init__(self, project: ProjectFiles) -> None:
        self._project = project
        self._checks = (Commands(project), Managers(project), Symbols(project), Ports(project))
        self._excerpts = Excerpts(project.tree)

    @classmethod
    def of(cls, roots: list[str]) -> Self | None:
        """`roots` are the project's checkouts, the main one first. None if it is absent or unmounted."""
        present = [os.path.realpath(root) for root in roots if os.path.isdir(root)]
        for root in present:
            if not (tree := Tree(root)).is_vacant:
                return cls(ProjectFiles(tree, [other for other in present if other != root]))
        return None

    def examine(self, facts: list[Fact]) -> dict[str, Examination]:
        read = [(fact, sentences_of(fact)) for fact in facts]
        found = [self._findings(fact, sentences) for fact, sentences in read]
        obstacle = self._project.obstacle or self._strangeness(found)
        examinations = {}
        for (fact, sentences), findings in zip(read, found, strict=True):
            lines = self._excerpts.unredacted(_matches(findings))
            if obstacle:
                findings = [_doubted(each, obstacle) for each in findings]
            findings = verdict.weighed(fact, sentences, findings) + verdict.passed_deadlines(fact, sentences)
            examinations[fact.id] = verdict.examination(findings, lines)
        return examinations

    def excerpts(self, fact: Fact, room: int) -> list[tuple[str, str]]:
        """Paths, each with a few redacted lines, in at most `room` characters."""
        return self._excerpts.within(_matches(self._findings(fact, sentences_of(fact))), room)

    def _findings(self, fact: Fact, sentences: list[Sentence]) -> list[Finding]:
        found = [each for glob in fact.paths[:20] for each in paths.check_glob(self._project, glob)]
        for sentence in sentences:
            found += paths.check(self._project, sentence)
            found += [each for check in self._checks for each in check.check(sentence)]
        return found

    def _strangeness(self, found: list[list[Finding]]) -> str:
        """Files are missing from many folders, and neither the project nor its history knows even those folders."""
        subjects = (each.subject for findings in found for each in findings if isinstance(each, Clue))
        tops = {subject.removeprefix("./").partition("/")[0] for subject in subjects if "/" in subject}
        tree, history = self._project.tree, self._project.history
        is_known = any(tree.find(top) or history.departures(top) for top in tops)
        has_files = any(each.path and not each.word for findings in found for each in _matches(findings))
        return "the folder may hold another project now" if len(tops) >= 3 and not (is_known or has_files) else ""


def examine_alone(facts: list[Fact]) -> dict[str, Examination]:
    """For facts that belong to no project, where only a date can be checked."""
    return {fact.id: verdict.examination(verdict.passed_deadlines(fact, sentences_of(fact)), []) for fact in facts}


def _matches(findings: list[Finding]) -> list[CodeMatch]:
    return [each for each in findings if isinstance(each, CodeMatch)]


def _doubted(finding: Finding, obstacle: str) -> Finding:
    return Doubt(f"{finding.reason.removesuffix('.')}, but {obstacle}.") if isinstance(finding, Clue) else finding
