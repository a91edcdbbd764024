"""Turns text into search terms: identifiers split, accents folded, words stemmed, CJK in pairs of characters."""

from __future__ import annotations

from sla.runtime.vocabulary import ORDINARY, STOP

_SEPARATORS = str.maketrans({code: " " for code in range(128) if not chr(code).isalnum()})
# Names that splitting at punctuation, or the stop list, would lose.
_RESPELLED = {"n't": "nt", "C++": " cpp ", "c++": " cpp ", "C#": " csharp ", "c#": " csharp ", " IDs": " id"}
_MAX_LENGTH = 40
# Longest first. Each goes only if at least four letters remain.
_DERIVATIONS = {"ification": "ify", "isation": "ize", "ization": "ize", "ation": "ate", "ssion": "ss", "tion": "t"}
_DERIVATIONS |= {"ment": "", "ure": "", "ise": "ize", "our": "or", "ly": ""}


def uninflected(word: str) -> str:
    """One form for "store", "stores", "stored" and "storing"."""
    if len(word) < 4 and not word[0].isdigit():
        return word
    if word.endswith("ies") and len(word) > 4:
        word = word[:-3] + "y"
    elif word[-1] == "s" and not word.endswith(("ss", "us", "sis")):
        word = word[:-1]
    if word.endswith("ied") and len(word) > 4:
        word = word[:-3] + "y"
    for suffix in ("ing", "ed"):
        rest = word.removesuffix(suffix)
        if rest != word and len(rest) > 2 and not word.endswith("eed") and any(c in "aeiouy" for c in rest):
            return _tidy(rest)
    return _tidy(word)


def _tidy(word: str) -> str:
    word = word.removesuffix("e") if len(word) > 3 else word
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] and word[-1] in "bdglmnprt" else word


def stem(word: str) -> str:
    if not word.isascii():
        # A rough stem for any language with endings.
        return (word[:-1] if len(word) > 4 and word[-1] in "аеиоуыэюяйь" else word)[:5]
    word = uninflected(word)
    for suffix, replacement in _DERIVATIONS.items():
        suffix = suffix.removesuffix("e")
        if word.endswith(suffix) and len(word) - len(suffix) + len(replacement) > 3:
            word = _tidy(word[: -len(suffix)] + replacement)
            break
    return _tidy(word[:-2]) if len(word) > 6 and word.endswith("at") else word


def is_ordinary(term: str) -> bool:
    """Whether a stem is a word that any conversation might use, rather than a name or a term of the trade."""
    start = f" {term[: max(3, len(term) - 2)]}"
    position = ORDINARY.find(start)
    while position >= 0:
        end = ORDINARY.index(" ", position + 1)
        if stem(ORDINARY[position + 1 : end]) == term:
            return True
        position = ORDINARY.find(start, end)
    return False


def is_unspaced(character: str) -> bool:
    """Thai, Japanese, Chinese and Korean, where spaces do not mark off the words that matter."""
    return "\u0e00" <= character <= "\u0e7f" or "\u3041" <= character <= "\u9fff" or "\uac00" <= character <= "\ud7af"


def _spaced_out(text: str) -> str:
    import unicodedata

    pieces, previous = [], " "
    for character in unicodedata.normalize("NFKC", text):
        kind = unicodedata.category(character)[0]
        if is_unspaced(character) != is_unspaced(previous):
            pieces.append(" ")
        if "\xc0" <= character <= "\u024f" or "\u1e00" <= character <= "\u1eff":
            character = unicodedata.normalize("NFD", character)[0]
        pieces.append(character if kind in "LNM" else " ")
        previous = character
    return "".join(pieces)


def _camel_parts(word: str) -> list[str]:
    cuts = [
        n
        for n in range(1, len(word))
        if word[n].isupper() and (word[n - 1].islower() or (n > 1 and word[n + 1 : n + 3].islower() and word[n + 2 :]))
    ]
    return [word[start:end] for start, end in zip([0, *cuts], [*cuts, len(word)], strict=True)] if cuts else []


def terms(text: str) -> list[str]:
    """In order, without stop words. `waitForTimeout` gives its parts, and itself."""
    text = f" {text}".replace("’", "'")
    for spelled, word in _RESPELLED.items():
        text = text.replace(spelled, word)
    text = text.translate(_SEPARATORS)
    found = []
    for word in (text if text.isascii() else _spaced_out(text)).split():
        if is_unspaced(word[0]):
            pairs = [word[n : n + 2] for n in range(max(1, len(word) - 1))]
            # Hiragana alone spells grammar, not topics.
            found += [pair for pair in pairs if pair not in STOP and not all("\u3041" <= c <= "\u309f" for c in pair)]
        elif len(word) <= _MAX_LENGTH:
            parts = [] if word.islower() else _camel_parts(word)
            if word[-1].isdigit() and len(name := word.rstrip("0123456789")) > 3 and name.isalpha():
                parts.append(name)  # OAuth2 is OAuth too.
            for part in [*parts, word]:
                part = part.casefold()
                if len(part) > 1 and part not in STOP:
                    found.append(stem(part))
    return found
