"""Guesses from the ignore files whether the project keeps a path out of git. The path need not exist.

`git check-ignore` is not used, because it needs a repository and gives up at the first path in a submodule. When in
doubt, a path counts as ignored.
"""

import fnmatch
import posixpath
import re

TOOLS_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".sla", ".venv", "venv", "node_modules", "__pycache__", ".tox", ".cache", ".terraform"}
)
_OUTPUT_FOLDERS = frozenset(
    {"dist", "build", "out", "target", "coverage", "htmlcov", "tmp", "logs", "vendor", "generated", ".next", "_build"}
)


class IgnoreRules:
    def __init__(self, texts: dict[str, str]) -> None:
        """`texts` has the content of each ignore file, by its path."""
        anywhere = set(TOOLS_FOLDERS)
        anchored = set()
        self._exceptions = set()
        for path, text in texts.items():
            for line in map(str.strip, text.splitlines()):
                if line.startswith("!"):
                    self._exceptions.add(_normalized(line[1:]))
                    continue
                pattern = _normalized(line)
                # A pattern that ignores everything, to be followed by exceptions, says nothing about any one path.
                if line.startswith("#") or not pattern.strip("*"):
                    continue
                if "/" in line.rstrip("/") and not line.startswith("**/"):
                    anchored.add(posixpath.join(posixpath.dirname(path), pattern))
                else:
                    anywhere.add(pattern)
        suffixes = {pattern.split("/", n)[-1] for pattern in anchored for n in range(pattern.count("/") + 1)}
        self._anywhere = _Patterns(anywhere)
        self._anchored = _Patterns(anchored)
        self._anchored_suffixes = _Patterns({suffix for suffix in suffixes if not suffix.startswith("*")})

    def covers(self, path: str) -> bool:
        """Whether a path from the project's root is ignored."""
        parts = path.split("/")
        for end in range(1, len(parts) + 1):
            for start in range(end):
                section = "/".join(parts[start:end])
                if section in self._exceptions:
                    continue
                if section in self._anywhere or (start == 0 and section in self._anchored):
                    return True
        return False

    def may_cover(self, path: str) -> bool:
        """Like `covers`, for a path that may be relative to any folder of the project."""
        parts = path.split("/")
        prefixes = ["/".join(parts[: n + 1]) for n in range(len(parts))]
        return self.covers(path) or any(prefix in self._anchored_suffixes for prefix in prefixes)


class _Patterns:
    def __init__(self, patterns: set[str]) -> None:
        self._names = {pattern for pattern in patterns if not re.search(r"[*?\[]", pattern)}
        globs = {glob.replace("/**/", gap) for glob in patterns - self._names for gap in ("/", "/*/")}
        self._globs = re.compile("|".join(map(fnmatch.translate, sorted(globs)[:2_000])) or "(?!)")

    def __contains__(self, path: str) -> bool:
        return path in self._names or bool(self._globs.match(path))


def is_usually_output(path: str) -> bool:
    """Whether the path looks like a generated or local file, which a fresh checkout does not have."""
    name = path.rpartition("/")[2]
    is_local = re.search(r"^\.env|\.local\b|\.(?:log|pid|sock|db|sqlite3?|pem|key)$|[._](?:gen|generated|pb2?)\.", name)
    return bool(is_local) or not _OUTPUT_FOLDERS.isdisjoint(path.split("/"))


def _normalized(pattern: str) -> str:
    return pattern.replace("\\", "").strip("/").removeprefix("**/").removesuffix("/**").removesuffix("/*")
