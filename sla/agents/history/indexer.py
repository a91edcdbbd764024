"""Brings the index up to date with one agent's transcripts."""

import json
import sqlite3
import time
from dataclasses import dataclass

from sla import agents
from sla.agents.history import consent, database
from sla.agents.history.consent import Enrolment
from sla.agents.history.truncation import trimmed
from sla.agents.transcripts import ODD_ROW, Message, Reading, Rewritten, Row, Source, Survey, Unreadable
from sla.runtime import ids, turns
from sla.runtime.screening import visible

# A search waits for the transaction that is open, and a kill loses it.
_COMMIT_SECONDS = 1


def sweep(db: sqlite3.Connection, enrolment: Enrolment) -> None:
    """Take out what may no longer be kept."""
    rows = db.execute("SELECT n, source, agent, id, project, folder, hidden FROM conversations").fetchall()
    is_changed = False
    for n, source, agent, id, project, folder, hidden in rows:
        # Under `--global` a project's id is provisional until it is stored.
        may_differ = not enrolment.is_stored(project) or enrolment.has_left(project, json.loads(folder))
        if may_differ and (now := enrolment.project_of(json.loads(folder))) != project:
            db.execute("UPDATE conversations SET project = ? WHERE n = ?", (project := now, n))
        if not enrolment.picks(agent, project):
            database.drop(db, source)
            is_changed = True
        elif not hidden and enrolment.hides(project, id):
            database.hide(db, n)
            is_changed = True
    if is_changed:
        database.scrub(db)
    db.commit()


@dataclass
class _Conversation:
    n: int
    project: str
    is_hidden: bool


class Update:
    """Messages are committed as they come, and a source's position after them. Their keys make a repeat harmless."""

    def __init__(self, db: sqlite3.Connection, enrolment: Enrolment, agent: str) -> None:
        self._db, self._enrolment, self._agent = db, enrolment, agent
        self._erased, self._committed = consent.erased(enrolment.profile), time.monotonic()
        self._conversations: dict[str, _Conversation] = {}
        self.sources: dict[str, Source] = {}

    def run(self) -> list[tuple[str, str]]:
        """Returns the path and the reason of each problem."""
        db, agent = self._db, self._agent
        (memo,) = db.execute("SELECT memo FROM memos WHERE agent = ?", (agent,)).fetchone() or ("{}",)
        survey, sources = Survey(json.loads(memo), registry=self._enrolment.registry), self.sources
        for source in agents.transcript_reader(agent).sources(survey):
            sources.setdefault(ids.digest(source.name, 16), source)
        if json.dumps(survey.memo) != memo:
            db.execute("REPLACE INTO memos VALUES (?, ?)", (agent, json.dumps(survey.memo)))
        for n, name in db.execute("SELECT n, name FROM sources WHERE agent = ?", (agent,)).fetchall():
            # What could not be listed is not gone.
            if name not in sources and not survey.problems:
                database.drop(db, n)
        if self._read_changed(survey, sources):
            self._read_changed(survey, sources)
        db.commit()
        return list(dict.fromkeys(survey.problems))

    def _wants(self, folder: str) -> bool:
        return self._enrolment.picks(self._agent, self._enrolment.project_of(folder))

    def _read_changed(self, survey: Survey, sources: dict[str, Source]) -> bool:
        """Returns whether one was rewritten, which makes its forks new again."""
        known = self._db.execute("SELECT name, stamp, unwanted FROM sources WHERE agent = ?", (self._agent,))
        stamps = {name: "" if any(map(self._wants, json.loads(unwanted))) else stamp for name, stamp, unwanted in known}
        changed = [name for name, source in sources.items() if stamps.get(name) != source.stamp]
        was_rewritten = False
        for name in sorted(changed, key=lambda name: 0 if name in stamps else _started(sources[name])):
            with survey.reporting(sources[name].path):
                try:
                    self._read(name, sources[name])
                except Rewritten:
                    was_rewritten = True
                    database.drop(self._db, self._record(name)[0])
                    self._read(name, sources[name])
        return was_rewritten

    def _record(self, name: str) -> tuple[int, Row]:
        db, key = self._db, (self._agent, name)
        db.execute("INSERT OR IGNORE INTO sources VALUES (NULL, ?, ?, '', '{}', '[]')", key)
        n, position = db.execute("SELECT n, position FROM sources WHERE agent = ? AND name = ?", key).fetchone()
        return n, json.loads(position)

    def _read(self, name: str, source: Source) -> None:
        (n, position), unwanted = self._record(name), set()

        def wants(folder: str) -> bool:
            if not (is_wanted := self._wants(folder)):
                unwanted.add(folder)
            return is_wanted

        self._conversations.clear()
        for message in source.read(Reading(position, wants)):
            if message.call or message.text.strip():
                self._take(n, message, position)
            self._commit_if_due()
        # A reader that was turned away stopped in mid-file, and starts again when the folder is enrolled.
        row = (source.stamp, json.dumps({} if unwanted else position), json.dumps(sorted(unwanted)), n)
        self._db.execute("UPDATE sources SET stamp = ?, position = ?, unwanted = ? WHERE n = ?", row)

    def _commit_if_due(self) -> None:
        if time.monotonic() - self._committed > _COMMIT_SECONDS:
            self._db.commit()
            self._committed = time.monotonic()

    def _take(self, source: int, message: Message, position: Row) -> None:
        db, key = self._db, consent.key_of(self._agent, message.key)
        conversation = self._conversation(source, message)
        if message.role == "user" and turns.is_own_prompt(message.text) and not conversation.is_hidden:
            database.hide(db, conversation.n)
            conversation.is_hidden = True
        is_paused = self._enrolment.was_paused(conversation.project, *(message.between or [message.time] * 2))
        # An answer repeats what it answers, even when it comes after the pause or the purge.
        if message.role == "user":
            position["unanswered"] = conversation.n if is_paused or key in self._erased else 0
        is_paused = is_paused or position.get("unanswered") == conversation.n
        query = "SELECT source FROM messages JOIN conversations c ON c.n = conversation WHERE key = ?"
        if owner := db.execute(query, (key,)).fetchone():
            if owner[0] != source:
                db.execute("INSERT OR IGNORE INTO copies VALUES (?, ?)", (owner[0], source))
        elif conversation.is_hidden or is_paused or key in self._erased:
            database.add_withheld(db, conversation.n, key)
        elif (kept := trimmed(message)).text or kept.call:
            database.add(db, conversation.n, key, kept)

    def _conversation(self, source: int, message: Message) -> _Conversation:
        if message.conversation not in self._conversations:
            id, project = visible(message.conversation), self._enrolment.project_of(message.folder)
            row = (source, self._agent, id, project, json.dumps(message.folder), self._enrolment.hides(project, id))
            insert = "INSERT OR IGNORE INTO conversations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
            self._db.execute(insert, (*row, visible(message.forked_from)))
            query = "SELECT n, project, hidden FROM conversations WHERE source = ? AND id = ?"
            self._conversations[message.conversation] = _Conversation(*self._db.execute(query, (source, id)).fetchone())
        return self._conversations[message.conversation]


def _started(source: Source) -> float:
    try:
        return source.started()
    except (OSError, Unreadable, *ODD_ROW):
        return 0  # Reading it will say why.
