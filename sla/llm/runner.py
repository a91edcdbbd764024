"""Chooses who answers, and puts a prompt to them."""

import glob
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from sla import agents
from sla.agents.calls import Answer, Headless, Job, Output, Surroundings, UnfitError
from sla.core import config, off
from sla.core.errors import SlaError
from sla.llm import call_environment, command, errors, process, replies
from sla.llm.errors import ModelError

__all__ = ["ModelError", "Reply", "Runner", "choose"]

COMMAND = "command"
USUAL_MODEL = "default"
CHARACTERS_PER_TOKEN = 4
MAX_CHEAP_MODELS = 6
_USUAL_PHRASE = "its usual model"


@dataclass(frozen=True)
class Reply:
    """`model` is a phrase for the model that answered, where sla chose it."""

    operations: list[object]
    tokens_in: int
    tokens_out: int
    estimated: bool
    model: str = ""


@dataclass(frozen=True)
class Runner:
    """`name` is an agent's, or "command". `is_named` says that the user chose it by a setting."""

    name: str
    is_named: bool
    seconds: int
    command_line: str = ""
    chosen_model: str = ""
    is_own_agent: bool = False

    @property
    def title(self) -> str:
        return "review.command" if self.name == COMMAND else agents.adapter(self.name).title

    @property
    def model(self) -> str:
        if self.name == COMMAND:
            return "whatever review.command uses"
        if self.chosen_model == USUAL_MODEL:
            return _USUAL_PHRASE
        return self.chosen_model or agents.headless(self.name).cheap_phrase

    def login(self, folder: str, environment: Mapping[str, str] | None = None) -> str:
        """Who pays. It starts no agent and names no secret."""
        if self.name == COMMAND:
            return "whatever review.command uses"
        return agents.headless(self.name).login(self._around(folder, environment))

    def ask(self, prompt: str, folder: str, environment: Mapping[str, str] | None = None) -> Reply:
        """`folder` is the project's checkout, which is only ever read, and need not exist."""
        if off.is_own_call():
            raise ModelError(
                f"sla asks no model from inside its own call to one. Unset {off.OWN_CALL_VARIABLE} if this is none.",
                is_outage=True,
            )
        prompt = f"{off.OWN_PROMPT}\n{prompt}".encode("utf-8", "replace").decode()
        around = self._around(folder, environment)
        try:
            answer, model, supervisor = self._call(prompt, around)
        except UnfitError as error:
            raise ModelError(str(error), is_outage=True) from error
        except OSError as error:
            fix = f"Check that {error.filename or 'the temporary folder'} can be used."
            raise ModelError(f"{self.title} could not be run: {error.strerror}. {fix}", is_outage=True) from error
        if answer.error or supervisor.is_late or supervisor.is_flooded:
            raise self._failure(answer, supervisor, around)
        tokens_in = answer.tokens_in or _estimate(prompt)
        tokens_out = answer.tokens_out or _estimate(answer.text)
        try:
            operations = replies.operations(answer.text, prompt)
        except replies.UnusableError as error:
            message = f"The reply of {self.title} {error}. {self._last_resort}"
            raise ModelError(message, tokens_in=tokens_in, tokens_out=tokens_out) from None
        is_estimated = not (answer.tokens_in and answer.tokens_out)
        return Reply(operations, tokens_in, tokens_out, is_estimated, model)

    def _around(self, folder: str, environment: Mapping[str, str] | None) -> Surroundings:
        return Surroundings(Path(folder), os.environ if environment is None else environment, self.is_own_agent)

    def _call(self, prompt: str, around: Surroundings) -> tuple[Answer, str, process.Supervisor]:
        scratch, folder = call_environment.make()
        leftovers = [] if self.name == COMMAND else agents.headless(self.name).leftovers(around, folder)
        with process.supervised(folder, self.seconds, [glob.escape(str(scratch)), *leftovers]) as supervisor:
            around = replace(around, environment=call_environment.variables(around.environment, folder))
            if self.name == COMMAND:
                return self._ask_command(prompt, around, supervisor), "", supervisor
            answer, model = self._ask_agent(prompt, around, supervisor, scratch)
            return answer, model, supervisor

    def _ask_command(self, prompt: str, around: Surroundings, supervisor: process.Supervisor) -> Answer:
        output = supervisor.run(self.command_line, around.environment, prompt)
        answer = command.answer(output, prompt)
        if output.code in command.CANNOT_RUN:
            reason = errors.quoted(answer.error, around.environment)
            raise UnfitError(f"review.command could not be run: {reason}. {command.FIX}")
        return answer

    def _ask_agent(
        self, prompt: str, around: Surroundings, supervisor: process.Supervisor, scratch: Path
    ) -> tuple[Answer, str]:
        agent = agents.headless(self.name)
        if not agent.programs:
            raise UnfitError(f"sla cannot put a prompt to {self.title}. Set review.agent or review.command.")
        if not (program := call_environment.find(agent.programs, around.environment)):
            raise UnfitError(
                f"{self.title}'s program `{agent.programs[0]}` is not on PATH. "
                "Install it, or set review.agent or review.command."
            )

        def run(
            *arguments: str,
            stdin: str = "",
            variables: Mapping[str, str] | None = None,
            give_up: Callable[[Output], bool] | None = None,
        ) -> Output:
            return supervisor.run([program, *arguments], {**around.environment, **(variables or {})}, stdin, give_up)

        job = Job(prompt, around, supervisor.folder, scratch, program, run)
        if self.chosen_model:
            return agent.ask(job, "" if self.chosen_model == USUAL_MODEL else self.chosen_model), ""
        return _ask_cheapest(agent, job, supervisor)

    @property
    def _last_resort(self) -> str:
        if self.name == COMMAND:
            return "If this goes on, try the command by hand, in an empty folder."
        return "If this goes on, name another model with `sla config set review.model MODEL`."

    def _failure(self, answer: Answer, supervisor: process.Supervisor, around: Surroundings) -> ModelError:
        log_in = "Check the key that it uses." if self.name == COMMAND else agents.headless(self.name).how_to_log_in
        said = errors.quoted(answer.error, around.environment)
        # A program that hangs may have said why, as when it keeps trying to connect.
        outage = None if supervisor.is_flooded else errors.outage(answer, log_in)
        if outage:
            cause, fix = f"{outage[0]}: {said}", outage[1]
        elif supervisor.is_late:
            cause = f"timed out: it gave no answer within {self.seconds} seconds"
            fix = "If it needs longer, use `sla config set review.timeout SECONDS`."
        elif supervisor.is_flooded:
            cause, fix = f"printed more than {process.MOST_BYTES:,} bytes", self._last_resort
        else:
            cause, fix = f"failed: {said}", self._last_resort
        message = f"{self.title} {cause}. {fix}"
        return ModelError(message, is_outage=bool(outage), tokens_in=answer.tokens_in, tokens_out=answer.tokens_out)


