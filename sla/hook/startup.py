"""Two savings that together take a sixth off the hook's time. They suit only a process as short-lived as this one."""

import _functools  # type: ignore[import-not-found,unused-ignore]
import gc
import sys


def economise() -> None:
    gc.disable()
    if "functools" in sys.modules:
        return
    # SQLite's module imports `functools`, and with it `collections`, only to wrap one function in `lru_cache`.
    stand_in = sys.modules["functools"] = type(sys)("functools")
    try:
        wrap = vars(_functools)["_lru_cache_wrapper"]
        vars(stand_in)["lru_cache"] = lambda size: lambda function: wrap(function, size, False, tuple)
        import _sqlite3  # noqa: F401
    except Exception:  # A later Python may need more. The cache then imports the module again, in the usual way.
        pass
    finally:
        del sys.modules["functools"]
