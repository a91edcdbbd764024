"""Corrects one passage of a skill, at once or by a proposal."""

import os
from dataclasses import dataclass

from sla.core import frontmatter
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.transaction import Transaction
from sla.learn.submit import Effect, Request, submit
from sla.proposals import deciding, edits
from sla.proposals.edits import FileEdit
from sla.proposals.edits_payload import EditsPayload
from sla.proposals.filing import Filer
from sla.proposals.proposal import Evidence, Proposal
from sla.runtime import files, ids, paths
from sla.skills import catalog, spec
from sla.store import changes, skill_files
from sla.store.changes import Change
from sla.store.facts import shorten
from sla.store.skills import MAIN, Skill
from sla.store.store import Store


@dataclass(frozen=True)
class Patch:
    """One file of a skill before and after a correction."""

    skill: Skill
    file: str
    before: str
    after: str
    key: str  # The key of its proposal.
    root: str  # The folder that the file must not leave.

    @property
    def label(self) -> str:
        return f"{self.skill.name}/{self.file}"

    @property
    def edit(self) -> FileEdit:
        path = os.path.join(self.skill.folder, *self.file.split("/"))
        return FileEdit(path, self.root, files.read(path), self.after)


def plan(location: Location, name: str, file: str, old: str, new: str) -> Patch:
    """Works out the patch that replaces `old` with `new`. Without a `file`, it is the one that has the passage.

    The errors are logged, so they quote nobody.
    """
    skill = next((each for each in catalog.everything(location) if each.name == name), None)
    if not skill:
        raise SlaError("it names no skill that is here")
    texts = {path: text.replace("\r\n", "\n") for path, text in catalog.files_of(skill).items()}
    file = file.removeprefix("./").removeprefix(f"{name}/")
    if not file:
        file = next((path for path, text in texts.items() if old in text), MAIN)
    if file not in texts:
        raise SlaError("the skill has no such file")
    before = edits.text_of(files.read(os.path.join(skill.folder, *file.split("/"))))
    if not old.strip() or before.count(old) != 1:
        raise SlaError("its passage is not in that file exactly once")
    if old in new and new in before:
        raise SlaError("the skill says that already")
    after = before.replace(old, new)
    if file == MAIN and not _is_allowed_edit_of_main(name, before, after):
        raise SlaError("it would leave the skill invalid, or change its front matter beyond the description")
    root = skill.folder
    if location.can_be_project and paths.is_within(skill.folder, location.root):
        root = location.root
    # A cloned repository can hold a link to anywhere.
    if not paths.is_within(os.path.realpath(os.path.join(skill.folder, file)), os.path.realpath(root)):
        raise SlaError("the skill's file is behind a link that leads out of its folder or the project")
    key = "patch:" + ids.digest(f"{skill.folder} {file} {old} {new}", 16)
    return Patch(skill, file, before, after, key, root)


def _is_allowed_edit_of_main(name: str, before: str, after: str) -> bool:
    new_problems = set(spec.problems(name, after)) - set(spec.problems(name, before))
    return not new_problems and _keys_except_description(after) == _keys_except_description(before)


def _keys_except_description(text: str) -> dict[str, object]:
    return {key: value for key, value in frontmatter.parse(text)[0].items() if key != "description"}


def submit_patch(
    txn: Transaction, store: Store, patch: Patch, why: str, source: dict[str, str], *, is_vouched: bool, doubt: str
) -> tuple[str, str]:
    """Returns "patched" and the skill's name, or "proposed" and the proposal's id.

    `doubt` is the caller's own reason to ask the user.
    """
    skill = patch.skill
    change = Change("", source)
    proposal = Proposal(
        kind="patch",
        title=f"Patch {patch.label}",
        key=patch.key,
        evidence=[Evidence(source["conversation"], source["quote"], source["agent"], source["time"])],
        benefit=why or "Agents stop following a passage that has proved wrong.",
        verify=f"Have an agent use {skill.name} again, and see that it needs no correction.",
        payload=EditsPayload([patch.edit]),
    )
    # sla writes directly only to its own skills. Any other is changed by accepting the proposal, with all its checks.
    own_scope = skill.scope if skill.is_own else None
    request = Request(store.location, _effects_of(patch), has_user_words=is_vouched, doubt=doubt)
    verdict, waiting = submit(Filer(store.profile, change), request, proposal, always_file=not own_scope)
    if verdict.may_apply and own_scope:
        change.summary = f"patch {patch.label}: {shorten(why or source['quote'], 100)}"
        change.write(own_scope, patch.edit.path, patch.edit.after)
        changes.commit(txn, store, change)
        return "patched", skill.name

    if not waiting:
        raise SlaError("that patch was rejected, and nothing is new since")
    changes.commit(txn, store, change)
    if not verdict.may_apply:
        return "proposed", waiting.id
    try:
        deciding.accept(txn, store, waiting, reason="allow.skills is set")
    except SlaError:
        return "proposed", waiting.id  # Accepting it by hand will show the error.
    return "patched", skill.name


def _effects_of(patch: Patch) -> dict[Effect, str]:
    skill = patch.skill
    effects = {}
    if skill_files.runs_code({**catalog.files_of(skill), patch.file: patch.after}):
        effects[Effect.RUNS_CODE] = "the skill can run code"
    if not skill.is_own:
        effects[Effect.PATCHES_USERS_SKILL] = "it is not one of sla's own private skills"
    if not (skill.is_own and skill.scope and skill.scope.name == "repo"):
        effects[Effect.WIDE_REACH] = "it rests on a command's outcome, and not on your words"
    return effects
