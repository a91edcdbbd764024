"""For each agent, a short conversation: the given words, a tool call, a reply and one more turn."""

import json

from tests.history.transcripts import Aider, Claude, Codex, Cursor, OpenCode, append, iso
from tests.support.product import write


def claude_code(box, words):
    talk = Claude(box).user(words).call("npm i").result("no lockfile", failed=True).reply(f"So: {words}")
    talk.add("attachment", None, attachment={"type": "queued_command", "prompt": "and test"}).user("thanks")


def codex(box, words):
    talk = Codex(box).user(words).add("turn_context", cwd=str(box.project))
    talk.tool("a", "shell", {"command": ["bash", "-lc", "npm i"]}, '{"output":"no","metadata":{"exit_code":2}}')
    talk.tool("b", "exec_command", {"cmd": "make"}, "Process running with session ID 7\nOutput:\n")
    talk.tool("c", "write_stdin", {"session_id": 7}, "Process exited with code 1\nOutput:\nbroken")
    talk.add("event_msg", type="agent_message", message=f"So: {words}").user("thanks")


def opencode(box, words):
    state = {"status": "completed", "input": {"command": "npm i"}, "output": "no", "metadata": {"exit": 2}}
    talk = OpenCode(box).session().message("m1", "user", words)
    talk.message(
        "m2", "assistant", f"So: {words}", {"type": "tool", "tool": "bash", "state": state}, time={"completed": 2}
    )
    talk.message("m3", "user", "thanks").db.close()


def aider(box, words):
    Aider(box.project).start().user(words).reply(f"So: {words}").enter("y").user("thanks")


def cursor(box, words):
    call = {"type": "tool_use", "name": "Shell", "input": {"command": "npm i"}}
    talk = Cursor(box).user(words, "Monday, Sep 7, 2026, 12:05 AM (UTC+2)")
    talk.add("assistant", [{"type": "text", "text": f"So: {words}"}, call]).user("thanks")


def gemini_cli(box, words):
    folder, result = box.home / ".gemini/tmp/project", [{"functionResponse": {"response": {"output": "Exit Code: 2"}}}]
    call = {"id": "a", "name": "run_shell_command", "args": {"command": "npm i"}, "status": "success", "result": result}
    rows = [
        {"id": "m1", "type": "user", "content": [{"text": words}], "displayContent": [{"text": words}]},
        {"id": "m2", "type": "gemini", "content": f"So: {words}"},
        {"id": "m2", "type": "gemini", "content": f"So: {words}", "toolCalls": [call]},
        {"id": "m3", "type": "user", "content": [{"text": "thanks"}]},
    ]
    write(folder / ".project_root", str(box.project))
    write(folder / "logs.json", json.dumps([{"message": words}]))
    append(folder / "chats/session-1.jsonl", {"sessionId": "talk"}, *({**row, "timestamp": iso()} for row in rows))


def copilot_cli(box, words):
    failure = {"success": True, "result": {"content": "no"}, "shellExecution": {"exitCode": 2}}
    events = [
        ("session.start", {"startTime": iso(), "context": {"cwd": str(box.project)}}),
        ("user.message", {"content": words}),
        ("system.message", {"content": "You are an agent."}),
        ("tool.execution_start", {"toolCallId": "a", "toolName": "bash", "arguments": {"command": "npm i"}}),
        ("tool.execution_complete", {"toolCallId": "a", **failure}),
        ("permission.completed", {"result": {"feedback": "and test"}}),
        ("assistant.message", {"content": f"So: {words}"}),
        ("user.message", {"content": "thanks"}),
    ]
    rows = ({"id": f"e{n}", "type": kind, "data": data, "timestamp": iso()} for n, (kind, data) in enumerate(events))
    append(box.home / ".copilot/session-state/talk/events.jsonl", *rows)


SAMPLES = {
    each.__name__.replace("_", "-"): each
    for each in (aider, claude_code, codex, copilot_cli, cursor, gemini_cli, opencode)
}
