"""Debugging in the source's terms: run state, breakpoints, steps, stacks and variables, over any engine."""
