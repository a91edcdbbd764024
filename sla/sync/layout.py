"""Which files of a scope are synced, and the key of each thing. The same rules check what a remote sends.

A key is `persona`, `fact:ID` or `skill:NAME`. A second thing with the same id has `@` and more after that.
"""

import os
import re
from dataclasses import replace

from sla.core import encoding, frontmatter
from sla.core.errors import ParseError
from sla.runtime import ids
from sla.store import fact_file, skill_files, skills
from sla.store.scopes import INDEX, Scope
from sla.sync.records import Item

PERSONA, PERSONA_FILE = "persona", "SOUL.md"
FACT_FOLDERS, SKILL_FOLDERS = ("memory", "archive/memory"), ("skills", "archive/skills")
# Beside an archived skill's folder, it says why and when.
NOTE = ".json"
_ODD = re.compile(
    r"[\x00-\x1f\\]" if os.name != "nt" else r'(?i)[\x00-\x1f\\:*?"<>|]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)\b|~\d'
)


def folder_of(path: str) -> str:
    return next((shelf for shelf in (*FACT_FOLDERS, *SKILL_FOLDERS) if path.startswith(f"{shelf}/")), "")


def name_of(path: str) -> str:
    """A fact's file below its shelf, or a skill's name."""
    return path.removeprefix(folder_of(path) + "/")


def path_digest(path: str) -> str:
    return ids.digest(path, 10)


def on_disk(scope: Scope, path: str) -> str:
    return os.path.join(scope.root, *path.split("/"))


def holder_of(path: str) -> str:
    """The path of the thing that this file is, or is a part of."""
    shelf = folder_of(path)
    return f"{shelf}/{name_of(path).partition('/')[0].removesuffix(NOTE)}" if shelf in SKILL_FOLDERS else path


def id_in(key: str) -> str:
    return key.partition(":")[2].partition("@")[0]


def _is_plain(path: str) -> bool:
    return len(path) < 1_000 and all(
        part.lower() not in ("", ".", "..", ".git")
        and len(part.encode(errors="replace")) < 240
        and not _ODD.search(part)
        for part in path.split("/")
    )


def is_fact_file(path: str) -> bool:
    parts = path.split("/")
    is_hidden = any(part.startswith(".") or part in (INDEX, "README.md") for part in parts)
    return folder_of(path) in FACT_FOLDERS and path.endswith((".md", ".MD")) and not is_hidden


def fallback_id(scope: Scope, path: str) -> str:
    return scope.fallback_id(name_of(path).replace("/", os.sep))


def key_of(scope: Scope, item: Item) -> str | None:
    """None for what is no fact, persona or skill, or would lie outside the place of one."""
    try:
        if not all(_is_plain(item.path + file) and os.fsencode(item.path + file) for file in item.files):
            return None
        if folder_of(item.path) in SKILL_FOLDERS:
            return f"skill:{name_of(item.path)}" if _is_skill(item) else None
        if list(item.files) != [""] or len(item.files[""]) > fact_file.MAX_FILE_BYTES:
            return None
        if is_fact_file(item.path):
            text = encoding.strict_text(item.files[""])
            return f"fact:{fact_file.parse(text, item.path, fallback_id(scope, item.path))['id']}"
    except (ParseError, UnicodeError):
        return None
    return PERSONA if item.path == PERSONA_FILE else None


def _is_skill(item: Item) -> bool:
    sizes = [len(data) for data in item.files.values()]
    inside = [file for file in item.files if not (file == NOTE and item.is_archived)]
    folders = {file[:end].lower() for file in inside for end in range(1, len(file)) if file[end] == "/"}
    return (
        skill_files.is_name(name_of(item.path))
        and f"/{skills.MAIN}" in inside
        and all(file.startswith("/") and file.lower() not in folders for file in inside)
        and len(inside) <= skills.MAX_FILES
        and max(sizes) <= skills.MAX_FILE_BYTES
        and sum(sizes) <= skill_files.MAX_SKILL_BYTES
    )


def with_keys(fact: Item, **keys: str) -> Item:
    text = encoding.strict_text(fact.files[""])
    for key, value in keys.items():
        text = frontmatter.set_key(text, key, value)
    return replace(fact, files={"": text.encode()})


def portable(scope: Scope, key: str, item: Item) -> Item:
    """A file that names no id is sent with it, since it is made from the project's, which each machine makes up."""
    id = id_in(key)
    if key.startswith("fact:") and id == fallback_id(scope, item.path) and (scope.owner or "/" in name_of(item.path)):
        return item if id.encode() in item.files[""] else with_keys(item, id=id)
    return item
