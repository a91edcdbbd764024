"""Puts a reply into an agent's dialect, with a notice for the user where there is one."""

import os

from sla import ASSETS, agents
from sla.runtime import paths, protocol
from sla.runtime.protocol import Event


def encode(agent: str, name: str, text: str = "", file: str = "", notice: str = "") -> bytes:
    hooks = agents.hooks(agent)
    if notice and is_at_terminal(agent):
        return notice.encode() + b"\n"
    if notice and not hooks.NOTICE_KEY:
        text += "\n" + paths.template("pass-on.md", notice=notice)
    reply = hooks.reply(name, text, file)
    if notice and hooks.NOTICE_KEY:
        reply = {**(reply or {}), hooks.NOTICE_KEY: notice}
    return protocol.encode(reply)


def is_at_terminal(agent: str) -> bool:
    """Such an agent has no hooks. It runs sla as a plain command, and shows the user what that prints at its start."""
    return not agents.hooks(agent).READS_STDIN


def reaches_user(agent: str, event: Event) -> bool:
    """Whether a person would see a notice in the reply to this event."""
    if is_at_terminal(agent):
        return event.kind == "start"
    return bool(event.prompt) and not event.scripted


def write_to_terminal(notice: str) -> bool:
    """For the other events of an agent at a terminal, whose output it hides. False if there is no terminal."""
    try:
        with open("/dev/tty", "w", encoding="utf-8") as terminal:
            terminal.write(notice + "\n")
    except OSError:
        return False
    return True


def stand_in_file() -> str:
    """An agent that is named no context file at its start calls no other hook, and could then be told nothing."""
    return os.path.join(ASSETS, "templates", "no-such-file.md")
