"""Lets a sync stop early if nothing has changed, here or on the remote, since a sync that found nothing to do."""

import hashlib
import os
from collections.abc import Iterator

from sla import __version__
from sla.core import events
from sla.core.workspace import Workspace
from sla.runtime import files
from sla.runtime.paths import Profile
from sla.store import journal
from sla.sync import layout, local_files, renames, settings


def fingerprint(workspace: Workspace, head: str) -> str:
    """A digest of everything that a sync compares. `head` is the remote's commit, which stands for all its records."""
    profile = workspace.profile
    inputs: list[object] = [__version__, head, journal.last_number(profile), renames.current_scope_names(workspace)]
    inputs += _stamps_below(events.folder(profile))
    for synced in local_files.synced_scopes(workspace):
        inputs += [synced.name, synced.scope.root, files.stamp(synced.scope.persona)]
        for folder in (*layout.FACT_FOLDERS, *layout.SKILL_FOLDERS):
            inputs += [folder, *_stamps_below(layout.absolute_path(synced.scope, folder))]
    return _digest(inputs)


def is_unchanged(profile: Profile, current: str) -> bool:
    return files.read_text(_path(profile)) == _with_own_files(profile, current)


def record(profile: Profile, before_sync: str) -> None:
    """Note that a sync found nothing to do. The fingerprint is from before it, so an edit made meanwhile is seen."""
    files.replace(_path(profile), _with_own_files(profile, before_sync).encode())


def _path(profile: Profile) -> str:
    return settings.path(profile, "idle")


def _with_own_files(profile: Profile, fingerprint: str) -> str:
    """Add sync's own files, which every full sync rewrites, so that it also runs after one is lost or damaged."""
    stamps = [files.stamp(settings.path(profile, name)) for name in ("state.json", "remote.json", "key")]
    return _digest([fingerprint, *stamps, *_stamps_below(settings.path(profile, "git"))])


def _stamps_below(folder: str) -> Iterator[tuple[str, int]]:
    """The name and the stamp of everything below the folder. A link has the stamp of its target."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield entry.path, 0
            yield from _stamps_below(entry.path)
        else:
            yield entry.name, files.stamp(entry.path)


def _digest(values: list[object]) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()
