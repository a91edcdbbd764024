"""Files proposals in a sandbox, as sla's features do."""

PROGRAM = """
import os
from sla.core import transaction
from sla.core.workspace import Workspace
from sla.store import changes, user_edits
from sla.store.store import Store
from sla.proposals.edits import FileEdit
from sla.proposals.edits_payload import EditsPayload
from sla.proposals.filing import Filer
from sla.proposals.proposal import Evidence, Proposal
from sla.proposals.skill_payload import SkillPayload

location, change = Workspace().locate(), changes.Change("")
store = Store(location)
filer = Filer(location.profile, change)

def propose(payload, **header):
    return filer.file(location, Proposal(payload=payload, **header))

def about(key, *occasions):
    evidence = [Evidence(each, f"said in {{each}}") for each in occasions or ["monday"]]
    return dict(key=key, evidence=evidence, benefit="Fewer slips.", verify="Watch the next one.")

def edit(name, before, after, *occasions):
    edits = [FileEdit(os.path.join(location.root, name), location.root, before, after)]
    return propose(EditsPayload(edits), kind="patch", title="Mend " + name, **about(name, *occasions))

def skill(name, body="Tag it.", **more):
    files = {{"SKILL.md": f"---\\nname: {{name}}\\ndescription: Use when releasing.\\n---\\n\\n{{body}}\\n", **more}}
    return propose(SkillPayload(name, files), kind="skill", target="repo", **about(name + body))

with transaction.begin(location.workspace) as txn:
    filed = [{calls}]
    if change.writes:
        changes.apply(txn, store, change)
print(*(each and each.id for each in filed))
"""


def file(box, *calls, **options):
    """All in one change. Returns the ids, or the id of a single one."""
    ids = box.python(PROGRAM.format(calls=", ".join(calls)), **options).stdout.split()
    found = [None if id == "None" else id for id in ids]
    return found if len(found) > 1 else found[0]


def edit(name, before, after, *occasions):
    return f"edit(*{(name, before, after, *occasions)!r})"
