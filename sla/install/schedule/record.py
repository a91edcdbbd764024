"""What sla set up when the schedule was last turned on."""

import os
from dataclasses import asdict, dataclass, field

from sla.core import files, paths, shapes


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
            files.write_json(path("job.json"), asdict(self))


def load() -> JobRecord | None:
    stored = files.read_json(path("job.json"))
    if not shapes.fits(stored, {"when": str, "scheduler": str, "variables": {str: str}, "folders": [str]}):
        return None
    try:
        return JobRecord(**stored)
    except TypeError:
        return None


def exists() -> bool:
    return os.path.exists(path("job.json"))
