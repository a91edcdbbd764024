import pytest

from sla.core.merge import merge_text
from sla.proposals.edits import encode_like


@pytest.mark.parametrize(
    ("theirs", "proposed", "result"),
    [
        ("Xbcd", "abcY", "XbcY"),
        ("aXcd", "abYd", "aXYd"),
        ("abcdX", "abcdY", "abcdXY"),
        ("aXcd", "aXcdY", "aXcdY"),
        ("bcd", "abd", "bd"),
        ("aXcd", "aYcd", None),
        ("acd", "aYcd", None),
        ("ad", "abYcd", None),
    ],
)
def test_merging(theirs, proposed, result):
    def lines(letters):
        return letters and "".join(f"{letter}\n" for letter in letters)

    assert merge_text(lines("abcd"), lines(theirs), lines(proposed)) == lines(result)


def test_lines_keep_their_own_endings_and_odd_bytes():
    assert encode_like("a\nnew\nb\n\udce9\n", b"a\r\nb\n\xe9\r\n") == b"a\r\nnew\r\nb\n\xe9\r\n"
    assert merge_text("a\nb\nc", "X\nb\nc", "a\nY\nc") == "X\nY\nc"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_an_edit_keeps_the_files_encoding_and_byte_order(codec, mark):
    assert encode_like("café\nnew\n", f"{mark}café\r\n".encode(codec)) == f"{mark}café\r\nnew\r\n".encode(codec)
