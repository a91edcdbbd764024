"""The local half of a sync: takes in what the remote has, and works out what it lacks. It makes no network call."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sla.core import transaction
from sla.core.transaction import Transaction
from sla.core.wording import plural
from sla.core.workspace import Workspace
from sla.learn import purge
from sla.runtime import paths
from sla.runtime.paths import Profile
from sla.store import changes, journal, skill_files, skills
from sla.store.store import Store
from sla.sync import apply, conflicts, counts, layout, local_changes, planning, records, renames, stores
from sla.sync.planning import SyncPlan
from sla.sync.records import Item, Record
from sla.sync.report import SyncResult
from sla.sync.state import Base, State
from sla.sync.vault import Vault


@dataclass
class Outbox:
    """`looked` is the journal's number as the store was read. `purges` is for the state, once the records are sent."""

    looked: int
    records: dict[str, Record] = field(default_factory=dict)
    purges: list[str] = field(default_factory=list)
    has_purges: bool = False
    # For `State.names`, once the push has gone through.
    names: dict[str, str] = field(default_factory=dict)


def take_in(
    workspace: Workspace,
    vault: Vault,
    state: State,
    outcome: SyncResult,
    undone: str | None,
    earlier: Callable[[str, str], Item | None],
) -> Outbox:
    """`earlier` gives a record's item at a commit. Afterwards `state.sending` has the bases for after the push."""
    remote: dict[str, dict[str, Record]] = defaultdict(dict)
    for name, record in vault.records.items():
        store_name, _, key = name.partition("\n")
        remote[store_name][key] = record

    def text_of(store_name: str, key: str, base: Base) -> Item | None:
        return earlier(f"{store_name}\n{key}", base.commit)

    with transaction.begin(workspace) as txn:
        synced, machine = stores.synced(workspace), txn.machine_name()
        withdrawn = renames.withdraw(workspace, remote, state)
        for each in synced:
            arrived_bases = _arrived(state.sending.pop(each.scope.owner, {}), remote[each.name])
            state.bases.setdefault(each.scope.owner, {}).update(arrived_bases)
        # A purge changes the store in more places than the plan knows of, so the plans are made again after one.
        while True:
            outbox, own = Outbox(journal.last_number(workspace.profile)), counts.own(workspace.profile)
            done, plans = local_changes.since(workspace.profile, state, own, [each.scope for each in synced]), []
            for each in synced:
                owner = each.scope.owner
                earlier_text = partial(text_of, each.name)
                plans.append(
                    SyncPlan(each.scope, remote[each.name], vault.commit, state.bases[owner], done[owner], earlier_text)
                )
                plans[-1].make(undone)
            if not _carry_out_purges(txn, workspace, plans, vault, state, outcome):
                break
        outbox.names = renames.names_now(workspace)
        unsent = local_changes.unsent_purges(state, own)
        outbox.purges, outbox.has_purges = state.purges + [event["id"] for event in unsent], bool(unsent)
        for plan in plans:
            apply.set_modes(plan)

        change = apply.describe(plans)
        masked: list[str] = []
        for each, plan in zip(synced, plans, strict=True):
            state.bases[each.scope.owner], sending = plan.bases, {}
            for key, record in plan.outgoing(machine).items():
                # Of two projects here that have one remote, the second has its turn at the next sync.
                if outbox.records.setdefault(f"{each.name}\n{key}", record) is record:
                    sending[key] = planning.base_for(record.clock, record.item, purged=record.purged)
                    masked += stores.note_of_mask(plan.scope, record.item)
            state.sending[each.scope.owner] = sending
        state.looked = state.looked or outbox.looked
        received = sum(len(apply.altered(plan)) for plan in plans)
        if change.writes:
            change.summary = f"sync: take {plural(received, 'change')} from the remote"
            change.bookkeeping.append(state.stored(workspace.profile))
            outcome.change = changes.apply(txn, Store(stores.outside_projects(workspace)), change, all_projects=True)
            state.changes.append(outcome.change)
        state.save(workspace.profile)
        arrived, runs = counts.exchange(txn, workspace.profile, remote[counts.NAME], own, synced)

    outcome.received, outcome.events_received = outcome.received + received, outcome.events_received + arrived
    elsewhere = {name: held for name, held in remote.items() if name not in {each.name for each in synced}}
    outbox.records |= _purged_in(elsewhere, {event["fact"] for event in unsent}, machine)
    outcome.sent = len(outbox.records)
    outbox.records = withdrawn | outbox.records
    outbox.records |= {f"{counts.NAME}\n{key}": record for key, record in runs.items()}
    _tell(workspace.profile, outcome, plans)
    outcome.warnings += masked
    return outbox


def _carry_out_purges(
    txn: Transaction, workspace: Workspace, plans: list[SyncPlan], vault: Vault, state: State, outcome: SyncResult
) -> bool:
    """Returns whether there were any."""
    late = {id for plan in plans for id in plan.late_copies()}
    if late:
        purge.note_purged(txn, workspace.profile, late)
    erasing = [plan for plan in plans if plan.erasing]
    # The machine that purged has decided on the facts that it knew, and it may have meant them to stay.
    spared = {layout.id_in(name.partition("\n")[2]) for name, record in vault.records.items() if record.item}
    for plan in erasing:
        apply.erase(txn, workspace, plan, spared - late, outcome)
        state.bases[plan.scope.owner] |= {key: plan.bases[key] for key in plan.erasing}
    return bool(late or erasing)


def _purged_in(remote: dict[str, dict[str, Record]], ids: set[str], machine: str) -> dict[str, Record]:
    """For the stores that this machine does not sync. A project's facts may be under an address that it once had."""
    found = {}
    for store_name, held in remote.items():
        for key, record in held.items():
            if key.startswith("fact:") and layout.id_in(key) in ids and not record.purged:
                clock = record.clock | {machine: records.after(record.clock.get(machine, 0))}
                found[f"{store_name}\n{key}"] = Record(clock, purged=True)
    return found


def _arrived(sending: dict[str, Base], remote: dict[str, Record]) -> dict[str, Base]:
    """What got through in a push that this machine did not see end."""
    return {
        key: base for key, base in sending.items() if key in remote and records.has_seen(remote[key].clock, base.clock)
    }


def _tell(profile: Profile, outcome: SyncResult, plans: list[SyncPlan]) -> None:
    outcome.restored += sum(len(plan.restored) for plan in plans)
    outcome.undone = sum(base.undone is not None for plan in plans for base in plan.bases.values())
    outcome.conflicts = [each for plan in plans for each in conflicts.among(plan.scope, plan.wanted)]
    outcome.warnings = list(dict.fromkeys(warning for plan in plans for warning in plan.refused))
    for plan in plans:
        for path in plan.unfit:
            where = paths.tilde(layout.on_disk(plan.scope, path))
            outcome.warnings.append(f"{where} is not synced: {stores.why_unfit(plan.scope, path)}. Correct it.")
        for item in (plan.wanted.get(key) for key in apply.altered(plan) if key.startswith("skill:")):
            skill = item and not item.is_archived and skills.read(layout.on_disk(plan.scope, item.path), plan.scope)
            if skill and skill_files.needs_approval(profile, skill, skill_files.contents(skill)):
                outcome.unapproved.append(skill.name)
