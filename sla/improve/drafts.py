"""Turns what a model proposes into exact writes, none of which is carried out."""

import os
import re
from dataclasses import dataclass, field, replace

from sla.agents.splice import formats
from sla.core import git
from sla.core.errors import ParseError, SlaError
from sla.core.projects import Location
from sla.core.redact import MASK
from sla.core.screen import rejection_reason
from sla.core.transaction import Write
from sla.improve import masking, operations, passages
from sla.improve.documents import Document
from sla.improve.folders import Folder
from sla.install.record import InstallRecord
from sla.keeper.replies import RISKY
from sla.llm.operations import Operation
from sla.proposals import ledger, targets
from sla.proposals.edits import FileEdit, text_of
from sla.runtime import files, ids, paths
from sla.skills import catalog, spec
from sla.store import persona, save_planning, scopes, skill_files, skills, team_format, user_edits
from sla.store.changes import Change
from sla.store.facts import TYPES, Fact, shorten
from sla.store.saves import Save
from sla.store.store import Store

MAX_ITEMS = 40
_EDIT_KEYS = ("file", "old", "through", "new", "to_skill")


@dataclass
class Draft:
    """`shown` are the files that the model was given, by name. `notes` are for the user to know before accepting.

    `quotes` are the user's words, which the team must not get. `taken` are the files that other drafts write.
    """

    store: Store
    shown: dict[str, Document]
    folders: list[Folder]
    quotes: list[str]
    taken: set[str]
    change: Change = field(default_factory=lambda: Change(""))
    notes: list[str] = field(default_factory=list)
    is_for_project: bool = False
    _texts: dict[str, str] = field(default_factory=dict)
    _moved: dict[str, list[tuple[Document, str]]] = field(default_factory=dict)

    @property
    def location(self) -> Location:
        return self.store.location

    def take(self, operation: Operation) -> None:
        edits, new_skills = operations.objects(operation, "edits"), operations.objects(operation, "skills")
        facts = operations.objects(operation, "facts", bare="text")
        removed, forgotten = operations.texts(operation, "remove"), operations.ids(operation, "forget")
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
        if not (document := self.shown.get(name.strip())):
            raise SlaError("its target is not among the files that were audited")
        if document.locked:
            raise SlaError(f"{document.name} is no target: {document.locked}")
        if not os.path.isfile(document.path):
            raise SlaError(f"{document.name} is gone")
        if document.project not in ("", self.location.register().id):
            raise SlaError("it changes files of two projects")
        self.is_for_project |= bool(document.project)
        return document

    def _edit(self, edit: Operation) -> None:
        document = self._target(operations.text(edit, "file"))
        old, through, new, skill = (operations.text(edit, key) for key in _EDIT_KEYS[1:])
        # A text that is absent is empty, unless it may be there under another name or in another form.
        unread = [key for key in ("old", "new") if not operations.text(edit, key) and edit.get(key) != ""]
        is_plain = operations.has_only(edit, *_EDIT_KEYS, "why", "reason") and not any(
            operations.value(edit, key) for key in unread
        )
        if (unread and not is_plain) or not (old.strip() or new.strip()):
            raise SlaError("an edit lacks its old or its new text")
        text = self._texts.get(document.name, text_of(files.read(document.path)))
        if any(each.boundary and paths.is_within(document.path, each.root) for each in self.store.scopes):
            new = team_format.without_quotes(new, self.quotes) if new not in text else new
        if not old.strip():
            self._texts[document.name] = passages.appended(text, new)
            return
        span = passages.find(text, old, through, document.name)
        if skill:
            self._moved.setdefault(ledger.slug(skill), []).append((document, text[slice(*span)].strip("\n")))
        self._texts[document.name] = passages.replaced(text, span, new)

    def _rewrite(self, document: Document, text: str) -> None:
        edit = FileEdit(document.path, "", files.read(document.path), text)
        old = text_of(edit.before)
        recorded = InstallRecord().files.get(document.path)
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
        if document.kind in ("skill", "command") and _runs_code(text) and not _runs_code(old):
            raise SlaError(f"{document.name} would run code by itself")
        if document.kind == "persona" and persona.size(text) > max(persona.BUDGET, persona.size(old)):
            raise SlaError("the persona would be over its budget")
        self.change.writes.append(("", edit.write))

    def _remove(self, document: Document) -> None:
        if skill := document.skill:
            # One of the user's own goes to sla's archive too, so that nothing is deleted.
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
        fact = self._unprotected(id)
        self._join(user_edits.forget(fact, "an accepted improvement took it out"), fact.scope.name)

    def _unprotected(self, id: str) -> Fact:
        fact = self.store.matching(id)[0]
        if fact.pinned or fact.guarded:
            raise SlaError(f"the fact {id} is pinned or guarded")
        return fact

    def _remember(self, fact: Operation) -> None:
        given = {key: operations.text(fact, key) for key in ("text", "why", "how")}
        given |= {"title": shorten(operations.text(fact, "title"), 90), "scope": self._scope_of(fact)}
        given["type"] = operations.word(fact, "type") * (operations.word(fact, "type") in TYPES)
        save = Save.checked({**given, **{key: operations.texts(fact, key) for key in ("triggers", "paths")}})
        if save.type == "user" and save.scope == "team":
            save = replace(save, scope="repo")
        if root := self.store.scope(save.scope).boundary:
            save = replace(save, **team_format.texts(vars(save), self.quotes, root))
        change = Change("")
        outcome = save_planning.plan(change, self.store, save_planning.resolve(self.store, save), ids.new_id())
        # The same rule in a narrower scope moves to this one.
        for id in (event["fact"] for event in change.events if event["kind"] == "replaced"):
            self._unprotected(id)
            self.is_for_project = True
        if outcome.action in ("created", "replaced"):
            change.writes = [(id, self._apart(w, id) if id == outcome.id else w) for id, w in change.writes]
            self._join(change, outcome.scope)

    def _apart(self, write: Write, id: str) -> Write:
        """A fact's file is named for its first words, which another that is not on disk yet may have too."""
        if write.before is not None or write.path not in {*self.taken, *(w.path for _, w in self.change.writes)}:
            return write
        text = re.sub(rb'(?m)^(name: "?[^"\n]*)', rb"\1-" + id.encode(), write.after or b"", count=1)
        return replace(write, path=f"{write.path.removesuffix('.md')}-{id}.md", after=text)

    def _add_skill(self, skill: Operation) -> None:
        given, scope = ledger.name_of(operations.text(skill, "name")), self.store.scope(self._scope_of(skill))
        name, moved = catalog.free_name(self.location, given), self._moved.pop(given, [])
        description, body = operations.text(skill, "description"), operations.text(skill, "body")
        if scope.boundary:
            description = team_format.without_quotes(description, self.quotes)
        text = spec.render(name, description, body, {"author": "sla", "id": ids.new_id()})
        if scope.boundary:
            text = team_format.skill_files({skills.MAIN: text}, self.quotes, scope.boundary)[skills.MAIN]
        stretches = (self._shared(*each) if scope.boundary else each[1] for each in moved)
        if _runs_code(text := "\n\n".join([text.rstrip("\n"), *stretches]) + "\n"):
            raise SlaError("its new skill would run code by itself")
        change = Change("")
        catalog.add(change, scope, name, {skills.MAIN: text})
        self._join(change, scope.name)

    def _shared(self, source: Document, stretch: str) -> str:
        """The team has what git tracks already, and must lose no word of it."""
        if paths.is_within(source.path, self.location.root) and git.is_tracked(source.path):
            return stretch
        self.notes.append(f"it gives your team text from {source.name}, which is private to you")
        return team_format.without_quotes(stretch, self.quotes)

    def _scope_of(self, item: Operation) -> str:
        """One that is not known is the narrowest, so that a slip shares nothing."""
        given = operations.word(item, "scope")
        return given if given in scopes.NAMES else self.store.scopes[0].name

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
        for folder in (each for each in self.folders if any(each.holds(write.path) for write in writes)):
            if folder.read_only:
                raise SlaError(f"it writes into the read-only folder {folder.name}")
        for write in (each for each in writes if paths.is_within(each.path, self.location.root)):
            targets.check_inside(write.path, self.location.root)
        old = "\n".join(text_of(write.before) for write in writes)
        had = set(old.split("\n"))
        added = "\n".join(line for write in writes for line in text_of(write.after).split("\n") if line not in had)
        if rejection_reason(added) or added.count(MASK) > old.count(MASK):
            raise SlaError("its text holds a secret, or reads like an attempt to override a model's instructions")
        if set(RISKY.findall(added)) - set(RISKY.findall(old)):
            self.notes.append("it adds an address or a command that deserves a look")
        private = [each for each in writes if each.before is None and paths.is_within(each.path, paths.home())]
        if private and any(each.before and self.location.git_dir and git.is_tracked(each.path) for each in writes):
            self.notes.append("it takes text out of a file that git tracks, and what it adds is private to you")


def _is_strict(text: str, format: formats.Format) -> bool:
    """A file of plain JSON must stay that."""
    try:
        return format == "jsonc" and formats.parse(text, "json") is not None
    except ParseError:
        return False


def _runs_code(text: str) -> bool:
    return skill_files.runs_code({skills.MAIN: text})
