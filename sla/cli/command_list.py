"""The top-level commands. `sla --help` prints this list, so it does not have to import any of them."""

from typing import NamedTuple


class Listing(NamedTuple):
    """`module` is the module of `sla.cli` that defines the command, and `summary` the first sentence of its help."""

    module: str
    summary: str = ""


# The headings and commands, in the order of `sla --help` and of the reference.
SECTIONS = {
    "Start here": {
        "init": Listing("setup", "Give this project's agents one shared memory."),
        "list": Listing("queries", "List the facts, highest ranked first, with how many conversations taught each."),
        "proposals": Listing("proposals", "Decide on new skills, rules and changes."),
        "status": Listing("status", "Show the enrolled agents, what was learned, what waits, and the review's state."),
        "undo": Listing("undo", "Revert the latest change here, or one from `sla log`."),
    },
    "Facts": {
        "remember": Listing("remember", "Save a lesson for every agent."),
        "recall": Listing("queries", "Find the facts that match a query."),
        "show": Listing("queries", "Show a fact, with its Why and where it came from."),
        "edit": Listing("edit", "Open a fact, or the persona, in $VISUAL or $EDITOR."),
        "forget": Listing("edit", "Move a fact to the archive, so that no agent gets it."),
        "restore": Listing("edit", "Bring a fact back from the archive."),
        "pin": Listing("edit", "Rank a fact first, and keep models from replacing it."),
        "weaken": Listing("edit", "Rank a fact lower, as if one conversation fewer had taught it."),
        "import": Listing("importing", "Import another tool's memory, rules or instruction file."),
        "context": Listing("queries", "Print what an agent is told at the start of a conversation."),
        "log": Listing("log", "List the changes to the memory, newest first."),
    },
    "Learning": {
        "review": Listing("review", "Review all waiting turns now, and print what was learned."),
        "search": Listing("search", "Search past conversations with all agents, in all projects of this profile."),
        "improve": Listing("improve", "Study recent conversations and your setup, and propose a few changes."),
        "keeper": Listing("keeper", "Clean up the memory: correct or archive stale facts, and merge duplicates."),
        "inbox": Listing("inbox", "Turn review comments into rules: add, categorize, propose, accept."),
        "report": Listing("report", "Show how often you repeat a correction, what was learned, and what it costs."),
        "pause": Listing("pause", "Stop all learning in this project."),
        "resume": Listing("pause", "Learn in this project again."),
    },
    "Skills and guards": {
        "skill": Listing("skills", "Manage the procedures that every agent can load."),
        "ledger": Listing("ledger", "List the workflows that may become skills, and the findings of `sla improve`."),
        "guard": Listing("guards", "Turn a rule into a check that stops an agent's tool call."),
        "check": Listing("guards", "Apply the path and text guards to the staged changes, a range or one commit."),
    },
    "Teams and machines": {
        "share": Listing("share", "Copy a fact or a skill into .sla/ in this repository, for you to commit."),
        "sync": Listing("sync", "Sync facts, persona, skills and counts with your other machines."),
        "profile": Listing("profiles", "Keep work and personal lessons apart."),
    },
    "Setup and the rest": {
        "doctor": Listing("doctor", "Test each agent's hooks, and say how to fix what is wrong."),
        "config": Listing("settings", "List, read or change the settings."),
        "schedule": Listing("schedule", "Show the weekly clean-up's schedule, or turn it on or off."),
        "completion": Listing("completion", "Print the script that makes Tab complete commands, options and ids."),
        "uninstall": Listing("setup", "Remove sla from this project, and keep the memory."),
    },
}
# Only hooks and the launcher run these.
HIDDEN = {"drain": Listing("background"), "review-due": Listing("background"), "run-hook": Listing("background")}

VISIBLE = {name: listing for section in SECTIONS.values() for name, listing in section.items()}
COMMANDS = VISIBLE | HIDDEN
