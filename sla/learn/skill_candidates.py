"""Turns each workflow that has come up often enough into one proposal."""

import re
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass

from sla.agents.history.index import History
from sla.core import error_log, transaction, turns
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.screen import clean
from sla.core.transaction import Transaction
from sla.core.wording import plural
from sla.core.workspace import Workspace
from sla.learn import procedures, remember, skill_drafts
from sla.learn.skill_drafts import Draft
from sla.learn.submit import Effect, Request, submit
from sla.llm import client, selection
from sla.llm.errors import ModelError
from sla.llm.runner import Runner
from sla.proposals import deciding, filing, ledger
from sla.proposals.filing import Filer
from sla.proposals.ledger import Observation
from sla.proposals.proposal import Proposal
from sla.proposals.skill_payload import SkillPayload
from sla.runtime import ids, words
from sla.runtime.paths import Profile
from sla.skills import catalog, spec
from sla.store import scopes, skills
from sla.store.changes import Change
from sla.store.skills import Skill
from sla.store.store import Store

# A skill that holds this share of a workflow's terms covers it.
_COVERS = 0.9


@dataclass(frozen=True)
class Drafted:
    """`id` is the proposal's."""

    id: str
    name: str
    is_accepted: bool


def due_for_draft(location: Location, history: History | None) -> list[Observation]:
    """This project's, with the counts brought up to date."""
    with transaction.begin(location.workspace) as txn:
        store = Store(location)
        procedures.follow_facts(txn, store)
        for observation in ledger.observations(location.profile, location.register().id):
            _recount(txn, location.workspace, observation, history)
        return [
            each
            for each in ledger.observations(location.profile, location.register().id)
            if each.is_due_for_draft(location.workspace) and not _has_twin(txn, store, each)
        ]


def _recount(txn: Transaction, workspace: Workspace, observation: Observation, history: History | None) -> None:
    """A conversation may have grown long enough since, or turn out to be a fork."""
    if (
        len(observation.evidence) < workspace.settings.number("skills.repeats")
        and workspace.settings.number("skills.min_turns") < 2
    ):
        return
    before = observation.conversations(workspace)
    for each in observation.evidence:
        each.turns = max(
            each.turns,
            len(turns.turn_files(workspace.profile, turns.prefix(each.project, each.agent, each.conversation))),
        )
        each.original = each.original or (history.original_of(each.agent, each.conversation) if history else "")
    if observation.conversations(workspace) != before:
        txn.commit([observation.stored(workspace.profile)])


def _has_twin(txn: Transaction, store: Store, observation: Observation) -> bool:
    """If so, the observation is closed."""
    if observation.is_outdated:
        return False
    signature, told = (
        skill_drafts.signature(observation),
        set(words.terms(" ".join(skill_drafts.from_steps(observation).steps))),
    )

    def is_twin(skill: Skill) -> bool:
        if skill.metadata.get("signature") == signature:
            return True
        text = catalog.files_of(skill).get(skills.MAIN, "")
        if any(command not in re.sub(r"\d+", "", text) for command in observation.evidence[-1].commands):
            return False
        theirs = set(words.terms(text[: skill_drafts.MAX_CHARACTERS]))
        if told.intersection(words.terms(observation.name)) - theirs:
            return False
        return len(told) > 4 and len(theirs) < 10 * len(told) and len(told & theirs) >= _COVERS * len(told)

    change, window = Change(""), store.workspace.settings.number("skills.duplicate_days") * 86_400
    archived = [skill for skill in catalog.archived(store.location) if skill.time + window > time.time()]
    if twin := next(filter(is_twin, catalog.everything(store.location)), None):
        ledger.close(
            store.profile, change, observation, "resolved", f"the skill {twin.name} covers it", skill=twin.name
        )
    elif gone := next((s for s in archived if is_twin(s) or (s.is_own and s.name == observation.name)), None):
        until = ids.timestamp(gone.time + window)
        ledger.close(
            store.profile, change, observation, "dismissed", f"the skill {gone.name} was archived", until=until
        )
    remember.commit(txn, store, change)
    return bool(change.writes)


def draft_all(location: Location, history: History | None, *, use_model: bool) -> list[Drafted]:
    """For a person who is waiting."""
    drafted = []
    # A review that is running may be drafting the same one.
    with client.model_lock(location.profile) if use_model else nullcontext():
        for observation in due_for_draft(location, history):
            tellers = [each.agent for each in reversed(observation.evidence) if each.agent in location.agents]
            runner = selection.runner_in(location, tellers[0] if tellers else "") if use_model else None
            drafted.append(draft_skill(location, observation, runner))
    return [each for each in drafted if each]


