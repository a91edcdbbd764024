"""Makes one version of a thing that two machines changed, or else two things that the user chooses between."""

import os
import re
from collections import Counter
from dataclasses import replace

from sla.core import frontmatter_block
from sla.core.merge import merge_text
from sla.runtime import ids
from sla.store import skill_files, skills
from sla.store.scopes import Scope
from sla.store.user_edits import RIVAL_KEY
from sla.sync import layout, stores
from sla.sync.records import Item

RIVAL_SKILL = re.compile(r"(.+)-rival-[a-z0-9]{4}")
PERSONA_MARK = "<!-- sla sync: another machine had the lines below. Keep what you want, and delete this comment. -->"


def merged(scope: Scope, key: str, base: Item | None, theirs: Item, mine: Item) -> list[Item]:
    """The thing itself, and then the rival if there is one. The remote's version keeps the id."""
    if key == layout.PERSONA:
        return [_persona(scope, base, theirs, mine)]
    path = _path(base, theirs, mine)
    old = base.files if base else {}
    both = {
        file: _file(old.get(file), theirs.files.get(file), mine.files.get(file))
        for file in {*theirs.files, *mine.files} - {layout.NOTE}
    }
    is_archived = path.startswith("archive/")
    note = {file: data for file, data in (mine.files | theirs.files).items() if file == layout.NOTE and is_archived}
    kept = {file: data for file, data in both.items() if isinstance(data, bytes)}
    one = Item(path, kept | note, _programs(base, theirs, mine), max(theirs.modified, mine.modified))
    if False not in both.values() and layout.key_of(scope, one) == key.partition("@")[0]:
        return [one]
    first, second = (
        replace(each, path=path, files={f: data for f, data in each.files.items() if f != layout.NOTE} | note)
        for each in (theirs, mine)
    )
    return [first, rival(key, second)]


def _path(base: Item | None, theirs: Item, mine: Item) -> str:
    """What one machine forgot stays forgotten, whatever another did to it meanwhile."""
    moved = [each for each in (theirs, mine) if not base or each.path != base.path]
    return max(moved or [theirs], key=lambda each: each.is_archived).path


def _programs(base: Item | None, theirs: Item, mine: Item) -> frozenset[str]:
    """A file is executable if both have it so, or if one of them made it so."""
    before = base.programs if base else frozenset()
    return (theirs.programs & mine.programs) | ((theirs.programs | mine.programs) - before)


def _file(base: bytes | None, theirs: bytes | None, mine: bytes | None) -> bytes | bool | None:
    """None is no file, and False a conflict."""
    if mine in (base, theirs):
        return theirs
    if theirs == base:
        return mine
    old, one, other = (_text(data) for data in (base, theirs, mine))
    if old is None or one is None or other is None or (text := merge_text(old, one, other)) is None:
        return False
    # Where both gave one key a value, a reader would see only the second.
    return False if _repeated_keys(text) - _repeated_keys(one) - _repeated_keys(other) else _styled(text, theirs)


def _text(data: bytes | None) -> str | None:
    text = None if data is None else skill_files.as_text(data)
    return text and text.replace("\r\n", "\n")


def _styled(text: str, like: bytes | None) -> bytes:
    return (text.replace("\n", "\r\n") if b"\r\n" in (like or b"") else text).encode()


def _repeated_keys(text: str) -> set[str]:
    block = frontmatter_block.split(text)
    head = block.head if block else ""
    return {key for key, count in Counter(re.findall(r"(?m)^ *[\w-]+:", head)).items() if count > 1}


def _persona(scope: Scope, base: Item | None, theirs: Item, mine: Item) -> Item:
    """A persona is one file, so both versions are kept in it."""
    start = base.files[""] if base else stores.blank_persona(scope) or b""
    old, one, other = (
        _text(data) or data.decode(errors="replace") for data in (start, theirs.files[""], mine.files[""])
    )
    if (text := merge_text(old, one, other)) is None:
        known = {*old.splitlines(), *one.splitlines()}
        missing = [line for line in other.splitlines() if line not in known and line.strip()]
        text = "\n".join([one.rstrip("\n"), "", PERSONA_MARK, *missing, ""]) if missing else one
    lines = text.split("\n")
    # Both may have been taught one rule.
    text = "\n".join(line for n, line in enumerate(lines) if not (line.startswith("- ") and line in lines[:n]))
    return replace(theirs, files={"": _styled(text, theirs.files[""])})


def rival(key: str, item: Item) -> Item:
    """The same text as a thing of its own."""
    id = ids.digest(key + item.digest)
    if key.startswith("fact:"):
        return layout.with_keys(_with_suffix(item, id), id=id, **{RIVAL_KEY: layout.id_in(key)})
    name = f"{layout.name_of(item.path)[: skill_files.MAX_NAME - 11].rstrip('-')}-rival-{id[:4]}"
    main = re.sub(rb"(?m)^name:[^\r\n]*", f"name: {name}".encode(), item.files[f"/{skills.MAIN}"], count=1)
    return replace(item, path=f"{layout.folder_of(item.path)}/{name}", files={**item.files, f"/{skills.MAIN}": main})


def moved_aside(key: str, item: Item) -> tuple[str, Item]:
    """For a thing whose name another has. A fact keeps its id. A skill's name is its id, so it becomes a rival."""
    if key.startswith("fact:"):
        return key, layout.with_keys(_with_suffix(item, layout.id_in(key)), id=layout.id_in(key))
    other = rival(key, item)
    return f"skill:{layout.name_of(other.path)}", other


def _with_suffix(fact: Item, suffix: str) -> Item:
    folder, _, file = fact.path.rpartition("/")
    stem, extension = os.path.splitext(file)
    return replace(fact, path=f"{folder}/{stem[:45]}-{suffix}{extension}")
