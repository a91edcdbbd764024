"""A pull request's comments, through the user's own `gh`."""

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
    """The address of the pull request, and its comments, reviews and inline comments in the order of their writing."""
    pull = _locate(reference, folder)
    repo, number = pull["repo"], pull["number"]
    kinds = {
        "Comment": f"issues/{number}/comments",
        "Review": f"pulls/{number}/reviews",
        "Inline comment": f"pulls/{number}/comments",
    }
    found = [
        (kind, each)
        for kind, path in kinds.items()
        for each in _rows(
            _gh(folder, "api", f"repos/{repo}/{path}?per_page=100", "--paginate", "--hostname", pull["host"])
        )
        if str(each.get("body") or "").strip() and each.get("state") != "PENDING"
    ]
    url = f"https://{pull['host']}/{repo}/pull/{number}"
    if not found:
        raise SlaError(f"{url} has no comments, so nothing was added. Try again once it has been reviewed.")
    return url, "\n".join(_section(kind, each) for kind, each in sorted(found, key=lambda pair: _time(pair[1])))


def _locate(reference: str, folder: str) -> re.Match[str]:
    if re.fullmatch(r"#?[0-9]{1,9}", reference):
        answer = next(_rows(_gh(folder, "pr", "view", reference.lstrip("#"), "--json", "url")), {})
        reference = str(answer.get("url"))
    if pull := URL.fullmatch(reference):
        return pull
    raise SlaError(f"{reference!r} is not a pull request. Give its number or its address.")


def _gh(folder: str, *arguments: str) -> str:
    if not (program := programs.find("gh")):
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
    said = shorten(clean(done.stderr), 300).rstrip(".") or f"exit code {done.returncode}"
    if done.returncode == _NEEDS_LOGIN or (done.returncode and re.search("HTTP 401|not logged in", said)):
        raise SlaError(f"`gh` is not logged in. Run `gh auth login`, {_OTHERWISE}.")
    if done.returncode:
        raise SlaError(f"`gh` failed, so nothing was added: {said}. Check the pull request and `gh auth status`.")
    return done.stdout


def _rows(output: str) -> Iterator[dict[str, Any]]:
    """A recent `gh` joins the pages into one list, and an older one prints them one after another."""
    decoder, rest = json.JSONDecoder(), output.strip()
    while rest:
        try:
            page, end = decoder.raw_decode(rest)
        except ValueError:
            raise SlaError(f"`gh` printed something other than JSON. Upgrade it, {_OTHERWISE}.") from None
        yield from (row for row in (page if isinstance(page, list) else [page]) if isinstance(row, dict))
        rest = rest[end:].lstrip()


def _time(comment: dict[str, Any]) -> str:
    return str(comment.get("submitted_at") or comment.get("created_at") or "")


def _section(kind: str, comment: dict[str, Any]) -> str:
    author = (comment.get("user") or {}).get("login") or "ghost"
    line = comment.get("line") or comment.get("original_line")
    where = f" on `{comment['path']}{f':{line}' if line else ''}`" if comment.get("path") else ""
    verdict = f" ({str(comment['state']).lower().replace('_', ' ')})" if comment.get("state") else ""
    is_reply = bool(comment.get("in_reply_to_id"))
    # The hunk ends at the line that the comment is about.
    hunk = [] if is_reply else str(comment.get("diff_hunk") or "").splitlines()[1:][-CODE_LINES:]
    code = "".join(f"    {each[:200]}\n" for each in hunk) + "\n" * bool(hunk)
    heading = f"## {'Reply' if is_reply else kind} by @{author}{where}{verdict}, {_time(comment)}"
    return f"{heading}\n\n{code}{comment['body']}\n"
