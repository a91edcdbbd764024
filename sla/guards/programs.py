"""Follows the programs that only start another one, such as `sudo`, `xargs` and `bash -c`."""

from __future__ import annotations

from sla.guards import shell
from sla.guards.shell import Command
from sla.guards.shellwords import Unparsable

# How many programs may start one another, as in `sudo env bash -c`. Each reads the rest of the command again.
MAX_DEPTH = 20
_TOO_DEEP = "it is nested too deeply"
_SHELLS = ("bash", "sh", "zsh", "dash", "ksh", "ash")
# For each: its options that take a value, and those with which it starts nothing.
_WRAPPERS = {
    "builtin": ("", ""),
    "command": ("", "-v -V"),
    "doas": ("-u -C", "-C -L"),
    "env": ("-u -C -P -S --unset --chdir --split-string", ""),
    "exec": ("-a", ""),
    "ionice": ("-c -n --class --classdata", "-p"),
    "nice": ("-n --adjustment", ""),
    "nohup": ("", ""),
    "setsid": ("", ""),
    "stdbuf": ("-i -o -e --input --output --error", ""),
    "sudo": (
        "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir --chroot --role --type",
        "-l -e -v -V --list --edit --validate",
    ),
    "time": ("-f -o --format --output", ""),
    "timeout": ("-k -s --kill-after --signal", ""),
    "xargs": ("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars", ""),
}


def name_of(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def run_by(script: str, folder: str = "") -> tuple[list[Command], list[str]]:
    """The commands that the script may run, and why any part of it could not be parsed."""
    found: list[Command] = []
    problems = []
    scripts = [(script, folder, 0)]
    while scripts:
        script, folder, depth = scripts.pop()
        try:
            waiting = [(command, depth) for command in dict.fromkeys(shell.parse(script, folder))]
        except (Unparsable, RecursionError) as error:
            problems.append(str(error) if isinstance(error, Unparsable) else _TOO_DEEP)
            continue
        for command, depth in waiting:
            found.append(command)
            if depth > MAX_DEPTH:
                problems.append(_TOO_DEEP)
            elif command.words:
                scripts += [(text, command.folder, depth + 1) for text in _scripts(command)]
                waiting += [(_started_by(command, words), depth + 1) for words in _wrapped(command.words) if words]
    return found, problems


def _started_by(wrapper: Command, words: list[str]) -> Command:
    command = Command(words, wrapper.folder)
    command.inputs, command.outputs = wrapper.inputs, wrapper.outputs
    command.appended, command.fed_by = wrapper.appended, wrapper.fed_by
    return command


def split_options(words: list[str], valued: list[str]) -> tuple[dict[str, str], list[str]]:
    """The leading options with their values, and the words after them."""
    options: dict[str, str] = {}
    at = 0
    while at < len(words) and words[at].startswith("-"):
        word, at = words[at], at + 1
        if word == "--":
            break
        name, has_value, value = word.partition("=")
        if not word.startswith("--"):
            end = next((n for n, letter in enumerate(word) if n and f"-{letter}" in valued), len(word) - 1)
            options |= {f"-{letter}": "" for letter in word[1:end]}
            name, value = f"-{word[end]}", word[end + 1 :]
            has_value = value
        if name in valued and not has_value:
            value, at = "".join(words[at : at + 1]), at + 1
        options[name] = value
    return options, words[at:]


def _wrapped(words: list[str]) -> list[list[str]]:
    name = name_of(words[0])
    if name == "find":
        return _executed(words)
    if name not in _WRAPPERS:
        return []
    valued, idle = _WRAPPERS[name]
    options, rest = split_options(words[1:], valued.split())
    if options.keys() & {*idle.split(), "--help", "--version"}:
        return []
    if name == "env":
        rest = [*(options.get("-S") or options.get("--split-string", "")).split(), *rest]
    rest = rest[next((n for n, word in enumerate(rest) if not shell.is_assignment(word)), len(rest)) :]
    return [rest[1:] if name == "timeout" else rest]


def _executed(words: list[str]) -> list[list[str]]:
    """The commands that `find` runs."""
    found: list[list[str]] = []
    is_inside = False
    for word in words:
        if is_inside and word not in (";", "+"):
            found[-1].append(word)
        elif is_inside := word in ("-exec", "-execdir", "-ok", "-okdir"):
            found.append([])
    return found


def _scripts(command: Command) -> list[str]:
    name, *arguments = command.words
    if name == "eval":
        return [" ".join(arguments)]
    if name_of(name) not in _SHELLS:
        return []
    arguments = ["-" + word[1:] if word in ("+e", "+u", "+x", "+o", "+O") else word for word in arguments]
    options, rest = split_options(arguments, ["-o", "-O", "--rcfile", "--init-file"])
    if "-n" in options:
        return []
    return rest[:1] if "-c" in options else command.inputs if "-s" in options or not rest else []
