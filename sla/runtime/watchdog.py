"""Ends a hook that takes too long, so that the agent goes on."""

import _thread
import os
import sys
import time

from sla.runtime.paths import Profile

# Work that a later hook can make up for is given up after this long.
DEADLINE_SECONDS = 1.6
# All other work is given up after this long, which is before the agents' own timeout.
LIMIT_SECONDS = 8


class Watchdog:
    """While it is held, the deadline does not apply and only the limit does. It starts out held."""

    def __init__(self) -> None:
        # Set once the hook knows its profile, so that errors go to that profile's log.
        self.profile: Profile | None = None
        self.began = time.monotonic()
        self._last_reply = b""
        self._is_prompt = False
        self._lock = _thread.allocate_lock()
        self._is_held = False
        self._has_printed = False
        self.hold()
        _thread.start_new_thread(self._watch, ())

    def hold(self) -> None:
        """If the watchdog has begun to end the process, this never returns."""
        if not self._is_held:
            self._lock.acquire()
            self._is_held = True

    def release(self, last_reply: bytes, *, is_prompt: bool) -> None:
        """The agent is given `last_reply` if the hook gives up. Prompts that keep giving up count as an outage."""
        self._last_reply = last_reply
        self._is_prompt = is_prompt
        if time.monotonic() - self.began >= DEADLINE_SECONDS:
            self._give_up(DEADLINE_SECONDS)
        self._is_held = False
        self._lock.release()

    def print(self, reply: bytes) -> bool:
        """False if a reply was printed before. The watchdog is held from here on, so that the caller can note it."""
        self.hold()
        if self._has_printed:
            return False
        self._has_printed = True
        sys.stdout.buffer.write(reply)
        sys.stdout.flush()
        return True

    def log(self, error: BaseException | str) -> None:
        from sla.core import error_log
        from sla.core.workspace import Workspace

        error_log.record(self.profile or Workspace().log_profile, "hook " + " ".join(sys.argv[1:3]), error)

    def _watch(self) -> None:
        time.sleep(DEADLINE_SECONDS)
        if self._lock.acquire(timeout=LIMIT_SECONDS - DEADLINE_SECONDS):
            self._give_up(DEADLINE_SECONDS)
        else:
            self._give_up(LIMIT_SECONDS)

    def _give_up(self, seconds: float) -> None:
        try:
            if not self._has_printed:
                os.write(1, self._last_reply)
            if self._is_prompt:
                from sla.core import outage

                outage.note_late()
            self.log(f"gave up after {seconds} seconds")
        finally:
            os._exit(0)
