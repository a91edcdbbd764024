"""The code that runs on every prompt and tool call.

It uses `os.path` and plain classes, because importing `re`, `json`, `pathlib`, `typing` or `dataclasses` would take
longer than the whole hook.
"""
