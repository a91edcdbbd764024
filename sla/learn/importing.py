"""Works out what an import adds. It is one change, so one undo takes it back."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sla.core import encoding, frontmatter
from sla.core.errors import ParseError
from sla.core.redact import MASK
from sla.core.screen import clean, override_in, rejection_reason
from sla.formats import Item, Note, Persona, Skill, Skipped
from sla.runtime import files, ids
from sla.store import conflict_markers, duplicates, fact_file, journal, negation, persona, skill_files, team_format
from sla.store.changes import Change
from sla.store.facts import one_line, shorten
from sla.store.scopes import Scope
from sla.store.store import Store

MAX_COUNT = 20
# sla writes these itself. Guards are left behind because only the user may turn one on.
_OWN_KEYS = {"name", "description", "id", "type", "title", "triggers", "paths", "pinned", "guards", "replaced_by"}


def origin(scope: Scope, text: str, title: str = "") -> str:
    """Stands for a source's passage in the event log, so it is imported once however its fact fares later."""
    return ids.digest(f"{scope.owner}\n{_title(clean(title))}\n{one_line(clean(text))}".casefold(), 12)


@dataclass
class _Rule:
    text: str
    title: str
    paths: list[str]
    state: Literal["stored", "archived", "new"]

    def covers(self, note: Note) -> bool:
        """The same words about other paths, or under an opposite heading, are another rule."""
        if set(self.paths) != set(note.paths):
            return False
        if negation.is_negated_by(self.title, self.text) != negation.is_negated_by(note.title, note.text):
            return False
        return duplicates.is_same(self.text, note.text)


@dataclass
class ImportResult:
    facts: list[dict[str, str]] = field(default_factory=list)
    persona: list[str] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    already_known: int = 0
    redacted: int = 0
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def additions(self) -> int:
        return len(self.facts) + len(self.persona) + len(self.skills)


