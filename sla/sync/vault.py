"""A commit of the sync remote, read with every check, and the making of the next one."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from sla.runtime.paths import Profile
from sla.sync import records
from sla.sync.crypto import Key
from sla.sync.errors import DamagedError
from sla.sync.mirror import Mirror
from sla.sync.records import Record

HEADER, SEAL = "format", "seal"


@dataclass
class Vault:
    """`serial` grows with every push. `hashes` are those of the files below `data`, by path.

    `profile` is the name of the one that first pushed.
    """

    commit: str = ""
    serial: int = 0
    records: dict[str, Record] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)
    profile: str = ""


def _data(blobs: Mapping[str, bytes]) -> dict[str, bytes]:
    return {path: blob for path, blob in blobs.items() if path.startswith("data/")}


def _hashes(data: Mapping[str, bytes]) -> dict[str, str]:
    return {path: hashlib.sha256(blob).hexdigest() for path, blob in data.items()}


def _summary(hashes: Mapping[str, str]) -> str:
    listing = "".join(f"{path} {hashes[path]}\n" for path in sorted(hashes))
    return hashlib.sha256(listing.encode("utf-8", "surrogateescape")).hexdigest()


def _records(key: Key, data: Mapping[str, bytes]) -> dict[str, Record]:
    opened = ((path, records.decode(key.decrypt(path, blob))) for path, blob in data.items())
    return dict(found for path, found in opened if found and key.path_of(found[0]) == path)


def _seal(key: Key, blobs: Mapping[str, bytes]) -> tuple[int, str, str] | None:
    try:
        stored = json.loads(key.decrypt(SEAL, blobs.get(SEAL, b"")) or b"")
        return int(stored["serial"]), stored["files"], str(stored.get("profile", ""))
    except (ValueError, KeyError, TypeError):
        return None


def verified(key: Key, commit: str, blobs: Mapping[str, bytes], least_serial: int) -> Vault:
    data, seal = _data(blobs), _seal(key, blobs)
    if not seal:
        raise DamagedError("was tampered with: its seal is missing or was changed")
    found = Vault(commit, seal[0], _records(key, data), _hashes(data), seal[2])
    if len(found.records) < len(data):
        raise DamagedError("was tampered with: a file was changed, or swapped for another")
    if _summary(found.hashes) != seal[1]:
        raise DamagedError("was tampered with: a file was dropped, or an old one was put back")
    if found.serial < least_serial:
        raise DamagedError("was rolled back: it is older than what this machine has seen there")
    return found


def salvaged(key: Key, commit: str, sources: list[dict[str, bytes]], least_serial: int) -> Vault:
    """The newest version of each record that is still authentic in any of these commits."""
    found = Vault(commit, least_serial)
    for blobs in sources:
        if seal := _seal(key, blobs):
            found.serial, found.profile = max(found.serial, seal[0]), seal[2]
        for name, record in _records(key, _data(blobs)).items():
            if name not in found.records or records.has_seen(record.clock, found.records[name].clock):
                found.records[name] = record
    return found


def written(
    profile: Profile, mirror: Mirror, key: Key, old: Vault, news: Mapping[str, Record], *, anew: bool, parent: str
) -> Vault:
    """A commit in the mirror, not yet pushed. With `anew`, every record is encrypted again and nothing else is kept."""
    everything = {**old.records, **news}
    data = {}
    for name, record in (everything if anew else news).items():
        path = key.path_of(name)
        data[path] = key.encrypt(path, record.encode(name))
    hashes, serial = ({} if anew else old.hashes) | _hashes(data), records.after(old.serial)
    owner = old.profile or profile.name
    seal = key.encrypt(SEAL, json.dumps({"serial": serial, "files": _summary(hashes), "profile": owner}).encode())
    commit = mirror.commit(parent, {**data, HEADER: key.header, SEAL: seal}, is_whole=anew)
    return Vault(commit, serial, everything, hashes, owner)
