"""Finds what git leaves in a file that it could not merge."""

_MARKERS = ("<" * 7, "|" * 7, ">" * 7)
PROBLEM = "it has an unresolved merge conflict"


def first_marker(text: str) -> int:
    """Its line, or 0. One is enough, as a conflict may be half resolved. A row of `=` alone underlines a heading."""
    if any(marker in text for marker in _MARKERS):
        for number, line in enumerate(text.lstrip("\ufeff").splitlines(), 1):
            if line.startswith(_MARKERS) and not line.lstrip(line[0])[:1].strip():
                return number
    return 0
