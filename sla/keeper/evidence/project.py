"""Gives the checks a project's file list, code index and git history. The last two are read on first use."""

from functools import cached_property

from sla.keeper.evidence.code import CodeIndex
from sla.keeper.evidence.history import GitHistory
from sla.keeper.evidence.tree import FileTree


class ProjectFiles:
    def __init__(self, tree: FileTree, other_roots: list[str]) -> None:
        self.tree = tree
        self.roots = [tree.root, *other_roots]
        self.history = GitHistory(tree)

    @cached_property
    def code(self) -> CodeIndex:
        return CodeIndex(self.tree)

    @property
    def why_unreliable(self) -> str:
        """Why something that seems to be missing may in fact exist, or an empty string."""
        if not self.tree.is_listed:
            return "the project's files could not all be listed"
        if not self.tree.size:
            return "the project has no files"
        if self.history.has_unfinished_operation:
            return "a rebase, merge or bisection is under way"
        if self.history.has_failed:
            return "git could not read the history"
        return ""
