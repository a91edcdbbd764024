"""Renders the report as one self-contained HTML page."""

import base64
import hashlib
import math
import os
from pathlib import Path

import jinja2

from sla import agents
from sla.core.errors import DiskError, SlaError
from sla.core.wording import plural
from sla.report import weeks, wording
from sla.report.wording import Report
from sla.runtime import files

_ASSETS = Path(__file__).parent / "assets"


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = (_ASSETS / "page.css").read_text(encoding="utf-8")
    script = (_ASSETS / "page.js").read_text(encoding="utf-8")
    shown = weeks.recent(report["weeks"])
    return environment.get_template("page.html.j2").render(
        report=report,
        words=wording,
        plural=plural,
        weeks=shown,
        min_turns=weeks.MIN_TURNS,
        top=_axis_top(max((week["rate"] for week in shown if week["enough"]), default=0)),
        agents={name: agents.adapter(name).title for name in agents.names()},
        style=style,
        script=script,
        # The page's content security policy allows only the script with this hash, and loads nothing.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _axis_top(highest: float) -> float:
    """The top of a chart's axis: the smallest round number that is high enough and whose half is round too."""
    unit = 10.0 ** math.floor(math.log10(max(highest, 1)))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= highest)


def write(report: Report, path: str) -> None:
    """Write the page. It quotes the user, so only they may read it, even if it replaces a more open file."""
    path = os.path.realpath(path)
    if os.path.exists(path) and not os.path.isfile(path):
        raise SlaError(f"{path} is not a file, so the page was not written. Name a file, such as report.html.")
    data = render(report).encode("utf-8", "replace")
    try:
        files.make_folders(os.path.dirname(path))
        if os.path.exists(path):
            os.chmod(path, 0o600)
        files.replace(path, data)
    except OSError as error:
        raise DiskError(path, error) from error
