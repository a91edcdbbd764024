"""Runs git. Each caller chooses the environment, since that decides which repository git sees."""

import os
import subprocess
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sla.core import programs

# A repository's own config can name any program as its file system monitor.
_ALWAYS = ("core.fsmonitor=false",)
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


@dataclass(frozen=True)
class Result:
    """`code` is 0 only if git finished and succeeded. `is_cut` says that its output reached the limit."""

    code: int | None
    stdout: bytes = b""
    stderr: str = ""
    is_cut: bool = False


def command(arguments: Sequence[str], settings: Iterable[str] = ()) -> list[str]:
    """Return git's command line, with each setting as a `-c` option. Raise `FileNotFoundError` if there is no git."""
    words = [programs.required("git"), "--no-pager"]
    for setting in (*_ALWAYS, *settings):
        words += ["-c", setting]
    return [*words, *arguments]


def environment_without(*prefixes: str, keep: tuple[str, ...] = ()) -> dict[str, str]:
    """Return sla's environment without the variables that start with one of the prefixes, unless `keep` has them."""
    return {name: value for name, value in os.environ.items() if name.startswith(keep) or not name.startswith(prefixes)}


def run(
    arguments: Sequence[str],
    env: Mapping[str, str],
    *,
    settings: Iterable[str] = (),
    stdin: bytes = b"",
    seconds: float | None = None,
    max_bytes: int | None = None,
    may_prompt: bool = False,
) -> Result:
    """Run git and collect its output. With `max_bytes`, git gets no input and its stderr is dropped."""
    words = command(arguments, settings)
    if max_bytes is not None:
        return _run_bounded(words, env, seconds, max_bytes)
    # On Windows, git can ask for a password only if it shares sla's console.
    flags = 0 if may_prompt else _NO_WINDOW
    try:
        done = subprocess.run(words, input=stdin, capture_output=True, env=env, timeout=seconds, creationflags=flags)
    except subprocess.TimeoutExpired:
        return Result(None)
    return Result(done.returncode, done.stdout, done.stderr.decode(errors="replace"))


def _run_bounded(words: list[str], env: Mapping[str, str], seconds: float | None, max_bytes: int) -> Result:
    with subprocess.Popen(
        words,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=env,
        creationflags=_NO_WINDOW,
    ) as process:
        assert process.stdout
        timer = threading.Timer(seconds or threading.TIMEOUT_MAX, process.kill)
        timer.start()
        try:
            stdout = process.stdout.read(max_bytes)
            if len(stdout) == max_bytes:
                return Result(None, stdout, is_cut=True)
            return Result(process.wait(), stdout)
        finally:
            timer.cancel()
            process.kill()
