"""`Runner` is the agent or command that answers a prompt. `choose` picks one from the settings."""

import glob
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from sla import agents
from sla.agents.calls import Answer, CallContext, Headless, Job, Output, UnsafeProgramError
from sla.core import config, off
from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.llm import call_environment, command, errors, process, replies
from sla.llm.errors import ModelError
from sla.runtime import turns

COMMAND = "command"
USUAL_MODEL = "default"
CHARACTERS_PER_TOKEN = 4
MAX_CHEAP_MODELS = 6
_USUAL_MODEL_PHRASE = "its usual model"


@dataclass(frozen=True)
class Reply:
    """A model's operations, not yet checked, and their cost. `model` describes the model if sla chose it."""

    operations: list[object]
    tokens_in: int = 0
    tokens_out: int = 0
    estimated: bool = False
    model: str = ""


@dataclass(frozen=True)
class Runner:
    """A program that answers prompts. `name` is the name of an agent, or "command" for `review.command`.

    `is_named` means that a setting names it. `is_own_agent` means that the work comes from this same agent.
    """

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
            return _USUAL_MODEL_PHRASE
        return self.chosen_model or agents.headless(self.name).cheap_phrase

    def login(self, workspace: Workspace, folder: str, environment: Mapping[str, str] | None = None) -> str:
        """Describes the login that pays for a call, without starting the agent or revealing a secret."""
        if self.name == COMMAND:
            return "whatever review.command uses"
        return agents.headless(self.name).login(self._surroundings(workspace, folder, environment))

    def ask(
        self, workspace: Workspace, prompt: str, folder: str, environment: Mapping[str, str] | None = None
    ) -> Reply:
        """Runs the program and parses its reply. `folder` is the project's checkout, which need not exist."""
        if off.is_own_call():
            raise ModelError(
                f"This is inside one of sla's own calls to a model. If it is not, unset {off.OWN_CALL_VARIABLE}.",
                is_outage=True,
            )
        prompt = f"{turns.OWN_PROMPT}\n{prompt}".encode("utf-8", "replace").decode()
        surroundings = self._surroundings(workspace, folder, environment)
        try:
            answer, model, supervisor = self._call(prompt, surroundings)
        except UnsafeProgramError as error:
            raise ModelError(str(error), is_outage=True) from error
        except OSError as error:
            fix = f"Check that {error.filename or 'the temporary folder'} can be used."
            raise ModelError(f"{self.title} could not be run: {error.strerror}. {fix}", is_outage=True) from error
        if answer.error or supervisor.timed_out or supervisor.printed_too_much:
            raise self._failure(answer, supervisor, surroundings)
        tokens_in = answer.tokens_in or _estimate_tokens(prompt)
        tokens_out = answer.tokens_out or _estimate_tokens(answer.text)
        try:
            operations = replies.operations(answer.text, prompt)
        except replies.UnusableError as error:
            message = f"The reply of {self.title} {error}. {self._general_advice}"
            raise ModelError(message, tokens_in=tokens_in, tokens_out=tokens_out) from None
        is_estimated = not (answer.tokens_in and answer.tokens_out)
        return Reply(operations, tokens_in, tokens_out, is_estimated, model)

    def _surroundings(self, workspace: Workspace, folder: str, environment: Mapping[str, str] | None) -> CallContext:
        if environment is None:
            environment = os.environ
        return CallContext(workspace, Path(folder), environment, self.is_own_agent)

    def _call(self, prompt: str, surroundings: CallContext) -> tuple[Answer, str, process.Supervisor]:
        scratch, folder = call_environment.make_folders()
        leftovers = [glob.escape(str(scratch))]
        if self.name != COMMAND:
            leftovers += agents.headless(self.name).leftovers(surroundings, folder)
        with process.supervised(folder, self.seconds, leftovers) as supervisor:
            environment = call_environment.variables(surroundings.environment, folder)
            surroundings = replace(surroundings, environment=environment)
            if self.name == COMMAND:
                return self._ask_command(prompt, surroundings, supervisor), "", supervisor
            answer, model = self._ask_agent(prompt, surroundings, supervisor, scratch)
            return answer, model, supervisor

    def _ask_command(self, prompt: str, surroundings: CallContext, supervisor: process.Supervisor) -> Answer:
        output = supervisor.run(self.command_line, surroundings.environment, prompt)
        answer = command.answer(output, prompt)
        if output.code in command.CANNOT_RUN:
            reason = errors.summarize(answer.error, surroundings.environment)
            raise UnsafeProgramError(f"review.command could not be run: {reason}. {command.FIX}")
        return answer

    def _ask_agent(
        self, prompt: str, surroundings: CallContext, supervisor: process.Supervisor, scratch: Path
    ) -> tuple[Answer, str]:
        agent = agents.headless(self.name)
        if not agent.programs:
            raise UnsafeProgramError(f"sla cannot put a prompt to {self.title}. Set review.agent or review.command.")
        program = call_environment.find_program(agent.programs, surroundings.environment)
        if not program:
            raise UnsafeProgramError(
                f"{self.title}'s program `{agent.programs[0]}` is not on PATH. "
                "Install it, or set review.agent or review.command."
            )

        def run(
            *arguments: str,
            stdin: str = "",
            variables: Mapping[str, str] | None = None,
            give_up: Callable[[Output], bool] | None = None,
        ) -> Output:
            environment = {**surroundings.environment, **(variables or {})}
            return supervisor.run([program, *arguments], environment, stdin, give_up)

        job = Job(prompt, surroundings, supervisor.folder, scratch, program, run)
        if self.chosen_model == USUAL_MODEL:
            return agent.ask(job, ""), ""
        if self.chosen_model:
            return agent.ask(job, self.chosen_model), ""
        return _ask_cheapest(agent, job, supervisor)

    @property
    def _general_advice(self) -> str:
        if self.name == COMMAND:
            return "If this goes on, try the command by hand, in an empty folder."
        return "If this goes on, name another model with `sla config set review.model MODEL`."

    def _failure(self, answer: Answer, supervisor: process.Supervisor, surroundings: CallContext) -> ModelError:
        log_in = "Check the key that it uses." if self.name == COMMAND else agents.headless(self.name).how_to_log_in
        summary = errors.summarize(answer.error, surroundings.environment)
        # The output of a program that timed out may still show an outage, such as repeated attempts to connect.
        outage = None if supervisor.printed_too_much else errors.outage(answer, log_in)
        if outage:
            cause = f"{outage.cause}: {summary}"
            fix = outage.fix
        elif supervisor.timed_out:
            cause = f"timed out: it gave no answer within {self.seconds} seconds"
            fix = "If it needs longer, use `sla config set review.timeout SECONDS`."
        elif supervisor.printed_too_much:
            cause = f"printed more than {process.MAX_OUTPUT_BYTES:,} bytes"
            fix = self._general_advice
        else:
            cause = f"failed: {summary}"
            fix = self._general_advice
        message = f"{self.title} {cause}. {fix}"
        return ModelError(message, is_outage=bool(outage), tokens_in=answer.tokens_in, tokens_out=answer.tokens_out)


