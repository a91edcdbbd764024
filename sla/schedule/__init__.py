"""The one job per user that starts the clean-up."""

from sla.schedule import timing
from sla.schedule.choice import agent_for, runner_for
from sla.schedule.standing import findings, report

__all__ = ["agent_for", "findings", "report", "runner_for", "timing"]
