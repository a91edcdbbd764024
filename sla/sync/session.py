"""One sync from start to end: fetch, check, merge, push. The store's lock is free during every call to the remote."""

import random
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

from sla.core import lock, notices, version
from sla.core.errors import BusyError, SlaError
from sla.core.workspace import Workspace
from sla.runtime import files
from sla.runtime.paths import Profile
from sla.sync import addresses, crypto, records, report, rounds, settings, state, vault
from sla.sync.crypto import Key
from sla.sync.errors import DamagedError, GitError, RejectedError
from sla.sync.mirror import Mirror
from sla.sync.records import Item
from sla.sync.report import SyncResult
from sla.sync.vault import Vault

ATTEMPTS = 6
SECONDS, BACKGROUND_SECONDS = 600, 90
_ASK = "Run `sla sync` at a terminal, or with SLA_PASSPHRASE set."


@dataclass(frozen=True)
class Request:
    """`passphrase` asks the user, who is to choose a new one if its argument is true. It gives None if nobody is there.

    `remote` is given to set sync up. `beside` lets it have other branches, and `mix` another profile's name. `force`
    repairs even a remote whose header is not this machine's. `undone` says what becomes of the undone changes.
    """

    passphrase: Callable[[bool], str | None] = lambda is_new: None
    may_prompt: bool = False
    in_background: bool = False
    remote: str = ""
    beside: bool = False
    mix: bool = False
    key_in_file: bool = False
    repair: bool = False
    force: bool = False
    new_passphrase: str = ""
    undone: str | None = None


def _sync_lock(profile: Profile) -> AbstractContextManager[None]:
    return lock.held(name=f"sync-{profile.name}-lock")


def run(workspace: Workspace, request: Request) -> SyncResult:
    version.check()
    with _sync_lock(workspace.profile):
        is_set_up = not request.remote and settings.require(workspace.profile)
        outcome = SyncResult()
        try:
            _Session(workspace, request, outcome).run()
        except (SlaError, OSError) as error:
            if is_set_up and not isinstance(error, BusyError):
                report.note_failure(workspace.profile, error, outcome)
            raise
        report.note_success(workspace.profile, outcome)
        return outcome


def stop(profile: Profile) -> None:
    """The digests of what was synced stay, so that a later setup merges as well as any sync."""
    with _sync_lock(profile):
        settings.erase(profile)
        shutil.rmtree(settings.path(profile, "git"), ignore_errors=True)
        files.remove(settings.path(profile, "last.json"))
        for topic in ("sync-stopped", "sync-conflict", "sync-history"):
            notices.withdraw(profile, topic)


def _refuse_to_share(profile: str) -> None:
    if profile:
        raise SlaError(f"The profile {profile} syncs with that repository. Give each profile one of its own.")


