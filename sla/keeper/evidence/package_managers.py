"""Checks whether a fact names one package manager while the project's files show that it uses another."""

import re
from collections.abc import Iterator
from functools import cached_property

from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.results import CheckResult, Clue, CodeMatch, Doubt
from sla.keeper.evidence.sentences import Sentence, Stance

# For each language, its package managers with the files that show them to be in use.
_FAMILIES = (
    {
        "npm": ("package-lock.json", "npm-shrinkwrap.json"),
        "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
        "yarn": ("yarn.lock",),
        "bun": ("bun.lock", "bun.lockb"),
    },
    {
        "pip": ("requirements.txt", "requirements-dev.txt", "requirements.in"),
        "uv": ("uv.lock",),
        "poetry": ("poetry.lock",),
        "pipenv": ("Pipfile.lock", "Pipfile"),
        "pdm": ("pdm.lock",),
    },
)
_MANAGER = re.compile(r"(?i)(?<![\w./-])(?<!uv )(npm|pnpm|yarn|bun|pip|uv|poetry|pipenv|pdm)(?![\w/-]|\.\w)")
_INSTALLS = re.compile(r" (?:install|i|ci|add|remove|sync|lock)\b")
_CHOSEN = re.compile(r"\b(?:uses?|using|with|via|by|through|manager is|prefer)$")
_NOT_FOR_THE_PROJECT = re.compile(
    r"(?i) -g\b|--user|\bglobal|\b(?:publish\w*|registry|dlx|uv (?:tool|pip|venv|python)|users|consumers|customers)\b"
    r"|install (?:-U )?(?:uv|poetry|pipx|pdm)\b"
)


class PackageManagerCheck:
    def __init__(self, project: ProjectFiles) -> None:
        self._project = project

    @cached_property
    def _in_use(self) -> dict[str, str]:
        """The package managers that the project uses, each with a file that shows it."""
        tree = self._project.tree
        found: dict[str, str] = {}
        for path in tree.named(r"package\.json|pyproject\.toml"):
            pattern = r'"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@|(?m:^\[tool\.(uv|poetry|pdm)\b)'
            found |= {"".join(names): path for names in re.findall(pattern, tree.read(path))}
        for family in _FAMILIES:
            for name, lock_files in family.items():
                for lock_file in lock_files:
                    lock_path = tree.find(lock_file)
                    if lock_path:
                        found[name] = lock_path
        return found

    def check(self, sentence: Sentence) -> Iterator[CheckResult]:
        for match in _MANAGER.finditer(sentence.text):
            name = match[1].lower()
            family = next(family for family in _FAMILIES if name in family)
            used = [manager for manager in family if manager in self._in_use]
            if not used or name in used or _NOT_FOR_THE_PROJECT.search(sentence.text):
                continue
            is_chosen = _INSTALLS.match(sentence.text, match.end()) or _CHOSEN.search(sentence.before(match.start()))
            stance = sentence.stance(*match.span())
            if stance in (Stance.CLAIM, Stance.UNSURE) and (is_chosen or sentence.is_quoted(match.start())):
                yield self._judge(sentence, match, family[name], used[0], stance)
                yield CodeMatch(self._in_use[used[0]], "packageManager")

    def _judge(
        self, sentence: Sentence, match: re.Match[str], lock_files: tuple[str, ...], used: str, stance: Stance
    ) -> CheckResult:
        """`match` is the manager that the fact names, with its `lock_files`. `used` is the project's own."""
        name = match[1].lower()
        history = self._project.history
        removal = next((each for file in lock_files for each in history.removals_of(file)), None)
        on_branches = history.paths_on_branches
        added_on_branch = next((on_branches[file] for file in lock_files if file in on_branches), None)
        reason = f"The project uses {used} ({self._in_use[used]}), not {name}"
        if removal:
            reason += f": {removal.path} was deleted in {removal.commit}."
        else:
            reason += "."

        removed_in = removal.commit if removal else None
        if stance is not Stance.CLAIM or history.differs_between_branches(removed_in, added_on_branch):
            return Doubt(reason)
        if removal:
            return Clue(match[1], reason)
        # These managers can run the scripts of a project that uses another.
        after = sentence.text[match.end() :]
        only_runs_scripts = name in ("npm", "bun", "uv", "pip") and re.match(r" (?:run|test|start|exec)", after)
        reads_the_same_files = name == "uv" and used == "pip"
        is_lock_file_ignored = any(self._project.tree.ignore_rules.covers(file) for file in lock_files)
        # A fact that names both, such as "pnpm, never npm", states a preference. A stray lock file does not undo it.
        is_preference = re.search(rf"(?i)\b{used}\b", sentence.text) and history.is_long
        if only_runs_scripts or reads_the_same_files or is_lock_file_ignored or is_preference:
            return Doubt(reason)
        return Clue(match[1], reason)