def draft_skill(
    location: Location,
    observation: Observation,
    runner: Runner | None,
    *,
    in_background: bool = False,
    environment: Mapping[str, str] | None = None,
) -> Drafted | None:
    """With no runner, code drafts it. Never call this with the store's lock held."""
    draft = None
    if runner and (
        runner.is_named or all(_has_picked(location.workspace, id, runner.name) for id in observation.projects)
    ):
        task = skill_drafts.DraftTask(observation, location)
        try:
            results = task.run(runner, in_background=in_background, environment=environment)
            draft = next((result for result in results if isinstance(result, Draft)), None)
        except ModelError as error:
            error_log.record(location.profile, f"drafting {observation.id}", str(error), "review")
    with transaction.begin(location.workspace) as txn:
        # The user may have dismissed or purged it while the model was writing.
        current = next(
            (
                each
                for each in ledger.observations(location.profile)
                if each.id == observation.id and each.is_due_for_draft(location.workspace)
            ),
            None,
        )
        return _propose(txn, Store(location), current, draft or skill_drafts.from_steps(current)) if current else None


def _has_picked(workspace: Workspace, project: str, agent: str) -> bool:
    location = workspace.registry.location_of(project)
    return bool(location and agent in location.agents)


def _propose(txn: Transaction, store: Store, observation: Observation, draft: Draft) -> Drafted | None:
    for earlier in observation.filed(store.profile):
        if earlier.is_open and isinstance(earlier.payload, SkillPayload):
            _update_waiting(txn, store, observation, draft, earlier, earlier.payload)
            return Drafted(earlier.id, earlier.payload.name, is_accepted=False)

    location = store.location
    name = catalog.free_name(location, observation.name)
    files = _valid_files(store.profile, observation, name, draft)
    benefit = "Every agent follows these steps without being told again."
    if observation.fact:
        benefit += f" It takes the place of the fact {observation.fact}."
    proposal = Proposal(
        kind="skill",
        target="everywhere" if len(observation.projects) > 1 else scopes.learned_into(location),
        key=observation.key,
        evidence=observation.as_evidence(),
        reason=_reason_for(store.workspace, observation),
        benefit=benefit,
        verify=f"Ask an agent for this task in a new conversation. `sla skill list` then counts a use of {name}.",
        payload=SkillPayload(name, files),
    )
    change = Change("")
    verdict, filed = submit(
        Filer(store.profile, change), _request_for(location, observation, files), proposal, always_file=True
    )
    if not filed:
        return None
    observation.draft = _digest(files)
    _commit_draft(txn, store, change, observation)
    if verdict.may_apply:
        deciding.accept(txn, store, filed, reason="skills.auto_approve is set")
    return Drafted(filed.id, name, is_accepted=verdict.may_apply)


def _update_waiting(
    txn: Transaction, store: Store, observation: Observation, draft: Draft, waiting: Proposal, skill: SkillPayload
) -> None:
    """Replaces the draft in a proposal that is still open, unless the user has edited it."""
    files = _valid_files(store.profile, observation, skill.name, draft)
    if _digest(skill.files) == observation.draft:
        change = Change(f"draft {waiting.id} again, with a later example")
        skill.files = files
        waiting.reason = _reason_for(store.workspace, observation)
        observation.draft = _digest(files)
        filing.store(store.profile, change, waiting)
    else:
        change = Change(f"keep your edits to {waiting.id}")
    _commit_draft(txn, store, change, observation)


def _valid_files(profile: Profile, observation: Observation, name: str, draft: Draft) -> dict[str, str]:
    files = skill_drafts.files(observation, name, draft)
    problems = spec.problems(name, files[skills.MAIN])
    if problems:
        raise SlaError(
            f"The draft of {name} is not a valid skill: {'; '.join(problems)}. Correct {observation.path(profile)}."
        )
    return files


def _reason_for(workspace: Workspace, observation: Observation) -> str:
    return f"it has come up in {plural(len(observation.conversations(workspace)), 'conversation')}"


def _request_for(location: Location, observation: Observation, files: dict[str, str]) -> Request:
    effects = {
        Effect.ADDS_SKILL: "nobody has read the skill yet",
        Effect.WIDE_REACH: "it rests on a model's account or an error's text, and not on your words",
    }
    if spec.runs_code(files):
        effects[Effect.RUNS_CODE] = "the skill can run code"
    doubt = ""
    if any(each.status == "rejected" for each in observation.filed(location.profile)):
        doubt = "you have rejected it before"
    return Request(location, effects, any(each.is_vouched for each in observation.evidence), doubt)


def _commit_draft(txn: Transaction, store: Store, change: Change, observation: Observation) -> None:
    observation.is_outdated = False
    change.writes.append((observation.id, observation.stored(store.profile)))
    remember.commit(txn, store, change)


def _digest(files: dict[str, str]) -> str:
    return ids.digest(" ".join(clean("".join(files.values())).split()))
