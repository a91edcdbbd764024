"""What works in an agent. It is worked out from the adapter's parts, so an adapter can qualify it but not claim it."""

from sla import agents
from sla.agents.declarations import Capability


def of(name: str) -> dict[Capability, bool]:
    hooks = agents.hooks(name)
    return {
        "context": True,
        "recall": "prompt" in hooks.EVENTS.values(),
        # By command, or else by a marker in the model's reply.
        "saving": agents.adapter(name).runs_commands or hasattr(agents.transcript_reader(name), "read_feed"),
        "review": agents.has(name, "headless"),
        "history": agents.has(name, "history"),
        # The standing context names them, and holds their steps for a model that runs no commands.
        "skills": True,
        "guards": bool(hooks.TOOL_EVENT),
    }


def qualifiers(name: str) -> dict[Capability, str]:
    """A few words on each capability that is partial, or works in an unusual way."""
    adapter = agents.adapter(name)
    derived: dict[Capability, str] = {}
    if not adapter.runs_commands and of(name)["saving"]:
        derived["saving"] = "by a marker line"
    if not adapter.skills:
        derived["skills"] = "in the context"
    if of(name)["recall"] and "failure" not in agents.hooks(name).EVENTS.values():
        derived["recall"] = "not on errors"
    return derived | adapter.limits
