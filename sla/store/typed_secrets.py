"""Keeps a secret that a person typed into a file in that file alone.

sla does not alter what the user wrote, but it makes copies of their files: for undo, for a proposal and for sync. These
functions take the secrets out of such a copy, and put them back from the file when the copy is needed.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from sla.core import encoding, redact
from sla.core.transaction import Write
from sla.runtime import files, ids

# Stands for a secret by a random name, and gives its length.
_MARKER = re.compile(r"\[redacted [a-z0-9]{8} (\d{1,7})\]")


def cut(writes: Sequence[Write]) -> list[Write]:
    """Replace each secret that a file still holds after these writes with a marker. `fill` is the inverse.

    A secret that the writes remove from every file stays, since nothing else could bring it back.
    """
    found = {data: _find(data) for write in writes for data in write.both if data}
    markers = {}
    for write in writes:
        text = encoding.editable_text(write.after or b"")
        for secret in found.get(write.after or b"", ()):
            markers[text[secret.start : secret.end]] = f"[redacted {ids.new_id()} {secret.end - secret.start}]"

    def marked(data: bytes | None) -> bytes | None:
        if not data or not found[data]:
            return data
        text = encoding.editable_text(data)
        pieces = []
        position = 0
        for secret in found[data]:
            value = text[secret.start : secret.end]
            pieces += [text[position : secret.start], markers.get(value, value)]
            position = secret.end
        return encoding.encode("".join(pieces) + text[position:], data)

    return [replace(write, before=marked(write.before), after=marked(write.after)) for write in writes]


def fill(writes: Sequence[Write]) -> list[Write]:
    """Replace the markers with the secrets from the files. If a file has changed since the writes, they stay."""
    secrets: dict[str, str] = {}
    for write in writes:
        if write.after and _MARKER.search(encoding.editable_text(write.after)):
            secrets |= _secrets_in(write.path, encoding.editable_text(write.after))
    if not secrets:
        return list(writes)

    def filled(data: bytes | None) -> bytes | None:
        text = encoding.editable_text(data or b"")
        if not (data and _MARKER.search(text)):
            return data
        return encoding.encode(_MARKER.sub(lambda marker: secrets.get(marker[0], marker[0]), text), like=data)

    return [replace(write, before=filled(write.before), after=filled(write.after)) for write in writes]


def _secrets_in(path: str, marked: str) -> dict[str, str]:
    """What the file has in place of each marker. It is empty if the file differs in any other way."""
    try:
        text = encoding.editable_text(files.read(path) or b"")
    except OSError:
        return {}
    secrets, growth = {}, 0
    for marker in _MARKER.finditer(marked):
        start, length = marker.start() + growth, int(marker[1])
        secrets[marker[0]] = text[start : start + length]
        growth += length - len(marker[0])
    if _MARKER.sub(lambda marker: secrets[marker[0]], marked) != text:
        return {}
    return secrets


def masked(data: bytes) -> bytes:
    """The content with its secrets masked, to be sent to another machine."""
    text = encoding.editable_text(data)
    redacted = redact.redact(text)
    return data if redacted == text else encoding.encode(redacted, data)


def unmasked(edited: bytes, original: bytes) -> bytes:
    """Put the secrets of `original` back into an edit of its masked copy, in each line that the edit left alone."""
    copy = masked(original)
    if copy == original:
        return edited
    hidden, plain, lines = (encoding.editable_text(data).splitlines(keepends=True) for data in (copy, original, edited))
    # For each line of the masked copy that the edit left alone, its number in the edited text.
    kept: dict[int, int] = {}
    for start, new_start, size in SequenceMatcher(None, hidden, lines).get_matching_blocks():
        kept |= {start + offset: new_start + offset for offset in range(size)}
    for tag, start, end, first, last in SequenceMatcher(None, hidden, plain).get_opcodes():
        if tag != "replace":
            continue
        texts = plain[first:last]
        if len(texts) != end - start:
            # A private key is many lines that became one, so they come back together or not at all.
            if not all(number in kept for number in range(start, end)):
                continue
            texts = ["".join(texts), *[""] * (end - start - 1)]
        for number, text in enumerate(texts, start):
            if number in kept:
                lines[kept[number]] = text
    return encoding.encode("".join(lines), edited)


def _find(data: bytes) -> list[redact.Secret]:
    """Find nothing in a binary or damaged file, since its copy could not be turned back into the same bytes."""
    text = encoding.editable_text(data)
    if "\0" in text or encoding.encode(text, data) != data:
        return []
    return redact.find(text)
