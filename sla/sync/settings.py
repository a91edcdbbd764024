"""Stores the address of a profile's sync remote, and its key. Importing this loads no cryptography."""

from contextlib import suppress
from dataclasses import dataclass

from sla.core.errors import SlaError
from sla.core.state_file import OnDamage, StateFile
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile

KEYCHAIN_SERVICE = "sla-sync"


@dataclass(frozen=True)
class SyncSettings:
    remote: str
    salt: str
    keychain: str  # The account that holds the key in the OS keychain. If it is empty, the key is in a file.

    ignore_unknown_keys = True


_FILE = StateFile(SyncSettings, OnDamage.REFUSE, fix="Run `sla sync setup REMOTE` again: no memory is in that file.")


def path(profile: Profile, *parts: str) -> str:
    return profile.path("sync", *parts)


def load(profile: Profile) -> SyncSettings | None:
    return _FILE.read(path(profile, "remote.json"))


def current(profile: Profile) -> SyncSettings | None:
    """Like `load`, but damaged settings count as none, so that they can still be replaced or removed."""
    with suppress(SlaError):
        return load(profile)
    return None


def require(profile: Profile) -> SyncSettings:
    settings = load(profile)
    if settings:
        return settings
    raise SlaError("Sync is not set up for this profile. Run `sla sync setup REMOTE`.")


def other_profile_with(profile: Profile, *, salt: str = "", remote: str = "") -> str:
    """The name of another profile that syncs with this salt or remote, or an empty string."""
    for name in files.names(paths.home("profiles")):
        with suppress(SlaError):
            found = load(Profile(name))
            if found and (found.salt == salt or found.remote == remote) and name != profile.name:
                return name
    return ""


def save(profile: Profile, remote: str, salt: bytes, secret: bytes, *, may_use_keychain: bool) -> SyncSettings:
    old = current(profile)
    account = f"{profile.name}-{ids.new_id()}"
    files.make_folders(path(profile))
    if may_use_keychain and _put_in_keychain(account, secret.hex()):
        new = SyncSettings(remote, salt.hex(), account)
    else:
        new = SyncSettings(remote, salt.hex(), keychain="")
        files.remove(path(profile, "key"))  # Replacing the file would keep its old mode.
        files.replace(path(profile, "key"), f"{secret.hex()}\n".encode(), durable=True, tag="key")
    files.replace(path(profile, "remote.json"), _FILE.encode(new), durable=True, tag="remote")
    if new.keychain:
        files.remove(path(profile, "key"))
    _drop_from_keychain(old)
    return new


def read_secret(profile: Profile, settings: SyncSettings) -> bytes | None:
    try:
        stored = _from_keychain(settings.keychain) if settings.keychain else files.read_text(path(profile, "key"))
        secret = bytes.fromhex(stored)
    except ValueError:
        return None
    return secret if len(secret) == 32 else None


def erase(profile: Profile) -> None:
    _drop_from_keychain(current(profile))
    files.remove(path(profile, "remote.json"))
    files.remove(path(profile, "key"))


# `keyring` is an optional dependency, and each of its backends raises its own exceptions.
def _put_in_keychain(account: str, secret: str) -> bool:
    with suppress(Exception):
        import keyring

        keyring.set_password(KEYCHAIN_SERVICE, account, secret)
    return _from_keychain(account) == secret


def _from_keychain(account: str) -> str:
    with suppress(Exception):
        import keyring

        return keyring.get_password(KEYCHAIN_SERVICE, account) or ""
    return ""


def _drop_from_keychain(settings: SyncSettings | None) -> None:
    if settings and settings.keychain:
        with suppress(Exception):
            import keyring

            keyring.delete_password(KEYCHAIN_SERVICE, settings.keychain)
