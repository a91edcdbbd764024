"""`review.command`: the user's own command line, which reads the prompt on stdin and prints the reply."""

import os
import re
import shlex

from sla.agents.calls import Answer, Output
from sla.core.errors import SlaError
from sla.llm import replies

FIX = "Correct it with `sla config set review.command COMMAND`."
# A shell exits with one of these if the program is missing or not executable. cmd.exe uses the last.
CANNOT_RUN = (126, 127, 9009)
# `curl` exits 0 whatever the server answers, so an error may show only in the output.
_PRINTED_ERROR = re.compile(r'(?i)\s*(?:(?:api |http )?error\b|http\b|[45]\d\d\b|\{\s*"(?:type":\s*")?error")')
_FIRST_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s;|&<>]*)""")
_RELATIVE_PATH = re.compile(r"[\w. -]+[/\\]")


def shell_line(setting: str) -> str:
    """Returns the command line for the shell. A setting that is just a program's path is quoted."""
    path = os.path.expanduser(setting)
    if os.path.isabs(path) and os.path.isfile(path):
        return f'"{path}"' if os.name == "nt" else shlex.quote(path)
    first = _FIRST_WORD.match(setting)
    program = first[first.lastindex or 0] if first else ""
    if _RELATIVE_PATH.match(program):
        raise SlaError(f"review.command runs in an empty folder, so {program} needs its full path. {FIX}")
    return setting


def answer(output: Output, prompt: str) -> Answer:
    """Reads the command's output as a reply or as an error."""
    stdout = replies.without_echo(output.stdout, prompt)
    stderr = replies.without_echo(output.stderr, prompt)
    # Errors are logged, and a partial reply may quote the user, so it is left out of the error.
    printed = "" if '"operations"' in stdout else stdout
    if output.code != 0:
        return Answer(error=Output("", f"{printed}\n{stderr}", output.code).complaint)
    if _PRINTED_ERROR.match(printed if stdout.strip() else stderr):
        return Answer(error=printed.strip() or stderr)
    return Answer(output.stdout)
