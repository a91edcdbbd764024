"""What a command is given from outside: its arguments, its stdin, and the locale that they are spelled in."""

import codecs
import io
import locale
import os
import sys

from sla.core.errors import SlaError


def use_utf8() -> None:
    """Under any other locale, start again in Python's UTF-8 mode, so that every run spells a path the same way."""
    if os.name != "posix":
        return
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    try:
        encoding = codecs.lookup(locale.getencoding()).name
    except LookupError:
        return
    if encoding in ("utf-8", "ascii"):
        return
    sys.argv[1:] = [_as_meant(argument, encoding) for argument in sys.argv[1:]]
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.isatty():
            stream.reconfigure(encoding=encoding, errors="replace")


def _as_meant(argument: str, encoding: str) -> str:
    """An agent writes UTF-8 whatever the locale, a person types in the locale, and a file's name is its bytes."""
    given = os.fsencode(argument)
    is_utf8 = given.decode("utf-8", "ignore").encode() == given
    return argument if is_utf8 or os.path.lexists(given) else given.decode(encoding, "surrogateescape")


def piped(limit: int, name: str, advice: str) -> bytes:
    """All of stdin, which is empty if it is closed. No more than the limit is ever read."""
    data = sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
    if len(data) > limit:
        raise SlaError(f"{name} is over {limit:,} bytes. {advice}")
    return data
