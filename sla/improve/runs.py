"""A run's folder: its state, its snapshot, and each reply that has been paid for. So a kill loses nothing."""

import hashlib
import json
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypedDict

from sla.core import lock, transaction
from sla.core.errors import BusyError, SlaError
from sla.core.state_file import OnDamage, StateFile
from sla.core.transaction import Transaction
from sla.improve.coverage import Coverage
from sla.improve.request import DAY, Request
from sla.improve.snapshots import Snapshot
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile

KEEP_RUNS = 20
RESUME_DAYS = 7
# How long a detached process may take to start.
STARTING_SECONDS = 60
_ENDED = ("finished", "abandoned")
_STATE, _SNAPSHOT, _PRIORITIES = "run.json", "snapshot.json", "priorities.md"
_saving = threading.Lock()


class AlteredError(SlaError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"The snapshot of this run was altered or purged ({paths.tilde(path)}), so no more of it is used. "
            "Run `sla improve` again: it starts afresh, and nothing counts as read that was not recorded."
        )


@dataclass
class ImproveRun:
    """`state` is planned, running, failed, finished or abandoned. It holds ids and counts, and no one's words.

    `seals` are digests of the frozen files. `done` names the steps that are recorded, such as "record-0".
    """

    id: str
    number: int
    request: Request
    coverage: Coverage
    names: dict[str, str]
    started: float
    state: str = "planned"
    step: str = ""
    seals: dict[str, str] = field(default_factory=dict)
    done: list[str] = field(default_factory=list)
    attempts: int = 0
    calls: int = 0
    findings: list[str] = field(default_factory=list)
    proposals: list[str] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    dropped: list[dict[str, str]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @classmethod
    def start(
        cls,
        txn: Transaction,
        profile: Profile,
        request: Request,
        snapshot: Snapshot,
        coverage: Coverage,
        names: dict[str, str],
    ) -> "ImproveRun":
        # The clock, so that the order outlives the folders, unless it has been set back.
        number = max([time.time_ns(), *(each.number + 1 for each in everything(profile))])
        run = cls(ids.new_id(), number, request, coverage, names, time.time())
        frozen = {_SNAPSHOT: _SNAPSHOT_FILE.encode(snapshot), _PRIORITIES: snapshot.priorities.encode()}
        run.seals = {name: _seal(data) for name, data in frozen.items()}
        txn.commit(
            [*(transaction.put(run.path(profile, name), data) for name, data in frozen.items()), run.stored(profile)]
        )
        return run

    def path(self, profile: Profile, *parts: str) -> str:
        return os.path.join(_folder(profile), self.id, *parts)

    @property
    def is_over(self) -> bool:
        return self.state in _ENDED

    def stored(self, profile: Profile) -> transaction.Write:
        return transaction.put(self.path(profile, _STATE), _RUN_FILE.encode(self))

    def store(self, profile: Profile) -> None:
        with _saving:
            _RUN_FILE.write(self.path(profile, _STATE), self)

    def check(self, profile: Profile) -> None:
        for name, seal in self.seals.items():
            if _seal(files.read(self.path(profile, name)) or b"-") != seal:
                raise AlteredError(self.path(profile, name))

    def snapshot(self, profile: Profile) -> Snapshot:
        self.check(profile)
        snapshot = _SNAPSHOT_FILE.read(self.path(profile, _SNAPSHOT))
        if snapshot is None:
            raise AlteredError(self.path(profile, _SNAPSHOT))
        return snapshot

    def reply(self, profile: Profile, call: str) -> list[object] | None:
        path = self.path(profile, "replies", f"{call}.json")
        if not os.path.exists(path):
            return None
        reply = _REPLY_FILE.read(path)
        if reply is None or reply["seal"] != self._seal_of(call, reply["operations"]):
            raise AlteredError(path)
        return reply["operations"]

    def keep(self, profile: Profile, call: str, operations: list[object]) -> None:
        reply = _SealedReply(operations=operations, seal=self._seal_of(call, operations))
        files.make_folders(self.path(profile, "replies"))
        files.replace(self.path(profile, "replies", f"{call}.json"), _REPLY_FILE.encode(reply), durable=True)

    def _seal_of(self, call: str, operations: object) -> str:
        return _seal(json.dumps([self.seals, call, operations]).encode())

    def drop(self, op: str, reason: str) -> None:
        self.dropped = [*self.dropped, {"op": op, "reason": reason[:300]}][:100]

    def fail(self, message: str) -> None:
        self.errors += [message] * (message not in self.errors)

    def end(self, profile: Profile, state: str) -> None:
        """Of its files only the copy of the priorities stays."""
        self.state, self.step = state, ""
        self.store(profile)
        self.tidy(profile)

    def tidy(self, profile: Profile) -> None:
        files.remove(self.path(profile, _SNAPSHOT))
        shutil.rmtree(self.path(profile, "replies"), ignore_errors=True)


class _SealedReply(TypedDict):
    operations: list[Any]
    seal: str


_RUN_FILE = StateFile(ImproveRun, OnDamage.RESET, version=1)
_SNAPSHOT_FILE = StateFile(Snapshot, OnDamage.RESET)
_REPLY_FILE = StateFile(_SealedReply, OnDamage.RESET)


def _seal(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _folder(profile: Profile) -> str:
    return profile.path("improve", "runs")


def load(profile: Profile, id: str) -> ImproveRun | None:
    run = _RUN_FILE.read(os.path.join(_folder(profile), id, _STATE))
    if run is None or run.id != id:
        return None
    return run


def everything(profile: Profile) -> list[ImproveRun]:
    """Newest first."""
    return sorted(
        filter(None, (load(profile, each) for each in files.names(_folder(profile)))), key=lambda run: -run.number
    )


def sweep(profile: Profile) -> None:
    """Call this inside `run_lock`."""
    kept = everything(profile)[:KEEP_RUNS]
    for name in set(files.names(_folder(profile))) - {run.id for run in kept}:
        shutil.rmtree(os.path.join(_folder(profile), name), ignore_errors=True)
    for run in kept:
        if run.is_over:
            run.tidy(profile)
        elif time.time() - run.started > RESUME_DAYS * DAY:
            run.end(profile, "abandoned")


def unfinished(profile: Profile, request: Request) -> ImproveRun | None:
    return next((run for run in everything(profile) if run.request == request and not run.is_over), None)


def _lock(profile: Profile) -> str:
    return f"improve-{ids.digest(profile.name)}.lock"


@contextmanager
def run_lock(profile: Profile, patience: float = 1) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(lock.held(patience, _lock(profile)))
        except BusyError:
            raise BusyError("Another `sla improve` is running. `sla improve status --wait` follows it.") from None
        yield


def is_running(profile: Profile) -> bool:
    try:
        with run_lock(profile, 0) if os.path.exists(paths.home(_lock(profile))) else ExitStack():
            return False
    except SlaError as error:
        return isinstance(error, BusyError)


def latest(profile: Profile) -> tuple[ImproveRun, str] | None:
    """The run that was last worked on, and its state as a person would put it."""
    # Before the state is read, or a run that ends in between would pass for a killed one.
    is_held, found = is_running(profile), everything(profile)
    if not found:
        return None
    run = max(found, key=lambda each: (_changed(profile, each), each.number))
    if run.state not in ("planned", "running"):
        return run, run.state
    is_starting = run.state == "planned" and time.time() - _changed(profile, run) < STARTING_SECONDS
    return run, "running" if is_held or is_starting or is_running(profile) else "interrupted"


def _changed(profile: Profile, run: ImproveRun) -> float:
    try:
        return os.path.getmtime(run.path(profile, _STATE))
    except OSError:
        return 0
