"""Prepare an environment, run a tree's tests, and grade a patch."""
