"""Schedules the job as one marked line in the user's crontab. Every other line is kept byte for byte."""

import os
import re
import shlex

from sla.core.errors import SlaError
from sla.install.schedule import job, programs
from sla.install.schedule.when import When

TITLE = "cron"
# How `crontab -l` says that the user has no table. The second form is BusyBox's.
_NO_TABLE = rb"(?im)\bno crontab\b|^crontab: can't open '[^'/]+': No such file"
# These settings would change how or when a line below them runs.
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
    # The line goes first if appending would change the user's last line, or put it below one of those settings.
    can_append = rest.endswith(b"\n") and not re.search(_SETTINGS, rest)
    table = rest + _line(when) if can_append else _line(when) + rest
    programs.run("crontab", "-", stdin=table)


def remove() -> None:
    table = _read()
    rest = _without_own(table)
    if rest == table:
        return
    if not rest and programs.attempt("crontab", "-r").returncode == 0:
        return
    programs.run("crontab", "-", stdin=rest)


def _read() -> bytes:
    r"""The exact bytes of the table.

    Debian's `crontab -l` prints a carriage return as `\r` and a backspace as `\b`, which look the same as those two
    characters typed out. Only an editor gets the real bytes, so `cat` is used as one, which leaves the table unchanged.
    Debian's crontab is recognised by the header that it prints on request.
    """
    listing = _listing()
    if not re.search(rb"\\[rb]", listing) or _listing(with_header=True) == listing:
        return listing
    table = programs.attempt("crontab", "-e", variables={"VISUAL": "cat", "EDITOR": "cat"}).stdout
    if table.replace(b"\r", rb"\r").replace(b"\b", rb"\b") != listing and table != listing:
        raise SlaError("`crontab -e` and `crontab -l` show different tables, so sla cannot keep yours as it is.")
    return table


def _listing(*, with_header: bool = False) -> bytes:
    """Raises SlaError unless the table was read or certainly does not exist, so that an unread one is not replaced."""
    done = programs.attempt("crontab", "-l", variables={"CRONTAB_NOHEADER": "N" if with_header else "Y"})
    has_no_table = done.returncode == 1 and not done.stdout and re.search(_NO_TABLE, done.stderr)
    if done.returncode and not has_no_table:
        raise programs.refusal(done)
    return done.stdout


def _lines(table: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", table)


def _without_own(table: bytes) -> bytes:
    return b"".join(line for line in _lines(table) if not _is_own(line))


def _is_own(line: bytes) -> bool:
    """Whether this is sla's line, at any time of day. A line that the user has commented out is theirs."""
    is_marked = line.rstrip().endswith(f" # {job.name()}".encode())
    return is_marked and os.fsencode(_quoted(job.script_path())) in line and not line.lstrip().startswith(b"#")


def _line(when: When) -> bytes:
    if re.search("[\r\n]", job.script_path()):
        raise SlaError(f"A crontab cannot hold the line break in {job.home()!r}.")
    command = f"/bin/sh {_quoted(job.script_path())} >/dev/null 2>&1 || true"
    return os.fsencode(f"{when.minute} {when.hour} * * {when.days_after_sunday} {command} # {job.name()}\n")


def _quoted(path: str) -> str:
    r"""Quotes a path so that it means the same whether or not this cron unescapes `\%` and `\\`.

    A `%` stands outside the quotes, where the shell would unescape it too, and a backslash is followed by a quote.
    """
    return "".join(r"\%" if part == "%" else shlex.quote(part) for part in re.split(r"([%\\])", path) if part)
