"""One folder for each supported agent. `sla.agents` describes the modules in a folder, and loads them."""
