"""Copies a fact or a skill into the team scope."""

import os
from dataclasses import dataclass, field

from sla.core import transaction
from sla.core.errors import SlaError
from sla.core.redact import MASK
from sla.core.screen import clean, rejection_reason
from sla.proposals import ledger
from sla.proposals.targets import SKILL
from sla.runtime import paths
from sla.runtime.paths import Profile
from sla.skills import catalog
from sla.store import fact_file, guard_edits, guard_state, shared_copies, skill_files, skill_lookup, skills, team_format
from sla.store.changes import Change, source_of
from sla.store.facts import Fact
from sla.store.scopes import Scope
from sla.store.skills import Skill
from sla.store.store import Store


@dataclass
class Shared:
    """`action` is "shared", "updated" or "unchanged". `left_out` are the private copy's lines that the team's lacks."""

    id: str
    kind: str
    action: str
    path: str
    left_out: list[str] = field(default_factory=list)


def team_of(store: Store) -> Scope:
    if not store.team:
        raise SlaError("This project has no team scope, since it is not enrolled by itself. Run `sla init` here first.")
    return store.team


def find(store: Store, reference: str) -> Fact | Skill:
    name = reference.removeprefix(SKILL)
    skill = next(
        (s for s in skill_lookup.at(store.profile, store.scopes) if name in (s.name, s.metadata.get("id"))), None
    )
    facts = store.matching(reference)
    if skill and facts and facts[0].id != reference:
        raise SlaError(f"{reference!r} names a fact and a skill. Give the fact's id, {facts[0].id}, or {SKILL}{name}.")
    if facts or (not skill and store.matching(reference, archived=True)):
        return store.find(reference)
    if skill:
        return skill
    if own := next((each for each in catalog.everything(store.location) if each.name == name), None):
        where = paths.tilde(own.folder)
        raise SlaError(f"The skill {name} is not in sla's memory. Move {where} to .sla/skills/ to share it.")
    raise SlaError(f"There is no fact or skill {reference!r} here. `sla list` and `sla skill list` show them.")


def add(change: Change, store: Store, found: Fact | Skill) -> Shared:
    if isinstance(found, Fact):
        return add_fact(change, store, found, team_format.quotes_of(store, found))
    return add_skill(change, store, found)


def in_team(store: Store, fact: Fact) -> Fact | None:
    """The team's fact with this id, archived or not, or else one that says the same."""
    text = team_format.texts(vars(fact), [], team_of(store).boundary)["text"]
    twins = [each for each in store.stating(text) if set(each.paths) == set(fact.paths)]
    return next((each for each in [*store.copies(fact.id), *twins] if each.scope.boundary), None)


def add_fact(change: Change, store: Store, fact: Fact, quotes: list[str]) -> Shared:
    """`quotes` are the user's words behind the fact, which the team's copy leaves out."""
    team = team_of(store)
    theirs = fact if fact.scope.boundary else in_team(store, fact)
    if theirs and (theirs is fact or theirs.id != fact.id):
        return Shared(theirs.id, "fact", "unchanged", theirs.path)
    if theirs and theirs.scope.archived:
        raise SlaError(f"The team has archived {fact.id}. Run `sla restore {fact.id}` first to bring it back for all.")
    if fact.type == "user":
        raise SlaError(
            f"{fact.id} is of type user, so it is about you and is never shared. If it is a rule for the project, "
            f"change its type with `sla edit {fact.id}`."
        )
    file, content = team_format.fact_source(fact, quotes, team.boundary)
    if rejection := rejection_reason(content):
        raise SlaError(f"No teammate's agent would get {fact.id}: it {rejection}. Reword it with `sla edit {fact.id}`.")
    for path, problem in store.problems():
        if paths.is_within(path, team.facts) and path.endswith(f"-{fact.id}.md"):
            raise SlaError(f"The team's copy, {paths.tilde(path)}, cannot be read ({problem}). Correct that file.")
    copy = Fact(team, theirs.file if theirs else file, fact_file.parse(content, file, fact.id))
    change.write(team, copy.path, content, fact.id)
    change.note(shared_copies.MARK, fact.id, origin=shared_copies.wording(vars(fact)))
    # The guards that were on for this user stay on.
    pairs = zip(guard_state.of(fact), guard_state.of(copy), strict=False)
    guard_edits.approve(
        change, store.location, [new for old, new in pairs if not guard_state.waits(old, store.location)]
    )
    before, after = ("\n".join([each.text, each.why, each.how, *each.guards]) for each in (fact, copy))
    left_out = _missing(before, after)
    # A secret that was typed into the private file is masked when that is read.
    left_out += [line for line in after.splitlines() if MASK in line and line not in source_of(fact)]
    return Shared(fact.id, "fact", "updated" if theirs else "shared", copy.path, left_out)


