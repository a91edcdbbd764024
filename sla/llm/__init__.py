"""Puts a prompt to a model, through the user's own agent or a command that they configure.

A feature subclasses `task.ModelTask`. `client` records the cost of each call, and `runner` runs the program.
"""
