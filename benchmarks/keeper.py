"""The keeper's pass without a model at several sizes of memory, and the processes it starts. Needs a POSIX shell.

    python benchmarks/keeper.py [--api] [--files N] [--runs N] [FACTS...]
    python benchmarks/keeper.py --promotions [FACTS...]

It times `sla keeper --no-model --dry-run`, or with `--api` only the reading and examining of the facts. Every fact
names different things, and one in ten is stale. Times are CPU seconds, git's included: the least of the runs.

With `--promotions` every fact is due for promotion, to the team scope or to AGENTS.md. It times the run that files a
proposal for each, and the next run, which finds them all waiting.
"""

import argparse
import json
import os
import resource
import shutil
import sys

from scratch import Scratch

EXAMINE = """
import json, os, sys
from sla.keeper.evidence import FactChecker
from sla.store import fact_file, facts, scopes

scope = scopes.Scope("repo", os.path.dirname(sys.argv[1]))
names = [name for name in os.listdir(scope.facts) if name != scopes.INDEX]
texts = {name: open(os.path.join(scope.facts, name), encoding="utf-8").read() for name in names}
read = [facts.Fact.from_fields(scope, name, fact_file.parse(text, name, name)) for name, text in texts.items()]
found = FactChecker.of([os.getcwd()]).examine(read)
print(json.dumps({"findings": [{"id": id, "kind": "stale"} for id, each in found.items() if each.stale]}))
"""
FORMS = (
    "Rules for ledger {n} live in `{path}`.",
    "Every refund of kind {n} goes through `settle_order_{n}()`.",
    "Rebuild report {n} with `pnpm run report:{n}` after changing its query.",
)


def path_of(n: int, folder: str = "src") -> str:
    return f"packages/p{n // 500}/{folder}/m{n // 25 % 20}/ledger_{n}.py"


def write(scratch: Scratch, path: str, text: str) -> None:
    (scratch.project / path).parent.mkdir(parents=True, exist_ok=True)
    (scratch.project / path).write_text(text, encoding="utf-8")


def source(n: int, verb: str = "settle") -> str:
    body = "".join(f"    total += order.lines[{line}].amount * {n}\n" for line in range(20))
    return f"def {verb}_order_{n}(order):\n    total = 0\n{body}    return total\n"


def commit(scratch: Scratch, scripts: list[int]) -> None:
    write(scratch, "package.json", json.dumps({"scripts": {f"report:{n}": f"report {n}" for n in scripts}}, indent=2))
    scratch.run("git", "add", "--all")
    scratch.run(
        "git", "-c", "gc.auto=0", "-c", "user.name=A", "-c", "user.email=a@example.test", "commit", "-qm", "Work"
    )


def build(scratch: Scratch, files: int, facts: int) -> None:
    for n in range(files - 1):
        write(scratch, path_of(n), source(n))
    scripts = list(range(2, facts, 3))
    commit(scratch, scripts)
    for n in range(0, facts, 10):
        if n % 3 == 0:
            (scratch.project / path_of(n)).unlink()
            write(scratch, path_of(n, "lib"), source(n))
        elif n % 3 == 1:
            write(scratch, path_of(n), source(n, "close"))
    commit(scratch, [n for n in scripts if n % 10])


def count_processes(scratch: Scratch) -> None:
    """Git is the only program that the pass runs, so a stand-in for it on the PATH sees every one."""
    stand_in = scratch.home / "bin" / "git"
    stand_in.parent.mkdir()
    stand_in.write_text(f'#!/bin/sh\necho >> "$HOME/processes"\nexec "{shutil.which("git")}" "$@"\n')
    stand_in.chmod(0o755)
    scratch.env["PATH"] = f"{stand_in.parent}{os.pathsep}{scratch.env['PATH']}"


def measure(scratch: Scratch, command: list[object]) -> tuple[float, int, int]:
    (scratch.home / "processes").write_text("")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    findings = json.loads(scratch.run(*command).stdout)["findings"]
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    stale = {finding["id"] for finding in findings if finding["kind"] == "stale"}
    return seconds, len((scratch.home / "processes").read_text()), len(stale)


def measure_promotions(size: int, *, has_agents_file: bool) -> tuple[int, float, float]:
    """Returns how many proposals were filed, and the seconds of the first run and of the next."""
    scratch = Scratch("claude-code")
    if has_agents_file:
        write(scratch, "AGENTS.md", "# Rules\n\n- Keep commits small.\n")
    notes = scratch.home / "notes"
    notes.mkdir()
    for n in range(size):
        text = f"---\nname: ledger-{n}\ntype: project\n---\n\nHave a second person check ledger {n}.\n"
        (notes / f"project_ledger-{n}.md").write_text(text, encoding="utf-8")
    scratch.run("sla", "import", notes, "--scope", "repo")
    scratch.run("sla", "config", "set", "keeper.promote_at", "1")
    count_processes(scratch)
    keeper: list[object] = ["sla", "keeper", "--no-model", "--json"]
    first_run, _, _ = measure(scratch, keeper)
    next_run, _, _ = measure(scratch, keeper)
    return len(scratch.json("proposals")), first_run, next_run


def show_promotions(sizes: list[int]) -> None:
    print("target      facts  proposals  seconds  ratio  next run  ratio")
    for target in ("team scope", "AGENTS.md"):
        results = [measure_promotions(size, has_agents_file=target == "AGENTS.md") for size in sizes]
        _, first_base, next_base = results[0]
        for size, (filed, first_run, next_run) in zip(sizes, results, strict=True):
            times = f"{first_run:7.1f}  {first_run / first_base:5.1f}  {next_run:8.1f}  {next_run / next_base:5.1f}"
            print(f"{target:10}  {size:5}  {filed:9}  {times}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--api", action="store_true")
    parser.add_argument("--promotions", action="store_true")
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("sizes", type=int, nargs="*")
    options = parser.parse_args()
    if options.promotions:
        show_promotions(sorted(options.sizes) or [100, 1_000, 2_000])
        return
    sizes = sorted(options.sizes) or [1_000, 5_500, 10_000]
    scratch = Scratch("claude-code")
    build(scratch, options.files, sizes[-1])
    scratch.run("sla", "remember", "Keep commits small.")
    count_processes(scratch)
    keeper = ["sla", "keeper", "--no-model", "--dry-run", "--json"]
    command: list[object] = [sys.executable, "-c", EXAMINE, scratch.facts] if options.api else [*keeper]
    print("facts  stale  processes  seconds  ratio  ms per further fact")
    times: dict[int, float] = {}
    for previous, size in zip([0, *sizes], sizes, strict=False):
        for n in range(previous, size):
            text = FORMS[n % 3].format(n=n, path=path_of(n))
            (scratch.facts / f"project_{n}.md").write_text(text + "\n", encoding="utf-8")
        times[size], processes, stale = min(measure(scratch, command) for _ in range(options.runs))
        slope = f"{1_000 * (times[size] - times[previous]) / (size - previous):.2f}" if previous else ""
        ratio = times[size] / times[sizes[0]]
        print(f"{size:5}  {stale:5}  {processes:9}  {times[size]:7.1f}  {ratio:5.2f}  {slope}", flush=True)


if __name__ == "__main__":
    main()
