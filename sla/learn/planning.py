"""Works out what a save does, without writing anything."""

import os
import time
from dataclasses import dataclass, field, replace
from typing import Any

from sla import proposals
from sla.core.errors import ParseError, SlaError
from sla.learn import authority, pending, workflows
from sla.learn.authority import Origin, Turn
from sla.proposals import filing
from sla.runtime import files, ids
from sla.store import duplicates, fact_file, frontmatter, negation, persona, scopes, search, team_format
from sla.store.changes import Change, source_of
from sla.store.facts import MAX_CHARACTERS, Fact, one_line, shorten
from sla.store.saves import MAX_LABELS, Save
from sla.store.scopes import Scope
from sla.store.store import Store

MAX_RELATED = 3
# Stands in for the scope of a workflow.
LEDGER = "ledger"


@dataclass
class SaveResult:
    id: str
    action: str
    scope: str
    reason: str = ""
    related: list[Fact] = field(default_factory=list)
    queued_in: str = ""
    awaits_review: bool = False
    left_out: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        extras = {"reason": self.reason, "queued": bool(self.queued_in), "awaits_review": self.awaits_review}
        extras["left_out"] = self.left_out
        fixed = {"id": self.id, "action": self.action, "related": [fact.id for fact in self.related]}
        return {**fixed, "scope": self.scope, **{key: value for key, value in extras.items() if value}}


def plan(store: Store, save: Save, origin: Origin, id: str) -> tuple[Change, SaveResult]:
    """`id` is for the fact or proposal, if the save creates one."""
    turn = None if origin.judged else authority.quoted_turn(save.quote, store.location, origin)
    speaker = Origin(turn.agent, turn.conversation) if turn and not origin.conversation else origin
    quote = save.quote if turn or origin.judged else ""
    source = {"agent": speaker.agent, "conversation": speaker.conversation, "quote": quote}
    if save.workflow:
        vouched = origin.accepted or origin.at_terminal or bool(turn and turn.has_own_words(save.quote))
        return _note_workflow(Change("", source), store, save, id, vouched)
    if origin.accepted and (save.scope, save.type) == ("team", "user"):
        raise SlaError("A fact of type user is about you, and is never shared. Use --target repo.")
    save, scope, target = _resolve(store, save)
    if not origin.accepted:
        aimed = replace(save, scope=scope.name)
        if reason := authority.reason_to_ask(save, scope, target, store.location) or _no_room(save, scope):
            return hold(store, aimed, reason, source, id)
        if reason := authority.reason_to_doubt(save, scope, target, origin, turn):
            return hold(store, aimed, reason, source, id, authority.turn_to_review(turn, store.location, origin))
    elif reason := _no_room(save, scope):
        raise SlaError(f"Cannot add this: {reason}.")
    vouched_part = save if origin.accepted else authority.vouched_part(save, scope, target, origin, turn)
    change = Change("", source)
    if save.style:
        return change, _add_to_persona(change, save, scope)
    outcome = _add_to_facts(change, store, vouched_part, scope, target, speaker, id)
    outcome.left_out = [name for name, value in vars(save).items() if value != getattr(vouched_part, name)]
    return change, outcome


def _add_to_facts(
    change: Change, store: Store, save: Save, scope: Scope, target: Fact | None, speaker: Origin, id: str
) -> SaveResult:
    # After reading the related facts, a model may say the same words again to settle how they relate.
    twin = next((fact for fact in _twins(store, save) if target and fact.id != target.id), None)
    if target and save.reinforces:
        if twin and _was_just_saved(store, twin, speaker):
            _retire(change, twin, target.id)
        return _reinforce(change, save, target)
    if target and twin and twin.scope.name == scope.name:
        change.summary = f"replace {target.id} with {twin.id}: {shorten(save.text, 100)}"
        _retire(change, target, twin.id)
        _enrich(change, save, twin)
        return SaveResult(twin.id, "replaced", scope.name)
    outcome = _create(change, store, save, scope, target, id)
    related = store.at_rows(search.overlapping(store, save.text))
    outcome.related = [fact for fact in related if not (target and fact.id == target.id)][:MAX_RELATED]
    return outcome


def _note_workflow(change: Change, store: Store, save: Save, id: str, vouched: bool) -> tuple[Change, SaveResult]:
    seen = workflows.note(change, store.location, save, id, is_vouched=vouched)
    return change, SaveResult(seen.id, "created" if seen.id == id else "reinforced", LEDGER)


def _twins(store: Store, save: Save) -> list[Fact]:
    return [fact for fact in store.stating(save.text) if _has_the_same_reach(save, fact)]


def _has_the_same_reach(save: Save, fact: Fact) -> bool:
    """The same words about other paths, or under an opposite heading, are another rule."""
    if negation.is_negated_by(save.title, save.text) != negation.is_negated_by(fact.title, fact.text):
        return False
    return set(save.paths) == set(fact.paths)


