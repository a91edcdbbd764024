"""Checks whether the package scripts, make targets and similar commands that a fact names were removed or renamed."""

import os
import re
from collections.abc import Iterator

from sla.keeper.evidence import manifests
from sla.keeper.evidence.history import Hunk
from sla.keeper.evidence.manifests import ManifestKind, Manifests
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.results import CheckResult, Clue, CodeMatch, Doubt
from sla.keeper.evidence.sentences import Sentence, Stance, word_set

_OPTION_WITH_VALUE = (
    r"(?:--filter|-F|-C|--dir|--cwd|--prefix|--workspace|workspace|-f|--file|--directory|--justfile)[ =]\S+"
)
_OPTIONS = rf"(?: (?:{_OPTION_WITH_VALUE}|-j ?\d+|-[\w=-]+|\w+=\S+))*+"
_NAME = r" (?P<name>[A-Za-z](?:[\w:.-]*\w)?)(?![\w/=<*{$-]|[:.][\w<*{$])"
_COMMANDS = [
    (kind, re.compile(rf"(?<![\w./-]){start}{_NAME}"))
    for kind, start in (
        (manifests.SCRIPT, rf"(?P<tool>npm|pnpm|yarn|bun){_OPTIONS}(?P<run> run(?:-script)?{_OPTIONS})?"),
        (manifests.TARGET, rf"(?P<tool>make){_OPTIONS}"),
        (manifests.RECIPE, rf"(?P<tool>just){_OPTIONS}"),
        (
            manifests.CRATE,
            r"(?P<tool>cargo) (?:run|build|test|check|bench)(?: --[\w-]+)*? (?:--bin|--example|-p|--package)",
        ),
        (manifests.ENTRY_POINT, r"(?P<tool>uv|poetry|pdm|pipenv) run"),
    )
]
# The subcommands of the JavaScript package managers, which are not scripts.
_BUILT_IN = word_set(
    "add approve-builds audit bin build-from-source cache ci config constraints create dedupe deploy dlx doctor env "
    "exec explain fetch global help i import info init install licenses link list ln login logout ls node npm "
    "outdated pack patch patch-commit plugin pm prune publish rb rebuild remove rm root run self-update set setup "
    "store un uninstall unlink unplug up update upgrade upgrade-interactive version view whoami why workspace "
    "workspaces x tsc"
)
_INTRODUCED = re.compile(r"\b(?:run|runs|running|with|via|use|using|call|through)$")
# Words that show "make" or "just" to be ordinary English, as in "make sure".
_ENGLISH = word_set("sure a an the it them this that to for and or is in as not here only one any no with")


class CommandCheck:
    def __init__(self, project: ProjectFiles) -> None:
        self._project = project
        self._manifests: dict[ManifestKind, Manifests] = {}

    def check(self, sentence: Sentence) -> Iterator[CheckResult]:
        for kind, pattern in _COMMANDS:
            for match in pattern.finditer(sentence.text):
                if match["name"] not in _ENGLISH and not _is_built_in(match):
                    yield from self._check(kind, sentence, match)

    def _check(self, kind: ManifestKind, sentence: Sentence, match: re.Match[str]) -> Iterator[CheckResult]:
        name = match["name"]
        is_command = sentence.is_quoted(match.start()) or match.groupdict().get("run")
        if not is_command and not _INTRODUCED.search(sentence.before(match.start())):
            return
        if kind not in self._manifests:
            self._manifests[kind] = Manifests(self._project, kind)
        defined = self._manifests[kind]
        if name in defined.names:
            yield CodeMatch(defined.names[name], name)
            return
        stance = sentence.stance(*match.span())
        if stance in (Stance.MENTION, Stance.PROTECTS) or self._needs_no_definition(kind, defined, match):
            return

        hunk = defined.removals.get(name)
        if hunk:
            clue = _renamed_or_removed(kind, defined, match, hunk)
        elif kind is not manifests.ENTRY_POINT and (is_command or re.search("[-_:]", name)):
            clue = Clue(match[0], f"No {kind.usual_file} has a {kind.noun} {name}.")
        else:
            return

        history = self._project.history
        if history.differs_between_branches(hunk.commit if hunk else None, defined.on_branches.get(name)):
            yield Doubt(f"The {kind.noun} {name} is not in this checkout, but is on another branch.")
        elif stance is not Stance.CLAIM or defined.may_define(name) or self._names_opaque_folder(sentence):
            yield Doubt(clue.reason)
        elif not hunk and not defined.texts and history.is_long:
            # The project has no build file of this kind, so the fact is probably about another project.
            yield Doubt(clue.reason)
        else:
            yield clue
        if defined.texts:
            path = hunk.path if hunk else next(iter(defined.texts))
            word = "scripts" if kind is manifests.SCRIPT else ""
            yield CodeMatch(path, word, is_substitute=True)

    def _names_opaque_folder(self, sentence: Sentence) -> bool:
        return any(word.strip("./") in self._project.tree.opaque for word in re.findall(r"[\w./-]+", sentence.text))

    def _needs_no_definition(self, kind: ManifestKind, defined: Manifests, match: re.Match[str]) -> bool:
        """Whether the command runs a dependency or a file, as `pnpm vitest` and `bun run x.ts` do."""
        name = match["name"]
        tree = self._project.tree
        if kind is manifests.CRATE:
            # Cargo also finds programs by the names of their files.
            return bool(tree.find(f"bin/{name}") or tree.find(f"examples/{name}")) or name in defined.words
        if kind is manifests.TARGET:
            return "." in name
        if kind is not manifests.SCRIPT or match["tool"] == "npm":
            return False
        is_installed = os.path.lexists(os.path.join(tree.root, "node_modules", ".bin", name))
        return is_installed or "." in name or name in defined.dependencies


def _is_built_in(match: re.Match[str]) -> bool:
    if match["tool"] not in ("npm", "pnpm", "yarn", "bun") or match["run"]:
        return False
    if match["tool"] == "npm":
        return match["name"] != "test"
    return match["name"] in _BUILT_IN or (match["tool"] == "bun" and match["name"] in ("test", "build", "repl"))


def _renamed_or_removed(kind: ManifestKind, defined: Manifests, match: re.Match[str], hunk: Hunk) -> Clue:
    name = match["name"]
    for new in defined.successors(hunk):
        renamed = {line.replace(name, new, 1).strip(" ,") for line in hunk.removed if name in line}
        if renamed & {line.strip(" ,") for line in hunk.added}:
            reason = f"The {kind.noun} {name} in {hunk.path} was renamed to {new} in {hunk.commit}."
            # The lines `old:` and `new:` look alike whatever the rules do, so no other line may have changed.
            is_proposable = kind is manifests.SCRIPT or len(hunk.removed) == len(hunk.added) == 1
            return Clue(match[0], reason, is_proposable, match[0].removesuffix(name) + new)
    reason = f"The {kind.noun} {name} was removed from {hunk.path} in {hunk.commit}."
    # If the whole file is gone, or the same commit added other names, the task may exist under another command.
    is_proposable = hunk.path in defined.texts and not defined.commit_adds_names(hunk)
    return Clue(match[0], reason, is_proposable)
