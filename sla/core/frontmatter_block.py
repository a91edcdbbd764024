"""Finds the front matter at the top of a Markdown file. `frontmatter` and `frontmatter_strict` read its keys."""

from dataclasses import dataclass


@dataclass
class SplitFile:
    """A file split at its fences. Joined in this order, the four parts are the whole text."""

    opening: str
    head: str
    closing: str
    body: str


def split(text: str) -> SplitFile | None:
    """Split the text, or return None if it has no front matter or never closes it.

    Blank lines may come first. A fence may end in any blank, since text copied from a web page has no-break spaces.
    """
    start = opening_length(text)
    position = start
    while 0 < position < len(text):
        line_end = text.find("\n", position) + 1 or len(text)
        line = text[position:line_end]
        if line.rstrip() in ("---", "..."):
            return SplitFile(text[:start], text[start:position], line, text[line_end:])
        position = line_end
    return None


def opening_length(text: str) -> int:
    """Return the length of the opening `---` line with the blanks before it, or 0 if the text has none."""
    blanks = len(text) - len(text.lstrip())
    line_end = text.find("\n", blanks) + 1
    return line_end if text[blanks:line_end].rstrip() == "---" else 0
