"""Past conversations of every agent, in one index that can be searched."""
