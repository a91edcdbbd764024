"""Schedules the weekly clean-up (`sla keeper`) with the system's scheduler. There is one job for each sla home.

If the scheduler misses a run, or there is no scheduler, the next agent that starts makes up for it.
"""

from sla.install.schedule import timing
from sla.install.schedule.status import findings, report

__all__ = ["findings", "report", "timing"]
