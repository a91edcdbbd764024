"""The files of a checkout, listed once."""

import os
import posixpath
import re
import stat
from functools import cache, cached_property

from sla.core import encoding
from sla.keeper.evidence import git
from sla.keeper.evidence.ignoring import TOOLS_FOLDERS, Ignoring
from sla.runtime import paths

MAX_FILE_BYTES = 1_000_000
_MAX_WALKED = 300_000
_LITTER = re.compile(r"(?:\.[^/]*|lost\+found|Thumbs\.db|desktop\.ini|\$RECYCLE\.BIN)(?:/|$)")
_SECRET = re.compile(
    r"(?i)(?:^|/)(?:\.env(?!\.(?:example|sample|template)$)[^/]*|[^/]*\.env|\.(?:npmrc|pypirc|netrc|pgpass|htpasswd)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|[^/]*\.(?:pem|key|p12|pfx|jks|keystore|tfvars|tfstate|kdbx)|\.?kubeconfig"
    r"|[^/]*(?:secret|credential|password|service.?account)[^/]*(?<!\.py)(?<!\.[jt]s)(?<!\.go)(?<!\.rs))$"
    r"|(?:^|/)(?:\.?secrets|\.ssh|\.aws|\.gnupg)/"
)


class Tree:
    """`sealed` are submodules, nested repositories and links, whose insides are unknown."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.files: set[str] = set()
        self.sealed: set[str] = set()
        self.not_checked_out: set[str] = set()
        self.uncommitted_deletions: set[str] = set()
        self.has_unreadable = False
        self._real_folder = cache(os.path.realpath)
        self.is_git = os.path.lexists(os.path.join(root, ".git"))
        self.is_listed = self._list() if self.is_git else self._walk()
        if self.is_git and not self.is_listed:
            self._walk()

    def _list(self) -> bool:
        answer = git.ask(self.root, "ls-files", "-z", "-t", "--stage", "--cached", "--others", "--exclude-standard")
        if answer.has_failed or answer.is_cut:
            return False
        for entry in answer.text.split("\0")[:-1]:
            tag, path = entry[0], entry[2:] if entry[0] == "?" else entry.partition("\t")[2]
            if path.startswith(".sla/"):
                continue
            if tag == "S" and not os.path.lexists(f"{self.root}/{path}"):
                self.not_checked_out.add(path)
            elif not os.path.lexists(f"{self.root}/{path}"):
                self.uncommitted_deletions.add(path)
                continue
            if path.endswith("/") or entry[2:8] in ("160000", "120000"):
                self.sealed.add(path.rstrip("/"))
            self.files.add(path.rstrip("/"))
        return True

    def _walk(self) -> bool:
        errors: list[OSError] = []
        ignoring = Ignoring({".gitignore": self.read(".gitignore")})
        for at, folders, names in os.walk(self.root, onerror=errors.append):
            prefix = "" if at == self.root else os.path.relpath(at, self.root).replace(os.sep, "/") + "/"
            folders[:] = [name for name in folders if name not in TOOLS_FOLDERS and not ignoring.covers(prefix + name)]
            for name in folders:
                if os.path.islink(f"{at}/{name}") or os.path.lexists(f"{at}/{name}/.git"):
                    self.sealed.add(prefix + name)
                    self.files.add(prefix + name)
            self.files.update(prefix + name for name in names if name != ".git" and not ignoring.covers(prefix + name))
            if len(self.files) > _MAX_WALKED:
                return False
        return not errors

    @cached_property
    def size(self) -> int:
        """The files that are on disk, without hidden ones and what a file system leaves about."""
        return sum(not _LITTER.match(path) for path in self.files - self.not_checked_out)

    @property
    def is_vacant(self) -> bool:
        """An empty mount point, or a repository that has lost its files."""
        lost = len(self.uncommitted_deletions)
        return (not self.size and (lost > 1 or not self.is_git)) or lost > max(10, 9 * self.size)

    @cached_property
    def ordered(self) -> list[str]:
        """Shallow files first: they are the likelier meaning of a short name."""
        return sorted(self.files, key=lambda path: (path.count("/"), path))

    @cached_property
    def ignoring(self) -> Ignoring:
        texts = {path: self.read(path) for path in self.named(r"\.(?:git|hg)ignore")}
        return Ignoring({**texts, "exclude": self.read(".git/info/exclude")})

    @cached_property
    def extensions(self) -> set[str]:
        return {posixpath.splitext(path)[1] for path in self.files}

    @cached_property
    def _endings(self) -> dict[str, str]:
        """Every way to write a file or folder: from any parent, without its extension, or cut at a space."""
        found: dict[str, str] = {}
        folders = sorted({folder for file in self.files for folder in parents(file)})
        for path in [*self.ordered, *folders]:
            for ending in endings(path.lower()):
                found.setdefault(ending, path)
                for form in (posixpath.splitext(ending)[0], *(ending.split() if " " in ending else ())):
                    found.setdefault(form, path)
        return found

    def find(self, written: str) -> str | None:
        return written if written in self.files else self._endings.get(written.lower())

    def is_sealed(self, written: str) -> bool:
        return any(self.find(folder) in self.sealed for folder in parents(written))

    @cached_property
    def has_sealed_folders(self) -> bool:
        return any(os.path.isdir(os.path.join(self.root, path)) for path in self.sealed)

    def named(self, pattern: str) -> list[str]:
        name = re.compile(pattern)
        return [path for path in self.ordered if name.fullmatch(path, path.rfind("/") + 1)]

    def may_show(self, path: str) -> bool:
        # A link may lead to a secret that its own name does not betray.
        full = os.path.normpath(os.path.join(self.root, path))
        is_link = os.path.realpath(full) != full
        return path in self.files and not (is_link or _SECRET.search(path) or self.ignoring.covers(path))

    def read(self, path: str) -> str:
        """The start of a text file. Empty for anything else, and for what lies outside the checkout."""
        folder, name = os.path.split(os.path.join(self.root, path))
        try:
            real = os.path.join(self._real_folder(folder), name)
            real = os.path.realpath(real) if os.path.islink(real) else real
            if not paths.is_within(real, self.root) or not stat.S_ISREG(os.stat(real).st_mode):
                return ""
            with open(real, "rb") as file:
                text = encoding.lenient_text(file.read(MAX_FILE_BYTES))
        except OSError as error:
            self.has_unreadable |= not isinstance(error, FileNotFoundError | NotADirectoryError)
            return ""
        return "" if "\0" in text[:8_000] else text.replace("\r\n", "\n")


def parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:n]) for n in range(1, len(parts))]


def endings(path: str) -> list[str]:
    return [path.split("/", n)[-1] for n in range(path.count("/") + 1)]
