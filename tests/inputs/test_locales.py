"""The sandbox's home and project have an accent in their names, which each locale would spell in its own way."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.product import fails, init, remember, told

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def latin(box):
    command = [shutil.which("localedef") or "false", "-i", "C", "-f", "ISO-8859-1", box.tmp / "latin"]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("localedef cannot make a Latin-1 locale here")
    return {"LOCPATH": box.tmp, "LC_ALL": "latin"}


def check_one_store(box, locale):
    init(box, args=["--no-review"])
    remember(box, "Größe in 東京 counts.", env=locale)
    box.sla("skill", "new", "ship", "--description", "Use when at the café.", input="1. Pay.\n", env=locale)
    for env in (locale, {}):
        context = told(box, env=env)
        assert "Größe in 東京 counts." in context and "ship: Use when at the café." in context


def test_the_c_locale_shares_one_store_with_utf8(box):
    check_one_store(box, {"LC_ALL": "C"})


def test_latin_1_shares_it_in_pythons_utf8_mode(box, latin):
    check_one_store(box, latin | {"PYTHONUTF8": "1"})


def test_under_any_other_encoding_a_command_stops_and_names_the_fix(box):
    assert "PYTHONUTF8=1" in fails(box, "init", "--yes", "--agent=claude-code", env=ASCII)
    assert not (box.home / ".sla").exists()


def test_the_hook_and_its_background_work_need_no_locale(box):
    init(box, args=["--no-review"])
    given = {"cwd": str(box.project), "session_id": "s", "prompt": "remember: Größe in 東京 counts."}
    box.run(box.home / ".sla/hook", "claude-code", "UserPromptSubmit", input=json.dumps(given), env=ASCII)
    box.settle()
    assert "Größe in 東京 counts." in told(box, env=ASCII)


def test_an_argument_in_a_code_page_is_refused(box):
    init(box, args=["--no-review"])
    typed = os.fsdecode("Déjà vu is a bug.".encode("latin-1"))
    assert "not UTF-8" in fails(box, "remember", typed)
    assert "not UTF-8" in fails(box, "config", "set", "review.model", typed)
