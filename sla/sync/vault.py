"""Decrypts and verifies one commit of the sync remote, and encrypts the next one.

A commit has a public header, one file for each record, and a "seal": an encrypted checksum of all the record files
with a serial number. The seal reveals a file that was dropped or replaced, and a remote that was rolled back.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from sla.core import typed_json
from sla.runtime.paths import Profile
from sla.sync import records
from sla.sync.crypto import Key
from sla.sync.errors import DamagedError
from sla.sync.mirror import Mirror
from sla.sync.records import SyncRecord

HEADER = "format"
SEAL = "seal"


@dataclass
class Vault:
    """The decrypted content of one commit."""

    commit: str = ""
    serial: int = 0  # Grows with every push.
    records: dict[str, SyncRecord] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)  # Of each record's encrypted file, by its path.
    profile: str = ""  # The name of the profile that made the first push.


@dataclass
class _Seal:
    serial: int
    files: str  # The checksum of all record files.
    profile: str = ""

    ignore_unknown_keys = True


def _record_files(blobs: Mapping[str, bytes]) -> dict[str, bytes]:
    return {path: blob for path, blob in blobs.items() if path.startswith("data/")}


def _hashes(record_files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: hashlib.sha256(blob).hexdigest() for path, blob in record_files.items()}


def _checksum(hashes: Mapping[str, str]) -> str:
    listing = "".join(f"{path} {hashes[path]}\n" for path in sorted(hashes))
    return hashlib.sha256(listing.encode("utf-8", "surrogateescape")).hexdigest()


def _authentic_records(key: Key, record_files: Mapping[str, bytes]) -> dict[str, SyncRecord]:
    found = {}
    for path, blob in record_files.items():
        decoded = records.decode(key.decrypt(path, blob))
        if decoded:
            name, record = decoded
            if key.path_of(name) == path:
                found[name] = record
    return found


def _read_seal(key: Key, blobs: Mapping[str, bytes]) -> _Seal | None:
    plain = key.decrypt(SEAL, blobs.get(SEAL, b""))
    try:
        return typed_json.from_json(_Seal, json.loads(plain or b""))
    except ValueError:
        return None


def verified(key: Key, commit: str, blobs: Mapping[str, bytes], min_serial: int) -> Vault:
    """Decrypts a commit's files. Raises DamagedError unless they are exactly what a sync wrote."""
    seal = _read_seal(key, blobs)
    if not seal:
        raise DamagedError("was tampered with: its seal is missing or was changed")
    record_files = _record_files(blobs)
    vault = Vault(commit, seal.serial, _authentic_records(key, record_files), _hashes(record_files), seal.profile)
    if len(vault.records) < len(record_files):
        raise DamagedError("was tampered with: a file was changed, or swapped for another")
    if _checksum(vault.hashes) != seal.files:
        raise DamagedError("was tampered with: a file was dropped, or an old one was put back")
    if vault.serial < min_serial:
        raise DamagedError("was rolled back: it is older than what this machine has seen there")
    return vault


def salvaged(key: Key, commit: str, sources: list[dict[str, bytes]], min_serial: int) -> Vault:
    """Collects the newest authentic version of each record from the files of several commits, for a repair."""
    vault = Vault(commit, min_serial)
    for blobs in sources:
        seal = _read_seal(key, blobs)
        if seal:
            vault.serial = max(vault.serial, seal.serial)
            vault.profile = seal.profile
        for name, record in _authentic_records(key, _record_files(blobs)).items():
            if name not in vault.records or records.has_seen(record.clock, vault.records[name].clock):
                vault.records[name] = record
    return vault


def write_commit(
    profile: Profile,
    mirror: Mirror,
    key: Key,
    old: Vault,
    changed: Mapping[str, SyncRecord],
    *,
    from_scratch: bool,
    parent: str,
) -> Vault:
    """Makes a commit in the local copy of the remote, without pushing it.

    With `from_scratch`, every record is encrypted again, and no file of the parent is kept.
    """
    all_records = {**old.records, **changed}
    to_encrypt = all_records if from_scratch else changed
    record_files = {}
    for name, record in to_encrypt.items():
        path = key.path_of(name)
        record_files[path] = key.encrypt(path, record.encode(name))
    hashes = _hashes(record_files)
    if not from_scratch:
        hashes = old.hashes | hashes

    seal = _Seal(records.next_tick(old.serial), _checksum(hashes), old.profile or profile.name)
    blobs = {**record_files, HEADER: key.header, SEAL: key.encrypt(SEAL, json.dumps(asdict(seal)).encode())}
    commit = mirror.commit(parent, blobs, from_scratch=from_scratch)
    return Vault(commit, seal.serial, all_records, hashes, seal.profile)
