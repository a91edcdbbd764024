"""For speed the hook uses parts of Python that are private. When a release changes one, sla must only get slower."""

import pytest

from sla.runtime import stdlib


def test_json_is_read_without_the_private_scanner(monkeypatch):
    assert stdlib._json.make_scanner(stdlib._Defaults)("[1]", 0) == ([1], 3)
    monkeypatch.delattr(stdlib._Defaults, "strict")
    assert stdlib.json_loads(' {"a": [1, 2.5, null]}\n') == {"a": [1, 2.5, None]}
    for text in ("", "{", "[] []", "[" * 100_000):
        with pytest.raises(ValueError):
            stdlib.json_loads(text)
