"""The three-way merge of lines, for proposals, sync and upgrades."""

import difflib
from dataclasses import dataclass

from sla.core.lines import split_lines


@dataclass(frozen=True)
class Merged:
    """Where both sides changed the same lines, `lines` has the current version and `has_conflict` is set."""

    lines: list[str]
    has_conflict: bool


@dataclass(frozen=True)
class _Hunk:
    """Replaces `base[start:end]` with `lines`."""

    start: int
    end: int
    lines: tuple[str, ...] = ()

    def overlaps_any(self, others: list["_Hunk"]) -> bool:
        return any(self.start < other.end and other.start < self.end for other in others)


def merge_lines(base: list[str], current: list[str], proposed: list[str]) -> Merged:
    """Apply both sides' changes to `base`. Where both add at one spot, the proposed lines go second."""
    existing = _hunks(base, current)
    accepted = []
    has_conflict = False
    for hunk in _hunks(base, proposed):
        if hunk in existing:
            continue
        if not hunk.overlaps_any(existing):
            accepted.append(hunk)
            continue
        has_conflict = True
        if not hunk.lines:
            # A deletion still applies to those of its lines that the other side left alone.
            deletions = [_Hunk(number, number + 1) for number in range(hunk.start, hunk.end)]
            accepted += [deletion for deletion in deletions if not deletion.overlaps_any(existing)]

    lines: list[str] = []
    position = 0
    for hunk in sorted(existing + accepted, key=lambda hunk: (hunk.start, hunk.end)):
        lines += base[position : hunk.start]
        lines += hunk.lines
        position = hunk.end
    return Merged(lines + base[position:], has_conflict)


def merge_text(base: str, current: str, proposed: str) -> str | None:
    """Merge two versions of a file, or return None if both changed the same lines."""
    merged = merge_lines(_whole_lines(base), _whole_lines(current), _whole_lines(proposed))
    if merged.has_conflict:
        return None
    # The side that added or removed the final newline decides whether there is one.
    has_final_newline = current.endswith("\n")
    if has_final_newline == base.endswith("\n"):
        has_final_newline = proposed.endswith("\n")
    text = "".join(merged.lines)
    return text if has_final_newline else text.removesuffix("\n")


def _hunks(base: list[str], changed: list[str]) -> list[_Hunk]:
    hunks = []
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, base, changed).get_opcodes():
        if tag != "equal":
            hunks.append(_Hunk(start, end, tuple(changed[new_start:new_end])))
    return hunks


def _whole_lines(text: str) -> list[str]:
    if text and not text.endswith("\n"):
        text += "\n"
    return split_lines(text)
