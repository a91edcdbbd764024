"""What the hook does for each event."""

from __future__ import annotations

import os
import time

from sla import agents
from sla.core import fastjson, faults, feeds, files, paths, spool, turns, version
from sla.core.projects import Registry
from sla.hook import background, payload
from sla.memory import views
from sla.memory.context import Standing
from sla.memory.conversation import Conversation
from sla.memory.store import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.agents.event import Event
    from sla.core.projects import Place

# Reading fact files stops this long after the hook began. A detached process reads the rest.
SCAN_SECONDS = 1.2
# `sla doctor` names a file here. The hook notes in it that it ran, and queues nothing.
PROBE_VARIABLE = "SLA_PROBE"


def handle(agent: str, name: str) -> bytes:
    began, dialect = time.monotonic(), agents.dialect(agent)
    event = dialect.parse(name, payload.read() if dialect.READS_STDIN else {})
    place = _enrolled_place(agent, event) if event else None
    if not (event and place):
        return b""
    version.check()
    is_new = not place.is_registered() or (dialect.CHANNEL == "view" and place.wiring(agent) is None)
    project = place.register()
    if probe := os.environ.get(PROBE_VARIABLE):
        files.append(probe, f"{name}\n".encode())
    elif event.prompt.strip():
        _queue(project.id, agent, event)

    # The model must not miss a save that is one step from landing, nor an agent the file that it is about to read.
    is_needed_now = bool(spool.waiting()) or os.path.exists(paths.home("pending.json"))
    if event.kind != "turn-end":
        is_needed_now |= event.rewire or (is_new and dialect.CHANNEL == "view") or bool(feeds.grown(place))
    if is_needed_now:
        background.drain(agent, place.root, wait=True)
        place = Registry().locate(place.root)
        place.register()

    thorough = event.kind in ("start", "resume", "turn-end")
    memory = Memory(place, thorough=thorough, deadline=began + SCAN_SECONDS)
    text, file = _deliver(memory, agent, dialect.CHANNEL, event)
    has_chores = is_new or feeds.grown(place) or (thorough and views.stale_indexes(memory)) or background.sweep_is_due()
    if not memory.complete or (has_chores and not is_needed_now):
        background.drain(agent, place.root, wait=False)
    reply = dialect.reply(name, text, file)
    return b"" if reply is None else fastjson.dumps(reply).encode() + b"\n"


def _enrolled_place(agent: str, event: Event) -> Place | None:
    registry = Registry()
    return next((place for place in map(registry.locate, event.folders) if agent in place.agents), None)


def _queue(project: str, agent: str, event: Event) -> None:
    details = {"folder": event.folders[-1], "transcript": event.transcript, "scripted": event.scripted}
    try:
        turns.add(project, agent, event.conversation, event.prompt, event.turn, **details)
    except OSError as error:  # A full disk must not cost the model its context too.
        faults.record("queueing a turn", error)


def _deliver(memory: Memory, agent: str, channel: str, event: Event) -> tuple[str, str]:
    """The text for the reply, and the file for it to name."""
    if event.kind == "subagent":
        return Standing(memory).text, ""
    wanted = [views.named_view(memory.place, agent)] if channel == "named-file" else views.wired(memory.place, agent)
    in_file, file = views.write(memory, wanted), wanted[0]["path"] if wanted else ""
    if event.kind == "turn-end":
        memory.revision()  # Rescans the files now, which spares the next prompt.
        return "", file
    conversation = Conversation(memory, agent, event.conversation, in_file)
    if event.kind == "prompt":
        text = conversation.news() + paths.template("reminder.md").strip()
    elif event.kind == "resume" and conversation.is_known:
        text = conversation.news()
    else:
        standing = conversation.begin()
        text = standing.text if channel == "reply" else ""
    conversation.save()
    return text, file
