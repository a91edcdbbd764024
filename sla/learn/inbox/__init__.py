"""Notes from code review, and the rules that can be drawn from them."""
