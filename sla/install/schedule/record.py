"""What sla set up when the schedule was last turned on."""

import os
from dataclasses import dataclass, field

from sla.core.state_file import OnDamage, StateFile
from sla.runtime import paths


def path(*names: str) -> str:
    return paths.home("schedule", *names)


@dataclass(frozen=True)
class JobRecord:
    """`scheduler` is empty where none took the job, and `refusal` says why one would not.

    `folders` were made to hold the job's files.
    """

    when: str
    scheduler: str = ""
    refusal: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)

    def store(self) -> None:
        if self != load():
            _FILE.write(path("job.json"), self)


_FILE = StateFile(JobRecord, OnDamage.RESET)


def load() -> JobRecord | None:
    return _FILE.read(path("job.json"))


def exists() -> bool:
    return os.path.exists(path("job.json"))
