"""Shows proposals, and asks about them at a terminal. Whatever they hold is printed as plain text."""

import os
from collections.abc import Sequence

import click

from sla.cli import editor
from sla.cli.common import current_location, warn, warn_of_mask, writing
from sla.core import diffs
from sla.core.errors import SlaError
from sla.core.screen import printable
from sla.core.workspace import Workspace
from sla.proposals import deciding, showing, statuses, storage
from sla.proposals.checks import ChangedError
from sla.proposals.edits import text_of
from sla.proposals.proposal import AcceptancePlan, Proposal
from sla.store.facts import one_line
from sla.store.store import Store

TARGETS = "One of repo, team, everywhere, persona, skill:NAME, or an instruction file that exists."


def line(text: str) -> str:
    return one_line(printable(text))


def heading(proposal: Proposal) -> str:
    labels = line(showing.labels(proposal))
    return f"{click.style(line(proposal.id), fg='cyan')}  {line(proposal.text)}  {click.style(f'({labels})', dim=True)}"


def describe(proposal: Proposal, notes: Sequence[str] = (), *, target_is_chosen: bool = False) -> None:
    click.echo(heading(proposal))
    for name, text in showing.rows(proposal, target_is_chosen=target_is_chosen):
        click.echo(f"  {click.style(line(name).ljust(10), bold=True)} {line(text)}")
    click.echo()
    if proposal.diff:
        diffs.echo(proposal.diff.split("\n"))
    for note in notes:
        click.secho(line(note), fg="yellow")


def tell(plan: AcceptancePlan) -> None:
    click.echo(line(showing.acceptance(plan.proposal)))


def pick(question: str, options: Sequence[str], suggested: str = "") -> str:
    """Empty if the user picks none. There is no default, so a stray Enter decides nothing."""
    for number, option in enumerate(options, 1):
        remarks = ", ".join(filter(None, (showing.TARGET_MEANINGS.get(option), "suggested" * (option == suggested))))
        click.echo(f"  {number}. {line(option)}" + click.style(f"  ({remarks})" * bool(remarks), dim=True))
    known = {**{str(number): option for number, option in enumerate(options, 1)}, **{each: each for each in options}}
    while (answer := _prompt(f"{question} (a number or a name, Enter for none)")) and answer not in known:
        click.echo(f"Type a number from 1 to {len(options)}.")
    return known.get(answer, "")


def _prompt(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False)).strip()


def _choose(actions: list[str]) -> str:
    """`b` stands for rebase, since `r` rejects."""
    keys = {"b" if action == "rebase" else action[0]: action for action in actions}
    question = ", ".join(action.replace(key, f"[{key}]", 1) for key, action in keys.items())
    known = {**keys, **{action: action for action in actions}}
    while (answer := _prompt(question).lower()) not in known:
        click.echo(f"Type one of: {', '.join(keys)}.")
    return known[answer]


def edit(workspace: Workspace, id: str) -> bool:
    """Whether anything changed. The editor runs with no lock held."""
    store = Store(current_location(workspace))
    proposal = storage.find(store.location, id)
    statuses.check(proposal, "accepted")
    texts = deciding.editable_texts(store, proposal)
    if not (name := pick("File to edit", list(texts)) if len(texts) > 1 and os.isatty(0) else next(iter(texts))):
        return False
    with editor.edited(
        workspace.profile, texts[name].encode(errors="surrogateescape"), name, proposal.path(workspace.profile)
    ) as edited:
        if is_changed := text_of(edited) != texts[name]:
            with writing(workspace) as (txn, store):
                if deciding.revise(txn, store, storage.find(store.location, id), name, text_of(edited)):
                    warn_of_mask("the proposal")
    return is_changed


class Question:
    """One proposal, asked about until the user decides or moves on."""

    def __init__(
        self, workspace: Workspace, id: str, *, target: str = "", rebase: bool = False, reason: str = ""
    ) -> None:
        self._workspace = workspace
        self.id, self.target, self.rebase, self.reason = id, target, rebase, reason

    def ask(self) -> str:
        """Returns the user's last action."""
        while True:
            store = Store(current_location(self._workspace))
            proposal = storage.find(store.location, self.id)
            if not proposal.is_open:
                return "skip"  # Decided elsewhere meanwhile.
            plan, first = self._show(store, proposal)
            options = proposal.payload.target_choices(store)
            action = _choose([*first, "edit", *["target"] * bool(options), "defer", "reject", "skip", "quit"])
            try:
                if self._act(action, plan, proposal, options):
                    return action
            except SlaError as error:
                warn(line(str(error)))
            click.echo()

    def _show(self, store: Store, proposal: Proposal) -> tuple[AcceptancePlan | None, list[str]]:
        try:
            plan = deciding.plan(store, proposal, target=self.target, rebase=self.rebase)
        except ChangedError as error:
            describe(proposal, [f"{error.cause}. Rebase to see the change on top of the file as it is now."])
            return None, ["rebase"]
        except SlaError as error:
            describe(proposal, [str(error)])
            return None, []
        describe(plan.proposal, plan.notes, target_is_chosen=bool(self.target))
        return plan, ["accept"]

    def _act(self, action: str, plan: AcceptancePlan | None, proposal: Proposal, options: list[str]) -> bool:
        """Whether that settles it."""
        if action == "accept" and plan:
            return self._accept(plan, options)
        if action in ("defer", "reject"):
            self._put_aside(action, _prompt("Reason (Enter for none)"))
        elif action == "target":
            self.target = pick("Target", options, proposal.target) or self.target
        elif action == "edit":
            edit(self._workspace, self.id)
        self.rebase |= action == "rebase"
        return action in ("defer", "reject", "skip", "quit")

    def _accept(self, plan: AcceptancePlan, options: list[str]) -> bool:
        if plan.proposal.payload.needs_target() and not self.target:
            shown = plan.proposal.target
            self.target = pick("Where should it go?", list(dict.fromkeys([shown, *options])), shown)
            if self.target != shown:
                return False  # Its diff comes first.
        with writing(self._workspace) as (txn, store):
            choices = {"reason": self.reason or "accepted at the terminal", "target": self.target}
            tell(deciding.accept(txn, store, plan.proposal, rebase=self.rebase, seen=plan.proposal.diff, **choices))
        return True

    def _put_aside(self, action: str, reason: str) -> None:
        with writing(self._workspace) as (txn, store):
            proposal = storage.find(store.location, self.id)
            decided = (statuses.defer if action == "defer" else statuses.reject)(txn, store, proposal, reason=reason)
        click.echo(showing.decision(decided))


def walk(workspace: Workspace, waiting: Sequence[Proposal]) -> None:
    for number, proposal in enumerate(waiting, 1):
        click.secho(f"\nProposal {number} of {len(waiting)}", bold=True)
        if Question(workspace, proposal.id).ask() == "quit":
            return
