"""The payload that adds a new skill."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any

from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.screen import clean
from sla.proposals import checks, file_writes
from sla.proposals.edits import diff
from sla.proposals.proposal import AcceptancePlan, Payload, PlanRequest, Proposal
from sla.skills import catalog, spec
from sla.store import scopes, skill_files, skills, team_format
from sla.store.changes import Change
from sla.store.store import Store


@dataclass
class SkillPayload(Payload):
    """The proposal's target is the scope that the skill goes into."""

    name: str
    files: dict[str, str] = field(default_factory=dict)  # The text of each file, by its path in the skill's folder.

    def to_fields(self) -> dict[str, Any]:
        return asdict(self)

    def target_choices(self, store: Store) -> list[str]:
        return [scope.name for scope in store.scopes]

    def diffs(self) -> list[str]:
        """One diff for each file."""
        return [diff(f"{self.name}/{file}", None, text.encode()) for file, text in self.files.items()]

    def prepare(self, proposal: Proposal, location: Location) -> None:
        self.files = {file: clean(text).removesuffix("\n") + "\n" for file, text in self.files.items()}
        proposal.title = f"New skill: {self.name}"
        proposal.scope = proposal.target
        proposal.anywhere = proposal.target == "everywhere"

    def plan(self, proposal: Proposal, request: PlanRequest) -> AcceptancePlan:
        store = request.store
        target = request.target or proposal.target
        if target not in scopes.NAMES:
            names = ", ".join(scopes.NAMES)
            raise SlaError(f"A new skill goes into a scope, not into {target!r}. Use one of: {names}.")
        spec.check_name(self.name)

        plan = AcceptancePlan(proposal, Change("", {"by": "user"}))
        free_name = catalog.free_name(store.location, self.name)
        if free_name != self.name:
            plan.notes.append(f"The name {self.name} is taken, so this skill is called {free_name}.")
            main = self.files.get(skills.MAIN, "")
            self.files[skills.MAIN] = re.sub(r"(?m)^name:.*$", f"name: {free_name}", main, count=1)
            self._rename(proposal, free_name)

        scope = store.scope(target)
        if scope.is_team:
            quotes = [each.quote for each in proposal.evidence]
            self.files = team_format.skill_files(self.files, quotes, scope.team_checkout)
        proposal.target = target
        proposal.scope = target
        proposal.diff = "\n".join(self.diffs())
        catalog.add(plan.change, scope, self.name, self.files)
        checks.check_scope_writable(plan.change, scope)
        if skill_files.runs_code(self.files):
            file_writes.approve_skill(request.store.profile, plan, self.name, self.files)
        return plan

    def editable_texts(self, proposal: Proposal, location: Location) -> dict[str, str]:
        return self.files

    def revise(self, proposal: Proposal, request: PlanRequest, name: str, text: str) -> None:
        """A new name in the front matter renames the skill."""
        self.files[name] = text.removesuffix("\n") + "\n"
        name_line = re.search(r"""(?m)^name: *["']?([^"'\n]*)""", self.files.get(skills.MAIN, ""))
        if name_line:
            self._rename(proposal, name_line[1].strip())
        # Planning raises an error if the result is not a valid skill.
        request.plan_copy_of(proposal)

    def _rename(self, proposal: Proposal, name: str) -> None:
        proposal.title = proposal.title.replace(self.name, name)
        self.name = name
