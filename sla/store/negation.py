"""Tells whether a heading turns the words below it into their opposite. The hook imports this, so it has no `re`."""

_NEGATING = {
    *("no", "not", "never", "dont", "donts", "avoid", "forbidden", "prohibited", "banned", "disallowed"),
    *("bad", "wrong", "incorrect", "deprecated", "anti", "antipatterns", "mistakes", "❌"),
}
_PUNCTUATION = str.maketrans(dict.fromkeys("#*_`>:,.!()-/", " ") | dict.fromkeys("'’"))


def has_negation(text: str) -> bool:
    return not _NEGATING.isdisjoint(text.casefold().translate(_PUNCTUATION).split())


def is_negated_by(heading: str, text: str) -> bool:
    """ "Force-push." under "Never" is a ban. A text with a negation of its own says the same without the heading."""
    return has_negation(heading) and not has_negation(text)
