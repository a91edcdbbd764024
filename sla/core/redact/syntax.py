"""Patterns for the syntax around a name, which `named` and `prose` share."""

import re
from functools import cache

# What may close a name: a quote, a bracket, or the emphasis of Markdown.
CLOSE = r"""(?:\\?["'`]|\*\*)?\]?"""
# YAML and chat messages can have the value on a line of its own.
NEXT_LINE = r"(?:[|>]-?)?\n\s{0,40}(?:```\w{0,10}\n)?(?=\S{1,4000}[ \t]*(?:\n|$))"
# This is faster than the cache inside `re`.
_compiled = cache(re.compile)


def match_at(pattern: str, text: str, position: int) -> re.Match[str] | None:
    """Match the pattern at this position. It is compiled on first use, since a prompt needs few of the patterns."""
    return _compiled(pattern).match(text, position)
