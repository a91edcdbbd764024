"""Turns a model's `propose` operation into exact writes, which are stored in a proposal and not carried out."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sla.agents.splice import formats
from sla.core import git
from sla.core.errors import ParseError, SlaError
from sla.core.projects import Location
from sla.core.redact import MASK
from sla.core.screen import rejection_reason
from sla.core.transaction import Write
from sla.improve import masking, passages
from sla.improve.documents import Document
from sla.improve.folders import Folder
from sla.improve.task import ImproveOperation
from sla.install.record import InstallRecord
from sla.keeper.replies import RISKY
from sla.proposals import ledger, targets
from sla.proposals.edits import FileEdit, text_of
from sla.runtime import files, ids, paths
from sla.skills import catalog, spec
from sla.store import persona, save_planning, scopes, skill_files, skills, team_format, user_edits
from sla.store.changes import Change
from sla.store.facts import TYPES, shorten
from sla.store.saves import Save
from sla.store.store import Store

MAX_ITEMS = 40
_EDIT_KEYS = ("file", "old", "through", "new", "to_skill", "why", "reason")


@dataclass
class ProposalDraft:
    """The writes of one proposal. `shown` has the files that the model was given, by name.

    `quotes` are the user's words, which must not reach the team's files. `taken` are the paths that other drafts write.
    `notes` are warnings that the user is shown before accepting.
    """

    store: Store
    shown: dict[str, Document]
    folders: list[Folder]
    quotes: list[str]
    taken: set[str]
    change: Change = field(default_factory=lambda: Change(""))
    notes: list[str] = field(default_factory=list)
    is_for_project: bool = False
    # The new text of each edited file, and the passages that move into each new skill.
    _texts: dict[str, str] = field(default_factory=dict)
    _moved: dict[str, list[tuple[Document, str]]] = field(default_factory=dict)

    @property
    def location(self) -> Location:
        return self.store.location

    def plan(self, operation: ImproveOperation) -> None:
        """Adds the writes to `self.change`. Raises `SlaError` if any part of the operation is invalid or forbidden."""
        edits = operation.objects("edits")
        new_skills = operation.objects("skills")
        facts = operation.objects("facts", string_key="text")
        removed = operation.texts("remove")
        forgotten = operation.ids("forget")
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
        if facts and not self.change.writes:
            raise SlaError("its facts are in the memory already")

    def _target(self, name: str) -> Document:
        document = self.shown.get(name.strip())
        if not document:
            raise SlaError("its target is not among the files that were audited")
        if document.locked:
            raise SlaError(f"{document.name} is no target: {document.locked}")
        if not os.path.isfile(document.path):
            raise SlaError(f"{document.name} is gone")
        if document.project not in ("", self.location.register().id):
            raise SlaError("it changes files of two projects")
        self.is_for_project |= bool(document.project)
        return document

    def _edit(self, edit: ImproveOperation) -> None:
        document = self._target(edit.text("file"))
        old = edit.text("old")
        new = edit.text("new")
        if _may_hide_text(edit, "old") or _may_hide_text(edit, "new") or not (old.strip() or new.strip()):
            raise SlaError("an edit lacks its old or its new text")
        text = self._texts.get(document.name, text_of(files.read(document.path)))
        is_team_file = any(each.is_team and paths.is_within(document.path, each.root) for each in self.store.scopes)
        if is_team_file and new not in text:
            new = team_format.without_quotes(new, self.quotes)
        if not old.strip():
            self._texts[document.name] = passages.appended(text, new)
            return
        span = passages.find(text, old, edit.text("through"), document.name)
        skill = edit.text("to_skill")
        if skill:
            self._moved.setdefault(ledger.slug(skill), []).append((document, text[slice(*span)].strip("\n")))
        self._texts[document.name] = passages.replaced(text, span, new)

    def _rewrite(self, document: Document, text: str) -> None:
        edit = FileEdit(document.path, "", files.read(document.path), text)
        old = text_of(edit.before)
        recorded = InstallRecord().files.get(document.path)
        try:
            if document.kind == "settings":
                formats.parse(text, recorded.format if recorded else _strictest_format(document.path, old))
                self.notes.append("it changes settings, which can let an agent run commands")
            if recorded and any(each.edit.is_in(old) and not each.edit.is_in(text) for each in recorded.edits):
                raise SlaError(f"it takes sla's own entries out of {document.name}")
        except ParseError as error:
            raise SlaError(f"{document.name} would no longer parse") from error
        skill = document.skill
        if skill and len(spec.problems(skill.name, text)) > len(spec.problems(skill.name, old)):
            raise SlaError(f"{document.name} would no longer be a valid skill")
        if document.kind in ("skill", "command") and _runs_code(text) and not _runs_code(old):
            raise SlaError(f"{document.name} would run code by itself")
        if document.kind == "persona" and persona.size(text) > max(persona.BUDGET, persona.size(old)):
            raise SlaError("the persona would be over its budget")
        self.change.writes.append(("", edit.write))

    def _remove(self, document: Document) -> None:
        skill = document.skill
        if skill:
            # A skill that the user wrote also goes to sla's archive, so that nothing is deleted.
            scope = skill.scope or self.store.scope("repo" if document.project else "everywhere")
            kept = skills.Skill(skill.name, skill.description, skill.folder, scope, skill.metadata)
            catalog.archive(self.change, kept, "an accepted improvement took it out")
        elif document.kind in ("rule", "command"):
            self.change.writes.append(("", FileEdit(document.path, "", files.read(document.path), None).write))
        else:
            raise SlaError("only a skill, a command or a rule can be removed")

    def _forget(self, id: str) -> None:
        listed = any(each.kind == "memory" and f"[{id}]" in each.text for each in self.shown.values())
        if not (listed and self.store.matching(id)):
            raise SlaError("it forgets a fact that was not shown for its project")
        self._check_not_protected(id)
        fact = self.store.matching(id)[0]
        self._include(user_edits.forget(fact, "an accepted improvement took it out"), fact.scope.name)

    def _check_not_protected(self, id: str) -> None:
        fact = self.store.matching(id)[0]
        if fact.pinned or fact.guarded:
            raise SlaError(f"the fact {id} is pinned or guarded")

    def _remember(self, fact: ImproveOperation) -> None:
        given = {key: fact.text(key) for key in ("text", "why", "how")}
        given |= {"title": shorten(fact.text("title"), 90), "scope": self._scope_of(fact)}
        given["type"] = fact.word("type") if fact.word("type") in TYPES else ""
        save = Save.checked({**given, **{key: fact.texts(key) for key in ("triggers", "paths")}})
        if save.type == "user" and save.scope == "team":
            save = replace(save, scope="repo")
        root = self.store.scope(save.scope).team_checkout
        if root:
            save = replace(save, **team_format.texts(vars(save), self.quotes, root))
        change = Change("")
        outcome = save_planning.plan(change, self.store, save_planning.resolve(self.store, save), ids.new_id())
        for event in change.events:
            # If a narrower scope has the same rule, the plan replaces that fact.
            if event["kind"] == "replaced":
                self._check_not_protected(event["fact"])
                self.is_for_project = True
        if outcome.action in ("created", "replaced"):
            change.writes = [(id, self._with_free_path(w, id) if id == outcome.id else w) for id, w in change.writes]
            self._include(change, outcome.scope)

    def _with_free_path(self, write: Write, id: str) -> Write:
        """Adds the id to a new fact's file name if another planned fact, with the same first words, has that name."""
        if write.before is not None or write.path not in {*self.taken, *(w.path for _, w in self.change.writes)}:
            return write
        text = re.sub(rb'(?m)^(name: "?[^"\n]*)', rb"\1-" + id.encode(), write.after or b"", count=1)
        return replace(write, path=f"{write.path.removesuffix('.md')}-{id}.md", after=text)

    def _add_skill(self, skill: ImproveOperation) -> None:
        wanted_name = ledger.name_of(skill.text("name"))
        scope = self.store.scope(self._scope_of(skill))
        name = catalog.free_name(self.location, wanted_name)
        description = skill.text("description")
        if scope.is_team:
            description = team_format.without_quotes(description, self.quotes)
        text = spec.render(name, description, skill.text("body"), {"author": "sla", "id": ids.new_id()})
        if scope.is_team:
            text = team_format.skill_files({skills.MAIN: text}, self.quotes, scope.team_checkout)[skills.MAIN]
        sections = [text.rstrip("\n")]
        for source, passage in self._moved.pop(wanted_name, []):
            sections.append(self._for_the_team(source, passage) if scope.is_team else passage)
        text = "\n\n".join(sections) + "\n"
        if _runs_code(text):
            raise SlaError("its new skill would run code by itself")
        change = Change("")
        catalog.add(change, scope, name, {skills.MAIN: text})
        self._include(change, scope.name)

    def _for_the_team(self, source: Document, passage: str) -> str:
        """Removes the user's quotes from a passage, unless it comes from a tracked file that the team already has."""
        if paths.is_within(source.path, self.location.root) and git.is_tracked(source.path):
            return passage
        self.notes.append(f"it gives your team text from {source.name}, which is private to you")
        return team_format.without_quotes(passage, self.quotes)

    def _scope_of(self, item: ImproveOperation) -> str:
        """The scope that the model named. An unknown one becomes the narrowest, so that a mistake shares nothing."""
        given = item.word("scope")
        return given if given in scopes.NAMES else self.store.scopes[0].name

    def _include(self, change: Change, scope: str) -> None:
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
        for folder in self.folders:
            if folder.read_only and any(folder.holds(write.path) for write in writes):
                raise SlaError(f"it writes into the read-only folder {folder.name}")
        for write in writes:
            if paths.is_within(write.path, self.location.root):
                targets.check_inside(write.path, self.location.root)
        old = "\n".join(text_of(write.before) for write in writes)
        old_lines = set(old.split("\n"))
        added = "\n".join(
            line for write in writes for line in text_of(write.after).split("\n") if line not in old_lines
        )
        if rejection_reason(added) or added.count(MASK) > old.count(MASK):
            raise SlaError("its text holds a secret, or reads like an attempt to override a model's instructions")
        if set(RISKY.findall(added)) - set(RISKY.findall(old)):
            self.notes.append("it adds an address or a command that deserves a look")
        private = [each for each in writes if each.before is None and paths.is_within(each.path, paths.home())]
        if private and any(each.before and self.location.git_dir and git.is_tracked(each.path) for each in writes):
            self.notes.append("it takes text out of a file that git tracks, and what it adds is private to you")


def _may_hide_text(edit: ImproveOperation, key: str) -> bool:
    """Whether a missing text may be there after all, under an unknown key or with the wrong type.

    Taking such a text for empty would delete a passage that the model meant to replace.
    """
    if edit.text(key) or edit.fields.get(key) == "":
        return False
    return bool(edit.get(key)) or not edit.has_only(*_EDIT_KEYS)


def _strictest_format(path: str, text: str) -> formats.Format:
    """The format to validate a file in. Plain JSON must stay plain, since its reader may not allow comments."""
    format = masking.format_of(path)
    with suppress(ParseError):
        if format == "jsonc" and formats.parse(text, "json") is not None:
            return "json"
    return format


def _runs_code(text: str) -> bool:
    return skill_files.runs_code({skills.MAIN: text})
