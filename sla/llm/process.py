"""Runs a program with a deadline, and afterwards ends every process that it started."""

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

MAX_OUTPUT_BYTES = 4_000_000
# Output is awaited only this long after the program has ended, because a child of it may keep the pipe open.
GRACE_SECONDS = 1.0
_OWN_PROCESS_GROUP: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    "stdin": subprocess.PIPE,
    "bufsize": 0,
}


@dataclass
class Supervisor:
    """Runs the programs of one call, and records whether it had to end one of them early."""

    folder: Path
    deadline: float
    watchdog_pipe: int
    timed_out: bool = False
    printed_too_much: bool = False

    def run(
        self,
        command: str | list[str],
        environment: Mapping[str, str],
        stdin: str = "",
        give_up: Callable[[Output], bool] | None = None,
    ) -> Output:
        """Runs a list of arguments directly, or a string in the shell. It ends early if `give_up` returns true."""
        child = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=self.folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # The child reports its own id before it starts, so the watchdog knows of it even if sla dies right now.
            preexec_fn=None if os.name == "nt" else lambda: self._tell_watchdog(os.getpid()),
            **_OWN_PROCESS_GROUP,
        )
        try:
            if os.name == "nt":
                self._tell_watchdog(child.pid)
                with windows_job.job_holding(child.pid):
                    return self._communicate(child, stdin, give_up)
            return self._communicate(child, stdin, give_up)
        finally:
            watchdog.kill_group(child.pid)
            child.kill()
            child.wait()
            self._tell_watchdog(0)

    def _tell_watchdog(self, group: int) -> None:
        with suppress(OSError):
            os.write(self.watchdog_pipe, b"%d\n" % group)

    def _communicate(
        self, child: "subprocess.Popen[Any]", stdin: str, give_up: Callable[[Output], bool] | None
    ) -> Output:
        stdout = bytearray()
        stderr = bytearray()
        _start_thread(_feed, child.stdin, stdin.encode("utf-8", "replace"))
        readers = [_start_thread(_collect, child.stdout, stdout), _start_thread(_collect, child.stderr, stderr)]

        def output_so_far() -> Output:
            return Output(_decode(stdout), _decode(stderr), child.returncode)

        def is_too_much() -> bool:
            return max(len(stdout), len(stderr)) > MAX_OUTPUT_BYTES

        while child.returncode is None:
            self.timed_out = time.monotonic() > self.deadline
            if self.timed_out or is_too_much() or (give_up and give_up(output_so_far())):
                break
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.2)
        if child.returncode is not None:
            end_of_grace = time.monotonic() + GRACE_SECONDS
            for reader in readers:
                reader.join(max(end_of_grace - time.monotonic(), 0))
        self.printed_too_much = is_too_much()
        return output_so_far()


def _decode(output: bytearray) -> str:
    return bytes(output).decode("utf-8-sig", "replace")


def _start_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _feed(pipe: IO[bytes], data: bytes) -> None:
    with suppress(OSError), pipe:  # The program may close its stdin without reading it.
        rest = memoryview(data)
        while rest:
            rest = rest[pipe.write(rest) :]


def _collect(pipe: IO[bytes], into: bytearray) -> None:
    with suppress(OSError), pipe:
        while len(into) <= MAX_OUTPUT_BYTES:
            chunk = pipe.read(65536)
            if not chunk:
                break
            into += chunk


@contextmanager
def supervised(folder: Path, seconds: float, leftovers: list[str]) -> Iterator[Supervisor]:
    """Starts a watchdog process. The folders that match the globs in `leftovers` are removed even if sla is killed."""
    command = [sys.executable, "-I", "-S", watchdog.__file__, *leftovers]
    try:
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder.anchor, **_OWN_PROCESS_GROUP
        ) as watchdog_process:
            assert watchdog_process.stdin
            yield Supervisor(folder, time.monotonic() + seconds, watchdog_process.stdin.fileno())
    finally:
        watchdog.remove(leftovers)
