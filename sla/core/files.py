"""Reading and replacing single files."""

from __future__ import annotations

import os

from sla.core import fastjson, ids

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TEMPORARY = ".sla-tmp"


def read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_text(path: str) -> str:
    """For files where a missing one means empty and an odd byte does no harm."""
    return (read(path) or b"").decode("utf-8", "replace").lstrip("\ufeff")


def decode(data: bytes, errors: str = "strict") -> str:
    """For files that people write: UTF-8, or UTF-16 as Windows tools save it."""
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors)


def read_json(path: str) -> Any:
    """For disposable state: a missing or damaged file is None."""
    try:
        return fastjson.loads(read_text(path))
    except ValueError:
        return None


def names(folder: str, suffix: str = "") -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith(suffix) and not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def below(folder: str) -> list[str]:
    return [os.path.join(at, name) for at, _, found in os.walk(folder) for name in found]


def missing_folders(folder: str) -> list[str]:
    """The folders that must be made for this one to exist, outermost first."""
    if os.path.lexists(folder) or folder == os.path.dirname(folder):
        return []
    return [*missing_folders(os.path.dirname(folder)), folder]


def make_folders(folder: str, mode: int = 0o700) -> None:
    # `os.makedirs` gives its mode to the innermost folder only.
    for missing in missing_folders(folder):
        try:
            os.mkdir(missing, mode)
        except FileExistsError:
            pass


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        pass


def remove_empty(folders: list[str]) -> None:
    for folder in sorted(folders, key=len, reverse=True):
        try:
            os.rmdir(folder)
        except OSError:
            pass


def temporary_name(path: str, tag: str) -> str:
    return os.path.join(os.path.dirname(path), f".{tag}{TEMPORARY}")


def replace(path: str, data: bytes, mode: int = 0o600, *, durable: bool = False, tag: str = "") -> None:
    """Readers see the old bytes or the new. An existing file keeps its mode and owner; a new one gets `mode`."""
    temporary = temporary_name(path, tag or ids.new_id())
    remove(temporary)
    try:
        old = os.stat(path) if os.path.exists(path) else None
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if old else mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if old:
            _copy_access(old, temporary)
        os.replace(temporary, path)
    except BaseException:
        remove(temporary)
        raise


def _copy_access(old: os.stat_result, path: str) -> None:
    if hasattr(os, "chown"):
        try:
            os.chown(path, old.st_uid, old.st_gid)
        except PermissionError:
            pass
    os.chmod(path, old.st_mode & 0o7777)


def write_json(path: str, value: object) -> None:
    make_folders(os.path.dirname(path))
    replace(path, fastjson.dumps(value).encode() + b"\n")


def append(path: str, data: bytes) -> None:
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
