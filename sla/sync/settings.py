"""Where this profile syncs to, and where its key is kept. Importing this loads no cryptography."""

from contextlib import suppress
from dataclasses import dataclass

from sla.core.errors import SlaError
from sla.core.state_file import OnDamage, StateFile
from sla.runtime import files, ids, paths

KEYCHAIN_SERVICE = "sla-sync"


@dataclass(frozen=True)
class Settings:
    """`keychain` is the account that holds the key in the OS keychain. Without one, the key is in a file."""

    remote: str
    salt: str
    keychain: str

    ignore_unknown_keys = True


_FILE = StateFile(Settings, OnDamage.REFUSE, fix="Run `sla sync setup REMOTE` again: no memory is in that file.")


def path(*parts: str) -> str:
    return paths.profile("sync", *parts)


def load(file: str = "") -> Settings | None:
    return _FILE.read(file or path("remote.json"))


def current() -> Settings | None:
    """For the commands that replace or remove the settings, which damaged ones must not stop."""
    with suppress(SlaError):
        return load()
    return None


def require() -> Settings:
    if settings := load():
        return settings
    raise SlaError("Sync is not set up for this profile. Run `sla sync setup REMOTE`.")


def other_profile_with(*, salt: str = "", remote: str = "") -> str:
    for name in files.names(paths.home("profiles")):
        with suppress(SlaError):
            found = load(paths.home("profiles", name, "sync", "remote.json"))
            if found and (found.salt == salt or found.remote == remote) and name != paths.profile_name():
                return name
    return ""


def save(remote: str, salt: bytes, secret: bytes, *, may_use_keychain: bool) -> Settings:
    old, account = current(), f"{paths.profile_name()}-{ids.new_id()}"
    files.make_folders(path())
    if may_use_keychain and _put_in_keychain(account, secret.hex()):
        new = Settings(remote, salt.hex(), account)
    else:
        new = Settings(remote, salt.hex(), keychain="")
        files.remove(path("key"))  # Or its mode would be kept.
        files.replace(path("key"), f"{secret.hex()}\n".encode(), durable=True, tag="key")
    files.replace(path("remote.json"), _FILE.encode(new), durable=True, tag="remote")
    if new.keychain:
        files.remove(path("key"))
    _drop_from_keychain(old)
    return new


def secret_of(settings: Settings) -> bytes | None:
    try:
        stored = _from_keychain(settings.keychain) if settings.keychain else files.read_text(path("key"))
        secret = bytes.fromhex(stored)
    except ValueError:
        return None
    return secret if len(secret) == 32 else None


def erase() -> None:
    _drop_from_keychain(current())
    files.remove(path("remote.json"))
    files.remove(path("key"))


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
