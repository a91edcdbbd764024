"""What `named` and `prose` share of the syntax around a name."""

import re
from functools import cache

# What may close a name: a quote, a bracket, or the emphasis of Markdown.
CLOSE = r"""(?:\\?["'`]|\*\*)?\]?"""
# YAML and chat messages can have the value on a line of its own.
NEXT_LINE = r"(?:[|>]-?)?\n\s{0,40}(?:```\w{0,10}\n)?(?=\S{1,4000}[ \t]*(?:\n|$))"
# Quicker to ask than the cache that `re` has.
_compiled = cache(re.compile)


def match_at(pattern: str, text: str, position: int) -> re.Match[str] | None:
    """A pattern is compiled when it is first needed, since a prompt needs few of them."""
    return _compiled(pattern).match(text, position)
