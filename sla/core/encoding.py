"""Turns the bytes of a file that a person wrote into text, and back. The file may be UTF-8 or UTF-16."""

import codecs
import json

from sla.core.errors import ParseError


def decode(data: bytes, errors: str = "strict") -> str:
    """Return the text exactly as it was written, without its byte order mark."""
    return data.decode(json.detect_encoding(data), errors)


def encode(text: str, like: bytes) -> bytes:
    """Encode the text with the same encoding and byte order mark as the file content `like`."""
    if like.startswith(codecs.BOM_UTF16_BE):
        # The codec `utf-16` reads either byte order, but writes only the machine's.
        return codecs.BOM_UTF16_BE + text.encode("utf-16-be", "surrogateescape")
    return text.encode(json.detect_encoding(like), "surrogateescape")


def editable_text(data: bytes) -> str:
    """Decode a file that will be written back. `encode` restores any stray byte in a UTF-8 file."""
    is_utf8 = json.detect_encoding(data).startswith("utf-8")
    return decode(data, "surrogateescape" if is_utf8 else "replace")


def strict_text(data: bytes) -> str:
    """Decode a file for reading, or raise a `ParseError` if it is binary or in a code page."""
    try:
        text = _normalized(decode(data))
    except UnicodeDecodeError as error:
        raise ParseError("the file is not UTF-8", data.count(b"\n", 0, error.start) + 1) from error
    if "\0" in text:
        raise ParseError("the file is not text", text.count("\n", 0, text.index("\0")) + 1)
    if text and text[0] < "\t":
        # Binary data that starts with a zero byte can pass for UTF-16.
        raise ParseError("the file is not text", 1)
    return text


def lenient_text(data: bytes) -> str:
    """Decode a file for reading, with U+FFFD in place of each byte that is not valid."""
    return _normalized(decode(data, "replace"))


def _normalized(text: str) -> str:
    """Drop repeated byte order marks, and turn each lone CR into LF. CRLF stays."""
    text = text.lstrip("\ufeff")
    if "\r" not in text:
        return text
    return "\r\n".join(line.replace("\r", "\n") for line in text.split("\r\n"))
