"""Finds what git leaves in a file that it could not merge."""

_MARKERS = ("<" * 7, "|" * 7, ">" * 7)
PROBLEM = "it has an unresolved merge conflict"


def first_marker(text: str) -> int:
    """The line number of the first conflict marker, or 0.

    One marker is enough, since a conflict may be half resolved. A row of `=` does not count, as it can underline a
    heading.
    """
    if any(marker in text for marker in _MARKERS):
        for number, line in enumerate(text.lstrip("\ufeff").splitlines(), 1):
            if line.startswith(_MARKERS) and not line.lstrip(line[0])[:1].strip():
                return number
    return 0
