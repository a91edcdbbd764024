"""Lets the user reword a proposal before deciding on it."""

import re

from sla.core.errors import SlaError
from sla.core.transaction import Transaction
from sla.learn.acceptance import planning
from sla.proposals import Proposal, filing, statuses
from sla.proposals.edits import FileEdit, label, text_of
from sla.store import changes
from sla.store.changes import Change
from sla.store.saves import Save
from sla.store.store import Store

RULE = "rule.md"


def texts(store: Store, proposal: Proposal) -> dict[str, str]:
    """What can be edited, by name."""
    if proposal.save:
        reasons = [f"{key.title()}: {proposal.save[key]}" for key in ("why", "how") if proposal.save.get(key)]
        return {RULE: "\n\n".join([proposal.text, *reasons]) + "\n"}
    edits = [edit for edit in proposal.edits() if edit.after is not None]
    found = proposal.files or {label(edit.path, store.location.root): text_of(edit.after) for edit in edits}
    if not found:
        raise SlaError(f"Proposal {proposal.id} writes no text, so there is nothing to edit. Accept or reject it.")
    return found


def revise(txn: Transaction, store: Store, proposal: Proposal, name: str, text: str) -> bool:
    """Returns whether a secret was masked. The proposal stays open."""
    statuses.check(proposal, "accepted")
    change = Change(f"edit the proposal {proposal.id}")
    if proposal.save:
        base, proposal.save = proposal.base, _reworded(proposal, text)
        filing.aim(proposal, store.location, proposal.target)
        proposal.base = base
    elif proposal.name:
        _revise_skill(proposal, name, text)
        planning.plan(store, proposal)  # Refuses what is no valid skill.
    else:
        edits = filing.redacted([_revised(edit, store, name, text) for edit in proposal.edits()])
        filing.describe(proposal, edits, store.location)
        filing.store_edits(change, proposal, edits)
    filing.store(change, proposal)
    is_masked = change.adds_a_mask()
    changes.apply(txn, store, change)
    return is_masked


def _reworded(proposal: Proposal, text: str) -> dict[str, object]:
    rule, *rest = re.split(r"(?m)^(Why|How):", text)
    reasons = {"why": "", "how": "", **{key.lower(): said for key, said in zip(rest[::2], rest[1::2], strict=True)}}
    return Save.checked({**proposal.save, "text": rule, **reasons}).to_json()


def _revise_skill(proposal: Proposal, file: str, text: str) -> None:
    """A new name in the front matter renames the skill."""
    proposal.files[file] = text.removesuffix("\n") + "\n"
    if named := re.search(r"""(?m)^name: *["']?([^"'\n]*)""", proposal.files.get("SKILL.md", "")):
        proposal.title, proposal.name = proposal.title.replace(proposal.name, named[1].strip()), named[1].strip()


def _revised(edit: FileEdit, store: Store, name: str, text: str) -> FileEdit:
    is_meant = label(edit.path, store.location.root) == name
    return FileEdit(edit.path, edit.root, edit.before, text, edit.fact, edit.mode) if is_meant else edit
