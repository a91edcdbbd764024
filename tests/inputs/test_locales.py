"""The sandbox's home and project have an accent in their names, which each locale would spell in its own way."""

import os
import shutil
import subprocess

import pytest

from tests.support.product import fails, init, remember, texts, told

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


def test_an_ascii_locale_shares_one_store_with_utf8(box):
    check_one_store(box, ASCII)


def test_under_latin_1_what_a_person_types_is_kept_too(box, latin):
    check_one_store(box, latin)
    typed = os.fsdecode("Déjà vu is a bug.".encode("latin-1"))
    remember(box, typed, env=latin)
    assert "Déjà vu is a bug." in texts(box)
    # Under UTF-8 the same bytes are no letters.
    assert "not UTF-8" in fails(box, "remember", typed)
    assert "not UTF-8" in fails(box, "config", "set", "review.model", typed)