def _missing(before: str, after: str) -> list[str]:
    kept = set(after.splitlines())
    return [clean(line).strip() for line in before.splitlines() if line.strip() and line not in kept]


def add_skill(change: Change, store: Store, skill: Skill) -> Shared:
    team = team_of(store)
    folder = os.path.join(skills.folder_of(team), skill.name)
    if skill.is_team:
        return Shared(skill.name, "skill", "unchanged", folder)
    found, theirs = skill_files.contents(skill), skills.read(folder, team)
    _check_can_share(store.profile, skill, found)
    # A skill has no id to tell by, so only one that was shared before may overwrite the team's.
    if theirs and not shared_copies.was_shared(store.profile, skill, store.location.register().id):
        where = paths.tilde(skill.folder)
        raise SlaError(f"The team has a skill {skill.name} of its own. Edit that one, or rename {where}.")
    texts = catalog.files_of(skill)
    if _was_imported(store, skill):
        # Its quotations and paths are another author's examples, unless the file names this user's home.
        texts = {path: text for path, text in texts.items() if team_format.names_home(text)}
    shown = team_format.skill_files(texts, _quotes_behind(store.profile, skill), team.boundary)
    wanted = found | {path: text.encode() for path, text in shown.items() if text != texts[path]}
    team_format.refuse_home(wanted)
    if rejection := skill_files.rejection_reason(Skill(skill.name, skill.description, folder, team, {}), wanted):
        raise SlaError(f"No teammate's agent would get {skill.name}: {rejection}. Correct {paths.tilde(skill.folder)}.")
    for path in sorted({*wanted, *(skill_files.contents(theirs) if theirs else ())}):
        change.write(team, target := os.path.join(folder, *path.split("/")), wanted.get(path))
        if path in wanted and os.stat(os.path.join(skill.folder, path)).st_mode & 0o100:
            change.writes[-1] = ("", transaction.put(target, wanted[path], 0o777))
    # What could run for this user still can. Sharing approves nothing else.
    if skill_files.runs_code(found) and not skill_files.needs_approval(store.profile, skill, found):
        catalog.approve(store.profile, change, wanted)
    change.note(shared_copies.MARK, catalog.event_id(skill.name), origin=shared_copies.digest_of(found))
    left_out = [line for path in texts for line in _missing(texts[path], shown[path])]
    left_out = [line for line in left_out if not line.startswith((f"{shared_copies.MARK}:", "metadata:"))]
    return Shared(skill.name, "skill", "updated" if theirs else "shared", folder, left_out)


def _was_imported(store: Store, skill: Skill) -> bool:
    kinds = {event.kind for event in store.events_of(catalog.event_id(skill.name), "imported", "created")}
    return kinds == {"imported"} and not skill.is_own


def _check_can_share(profile: Profile, skill: Skill, found: dict[str, bytes]) -> None:
    where = paths.tilde(skill.folder)
    if (obstacle := skill_files.obstacle(profile, skill, found)) not in ("", skill_files.NEEDS_APPROVAL):
        raise SlaError(f"The skill {skill.name} cannot be shared: {obstacle}. Correct {where}.")
    if not skill_files.is_whole(skill, found):
        raise SlaError(f"{where} holds large files, or links that lead out of it. Take those out, and try again.")
    if any(each.name == skill.name for each in skills.shipped()):
        raise SlaError(f"sla ships a skill {skill.name}, which hides a team's. Rename {where}, and try again.")


def _quotes_behind(profile: Profile, skill: Skill) -> list[str]:
    seen = [each for each in ledger.observations(profile) if each.id == skill.metadata.get("id")]
    return [occurrence.quote for each in seen for occurrence in [*each.evidence, *each.counterexamples]]
