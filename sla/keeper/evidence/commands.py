"""Package scripts, make targets and the like that were removed or renamed."""

import os
import re
from collections.abc import Iterator

from sla.keeper.evidence import manifests
from sla.keeper.evidence.findings import Clue, CodeMatch, Doubt, Finding
from sla.keeper.evidence.history import Hunk
from sla.keeper.evidence.manifests import Kind, Manifests
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.sentences import Sentence, Stance, word_set

_VALUED = r"(?:--filter|-F|-C|--dir|--cwd|--prefix|--workspace|workspace|-f|--file|--directory|--justfile)[ =]\S+"
_OPTIONS = rf"(?: (?:{_VALUED}|-j ?\d+|-[\w=-]+|\w+=\S+))*+"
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
_BUILT_IN = word_set(
    "add approve-builds audit bin build-from-source cache ci config constraints create dedupe deploy dlx doctor env "
    "exec explain fetch global help i import info init install licenses link list ln login logout ls node npm "
    "outdated pack patch patch-commit plugin pm prune publish rb rebuild remove rm root run self-update set setup "
    "store un uninstall unlink unplug up update upgrade upgrade-interactive version view whoami why workspace "
    "workspaces x tsc"
)
_INTRODUCED = re.compile(r"\b(?:run|runs|running|with|via|use|using|call|through)$")
_ENGLISH = word_set("sure a an the it them this that to for and or is in as not here only one any no with")


class Commands:
    def __init__(self, project: ProjectFiles) -> None:
        self._project = project
        self._manifests: dict[Kind, Manifests] = {}

    def check(self, sentence: Sentence) -> Iterator[Finding]:
        for kind, pattern in _COMMANDS:
            for match in pattern.finditer(sentence.text):
                if match["name"] not in _ENGLISH and not _is_built_in(match):
                    yield from self._check(kind, sentence, match)

    def _check(self, kind: Kind, sentence: Sentence, match: re.Match[str]) -> Iterator[Finding]:
        name, history = match["name"], self._project.history
        is_command = sentence.is_quoted(match.start()) or match.groupdict().get("run")
        if not (is_command or _INTRODUCED.search(sentence.before(match.start()))):
            return
        if kind not in self._manifests:
            self._manifests[kind] = Manifests(self._project, kind)
        found = self._manifests[kind]
        if name in found.names:
            yield CodeMatch(found.names[name], name)
            return
        stance = sentence.stance(*match.span())
        if stance in (Stance.NONE, Stance.PROTECTS) or self._is_program(kind, found, match):
            return
        hunk = found.removals.get(name)
        if not hunk and (kind is manifests.ENTRY_POINT or not (is_command or re.search("[-_:]", name))):
            return
        clue = (
            _removed(kind, found, match, hunk) if hunk else Clue(match[0], f"No {kind.home} has a {kind.noun} {name}.")
        )
        if history.is_in_flux(hunk.commit if hunk else None, found.on_branches.get(name)):
            yield Doubt(f"The {kind.noun} {name} is not in this checkout, but is on another branch.")
        elif (
            stance is not Stance.CLAIM or found.may_define(name) or self._project.tree.sealed & self._folders(sentence)
        ):
            yield Doubt(clue.reason)
        else:
            yield clue if hunk or found.texts or not history.is_long else Doubt(clue.reason)
        if found.texts:
            yield CodeMatch(
                hunk.path if hunk else next(iter(found.texts)), "scripts" * (kind is manifests.SCRIPT), is_instead=True
            )

    def _folders(self, sentence: Sentence) -> set[str]:
        return {word.strip("./") for word in re.findall(r"[\w./-]+", sentence.text)}

    def _is_program(self, kind: Kind, found: Manifests, match: re.Match[str]) -> bool:
        """`pnpm vitest` runs a dependency, `bun run x.ts` a file, and cargo finds programs by their files' names."""
        name, tree = match["name"], self._project.tree
        if kind is manifests.CRATE:
            return bool(tree.find(f"bin/{name}") or tree.find(f"examples/{name}")) or name in found.words
        if kind is manifests.TARGET:
            return "." in name
        if kind is not manifests.SCRIPT or match["tool"] == "npm":
            return False
        is_installed = os.path.lexists(os.path.join(tree.root, "node_modules", ".bin", name))
        return is_installed or "." in name or name in found.dependencies


def _is_built_in(match: re.Match[str]) -> bool:
    if match["tool"] not in ("npm", "pnpm", "yarn", "bun") or match["run"]:
        return False
    if match["tool"] == "npm":
        return match["name"] != "test"
    return match["name"] in _BUILT_IN or (match["tool"] == "bun" and match["name"] in ("test", "build", "repl"))


def _removed(kind: Kind, found: Manifests, match: re.Match[str], hunk: Hunk) -> Clue:
    name, successors = match["name"], found.successors(hunk)
    for new in successors:
        renamed = {line.replace(name, new, 1).strip(" ,") for line in hunk.removed if name in line}
        if renamed & {line.strip(" ,") for line in hunk.added}:
            reason = f"The {kind.noun} {name} in {hunk.path} was renamed to {new} in {hunk.commit}."
            # Two bare rules, `old:` and `new:`, are alike whatever they do, unless nothing else changed.
            is_proposable = kind is manifests.SCRIPT or len(hunk.removed) == len(hunk.added) == 1
            return Clue(match[0], reason, is_proposable, match[0].removesuffix(name) + new)
    reason = f"The {kind.noun} {name} was removed from {hunk.path} in {hunk.commit}."
    # With its whole file gone, or others added beside it, the task may live on under another command.
    return Clue(match[0], reason, hunk.path in found.texts and not found.has_grown(hunk))
