"""For each agent, a short conversation: the given words, a tool call, a reply and one more turn."""

from tests.history.transcripts import Aider, Claude, Codex, Cursor, OpenCode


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


SAMPLES = {write.__name__.replace("_", "-"): write for write in (claude_code, codex, opencode, aider, cursor)}
