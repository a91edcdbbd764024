"""What the hook does for each event."""

from __future__ import annotations

import os
import time

from sla import agents
from sla.core import fastjson, feeds, files, notices, off, paths, profiles, projects, spool, turns, version
from sla.core.projects import Registry
from sla.hook import background, capture, payload, schedule, syncing
from sla.memory import guarding, offers, search, views
from sla.memory.conversation import Conversation
from sla.memory.store import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.agents.event import Event
    from sla.core.projects import Place

# Reading fact files stops this long after the hook began. A detached process reads the rest.
SCAN_SECONDS = 1.1


def handle(agent: str, name: str) -> bytes:
    began, dialect = time.monotonic(), agents.dialect(agent)
    event = dialect.parse(name, payload.read(getattr(dialect, "GUEST", None)) if dialect.READS_STDIN else {})
    place = projects.enter_first(agent, event.folders, or_leaving=True) if event else None
    if not (event and place):
        return b""
    version.check()
    if agent not in place.picked:
        background.drain(agent, place.root, wait=True)  # It takes out the files of the project that this one has left.
        return b""
    if off.is_own_call() or off.is_own_prompt(event.prompt):
        off.silence(event.conversation)
        return b""
    if off.is_off():
        _stand_aside(place, agent, event)
        return b""
    # A compaction is a start too, but its summary holds what the other profile said.
    if other := profiles.begun_elsewhere(agent, event.conversation):
        return _keep_out(other, dialect.NOTICE_KEY, event)
    if not place.can_be_project:
        profiles.note_homeless(event.conversation)
    has_chores = not place.is_registered() or place.wiring(agent) is None
    place.register()
    # The model must not miss a save that is one step from landing, nor an agent the file that it is about to read.
    is_urgent = bool(spool.waiting()) or os.path.exists(paths.pending())
    # An agent lists its skills as it starts. A prompt trusts what the last start or turn's end found.
    skills_are_due = event.is_boundary and not offers.is_delivered(place, offers.stamp_of(place))
    has_chores |= skills_are_due
    if event.kind in ("start", "resume", "prompt"):
        is_urgent |= skills_are_due
        is_urgent |= event.rewire or (has_chores and dialect.CHANNEL == "view") or _has_news(place, event)

    typed, is_spooled = turns.typed_part(event.prompt), False
    if probe := os.environ.get(background.PROBE_VARIABLE):
        files.append(probe, f"{name}\n".encode())
    review_is_due = event.kind == "prompt" and _advance(place, agent, event)
    if typed and not (probe or place.is_paused):
        is_spooled = capture.take(place, agent, event, typed)
    if is_urgent:
        background.drain(agent, place.root, wait=True)
        place = Registry().locate(place.root)
        place.register()
        if skills_are_due:
            offers.refresh(place)  # In case the drain is late.
    review_is_due |= event.is_boundary and _advance(place, agent, event)

    memory = Memory(place, thorough=event.is_boundary, deadline=began + SCAN_SECONDS)
    text, file = _deliver(memory, agent, dialect.CHANNEL, event, typed)
    _mark_guards(memory)
    if event.is_boundary and not is_urgent:
        # A start has looked at the feeds already.
        has_chores |= event.ends_turn and _has_news(place, event)
        has_chores |= bool(views.stale_indexes(memory)) or schedule.sweep_is_due()
    if not memory.complete or ((has_chores or is_spooled) and not is_urgent):
        background.drain(agent, place.root, wait=False)
    if review_is_due:
        background.review(agent, place.root)
    if event.kind in ("start", "resume") and not probe:
        syncing.start_if_due()
    reply = dialect.reply(name, text, file)
    is_watched = typed and dialect.NOTICE_KEY and not (event.scripted or probe)
    if reply and is_watched and (notice := notices.take(place.register().id)):
        reply[dialect.NOTICE_KEY] = notice
    return b"" if reply is None else fastjson.dumps(reply).encode() + b"\n"


def _keep_out(other: str, notice_key: str | None, event: Event) -> bytes:
    """Its model holds another profile's memory, so it is told nothing and nothing is learned from it."""
    if not (event.kind == "prompt" and profiles.note_stray(event.conversation) and notice_key):
        return b""
    notice = f"sla: this conversation began in the profile {other}. Start a new one to use {paths.profile_name()}."
    return fastjson.dumps({notice_key: notice}).encode() + b"\n"


def _advance(place: Place, agent: str, event: Event) -> bool:
    return schedule.advance(event.kind, place.register().id, agent, event.conversation)


def _mark_guards(memory: Memory) -> None:
    """An edit by hand or a pull may have brought the first guard, or taken the last."""
    try:
        guarding.mark(memory)
    except OSError:
        pass  # A home that cannot be written must not cost the model its context.


def _has_news(place: Place, event: Event) -> bool:
    return bool(feeds.grown(place, folders_too=event.is_boundary))


def _stand_aside(place: Place, agent: str, event: Event) -> None:
    off.silence(event.conversation)
    for feed in (feed for _, owner, feed in feeds.of(place) if owner == agent):
        if feed["kind"] == "history":
            off.silence(agents.history(agent).latest_conversation(feed))
        elif event.kind == "prompt":
            off.silence(feed["path"])
        elif event.ends_turn and feed in [grown for _, _, grown in feeds.grown(place)]:
            off.silence(feed["path"])
            background.drain(agent, place.root, wait=True)  # It passes over this turn's notes, and lifts the mark.
        elif event.ends_turn:
            files.remove(off.mark(feed["path"]))
    views.empty(place, agent)


def _deliver(memory: Memory, agent: str, channel: str, event: Event, typed: str) -> tuple[str, str]:
    """The text for the reply, and the file for it to name."""
    wanted = [views.named_view(memory.place, agent)] if channel == "named-file" else views.wired(memory.place, agent)
    in_file, file = views.write(memory, agent, wanted), wanted[0]["path"] if wanted else ""
    if event.ends_turn:
        memory.revision()  # Rescans the files now, which spares the next prompt.
        return "", file
    conversation = Conversation(memory, agent, event, in_file)
    if event.kind == "prompt":
        is_due = event.standing == "now" or (event.standing == "once" and not conversation.has_context)
        text = conversation.begin().text if is_due else ""
        # Recall goes first, so that a new fact which bears on this prompt comes with its Why.
        recalled = conversation.recall(typed)
        text += conversation.news() + recalled + ("" if memory.place.is_paused else capture.reminder(typed))
    elif event.kind == "failure":
        text = conversation.recall(search.gist_of_error(event.error))
    elif event.standing == "later":
        text = ""
    elif event.kind == "resume" and conversation.has_context:
        text = conversation.news()
    else:
        standing = conversation.begin()
        text = standing.text if channel == "reply" else ""
    conversation.save()
    if not os.environ.get(background.PROBE_VARIABLE):
        conversation.note_given(text, file)
    return text, file
