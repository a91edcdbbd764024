"""Whether a path, present or not, is one that the project keeps out of git.

`git check-ignore` needs a repository, and gives up at the first path in a submodule. This errs towards yes: a pattern
counts at any depth, since a fact may give a path from any folder.
"""

import fnmatch
import re

TOOLS_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".sla", ".venv", "venv", "node_modules", "__pycache__", ".tox", ".cache", ".terraform"}
)
_OUTPUT_FOLDERS = frozenset(
    {"dist", "build", "out", "target", "coverage", "htmlcov", "tmp", "logs", "vendor", "generated", ".next", "_build"}
)


class Ignoring:
    def __init__(self, texts: list[str]) -> None:
        lines = {line.strip() for text in texts for line in text.splitlines()}
        # A list that ignores everything and then names exceptions says nothing of any one path.
        patterns = {_bare(line) for line in lines if line[:1] not in "#!"} - {"", "*", "**"}
        self._kept = {_bare(line[1:]) for line in lines if line.startswith("!")}
        self._names = {pattern for pattern in patterns if not re.search(r"[*?\[]", pattern)} | TOOLS_FOLDERS
        self._tails = {name.split("/", n)[-1] for name in self._names for n in range(1, name.count("/") + 1)}
        globs = {glob.replace("/**/", gap) for glob in patterns - self._names for gap in ("/", "/*/")}
        self._globs = re.compile("|".join(map(fnmatch.translate, sorted(globs)[:2_000])) or "(?!)")

    def covers(self, path: str) -> bool:
        parts = path.split("/")
        runs = ("/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end))
        return any(run not in self._kept and (run in self._names or self._globs.match(run)) for run in runs)

    def may_cover(self, path: str) -> bool:
        return self.covers(path) or path.partition("/")[0] in self._tails


def is_usually_output(path: str) -> bool:
    name = path.rpartition("/")[2]
    is_local = re.search(r"^\.env|\.local\b|\.(?:log|pid|sock|db|sqlite3?|pem|key)$|[._](?:gen|generated|pb2?)\.", name)
    return bool(is_local) or not _OUTPUT_FOLDERS.isdisjoint(path.split("/"))


def _bare(pattern: str) -> str:
    return pattern.replace("\\", "").strip("/").removeprefix("**/").removesuffix("/**").removesuffix("/*")
