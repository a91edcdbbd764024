"""One folder per agent. `sla.agents` says what a folder holds, and loads it."""