def _ask_cheapest(agent: Headless, job: Job, supervisor: process.Supervisor) -> tuple[Answer, str]:
    """Tries the agent's cheap models, then its usual one. Returns the answer, and a description of the model."""
    while len(job.refused) < MAX_CHEAP_MODELS:
        cheap = agent.cheap_model(job)
        if not cheap or cheap in job.refused:
            break
        answer = agent.ask(job, cheap)
        if supervisor.timed_out or not errors.refuses_model(answer):
            return answer, cheap
        job.refused.append(cheap)
    phrase = _USUAL_MODEL_PHRASE
    if job.refused:
        phrase += f" (it was refused {', '.join(job.refused)})"
    return agent.ask(job, ""), phrase


def _estimate_tokens(text: str) -> int:
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN)


def choose(workspace: Workspace, agent: str) -> Runner:
    """Returns the runner for this agent's conversations: the agent itself, unless a setting names another."""
    seconds = workspace.settings.number("review.timeout") or int(config.SETTINGS["review.timeout"].default)
    line = str(workspace.settings.get("review.command")).strip()
    if line:
        return Runner(COMMAND, is_named=True, seconds=seconds, command_line=command.shell_line(line))
    named = str(workspace.settings.get("review.agent")).strip()
    name = named or agent
    if name not in agents.names():
        cause = f"review.agent is {name!r}, which is no agent" if named else f"sla cannot run the agent {name!r}"
        raise SlaError(f"{cause}. Use `sla config set review.agent NAME` with one of: {', '.join(agents.names())}.")
    return Runner(name, bool(named), seconds, chosen_model=_chosen_model(workspace, name), is_own_agent=name == agent)


def _chosen_model(workspace: Workspace, agent: str) -> str:
    """Reads `review.model`. An entry without an agent's name applies to every agent that has no entry of its own."""
    models = {}
    for entry in str(workspace.settings.get("review.model")).split(","):
        if not entry.strip():
            continue
        name, _, model = (part.strip() for part in entry.rpartition("="))
        if name in models or name not in ("", *agents.names()) or not model or model.startswith("-"):
            raise SlaError(
                f"review.model cannot hold {entry.strip()!r}. Set it to MODEL, or to AGENT=MODEL with commas between, "
                f"where AGENT is one of: {', '.join(agents.names())}."
            )
        models[name] = model
    return models.get(agent) or models.get("", "")