class _Session:
    key: Key

    def __init__(self, workspace: Workspace, request: Request, outcome: SyncResult) -> None:
        self._workspace = workspace
        self.request, self.outcome, self.state = request, outcome, state.load(workspace.profile)
        self.settings = settings.current(workspace.profile)
        remote = request.remote or settings.require(workspace.profile).remote
        seconds = BACKGROUND_SECONDS if request.in_background else SECONDS
        self.mirror = Mirror(workspace.profile, remote, may_prompt=request.may_prompt, seconds=seconds)
        self.is_moving = bool(request.remote) and not (self.settings and self.settings.remote == remote)
        secret = self.settings and settings.secret_of(workspace.profile, self.settings)
        self.kept = Key(bytes.fromhex(self.settings.salt), secret) if self.settings and secret else None
        self._keys, self._typed = [self.kept] if self.kept else [], ""

    def run(self) -> None:
        if self.is_moving:
            # The salt does not tell if the passphrase was just changed elsewhere.
            _refuse_to_share(settings.other_profile_with(self._workspace.profile, remote=self.request.remote))
        if self.request.remote or self.request.repair:
            self.mirror.create_remote()
        head, attempt = self._head(), 1
        while True:
            try:
                self._attempt(head)
                return
            except GitError:
                # The damage may be in the mirror's history, which reading the latest commit does not show.
                attempt += 1
                if attempt > ATTEMPTS or not self.mirror.mend():
                    raise
                head = self._head()
            except RejectedError:
                time.sleep(random.random() * attempt / 5)
                # If the remote has moved, another machine was quicker. Anything else will not pass by itself.
                before, head = head, self._head()
                if head == before or (attempt := attempt + 1) > ATTEMPTS:
                    raise

    def _head(self) -> str:
        head, has_others = self.mirror.fetch()
        if not head and has_others and self.request.remote and not self.request.beside:
            raise SlaError(
                "That repository already holds something else, so nothing was written. Use an empty one, "
                "or add --beside to keep the memory on a branch of its own there, sla-sync."
            )
        return head

    def _attempt(self, head: str) -> None:
        found = self._open(head)
        if self.is_moving and not self.request.mix and found.profile not in ("", self._workspace.profile.name):
            raise SlaError(
                f"That remote holds the profile {found.profile}, "
                f"and the profile here is {self._workspace.profile.name}, so "
                f"nothing was synced. Run this with SLA_PROFILE={found.profile} outside a project, after `sla profile "
                f"new {found.profile}` if there is none. Or add --mix to make the two one memory."
            )
        if head and not self.request.repair:
            self._keep(self.key)
            self._accept(found)
        outbox = rounds.take_in(self._workspace, found, self.state, self.outcome, self.request.undone, self._earlier)
        if head and not self.request.repair:
            # Only now, since merging took the earlier versions from the history that another machine has replaced.
            self.mirror.drop_other_history(head, always=outbox.has_purges)
        if self.request.new_passphrase:
            found = self._change_key(found, outbox)
        elif self._has_purged_history(found, outbox):
            found = self._drop_history(found, outbox)
        else:
            found = self._add_commit(found, outbox)
        for owner, sent in self.state.sending.items():
            bases = self.state.bases.setdefault(owner, {})
            bases |= {key: base._replace(commit=found.commit) for key, base in sent.items()}
        self._keep(self.key)
        self.state.sending, self.state.looked = {}, outbox.looked
        self.state.names = outbox.names
        self._accept(found)
        self.mirror.drop_other_history(found.commit)
        self.state.purges = outbox.purges
        self.state.save(self._workspace.profile)
        if any(record.purged for record in found.records.values()):
            self._sweep_remote(found)

    def _add_commit(self, old: Vault, outbox: rounds.Outbox) -> Vault:
        anew = self.request.repair or not old.commit
        if not (outbox.records or anew):
            return old
        new = vault.written(
            self._workspace.profile, self.mirror, self.key, old, outbox.records, anew=anew, parent=old.commit
        )
        self.mirror.push(new.commit)
        return new

    def _has_purged_history(self, found: Vault, outbox: rounds.Outbox) -> bool:
        """The history itself says so, and so any machine finishes what another could not."""
        purged = {name for name, record in (found.records | outbox.records).items() if record.purged}
        if not (found.commit and purged):
            return False
        if self.request.repair or purged & outbox.records.keys():
            return True
        return not self.mirror.changed_in_history(found.commit).isdisjoint(map(self.key.path_of, purged))

    def _drop_history(self, old: Vault, outbox: rounds.Outbox) -> Vault:
        """The seal's serial goes on growing, and that is how the other machines tell this from a rollback."""
        new = vault.written(self._workspace.profile, self.mirror, self.key, old, outbox.records, anew=True, parent="")
        try:
            self.mirror.push(new.commit, replacing=old.commit)
        except RejectedError:
            if self._head() != old.commit:
                raise
            new = self._add_commit(old, outbox)
            self.outcome.keeps_purged = True
            self.outcome.warnings.append(report.KEEPS_PURGED)
            return new
        self.outcome.dropped_history = True
        if not addresses.is_on_disk(self.mirror.remote):
            self.outcome.warnings.append(
                "The remote's host keeps the replaced commits, encrypted, until it cleans up. "
                "On a server of your own, `git gc --prune=now` in the repository does that."
            )
        self._move_bases(old, new)
        return new

    def _sweep_remote(self, found: Vault) -> None:
        try:
            self.mirror.sweep_remote(found.commit)
        except (SlaError, OSError) as error:
            self.outcome.warnings.append(f"The replaced history is still in the remote's folder: {error}")

    def _move_bases(self, old: Vault, new: Vault) -> None:
        """What was not sent has the same text in the new commit."""
        for bases in self.state.bases.values():
            bases |= {
                name: base._replace(commit=new.commit) for name, base in bases.items() if base.commit == old.commit
            }

    def _accept(self, found: Vault) -> None:
        self.state.serials[self.key.salt.hex()] = found.serial
        self.mirror.accept(found.commit)

    def _open(self, head: str) -> Vault:
        if self.request.repair:
            return self._salvage(head)
        if not head:
            if not self.request.remote:
                raise DamagedError("was emptied: it has no branch sla-sync")
            self.key = Key.derive(self._passphrase(is_new=True))
            return Vault(serial=max(self.state.serials.values(), default=0))
        blobs = self._blobs(head)
        self.key = self._key_for(blobs.get(vault.HEADER, b""))
        # A remote that is new to this machine may well be older than its last one.
        least = 0 if self.is_moving else self.state.serials.get(self.key.salt.hex(), 0)
        return vault.verified(self.key, head, blobs, least)

    def _blobs(self, commit: str) -> dict[str, bytes]:
        try:
            return self.mirror.blobs(commit)
        except SlaError:
            if not self.mirror.mend():
                raise
        self.mirror.fetch()
        return self.mirror.blobs(commit)

    def _key_for(self, header: bytes) -> Key:
        if not (salt := crypto.salt_in(header)):
            if self.is_moving:
                raise SlaError("That repository has a branch sla-sync that sla cannot read. Use an empty repository.")
            raise DamagedError("was tampered with, or holds something else: its format file is missing or was changed")
        _refuse_to_share(settings.other_profile_with(self._workspace.profile, salt=salt.hex()))
        if self.request.remote:
            return self._derived(header, salt)
        if self.kept and self.kept.header == header:
            return self.kept
        if self.settings and self.settings.salt == salt.hex():
            return self._derived(header, salt, "The sync key is missing or damaged, or the keychain is locked.")
        if salt.hex() in self.state.serials:
            raise DamagedError("was rolled back to the time of an earlier passphrase")
        return self._derived(header, salt, "The sync passphrase was changed on another machine.")

    def _derived(self, header: bytes, salt: bytes, why: str = "") -> Key:
        key = Key.derive(self._passphrase(is_new=False, why=why), salt)
        if key.header == header:
            return key
        advice = " If nobody changed it, the remote was tampered with: run `sla sync repair --force`." * bool(why)
        raise SlaError(f"{why} That is the wrong passphrase for this remote. Try again.{advice}".strip())

    def _passphrase(self, *, is_new: bool, why: str = "") -> str:
        self._typed = self._typed or self.request.passphrase(is_new) or ""
        if not self._typed:
            advice = _ASK if why else "Run this at a terminal, or set SLA_PASSPHRASE."
            raise SlaError(f"{why or 'Sync needs a passphrase.'} {advice}")
        return self._typed

    def _salvage(self, head: str) -> Vault:
        """With what was last accepted, which has the projects that are not on this machine."""
        if not self.kept:
            raise SlaError("The sync key is missing, so this machine cannot repair. Run `sla sync setup REMOTE`.")
        self.key, sources = self.kept, []
        for commit in filter(None, [self.mirror.accepted, head]):
            with suppress(DamagedError):
                sources.append(self.mirror.blobs(commit))
        salt = None if self.request.force or not head else crypto.salt_in(self.mirror.blob(head, vault.HEADER))
        if salt and salt != self.key.salt and salt.hex() not in self.state.serials:
            raise SlaError(
                f"The remote has another passphrase than this machine. {_ASK} "
                "If nobody changed it, `sla sync repair --force` puts back this machine's."
            )
        return vault.salvaged(self.key, head, sources, max(self.state.serials.values(), default=0))

    def _change_key(self, old: Vault, outbox: rounds.Outbox) -> Vault:
        """The history is replaced, since the old passphrase opens it."""
        key = Key.derive(self.request.new_passphrase)
        new = vault.written(self._workspace.profile, self.mirror, key, old, outbox.records, anew=True, parent="")
        try:
            self.mirror.push(new.commit, replacing=old.commit)
        except RejectedError:
            new = vault.written(
                self._workspace.profile, self.mirror, key, old, outbox.records, anew=True, parent=old.commit
            )
            self.mirror.push(new.commit)
            self.outcome.warnings.append(
                "The remote allows no forced push, so the old passphrase still opens its history. "
                "Allow one and change the passphrase again, or set up a new remote."
            )
        self.key = key
        self._move_bases(old, new)
        return new

    def _keep(self, key: Key) -> None:
        if key is not self.kept:
            in_file = (
                self.request.key_in_file if self.request.remote else not (self.settings and self.settings.keychain)
            )
            self.settings = settings.save(
                self._workspace.profile, self.mirror.remote, key.salt, key.secret, may_use_keychain=not in_file
            )
            self.kept = key
            self._keys.insert(0, key)

    def _earlier(self, name: str, commit: str) -> Item | None:
        """Its text may be from before the passphrase changed."""
        for key in self._keys:
            path = key.path_of(name)
            if found := records.decode(key.decrypt(path, self.mirror.blob(commit, path))):
                return found[1].item
        return None
