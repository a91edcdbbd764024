"""Reads chats from the editor's database, where Cursor kept them before it wrote transcript files.

The layout changes often, so this assumes little about it.
"""

import os
import sqlite3
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sla.agents.log_reader import parsed
from sla.agents.transcripts import Message, Reading, Role, Row, Source, Survey, blocks, opened, seconds
from sla.runtime import files
from sla.runtime.agent_files import env_path
from sla.runtime.protocol import field

_ROLES: dict[str, Role] = {"1": "user", "2": "assistant"}


def _user_folder() -> str:
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support/Cursor/User")
    base = env_path("APPDATA", "AppData/Roaming") if os.name == "nt" else env_path("XDG_CONFIG_HOME", ".config")
    return os.path.join(base, "Cursor", "User")


def sources(survey: Survey) -> Iterator[Source]:
    """Yield each chat. All are in one database, and each workspace has another that lists its own chats."""
    for user in survey.with_earlier("editors", _user_folder()):
        database = os.path.join(user, "globalStorage", "state.vscdb")
        for workspace in survey.folders(os.path.join(user, "workspaceStorage")):
            chats = survey.rows_of(os.path.join(workspace, "state.vscdb"), partial(_chats, workspace))
            for id, folder, updated in chats:
                yield Source(id, database, str(updated), partial(_read, database, id, folder))


def _value(db: sqlite3.Connection, table: str, key: str) -> Row:
    """Return the JSON object under this key, or an empty one."""
    found = db.execute(f"SELECT value FROM {table} WHERE key = ?", (key,)).fetchone()
    if not found or not isinstance(found[0], str | bytes):
        return {}
    return parsed(found[0]) or {}


def _chats(workspace: str, db: sqlite3.Connection) -> list[Any]:
    """Return the id, folder and last change of each of the workspace's chats."""
    described = parsed(files.read_text(os.path.join(workspace, "workspace.json"))) or {}
    address = urlsplit(field(described, "folder"))
    if address.scheme != "file":  # The workspace is remote, or has several folders.
        return []
    chats = blocks(_value(db, "ItemTable", "composer.composerData").get("allComposers"))
    own = [chat for chat in chats if field(chat, "composerId") and not chat.get("subagentInfo")]
    return [(chat["composerId"], url2pathname(address.path), chat.get("lastUpdatedAt")) for chat in own]


def _read(database: str, id: str, folder: str, reading: Reading) -> Iterator[Message]:
    if not reading.wants(folder):
        return
    with opened(database) as db:
        chat = _value(db, "cursorDiskKV", f"composerData:{id}")
        created = seconds(chat.get("createdAt"))
        updated = seconds(chat.get("lastUpdatedAt"), os.path.getmtime(database))
        # The oldest chats contain their messages. Later ones list ids, and each message has a row of its own.
        for bubble in blocks(chat.get("conversation") or chat.get("fullConversationHeadersOnly")):
            key = field(bubble, "bubbleId")
            if "text" not in bubble:
                bubble = _value(db, "cursorDiskKV", f"bubbleId:{id}:{key}")
            role = _ROLES.get(str(bubble.get("type")))
            if role:
                time = seconds(bubble.get("createdAt"))
                between = None if time else (created, updated)
                yield Message(id, key, role, field(bubble, "text"), time or updated, folder, between=between)
