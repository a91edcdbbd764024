"""Everything that the report shows, as the data that `--json` prints.

The numbers come from the log. The words that go with them come from the files and the journal, so a purge removes them.
"""

import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from sla.core.projects import Location
from sla.core.screen import clean, clean_line
from sla.core.wording import local_day
from sla.proposals import storage
from sla.report import suggesting, weeks
from sla.report.corrections import TEACHING, Corrections
from sla.report.log import Event, Log
from sla.skills import catalog
from sla.store import guard_state, journal
from sla.store.facts import Fact, shorten
from sla.store.store import Store

Row = dict[str, Any]

_MAX_QUOTE = 500


class Figures:
    """Of the project with this id, whose place is the only one given, or with no id of every project."""

    def __init__(self, log: Log, locations: list[Location], project: str) -> None:
        self._log, self._locations, self._project = log, locations, project
        self._names = {id: each.name or "no project" for id, each in locations[0].registry.projects.items()}
        self._facts: dict[str, Fact] = {}
        self._guards: dict[str, list[str]] = {}
        for store in map(Store, locations):
            for fact in [*store.facts(), *store.facts(archived=True)]:
                self._facts.setdefault(fact.id, fact)
                self._guards.setdefault(fact.id, _guards(fact, store.location))
        self._sorting = Corrections(log)
        self._corrections = [each for each in self._sorting.all() if project in ("", each.project)]
        self._repeats = [each for each in self._corrections if each.kind == "repeat"]
        self._denials = [each for each in log.events if each.kind == "denied" and project in ("", each.project)]
        self._repeated = Counter(each.fact for each in self._repeats)
        self._denied = Counter(self._sorting.heir_of(each.fact) for each in self._denials)
        self._calls = [call for call in log.calls if project in ("", call.project)]
        self._turns = log.human_turns(project)

    def to_json(self) -> Row:
        by_week = weeks.tally(self._amounts())
        totals = {name: sum(week[name] for week in by_week) for name in weeks.COUNTS}
        return {
            "project": self._names.get(self._project, "") if self._project else None,
            "date": local_day(time.time()),
            "totals": totals | {"rate": weeks.rate(totals["repeats"], totals["turns"])},
            "trend": weeks.trend(by_week),
            "weeks": by_week,
            "facts": self._learned(),
            "broken": self._broken(),
            "stopped": self._stopped(),
            "skills": self._skills(),
            "retired": self._retired(),
            "waiting": self._waiting(),
            "context": self._context(),
            "cost": self._cost(),
        }

    def _amounts(self) -> Iterator[tuple[float, str, int]]:
        yield from ((turn.at, "turns", 1) for turn in self._turns)
        yield from ((each.at, "corrections", 1) for each in self._corrections)
        yield from ((each.at, "repeats", 1) for each in self._repeats)
        yield from ((each.at, "undelivered", 1) for each in self._corrections if each.kind == "undelivered")
        yield from ((each.at, "denials", 1) for each in self._denials)
        yield from ((call.at, "calls", 1) for call in self._calls)
        yield from ((call.at, "tokens", call.tokens_in + call.tokens_out) for call in self._calls)

    def _about(self, id: str) -> Row:
        fact = self._facts.get(id)
        return {"id": id, "text": clean_line(fact.rule) if fact else "(a fact that has been erased)"}

    def _learned(self) -> list[Row]:
        """Newest first. A fact that was written by hand, or by a teammate, has no date."""
        lessons: dict[str, list[Event]] = defaultdict(list)
        for event in self._log.events:
            if event.kind in TEACHING and not event.merged:
                lessons[self._sorting.heir_of(event.fact)].append(event)
        changes = {event.change for id in self._facts for event in lessons[id]}
        said = {entry.id: entry.source.get("quote", "") for entry in journal.entries(*changes)} if changes else {}
        newest = sorted(self._facts.values(), key=lambda fact: -min((each.at for each in lessons[fact.id]), default=0))
        return [self._fact_row(fact, lessons[fact.id], said) for fact in newest]

    def _fact_row(self, fact: Fact, lessons: list[Event], said: dict[str, str]) -> Row:
        quotes = [
            {
                "date": local_day(each.at),
                "agent": clean_line(each.agent),
                "text": shorten(clean(said[each.change]), _MAX_QUOTE),
            }
            for each in lessons
            if said.get(each.change)
        ]
        is_imported = lessons and lessons[0].change in self._sorting.imports
        return self._about(fact.id) | {
            "title": clean_line(fact.title),
            "why": clean_line(fact.why),
            "type": fact.type,
            "scope": fact.scope.name,
            "project": self._names.get(fact.scope.owner, ""),
            "archived": fact.scope.archived,
            "source": "imported" if is_imported else "taught" if lessons else "written by hand",
            "learned": local_day(lessons[0].at) if lessons else None,
            "quotes": quotes,
            "repeats": self._repeated[fact.id],
            "denials": self._denied[fact.id],
            "guards": self._guards.get(fact.id, []),
        }

    def _broken(self) -> list[Row]:
        last = {each.fact: each.at for each in self._repeats}
        living = [fact for id in last if (fact := self._facts.get(id)) and not fact.scope.archived]
        return [
            self._about(fact.id)
            | {
                "repeats": self._repeated[fact.id],
                "last": local_day(last[fact.id]),
                "guards": self._guards.get(fact.id, []),
            }
            | {"project": self._names.get(fact.scope.owner, ""), "command": clean_line(suggesting.command_for(fact))}
            for fact in sorted(living, key=lambda fact: (-self._repeated[fact.id], -last[fact.id]))
        ]

    def _stopped(self) -> list[Row]:
        by_fact: dict[str, list[Event]] = defaultdict(list)
        for event in self._denials:
            by_fact[self._sorting.heir_of(event.fact)].append(event)
        return [
            self._about(id)
            | {"denials": count, "last": local_day(by_fact[id][-1].at), "guards": self._guards.get(id, [])}
            | {"kinds": dict(Counter(clean_line(event.guard) for event in by_fact[id]))}
            for id, count in self._denied.most_common()
        ]

    def _skills(self) -> list[Row]:
        uses: dict[str, list[Event]] = defaultdict(list)
        for event in self._log.events:
            if event.kind == "used" and self._project in ("", event.project):
                uses[event.fact].append(event)
        rows = {}
        for skill in (skill for location in self._locations for skill in catalog.everything(location)):
            owner = skill.scope.owner if skill.scope else ""
            own = [event for event in uses[catalog.event_id(skill.name)] if owner in ("", event.project)]
            # The user's own skills are listed only once they have been used.
            if skill.scope or own:
                rows[skill.name, owner] = {
                    "name": clean_line(skill.name),
                    "description": skill.description,
                    "project": self._names.get(owner, ""),
                    "uses": len({event.conversation or event.at for event in own}),
                    "last": local_day(own[-1].at) if own else None,
                }
        return sorted(rows.values(), key=lambda row: (-row["uses"], row["name"]))

    def _retired(self) -> list[Row]:
        """Newest first, while still archived. All events of a weekly run carry one project, so that is no guide."""
        shelved: dict[str, tuple[str, str]] = {
            catalog.event_id(skill.name): (f"The skill {skill.name}", skill.reason)
            for location in self._locations
            for skill in catalog.archived(location)[::-1]
        }
        shelved |= {id: (fact.rule, fact.reason) for id, fact in self._facts.items() if fact.scope.archived}
        latest = {each.fact: each for each in self._log.events if each.kind in ("forgotten", "replaced", "archived")}
        return [
            {"id": each.fact, "text": clean_line(shelved[each.fact][0]), "reason": clean_line(shelved[each.fact][1])}
            | {"date": local_day(each.at), "successor": each.by or None}
            for each in sorted(latest.values(), key=lambda event: -event.at)
            if each.via == "keeper" and each.fact in shelved
        ]

    def _waiting(self) -> list[Row]:
        found = storage.at(self._locations[0]) if self._project else storage.everything()
        return [
            {
                "id": each.id,
                "kind": clean_line(each.kind),
                "text": clean_line(each.text),
                "reason": clean_line(each.reason),
            }
            | {"project": self._names.get(each.project, "")}
            for each in found
            if each.is_waiting
        ]

    def _context(self) -> Row:
        """In bytes, over the conversations in which a person typed something and sla saw what it gave."""
        given = (self._log.given.get(name) for name in {turn.conversation for turn in self._turns})
        sizes = [sum(each.size for each in records) for records in given if records]
        return {
            "conversations": len(sizes),
            "bytes": sum(sizes),
            "mean": round(statistics.mean(sizes)) if sizes else None,
            "median": round(statistics.median(sizes)) if sizes else None,
            "largest": max(sizes, default=None),
        }

    def _cost(self) -> list[Row]:
        rows = []
        for purpose, count in Counter(call.purpose for call in self._calls).most_common():
            calls = [call for call in self._calls if call.purpose == purpose]
            rows.append(
                {"purpose": clean_line(purpose), "calls": count, "failed": sum(call.has_failed for call in calls)}
                | {name: sum(getattr(call, name) for call in calls) for name in ("tokens_in", "tokens_out")}
                | {"estimated": any(call.is_estimated for call in calls)}
            )
        return rows


def _guards(fact: Fact, location: Location) -> list[str]:
    """Those that are on, or only lifted for a while."""
    found = [] if fact.scope.archived else guard_state.of(fact)
    return [clean_line(each.spelling) for each in found if each.is_readable and not guard_state.waits(each, location)]
