import shutil
import time

import pytest

from sla.agents.history.index import History
from sla.agents.history.truncation import shorten
from sla.core import off
from sla.core.workspace import Workspace
from sla.runtime import turns
from tests.history.transcripts import KEY, Aider, Claude, Cursor, OpenCode, append, project_id, said
from tests.support.product import files_holding, init, profile


def on_disk(box, text):
    return files_holding(box.home / ".sla", text)


def found(history, query="fares"):
    assert history.update() == []
    return sorted(hit.conversation for hit in history.search(query))


def test_a_key_reaches_no_file(box, history):
    talk = Claude(box).user(f"use {KEY}").reply(f"Using {KEY[:9]}\u200b{KEY[9:]}").call(f"login {KEY}").result(KEY)
    talk.call(f"still running {KEY}", id="later")
    assert said(history) == ["use [redacted]", "Using [redacted]", ("login [redacted]", "ok")]
    assert on_disk(box, KEY[9:]) == on_disk(box, KEY[9:].lower()) == []


@pytest.mark.parametrize("filler", ["word ", "line\n", "\u200b"])
@pytest.mark.parametrize("secret", [KEY, f"-----BEGIN PRIVATE KEY-----\n{KEY[4:] * 250}\n-----END PRIVATE KEY-----"])
def test_no_cut_splits_a_secret(filler, secret):
    padding = filler * 30_000
    for at in [*range(360, 420, 3), *range(760, 820, 6), *range(4_760, 4_820, 6), *range(13_000, 13_420, 60)]:
        for text in (f"{padding[:at]} {secret} {padding}", f"{padding} {secret} {padding[:at]}"):
            assert KEY[4:9] not in shorten(text, 800)


def test_only_enrolled_projects_and_picked_agents_and_only_while_they_are(box, inside):
    other = box.repo("other")
    init(box, "claude-code")
    Claude(box).user("fares")
    Claude(box, "elsewhere", other).user("zebra fares")
    live = OpenCode(box).session("unpicked").message("m1", "user", "zebra fares")
    live.session("also elsewhere", folder=other).message("m2", "user", "zebra fares")
    with History(Workspace()) as history:
        assert found(history) == ["talk"] and on_disk(box, "zebra") == []
        init(box, "claude-code", "opencode", cwd=other)
        assert found(history) == ["also elsewhere", "elsewhere", "talk"]
        box.sla("uninstall", "--yes", cwd=other)
        assert history.search("zebra") == history.messages("claude-code", "elsewhere") == []
        assert found(history) == ["talk"] and on_disk(box, "ebra") == []
        init(box, "claude-code", cwd=other)
        assert found(history) == ["elsewhere", "talk"]


def test_under_global_a_conversation_follows_its_project_into_the_registry(box, inside):
    init(box, args=["--global"], cwd=box.home)
    Claude(box).user("fares")
    assert [hit["project"] for hit in box.json("search", "fares", "--here")] == ["café-project"]
    init(box)
    with History(Workspace()) as history:
        assert found(history) == ["talk"] and history.search("fares")[0].project == project_id()


def test_a_removed_worktree_still_belongs_to_its_project(box, history):
    box.git("worktree", "add", box.root / "tree")
    init(box, cwd=box.root / "tree")
    Claude(box, folder=box.root / "tree").user("fares")
    shutil.rmtree(box.root / "tree")
    assert found(history) == ["talk"]


def test_nothing_from_a_pause_is_kept(box, history):
    talk, chat = Claude(box).user("fares before"), Aider(box.project).start().user("fares before")
    Cursor(box, "dated").user("fares before", "Monday, Sep 7, 2020, 9:05 PM (UTC-3:30)")
    box.sla("pause")
    talk.user("zebra")
    chat.now = time.time() - 2
    chat.user("zebra").reply("A zebra.")
    Cursor(box).user("zebra with no time")
    box.sla("resume")
    talk.reply("A late answer about the zebra.").user("fares after")
    assert len(found(history)) == 4 and on_disk(box, "zebra") == []


def test_a_silenced_conversation_its_fork_and_slas_own_calls_are_not_kept(box, history):
    silent, later = Claude(box, "silent").user("zebra").reply("A zebra."), Claude(box).user("fares")
    off.silence(Workspace().profile, "silent")
    fork = Claude(box, "fork")
    append(fork.path, silent.path.read_bytes())
    fork.user("another way")
    Claude(box, "own").user(f"{turns.OWN_PROMPT} review the zebra").reply("No zebra.")
    assert found(history) == ["talk"] and on_disk(box, "zebra") == []
    off.silence(Workspace().profile, later.id)
    assert history.search("fares") == [] and [each.id for each in history.conversations(0)] == ["fork"]


def test_erase(box, history):
    other = box.repo("other")
    init(box, cwd=other)
    talk = Claude(box).user("the zqxjkvw password hint").user("fares").call("echo zqxjkvw").result("done")
    Claude(box, "elsewhere", other).user("a password hint")
    history.update()
    talk.reply("Not yet indexed: zqxjkvw.")
    erasure = history.erase(project_id().__eq__, lambda conversation, role, text: "zqxjkvw" in text or "hint" in text)
    assert erasure.problems == [] and erasure.sources == {str(talk.path): True}
    assert said(history) == ["fares"] and on_disk(box, "qxjkv") == []
    history.close()
    shutil.rmtree(profile(box) / "cache")
    talk.user("fares again")
    assert said(history) == ["fares", "fares again"] and on_disk(box, "qxjkv") == []
    assert found(history, "hint") == ["elsewhere"]


def test_an_edit_in_the_middle_of_a_transcript_that_also_grew_is_read(box, history):
    talk = Claude(box).user("fares " * 100).user("the hint is zqxjkvw").user("seats " * 100)
    history.update()
    talk.path.write_bytes(talk.path.read_bytes().replace(b"zqxjkvw", b"removed"))
    talk.user("one more")
    assert said(history)[1::2] == ["the hint is removed", "one more"] and history.search("zqxjkvw") == []
