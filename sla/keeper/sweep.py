"""The daily removal of working files that nothing needs any more. It never touches what the user made or taught."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from sla.core import activity_files, error_log, notices
from sla.core.projects import Location, Registry
from sla.core.transaction import Transaction
from sla.install import doctor
from sla.runtime import files, hook_cache, paths, turns
from sla.runtime.checkout import Checkout
from sla.runtime.paths import Profile
from sla.store import conversation, hook_entries, scopes, views
from sla.store.store import Store

# No process is still at work on a file this old.
ABANDONED_SECONDS = 3_600


def sweep(txn: Transaction, store: Store) -> None:
    registry = store.workspace.registry
    locations = [
        Location(registry, Checkout(root), project)
        for project in registry.in_profile.values()
        for root in filter(os.path.isdir, project.checkouts)
    ]
    # First, so that a sweep which fails is not started again by every hook.
    files.replace(store.profile.working_path("swept"), b"")
    _remove(store.profile, _left_by_kills(locations), ABANDONED_SECONDS)
    _remove(store.profile, _views_of_gone_checkouts(registry, locations), ABANDONED_SECONDS)
    _remove(store.profile, _inside(store.profile.path("queue"), turns.ANSWERED), turns.RECENT_SECONDS)
    _remove(store.profile, _inside(store.profile.path("cache", "skills"), ".json"), conversation.KEEP_SECONDS)
    for folder in (store.profile.path(hook_cache.FOLDER), paths.home(hook_cache.FOLDER)):
        _remove(store.profile, _inside(folder, ".json"), hook_entries.KEEP_SECONDS)
    conversation.expire(store.profile)
    notices.expire(txn, store.profile)
    activity_files.compress(txn, store.profile)
    living = [*store.scopes, *(scope for location in locations for scope in scopes.at(location))]
    store.drop_other_scopes(living)


def _inside(folder: str, suffix: str) -> list[str]:
    with suppress(OSError):
        return [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(suffix)]
    return []


def _remove(profile: Profile, found: Iterable[str], older_than: int) -> None:
    for path in found:
        try:
            if os.path.isfile(path) and time.time() - os.lstat(path).st_mtime > older_than:
                files.remove(path)
        except FileNotFoundError:
            continue  # Its writer has just put it in place.
        except OSError as error:
            error_log.record(profile, "removing old working files", error)


def _left_by_kills(locations: list[Location]) -> list[str]:
    """A transaction cleans up after itself. These come from the writes that need none."""
    found = [path for path in files.below(paths.home()) if path.endswith(files.TEMPORARY)]
    folders = {scope.facts for location in locations for scope in scopes.at(location) if scope.may_follow(scope.facts)}
    found += [path for folder in folders for path in _inside(folder, ".md") if doctor.is_test_fact(path)]
    folders |= {os.path.dirname(view["path"]) for location in locations for view in _wired_views(location)}
    return found + [path for folder in folders for path in _inside(folder, files.TEMPORARY)]


def _wired_views(location: Location) -> list[dict[str, str]]:
    return [view for agent in location.agents for view in views.wired(location, agent)]


def _views_of_gone_checkouts(registry: Registry, locations: list[Location]) -> list[str]:
    """A file that the hook names is made again on demand. One that a config names has to stay."""
    checkouts = [wired for project in registry.projects.values() for wired in project.checkouts.values()]
    kept = {view["path"] for wired in checkouts for wiring in wired.values() for view in wiring["views"]}
    kept |= {views.named_view(location, agent)["path"] for location in locations for agent in location.agents}
    real = set(map(os.path.realpath, kept))
    found = (path for id in registry.in_profile for path in files.below(paths.home("views", id)))
    return [path for path in found if os.path.realpath(path) not in real and views.is_replaceable(path, paths.home())]
