"""Validates the model's operations on skills and the persona, and turns each into a decision."""

import os
import re
from functools import partial

from sla.core.errors import SlaError
from sla.keeper.batches import FactBatch
from sla.keeper.decisions import KeeperDecision
from sla.keeper.replies import FAITHFUL, KeeperOperation, reason_of, rewrite_doubt, term_overlap
from sla.proposals import ledger
from sla.runtime import ids
from sla.skills import catalog, spec
from sla.store import persona, skill_files, skills
from sla.store.changes import Change
from sla.store.scopes import Scope
from sla.store.skills import Skill


def tighten(batch: FactBatch, operation: KeeperOperation) -> KeeperDecision:
    """Replaces a persona that is over its size budget with a shorter one."""
    scope = batch.persona
    text = operation.text("text") + "\n"
    if not scope or not 0 < persona.size(text) <= persona.BUDGET:
        raise SlaError("the persona is not over its budget, or the new one still is")
    old = persona.source(scope)
    doubt = "git tracks it" if scope.is_team else rewrite_doubt(text, old)
    if not doubt and term_overlap(persona.spoken(old), text) < 0.4:
        doubt = "it leaves out much of the old one"
    reason = f"The {scope.name} persona had {persona.size(old):,} bytes, and agents get only {persona.BUDGET:,}."
    build = partial(_replace_persona, scope=scope, old=old, text=text, reason=reason)
    return KeeperDecision(
        batch.fact_set, "persona", "tighten", reason, [], build, doubt=doubt, subject=f"persona {ids.digest(old)}"
    )


def _replace_persona(change: Change, scope: Scope, old: str, text: str, reason: str) -> None:
    if persona.source(scope) != old:
        raise SlaError("the persona has changed since")
    folder = os.path.join(scope.root, "archive")
    name = f"SOUL-{ids.timestamp()[:10]}-{ids.digest(old)}.md"
    change.write(scope, os.path.join(folder, name), f"<!-- {reason} -->\n{old}")
    change.write(scope, scope.persona, text)


def fold(batch: FactBatch, operation: KeeperOperation) -> KeeperDecision:
    """Combines several narrow skills into one."""
    folded = [skill for skill in batch.skills if skill.name in operation.texts("skills")]
    scope = folded[0].scope if folded else None
    if len(folded) < 2 or not scope or any(skill.scope is not scope for skill in folded):
        raise SlaError("it does not name two skills of one scope")
    name = catalog.free_name(batch.fact_set.location, ledger.name_of(operation.text("name")))
    originals = [catalog.files_of(skill) for skill in folded]
    metadata = {"author": "sla", "id": ids.new_id(), "folds": ", ".join(skill.name for skill in folded)}
    files = {skills.MAIN: spec.render(name, operation.text("description"), operation.text("body"), metadata)}
    for old_files in originals:
        for file, text in old_files.items():
            if file != skills.MAIN and files.setdefault(file, text) != text:
                raise SlaError("two of the skills have different files of one name")
    if spec.problems(name, files[skills.MAIN]):
        raise SlaError("the result is not a valid skill")
    old = "\n".join(_wording(old_files[skills.MAIN]) for old_files in originals)
    doubt = _fold_doubt(folded, old, files)
    reason = f"{reason_of(batch, operation)} They are folded into {name}."
    build = partial(
        _replace_skills, folded=folded, originals=originals, scope=scope, name=name, files=files, reason=reason
    )
    return KeeperDecision(
        batch.fact_set, "skills", "fold", reason, [], build, doubt=doubt, subject=f"{name} {ids.digest(old)}"
    )


def _fold_doubt(folded: list[Skill], old: str, files: dict[str, str]) -> str:
    """`old` is the wording of all the folded skills, and `files` are those of the new one."""
    if not all(skill.is_own for skill in folded):
        return "sla did not write them all"
    if skill_files.runs_code(files):
        return "it can run code"
    new = _wording(files[skills.MAIN])
    doubt = rewrite_doubt(new, old)
    if doubt:
        return doubt
    drops_a_command = any(command not in new for command in re.findall(r"`([^`\n]+)`", old))
    if drops_a_command and term_overlap(old, new) < FAITHFUL:
        return "it leaves out commands"
    return ""


def _wording(text: str) -> str:
    """A skill's name, description and body. The metadata is left out, so that its random id affects no comparison."""
    keys, body = skills.split(text)
    return f"{keys.get('name', '')}\n{keys.get('description', '')}\n{body}"


def _replace_skills(
    change: Change,
    folded: list[Skill],
    originals: list[dict[str, str]],
    scope: Scope,
    name: str,
    files: dict[str, str],
    reason: str,
) -> None:
    if list(map(catalog.files_of, folded)) != originals:
        raise SlaError("a skill has changed since")
    for skill in folded:
        catalog.archive(change, skill, reason)
    catalog.add(change, scope, name, files)
