"""Matches a fact's `paths` against the paths that a prompt names and the folder that the agent works in."""

from __future__ import annotations

import os

from sla.runtime import paths, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.store.store import Store

MAX_NAMED = 20
_MAX_PATTERNS = 64
_AROUND = str.maketrans(dict.fromkeys("\"'`<>,;:#=!?*“”‘’，。：", " ") | {"\\": "/"})
# These may be part of a path, so each word is tried both with them and split at them.
_MAYBE_AROUND = "()[]@"


def patterns(glob: str) -> list[tuple[str, int | None, bool]]:
    """The glob as SQLite patterns, each with the depth that it needs and whether it is for working folders only."""
    found: list[tuple[str, int | None, bool]] = []
    for each in expand(glob.replace("\\", "/").removeprefix("./").strip("/")):
        literal = each[: min((each.index(c) for c in "*?[" if c in each), default=len(each))]
        # SQLite's `*` crosses slashes, so a single `*` is held to its depth by counting them.
        depth = each.count("/") if "/" in each and "**" not in each and literal != each else None
        forms = {each.replace("**/", gap).replace("**", "*") for gap in ("", "*/")}
        forms |= {f"*/{each}"} if "/" not in each else set()
        forms |= {f"{each}/*"} if literal == each else set()
        forms |= {form.replace("[", "[[]") for form in forms}  # `app/[id]/` is more often a name than a set.
        found += [(form, depth, False) for form in forms]
        if folder := literal.rpartition("/")[0] if literal != each else "":
            found.append((f"{folder}/*" if "**" in each else f"{folder}/", None, True))
    return found


def expand(glob: str) -> list[str]:
    head, opening, rest = glob.partition("{")
    choices, closing, tail = rest.partition("}")
    if not (opening and closing):
        return [glob]
    return [head + choice.strip() + end for end in expand(tail) for choice in choices.split(",")][:_MAX_PATTERNS]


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
    sql = f"SELECT n FROM globs WHERE scope IN ({store.keys}) AND "
    capitalised = [name for name in dict.fromkeys(names) if name[:1].isupper()][:100]
    rows = store.query(sql + f"pattern IN ({', '.join('?' * len(capitalised))})", capitalised) if capitalised else []
    for name, is_folder in [*((name, False) for name in named), *([(f"{here}/", True)] if here else [])]:
        rows += store.query(
            sql + "?1 GLOB pattern AND coalesce(depth, ?2) = ?2 AND (?3 OR NOT for_folders) LIMIT 200",
            (name.encode("utf-8", "replace").decode(), name.count("/"), is_folder or name.endswith("/")),
        )
    return [n for (n,) in rows]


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
