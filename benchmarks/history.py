"""Indexing time and memory at two sizes, against merely parsing the same bytes. Needs Linux or macOS.

    python benchmarks/history.py [MEGABYTES...]

The transcripts are in Claude Code's format: turns from the test data, with Python's own source as tool output.
"""

import json
import random
import sys
import sysconfig
import time
import uuid
from pathlib import Path

from scratch import Scratch, rows

FILE_BYTES = 5_000_000
MEASURE = """
import json, resource, statistics, sys, time
from sla.core.workspace import Workspace
from sla.agents.history.index import History

def timed(work):
    start = time.process_time()
    work()
    return time.process_time() - start

with History(Workspace()) as history:
    found = {"seconds": timed(history.update)}
    found["peak"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    if texts := json.load(sys.stdin):
        options = {"project": Workspace().locate().project.id, "without_conversation": ""}
        found["passages"] = statistics.median(timed(lambda: history.passages(text, **options)) for text in texts)
        found["search"] = timed(lambda: history.search("import error"))
print(json.dumps(found))
"""


class Writer:
    def __init__(self, scratch: Scratch) -> None:
        self.random, self.project = random.Random(0), str(scratch.project)
        self.folder = scratch.home / ".claude" / "projects" / "project"
        self.folder.mkdir(parents=True)
        self.turns = [row["text"] for row in rows("turns.jsonl")]
        modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        self.code = "".join(path.read_text(encoding="utf-8", errors="replace") for path in modules)

    def _code(self, median: int) -> str:
        start = self.random.randrange(len(self.code))
        return self.code[start : start + min(50_000, int(median * self.random.lognormvariate(0, 1.2)))]

    def _row(self, kind: str, content: object, **more: object) -> str:
        common = {"uuid": str(uuid.uuid4()), "timestamp": "2026-01-05T09:00:00Z", "cwd": self.project}
        return json.dumps({"type": kind, "message": {"role": kind, "content": content}, **common, **more}) + "\n"

    def _turn(self) -> str:
        lines = [self._row("user", " ".join(self.random.sample(self.turns, 2)))]
        for _ in range(5):
            id, output = str(uuid.uuid4()), self._code(1_500)
            call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": self._code(60)}}
            result = {"type": "tool_result", "tool_use_id": id, "content": output}
            lines += [self._row("assistant", [call]), self._row("user", [result], toolUseResult={"stdout": output})]
        return "".join([*lines, self._row("assistant", self._code(500))])

    def add(self, name: str, size: int) -> None:
        with (self.folder / f"{name}.jsonl").open("a", encoding="utf-8") as file:
            while size > 0:
                size -= file.write(self._turn())


def parsing_seconds(folder: Path) -> float:
    start = time.process_time()
    for path in folder.iterdir():
        with path.open("rb") as lines:
            for line in lines:
                json.loads(line)
    return time.process_time() - start


def measure(megabytes: int) -> dict[str, str]:
    scratch = Scratch("claude-code")
    writer = Writer(scratch)
    # Half is one file, so that memory must be flat in a file's size too.
    writer.add("long", megabytes * 500_000)
    for number in range(max(1, megabytes * 500_000 // FILE_BYTES)):
        writer.add(str(number), FILE_BYTES)

    def update(texts: list[str]) -> dict[str, float]:
        return json.loads(scratch.run(sys.executable, "-c", MEASURE, input=json.dumps(texts)).stdout)

    parsing, first, second = parsing_seconds(writer.folder), update([]), update([])
    writer.add("long", 1_000_000)
    grown = update(writer.turns[:50])
    return {
        "First run, CPU seconds": f"{first['seconds']:.1f}",
        "… milliseconds per MB": f"{first['seconds'] / megabytes * 1e3:.0f}",
        "… times merely parsing": f"{first['seconds'] / parsing:.1f}",
        "… peak memory, MB": f"{first['peak'] / 1e6:.0f}",
        "Second run, ms": f"{second['seconds'] * 1e3:.0f}",
        "After 1 MB more, ms": f"{grown['seconds'] * 1e3:.0f}",
        "A search for two common words, ms": f"{grown['search'] * 1e3:.0f}",
        "Passages, median ms": f"{grown['passages'] * 1e3:.0f}",
        "Index, MB": f"{next(scratch.home.rglob('history.sqlite')).stat().st_size / 1e6:.0f}",
    }


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [50, 500]
    results = [measure(size) for size in sizes]
    print(f"{'':36}", *(f"{size:>5} MB" for size in sizes))
    for name in results[0]:
        print(f"{name:36}", *(f"{result[name]:>8}" for result in results))
