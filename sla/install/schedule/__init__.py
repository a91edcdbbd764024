"""The one job per user that starts the clean-up."""

from sla.install.schedule import timing
from sla.install.schedule.status import findings, report

__all__ = ["findings", "report", "timing"]
