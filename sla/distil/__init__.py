"""From a workflow that repeats to a skill, and from a correction to a patch of one."""
