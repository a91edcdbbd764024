"""Handles a project whose git address has changed.

Its records are withdrawn from under the old address, because the next clone of that address would receive them.
"""

from sla.core.workspace import Workspace
from sla.sync import local_files, records
from sla.sync.records import SyncRecord
from sla.sync.state import SyncState


def current_scope_names(workspace: Workspace) -> dict[str, str]:
    """The name of each project's scope on the remote, by the project's id."""
    return {id: local_files.scope_name(project.address()) for id, project in workspace.registry.projects.items()}


def withdraw(workspace: Workspace, remote: dict[str, dict[str, SyncRecord]], state: SyncState) -> dict[str, SyncRecord]:
    """Replaces the records under old addresses in `remote` with blank ones, and returns those for sending.

    A blank record has an empty clock, so it deletes nothing on any machine. A machine whose clone still has the old
    address sends its memory there again. Projects that have since moved to another profile are included.
    """
    blanks = {}
    for id, project in workspace.registry.projects.items():
        if id in state.scope_names:
            old_names = {state.scope_names[id]}
        else:
            old_names = {local_files.scope_name(address) for address in project.former_remotes}
        old_names.discard(local_files.scope_name(project.address()))
        keys = {*state.bases.get(id, {}), *state.sending.get(id, {})}
        for name in old_names:
            old_records = remote.get(name, {})
            for key in keys:
                if key in old_records and old_records[key].item:
                    blank = SyncRecord({})
                    old_records[key] = blank
                    blanks[records.record_name(name, key)] = blank
    return blanks
