"""A package manager that the project does not use."""

import re
from collections.abc import Iterator
from functools import cached_property

from sla.keeper.evidence.findings import Clue, CodeMatch, Doubt, Finding
from sla.keeper.evidence.project import ProjectFiles
from sla.keeper.evidence.sentences import Sentence, Stance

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


class Managers:
    def __init__(self, project: ProjectFiles) -> None:
        self._project = project

    @cached_property
    def _in_use(self) -> dict[str, str]:
        """Each with the file that shows it."""
        tree = self._project.tree
        found: dict[str, str] = {}
        for path in tree.named(r"package\.json|pyproject\.toml"):
            pattern = r'"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@|(?m:^\[tool\.(uv|poetry|pdm)\b)'
            found |= {"".join(names): path for names in re.findall(pattern, tree.read(path))}
        for family in _FAMILIES:
            found |= {name: at for name, locks in family.items() for lock in locks if (at := tree.find(lock))}
        return found

    def check(self, sentence: Sentence) -> Iterator[Finding]:
        for match in _MANAGER.finditer(sentence.text):
            name = match[1].lower()
            family = next(family for family in _FAMILIES if name in family)
            rivals = [rival for rival in family if rival in self._in_use]
            if not rivals or name in rivals or _NOT_FOR_THE_PROJECT.search(sentence.text):
                continue
            is_chosen = _INSTALLS.match(sentence.text, match.end()) or _CHOSEN.search(sentence.before(match.start()))
            stance = sentence.stance(*match.span())
            if stance in (Stance.CLAIM, Stance.UNSURE) and (is_chosen or sentence.is_quoted(match.start())):
                yield self._judge(sentence, match, family[name], rivals[0], stance is Stance.CLAIM)
                yield CodeMatch(self._in_use[rivals[0]], "packageManager")

    def _judge(
        self, sentence: Sentence, match: re.Match[str], locks: tuple[str, ...], rival: str, is_claim: bool
    ) -> Finding:
        name, history = match[1].lower(), self._project.history
        reason = f"The project uses {rival} ({self._in_use[rival]}), not {name}"
        gone = next((each for lock in locks for each in history.departures(lock)), None)
        on_branch = next((history.paths_on_branches[lock] for lock in locks if lock in history.paths_on_branches), None)
        reason += f": {gone.path} was deleted in {gone.commit}." if gone else "."
        if not is_claim or history.is_in_flux(gone.commit if gone else None, on_branch):
            return Doubt(reason)
        # These also run the scripts of another manager's project, and uv reads pip's files.
        only_runs = name in ("npm", "bun", "uv", "pip") and re.match(
            r" (?:run|test|start|exec)", match.string[match.end() :]
        )
        is_kept_out = any(self._project.tree.ignoring.covers(lock) for lock in locks)
        # "pnpm, never npm" beside npm's lockfile is the user's wish, which a stray file does not overrule.
        is_a_wish = re.search(rf"(?i)\b{rival}\b", sentence.text) and history.is_long
        if not gone and (only_runs or is_kept_out or is_a_wish or (rival == "pip" and name == "uv")):
            return Doubt(reason)
        return Clue(match[1], reason)