def _ask_cheapest(agent: Headless, job: Job, supervisor: process.Supervisor) -> tuple[Answer, str]:
    """The answer of the first cheap model that is not refused, or else of the usual one, and a phrase for which."""
    while len(job.refused) < MAX_CHEAP_MODELS:
        cheap = agent.cheap_model(job)
        if not cheap or cheap in job.refused:
            break
        answer = agent.ask(job, cheap)
        if supervisor.is_late or not errors.refuses_model(answer):
            return answer, cheap
        job.refused.append(cheap)
    phrase = _USUAL_PHRASE
    if job.refused:
        phrase += f" (it was refused {', '.join(job.refused)})"
    return agent.ask(job, ""), phrase


def _estimate(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def choose(agent: str) -> Runner:
    """Who answers for a conversation of this agent. Its text goes to no other agent unless the user named that one."""
    seconds = config.number("review.timeout") or int(config.SETTINGS["review.timeout"].default)
    if line := str(config.get("review.command")).strip():
        return Runner(COMMAND, True, seconds, command_line=command.line(line))
    named = str(config.get("review.agent")).strip()
    name = named or agent
    if name not in agents.names():
        cause = f"review.agent is {name!r}, which is no agent" if named else f"sla cannot run the agent {name!r}"
        raise SlaError(f"{cause}. Use `sla config set review.agent NAME` with one of: {', '.join(agents.names())}.")
    return Runner(name, bool(named), seconds, chosen_model=_chosen_model(name), is_own_agent=name == agent)


def _chosen_model(agent: str) -> str:
    """An entry without a name is for every agent that has none of its own."""
    models = {}
    for entry in filter(str.strip, str(config.get("review.model")).split(",")):
        name, _, model = (part.strip() for part in entry.rpartition("="))
        if name in models or name not in ("", *agents.names()) or not model or model.startswith("-"):
            raise SlaError(
                f"review.model cannot hold {entry.strip()!r}. Set it to MODEL, or to AGENT=MODEL with commas between, "
                f"where AGENT is one of: {', '.join(agents.names())}."
            )
        models[name] = model
    return models.get(agent) or models.get("", "")
