"""Where this profile syncs to, and where its key is kept. Importing this loads no cryptography."""

from contextlib import suppress
from dataclasses import dataclass

from sla.core.errors import SlaError
from sla.core.state_file import OnDamage, StateFile
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile

KEYCHAIN_SERVICE = "sla-sync"


@dataclass(frozen=True)
class Settings:
    """`keychain` is the account that holds the key in the OS keychain. Without one, the key is in a file."""

    remote: str
    salt: str
    keychain: str

    ignore_unknown_keys = True


_FILE = StateFile(Settings, OnDamage.REFUSE, fix="Run `sla sync setup REMOTE` again: no memory is in that file.")


def path(profile: Profile, *parts: str) -> str:
    return profile.path("sync", *parts)


def load(profile: Profile, file: str = "") -> Settings | None:
    return _FILE.read(file or path(profile, "remote.json"))


def current(profile: Profile) -> Settings | None:
    """For the commands that replace or remove the settings, which damaged ones must not stop."""
    with suppress(SlaError):
        return load(profile)
    return None


def require(profile: Profile) -> Settings:
    if settings := load(profile):
        return settings
    raise SlaError("Sync is not set up for this profile. Run `sla sync setup REMOTE`.")


def other_profile_with(profile: Profile, *, salt: str = "", remote: str = "") -> str:
    for name in files.names(paths.home("profiles")):
        with suppress(SlaError):
            found = load(profile, paths.home("profiles", name, "sync", "remote.json"))
            if found and (found.salt == salt or found.remote == remote) and name != profile.name:
                return name
    return ""


def save(profile: Profile, remote: str, salt: bytes, secret: bytes, *, may_use_keychain: bool) -> Settings:
    old, account = current(profile), f"{profile.name}-{ids.new_id()}"
    files.make_folders(path(profile))
    if may_use_keychain and _put_in_keychain(account, secret.hex()):
        new = Settings(remote, salt.hex(), account)
    else:
        new = Settings(remote, salt.hex(), keychain="")
        files.remove(path(profile, "key"))  # Or its mode would be kept.
        files.replace(path(profile, "key"), f"{secret.hex()}\n".encode(), durable=True, tag="key")
    files.replace(path(profile, "remote.json"), _FILE.encode(new), durable=True, tag="remote")
    if new.keychain:
        files.remove(path(profile, "key"))
    _drop_from_keychain(old)
    return new


def secret_of(profile: Profile, settings: Settings) -> bytes | None:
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


# The extra may be missing, and each of its backends raises errors of its own.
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


def _drop_from_keychain(settings: Settings | None) -> None:
    if settings and settings.keychain:
        with suppress(Exception):
            import keyring

            keyring.delete_password(KEYCHAIN_SERVICE, settings.keychain)
