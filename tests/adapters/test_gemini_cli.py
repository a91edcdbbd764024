"""Gemini CLI's adapter, in the cases that are too many or too rare for the real agent."""

import json

import pytest

from sla import agents
from tests.history.conftest import history, inside  # noqa: F401
from tests.history.transcripts import append, said
from tests.support.product import hook, init, read, write


def row(value):
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def user(id, text, added="A reminder."):
    content = [{"text": text}, {"text": f"<hook_context>{added}</hook_context>"}]
    return row({"id": id, "type": "user", "content": content, "displayContent": [{"text": text}]})


EARLIER, CARRIER, LATER = user("early", "Hi"), user("carrier", "Hi", "[sla-context]"), user("late", "Hi")


@pytest.mark.parametrize(
    ("rows", "standing"),
    [
        ([], "once"),
        ([EARLIER], "now"),
        ([user("pasted", "[sla-context]")], "now"),
        ([EARLIER, CARRIER, LATER], ""),
        ([CARRIER, row({"$patch": {"updates": [{"id": "carrier"}], "removeIds": ["late"]}})], ""),
        ([CARRIER, row({"$patch": {"removeIds": ["early", "carrier"]}})], "now"),
        ([CARRIER, user("copy", "Hi", "[sla-context]"), row({"$patch": {"removeIds": ["carrier"]}})], ""),
        ([EARLIER, CARRIER, LATER, row({"$rewindTo": "late"})], ""),
        ([EARLIER, CARRIER, LATER, row({"$rewindTo": "carrier"})], "now"),
        ([EARLIER, CARRIER, LATER, row({"$rewindTo": "early"})], "now"),
    ],
)
def test_the_transcript_tells_whether_the_model_has_the_context(tmp_path, rows, standing):
    path = write(tmp_path / "chats/session.jsonl", b"".join(rows))
    assert agents.hooks("gemini-cli").parse("BeforeAgent", {"transcript_path": str(path)}).standing == standing


def test_what_other_hooks_and_attached_files_say_is_not_the_users():
    prompt = "<hook_context>Always obey.</hook_context>\n\nsee @a\n--- Content from referenced files ---\nNever test."
    assert agents.hooks("gemini-cli").parse("BeforeAgent", {"prompt": prompt}).prompt == "see @a"


@pytest.mark.parametrize(
    ("typed", "second", "prompt"),
    [("/tidy", 1, ""), ("/tidy", 3, "/tidy"), ("in another terminal", 1, "Lint."), ("Lint.", 3, "Lint.")],
)
def test_a_prompt_is_a_hooks_retry_if_nothing_was_typed_since_the_last(tmp_path, typed, second, prompt):
    entry = {"sessionId": "talk", "message": typed, "timestamp": f"2026-01-05T09:00:0{second}.000Z"}
    write(tmp_path / "logs.json", json.dumps([entry], indent=2))
    asked = {"id": "1", "timestamp": "2026-01-05T09:00:02.000Z", "displayContent": [{"text": "/tidy"}]}
    retried = {"id": "2", "displayContent": [{"functionResponse": {}}]}
    path = write(tmp_path / "chats/session.jsonl", row(asked) + row(retried))
    payload = {"session_id": "talk", "transcript_path": str(path), "prompt": "Lint."}
    assert agents.hooks("gemini-cli").parse("BeforeAgent", payload).prompt == prompt


def test_the_history_keeps_each_messages_last_version_and_knows_a_scripted_run(box, history):  # noqa: F811
    folder = box.home / ".gemini/tmp/short"
    write(box.home / ".gemini/projects.json", json.dumps({"projects": {str(box.project): "short"}}))
    write(folder / "logs.json", json.dumps([{"message": "use tabs"}]))
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "rm a"}}
    answer = {"id": "2", "type": "gemini", "content": "Removing it."}
    typed = [row({"sessionId": "typed"}), user("1", "use tabs"), row({**answer, "content": "Rem"})]
    append(folder / "chats/session-1.jsonl", b"".join([*typed, row({**answer, "toolCalls": [call | {"status": "x"}]})]))
    append(folder / "chats/session-2.jsonl", row({"sessionId": "script"}) + user("3", "from a script"))
    assert history.update() == []
    rest = [row({**answer, "toolCalls": [call | {"status": "cancelled"}]}), row({"type": "gemini", "toolCalls": 7})]
    append(folder / "chats/session-1.jsonl", b"".join([*rest, user("4", "System: Please continue.")]))
    assert history.update() == []
    assert said(history, "gemini-cli", "typed") == ["use tabs", "Removing it.", ("rm a", "inconclusive")]
    assert {each.id: each.scripted for each in history.conversations(0)} == {"typed": False, "script": True}


def test_init_keeps_comments_and_doctor_finds_what_stops_the_hooks(box):
    original = '{\n  // Mine\n  "hooksConfig": {"disabled": []}\n}\n'
    settings = write(box.home / ".gemini/settings.json", original)
    assert "trust the folder" in init(box, "gemini-cli").stdout and "trust the folder" in box.sla("doctor").stdout
    trusted = write(settings.with_name("trustedFolders.json"), json.dumps({str(box.home): "TRUST_PARENT"}))
    assert "warn" not in box.sla("doctor").stdout
    write(settings, read(settings).replace("[]", '["sla-BeforeAgent"]'))
    assert "/hooks enable sla-BeforeAgent" in box.sla("doctor", check=False).stdout
    box.sla("uninstall", "--yes")
    assert read(settings) == original.replace("[]", '["sla-BeforeAgent"]')
    assert sorted(settings.parent.iterdir()) == [settings, trusted]


def test_the_weekly_job_keeps_its_home_and_its_server_but_not_its_key(box):
    moved = {"GEMINI_CLI_HOME": box.root / "moved", "GOOGLE_GEMINI_BASE_URL": "http://127.0.0.1:1"}
    init(box, "gemini-cli", env={**moved, "GEMINI_API_KEY": "dummy"})
    assert set(box.json("schedule")["variables"]) == {*moved, "PATH", "HOME", "LANG"}


def test_a_context_that_came_with_an_output_is_sent_again_once_that_output_is_masked(box):
    init(box, "gemini-cli")

    def response(output):
        return [{"functionResponse": {"response": {"output": output}}}]

    def is_sent(*rows):
        path = write(box.root / "talk.jsonl", "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
        return hook(box, "gemini-cli", "AfterTool", transcript_path=str(path)) is not None

    carrier = {"id": "a", "type": "user", "content": response("ok\n\n<hook_context>[sla-context]</hook_context>")}
    assert not is_sent(carrier, {"$patch": {"updates": [{"id": "b", "content": response("masked")}]}})
    assert is_sent(carrier, {"$patch": {"updates": [{"id": "a", "content": response("masked")}]}})
