"""`review.command`: the user's own command line, which reads the prompt on stdin and prints the reply."""

import os
import re
import shlex

from sla.agents.calls import Answer, Output
from sla.core.errors import SlaError
from sla.llm import replies

FIX = "Correct it with `sla config set review.command COMMAND`."
# The shell's codes for a program that is not executable or not there. The last is cmd's.
CANNOT_RUN = (126, 127, 9009)
# As from `curl`, which exits 0 whatever the server says.
_PRINTED_ERROR = re.compile(r'(?i)\s*(?:(?:api |http )?error\b|http\b|[45]\d\d\b|\{\s*"(?:type":\s*")?error")')


def line(setting: str) -> str:
    """What the shell is given."""
    path = os.path.expanduser(setting)
    if os.path.isabs(path) and os.path.isfile(path):
        return f'"{path}"' if os.name == "nt" else shlex.quote(path)
    first = re.match(r""""([^"]*)"|'([^']*)'|([^\s;|&<>]*)""", setting)
    program = first[first.lastindex or 0] if first else ""
    if re.match(r"[\w. -]+[/\\]", program):
        raise SlaError(f"review.command runs in an empty folder, so {program} needs its full path. {FIX}")
    return setting


def answer(output: Output, prompt: str) -> Answer:
    stdout, stderr = (replies.without_echo(text, prompt) for text in (output.stdout, output.stderr))
    # Part of an answer explains no failure, and must not reach a log.
    printed = "" if '"operations"' in stdout else stdout
    if output.code != 0:
        return Answer(error=Output("", f"{printed}\n{stderr}", output.code).complaint)
    if _PRINTED_ERROR.match(printed if stdout.strip() else stderr):
        return Answer(error=printed.strip() or stderr)
    return Answer(output.stdout)
