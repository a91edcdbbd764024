"""Splits a command's arguments into options, their values and operands.

Only a program knows what its options mean, so tables settle the common cases. Their keys are a program, or a program
with subcommands. Where no table knows, the word after an option counts both as its value and as an operand.
"""

from __future__ import annotations

_CONTAINER_VALUES = (
    "-e -h -l -p -u -v -w --env --env-file --hostname --label --publish --user --volume --workdir --name --network "
    "--entrypoint --mount --platform"
)
# The options that take a value. An entry holds for all of its subcommands.
_VALUED = {
    "apt": "-c -o -t",
    "apt-get": "-c -o -t",
    "aws": "--profile --region --output --query",
    "cargo": "-p -F --package --features --manifest-path --target",
    "cp": "-t -S --target-directory --suffix",
    "curl": "-d -H -o -u -X --data --header --output --user --request",
    "docker compose exec": _CONTAINER_VALUES,
    "docker compose run": _CONTAINER_VALUES,
    "docker exec": _CONTAINER_VALUES,
    "docker run": _CONTAINER_VALUES,
    "gh": "-R --repo",
    "git checkout": "-b -B --orphan --conflict --pathspec-from-file",
    "git clean": "-e --exclude",
    "git clone": "-b -o --branch --origin --depth",
    "git commit": "-m -c -C -F --file --author --date --fixup --squash",
    "git log": "-n -S -G --author --since --until",
    "git merge": "-m -s -X -F --strategy --strategy-option",
    "git notes": "-m",
    "git pull": "-s -X --strategy --strategy-option",
    "git push": "-o --push-option",
    "git rebase": "-s -x -X --exec --strategy --strategy-option",
    "git restore": "-s --source",
    "git stash": "-m",
    "git switch": "-c -C --create --force-create --orphan --conflict",
    "git tag": "-m -F -u",
    "git worktree": "-b -B",
    "grep": "-e -f --regexp --file",
    "helm": "-n -f --namespace --values --set --kube-context",
    "install": "-t -m -o -g --target-directory --mode --owner --group",
    "kubectl": "-n -s -l -o -c --namespace --context --selector --output --container",
    "ln": "-t -S --target-directory --suffix",
    "make": "-C -f -I -o -W --directory --file",
    "mv": "-t -S --target-directory --suffix",
    "mysql": "-h -u -P -e --host --user --port --execute",
    "npm": "-C -w --prefix --workspace --tag --registry",
    "pip": "-r -c -i -t --requirement --constraint --index-url --target",
    "pnpm": "-C -F --dir --filter",
    "psql": "-h -p -U -c -f --host --port --username --command --file",
    "rsync": "-e --rsh --exclude --include",
    "sed": "-e -f -l --expression --file",
    "ssh": "-i -p -l -o -F -J -L -R",
    "sudo": "-u -g --user --group",
    "touch": "-r -d -t --reference --date",
    "truncate": "-r -s --reference --size",
}
_VALUED["pip3"] = _VALUED["pip"]
# These take free text in any program.
_TEXTS = ("--message", "--grep", "--title", "--body")
# Other spellings of an option or a subcommand, each with the one that is compared.
_SYNONYMS = {
    "ansible-playbook": "-C=--dry-run --check=--dry-run",
    "apt": "-s=--dry-run --simulate=--dry-run",
    "apt-get": "-s=--dry-run --simulate=--dry-run",
    "aws": "--dryrun=--dry-run",
    "bun": "i=install",
    "cargo publish": "-n=--dry-run",
    "docker compose down": "-v=--volumes",
    "git add": "-A=--all -f=--force -n=--dry-run",
    "git branch": "-d=--delete -f=--force",
    "git checkout": "-f=--force -p=--patch",
    "git clean": "-f=--force -n=--dry-run",
    "git commit": "-a=--all -m=--message -n=--no-verify",
    "git mv": "-n=--dry-run",
    "git prune": "-n=--dry-run",
    "git push": "-d=--delete -f=--force -n=--dry-run",
    "git rebase": "-i=--interactive",
    "git rm": "-n=--dry-run",
    "go build": "-n=--dry-run",
    "kubectl": "-n=--namespace",
    "make": "-n=--dry-run --just-print=--dry-run",
    "npm": "i=install add=install run-script=run -g=--global -D=--save-dev -v=--version -?=--help --usage=--help",
    "pnpm": "i=install -g=--global -D=--save-dev",
    "psql": "-h=--host",
    "rm": "-r=--recursive -R=--recursive -f=--force",
    "rsync": "-n=--dry-run",
    "sed": "-i=--in-place",
    "terraform": "-help=--help -version=--version",
}
# Their long options have one dash.
_UNCLUSTERED = ("find", "go", "java", "terraform", "gcc", "clang", "ffmpeg", "openssl")


