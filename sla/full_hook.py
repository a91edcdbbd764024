"""What the hook does first at each event: decide whether it has a say, and store what no later hook could."""

from __future__ import annotations

import os

from sla import agents
from sla.agents import replies
from sla.core import feeds, off, outage, profiles, spool, turns, version
from sla.core.workspace import Workspace
from sla.learn import capture
from sla.runtime import background, files, paths, payload, stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sla.core.projects import Location
    from sla.runtime.paths import Profile
    from sla.runtime.protocol import Event
    from sla.runtime.watchdog import Watchdog


def handle(agent: str, name: str, watchdog: Watchdog) -> None:
    hooks = agents.hooks(agent)
    event = hooks.parse(name, payload.read(getattr(hooks, "GUEST", None)) if hooks.READS_STDIN else {})
    if not (event and event.folders):
        return
    try:
        _handle(agent, name, event, watchdog)
    except BrokenPipeError:
        raise  # The agent has stopped listening, which is no failure of sla's.
    except Exception as error:
        watchdog.hold()
        watchdog.log(error)
        _tell_of_failure(agent, name, event, watchdog)


def _handle(agent: str, name: str, event: Event, watchdog: Watchdog) -> None:
    workspace = Workspace.of_agent(agent, event.folders, or_leaving=True)
    if not workspace:
        return
    watchdog.profile = workspace.profile
    location = workspace.location
    version.check()
    if agent not in location.picked:
        background.drain(
            location.profile, agent, location.root, wait=True
        )  # It takes out the files of the project that this one has left.
        return
    if off.is_own_call() or off.is_own_prompt(event.prompt):
        off.silence(location.profile, event.conversation)
        return
    if off.is_off():
        _stand_aside(location, agent, event)
        return
    # A compaction is a start too, but its summary holds what the other profile said.
    if other := profiles.begun_elsewhere(location.profile, agent, event.conversation):
        _keep_out(location.profile, other, agents.hooks(agent).NOTICE_KEY, event, watchdog)
        return
    if not location.can_be_project:
        profiles.note_homeless(location.profile, event.conversation)
    is_new_here = not location.is_registered() or location.wiring(agent) is None
    location.register()

    typed, captured = turns.typed_part(event.prompt), capture.Captured()
    if probe := os.environ.get(background.PROBE_VARIABLE):
        files.append(probe, f"{name}\n".encode())
    elif location.is_paused:
        _note_time_in_pause(location, watchdog)
    elif typed:
        captured = capture.take(location, agent, event, typed)
    if captured.save:
        background.drain_saves(location.profile, agent, location.root)
    if event.kind == "start" and event.standing != "later":
        _forget_what_was_told(location.profile, agent, event)

    # Imported only now, so that nothing which is slow or broken in there can cost the turn.
    from sla.hook_answer import Answer

    Answer(agent, name, event, location, watchdog).give(typed, captured, has_chores=is_new_here)


def _note_time_in_pause(location: Location, watchdog: Watchdog) -> None:
    from sla.core import pauses

    try:
        pauses.note_time(location.register().pauses[-1][0])
    except OSError as error:  # A full disk must not cost the model its context.
        watchdog.log(error)


def _forget_what_was_told(profile: Profile, agent: str, event: Event) -> None:
    """A compaction has taken it all. If this hook gets no further, the next prompt then knows to make up for it."""
    try:
        # The file stays, since it also tells which profile the conversation belongs to.
        os.truncate(profile.path(profiles.conversation_file(agent, event.conversation)), 0)
    except OSError:
        pass  # Most conversations are new, and have no such file.


def _tell_of_failure(agent: str, name: str, event: Event, watchdog: Watchdog) -> None:
    if off.is_off() or off.is_own_call() or os.environ.get(background.PROBE_VARIABLE) or version.is_newer():
        return
    marks = outage.Outage(event.folders[0], spool.private_folders())
    if not os.path.isdir(paths.home()) or marks.was_told():
        return
    if replies.reaches_user(agent, event):
        if watchdog.print(replies.encode(agent, name, notice=outage.NOTICE)):
            marks.note_told()
    elif event.kind == "start" and agents.hooks(agent).CHANNEL == "named-file":
        watchdog.print(replies.encode(agent, name, file=replies.stand_in_file()))
    elif replies.is_at_terminal(agent) and replies.write_to_terminal(outage.NOTICE):
        marks.note_told()


def _keep_out(profile: Profile, other: str, notice_key: str | None, event: Event, watchdog: Watchdog) -> None:
    """Its model holds another profile's memory, so it is told nothing and nothing is learned from it."""
    if event.kind == "prompt" and profiles.note_stray(profile, event.conversation) and notice_key:
        notice = f"sla: this conversation began in the profile {other}. Start a new one to use {profile.name}."
        watchdog.print(stdlib.json_dumps({notice_key: notice}).encode() + b"\n")


def _stand_aside(location: Location, agent: str, event: Event) -> None:
    from sla.store import views
    from sla.store.store import Store

    off.silence(location.profile, event.conversation)
    for feed in (feed for _, owner, feed in feeds.of(location) if owner == agent):
        if feed["kind"] == "history":
            off.silence(location.profile, agents.transcript_reader(agent).latest_conversation(feed))
        elif event.kind == "prompt":
            off.silence(location.profile, feed["path"])
        elif event.ends_turn and feed in [grown for _, _, grown in feeds.grown(location)]:
            off.silence(location.profile, feed["path"])
            background.drain(
                location.profile, agent, location.root, wait=True
            )  # It passes over this turn's notes, and lifts the mark.
        elif event.ends_turn:
            files.remove(off.mark(location.profile, feed["path"]))
    # Other windows of the agent read the same file, so it is empty for no longer than this run may read it.
    if event.kind != "end":
        views.empty(location, agent)
    elif wired := views.wired(location, agent):
        views.write(Store(location, thorough=False), agent, wired)
