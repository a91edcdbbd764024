"""Which edits and shell commands count as writing a text."""

from types import SimpleNamespace

import pytest

from sla.agents.event import FileChange, ToolCall
from sla.guards import matching
from sla.memory.guarding import Guard


@pytest.fixture
def is_denied(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.js").write_bytes(b"// \xff logger\r\nlogger.log(1)\r\nconsole.log(2)\r\nconsole.x.log(3)\r\n")
    guard = Guard("text: console.log", "id", ["src/**"], None)
    place = SimpleNamespace(root=str(tmp_path), git_dir="")
    return lambda **call: bool(matching.breaches([guard], ToolCall([], **call), place)[0])


def test_an_edit_is_judged_by_the_lines_that_it_leaves(is_denied):
    def edits(*pairs):
        return is_denied(changes=[FileChange("src/a.js", new, old) for old, new in pairs])

    assert edits(("logger", "console")) and edits((".x", "")) and edits(("logger\nlogger", "\nconsole"))
    assert edits(("logger.", "con."), ("con.", "console.")) and edits(("not there", "console.log(4)"))
    assert not edits(("logger", "out")) and not edits(("log(2)", "log(2)\nmore()"))
    assert not edits(("console.log(2)", ""), ("logger.log(1)", "console.log(2)"))


def test_a_patch_may_write_a_file_again(is_denied):
    again = "*** Delete File: src/a.js\n*** Add File: src/a.js\n+console.log(2)\n"
    assert not is_denied(patch=again) and is_denied(patch=again + "+console.log(3)")
    assert is_denied(patch="*** Update File: src/a.js\n@@\n+console.log(2)")


def test_text_is_followed_through_pipes_and_blocks(is_denied):
    denied = [
        "echo 'console.log(1)' | tee -a src/b.js",
        "echo 'console.log(1)' |& cat |\n sudo tee src/b.js >/dev/null",
        "cat <<EOF | tee src/b.js\nconsole.log(1)\nEOF",
        "{ echo 'console.log(1)'; echo b; } >> src/b.js",
        "(echo 'console.log(1)') 2>&1 | tee src/b.js",
        "for x in a; do echo 'console.log(1)'; done > src/b.js",
        "echo 'console.log(2)' >> src/a.js",
        "echo 'console.log(2)' | tee -a src/a.js",
    ]
    allowed = [
        "echo 'console.log(2)' > src/a.js",
        "echo 'console.log(2)' | tee src/a.js",
        "echo 'console.log(1)' || tee src/b.js",
        "echo 'console.log(1)' | wc -l | tee src/b.js",
        "echo 'console.log(1)' | tee notes; ls | tee src/b.js",
        "{ echo 'console.log(1)' >&2; x=$(echo console.log); echo console.log | wc; } > src/b.js",
        "{ echo 'console.log(1)'; }\n> src/b.js",
        "f() { cat; }; f | f | tee src/b.js",
    ]
    assert [each for each in denied + allowed if is_denied(command=each) != (each in denied)] == []
