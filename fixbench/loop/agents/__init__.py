"""Agents: a live session on a task's starting tree, and the programs that work in one."""
