"""Matches a fact's `paths` against the paths that a prompt names and the folder that the agent works in."""

from __future__ import annotations

import os

from sla.runtime import globs, paths, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.store.store import Store

MAX_NAMED = 20
_AROUND = str.maketrans(dict.fromkeys("\"'`<>,;:#=!?*“”‘’，。：", " ") | {"\\": "/"})
# These may be part of a path, so each word is tried both with them and split at them.
_MAYBE_AROUND = "()[]@"


def matching(store: Store, text: str, folder: str) -> list[int]:
    """The rows of the facts for these paths. What the text names comes before the working folder."""
    if not store.query(f"SELECT 1 FROM globs WHERE scope IN ({store.keys}) LIMIT 1"):
        return []
    root, folder = store.location.root, os.path.realpath(folder)
    here = folder[len(root) + 1 :].replace(os.sep, "/") if paths.is_within(folder, root) else ""
    text = text[:100_000].encode("utf-8", "replace").decode()
    names = _names(text if len(text) < 3_000 else f"{text[:1_500]} {text[-1_500:]}")
    # `Dockerfile` is a path too, but only a glob that spells it out can tell.
    named = [name for name in dict.fromkeys(names) if "/" in name or "." in name][:MAX_NAMED]
    named = [_from_root(name, root) for name in named]
    named += [os.path.normpath(f"{here}/{name}").replace(os.sep, "/") for name in named if here]
    found = []
    for name in dict.fromkeys(names):
        if name[:1].isupper():
            found.append(name)
    sql = f"SELECT n, glob FROM globs WHERE scope IN ({store.keys}) AND "
    rows = [n for n, _ in store.query(sql + f"glob IN ({', '.join('?' * len(found[:100]))})", found[:100])]
    sql += "(instr(?1, required) OR folder != '' AND instr(?1, folder) = 1)"
    for name in named:
        name = name.lstrip("/")
        candidates = store.query(sql, (name,))
        if name.endswith("/"):
            rows += [n for n, glob in candidates if globs.is_for_folder(glob, name.rstrip("/"))]
        else:
            rows += [n for n, glob in candidates if globs.covers(glob.rstrip("/"), name)]
    if here:
        here = here.encode("utf-8", "replace").decode()
        rows += [n for n, glob in store.query(sql, (here,)) if globs.is_for_folder(glob, here)]
    return rows


def _names(text: str) -> list[str]:
    quoted = [part for mark in '"`' for part in text.split(mark)[1::2] if " " in part and "/" in part]
    text = text.translate(_AROUND)
    split = "".join(" " if c in _MAYBE_AROUND or words.is_unspaced(c) else c for c in text)
    return [name.rstrip(".").removeprefix("./") for name in [*split.split(), *text.split(), *quoted]]


def _from_root(name: str, root: str) -> str:
    # A root with a space in it was split along with the prompt, so only its last word leads the name.
    for lead in (root, root.rpartition(" ")[2]):
        name = name.removeprefix(lead.replace(os.sep, "/") + "/")
    return name
