"""What a sync transfers and how long it takes: `python benchmarks/sync.py [FACTS]`.

Two homes sync through a bare repository behind a stand-in for ssh, which counts every byte of git's protocol.
"""

import shlex
import statistics
import sys
import time
from pathlib import Path

from scratch import Scratch

from tests.support import stores

ROUNDS = 5
SSH = 'for last; do :; done; tee -a "$0.up" | sh -c "$last" | tee -a "$0.down"\n'


def machine(ssh: Path) -> Scratch:
    made = Scratch("claude-code")
    made.run("git", "remote", "add", "origin", "https://code.example.com/acme/shop")
    made.env |= {"GIT_SSH_COMMAND": f"sh {shlex.quote(str(ssh))}", "GIT_SSH_VARIANT": "simple"}
    made.env |= {
        "SLA_PASSPHRASE": "walnut ferry oboe granite",
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }
    return made


def main(count: int) -> None:
    host = Scratch("claude-code")
    ssh, remote = host.home / "ssh", host.home / "vault.git"
    ssh.write_text(SSH)
    host.run("git", "init", "--quiet", "--bare", remote)
    results: dict[str, list[tuple[float, ...]]] = {}

    def measure(label: str, where: Scratch, *arguments: str) -> None:
        counters = [ssh.with_suffix(suffix) for suffix in (".up", ".down")]
        for counter in counters:
            counter.write_bytes(b"")
        began = time.perf_counter()
        where.run("sla", *arguments)
        seconds = time.perf_counter() - began
        results.setdefault(label, []).append((*(counter.stat().st_size for counter in counters), seconds))

    a, b = machine(ssh), machine(ssh)
    stores.fill(a.facts, stores.filler(count))
    a.run("sla", "list")
    measure("first machine's setup", a, "sync", "setup", f"vault.invalid:{remote}")
    measure("second machine's setup", b, "sync", "setup", f"vault.invalid:{remote}")
    for number in range(ROUNDS):
        edited = a.facts / f"filler-{number}.md"
        edited.write_text(edited.read_text().replace("broke once", "broke twice"))
        measure("send an edit", a, "sync")
        measure("receive it", b, "sync")
        b.run("sla", "remember", f"Service {number} listens on port 80{number}0.")
        measure("send a new fact and its count", b, "sync")
        measure("receive them", a, "sync")
        measure("nothing to do", a, "sync")
        measure("sla list, for comparison", a, "list")
    ends = [sorted((fact["id"], fact["text"], fact["why"]) for fact in each.json("list")) for each in (a, b)]
    assert ends[0] == ends[1] and len(ends[0]) == count + ROUNDS

    print(f"{count:,} facts; medians of {ROUNDS}\n{'':<32}{'bytes up':>12}{'bytes down':>12}{'seconds':>9}")
    for label, rows in results.items():
        up, down, seconds = map(statistics.median, zip(*rows, strict=True))
        print(f"{label:<32}{up:>12,.0f}{down:>12,.0f}{seconds:>9.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