def is_option(word: str) -> bool:
    return word.startswith("-") and len(word) > 1


def plain(operand: str) -> str:
    return operand.removeprefix("./").rstrip("/") or operand[:1]


def keys_of(command: list[str]) -> list[str]:
    """For `git stash drop`, they are `git`, `git stash` and `git stash drop`."""
    return [" ".join(command[: length + 1]) for length in range(len(command))]


def _entries(table: dict[str, str], command: list[str]) -> list[str]:
    return [word for key in keys_of(command) for word in table.get(key, "").split()]


def valued_in(command: list[str]) -> list[str]:
    return [*_entries(_VALUED, command), *_TEXTS]


def synonyms_in(command: list[str]) -> dict[str, str]:
    pairs = (entry.partition("=") for entry in _entries(_SYNONYMS, command))
    return {spelling: name for spelling, _, name in pairs}


class Option:
    """`position` is the number of operands before it. `next_operand` is one that may be its value."""

    def __init__(self, name: str, position: int, is_whole_word: bool) -> None:
        self.name = name
        self.position = position
        self.is_whole_word = is_whole_word
        self.value: str | None = None
        self.next_operand: str | None = None

    def may_have(self, value: str) -> bool:
        return any(each is not None and plain(each) == plain(value) for each in (self.value, self.next_operand))


class Arguments:
    """The words after `command`, which is a program and its subcommands. `dashes` counts the operands before `--`."""

    def __init__(self, command: list[str], words: list[str], also_valued: list[str] | None = None) -> None:
        self.options: list[Option] = []
        self.operands: list[str] = []
        self.dashes: int | None = None
        self._program = command[0]
        self._valued = valued_in(command) + (also_valued or [])
        self._synonyms = synonyms_in(command)
        self._read(words)

    def named(self, *names: str) -> list[Option]:
        return [option for option in self.options if option.name in names]

    def value_of(self, *names: str) -> str | None:
        found = self.named(*names)
        return found[-1].value if found else None

    def before(self, position: int) -> Option | None:
        """The option whose value the operand at this position may be."""
        found = (each for each in self.options if each.position == position and each.next_operand is not None)
        return next(found, None)

    def _read(self, words: list[str]) -> None:
        remaining = iter(words)
        previous = ""
        undecided = None
        for word in remaining:
            if word == "--":
                self.dashes = len(self.operands)
                self.operands += remaining
                return
            is_text = previous in ("-m", "-am") or " " in word.partition("=")[0]
            previous = word
            if is_text or not is_option(word):
                if undecided:
                    undecided.next_operand = word
                undecided = None
                self.operands.append(word)
                continue
            names, value = self._split(word)
            if value is None and names[-1] in self._valued:
                value = next(remaining, None)
                previous = ""
            for name in names:
                self.options.append(Option(self._synonyms.get(name, name), len(self.operands), name == word))
            self.options[-1].value = value
            undecided = self.options[-1] if value is None else None

    def _split(self, word: str) -> tuple[list[str], str | None]:
        """The options in one word, as `-r` and `-f` in `-rf`, and the value that is attached to the last."""
        name, equals, value = word.partition("=")
        whole = [name], value if equals else None
        if word.startswith("--") or self._program in _UNCLUSTERED:
            return whole
        letters: list[str] = []
        for end, letter in enumerate(word[1:], 2):
            if not letter.isalpha():
                # In `-j4` or `-Dkey=1`, only the first letter is sure to be an option.
                return letters[:1] + whole[0], whole[1]
            letters.append(f"-{letter}")
            # The suffix of `sed -i.bak` is optional, so it is a value only when it is attached.
            if letters[-1] in self._valued or (self._program, letter) == ("sed", "i"):
                return letters, word[end:].removeprefix("=") or None
        return letters, None
