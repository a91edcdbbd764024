"""Lists the files of a checkout, finds them by partial names, and reads them safely."""

import os
import posixpath
import re
import stat
from functools import cache, cached_property

from sla.core import encoding
from sla.keeper.evidence import git
from sla.keeper.evidence.ignore_rules import TOOLS_FOLDERS, IgnoreRules
from sla.runtime import paths

MAX_FILE_BYTES = 1_000_000
_MAX_WALKED = 300_000
# The modes that git gives to a submodule and to a symbolic link.
_OPAQUE_MODES = ("160000", "120000")
_HIDDEN_OR_SYSTEM = re.compile(r"(?:\.[^/]*|lost\+found|Thumbs\.db|desktop\.ini|\$RECYCLE\.BIN)(?:/|$)")
_SECRET = re.compile(
    r"(?i)(?:^|/)(?:\.env(?!\.(?:example|sample|template)$)[^/]*|[^/]*\.env|\.(?:npmrc|pypirc|netrc|pgpass|htpasswd)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|[^/]*\.(?:pem|key|p12|pfx|jks|keystore|tfvars|tfstate|kdbx)|\.?kubeconfig"
    r"|[^/]*(?:secret|credential|password|service.?account)[^/]*(?<!\.py)(?<!\.[jt]s)(?<!\.go)(?<!\.rs))$"
    r"|(?:^|/)(?:\.?secrets|\.ssh|\.aws|\.gnupg)/"
)


