"""One marked line in the user's crontab. The table is bytes, and no other line is parsed or written anew."""

import os
import re
import shlex

from sla.core.errors import SlaError
from sla.install.schedule import job, programs
from sla.install.schedule.when import When

TITLE = "cron"
# The second is BusyBox's way to say it.
_NO_TABLE = rb"(?im)\bno crontab\b|^crontab: can't open '[^'/]+': No such file"
# These would change how or when a line below them runs.
_SETTINGS = rb"(?m)^[ \t]*(?:SHELL|CRON_TZ|TZ)[ \t]*="


def location() -> str:
    return "your crontab"


def own_files() -> list[str]:
    return []


def is_available() -> bool:
    return bool(programs.find("crontab"))


def has_job() -> bool:
    return is_available() and any(map(_is_own, _lines(_listing())))


def is_current(when: When) -> bool:
    return list(filter(_is_own, _lines(_listing()))) == [_line(when)]


def preview(when: When) -> str:
    return os.fsdecode(_line(when))


def add(when: When) -> None:
    rest = _without_own(_read())
    # A last line with no newline would have to gain one.
    goes_last = rest.endswith(b"\n") and not re.search(_SETTINGS, rest)
    programs.run("crontab", "-", stdin=rest + _line(when) if goes_last else _line(when) + rest)


def remove() -> None:
    table = _read()
    rest = _without_own(table)
    if rest != table and (rest or programs.attempt("crontab", "-r").returncode):
        programs.run("crontab", "-", stdin=rest)


def _read() -> bytes:
    r"""Debian's crontab lists a carriage return as `\r` and a backspace as `\b`, just as it lists those two letters.

    Only an editor gets the true bytes, and one that changes nothing leaves the table alone. That crontab is known by
    the header which it lists on request.
    """
    listing = _listing()
    if not re.search(rb"\\[rb]", listing) or _listing(with_header=True) == listing:
        return listing
    table = programs.attempt("crontab", "-e", variables={"VISUAL": "cat", "EDITOR": "cat"}).stdout
    if table.replace(b"\r", rb"\r").replace(b"\b", rb"\b") != listing and table != listing:
        raise SlaError("`crontab -e` and `crontab -l` show different tables, so sla cannot keep yours as it is.")
    return table


def _listing(*, with_header: bool = False) -> bytes:
    """A table that could not be read must never pass for an empty one, which would then replace it."""
    done = programs.attempt("crontab", "-l", variables={"CRONTAB_NOHEADER": "N" if with_header else "Y"})
    if done.returncode and (done.returncode != 1 or done.stdout or not re.search(_NO_TABLE, done.stderr)):
        raise programs.refusal(done)
    return done.stdout


def _lines(table: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", table)


def _without_own(table: bytes) -> bytes:
    return b"".join(line for line in _lines(table) if not _is_own(line))


def _is_own(line: bytes) -> bool:
    """Still sla's with another time, but the user's once it is a comment."""
    is_marked = line.rstrip().endswith(f" # {job.name()}".encode())
    return is_marked and os.fsencode(_quoted(job.script_path())) in line and not line.lstrip().startswith(b"#")


def _line(when: When) -> bytes:
    if re.search("[\r\n]", job.script_path()):
        raise SlaError(f"A crontab cannot hold the line break in {job.home()!r}.")
    command = f"/bin/sh {_quoted(job.script_path())} >/dev/null 2>&1 || true"
    return os.fsencode(f"{when.minute} {when.hour} * * {when.days_after_sunday} {command} # {job.name()}\n")


def _quoted(path: str) -> str:
    r"""Means the same whether or not this cron unescapes `\%` and `\\`.

    A `%` stands outside the quotes, where the shell would unescape it too, and a backslash is followed by a quote.
    """
    return "".join(r"\%" if part == "%" else shlex.quote(part) for part in re.split(r"([%\\])", path) if part)
