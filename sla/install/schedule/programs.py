"""Runs a scheduler's command, such as `crontab` or `systemctl`, from PATH and with a time limit."""

import os
import subprocess
import tempfile
from collections.abc import Mapping

from sla.core.errors import SlaError
from sla.core.programs import find as find

TIMEOUT_SECONDS = 20


def attempt(
    program: str, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Like `run`, but leaves the exit code to the caller."""
    found = find(program)
    if not found:
        raise SlaError(f"`{program}` is not on PATH.")
    # Callers match the program's messages, so they must be in English.
    environment = {**os.environ, "LC_ALL": "C", **(variables or {})}
    try:
        # From a pipe, crontab would install half a table if sla were killed while writing it.
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            return subprocess.run(
                [found, *arguments], stdin=source, capture_output=True, env=environment, timeout=TIMEOUT_SECONDS
            )
    except subprocess.TimeoutExpired as error:
        raise SlaError(f"`{program}` gave no answer within {TIMEOUT_SECONDS} seconds.") from error
    except OSError as error:
        raise SlaError(f"`{program}` could not be run: {error.strerror}.") from error


def run(program: str, *arguments: str, stdin: bytes = b"") -> None:
    """Raises SlaError if the program fails."""
    done = attempt(program, *arguments, stdin=stdin)
    if done.returncode:
        raise refusal(done)


def refusal(done: subprocess.CompletedProcess[bytes]) -> SlaError:
    """The error to raise for a command that failed."""
    message = " ".join(done.stderr.decode("utf-8", "replace").split())[:300].rstrip(".")
    command = " ".join([os.path.basename(done.args[0]), *done.args[1:3]])
    return SlaError(f"`{command}` failed: {message or f'exit code {done.returncode}'}.")