class FileTree:
    """The files of one checkout that git does not ignore. Paths are relative to the root, with forward slashes."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.files: set[str] = set()
        # Submodules, nested repositories and links. What is inside them is not listed.
        self.opaque: set[str] = set()
        # The files that a sparse checkout leaves out.
        self.not_checked_out: set[str] = set()
        self.uncommitted_deletions: set[str] = set()
        self.has_unreadable = False
        self._real_folder = cache(os.path.realpath)
        self.is_git = os.path.lexists(os.path.join(root, ".git"))
        self.is_listed = self._list_with_git() if self.is_git else self._walk()
        if self.is_git and not self.is_listed:
            self._walk()

    def _list_with_git(self) -> bool:
        """Returns whether the list is complete."""
        output = git.ask(self.root, "ls-files", "-z", "-t", "--stage", "--cached", "--others", "--exclude-standard")
        if output.has_failed or output.is_cut:
            return False
        for entry in output.text.split("\0")[:-1]:
            # An untracked file is listed as "? PATH", and any other as "TAG MODE HASH STAGE<tab>PATH".
            tag, _, details = entry.partition(" ")
            if tag == "?":
                mode = ""
                path = details
            else:
                mode = details.partition(" ")[0]
                path = details.partition("\t")[2]
            if path.startswith(".sla/"):
                continue
            if not os.path.lexists(f"{self.root}/{path}"):
                if tag != "S":
                    self.uncommitted_deletions.add(path)
                    continue
                self.not_checked_out.add(path)
            if path.endswith("/") or mode in _OPAQUE_MODES:
                self.opaque.add(path.rstrip("/"))
            self.files.add(path.rstrip("/"))
        return True

    def _walk(self) -> bool:
        """Lists the files without git. Returns whether the list is complete."""
        errors: list[OSError] = []
        ignored = IgnoreRules({".gitignore": self.read(".gitignore")})
        for at, folders, names in os.walk(self.root, onerror=errors.append):
            prefix = "" if at == self.root else os.path.relpath(at, self.root).replace(os.sep, "/") + "/"
            folders[:] = [name for name in folders if name not in TOOLS_FOLDERS and not ignored.covers(prefix + name)]
            for name in folders:
                if os.path.islink(f"{at}/{name}") or os.path.lexists(f"{at}/{name}/.git"):
                    self.opaque.add(prefix + name)
                    self.files.add(prefix + name)
            self.files.update(prefix + name for name in names if name != ".git" and not ignored.covers(prefix + name))
            if len(self.files) > _MAX_WALKED:
                return False
        return not errors

    @cached_property
    def size(self) -> int:
        """The number of files on disk, not counting hidden files and those that operating systems create."""
        return sum(not _HIDDEN_OR_SYSTEM.match(path) for path in self.files - self.not_checked_out)

    @property
    def is_empty(self) -> bool:
        """Whether this is an empty mount point, or a repository that has lost nearly all of its files."""
        lost = len(self.uncommitted_deletions)
        if not self.size:
            return lost > 1 or not self.is_git
        return lost > max(10, 9 * self.size)

    @cached_property
    def ordered(self) -> list[str]:
        """The files, with those nearest to the root first, because a short name more likely means one of them."""
        return sorted(self.files, key=lambda path: (path.count("/"), path))

    @cached_property
    def ignore_rules(self) -> IgnoreRules:
        texts = {path: self.read(path) for path in self.named(r"\.(?:git|hg)ignore")}
        return IgnoreRules({**texts, "exclude": self.read(".git/info/exclude")})

    @cached_property
    def extensions(self) -> set[str]:
        return {posixpath.splitext(path)[1] for path in self.files}

    @cached_property
    def _by_short_name(self) -> dict[str, str]:
        """Each file and folder by its short names: without leading folders, without extension, or split at spaces."""
        found: dict[str, str] = {}
        folders = sorted({folder for file in self.files for folder in parents(file)})
        for path in [*self.ordered, *folders]:
            for suffix in path_suffixes(path.lower()):
                found.setdefault(suffix, path)
                found.setdefault(posixpath.splitext(suffix)[0], path)
                if " " in suffix:
                    for word in suffix.split():
                        found.setdefault(word, path)
        return found

    def find(self, written: str) -> str | None:
        """The file or folder that a full or shortened path names."""
        return written if written in self.files else self._by_short_name.get(written.lower())

    def is_in_opaque_folder(self, written: str) -> bool:
        return any(self.find(folder) in self.opaque for folder in parents(written))

    @cached_property
    def has_opaque_folders(self) -> bool:
        return any(os.path.isdir(os.path.join(self.root, path)) for path in self.opaque)

    def named(self, pattern: str) -> list[str]:
        """The files whose names match this regular expression."""
        name = re.compile(pattern)
        return [path for path in self.ordered if name.fullmatch(path, path.rfind("/") + 1)]

    def may_show(self, path: str) -> bool:
        """Whether the file's content may go to a model. A link never may, because its target could be a secret."""
        full = os.path.normpath(os.path.join(self.root, path))
        is_link = os.path.realpath(full) != full
        return path in self.files and not (is_link or _SECRET.search(path) or self.ignore_rules.covers(path))

    def read(self, path: str) -> str:
        """Reads the start of a text file. Returns an empty string for any other file, or one outside the checkout."""
        folder, name = os.path.split(os.path.join(self.root, path))
        try:
            real = os.path.join(self._real_folder(folder), name)
            if os.path.islink(real):
                real = os.path.realpath(real)
            if not paths.is_within(real, self.root) or not stat.S_ISREG(os.stat(real).st_mode):
                return ""
            with open(real, "rb") as file:
                text = encoding.lenient_text(file.read(MAX_FILE_BYTES))
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except OSError:
            self.has_unreadable = True
            return ""
        if "\0" in text[:8_000]:
            return ""
        return text.replace("\r\n", "\n")


def parents(path: str) -> list[str]:
    """For "a/b/c", returns "a" and "a/b"."""
    parts = path.split("/")
    return ["/".join(parts[:n]) for n in range(1, len(parts))]


def path_suffixes(path: str) -> list[str]:
    """For "a/b/c", returns "a/b/c", "b/c" and "c"."""
    return [path.split("/", n)[-1] for n in range(path.count("/") + 1)]
