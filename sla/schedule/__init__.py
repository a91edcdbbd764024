"""The one job per user that starts the clean-up."""

from sla.schedule import timing
from sla.schedule.standing import findings, report

__all__ = ["findings", "report", "timing"]
