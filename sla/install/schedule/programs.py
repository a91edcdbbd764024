"""Runs a scheduler's own program, which is only ever found by PATH."""

import os
import subprocess
import tempfile
from collections.abc import Mapping

from sla.core.errors import SlaError
from sla.core.programs import find as find

PATIENCE_SECONDS = 20


def attempt(
    program: str, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    if not (found := find(program)):
        raise SlaError(f"`{program}` is not on PATH.")
    # Its messages are read, so they must be English.
    environment = {**os.environ, "LC_ALL": "C", **(variables or {})}
    try:
        # From a pipe, crontab would install half a table if sla were killed while writing it.
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            return subprocess.run(
                [found, *arguments], stdin=source, capture_output=True, env=environment, timeout=PATIENCE_SECONDS
            )
    except subprocess.TimeoutExpired as error:
        raise SlaError(f"`{program}` gave no answer within {PATIENCE_SECONDS} seconds.") from error
    except OSError as error:
        raise SlaError(f"`{program}` could not be run: {error.strerror}.") from error


def run(program: str, *arguments: str, stdin: bytes = b"") -> None:
    if (done := attempt(program, *arguments, stdin=stdin)).returncode:
        raise refusal(done)


def refusal(done: subprocess.CompletedProcess[bytes]) -> SlaError:
    said = " ".join(done.stderr.decode("utf-8", "replace").split())[:300].rstrip(".") or f"exit code {done.returncode}"
    return SlaError(f"`{' '.join([os.path.basename(done.args[0]), *done.args[1:3]])}` failed: {said}.")
