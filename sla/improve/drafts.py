"""Turns what a model proposes into exact writes, none of which is carried out. Call this with the lock held."""

import os
import re
from dataclasses import dataclass, field

from sla.core import files, git, ids, paths
from sla.core.errors import ParseError, SlaError
from sla.core.projects import Place
from sla.core.redact import MASK
from sla.core.screen import objection_to
from sla.core.splice import formats
from sla.improve import masking, operations
from sla.improve.documents import Document
from sla.improve.folders import Folder
from sla.improve.operations import Operation
from sla.install.record import Record
from sla.keeper.replies import RISKY
from sla.learn import ledger, planning
from sla.learn.authority import Origin
from sla.learn.saves import Save
from sla.memory import curation, persona, skills
from sla.memory.changes import Change
from sla.memory.store import Memory
from sla.proposals import targets
from sla.proposals.edits import FileEdit, text_of
from sla.skills import catalog, spec

MAX_ITEMS = 40


@dataclass
class Draft:
    """`shown` are the files that the model was given, by name. `notes` are for the user to know before accepting."""

    memory: Memory
    shown: dict[str, Document]
    folders: list[Folder]
    change: Change = field(default_factory=lambda: Change(""))
    notes: list[str] = field(default_factory=list)
    is_for_project: bool = False
    _texts: dict[str, str] = field(default_factory=dict)
    _moved: dict[str, list[str]] = field(default_factory=dict)

    @property
    def place(self) -> Place:
        return self.memory.place

    def take(self, operation: Operation) -> None:
        edits, facts, new_skills = (operations.objects(operation, key) for key in ("edits", "facts", "skills"))
        removed, forgotten = operations.texts(operation, "remove"), operations.texts(operation, "forget")
        if max(len(edits), len(facts), len(new_skills), len(removed), len(forgotten)) > MAX_ITEMS:
            raise SlaError(f"it has over {MAX_ITEMS} changes of one kind")
        for edit in edits:
            self._edit(edit)
        for name, text in self._texts.items():
            self._rewrite(self.shown[name], text)
        for name in removed:
            self._remove(self._target(name))
        for id in forgotten:
            self._forget(id)
        for fact in facts:
            self._remember(fact)
        for skill in new_skills:
            self._add_skill(skill)
        self._check()

    def _target(self, name: str) -> Document:
        if not (document := self.shown.get(name)):
            raise SlaError("its target is not among the files that were audited")
        if document.locked:
            raise SlaError(f"{document.name} is no target: {document.locked}")
        if document.project not in ("", self.place.register().id):
            raise SlaError("it changes files of two projects")
        self.is_for_project |= bool(document.project)
        return document

    def _edit(self, edit: Operation) -> None:
        document = self._target(operations.text(edit, "file"))
        if not isinstance(edit.get("new"), str) or not isinstance(edit.get("old"), str):
            raise SlaError("an edit lacks its old or its new text")
        old, through, new = (operations.text(edit, key) for key in ("old", "through", "new"))
        text = self._texts.get(document.name, text_of(files.read(document.path)))
        if not old.strip():
            self._texts[document.name] = text + "\n" * (text[-1:] not in "\n") + new.rstrip("\n") + "\n"
            return
        start, end = _span(text, old, document)
        if through.strip():
            end = start + _span(text[start:], through, document)[1]
        if skill := operations.text(edit, "to_skill"):
            self._moved.setdefault(skill, []).append(text[start:end].strip("\n"))
        # A line that goes takes its line break along.
        is_whole_line = not new and text[start - 1 : start] in "\n" and text[end - 1 : end + 1].find("\n") == 1
        head, tail = text[:start] + new, text[end + is_whole_line :]
        # And a paragraph that goes, its blank line.
        if not new and head.endswith("\n\n"):
            head, tail = head if tail.strip() else head[:-1], tail.lstrip("\n")
        self._texts[document.name] = head + tail

    def _rewrite(self, document: Document, text: str) -> None:
        edit = FileEdit(document.path, "", files.read(document.path), text)
        old = text_of(edit.before)
        recorded = Record().files.get(document.path)
        try:
            if document.kind == "settings":
                format = masking.format_of(document.path)
                formats.parse(text, recorded.format if recorded else "json" if _is_strict(old, format) else format)
                self.notes.append("it changes settings, which can let an agent run commands")
            if any(each.edit.is_in(old) and not each.edit.is_in(text) for each in (recorded.edits if recorded else ())):
                raise SlaError(f"it takes sla's own entries out of {document.name}")
        except ParseError as error:
            raise SlaError(f"{document.name} would no longer parse") from error
        if document.skill and len(spec.problems(document.skill.name, text)) > len(
            spec.problems(document.skill.name, old)
        ):
            raise SlaError(f"{document.name} would no longer be a valid skill")
        if document.kind == "persona" and persona.size(text) > max(persona.BUDGET, persona.size(old)):
            raise SlaError("the persona would be over its budget")
        self.change.writes.append(("", edit.write))

    def _remove(self, document: Document) -> None:
        if skill := document.skill:
            # One of the user's own goes to sla's archive too, so that nothing is deleted.
            scope = skill.scope or self.memory.scope("repo" if document.project else "everywhere")
            kept = skills.Skill(skill.name, skill.description, skill.folder, scope, skill.metadata)
            catalog.archive(self.change, kept, "an accepted improvement took it out")
        elif document.kind in ("rule", "command"):
            self.change.writes.append(("", FileEdit(document.path, "", files.read(document.path), None).write))
        else:
            raise SlaError("only a skill, a command or a rule can be removed")

    def _forget(self, id: str) -> None:
        listed = any(each.kind == "memory" and f"[{id}]" in each.text for each in self.shown.values())
        if not (listed and (found := self.memory.matching(id))):
            raise SlaError("it forgets a fact that was not shown for its project")
        if found[0].pinned or found[0].guarded:
            raise SlaError(f"the fact {id} is pinned or guarded")
        self._join(curation.forget(found[0], "an accepted improvement took it out"), found[0].scope.name)

    def _remember(self, fact: Operation) -> None:
        given = {key: operations.text(fact, key) for key in ("text", "title", "why", "type")}
        labels = {key: operations.texts(fact, key) for key in ("triggers", "paths")}
        save = Save.checked({**given, **labels, "scope": self._scope_of(fact)})
        change, outcome = planning.plan(self.memory, save, Origin(accepted=True), ids.new_id())
        if outcome.action == "created":
            self._join(change, outcome.scope)

    def _add_skill(self, skill: Operation) -> None:
        name = catalog.free_name(self.place, ledger.name_of(operations.text(skill, "name")))
        description, moved = operations.text(skill, "description"), self._moved.pop(operations.text(skill, "name"), [])
        body = "\n\n".join([operations.text(skill, "body").strip("\n"), *moved])
        contents = {skills.MAIN: spec.render(name, description, body, {"author": "sla", "id": ids.new_id()})}
        if spec.runs_code(contents):
            raise SlaError("its new skill would run code by itself")
        change, scope = Change(""), self.memory.scope(self._scope_of(skill))
        catalog.add(change, scope, name, contents)
        self._join(change, scope.name)

    def _scope_of(self, item: Operation) -> str:
        return operations.text(item, "scope") or self.memory.scopes[0].name

    def _join(self, change: Change, scope: str) -> None:
        self.is_for_project |= scope != "everywhere"
        self.change.writes += change.writes
        self.change.events += change.events
        self.change.bookkeeping += [each for each in change.bookkeeping if each not in self.change.bookkeeping]

    def _check(self) -> None:
        if self._moved:
            raise SlaError("it moves text into a skill that it does not add")
        writes = [write for _, write in self.change.writes]
        if len({os.path.realpath(write.path) for write in writes}) < len(writes):
            raise SlaError("it changes one file in two ways")
        if any(folder.holds(write.path) for folder in self.folders for write in writes):
            raise SlaError("it writes into a named folder")
        for write in (each for each in writes if paths.is_within(each.path, self.place.root)):
            targets.check_inside(write.path, self.place.root)
        old = "\n".join(text_of(write.before) for write in writes)
        had = set(old.split("\n"))
        added = "\n".join(line for write in writes for line in text_of(write.after).split("\n") if line not in had)
        if objection_to(added) or added.count(MASK) > old.count(MASK):
            raise SlaError("its text holds a secret, or reads like an attempt to override a model's instructions")
        if set(RISKY.findall(added)) - set(RISKY.findall(old)):
            self.notes.append("it adds an address or a command that deserves a look")
        private = [each for each in writes if each.before is None and paths.is_within(each.path, paths.home())]
        if private and any(each.before and self.place.git_dir and git.is_tracked(each.path) for each in writes):
            self.notes.append("it takes text out of a file that git tracks, and what it adds is private to you")


def _is_strict(text: str, format: formats.Format) -> bool:
    """A file of plain JSON must stay that."""
    try:
        return format == "jsonc" and formats.parse(text, "json") is not None
    except ParseError:
        return False


def _span(text: str, passage: str, document: Document) -> tuple[int, int]:
    """Models copy words well, and spaces badly."""
    for pattern in (re.escape(passage), r"\s+".join(map(re.escape, passage.split()))):
        found = re.finditer(pattern, text)
        if first := next(found, None):
            if next(found, None):
                raise SlaError(f"a passage that it replaces is in {document.name} more than once")
            return first.span()
    raise SlaError(f"a passage that it replaces is not in {document.name}")