def _was_just_saved(store: Store, fact: Fact, speaker: Origin) -> bool:
    """Nothing stands behind it but this conversation, so folding it into another fact takes no one's word."""
    history = store.query("SELECT kind, conversation FROM events WHERE fact = ? AND kind NOT NULL", (fact.id,))
    is_own = history == [("taught", speaker.conversation)] or (len(history) == 1 and speaker.at_terminal)
    return is_own and fact.scope.name == "repo" and not (fact.pinned or fact.guarded)


def _retire(change: Change, old: Fact, successor: str) -> None:
    change.move(old, old.scope.archive, replaced_by=successor)
    change.note("replaced", old.id, by=successor)


def _living(store: Store, reference: str) -> Fact | None:
    """A model may hold the id of a fact that has been retired since. Then its successor is meant, if it has one."""
    fact: Fact | None = store.find(reference, archived=None)
    seen = set()
    while fact and fact.scope.archived and fact.id not in seen:
        seen.add(fact.id)
        heirs = fact.replaced_by and (
            store.matching(fact.replaced_by) or store.matching(fact.replaced_by, archived=True)
        )
        fact = heirs[0] if heirs else None
    return fact if fact and not fact.scope.archived else None


def _can_reinforce(store: Store, save: Save, living: Fact) -> bool:
    """The successor of the fact that the save names may be its opposite, and other paths make another rule."""
    if save.paths and set(save.paths) != set(living.paths):
        return False
    named = store.find(save.reinforces, archived=None)
    return duplicates.is_same(named.text, living.text) or duplicates.is_same(save.text, living.text)


def _resolve(store: Store, save: Save) -> tuple[Save, Scope, Fact | None]:
    """The scope that the save goes to, and the fact that it replaces or reinforces."""
    reference = save.replaces or save.reinforces
    target = _living(store, reference) if reference else None
    if target and save.reinforces and _can_reinforce(store, save, target):
        return replace(save, reinforces=target.id), target.scope, target
    if target and save.replaces:
        # Where the words stay the same, the paths are what is being corrected.
        paths = save.paths if duplicates.is_same(save.text, target.text) else save.paths or target.paths
        kept = replace(save, replaces=target.id, paths=paths, triggers=save.triggers or target.triggers)
        return *_aimed(store, kept, save.scope or target.scope.name, save.type or target.type, target), target
    save = replace(save, replaces="", reinforces="")
    given, (save, scope) = save, _aimed(store, save, save.scope or _default_scope(store, save), save.type)
    twins = [] if save.style else _twins(store, save) or (_twins(store, given) if given != save else [])
    if not twins:
        return save, scope, None
    twin = max(twins, key=lambda fact: scopes.NAMES.index(fact.scope.name))
    stays = scope.boundary and (save.type or twin.type) == "user"
    if save.scope and not stays and scopes.NAMES.index(twin.scope.name) < scopes.NAMES.index(scope.name):
        # Asked for in a wider scope, the rule moves there.
        return _resolve(store, replace(save, replaces=twin.id, why=save.why or twin.why, how=save.how or twin.how))
    return replace(save, reinforces=twin.id), twin.scope, twin


def _aimed(store: Store, save: Save, name: str, type: str, old: Fact | None = None) -> tuple[Save, Scope]:
    """What is about the person stays private, whichever scope was asked for. The team gets the public form."""
    scope = store.scope(name)
    if not scope.boundary:
        return save, scope
    if type == "user":
        return replace(save, scope=save.scope and "repo"), store.scope("repo")
    quotes = [save.quote, *(team_format.quotes_of(store, old) if old else ())]
    return replace(save, **team_format.texts(vars(save), quotes, scope.boundary)), scope


def _default_scope(store: Store, save: Save) -> str:
    project = store.location.project
    if save.style or not project or not store.location.can_be_project:
        return "everywhere"
    return "team" if project.agents and project.learn_into == "team" else "repo"


def hold(
    store: Store, save: Save, reason: str, source: dict[str, str], id: str, turn: Turn | None = None
) -> tuple[Change, SaveResult]:
    """Given a `turn`, the review of that turn may release the save, and the user is not told of it until then."""
    change, scope = Change(f"hold {id}: {shorten(save.text, 100)}", source), save.scope or "repo"
    request = {key: value for key, value in replace(save, scope=scope).to_json().items() if key != "quote"}
    project = store.location.project.id if store.location.project else ""
    key = "held:" + ids.digest(repr(request) + ("" if scope == "everywhere" and not save.replaces else project), 16)
    quote, agent = source.get("quote", ""), source.get("agent", "")
    evidence = proposals.Evidence(
        source.get("conversation") or id, quote, agent, note="" if quote else "asked to save it"
    )
    filed = filing.rule(
        change,
        store.location,
        id=id,
        save=request,
        target="persona" if save.style else scope,
        key=key,
        evidence=[evidence],
        reason=reason,
        benefit="Every agent is told this, so you need not say it again.",
        verify="`sla context` shows it." if save.style else "`sla list` shows it.",
    )
    if not filed:
        return change, SaveResult(proposals.with_key(key)[-1].id, "held", scope, "the user has rejected it before")
    # What the user has rejected or put off is theirs alone to decide.
    if not turn or filed.news or filed.status != "proposed":
        return change, SaveResult(filed.id, "held", scope, reason)
    change.bookkeeping.append(pending.mark(project, turn.agent, turn.conversation, filed.id, turn.time).stored())
    filing.announce(change, filed, not_before=ids.timestamp(time.time() + pending.NOTICE_AFTER_SECONDS))
    return change, SaveResult(filed.id, "held", scope, reason, awaits_review=True)


