"""For speed the hook uses parts of Python that are private. When a release changes one, sla must only get slower."""

import sys

import pytest

from sla.core import fastjson

WITH_SQLITE = """
import sys, _functools
sys.path.append(sys.argv[1])
{change}
from sla.hook import startup
startup.economise()
import _sqlite3
print(_sqlite3.connect(":memory:").execute("SELECT 7").fetchall(), "functools" in sys.modules)
"""


def test_json_is_read_without_the_private_scanner(monkeypatch):
    assert fastjson._json.make_scanner(fastjson._Defaults)("[1]", 0) == ([1], 3)
    monkeypatch.delattr(fastjson._Defaults, "strict")
    assert fastjson.loads(' {"a": [1, 2.5, null]}\n') == {"a": [1, 2.5, None]}
    for text in ("", "{", "[] []", "[" * 100_000):
        with pytest.raises(ValueError):
            fastjson.loads(text)


@pytest.mark.parametrize("change", ["", "del _functools._lru_cache_wrapper"])
def test_sqlite_works_without_the_private_wrapper(box, request, change):
    done = box.run(sys.executable, "-IS", "-c", WITH_SQLITE.format(change=change), request.config.rootpath)
    assert done.stdout == f"[(7,)] {bool(change)}\n"
