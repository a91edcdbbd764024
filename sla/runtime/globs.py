"""Whether a file falls under a glob, read as `.gitignore` reads one, with `{a,b}` too."""

from __future__ import annotations

import os


def covers(glob: str, path: str) -> bool:
    """`path` has forward slashes, and is from the checkout's root or else absolute. A folder covers all below it."""
    for each in _choices(glob.replace("\\", "/")):
        if _literal_end(each) not in path:
            continue
        if os.path.isabs(path) and not os.path.isabs(each := os.path.expanduser(each).replace("\\", "/")):
            continue
        parts = each.removeprefix("./").strip("/").split("/")
        # A glob that ends in a slash names only folders.
        names = path.strip("/").split("/")[: -1 if each.endswith("/") else None]
        if _leads(parts if "/" in each.rstrip("/") else ["**", *parts], names):
            return True
    return False


def may_cover(glob: str, paths: str) -> bool:
    """A quick test on many paths, joined into one text. If it is false, the glob covers none of them."""
    return any(_literal_end(each) in paths for each in _choices(glob.replace("\\", "/")))


def _literal_end(glob: str) -> str:
    """Text that every covered path holds. It rules out nearly every glob at once, and there may be hundreds."""
    if "*" not in glob or "[" in glob:
        return ""
    return glob.rpartition("*")[2].rpartition("?")[2].strip("/")


def lies_below(glob: str, folder: str) -> bool:
    """Whether the glob starts with this folder, so that all it covers is inside."""
    start = folder.rstrip("/") + "/"
    choices = _choices(glob.replace("\\", "/"))
    return any(os.path.expanduser(each).removeprefix("./").startswith(start) for each in choices)


def on_disk(pattern: str, limit: int) -> list[str]:
    """The paths that a shell makes of a word. One that matches no file stays as it is."""
    found = []
    for choice in _choices(pattern):
        found += _matching_files(choice, limit) or [choice]
    return found[:limit]


def _matching_files(pattern: str, limit: int) -> list[str]:
    if not any(mark in pattern for mark in "*?[") or os.path.lexists(pattern):
        return [pattern]
    above, part = os.path.split(pattern.rstrip("/"))
    found = []
    for folder in _matching_files(above, limit):
        try:
            names = os.listdir(folder or ".")
        except OSError:
            continue
        for name in names:
            is_hidden = name.startswith(".") and not part.startswith(".")
            if not is_hidden and (name == part or _fits(part, name)):
                found.append(os.path.join(folder, name))
    return found[:limit]


def _choices(glob: str) -> list[str]:
    if "{" not in glob:
        return [glob]
    from sla.store import globs

    return globs.expand(glob)


def _leads(parts: list[str], names: list[str]) -> bool:
    reached = {0}
    for position, part in enumerate(parts, 1):
        if part == "**" and position < len(parts):
            reached = set(range(min(reached, default=len(names)), len(names)))
        else:
            # `app/[id]/` is more often a name than a set.
            reached = {n + 1 for n in reached if n < len(names) and (part == names[n] or _fits(part, names[n]))}
    return bool(reached)


def _fits(part: str, name: str) -> bool:
    if not ("*" in part or "?" in part or "[" in part):
        return False
    reached, at = {0}, 0
    while reached and at < len(part):
        end = max(part.find("]", at + 2), at) if part[at] == "[" else at
        token, at = part[at : end + 1], end + 1
        if token == "*":
            reached = set(range(min(reached), len(name) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(name) and _is_one_of(token, name[n])}
    return len(name) in reached


def _is_one_of(token: str, character: str) -> bool:
    if len(token) == 1:
        return token in ("?", character)
    is_negated = token[1] in "!^"
    members = token[1 + is_negated : -1]
    spans = [(members[n - 1], members[n + 1]) for n in range(1, len(members) - 1) if members[n] == "-"]
    is_listed = character in members and not (character == "-" and spans)
    return is_negated != (is_listed or any(low <= character <= high for low, high in spans))
