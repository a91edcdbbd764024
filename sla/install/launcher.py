"""The small script that every hook entry calls. It pins the interpreter, and spares it when no guard is on."""

import os
import shlex
import sys
from pathlib import Path

import sla
from sla import agents
from sla.agents.declare import Insert, asset
from sla.core import paths
from sla.core.splice import WholeFile
from sla.core.splice.text_edits import SIGNATURE

_STUB = "import sys; sys.path.append(sys.argv.pop(1)); from sla.hook import main; main()"


def render(template: str) -> str:
    import jinja2

    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters["sh"] = shlex.quote
    values = {"python": sys.executable, "package_parent": os.path.dirname(sla.__path__[0]), "stub": _STUB}
    events = {name: agents.dialect(name).TOOL_EVENT for name in agents.names()}
    tool_hooks = [(name, event, agents.tool_dialect(name)) for name, event in events.items() if event]
    approving = [name for name, _, dialect in tool_hooks if hasattr(dialect, "approval")]
    marks = {name: getattr(agents.dialect(name), "HOOK_VARIABLE", "") for name in agents.names()}
    borrowers = {name: variable for name, variable in marks.items() if variable}
    script = environment.from_string(asset(__file__, template))
    return script.render(signature=SIGNATURE, tool_hooks=tool_hooks, approving=approving, borrowers=borrowers, **values)


def inserts() -> list[Insert]:
    # Some agents use a POSIX shell on Windows too.
    scripts = {"hook": render("launcher.sh.j2")}
    if os.name == "nt":
        scripts["hook.cmd"] = render("launcher.cmd.j2").replace("\n", "\r\n")
    return [
        Insert(Path(paths.home(name)), "text", WholeFile(text, owned=True), "the script that hooks call", 0o700)
        for name, text in scripts.items()
    ]
