"""Whether a file falls under a glob, read as `.gitignore` reads one, with `{a,b}` too."""

from __future__ import annotations

import os

from sla.memory import globs

_MARKS = frozenset("*?[")


def covers(glob: str, path: str) -> bool:
    """`path` has forward slashes, and is from the checkout's root or else absolute. A folder covers all below it."""
    glob, names = glob.replace("\\", "/"), path.strip("/").split("/")
    if os.path.isabs(path):
        glob = os.path.expanduser(glob).replace("\\", "/")
        if not os.path.isabs(glob):
            return False
    for each in globs.expand(glob):
        parts = each.removeprefix("./").strip("/").split("/")
        # A quick way out for nearly every glob, as there may be hundreds.
        if all(part in names or not _MARKS.isdisjoint(part) for part in parts):
            anchored = "/" in each.rstrip("/")
            if _leads(parts if anchored else ["**", *parts], names):
                return True
    return False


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
