"""Finds and opens Codex's transcripts, which it calls rollouts."""

import importlib
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from sla.agents.log_reader import TranscriptLog
from sla.agents.transcripts import (
    FileListing,
    Message,
    Reading,
    Rewritten,
    Source,
    Survey,
    Unreadable,
    scripted_in,
    stamp_of,
)
from sla.core import programs
from sla.runtime.agent_files import env_path

from . import rollout

_NAME = re.compile(r"rollout-(?:\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-)?(.+)\.jsonl(?:\.zst)?")


def sources(survey: Survey) -> Iterator[Source]:
    """Yield the rollouts by name. Each name starts with a time, so a fork follows its original."""
    found: list[str] = []
    for home in survey.with_earlier("homes", env_path("CODEX_HOME", ".codex")):
        found += _below(survey, os.path.join(home, "sessions"))
        found += _below(survey, os.path.join(home, "archived_sessions"))
    for path in sorted(found, key=os.path.basename):
        with survey.reporting(path):
            # The name leaves out the folder and `.zst`, so that an archived or compressed file is not a new source.
            yield Source(os.path.basename(path).removesuffix(".zst"), path, stamp_of(path), partial(_read, path))


def _below(survey: FileListing, folder: str, depth: int = 3) -> Iterator[str]:
    for path in survey.entries(folder):
        if _NAME.fullmatch(os.path.basename(path)):
            yield path
        elif depth and not os.path.isfile(path):
            yield from _below(survey, path, depth - 1)


def _read(path: str, reading: Reading) -> Iterator[Message]:
    is_packed = path.endswith(".zst")
    position = reading.position
    if position.get("is_packed") and not is_packed:
        raise Rewritten
    if is_packed:
        position.clear()
    position.setdefault("conversation", _NAME.sub(r"\1", os.path.basename(path)))
    position.setdefault("time", os.path.getmtime(path))
    position["is_packed"] = is_packed
    with _opened(path) as file:
        yield from rollout.read(TranscriptLog(file, position, is_stream=is_packed), reading)


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    """Open a rollout. A compressed one is read with Python's zstd module, or else with the `zstd` program."""
    if not path.endswith(".zst"):
        with open(path, "rb") as plain:
            yield plain
        return
    try:
        zstd = importlib.import_module("compression.zstd")  # It is new in Python 3.14.
    except ImportError:
        zstd = None
    if zstd:
        try:
            with zstd.open(path) as file:
                yield file
        except (zstd.ZstdError, EOFError) as error:
            raise Unreadable("it is damaged") from error
        return
    program = programs.find("zstd")
    if not program:
        raise Unreadable("it is compressed, and the program zstd is not installed")
    with (
        open(path, "rb") as packed,
        subprocess.Popen([program, "-dc"], stdin=packed, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child,
    ):
        assert child.stdout
        yield child.stdout
        # The exit code means something only if the reader got to the end of the output.
        if not child.stdout.read(1) and child.wait():
            raise Unreadable("it is damaged")


def live_turns(conversation: str) -> Iterator[tuple[str, str, float, bool]]:
    """Yield the folder, text and time of each turn of this conversation, and whether it was scripted."""
    survey = FileListing()
    for path in _below(survey, os.path.join(env_path("CODEX_HOME", ".codex"), "sessions")):
        if path.endswith(f"-{conversation}.jsonl") and len(conversation) >= 8:
            reading = Reading({}, lambda folder: True)
            with survey.reporting(path):
                for message in _read(path, reading):
                    if message.role == "user" and message.text:
                        yield reading.position["working_folder"], message.text, message.time, message.scripted


def scripted_prompts(transcript: str) -> Iterator[str]:
    """Yield the prompts that no person typed, since the hook's payload is the same under `codex exec`."""
    return scripted_in(transcript, partial(_read, transcript))
