"""Has a real model write triggers for the example facts, from the shipped protocol and the facts alone.

python benchmarks/triggers.py > prompt.txt
YOUR_MODEL < prompt.txt > tests/data/memory/triggers.jsonl
"""

import json

from scratch import Scratch, rows

print("You are a coding agent. This is in your context:\n")
print(Scratch("claude-code").run("sla", "context").stdout)
print("You are about to save each fact below. For each, print one line of JSON and nothing else:")
print('{"id": "ITS ID", "triggers": "what you would pass to --triggers"}\n')
for fact in rows("memory/facts.jsonl"):
    print(json.dumps(fact, ensure_ascii=False))
