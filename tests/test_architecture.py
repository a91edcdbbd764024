import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

from tests.support.product import ALL_AGENTS, read

ROOT = Path(__file__).parent.parent
# A package imports only from lower layers, or from its own without a cycle.
LAYERS = [
    ["core"],
    ["agents"],
    ["memory"],
    ["adapters", "formats", "guards"],
    ["history", "model"],
    ["install", "learn", "proposals", "schedule", "skills"],
    ["decide", "team"],
    ["distil", "inbox"],
    ["review", "keeper", "report", "improve", "sync"],
    ["hook"],
    ["cli"],
]
RANKS = {package: rank for rank, layer in enumerate(LAYERS) for package in layer}


def imports_of(package):
    found = set()
    for path in (ROOT / "adapters" if package == "adapters" else ROOT / "sla" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(read(path))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                found |= {
                    (prefix + alias.name).split(".")[1]
                    for alias in node.names
                    if (prefix + alias.name).startswith("sla.")
                }
    return (found & RANKS.keys()) - {package}


def test_imports_run_one_way():
    assert {path.parent.name for path in ROOT.glob("sla/*/__init__.py")} == RANKS.keys() - {"adapters"}
    graph = {package: imports_of(package) for package in RANKS}
    assert [(a, b) for a, imported in graph.items() for b in imported if RANKS[b] > RANKS[a]] == []
    TopologicalSorter(graph).prepare()
    assert graph["hook"] == {"core", "memory", "agents", "guards"}


def test_only_adapters_name_an_agent():
    sources = [
        path
        for folder in ("sla", "templates")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".md", ".j2")
    ]
    any_name = "|".join(name.partition("-")[0] for name in ALL_AGENTS)
    assert [path for path in sources if re.search(any_name, read(path), re.IGNORECASE)] == []
