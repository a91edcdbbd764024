"""How review stands, for `sla status` and `sla doctor`."""

from collections.abc import Iterator
from typing import Any

from sla.agents.declarations import Finding
from sla.core import config, error_log, ids, turns
from sla.core.errors import SlaError
from sla.core.projects import Place
from sla.llm import client
from sla.llm.runner import choose
from sla.llm.usage import Books


def reviewers(place: Place, picked: list[str], books: Books | None = None) -> list[dict[str, Any]]:
    """Who reviews these agents' conversations, with which model, and who pays."""
    found: dict[str, dict[str, Any]] = {}
    for agent in picked:
        try:
            runner = choose(agent)
        except SlaError as error:
            return [{"name": "", "error": str(error)}]
        until = books.paused_until(runner) if books else 0
        found[runner.name] = {
            "name": runner.name,
            "title": runner.title,
            "model": (books or Books.load()).model_of(runner),
            "login": runner.login(place.root),
            "backing_off_until": ids.timestamp(until) if until else None,
        }
    return list(found.values())


def findings(place: Place) -> Iterator[Finding]:
    review = report(place)
    error, success = review["last_error"] or {}, review["last_success"] or {}
    if wrong := next((each["error"] for each in review["reviewers"] if "error" in each), None):
        yield Finding("fail", wrong)
    elif error.get("time", "") > success.get("time", ""):
        yield Finding("warn", f"The last review failed. {error['message']}", "Then run `sla review`.")
    if review["set_aside"]:
        yield Finding("warn", "Some turns were set aside, because their review kept failing.", "Run `sla review`.")


def report(place: Place) -> dict[str, Any]:
    """One review serves all projects, so the figures are for all."""
    books, is_running = Books.load(), client.is_running()
    return {
        "enabled": config.get("review.enabled"),
        "running": is_running,
        # A call that is under way counts as failed until it has succeeded.
        "reviewers": reviewers(place, place.agents, None if is_running else books),
        "last_success": books.last_success or None,
        "last_error": books.last_error or None,
        "waiting": len(turns.turn_files(states=[turns.OPEN, turns.DUE])),
        "set_aside": len(turns.turn_files(states=[turns.ASIDE])),
        "dropped": books.dropped_turns,
        "today": books.spent(today=True),
        "last_30_days": books.spent(today=False),
        "cap": {key: config.number(f"review.daily_{key}") for key in ("calls", "characters")},
        "cap_reached": not books.allows(),
        "log": error_log.path("review"),
    }
