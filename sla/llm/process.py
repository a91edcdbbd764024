"""Runs a program under a deadline, so that nothing which it starts outlives the call."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from sla.agents.calls import Output
from sla.llm import watchdog, windows_job

MOST_BYTES = 4_000_000
# How long output is awaited once the program has ended, since something that it started may hold the pipe.
GRACE_SECONDS = 1.0
_APART: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    "stdin": subprocess.PIPE,
    "bufsize": 0,
}


@dataclass
class Supervisor:
    """Runs the programs of one call. `is_late` and `is_flooded` say why it ended one."""

    folder: Path
    deadline: float
    watchdog_pipe: int
    is_late: bool = False
    is_flooded: bool = False

    def run(
        self,
        command: str | list[str],
        environment: Mapping[str, str],
        stdin: str = "",
        give_up: Callable[[Output], bool] | None = None,
    ) -> Output:
        """A string is a shell's command line."""
        child = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=self.folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # The child names itself, so there is no instant in which the watchdog could miss it.
            preexec_fn=None if os.name == "nt" else lambda: self._watch(os.getpid()),
            **_APART,
        )
        try:
            if os.name == "nt":
                self._watch(child.pid)
            with windows_job.job_holding(child.pid):
                return self._attend(child, stdin, give_up)
        finally:
            watchdog.kill_group(child.pid)
            child.kill()
            child.wait()
            self._watch(0)

    def _watch(self, group: int) -> None:
        with suppress(OSError):
            os.write(self.watchdog_pipe, b"%d\n" % group)

    def _attend(self, child: "subprocess.Popen[Any]", stdin: str, give_up: Callable[[Output], bool] | None) -> Output:
        streams = bytearray(), bytearray()
        _in_thread(_feed, child.stdin, stdin.encode("utf-8", "replace"))
        readers = _in_thread(_collect, child.stdout, streams[0]), _in_thread(_collect, child.stderr, streams[1])

        def so_far() -> Output:
            stdout, stderr = (bytes(stream).decode("utf-8-sig", "replace") for stream in streams)
            return Output(stdout, stderr, child.returncode)

        while child.returncode is None:
            self.is_late = time.monotonic() > self.deadline
            if self.is_late or max(map(len, streams)) > MOST_BYTES or (give_up and give_up(so_far())):
                break
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.2)
        else:
            patience = time.monotonic() + GRACE_SECONDS
            for reader in readers:
                reader.join(max(patience - time.monotonic(), 0))
        self.is_flooded = max(map(len, streams)) > MOST_BYTES
        return so_far()


def _in_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _feed(pipe: IO[bytes], data: bytes) -> None:
    with suppress(OSError), pipe:  # The program need not read it.
        rest = memoryview(data)
        while rest:
            rest = rest[pipe.write(rest) :]


def _collect(pipe: IO[bytes], into: bytearray) -> None:
    with suppress(OSError), pipe:
        while len(into) <= MOST_BYTES and (chunk := pipe.read(65536)):
            into += chunk


@contextmanager
def supervised(folder: Path, seconds: float, leftovers: list[str]) -> Iterator[Supervisor]:
    """Whatever matches `leftovers` is removed at the end, however that comes."""
    command = [sys.executable, "-I", "-S", watchdog.__file__, *leftovers]
    try:
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder.anchor, **_APART
        ) as dog:
            assert dog.stdin
            yield Supervisor(folder, time.monotonic() + seconds, dog.stdin.fileno())
    finally:
        watchdog.remove(leftovers)
