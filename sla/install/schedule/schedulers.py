"""The interface that each scheduler's module implements, and the list of schedulers for this operating system."""

import platform
from typing import Protocol

from sla.install.schedule import cron, launchd, systemd, task_scheduler
from sla.install.schedule.when import When


class Scheduler(Protocol):
    """A method that fails raises SlaError, and leaves nothing half done."""

    TITLE: str

    def location(self) -> str:
        """Where the job is kept, for a person to read."""

    def own_files(self) -> list[str]:
        """The files that sla writes for this scheduler."""

    def is_available(self) -> bool: ...

    def has_job(self) -> bool: ...

    def is_current(self, when: When) -> bool:
        """Whether the job is installed exactly as `add` would install it."""

    def preview(self, when: When) -> str:
        """The text that `add` would install."""

    def add(self, when: When) -> None:
        """Replaces the job if there is one."""

    def remove(self) -> None: ...


def here() -> dict[str, Scheduler]:
    """The schedulers of this operating system by name, in order of preference."""
    if platform.system() == "Darwin":
        return {"launchd": launchd}
    if platform.system() == "Windows":
        return {"task-scheduler": task_scheduler}
    return {"cron": cron, "systemd": systemd}
