"""Writes transcripts in the shapes that the agents use."""

import json
import re
import sqlite3
import time
import uuid
from datetime import UTC, datetime

from sla.core.workspace import Workspace

KEY = "ghp_" + "a1B2c3D4e5" * 4


def iso(seconds=None):
    return datetime.fromtimestamp(seconds or time.time(), UTC).isoformat().replace("+00:00", "Z")


def append(path, *rows):
    """A row is an object, or bytes to write as they are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.writelines(row if isinstance(row, bytes) else json.dumps(row).encode() + b"\n" for row in rows)
    return path


def said(history, agent="claude-code", conversation="talk"):
    """After an update: the words of each message, and for a tool its call and how that ended."""
    assert history.update() == []
    return [
        (m.call, "inconclusive" if m.inconclusive else "failed" if m.failed else "ok") if m.role == "tool" else m.text
        for m in history.messages(agent, conversation)
    ]


def project_id():
    return Workspace().locate().project.id


class Claude:
    def __init__(self, box, id="talk", folder=None):
        self.id, self.folder = id, str(folder or box.project)
        self.path = box.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", self.folder) / f"{id}.jsonl"

    def row(self, kind, content, at=None, **more):
        common = {"uuid": str(uuid.uuid4()), "timestamp": iso(at), "cwd": self.folder, "sessionId": self.id}
        return {"type": kind, "message": {"role": kind, "content": content}, **common, **more}

    def add(self, kind, content, **more):
        append(self.path, self.row(kind, content, **more))
        return self

    def user(self, content, **more):
        return self.add("user", content, **more)

    def reply(self, text, **more):
        return self.add("assistant", [{"type": "text", "text": text}], **more)

    def call(self, command, id="call", name="Bash"):
        return self.add("assistant", [{"type": "tool_use", "id": id, "name": name, "input": {"command": command}}])

    def result(self, output, id="call", failed=False, **more):
        return self.user([{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}], **more)


class Codex:
    def __init__(self, box, id="talk", hour=10, **meta):
        self.path = box.home / f".codex/sessions/2026/01/05/rollout-2026-01-05T{hour}-00-00-{id}.jsonl"
        self.add("session_meta", **{"id": id, "cwd": str(box.project), "source": "cli", **meta})

    def add(self, kind, **payload):
        append(self.path, {"timestamp": iso(), "type": kind, "payload": payload})
        return self

    def user(self, text):
        return self.add("event_msg", type="user_message", message=text)

    def tool(self, id, name, arguments, output):
        self.add("response_item", type="function_call", call_id=id, name=name, arguments=json.dumps(arguments))
        return self.add("response_item", type="function_call_output", call_id=id, output=output)


class OpenCode:
    """Stays connected, so that what it writes is only in the write-ahead log."""

    def __init__(self, box):
        self.folder, self.path = str(box.project), box.home / ".local/share/opencode/opencode.db"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.db, self.now = sqlite3.connect(self.path, isolation_level=None), int(time.time() * 1000) - 10_000
        self.db.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE session (id PRIMARY KEY, parent_id, directory, permission, time_created, time_updated);
            CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
            CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
        """)

    def session(self, id="talk", parent=None, folder=None):
        self.id = id
        self.db.execute("INSERT INTO session VALUES (?, ?, ?, NULL, 1, 1)", (id, parent, str(folder or self.folder)))
        return self

    def _put(self, table, id, *owners, data):
        self.now += 1
        marks = "?, " * len(owners)
        self.db.execute(
            f"INSERT INTO {table} VALUES (?, {marks}?, ?, ?) "
            "ON CONFLICT DO UPDATE SET time_updated = excluded.time_updated, data = excluded.data",
            (id, *owners, self.now, self.now, json.dumps(data)),
        )

    def message(self, id, role, *parts, **data):
        """Adds the message, or changes it."""
        self._put("message", id, self.id, data={"role": role, **data})
        for number, part in enumerate(parts):
            part = {"type": "text", "text": part} if isinstance(part, str) else part
            self._put("part", f"{id}.{number}", id, self.id, data=part)
        return self


class Aider:
    def __init__(self, folder):
        self.chat, self.typed = folder / ".aider.chat.history.md", folder / ".aider.input.history"
        self.now = time.time() - 5_000

    def start(self, command="aider"):
        self.now += 2
        started = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(self.now))
        return self.reply(f"# aider chat started at {started}\n\n> {command}  \n> Aider v0.86.2  ")

    def enter(self, text):
        self.now += 2
        lines = "".join(f"+{line}\n" for line in text.split("\n"))
        append(self.typed, f"\n# {datetime.fromtimestamp(self.now)}\n{lines}".encode())
        return self

    def log(self, text):
        append(self.chat, ("\n" + "".join(f"#### {line}  \n" for line in text.split("\n"))).encode())
        return self

    def user(self, text):
        return self.enter(text).log(text)

    def reply(self, text):
        append(self.chat, f"\n{text}\n\n".encode())
        return self


class Cursor:
    def __init__(self, box, id="talk", folder=None):
        slug = re.sub(r"[^A-Za-z0-9]+", "-", str(folder or box.project)).strip("-")
        self.path = box.home / ".cursor/projects" / slug / "agent-transcripts" / id / f"{id}.jsonl"

    def add(self, role, content):
        append(self.path, {"role": role, "message": {"content": content}})
        return self

    def user(self, text, at=""):
        time = f"<timestamp>{at}</timestamp>\n" if at else ""
        return self.add("user", [{"type": "text", "text": f"{time}<user_query>\n{text}\n</user_query>"}])