def _persona_with(save: Save, scope: Scope) -> str | None:
    """None if the persona already says it."""
    try:
        text = fact_file.decode((files.read(scope.persona) or b"") if scope.may_follow(scope.persona) else b"")
    except ParseError as error:
        raise SlaError(f"{scope.persona}, {error}. Save it as UTF-8 and try again.") from error
    if any(duplicates.is_same(save.text, line.lstrip("-* ")) for line in persona.spoken(text).splitlines()):
        return None
    newline = "\r\n" if "\r\n" in text else "\n"
    return text + (newline if text and not text.endswith("\n") else "") + f"- {one_line(save.text)}{newline}"


def _no_room(save: Save, scope: Scope) -> str | None:
    if save.style and persona.size(_persona_with(save, scope) or "") > persona.BUDGET:
        used = f"{persona.size(persona.source(scope)):,} of {persona.BUDGET:,} bytes"
        return f"the persona has no room ({used} are used), so shorten it with `sla edit persona` first"
    return None


def _add_to_persona(change: Change, save: Save, scope: Scope) -> SaveResult:
    text = _persona_with(save, scope)
    if text:
        change.summary = f"add to the persona: {shorten(save.text, 100)}"
        change.write(scope, scope.persona, text)
    return SaveResult("persona", "created" if text else "reinforced", scope.name)


def _reinforce(change: Change, save: Save, fact: Fact) -> SaveResult:
    change.summary = f"reinforce {fact.id}: {shorten(save.text, 100)}"
    change.note("reinforced", fact.id)
    _enrich(change, save, fact)
    return SaveResult(fact.id, "reinforced", fact.scope.name)


def _enrich(change: Change, save: Save, fact: Fact) -> None:
    """A repeat adds no file, so the reasons and triggers that it brings go into the fact that is there."""
    if fact.pinned or fact.guarded or fact.scope.boundary:
        return
    old = source_of(fact)
    text = fact_file.with_reasons(old, _news_in(save.why, fact.why), _news_in(save.how, fact.how))
    triggers = list(dict.fromkeys(fact.triggers + save.triggers))
    if len(fact.triggers) < len(triggers) <= MAX_LABELS:
        text = frontmatter.set_key(text, "triggers", triggers)
    if text != old:
        change.rewrite(fact, text)


def _news_in(reason: str, known: str) -> str:
    is_known = any(duplicates.is_same(reason, each) for each in known.split("\n\n"))
    return "" if is_known or (len(known + reason) > MAX_CHARACTERS // 2 and known) else reason


def _create(change: Change, store: Store, save: Save, scope: Scope, old: Fact | None, id: str) -> SaveResult:
    kind = save.type or (old.type if old else "feedback")
    name = _free_name(store, scope, kind, fact_file.slug(save.title or save.text), id)
    metadata = {"id": id, "type": kind, "title": save.title, "triggers": save.triggers, "paths": save.paths}
    text = fact_file.render(name, save.text, save.why, save.how, {**metadata, "pinned": bool(old and old.pinned)})
    try:
        fact_file.parse(text, name, id)
    except ParseError as error:
        raise SlaError(f"That text cannot be stored as a fact ({error}). Give the lesson as a sentence.") from error
    change.summary = f"{f'replace {old.id} with' if old else 'remember'} {id}: {shorten(save.text, 100)}"
    change.write(scope, os.path.join(scope.facts, f"{kind}_{name}.md"), text, id)
    change.note("taught", id)
    if old:
        _retire(change, old, id)
    return SaveResult(id, "replaced" if old else "created", scope.name)


def _free_name(store: Store, scope: Scope, kind: str, name: str, id: str) -> str:
    """Free in all projects, because a fact hides one of the same name in a wider scope."""
    if scope.boundary:
        return team_format.name_of(name, id)
    rivals = "name = ?" if scope.name == "everywhere" else f"name = ? AND scope IN ({store.keys})"
    taken = store.query(f"SELECT 1 FROM facts WHERE {rivals} LIMIT 1", (name,))
    return f"{name}-{id}" if taken or os.path.lexists(os.path.join(scope.facts, f"{kind}_{name}.md")) else name
