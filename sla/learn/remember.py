"""Carries out a save."""

from collections.abc import Sequence
from dataclasses import replace

from sla.core import spool
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.transaction import Transaction, Write
from sla.learn import saving
from sla.learn.authority import Origin
from sla.runtime import ids
from sla.store import changes
from sla.store.changes import Change
from sla.store.save_planning import SaveResult
from sla.store.saves import Save
from sla.store.store import Store


def check_enrolled(location: Location, save: Save, origin: Origin) -> None:
    if location.is_paused:
        raise SlaError(
            "Learning is paused in this project, so nothing was saved. The user ends that with `sla resume`."
        )
    if not location.agents and not (origin.at_terminal and (save.style or save.scope == "everywhere")):
        raise SlaError("This project is not enrolled, so nothing was saved. Run `sla init` here first.")


def commit(txn: Transaction, store: Store, change: Change, bookkeeping: Sequence[Write] = ()) -> None:
    change.bookkeeping += bookkeeping
    if change.writes or change.events:
        changes.apply(txn, store, change)
    else:
        txn.commit(change.bookkeeping)


def registered(txn: Transaction, location: Location) -> Location:
    """Under `--global` a project is first heard of when something is saved in it."""
    if location.agents and not location.is_registered():
        location.make_editable()
        location.register()
        txn.commit(location.registry.writes())
    return location


def remember(txn: Transaction, location: Location, save: Save, origin: Origin) -> SaveResult:
    store = Store(registered(txn, location), thorough=False)
    change, outcome = saving.submit_save(store, save, origin, ids.new_id())
    commit(txn, store, change)
    return outcome


def remember_later(location: Location, save: Save, origin: Origin) -> SaveResult:
    """For a sandbox that makes the home read-only. The drain checks the save again, and trusts nothing in the job."""
    location.register()
    id = ids.new_id()
    _, outcome = saving.submit_save(Store(location, thorough=False), save, replace(origin, at_terminal=False), id)
    job = {"id": id, "folder": location.root, "agent": origin.agent, "conversation": origin.conversation}
    outcome.queued_in = spool.add_from_sandbox(location.profile, {**job, "save": save.to_json()})
    return outcome