class Import:
    """Without a `scope`, what is about the person goes everywhere and the rest to this repository."""

    def __init__(self, store: Store, label: str, scope: str | None = None) -> None:
        self.change, self.report = Change(f"import {label}"), ImportResult()
        self._store, self._scope = store, scope
        self._origins = store.imported_origins()
        self._names = store.names_in_profile()
        self._rules: dict[str, list[_Rule]] = {}
        for fact in [*store.facts(), *store.facts(archived=True)]:
            rule = _Rule(fact.text, fact.title, fact.paths, "archived" if fact.scope.archived else "stored")
            self._rules.setdefault(duplicates.key(fact.text), []).append(rule)
        self._personas: dict[str, tuple[Scope, str]] = {}

    def add_all(self, items: Iterable[Item]) -> None:
        for item in items:
            if isinstance(item, Note):
                self.add_note(item)
            elif isinstance(item, Persona):
                self._add_persona(item)
            elif isinstance(item, Skill):
                self._add_skill(item)
            else:
                self.report.skipped.append(item)
        for scope, text in self._personas.values():
            self.change.write(scope, scope.persona, text)

    def _scope_for(self, *, is_personal: bool) -> Scope:
        return self._store.scope(self._scope or ("everywhere" if is_personal else self._store.scopes[0].name))

    def _skip(self, source: str, text: str, reason: str) -> None:
        self.report.skipped.append(Skipped(source, f"{shorten(clean(text), 60)!r} {reason}"))

    def _is_new(self, note: Note) -> bool:
        twins = [rule for rule in self._rules.get(duplicates.key(note.text), []) if rule.covers(note)]
        active = [rule for rule in twins if rule.state != "archived"]
        digests = {origin(scope, note.text, title) for scope in self._store.scopes for title in (note.title, "")}
        # Within one source, the same words under two headings are two rules. Later, a heading may have been renamed.
        if any(
            rule.state == "stored" or rule.title == note.title or not (rule.title and note.title) for rule in active
        ):
            self.report.already_known += 1
        elif any(rule.state == "archived" for rule in twins):
            self._skip(note.source, note.text, "was forgotten or replaced, and `sla restore` brings it back")
        elif not all(map(self._is_as_imported, digests & self._origins)):
            self._skip(note.source, note.text, "was stored before, and has been edited or erased since")
        else:
            return True
        return False

    def _is_as_imported(self, digest: str) -> bool:
        """A digest ignores case and paths. If its facts are untouched, it is the source that has been corrected."""
        for event in self._store.imports_of(digest):
            written = [
                write.after for entry in journal.entries(self._store.profile, event.change) for _, write in entry.writes
            ]
            if not any(files.read(fact.path) in written for fact in self._store.matching(event.fact)):
                return False
        return True

    def _in_team(self, note: Note) -> str:
        """The id that it has there. A private copy that was left in another profile has missed the team's edits."""
        id = _keys(note).get("id") if self._store.team else None
        return id if isinstance(id, str) and any(each.scope.boundary for each in self._store.copies(id)) else ""

    def add_note(self, note: Note, *, even_if_retired: bool = False) -> str | None:
        """Returns the new fact's id."""
        texts = {key: clean(getattr(note, key)).strip() for key in ("text", "title", "description", "why", "how")}
        self.report.redacted += any(MASK in text and MASK not in note.original for text in texts.values())
        note = replace(note, **{**texts, "title": _title(texts["title"])})  # type: ignore[arg-type]
        scope, theirs = self._scope_for(is_personal=note.is_personal), self._in_team(note)
        if scope.boundary and note.type == "user":
            scope = self._store.scope("repo")
        elif scope.boundary:
            note = replace(
                note, **team_format.texts(vars(note), [], scope.boundary), name="", description="", original=""
            )
        if not (self._is_new(note) or (even_if_retired and not self._store.stating(note.text))):
            return None
        if theirs:
            self._skip(note.source, note.text, f"was shared as {theirs}, and the team's version counts")
            return None
        id, kind = ids.new_id(), note.type or "project"
        name = fact_file.slug(clean(note.name) or note.title or note.text).removeprefix(f"{kind}-")
        if scope.boundary or name in self._names or os.path.lexists(os.path.join(scope.facts, f"{kind}_{name}.md")):
            name = f"{name}-{id}"
        lists = {key: [clean(each) for each in getattr(note, key)] for key in ("triggers", "paths")}
        metadata = {"id": id, "type": kind, "title": note.title, **lists, "pinned": note.pinned, **_other_keys(note)}
        content = fact_file.render(name, note.text, note.why, note.how, metadata, one_line(note.description))
        if problem := _problem(content):
            self._skip(note.source, note.text, problem)
            return None
        self.change.write(scope, os.path.join(scope.facts, f"{kind}_{name}.md"), content, id)
        self.change.note("taught", id, origin=origin(scope, note.text, note.title))
        for _ in range(min(note.count, MAX_COUNT) - 1):
            self.change.note("reinforced", id)
        self._names.add(name)
        self._rules.setdefault(duplicates.key(note.text), []).append(_Rule(note.text, note.title, note.paths, "new"))
        self.report.facts.append(
            {"id": id, "scope": scope.name, "title": note.title, "text": note.text, "source": note.source}
        )
        return id

    def _add_persona(self, found: Persona) -> None:
        """Paragraph by paragraph. What the persona has no room for becomes a fact."""
        scope = self._scope_for(is_personal=True)
        if line := conflict_markers.first_marker(found.text):
            self.report.skipped.append(Skipped(found.source, f"line {line}: {conflict_markers.PROBLEM}"))
            return
        for paragraph in filter(None, map(persona.spoken, re.split(r"\n\s*\n(?![^<]*-->)", found.text))):
            current = self._personas.get(scope.name, (scope, persona.source(scope)))[1]
            longer = f"{current.rstrip()}\n\n{paragraph}\n".lstrip()
            if one_line(paragraph) in one_line(current):
                self.report.already_known += 1
            elif (
                origin(scope, paragraph) in self._origins
                or override_in(paragraph)
                or persona.size(longer) > persona.BUDGET
            ):
                if not re.fullmatch("#.*", paragraph):
                    self.add_note(Note(paragraph, found.source, type="feedback", is_personal=True))
            else:
                self._personas[scope.name] = scope, longer
                self.change.note("imported", "persona", origin=origin(scope, paragraph))
                self.report.persona.append(paragraph)
                self.report.redacted += MASK in paragraph and paragraph not in found.text

    def _add_skill(self, skill: Skill) -> None:
        scope, name = self._scope_for(is_personal=True), re.sub(r"[^a-z0-9]+", "-", skill.name.lower()).strip("-")[:64]
        if name in self.report.skills:  # From another category.
            name = f"{fact_file.slug(os.path.basename(os.path.dirname(skill.source)))}-{name}"[:64]
        folder, source = os.path.join(scope.root, "skills", name), origin(scope, skill.source, "skill")
        if source in self._origins:
            self.report.already_known += 1
        elif not name or name in self.report.skills or os.path.lexists(os.path.join(folder, "SKILL.md")):
            self._skip(skill.source, skill.name, "is the name of a skill that exists, or no usable name")
        elif rejection := rejection_reason(encoding.lenient_text(skill.files.get("SKILL.md", b""))):
            self._skip(skill.source, skill.name, rejection)
        elif conflicted := skill_files.conflicts_in(skill.files):
            self._skip(skill.source, skill.name, f"has an unresolved merge conflict in {conflicted[0][0]}")
        elif credential := skill_files.credential_in(skill.files):
            self._skip(skill.source, skill.name, credential)
        elif scope.boundary and any(
            team_format.names_home(encoding.lenient_text(data)) for data in skill.files.values()
        ):
            self._skip(skill.source, skill.name, "holds a path in your home folder, which sla does not share")
        else:
            for relative, data in skill.files.items():
                self.change.write(scope, os.path.join(folder, *relative.split("/")), data)
            self.change.note("imported", f"skill:{name}", origin=source)
            self.report.skills.append(name)


def _title(headings: str) -> str:
    """The nearest heading says the most, so a long path loses its start."""
    headings = one_line(headings)
    while len(headings) > 100 and " > " in headings:
        headings = headings.partition(" > ")[2]
    return shorten(headings, 100)


def _problem(content: str) -> str | None:
    if rejection := rejection_reason(content):
        return rejection
    if len(content.encode()) > fact_file.MAX_FILE_BYTES:
        return f"is over {fact_file.MAX_FILE_BYTES:,} bytes, so make it a skill"
    try:
        fact_file.parse(content, "imported.md", "")
    except ParseError as error:
        return f"cannot be stored as a fact ({error})"
    return None


def _keys(note: Note) -> dict[str, Any]:
    try:
        return frontmatter.parse(clean(note.original))[0] if note.is_whole_file else {}
    except ParseError:
        return {}


def _other_keys(note: Note) -> dict[str, str | list[str]]:
    return {key: value for key, value in _keys(note).items() if key not in _OWN_KEYS and isinstance(value, str | list)}
