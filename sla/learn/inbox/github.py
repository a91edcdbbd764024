"""Fetches a pull request's comments with the user's own `gh` program."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from typing import Any

from sla.core import programs
from sla.core.errors import SlaError
from sla.core.screen import clean
from sla.store.facts import shorten

SECONDS = 120
CODE_LINES = 4
URL = re.compile(r"https?://(?P<host>\w[\w.:-]*)/(?P<repo>\w[\w.-]*/(?!\.+/)[\w.-]+)/pull/(?P<number>\d+)(?:[/?#].*)?")
_NEEDS_LOGIN = 4
_OTHERWISE = "or save the comments to a file and add that"


def fetch(reference: str, folder: str) -> tuple[str, str]:
    """Returns the pull request's address, and its comments, reviews and inline comments as one text, oldest first."""
    pull = _locate(reference, folder)
    repo, number = pull["repo"], pull["number"]
    kinds = {
        "Comment": f"issues/{number}/comments",
        "Review": f"pulls/{number}/reviews",
        "Inline comment": f"pulls/{number}/comments",
    }
    found = []
    for kind, path in kinds.items():
        output = _gh(folder, "api", f"repos/{repo}/{path}?per_page=100", "--paginate", "--hostname", pull["host"])
        for comment in _rows(output):
            if str(comment.get("body") or "").strip() and comment.get("state") != "PENDING":
                found.append((kind, comment))
    found.sort(key=lambda pair: _time(pair[1]))
    url = f"https://{pull['host']}/{repo}/pull/{number}"
    if not found:
        raise SlaError(f"{url} has no comments, so nothing was added. Try again once it has been reviewed.")
    return url, "\n".join(_section(kind, each) for kind, each in found)


def _locate(reference: str, folder: str) -> re.Match[str]:
    if re.fullmatch(r"#?[0-9]{1,9}", reference):
        answer = next(_rows(_gh(folder, "pr", "view", reference.lstrip("#"), "--json", "url")), {})
        reference = str(answer.get("url"))
    pull = URL.fullmatch(reference)
    if pull:
        return pull
    raise SlaError(f"{reference!r} is not a pull request. Give its number or its address.")


def _gh(folder: str, *arguments: str) -> str:
    program = programs.find("gh")
    if not program:
        raise SlaError(f"GitHub's `gh` is not on PATH. Install it from https://cli.github.com, {_OTHERWISE}.")
    variables = {name: value for name, value in os.environ.items() if name not in ("GH_FORCE_TTY", "CLICOLOR_FORCE")}
    variables |= {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
    try:
        done = subprocess.run(
            [program, *arguments],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SlaError(f"`gh` gave no answer within {SECONDS} seconds. Check the network, and try again.") from None
    message = shorten(clean(done.stderr), 300).rstrip(".") or f"exit code {done.returncode}"
    if done.returncode == _NEEDS_LOGIN or (done.returncode and re.search("HTTP 401|not logged in", message)):
        raise SlaError(f"`gh` is not logged in. Run `gh auth login`, {_OTHERWISE}.")
    if done.returncode:
        raise SlaError(f"`gh` failed, so nothing was added: {message}. Check the pull request and `gh auth status`.")
    return done.stdout


def _rows(output: str) -> Iterator[dict[str, Any]]:
    """Yields the objects that `gh` printed: one list, or with an older `gh`, one list for each page."""
    decoder = json.JSONDecoder()
    rest = output.strip()
    while rest:
        try:
            page, end = decoder.raw_decode(rest)
        except ValueError:
            raise SlaError(f"`gh` printed something other than JSON. Upgrade it, {_OTHERWISE}.") from None
        rows = page if isinstance(page, list) else [page]
        yield from (row for row in rows if isinstance(row, dict))
        rest = rest[end:].lstrip()


def _time(comment: dict[str, Any]) -> str:
    return str(comment.get("submitted_at") or comment.get("created_at") or "")


def _section(kind: str, comment: dict[str, Any]) -> str:
    """One comment as Markdown: a heading, the code that it is about, and its text."""
    is_reply = bool(comment.get("in_reply_to_id"))
    heading = _heading("Reply" if is_reply else kind, comment)
    # The hunk's first line is its header, and its last is the line that the comment is about.
    code_lines = str(comment.get("diff_hunk") or "").splitlines()[1:][-CODE_LINES:]
    code = ""
    if code_lines and not is_reply:
        code = "".join(f"    {line[:200]}\n" for line in code_lines) + "\n"
    return f"{heading}\n\n{code}{comment['body']}\n"


def _heading(kind: str, comment: dict[str, Any]) -> str:
    author = (comment.get("user") or {}).get("login") or "ghost"
    heading = f"## {kind} by @{author}"
    if comment.get("path"):
        position = str(comment["path"])
        line = comment.get("line") or comment.get("original_line")
        if line:
            position += f":{line}"
        heading += f" on `{position}`"
    if comment.get("state"):
        verdict = str(comment["state"]).lower().replace("_", " ")
        heading += f" ({verdict})"
    return f"{heading}, {_time(comment)}"
