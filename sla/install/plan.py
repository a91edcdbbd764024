"""Collects what should be wired, and turns it into one transaction."""

import copy
import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sla import agents
from sla.agents.declarations import Feed, Insert, Notes, Reads, Site, View
from sla.agents.splice import WholeFile
from sla.core import feeds, git, transaction
from sla.core.errors import SlaError
from sla.core.projects import Location, Project
from sla.core.transaction import Transaction, Write
from sla.core.workspace import Workspace
from sla.install import launcher
from sla.install.reconcile import Step, reconcile
from sla.install.record import InstallRecord, Owner
from sla.learn import native
from sla.runtime import checkout, files, paths
from sla.store import linker, scopes, skill_cache, views

SLA_ITSELF = ""


class InstallPlan:
    """Changes the registry and the record in memory. Nothing is written before `apply`."""

    def __init__(self, workspace: Workspace, folder: str) -> None:
        self.registry = workspace.editable_registry()
        self.location: Location = self.registry.locate(folder)
        self.record = InstallRecord()
        self.steps: list[Step] = []
        self._wanted: dict[Owner, Sequence[Insert]] = {}
        self._positions = feeds.positions()
        self._enrolment_before = self._enrolment()
        self._follow_a_move()
        self._views_before = self._all_views()
        self._views_here: list[tuple[str, dict[str, Any]]] = []
        self._skills = linker.Layout()
        self._served_before = [
            root for project in self.registry.projects.values() if project.checkouts for root in linker.roots(project)
        ]

    @property
    def workspace(self) -> Workspace:
        return self.registry.workspace

    def choose_profile(self) -> None:
        """Go on in the profile of the plan's location, which may now be another project than it was."""
        name, _reason = self.location.choose_profile()
        self.registry.switch_profile(name)

    def _follow_a_move(self) -> None:
        """The marker has found the project in a new place, and the old one is gone."""
        project, root, git_dir = self.location.project, self.location.root, self.location.git_dir
        marked = {
            o.folder for o in self.record.owners() if project and (o.agent, o.project) == (SLA_ITSELF, project.id)
        }
        gone = [folder for folder in marked if not os.path.exists(folder)]
        if not project or git_dir in marked or len(gone) != 1 or self.location.checkout.marker != project.id:
            return
        old, new = os.path.dirname(gone[0]), os.path.dirname(git_dir) or root

        def moved(value: Any) -> Any:
            if isinstance(value, dict):
                return {moved(key): moved(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(map(moved, value))
            return new + value[len(old) :] if isinstance(value, str) and paths.is_within(value, old) else value

        self.record.relocate(moved)
        project.checkouts, self._positions = moved(project.checkouts), moved(self._positions)

    def site(self, agent: str, *, by_init: bool = False) -> Site:
        location, is_global = self.location, agent in self.registry.global_agents
        project_id = location.project.id if location.project else ""
        root, record = Path(location.root), self.record
        return Site(
            self.registry.workspace,
            root,
            location.git_dir,
            project_id,
            is_global,
            by_init,
            record.original,
            record.settings,
            record.is_slas,
            self._views_of_older_checkouts(),
        )

    def _views_of_older_checkouts(self) -> frozenset[str]:
        found: set[str] = set()
        for root, wired in self.location.project.checkouts.items() if self.location.project else ():
            if root == self.location.root:
                break
            if os.path.isdir(root):
                found.update(view["path"] for wiring in wired.values() for view in wiring["views"])
        return frozenset(found)

    def check_configs(self, agent: str) -> None:
        for path, format in agents.adapter(agent).configs(self.site(agent)):
            self.record.settings(path, format)

    def wire_launcher(self) -> None:
        self._wanted[Owner(SLA_ITSELF, "user", "")] = launcher.inserts()

    def wire_user(self, agent: str) -> None:
        """Owned per config folder, so that someone with two of them can wire both."""
        adapter = agents.adapter(agent)
        self._wanted[Owner(agent, "user", str(adapter.folder()))] = adapter.user(self.site(agent))

    def wire_checkout(self, agent: str, *, by_init: bool = False) -> None:
        adapter, project, root = agents.adapter(agent), self.location.register(), self.location.root
        site = self.site(agent, by_init=by_init)
        if by_init:
            self._wanted[Owner(agent, "init", root, project.id)] = adapter.checkout_by_init(site)
        wants = adapter.checkout(site)
        self._wanted[Owner(agent, "checkout", root, project.id)] = [want for want in wants if isinstance(want, Insert)]
        histories = [
            {"kind": "history", "path": str(w.path), "typed": str(w.typed)} for w in wants if isinstance(w, Feed)
        ]
        wiring: dict[str, list[Any]] = {
            "views": [{**asdict(want), "path": str(want.path)} for want in wants if isinstance(want, View)],
            "feeds": histories + [{"kind": "notes", "path": str(w.path)} for w in wants if isinstance(w, Notes)],
            "reads": [str(want.path) for want in wants if isinstance(want, Reads)],
        }
        project.checkouts.setdefault(root, {})[agent] = wiring
        self._views_here += [(root, view) for view in wiring["views"]]
        for feed in wiring["feeds"]:
            if feed["path"] not in self._positions:
                self._positions[feed["path"]] = native.skip_to_end(feed, scopes.at(self.location)[0])

    def mark_repository(self) -> None:
        if self.location.git_dir:
            id = self.location.register().id
            marker = Path(self.location.git_dir, checkout.MARKER)
            insert = Insert(
                marker, "text", WholeFile(id + "\n", owned=True), "finds the memory if you move this folder"
            )
            self._wanted[Owner(SLA_ITSELF, "init", self.location.git_dir, id)] = [insert]

    def unwire_repository(self, project: Project, roots: list[str]) -> None:
        """Take out of this repository, whose checkouts are at `roots`, all that it has from that project."""
        git_dir = self.location.git_dir
        for root in roots:
            if root not in project.checkouts:
                self._note_copied_files(project, root)
            project.checkouts.pop(root, None)
        for owner in self.record.owners():
            if owner.project == project.id and owner.folder in (git_dir, *roots):
                self._wanted[owner] = []
        self._served_before += roots

    def _note_copied_files(self, project: Project, copy: str) -> None:
        """A checkout that was made with `cp -r` holds what sla put into the original, and no record says so."""
        for original, wired in project.checkouts.items():
            self.record.add_copies(original, copy, Owner(SLA_ITSELF, "checkout", copy, project.id))
            for view in (view for wiring in wired.values() for view in wiring["views"]):
                path = copy + view["path"].removeprefix(original)
                if paths.is_within(view["path"], original) and views.is_replaceable(path, copy):
                    self._views_before[path] = {**view, "path": path}

    def drop_unused(self) -> None:
        """Unwire whatever no enrolment needs any more."""
        registry = self.registry
        # A project whose folder is not there counts too: it may be renamed, or on a disk that is not mounted.
        in_use = {
            *registry.global_agents,
            *(agent for project in registry.projects.values() for agent in project.agents),
        }
        for owner in self.record.owners():
            picked = registry.projects[owner.project].agents if owner.project in registry.projects else []
            served = {"user": in_use, "init": picked, "checkout": [*picked, *registry.global_agents]}[owner.layer]
            if not (owner.agent in served if owner.agent else served):
                self._wanted[owner] = []
        for project in registry.projects.values():
            for root in () if project.agents else filter(os.path.isdir, linker.roots(project)):
                there = registry.locate(root)
                for path in views.generated_for_team(root) if there.project is project else ():
                    self.steps.append(Step(transaction.put(path, None), "generated; the team's facts are kept"))
            served = [*project.agents, *registry.global_agents]
            kept = {root: {a: w[a] for a in w if a in served} for root, w in project.checkouts.items()}
            project.checkouts = {root: wired for root, wired in kept.items() if wired}
            folder = paths.home("views", project.id)
            for name in files.names(folder) if not served else ():
                self.steps.append(Step(transaction.put(os.path.join(folder, name), None)))

    def create(self, path: str, content: str, purpose: str) -> None:
        if not os.path.lexists(path):
            self.steps.append(Step(transaction.put(path, content), purpose))

    def missing_inserts(self) -> list[str]:
        """In place of `finish`, for a plan that is only compared with the disk."""
        return [
            step.write.path for step in reconcile(self.workspace.profile, self.record, self._wanted) if step.purpose
        ]

    def finish(self) -> None:
        self.steps = [*reconcile(self.workspace.profile, self.record, self._wanted), *self.steps]
        self._plan_views()
        self.steps = list(
            {step.write.path: step for step in self.steps if step.write.before != step.write.after}.values()
        )
        created = [step.write.path for step in self.steps if step.write.before is None]
        folders = {new for path in created for new in files.missing_folders(os.path.dirname(path))}
        outside = {folder for folder in folders if not paths.is_within(folder, os.path.realpath(paths.home()))}
        self.record.folders = sorted({*filter(os.path.isdir, self.record.folders), *outside} - {paths.home()})
        followed = {feed["path"] for wiring in self._wirings() for feed in wiring["feeds"]}
        positions = {path: position for path, position in self._positions.items() if path in followed}
        usage_record = dict.fromkeys([self.registry.path, self.registry.copy_path], self.registry.to_json())
        usage_record[self.record.path] = self.record.to_json()
        for path, value in {**usage_record, feeds.path(): positions, skill_cache.homes_path(): self._homes()}.items():
            if json.loads(json.dumps(value)) != (files.read_json(path) or {}):
                self.steps.append(Step(transaction.put_json(path, value)))

    def _homes(self) -> linker.Homes:
        owners = sorted(owner for owner in self.record.owners() if owner.layer == "user")
        return {agent: [o.folder for o in owners if o.agent == agent] for agent in self.registry.global_agents}

    def _locations_seen_from(self, profile_name: str) -> list[Location]:
        """The checkouts as this plan leaves them, in a workspace of that profile."""
        registry = copy.copy(self.registry)
        registry.switch_profile(profile_name)
        here = copy.copy(self.location)
        here.registry = registry
        by_root = {location.root: location for location in [*linker.locations(registry), here]}
        return list(by_root.values())

    def plan_skills(self) -> None:
        """After `finish`: the links and copies that come and go with the enrolment."""
        homes, layout = self._homes(), self._skills
        layout.add_home(homes, self.registry, linker.stored_homes())
        for root in [*self._served_before, *([self.location.root] if self.location.project else [])]:
            layout.sweep(root)
        for name in {project.profile for project in self.registry.projects.values()} | {self.workspace.profile.name}:
            for location in self._locations_seen_from(name):
                if location.project and location.agents:
                    layout.add_checkout(location, homes)
        for path, entry in layout.changes().items():
            before = b"" if os.path.lexists(path) else None
            what = "a link to a skill" if (entry.target if entry else os.path.islink(path)) else "a copy of a skill"
            purpose = f"{what}, kept out of git" if entry else f"{what}; the skill itself is kept"
            self.steps.append(Step(Write(path, before, b"" if entry else None), purpose, is_skill=True))

    def _wirings(self) -> list[dict[str, Any]]:
        checkouts = [wired for project in self.registry.projects.values() for wired in project.checkouts.values()]
        return [wiring for wired in checkouts for wiring in wired.values()]

    def _all_views(self) -> dict[str, dict[str, Any]]:
        return {view["path"]: view for wiring in self._wirings() for view in wiring["views"]}

    def _plan_views(self) -> None:
        """Views are created empty. `views.publish` fills them once the plan is applied."""
        current = self._all_views()
        for path, view in self._views_before.items():
            if path not in current and views.VIEW_MARK in files.read_text(path)[:500] and not git.is_tracked(path):
                self.steps.append(Step(transaction.put(path, None), "generated context"))
                if view["self_ignoring"] and files.read_text(views.ignore_file(view)) == views.IGNORE_ALL:
                    self.steps.append(Step(transaction.put(views.ignore_file(view), None)))
        for root, view in self._views_here:
            if not views.is_replaceable(view["path"], root):
                raise SlaError(
                    f"sla needs {view['path']}, which is not its own file or lies behind a link. Move it away."
                )
            if view["self_ignoring"]:
                self.create(views.ignore_file(view), views.IGNORE_ALL, "keep generated context out of git")
            self.create(view["path"], views.blank(view), "generated context, kept up to date")

    def _enrolment(self) -> object:
        picks = {
            id: (project.agents, project.learn_into) for id, project in self.registry.projects.items() if project.agents
        }
        return self.registry.global_agents, picks

    @property
    def changes_enrolment(self) -> bool:
        return self._enrolment() != self._enrolment_before

    @property
    def shown(self) -> list[Step]:
        return [step for step in self.steps if step.purpose]

    def apply(self, txn: Transaction) -> None:
        # First, since nothing would lead to a checkout's links once its enrolment is gone.
        self._skills.carry_out(txn, self.workspace.profile, only_removals=True)
        txn.commit([step.write for step in self.steps if not step.is_skill])
        self._skills.carry_out(txn, self.workspace.profile)
        if any(step.write.after is None for step in self.steps):
            files.remove_empty(self.record.folders)
