"""For speed the hook uses parts of Python that are private. When a release changes one, sla must only get slower."""

import sys

import pytest

from sla.runtime import ids, stdlib

# The public modules are loaded first, as they would be in a Python that no longer has the private ones.
WITHOUT_PRIVATE_MODULES = """
import sys, hashlib, json, sqlite3, threading
sys.path.append(sys.argv[1])
sys.modules.update(dict.fromkeys(["_blake2", "_json", "_sqlite3", "_thread"]))
from sla.runtime import ids, stdlib
lock = stdlib.new_lock()
lock.acquire()
stdlib.start_thread(lock.release)
lock.acquire()
rows = stdlib.connect_sqlite(":memory:", 1).execute("SELECT 7").fetchall()
print(stdlib.json_dumps([rows, stdlib.json_loads(' {"é": [2.5, null]} '), ids.digest("text")]))
"""


def test_each_private_module_has_a_public_fallback(box, request):
    done = box.run(sys.executable, "-IS", "-c", WITHOUT_PRIVATE_MODULES, request.config.rootpath)
    assert done.stdout == f'[[[7]],{{"\\u00e9":[2.5,null]}},"{ids.digest("text")}"]\n'


@pytest.mark.parametrize("is_scanner_changed", [False, True])
def test_json_is_read_with_and_without_the_private_scanner(monkeypatch, is_scanner_changed):
    if is_scanner_changed:
        monkeypatch.delattr(stdlib._ScannerSettings, "strict")
        monkeypatch.setattr(stdlib, "_scan", stdlib._json_scanner())
    assert stdlib.json_loads(' {"a": [1, 2.5, null]}\n') == {"a": [1, 2.5, None]}
    for text in ("", "{", "[] []", "[" * 100_000):
        with pytest.raises(ValueError):
            stdlib.json_loads(text)
