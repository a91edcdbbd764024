"""Takes a project's memory out from under an address that it has left, where the next clone of that would find it."""

from sla.core.workspace import Workspace
from sla.sync import stores
from sla.sync.records import Record
from sla.sync.state import State


def names_now(workspace: Workspace) -> dict[str, str]:
    return {id: stores.name_for(project.address()) for id, project in workspace.registry.projects.items()}


def withdraw(workspace: Workspace, remote: dict[str, dict[str, Record]], state: State) -> dict[str, Record]:
    """Puts blank records in the place of those in `remote`, and returns them for sending.

    A blank record has an empty clock, so it deletes nothing on any machine. One whose clone still has the old address
    sends its memory there again. A project of another profile counts too, for what it sent while it was in this one.
    """
    blanks = {}
    for id, project in workspace.registry.projects.items():
        old_names = {state.names[id]} if id in state.names else set(map(stores.name_for, project.former_remotes))
        for name in old_names - {stores.name_for(project.address())}:
            records = remote.get(name, {})
            for key in {*state.bases.get(id, {}), *state.sending.get(id, {})}:
                if key in records and records[key].item:
                    records[key] = blanks[f"{name}\n{key}"] = Record({})
    return blanks
