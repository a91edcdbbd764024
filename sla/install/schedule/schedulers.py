"""The schedulers of this system, in order of preference. Each is a module."""

import platform
from typing import Protocol

from sla.install.schedule import cron, launchd, systemd, task_scheduler
from sla.install.schedule.when import When


class Scheduler(Protocol):
    """One that refuses raises SlaError, and leaves nothing half done."""

    TITLE: str

    def location(self) -> str:
        """Where the job is kept, for a person to read."""

    def own_files(self) -> list[str]: ...

    def is_available(self) -> bool: ...

    def has_job(self) -> bool: ...

    def is_current(self, when: When) -> bool: ...

    def preview(self, when: When) -> str: ...

    def add(self, when: When) -> None:
        """Replaces the job if there is one."""

    def remove(self) -> None: ...


def here() -> dict[str, Scheduler]:
    if platform.system() == "Darwin":
        return {"launchd": launchd}
    if platform.system() == "Windows":
        return {"task-scheduler": task_scheduler}
    return {"cron": cron, "systemd": systemd}
