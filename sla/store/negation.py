"""Tells whether a heading turns the words below it into their opposite. The hook imports this, so it has no `re`."""

_NEGATING = {
    *("no", "not", "never", "dont", "donts", "avoid", "forbidden", "prohibited", "banned", "disallowed"),
    *("bad", "wrong", "incorrect", "deprecated", "anti", "antipatterns", "mistakes", "❌"),
}
_PUNCTUATION = "#*_`>:,.!()-/"
# Turns punctuation into spaces, and deletes apostrophes.
_ONLY_WORDS = str.maketrans(_PUNCTUATION, " " * len(_PUNCTUATION), "'’")


def has_negation(text: str) -> bool:
    words = text.casefold().translate(_ONLY_WORDS).split()
    return not _NEGATING.isdisjoint(words)


def is_negated_by(heading: str, text: str) -> bool:
    """Whether the heading reverses the text, as "Never" does with "Force-push."

    A text that has a negation of its own means the same without the heading.
    """
    return has_negation(heading) and not has_negation(text)
