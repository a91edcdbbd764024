"""Whether a path, present or not, is one that the project keeps out of git.

`git check-ignore` needs a repository, and gives up at the first path in a submodule. This errs towards yes.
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


class Ignoring:
    def __init__(self, texts: dict[str, str]) -> None:
        """`texts` are the ignore files, by their paths."""
        anywhere, anchored, self._kept = set(TOOLS_FOLDERS), set(), set()
        for path, text in texts.items():
            for line in map(str.strip, text.splitlines()):
                if line.startswith("!"):
                    self._kept.add(_bare(line[1:]))
                # A list that ignores everything and then names exceptions says nothing of any one path.
                elif not line.startswith("#") and (pattern := _bare(line)).strip("*"):
                    if "/" in line.rstrip("/") and not line.startswith("**/"):
                        anchored.add(posixpath.join(posixpath.dirname(path), pattern))
                    else:
                        anywhere.add(pattern)
        tails = {each.split("/", n)[-1] for each in anchored for n in range(each.count("/") + 1)}
        self._anywhere, self._anchored = _Patterns(anywhere), _Patterns(anchored)
        self._tails = _Patterns({tail for tail in tails if not tail.startswith("*")})

    def covers(self, path: str) -> bool:
        parts = path.split("/")
        return any(
            (run := "/".join(parts[start:end])) not in self._kept
            and (run in self._anywhere or (start == 0 and run in self._anchored))
            for end in range(1, len(parts) + 1)
            for start in range(end)
        )

    def may_cover(self, path: str) -> bool:
        """For a path that may be written from any folder."""
        parts = path.split("/")
        return self.covers(path) or any("/".join(parts[: n + 1]) in self._tails for n in range(len(parts)))


class _Patterns:
    def __init__(self, patterns: set[str]) -> None:
        self._names = {pattern for pattern in patterns if not re.search(r"[*?\[]", pattern)}
        globs = {glob.replace("/**/", gap) for glob in patterns - self._names for gap in ("/", "/*/")}
        self._globs = re.compile("|".join(map(fnmatch.translate, sorted(globs)[:2_000])) or "(?!)")

    def __contains__(self, path: str) -> bool:
        return path in self._names or bool(self._globs.match(path))


def is_usually_output(path: str) -> bool:
    name = path.rpartition("/")[2]
    is_local = re.search(r"^\.env|\.local\b|\.(?:log|pid|sock|db|sqlite3?|pem|key)$|[._](?:gen|generated|pb2?)\.", name)
    return bool(is_local) or not _OUTPUT_FOLDERS.isdisjoint(path.split("/"))


def _bare(pattern: str) -> str:
    return pattern.replace("\\", "").strip("/").removeprefix("**/").removesuffix("/**").removesuffix("/*")
