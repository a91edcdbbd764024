"""Everything known about a project. Nothing is read until a fact needs it."""

from functools import cached_property

from sla.keeper.evidence.code import Code
from sla.keeper.evidence.history import GitHistory
from sla.keeper.evidence.tree import Tree


class ProjectFiles:
    def __init__(self, tree: Tree, other_roots: list[str]) -> None:
        self.tree = tree
        self.roots = [tree.root, *other_roots]
        self.history = GitHistory(tree)

    @cached_property
    def code(self) -> Code:
        return Code(self.tree)

    @property
    def obstacle(self) -> str:
        """Why what seems to be missing may not be."""
        if not self.tree.is_listed:
            return "the project's files could not all be listed"
        if not self.tree.size:
            return "the project has no files"
        if self.history.is_under_way:
            return "a rebase, merge or bisection is under way"
        return "git could not read the history" if self.history.has_failed else ""
